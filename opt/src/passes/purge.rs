//! `purge`: removes empty blocks and pointless branches, and joins blocks that follow each other.

use crate::ir::{Block, Graph, Op};
use crate::{Action, Needs};

pub const PURGE: Action = Action::new(
    "purge",
    "Removes empty blocks, and joins straight lines of blocks",
    Needs::Any,
    |session| purge(session.graph),
);

pub(super) fn purge(graph: &mut Graph) -> bool {
    let mut changed = graph.remove_unreachable();
    // Last first, so that an emptied diamond is gone before the one around it is looked at.
    for index in (0..graph.order.len()).rev() {
        changed |= drop_empty_branch(graph, graph.order[index]);
    }
    for index in 0..graph.order.len() {
        let block = graph.order[index];
        while block == graph.entry() || !graph[block].preds.is_empty() {
            if !absorb_successor(graph, block) {
                break;
            }
            changed = true;
        }
    }
    changed && graph.remove_unreachable()
}

/// The last block of the line of empty blocks from `from` through `first`, and where it leads.
fn past_empty_blocks(graph: &Graph, from: Block, first: Block) -> (Block, Block) {
    let (mut last, mut next) = (from, first);
    loop {
        let data = &graph[next];
        let is_empty =
            data.body.is_empty() && data.phis.is_empty() && graph[data.exit].op == Op::Jump;
        if !is_empty || data.preds.len() != 1 {
            return (last, next);
        }
        (last, next) = (next, data.succs[0].to);
    }
}

/// Turns a branch whose two ways do nothing, and meet with the same values, into a jump.
fn drop_empty_branch(graph: &mut Graph, block: Block) -> bool {
    if !matches!(graph[graph[block].exit].op, Op::Branch(_)) {
        return false;
    }
    let [(left, merge), (right, other)] =
        [0, 1].map(|way| past_empty_blocks(graph, block, graph[block].succs[way].to));
    if merge != other {
        return false;
    }
    let [first, second] = [left, right].map(|pred| graph.pred_index(pred, merge));
    if graph[merge]
        .phis
        .iter()
        .any(|phi| phi.inputs[first] != phi.inputs[second])
    {
        return false;
    }
    if right != block {
        graph.disconnect(right);
    }
    graph.keep_only_successor(block, 0);
    true
}

/// Appends to `block` the block that it jumps to, if nothing else leads there.
fn absorb_successor(graph: &mut Graph, block: Block) -> bool {
    let data = &graph[block];
    let Some(next) = data
        .succs
        .first()
        .map(|edge| edge.to)
        .filter(|_| graph[data.exit].op == Op::Jump)
    else {
        return false;
    };
    if next == block || graph[next].preds.len() != 1 || !graph[next].phis.is_empty() {
        return false;
    }
    let mut body = std::mem::take(&mut graph[next].body);
    graph[block].body.append(&mut body);
    graph.disconnect(block);
    graph.move_exit(next, block);
    true
}
