//! Does what compiled code asks for at a site, with all its registers preserved.

use std::sync::atomic::Ordering::Relaxed;

use jitra_codegen::tables::Action;
use jitra_opt::ir::{Fault, Reason};
use smallvec::SmallVec;

use super::deoptimize::{Resumption, deoptimize};
use super::frames::{CompiledFrame, Run, Stub};
use super::view::{class_of, named_class};
use super::{failures, policy, stress, unwind};
use crate::object::Object;
use crate::runtime::{arrays, faults};
use crate::thread::{Thread, monitor};
use crate::throw::{NEGATIVE_ARRAY_SIZE, Result, Throw};
use crate::{heap, link};

/// What follows an action.
enum Next {
    /// The code goes on, with this result.
    Continue(u64),
    /// The same, after a safepoint, at which the code may have been invalidated.
    Resume(u64),
    Interpret(Resumption),
}

/// Returns whether the frame goes on.
pub(super) extern "C" fn trap(thread: &Thread, stub: Stub) -> bool {
    Run::enter(thread, stub, |run| {
        let frame = run.latest().expect("only compiled methods trap");
        match perform(thread, run, &frame) {
            Ok(Next::Resume(_)) if frame.code.is_broken.load(Relaxed) => {
                deoptimize(thread, run, &frame, Resumption::Reexecute);
            }
            Ok(Next::Continue(result) | Next::Resume(result)) => {
                frame
                    .site
                    .result()
                    .into_iter()
                    .for_each(|register| stub.set(register, result));
            }
            Ok(Next::Interpret(resumption)) => deoptimize(thread, run, &frame, resumption),
            Err(throw) => unwind::throw(thread, run, throw),
        }
        run.top.get() == frame.entrance
    })
}

fn perform(thread: &Thread, run: &Run, frame: &CompiledFrame) -> Result<Next> {
    let arguments: SmallVec<[_; 4]> = frame.site.arguments().collect();
    let int = |index: usize| frame.read(arguments[index]) as i32;
    let object = |index: usize| {
        frame
            .object(arguments[index])
            .expect("it was checked for null")
    };
    let made = |object: Object| Next::Resume(Object::bits(Some(object)));
    let action = frame.site.action();
    if matches!(action, Action::New(_) | Action::NewArray(_)) {
        stress::at_allocation(thread);
    }
    Ok(match action {
        Action::Call => unreachable!("a call is not a trap"),
        Action::Poll => {
            thread.safepoint();
            if stress::at_poll(thread) {
                Next::Interpret(Resumption::Reexecute)
            } else {
                Next::Resume(0)
            }
        }
        Action::Tick(counter) => {
            thread.safepoint();
            if policy::tick(thread, frame, counter) | stress::at_poll(thread) {
                Next::Interpret(Resumption::Reexecute)
            } else {
                Next::Resume(0)
            }
        }
        Action::Deoptimize(reason) => {
            failures::record(
                frame,
                Reason::from_repr(reason).expect("the back end wrote a reason"),
            );
            match arguments.first() {
                Some(_) => Next::Interpret(Resumption::Throw(thread.handle(object(0)))),
                None => Next::Interpret(Resumption::Reexecute),
            }
        }
        Action::Leave => {
            stress::at_guard(frame);
            Next::Interpret(Resumption::Reexecute)
        }
        Action::Throw => return Err(Throw::object(thread, thread.handle(object(0)))),
        Action::New(class) => made(heap::allocate_instance(thread, class_of(class))?),
        Action::NewArray(class) => made(heap::allocate_array(thread, class_of(class), int(0))?),
        Action::NewMultiArray(class) => {
            let lengths: SmallVec<[i32; 4]> = (0..arguments.len()).map(int).collect();
            made(arrays::new_multi(thread, class_of(class), &lengths)?.object())
        }
        Action::Initialize(class) => {
            link::initialize(thread, class_of(class)).map(|()| Next::Resume(0))?
        }
        Action::NewException(fault) => {
            let throw = match fault {
                Fault::NullPointer => faults::null_pointer(),
                Fault::Bounds => faults::index_out_of_bounds(int(0), int(1) as usize),
                Fault::DivideByZero => faults::division_by_zero(),
                Fault::ClassCast => {
                    let at = frame.innermost();
                    let target = named_class(at.method, at.bci).expect("a compiled cast is linked");
                    faults::class_cast(thread, object(0).class(), target)
                }
                Fault::ArrayStore => faults::array_store(object(0).class()),
                Fault::NegativeSize => NEGATIVE_ARRAY_SIZE.with(int(0)),
            };
            made(throw.catch(thread)?.object())
        }
        Action::MonitorEnter => {
            monitor::enter(thread, object(0));
            Next::Resume(0)
        }
        Action::MonitorExit => match monitor::exit(thread, object(0)) {
            Ok(()) => Next::Continue(0),
            Err(_) if frame.site.state().is_some() => Next::Interpret(Resumption::Reexecute),
            Err(throw) => {
                // The method was leaving anyway, and has no stack map here.
                run.pop(frame);
                return Err(throw);
            }
        },
        Action::IsInstance => Next::Continue(
            object(0)
                .class()
                .is_subtype_of(class_of(int(1) as u32))
                .into(),
        ),
    })
}
