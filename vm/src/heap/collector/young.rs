//! Collects the young generation by copying, depth first, so that a structure stays together.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::{Tracer, references, visit_roots};
use crate::heap::object::mark;
use crate::heap::spaces::{Space, Spaces};
use crate::heap::{Object, Slot, cards};
use crate::memory::PINNED;
use crate::memory::layout::REFERENCE_SHIFT;
use crate::thread::Thread;

/// An object that has survived this many collections is promoted at the next.
const TENURE: u32 = 2;

struct Copier {
    /// Eden and the survivor space in use.
    from: Range<usize>,
    to: Space,
    old: Space,
    /// Slots that still refer into `from`.
    pending: Vec<Slot>,
    discovered: Vec<Object>,
}

pub(super) fn collect(heap: &mut Spaces, threads: &[&Thread]) {
    let eden = heap.eden.start..heap.eden.start + heap.max_eden;
    let mut to = heap.spare;
    // Survivors that overflow are promoted, which bounds how often a large structure is copied.
    to.end = to.end.min(to.start + heap.eden_size / 2);
    let mut copier = Copier {
        from: eden.start.min(heap.survivors.start)..eden.end.max(heap.survivors.end),
        to,
        old: heap.old,
        pending: Vec::new(),
        discovered: Vec::new(),
    };
    // Promotion dirties cards, so the dirty ones are all taken first.
    let mut dirty = Vec::new();
    cards::take_dirty(PINNED.used(), &mut dirty);
    cards::take_dirty(heap.old.used(), &mut dirty);
    for run in dirty {
        for object in cards::objects_in(run.clone()) {
            object.visit_slots(run.clone(), |slot| {
                if copier.defer(slot) {
                    copier.drain();
                }
            });
        }
    }
    visit_roots(threads, &mut |object| copier.revive(object));
    references::process(&mut copier);

    heap.old = copier.old;
    heap.spare.top = copier.to.top;
    heap.survivors.top = heap.survivors.start;
    std::mem::swap(&mut heap.survivors, &mut heap.spare);
}

impl Copier {
    #[inline]
    fn is_condemned(&self, object: Object) -> bool {
        object.address().wrapping_sub(self.from.start) < self.from.end - self.from.start
    }

    #[inline]
    fn defer(&mut self, slot: Slot) -> bool {
        let needs_update = slot.load().is_some_and(|object| self.is_condemned(object));
        if needs_update {
            self.pending.push(slot);
        }
        needs_update
    }

    fn drain(&mut self) {
        let young_start = self.old.end;
        while let Some(slot) = self.pending.pop() {
            let Some(object) = slot.load() else { continue };
            let copy = self.evacuate(object);
            slot.store_unmarked(Some(copy));
            if slot.0 < young_start && copy.address() >= young_start {
                cards::mark(slot.0);
            }
        }
    }

    /// Copies a condemned object, once, and defers its slots.
    #[inline(always)]
    fn evacuate(&mut self, object: Object) -> Object {
        let mut header = object.header().load(Relaxed);
        if let Some(copy) = forwarded(header) {
            return copy;
        }
        let size = object.size();
        let is_young = header as u32 & mark::AGE_MASK < TENURE << mark::AGE_SHIFT;
        let address = if let Some(address) = is_young.then(|| self.to.take(size)).flatten() {
            header += 1 << mark::AGE_SHIFT;
            address
        } else {
            let address = self
                .old
                .take(size)
                .expect("the old generation has room for the young");
            cards::record_object(address..address + size);
            address
        };
        // SAFETY: `size` bytes were just taken at `address`, and are filled here.
        let copy = unsafe {
            copy_words(
                object.address() as *const u64,
                address as *mut u64,
                size / 8,
            );
            Object::at(address)
        };
        copy.header().store(header, Relaxed);
        let forwarding = u64::from(Object::compress(Some(copy))) << 32 | u64::from(mark::FORWARDED);
        object.header().store(forwarding, Relaxed);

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
            std::ptr::copy_nonoverlapping(from, to, count);
        }
    }
}

impl Tracer for Copier {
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
        self.drain();
        copy
    }

    fn take_discovered(&mut self) -> Vec<Object> {
        std::mem::take(&mut self.discovered)
    }
}
