//! The spaces of the heap.
//!
//! In address order: the old generation, a survivor space, eden, the other survivor space. So
//! what a young collection empties is one range, and a full one slides everything down into the
//! old generation. That always has address space for all that is young, so neither can fail.

use std::ops::Range;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

use super::prefault;
use super::sizing::Sizing;
use crate::error::Error;
use crate::memory::{Advice, PINNED, advise, discard, layout, map_fixed};
use crate::object::cards;

const MIB: usize = 1 << 20;
pub(super) const HUGE_PAGE: usize = 2 * MIB;
/// So much of each space is in small pages, which spares the smallest programs a huge one.
const SMALL_PAGES: usize = HUGE_PAGE;
/// The limits on `-Xmx`. The largest leaves room for the young generation below 32 GiB.
const HEAP_LIMITS: Range<usize> = 8 * MIB..28 * 1024 * MIB;
const MAX_EDEN: usize = 256 * MIB;

static HEAP: Mutex<Option<Spaces>> = Mutex::new(None);

/// A range that fills from its start.
#[derive(Clone, Copy, Debug)]
pub(super) struct Space {
    pub start: usize,
    pub top: usize,
    pub end: usize,
}

impl Space {
    pub fn new(start: usize, size: usize) -> Self {
        Self {
            start,
            top: start,
            end: start + size,
        }
    }

    pub fn used(&self) -> Range<usize> {
        self.start..self.top
    }

    #[inline]
    pub fn take(&mut self, size: usize) -> Option<usize> {
        let start = self.top;
        (size <= self.end - start).then(|| {
            self.top += size;
            start
        })
    }
}

pub(super) struct Spaces {
    pub old: Space,
    pub eden: Space,
    /// The survivor space in use, and the empty one.
    pub survivors: Space,
    pub spare: Space,
    /// Memory of the old generation from here on is still zero.
    pub old_untouched: usize,
    pub sizing: Sizing,
    /// The most that each generation has held before a collection, young first.
    peaks: [usize; 2],
    max_heap: usize,
}

/// Reserves address space for a heap of at most `max_heap` bytes.
pub fn reserve(max_heap: usize) -> Result<(), Error> {
    let region = layout::free_part(layout::HEAP);
    let most = HEAP_LIMITS
        .end
        .min(region.len().saturating_sub(5 * MAX_EDEN));
    let max_heap = max_heap
        .min(most)
        .max(HEAP_LIMITS.start)
        .next_multiple_of(HUGE_PAGE);
    let max_eden = 1 << (max_heap / 8).min(MAX_EDEN).ilog2();
    let survivor_size = max_eden / 2;
    let capacity = max_heap - max_eden;
    let old = Space::new(
        region.start,
        (max_heap + 2 * max_eden).next_multiple_of(HUGE_PAGE),
    );
    let survivors = Space::new(old.end, survivor_size);
    let eden = Space::new(survivors.end, max_eden);
    let spare = Space::new(eden.end, survivor_size);
    map_fixed(old.start..spare.end)
        .and_then(|()| cards::reserve(spare.end))
        .map_err(|cause| Error::Heap {
            mebibytes: max_heap / MIB,
            cause,
        })?;
    // The old generation may start with an image's objects.
    for (space, small) in [(old, 2), (survivors, 1), (eden, 1), (spare, 1)] {
        advise(
            space.start + small * SMALL_PAGES..space.end,
            Advice::HugePages,
        );
    }
    let mut spaces = Spaces {
        old,
        eden,
        survivors,
        spare,
        old_untouched: old.start,
        sizing: Sizing::new(max_eden, capacity),
        peaks: [0; 2],
        max_heap,
    };
    spaces.reset_eden();
    *HEAP.lock() = Some(spaces);
    Ok(())
}

/// Takes the first `size` bytes of the old generation as filled by an image.
pub fn adopt(size: usize) {
    let mut heap = lock();
    heap.old.top += size;
    heap.old_untouched = heap.old.top;
    heap.reset_eden();
}

