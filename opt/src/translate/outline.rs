//! The shape of a method's bytecode: the order of its blocks, its loops, and what they write.

use fixedbitset::FixedBitSet;
use jitra_bytecode::{Code, Flow, Instruction, Result};

use crate::analysis::{Cfg, Groups, Loops, Order};
use crate::ir::{Block, Id};

/// Bytecode block *n* is [`Block`] *n* here, and one more block stands for the way in.
pub(super) struct Outline {
    pub order: Order,
    pub loops: Loops,
    /// For each loop, the locals that it writes.
    pub written: Vec<FixedBitSet>,
    /// The blocks at which a cycle closes.
    pub heads: FixedBitSet,
}

struct Edges {
    root: Block,
    successors: Groups<Block, Block>,
    predecessors: Groups<Block, Block>,
}

impl Cfg for Edges {
    fn block_bound(&self) -> usize {
        self.root.index() + 1
    }

    fn root(&self) -> Block {
        self.root
    }

    fn successor(&self, block: Block, index: usize) -> Option<Block> {
        self.successors[block].get(index).copied()
    }

    fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block]
    }
}

impl Outline {
    pub fn new(code: &Code, flow: &Flow, first: usize) -> Result<Self> {
        let root = Block::new(flow.blocks.len());
        let mut pairs = vec![(root, Block::new(first))];
        for (index, block) in flow.blocks.iter().enumerate() {
            let targets = block.handlers.iter().chain(&block.successors);
            pairs.extend(targets.map(|&to| (Block::new(index), Block::new(to as usize))));
        }
        let reversed: Vec<_> = pairs.iter().map(|&(from, to)| (to, from)).collect();
        let edges = Edges {
            root,
            successors: Groups::new(root.index() + 1, &pairs),
            predecessors: Groups::new(root.index() + 1, &reversed),
        };
        let order = Order::new(&edges);
        let loops = Loops::new(&edges, &order);
        let mut heads = FixedBitSet::with_capacity(flow.blocks.len());
        heads.extend(
            pairs
                .iter()
                .filter(|edge| order.is_retreating(edge.0, edge.1))
                .map(|edge| edge.1.index()),
        );

        let mut written = vec![FixedBitSet::with_capacity(code.max_locals.into()); loops.all.len()];
        for (index, block) in flow.blocks.iter().enumerate() {
            let Some(id) = loops.of(Block::new(index)) else {
                continue;
            };
            let mut bci = block.start;
            while bci < block.end {
                let (instruction, next) = code.decode(bci)?;
                if let Instruction::Store { local, .. } | Instruction::Increment { local, .. } =
                    instruction
                {
                    written[id].insert(local.into());
                }
                bci = next;
            }
        }
        for (id, inner) in loops.all.iter().enumerate() {
            if let Some(parent) = inner.parent {
                let (before, after) = written.split_at_mut(parent);
                after[0].union_with(&before[id]);
            }
        }
        Ok(Outline {
            order,
            loops,
            written,
            heads,
        })
    }
}
