//! The IR as text, which prints and parses back. `docs/ir.md` describes the format.

mod names;
mod print;

pub use names::{VarNames, class_name, field_name, method_name};
pub use print::{Line, LineKind, PrintOptions, lines, operand, print};

/// The version of the format, which every text states on its first line.
pub const FORMAT_VERSION: u32 = 1;
