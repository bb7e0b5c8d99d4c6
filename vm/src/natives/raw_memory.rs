//! Memory as `Unsafe` addresses it. The Java caller answers for each address being valid.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicI64};

use super::builtin::Argument;
use crate::object::{Handle, Primitive, Slot};
use crate::thread::Frame;
use crate::throw::{ILLEGAL_ARGUMENT, Result};

/// Two arguments: an object and an offset in it, or null and an address.
#[derive(Clone, Copy)]
pub struct Location {
    base: Option<Handle>,
    offset: usize,
}

impl Argument for Location {
    const SLOTS: usize = 3;

    fn read(frame: Frame, slot: usize) -> Result<Self> {
        Ok(Self {
            base: frame.local_handle(slot),
            offset: frame.local(slot + 1) as usize,
        })
    }
}

impl Location {
    pub fn native(address: i64) -> Self {
        Self {
            base: None,
            offset: address as usize,
        }
    }

    fn pointer<T>(self) -> *mut T {
        self.base
            .map_or(0, |base| base.object().address())
            .wrapping_add(self.offset) as *mut T
    }

    pub fn slot(self) -> Result<Slot> {
        let base = self
            .base
            .ok_or_else(|| ILLEGAL_ARGUMENT.with("a reference must lie in an object"))?;
        Ok(base.object().slot(self.offset))
    }

    pub fn get<T: Primitive>(self) -> T {
        // SAFETY: the Java caller's promise. It is one instruction, so whole if it is aligned.
        unsafe { self.pointer::<T>().read_unaligned() }
    }

    pub fn set<T: Primitive>(self, value: T) {
        // SAFETY: as in `get`.
        unsafe { self.pointer::<T>().write_unaligned(value) }
    }

    pub fn exchange_int(self, expected: i32, new: i32) -> i32 {
        // SAFETY: the Java caller's promise, alignment included.
        let cell = unsafe { AtomicI32::from_ptr(self.pointer()) };
        cell.compare_exchange(expected, new, SeqCst, SeqCst)
            .unwrap_or_else(|old| old)
    }

    pub fn exchange_long(self, expected: i64, new: i64) -> i64 {
        // SAFETY: as in `exchange_int`.
        let cell = unsafe { AtomicI64::from_ptr(self.pointer()) };
        cell.compare_exchange(expected, new, SeqCst, SeqCst)
            .unwrap_or_else(|old| old)
    }

    pub fn bytes(self, count: usize) -> Vec<u8> {
        // SAFETY: the Java caller's promise.
        unsafe { std::slice::from_raw_parts(self.pointer(), count) }.to_vec()
    }

    pub fn fill(self, count: usize, value: u8) {
        // SAFETY: the Java caller's promise.
        unsafe { self.pointer::<u8>().write_bytes(value, count) }
    }

    /// Copies bytes, reversing those of each element. The two ranges may overlap.
    pub fn copy_to(self, target: Location, count: usize, element_size: usize) {
        // SAFETY: the Java caller's promise.
        let copied = unsafe {
            self.pointer::<u8>().copy_to(target.pointer(), count);
            std::slice::from_raw_parts_mut(target.pointer::<u8>(), count)
        };
        if element_size > 1 {
            copied
                .chunks_exact_mut(element_size)
                .for_each(<[u8]>::reverse);
        }
    }

    /// Address zero asks for a new block.
    pub fn reallocate(address: i64, size: i64) -> i64 {
        // SAFETY: the Java caller's promise that the address came from here.
        unsafe { libc::realloc(address as *mut _, size as usize) as i64 }
    }

    pub fn free(address: i64) {
        // SAFETY: as in `reallocate`.
        unsafe { libc::free(address as *mut _) }
    }
}
