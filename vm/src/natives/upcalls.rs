//! What this layer needs of those above it.

use std::ops::Range;

upcalls! {
    /// The addresses that hold machine code.
    fn code_range() -> Range<usize>;
}
