//! Whatever looks at the stack: traces, callers, `StackWalker` and access control.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::ControlFlow;

use super::builtin::{Unused, nothing};
use super::handles;
use crate::heap::{self, Handle, strings};
use crate::link::{self, polymorphic};
use crate::metadata::{Body, ClassRef, Hint, Loader, MethodRef, Shape};
use crate::runtime::exceptions::{INTERNAL_ERROR, UNSUPPORTED_OPERATION};
use crate::runtime::{Result, Value, arrays, backtrace, call_selected, known, null_message};
use crate::thread::Thread;
use crate::thread::stack::{self, Activation, Segment};

// The modes of a stack walk.
const GET_CALLER_CLASS: i64 = 0x4;
const SHOW_HIDDEN_FRAMES: i64 = 0x20;
const LIVE_FRAMES: i64 = 0x100;

thread_local! {
    /// The frames that each open walk has yet to deliver.
    static WALKS: RefCell<Vec<VecDeque<Activation>>> = const { RefCell::new(Vec::new()) };
}

natives! {
    "java/lang/Throwable" {
        "fillInStackTrace" => |thread: &Thread, this| backtrace::fill(thread, this).map(|()| this),
    }
    "java/lang/NullPointerException" {
        "getExtendedNPEMessage" => explain_null,
    }
    "java/lang/StackTraceElement" {
        "initStackTraceElements" => describe_trace,
        "initStackTraceElement" => describe_frame,
    }
    "java/lang/StackStreamFactory" {
        "checkStackWalkModes" => |_: &Thread| true,
    }
    "java/lang/StackStreamFactory$AbstractStackWalker" {
        "callStackWalk" => start_walk,
        "fetchStackFrames" => continue_walk,
    }
    "java/lang/SecurityManager" {
        "getClassContext" => class_context,
    }
    "jdk/internal/reflect/Reflection" {
        "getCallerClass" => caller_class,
    }
    "jdk/internal/misc/VM" {
        "latestUserDefinedLoader0" => latest_user_loader,
    }
    "java/security/AccessController" {
        "executePrivileged" => run_privileged,
        "ensureMaterializedForStackWalk" => nothing,
        "getProtectionDomain" => domain,
        "getStackAccessControlContext" => stack_context,
        "getInheritedAccessControlContext" => inherited_context,
    }
}

fn explain_null(thread: &Thread, this: Handle) -> Result<Option<Handle>> {
    let origin =
        backtrace::origin(thread, this).filter(|origin| origin.method.body == Body::Bytecode);
    origin
        .and_then(null_message::explain)
        .map(|message| strings::new(thread, &message))
        .transpose()
}

fn describe_trace(thread: &Thread, elements: Handle, exception: Handle) -> Result<()> {
    for (element, activation) in elements
        .elements(thread)
        .zip(backtrace::activations(thread, exception))
    {
        thread.scope(|| backtrace::describe(thread, Value::from(element).handle()?, activation))?;
    }
    Ok(())
}

fn describe_frame(thread: &Thread, element: Handle, frame: Handle) -> Result<()> {
    let member = Value::from(frame.reference(thread, &known::FRAME_MEMBER)).handle()?;
    let method =
        polymorphic::member_method(member.object()).ok_or_else(|| INTERNAL_ERROR.bare())?;
    backtrace::describe(
        thread,
        element,
        Activation {
            method,
            bci: frame.get(&known::FRAME_BCI),
        },
    )
}

fn start_walk(
    thread: &Thread,
    walker: Handle,
    mode: i64,
    skip: i32,
    batch: i32,
    start: i32,
    buffer: Handle,
) -> Result<Value> {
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
    let frames: VecDeque<_> = frames.skip(skip as usize).collect();
    if let Some(Activation { method, .. }) = frames.front()
        && mode & GET_CALLER_CLASS != 0
        && method.has_hint(Hint::CallerSensitive)
    {
        return Err(UNSUPPORTED_OPERATION.with(format_args!(
            "StackWalker::getCallerClass called from @CallerSensitive {method} method"
        )));
    }
    let anchor = WALKS.with_borrow_mut(|walks| {
        walks.push(frames);
        walks.len() as i64
    });
    let result =
        continue_walk(thread, Unused, mode, anchor, batch, start, buffer).and_then(|end| {
            let arguments = [
                walker.into(),
                anchor.into(),
                skip.into(),
                batch.into(),
                start.into(),
                end.into(),
            ];
            known::DO_STACK_WALK.call(thread, &arguments)
        });
    WALKS.with_borrow_mut(Vec::pop);
    result
}

