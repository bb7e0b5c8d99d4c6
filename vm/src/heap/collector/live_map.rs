//! Which words of the heap are live, and so where each will lie after compaction.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::memory::layout::HEAP;
use crate::object::Object;

const WORD: usize = 8;
/// The bytes of heap that one element of the bitmap covers.
const BLOCK: usize = 64 * WORD;

/// The unit of work in compaction. It fits the cache.
pub(super) const CHUNK: usize = 256 << 10;

#[inline]
pub(super) fn is_movable(object: Object) -> bool {
    object.address() >= HEAP.start
}

/// One bit for each word. A word's new address follows from the count of bits before it, so
/// compaction needs no room in headers.
pub(super) struct LiveMap {
    bits: Box<[AtomicU64]>,
    /// Where the first live word of each block will lie, in words.
    live_before: Vec<u32>,
    /// For each chunk, the end of the live object that reaches into it from before.
    overhangs: Box<[AtomicU64]>,
    /// Nothing below this moves.
    first_gap: usize,
}

fn zeroed(length: usize) -> Box<[AtomicU64]> {
    // SAFETY: zero is a value of an integer.
    unsafe { Box::new_zeroed_slice(length).assume_init() }
}

impl LiveMap {
    /// Only the parts that cover objects are ever touched.
    pub fn new(heap_end: usize) -> Self {
        let blocks = (heap_end - HEAP.start) / BLOCK + 1;
        Self {
            bits: zeroed(blocks),
            live_before: vec![0; blocks],
            overhangs: zeroed(heap_end / CHUNK + 1),
            first_gap: 0,
        }
    }

    #[inline]
    fn locate(address: usize) -> (usize, usize) {
        let word = (address - HEAP.start) / WORD;
        (word / 64, word % 64)
    }

    #[inline]
    fn block(&self, block: usize) -> u64 {
        self.bits[block].load(Relaxed)
    }

    #[inline]
    pub fn is_live(&self, address: usize) -> bool {
        let (block, bit) = Self::locate(address);
        self.block(block) >> bit & 1 != 0
    }

    /// Returns whether the bits were clear. `SHARED` says that other threads are marking.
    #[inline(always)]
    fn set<const SHARED: bool>(&self, block: usize, bits: u64) -> bool {
        if SHARED {
            return self.bits[block].fetch_or(bits, Relaxed) & bits == 0;
        }
        let old = self.block(block);
        self.bits[block].store(old | bits, Relaxed);
        old & bits == 0
    }

    /// Returns whether this call was the first to mark the object.
    #[inline(always)]
    pub fn mark<const SHARED: bool>(&self, object: Range<usize>) -> bool {
        let (first, low) = Self::locate(object.start);
        let (last, high) = Self::locate(object.end - WORD);
        let (from_low, up_to_high) = (u64::MAX << low, u64::MAX >> (63 - high));
        if first == last {
            return self.set::<SHARED>(first, from_low & up_to_high);
        }
        let is_first = self.set::<SHARED>(first, from_low);
        if is_first {
            self.bits[first + 1..last]
                .iter()
                .for_each(|block| block.store(u64::MAX, Relaxed));
            self.set::<SHARED>(last, up_to_high);
            for chunk in object.start / CHUNK + 1..object.end.div_ceil(CHUNK) {
                self.overhangs[chunk].store(object.end as u64, Relaxed);
            }
        }
        is_first
    }

    /// The part of a chunk that no object of an earlier one covers.
    pub fn without_overhang(&self, chunk: Range<usize>) -> Range<usize> {
        let covered = self.overhangs[chunk.start / CHUNK].load(Relaxed) as usize;
        chunk.start.max(covered)..chunk.end
    }

    /// Where an object will be when the collection ends.
    #[inline]
    pub fn moved(&self, object: Object) -> Object {
        if object.address() < self.first_gap {
            return object;
        }
        // SAFETY: compaction puts it there.
        unsafe { Object::at(self.new_address(object.address())) }
    }

    /// Lays out what is live in `spaces`, in that order, and returns where it will end.
    pub fn plan(&mut self, spaces: &[Range<usize>]) -> usize {
        let mut live = ((spaces[0].start - HEAP.start) / WORD) as u32;
        let first = Self::locate(spaces[0].start).0;
        let full = (first..self.bits.len()).take_while(|&block| self.block(block) == u64::MAX);
        self.first_gap = spaces[0].start + (full.count() * BLOCK).min(spaces[0].len());
        for space in spaces {
            let first = Self::locate(space.start).0;
            for block in first..first + space.len().div_ceil(BLOCK) {
                self.live_before[block] = live;
                live += self.block(block).count_ones();
            }
        }
        HEAP.start + live as usize * WORD
    }

    #[inline]
    pub fn new_address(&self, address: usize) -> usize {
        let (block, bit) = Self::locate(address);
        let earlier = (self.block(block) & !(u64::MAX << bit)).count_ones();
        HEAP.start + (self.live_before[block] + earlier) as usize * WORD
    }

    /// The first live word in `range`.
    #[inline]
    pub fn next_live(&self, range: Range<usize>) -> Option<usize> {
        let mut address = range.start;
        while address < range.end {
            let (block, bit) = Self::locate(address);
            let rest = self.block(block) >> bit;
            if rest != 0 {
                address += rest.trailing_zeros() as usize * WORD;
                return (address < range.end).then_some(address);
            }
            address += (64 - bit) * WORD;
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn objects_slide_together_across_blocks_and_spaces() {
        let at = |offset| HEAP.start + offset;
        let mut map = LiveMap::new(at(8192));
        map.mark::<false>(at(16)..at(40));
        map.mark::<false>(at(504)..at(2056));
        map.mark::<false>(at(4104)..at(4112));
        assert_eq!(
            map.plan(&[at(0)..at(3000), at(4096)..at(4112)]),
            at(24 + 1552 + 8)
        );
        assert_eq!(map.new_address(at(504)), at(24));
        assert_eq!(map.new_address(at(4104)), at(24 + 1552));
        assert_eq!(map.next_live(at(40)..at(3000)), Some(at(504)));
        assert_eq!(map.next_live(at(2056)..at(3000)), None);
    }
}
