//! The space of objects that never move. It has no gaps: a freed object becomes a filler, until
//! another of the same size takes its place.

use std::ops::Range;

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::object::{CLASS_OFFSET, LENGTH_OFFSET, MIRRORED_OFFSET};
use super::{Object, cards};
use crate::memory::{PINNED, Realm};
use crate::metadata::ClassRef;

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
    let mut freed = FREED.lock();
    for range in objects {
        // SAFETY: the caller's promise.
        unsafe {
            (range.start as *mut u8).write_bytes(0, range.len());
            super::allocate::fill_gap(range.clone());
        }
        freed.entry(range.len()).or_default().push(range.start);
    }
}