/// Fills a buffer of classes or of `StackFrameInfo`s, and returns where it stopped.
fn continue_walk(
    thread: &Thread,
    _: Unused,
    _mode: i64,
    anchor: i64,
    batch: i32,
    start: i32,
    buffer: Handle,
) -> Result<i32> {
    let wants_classes = buffer
        .class()
        .element
        .is_some_and(|element| element.shape == Shape::Mirror);
    for index in start..start + batch {
        let next = WALKS.with_borrow_mut(|walks| walks.get_mut(anchor as usize - 1)?.pop_front());
        let Some(Activation { method, bci }) = next else {
            return Ok(index);
        };
        if wants_classes {
            buffer.set_element(index as usize, thread.mirror(method.class));
        } else {
            let frame = Value::from(buffer.element(thread, index as usize)).handle()?;
            frame.set(&known::FRAME_BCI, bci);
            let member = Value::from(frame.reference(thread, &known::FRAME_MEMBER)).handle()?;
            handles::bind_method(thread, member, method, method.class, false);
        }
    }
    Ok(start + batch)
}

/// Whether the method only carries a call for reflection or a method handle.
pub fn is_call_machinery(method: MethodRef) -> bool {
    method.class.name == known::REFLECT_METHOD.name && method.name() == "invoke"
        || known::METHOD_ACCESSOR.includes(method.class)
        || method.has_hint(Hint::CompiledLambdaForm)
}

/// The caller of the caller-sensitive method that is asking.
fn caller_class(thread: &Thread) -> Option<ClassRef> {
    let mut depth = 0;
    let caller = stack::find(thread, |method| {
        depth += 1;
        depth > 2 && !is_call_machinery(method)
    });
    caller.map(|method| method.class)
}

fn class_context(thread: &Thread) -> Result<Handle> {
    let counts =
        |frame: Activation| frame.method.body != Body::Native && !is_call_machinery(frame.method);
    arrays::of_mirrors(
        thread,
        stack::collect(thread, usize::MAX, counts)
            .iter()
            .map(|frame| frame.method.class),
    )
}

fn latest_user_loader(thread: &Thread) -> Option<Handle> {
    let is_accessor = |class| {
        known::METHOD_ACCESSOR.includes(class) || known::CONSTRUCTOR_ACCESSOR.includes(class)
    };
    let method = stack::find(thread, |method| {
        !method.class.loader.is_privileged() && !is_accessor(method.class)
    })?;
    method.class.loader.object?.get(thread)
}

/// Being a built-in, it has a frame that keeps its context and caller for [`stack_context`].
fn run_privileged(thread: &Thread, action: Handle) -> Result<Value> {
    let declared = thread
        .native_frame()
        .method()
        .signature()
        .parameters()
        .next();
    let interface =
        link::class_of_descriptor(thread, Loader::boot(), declared.unwrap_or_default())?;
    let run = link::find_method(interface, "run".into(), "()Ljava/lang/Object;".into());
    call_selected(
        thread,
        run.ok_or_else(|| INTERNAL_ERROR.bare())?,
        &[action.into()],
    )
}

fn domain(thread: &Thread, class: ClassRef) -> Option<Handle> {
    thread.mirror(class).reference(thread, &known::CLASS_DOMAIN)
}

fn inherited_context(thread: &Thread) -> Option<Handle> {
    thread
        .java_thread()?
        .reference(thread, &known::THREAD_INHERITED_CONTEXT)
}

/// The protection domains on the stack, down to the caller of the latest privileged action.
fn stack_context(thread: &Thread) -> Result<Option<Handle>> {
    let runs_action =
        |method: MethodRef| method.name() == "executePrivileged" && method.class.loader.is_boot();
    let privileged = stack::segments(thread).find_map(|segment| match segment {
        Segment::Interpreted(frame) if runs_action(frame.method()) => Some(frame),
        _ => None,
    });
    let mut domains: Vec<Handle> = Vec::new();
    stack::walk(thread, |Activation { method, .. }| {
        let stop = privileged.filter(|frame| frame.method() == method);
        let class = stop
            .and_then(|frame| frame.local_handle(2))
            .map_or(method.class, Handle::mirrored);
        let is_new = |domain: &Handle| {
            domains
                .iter()
                .all(|known| known.object() != domain.object())
        };
        domains.extend(domain(thread, class).filter(is_new));
        if stop.is_some() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    let given = privileged.and_then(|frame| frame.local_handle(1));
    if domains.is_empty() && privileged.is_some() && given.is_none() {
        return Ok(None);
    }
    let context = heap::new_instance(thread, known::ACCESS_CONTEXT.initialized(thread)?)?;
    if !domains.is_empty() {
        let domains = arrays::build(thread, known::PROTECTION_DOMAIN.loaded(), domains, Ok)?;
        context.set_reference(&known::CONTEXT_DOMAINS, domains);
    }
    context.set_reference(&known::CONTEXT_PRIVILEGED, given);
    context.set(
        &known::CONTEXT_IS_PRIVILEGED,
        u8::from(privileged.is_some()),
    );
    context.set(&known::CONTEXT_IS_AUTHORIZED, 1_u8);
    Ok(Some(context))
}
