//! The space of objects that never move. It has no gaps: a freed object becomes a `byte[]`, until
//! another of the same size takes its place.

use std::ops::Range;

use jitra_bytecode::BasicType;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::object::{CLASS_OFFSET, ELEMENTS_OFFSET, LENGTH_OFFSET, MIRRORED_OFFSET};
use super::{Object, cards};
use crate::memory::{PINNED, Realm};
use crate::metadata::ClassRef;
use crate::runtime::arrays;

/// Addresses, by size.
static FREED: Mutex<FxHashMap<usize, Vec<usize>>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

/// The mirror of a class under construction. `java.lang.Class` is missing only early in boot.
pub fn allocate_mirror(
    class_class: Option<ClassRef>,
    mirrored: ClassRef,
    size: usize,
    realm: Option<Realm>,
) -> Object {
    let mirror = allocate(class_class, size, realm);
    mirror.set(MIRRORED_OFFSET, mirrored.address());
    mirror
}

pub(super) fn allocate(class: Option<ClassRef>, size: usize, realm: Option<Realm>) -> Object {
    let freed = FREED.lock().get_mut(&size).and_then(Vec::pop);
    let address = freed.unwrap_or_else(|| PINNED.allocate(size));
    PINNED.of(realm).claim(address..address + size);
    cards::record_object(address..address + size);
    // SAFETY: the memory is unused, and zero but for the words that are set here.
    let object = unsafe { Object::at(address) };
    object.set(CLASS_OFFSET, class.map_or(0, ClassRef::address));
    object.set(LENGTH_OFFSET, 0_u32);
    object
}

/// # Safety
/// Each range must be a pinned object that nothing refers to.
pub unsafe fn free(objects: Vec<Range<usize>>) {
    let bytes = arrays::primitive_class(BasicType::Byte);
    let mut freed = FREED.lock();
    for range in objects {
        // SAFETY: the caller's promise.
        let filler = unsafe {
            (range.start as *mut u8).write_bytes(0, range.len());
            Object::at(range.start)
        };
        filler.set(CLASS_OFFSET, bytes.address());
        filler.set(LENGTH_OFFSET, (range.len() - ELEMENTS_OFFSET) as u32);
        freed.entry(range.len()).or_default().push(range.start);
    }
}
