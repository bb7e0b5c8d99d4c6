//! A class's constants, from which the library reads annotations.

use super::builtin::Unused;
use crate::heap::{self, strings};
use crate::metadata::ClassRef;
use crate::object::Handle;
use crate::thread::{Thread, Value};
use crate::throw::{ILLEGAL_ARGUMENT, Result};
use crate::{known, link};

natives! {
    "java/lang/Class" {
        "getConstantPool" => constant_pool,
    }
    "jdk/internal/reflect/ConstantPool" {
        "getSize0" => |_: &Thread, _: Unused, class: ClassRef| i32::from(class.pool.count()),
        "getTagAt0" => |_: &Thread, _: Unused, class: ClassRef, index: i32| {
            i32::from(class.pool.tag(index as u16))
        },
        "getIntAt0" => pool_constant::<3>,
        "getFloatAt0" => pool_constant::<4>,
        "getLongAt0" => pool_constant::<5>,
        "getDoubleAt0" => pool_constant::<6>,
        "getClassAt0" => pool_constant::<7>,
        "getStringAt0" => pool_constant::<8>,
        "getUTF8At0" => pool_text,
    }
}

fn constant_pool(thread: &Thread, this: Handle) -> Result<Option<Handle>> {
    if this.mirrored().pool.count() == 0 {
        return Ok(None);
    }
    let pool = heap::new_instance(thread, known::CONSTANT_POOL.initialized(thread)?)?;
    pool.set_reference(&known::POOL_CLASS, this);
    Ok(Some(pool))
}

fn pool_index(class: ClassRef, index: i32, tag: u8) -> Result<u16> {
    let index = u16::try_from(index)
        .ok()
        .filter(|&index| class.pool.tag(index) == tag);
    index.ok_or_else(|| ILLEGAL_ARGUMENT.with("Wrong type at constant pool index"))
}

fn pool_constant<const TAG: u8>(
    thread: &Thread,
    _: Unused,
    class: ClassRef,
    index: i32,
) -> Result<Value> {
    link::dynamic::constant(thread, class, pool_index(class, index, TAG)?)
}

fn pool_text(thread: &Thread, _: Unused, class: ClassRef, index: i32) -> Result<Handle> {
    strings::from_text(thread, class.pool.utf8(pool_index(class, index, 1)?)?)
}
