//! JNI's functions on classes, objects, fields, exceptions and monitors.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use jitra_bytecode::access;

use super::types::{Boolean, Buffer, CText, CType, Env, Id, Reference, enter, running, status};
use crate::heap::strings;
use crate::link::{self, Definition};
use crate::metadata::{FieldRef, LoaderRef};
use crate::object::{Handle, Object};
use crate::os::fatal;
use crate::runtime::exceptions::new_exception;
use crate::runtime::lifecycle;
use crate::thread::{Thread, Value, monitor, stack};
use crate::throw::{NO_SUCH_METHOD, Result, Throw};
use crate::{known, reflect};

pub extern "C" fn get_version(_: Env) -> i32 {
    known::release::jni_version()
}

pub extern "C" fn define_class(
    env: Env,
    name: CText,
    loader: Reference,
    bytes: Buffer<u8>,
    length: i32,
) -> Reference {
    enter(env, |thread| {
        let mut definition = Definition::new(link::loader_of(loader.optional()), name.optional());
        definition.source = Some("JNI".into());
        link::define(thread, bytes.slice(length.max(0) as usize), &definition)
            .map(|class| thread.mirror(class))
    })
}

/// The loader of the running native method; in `JNI_OnLoad`, that of the class that loads the
/// library; and with no Java frame, the system one.
fn context_loader(thread: &Thread) -> Result<LoaderRef> {
    match stack::find(thread, |_| true).map(|method| method.class) {
        Some(class) if class.name == known::NATIVE_LIBRARIES.name => Ok(known::LIBRARY_CLASS
            .call(thread, &[])?
            .handle()?
            .mirrored()
            .loader),
        Some(class) => Ok(class.loader),
        None => Ok(link::loader_of(
            known::SYSTEM_LOADER.call(thread, &[])?.reference(),
        )),
    }
}

pub extern "C" fn find_class(env: Env, name: CText) -> Reference {
    enter(env, |thread| {
        let name = name.get()?;
        // Old libraries pass a descriptor.
        let inner = name
            .0
            .strip_prefix(b"L")
            .and_then(|rest| rest.strip_suffix(b";"));
        let class = link::load(
            thread,
            context_loader(thread)?,
            inner.map_or(name, jitra_bytecode::Text),
        )?;
        link::initialize(thread, class).map(|()| thread.mirror(class))
    })
}

pub extern "C" fn get_superclass(env: Env, class: Reference) -> Reference {
    enter(env, |thread| {
        let class = class.class()?;
        Ok(class
            .superclass
            .filter(|_| !class.is_interface())
            .map(|class| thread.mirror(class)))
    })
}

pub extern "C" fn is_assignable_from(env: Env, from: Reference, to: Reference) -> Boolean {
    enter(env, |_| Ok(from.class()?.is_subtype_of(to.class()?)))
}

pub extern "C" fn get_module(env: Env, class: Reference) -> Reference {
    enter(env, |thread| {
        Ok(class.get()?.reference(thread, &known::CLASS_MODULE))
    })
}

pub extern "C" fn is_virtual_thread(env: Env, object: Reference) -> Boolean {
    enter(env, |_| {
        Ok(object.optional().is_some_and(lifecycle::is_virtual))
    })
}

pub extern "C" fn throw(env: Env, exception: Reference) -> i32 {
    running(env, |thread| {
        thread
            .exception
            .set(exception.optional().map(Handle::object))
    });
    0
}

pub extern "C" fn throw_new(env: Env, class: Reference, message: CText) -> i32 {
    status(env, |thread| {
        let message = message
            .optional()
            .map(|text| strings::from_text(thread, text))
            .transpose()?;
        Throw::object(thread, new_exception(thread, class.class()?, message)?).raise(thread);
        Ok(())
    })
}

pub extern "C" fn exception_occurred(env: Env) -> Reference {
    running(env, |thread| {
        Reference::from_slot(thread, Object::bits(thread.exception.get()))
    })
}

