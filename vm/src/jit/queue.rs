//! The tasks that wait for a compiler thread.
//!
//! Queued methods go on counting. The one that gains most for its cost goes first, and one that
//! has stopped running, say because its caller has inlined it, is dropped.

use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::Tier;
use super::policy::{self, Status};
use crate::memory::Condemned;
use crate::metadata::MethodRef;

/// Comparing more tasks than this would take as long as compiling one.
const MAX_CANDIDATES: usize = 128;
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
}

/// Urgent tasks gain most for their time. Then loops, as a thread is stuck in each.
static QUEUES: Mutex<[Vec<Entry>; 3]> = Mutex::new([const { Vec::new() }; 3]);
static WAITING: Condvar = Condvar::new();

impl Entry {
    /// How fast it would pay for itself, or `None` if it has stopped running.
    fn worth(&mut self, now: Instant) -> Option<f32> {
        let (method, elapsed) = (self.task.method, now - self.since);
        let runs = policy::heat(method).saturating_sub(self.heat);
        if elapsed > WINDOW && self.waiter.is_none() {
            if runs == 0 {
                return None;
            }
            self.since += elapsed / 2;
            self.heat += runs.div_ceil(2);
        }
        let pace = (runs as f32 + 1.0) / (elapsed + WINDOW / 16).as_secs_f32();
        let size = method.bytecode().len() as f32;
        Some(pace * size / (size + FIXED_COST))
    }
}

/// Returns how many tasks are waiting.
pub(super) fn push(task: Task, waiter: Option<Sender<()>>) -> usize {
    let rank = match task.osr_bci {
        _ if task.is_urgent() => 0,
        Some(_) => 1,
        None => 2,
    };
    let entry = Entry {
        task,
        waiter,
        since: Instant::now(),
        heat: policy::heat(task.method),
    };
    let mut queues = QUEUES.lock();
    queues[rank].push(entry);
    let waiting = queues.iter().map(Vec::len).sum();
    drop(queues);
    WAITING.notify_one();
    waiting
}

fn take_best(queue: &mut Vec<Entry>) -> Option<Entry> {
    let now = (!queue.is_empty()).then(Instant::now)?;
    let (mut best, mut index) = (None, 0);
    while index < queue.len().min(MAX_CANDIDATES) {
        let Some(worth) = queue[index].worth(now) else {
            // If it runs again, it will ask again.
            policy::settle(&queue.swap_remove(index).task, Status::Missing);
            continue;
        };
        if best.is_none_or(|(_, most)| worth > most) {
            best = Some((index, worth));
        }
        index += 1;
    }
    best.map(|(index, _)| queue.swap_remove(index))
}

pub(super) fn take_urgent() -> Option<Entry> {
    take_best(&mut QUEUES.lock()[0])
}

pub(super) fn take_any() -> Option<Entry> {
    QUEUES.lock().iter_mut().find_map(take_best)
}

pub(super) fn wait_for_any() {
    WAITING.wait_while(&mut QUEUES.lock(), |queues| {
        queues.iter().all(Vec::is_empty)
    });
}

pub(super) fn forget(dead: &Condemned) {
    for queue in QUEUES.lock().iter_mut() {
        queue.retain(|entry| !dead.holds(entry.task.method));
    }
}
