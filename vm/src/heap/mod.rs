//! The Java heap: objects, the handles that survive collection, allocation and the collector.
//!
//! An [`Object`] is a raw address, good only until its thread next allocates, blocks or calls Java
//! code. The interpreter, the collector and compiled code's runtime work with those. Everything
//! else holds [`Handle`]s, which the collector updates.

mod allocate;
pub mod cards;
mod collector;
mod handle;
pub mod object;
pub mod pinned;
mod roots;
mod sizing;
mod spaces;
pub mod strings;

pub use allocate::{
    allocate_array, allocate_instance, clone_object, new_array, new_instance, try_allocate,
    try_allocate_array, try_clone,
};
pub use collector::{Collection, Pauses, collect, pending_references, statistics};
pub use handle::{FieldOffset, Handle, LocalHandles};
pub use object::{Object, Primitive, Slot};
pub use pinned::allocate_mirror;
pub use roots::{GLOBALS, Root, RootCell, Visitor, WEAK_GLOBALS, forget_roots};
pub use spaces::{Usage, adopt, generation_usage, reserve, reset_peak_usage, usage, used_ranges};
