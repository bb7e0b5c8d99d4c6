//! Delivers signals to the Java code that handles them, and prints the thread dump on SIGQUIT.

use std::io::Write as _;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{groups, lifecycle, snapshot};
use crate::known;
use crate::os::signals;
use crate::thread::{Thread, registry};
use crate::throw::Result;

/// Whether the library has come far enough to ask for a signal.
static HAS_BOOTED: AtomicBool = AtomicBool::new(false);
static DISPATCHER: Once = Once::new();

/// Has `work` run on a thread of its own, and this one deliver signals until that has ended.
pub fn dispatch_beside<T: Send + 'static>(
    builder: std::thread::Builder,
    work: impl FnOnce() -> T + Send + 'static,
) -> std::io::Result<T> {
    /// Ends the dispatching, also in a panic.
    struct Stopper;
    impl Drop for Stopper {
        fn drop(&mut self) {
            signals::stop_waiting();
        }
    }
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
    while let Some(mut arrived) = signals::wait() {
        if HAS_BOOTED.load(Ordering::Acquire)
            && let Ok(thread) = registry::attach()
        {
            if let Err(throw) = arrived.try_for_each(|signal| deliver(thread, signal)) {
                throw.raise(thread);
            }
            lifecycle::detach(thread);
        }
    }
}

/// The library is about to install a handler.
pub fn start() {
    HAS_BOOTED.store(true, Ordering::Release);
    let builder = registry::os_thread(0).name("Signal Dispatcher".into());
    // A program that cannot have one more thread still runs, without signal handlers.
    DISPATCHER.call_once(|| drop(builder.spawn(dispatch)));
}

fn deliver(thread: &Thread, signal: i32) -> Result<()> {
    if signal == libc::SIGQUIT {
        let _ = std::io::stdout().write_all(snapshot::dump(thread).as_bytes());
        return Ok(());
    }
    if thread.java_thread().is_none() {
        groups::join(thread, groups::system(thread), "Signal Dispatcher", true)?;
    }
    known::DISPATCH_SIGNAL
        .call(thread, &[signal.into()])
        .map(drop)
}
