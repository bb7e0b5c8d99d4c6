//! What each thread is doing, for `--stats` to sample.

use std::cell::Cell;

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

/// Dropping it puts the thread back in the phase that it was in.
#[must_use]
pub struct Entered(Phase);

impl Phase {
    pub fn current() -> Self {
        CURRENT.get()
    }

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
