//! Tiering: which code each method runs, and when it gets better code.
//!
//! A warm method gets a profile and `quick` code, which goes on profiling. A hot one gets `full`
//! code. A loop that stays hot within one call gets `full` code of its own, which the interpreter
//! enters at the loop's head; `quick` code first hands its frame back for that. Code that has lost
//! a bet is retired, and the method profiles a little longer each time before it is recompiled.

use std::sync::atomic::Ordering::{Relaxed, Release};

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::cache::{Code, CodeRef};
use super::compiler::{self, Task};
use super::frames::CompiledFrame;
use super::{JitOptions, Mode, Thresholds, Tier, calls, entries, initial_entry, options, stress};
use crate::interpreter::Frame;
use crate::metadata::MethodRef;
use crate::metadata::profile::Profile;
use crate::runtime::Result;
use crate::thread::Thread;

const MAX_TICK_PERIOD: u32 = 512;
/// The interpreter reports one in this many iterations of a warm method's loops. It is prime, so
/// that loops which take turns are all seen.
const LOOP_SAMPLE: u32 = 61;
/// A method's loops make it warm after this many iterations for each call that would.
const ITERATIONS_PER_CALL: u32 = 4;
/// After a lost bet, a method profiles for this fraction of the time that it first did.
const RETRY_DIVISOR: u32 = 10;

/// Never held across a safepoint.
static RECORDS: Mutex<FxHashMap<MethodRef, Record>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Status {
    #[default]
    Missing,
    Queued,
    Ready(CodeRef),
    /// It cannot or must not be compiled.
    Refused,
}

#[derive(Default)]
struct Loop {
    /// Its iterations since its last code was retired.
    heat: u32,
    status: Status,
}

struct Record {
    method: MethodRef,
    thresholds: Thresholds,
    quick: Status,
    full: Status,
    loops: FxHashMap<u32, Loop>,
    /// The counts of calls and of back edges at which `full` code is due.
    full_due: (u32, u32),
    retirements: u32,
}

fn with_record<R>(method: MethodRef, work: impl FnOnce(&mut Record) -> R) -> R {
    work(RECORDS.lock().entry(method).or_insert_with(|| {
        let thresholds = stress::thresholds(method).unwrap_or(options().thresholds);
        Record {
            method,
            thresholds,
            // Code that it has already comes from the boot image.
            quick: Code::entered_by(method).map_or(Status::Missing, Status::Ready),
            full: Status::Missing,
            loops: FxHashMap::default(),
            full_due: (thresholds.full, thresholds.osr),
            retirements: 0,
        }
    }))
}

impl Record {
    fn status(&mut self, tier: Tier, osr_bci: Option<u32>) -> &mut Status {
        match (tier, osr_bci) {
            (_, Some(bci)) => &mut self.loops.entry(bci).or_default().status,
            (Tier::Quick, None) => &mut self.quick,
            (Tier::Full, None) => &mut self.full,
        }
    }

    fn request(&mut self, tier: Tier, osr_bci: Option<u32>) -> Option<Task> {
        let method = self.method;
        let status =
            Some(self.status(tier, osr_bci)).filter(|status| **status == Status::Missing)?;
        *status = Status::Queued;
        Some(Task {
            method,
            tier,
            osr_bci,
        })
    }

    fn counts(&self) -> (u32, u32) {
        let counters = &self.method.counters;
        (
            counters.invocations.load(Relaxed),
            counters.back_edges.load(Relaxed),
        )
    }

    fn request_full_if_due(&mut self) -> Option<Task> {
        let (calls, back_edges) = self.counts();
        let is_due = calls >= self.full_due.0 || back_edges >= self.full_due.1;
        is_due.then(|| self.request(Tier::Full, None)).flatten()
    }

    /// Counts iterations of the loop at `bci`. Gives its code, or the task that makes it.
    fn heat_loop(&mut self, bci: u32, iterations: u32) -> (Option<CodeRef>, Option<Task>) {
        let is_busy = self
            .loops
            .values()
            .any(|other| other.status == Status::Queued);
        let heated = self.loops.entry(bci).or_default();
        heated.heat = heated.heat.saturating_add(iterations);
        match heated.status {
            Status::Ready(code) => (Some(code), None),
            _ if heated.heat < self.thresholds.osr || is_busy => (None, None),
            _ => (None, self.request(Tier::Full, Some(bci))),
        }
    }

    /// Has callers use the best code that there is.
    fn publish(&self) {
        let ready = |status| {
            if let Status::Ready(code) = status {
                Some(code.start)
            } else {
                None
            }
        };
        let best = ready(self.full).or(ready(self.quick));
        let entry = best.or_else(|| entries::replacement(self.method));
        self.method
            .entry
            .store(entry.unwrap_or_else(initial_entry), Release);
        self.method.has_code.store(best.is_some(), Release);
    }

