//! Calling Java methods from C.

use jitra_bytecode::BasicType;

use super::types::{Buffer, CType, Env, Id, Reference, enter, is_floating, value_of_word};
use super::variadic::VaList;
use crate::metadata::MethodRef;
use crate::reflect;
use crate::runtime::{call, call_selected};
use crate::thread::Value;

/// A `va_list` or an array of `jvalue`s.
pub trait Arguments {
    fn next_word(&mut self, basic_type: BasicType) -> u64;
}

impl Arguments for &mut VaList {
    fn next_word(&mut self, basic_type: BasicType) -> u64 {
        let bits = self.take(is_floating(basic_type));
        // C passes a `float` as a `double`.
        if basic_type == BasicType::Float {
            (f64::from_bits(bits) as f32).to_bits().into()
        } else {
            bits
        }
    }
}

impl Arguments for Buffer<u64> {
    fn next_word(&mut self, _: BasicType) -> u64 {
        let bits = self.slice(1).first().copied();
        self.0 = self.0.wrapping_add(1);
        bits.unwrap_or(0)
    }
}

fn collect(receiver: Option<Value>, method: MethodRef, mut source: impl Arguments) -> Vec<Value> {
    let types = method.signature().parameter_types();
    receiver
        .into_iter()
        .chain(types.map(|basic_type| value_of_word(basic_type, source.next_word(basic_type))))
        .collect()
}

/// `Call<Type>Method` and `CallStatic<Type>Method`: the method says which.
pub extern "C" fn call_method<T: CType, A: Arguments>(
    env: Env,
    receiver: Reference,
    id: Id,
    arguments: A,
) -> T {
    enter(env, |thread| {
        let method = id.method()?;
        let receiver = (!method.is_static()).then(|| receiver.optional().into());
        call_selected(thread, method, &collect(receiver, method, arguments))
    })
}

pub extern "C" fn call_nonvirtual<T: CType, A: Arguments>(
    env: Env,
    receiver: Reference,
    _class: Reference,
    id: Id,
    arguments: A,
) -> T {
    enter(env, |thread| {
        call(
            thread,
            id.method()?,
            &collect(Some(receiver.get()?.into()), id.method()?, arguments),
        )
    })
}

pub extern "C" fn new_object<A: Arguments>(
    env: Env,
    class: Reference,
    id: Id,
    arguments: A,
) -> Reference {
    enter(env, |thread| {
        let object = reflect::allocate_instance(thread, class.class()?)?;
        call(
            thread,
            id.method()?,
            &collect(Some(object.into()), id.method()?, arguments),
        )
        .map(|_| object)
    })
}

#[unsafe(naked)]
pub(super) unsafe extern "C" fn call_method_variadic<T: CType>() {
    forward_variadic!(call_method::<T, &mut VaList>, 3, "rcx")
}

#[unsafe(naked)]
pub(super) unsafe extern "C" fn call_nonvirtual_variadic<T: CType>() {
    forward_variadic!(call_nonvirtual::<T, &mut VaList>, 4, "r8")
}

#[unsafe(naked)]
pub(super) unsafe extern "C" fn new_object_variadic() {
    forward_variadic!(new_object::<&mut VaList>, 3, "rcx")
}
