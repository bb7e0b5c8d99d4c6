//! What the VM knows of classes, methods and fields. All of it lies in the fixed regions.

mod annotations;
mod class;
mod field;
mod identity;
mod loader;
mod method;
mod nesting;
mod pool_cache;
pub mod profile;
mod selector;

pub use annotations::Hint;
pub use class::{Class, ClassRef, DISPLAY_SIZE, Shape, State, Traits};
pub use field::{Field, FieldRef};
pub use identity::{Identity, Wanted};
pub use loader::{Loader, LoaderKind, LoaderRef, Package};
pub use method::{Body, Dispatch, Method, MethodRef};
pub use pool_cache::{CallSite, PoolCache, Resolved, Use};
pub use selector::SelectorCache;

pub(crate) use annotations::Hints;
pub(crate) use selector::next_selector;
