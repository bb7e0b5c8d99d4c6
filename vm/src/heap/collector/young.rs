//! Collects the young generation by copying, depth first, so that a structure stays together.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::crew::{self, Pool};
use super::{Tracer, references, visit_roots};
use crate::heap::spaces::{HUGE_PAGE, Space, Spaces};
use crate::memory::layout::REFERENCE_SHIFT;
use crate::memory::{Advice, PINNED, advise};
use crate::object::{Object, Slot, cards, mark, pinned};
use crate::os::PAGE;
use crate::thread::Thread;

/// Threads that copy together each take this much of a space at a time.
const BUFFER_SIZE: usize = 64 << 10;
/// Anything larger gets memory of its own, so that little of a buffer goes to waste.
const LARGEST_IN_BUFFER: usize = BUFFER_SIZE / 32;
/// Dirty cards are handed out in runs of at most this many bytes.
const LONGEST_RUN: usize = 64 << 10;
const RUNS_IN_BATCH: usize = 32;

enum Batch {
    Slots(Vec<Slot>),
    Dirty(Vec<Range<usize>>),
}

/// Where copies go.
#[derive(Clone, Copy)]
struct Targets {
    to: Space,
    old: Space,
}

/// What the threads that copy together have in common.
struct Shared {
    targets: Mutex<Targets>,
    pool: Pool<Batch>,
}

/// With `SHARED`, other copiers are at work too, and its targets are only its own buffers.
struct Copier<'a, const SHARED: bool> {
    /// Eden and the survivor space in use.
    from: Range<usize>,
    young_start: usize,
    /// An object that has survived this many collections is promoted.
    tenure: u32,
    targets: Targets,
    /// Slots that still refer into `from`.
    pending: Vec<Slot>,
    discovered: Vec<Object>,
    shared: Option<&'a Shared>,
}

/// Returns the bytes that survived.
pub(super) fn collect(heap: &mut Spaces, threads: &[&Thread]) -> usize {
    let eden = heap.eden.start..heap.eden.start + heap.sizing.max_eden;
    let mut to = heap.spare;
    // Survivors that overflow are promoted, which bounds how often a large structure is copied.
    to.end = to.end.min(to.start + heap.sizing.eden / 2);
    let mut copier = Copier::<false> {
        from: eden.start.min(heap.survivors.start)..eden.end.max(heap.survivors.end),
        young_start: heap.old.end,
        tenure: heap.sizing.tenure,
        targets: Targets { to, old: heap.old },
        pending: Vec::new(),
        discovered: Vec::new(),
        shared: None,
    };
    // Promotion dirties cards, so the dirty ones are all taken first.
    let mut dirty = Vec::new();
    cards::take_dirty(PINNED.used(), LONGEST_RUN, &mut dirty);
    cards::take_dirty(heap.old.used(), LONGEST_RUN, &mut dirty);
    dirty.reverse();
    visit_roots(threads, &mut |object| match copier.is_condemned(object) {
        true => copier.evacuate(object),
        false => object,
    });

    let copied = |Targets { to, old }: Targets| to.used().len() + old.top - heap.old.top;
    // Buffers waste a little, and the old generation is sure to have room only for the objects.
    let young = heap.eden.used().len() + heap.survivors.used().len();
    let has_room = heap.old.end - heap.old.top > 2 * young + crew::size() * BUFFER_SIZE;
    let mut scanned = 0;
    while !(copier.pending.is_empty() && dirty.is_empty()) {
        if copied(copier.targets) + scanned > crew::SOLO_BYTES && has_room && crew::size() > 1 {
            copier.finish_together(std::mem::take(&mut dirty));
        } else if copier.pending.is_empty() {
            scanned += dirty.pop().map_or(0, |run| copier.scan(run));
        } else {
            copier.drain(crew::SOLO_BYTES / 256);
        }
    }
    references::process(&mut copier);

    let survived = copied(copier.targets);
    heap.old = copier.targets.old;
    heap.spare.top = copier.targets.to.top;
    heap.survivors.top = heap.survivors.start;
    std::mem::swap(&mut heap.survivors, &mut heap.spare);
    survived
}

