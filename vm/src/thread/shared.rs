//! A thread as other threads hold it.

use super::Thread;

/// Others may use its atomics and events, and the rest only while it is
/// stopped.
#[derive(Clone, Copy)]
pub(crate) struct Shared(pub &'static Thread);

// SAFETY: see above.
unsafe impl Send for Shared {}
// SAFETY: see above.
unsafe impl Sync for Shared {}

impl Thread {
    pub(super) fn shared(&self) -> Shared {
        // SAFETY: threads are never freed.
        Shared(unsafe { &*std::ptr::from_ref(self) })
    }
}
