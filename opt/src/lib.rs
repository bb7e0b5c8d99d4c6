//! Jitra's optimizer: the IR, its translation from bytecode, and the passes over it.

#![forbid(unsafe_code)]

pub mod ir;
pub mod vm;
