//! Ending the process.

use std::io::{self, Write};

use parking_lot::Mutex;

use crate::os;
use crate::thread::Thread;

type Hook = Box<dyn FnOnce() -> Result<(), String> + Send>;

static HOOKS: Mutex<Vec<Hook>> = Mutex::new(Vec::new());

/// Has `hook` run just before the process ends, after Java's shutdown hooks and those added
/// earlier. Its error is printed, and makes the run fail.
pub fn before_exit(hook: impl FnOnce() -> Result<(), String> + Send + 'static) {
    HOOKS.lock().push(Box::new(hook));
}

/// Ends the process now, with other threads still running.
pub fn halt(thread: &Thread, mut status: i32) -> ! {
    thread.become_safe();
    // A second thread that halts waits here for the end.
    let mut hooks = HOOKS.lock();
    for failure in hooks.drain(..).filter_map(|hook| hook().err()) {
        let _ = writeln!(io::stderr(), "jitra: {failure}");
        status = status.max(1);
    }
    os::exit(status)
}
