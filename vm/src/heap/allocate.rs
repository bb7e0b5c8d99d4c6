//! Making objects.

use std::ops::Range;

use super::collector::{Collection, collect, collect_unless_done, statistics};
use super::{spaces, upcalls};
use crate::metadata::{ClassRef, Traits};
use crate::object::{
    CLASS_OFFSET, HEADER_SIZE, Handle, LENGTH_OFFSET, Object, Primitive, array_size, cards,
    primitive_array,
};
use crate::thread::Thread;
use crate::throw::{NEGATIVE_ARRAY_SIZE, OUT_OF_MEMORY, Result};

/// A thread's buffer is zeroed whole, so it should still be in the cache when it is used.
const BUFFER_SIZE: usize = 32 << 10;
/// Anything larger gets memory of its own, so that little of a buffer goes to waste.
const LARGEST_IN_BUFFER: usize = BUFFER_SIZE / 8;
const MAX_ARRAY_LENGTH: i32 = i32::MAX - 2;

/// A zeroed instance of an initialized class.
#[inline]
pub fn allocate_instance(thread: &Thread, class: ClassRef) -> Result<Object> {
    let object = allocate(thread, class, class.instance_size as usize)?;
    if class.is(Traits::FINALIZABLE) {
        return register_finalizer(thread, object);
    }
    Ok(object)
}

#[inline]
pub fn allocate_array(thread: &Thread, class: ClassRef, length: i32) -> Result<Object> {
    if length < 0 {
        return Err(NEGATIVE_ARRAY_SIZE.with(length));
    }
    if length > MAX_ARRAY_LENGTH {
        return Err(OUT_OF_MEMORY.with("Requested array size exceeds VM limit"));
    }
    let array = allocate(thread, class, array_size(class, length as usize))?;
    array.set(LENGTH_OFFSET, length);
    Ok(array)
}

pub fn new_instance(thread: &Thread, class: ClassRef) -> Result<Handle> {
    allocate_instance(thread, class).map(|object| thread.handle(object))
}

pub fn new_array(thread: &Thread, class: ClassRef, length: usize) -> Result<Handle> {
    let length = i32::try_from(length).unwrap_or(i32::MAX);
    allocate_array(thread, class, length).map(|array| thread.handle(array))
}

/// An array with a copy of these values.
pub fn new_primitives<T: Primitive + Sync>(thread: &Thread, values: &[T]) -> Result<Handle> {
    let array = new_array(thread, primitive_array(T::TYPE), values.len())?;
    array.with_elements(|elements| elements.copy_from_slice(values));
    Ok(array)
}

fn copy_contents(original: Object, copy: Object, size: usize) {
    let (from, to) = (
        original.address() + HEADER_SIZE,
        copy.address() + HEADER_SIZE,
    );
    // SAFETY: they are two objects of this size.
    unsafe { std::ptr::copy_nonoverlapping(from as *const u8, to as *mut u8, size - HEADER_SIZE) };
}

/// As [`clone_object`], if that takes no collection and no Java code.
pub fn try_clone(thread: &Thread, original: Object) -> Option<Object> {
    let class = Some(original.class()).filter(|class| !class.is(Traits::FINALIZABLE))?;
    let size = original.size();
    try_allocate(thread, class, size).inspect(|&copy| copy_contents(original, copy, size))
}

/// A zeroed young object, if there is room for it without a collection.
#[inline]
pub fn try_allocate(thread: &Thread, class: ClassRef, size: usize) -> Option<Object> {
    take_buffered(thread, size)
        .or_else(|| take_young(thread, size))
        .map(|address| stamp(address, class))
}

/// As [`try_allocate`], for an array.
pub fn try_allocate_array(thread: &Thread, class: ClassRef, length: i32) -> Option<Object> {
    let count = usize::try_from(length)
        .ok()
        .filter(|_| length <= MAX_ARRAY_LENGTH)?;
    try_allocate(thread, class, array_size(class, count))
        .inspect(|array| array.set(LENGTH_OFFSET, length))
}

