//! `java.lang.reflect.Array`.

use jitra_bytecode::{BasicType, MAX_DIMENSIONS};

use super::reflection::convert;
use crate::heap;
use crate::metadata::ClassRef;
use crate::object::{ELEMENTS_OFFSET, Handle, array_of, primitive};
use crate::runtime::{arrays, boxes};
use crate::thread::{Thread, Value};
use crate::throw::{ARRAY_INDEX, ILLEGAL_ARGUMENT, Result};

natives! {
    "java/lang/reflect/Array" {
        "getLength" => |_: &Thread, array| element_class(array).map(|_| array.length() as i32),
        "get" => get,
        "getBoolean" | "getByte" | "getChar" | "getShort" => get_primitive,
        "getInt" | "getLong" | "getFloat" | "getDouble" => get_primitive,
        "set" => set,
        "setBoolean" | "setByte" | "setChar" | "setShort" => set_primitive,
        "setInt" | "setLong" | "setFloat" | "setDouble" => set_primitive,
        "newArray" => new_array,
        "multiNewArray" => new_multi_array,
    }
}

fn element_class(array: Handle) -> Result<ClassRef> {
    array
        .class()
        .element
        .ok_or_else(|| ILLEGAL_ARGUMENT.with("Argument is not an array"))
}

/// An element's type and offset.
fn locate(array: Handle, index: i32) -> Result<(BasicType, usize)> {
    let element = element_class(array)?;
    if index as usize >= array.length() {
        return Err(ARRAY_INDEX.bare());
    }
    Ok((
        element.basic_type,
        ELEMENTS_OFFSET + ((index as usize) << array.class().element_shift),
    ))
}

fn get(thread: &Thread, array: Handle, index: i32) -> Result<Option<Handle>> {
    let (element, offset) = locate(array, index)?;
    boxes::wrap(thread, element, Value::load(thread, array, offset, element))
}

fn set(_: &Thread, array: Handle, index: i32, value: Option<Handle>) -> Result<()> {
    let (element, offset) = locate(array, index)?;
    let value = convert(value, element_class(array)?).map_err(|throw| match element {
        BasicType::Reference => ILLEGAL_ARGUMENT.with("array element type mismatch"),
        _ => throw,
    })?;
    array.object().store(offset, element, value.bits());
    Ok(())
}

fn widen(from: BasicType, bits: u64, to: BasicType) -> Result<Value> {
    boxes::widen(from, bits, to).ok_or_else(|| ILLEGAL_ARGUMENT.with("argument type mismatch"))
}

/// The running method's descriptor says which of the eight it is.
fn get_primitive(thread: &Thread, array: Handle, index: i32) -> Result<Value> {
    let (element, offset) = locate(array, index)?;
    if element == BasicType::Reference {
        return Err(ILLEGAL_ARGUMENT.with("Argument is not an array of primitive type"));
    }
    widen(
        element,
        array.object().load(offset, element),
        thread.native_frame().method().result_type,
    )
}

fn set_primitive(thread: &Thread, array: Handle, index: i32) -> Result<()> {
    let (element, offset) = locate(array, index)?;
    let frame = thread.native_frame();
    let (slot, given) = frame.method().arguments().last().expect("it takes a value");
    array.object().store(
        offset,
        element,
        widen(given, frame.local(slot), element)?.bits(),
    );
    Ok(())
}

fn array_class(element: ClassRef, dimensions: usize) -> Result<ClassRef> {
    let existing = element.name.dimensions();
    if element == primitive(None) || dimensions == 0 || existing + dimensions > MAX_DIMENSIONS {
        return Err(ILLEGAL_ARGUMENT.bare());
    }
    Ok((0..dimensions).fold(element, |class, _| array_of(class)))
}

fn new_array(thread: &Thread, element: ClassRef, length: i32) -> Result<Handle> {
    heap::allocate_array(thread, array_class(element, 1)?, length).map(|array| thread.handle(array))
}

fn new_multi_array(thread: &Thread, element: ClassRef, lengths: Handle) -> Result<Handle> {
    arrays::new_multi(
        thread,
        array_class(element, lengths.length())?,
        &lengths.to_vec(),
    )
}
