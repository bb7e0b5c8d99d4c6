//! Calls between the interpreter and compiled code, in both directions.

use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};

use jitra_bytecode::Kind;
use jitra_codegen::stubs::{CONTINUATION, Registers};
use jitra_codegen::x64::abi::{self, ArgumentPlace};
use smallvec::SmallVec;

use super::cache::CodeRef;
use super::frames::{Run, Stub};
use super::machine::MACHINE;
use super::passing::{Argument, arguments, for_each_argument, result_register, to_register};
use super::view::method_of;
use super::{contexts, entries, events, unwind};
use crate::metadata::{Body, MethodRef};
use crate::object::Object;
use crate::phase::Phase;
use crate::runtime::exceptions;
use crate::thread::{Frame, Thread, Value};
use crate::throw::{Result, Throw};
use crate::{interpreter, link};

type Slots = SmallVec<[u64; 16]>;

/// Runs code that takes these registers and stack words, and gives its result as a slot.
#[inline]
fn enter(
    thread: &Thread,
    method: MethodRef,
    code: u32,
    registers: &mut Registers,
    stack: &[u64],
) -> Result<u64> {
    type Enter = unsafe extern "C" fn(&Thread, usize, &mut Registers, *const u64, usize);
    let _phase = Phase::Runtime.enter();
    // SAFETY: the stub has this signature, and the callers pass what the code expects.
    unsafe {
        let enter = std::mem::transmute::<usize, Enter>(MACHINE.stubs.enter as usize);
        enter(
            thread,
            code as usize,
            registers,
            stack.as_ptr(),
            stack.len(),
        );
    }
    if thread.exception.get().is_some() {
        return Err(Throw::PENDING);
    }
    Ok(*registers.low(result_register(method.result_type.kind())))
}

/// Calls a method that has code, with arguments laid out as slots.
pub fn call_compiled(thread: &Thread, method: MethodRef, slots: &[u64]) -> Result<u64> {
    let (mut registers, mut stack) = (Registers::default(), Slots::new());
    for_each_argument(method, |Argument { slot, kind, place }| {
        let bits = to_register(Some(kind), slots[slot]);
        match place {
            ArgumentPlace::Register(register) => *registers.low(register) = bits,
            ArgumentPlace::Stack(_) => stack.push(bits),
        }
    });
    *registers.low(abi::METHOD) = method.address().into();
    enter(
        thread,
        method,
        method.entry.load(Acquire),
        &mut registers,
        &stack,
    )
}

/// Runs loop code in the stead of `frame`. Gives the method's result, or `None` if the code has
/// handed the frame back, maybe with callees on top of it.
pub(super) fn enter_loop(thread: &Thread, frame: Frame, code: CodeRef) -> Result<Option<u64>> {
    events::entered_loop(code);
    let mut registers = Registers::default();
    // The code reads these before anything can move.
    let locals = (0..code.method.max_locals.into()).map(|index| frame.local(index));
    let slots: Slots = locals.chain(frame.operands().iter().copied()).collect();
    *registers.low(abi::GENERAL_ARGUMENTS[0]) = slots.as_ptr() as u64;
    frame.set_replaced(true);
    let result = enter(thread, code.method, code.start, &mut registers, &[])?;
    Ok(frame.is_replaced().then_some(result))
}

/// Serves a call whose target has no code, that is sampled, or whose prologue found the call limit
/// in its way.
pub(super) extern "C" fn interpret(thread: &Thread, stub: Stub) {
    serve(thread, stub, Ok);
}

/// Serves an interface call that missed the selector cache.
pub(super) extern "C" fn dispatch(thread: &Thread, stub: Stub) {
    serve(thread, stub, |method| {
        // SAFETY: the call has a receiver, which is not null.
        let receiver = unsafe { Object::at(stub.get(abi::GENERAL_ARGUMENTS[0]) as usize) };
        link::select(receiver.class(), method)
    });
}

#[inline]
fn serve(thread: &Thread, stub: Stub, select: impl FnOnce(MethodRef) -> Result<MethodRef>) {
    Run::enter(thread, stub, |run| {
        let named = method_of(stub.get(abi::METHOD) as u32);
        stub.return_through(stub.link());
        if let Err(throw) =
            select(named).and_then(|method| call_from_compiled(thread, stub, method))
        {
            unwind::throw(thread, run, throw);
        }
    });
}

fn call_from_compiled(thread: &Thread, stub: Stub, mut method: MethodRef) -> Result<()> {
    if thread.call_limit.load(Relaxed) != thread.stack_limit.get() || contexts::is_due(thread) {
        stop_at_call(thread, stub, method);
    }
    if thread.is_near_stack_limit() {
        return Err(exceptions::stack_overflow(thread));
    }
    let mut slots = Slots::new();
    for_each_argument(method, |argument| {
        slots.push(*stub.argument(argument.place));
        if argument.kind.slots() == 2 {
            slots.push(0);
        }
    });
    entries::improve(method);

    if matches!(
        method.body,
        Body::InvokeBasic | Body::LinkToDirect | Body::LinkToSelected
    ) {
        method = interpreter::linker_target(method, &mut slots)?;
        if method.has_code.load(Acquire) {
            // It takes the same first arguments, so the stub can jump straight there.
            stub.set(abi::METHOD, method.address().into());
            stub.set(CONTINUATION, method.entry.load(Acquire).into());
            return Ok(());
        }
    }
    let result = interpreter::execute(thread, method, &slots)?;
    stub.set_result(to_register(method.result_kind(), result));
    Ok(())
}

/// The poll of code that has no loops: stopping the world raises the call limit. A sample is
/// taken here too, since it may wait for the compiler.
#[cold]
fn stop_at_call(thread: &Thread, stub: Stub, method: MethodRef) {
    let references = arguments(method)
        .into_iter()
        .filter(|argument| argument.kind == Kind::Reference);
    let keep = |Argument { kind, place, .. }| {
        // SAFETY: nothing has moved since the caller passed the argument.
        (place, unsafe {
            Value::from_slot(thread, Some(kind), *stub.argument(place))
        })
    };
    let kept: Vec<_> = references.map(keep).collect();
    if contexts::is_due(thread) {
        let receiver = kept.first().filter(|_| !method.is_static());
        // SAFETY: as above.
        let receiver = receiver.map(|(_, value)| unsafe { Object::at(value.bits() as usize) });
        contexts::sample(thread, method, receiver.map(Object::class));
    }
    thread.call_limit.store(thread.stack_limit.get(), SeqCst);
    std::sync::atomic::fence(SeqCst);
    thread.safepoint();
    kept.into_iter()
        .for_each(|(place, value)| *stub.argument(place) = value.bits());
}
