//! Sleeping, parking and interrupts.

use std::time::Instant;

use super::{Thread, thread_fields};
use crate::known;
use crate::metadata::FieldOffset;
use crate::object::Handle;
use crate::throw::{INTERRUPTED, Result};

/// The values of `Thread.threadStatus`: JVMTI's state bits.
#[derive(Clone, Copy)]
pub enum Status {
    Terminated = 0x002,
    Runnable = 0x005,
    Sleeping = 0x0e1,
    Wait = 0x191,
    TimedWait = 0x1a1,
    Parked = 0x291,
    TimedPark = 0x2a1,
    Blocked = 0x401,
}

pub fn set_status(thread: &Thread, status: Status) {
    if let Some(object) = thread.object.get() {
        thread_fields(object).set(known::THREAD_STATUS.offset(), status as i32);
    }
}

/// [`Thread::blocking`], with a status for `Thread.getState` to report meanwhile.
pub(super) fn block_as<R>(thread: &Thread, status: Status, wait: impl FnOnce() -> R) -> R {
    let mut counts = thread.block_counts.get();
    let count = &mut counts[usize::from(!matches!(status, Status::Blocked))];
    *count = count.wrapping_add(1);
    thread.block_counts.set(counts);
    set_status(thread, status);
    let result = thread.blocking(wait);
    set_status(thread, Status::Runnable);
    result
}

fn is_interrupted(thread: &Thread) -> bool {
    let object = thread.object.get();
    object.is_some_and(|object| object.get::<u8>(known::THREAD_INTERRUPTED.offset()) != 0)
}

/// Turns a pending interrupt into `InterruptedException`.
pub(super) fn check_interrupt(thread: &Thread, message: Option<&str>) -> Result<()> {
    match thread.java_thread() {
        Some(object) if is_interrupted(thread) => {
            object.set(&known::THREAD_INTERRUPTED, 0_u8);
            Err(message.map_or_else(|| INTERRUPTED.bare(), |message| INTERRUPTED.with(message)))
        }
        _ => Ok(()),
    }
}

/// Waits until `condition` fails, the deadline passes or the thread is interrupted.
pub(super) fn wait_while(
    thread: &Thread,
    status: Status,
    deadline: Option<Instant>,
    condition: impl Fn() -> bool,
) {
    while condition() && !is_interrupted(thread) {
        if !block_as(thread, status, || thread.wake.wait(deadline)) {
            return;
        }
    }
}

pub fn sleep(thread: &Thread, deadline: Option<Instant>) -> Result<()> {
    wait_while(thread, Status::Sleeping, deadline, || true);
    check_interrupt(thread, Some("sleep interrupted"))
}

pub fn park(thread: &Thread, deadline: Option<Instant>) {
    if !thread.permit.take() && !is_interrupted(thread) {
        let status = if deadline.is_some() {
            Status::TimedPark
        } else {
            Status::Parked
        };
        block_as(thread, status, || thread.permit.wait(deadline));
    }
}

pub fn unpark(java_thread: Handle) {
    if let Some(target) = super::registry::of(java_thread) {
        target.0.permit.signal();
    }
}

/// Wakes a thread whose `interrupted` field the library has set.
pub fn interrupt(java_thread: Handle) {
    if let Some(target) = super::registry::of(java_thread) {
        target.0.permit.signal();
        target.0.wake.signal();
    }
}
