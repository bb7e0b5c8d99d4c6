//! What instructions and loops do to memory.
//!
//! Memory is cut into *slices*, one for each alias class that the method stores to. What calls,
//! locks and volatile accesses may do is the *default*, which counts as a write to every class.

use rustc_hash::FxHashMap;

use super::Loops;
use crate::ir::{Alias, Graph, Op, Reach};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Write {
    Nothing,
    Slice(Alias),
    /// Anything, as far as later loads can tell.
    Default,
}

impl Write {
    pub fn of(op: Op) -> Write {
        use Op::*;
        match op {
            _ if op.access().is_some_and(|access| access.volatile) => Write::Default,
            Store { access, .. } | StoreLanes { access, .. } if access.alias != Alias::Raw => {
                Write::Slice(access.alias)
            }
            Copy(width) => Write::Slice(Alias::Element(width)),
            Store { .. } | StoreLanes { .. } | CompareExchange(_) | Exchange(_) | FetchAdd(_) => {
                Write::Default
            }
            Call { .. }
            | Runtime(_)
            | MonitorEnter
            | MonitorExit
            | Fence { .. }
            | Leaf {
                reach: Reach::Writes,
                ..
            } => Write::Default,
            _ => Write::Nothing,
        }
    }
}

/// The slices of one graph, and which of them each loop writes.
pub struct Slices {
    numbers: FxHashMap<Alias, usize>,
    /// A bit for each slice.
    written_by_loop: Vec<u64>,
}

impl Slices {
    /// The number of the default.
    pub const DEFAULT: usize = 0;
    /// Past this many, classes share slices, so that the cost for each block stays bounded.
    const MOST: usize = 64;

    pub fn new(graph: &Graph, loops: &Loops) -> Self {
        let mut slices = Slices {
            numbers: FxHashMap::default(),
            written_by_loop: vec![0; loops.all.len()],
        };
        for &block in &loops.layout {
            for &temp in &graph[block].body {
                let next = 1 + slices.numbers.len() % (Self::MOST - 1);
                let number = match Write::of(graph[temp].op) {
                    Write::Nothing => continue,
                    Write::Slice(alias) => *slices.numbers.entry(alias).or_insert(next),
                    Write::Default => Self::DEFAULT,
                };
                loops
                    .of(block)
                    .inspect(|&id| slices.written_by_loop[id] |= 1 << number);
            }
        }
        for (id, inner) in loops.all.iter().enumerate() {
            inner
                .parent
                .inspect(|&parent| slices.written_by_loop[parent] |= slices.written_by_loop[id]);
        }
        slices
    }

    /// How many slices there are, with the default.
    pub fn count(&self) -> usize {
        (self.numbers.len() + 1).min(Self::MOST)
    }

    /// The slice of an alias class, if the method stores to it.
    pub fn number(&self, alias: Alias) -> Option<usize> {
        self.numbers.get(&alias).copied()
    }

    /// Each class that the method stores to, with its slice.
    pub fn aliases(&self) -> impl Iterator<Item = (Alias, usize)> {
        self.numbers.iter().map(|(&alias, &slice)| (alias, slice))
    }

    pub fn loop_writes(&self, id: usize, slice: usize) -> bool {
        self.written_by_loop[id] >> slice & 1 != 0
    }

    /// Whether a loop may change what a load of this class gives.
    pub fn loop_changes(&self, id: usize, alias: Alias) -> bool {
        alias == Alias::Raw
            || self.loop_writes(id, Self::DEFAULT)
            || self
                .number(alias)
                .is_some_and(|slice| self.loop_writes(id, slice))
    }
}
