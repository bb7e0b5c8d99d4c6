//! A bounds-checked cursor over big-endian data.

use crate::{Error, Result};

/// Reads big-endian values from the front of a byte slice.
#[derive(Clone, Copy, Debug)]
pub struct Reader<'a> {
    rest: &'a [u8],
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes }
    }

    /// The bytes not read yet.
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline]
    pub fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        let Some((taken, rest)) = self.rest.split_at_checked(count) else {
            return Err(Error::Truncated);
        };
        self.rest = rest;
        Ok(taken)
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let Some((taken, rest)) = self.rest.split_first_chunk() else {
            return Err(Error::Truncated);
        };
        self.rest = rest;
        Ok(*taken)
    }

    #[inline]
    pub fn u8(&mut self) -> Result<u8> {
        self.array().map(u8::from_be_bytes)
    }

    #[inline]
    pub fn u16(&mut self) -> Result<u16> {
        self.array().map(u16::from_be_bytes)
    }

    #[inline]
    pub fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_be_bytes)
    }

    #[inline]
    pub fn u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_be_bytes)
    }

    /// Reads a 16-bit count, then that many rows of `N` 16-bit columns.
    pub fn table<const N: usize>(&mut self) -> Result<impl Rows<N> + use<'a, N>> {
        let count = usize::from(self.u16()?);
        Ok(rows(self.bytes(count * N * 2)?))
    }
}

/// The rows of a table of `N` 16-bit columns.
pub trait Rows<const N: usize>: ExactSizeIterator<Item = [u16; N]> + Clone {}
impl<const N: usize, T: ExactSizeIterator<Item = [u16; N]> + Clone> Rows<N> for T {}

pub(crate) fn rows<const N: usize>(bytes: &[u8]) -> impl Rows<N> {
    bytes
        .chunks_exact(N * 2)
        .map(|row| std::array::from_fn(|i| u16::from_be_bytes([row[2 * i], row[2 * i + 1]])))
}
