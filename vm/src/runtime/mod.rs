//! Services that the interpreter, compiled code and natives share, and the VM's start and end.

pub mod arrays;
pub mod backtrace;
pub mod boot;
pub mod boxes;
mod call;
mod crash;
pub mod exceptions;
pub mod exit;
pub mod faults;
pub mod known;
pub mod machine;
pub mod math;
pub mod null_message;
mod phase;
pub mod signals;

pub use call::{Value, call, call_selected, construct};
pub use exceptions::{Result, Throw};
pub use phase::Phase;
