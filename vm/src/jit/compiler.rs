//! The compiler threads, which take tasks from the queue and install the code.

use std::cell::Cell;
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, Once, mpsc};
use std::time::Duration;

use jitra_codegen::{Error, MachineCode};
use jitra_opt::ir::Arena;
use jitra_opt::vm::MethodId;
use jitra_opt::{Config, Observer, PassReport, Request};
use parking_lot::RwLock;

use super::cache::Code;
use super::policy::{self, Status};
use super::queue::{self, Entry, Task};
use super::view::View;
use super::{assumptions, commands, economy, entries, events, interrupted, options, stress, sweep};
use crate::metadata::Body;
use crate::options::{Job, LoadedMethod, Output, Tier};
use crate::phase::Phase;
use crate::runtime::exit;
use crate::thread::{Thread, registry};
use crate::{link, os};

/// Inlining recurses, though nothing else in the compiler does.
const STACK_SIZE: usize = 16 << 20;
const MAX_THREADS: usize = 8;
/// Another thread starts once this many tasks wait for each that there is.
const BACKLOG: usize = 4;

static THREADS: AtomicUsize = AtomicUsize::new(0);
/// Held during each compilation, and for good once the process is ending.
static WORKING: RwLock<()> = RwLock::new(());

thread_local! {
    static IS_COMPILING: Cell<bool> = const { Cell::new(false) };
    /// The processor time of the compilations that this thread has finished.
    static SPENT: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// Whether compiling takes nothing from the program. If not, the program may as well wait for it.
pub(super) fn has_spare_processor() -> bool {
    !options().waits() && crate::options::processors() > 1
}

/// Queues any tasks. Waiting for their outcome is a safepoint.
pub(super) fn submit(thread: &Thread, tasks: impl IntoIterator<Item = Task>) {
    let mut tasks = tasks.into_iter().peekable();
    if tasks.peek().is_none() {
        return;
    }
    let (sender, finished) = (!has_spare_processor()).then(mpsc::channel).unzip();
    let waiting = tasks.fold(0, move |_, task| queue::push(task, sender.clone()));
    let most = match finished {
        Some(_) => 1,
        None => (crate::options::processors() * 3 / 4).clamp(1, MAX_THREADS),
    };
    let one_more = |count| (count < most && waiting >= count * BACKLOG).then_some(count + 1);
    if THREADS.try_update(Relaxed, Relaxed, one_more).is_ok() {
        let builder = registry::os_thread(STACK_SIZE).name("jitra compiler".into());
        // If the system refuses, the tasks stay queued, and the next one tries again.
        if builder.spawn(serve).is_err() && THREADS.fetch_sub(1, Relaxed) == 1 {
            return;
        }
    }
    if let Some(finished) = finished {
        _ = thread.blocking(|| finished.recv());
    }
}

/// Whether a panic on this thread would cost only a compilation.
pub fn is_compiling() -> bool {
    IS_COMPILING.get()
}

/// The thread counts as safe, except while the [`View`] looks at the heap.
fn serve() {
    let thread = loop {
        match registry::attach() {
            Ok(thread) => break thread,
            Err(cause) => with_next_task(|entry| {
                give_up(
                    &entry.task,
                    &Error {
                        stage: "start",
                        message: cause.to_string(),
                    },
                )
            }),
        }
    };
    thread.become_safe();
    crate::memory::recycle_blocks();
    loop {
        with_next_task(|entry| perform(thread, entry));
    }
}

fn with_next_task(work: impl FnOnce(Entry)) {
    queue::wait_for_any();
    let _realms = crate::memory::keep_realms();
    if let Some(entry) = queue::take_any() {
        work(entry);
    }
}

fn perform(thread: &Thread, entry: Entry) {
    let _phase = Phase::Compiling.enter();
    let task = entry.task;
    let working = WORKING.read();
    let was_compiling = IS_COMPILING.replace(true);
    let outcome = contained("the compiler", || work(thread, &entry));
    IS_COMPILING.set(was_compiling);
    // A panic may have come while it was looking at the heap.
    thread.become_safe();
    drop(working);
    if let Err(error) = outcome {
        give_up(&task, &error);
        if options().is_strict {
            _ = writeln!(
                io::stderr(),
                "jitra: cannot compile {}: {error}",
                task.method
            );
            exit::halt(thread, 1);
        }
    }
}

fn give_up(task: &Task, error: &Error) {
    events::bailed_out(task, error);
    policy::settle(task, Status::Refused);
}

/// Turns a panic into an error.
fn contained<T>(stage: &'static str, work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let message = format!("it crashed: {}", jitra_opt::panic_message(&*payload));
        Err(Error { stage, message })
    })
}

/// A finished compilation.
pub(super) struct Product {
    pub code: MachineCode,
    pub pipeline: String,
    pub bytecode_bytes: usize,
    pub time: Duration,
}

