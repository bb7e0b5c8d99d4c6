//! Collects the whole heap: marks what is live, then slides it down into the old generation.

use std::ops::{ControlFlow, Range};
use std::sync::atomic::{AtomicUsize, Ordering};

use rustc_hash::FxHashSet;

use super::live_map::{CHUNK, LiveMap};
use super::marker::Marker;
use super::{Tracer, crew, references, visit_roots};
use crate::heap::spaces::Spaces;
use crate::heap::strings;
use crate::heap::upcalls::{self, ResumeCode};
use crate::memory::{Condemned, PINNED};
use crate::object::{Object, WEAK_GLOBALS, cards, pinned};
use crate::thread::{Thread, stack};

/// Returns the realms to unload, if it was to look for them.
pub(super) fn collect(
    heap: &mut Spaces,
    threads: &[&Thread],
    clears_soft: bool,
    unloads: bool,
) -> Option<Condemned> {
    let mut spaces = [heap.old.used(), heap.survivors.used(), heap.eden.used()];
    spaces.sort_by_key(|space| space.start);
    let realms = unloads.then(pinned::census).unwrap_or_default();
    let mut marker = Marker::new(LiveMap::new(spaces[2].end), realms, clears_soft);
    let suspended = unloads.then(|| suspend_code(threads, &mut marker));
    mark(threads, &mut marker);
    let dead = suspended.map(|resume| {
        let dead = Condemned::new(marker.unreached.keys().copied().collect());
        resume(&dead, &|object| marker.survivor(object).is_some());
        dead
    });

    let mut live = marker.live;
    let top = live.plan(&spaces);
    visit_roots(threads, &mut |object| live.moved(object));
    WEAK_GLOBALS.update(|object| Some(live.moved(object)));
    cards::objects_in(PINNED.used()).for_each(|object| update_slots(&live, object));
    slide(&live, &spaces, top - heap.old.start > 2 * crew::SOLO_BYTES);
    // Nothing is young now.
    cards::clear(PINNED.used());
    cards::clear(heap.old.used());
    heap.old.top = top;
    dead
}

/// Reaches the realms of all running methods, and has other code keep nothing alive.
fn suspend_code(threads: &[&Thread], marker: &mut Marker) -> ResumeCode {
    for thread in threads {
        stack::walk(thread, |activation| {
            marker.add_realm(activation.method.class.realm);
            ControlFlow::Continue(())
        });
    }
    upcalls::suspend_code(threads, &mut |realm| marker.add_realm(Some(realm)))
}

fn mark(threads: &[&Thread], marker: &mut Marker) {
    // Marking the table of interned strings without scanning it makes its entries weak.
    let interned = strings::interned_table();
    if let Some(table) = interned {
        marker
            .live
            .mark::<false>(table.address()..table.address() + table.size());
    }
    let in_realms: FxHashSet<Object> = marker.unreached.values().flatten().copied().collect();
    let lasting = cards::objects_in(PINNED.used()).filter(|object| !in_realms.contains(object));
    lasting.for_each(|object| marker.add_pinned(object));
    visit_roots(threads, &mut |object| {
        marker.add_root(object);
        object
    });
    marker.drain();
    references::process(marker);
    if let Some(table) = interned {
        table.visit_slots(0..usize::MAX, |slot| {
            slot.store_unmarked(slot.load().and_then(|string| marker.survivor(string)));
        });
    }
}

#[inline(always)]
fn update_slots(live: &LiveMap, object: Object) {
    object.visit_slots(0..usize::MAX, |slot| {
        // Writing only what changes leaves an image's pages shared.
        if let Some(old) = slot.load()
            && let new = live.moved(old)
            && new != old
        {
            slot.store_unmarked(Some(new));
        }
    });
}

/// Threads update the objects of several chunks at once, and then move them in turn: a chunk's
/// objects only ever move over those of the chunks before it.
fn slide(live: &LiveMap, spaces: &[Range<usize>], is_large: bool) {
    let chunks_of = |space: &Range<usize>| {
        let (starts, end) = ((space.start / CHUNK..space.end.div_ceil(CHUNK)), space.end);
        let first = space.start;
        starts.map(move |index| (index * CHUNK).max(first)..((index + 1) * CHUNK).min(end))
    };
    let chunks: Vec<_> = spaces.iter().flat_map(chunks_of).collect();
    let (next, moved) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let work = || {
        let mut runs = Vec::new();
        while let turn = next.fetch_add(1, Ordering::Relaxed)
            && let Some(chunk) = chunks.get(turn)
        {
            update_chunk(live, chunk.clone(), &mut runs);
            while moved.load(Ordering::Acquire) != turn {
                std::thread::yield_now();
            }
            for run in runs.drain(..) {
                let target = live.new_address(run.start);
                if target != run.start {
                    // SAFETY: objects move down in address order, over what is dead or has moved.
                    unsafe { std::ptr::copy(run.start as *const u8, target as *mut u8, run.len()) };
                }
            }
            moved.store(turn + 1, Ordering::Release);
        }
    };
    if is_large {
        drop(crew::run(work))
    } else {
        work()
    }
}

/// Updates the live objects that start in `chunk`, and adds the unbroken runs of them to `runs`.
fn update_chunk(live: &LiveMap, chunk: Range<usize>, runs: &mut Vec<Range<usize>>) {
    let mut rest = live.without_overhang(chunk);
    while let Some(start) = live.next_live(rest.clone()) {
        let (shift, mut address) = (start - live.new_address(start), start);
        while address < rest.end && live.is_live(address) {
            // SAFETY: the first live word after an object starts another.
            let object = unsafe { Object::at(address) };
            let size = object.size();
            update_slots(live, object);
            cards::record_object(address - shift..address - shift + size);
            address += size;
        }
        runs.push(start..address);
        rest.start = address;
    }
}
