//! The fuzzer: generated programs run interpreted and compiled, in workers that boot only once.

mod campaign;
mod failure;
mod generate;
mod program;
mod shrink;
mod sides;
mod worker;

pub use campaign::{Campaign, Totals};
pub use sides::Setup;
