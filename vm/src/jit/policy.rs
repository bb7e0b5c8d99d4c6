//! Tiering: which code each method runs, and when it gets better code.
//!
//! A warm method gets a profile and `quick` code, which goes on profiling. A hot one gets `full`
//! code. A loop that stays hot within one call gets code of its own at each tier, which the
//! interpreter enters at the loop's head; `quick` code first hands its frame back for that. Code
//! that has lost a bet is retired, and the method profiles a little longer each time before it is
//! recompiled.

use std::sync::atomic::Ordering::{Relaxed, Release};

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::cache::{Code, CodeRef};
use super::economy::{self, hot_after, tick_period, warm_after};
use super::frames::CompiledFrame;
use super::queue::Task;
use super::{calls, compiler, contexts, entries, options, sweep};
use crate::memory::Condemned;
use crate::memory::layout::initial_entry;
use crate::metadata::MethodRef;
use crate::metadata::profile::Profile;
use crate::options::{EAGERNESS, ITERATIONS_PER_CALL, Mode, Thresholds, Tier};
use crate::thread::{Frame, Thread};
use crate::throw::Result;

/// The interpreter reports one in this many iterations of a warm method's loops. It is prime, so
/// that loops which take turns are all seen.
const LOOP_SAMPLE: u32 = 61;
/// After a lost bet, a method profiles for this fraction of the time that it first did.
const RETRY_DIVISOR: u32 = 10;
/// A loop gets `quick` code after this fraction of the iterations that earn it `full` code.
const QUICK_LOOP_DIVISOR: u32 = 5;
/// Only if it goes round this often for each call of its method.
const LONG_LOOP: u32 = 100;
/// Samples may have a method compiled this many times.
const MOST_REVISIONS: u32 = 8;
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

impl Status {
    fn code(self) -> Option<CodeRef> {
        match self {
            Self::Ready(code) => Some(code),
            _ => None,
        }
    }
}

#[derive(Default)]
struct Loop {
    /// Its iterations since its last `full` code was retired.
    heat: u32,
    /// By tier.
    code: [Status; 2],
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
    revisions: Revisions,
}

/// The compilations of a method that samples have asked for.
#[derive(Default)]
struct Revisions {
    count: u32,
    is_pending: bool,
    /// The latest batch of samples that its code knows of.
    batch: u32,
}

fn counts(method: MethodRef) -> (u32, u32) {
    let counters = method.counters.get();
    (
        counters.invocations.load(Relaxed),
        counters.back_edges.load(Relaxed),
    )
}

/// Has the interpreter ask again after this many more calls.
fn ask_after(method: MethodRef, calls: u32) {
    let limit = counts(method).0.saturating_add(calls);
    method.counters.invocation_limit.store(limit, Relaxed);
}

fn with_record<R>(method: MethodRef, work: impl FnOnce(&mut Record) -> R) -> R {
    work(RECORDS.lock().entry(method).or_insert_with(|| {
        economy::count_warm_method();
        let thresholds = economy::given(method);
        Record {
            method,
            thresholds,
            // Code that it has already comes from the boot image.
            quick: Code::entered_by(method).map_or(Status::Missing, Status::Ready),
            full: Status::Missing,
            loops: FxHashMap::default(),
            full_due: (hot_after(thresholds.full), hot_after(thresholds.osr)),
            retirements: 0,
            revisions: Revisions::default(),
        }
    }))
}