impl Copier<'_, false> {
    fn finish_together(&mut self, dirty: Vec<Range<usize>>) {
        let runs = dirty
            .chunks(RUNS_IN_BATCH)
            .map(|runs| Batch::Dirty(runs.into()));
        let slots = Batch::Slots(std::mem::take(&mut self.pending));
        let shared = Shared {
            targets: Mutex::new(self.targets),
            pool: Pool::new(runs.chain([slots]).collect()),
        };
        let discovered = crew::run(|| {
            let empty = Space::new(0, 0);
            let mut copier = Copier::<true> {
                from: self.from.clone(),
                young_start: self.young_start,
                tenure: self.tenure,
                targets: Targets {
                    to: empty,
                    old: empty,
                },
                pending: Vec::new(),
                discovered: Vec::new(),
                shared: Some(&shared),
            };
            shared.pool.serve(|batch| match batch {
                Batch::Slots(slots) => {
                    copier.pending.extend(slots);
                    copier.drain(usize::MAX);
                }
                Batch::Dirty(runs) => runs.into_iter().rev().for_each(|run| {
                    copier.scan(run);
                    copier.drain(usize::MAX);
                }),
            });
            let Space { top, end, .. } = copier.targets.old;
            fill_old(top..end);
            copier.discovered
        });
        self.discovered.extend(discovered.concat());
        self.targets = shared.targets.into_inner();
    }
}

/// The old generation has no gaps, so that a card's objects can be walked.
fn fill_old(gap: Range<usize>) {
    if !gap.is_empty() {
        // SAFETY: the callers took this memory, and have no use for it.
        unsafe { pinned::fill_gap(gap.clone()) };
        cards::record_object(gap);
    }
}

