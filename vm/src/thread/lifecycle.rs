//! Starting, attaching and ending threads.

use std::cell::Cell;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::{Condvar, Mutex, RwLock};

use super::safepoint::REGISTRY;
use super::waiting::{Status, set_status};
use super::{Shared, Thread, monitor};
use crate::heap::{FieldOffset, Handle, strings};
use crate::jni;
use crate::memory::Mapping;
use crate::runtime::exceptions::OUT_OF_MEMORY;
use crate::runtime::known::{self, release};
use crate::runtime::{Result, Throw};

/// Native stack below the limit, for the runtime, C code and deoptimization.
const NATIVE_RESERVE: usize = 256 << 10;
/// Interpreter stack beyond the limit, for arguments being passed and for deoptimized frames.
const FRAME_RESERVE: usize = 1 << 20;
/// The least and the most that a stack size is taken to mean.
const STACK_SIZES: (usize, usize) = (128 << 10, 1 << 30);
const NORMAL_PRIORITY: i32 = 5;

static DEFAULT_STACK_SIZE: AtomicUsize = AtomicUsize::new(1 << 20);
/// Every thread ever made, from id 1. Java objects hold ids, so that the heap never points here.
static BY_ID: RwLock<Vec<Shared>> = RwLock::new(Vec::new());
static IDLE: Mutex<Vec<Shared>> = Mutex::new(Vec::new());
static DORMANT: Mutex<Vec<Unstarted>> = Mutex::new(Vec::new());
static CENSUS: Mutex<Census> = Mutex::new(Census {
    started: 0,
    live: 0,
    daemons: 0,
    peak: 0,
    hash_seed: 0,
});
static USER_THREAD_ENDED: Condvar = Condvar::new();

/// Counts of platform threads.
#[derive(Clone, Copy)]
pub struct Census {
    pub started: u32,
    pub live: u32,
    pub daemons: u32,
    pub peak: u32,
    hash_seed: u32,
}

thread_local! {
    static CURRENT: Cell<Option<&'static Thread>> = const { Cell::new(None) };
}

/// `-Xss`.
pub fn set_default_stack_size(size: usize) {
    DEFAULT_STACK_SIZE.store(size, Ordering::Relaxed);
}

/// The thread that is calling, if it is attached.
pub fn current() -> Option<&'static Thread> {
    CURRENT.get()
}

/// The thread behind a `java.lang.Thread` that is alive.
pub(super) fn of(java_thread: Handle) -> Option<Shared> {
    let id = java_thread.get::<u64>(&known::THREAD_VM_ID) as usize;
    BY_ID.read().get(id.checked_sub(1)?).copied()
}

pub fn census() -> Census {
    *CENSUS.lock()
}

pub fn reset_peak() {
    let mut census = CENSUS.lock();
    census.peak = census.live;
}

/// Registers a safe thread that has no OS thread yet.
fn create(parent: Option<&Thread>, stack_size: usize) -> io::Result<Shared> {
    let frames = Mapping::new(stack_size + FRAME_RESERVE)?;
    let Shared(thread) = IDLE.lock().pop().unwrap_or_else(|| {
        let mut all = BY_ID.write();
        let id = all.len() as u32 + 1;
        *all.push_mut(Shared(Box::leak(Box::new(Thread {
            id,
            ..Thread::default()
        }))))
    });
    thread.jni_functions.set(jni::function_table());
    thread.call_limit.store(usize::MAX, Ordering::Relaxed);
    thread.frames_start.set(frames.range().start);
    thread.frames_limit.set(frames.range().start + stack_size);
    thread.frames.replace(Some(frames));
    thread.set_fast_lock_count(0);
    thread
        .lock_limit
        .set(thread.lock_stack[super::LOCK_STACK_SIZE - 1].as_ptr() as usize);
    thread.permit.take();
    thread.become_safe();
    let mut registry = parent.map_or_else(|| REGISTRY.lock(), |parent| parent.lock(&REGISTRY));
    registry.push(Shared(thread));
    Ok(Shared(thread))
}

