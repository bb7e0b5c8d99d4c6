//! The target: its registers, its optional features, the calling convention and the encoder.

pub mod abi;
pub(crate) mod assembler;
mod condition;
mod features;
mod operands;
mod registers;

pub use assembler::{CODE_ALIGNMENT, Relocatable};
pub(crate) use condition::Cond;
pub use features::{Features, Level};
pub use registers::{Reg, RegClass, RegSet, Size};
