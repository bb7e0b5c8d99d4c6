//! From a command line to what the VM needs: a JDK, a class path and a main class.

mod class_path;
mod jdk;
mod program;

pub use jdk::Jdk;
pub use program::resolve;
