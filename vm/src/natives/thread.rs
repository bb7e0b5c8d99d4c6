//! Threads, monitors and parking.

use std::sync::atomic::AtomicI64;
use std::time::{Duration, Instant};

use super::builtin::{Unused, nothing, unsupported};
use crate::memory::METADATA;
use crate::object::{Handle, array_of};
use crate::runtime::{arrays, backtrace, lifecycle, reference_threads};
use crate::thread::{Thread, monitor, stop_the_world, waiting};
use crate::throw::{ILLEGAL_ARGUMENT, Result};
use crate::{known, os};

natives! {
    "java/lang/Object" {
        "wait" | "wait0" => wait,
        "notify" => |thread: &Thread, this| monitor::notify(thread, this, 1),
        "notifyAll" => |thread: &Thread, this| monitor::notify(thread, this, usize::MAX),
    }
    "java/lang/Thread" {
        "registerNatives" | "setPriority0" | "clearInterruptEvent" | "setNativeName" => nothing,
        "currentThread" | "currentCarrierThread" => Thread::java_thread,
        "start0" => reference_threads::start_or_defer,
        "yield" | "yield0" => |thread: &Thread| thread.blocking(std::thread::yield_now),
        "sleep" => |thread: &Thread, millis| waiting::sleep(thread, after_millis(millis)?),
        "sleep0" | "sleepNanos0" => |thread: &Thread, nanos: i64| {
            waiting::sleep(thread, Instant::now().checked_add(Duration::from_nanos(nanos.max(0) as u64)))
        },
        "interrupt0" => |_: &Thread, this| waiting::interrupt(this),
        "holdsLock" => |thread: &Thread, object: Handle| monitor::is_held(thread, object.object()),
        "getThreads" => all_threads,
        "dumpThreads" => stack_traces,
        "getStackTrace0" => stack_trace,
        "getNextThreadIdOffset" => |_: &Thread| {
            i64::from(METADATA.put(AtomicI64::new(known::release::first_thread_id())).address())
        },
        "scopedValueCache" => |thread: &Thread| {
            thread.java_thread()?.reference(thread, &known::THREAD_SCOPED_CACHE)
        },
        "setScopedValueCache" => |thread: &Thread, cache: Option<Handle>| {
            thread.java_thread().map(|this| this.set_reference(&known::THREAD_SCOPED_CACHE, cache))
        },
        // A thread's field always has its bindings, so the stack is never searched for them.
        "findScopedValueBindings" | "ensureMaterializedForStackWalk" => nothing,
        "stop0" | "suspend0" | "resume0" | "setCurrentThread" => unsupported,
    }
    // Told this, the library gives each virtual thread an OS thread.
    "jdk/internal/vm/ContinuationSupport" {
        "isSupported0" => nothing,
    }
    "jdk/internal/misc/Unsafe" {
        "park" => park,
        "unpark" => |_: &Thread, _: Unused, target: Option<Handle>| target.map(waiting::unpark),
    }
}

/// A deadline too far off to represent is none.
fn after_millis(millis: i64) -> Result<Option<Instant>> {
    let millis =
        u64::try_from(millis).map_err(|_| ILLEGAL_ARGUMENT.with("timeout value is negative"))?;
    Ok(Instant::now().checked_add(Duration::from_millis(millis)))
}

fn wait(thread: &Thread, this: Handle, millis: i64) -> Result<()> {
    monitor::wait(thread, this, after_millis(millis)?.filter(|_| millis != 0))
}

fn park(thread: &Thread, _: Unused, is_absolute: bool, time: i64) {
    let delay = match time.max(0) as u64 {
        millis if is_absolute => Duration::from_millis(millis).saturating_sub(os::wall_clock()),
        nanos => Duration::from_nanos(nanos),
    };
    waiting::park(
        thread,
        Instant::now()
            .checked_add(delay)
            .filter(|_| is_absolute || time != 0),
    );
}

fn java_threads(thread: &Thread) -> Vec<Handle> {
    stop_the_world(thread, |threads| {
        let objects = threads.iter().filter_map(|other| other.object.get());
        let handles = objects.map(|object| thread.handle(object));
        handles
            .filter(|&object| !lifecycle::is_virtual(object))
            .collect()
    })
}

pub(super) fn all_threads(thread: &Thread) -> Result<Handle> {
    arrays::build(thread, known::THREAD.loaded(), java_threads(thread), Ok)
}

/// A `StackTraceElement[]` for each of these threads that is alive.
fn stack_traces(thread: &Thread, wanted: Handle) -> Result<Handle> {
    let traces: Vec<_> = stop_the_world(thread, |threads| {
        let trace = |wanted: Option<Handle>| {
            let object = wanted?.object();
            threads
                .iter()
                .find(|other| other.object.get() == Some(object))
                .map(|other| backtrace::visible(thread, other))
        };
        wanted.elements(thread).map(trace).collect()
    });
    let class = array_of(known::TRACE_ELEMENT.load(thread)?);
    arrays::build(thread, class, traces, |trace| {
        trace
            .map(|trace| backtrace::elements(thread, trace))
            .transpose()
    })
}

fn stack_trace(thread: &Thread, this: Handle) -> Result<Option<Handle>> {
    let wanted = arrays::build(thread, known::THREAD.loaded(), [this], Ok)?;
    Ok(stack_traces(thread, wanted)?.element(thread, 0))
}
