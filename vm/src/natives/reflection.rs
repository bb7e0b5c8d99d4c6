//! Reflective calls, until the library generates an accessor for them.

use super::builtin::Unused;
use crate::known::{self, KnownField};
use crate::link;
use crate::metadata::{ClassRef, Traits};
use crate::object::Handle;
use crate::reflect::{allocate_instance, method_of};
use crate::runtime::{boxes, call, call_selected};
use crate::thread::{Thread, Value};
use crate::throw::{ILLEGAL_ARGUMENT, INVOCATION_TARGET, Result, Throw};

natives! {
    "jdk/internal/reflect/NativeMethodAccessorImpl" {
        "invoke0" => invoke,
    }
    "jdk/internal/reflect/NativeConstructorAccessorImpl" {
        "newInstance0" => new_instance,
    }
    "jdk/internal/reflect/DirectMethodHandleAccessor$NativeAccessor" {
        "invoke0" => invoke,
    }
    "jdk/internal/reflect/DirectConstructorHandleAccessor$NativeAccessor" {
        "newInstance0" => new_instance,
    }
    "jdk/internal/misc/Unsafe" {
        "allocateInstance" => |thread: &Thread, _: Unused, class| allocate_instance(thread, class),
    }
}

/// Unboxes and widens a value for a parameter or an element of this type.
pub(super) fn convert(value: Option<Handle>, to: ClassRef) -> Result<Value> {
    let converted = if to.is(Traits::PRIMITIVE) {
        let unboxed = boxes::unwrap(value.ok_or_else(|| ILLEGAL_ARGUMENT.bare())?);
        unboxed.and_then(|(from, bits)| boxes::widen(from, bits, to.basic_type))
    } else {
        value
            .is_none_or(|value| value.is_instance_of(to))
            .then(|| value.into())
    };
    converted.ok_or_else(|| ILLEGAL_ARGUMENT.with("argument type mismatch"))
}

fn arguments(
    thread: &Thread,
    executable: Handle,
    types: &KnownField,
    given: Option<Handle>,
) -> Result<Vec<Value>> {
    let types = executable.required(thread, types)?;
    if given.map_or(0, Handle::length) != types.length() {
        return Err(ILLEGAL_ARGUMENT.with("wrong number of arguments"));
    }
    let values = given.into_iter().flat_map(|given| given.elements(thread));
    values
        .zip(types.elements(thread).flatten())
        .map(|(value, class)| convert(value, class.mirrored()))
        .collect()
}

fn wrap(thread: &Thread, throw: Throw) -> Throw {
    throw.catch(thread).map_or_else(
        |throw| throw,
        |cause| INVOCATION_TARGET.wrapping(thread, cause),
    )
}

fn invoke(
    thread: &Thread,
    reflected: Handle,
    receiver: Option<Handle>,
    given: Option<Handle>,
) -> Result<Option<Handle>> {
    let method = method_of(thread, reflected);
    link::initialize(thread, method.class)?;
    let receiver = (!method.is_static()).then_some(Value::from(receiver));
    if let Some(receiver) = receiver
        && !receiver.handle()?.is_instance_of(method.class)
    {
        return Err(ILLEGAL_ARGUMENT.with("object is not an instance of declaring class"));
    }
    let arguments: Vec<_> = receiver
        .into_iter()
        .chain(arguments(
            thread,
            reflected,
            &known::METHOD_PARAMETERS,
            given,
        )?)
        .collect();
    let result = call_selected(thread, method, &arguments).map_err(|throw| wrap(thread, throw))?;
    boxes::wrap(thread, method.result_type, result)
}

fn new_instance(thread: &Thread, reflected: Handle, given: Option<Handle>) -> Result<Handle> {
    let constructor = method_of(thread, reflected);
    let object = allocate_instance(thread, constructor.class)?;
    let mut arguments = arguments(thread, reflected, &known::CONSTRUCTOR_PARAMETERS, given)?;
    arguments.insert(0, object.into());
    call(thread, constructor, &arguments).map_err(|throw| wrap(thread, throw))?;
    Ok(object)
}
