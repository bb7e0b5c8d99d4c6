//! Whatever looks at the stack: traces, callers and access control.

use std::ops::ControlFlow;

use super::builtin::nothing;
use crate::heap::{self, strings};
use crate::metadata::{Body, ClassRef, Hint, Loader, MethodRef};
use crate::object::Handle;
use crate::runtime::{arrays, backtrace, call_selected, null_message};
use crate::thread::stack::{self, Activation, Segment};
use crate::thread::{Thread, Value};
use crate::throw::{INTERNAL_ERROR, Result};
use crate::{known, link};

natives! {
    "java/lang/Throwable" {
        "fillInStackTrace" => |thread: &Thread, this| backtrace::fill(thread, this).map(|()| this),
    }
    "java/lang/NullPointerException" {
        "getExtendedNPEMessage" => explain_null,
    }
    "java/lang/StackTraceElement" {
        "initStackTraceElements" => describe_trace,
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

/// `source` is an exception, or its backtrace.
fn describe_trace(thread: &Thread, elements: Handle, source: Handle) -> Result<()> {
    let activations = match source.class().is_array() {
        true => backtrace::unpack_all(thread, source),
        false => backtrace::activations(thread, source),
    };
    for (element, activation) in elements.elements(thread).zip(activations) {
        thread.scope(|| backtrace::describe(thread, Value::from(element).handle()?, activation))?;
    }
    Ok(())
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
