//! Stack traces and callers.

use crate::heap::strings;
use crate::known;
use crate::metadata::{Body, ClassRef, Hint, MethodRef};
use crate::object::Handle;
use crate::runtime::{arrays, backtrace, null_message};
use crate::thread::stack::{self, Activation};
use crate::thread::{Thread, Value};
use crate::throw::Result;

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
