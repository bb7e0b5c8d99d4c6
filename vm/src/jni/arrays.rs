//! JNI's functions on arrays and direct buffers.

use super::types::{Buffer, CType, Env, Reference, enter, running};
use crate::object::{ELEMENTS_OFFSET, Handle, array_of, primitive_array};
use crate::runtime::{faults, library};
use crate::throw::{ARRAY_INDEX, ILLEGAL_ARGUMENT, Result};
use crate::{heap, known};

// The modes of `Release<Type>ArrayElements`.
const COMMIT: i32 = 1;
const ABORT: i32 = 2;

pub extern "C" fn length(env: Env, array: Reference) -> i32 {
    enter(env, |_| Ok(array.get()?.length() as i32))
}

pub extern "C" fn new_object_array(
    env: Env,
    length: i32,
    element: Reference,
    initial: Reference,
) -> Reference {
    enter(env, |thread| {
        let array = thread.handle(heap::allocate_array(
            thread,
            array_of(element.class()?),
            length,
        )?);
        if let Some(initial) = initial.optional() {
            (0..length).try_for_each(|index| store(array, index, Some(initial)))?;
        }
        Ok(array)
    })
}

fn checked_index(array: Handle, index: i32) -> Result<usize> {
    let length = array.length();
    Some(index as usize)
        .filter(|&index| index < length)
        .ok_or_else(|| faults::index_out_of_bounds(index, length))
}

fn store(array: Handle, index: i32, value: Option<Handle>) -> Result<()> {
    let index = checked_index(array, index)?;
    if let Some((value, element)) = value.zip(array.class().element)
        && !value.is_instance_of(element)
    {
        return Err(faults::array_store(value.class()));
    }
    array.set_element(index, value);
    Ok(())
}

pub extern "C" fn get_element(env: Env, array: Reference, index: i32) -> Reference {
    enter(env, |thread| {
        Ok(array
            .get()?
            .element(thread, checked_index(array.get()?, index)?))
    })
}

pub extern "C" fn set_element(env: Env, array: Reference, index: i32, value: Reference) {
    enter(env, |_| store(array.get()?, index, value.optional()))
}

pub extern "C" fn new_primitive_array<T: CType>(env: Env, length: i32) -> Reference {
    enter(env, |thread| {
        Ok(thread.handle(heap::allocate_array(
            thread,
            primitive_array(T::TYPE),
            length,
        )?))
    })
}

// The rest deal in bytes, so that one function serves every element type.

pub extern "C" fn get_elements(env: Env, array: Reference, is_copy: Buffer<u8>) -> i64 {
    is_copy.put(1);
    enter(env, |_| {
        array
            .get()?
            .with_elements(|bytes: &mut [u8]| Buffer::allocate(bytes))
    })
}

pub extern "C" fn release_elements(env: Env, array: Reference, copy: Buffer<u8>, mode: i32) {
    if mode != ABORT {
        set_region(env, array, 0, length(env, array), copy);
    }
    if mode != COMMIT {
        copy.free();
    }
}

fn transfer(
    env: Env,
    array: Reference,
    start: i32,
    length: i32,
    buffer: Buffer<u8>,
    copy: fn(&mut [u8], &mut [u8]),
) {
    enter(env, |_| {
        let array = array.get()?;
        let end = i64::from(start) + i64::from(length);
        if length < 0 {
            return Err(ARRAY_INDEX.with(format_args!("Length {length} is negative")));
        }
        if start < 0 || end > array.length() as i64 {
            return Err(ARRAY_INDEX.with(format_args!(
                "Array region {start}..{end} out of bounds for length {}",
                array.length()
            )));
        }
        let shift = array.class().element_shift;
        let range = (start as usize) << shift..(end as usize) << shift;
        let buffer = buffer.slice(range.len());
        array.with_elements(|bytes| copy(&mut bytes[range], buffer));
        Ok(())
    })
}

pub extern "C" fn get_region(
    env: Env,
    array: Reference,
    start: i32,
    length: i32,
    target: Buffer<u8>,
) {
    transfer(env, array, start, length, target, |elements, target| {
        target.copy_from_slice(elements)
    });
}

pub extern "C" fn set_region(
    env: Env,
    array: Reference,
    start: i32,
    length: i32,
    source: Buffer<u8>,
) {
    transfer(env, array, start, length, source, |elements, source| {
        elements.copy_from_slice(source)
    });
}

/// The thread goes on counting as running, so that collections wait for it.
pub extern "C" fn get_critical(env: Env, array: Reference, is_copy: Buffer<u8>) -> usize {
    is_copy.put(0);
    running(env, |thread| {
        array.optional().map_or(0, |array| {
            thread.critical_sections.update(|count| count + 1);
            array.object().address() + ELEMENTS_OFFSET
        })
    })
}

pub extern "C" fn release_critical(env: Env) {
    env.critical_sections
        .update(|count| count.saturating_sub(1));
    env.become_safe();
}

pub extern "C" fn new_direct_buffer(env: Env, address: i64, capacity: i64) -> Reference {
    enter(env, |thread| {
        let capacity =
            i32::try_from(capacity).map_err(|_| ILLEGAL_ARGUMENT.with("capacity is too large"))?;
        library::new_direct_buffer(thread, address, capacity)
    })
}

fn direct(buffer: Reference) -> Option<Handle> {
    buffer
        .optional()
        .filter(|buffer| known::DIRECT_BUFFER.includes(buffer.class()))
}

pub extern "C" fn direct_buffer_address(env: Env, buffer: Reference) -> i64 {
    running(env, |_| {
        direct(buffer).map_or(0, |buffer| buffer.get(&known::BUFFER_ADDRESS))
    })
}

pub extern "C" fn direct_buffer_capacity(env: Env, buffer: Reference) -> i64 {
    running(env, |_| {
        direct(buffer).map_or(-1, |buffer| {
            buffer.get::<i32>(&known::BUFFER_CAPACITY).into()
        })
    })
}
