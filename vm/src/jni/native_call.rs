//! Calling a native method's C function.

use jitra_bytecode::BasicType;
use smallvec::SmallVec;

use super::c_call::{Registers, call};
use super::types::{is_floating, value_of_word};
use crate::object::Handle;
use crate::thread::{Frame, Thread};
use crate::throw::{Result, Throw};

/// Calls `function` with the arguments in `frame`, and gives its result as a slot.
pub fn call_function(thread: &Thread, frame: Frame, function: usize) -> Result<u64> {
    let method = frame.method();
    let mut registers = Registers::default();
    let mut stack = SmallVec::<[u64; 8]>::new();
    let (mut integers, mut floats) = (registers.integers.iter_mut(), registers.floats.iter_mut());
    let mut pass = |bits: u64, is_float: bool| {
        let register = if is_float {
            floats.next()
        } else {
            integers.next()
        };
        register.map_or_else(|| stack.push(bits), |register| *register = bits);
    };
    let word = |handle: Option<Handle>| handle.map_or(0, |handle| handle.word() as u64);
    pass(std::ptr::from_ref(thread) as u64, false);
    if method.is_static() {
        pass(word(Some(thread.mirror(method.class))), false);
    }
    for (slot, basic_type) in method.arguments() {
        let bits = if basic_type == BasicType::Reference {
            word(frame.local_handle(slot))
        } else {
            frame.local(slot)
        };
        pass(bits, is_floating(basic_type));
    }

    let depth = thread.jni_frames.borrow().len();
    thread.jni_frames.borrow_mut().push(thread.handles.count());
    // SAFETY: the function was bound to this method, whose descriptor gave the arguments.
    thread.blocking(|| unsafe { call(function, &mut registers, stack.as_ptr(), stack.len()) });
    thread.jni_frames.borrow_mut().truncate(depth);
    if thread.exception.get().is_some() {
        return Err(Throw::PENDING);
    }
    let result = if is_floating(method.result_type) {
        registers.floats[0]
    } else {
        registers.integers[0]
    };
    Ok(method
        .result_kind()
        .map_or(0, |_| value_of_word(method.result_type, result).bits()))
}
