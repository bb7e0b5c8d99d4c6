//! What compiling costs and gains, and so when each tier is due.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::queue::Task;
use super::{compiler, options, stress};
use crate::metadata::MethodRef;
use crate::options::{EAGERNESS, ITERATIONS_PER_CALL, Thresholds, Tier};

const MAX_TICK_PERIOD: u32 = 1024;
/// A run that has warmed this many methods is likely to go on. If a processor is spare, methods are
/// from then on warm [`EAGERNESS`] times as early.
const LONG_RUN: u32 = 48;

/// They then keep the compiler busy, so `full` code is due this many times as late.
const RESTRAINT: u32 = 3;
/// And this many times, where the program pays for each compilation.
const THRIFT: u32 = 24;
/// This much bytecode in the method at hand says as much about the run as one more warm method.
const USUAL_METHOD_BYTES: usize = 64;
/// Beyond this much bytecode, with up to this many locals, `full` would keep other methods waiting.
const MOST_FULL_BYTES: usize = 24 << 10;
const USUAL_LOCALS: usize = 128;

static WARMED: AtomicU32 = AtomicU32::new(0);

pub(super) fn count_warm_method() {
    WARMED.fetch_add(1, Relaxed);
}

pub(super) fn given(method: MethodRef) -> Thresholds {
    stress::thresholds(method).unwrap_or(options().thresholds)
}

/// When `full` code is due, for a threshold that suits an idle compiler.
pub(super) fn hot_after(threshold: u32) -> u32 {
    threshold.saturating_mul(match WARMED.load(Relaxed) {
        _ if options().waits() => 1,
        _ if !compiler::has_spare_processor() => THRIFT,
        LONG_RUN.. => RESTRAINT,
        _ => 1,
    })
}

/// When `quick` code is due, for a threshold at which it pays for its compilation.
pub(super) fn warm_after(method: MethodRef, threshold: u32) -> u32 {
    let work = WARMED.load(Relaxed) + (method.bytecode().len() / USUAL_METHOD_BYTES) as u32;
    match work >= LONG_RUN && compiler::has_spare_processor() {
        true => threshold / EAGERNESS,
        false => threshold,
    }
}

/// How much a method has run, in calls.
pub(super) fn heat(method: MethodRef) -> u32 {
    let iterations = method.counters.back_edges.load(Relaxed);
    method
        .counters
        .invocations
        .load(Relaxed)
        .saturating_add(iterations / ITERATIONS_PER_CALL)
}

/// The name of the pipeline for a task. Time and memory grow with a method's size, and with the
/// locals in each of its frame states.
pub(super) fn pipeline(task: &Task) -> &'static str {
    let states = 1 + usize::from(task.method.max_locals) / USUAL_LOCALS;
    match task.tier {
        Tier::Full if task.method.bytecode().len() * states > MOST_FULL_BYTES => "lean",
        tier => tier.pipeline(),
    }
}

pub(super) fn tick_period() -> u32 {
    let shortest = if options().stress.is_some() {
        64
    } else {
        options().thresholds.full
    };
    1 << (shortest / 4).clamp(1, MAX_TICK_PERIOD).ilog2()
}

/// How many calls `full` code makes for each one that is sampled, at the full rate.
pub(super) fn sample_period() -> u32 {
    const PERIODS: (u32, u32) = (8, 1 << 20);
    let period = match options().stress {
        Some(_) => 0,
        None if options().waits() || compiler::has_spare_processor() => options().thresholds.full,
        None => options().thresholds.full.saturating_mul(THRIFT),
    };
    period.clamp(PERIODS.0, PERIODS.1)
}