impl Record {
    fn status(&mut self, tier: Tier, osr_bci: Option<u32>) -> &mut Status {
        match (tier, osr_bci) {
            (_, Some(bci)) => &mut self.loops.entry(bci).or_default().code[tier as usize],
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
            is_revision: false,
        })
    }

    fn request_full_if_due(&mut self) -> Option<Task> {
        let (calls, back_edges) = counts(self.method);
        let is_due = calls >= self.full_due.0 || back_edges >= self.full_due.1;
        is_due.then(|| self.request(Tier::Full, None)).flatten()
    }

    /// Counts iterations of the loop at `bci`. Gives a task for code of at least this tier, if due.
    fn heat_loop(&mut self, bci: u32, iterations: u32, least: Tier) -> Option<Task> {
        let mut statuses = self.loops.values().flat_map(|other| other.code);
        let is_busy = statuses.any(|status| status == Status::Queued);
        let heated = self.loops.entry(bci).or_default();
        heated.heat = heated.heat.saturating_add(iterations);
        let ([_, full], heat, hot) = (heated.code, heated.heat, self.thresholds.osr);
        // A short loop is better served by code for the whole method, at its next call.
        let is_long = counts(self.method).0 <= 1 + heat / LONG_LOOP;
        match full {
            _ if is_busy => None,
            Status::Missing if heat >= hot_after(hot) => self.request(Tier::Full, Some(bci)),
            _ if least == Tier::Full => None,
            Status::Missing
                if (is_long || heat >= hot)
                    && heat >= warm_after(self.method, hot / QUICK_LOOP_DIVISOR) =>
            {
                self.request(Tier::Quick, Some(bci))
            }
            _ => None,
        }
    }

    fn loop_code(&self, bci: u32) -> Option<CodeRef> {
        let [quick, full] = self.loops.get(&bci)?.code;
        full.code().or(quick.code())
    }

    /// Has callers use the best code that there is.
    fn publish(&self) {
        let best = self.full.code().or(self.quick.code());
        let best = best.map(|code| code.start);
        let entry = best.or_else(|| entries::replacement(self.method));
        self.method
            .entry
            .store(entry.unwrap_or_else(initial_entry), Release);
        self.method.has_code.store(best.is_some(), Release);
    }
}

/// The interpreter is about to run a method whose calls have passed their limit.
pub fn method_is_hot(thread: &Thread, method: MethodRef) {
    let (usual, (calls, back_edges)) = (economy::given(method).quick, counts(method));
    let warm = warm_after(method, usual);
    let is_cold = calls <= warm && back_edges / ITERATIONS_PER_CALL < warm;
    if is_cold && options().mode != Mode::Compiled {
        // The run may turn out to be long meanwhile.
        return ask_after(method, (warm - calls).min(usual / EAGERNESS));
    }
    // Code that would have nothing to count may as well be final.
    let is_trivial = Profile::of(&method).is_empty() && !options().waits();
    let task = with_record(method, |record| {
        let is_settled = record.quick == Status::Refused && record.full == Status::Refused;
        ask_after(method, if is_settled { u32::MAX } else { warm });
        match record.quick {
            Status::Refused => record.request_full_if_due(),
            _ if is_trivial && record.full != Status::Refused => record.request(Tier::Full, None),
            _ => record.request(Tier::Quick, None),
        }
    });
    compiler::submit(thread, task);
}

/// The interpreter is at the head of a loop, in a method whose back edges have passed their limit.
/// Gives the method's result if compiled code has finished it.
pub fn loop_is_hot(thread: &Thread, frame: Frame) -> Result<Option<u64>> {
    let (method, bci) = (frame.method(), frame.bci());
    let (Thresholds { quick, osr, .. }, back_edges) = (economy::given(method), counts(method).1);
    let sample = LOOP_SAMPLE.min(osr / 4).max(1);
    let limit = back_edges.saturating_add(sample - 1);
    method.counters.back_edge_limit.store(limit, Relaxed);
    let warm = warm_after(method, quick).saturating_mul(ITERATIONS_PER_CALL);
    if back_edges < warm.min(osr / 2) && options().mode != Mode::Compiled {
        return Ok(None);
    }
    Profile::of(&method);
    let (mut code, task) = with_record(method, |record| {
        if record.quick == Status::Missing {
            ask_after(method, 0);
        }
        let task = record.heat_loop(bci, sample, Tier::Quick);
        (record.loop_code(bci), task)
    });
    if task.is_some() {
        compiler::submit(thread, task);
        code = with_record(method, |record| record.loop_code(bci));
    }
    match code {
        Some(code) if !thread.is_near_stack_limit() => calls::enter_loop(thread, frame, code),
        _ => Ok(None),
    }
}

