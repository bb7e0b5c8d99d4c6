//! Starting and ending the threads that Java code sees.

use std::io;

use parking_lot::{Condvar, Mutex};

use super::library;
use crate::heap::strings;
use crate::known;
use crate::metadata::FieldOffset;
use crate::object::Handle;
use crate::thread::waiting::{Status, set_status};
use crate::thread::{Shared, Thread, monitor, registry, thread_fields};
use crate::throw::{OUT_OF_MEMORY, Result, Throw};

const NORMAL_PRIORITY: i32 = 5;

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

pub fn census() -> Census {
    *CENSUS.lock()
}

pub fn reset_peak() {
    let mut census = CENSUS.lock();
    census.peak = census.live;
}

/// Ends the `java.lang.Thread` if there is one, and detaches the OS thread.
pub fn detach(thread: &'static Thread) {
    end_java_thread(thread);
    registry::detach(thread);
}

/// Gives an attached thread a new `java.lang.Thread`.
pub fn become_java_thread(
    thread: &Thread,
    group: Handle,
    name: &str,
    is_daemon: bool,
) -> Result<()> {
    let object = library::blank_thread(thread)?;
    let describe = || {
        let fields = thread_fields(object.object());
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
    thread_fields(java_thread.object()).get::<u8>(known::THREAD_DAEMON.offset()) != 0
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
        let fields = thread_fields(object.object());
        let stack_size = fields.get::<i64>(known::THREAD_STACK_SIZE.offset()).max(0) as usize;
        let thread = registry::create(Some(parent), stack_size).map_err(cannot_start)?;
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
            registry::os_thread(self.stack_size).name(self.name.clone()),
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
        parent.blocking(|| registry::retire(child.0));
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
    registry::occupy(thread);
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