/// A shallow copy, with an identity of its own.
pub fn clone_object(thread: &Thread, original: Handle) -> Result<Handle> {
    let (class, size) = (original.class(), original.object().size());
    let copy = allocate(thread, class, size)?;
    copy_contents(original.object(), copy, size);
    // A large copy is old from the start.
    cards::mark_range(copy.address()..copy.address() + size);
    if class.is(Traits::FINALIZABLE) {
        return register_finalizer(thread, copy).map(|copy| thread.handle(copy));
    }
    Ok(thread.handle(copy))
}

#[cold]
fn register_finalizer(thread: &Thread, object: Object) -> Result<Object> {
    thread.scope(|| {
        let object = thread.handle(object);
        upcalls::register_finalizer(thread, object)?;
        Ok(object.object())
    })
}

#[inline]
fn allocate(thread: &Thread, class: ClassRef, size: usize) -> Result<Object> {
    let address = take_buffered(thread, size).map_or_else(|| allocate_slowly(thread, size), Ok)?;
    Ok(stamp(address, class))
}

#[inline]
fn take_buffered(thread: &Thread, size: usize) -> Option<usize> {
    let address = thread.tlab_top.get();
    (size <= thread.tlab_end.get() - address).then(|| {
        thread.tlab_top.set(address + size);
        address
    })
}

/// Makes an object of memory that was just taken.
#[inline]
fn stamp(address: usize, class: ClassRef) -> Object {
    // SAFETY: the memory is fresh and zeroed.
    let object = unsafe { Object::at(address) };
    object.set(CLASS_OFFSET, class.address());
    object
}

#[cold]
fn allocate_slowly(thread: &Thread, size: usize) -> Result<usize> {
    loop {
        let collections = statistics().collections();
        let is_large = size > spaces::lock().sizing.eden / 2;
        let address = if is_large {
            take_old(size, false)
        } else {
            take_young(thread, size)
        };
        if let Some(address) = address {
            return Ok(address);
        }
        let kind = if is_large {
            Collection::Full
        } else {
            Collection::Young
        };
        if !collect_unless_done(thread, kind, collections) {
            continue;
        }
        let fits = || {
            let heap = spaces::lock();
            heap.old.used().len() + if is_large { size } else { 0 } <= heap.sizing.capacity
        };
        if !fits() {
            collect(thread, Collection::ClearingSoftReferences);
        }
        if !fits() {
            return Err(upcalls::out_of_memory(thread));
        }
        if let Some(address) = is_large.then(|| take_old(size, true)).flatten() {
            return Ok(address);
        }
    }
}

fn take_young(thread: &Thread, size: usize) -> Option<usize> {
    let is_buffer = size <= LARGEST_IN_BUFFER;
    let taken = if is_buffer { BUFFER_SIZE } else { size };
    let start = spaces::lock().eden.take(taken)?;
    zero(start..start + taken);
    if is_buffer {
        thread.tlab_top.set(start + size);
        thread.tlab_end.set(start + taken);
    }
    Some(start)
}

fn take_old(size: usize, has_collected: bool) -> Option<usize> {
    let mut heap = spaces::lock();
    let limit = if has_collected {
        heap.sizing.capacity
    } else {
        heap.sizing.threshold
    };
    if heap.old.used().len() + size > limit {
        return None;
    }
    let start = heap.old.take(size)?;
    let dirty = start..heap.old_untouched.min(start + size);
    heap.old_untouched = heap.old_untouched.max(start + size);
    if has_collected {
        heap.sizing.threshold = (heap.sizing.threshold + size).min(heap.sizing.capacity);
    }
    drop(heap);
    zero(dirty);
    cards::record_object(start..start + size);
    Some(start)
}

fn zero(range: Range<usize>) {
    // SAFETY: the callers have just taken this range for themselves.
    unsafe { (range.start as *mut u8).write_bytes(0, range.len()) }
}
