//! Object locks.
//!
//! An uncontended lock is two bits of the header and an entry on its owner's lock stack. Under
//! contention, or for `wait`, it inflates to a `Monitor` in a table. A contender cannot tell who
//! holds a fast lock, so it records an anonymous owner, and the holder claims the monitor when it
//! next meets it. Collections deflate idle monitors.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::time::Instant;

use parking_lot::{Condvar, Mutex};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::waiting::{self, Status};
use super::{LOCK_STACK_SIZE, Shared, Thread};
use crate::object::mark::{INFLATED, LOCK_MASK, LOCKED, UNLOCKED};
use crate::object::{Handle, Object, Visitor};
use crate::throw::{ILLEGAL_MONITOR_STATE, Result};

const NOBODY: u32 = 0;
const ANONYMOUS: u32 = u32::MAX;
/// Most locks are held briefly, so spinning this often beats sleeping.
const SPINS: u32 = 100;
/// A monitor that one thread has taken this often in a row is worth a pause to deflate.
const DEFLATION_STREAK: u32 = 4096;

/// Never held across a safepoint.
static TABLE: Mutex<FxHashMap<Object, Arc<Monitor>>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

#[derive(Default)]
pub(super) struct Monitor {
    /// A thread's id.
    owner: AtomicU32,
    /// How often the owner has entered.
    entries: AtomicU32,
    /// The threads that sleep on `released`, or are about to.
    sleepers: AtomicU32,
    /// The threads in `Object.wait`. The lock also guards `released`.
    waiters: Mutex<VecDeque<Shared>>,
    released: Condvar,
    /// The latest owner, and how often in a row it has been.
    latest_owner: AtomicU32,
    streak: AtomicU32,
}

#[inline]
fn change_lock_bits(object: Object, from: u32, to: u32) -> bool {
    let change = |mark| (mark & LOCK_MASK == from).then_some(mark & !LOCK_MASK | to);
    object.mark().fetch_update(SeqCst, Relaxed, change).is_ok()
}

/// Locks the object. It may wait, so the object may have moved afterwards.
#[inline]
pub fn enter(thread: &Thread, object: Object) {
    if !try_fast_enter(thread, object) {
        enter_slowly(thread, object);
    }
}

#[inline]
fn try_fast_enter(thread: &Thread, object: Object) -> bool {
    let count = thread.fast_locks().len();
    let is_entered = count + 1 < LOCK_STACK_SIZE
        && (is_fast_locked(thread, object) || change_lock_bits(object, UNLOCKED, LOCKED));
    if is_entered {
        thread.lock_stack[count + 1].set(Some(object));
        thread.set_fast_lock_count(count + 1);
    }
    is_entered
}

#[cold]
fn enter_slowly(thread: &Thread, object: Object) {
    for _ in (0..SPINS).take_while(|_| object.mark().load(Relaxed) & LOCK_MASK != INFLATED) {
        std::hint::spin_loop();
        if try_fast_enter(thread, object) {
            return;
        }
    }
    let monitor = inflate(thread, object);
    if monitor.owner.load(Relaxed) == thread.id {
        monitor
            .entries
            .store(monitor.entries.load(Relaxed) + 1, Relaxed);
    } else if monitor.ends_streak(thread.id) {
        drop(monitor);
        thread.scope(|| {
            let object = thread.handle(object);
            super::stop_the_world(thread, deflate_idle);
            enter(thread, object.object());
        });
    } else {
        thread.awaited.set(Some(object));
        monitor.acquire(thread, 1);
    }
}

/// Unlocks the object. It never waits or collects.
#[inline]
pub fn exit(thread: &Thread, object: Object) -> Result<()> {
    let count = thread.fast_locks().len();
    if thread.lock_stack[count].get() == Some(object)
        && (thread.lock_stack[..count]
            .iter()
            .any(|entry| entry.get() == Some(object))
            || change_lock_bits(object, LOCKED, UNLOCKED))
    {
        thread.set_fast_lock_count(count - 1);
        return Ok(());
    }
    let monitor = owned(thread, object)?;
    match monitor.entries.load(Relaxed) {
        1 => monitor.release(),
        entries => monitor.entries.store(entries - 1, Relaxed),
    }
    Ok(())
}

pub fn is_held(thread: &Thread, object: Object) -> bool {
    is_fast_locked(thread, object)
        || object.mark().load(Acquire) & LOCK_MASK == INFLATED
            && inflate(thread, object).owner.load(Relaxed) == thread.id
}

/// The thread that holds the object's lock. The world must be stopped.
pub fn owner<'a>(object: Object, threads: &[&'a Thread]) -> Option<&'a Thread> {
    let id = TABLE
        .lock()
        .get(&object)
        .map(|monitor| monitor.owner.load(Relaxed));
    threads
        .iter()
        .copied()
        .find(|thread| id == Some(thread.id) || is_fast_locked(thread, object))
}

fn is_fast_locked(thread: &Thread, object: Object) -> bool {
    thread
        .fast_locks()
        .iter()
        .any(|entry| entry.get() == Some(object))
}

