//! `--stress`: a seed picks when methods compile, and where code deoptimizes and collects.
//!
//! Guards, polls and allocations count down one cell, and trap when it runs out. The gaps grow with the number
//! of traps, so a run of *n* steps has about √*n* of them.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;
use parking_lot::Mutex;

use super::frames::CompiledFrame;
use super::{events, options, policy};
use crate::heap::{self, Collection};
use crate::memory::COUNTERS;
use crate::metadata::{MethodRef, Traits};
use crate::options::Thresholds;
use crate::thread::Thread;

/// How much longer the gaps may be after each trap.
const GAP_GROWTH: u32 = 200;
/// One in this many provoked deoptimizations also retires the code.
const RETIRE_ONE_IN: u32 = 32;
/// One in this many provoked collections takes in the old generation.
const FULL_ONE_IN: u32 = 128;

static COUNTDOWN: LazyLock<&AtomicU32> = LazyLock::new(|| &COUNTERS.cells(1)[0]);
/// The source of choices, and how many traps there have been.
static CHOICES: LazyLock<Mutex<(Rng, u32)>> =
    LazyLock::new(|| Mutex::new((Rng::with_seed(options().stress.unwrap_or_default()), 0)));

pub(super) fn countdown_address() -> u32 {
    COUNTDOWN.as_ptr() as u32
}

/// A seed that depends on the method's name, and not on when or where it was loaded.
pub(super) fn seed_for(method: MethodRef) -> Option<u64> {
    let mut hasher = DefaultHasher::new();
    options().stress?.hash(&mut hasher);
    let class = (!method.class.is(Traits::HIDDEN)).then_some(method.class.name.0);
    (class, method.name().0, method.descriptor().0).hash(&mut hasher);
    Some(hasher.finish())
}

pub(super) fn thresholds(method: MethodRef) -> Option<Thresholds> {
    let mut random = Rng::with_seed(seed_for(method)?);
    // Compiling all of the JDK's start-up early would leave no time for the program.
    let floor = if method.class.is(Traits::TRUSTED) {
        6
    } else {
        0
    };
    let mut count = |doublings: u32| {
        let bound = 1 << (floor + random.u32(..=doublings));
        random.u32(bound / 2..=bound)
    };
    let quick = count(6);
    Some(Thresholds {
        quick,
        full: quick + 4 * count(7),
        osr: 8 * count(8) + 1,
    })
}

/// Starts the next gap, and draws a number below `bound`.
fn restart(bound: u32) -> u32 {
    let (random, traps) = &mut *CHOICES.lock();
    *traps += 1;
    COUNTDOWN.store(
        random.u32(1..=traps.saturating_mul(GAP_GROWTH).min(i32::MAX as u32)),
        Relaxed,
    );
    random.u32(..bound)
}

fn is_due() -> bool {
    options().stress.is_some() && COUNTDOWN.load(Relaxed) as i32 <= 0
}

/// An allocation has trapped. Collects, if the countdown was the cause.
pub(super) fn at_allocation(thread: &Thread) {
    if is_due() {
        let is_full = restart(FULL_ONE_IN) == 0;
        heap::collect(
            thread,
            if is_full {
                Collection::Full
            } else {
                Collection::Young
            },
        );
    }
}

/// A poll has trapped. If the countdown was the cause, collects, or says to deoptimize.
pub(super) fn at_poll(thread: &Thread) -> bool {
    let deoptimizes = is_due() && CHOICES.lock().0.bool();
    if deoptimizes {
        restart(1);
    }
    at_allocation(thread);
    deoptimizes
}

/// A guard that holds has trapped, and its frame is about to be deoptimized.
pub(super) fn at_guard(frame: &CompiledFrame) {
    events::deoptimized(frame.code, frame.innermost(), format_args!("stress"));
    if restart(RETIRE_ONE_IN) == 0 {
        policy::retire(frame.code);
    }
}
