//! What every thread is doing at one instant, for thread dumps and management beans.

use std::fmt::Write;
use std::sync::atomic::Ordering::Relaxed;

use super::{backtrace, lifecycle};
use crate::heap::strings;
use crate::known;
use crate::metadata::FieldOffset;
use crate::object::Handle;
use crate::thread::stack::Activation;
use crate::thread::waiting::Status;
use crate::thread::{Thread, monitor, stop_the_world, thread_fields};

/// One Java thread. The handles belong to the thread that took the snapshot.
pub struct Snapshot {
    pub object: Handle,
    pub id: i64,
    /// A [`Status`].
    pub status: i32,
    /// What it is locking, waiting on or parked for.
    pub blocker: Option<Handle>,
    /// The thread that holds the blocker.
    pub owner: Option<Handle>,
    /// How often it has blocked, and how often waited.
    pub counts: [u32; 2],
    pub cpu_clock: libc::clockid_t,
    pub frames: Vec<Activation>,
}

fn is_parked(status: i32) -> bool {
    status == Status::Parked as i32 || status == Status::TimedPark as i32
}

pub fn take(thread: &Thread) -> Vec<Snapshot> {
    let of = |other: &Thread, threads: &[&Thread]| {
        let object = thread.handle(other.object.get()?);
        let status = thread_fields(object.object()).get(known::THREAD_STATUS.offset());
        let (blocker, owner);
        if is_parked(status) {
            blocker = object.reference(thread, &known::THREAD_PARK_BLOCKER);
            let lock = blocker.filter(|blocker| known::SYNCHRONIZER.includes(blocker.class()));
            owner = lock.and_then(|lock| lock.reference(thread, &known::SYNCHRONIZER_OWNER));
        } else {
            blocker = other.awaited.get().map(|object| thread.handle(object));
            let holder = blocker.and_then(|blocker| monitor::owner(blocker.object(), threads));
            owner = holder
                .and_then(|holder| holder.object.get())
                .map(|object| thread.handle(object));
        }
        Some(Snapshot {
            object,
            id: object.get(&known::THREAD_ID),
            status,
            blocker,
            owner,
            counts: other.block_counts.get(),
            cpu_clock: other.cpu_clock.load(Relaxed),
            frames: backtrace::visible(thread, other),
        })
    };
    stop_the_world(thread, |threads| {
        threads
            .iter()
            .filter_map(|other| of(other, threads))
            .filter(|snapshot| !lifecycle::is_virtual(snapshot.object))
            .collect()
    })
}

/// The threads that wait for each other in a cycle.
pub fn deadlocked(snapshots: &[Snapshot], includes_parked: bool) -> Vec<Handle> {
    let awaited = |waiter: &&Snapshot| {
        let is_stuck =
            waiter.status == Status::Blocked as i32 || includes_parked && is_parked(waiter.status);
        snapshots
            .iter()
            .find(|other| is_stuck && Handle::is_same(waiter.owner, Some(other.object)))
    };
    let is_in_cycle = |start: &&Snapshot| {
        let mut chain = std::iter::successors(awaited(start), awaited).take(snapshots.len());
        chain.any(|other| other.id == start.id)
    };
    snapshots
        .iter()
        .filter(is_in_cycle)
        .map(|snapshot| snapshot.object)
        .collect()
}

/// The text that SIGQUIT prints.
pub fn dump(thread: &Thread) -> String {
    let name = |object: Handle| {
        object
            .reference(thread, &known::THREAD_NAME)
            .map(strings::to_rust)
            .unwrap_or_default()
    };
    let snapshots = take(thread);
    let mut dump = String::from("Full thread dump Jitra:\n\n");
    for Snapshot {
        object,
        id,
        status,
        blocker,
        owner,
        frames,
        ..
    } in &snapshots
    {
        let daemon = if lifecycle::is_daemon(*object) {
            " daemon"
        } else {
            ""
        };
        let _ = writeln!(dump, "{:?} #{id}{daemon}", name(*object));
        let _ = writeln!(dump, "   java.lang.Thread.State: {}", state_name(*status));
        if let Some(blocker) = blocker {
            let owner = owner
                .map(|owner| format!(", held by {:?}", name(owner)))
                .unwrap_or_default();
            let _ = writeln!(dump, "\t- waiting for a {}{owner}", blocker.class());
        }
        for &activation in frames {
            let _ = writeln!(dump, "\tat {activation}");
        }
        dump.push('\n');
    }
    let stuck: Vec<_> = deadlocked(&snapshots, true).into_iter().map(name).collect();
    if !stuck.is_empty() {
        let _ = writeln!(dump, "Found a deadlock among {stuck:?}\n");
    }
    dump
}

/// Reads JVMTI's state bits.
fn state_name(status: i32) -> &'static str {
    let states = [
        (0x400, "BLOCKED"),
        (0x20, "TIMED_WAITING"),
        (0x10, "WAITING"),
    ];
    states
        .iter()
        .find(|(bit, _)| status & bit != 0)
        .map_or("RUNNABLE", |(_, name)| name)
}
