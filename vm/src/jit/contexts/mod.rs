//! Profiles by calling context.
//!
//! A bytecode's own profile mixes all its callers, so shared code such as a stream's or a sort's looks
//! megamorphic, although each caller passes it one class. Counting for each context would slow all
//! code. Instead, `full` code sends one call in some thousands through the runtime, which notes the
//! callee and the stack. Only calls that were not inlined are seen, and those are what is left to gain.
//!
//! From each batch of `samples`, the `choice` picks hot calls and the contexts that explain them. The
//! `table` keeps those for the inliner, and the method at the outer end of each is *revised*: compiled
//! again, with the whole context inlined.

mod choice;
mod samples;
mod table;

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use jitra_codegen::tables::Action;
use parking_lot::Mutex;

use self::samples::Sample;
pub(super) use self::table::find;
use super::{compiler, economy, frames, options, policy, queue};
use crate::memory::Condemned;
use crate::metadata::{ClassRef, MethodRef};
use crate::thread::Thread;

const BATCH: usize = 512;
const STRESS_BATCH: usize = 32;
/// While more tasks than this wait, the compiler has better things to do than revise.
const BACKLOG: usize = 2;
/// The period between samples doubles after each batch in a row that brings nothing, up to this many times.
const MOST_DOUBLINGS: u32 = 6;

static DOUBLINGS: AtomicU32 = AtomicU32::new(0);
/// Never held across a safepoint.
static BATCHES: Mutex<Batches> = Mutex::new(Batches {
    samples: Vec::new(),
    number: 1,
});

struct Batches {
    samples: Vec<Sample>,
    /// That of the batch being filled.
    number: u32,
}

#[inline]
pub(super) fn is_due(thread: &Thread) -> bool {
    thread.unsampled_calls.get() < 0
}

/// Samples at the full rate again.
pub(super) fn hasten() {
    DOUBLINGS.store(0, Relaxed);
}

/// Notes that compiled code is calling `callee`. It may wait for the compiler, at a safepoint.
pub(super) fn sample(thread: &Thread, callee: MethodRef, receiver: Option<ClassRef>) {
    let size = options().stress.map_or(BATCH, |_| STRESS_BATCH);
    let sample = Sample::take(thread, callee, receiver);
    let mut batches = BATCHES.lock();
    batches.samples.push(sample);
    let (count, number) = (batches.samples.len(), batches.number);
    // A steady period could keep step with a loop.
    let period = economy::sample_period() << DOUBLINGS.load(Relaxed);
    let gap = fastrand::Rng::with_seed(count as u64).u32(period / 2..period + period / 2);
    thread.unsampled_calls.set(gap as i32);
    if count < size {
        return;
    }
    let samples = std::mem::take(&mut batches.samples);
    batches.number += 1;
    drop(batches);
    if queue::len() <= BACKLOG {
        conclude(thread, &samples, number);
    }
}

fn conclude(thread: &Thread, samples: &[Sample], batch: u32) {
    let mut tasks = Vec::new();
    for call in choice::hot_calls(samples) {
        let known_since = table::add(&call, batch);
        let revise =
            |unit: &samples::Unit| policy::revise(unit.method, unit.osr_bci, known_since, batch);
        tasks.extend(call.units.iter().filter_map(revise));
    }
    let doublings = if tasks.is_empty() {
        DOUBLINGS.load(Relaxed) + 1
    } else {
        0
    };
    DOUBLINGS.store(doublings.min(MOST_DOUBLINGS), Relaxed);
    compiler::submit(thread, tasks);
    // A loop may never end by itself. From the interpreter, it enters its new code.
    for frame in frames::of_thread(thread) {
        if frame.site.action() == Action::Call && policy::is_revised_loop(frame.code) {
            frame.entrance.divert();
        }
    }
}

pub(super) fn forget(dead: &Condemned) {
    BATCHES.lock().samples.clear();
    table::forget(dead);
}
