//! Stopping every thread where its references are all known.
//!
//! A thread is either running, when it may touch the heap and must poll, or safe. To stop the
//! world, a thread takes the registry's lock, sets every poll word and waits until all are safe.
//! A thread that wants to run meanwhile sees its poll word and queues on that lock.
//!
//! Any other lock is of one of two sorts: never held across a safepoint, or always taken through
//! [`Thread::lock`]. A mix would let a running thread wait for a stopped one.

use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

use super::{Shared, Thread};

/// Every attached thread.
pub(super) static REGISTRY: Mutex<Vec<Shared>> = Mutex::new(Vec::new());

impl Thread {
    /// Lets a collection happen, if one is waiting.
    #[inline]
    pub fn safepoint(&self) {
        if self.poll.load(Relaxed) != 0 {
            self.wait_for_the_world();
        }
    }

    /// Runs `work` as a safe thread. It must not touch objects or handles.
    #[inline]
    pub fn blocking<R>(&self, work: impl FnOnce() -> R) -> R {
        self.become_safe();
        let result = work();
        self.become_running();
        result
    }

    /// Takes a lock that others may hold across safepoints.
    pub fn lock<'a, T>(&self, mutex: &'a Mutex<T>) -> MutexGuard<'a, T> {
        mutex
            .try_lock()
            .unwrap_or_else(|| self.blocking(|| mutex.lock()))
    }

    #[inline]
    pub fn become_safe(&self) {
        if self.critical_sections.get() == 0 {
            self.is_safe.store(true, Release);
        }
    }

    #[inline]
    pub fn become_running(&self) {
        self.is_safe.store(false, SeqCst);
        if self.poll.load(SeqCst) != 0 {
            self.wait_for_the_world();
        }
    }

    pub fn is_safe(&self) -> bool {
        self.is_safe.load(Relaxed)
    }

    #[cold]
    fn wait_for_the_world(&self) {
        if self.critical_sections.get() == 0 {
            self.is_safe.store(true, Release);
            let _registry = REGISTRY.lock();
            self.is_safe.store(false, SeqCst);
        }
    }
}

/// Runs `work` on all threads, this one included, while no other is running.
pub fn stop_the_world<R>(thread: &Thread, work: impl FnOnce(&[&Thread]) -> R) -> R {
    let registry = thread.lock(&REGISTRY);
    let threads: Vec<&Thread> = registry.iter().map(|shared| shared.0).collect();
    let others = || {
        threads
            .iter()
            .filter(|&&other| !std::ptr::eq(other, thread))
    };
    for other in others() {
        other.poll.store(u32::MAX, SeqCst);
        other.call_limit.store(usize::MAX, SeqCst);
    }
    for other in others() {
        for attempt in (0_u64..).take_while(|_| !other.is_safe.load(SeqCst)) {
            match attempt {
                0..200 => std::hint::spin_loop(),
                200..400 => std::thread::yield_now(),
                _ => std::thread::sleep(Duration::from_micros(50)),
            }
        }
    }
    let result = work(&threads);
    others().for_each(|other| other.poll.store(0, SeqCst));
    // A fair release keeps a thread that collects in a loop from starving the rest.
    MutexGuard::unlock_fair(registry);
    result
}
