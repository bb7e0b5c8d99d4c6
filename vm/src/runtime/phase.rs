//! Where a run's processor time goes, for `--stats`.
//!
//! Each thread notes the phase that it is in, and a timer samples the running thread. Compiled
//! code notes nothing: the sample's address says which tier it is of.

use std::cell::Cell;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::json;
use strum::{EnumCount, IntoEnumIterator};

use super::machine;
use crate::jit::{self, Tier};

/// The kernel samples no more often than it ticks.
const INTERVAL: libc::timeval = libc::timeval {
    tv_sec: 0,
    tv_usec: 1000,
};

#[derive(Clone, Copy, strum::Display, strum::EnumCount, strum::EnumIter)]
#[strum(serialize_all = "snake_case")]
pub enum Phase {
    /// Defining classes. A loader's own Java code counts as any other.
    Loading,
    Verifying,
    Interpreting,
    Compiling,
    Collecting,
    QuickCode,
    FullCode,
    NativeMethods,
    /// What the VM does for compiled code, and all else.
    Runtime,
}

thread_local! {
    static CURRENT: Cell<Phase> = const { Cell::new(Phase::Runtime) };
}

static SAMPLES: [AtomicU32; Phase::COUNT] = [const { AtomicU32::new(0) }; Phase::COUNT];

/// Dropping it puts the thread back in the phase that it was in.
#[must_use]
pub struct Entered(Phase);

impl Phase {
    #[inline]
    pub fn enter(self) -> Entered {
        Entered(CURRENT.replace(self))
    }
}

impl Drop for Entered {
    #[inline]
    fn drop(&mut self) {
        CURRENT.set(self.0);
    }
}

extern "C" fn sample(_signal: i32, _info: &libc::siginfo_t, context: &libc::ucontext_t) {
    let address = context.uc_mcontext.gregs[libc::REG_RIP as usize] as usize;
    let phase = match jit::tier_at(address) {
        Some(Tier::Quick) => Phase::QuickCode,
        Some(Tier::Full) => Phase::FullCode,
        None => CURRENT.get(),
    };
    SAMPLES[phase as usize].fetch_add(1, Relaxed);
}

pub(super) fn start_sampling() {
    let timer = libc::itimerval {
        it_interval: INTERVAL,
        it_value: INTERVAL,
    };
    // SAFETY: zeroes are a valid `sigaction`, and the handler takes no lock and allocates nothing.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = sample as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        libc::sigaction(libc::SIGPROF, &raw const action, std::ptr::null_mut());
        libc::setitimer(libc::ITIMER_PROF, &raw const timer, std::ptr::null_mut());
    }
}

/// Shares the process's time among the phases, as the samples fell.
pub(super) fn add_statistics(statistics: &mut serde_json::Value) {
    let counts = SAMPLES.each_ref().map(|count| count.load(Relaxed));
    let samples: u32 = counts.iter().sum();
    let seconds = machine::clock(libc::CLOCK_PROCESS_CPUTIME_ID) as f64 / 1e9;
    statistics["cpu_seconds"] = json!(seconds);
    statistics["samples"] = json!(samples);
    for (phase, count) in Phase::iter().zip(counts) {
        let share = f64::from(count) / f64::from(samples.max(1));
        statistics["phases"][phase.to_string()] = json!((seconds * share * 1e3).round() / 1e3);
    }
}
