//! From names and bytes to classes that can run: loading, linking, resolution, initialization.

pub mod access;
mod build;
mod constraints;

mod define;
mod direct;
pub mod dynamic;
mod hierarchy;
mod initialize;
mod layout;
mod load;
mod lookup;
mod module_image;
pub mod modules;
pub mod polymorphic;
pub mod resolve;

pub mod unload;
pub(crate) mod upcalls;
mod verify;
mod vtable;

pub use define::{Definition, Hidden, Lifetime, define};
pub use hierarchy::{all_classes, all_methods};
pub use initialize::{initialize, link};
pub use load::{class_of_descriptor, find, load, load_core_classes, loader_of};
pub use lookup::{abstract_method, find_field, find_method, select, select_special};
pub use module_image::{ModuleImage, module_image, open_module_image};
