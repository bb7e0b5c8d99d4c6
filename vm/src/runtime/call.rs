//! Calling Java from Rust.

use jitra_bytecode::Kind;
use smallvec::SmallVec;

use super::upcalls;
use crate::heap;
use crate::metadata::MethodRef;
use crate::object::Handle;
use crate::thread::{Thread, Value};
use crate::throw::{INTERNAL_ERROR, Result};

/// Calls exactly this method. The arguments must suit it, and a static one's class be initialized.
pub fn call(thread: &Thread, method: MethodRef, arguments: &[Value]) -> Result<Value> {
    if thread.is_quiet() {
        return Err(INTERNAL_ERROR.bare());
    }
    let mut slots = SmallVec::<[u64; 16]>::new();
    for argument in arguments {
        slots.push(argument.bits());
        if let Value::Bits(Kind::Long | Kind::Double, _) = argument {
            slots.push(0);
        }
    }
    assert_eq!(
        slots.len(),
        usize::from(method.argument_slots),
        "calling {method}"
    );
    upcalls::execute(thread, method, &slots)
}

/// Calls as `invokestatic` or `invokevirtual` would: it initializes, or selects by the receiver.
pub fn call_selected(thread: &Thread, method: MethodRef, arguments: &[Value]) -> Result<Value> {
    if method.is_static() {
        upcalls::initialize(thread, method.class)?;
        return call(thread, method, arguments);
    }
    let receiver = arguments[0].handle()?;
    call(
        thread,
        upcalls::select(receiver.class(), method)?,
        arguments,
    )
}

/// Makes an object with this constructor.
pub fn construct(thread: &Thread, constructor: MethodRef, arguments: &[Value]) -> Result<Handle> {
    upcalls::initialize(thread, constructor.class)?;
    let object = heap::new_instance(thread, constructor.class)?;
    call(thread, constructor, &[&[object.into()], arguments].concat())?;
    Ok(object)
}
