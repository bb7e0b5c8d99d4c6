//! What this layer needs of those above it.

use crate::metadata::MethodRef;
use crate::thread::{Frame, Thread};
use crate::throw::Result;

upcalls! {
    /// Calls a method that has code, with arguments laid out as slots.
    fn call_compiled(thread: &Thread, method: MethodRef, slots: &[u64]) -> Result<u64>;
    /// A method whose calls have passed their limit is about to run.
    fn method_is_hot(thread: &Thread, method: MethodRef);
    /// The frame is at the head of a loop, and its back edges have passed their limit. Gives the
    /// method's result if compiled code has finished it.
    fn loop_is_hot(thread: &Thread, frame: Frame) -> Result<Option<u64>>;
}
