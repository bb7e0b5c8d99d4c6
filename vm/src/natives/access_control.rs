//! The protection domains on the stack, and privileged actions.

use std::ops::ControlFlow;

use super::builtin::nothing;
use crate::metadata::{ClassRef, Loader, MethodRef};
use crate::object::Handle;
use crate::runtime::{arrays, call_selected};
use crate::thread::stack::{self, Activation, Segment};
use crate::thread::{Thread, Value};
use crate::throw::{INTERNAL_ERROR, Result};
use crate::{heap, known, link};

natives! {
    "java/security/AccessController" {
        "executePrivileged" => run_privileged,
        "ensureMaterializedForStackWalk" => nothing,
        "getProtectionDomain" => domain,
        "getStackAccessControlContext" => stack_context,
        "getInheritedAccessControlContext" => inherited_context,
    }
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
