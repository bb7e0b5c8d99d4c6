//! Booting the JDK and running a program's `main`.

use std::convert::Infallible;
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{LazyLock, OnceLock};
use std::time::{Duration, Instant};

use super::exceptions::{self, NO_SUCH_METHOD};
use super::known::release;
use super::{Result, Value, arrays, call_selected, construct, exit, known, machine, signals};
use crate::error::Error;
use crate::heap::{self, Handle, RootCell, strings};
use crate::image::{self, Image};
use crate::memory::saved;
use crate::metadata::ClassRef;
use crate::thread::{Thread, lifecycle};
use crate::{Entry, Launch, Options, Report, jit, jni, link, memory};

static STARTED: LazyLock<Instant> = LazyLock::new(Instant::now);
static HAS_FOUND_MAIN: AtomicBool = AtomicBool::new(false);
static OPTIONS: OnceLock<Options> = OnceLock::new();
saved! {
    static SYSTEM_GROUP: RootCell;
    static MAIN_GROUP: RootCell;
}

pub fn options() -> &'static Options {
    OPTIONS.get().expect("the VM has been started")
}

pub fn uptime() -> Duration {
    STARTED.elapsed()
}

/// How many processors the program is told of.
pub fn processors() -> usize {
    options().processors.unwrap_or_else(machine::processors)
}

/// What to add to the error over a class that needs this later release. A program that may catch
/// the error gets the usual words alone.
pub fn advice_on_release(needed: u16) -> String {
    match options().advice_on_release {
        Some(advice) if !HAS_FOUND_MAIN.load(Relaxed) => {
            format!("\nIt needs Java {needed}: {}", advice(needed))
        }
        _ => String::new(),
    }
}

fn max_heap(options: &Options) -> usize {
    let share = options.max_memory_percent.unwrap_or(25.0) / 100.0;
    let memory = || options.max_memory.unwrap_or_else(machine::memory);
    options
        .max_heap
        .unwrap_or_else(|| (memory() as f64 * share) as usize)
}

/// Whether boot has come far enough to run an exception's constructor.
pub(super) fn can_throw() -> bool {
    MAIN_GROUP.root().is_some()
}

/// Gives an attached thread a `java.lang.Thread`, by default in the `main` group.
pub fn join_group(
    thread: &Thread,
    group: Option<Handle>,
    name: &str,
    is_daemon: bool,
) -> Result<()> {
    let main = || MAIN_GROUP.get(thread);
    let group = Value::from(group.or_else(main)).handle()?;
    lifecycle::become_java_thread(thread, group, name, is_daemon)?;
    release::set_listed_in_group(thread, true)
}

/// The group of the VM's own threads.
pub fn system_group(thread: &Thread) -> Option<Handle> {
    SYSTEM_GROUP.get(thread)
}

/// Boots the JDK, runs the program, and ends the process with its exit status.
pub fn run(options: Options, launch: Launch) -> std::result::Result<Infallible, Error> {
    machine::spare_address_space();
    super::crash::install();
    if let Some(size) = options.stack_size {
        lifecycle::set_default_stack_size(size);
    }
    // The process's first thread has a stack of the shell's choosing, not of `-Xss`'s.
    let main = lifecycle::os_thread(0).name("main".into());
    let ended = signals::dispatch_beside(main, move || {
        let thread = boot(options)?;
        let outcome = run_main(thread, &launch).map_err(|throw| throw.raise(thread));
        lifecycle::end_java_thread(thread);
        lifecycle::wait_for_user_threads(thread);
        // Shutdown hooks that fail change nothing about how the program ended.
        let _ = join_group(thread, None, "DestroyJavaVM", false)
            .and_then(|()| known::SHUT_DOWN.call(thread, &[]));
        exit::halt(thread, outcome.is_err().into())
    });
    ended.map_err(Error::Thread)?
}

/// Boots the JDK on the calling thread, which becomes Java's `main`. A process can boot once.
pub fn boot(options: Options) -> std::result::Result<&'static Thread, Error> {
    OPTIONS
        .set(options)
        .map_err(|_| Error::Boot("it has booted already".into()))?;
    LazyLock::force(&STARTED);
    let options = self::options();
    link::open_module_image(&options.java_home)?;
    heap::reserve(max_heap(options))?;
    jni::open_java_library(&options.java_home)?;
    signals::install();
    if options.stats.is_some() {
        super::phase::start_sampling();
    }
    let is_mapped = map_image(options)?;
    let thread = lifecycle::attach().map_err(Error::Thread)?;
    let start = if is_mapped { image::resume } else { start_jdk };
    thread
        .scope(|| start(thread))
        .map_err(|throw| Error::Boot(throw.describe(thread)))?;
    Ok(thread)
}

