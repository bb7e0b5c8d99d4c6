//! How metadata refers to an object.

use std::fmt::Debug;
use std::hash::Hash;
use std::num::NonZeroU32;

/// A reference that metadata or compiled code holds: a slot of a pinned array. Its address is
/// fixed, and cards spare young collections from visiting it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Root(NonZeroU32);

impl Root {
    /// # Safety
    /// `address` must be zero or that of such a slot.
    #[inline]
    pub unsafe fn from_address(address: u32) -> Option<Self> {
        NonZeroU32::new(address).map(Self)
    }

    /// Where the compressed reference lies.
    #[inline]
    pub fn address(self) -> u32 {
        self.0.get()
    }
}