/// Reading this clock is a system call, so it stands still unless someone wants the time.
fn cpu_time() -> Duration {
    let is_wanted = crate::options::current().stats.is_some() || options().director.is_some();
    let read = || os::clock(libc::CLOCK_THREAD_CPUTIME_ID) as u64;
    Duration::from_nanos(is_wanted.then(read).unwrap_or_default())
}

fn compile(
    view: &View,
    method: MethodId,
    request: &Request,
    observer: &mut dyn Observer,
    back_end: &jitra_codegen::Options,
) -> Result<Product, Error> {
    // Other compilations may run between its passes.
    let own_time = || cpu_time() - SPENT.get();
    let (start, arena) = (own_time(), Arena::new());
    let optimized = jitra_opt::compile(&arena, view, method, request, observer)?;
    let code = contained("codegen", || {
        jitra_codegen::compile(&optimized.graph, view, back_end)
    });
    let time = own_time() - start;
    SPENT.set(SPENT.get() + time);
    Ok(Product {
        code: code?,
        pipeline: request.pipeline.name.clone(),
        bytecode_bytes: optimized.bytecode_bytes,
        time,
    })
}

fn compile_as_usual(thread: &Thread, entry: &Entry, job: &Job, run: &mut crate::options::Run) {
    static CONFIG: LazyLock<Config> = LazyLock::new(Config::default);
    let mut pipelines = CONFIG.pipelines().iter();
    let pipeline = pipelines.find(|pipeline| pipeline.name == job.pipeline);
    let usual = Request::new(pipeline.expect("it is built in"));
    let request = Request {
        osr_bci: job.osr_bci,
        verify: options().verify,
        seed: job.seed,
        ..usual
    };
    // Interpreted methods lose too much to wait behind a long compilation.
    let gives_way = !entry.task.is_urgent() && has_spare_processor();
    let mut between_passes = |_: &PassReport| {
        while gives_way && let Some(urgent) = queue::take_urgent(entry.worth) {
            perform(thread, urgent);
        }
    };
    _ = run(&request, &mut between_passes, job.back_end);
}

fn work(thread: &Thread, entry: &Entry) -> Result<(), Error> {
    let task = &entry.task;
    let view = View::new(thread, task.tier);
    let seed = stress::seed_for(task.method);
    let job = Job {
        vm: &view,
        method: MethodId(task.method.address()),
        pipeline: economy::pipeline(task),
        osr_bci: task.osr_bci,
        seed,
        back_end: jitra_codegen::Options {
            align_loops: task.tier == Tier::Full,
            sample_calls: task.tier == Tier::Full,
            withheld_registers: seed.map_or(0, |seed| seed as usize % 8),
            stress: seed.is_some(),
            verify: options().verify,
            ..Default::default()
        },
    };
    let mut outcome = None;
    let mut run = |request: &Request, observer: &mut dyn Observer, back_end| -> Output {
        let product = outcome.insert(compile(&view, job.method, request, observer, &back_end));
        let code = &mut product.as_mut().map_err(|error| error.clone())?.code;
        Ok((code.listing.take(), std::mem::take(&mut code.times)))
    };
    match &options().director {
        _ if commands::is_excluded(task.method) => {}
        _ if task.osr_bci.is_none() && entries::replacement(task.method).is_some() => {}
        Some(director) => director.compile(&job, &mut run),
        None => compile_as_usual(thread, entry, &job, &mut run),
    }
    let Some(product) = outcome.transpose()? else {
        policy::settle(task, Status::Refused);
        return Ok(());
    };
    if sweep::is_due() {
        view.running(|| sweep::sweep(thread));
    }
    let code = Code::install(task.method, task.tier, task.osr_bci, &product.code);
    let code = code.ok_or_else(cache_is_full)?;
    if options().director.is_some() {
        interrupted::note_pipeline(code, &product.pipeline);
    }
    sweep::hold(code, view.holdings());
    events::compiled(code, &product);
    if !assumptions::commit(code, &view.assumptions(), || {
        policy::settle(task, Status::Ready(code))
    }) {
        sweep::discard(code);
        policy::settle(task, Status::Missing);
    }
    Ok(())
}

fn cache_is_full() -> Error {
    static WARNING: Once = Once::new();
    let message = "the code cache is full".to_owned();
    WARNING.call_once(|| _ = writeln!(io::stderr(), "jitra: {message}, so some methods stay slow"));
    Error {
        stage: "install",
        message,
    }
}

/// The process is ending. If anyone watches compilations, lets the one under way finish.
pub fn stop() {
    let Some(director) = &options().director else {
        return;
    };
    std::mem::forget(WORKING.write());
    let methods = link::all_methods();
    director.exit(
        &mut methods
            .filter(|method| method.body == Body::Bytecode)
            .map(|method| LoadedMethod {
                class: method.class.name.to_string(),
                name: method.name().to_string(),
                descriptor: method.descriptor().to_string(),
                calls: method.counters.invocations.load(Relaxed),
            }),
    );
}
