//! `StackWalker`: a walk takes all the frames at once, and hands them over in batches.

use std::cell::RefCell;
use std::collections::VecDeque;

use super::builtin::{Unused, argument, last_argument, nothing};
use super::handles;
use crate::heap;
use crate::known::{self, release};
use crate::metadata::{ClassRef, Hint, Shape};
use crate::object::Handle;
use crate::reflect::METHOD_MODIFIERS;
use crate::runtime::backtrace;
use crate::thread::stack::{self, Activation};
use crate::thread::{Thread, Value};
use crate::throw::{INTERNAL_ERROR, Result, UNSUPPORTED_OPERATION};

// The modes of a walk.
const CLASSES_ONLY: i32 = 0x2;
const GET_CALLER_CLASS: i32 = 0x4;
const SHOW_HIDDEN_FRAMES: i32 = 0x20;
const LIVE_FRAMES: i32 = 0x100;

thread_local! {
    /// The frames that each open walk has yet to deliver.
    static WALKS: RefCell<Vec<VecDeque<Activation>>> = const { RefCell::new(Vec::new()) };
}

// A mode is an `int` or a `long`, and other arguments come and go, so those after it are counted.
natives! {
    "java/lang/StackStreamFactory" {
        "checkStackWalkModes" => |_: &Thread| true,
    }
    "java/lang/StackStreamFactory$AbstractStackWalker" {
        "callStackWalk" => start_walk,
        "fetchStackFrames" => |thread: &Thread, _: Unused, mode| {
            let end = fill_batch(thread, mode, argument(thread, 2)?)?;
            Batch::of_call(thread).map(|batch| batch.answer(end))
        },
        "setContinuation" => nothing,
    }
    "java/lang/StackFrameInfo" {
        "expandStackFrameInfo" => name_method,
    }
    "java/lang/StackTraceElement" {
        "initStackTraceElement" => |thread: &Thread, element, frame| {
            backtrace::describe(thread, element, activation_of(frame)?)
        },
    }
}

/// The part of a buffer that the library wants filled.
struct Batch {
    buffer: Handle,
    start: i32,
    limit: i32,
}

impl Batch {
    fn of_call(thread: &Thread) -> Result<Self> {
        let (size, start): (i32, i32) = (last_argument(thread, 2)?, last_argument(thread, 1)?);
        Ok(Self {
            buffer: last_argument(thread, 0)?,
            start,
            limit: match release::has_lean_stack_walks() {
                true => size,
                false => start + size,
            },
        })
    }

    fn answer(&self, end: i32) -> i32 {
        match release::has_lean_stack_walks() {
            true => end - self.start,
            false => end,
        }
    }
}

fn start_walk(thread: &Thread, walker: Handle, mode: i32) -> Result<Value> {
    if mode & LIVE_FRAMES != 0 {
        return Err(UNSUPPORTED_OPERATION.with("Jitra does not support LiveStackFrame"));
    }
    let is_machinery = |class: ClassRef| {
        known::STACK_WALKER.includes(class) || class.name == "java/lang/StackWalker"
    };
    let shows_hidden = mode & (SHOW_HIDDEN_FRAMES | GET_CALLER_CLASS) == SHOW_HIDDEN_FRAMES;
    let frames = stack::collect(thread, usize::MAX, |frame| {
        shows_hidden || !frame.method.is_hidden()
    });
    let frames = frames
        .into_iter()
        .skip_while(|frame| is_machinery(frame.method.class));
    let skip: i32 = argument(thread, 2)?;
    let frames: VecDeque<_> = frames.skip(skip as usize).collect();
    if let Some(Activation { method, .. }) = frames.front()
        && mode & GET_CALLER_CLASS != 0
        && method.has_hint(Hint::CallerSensitive)
    {
        return Err(UNSUPPORTED_OPERATION.with(format_args!(
            "StackWalker::getCallerClass called from @CallerSensitive {method} method"
        )));
    }
    let Batch { start, .. } = Batch::of_call(thread)?;
    let anchor = WALKS.with_borrow_mut(|walks| {
        walks.push(frames);
        walks.len() as i64
    });
    let result = fill_batch(thread, mode, anchor).and_then(|end| {
        let numbers = [skip, end - start, start, end].map(Value::from);
        let arguments = [&[walker.into(), anchor.into()], &numbers[..]].concat();
        known::DO_STACK_WALK.call(thread, &arguments)
    });
    WALKS.with_borrow_mut(Vec::pop);
    result
}

/// Fills a buffer of classes or of frames, and returns where it stopped.
fn fill_batch(thread: &Thread, mode: i32, anchor: i64) -> Result<i32> {
    let Batch {
        buffer,
        start,
        limit,
    } = Batch::of_call(thread)?;
    let element = buffer.class().element;
    let holds_classes = element.is_some_and(|element| element.shape == Shape::Mirror);
    for index in start..limit {
        let next = WALKS.with_borrow_mut(|walks| walks.get_mut(anchor as usize - 1)?.pop_front());
        let Some(activation) = next else {
            return Ok(index);
        };
        if holds_classes {
            buffer.set_element(index as usize, thread.mirror(activation.method.class));
        } else {
            let frame = Value::from(buffer.element(thread, index as usize)).handle()?;
            fill_frame(thread, frame, activation, mode)?;
        }
    }
    Ok(limit)
}

fn fill_frame(thread: &Thread, frame: Handle, activation: Activation, mode: i32) -> Result<()> {
    let Activation { method, bci } = activation;
    if mode & CLASSES_ONLY == 0 {
        frame.set(&known::FRAME_BCI, bci);
        frame.object().inject(&known::FRAME_METHOD, method);
    }
    if !release::has_lean_stack_walks() {
        let member = frame.required(thread, &known::FRAME_MEMBER)?;
        handles::bind_method(thread, member, method, method.class, false);
        return Ok(());
    }
    let flags = i32::from(method.access & METHOD_MODIFIERS)
        | handles::sensitivity(method)
        | (i32::from(method.is_hidden()) * handles::HIDDEN_MEMBER);
    let own_flags: i32 = frame.get(&known::FRAME_FLAGS);
    frame.set(&known::FRAME_FLAGS, own_flags | flags);
    let mut member = thread.mirror(method.class);
    if mode & CLASSES_ONLY == 0 {
        let resolved = heap::new_instance(thread, known::RESOLVED_METHOD.initialized(thread)?)?;
        resolved.set_reference(&known::RESOLVED_HOLDER, member);
        member = resolved;
    }
    frame.set_reference(&known::FRAME_MEMBER, member);
    Ok(())
}

fn activation_of(frame: Handle) -> Result<Activation> {
    let method = frame.object().injected(&known::FRAME_METHOD);
    Ok(Activation {
        method: method.ok_or_else(|| INTERNAL_ERROR.bare())?,
        bci: frame.get(&known::FRAME_BCI),
    })
}

fn name_method(thread: &Thread, frame: Handle) -> Result<()> {
    let fields = [&known::FRAME_NAME, &known::FRAME_TYPE];
    handles::name_method(thread, frame, fields, activation_of(frame)?.method)
}
