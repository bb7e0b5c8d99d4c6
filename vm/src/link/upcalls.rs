//! What this layer needs of those above it.

use crate::metadata::ClassRef;
use crate::thread::Thread;

upcalls! {
    /// A class has joined the hierarchy, and has no instance yet.
    fn class_loaded(thread: &Thread, class: ClassRef);
}
