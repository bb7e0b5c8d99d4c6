//! A flag that one thread sleeps on.

use std::time::Instant;

use parking_lot::{Condvar, Mutex};

/// A signal that is kept until a waiter consumes it. Signals do not add up.
#[derive(Default)]
pub struct Event {
    is_set: Mutex<bool>,
    changed: Condvar,
}

impl Event {
    pub fn signal(&self) {
        *self.is_set.lock() = true;
        self.changed.notify_one();
    }

    /// Consumes a signal that has already come, and says whether there was one.
    pub fn take(&self) -> bool {
        std::mem::take(&mut *self.is_set.lock())
    }

    /// Waits for a signal or the deadline, and says whether a signal came.
    pub fn wait(&self, deadline: Option<Instant>) -> bool {
        let mut is_set = self.is_set.lock();
        let is_unset = |is_set: &mut bool| !*is_set;
        match deadline {
            Some(deadline) => drop(
                self.changed
                    .wait_while_until(&mut is_set, is_unset, deadline),
            ),
            None => self.changed.wait_while(&mut is_set, is_unset),
        }
        std::mem::take(&mut *is_set)
    }
}
