//! What the VM knows of classes, methods and fields. All of it lies in the fixed regions.

mod annotations;
#[expect(unsafe_code)]
mod class;
mod field;
mod identity;
mod loader;
mod method;
mod modules;
mod nesting;
#[expect(unsafe_code)]
mod pool_cache;
pub mod profile;
#[expect(unsafe_code)]
mod root;
#[expect(unsafe_code)]
mod selector;

pub use annotations::Hint;
pub use class::{Class, ClassRef, DISPLAY_SIZE, Shape, State, Traits};
pub use field::{Field, FieldOffset, FieldRef};
pub use identity::{Identity, Wanted};
pub use loader::{Loader, LoaderKind, LoaderRef, Package};
pub use method::{Body, Dispatch, Method, MethodRef};
pub use modules::BASE_MODULE;
pub use pool_cache::{CallSite, PoolCache, Resolved, Use};
pub use root::Root;
pub use selector::SelectorCache;

pub(crate) use annotations::Hints;
pub(crate) use selector::next_selector;
