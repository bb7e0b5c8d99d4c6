//! Bump allocation in the low regions.

use std::ops::Range;
use std::sync::atomic::AtomicU32;

use parking_lot::Mutex;

use super::{FreeList, Meta, MetaCell, Realm, layout, map_fixed};
use crate::os::fatal;

pub static METADATA: Arena = Arena::new(&SPACES[0]);
pub static CLASS_FILES: Arena = Arena::new(&SPACES[1]);
pub static COUNTERS: Arena = Arena::new(&SPACES[2]);
pub static PINNED: Arena = Arena::new(&SPACES[3]);

static SPACES: [Space; 4] = [
    Space::new("class metadata", layout::METADATA),
    Space::new("class files", layout::CLASS_FILES),
    Space::new("profiles", layout::COUNTERS),
    Space::new("static fields", layout::PINNED),
];

/// Address space is taken this much at a time, since sandboxes limit it.
const GROWTH: usize = 2 << 20;

struct Space {
    purpose: &'static str,
    limits: Range<usize>,
    unused: Mutex<Unused>,
}

/// All of it is zero.
struct Unused {
    /// The part that is mapped and was never handed out. It is at zero until the first use.
    fresh: Range<usize>,
    freed: FreeList,
}

impl Space {
    const fn new(purpose: &'static str, limits: Range<usize>) -> Self {
        let unused = Mutex::new(Unused {
            fresh: 0..0,
            freed: FreeList::EMPTY,
        });
        Self {
            purpose,
            limits,
            unused,
        }
    }

    fn range(&self) -> Range<usize> {
        layout::free_part(self.limits.clone())
    }

    fn take(&self, size: usize) -> usize {
        let Unused { fresh, freed } = &mut *self.unused.lock();
        if let Some(start) = freed.take(size) {
            return start;
        }
        if fresh.end == 0 {
            *fresh = self.range().start..self.range().start;
        }
        let start = fresh.start;
        fresh.start += size;
        if fresh.start > fresh.end {
            let end = fresh.start.next_multiple_of(GROWTH);
            if end > self.range().end {
                fatal(format_args!("the space for {} is full", self.purpose));
            }
            if let Err(cause) = map_fixed(fresh.end..end) {
                fatal(format_args!(
                    "cannot map memory for {}: {cause}",
                    self.purpose
                ));
            }
            fresh.end = end;
        }
        start
    }
}

/// A region that hands out zeroed memory, for good or for as long as a [`Realm`] lasts.
///
/// A `'static` reference into a realm is good while something keeps that realm alive.
#[derive(Clone, Copy)]
pub struct Arena {
    space: &'static Space,
    realm: Option<Realm>,
}

impl Arena {
    const fn new(space: &'static Space) -> Self {
        Self { space, realm: None }
    }

    /// The same region, for what goes when `realm` does.
    pub fn of(&self, realm: Option<Realm>) -> Self {
        Self { realm, ..*self }
    }

    /// The addresses handed out so far.
    pub fn used(&self) -> Range<usize> {
        let start = self.space.range().start;
        start..self.space.unused.lock().fresh.start.max(start)
    }

    /// The address of `size` zeroed bytes, aligned to 8.
    pub fn allocate(&self, size: usize) -> usize {
        let size = size.next_multiple_of(8);
        let start = self.space.take(size);
        self.claim(start..start + size);
        start
    }

    /// Makes a block that was allocated for good belong to this arena's realm.
    pub fn claim(&self, block: Range<usize>) {
        if let Some(realm) = self.realm.filter(|_| !block.is_empty()) {
            realm.note(block);
        }
    }

    /// # Safety
    /// The block must have come from an arena, and be of no more use.
    pub(super) unsafe fn free(block: Range<usize>) {
        // SAFETY: the caller's promise.
        unsafe { (block.start as *mut u8).write_bytes(0, block.len()) };
        let space = SPACES
            .iter()
            .find(|space| space.limits.contains(&block.start));
        space
            .expect("an arena gave it")
            .unused
            .lock()
            .freed
            .give(block);
    }

    pub fn put<T>(&self, value: T) -> Meta<T> {
        let Ok(pointer) = self.put_cyclic(0, |_| Ok::<T, std::convert::Infallible>(value));
        pointer
    }

    /// Stores a value that points to itself, with `trailing` zeroed bytes after it.
    /// `build` may copy the pointer that it gets, but must not follow it.
    pub fn put_cyclic<T, E>(
        &self,
        trailing: usize,
        build: impl FnOnce(Meta<T>) -> Result<T, E>,
    ) -> Result<Meta<T>, E> {
        const { assert!(align_of::<T>() <= 8) };
        let address = self.allocate(size_of::<T>() + trailing);
        // SAFETY: the memory is fresh, aligned and large enough, and is filled before its first use.
        unsafe {
            let pointer = Meta::from_address(address as u32).expect("regions start above zero");
            (address as *mut T).write(build(pointer)?);
            Ok(pointer)
        }
    }

    pub fn collect<T>(&self, items: impl ExactSizeIterator<Item = T>) -> &'static [T] {
        let capacity = items.len();
        let start = self.allocate(capacity * size_of::<T>()) as *mut T;
        let mut length = 0;
        for item in items.take(capacity) {
            // SAFETY: there is room for `capacity` items.
            unsafe { start.add(length).write(item) };
            length += 1;
        }
        // SAFETY: `length` items were written, and the memory lasts as long as its realm.
        unsafe { std::slice::from_raw_parts(start, length) }
    }

    pub fn copy<T: Copy>(&self, items: &[T]) -> &'static [T] {
        self.collect(items.iter().copied())
    }

    /// Cells that hold zero, without touching their pages.
    pub fn cells<T: Cell>(&self, count: usize) -> &'static [T] {
        let start = self.allocate(count * size_of::<T>()) as *const T;
        // SAFETY: the memory is zeroed, and zero is a value of every `Cell`.
        unsafe { std::slice::from_raw_parts(start, count) }
    }
}

/// A type whose bytes may all be zero.
///
/// # Safety
/// That must be so.
pub unsafe trait Cell {}
// SAFETY: an integer.
unsafe impl Cell for AtomicU32 {}
// SAFETY: an integer.
unsafe impl Cell for std::sync::atomic::AtomicU64 {}
// SAFETY: zero means empty.
unsafe impl<T> Cell for MetaCell<T> {}
// SAFETY: as its elements.
unsafe impl<T: Cell, const N: usize> Cell for [T; N] {}
