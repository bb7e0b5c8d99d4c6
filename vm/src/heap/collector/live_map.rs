//! Which words of the heap are live, and so where each will lie after compaction.

use std::ops::Range;

use crate::memory::layout::HEAP;

const WORD: usize = 8;
/// The bytes of heap that one element of the bitmap covers.
const BLOCK: usize = 64 * WORD;

/// One bit for each word. A word's new address follows from the count of bits before it, so
/// compaction needs no room in headers.
pub(super) struct LiveMap {
    bits: Vec<u64>,
    /// Where the first live word of each block will lie, in words.
    live_before: Vec<u32>,
}

impl LiveMap {
    /// Only the parts that cover objects are ever touched.
    pub fn new(heap_end: usize) -> Self {
        let blocks = (heap_end - HEAP.start) / BLOCK + 1;
        Self {
            bits: vec![0; blocks],
            live_before: vec![0; blocks],
        }
    }

    #[inline]
    fn locate(address: usize) -> (usize, usize) {
        let word = (address - HEAP.start) / WORD;
        (word / 64, word % 64)
    }

    #[inline]
    pub fn is_live(&self, address: usize) -> bool {
        let (block, bit) = Self::locate(address);
        self.bits[block] >> bit & 1 != 0
    }

    #[inline]
    pub fn mark(&mut self, object: Range<usize>) {
        let (first, low) = Self::locate(object.start);
        let (last, high) = Self::locate(object.end - WORD);
        let (from_low, up_to_high) = (u64::MAX << low, u64::MAX >> (63 - high));
        if first == last {
            self.bits[first] |= from_low & up_to_high;
        } else {
            self.bits[first] |= from_low;
            self.bits[first + 1..last].fill(u64::MAX);
            self.bits[last] |= up_to_high;
        }
    }

    /// Lays out what is live in `spaces`, in that order, and returns where it will end.
    pub fn plan(&mut self, spaces: &[Range<usize>]) -> usize {
        let mut live = ((spaces[0].start - HEAP.start) / WORD) as u32;
        for space in spaces {
            let first = Self::locate(space.start).0;
            for block in first..first + space.len().div_ceil(BLOCK) {
                self.live_before[block] = live;
                live += self.bits[block].count_ones();
            }
        }
        HEAP.start + live as usize * WORD
    }

    #[inline]
    pub fn new_address(&self, address: usize) -> usize {
        let (block, bit) = Self::locate(address);
        let earlier = (self.bits[block] & !(u64::MAX << bit)).count_ones();
        HEAP.start + (self.live_before[block] + earlier) as usize * WORD
    }

    /// The first live word in `range`.
    #[inline]
    pub fn next_live(&self, range: Range<usize>) -> Option<usize> {
        let mut address = range.start;
        while address < range.end {
            let (block, bit) = Self::locate(address);
            let rest = self.bits[block] >> bit;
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
        map.mark(at(16)..at(40));
        map.mark(at(504)..at(2056));
        map.mark(at(4104)..at(4112));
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
