//! Starting the VM and booting the JDK.

pub mod crash;
mod main_class;
mod statistics;
mod wiring;

use crate::error::Error;
use crate::options::{self, Options};
use crate::os::{self, PAGE, signals};
use crate::runtime::{exceptions, exit, groups, lifecycle};
use crate::thread::{Thread, registry};
use crate::throw::Result;
use crate::{heap, jit, jni, known, link};

pub use main_class::run_main;

/// Boots the JDK on the calling thread, with no image. A process can boot once.
pub fn boot(options: Options) -> std::result::Result<&'static Thread, Error> {
    options::install(options)?;
    prepare()?;
    start(start_jdk)
}

/// Readies a VM that has its options, and has loaded nothing.
pub(crate) fn prepare() -> std::result::Result<(), Error> {
    os::uptime();
    wiring::connect();
    let options = options::current();
    link::open_module_image(&options.java_home)?;
    heap::reserve(max_heap(options))?;
    jni::open_java_library(&options.java_home)?;
    signals::install();
    exit::before_exit(|| {
        jit::stop();
        Ok(())
    });
    if let Some(path) = &options.stats {
        statistics::start(path);
    }
    Ok(())
}

/// Makes the calling thread Java's `main`, with the library as `set_up` leaves it.
pub(crate) fn start(
    set_up: fn(&Thread) -> Result<()>,
) -> std::result::Result<&'static Thread, Error> {
    let thread = registry::attach().map_err(Error::Thread)?;
    let outcome = thread.scope(|| set_up(thread));
    outcome.map_err(|throw| Error::Boot(throw.describe(thread)))?;
    Ok(thread)
}

fn max_heap(options: &Options) -> usize {
    let share = options.max_memory_percent.unwrap_or(25.0) / 100.0;
    let memory = || options.max_memory.unwrap_or_else(os::memory);
    options
        .max_heap
        .unwrap_or_else(|| (memory() as f64 * share) as usize)
}

/// Runs the library's own boot.
pub(crate) fn start_jdk(thread: &Thread) -> Result<()> {
    link::load_core_classes(thread)?;
    heap::pending_references();
    for class in [&known::STRING, &known::SYSTEM, &known::CLASS] {
        class.initialized(thread)?;
    }
    let main = groups::create(thread)?;
    // If groups list their threads, `initPhase1` adds this one.
    lifecycle::become_java_thread(thread, main, "main", false)?;
    known::MODULE.initialized(thread)?;
    let constants = thread.mirror(known::UNSAFE_CONSTANTS.initialized(thread)?);
    constants.set(&known::ADDRESS_SIZE, size_of::<usize>() as i32);
    constants.set(&known::PAGE_SIZE, PAGE as i32);
    constants.set(&known::UNALIGNED_ACCESS, 1_u8);
    known::REFLECT_METHOD.initialized(thread)?;
    known::FINALIZER.initialized(thread)?;
    known::INIT_PHASE_1.call(thread, &[])?;
    exceptions::prepare(thread)?;
    // On failure, the library has printed the reason, such as a module that it cannot find.
    if known::INIT_PHASE_2
        .call(thread, &[false.into(), false.into()])?
        .int()
        != 0
    {
        exit::halt(thread, 1);
    }
    known::INIT_PHASE_3.call(thread, &[])?;
    // The reference handler would do this as it starts, which may be when the heap is full.
    known::CLEANER.initialized(thread)?;
    // Every run has the cleaner's thread, as one from an image does.
    known::CLEANER_FACTORY.initialized(thread).map(drop)
}
