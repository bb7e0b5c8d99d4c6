//! The Java virtual machine.

mod options;

pub use options::{Entry, Launch, Options};
