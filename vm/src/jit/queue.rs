//! The tasks that wait for a compiler thread.
//!
//! Queued methods go on counting. The one that gains most for its cost goes first, and one that
//! has stopped running, say because its caller has inlined it, is dropped.

use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::economy;
use super::policy::{self, Status};
use crate::memory::Condemned;
use crate::metadata::MethodRef;
use crate::options::Tier;

/// Ranking reads counters that the program is writing, so it is done only after this long, and
/// after a little longer for each task.
const RANKING_PERIOD: Duration = Duration::from_millis(1);
const PERIOD_PER_TASK: Duration = Duration::from_micros(4);
/// A method's pace is taken over at most this long.
const WINDOW: Duration = Duration::from_millis(10);
/// What every compilation costs, as a length of bytecode.
const FIXED_COST: f32 = 24.0;
/// Leaving the interpreter gains this many times more, for each run and for its cost, than leaving
/// `quick` code.
const URGENCY: f32 = 250.0;

#[derive(Clone, Copy)]
pub(super) struct Task {
    pub method: MethodRef,
    pub tier: Tier,
    pub osr_bci: Option<u32>,
    /// Whether samples asked for it. Its method's counters may stand still, though it is hot.
    pub is_revision: bool,
}

impl Task {
    /// Whether it is cheap, and takes a method out of the interpreter.
    pub fn is_urgent(&self) -> bool {
        let profile = self.method.counters.profile.get();
        self.tier == Tier::Quick || profile.is_some_and(|profile| profile.is_empty())
    }
}

pub(super) struct Entry {
    pub task: Task,
    /// Its closing wakes the thread that waits for the task.
    waiter: Option<Sender<()>>,
    /// A recent time, and the method's heat then.
    since: Instant,
    heat: u32,
    /// As of the last ranking.
    pub worth: f32,
    /// What each run gains, for the cost of the task.
    efficiency: f32,
}

struct Queue {
    /// The best is last.
    ranked: Vec<Entry>,
    unranked: Vec<Entry>,
    next_ranking: Option<Instant>,
}

/// The urgent tasks, which can go between the passes of others, and those others.
static QUEUES: Mutex<[Queue; 2]> = Mutex::new([Queue::EMPTY; 2]);
static WAITING: Condvar = Condvar::new();

impl Entry {
    /// Works out how fast it would pay for itself. Says whether its method is still running.
    fn appraise(&mut self, now: Instant) -> bool {
        let elapsed = now - self.since;
        let runs = economy::heat(self.task.method).saturating_sub(self.heat);
        let pace = (runs as f32 + 1.0) / (elapsed + WINDOW / 16).as_secs_f32();
        self.worth = pace * self.efficiency;
        if elapsed > WINDOW {
            self.since += elapsed / 2;
            self.heat += runs.div_ceil(2);
        }
        runs > 0 || elapsed <= WINDOW || self.waiter.is_some() || self.task.is_revision
    }
}

impl Queue {
    const EMPTY: Self = Self {
        ranked: Vec::new(),
        unranked: Vec::new(),
        next_ranking: None,
    };

    fn len(&self) -> usize {
        self.ranked.len() + self.unranked.len()
    }

    /// The worth of the best task, which is then the last of `ranked`.
    fn best(&mut self) -> Option<f32> {
        let now = (self.len() > 0).then(Instant::now)?;
        if self.ranked.is_empty() || Some(now) >= self.next_ranking {
            self.ranked.append(&mut self.unranked);
            // If a method runs again, it will ask again.
            for stopped in self.ranked.extract_if(.., |entry| !entry.appraise(now)) {
                policy::settle(&stopped.task, Status::Missing);
            }
            self.ranked.sort_by(|a, b| a.worth.total_cmp(&b.worth));
            self.next_ranking = Some(now + RANKING_PERIOD + PERIOD_PER_TASK * self.len() as u32);
        }
        Some(self.ranked.last()?.worth)
    }
}

/// Returns how many tasks are waiting.
pub(super) fn push(task: Task, waiter: Option<Sender<()>>) -> usize {
    let (rank, gain) = if task.is_urgent() {
        (0, URGENCY)
    } else {
        (1, 1.0)
    };
    let size = task.method.bytecode().len() as f32;
    let entry = Entry {
        task,
        waiter,
        since: Instant::now(),
        heat: economy::heat(task.method),
        worth: 0.0,
        efficiency: gain * size / (size + FIXED_COST),
    };
    let mut queues = QUEUES.lock();
    queues[rank].unranked.push(entry);
    let waiting = queues.iter().map(Queue::len).sum();
    drop(queues);
    WAITING.notify_one();
    waiting
}

pub(super) fn len() -> usize {
    QUEUES.lock().iter().map(Queue::len).sum()
}

/// An urgent task that is worth more than this.
pub(super) fn take_urgent(least: f32) -> Option<Entry> {
    let [urgent, _] = &mut *QUEUES.lock();
    (urgent.best()? > least).then(|| urgent.ranked.pop())?
}

pub(super) fn take_any() -> Option<Entry> {
    let [urgent, other] = &mut *QUEUES.lock();
    let better = if urgent.best() >= other.best() {
        urgent
    } else {
        other
    };
    better.ranked.pop()
}

pub(super) fn wait_for_any() {
    WAITING.wait_while(&mut QUEUES.lock(), |queues| {
        queues.iter().all(|queue| queue.len() == 0)
    });
}

pub(super) fn forget(dead: &Condemned) {
    for queue in QUEUES.lock().iter_mut() {
        for entries in [&mut queue.ranked, &mut queue.unranked] {
            entries.retain(|entry| !dead.holds(entry.task.method));
        }
    }
}
