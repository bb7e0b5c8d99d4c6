//! The Java heap: its spaces, allocation, the collector and strings.

#[expect(unsafe_code)]
mod allocate;
#[expect(unsafe_code)]
mod collector;
mod prefault;
mod sizing;
#[expect(unsafe_code)]
mod spaces;
pub mod strings;
pub(crate) mod upcalls;

pub use allocate::{
    allocate_array, allocate_instance, clone_object, new_array, new_instance, new_primitives,
    try_allocate, try_allocate_array, try_clone,
};
pub use collector::{Collection, Pauses, collect, pending_references, statistics};
pub use spaces::{Usage, adopt, generation_usage, reserve, reset_peak_usage, usage, used_ranges};