/// Never held across a safepoint.
pub(super) fn lock() -> parking_lot::MappedMutexGuard<'static, Spaces> {
    MutexGuard::map(HEAP.lock(), |spaces| {
        spaces.as_mut().expect("the heap is reserved at boot")
    })
}

impl Spaces {
    /// What each generation holds, young first.
    fn used(&self) -> [usize; 2] {
        [
            self.survivors.used().len() + self.eden.used().len(),
            self.old.used().len(),
        ]
    }

    pub fn note_peaks(&mut self) {
        let used = self.used();
        self.peaks = [0, 1].map(|generation| self.peaks[generation].max(used[generation]));
    }

    /// Empties eden. It shrinks if the old generation could not take all of it.
    fn reset_eden(&mut self) {
        let room = self.old.end - self.old.top - self.survivors.used().len();
        self.eden = Space::new(self.eden.start, self.sizing.eden.min(room));
    }

    /// Fits the young generation's memory to its size, which was `before`.
    fn trim_young(&mut self, before: usize) {
        let size = self.sizing.eden;
        if size < before {
            let eden = self.eden.start + size..self.eden.start + before;
            let unused = |space: Space| space.top.max(space.start + size / 2)..space.end;
            for range in [eden, unused(self.survivors), unused(self.spare)] {
                // SAFETY: eden is empty, and no object lies above `top`.
                unsafe { discard(range) };
            }
        }
        if before <= SMALL_PAGES && size > SMALL_PAGES {
            let small = self.eden.start..self.eden.start + SMALL_PAGES;
            // SAFETY: eden is empty.
            unsafe { discard(small.clone()) };
            advise(small, Advice::HugePages);
        }
        self.reset_eden();
    }

    pub fn after_young_collection(&mut self, pause: Duration, survived: usize) {
        self.old_untouched = self.old_untouched.max(self.old.top);
        let eden = self.sizing.eden;
        self.sizing.after_young(pause, survived);
        self.trim_young(eden);
        prefault::start(self.eden.start + eden..self.eden.end);
    }

    /// The old generation held `before`.
    pub fn after_full_collection(&mut self, pause: Duration, before: usize) {
        let (live, eden) = (self.old.used().len(), self.sizing.eden);
        self.sizing.after_full(pause, before, live);
        self.old_untouched = self.old_untouched.max(self.old.top);
        let needed = (self.old.start + self.sizing.threshold.max(live)).next_multiple_of(HUGE_PAGE);
        if needed < self.old_untouched {
            // SAFETY: no object lies above `top`.
            unsafe { discard(needed..self.old.end) };
            self.old_untouched = needed;
        }
        self.survivors.top = self.survivors.start;
        self.trim_young(eden);
    }
}

/// The size of the heap, in bytes.
pub struct Usage {
    pub used: usize,
    pub committed: usize,
    pub max: usize,
}

pub fn usage() -> Usage {
    let heap = lock();
    let used: usize = heap.used().iter().sum();
    let committed = (heap.sizing.threshold + heap.sizing.eden)
        .max(used)
        .min(heap.max_heap);
    Usage {
        used: used.min(committed),
        committed,
        max: heap.max_heap,
    }
}

/// The young generation and the old one, now or at their fullest.
pub fn generation_usage(at_peak: bool) -> [Usage; 2] {
    let mut heap = lock();
    heap.note_peaks();
    let [young, old] = if at_peak { heap.peaks } else { heap.used() };
    [
        (young, heap.sizing.eden, heap.sizing.max_eden),
        (old, heap.sizing.threshold, heap.sizing.capacity),
    ]
    .map(|(used, committed, max)| Usage {
        used,
        committed: committed.max(used),
        max: max.max(used),
    })
}

pub fn reset_peak_usage() {
    lock().peaks = [0; 2];
}

/// The addresses that objects lie in.
pub fn used_ranges() -> [Range<usize>; 4] {
    let heap = lock();
    [
        PINNED.used(),
        heap.old.used(),
        heap.survivors.used(),
        heap.eden.used(),
    ]
}
