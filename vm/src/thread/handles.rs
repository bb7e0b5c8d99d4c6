//! Following references, into handles of the current thread.

use super::Thread;
use crate::metadata::{FieldOffset, Root};
use crate::object::{Handle, RootCell};
use crate::throw::{NULL_POINTER, Result};

impl Handle {
    pub fn reference(self, thread: &Thread, field: impl FieldOffset) -> Option<Handle> {
        Some(thread.handle(self.object().slot(field.offset()).load()?))
    }

    /// A reference field that must not be null.
    pub fn required(self, thread: &Thread, field: impl FieldOffset) -> Result<Handle> {
        self.reference(thread, field)
            .ok_or_else(|| NULL_POINTER.bare())
    }

    pub fn element(self, thread: &Thread, index: usize) -> Option<Handle> {
        Some(thread.handle(self.object().slot(self.element_offset(index)).load()?))
    }

    pub fn elements(self, thread: &Thread) -> impl Iterator<Item = Option<Handle>> {
        (0..self.length()).map(move |index| self.element(thread, index))
    }
}

impl Root {
    pub fn get(self, thread: &Thread) -> Option<Handle> {
        self.slot().load().map(|object| thread.handle(object))
    }
}

impl RootCell {
    pub fn get(&self, thread: &Thread) -> Option<Handle> {
        self.root()?.get(thread)
    }
}
