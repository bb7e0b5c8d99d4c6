//! Small pointers to slices and bytes in the arenas.
//!
//! A booted JDK has some 50,000 methods and fields, and each page of their records that a run
//! touches costs it a fault. These types keep the records small.

use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::{Arena, Meta, layout};

/// A slice in an arena, in half the size of a reference.
#[repr(C)]
pub struct Span<T: 'static> {
    address: u32,
    length: u32,
    items: PhantomData<&'static [T]>,
}

impl<T> Span<T> {
    pub fn of(items: &'static [T]) -> Self {
        let address = match items.first() {
            Some(first) => Meta::of(first).address(),
            None => align_of::<T>() as u32,
        };
        Self {
            address,
            length: items.len() as u32,
            items: PhantomData,
        }
    }

    #[inline]
    pub fn get(self) -> &'static [T] {
        // SAFETY: the parts are those of a slice that `of` was given.
        unsafe { std::slice::from_raw_parts(self.address as usize as _, self.length as usize) }
    }
}

impl<T> Clone for Span<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Span<T> {}

/// Bytes in an arena that follow their length in `N` big-endian bytes, as a class file has its
/// names and attributes.
#[repr(transparent)]
pub struct Counted<const N: usize>(AtomicU32);

impl<const N: usize> Counted<N> {
    /// Points to `bytes` where they are, if a class file has their length before them, and else to a copy.
    pub fn of(bytes: &'static [u8], arena: &Arena) -> Self {
        let address = bytes.as_ptr() as usize;
        let files = layout::free_part(layout::CLASS_FILES);
        let is_in_arena = (files.start + N..files.end).contains(&address);
        let in_place = Self(AtomicU32::new(address as u32));
        if is_in_arena && in_place.length() == bytes.len() {
            return in_place;
        }
        Self::copy(bytes, arena)
    }

    pub fn copy(bytes: &[u8], arena: &Arena) -> Self {
        let length = bytes.len().to_be_bytes();
        let copy = arena.copy(&[&length[length.len() - N..], bytes].concat());
        Self(AtomicU32::new((copy.as_ptr() as usize + N) as u32))
    }

    #[inline]
    pub fn start(&self) -> *const u8 {
        self.0.load(Relaxed) as usize as _
    }

    #[inline]
    fn length(&self) -> usize {
        // SAFETY: an arena is mapped from its start, and these bytes lie within one.
        let bytes = unsafe { self.start().sub(N).cast::<[u8; N]>().read() };
        let append = |length: usize, byte: u8| length << 8 | usize::from(byte);
        bytes.into_iter().fold(0, append)
    }

    #[inline]
    pub fn get(&self) -> &'static [u8] {
        // SAFETY: both constructors made sure of the length.
        unsafe { std::slice::from_raw_parts(self.start(), self.length()) }
    }

    /// Points to another copy of the same bytes from now on.
    pub fn share(&self, copy: &Self) {
        assert_eq!(self.get(), copy.get());
        self.0.store(copy.0.load(Relaxed), Relaxed);
    }
}

/// A [`Meta`] that the builder of an image may point elsewhere.
#[repr(transparent)]
pub struct Movable<T: 'static>(AtomicU32, PhantomData<&'static T>);

impl<T> Movable<T> {
    pub fn new(target: Meta<T>) -> Self {
        Self(AtomicU32::new(target.address()), PhantomData)
    }

    #[inline]
    pub fn address(&self) -> u32 {
        self.0.load(Relaxed)
    }

    #[inline]
    pub fn get(&self) -> &'static T {
        // SAFETY: only addresses of `Meta<T>`s are stored.
        unsafe { &*(self.address() as usize as *const T) }
    }

    pub fn move_to(&self, target: Meta<T>) {
        self.0.store(target.address(), Relaxed);
    }
}

impl<T> Deref for Movable<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.get()
    }
}

#[cfg(test)]
mod tests {
    use super::super::{CLASS_FILES, METADATA};
    use super::*;

    #[test]
    fn counted_bytes_stay_in_place_only_after_their_length() {
        let file = CLASS_FILES.copy(b"\0\x03abcde");
        let name = Counted::<2>::of(&file[2..5], &METADATA);
        assert_eq!(
            (name.start(), name.get()),
            (&raw const file[2], &b"abc"[..])
        );
        for other in [&file[2..6], &file[..2], b"abc", b""] {
            let copy = Counted::<2>::of(other, &METADATA);
            assert_ne!(copy.start(), other.as_ptr());
            assert_eq!(copy.get(), other);
        }
    }
}
