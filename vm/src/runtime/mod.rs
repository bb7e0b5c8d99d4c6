//! What every way of running Java shares: calls, exceptions, arrays, threads and exit.

pub mod arrays;
pub mod backtrace;
pub mod boxes;
mod call;
pub mod dispatcher;
pub mod exceptions;
pub mod exit;
pub mod faults;
pub mod groups;
pub mod library;
pub mod lifecycle;
pub mod math;
pub mod null_message;
pub mod reference_threads;
pub mod snapshot;
pub(crate) mod upcalls;

pub use call::{call, call_selected, construct};
