//! The tasks that wait for a compiler thread.
//!
//! Queued methods go on counting. The one that gains most for its cost goes first, and one that
//! has stopped running, say because its caller has inlined it, is dropped.

use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::policy::{self, Status};
use super::{Tier, economy};
use crate::memory::Condemned;
use crate::metadata::MethodRef;

/// Ranking reads counters that the program is writing, so it is done only after this long, and
/// after a little longer for each task.
const RANKING_PERIOD: Duration = Duration::from_millis(1);
const PERIOD_PER_TASK: Duration = Duration::from_micros(4);
/// A method's pace is taken over at most this long.
const WINDOW: Duration = Duration::from_millis(10);
/// What every compilation costs, as a length of bytecode.
const FIXED_COST: f32 = 24.0;

#[derive(Clone, Copy)]
pub(super) struct Task {
    pub method: MethodRef,
    pub tier: Tier,
    pub osr_bci: Option<u32>,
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
    worth: f32,
    /// The share of its cost that grows with its gain.
    efficiency: f32,
}

struct Queue {
    /// The best is last.
    ranked: Vec<Entry>,
    unranked: Vec<Entry>,
    next_ranking: Option<Instant>,
}

/// Urgent tasks gain most for their time. Then loops, as a thread is stuck in each.
static QUEUES: Mutex<[Queue; 3]> = Mutex::new([Queue::EMPTY; 3]);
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
        runs > 0 || elapsed <= WINDOW || self.waiter.is_some()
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

    fn take_best(&mut self) -> Option<Entry> {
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
        self.ranked.pop()
    }
}

/// Returns how many tasks are waiting.
pub(super) fn push(task: Task, waiter: Option<Sender<()>>) -> usize {
    let rank = match task.osr_bci {
        _ if task.is_urgent() => 0,
        Some(_) => 1,
        None => 2,
    };
    let size = task.method.bytecode().len() as f32;
    let entry = Entry {
        task,
        waiter,
        since: Instant::now(),
        heat: economy::heat(task.method),
        worth: 0.0,
        efficiency: size / (size + FIXED_COST),
    };
    let mut queues = QUEUES.lock();
    queues[rank].unranked.push(entry);
    let waiting = queues.iter().map(Queue::len).sum();
    drop(queues);
    WAITING.notify_one();
    waiting
}

pub(super) fn take_urgent() -> Option<Entry> {
    QUEUES.lock()[0].take_best()
}

pub(super) fn take_any() -> Option<Entry> {
    QUEUES.lock().iter_mut().find_map(Queue::take_best)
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
