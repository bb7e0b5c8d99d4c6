//! Objects, and the ways to refer to them.
//!
//! An [`Object`] is a raw address, good only until its thread next allocates, blocks or calls Java
//! code. The interpreter, the collector and compiled code's runtime work with those. Everything
//! else holds [`Handle`]s, which the collector updates.

pub mod cards;
mod handle;
mod layout;
pub mod mirror;
pub mod pinned;
mod raw;
mod roots;
pub mod synthetic;

pub use handle::{Handle, LocalHandles};
pub use layout::*;
pub use raw::{Object, Primitive, Slot};
pub use roots::{GLOBALS, RootCell, Visitor, WEAK_GLOBALS, forget_roots};
pub use synthetic::{array_of, primitive, primitive_array};