/// Maps the image if there is one that fits, and says whether there was.
fn map_image(options: &Options) -> std::result::Result<bool, Error> {
    let image = match options
        .image
        .as_deref()
        .map(|file| Image::open(file, &options.java_home))
    {
        Some(Ok(image)) => image,
        Some(Err(cause)) if options.requires_image => return Err(Error::Image(cause)),
        _ => return Ok(false),
    };
    image.map().map_err(Error::Image)?;
    heap::pending_references();
    jit::resume();
    Ok(true)
}

fn start_jdk(thread: &Thread) -> Result<()> {
    link::load_core_classes(thread)?;
    heap::pending_references();
    for class in [&known::STRING, &known::SYSTEM, &known::CLASS] {
        class.initialized(thread)?;
    }
    let system = known::NEW_SYSTEM_GROUP.construct(thread, &[])?;
    let name = strings::new(thread, "main")?;
    let main = release::new_group(thread, system, name)?;
    SYSTEM_GROUP.set(system);
    MAIN_GROUP.set(main);
    // If groups list their threads, `initPhase1` adds this one.
    lifecycle::become_java_thread(thread, main, "main", false)?;
    known::MODULE.initialized(thread)?;
    let constants = thread.mirror(known::UNSAFE_CONSTANTS.initialized(thread)?);
    constants.set(&known::ADDRESS_SIZE, size_of::<usize>() as i32);
    constants.set(&known::PAGE_SIZE, memory::PAGE as i32);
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
    // Every run has the cleaner's thread, as one from an image does.
    known::CLEANER_FACTORY.initialized(thread).map(drop)
}

pub(crate) fn run_main(thread: &Thread, launch: &Launch) -> Result<()> {
    for report in &options().reports {
        print_report(thread, report)?;
    }
    // The library's launch modes.
    let (mode, name) = match &launch.entry {
        Entry::Class(name) => (1, name),
        Entry::Jar(path) => (2, path),
        Entry::Module(name) => (3, name),
        Entry::Nothing => return Ok(()),
    };
    let name = platform_string(thread, name.as_bytes())?;
    let class = known::LOAD_MAIN.call(thread, &[true.into(), mode.into(), name.into()])?;
    let class = class.handle()?.mirrored();
    let arguments = arrays::build(
        thread,
        known::STRING.loaded(),
        &launch.arguments,
        |argument| platform_string(thread, argument.as_bytes()),
    )?;
    call_main(thread, class, arguments)
}

fn call_main(thread: &Thread, class: ClassRef, arguments: Handle) -> Result<()> {
    HAS_FOUND_MAIN.store(true, Relaxed);
    let form = release::main_method(thread);
    link::initialize(thread, class)?;
    let method = |name: &str, descriptor: &str| {
        let found = link::find_method(class, name.into(), descriptor.into());
        found.ok_or_else(|| NO_SUCH_METHOD.with(name))
    };
    let mut values = Vec::new();
    if !form.is_static {
        values.push(construct(thread, method("<init>", "()V")?, &[])?.into());
    }
    let mut descriptor = "()V";
    if form.takes_arguments {
        values.push(arguments.into());
        descriptor = "([Ljava/lang/String;)V";
    }
    call_selected(thread, method("main", descriptor)?, &values).map(drop)
}

fn print_report(thread: &Thread, report: &Report) -> Result<()> {
    let text = |text: &str| strings::new(thread, text).map(Value::from);
    let size = |bytes: Option<usize>| Value::from(bytes.unwrap_or(0) as i64);
    let (heap, stack) = (size(options().max_heap), size(options().stack_size));
    let printed = match report {
        Report::Settings(option) => known::SHOW_SETTINGS.call(
            thread,
            &[true.into(), text(option)?, size(None), heap, stack],
        ),
        Report::Modules => known::LIST_MODULES.call(thread, &[]),
        Report::Module(name) => known::DESCRIBE_MODULE.call(thread, &[text(name)?]),
    };
    printed.map(drop)
}

/// Decodes bytes from the command line by the locale's encoding.
fn platform_string(thread: &Thread, bytes: &[u8]) -> Result<Handle> {
    if bytes.is_ascii() {
        return strings::from_text(thread, jitra_bytecode::Text(bytes));
    }
    let bytes = arrays::from_slice(thread, bytes)?;
    known::PLATFORM_STRING
        .call(thread, &[true.into(), bytes.into()])?
        .handle()
}
