//! The space of objects that never move. It has no gaps: a freed object becomes a filler, until
//! another of the same size takes its place.

use std::ops::Range;

use jitra_bytecode::BasicType;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{CLASS_OFFSET, ELEMENTS_OFFSET, LENGTH_OFFSET, Object, cards, primitive_array};
use crate::known;
use crate::memory::{PINNED, Realm};
use crate::metadata::ClassRef;

/// Addresses, by size.
static FREED: Mutex<FxHashMap<usize, Vec<usize>>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

pub(crate) fn allocate(class: Option<ClassRef>, size: usize, realm: Option<Realm>) -> Object {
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
            fill_gap(range.clone());
        }
        freed.entry(range.len()).or_default().push(range.start);
    }
}

/// Makes a gap look like an object that holds no references.
///
/// # Safety
/// The gap must be unused memory of the heap, and not empty.
pub(crate) unsafe fn fill_gap(gap: Range<usize>) {
    // SAFETY: the caller's promise.
    let filler = unsafe { Object::at(gap.start) };
    filler.set(0, 0_u32);
    if gap.len() < ELEMENTS_OFFSET {
        return filler.set(CLASS_OFFSET, known::OBJECT.loaded().address());
    }
    filler.set(CLASS_OFFSET, primitive_array(BasicType::Long).address());
    filler.set(LENGTH_OFFSET, ((gap.len() - ELEMENTS_OFFSET) / 8) as u32);
}

/// The pinned objects of each realm that may be unloaded.
pub fn census() -> FxHashMap<Realm, Vec<Object>> {
    // SAFETY: each block that a realm has in this space is an object.
    let object_at = |address| unsafe { Object::at(address) };
    let objects = |addresses: Vec<usize>| addresses.into_iter().map(object_at).collect();
    let realms = Realm::census().into_iter();
    realms
        .map(|(realm, addresses)| (realm, objects(addresses)))
        .collect()
}
