//! The 32-bit pointers to what lies in the arenas.

use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::ops::Deref;
use std::sync::atomic::{AtomicU32, Ordering};
use std::{fmt, hash};

/// A pointer to a `T` in an arena. Two are equal when they point to the same one.
#[repr(transparent)]
pub struct Meta<T: 'static>(NonZeroU32, PhantomData<&'static T>);

impl<T> Meta<T> {
    /// # Safety
    /// `address` must be zero or have come from [`Meta::address`] for this `T`.
    #[inline]
    pub unsafe fn from_address(address: u32) -> Option<Self> {
        NonZeroU32::new(address).map(|address| Self(address, PhantomData))
    }

    /// The pointer for an item of a slice in an arena.
    pub fn of(item: &'static T) -> Self {
        let address = u32::try_from(std::ptr::from_ref(item) as usize).ok();
        Self(
            address
                .and_then(NonZeroU32::new)
                .expect("the item lies in an arena"),
            PhantomData,
        )
    }

    #[inline]
    pub fn address(self) -> u32 {
        self.0.get()
    }

    #[inline]
    pub fn get(self) -> &'static T {
        // SAFETY: a `Meta` points to a `T`, and whoever holds it keeps its realm alive.
        unsafe { &*(self.0.get() as usize as *const T) }
    }
}

impl<T> Deref for Meta<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.get()
    }
}

impl<T> Clone for Meta<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Meta<T> {}

impl<T> PartialEq for Meta<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Meta<T> {}

impl<T> hash::Hash for Meta<T> {
    fn hash<H: hash::Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T: fmt::Display> fmt::Display for Meta<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(formatter)
    }
}

impl<T> fmt::Debug for Meta<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:#x}", self.0)
    }
}

/// An optional [`Meta`] that threads share.
#[repr(transparent)]
pub struct MetaCell<T: 'static>(AtomicU32, PhantomData<&'static T>);

impl<T> MetaCell<T> {
    pub const fn empty() -> Self {
        Self(AtomicU32::new(0), PhantomData)
    }

    pub fn new(value: Option<Meta<T>>) -> Self {
        Self(AtomicU32::new(value.map_or(0, Meta::address)), PhantomData)
    }

    #[inline]
    pub fn get(&self) -> Option<Meta<T>> {
        // SAFETY: only addresses of `Meta<T>`s are stored.
        unsafe { Meta::from_address(self.0.load(Ordering::Acquire)) }
    }

    #[inline]
    pub fn clear(&self) {
        self.0.store(0, Ordering::Release);
    }

    pub fn set(&self, value: Meta<T>) {
        self.0.store(value.address(), Ordering::Release);
    }

    /// Of threads that race to fill the cell, the first wins.
    #[inline]
    pub fn get_or_fill(&self, make: impl FnOnce() -> Meta<T>) -> Meta<T> {
        self.get().unwrap_or_else(|| self.fill(make()))
    }

    /// Fills the cell if it is empty, and returns what it then holds.
    pub fn fill(&self, value: Meta<T>) -> Meta<T> {
        let _ = self
            .0
            .compare_exchange(0, value.address(), Ordering::AcqRel, Ordering::Acquire);
        self.get().unwrap_or(value)
    }
}
