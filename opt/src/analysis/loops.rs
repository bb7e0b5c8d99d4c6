//! The forest of natural loops. A cycle with more than one entry is not a loop.

use std::ops::Range;

use super::{Cfg, Groups, Order};
use crate::ir::{Block, Id, Table};

/// A loop's number. Inner loops have lower numbers than the loops around them.
pub type LoopId = usize;

#[derive(Clone, Debug)]
pub struct Loop {
    pub header: Block,
    pub parent: Option<LoopId>,
    /// 1 for an outermost loop.
    pub depth: u32,
    pub is_innermost: bool,
    /// Where its blocks lie in [`Loops::layout`].
    span: Range<usize>,
}

pub struct Loops {
    pub all: Vec<Loop>,
    /// The reachable blocks in a reverse postorder that keeps each loop together.
    pub layout: Vec<Block>,
    /// Whether every cycle is a loop.
    pub is_reducible: bool,
    innermost: Table<Block, Option<LoopId>>,
    places: Table<Block, usize>,
}

impl Loops {
    pub fn new(cfg: &impl Cfg, order: &Order) -> Self {
        let mut loops = Loops {
            all: Vec::new(),
            layout: Vec::with_capacity(order.blocks.len()),
            is_reducible: true,
            innermost: Table::filled(cfg.block_bound(), None),
            places: Table::filled(cfg.block_bound(), usize::MAX),
        };
        let mut finder = Finder {
            leaders: (0..cfg.block_bound())
                .map(Block::new)
                .collect::<Vec<_>>()
                .into(),
            seen_for: Table::filled(cfg.block_bound(), None),
        };
        for &header in order.blocks.iter().rev() {
            let preds = cfg.predecessors(header);
            if preds.iter().any(|&pred| order.is_retreating(pred, header)) {
                match finder.members(cfg, order, header) {
                    Some(members) => loops.add(header, &members),
                    None => loops.is_reducible = false,
                }
            }
        }
        for id in (0..loops.all.len()).rev() {
            let outer = loops.all[id]
                .parent
                .map_or(0, |parent| loops.all[parent].depth);
            loops.all[id].depth = outer + 1;
        }
        loops.lay_out(cfg, order);
        loops
    }

    /// Adds a loop. Each member is a block of its own, or the header of a loop just inside it.
    fn add(&mut self, header: Block, members: &[Block]) {
        let id = self.all.len();
        let mut is_innermost = true;
        self.innermost[header] = Some(id);
        for &member in members {
            match self.innermost[member] {
                Some(inner) => {
                    self.all[inner].parent = Some(id);
                    is_innermost = false;
                }
                None => self.innermost[member] = Some(id),
            }
        }
        self.all.push(Loop {
            header,
            parent: None,
            depth: 0,
            is_innermost,
            span: 0..0,
        });
    }

    fn lay_out(&mut self, cfg: &impl Cfg, order: &Order) {
        // Each block hangs under the header of the loop around it; the root stands for no loop.
        let under = |&block: &Block| {
            let around = match self.headed_by(block) {
                Some(own) => self.all[own].parent,
                None => self.innermost[block],
            };
            (around.map_or(cfg.root(), |id| self.all[id].header), block)
        };
        let pairs: Vec<_> = order.blocks[1..].iter().map(under).collect();
        let nested = Groups::new(cfg.block_bound(), &pairs);
        let mut pending = vec![(cfg.root(), false)];
        while let Some((block, is_done)) = pending.pop() {
            let own = self.headed_by(block);
            if let (Some(id), true) = (own, is_done) {
                self.all[id].span = self.places[block]..self.layout.len();
                continue;
            }
            self.places[block] = self.layout.len();
            self.layout.push(block);
            pending.extend(own.map(|_| (block, true)));
            pending.extend(nested[block].iter().rev().map(|&inner| (inner, false)));
        }
    }

    /// The innermost loop that holds a block.
    pub fn of(&self, block: Block) -> Option<LoopId> {
        self.innermost.get(block).copied().flatten()
    }

    pub fn headed_by(&self, block: Block) -> Option<LoopId> {
        self.of(block).filter(|&id| self.all[id].header == block)
    }

    pub fn depth(&self, block: Block) -> u32 {
        self.of(block).map_or(0, |id| self.all[id].depth)
    }

    /// A loop's blocks, those of inner loops included, in reverse postorder.
    pub fn blocks(&self, id: LoopId) -> &[Block] {
        &self.layout[self.all[id].span.clone()]
    }

    pub fn contains(&self, id: LoopId, block: Block) -> bool {
        self.places
            .get(block)
            .is_some_and(|place| self.all[id].span.contains(place))
    }
}

/// Finds loops from the inside out, seeing each finished loop as its header alone.
struct Finder {
    leaders: Table<Block, Block>,
    seen_for: Table<Block, Option<Block>>,
}

impl Finder {
    fn leader(&mut self, mut block: Block) -> Block {
        while self.leaders[block] != block {
            self.leaders[block] = self.leaders[self.leaders[block]];
            block = self.leaders[block];
        }
        block
    }

    /// What reaches the back edges without passing `header`, unless that has another way in.
    fn members(&mut self, cfg: &impl Cfg, order: &Order, header: Block) -> Option<Vec<Block>> {
        let mut pending = cfg.predecessors(header).to_vec();
        pending.retain(|&pred| order.is_retreating(pred, header));
        let mut members = Vec::new();
        self.seen_for[header] = Some(header);
        while let Some(block) = pending.pop() {
            let block = self.leader(block);
            if !order.contains(block) || self.seen_for[block].replace(header) == Some(header) {
                continue;
            }
            if order.rank(block) < order.rank(header) {
                return None;
            }
            members.push(block);
            pending.extend(cfg.predecessors(block));
        }
        for &member in &members {
            self.leaders[member] = header;
        }
        Some(members)
    }
}
