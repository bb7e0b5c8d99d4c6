//! Finds the objects and the realms that can be reached.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::crew::{self, Pool};
use super::live_map::{LiveMap, is_movable};
use super::{Tracer, references};
use crate::known;
use crate::memory::Realm;
use crate::metadata::Traits;
use crate::object::Object;

/// So many objects are on their way into the cache while one is scanned.
const LOOKAHEAD: usize = 8;

pub(super) struct Marker {
    pub live: LiveMap,
    /// The realms that have not been reached, with their pinned objects.
    pub unreached: FxHashMap<Realm, Vec<Object>>,
    clears_soft: bool,
    found: Findings,
}

/// What one thread has come upon.
#[derive(Default)]
struct Findings {
    /// Objects that have been reached, and perhaps not marked yet.
    pending: Vec<Object>,
    discovered: Vec<Object>,
    realms: FxHashSet<Realm>,
}

impl Marker {
    pub fn new(live: LiveMap, unreached: FxHashMap<Realm, Vec<Object>>, clears_soft: bool) -> Self {
        Self {
            live,
            unreached,
            clears_soft,
            found: Findings::default(),
        }
    }

    pub fn add_root(&mut self, object: Object) {
        self.found.pending.push(object);
    }

    pub fn add_realm(&mut self, realm: Option<Realm>) {
        self.found.realms.extend(realm);
    }

    /// Takes a pinned object's references as roots.
    pub fn add_pinned(&mut self, object: Object) {
        self.found.scan(object, self.clears_soft);
    }

    /// Marks all that the roots reach.
    pub fn drain(&mut self) {
        loop {
            for realm in std::mem::take(&mut self.found.realms) {
                for object in self.unreached.remove(&realm).unwrap_or_default() {
                    self.add_pinned(object);
                }
            }
            if self.found.pending.is_empty() {
                return;
            }
            let budget = if crew::size() > 1 {
                crew::SOLO_BYTES
            } else {
                usize::MAX
            };
            self.found
                .trace::<false>(&self.live, self.clears_soft, budget, |_| {});
            if !self.found.pending.is_empty() {
                self.trace_together();
            }
        }
    }

    fn trace_together(&mut self) {
        let pool = Pool::new(vec![std::mem::take(&mut self.found.pending)]);
        let all = crew::run(|| {
            let mut found = Findings::default();
            pool.serve(|batch| {
                found.pending = batch;
                let share = |stack: &mut Vec<Object>| pool.share(stack, |half| half);
                found.trace::<true>(&self.live, self.clears_soft, usize::MAX, share);
            });
            found
        });
        for found in all {
            self.found.discovered.extend(found.discovered);
            self.found.realms.extend(found.realms);
        }
    }
}

impl Findings {
    /// Marks and scans pending objects, until about `budget` bytes are marked.
    fn trace<const SHARED: bool>(
        &mut self,
        live: &LiveMap,
        clears_soft: bool,
        mut budget: usize,
        share: impl Fn(&mut Vec<Object>),
    ) {
        let mut coming = VecDeque::with_capacity(LOOKAHEAD);
        while budget > 0 {
            while coming.len() < LOOKAHEAD
                && let Some(object) = self.pending.pop()
            {
                if !is_movable(object) {
                    // The only pinned objects that references lead to are mirrors.
                    self.realms.extend(object.mirrored().realm);
                } else if !live.is_live(object.address()) {
                    object.prefetch();
                    coming.push_back(object);
                }
            }
            let Some(object) = coming.pop_front() else {
                return;
            };
            let size = object.size();
            if live.mark::<SHARED>(object.address()..object.address() + size) {
                self.scan(object, clears_soft);
                budget = budget.saturating_sub(size);
                share(&mut self.pending);
            }
        }
        self.pending.extend(coming);
    }

    #[inline(always)]
    fn scan(&mut self, object: Object, clears_soft: bool) {
        let class = object.class();
        if class.realm.is_some() || class.is(Traits::LOADER) {
            self.note_realms(object);
        }
        let weak = references::weak_slot(object, clears_soft);
        if weak.is_some() {
            self.discovered.push(object);
        }
        object.visit_slots(0..usize::MAX, |slot| {
            if let Some(child) = slot.load()
                && Some(slot) != weak
            {
                self.pending.push(child);
            }
        });
    }

    #[inline(never)]
    fn note_realms(&mut self, object: Object) {
        self.realms.extend(object.class().realm);
        if object.class().is(Traits::LOADER) {
            self.realms.extend(
                object
                    .injected(&known::LOADER_DATA)
                    .and_then(|loader| loader.realm),
            );
        }
    }
}

impl Tracer for Marker {
    fn survivor(&self, object: Object) -> Option<Object> {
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
        self.add_root(object);
        self.drain();
        object
    }

    fn take_discovered(&mut self) -> Vec<Object> {
        std::mem::take(&mut self.found.discovered)
    }
}
