//! This process: whose it is, and its end.

use std::fmt;
use std::io::{self, Write};

pub fn user() -> u32 {
    // SAFETY: `geteuid` has no precondition.
    unsafe { libc::geteuid() }
}

/// Ends the process over a fault that no Java exception can report.
pub fn fatal(cause: fmt::Arguments) -> ! {
    // Nothing more can be done if standard error is closed.
    let _ = writeln!(io::stderr(), "jitra: fatal: {cause}");
    // SAFETY: `_exit` has no precondition. It runs no handler that other threads could race with.
    unsafe { libc::_exit(1) }
}

/// Flushes what C code has printed, and ends the process with other threads still running.
pub fn exit(status: i32) -> ! {
    // SAFETY: neither call has a precondition. C's `exit` would run destructors under other threads.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::_exit(status)
    }
}