    /// Has the interpreter ask again after this many more calls.
    fn ask_after(&self, calls: u32) {
        self.method
            .counters
            .invocation_limit
            .store(self.counts().0.saturating_add(calls), Relaxed);
    }
}

/// The counts of calls and of back edges beyond which the interpreter first asks about a method.
pub fn initial_limits() -> (u32, u32) {
    limits_under(options())
}

pub(super) fn limits_under(options: &JitOptions) -> (u32, u32) {
    let warm = options.thresholds.quick.saturating_mul(ITERATIONS_PER_CALL);
    match options.mode {
        Mode::Interpreted => (u32::MAX, u32::MAX),
        _ if options.stress.is_some() => (0, 0),
        Mode::Compiled => (0, 0),
        Mode::Mixed => (
            options.thresholds.quick,
            warm.min(options.thresholds.osr / 2),
        ),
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

pub(super) fn tick_period() -> u32 {
    let shortest = if options().stress.is_some() {
        64
    } else {
        options().thresholds.full
    };
    1 << (shortest / 4).clamp(1, MAX_TICK_PERIOD).ilog2()
}

/// The interpreter is about to run a method whose calls have passed their limit.
pub fn method_is_hot(thread: &Thread, method: MethodRef) {
    let is_eager = options().mode == Mode::Compiled;
    let task = with_record(method, |record| {
        let (calls, back_edges) = record.counts();
        let warm = record.thresholds.quick;
        if !is_eager && calls <= warm && back_edges / ITERATIONS_PER_CALL < warm {
            record.ask_after(warm - calls);
            return None;
        }
        Profile::of(&method);
        let is_settled = record.quick == Status::Refused && record.full == Status::Refused;
        record.ask_after(if is_settled { u32::MAX } else { warm });
        match record.quick {
            Status::Refused => record.request_full_if_due(),
            _ => record.request(Tier::Quick, None),
        }
    });
    compiler::submit(thread, task);
}

/// The interpreter is at the head of a loop, in a method whose back edges have passed their limit.
/// Gives the method's result if compiled code has finished it.
pub fn loop_is_hot(thread: &Thread, frame: Frame) -> Result<Option<u64>> {
    let (method, bci) = (frame.method(), frame.bci());
    Profile::of(&method);
    let (mut code, task) = with_record(method, |record| {
        let sample = LOOP_SAMPLE.min(record.thresholds.osr / 4).max(1);
        let limit = record.counts().1.saturating_add(sample - 1);
        method.counters.back_edge_limit.store(limit, Relaxed);
        if record.quick == Status::Missing {
            record.ask_after(0);
        }
        record.heat_loop(bci, sample)
    });
    if task.is_some() {
        compiler::submit(thread, task);
        code = with_record(method, |record| record.heat_loop(bci, 0).0);
    }
    match code {
        Some(code) if !thread.is_near_stack_limit() => calls::enter_loop(thread, frame, code),
        _ => Ok(None),
    }
}

/// Profiling code reports that a counter has gone up by a period. Returns whether the frame should
/// go back to the interpreter, to enter better code for its loop from there.
pub(super) fn tick(thread: &Thread, frame: &CompiledFrame, counter: u32) -> bool {
    let (method, at) = (frame.code.method, frame.innermost());
    let is_own_loop =
        counter == method.counters.back_edges.as_ptr() as u32 && frame.activations().count() == 1;
    let (code, task) = with_record(method, |record| match record.full {
        Status::Missing => (None, record.request_full_if_due()),
        Status::Ready(_) if is_own_loop && frame.code.tier == Tier::Quick => {
            record.heat_loop(at.bci, tick_period())
        }
        _ => (None, None),
    });
    compiler::submit(thread, task);
    if code.is_some() {
        method.counters.back_edge_limit.store(0, Relaxed);
    }
    code.is_some()
}

/// Records how a task ended.
pub(super) fn settle(task: &Task, status: Status) {
    with_record(task.method, |record| {
        *record.status(task.tier, task.osr_bci) = status;
        record.publish();
    });
}

/// Stops new calls from entering `code`. Returns whether they still did.
pub(super) fn retire(code: CodeRef) -> bool {
    with_record(code.method, |record| {
        let status = record.status(code.tier, code.osr_bci);
        if *status != Status::Ready(code) {
            return false;
        }
        *status = Status::Missing;
        record.retirements += 1;
        let Thresholds { quick, full, osr } = record.thresholds;
        let retirements = record.retirements;
        let delay = |threshold: u32| (threshold / RETRY_DIVISOR).saturating_mul(retirements);
        let (calls, back_edges) = record.counts();
        match code.osr_bci {
            Some(bci) => record.loops.entry(bci).or_default().heat = osr.saturating_sub(delay(osr)),
            None if code.tier == Tier::Full => {
                record.full_due = (
                    calls.saturating_add(delay(full)),
                    back_edges.saturating_add(delay(osr)),
                );
            }
            None => {}
        }
        record.ask_after(delay(quick));
        record.publish();
        true
    })
}
