//! Signals: those that Java code handles, and the thread dump on SIGQUIT.
//!
//! A handler only notes its signal and posts a semaphore; an idle thread does the rest.

use std::cell::UnsafeCell;
use std::io::Write as _;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use super::{Result, boot, known};
use crate::thread::{Thread, lifecycle, snapshot};

/// How `jdk.internal.misc.Signal` asks for its own handler; 0 and 1 are `SIG_DFL` and `SIG_IGN`.
const JAVA_HANDLER: usize = 2;

/// By number, from 1.
const NAMES: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT \
                     CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";

struct Semaphore(UnsafeCell<libc::sem_t>);
// SAFETY: a semaphore is made for sharing.
unsafe impl Sync for Semaphore {}

// SAFETY: zeroes stand in until `sem_init`.
static ARRIVED: Semaphore = Semaphore(UnsafeCell::new(unsafe { std::mem::zeroed() }));
/// Whether the library has come far enough to ask for a signal.
static HAS_BOOTED: AtomicBool = AtomicBool::new(false);
static DISPATCHER: Once = Once::new();
/// No handler ever gets this signal, so it can stand for the end of dispatching.
const STOP: i32 = libc::SIGKILL;
static PENDING: AtomicU64 = AtomicU64::new(0);

extern "C" fn note(signal: i32) {
    PENDING.fetch_or(1 << (signal - 1), Ordering::SeqCst);
    // SAFETY: the semaphore is initialized before this is installed, and may be posted here.
    unsafe { libc::sem_post(ARRIVED.0.get()) };
}

extern "C" fn discard(_signal: i32) {}

fn set_handler(signal: i32, handler: usize) -> usize {
    // SAFETY: the handler is one of ours, a constant, or one that this function returned.
    unsafe { libc::signal(signal, handler) }
}

pub(super) fn install() {
    static SEMAPHORE: Once = Once::new();
    // SAFETY: nothing uses the semaphore yet.
    SEMAPHORE.call_once(|| unsafe {
        libc::sem_init(ARRIVED.0.get(), 0, 0);
    });
    set_handler(libc::SIGQUIT, note as *const () as usize);
    // Writes then fail with an error. Unlike `SIG_IGN`, a handler is not passed on to children.
    for signal in [libc::SIGPIPE, libc::SIGXFSZ] {
        set_handler(signal, discard as *const () as usize);
    }
}

pub fn number(name: &str) -> Option<i32> {
    NAMES
        .split(' ')
        .position(|known| known == name)
        .map(|index| index as i32 + 1)
}

/// Installs a handler for Java code and returns the one before, or `None` if the VM keeps this
/// signal for itself.
pub fn handle(signal: i32, handler: usize) -> Option<usize> {
    if [libc::SIGQUIT, libc::SIGSEGV, libc::SIGILL, libc::SIGFPE].contains(&signal) {
        return None;
    }
    start_dispatcher();
    let ours = note as *const () as usize;
    let old = set_handler(
        signal,
        if handler == JAVA_HANDLER {
            ours
        } else {
            handler
        },
    );
    // A program started under `nohup` goes on ignoring what would shut it down.
    if old == libc::SIG_IGN && [libc::SIGHUP, libc::SIGINT, libc::SIGTERM].contains(&signal) {
        set_handler(signal, old);
    }
    (old != libc::SIG_ERR).then_some(if old == ours { JAVA_HANDLER } else { old })
}

pub fn raise(signal: i32) {
    // SAFETY: `raise` has no precondition.
    unsafe { libc::raise(signal) };
}

/// Has `work` run on a thread of its own, and this one deliver signals until that has ended.
pub(super) fn dispatch_beside<T: Send + 'static>(
    builder: std::thread::Builder,
    work: impl FnOnce() -> T + Send + 'static,
) -> std::io::Result<T> {
    /// Ends the dispatching, also in a panic.
    struct Stopper;
    impl Drop for Stopper {
        fn drop(&mut self) {
            note(STOP);
        }
    }
    install();
    DISPATCHER.call_once(|| {});
    let worker = builder.spawn(|| {
        let _stopper = Stopper;
        work()
    })?;
    dispatch();
    Ok(worker
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
}

fn dispatch() {
    loop {
        // SAFETY: `install` has initialized it.
        unsafe { libc::sem_wait(ARRIVED.0.get()) };
        let pending = PENDING.swap(0, Ordering::SeqCst);
        let has_arrived = |signal: &i32| pending >> (signal - 1) & 1 != 0;
        if has_arrived(&STOP) {
            return;
        }
        if HAS_BOOTED.load(Ordering::Acquire)
            && let Ok(thread) = lifecycle::attach()
        {
            let mut signals = (1..=64).filter(has_arrived);
            if let Err(throw) = signals.try_for_each(|signal| deliver(thread, signal)) {
                throw.raise(thread);
            }
            lifecycle::detach(thread);
        }
    }
}

fn start_dispatcher() {
    HAS_BOOTED.store(true, Ordering::Release);
    let builder = lifecycle::os_thread(0).name("Signal Dispatcher".into());
    // A program that cannot have one more thread still runs, without signal handlers.
    DISPATCHER.call_once(|| drop(builder.spawn(dispatch)));
}

fn deliver(thread: &Thread, signal: i32) -> Result<()> {
    if signal == libc::SIGQUIT {
        let _ = std::io::stdout().write_all(snapshot::dump(thread).as_bytes());
        return Ok(());
    }
    if thread.java_thread().is_none() {
        boot::join_group(
            thread,
            boot::system_group(thread),
            "Signal Dispatcher",
            true,
        )?;
    }
    known::DISPATCH_SIGNAL
        .call(thread, &[signal.into()])
        .map(drop)
}
