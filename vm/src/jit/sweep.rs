//! Frees retired code, once no frame is in it.
//!
//! A thread passes no safepoint between finding code and entering it. So with the world stopped,
//! code that is neither published nor on a stack can never run again.

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::cache::{self, CodeRef};
use super::{assumptions, events, frames, options};
use crate::memory::Realm;
use crate::metadata::Root;
use crate::object::Handle;
use crate::thread::{Thread, stop_the_world};

/// Less than this is not worth stopping the world for, nor is less than a share of all code.
const LEAST_BYTES: usize = 128 << 10;
const LEAST_SHARE: usize = 16;

/// What a piece of code needs to run.
#[derive(Default)]
pub(super) struct Holdings {
    /// The cells through which it reaches its constant objects.
    pub roots: Box<[Root]>,
    /// Those of the classes that its compilation looked at.
    pub realms: Box<[Realm]>,
}

struct Sweeper {
    retired: Vec<CodeRef>,
    /// The bytes retired since the last sweep.
    fresh_bytes: usize,
    holdings: FxHashMap<CodeRef, Holdings>,
    spare_roots: Vec<Root>,
}

/// Never held across a safepoint.
static SWEEPER: Mutex<Sweeper> = Mutex::new(Sweeper {
    retired: Vec::new(),
    fresh_bytes: 0,
    holdings: FxHashMap::with_hasher(FxBuildHasher),
    spare_roots: Vec::new(),
});

/// A cell for compiled code to find an object in. The thread must be running.
pub(super) fn new_root(object: Handle) -> Root {
    let spare = SWEEPER.lock().spare_roots.pop();
    spare.inspect(|root| root.set(object));
    spare.unwrap_or_else(|| Root::new(object))
}

pub(super) fn hold(code: CodeRef, holdings: Holdings) {
    if !holdings.roots.is_empty() || !holdings.realms.is_empty() {
        SWEEPER.lock().holdings.insert(code, holdings);
    }
}

pub(super) fn for_each_holder(mut visit: impl FnMut(CodeRef, &Holdings)) {
    for (&code, holdings) in &SWEEPER.lock().holdings {
        visit(code, holdings);
    }
}

/// Notes that no new frame will enter `code`.
pub(super) fn discard(code: CodeRef) {
    // `perf` would take later code for what first lay at its address.
    if !code.is_from_image() && !options().perf_map {
        let mut sweeper = SWEEPER.lock();
        sweeper.retired.push(code);
        sweeper.fresh_bytes += code.size as usize;
    }
}

pub(super) fn is_due() -> bool {
    let enough = match options().stress {
        Some(_) => 1,
        None => LEAST_BYTES.max(cache::used_range().len() / LEAST_SHARE),
    };
    SWEEPER.lock().fresh_bytes >= enough
}

/// The code that frames are in. The world must be stopped.
pub(super) fn running(threads: &[&Thread]) -> FxHashSet<CodeRef> {
    let frames = threads.iter().flat_map(|thread| frames::of_thread(thread));
    frames.map(|frame| frame.code).collect()
}

/// The thread must be running.
pub(super) fn sweep(thread: &Thread) {
    stop_the_world(thread, |threads| {
        let mut sweeper = SWEEPER.lock();
        sweeper.fresh_bytes = 0;
        let retired: FxHashSet<_> = sweeper.retired.iter().copied().collect();
        drop(sweeper);
        free(&(&retired - &running(threads)));
    });
}

/// The world must be stopped, and this code neither published nor running.
pub(super) fn free(unused: &FxHashSet<CodeRef>) {
    let mut sweeper = SWEEPER.lock();
    sweeper.retired.retain(|code| !unused.contains(code));
    for code in unused {
        let roots = sweeper.holdings.remove(code).unwrap_or_default().roots;
        roots.iter().for_each(|root| root.set(None));
        sweeper.spare_roots.extend(roots);
    }
    drop(sweeper);
    assumptions::forget(|code| unused.contains(&code));
    for &code in unused {
        events::freed(code);
        // SAFETY: it is not published, no frame is in it, and no table names it any more.
        unsafe { cache::free(code) };
    }
}
