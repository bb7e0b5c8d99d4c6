//! The precise generational collector: it copies young objects and compacts old ones.

mod crew;
mod full;
mod live_map;
mod marker;
mod references;
mod young;

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use super::{spaces, upcalls};
use crate::memory::{Condemned, Realm, UnloadingPermit};
use crate::object::{self, GLOBALS, Object, Visitor, WEAK_GLOBALS, pinned};
use crate::phase::Phase;
use crate::thread::{self, Thread, monitor};

pub use references::pending_references;

/// How thorough a collection is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collection {
    /// A full one follows if the old generation has grown enough.
    Young,
    Full,
    /// The last resort before `OutOfMemoryError`.
    ClearingSoftReferences,
}

/// The count and total length of one kind of pause.
pub struct Pauses {
    count: AtomicU64,
    nanoseconds: AtomicU64,
    longest: AtomicU64,
}

impl Pauses {
    const fn new() -> Self {
        Self {
            count: AtomicU64::new(0),
            nanoseconds: AtomicU64::new(0),
            longest: AtomicU64::new(0),
        }
    }

    pub fn count(&self) -> u64 {
        self.count.load(Ordering::Relaxed)
    }

    pub fn time(&self) -> Duration {
        Duration::from_nanos(self.nanoseconds.load(Ordering::Relaxed))
    }

    pub fn longest(&self) -> Duration {
        Duration::from_nanos(self.longest.load(Ordering::Relaxed))
    }

    fn measure<R>(&self, collect: impl FnOnce() -> R) -> (Duration, R) {
        let start = Instant::now();
        let result = collect();
        let pause = start.elapsed();
        self.count.fetch_add(1, Ordering::Relaxed);
        self.nanoseconds
            .fetch_add(pause.as_nanos() as u64, Ordering::Relaxed);
        self.longest
            .fetch_max(pause.as_nanos() as u64, Ordering::Relaxed);
        (pause, result)
    }
}

pub struct Statistics {
    pub young: Pauses,
    pub full: Pauses,
}

impl Statistics {
    pub fn collections(&self) -> u64 {
        self.young.count() + self.full.count()
    }
}

pub fn statistics() -> &'static Statistics {
    static STATISTICS: Statistics = Statistics {
        young: Pauses::new(),
        full: Pauses::new(),
    };
    &STATISTICS
}

/// Stops every thread and collects.
pub fn collect(thread: &Thread, kind: Collection) {
    // A compilation holds classes that no root shows, so unloading waits for it, unless this is one.
    let waits = kind != Collection::Young && Realm::total_bytes() > 0 && !thread.is_quiet();
    let permit = waits.then(|| thread.blocking(UnloadingPermit::wait));
    thread::stop_the_world(thread, |threads| collect_stopped(threads, kind, permit));
}

/// Collects unless another thread has since there had been `collections`, and says whether it did.
pub(super) fn collect_unless_done(thread: &Thread, kind: Collection, collections: u64) -> bool {
    thread::stop_the_world(thread, |threads| {
        let is_needed = statistics().collections() == collections;
        if is_needed {
            collect_stopped(threads, kind, None);
        }
        is_needed
    })
}

fn collect_stopped(threads: &[&Thread], kind: Collection, permit: Option<UnloadingPermit>) {
    let _phase = Phase::Collecting.enter();
    for thread in threads {
        thread.tlab_top.set(0);
        thread.tlab_end.set(0);
    }
    monitor::deflate_idle(threads);
    let mut heap = spaces::lock();
    heap.note_peaks();
    if kind == Collection::Young {
        let (pause, survived) = statistics()
            .young
            .measure(|| young::collect(&mut heap, threads));
        heap.after_young_collection(pause, survived);
    }
    let before = heap.old.used().len();
    if kind != Collection::Young || heap.sizing.is_full_due(before) {
        let permit = permit.or_else(UnloadingPermit::if_free);
        let unloads = permit.is_some() && Realm::total_bytes() > 0;
        let clears_soft = kind == Collection::ClearingSoftReferences;
        let (pause, ()) = statistics().full.measure(|| {
            if let Some(dead) = full::collect(&mut heap, threads, clears_soft, unloads) {
                unload(dead);
            }
        });
        heap.after_full_collection(pause, before);
    }
    pending_references().announce();
}

/// No object, frame or code may be of these realms any more.
fn unload(dead: Condemned) {
    upcalls::forget_classes(&dead);
    object::forget_roots(&dead);
    thread::forget_root_maps(&dead);
    // SAFETY: no table points into them either, now.
    unsafe { pinned::free(dead.free()) };
}

/// Visits every strong root outside the pinned space.
fn visit_roots(threads: &[&Thread], visit: &mut Visitor) {
    for thread in threads {
        thread.visit_roots(visit);
    }
    GLOBALS.update(|object| Some(visit(object)));
    monitor::visit_roots(visit);
}

/// What reference processing needs from either collector.
trait Tracer {
    /// Where the object lies now, if it has been found reachable.
    fn survivor(&self, object: Object) -> Option<Object>;

    /// Makes the object reachable, with all that it reaches, and returns where it lies now.
    fn revive(&mut self, object: Object) -> Object;

    /// The `Reference` objects found since the last call, whose referents were not traced.
    fn take_discovered(&mut self) -> Vec<Object>;

    fn sweep_weak_handles(&self) {
        WEAK_GLOBALS.update(|object| self.survivor(object));
    }
}