/// Unregisters a thread that is safe, or never ran.
fn retire(thread: &'static Thread) {
    REGISTRY.lock().retain(|other| other.0.id != thread.id);
    thread.tlab_top.set(0);
    thread.tlab_end.set(0);
    thread.object.set(None);
    thread.exception.set(None);
    thread.handles.truncate(0);
    thread.last_monitor.take();
    thread.frames.take();
    IDLE.lock().push(Shared(thread));
}

/// Makes the calling OS thread run as `thread`.
fn occupy(thread: &'static Thread) {
    let mut attributes = std::mem::MaybeUninit::uninit();
    let (mut low, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read only if they were filled, and are destroyed once.
    unsafe {
        libc::pthread_getcpuclockid(libc::pthread_self(), thread.cpu_clock.as_ptr());
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &raw mut low, &raw mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    thread
        .stack_limit
        .set(low as usize + NATIVE_RESERVE.min(size / 2));
    CURRENT.set(Some(thread));
    thread.become_running();
}

fn stack_size_or_default(requested: usize) -> usize {
    let size = if requested == 0 {
        DEFAULT_STACK_SIZE.load(Ordering::Relaxed)
    } else {
        requested
    };
    size.clamp(STACK_SIZES.0, STACK_SIZES.1)
        .next_multiple_of(crate::memory::PAGE)
}

/// A builder for an OS thread whose stack suits Java code. Zero asks for the default size.
pub fn os_thread(stack_size: usize) -> std::thread::Builder {
    // Passing between interpreted and compiled code takes native stack too.
    std::thread::Builder::new().stack_size(2 * stack_size_or_default(stack_size) + NATIVE_RESERVE)
}

/// Lets the calling OS thread use the heap. It is running on return, and has no `java.lang.Thread`.
pub fn attach() -> io::Result<&'static Thread> {
    let Shared(thread) = create(None, stack_size_or_default(0))?;
    thread.hash_state.set(1);
    occupy(thread);
    Ok(thread)
}

/// Undoes [`attach`], and ends the `java.lang.Thread` if there is one.
pub fn detach(thread: &'static Thread) {
    end_java_thread(thread);
    CURRENT.set(None);
    thread.become_safe();
    retire(thread);
}

/// Gives an attached thread a new `java.lang.Thread`.
pub fn become_java_thread(
    thread: &Thread,
    group: Handle,
    name: &str,
    is_daemon: bool,
) -> Result<()> {
    let object = release::blank_thread(thread)?;
    let describe = || {
        let fields = release::thread_fields(object.object());
        fields.set(known::THREAD_PRIORITY.offset(), NORMAL_PRIORITY);
        fields.set(known::THREAD_DAEMON.offset(), u8::from(is_daemon));
    };
    // The constructor inherits from the current thread, which is this very one.
    describe();
    bind(thread, object);
    let name = strings::new(thread, name)?;
    known::THREAD_CONSTRUCTOR.call(thread, &[object.into(), group.into(), name.into()])?;
    // The constructor has set those fields anew.
    describe();
    set_status(thread, Status::Runnable);
    Ok(())
}

/// Makes `object` the `java.lang.Thread` of `thread`.
pub fn bind(thread: &Thread, object: Handle) {
    let mut census = CENSUS.lock();
    census.hash_seed = census.hash_seed.wrapping_add(0x9e37_79b9);
    if !is_virtual(object) {
        census.started = census.started.wrapping_add(1);
        census.live += 1;
        census.daemons += u32::from(is_daemon(object));
        census.peak = census.peak.max(census.live);
    }
    thread.block_counts.take();
    thread.hash_state.set(census.hash_seed | 1);
    thread.object.set(Some(object.object()));
    object.set(&known::THREAD_VM_ID, u64::from(thread.id));
    set_status(thread, Status::Runnable);
}

fn unbind(thread: &Thread, object: Handle) {
    set_status(thread, Status::Terminated);
    object.set(&known::THREAD_VM_ID, 0_u64);
    thread.object.set(None);
    if is_virtual(object) {
        return;
    }
    let mut census = CENSUS.lock();
    census.live -= 1;
    census.daemons -= u32::from(is_daemon(object));
    USER_THREAD_ENDED.notify_all();
}

pub fn is_daemon(java_thread: Handle) -> bool {
    release::thread_fields(java_thread.object()).get::<u8>(known::THREAD_DAEMON.offset()) != 0
}

/// A virtual thread has an OS thread like any other, but no list of threads shows it.
pub fn is_virtual(java_thread: Handle) -> bool {
    known::VIRTUAL_THREAD.includes(java_thread.class())
}

/// A thread that is alive to Java code, and has no OS thread yet.
struct Unstarted {
    thread: Shared,
    name: String,
    stack_size: usize,
}

impl Unstarted {
    fn new(parent: &Thread, object: Handle) -> Result<Self> {
        let fields = release::thread_fields(object.object());
        let stack_size = fields.get::<i64>(known::THREAD_STACK_SIZE.offset()).max(0) as usize;
        let thread =
            create(Some(parent), stack_size_or_default(stack_size)).map_err(cannot_start)?;
        bind(thread.0, object);
        let name = object
            .reference(parent, &known::THREAD_NAME)
            .map(strings::to_rust);
        let name = name.unwrap_or_default().replace('\0', " ");
        Ok(Self {
            thread,
            name,
            stack_size,
        })
    }

    fn spawn(&self) -> io::Result<()> {
        let (builder, thread) = (
            os_thread(self.stack_size).name(self.name.clone()),
            self.thread,
        );
        builder.spawn(move || run(thread)).map(drop)
    }
}

fn cannot_start(cause: io::Error) -> Throw {
    OUT_OF_MEMORY.with(format_args!("unable to create native thread: {cause}"))
}

/// `Thread.start`.
pub fn start(parent: &Thread, object: Handle) -> Result<()> {
    let unstarted = Unstarted::new(parent, object)?;
    let child = unstarted.thread;
    unstarted.spawn().map_err(|cause| {
        unbind(child.0, object);
        parent.blocking(|| retire(child.0));
        cannot_start(cause)
    })
}

/// Starts a thread that has nothing to do until a collection clears a reference. Most short
/// programs end before that, and so never pay for its OS thread.
pub fn start_dormant(parent: &Thread, object: Handle) -> Result<()> {
    let unstarted = Unstarted::new(parent, object)?;
    set_status(unstarted.thread.0, Status::Wait);
    DORMANT.lock().push(unstarted);
    Ok(())
}

/// Lets the dormant threads run. One that the system refuses waits for the next call.
pub fn wake_dormant() {
    DORMANT
        .lock()
        .retain(|unstarted| unstarted.spawn().is_err());
}

fn run(Shared(thread): Shared) {
    occupy(thread);
    set_status(thread, Status::Runnable);
    if let Err(throw) = known::THREAD_RUN.call(thread, &[thread.java_thread().into()]) {
        throw.raise(thread);
    }
    detach(thread);
}

/// Reports an uncaught exception, and lets those who joined the thread go on.
pub fn end_java_thread(thread: &Thread) {
    let Some(object) = thread.java_thread() else {
        return;
    };
    // The specification has exceptions from the handler ignored.
    if let Some(exception) = thread.take_exception() {
        let _ = known::THREAD_UNCAUGHT.call(thread, &[object.into(), exception.into()]);
        thread.exception.set(None);
    }
    let _ = known::THREAD_EXIT.call(thread, &[object.into()]);
    thread.exception.set(None);
    monitor::enter(thread, object.object());
    unbind(thread, object);
    let released =
        monitor::notify(thread, object, usize::MAX).and(monitor::exit(thread, object.object()));
    assert!(released.is_ok(), "the lock was just taken");
}

/// Waits until only daemons are left.
pub fn wait_for_user_threads(thread: &Thread) {
    thread.blocking(|| {
        USER_THREAD_ENDED.wait_while(&mut CENSUS.lock(), |census| census.live > census.daemons)
    });
}
