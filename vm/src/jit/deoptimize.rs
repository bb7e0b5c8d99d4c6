//! Hands a compiled frame over to the interpreter.
//!
//! A method's frame is finished by an interpreter that runs on top of it, and whose outcome is then
//! returned in its stead. Loop code instead refills the interpreter frame that entered it and
//! returns there, so that going back and forth takes no stack.

use jitra_bytecode::{BasicType, Instruction, Kind, MethodDescriptor};
use jitra_codegen::tables::{self, FrameState, InterpreterFrame, Location};
use rustc_hash::FxHashMap;

use super::frames::{CompiledFrame, Run, Stub};
use super::machine::MACHINE;
use super::passing::to_register;
use super::view::{class_of, method_of};
use super::{events, unwind};
use crate::metadata::MethodRef;
use crate::object::{Handle, Object};
use crate::runtime::boxes;
use crate::thread::{Frame, Thread, Value, monitor};
use crate::throw::{Result, Throw};
use crate::{heap, interpreter};

/// How the innermost frame goes on.
pub(super) enum Resumption {
    /// It runs the bytecode that it is at.
    Reexecute,
    /// The call that it is at has returned this, and it goes on at this bytecode.
    Return(Value, u32),
    Throw(Handle),
}

/// A frame's values, held so that they survive the collections that making objects may cause.
struct Values {
    live: Vec<Value>,
    objects: FxHashMap<u32, Handle>,
}

impl Values {
    fn read(thread: &Thread, frame: &CompiledFrame, state: &FrameState) -> Self {
        let hold = |location| match location {
            Location::Register(_, repr) | Location::Slot(_, repr) if repr.is_reference() => frame
                .object(location)
                .map(|object| thread.handle(object))
                .into(),
            Location::Cell(_) => frame
                .object(location)
                .map(|object| thread.handle(object))
                .into(),
            _ => Value::Bits(Kind::Long, frame.read(location)),
        };
        Self {
            live: state.live.iter().copied().map(hold).collect(),
            objects: FxHashMap::default(),
        }
    }

    /// What a slot holds. A reference goes stale at the next safepoint.
    fn bits(&self, value: tables::Value) -> u64 {
        match value {
            tables::Value::Dead => 0,
            tables::Value::Live(index) => self.live[index as usize].bits(),
            tables::Value::Sum(index, addend) => (self.live[index as usize].bits() as u32)
                .wrapping_add_signed(addend)
                .into(),
            tables::Value::Bits(bits) => bits as u64,
            tables::Value::Virtual(number) => {
                Value::from(self.objects.get(&number).copied()).bits()
            }
        }
    }

    fn object(&self, frame: &CompiledFrame, value: tables::Value) -> Option<Object> {
        frame.object(Location::Bits(self.bits(value) as i64))
    }

    /// Makes the objects that escape analysis removed, and takes the locks that it removed.
    fn rebuild(
        &mut self,
        thread: &Thread,
        frame: &CompiledFrame,
        state: &FrameState,
    ) -> Result<()> {
        for wanted in &state.objects {
            let class = class_of(wanted.class);
            let value = wanted.fields.first().filter(|_| wanted.is_box);
            let shared = value.and_then(|field| boxes::shared(class, self.bits(field.value)));
            let object = match (shared, wanted.length) {
                (Some(shared), _) => thread.handle(shared),
                (_, Some(length)) => heap::new_array(thread, class, length as usize)?,
                _ => heap::new_instance(thread, class)?,
            };
            self.objects.insert(wanted.number, object);
        }
        for object in &state.objects {
            for field in &object.fields {
                let stored_as = match field.bytes {
                    _ if field.is_reference => BasicType::Reference,
                    1 => BasicType::Byte,
                    2 => BasicType::Short,
                    4 => BasicType::Int,
                    _ => BasicType::Long,
                };
                let holder = self.objects[&object.number].object();
                holder.store(field.offset as usize, stored_as, self.bits(field.value));
            }
        }
        for &lock in &state.locks {
            monitor::enter(
                thread,
                self.object(frame, lock).expect("null is never locked"),
            );
        }
        Ok(())
    }

