//! `malloc`, with lists of freed blocks for the threads that compile.
//!
//! A compilation makes and drops a thousand small tables, and `malloc` keeps only seven free blocks
//! of a size at hand. Every block here is `malloc`'s own and of its size class, so any thread may
//! free any block, either way.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr;

/// `malloc` aligns to this, and its blocks hold a multiple of this and one word more.
const STEP: usize = 16;
const WORD: usize = size_of::<usize>();
const FINE_CLASSES: usize = 64;
/// Each doubles the size, from 2 KiB.
const COARSE_CLASSES: usize = 4;
const MOST_KEPT_BYTES: usize = 512 << 10;

struct Lists {
    /// Each free block starts with the address of the next.
    heads: [Cell<*mut u8>; FINE_CLASSES + COARSE_CLASSES],
    room: Cell<usize>,
}

thread_local! {
    static LISTS: Lists = const {
        Lists {
            heads: [const { Cell::new(ptr::null_mut()) }; _],
            room: Cell::new(0),
        }
    };
}

/// Has this thread keep the blocks that it frees. It must live as long as the process.
pub fn recycle_blocks() {
    LISTS.with(|lists| lists.room.set(MOST_KEPT_BYTES));
}

/// The class of a block, and the size of that class.
#[inline]
fn class_of(size: usize, align: usize) -> Option<(usize, usize)> {
    const FINE: usize = FINE_CLASSES * STEP;
    let fine = (size + WORD - 1) / STEP;
    if align > STEP || size > FINE << COARSE_CLASSES {
        None
    } else if fine < FINE_CLASSES {
        Some((fine, fine * STEP + WORD))
    } else {
        let size = size.max(2 * FINE).next_power_of_two();
        Some((FINE_CLASSES + (size / FINE).ilog2() as usize - 1, size))
    }
}

/// The executable's allocator.
pub struct Recycler;

// SAFETY: a block comes from `malloc`, with at least the size of its class, which a layout alone
// determines. A block in a list belongs to that list.
unsafe impl GlobalAlloc for Recycler {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: see above.
        LISTS.with(|lists| unsafe {
            let Some((class, size)) = class_of(layout.size(), layout.align()) else {
                return System.alloc(layout);
            };
            let block = lists.heads[class].get();
            if block.is_null() {
                return libc::malloc(size).cast();
            }
            lists.heads[class].set(block.cast::<*mut u8>().read());
            lists.room.set(lists.room.get() + size);
            block
        })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: see above.
        unsafe {
            if class_of(layout.size(), layout.align()).is_none() {
                return System.alloc_zeroed(layout);
            }
            let block = self.alloc(layout);
            if !block.is_null() {
                block.write_bytes(0, layout.size());
            }
            block
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: see above.
        LISTS.with(|lists| unsafe {
            match class_of(layout.size(), layout.align()) {
                Some((class, size)) if size <= lists.room.get() => {
                    let next = lists.heads[class].replace(block);
                    block.cast::<*mut u8>().write(next);
                    lists.room.set(lists.room.get() - size);
                }
                _ => libc::free(block.cast()),
            }
        });
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let [old, new] = [layout.size(), size].map(|size| class_of(size, layout.align()));
        // SAFETY: see above. The caller vouches for the new size.
        unsafe {
            match (old, new) {
                (None, None) => System.realloc(block, layout, size),
                _ if old == new => block,
                _ => {
                    let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                    if !moved.is_null() {
                        moved.copy_from_nonoverlapping(block, layout.size().min(size));
                        self.dealloc(block, layout);
                    }
                    moved
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_class_has_one_size_that_holds_its_blocks() {
        let mut sizes = [0; FINE_CLASSES + COARSE_CLASSES];
        for wanted in 1..20_000 {
            if let Some((class, size)) = class_of(wanted, 8) {
                assert!(size >= wanted.max(WORD) && [0, size].contains(&sizes[class]));
                sizes[class] = size;
            }
        }
        assert!(!sizes.contains(&0) && class_of(8, 64).is_none());
    }

    #[test]
    fn a_freed_block_comes_back_zeroed_and_growing_keeps_its_contents() {
        recycle_blocks();
        let layout = |size| Layout::from_size_align(size, 8).unwrap();
        // SAFETY: each block is used within its size, and freed once.
        unsafe {
            let first = Recycler.alloc(layout(100));
            first.write_bytes(7, 100);
            let grown = Recycler.realloc(first, layout(100), 50_000);
            let second = Recycler.alloc_zeroed(layout(96));
            assert_eq!((second, *second, *grown.add(99)), (first, 0, 7));
            Recycler.dealloc(grown, layout(50_000));
            Recycler.dealloc(second, layout(96));
        }
    }
}
