//! Boxing, unboxing and widening, as reflection and method handles need them.

use jitra_bytecode::{BasicType, Kind};
use jitra_opt::ir::LEAST_CACHED;

use crate::heap;
use crate::known::{KnownClass, KnownField};
use crate::metadata::{ClassRef, FieldOffset};
use crate::object::{ELEMENTS_OFFSET, Handle, Object};
use crate::thread::{Thread, Value};
use crate::throw::Result;

/// By [`BasicType`].
static CLASSES: [KnownClass; 8] = [
    KnownClass::new("java/lang/Boolean"),
    KnownClass::new("java/lang/Character"),
    KnownClass::new("java/lang/Float"),
    KnownClass::new("java/lang/Double"),
    KnownClass::new("java/lang/Byte"),
    KnownClass::new("java/lang/Short"),
    KnownClass::new("java/lang/Integer"),
    KnownClass::new("java/lang/Long"),
];
static VALUES: [KnownField; 8] = [
    value_field(0),
    value_field(1),
    value_field(2),
    value_field(3),
    value_field(4),
    value_field(5),
    value_field(6),
    value_field(7),
];

const fn value_field(index: usize) -> KnownField {
    KnownField::new(&CLASSES[index], "value")
}

pub fn class_of(basic_type: BasicType) -> &'static KnownClass {
    &CLASSES[basic_type as usize]
}

/// The type that instances of this class hold, if they are boxes.
pub fn type_in(class: ClassRef) -> Option<BasicType> {
    let is_held = |&basic_type: &BasicType| class_of(basic_type).if_loaded() == Some(class);
    BasicType::PRIMITIVES.into_iter().find(is_held)
}

/// The array of the boxes that `Integer.valueOf` or `Long.valueOf` shares, once there is one.
pub fn cache(class: ClassRef) -> Option<Object> {
    static INTEGERS: KnownClass = KnownClass::new("java/lang/Integer$IntegerCache");
    static LONGS: KnownClass = KnownClass::new("java/lang/Long$LongCache");
    let holder = match type_in(class)? {
        BasicType::Int => INTEGERS.if_loaded(),
        BasicType::Long => LONGS.if_loaded(),
        _ => None,
    };
    let holder = holder.filter(|holder| holder.is_initialized())?;
    Object::mirror(holder)
        .slot(holder.declared_field("cache".into())?.offset())
        .load()
}

/// The box that `valueOf` gives for these bits, if that is a shared one.
pub fn shared(class: ClassRef, bits: u64) -> Option<Object> {
    let (cache, is_int) = (cache(class)?, type_in(class)? == BasicType::Int);
    let value = if is_int {
        i64::from(bits as i32)
    } else {
        bits as i64
    };
    let index = usize::try_from(value.checked_sub(LEAST_CACHED.into())?).ok();
    let index = index.filter(|&index| index < cache.length())?;
    cache.slot(ELEMENTS_OFFSET + 4 * index).load()
}

/// A new box for a primitive; a reference as it is; null for `void`.
pub fn wrap(thread: &Thread, basic_type: BasicType, value: Value) -> Result<Option<Handle>> {
    let Value::Bits(_, bits) = value else {
        return Ok(value.reference());
    };
    let boxed = heap::new_instance(thread, CLASSES[basic_type as usize].initialized(thread)?)?;
    boxed
        .object()
        .store(VALUES[basic_type as usize].offset(), basic_type, bits);
    Ok(Some(boxed))
}

/// The type and bits of what a box holds.
pub fn unwrap(boxed: Handle) -> Option<(BasicType, u64)> {
    let basic_type = type_in(boxed.class())?;
    Some((
        basic_type,
        boxed
            .object()
            .load(VALUES[basic_type as usize].offset(), basic_type),
    ))
}

/// Applies the identity or a widening conversion, if one leads from `from` to `to`.
pub fn widen(from: BasicType, bits: u64, to: BasicType) -> Option<Value> {
    use BasicType::*;
    let whole = if from.kind() == Kind::Int {
        i64::from(bits as i32)
    } else {
        bits as i64
    };
    Some(match (from, to) {
        (Reference, _) => return None,
        _ if from == to => Value::Bits(to.kind(), bits),
        (Byte, Short) | (Byte | Short | Char, Int) => (whole as i32).into(),
        (Byte | Short | Char | Int, Long) => whole.into(),
        (Byte | Short | Char | Int | Long, Float) => (whole as f32).into(),
        (Byte | Short | Char | Int | Long, Double) => (whole as f64).into(),
        (Float, Double) => f64::from(f32::from_bits(bits as u32)).into(),
        _ => return None,
    })
}
