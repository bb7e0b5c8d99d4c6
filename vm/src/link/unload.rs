//! Unloading classes: when to try it, and taking those that a collection did not reach out of
//! every table.
//!
//! A realm is reached through an instance or the mirror of one of its classes, through its class
//! loader, or through a running method. Where one realm points into another, it holds a mirror of that.

use std::io::Write;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use super::{all_classes, constraints, dynamic, hierarchy, initialize};
use crate::heap::{self, Collection};
use crate::memory::{Condemned, Realm};
use crate::metadata::{ClassRef, Root};
use crate::object::{Object, synthetic};
use crate::options;
use crate::thread::Thread;

/// Realms may grow by this much before a collection looks for those that are unused.
const LEAST_GROWTH: usize = 4 << 20;
/// Or by this share of the heap, since that collection costs in proportion to the heap.
const HEAP_SHARE: usize = 16;
/// Beyond this, caches of soft references no longer keep classes.
const CROWDED: usize = 64 << 20;

/// What realms held after the last such collection.
static SURVIVING: AtomicUsize = AtomicUsize::new(0);
static UNLOADED: AtomicU64 = AtomicU64::new(0);

pub fn unloaded_count() -> u64 {
    UNLOADED.load(Relaxed)
}

/// Keeps `class` loaded for as long as `holder` is.
pub(super) fn depend(holder: Option<Realm>, class: ClassRef) {
    if class.realm.is_some() && class.realm != holder {
        Root::within(holder, None)
            .slot()
            .store(Some(Object::mirror(class)));
    }
}

/// Collects if realms have grown enough. A program may define classes and allocate next to nothing.
pub(super) fn if_due(thread: &Thread) {
    let (now, surviving) = (Realm::total_bytes(), SURVIVING.load(Relaxed));
    let is_due = now > surviving + LEAST_GROWTH.max(surviving)
        && now > surviving + (heap::usage().used / HEAP_SHARE).min(CROWDED);
    // Of threads that find so together, one collects.
    if is_due
        && SURVIVING
            .compare_exchange(surviving, now, Relaxed, Relaxed)
            .is_ok()
    {
        let kind = match surviving {
            ..CROWDED => Collection::Full,
            _ => Collection::ClearingSoftReferences,
        };
        heap::collect(thread, kind);
    }
}

/// The world must be stopped.
pub fn forget(dead: &Condemned) {
    SURVIVING.store(Realm::total_bytes() - dead.bytes(), Relaxed);
    if dead.is_empty() {
        return;
    }
    for class in all_classes().filter(|&class| dead.holds(class)) {
        UNLOADED.fetch_add(1, Relaxed);
        if options::current().verbose_class {
            let _ = writeln!(std::io::stdout(), "[info][class,unload] {class}");
        }
    }
    hierarchy::prune(dead);
    for class in all_classes().chain(synthetic::primitives()) {
        for class in std::iter::successors(Some(class), |class| class.array.get()) {
            class.cache.forget(dead);
        }
        for method in class.methods {
            if let Some(profile) = method.counters.profile.get() {
                profile.forget(method, dead);
            }
        }
    }
    constraints::forget(dead);
    dynamic::forget(dead);
    initialize::forget(dead);
}
