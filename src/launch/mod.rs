//! From a command line to what the VM needs: a JDK, a class path and a main class.

mod class_path;
mod jdk;
mod program;

pub use class_path::effective as effective_class_path;
pub use jdk::Jdk;
pub use program::{for_other_jvm, resolve, without_program};
