//! Frees retired code, once no frame is in it.
//!
//! A thread passes no safepoint between finding code and entering it. So with the world stopped,
//! code that is neither published nor on a stack can never run again.

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::cache::{self, CodeRef};
use super::{assumptions, events, frames, options};
use crate::heap::{Handle, Root};
use crate::thread::{Thread, stop_the_world};

/// Less than this is not worth stopping the world for, nor is less than a share of all code.
const LEAST_BYTES: usize = 128 << 10;
const LEAST_SHARE: usize = 16;

struct Sweeper {
    retired: Vec<CodeRef>,
    /// The bytes retired since the last sweep.
    fresh_bytes: usize,
    /// The cells through which each piece of code reaches its constant objects.
    roots: FxHashMap<CodeRef, Box<[Root]>>,
    spare_roots: Vec<Root>,
}

/// Never held across a safepoint.
static SWEEPER: Mutex<Sweeper> = Mutex::new(Sweeper {
    retired: Vec::new(),
    fresh_bytes: 0,
    roots: FxHashMap::with_hasher(FxBuildHasher),
    spare_roots: Vec::new(),
});

/// A cell for compiled code to find an object in. The thread must be running.
pub(super) fn new_root(object: Handle) -> Root {
    let spare = SWEEPER.lock().spare_roots.pop();
    spare.inspect(|root| root.set(object));
    spare.unwrap_or_else(|| Root::new(object))
}

/// Has these cells freed with `code`.
pub(super) fn give_roots(code: CodeRef, roots: Box<[Root]>) {
    if !roots.is_empty() {
        SWEEPER.lock().roots.insert(code, roots);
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

/// The thread must be running.
pub(super) fn sweep(thread: &Thread) {
    stop_the_world(thread, |threads| {
        let frames = threads.iter().flat_map(|thread| frames::of_thread(thread));
        let running: FxHashSet<CodeRef> = frames.map(|frame| frame.code).collect();
        let mut sweeper = SWEEPER.lock();
        sweeper.fresh_bytes = 0;
        let unused = sweeper
            .retired
            .extract_if(.., |code| !running.contains(code));
        let unused: FxHashSet<CodeRef> = unused.collect();
        for code in &unused {
            let roots = sweeper.roots.remove(code).unwrap_or_default();
            roots.iter().for_each(|root| root.set(None));
            sweeper.spare_roots.extend(roots);
        }
        drop(sweeper);
        assumptions::forget(|code| unused.contains(&code));
        for code in unused {
            events::freed(code);
            // SAFETY: it is not published, no frame is in it, and no table names it any more.
            unsafe { cache::free(code) };
        }
    });
}
