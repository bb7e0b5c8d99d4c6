//! Collects the whole heap: marks what is live, then slides it down into the old generation.

use std::ops::ControlFlow;

use rustc_hash::{FxHashMap, FxHashSet};

use super::live_map::LiveMap;
use super::{Tracer, references, visit_roots};
use crate::heap::spaces::Spaces;
use crate::heap::{Object, Slot, WEAK_GLOBALS, cards, strings};
use crate::jit;
use crate::memory::{Condemned, PINNED, Realm, layout};
use crate::metadata::{Loader, Traits};
use crate::thread::{Thread, stack};

struct Marker {
    live: LiveMap,
    /// Objects that have been reached, and perhaps not marked yet.
    pending: Vec<Object>,
    discovered: Vec<Object>,
    clears_soft: bool,
    /// The realms that have not been reached, with their pinned objects.
    unreached: FxHashMap<Realm, Vec<usize>>,
    /// Pinned objects that have been reached, and not scanned yet.
    pinned: Vec<Object>,
}

/// Returns the realms to unload, if it was to look for them.
pub(super) fn collect(
    heap: &mut Spaces,
    threads: &[&Thread],
    clears_soft: bool,
    unloads: bool,
) -> Option<Condemned> {
    let mut spaces = [heap.old.used(), heap.survivors.used(), heap.eden.used()];
    spaces.sort_by_key(|space| space.start);
    let live = LiveMap::new(spaces[2].end);
    let mut marker = Marker {
        live,
        pending: Vec::new(),
        discovered: Vec::new(),
        clears_soft,
        unreached: if unloads {
            Realm::census()
        } else {
            Default::default()
        },
        pinned: Vec::new(),
    };
    let in_realms: FxHashSet<usize> = marker.unreached.values().flatten().copied().collect();
    let suspended = unloads.then(|| suspend_code(threads, &mut marker));

    // Marking the table of interned strings without scanning it makes its entries weak.
    let interned = strings::interned_table();
    interned.inspect(|&table| marker.mark(table));
    for object in
        cards::objects_in(PINNED.used()).filter(|object| !in_realms.contains(&object.address()))
    {
        marker.scan(object);
        marker.drain();
    }
    visit_roots(threads, &mut |object| marker.revive(object));
    references::process(&mut marker);
    if let Some(table) = interned {
        table.visit_slots(0..usize::MAX, |slot| {
            slot.store_unmarked(slot.load().and_then(|string| marker.survivor(string)));
        });
    }

    let dead = suspended.map(|suspended| {
        let dead = Condemned::new(marker.unreached.keys().copied().collect());
        suspended.resume(&dead, |object| marker.survivor(object).is_some());
        dead
    });

    let mut live = marker.live;
    let new_top = live.plan(&spaces);
    let moved = |object: Object| match object.address() {
        // SAFETY: the object will be there when this collection ends.
        address if is_movable(object) => unsafe { Object::at(live.new_address(address)) },
        _ => object,
    };
    let update = |slot: Slot| slot.store_unmarked(slot.load().map(moved));
    visit_roots(threads, &mut |object| moved(object));
    WEAK_GLOBALS.update(|object| Some(moved(object)));
    for object in cards::objects_in(PINNED.used()) {
        object.visit_slots(0..usize::MAX, update);
    }
    let mut top = heap.old.start;
    for mut rest in spaces {
        while let Some(address) = live.next_live(rest.clone()) {
            // SAFETY: the first live word after an object starts another.
            let object = unsafe { Object::at(address) };
            let size = object.size();
            object.visit_slots(0..usize::MAX, update);
            if top != address {
                // SAFETY: objects move down in address order, over what is dead or has moved.
                unsafe { std::ptr::copy(address as *const u8, top as *mut u8, size) };
            }
            cards::record_object(top..top + size);
            top += size;
            rest.start = address + size;
        }
    }
    assert_eq!(top, new_top);
    // Nothing is young now.
    cards::clear(PINNED.used());
    cards::clear(heap.old.used());
    heap.old.top = top;
    dead
}

/// Reaches the realms of all running methods, and has other code keep nothing alive.
fn suspend_code(threads: &[&Thread], marker: &mut Marker) -> jit::Suspended {
    for thread in threads {
        stack::walk(thread, |activation| {
            marker.reach(activation.method.class.realm);
            ControlFlow::Continue(())
        });
    }
    jit::suspend(threads, |realm| marker.reach(Some(realm)))
}

#[inline]
fn is_movable(object: Object) -> bool {
    object.address() >= layout::HEAP.start
}

impl Marker {
    #[inline]
    fn mark(&mut self, object: Object) {
        self.live
            .mark(object.address()..object.address() + object.size());
    }

    #[inline]
    fn reach(&mut self, realm: Option<Realm>) {
        if let Some(objects) = realm.and_then(|realm| self.unreached.remove(&realm)) {
            // SAFETY: the census gives the addresses of pinned objects.
            self.pinned.extend(
                objects
                    .into_iter()
                    .map(|address| unsafe { Object::at(address) }),
            );
        }
    }

    #[inline]
    fn scan(&mut self, object: Object) {
        let class = object.class();
        self.reach(class.realm);
        if class.is(Traits::LOADER) {
            self.reach(Loader::behind(object).and_then(|loader| loader.realm));
        }
        let weak = references::weak_slot(object, self.clears_soft);
        if weak.is_some() {
            self.discovered.push(object);
        }
        object.visit_slots(0..usize::MAX, |slot| {
            if let Some(child) = slot.load()
                && Some(slot) != weak
                && self.survivor(child).is_none()
            {
                self.pending.push(child);
            }
        });
    }

    fn drain(&mut self) {
        loop {
            while let Some(object) = self.pending.pop() {
                if !is_movable(object) {
                    self.reach(object.mirrored().realm);
                } else if self.survivor(object).is_none() {
                    self.mark(object);
                    self.scan(object);
                }
            }
            let Some(object) = self.pinned.pop() else {
                return;
            };
            self.scan(object);
        }
    }
}

impl Tracer for Marker {
    #[inline]
    fn survivor(&self, object: Object) -> Option<Object> {
        // The only pinned objects that references lead to are mirrors.
        let is_reached = match is_movable(object) {
            true => self.live.is_live(object.address()),
            false => object
                .mirrored()
                .realm
                .is_none_or(|realm| !self.unreached.contains_key(&realm)),
        };
        is_reached.then_some(object)
    }

    fn revive(&mut self, object: Object) -> Object {
        self.pending.push(object);
        self.drain();
        object
    }

    fn take_discovered(&mut self) -> Vec<Object> {
        std::mem::take(&mut self.discovered)
    }
}
