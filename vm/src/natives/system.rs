//! Objects, strings, references, time, properties and the process.

use parking_lot::Mutex;

use super::builtin::{Bits, nothing};
use crate::heap::{self, Collection, pending_references as pending, strings};
use crate::known::{self, KnownField};
use crate::metadata::{ClassRef, FieldOffset};
use crate::object::Handle;
use crate::options;
use crate::os::{self, signals};
use crate::runtime::{arrays, dispatcher, exit, library, math};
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
    "java/lang/Float" {
        "floatToRawIntBits" | "intBitsToFloat" => same_bits,
    }
    "java/lang/Double" {
        "doubleToRawLongBits" | "longBitsToDouble" => same_bits,
    }
    "java/lang/Math" {
        "sin" => |_: &Thread, x: f64| math::sin(x),
        "cos" => |_: &Thread, x: f64| math::cos(x),
        "tan" => |_: &Thread, x: f64| math::tan(x),
        "exp" => |_: &Thread, x: f64| math::exp(x),
        "log" => |_: &Thread, x: f64| math::log(x),
        "log10" => |_: &Thread, x: f64| math::log10(x),
        "pow" => |_: &Thread, x: f64, y: f64| math::pow(x, y),
    }
    "java/lang/StrictMath" {
        "sqrt" => |_: &Thread, value: f64| value.sqrt(),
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
    "java/lang/ref/Reference" {
        "getAndClearReferencePendingList" => |thread: &Thread| pending().take(thread),
        "hasReferencePendingList" => |_: &Thread| {
            // The caller will wait for the list, which may come from an image and have woken no one.
            pending().announce();
            !pending().is_empty()
        },
        "waitForReferencePendingList" => |thread: &Thread| pending().wait(thread),
        "refersTo0" => refers_to,
        "clear0" => clear_reference,
    }
    "java/lang/ref/PhantomReference" {
        "refersTo0" => refers_to,
        "clear0" => clear_reference,
    }
    "java/lang/ref/Finalizer" {
        "isFinalizationEnabled" => |_: &Thread| true,
        "reportComplete" => nothing,
    }
    "jdk/internal/misc/PreviewFeatures" {
        "isPreviewEnabled" => |_: &Thread| options::current().enable_preview,
    }
    "java/util/concurrent/atomic/AtomicLong" {
        "VMSupportsCS8" => |_: &Thread| true,
    }
    "jdk/internal/util/SystemProps$Raw" {
        "vmProperties" => properties,
    }
    "jdk/internal/misc/VM" {
        "initialize" => nothing,
        "getNanoTimeAdjustment" => nano_time_adjustment,
        "getRuntimeArguments" => |thread: &Thread| string_array(thread, &options::current().arguments),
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

pub(super) fn string_array(
    thread: &Thread,
    texts: impl IntoIterator<Item = impl AsRef<str>>,
) -> Result<Handle> {
    arrays::build(thread, known::STRING.loaded(), texts, |text| {
        strings::new(thread, text.as_ref())
    })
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

fn same_bits(_: &Thread, Bits(bits): Bits) -> i64 {
    bits as i64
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

fn clear_reference(_: &Thread, this: Handle) {
    this.set_reference(&known::REFERENCE_REFERENT, None);
}

fn refers_to(_: &Thread, this: Handle, object: Option<Handle>) -> bool {
    this.object()
        .slot(known::REFERENCE_REFERENT.offset())
        .load()
        == object.map(Handle::object)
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

/// Keys and values in turn.
fn properties(thread: &Thread) -> Result<Handle> {
    const SYSTEM_LIBRARIES: &str = "/usr/java/packages/lib:/usr/lib/x86_64-linux-gnu/jni:\
        /lib/x86_64-linux-gnu:/usr/lib/x86_64-linux-gnu:/usr/lib/jni:/usr/lib64:/lib64:/lib:/usr/lib";
    let home = options::current().java_home.to_string_lossy();
    let user_libraries = std::env::var("LD_LIBRARY_PATH")
        .map(|path| path + ":")
        .unwrap_or_default();
    let release = known::release::feature().to_string();
    let fixed = [
        ("java.home", &*home),
        ("java.class.path", ""),
        ("java.library.path", &(user_libraries + SYSTEM_LIBRARIES)),
        ("sun.boot.library.path", &format!("{home}/lib")),
        (
            "java.vm.specification.name",
            "Java Virtual Machine Specification",
        ),
        ("java.vm.specification.vendor", "Oracle Corporation"),
        ("java.vm.specification.version", &release),
        ("java.vm.name", "Jitra 64-Bit Server VM"),
        ("java.vm.vendor", "Jitra"),
        (
            "java.vm.version",
            &format!("{release}+jitra-{}", env!("CARGO_PKG_VERSION")),
        ),
        ("java.vm.info", "mixed mode"),
        ("sun.java.launcher", "SUN_STANDARD"),
        ("sun.management.compiler", "Jitra"),
        ("jdk.debug", "release"),
    ];
    let given = options::current()
        .properties
        .iter()
        .map(|(key, value)| (key.as_str(), value.as_str()));
    string_array(
        thread,
        fixed.into_iter().chain(given).flat_map(<[&str; 2]>::from),
    )
}
