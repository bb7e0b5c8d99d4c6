//! The compiler threads and their queue.

use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Sender};
use std::sync::{LazyLock, Once};
use std::time::Duration;

use jitra_codegen::{Error, MachineCode};
use jitra_opt::ir::Arena;
use jitra_opt::vm::MethodId;
use jitra_opt::{Config, Observer, Pipeline, Request};
use parking_lot::{Condvar, Mutex, RwLock};

use super::cache::Code;
use super::policy::{self, Status};
use super::view::View;
use super::{
    Job, LoadedMethod, Output, Tier, assumptions, commands, entries, events, options, stress,
};
use crate::error::fatal;
use crate::link;
use crate::metadata::{Body, MethodRef};
use crate::runtime::{Phase, boot, exit, machine};
use crate::thread::{Thread, lifecycle};

/// Inlining recurses, though nothing else in the compiler does.
const STACK_SIZE: usize = 16 << 20;
const MAX_THREADS: usize = 4;
/// Comparing more tasks than this would take as long as compiling one.
const MAX_CANDIDATES: usize = 1024;

#[derive(Clone, Copy)]
pub(super) struct Task {
    pub method: MethodRef,
    pub tier: Tier,
    pub osr_bci: Option<u32>,
}

/// A task, and a channel whose closing wakes the thread that waits for it.
type Entry = (Task, Option<Sender<()>>);

/// Loops first, as a thread is stuck in each. Then `quick` tasks, which gain most for their time.
static QUEUES: Mutex<[Vec<Entry>; 3]> = Mutex::new([const { Vec::new() }; 3]);
static WAITING: Condvar = Condvar::new();
/// Held during each compilation, and for good once the process is ending.
static WORKING: RwLock<()> = RwLock::new(());

/// Queues a task, if there is one. In batch mode it waits for the outcome, which is a safepoint.
pub(super) fn submit(thread: &Thread, task: Option<Task>) {
    static START: Once = Once::new();
    let Some(task) = task else { return };
    START.call_once(|| {
        let count = if options().waits() {
            1
        } else {
            (boot::processors() / 2).clamp(1, MAX_THREADS)
        };
        for _ in 0..count {
            if let Err(cause) = lifecycle::os_thread(STACK_SIZE)
                .name("jitra compiler".into())
                .spawn(serve)
            {
                fatal(format_args!("cannot start a compiler thread: {cause}"));
            }
        }
    });
    let (sender, finished) = options().waits().then(mpsc::channel).unzip();
    let rank = match task {
        Task {
            osr_bci: Some(_), ..
        } => 0,
        Task {
            tier: Tier::Quick, ..
        } => 1,
        _ => 2,
    };
    QUEUES.lock()[rank].push((task, sender));
    WAITING.notify_one();
    if let Some(finished) = finished {
        _ = thread.blocking(|| finished.recv());
    }
}

/// Queued methods go on counting, so the counts say which of them the program needs most now.
fn take_hottest(queue: &mut Vec<Entry>) -> Option<Entry> {
    let heat = |&index: &usize| policy::heat(queue[index].0.method);
    let hottest = (0..queue.len().min(MAX_CANDIDATES)).max_by_key(heat)?;
    Some(queue.swap_remove(hottest))
}

fn next() -> Entry {
    let mut queues = QUEUES.lock();
    loop {
        match queues.iter_mut().find_map(take_hottest) {
            Some(entry) => return entry,
            None => WAITING.wait(&mut queues),
        }
    }
}

/// The thread counts as safe, except while the [`View`] looks at the heap.
fn serve() {
    let thread = lifecycle::attach()
        .unwrap_or_else(|cause| fatal(format_args!("cannot start a compiler thread: {cause}")));
    thread.become_safe();
    crate::memory::recycle_blocks();
    loop {
        let (task, _waiter) = next();
        let working = WORKING.read();
        let outcome = work(thread, &task);
        drop(working);
        if let Err(error) = outcome {
            events::bailed_out(&task, &error);
            policy::settle(&task, Status::Refused);
            if options().verify {
                _ = writeln!(
                    io::stderr(),
                    "jitra: cannot compile {}: {error}",
                    task.method
                );
                exit::halt(thread, 1);
            }
        }
    }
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
    let is_wanted = boot::options().stats.is_some() || options().director.is_some();
    let read = || machine::clock(libc::CLOCK_THREAD_CPUTIME_ID) as u64;
    Duration::from_nanos(is_wanted.then(read).unwrap_or_default())
}

fn compile(
    view: &View,
    method: MethodId,
    request: &Request,
    observer: &mut dyn Observer,
    back_end: &jitra_codegen::Options,
) -> Result<Product, Error> {
    let (start, arena) = (cpu_time(), Arena::new());
    let optimized = jitra_opt::compile(&arena, view, method, request, observer)?;
    let code = catch_unwind(AssertUnwindSafe(|| {
        jitra_codegen::compile(&optimized.graph, view, back_end)
    }));
    Ok(Product {
        code: code.map_err(|_| Error {
            stage: "codegen",
            message: "it crashed".into(),
        })??,
        pipeline: request.pipeline.name.clone(),
        bytecode_bytes: optimized.bytecode_bytes,
        time: cpu_time() - start,
    })
}

fn compile_as_usual(job: &Job, run: &mut super::Run) {
    static PIPELINES: LazyLock<[Pipeline; 2]> = LazyLock::new(|| {
        let config = Config::default();
        [Tier::Quick, Tier::Full]
            .map(|tier| config.pipeline(tier.pipeline()).expect("it is built in"))
    });
    let usual = Request::new(&PIPELINES[job.tier as usize]);
    let request = Request {
        osr_bci: job.osr_bci,
        verify: options().verify,
        seed: job.seed,
        ..usual
    };
    _ = run(&request, &mut (), job.back_end);
}

fn work(thread: &Thread, task: &Task) -> Result<(), Error> {
    let _phase = Phase::Compiling.enter();
    let view = View::new(thread, task.tier);
    let seed = stress::seed_for(task.method);
    let job = Job {
        vm: &view,
        method: MethodId(task.method.address()),
        tier: task.tier,
        osr_bci: task.osr_bci,
        seed,
        back_end: jitra_codegen::Options {
            align_loops: task.tier == Tier::Full,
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
        None => compile_as_usual(&job, &mut run),
    }
    let Some(product) = outcome.transpose()? else {
        policy::settle(task, Status::Refused);
        return Ok(());
    };
    let code = Code::install(task.method, task.tier, task.osr_bci, &product.code);
    let code = code.ok_or_else(|| Error {
        stage: "install",
        message: "the code cache is full".into(),
    })?;
    events::compiled(code, &product);
    if !assumptions::commit(code, &view.assumptions(), || {
        policy::settle(task, Status::Ready(code))
    }) {
        policy::settle(task, Status::Missing);
    }
    Ok(())
}

/// The process is ending. If anyone watches compilations, lets the one under way finish.
pub fn stop() {
    let Some(director) = &options().director else {
        return;
    };
    std::mem::forget(WORKING.write());
    let methods = link::all_classes().flat_map(|class| class.get().methods);
    director.exit(
        &mut methods
            .filter(|method| method.body == Body::Bytecode)
            .map(|method| LoadedMethod {
                class: method.class.name.to_string(),
                name: method.name().to_string(),
                descriptor: method.descriptor().to_string(),
                calls: method
                    .counters
                    .invocations
                    .load(std::sync::atomic::Ordering::Relaxed),
            }),
    );
}