pub extern "C" fn exception_check(env: Env) -> Boolean {
    Boolean(running(env, |thread| thread.exception.get().is_some()).into())
}

pub extern "C" fn exception_clear(env: Env) {
    running(env, |thread| thread.exception.set(None));
}

pub extern "C" fn exception_describe(env: Env) {
    running(env, |thread| {
        if let Some(exception) = thread.take_exception() {
            // There is nowhere to report a failure to report.
            let _ = known::PRINT_STACK_TRACE.call(thread, &[exception.into()]);
            thread.exception.set(None);
        }
    });
}

pub extern "C" fn fatal_error(_: Env, message: CText) {
    fatal(format_args!(
        "in a native method: {}",
        message.optional().unwrap_or_default()
    ));
}

pub extern "C" fn alloc_object(env: Env, class: Reference) -> Reference {
    enter(env, |thread| {
        reflect::allocate_instance(thread, class.class()?)
    })
}

pub extern "C" fn get_object_class(env: Env, object: Reference) -> Reference {
    enter(env, |thread| Ok(thread.mirror(object.get()?.class())))
}

pub extern "C" fn is_instance_of(env: Env, object: Reference, class: Reference) -> Boolean {
    enter(env, |_| {
        class.class().map(|class| {
            object
                .optional()
                .is_none_or(|object| object.is_instance_of(class))
        })
    })
}

fn holder(thread: &Thread, object: Reference, field: FieldRef) -> Result<Handle> {
    if field.is_static() {
        Ok(thread.mirror(field.class))
    } else {
        object.get()
    }
}

/// `Get<Type>Field` and `GetStatic<Type>Field`: the field says which.
pub extern "C" fn get_field<T: CType>(env: Env, object: Reference, id: Id) -> T {
    enter(env, |thread| {
        let field = id.field()?;
        Ok(Value::load(
            thread,
            holder(thread, object, field)?,
            field.offset as usize,
            T::TYPE,
        ))
    })
}

pub extern "C" fn set_field<T: CType>(env: Env, object: Reference, id: Id, value: T) {
    enter(env, |thread| {
        let field = id.field()?;
        holder(thread, object, field)?.object().store(
            field.offset as usize,
            T::TYPE,
            value.to_slot(),
        );
        if field.has(access::VOLATILE) {
            std::sync::atomic::fence(SeqCst);
        }
        Ok(())
    })
}

/// `JNINativeMethod`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Registration {
    name: CText,
    descriptor: CText,
    function: usize,
}

pub extern "C" fn register_natives(
    env: Env,
    class: Reference,
    methods: Buffer<Registration>,
    count: i32,
) -> i32 {
    status(env, |_| {
        let class = class.class()?;
        for row in methods.slice(count.max(0) as usize) {
            let (name, descriptor) = (row.name.get()?, row.descriptor.get()?);
            let method = link::find_method(class, name, descriptor)
                .filter(|method| method.has(access::NATIVE));
            let missing = || {
                NO_SUCH_METHOD.with(format_args!(
                    "{class}.{name}{descriptor} is not a native method"
                ))
            };
            method
                .ok_or_else(missing)?
                .binding()
                .store(row.function, Relaxed);
        }
        Ok(())
    })
}

pub extern "C" fn unregister_natives(env: Env, class: Reference) -> i32 {
    status(env, |_| {
        class.class().map(|class| {
            class
                .methods
                .iter()
                .filter(|method| method.has(access::NATIVE))
                .for_each(|method| method.binding().store(0, Relaxed))
        })
    })
}

pub extern "C" fn monitor_enter(env: Env, object: Reference) -> i32 {
    status(env, |thread| {
        object
            .get()
            .map(|object| monitor::enter(thread, object.object()))
    })
}

pub extern "C" fn monitor_exit(env: Env, object: Reference) -> i32 {
    status(env, |thread| monitor::exit(thread, object.get()?.object()))
}
