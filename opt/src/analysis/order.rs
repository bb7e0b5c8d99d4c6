//! Reverse postorder, over the IR's blocks or over a method's bytecode blocks.

use crate::ir::{Block, Graph, Table};

/// A control-flow graph, as the analyses of its shape see it.
pub trait Cfg {
    /// More than the index of any block.
    fn block_bound(&self) -> usize;
    fn root(&self) -> Block;
    /// Successor number `index`, or `None` past the last.
    fn successor(&self, block: Block, index: usize) -> Option<Block>;
    fn predecessors(&self, block: Block) -> &[Block];
}

impl Cfg for Graph<'_> {
    fn block_bound(&self) -> usize {
        self.blocks.len()
    }

    fn root(&self) -> Block {
        self.entry()
    }

    /// Last first, so that a reverse postorder lists first successors first.
    fn successor(&self, block: Block, index: usize) -> Option<Block> {
        self[block]
            .succs
            .iter()
            .rev()
            .nth(index)
            .map(|edge| edge.to)
    }

    fn predecessors(&self, block: Block) -> &[Block] {
        &self[block].preds
    }
}

const UNREACHED: u32 = u32::MAX;

/// The reachable blocks in reverse postorder.
pub struct Order {
    pub blocks: Vec<Block>,
    ranks: Table<Block, u32>,
}

impl Order {
    pub fn new(cfg: &impl Cfg) -> Self {
        let mut ranks = Table::filled(cfg.block_bound(), UNREACHED);
        let mut blocks = Vec::with_capacity(cfg.block_bound());
        let mut path = vec![(cfg.root(), 0)];
        ranks[cfg.root()] = 0;
        while let Some((block, next)) = path.last_mut() {
            let successor = cfg.successor(*block, *next);
            *next += 1;
            match successor {
                Some(successor) if ranks[successor] == UNREACHED => {
                    ranks[successor] = 0;
                    path.push((successor, 0));
                }
                Some(_) => {}
                None => {
                    blocks.push(*block);
                    path.pop();
                }
            }
        }
        blocks.reverse();
        for (rank, &block) in blocks.iter().enumerate() {
            ranks[block] = rank as u32;
        }
        Order { blocks, ranks }
    }

    /// Whether the block existed and was reachable when the order was made.
    pub fn contains(&self, block: Block) -> bool {
        self.ranks.get(block).is_some_and(|&rank| rank != UNREACHED)
    }

    /// A block's place. Unreachable blocks come last.
    pub fn rank(&self, block: Block) -> u32 {
        self.ranks.get(block).copied().unwrap_or(UNREACHED)
    }

    /// Whether the edge closes a cycle.
    pub fn is_retreating(&self, from: Block, to: Block) -> bool {
        self.contains(from) && self.rank(to) <= self.rank(from)
    }
}