/// `Object.wait`.
pub fn wait(thread: &Thread, object: Handle, deadline: Option<Instant>) -> Result<()> {
    let monitor = owned(thread, object.object())?;
    waiting::check_interrupt(thread, None)?;
    let entries = monitor.entries.load(Relaxed);
    monitor.waiters.lock().push_back(thread.shared());
    thread.awaited.set(Some(object.object()));
    monitor.release();
    let is_this = |waiter: &Shared| waiter.0.id == thread.id;
    let is_waiting = || monitor.waiters.lock().iter().any(is_this);
    let status = if deadline.is_some() {
        Status::TimedWait
    } else {
        Status::Wait
    };
    waiting::wait_while(thread, status, deadline, is_waiting);
    let was_notified = {
        let mut waiters = monitor.waiters.lock();
        waiters
            .iter()
            .position(is_this)
            .and_then(|index| waiters.remove(index))
            .is_none()
    };
    monitor.acquire(thread, entries);
    // A notified thread returns normally, or the notification would be lost.
    if was_notified {
        Ok(())
    } else {
        waiting::check_interrupt(thread, None)
    }
}

/// Wakes at most `count` waiting threads.
pub fn notify(thread: &Thread, object: Handle, count: usize) -> Result<()> {
    let object = object.object();
    if is_fast_locked(thread, object) {
        // Waiters inflate, and a lock that has them is never taken the fast way.
        return Ok(());
    }
    let monitor = owned(thread, object)?;
    let mut waiters = monitor.waiters.lock();
    let count = count.min(waiters.len());
    waiters
        .drain(..count)
        .for_each(|waiter| waiter.0.wake.signal());
    Ok(())
}

fn owned(thread: &Thread, object: Object) -> Result<Arc<Monitor>> {
    let monitor = inflate(thread, object);
    if monitor.owner.load(Relaxed) != thread.id {
        return Err(ILLEGAL_MONITOR_STATE.with("current thread is not owner"));
    }
    Ok(monitor)
}

/// The object's monitor, made if need be, and claimed if this thread holds the fast lock.
fn inflate(thread: &Thread, object: Object) -> Arc<Monitor> {
    let mut last = thread.last_monitor.borrow_mut();
    let monitor = match &*last {
        Some((known, monitor)) if *known == object => monitor.clone(),
        _ => {
            let monitor = TABLE
                .lock()
                .entry(object)
                .or_insert_with(|| new_monitor(object))
                .clone();
            last.insert((object, monitor)).1.clone()
        }
    };
    if monitor.owner.load(Relaxed) == ANONYMOUS && is_fast_locked(thread, object) {
        let locks = thread.fast_locks();
        let others: Vec<_> = locks
            .iter()
            .map(|entry| entry.get())
            .filter(|&entry| entry != Some(object))
            .collect();
        locks
            .iter()
            .zip(&others)
            .for_each(|(entry, &other)| entry.set(other));
        thread.set_fast_lock_count(others.len());
        monitor
            .entries
            .store((locks.len() - others.len()) as u32, Relaxed);
        monitor.owner.store(thread.id, Release);
    }
    monitor
}

fn new_monitor(object: Object) -> Arc<Monitor> {
    let old = object
        .mark()
        .update(SeqCst, Relaxed, |mark| mark & !LOCK_MASK | INFLATED);
    let owner = if old & LOCK_MASK == LOCKED {
        ANONYMOUS
    } else {
        NOBODY
    };
    Arc::new(Monitor {
        owner: owner.into(),
        ..Monitor::default()
    })
}

impl Monitor {
    /// Counts an attempt to enter. Says whether the contention or the waiting seems to be over.
    fn ends_streak(&self, id: u32) -> bool {
        let is_alone = self.latest_owner.load(Relaxed) == id && self.sleepers.load(Relaxed) == 0;
        let streak = if is_alone {
            self.streak.load(Relaxed) + 1
        } else {
            0
        };
        self.latest_owner.store(id, Relaxed);
        self.streak.store(streak % DEFLATION_STREAK, Relaxed);
        streak == DEFLATION_STREAK && self.waiters.lock().is_empty()
    }

    fn try_acquire(&self, id: u32) -> bool {
        self.owner.load(SeqCst) == NOBODY
            && self
                .owner
                .compare_exchange(NOBODY, id, SeqCst, Relaxed)
                .is_ok()
    }

    fn acquire(&self, thread: &Thread, entries: u32) {
        let spin = |_| {
            std::hint::spin_loop();
            self.try_acquire(thread.id)
        };
        if !self.try_acquire(thread.id) && !(0..SPINS).any(spin) {
            waiting::block_as(thread, Status::Blocked, || {
                let mut lock = self.waiters.lock();
                self.sleepers.fetch_add(1, SeqCst);
                while !self.try_acquire(thread.id) {
                    self.released.wait(&mut lock);
                }
                self.sleepers.fetch_sub(1, SeqCst);
            });
        }
        thread.awaited.set(None);
        self.entries.store(entries, Relaxed);
    }

    fn release(&self) {
        self.owner.store(NOBODY, SeqCst);
        if self.sleepers.load(SeqCst) != 0 {
            let _lock = self.waiters.lock();
            self.released.notify_one();
        }
    }
}

/// Returns the locks that nobody holds or waits for to their headers. The world must be stopped.
pub fn deflate_idle(threads: &[&Thread]) {
    threads
        .iter()
        .for_each(|thread| drop(thread.last_monitor.take()));
    TABLE.lock().retain(|&object, monitor| {
        let is_idle = Arc::strong_count(monitor) == 1 && monitor.owner.load(Relaxed) == NOBODY;
        !(is_idle && change_lock_bits(object, INFLATED, UNLOCKED))
    });
}

/// Keeps the objects of the remaining monitors alive, and follows them as they move.
pub fn visit_roots(visit: &mut Visitor) {
    let mut table = TABLE.lock();
    *table = table
        .drain()
        .map(|(object, monitor)| (visit(object), monitor))
        .collect();
}
