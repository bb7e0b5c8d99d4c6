//! Finding an exception's handler among interpreter frames.

use super::calls;
use crate::link::resolve;
use crate::object::Object;
use crate::thread::{Frame, Thread};
use crate::throw::{Result, Throw};

/// Pops frames until one catches the exception, and leaves that one at its handler.
/// Fails, with the exception pending, once it has popped an entry frame.
pub(super) fn to_handler(thread: &Thread, mut throw: Throw) -> Result<()> {
    loop {
        let frame = Frame::latest(thread);
        frame.set_position(frame.bci(), &[]);
        throw.raise(thread);
        if !frame.is_replaced() && thread.scope(|| catch(thread, frame)) {
            return Ok(());
        }
        throw = calls::leave(thread, frame).err().unwrap_or(Throw::PENDING);
        if frame.is_entry() {
            return Err(throw);
        }
    }
}

fn catch(thread: &Thread, frame: Frame) -> bool {
    let (method, bci) = (frame.method(), frame.bci());
    for handler in method
        .code()
        .handlers()
        .filter(|handler| handler.covers(bci))
    {
        let exception = thread.take_exception().expect("an exception is pending");
        let catches = match handler.catch_type {
            0 => Ok(true),
            index => resolve::class(thread, method.class, index)
                .map(|class| exception.is_instance_of(class)),
        };
        match catches {
            Ok(true) => {
                frame.set_position(handler.target, &[Object::bits(Some(exception.object()))]);
                return true;
            }
            Ok(false) => thread.exception.set(Some(exception.object())),
            // The later handlers get the linkage error instead.
            Err(throw) => throw.raise(thread),
        }
    }
    false
}
