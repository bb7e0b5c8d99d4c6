//! The profiling interpreter, which is also the oracle that compiled code is tested against.
//!
//! It runs the class file's own bytes, on a per-thread stack of [`Frame`](crate::thread::Frame)s. One activation of the
//! loop runs every interpreted method that is called from it, so only a pass through native or
//! compiled code takes native stack.

mod calls;
mod dispatch;
mod linking;
mod machine;
#[expect(unsafe_code)]
mod registers;
mod unwind;
pub(crate) mod upcalls;

pub use linking::link_quietly;

use crate::metadata::MethodRef;
use crate::phase::Phase;
use crate::runtime::exceptions;
use crate::thread::{Arguments, Thread, Value};
use crate::throw::Result;

/// Calls any method with arguments laid out as slots, and returns its result as a slot.
/// The references among the arguments become roots before anything can move them.
pub fn execute(thread: &Thread, method: MethodRef, arguments: &[u64]) -> Result<u64> {
    if thread.is_near_stack_limit() {
        return Err(exceptions::stack_overflow(thread));
    }
    let arguments = Arguments::copy(thread, arguments);
    match calls::enter(thread, method, arguments, true)? {
        calls::Entered::Returned(result) => Ok(result),
        calls::Entered::Frame => resume(thread, Ok(())),
    }
}

/// As [`execute`], with the result as a handle if it is a reference.
pub fn evaluate(thread: &Thread, method: MethodRef, arguments: &[u64]) -> Result<Value> {
    execute(thread, method, arguments).map(|bits| registers::result(thread, method, bits))
}

/// The method that a method-handle primitive calls, with the same first arguments.
pub fn linker_target(linker: MethodRef, arguments: &mut [u64]) -> Result<MethodRef> {
    calls::forward(linker, Arguments(arguments.as_mut_ptr()))
}

/// Runs the thread's latest frame from its saved position, or throws there, and goes on until an
/// [entry frame](crate::thread::Frame::is_entry) has returned or been unwound.
pub fn resume(thread: &Thread, mut pending: Result<()>) -> Result<u64> {
    let _phase = Phase::Interpreting.enter();
    loop {
        if let Err(throw) = pending {
            unwind::to_handler(thread, throw)?;
        }
        match dispatch::run(thread) {
            Ok(result) => return Ok(result),
            Err(throw) => pending = Err(throw),
        }
    }
}
