//! The order in which blocks are lowered and scanned: as given, but with rare ones moved last.

use jitra_opt::ir::{Block, Graph, Table};

/// A block is cold if it runs in less than this share of its loop's iterations.
const RARE: f32 = 0.02;

/// Each block with its coldness. Loops stay in one piece, apart from their cold blocks, and every
/// block still follows its dominators.
pub(super) fn by_coldness(graph: &Graph) -> Vec<(Block, u8)> {
    let mut coldness: Table<Block, Option<u8>> = graph.blocks.side(None);
    // The frequency and coldness of the entry, and of the header of each loop that we are in.
    let mut headers = vec![(graph[graph.entry()].frequency, 0)];
    let mut order = Vec::with_capacity(graph.order.len());
    for block in graph.block_ids() {
        let data = &graph[block];
        let is_header = data.preds.iter().any(|&pred| coldness[pred].is_none());
        let outer_loops = data.loop_depth.saturating_sub(is_header.into());
        headers.truncate(outer_loops as usize + 1);
        let (usual, base) = headers[headers.len() - 1];
        let mut level = data
            .preds
            .iter()
            .filter_map(|&pred| coldness[pred])
            .min()
            .unwrap_or(0);
        if level == base && data.frequency < RARE * usual {
            level = u8::saturating_add(level, 1);
        }
        if is_header {
            headers.push((data.frequency, level));
        }
        coldness[block] = Some(level);
        order.push((block, level));
    }
    order.sort_by_key(|&(_, level)| level);
    order
}
