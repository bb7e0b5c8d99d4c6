//! Signals that the process lives through.
//!
//! A handler only notes its signal and posts a semaphore. A thread that [waits](wait) does the rest.

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Once, OnceLock};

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
/// No handler ever gets this signal, so it can stand for the end of waiting.
const STOP: i32 = libc::SIGKILL;
static PENDING: AtomicU64 = AtomicU64::new(0);

extern "C" fn note(signal: i32) {
    PENDING.fetch_or(1 << (signal - 1), Ordering::SeqCst);
    // SAFETY: the semaphore is initialized before this is installed, and may be posted here.
    unsafe { libc::sem_post(ARRIVED.0.get()) };
}

fn set_handler(signal: i32, handler: usize) -> usize {
    // SAFETY: the handler is one of ours, a constant, or one that this function returned.
    unsafe { libc::signal(signal, handler) }
}

extern "C" fn discard(_signal: i32) {}

fn install_semaphore() {
    static SEMAPHORE: Once = Once::new();
    // SAFETY: nothing uses the semaphore yet.
    SEMAPHORE.call_once(|| unsafe {
        libc::sem_init(ARRIVED.0.get(), 0, 0);
    });
}

pub fn install() {
    install_semaphore();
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

/// Waits for signals, and gives those that have come, or `None` after [`stop_waiting`].
pub fn wait() -> Option<impl Iterator<Item = i32>> {
    install_semaphore();
    // SAFETY: it has been initialized.
    unsafe { libc::sem_wait(ARRIVED.0.get()) };
    let pending = PENDING.swap(0, Ordering::SeqCst);
    let has_arrived = move |signal: &i32| pending >> (signal - 1) & 1 != 0;
    (!has_arrived(&STOP)).then(|| (1..=64).filter(has_arrived))
}

pub fn stop_waiting() {
    install_semaphore();
    note(STOP);
}

/// A handler that is told where its thread was interrupted.
pub(super) type Handler = extern "C" fn(i32, &libc::siginfo_t, &libc::ucontext_t);

pub(super) fn set_action(signal: i32, handler: Handler, flags: i32) {
    // SAFETY: zeroes are a valid action, and the handler has the signature that the flag asks for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = handler as usize;
        action.sa_flags = libc::SA_SIGINFO | flags;
        libc::sigaction(signal, &raw const action, std::ptr::null_mut());
    }
}

/// Calls `sample` at each tick of the kernel's clock, on the thread that is running and with the
/// address that it is at. `sample` must take no lock and allocate nothing.
pub fn start_sampling(sample: fn(usize)) {
    const INTERVAL: libc::timeval = libc::timeval {
        tv_sec: 0,
        tv_usec: 1000,
    };
    static SAMPLE: OnceLock<fn(usize)> = OnceLock::new();

    extern "C" fn on_tick(_signal: i32, _info: &libc::siginfo_t, context: &libc::ucontext_t) {
        if let Some(sample) = SAMPLE.get() {
            sample(context.uc_mcontext.gregs[libc::REG_RIP as usize] as usize);
        }
    }

    SAMPLE.get_or_init(|| sample);
    set_action(libc::SIGPROF, on_tick, libc::SA_RESTART);
    let timer = libc::itimerval {
        it_interval: INTERVAL,
        it_value: INTERVAL,
    };
    // SAFETY: it only reads the struct.
    unsafe { libc::setitimer(libc::ITIMER_PROF, &raw const timer, std::ptr::null_mut()) };
}
