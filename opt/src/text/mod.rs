//! The IR as text, which prints and parses back. `docs/ir.md` describes the format.

mod lex;
mod memory;
mod names;
mod parse;
mod parse_op;
mod print;
mod symbols;
mod vectors;

pub use lex::ParseError;
pub use names::{VarNames, class_name, field_name, method_name};
pub use parse::parse;
pub use print::{Line, LineKind, PrintOptions, commented, lines, operand, print};
pub use symbols::TextVm;

/// The version of the format, which every text states on its first line.
pub const FORMAT_VERSION: u32 = 1;
