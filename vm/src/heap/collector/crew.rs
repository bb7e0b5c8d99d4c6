//! Threads that share a long collection.
//!
//! Every collection starts on one thread. Only one that outlasts [`SOLO_BYTES`] calls for more, so
//! the short ones, which are most, pay nothing for threads or atomic instructions.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::{Condvar, Mutex};

use crate::phase::Phase;
use crate::{options, os};

/// Tracing this much takes a few milliseconds, which repays starting threads and waiting for them.
pub(super) const SOLO_BYTES: usize = 2 << 20;
const MAX_THREADS: usize = 8;
const STACK_SIZE: usize = 256 << 10;

pub(super) fn size() -> usize {
    // A run that must repeat has its objects in the same places each time.
    match options::current().is_repeatable() {
        true => 1,
        false => os::processors().min(MAX_THREADS),
    }
}

/// Runs `work` on this thread and on as many more as the system grants, up to [`size`] in all.
pub(super) fn run<R: Send>(work: impl Fn() -> R + Sync) -> Vec<R> {
    std::thread::scope(|scope| {
        let start = |_| {
            let builder = std::thread::Builder::new().name("jitra collector".into());
            let help = || {
                let _phase = Phase::Collecting.enter();
                work()
            };
            builder
                .stack_size(STACK_SIZE)
                .spawn_scoped(scope, help)
                .ok()
        };
        let helpers: Vec<_> = (1..size()).map_while(start).collect();
        let own = work();
        let joined = helpers.into_iter().map(|helper| helper.join());
        let results =
            joined.map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        results.chain([own]).collect()
    })
}

/// Batches of work, which those who have much give up for those who have none.
pub(super) struct Pool<T> {
    state: Mutex<State<T>>,
    changed: Condvar,
    is_wanted: AtomicBool,
}

struct State<T> {
    batches: Vec<T>,
    /// How many threads are working on a batch, and so may yet give one.
    busy: usize,
}

impl<T> Pool<T> {
    pub fn new(batches: Vec<T>) -> Self {
        Self {
            state: Mutex::new(State { batches, busy: 0 }),
            changed: Condvar::new(),
            is_wanted: AtomicBool::new(false),
        }
    }

    /// Works on batches until no thread has any left.
    pub fn serve(&self, mut work: impl FnMut(T)) {
        let mut state = self.state.lock();
        loop {
            if let Some(batch) = state.batches.pop() {
                state.busy += 1;
                parking_lot::MutexGuard::unlocked(&mut state, || work(batch));
                state.busy -= 1;
            } else if state.busy == 0 {
                self.changed.notify_all();
                return;
            } else {
                self.is_wanted.store(true, Relaxed);
                self.changed.wait(&mut state);
            }
        }
    }

    /// Gives up the older half of a stack if a thread is waiting. Those items tend to lead furthest.
    #[inline]
    pub fn share<I>(&self, stack: &mut Vec<I>, batch: impl FnOnce(Vec<I>) -> T) {
        // Less is done before another thread has woken.
        const LEAST_SHARED: usize = 4;
        if self.is_wanted.load(Relaxed) && stack.len() >= 2 * LEAST_SHARED {
            self.give(batch(stack.drain(..stack.len() / 2).collect()));
        }
    }

    #[cold]
    fn give(&self, batch: T) {
        let mut state = self.state.lock();
        state.batches.push(batch);
        self.is_wanted.store(false, Relaxed);
        self.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_item_of_a_tree_is_visited_once() {
        let pool = Pool::new(vec![vec![1_u64]]);
        let visit = || {
            let mut sum = 0;
            pool.serve(|mut stack: Vec<u64>| {
                while let Some(node) = stack.pop() {
                    sum += node;
                    stack.extend(
                        [2 * node, 2 * node + 1]
                            .into_iter()
                            .filter(|&child| child < 1 << 20),
                    );
                    pool.share(&mut stack, |half| half);
                }
            });
            sum
        };
        let total: u64 = std::thread::scope(|scope| {
            let threads = [(); 4].map(|()| scope.spawn(visit));
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap())
                .sum()
        });
        assert_eq!(total, (1..1 << 20).sum::<u64>());
    }
}
