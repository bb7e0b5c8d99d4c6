//! The order of blocks in the code, chosen so that the most frequent edges need no jump.
//!
//! Edges join blocks into chains, heaviest first. That also rotates loops: the back edge is joined
//! before the header's conditional edge, which leaves the test at the bottom.

use crate::mir::{Exit, Function};

/// Breaks ties in favour of edges that would otherwise cost an extra instruction.
const UNCONDITIONAL_BONUS: f32 = 1.05;

pub(super) struct Layout {
    pub order: Vec<u32>,
    /// For each block, the block at which a jump to it really arrives.
    pub destinations: Vec<u32>,
    /// For each block, whether it starts a chain, so that nothing falls into it.
    pub is_head: Vec<bool>,
}

/// Skips the blocks that have no code. An endless loop of them keeps one.
fn destinations(function: &Function, is_empty: impl Fn(u32) -> bool) -> Vec<u32> {
    let mut found = vec![None; function.blocks.len()];
    let mut path = Vec::new();
    for start in 0..function.blocks.len() as u32 {
        let mut block = start;
        while found[block as usize].is_none() {
            found[block as usize] = Some(block);
            path.push(block);
            if block != 0 && is_empty(block) {
                block = function.blocks[block as usize].successors[0].target;
            }
        }
        let end = found[block as usize];
        path.drain(..)
            .for_each(|passed| found[passed as usize] = end);
    }
    found.into_iter().flatten().collect()
}

pub(super) fn arrange(
    function: &Function,
    is_empty: impl Fn(u32) -> bool,
    by_frequency: bool,
) -> Layout {
    let destinations = destinations(function, is_empty);
    let count = function.blocks.len() as u32;
    let kept = (0..count).filter(|&block| destinations[block as usize] == block);
    let mut edges = Vec::new();
    for source in kept.clone().filter(|_| by_frequency) {
        let block = &function.blocks[source as usize];
        let (ways, bonus) = match block.exit {
            Exit::Goto => (1, UNCONDITIONAL_BONUS),
            Exit::Branch(_) => (2, 1.0),
            Exit::None => (0, 1.0),
        };
        for edge in &block.successors[..ways] {
            let target = destinations[edge.target as usize];
            if function.blocks[target as usize].coldness == block.coldness {
                edges.push((edge.frequency * bonus, source, target));
            }
        }
    }
    edges.sort_by(|a, b| b.0.total_cmp(&a.0));

    let mut next = vec![None; count as usize];
    let mut is_head = vec![true; count as usize];
    // For the first and the last block of each chain, the one at its other end.
    let mut other_end: Vec<u32> = (0..count).collect();
    for (_, source, target) in edges {
        let (head, tail) = (other_end[source as usize], other_end[target as usize]);
        if next[source as usize].is_none() && is_head[target as usize] && head != target {
            next[source as usize] = Some(target);
            is_head[target as usize] = false;
            other_end[head as usize] = tail;
            other_end[tail as usize] = head;
        }
    }
    let chain = |head| std::iter::successors(Some(head), |&block| next[block as usize]);
    let mut heads: Vec<u32> = kept.filter(|&block| is_head[block as usize]).collect();
    heads.sort_by_cached_key(|&head| chain(head).min());
    let order = heads.into_iter().flat_map(chain).collect();
    Layout {
        order,
        destinations,
        is_head,
    }
}