/// Profiling code reports that a counter has gone up by a period. Returns whether the frame should
/// go back to the interpreter, to enter better code for its loop from there.
pub(super) fn tick(thread: &Thread, frame: &CompiledFrame, counter: u32) -> bool {
    let (running, method) = (frame.code, frame.code.method);
    let is_own_loop = counter == method.counters.back_edges.as_ptr() as u32
        && running.tier == Tier::Quick
        && frame.activations().count() == 1;
    let (is_outdone, task) = with_record(method, |record| {
        if running.osr_bci.is_none() && record.full == Status::Missing {
            return (false, record.request_full_if_due());
        }
        if !is_own_loop || running.osr_bci.is_none() && record.full.code().is_none() {
            return (false, None);
        }
        let bci = frame.innermost().bci;
        let task = record.heat_loop(bci, tick_period(), Tier::Full);
        let best = record.loop_code(bci);
        (best.is_some_and(|code| code.tier == Tier::Full), task)
    });
    compiler::submit(thread, task);
    if is_outdone {
        method.counters.back_edge_limit.store(0, Relaxed);
    }
    is_outdone
}

/// A task for `full` code of a method or a loop, unless it has code that knows what the samples had
/// shown by batch number `needed`. The present batch is `now`.
pub(super) fn revise(
    method: MethodRef,
    osr_bci: Option<u32>,
    needed: u32,
    now: u32,
) -> Option<Task> {
    with_record(method, |record| {
        let Revisions {
            count,
            is_pending,
            batch,
        } = record.revisions;
        if is_pending || batch >= needed || count == MOST_REVISIONS {
            return None;
        }
        match record.status(Tier::Full, osr_bci) {
            Status::Queued | Status::Refused => return None,
            status @ Status::Missing => *status = Status::Queued,
            Status::Ready(_) => {}
        }
        record.revisions = Revisions {
            count: count + 1,
            is_pending: true,
            batch: now,
        };
        Some(Task {
            method,
            tier: Tier::Full,
            osr_bci,
            is_revision: true,
        })
    })
}

/// Whether this is a loop's `full` code that newer code has replaced.
pub(super) fn is_revised_loop(code: CodeRef) -> bool {
    let newest = |record: &mut Record| record.status(Tier::Full, code.osr_bci).code();
    code.osr_bci.is_some()
        && code.tier == Tier::Full
        && with_record(code.method, newest).is_some_and(|newest| newest != code)
}

/// Records how a task ended. Code that there is stays, unless the task made newer.
pub(super) fn settle(task: &Task, status: Status) {
    with_record(task.method, |record| {
        record.revisions.is_pending &= !task.is_revision;
        let present = record.status(task.tier, task.osr_bci);
        let older = present.code();
        if older.is_none() || status.code().is_some() {
            *present = status;
            record.publish();
            older.into_iter().for_each(sweep::discard);
        }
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
        // A method that only samples found hot needs them to get code again.
        if std::mem::take(&mut record.revisions.batch) != 0 {
            contexts::hasten();
        }
        let Thresholds { quick, full, osr } = record.thresholds;
        let (full, osr) = (hot_after(full), hot_after(osr));
        let retirements = record.retirements;
        let delay = |threshold: u32| (threshold / RETRY_DIVISOR).saturating_mul(retirements);
        let (calls, back_edges) = counts(code.method);
        match code.osr_bci {
            _ if code.tier == Tier::Quick => {}
            Some(bci) => record.loops.entry(bci).or_default().heat = osr.saturating_sub(delay(osr)),
            None => {
                record.full_due = (
                    calls.saturating_add(delay(full)),
                    back_edges.saturating_add(delay(osr)),
                );
            }
        }
        ask_after(code.method, delay(quick));
        record.publish();
        sweep::discard(code);
        true
    })
}

pub(super) fn forget(dead: &Condemned) {
    RECORDS.lock().retain(|&method, _| !dead.holds(method));
}
