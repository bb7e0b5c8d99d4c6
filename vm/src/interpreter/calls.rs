//! Entering and leaving methods of every sort.

use std::sync::atomic::Ordering::{Acquire, Relaxed};

use jitra_bytecode::access;

use super::upcalls;
use crate::link::{self, polymorphic};
use crate::metadata::profile::bump;
use crate::metadata::{Body, MethodRef};
use crate::natives;
use crate::object::Object;
use crate::runtime::{exceptions, faults};
use crate::thread::{Arguments, Frame, Thread, monitor};
use crate::throw::{Result, Throw};

/// What became of a call.
pub(super) enum Entered {
    /// The callee's frame is ready for the interpreter.
    Frame,
    /// Native or compiled code has run it.
    Returned(u64),
}

/// Pushes the callee's frame if that is all that the call takes.
#[inline(always)]
pub(super) fn try_enter(thread: &Thread, method: MethodRef, arguments: Arguments) -> Option<Frame> {
    let counters = method.counters.get();
    let is_plain = method.body == Body::Bytecode
        && !method.has_code.load(Relaxed)
        && !method.has(access::SYNCHRONIZED)
        && counters.invocations.load(Relaxed) < counters.invocation_limit.load(Relaxed)
        && thread.poll.load(Relaxed) == 0
        && arguments.have_room(thread, method);
    is_plain.then(|| {
        bump(&counters.invocations);
        arguments.into_frame(thread, method, false)
    })
}

pub(super) fn enter(
    thread: &Thread,
    mut method: MethodRef,
    arguments: Arguments,
    is_entry: bool,
) -> Result<Entered> {
    loop {
        if method.has_code.load(Acquire) {
            return upcalls::call_compiled(thread, method, arguments.of(method))
                .map(Entered::Returned);
        }
        if !matches!(method.body, Body::Bytecode | Body::Native) {
            method = forward(method, arguments)?;
            continue;
        }
        if !arguments.have_room(thread, method) {
            return Err(exceptions::stack_overflow(thread));
        }
        let frame = arguments.into_frame(thread, method, is_entry);
        thread.safepoint();
        if method.body == Body::Native {
            lock(thread, frame);
            let result = natives::call(thread, frame);
            return leave(thread, frame).and(result).map(Entered::Returned);
        }
        let counters = method.counters.get();
        if bump(&counters.invocations) > counters.invocation_limit.load(Relaxed) {
            thread.scope(|| upcalls::method_is_hot(thread, method));
            if method.has_code.load(Acquire) {
                thread.frame.set(frame.previous());
                continue;
            }
        }
        lock(thread, frame);
        return Ok(Entered::Frame);
    }
}

/// The method that a method-handle primitive calls, with the same first arguments.
pub(super) fn forward(method: MethodRef, arguments: Arguments) -> Result<MethodRef> {
    let receiver = || arguments.object(0).ok_or_else(faults::null_pointer);
    let named = || {
        let member_name = arguments.object(usize::from(method.argument_slots) - 1);
        member_name
            .and_then(polymorphic::member_method)
            .ok_or_else(faults::null_pointer)
    };
    match method.body {
        Body::InvokeBasic => {
            polymorphic::handle_entry(receiver()?).ok_or_else(faults::null_pointer)
        }
        Body::LinkToDirect => named().and_then(|target| match target.is_static() {
            true => Ok(target),
            false => receiver().map(|_| target),
        }),
        Body::LinkToSelected => link::select(receiver()?.class(), named()?),
        _ => Err(link::abstract_method(receiver()?.class(), method)),
    }
}

fn lock(thread: &Thread, frame: Frame) {
    let method = frame.method();
    if method.has(access::SYNCHRONIZED) {
        let receiver = || Arguments(frame.locals()).object(0);
        frame.set_lock(if method.is_static() {
            Some(Object::mirror(method.class))
        } else {
            receiver()
        });
        if let Some(object) = frame.lock() {
            monitor::enter(thread, object);
        }
    }
}

/// Pops a frame and releases its lock. It never collects.
#[inline(always)]
pub(super) fn leave(thread: &Thread, frame: Frame) -> Result<()> {
    thread.frame.set(frame.previous());
    match frame.lock() {
        Some(object) => unlock(thread, object),
        None => Ok(()),
    }
}

#[inline(never)]
fn unlock(thread: &Thread, object: Object) -> Result<()> {
    monitor::exit(thread, object)
}

/// Puts back a frame that [`leave`] failed to unlock, so that it can be unwound past its handlers.
#[cold]
pub(super) fn fail_to_leave(thread: &Thread, frame: Frame, throw: Throw) -> Throw {
    frame.set_lock(None);
    frame.set_replaced(true);
    thread.frame.set(Some(frame));
    throw
}
