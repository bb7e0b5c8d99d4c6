//! The basic management beans: runtime, classes, memory, collectors and threads.

use std::sync::atomic::Ordering::Relaxed;

use super::builtin::{Unused, nothing};
use super::thread::all_threads;
use super::upcalls;
use crate::heap::{self, Pauses, Usage, strings};
use crate::known::{self, KnownClass};
use crate::object::Handle;
use crate::runtime::snapshot::{self, Snapshot};
use crate::runtime::{arrays, backtrace, lifecycle};
use crate::thread::{Thread, Value};
use crate::throw::Result;
use crate::{link, options, os};

/// The names of the two memory pools, and of the two collectors.
const GENERATIONS: [&str; 2] = ["Young", "Old"];
const UNDEFINED: i64 = -1;

natives! {
    "sun/management/VMManagementImpl" {
        "getVersion0" => |thread: &Thread| strings::new(thread, "3.0"),
        "initOptionalSupportFields" => declare_support,
        "isThreadCpuTimeEnabled" => |_: &Thread| true,
        "isThreadContentionMonitoringEnabled" | "isThreadAllocatedMemoryEnabled" => nothing,
        "getVerboseGC" => nothing,
        "getUnloadedClassCount" => |_: &Thread| link::unload::unloaded_count() as i64,
        "getVerboseClass" => |_: &Thread| options::current().verbose_class,
        "getTotalClassCount" => |_: &Thread| link::all_classes().count() as i64 + link::unload::unloaded_count() as i64,
        "getProcessId" => |_: &Thread| std::process::id() as i32,
        "getVmArguments0" => |thread: &Thread| arrays::of_strings(thread, &options::current().arguments),
        "getStartupTime" => |_: &Thread| (os::wall_clock() - os::uptime()).as_millis() as i64,
        "getUptime0" => |_: &Thread| os::uptime().as_millis() as i64,
        "getAvailableProcessors" => |_: &Thread| options::processors() as i32,
        "getTotalThreadCount" => |_: &Thread| i64::from(lifecycle::census().started),
        "getLiveThreadCount" => |_: &Thread| lifecycle::census().live as i32,
        "getPeakThreadCount" => |_: &Thread| lifecycle::census().peak as i32,
        "getDaemonThreadCount" => |_: &Thread| lifecycle::census().daemons as i32,
    }
    "sun/management/MemoryImpl" {
        "getMemoryPools0" => pools,
        "getMemoryManagers0" => collectors,
        "getMemoryUsage0" => |thread: &Thread, _: Unused, is_heap: bool| {
            memory_usage(thread, if is_heap { heap::usage() } else { metadata_usage() })
        },
    }
    "sun/management/MemoryManagerImpl" {
        "getMemoryPools0" => pools,
    }
    "sun/management/MemoryPoolImpl" {
        "getMemoryManagers0" => collectors,
        "getUsage0" => pool_usage::<false>,
        "getPeakUsage0" => pool_usage::<true>,
        "resetPeakUsage0" => |_: &Thread| heap::reset_peak_usage(),
        "getCollectionUsage0" => nothing,
    }
    "sun/management/GarbageCollectorImpl" {
        "getCollectionCount" => |thread: &Thread, this| pauses(thread, this).count() as i64,
        "getCollectionTime" => |thread: &Thread, this| pauses(thread, this).time().as_millis() as i64,
    }
    "com/sun/management/internal/Flag" {
        "getInternalFlagCount" | "getFlags" => nothing,
    }
    "sun/management/ThreadImpl" {
        "getThreads" => all_threads,
        "getThreadInfo1" => fill_thread_infos,
        "dumpThreads0" => dump_threads,
        "getThreadTotalCpuTime0" => cpu_time::<false>,
        "getThreadUserCpuTime0" => cpu_time::<true>,
        "getThreadTotalCpuTime1" => cpu_times::<false>,
        "getThreadUserCpuTime1" => cpu_times::<true>,
        "resetPeakThreadCount0" => |_: &Thread| lifecycle::reset_peak(),
        "findDeadlockedThreads0" => deadlocked::<true>,
        "findMonitorDeadlockedThreads0" => deadlocked::<false>,
    }
}

fn declare_support(thread: &Thread) {
    let statics = thread.mirror(known::VM_MANAGEMENT.loaded());
    for feature in [
        &known::HAS_OWN_CPU_TIME,
        &known::HAS_OTHER_CPU_TIME,
        &known::HAS_SYNCHRONIZER_USAGE,
    ] {
        statics.set(feature, 1_u8);
    }
}

fn for_generations(
    thread: &Thread,
    class: &KnownClass,
    make: impl Fn(Value) -> Result<Handle>,
) -> Result<Handle> {
    arrays::build(thread, class.load(thread)?, GENERATIONS, |name| {
        make(strings::new(thread, name)?.into())
    })
}

fn pools(thread: &Thread) -> Result<Handle> {
    for_generations(thread, &known::POOL_BEAN, |name| {
        known::NEW_MEMORY_POOL.construct(
            thread,
            &[name, true.into(), UNDEFINED.into(), UNDEFINED.into()],
        )
    })
}

