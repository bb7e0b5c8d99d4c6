//! The clocks.

use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

/// The time since the epoch.
pub fn wall_clock() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// The reading of one of the kernel's clocks, in nanoseconds.
pub fn clock(id: libc::clockid_t) -> i64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: it only fills the struct.
    unsafe { libc::clock_gettime(id, &raw mut time) };
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}

pub fn nano_time() -> i64 {
    clock(libc::CLOCK_MONOTONIC)
}

/// The time since the first call, which boot makes.
pub fn uptime() -> Duration {
    static STARTED: LazyLock<Instant> = LazyLock::new(Instant::now);
    STARTED.elapsed()
}

/// The clock of the processor time that the calling thread uses.
pub fn thread_clock() -> libc::clockid_t {
    let mut id = 0;
    // SAFETY: it only fills the integer.
    unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &raw mut id) };
    id
}
