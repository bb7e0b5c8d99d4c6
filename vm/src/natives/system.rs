//! `Object`, `System`, `Runtime` and what else concerns the process as a whole.

use parking_lot::Mutex;

use super::builtin::nothing;
use crate::heap::{self, Collection, strings};
use crate::known::{self, KnownField};
use crate::metadata::ClassRef;
use crate::object::Handle;
use crate::options;
use crate::os::{self, signals};
use crate::runtime::{arrays, dispatcher, exit, library};
use crate::thread::{Thread, stack};
use crate::throw::{CLONE_NOT_SUPPORTED, Result};

const NANOSECONDS_IN_SECOND: i64 = 1_000_000_000;

static ASKERS: Mutex<Vec<ClassRef>> = Mutex::new(Vec::new());

natives! {
    "java/lang/Object" {
        "getClass" => |_: &Thread, this: Handle| this.class(),
        "hashCode" => identity_hash,
        "clone" => clone,
    }
    "java/lang/String" {
        "intern" => strings::intern,
    }
    "java/lang/StringUTF16" {
        "isBigEndian" => nothing,
    }
    "java/lang/System" {
        "registerNatives" => nothing,
        "setIn0" => |thread: &Thread, stream| set_stream(thread, &known::SYSTEM_IN, stream),
        "setOut0" => |thread: &Thread, stream| set_stream(thread, &known::SYSTEM_OUT, stream),
        "setErr0" => |thread: &Thread, stream| set_stream(thread, &known::SYSTEM_ERR, stream),
        "currentTimeMillis" => |_: &Thread| os::wall_clock().as_millis() as i64,
        "nanoTime" => |_: &Thread| os::nano_time(),
        "identityHashCode" => identity_hash,
        "arraycopy" => copy_array,
    }
    "java/lang/Runtime" {
        "availableProcessors" => |thread: &Thread| {
            note_question(thread);
            options::processors() as i32
        },
        "freeMemory" => free_memory,
        "totalMemory" => |_: &Thread| heap::usage().committed as i64,
        "maxMemory" => |thread: &Thread| {
            note_question(thread);
            heap::usage().max as i64
        },
        "gc" => |thread: &Thread| heap::collect(thread, Collection::Full),
    }
    "java/lang/Shutdown" {
        "beforeHalt" => nothing,
        "halt0" => |thread: &Thread, status: i32| -> () { exit::halt(thread, status) },
    }
    "jdk/internal/misc/PreviewFeatures" {
        "isPreviewEnabled" => |_: &Thread| options::current().enable_preview,
    }
    "java/util/concurrent/atomic/AtomicLong" {
        "VMSupportsCS8" => |_: &Thread| true,
    }
    "jdk/internal/misc/VM" {
        "initialize" => nothing,
        "getNanoTimeAdjustment" => nano_time_adjustment,
        "getRuntimeArguments" => |thread: &Thread| arrays::of_strings(thread, &options::current().arguments),
    }
    "jdk/internal/misc/CDS" {
        "isDumpingClassList0" | "isDumpingArchive0" | "isSharingEnabled0" => nothing,
        "initializeFromArchive" | "getCDSConfigStatus" | "needsClassInitBarrier0" => nothing,
        // Unless it is zero, this seeds the order of `Set.of` and `Map.of`.
        "getRandomSeedForDumping" => |_: &Thread| i64::from(options::current().is_repeatable()),
    }
    "jdk/internal/misc/Signal" {
        "findSignal0" => |_: &Thread, name| signals::number(&strings::to_rust(name)).unwrap_or(-1),
        "handle0" => handle_signal,
        "raise0" => |_: &Thread, signal| signals::raise(signal),
    }
    // Told that no shape is compiled, the incubating Vector API runs its plain loops.
    "jdk/internal/vm/vector/VectorSupport" {
        "registerNatives" => nothing,
        "getMaxLaneCount" => |_: &Thread| -1,
        "getCPUFeatures" => |thread: &Thread| strings::new(thread, ""),
    }
    "jdk/internal/perf/Perf" {
        "registerNatives" => nothing,
        "createLong" => new_counter,
        "highResCounter" => |_: &Thread| os::nano_time(),
        "highResFrequency" => |_: &Thread| NANOSECONDS_IN_SECOND,
    }
}

/// A native is about to tell of this run's machine, which an image must not keep.
fn note_question(thread: &Thread) {
    if options::current().builds_image {
        let initializer = stack::find(thread, |method| method.name() == "<clinit>");
        ASKERS.lock().extend(initializer.map(|method| method.class));
    }
}

/// The classes whose initializers have asked about the machine while an image was being built.
pub fn askers_of_machine() -> Vec<ClassRef> {
    ASKERS.lock().clone()
}

fn identity_hash(thread: &Thread, object: Option<Handle>) -> i32 {
    object.map_or(0, |object| thread.identity_hash(object.object()))
}

fn clone(thread: &Thread, this: Handle) -> Result<Handle> {
    if !known::CLONEABLE.includes(this.class()) || known::REFERENCE.includes(this.class()) {
        return Err(CLONE_NOT_SUPPORTED.with(this.class()));
    }
    heap::clone_object(thread, this)
}

fn copy_array(
    _: &Thread,
    source: Handle,
    from: i32,
    target: Handle,
    to: i32,
    count: i32,
) -> Result<()> {
    arrays::copy(source.object(), from, target.object(), to, count)
}

fn set_stream(thread: &Thread, field: &KnownField, stream: Option<Handle>) {
    thread
        .mirror(known::SYSTEM.loaded())
        .set_reference(field, stream);
}

fn free_memory(_: &Thread) -> i64 {
    let usage = heap::usage();
    (usage.committed - usage.used) as i64
}

/// The nanoseconds since `seconds` after the epoch, or -1 if that is too far off.
fn nano_time_adjustment(_: &Thread, seconds: i64) -> i64 {
    let now = os::wall_clock();
    match (now.as_secs() as i64).saturating_sub(seconds) {
        difference if difference.unsigned_abs() >= 1 << 32 => -1,
        difference => difference * NANOSECONDS_IN_SECOND + i64::from(now.subsec_nanos()),
    }
}

fn handle_signal(_: &Thread, signal: i32, handler: i64) -> i64 {
    dispatcher::start();
    signals::handle(signal, handler as usize).map_or(-1, |old| old as i64)
}

/// No tool can attach to read the library's performance counters, so they lie with our own.
fn new_counter(thread: &Thread) -> Result<Handle> {
    let address = crate::memory::COUNTERS.allocate(size_of::<i64>()) as i64;
    library::new_direct_buffer(thread, address, size_of::<i64>() as i32)
}
