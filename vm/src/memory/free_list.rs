//! The free ranges of a region, joined where they touch.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

pub struct FreeList {
    /// The end of each range, by its start.
    ends: BTreeMap<usize, usize>,
    /// The length and the start of each.
    by_length: BTreeSet<(usize, usize)>,
}

impl FreeList {
    pub const EMPTY: Self = Self {
        ends: BTreeMap::new(),
        by_length: BTreeSet::new(),
    };

    /// The start of `length` bytes, from the shortest range that has as many.
    pub fn take(&mut self, length: usize) -> Option<usize> {
        let &(found, start) = self.by_length.range((length, 0)..).next()?;
        self.remove(start..start + found);
        self.give(start + length..start + found);
        Some(start)
    }

    pub fn give(&mut self, Range { mut start, mut end }: Range<usize>) {
        if start == end {
            return;
        }
        let before = self.ends.range(..start).next_back();
        if let Some((&first, _)) = before.filter(|before| *before.1 == start) {
            self.remove(first..start);
            start = first;
        }
        if let Some(&last) = self.ends.get(&end) {
            self.remove(end..last);
            end = last;
        }
        self.ends.insert(start, end);
        self.by_length.insert((end - start, start));
    }

    fn remove(&mut self, range: Range<usize>) {
        self.ends.remove(&range.start);
        self.by_length.remove(&(range.len(), range.start));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_join_and_the_best_fit_is_taken() {
        let mut free = FreeList::EMPTY;
        for range in [0..10, 20..30, 50..58, 10..20] {
            free.give(range);
        }
        let taken = [31, 8, 25, 6, 5, 1].map(|length| free.take(length));
        assert_eq!(taken, [None, Some(50), Some(0), None, Some(25), None]);
    }
}
