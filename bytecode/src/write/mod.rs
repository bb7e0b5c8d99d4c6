//! Writing class files. Names are given as bytes, in modified UTF-8.

mod assembler;
mod class_writer;

pub use assembler::{Assembler, Label};
pub(crate) use class_writer::words;
pub use class_writer::{ClassWriter, Pool};