fn collectors(thread: &Thread) -> Result<Handle> {
    for_generations(thread, &known::MANAGER_BEAN, |name| {
        known::NEW_COLLECTOR.construct(thread, &[name])
    })
}

fn is_old(name: Option<Handle>) -> bool {
    name.is_some_and(|name| strings::to_rust(name) == GENERATIONS[1])
}

fn pauses(thread: &Thread, collector: Handle) -> &'static Pauses {
    let statistics = heap::statistics();
    if is_old(collector.reference(thread, &known::MANAGER_NAME)) {
        &statistics.full
    } else {
        &statistics.young
    }
}

fn pool_usage<const IS_PEAK: bool>(thread: &Thread, pool: Handle) -> Result<Handle> {
    let [young, old] = heap::generation_usage(IS_PEAK);
    memory_usage(
        thread,
        if is_old(pool.reference(thread, &known::POOL_NAME)) {
            old
        } else {
            young
        },
    )
}

fn metadata_usage() -> Usage {
    use crate::memory::{COUNTERS, METADATA, layout};
    let used = METADATA.used().len()
        + crate::memory::CLASS_FILES.used().len()
        + COUNTERS.used().len()
        + upcalls::code_range().len();
    Usage {
        used,
        committed: used,
        max: layout::METADATA.len()
            + layout::CLASS_FILES.len()
            + layout::COUNTERS.len()
            + layout::CODE.len(),
    }
}

fn memory_usage(
    thread: &Thread,
    Usage {
        used,
        committed,
        max,
    }: Usage,
) -> Result<Handle> {
    known::NEW_MEMORY_USAGE.construct(
        thread,
        &[0, used, committed, max].map(|bytes| (bytes as i64).into()),
    )
}

/// A negative depth asks for the whole stack.
fn thread_info(thread: &Thread, snapshot: &Snapshot, depth: i32) -> Result<Handle> {
    let frames = snapshot
        .frames
        .iter()
        .copied()
        .take(depth as usize)
        .collect();
    let [blocked, waited] = snapshot.counts.map(|count| Value::from(i64::from(count)));
    known::NEW_THREAD_INFO.construct(
        thread,
        &[
            snapshot.object.into(),
            snapshot.status.into(),
            snapshot.blocker.into(),
            snapshot.owner.into(),
            blocked,
            UNDEFINED.into(),
            waited,
            UNDEFINED.into(),
            backtrace::elements(thread, frames)?.into(),
        ],
    )
}

fn fill_thread_infos(thread: &Thread, ids: Handle, depth: i32, infos: Handle) -> Result<()> {
    let snapshots = snapshot::take(thread);
    for (index, id) in ids.to_vec::<i64>().into_iter().enumerate() {
        let found = snapshots.iter().find(|snapshot| snapshot.id == id);
        infos.set_element(
            index,
            found
                .map(|snapshot| thread_info(thread, snapshot, depth))
                .transpose()?,
        );
    }
    Ok(())
}

fn dump_threads(
    thread: &Thread,
    ids: Option<Handle>,
    _: Unused,
    _: Unused,
    depth: i32,
) -> Result<Handle> {
    let class = known::THREAD_INFO.load(thread)?;
    let Some(ids) = ids else {
        return arrays::build(thread, class, &snapshot::take(thread), |snapshot| {
            thread_info(thread, snapshot, depth)
        });
    };
    let infos = arrays::of_class(thread, class, ids.length())?;
    fill_thread_infos(thread, ids, depth, infos).map(|()| infos)
}

/// Id zero means the current thread.
fn cpu_time<const IS_USER: bool>(thread: &Thread, id: i64) -> i64 {
    let find = || {
        snapshot::take(thread)
            .iter()
            .find(|snapshot| snapshot.id == id)
            .map(|snapshot| snapshot.cpu_clock)
    };
    let clock = if id == 0 {
        Some(thread.cpu_clock.load(Relaxed))
    } else {
        find()
    };
    // The low bits of a thread's clock choose what it counts, and 1 means user time.
    clock.map_or(UNDEFINED, |clock| {
        os::clock(if IS_USER { clock & !3 | 1 } else { clock })
    })
}

fn cpu_times<const IS_USER: bool>(thread: &Thread, ids: Handle, times: Handle) {
    let found: Vec<_> = ids
        .to_vec()
        .into_iter()
        .map(|id| cpu_time::<IS_USER>(thread, id))
        .collect();
    times.with_elements(|times| times.copy_from_slice(&found));
}

fn deadlocked<const INCLUDES_PARKED: bool>(thread: &Thread) -> Result<Option<Handle>> {
    let snapshots = snapshot::take(thread);
    let threads = snapshot::deadlocked(&snapshots, INCLUDES_PARKED);
    (!threads.is_empty())
        .then(|| arrays::build(thread, known::THREAD.loaded(), threads, Ok))
        .transpose()
}