    fn fill(&self, frame: &CompiledFrame, target: Frame, recorded: &InterpreterFrame) {
        let slots: Vec<u64> = recorded
            .slots
            .iter()
            .map(|&value| self.bits(value))
            .collect();
        let (locals, operands) = slots.split_at(target.method().max_locals.into());
        locals
            .iter()
            .enumerate()
            .for_each(|(index, &bits)| target.set_local(index, bits));
        target.set_position(recorded.bci, operands);
        if let Some(lock) = recorded.lock {
            target.set_lock(self.object(frame, lock));
        }
    }
}

/// Finishes `frame`, the latest of `run`, in the interpreter.
pub(super) fn deoptimize(
    thread: &Thread,
    run: &Run,
    frame: &CompiledFrame,
    resumption: Resumption,
) {
    events::count_deoptimization();
    let state = frame
        .site
        .state()
        .expect("a site that can deoptimize has a state");
    let mut values = Values::read(thread, frame, &state);
    // Once the frame is gone, its code may be freed at any safepoint.
    let (method, is_loop_code) = (frame.code.method, frame.code.osr_bci.is_some());
    run.pop(frame);
    let rebuilt = values.rebuild(thread, frame, &state).map_err(|throw| {
        throw.raise(thread);
        Throw::PENDING
    });

    let mut entered_from = thread.frame.get().filter(|_| is_loop_code);
    for (depth, recorded) in state.frames.iter().rev().enumerate() {
        let push = || Frame::push(thread, method_of(recorded.method), depth == 0);
        let target = entered_from.take().unwrap_or_else(push);
        values.fill(frame, target, recorded);
        // Without its objects a frame cannot go on, not even at a handler.
        target.set_replaced(rebuilt.is_err());
    }
    let pending = rebuilt.and_then(|()| resume_innermost(thread, resumption));
    if !is_loop_code {
        match interpreter::resume(thread, pending) {
            Ok(result) => run
                .stub
                .set_result(to_register(method.result_kind(), result)),
            Err(throw) => unwind::throw(thread, run, throw),
        }
    }
}

fn resume_innermost(thread: &Thread, resumption: Resumption) -> Result<()> {
    match resumption {
        Resumption::Reexecute => Ok(()),
        Resumption::Throw(exception) => Err(Throw::object(thread, exception)),
        Resumption::Return(result, next) => {
            let innermost = thread.frame.get().expect("a state has a frame");
            let slots = match result {
                Value::Void => 0,
                Value::Bits(kind, _) => kind.slots(),
                Value::Reference(_) => 1,
            };
            innermost.set_position(
                next,
                &[innermost.operands(), &[result.bits(), 0][..slots]].concat(),
            );
            Ok(())
        }
    }
}

/// What the call at `bci` gives, and the bytecode after it.
fn call_at(method: MethodRef, bci: u32) -> Option<(Option<Kind>, u32)> {
    let (Instruction::Invoke(_, index), next) = method.code().decode(bci).ok()? else {
        return None;
    };
    let descriptor = MethodDescriptor::parse(method.class.pool.signature(index).ok()?.1).ok()?;
    Some((descriptor.result_type().map(BasicType::kind), next))
}

/// Serves the stub that a diverted call returns to, with a result or with an exception.
pub(super) extern "C" fn on_return(thread: &Thread, stub: Stub) {
    stub.link().return_to(MACHINE.stubs.invalidated);
    stub.link().restore();
    Run::enter(thread, stub, |run| {
        let frame = run.latest().expect("only compiled frames are diverted");
        let resumption = thread
            .take_exception()
            .map(Resumption::Throw)
            .unwrap_or_else(|| {
                let at = frame.innermost();
                let (kind, next) = call_at(at.method, at.bci).expect("the frame was in a call");
                Resumption::Return(stub.result(thread, kind), next)
            });
        deoptimize(thread, run, &frame, resumption);
    });
}