impl<const SHARED: bool> Copier<'_, SHARED> {
    #[inline]
    fn is_condemned(&self, object: Object) -> bool {
        object.address().wrapping_sub(self.from.start) < self.from.end - self.from.start
    }

    #[inline]
    fn defer(&mut self, slot: Slot) {
        if let Some(object) = slot.load().filter(|&object| self.is_condemned(object)) {
            object.prefetch();
            self.pending.push(slot);
        }
    }

    /// Defers the slots under dirty cards, and returns the length of those.
    fn scan(&mut self, run: Range<usize>) -> usize {
        let first = self.pending.len();
        for object in cards::objects_in(run.clone()) {
            object.visit_slots(run.clone(), |slot| self.defer(slot));
        }
        self.pending[first..].reverse();
        run.len()
    }

    /// Settles pending slots, and those that they lead to, up to so many in all.
    fn drain(&mut self, limit: usize) {
        for _ in 0..limit {
            let Some(slot) = self.pending.pop() else {
                return;
            };
            let Some(object) = slot.load() else { continue };
            let copy = self.evacuate(object);
            slot.store_unmarked(Some(copy));
            if slot.0 < self.young_start && copy.address() >= self.young_start {
                cards::mark(slot.0);
            }
            if SHARED && let Some(shared) = self.shared {
                shared.pool.share(&mut self.pending, Batch::Slots);
            }
        }
    }

    #[inline(always)]
    fn take(&mut self, size: usize, is_old: bool) -> Option<usize> {
        let address = self.targets.of(is_old).take(size);
        address.or_else(|| SHARED.then(|| self.take_shared(size, is_old))?)
    }

    #[cold]
    fn take_shared(&mut self, size: usize, is_old: bool) -> Option<usize> {
        let mut whole = self.shared?.targets.lock();
        if size > LARGEST_IN_BUFFER {
            return whole.of(is_old).take(size);
        }
        let Some(start) = whole.of(is_old).take(BUFFER_SIZE) else {
            self.tenure = 0;
            return None;
        };
        let end = whole.of(is_old).end;
        drop(whole);
        // Threads that met a fresh page together would each wait for the kernel to clear it.
        let ahead = start.next_multiple_of(HUGE_PAGE) + HUGE_PAGE;
        if ahead - HUGE_PAGE < start + BUFFER_SIZE && ahead < end {
            advise(ahead..ahead + PAGE, Advice::Populate);
        }
        let spent = std::mem::replace(self.targets.of(is_old), Space::new(start, BUFFER_SIZE));
        if is_old {
            fill_old(spent.top..spent.end);
        }
        self.targets.of(is_old).take(size)
    }

    /// Copies a condemned object, once, and defers its slots.
    #[inline(always)]
    fn evacuate(&mut self, object: Object) -> Object {
        let header = object.header().load(Relaxed);
        if let Some(copy) = forwarded(header) {
            return copy;
        }
        let size = object.size_with(header);
        let stays_young = header as u32 & mark::AGE_MASK < self.tenure << mark::AGE_SHIFT;
        let young = stays_young.then(|| self.take(size, false)).flatten();
        let address = young.unwrap_or_else(|| {
            let address = self
                .take(size, true)
                .expect("the old generation has room for the young");
            cards::record_object(address..address + size);
            address
        });
        // SAFETY: `size` bytes were just taken at `address`, and are filled below.
        let copy = unsafe { Object::at(address) };
        let forwarding = u64::from(Object::compress(Some(copy))) << 32 | u64::from(mark::FORWARDED);
        // Others only need the copy's address, so it is claimed before it is made.
        if !SHARED {
            object.header().store(forwarding, Relaxed);
        } else if let Err(taken) = object
            .header()
            .compare_exchange(header, forwarding, Relaxed, Relaxed)
        {
            if young.is_none() {
                fill_old(address..address + size);
            }
            return forwarded(taken).expect("only copying changes a header now");
        }
        // SAFETY: they are two separate ranges of `size` bytes.
        unsafe {
            copy_words(
                object.address() as *const u64,
                address as *mut u64,
                size / 8,
            )
        };
        let aging = u64::from(young.is_some()) << mark::AGE_SHIFT;
        copy.header().store(header + aging, Relaxed);

        let weak = references::weak_slot(copy, false);
        if weak.is_some() {
            self.discovered.push(copy);
        }
        let first = self.pending.len();
        copy.visit_slots(0..usize::MAX, |slot| {
            if Some(slot) != weak {
                self.defer(slot);
            }
        });
        // The first field's object is copied first, as programs tend to visit it first.
        self.pending[first..].reverse();
        copy
    }
}

impl Targets {
    #[inline]
    fn of(&mut self, is_old: bool) -> &mut Space {
        if is_old { &mut self.old } else { &mut self.to }
    }
}

#[inline]
fn forwarded(header: u64) -> Option<Object> {
    let address = ((header >> 32) as usize) << REFERENCE_SHIFT;
    // SAFETY: a forwarded header refers to the copy.
    (header as u32 & mark::LOCK_MASK == mark::FORWARDED).then(|| unsafe { Object::at(address) })
}

/// Copies all but the header. Most objects are too small to repay a call of `memcpy`.
#[inline(always)]
unsafe fn copy_words(from: *const u64, to: *mut u64, count: usize) {
    // SAFETY: the caller gives two separate ranges of `count` words.
    unsafe {
        if count <= 8 {
            (1..count).for_each(|word| to.add(word).write_volatile(from.add(word).read()));
        } else {
            std::ptr::copy_nonoverlapping(from.add(1), to.add(1), count - 1);
        }
    }
}

impl Tracer for Copier<'_, false> {
    fn survivor(&self, object: Object) -> Option<Object> {
        if self.is_condemned(object) {
            forwarded(object.header().load(Relaxed))
        } else {
            Some(object)
        }
    }

    fn revive(&mut self, object: Object) -> Object {
        if !self.is_condemned(object) {
            return object;
        }
        let copy = self.evacuate(object);
        self.drain(usize::MAX);
        copy
    }

    fn take_discovered(&mut self) -> Vec<Object> {
        std::mem::take(&mut self.discovered)
    }
}
