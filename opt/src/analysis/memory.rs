//! The versions of memory, numbered as a walk in reverse postorder meets their definitions.
//!
//! Each [slice](Slices) has versions of its own. Version 0 is memory as the method found it.

use super::{Loops, Order, Slices, Write};
use crate::ir::{Block, Graph, Op, Table};

pub struct MemoryVersions {
    pub slices: Slices,
    /// The version of each slice where the walk is.
    pub current: Vec<u32>,
    /// How many versions there have been.
    pub count: u32,
    at_ends: Table<Block, Vec<u32>>,
}

impl MemoryVersions {
    pub fn new(graph: &Graph, loops: &Loops) -> Self {
        MemoryVersions {
            slices: Slices::new(graph, loops),
            current: Vec::new(),
            count: 1,
            at_ends: Table::default(),
        }
    }

    /// Starts a block. Each slice that may differ between the ways into it gets a new version.
    pub fn enter(&mut self, graph: &Graph, order: &Order, loops: &Loops, block: Block) {
        let preds = &graph[block].preds;
        let mut ends = preds.iter().filter_map(|&pred| self.at_end(pred));
        let first = ends
            .next()
            .map_or_else(|| vec![0; self.slices.count()], <[u32]>::to_vec);
        let mut differing = 0_u64;
        for end in ends {
            for (slice, (first, other)) in first.iter().zip(end).enumerate() {
                differing |= u64::from(first != other) << slice;
            }
        }
        self.current = first;
        let own_loop = loops.headed_by(block);
        let has_side_door =
            own_loop.is_none() && preds.iter().any(|&pred| order.is_retreating(pred, block));
        for slice in 0..self.current.len() {
            if has_side_door
                || differing >> slice & 1 != 0
                || own_loop.is_some_and(|id| self.slices.loop_writes(id, slice))
            {
                self.define(slice);
            }
        }
    }

    /// Passes an instruction. If it writes, gives the slice and the version that it replaces.
    pub fn pass(&mut self, op: Op) -> Option<(usize, u32)> {
        let slice = match Write::of(op) {
            Write::Nothing => return None,
            Write::Slice(alias) => self.slices.number(alias).unwrap_or(Slices::DEFAULT),
            Write::Default => Slices::DEFAULT,
        };
        Some((slice, self.define(slice)))
    }

    fn define(&mut self, slice: usize) -> u32 {
        self.count += 1;
        std::mem::replace(&mut self.current[slice], self.count - 1)
    }

    pub fn leave(&mut self, block: Block) {
        *self.at_ends.entry(block) = std::mem::take(&mut self.current);
    }

    /// The versions at the end of a block that the walk has left.
    pub fn at_end(&self, block: Block) -> Option<&[u32]> {
        Some(&self.at_ends.get(block)?[..]).filter(|end| !end.is_empty())
    }
}
