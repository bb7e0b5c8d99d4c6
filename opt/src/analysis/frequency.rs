//! How often each block runs for each entry to the method, from the probabilities of the edges.

use super::{LoopId, Loops};
use crate::ir::{Block, Graph, Table};

/// No loop is expected to go round more often than this.
const MOST_TRIPS: f32 = 4096.0;
/// Deep nests must not overflow, nor deep conditions vanish.
const LIMITS: (f32, f32) = (1e-12, 1e12);

pub fn frequencies(graph: &Graph, loops: &Loops) -> Table<Block, f32> {
    let mut flow = Flow {
        loops,
        shares: graph.blocks.side(0.0),
        returning: vec![0.0; loops.all.len()],
        leaving: vec![Vec::new(); loops.all.len()],
    };
    let mut trips = vec![1.0; loops.all.len()];
    let mut open: Vec<LoopId> = Vec::new();
    flow.shares[graph.entry()] = 1.0;
    for &block in &loops.layout {
        while let Some(id) = open.pop_if(|id| !loops.contains(*id, block)) {
            trips[id] = flow.close(id);
        }
        let own = loops.headed_by(block);
        open.extend(own);
        let share = own.map_or(flow.shares[block], |_| 1.0);
        for edge in &graph[block].succs {
            flow.send(loops.of(block), edge.to, share * edge.probability);
        }
    }
    while let Some(id) = open.pop() {
        trips[id] = flow.close(id);
    }

    let mut result = graph.blocks.side(0.0_f32);
    for &block in &loops.layout {
        let (around, repeats) = match loops.headed_by(block) {
            Some(id) => (loops.all[id].parent, trips[id]),
            None => (loops.of(block), 1.0),
        };
        let outer = around.map_or(1.0, |id| result[loops.all[id].header]);
        result[block] = (outer * flow.shares[block] * repeats).clamp(LIMITS.0, LIMITS.1);
    }
    result
}

/// The flow through one trip of each loop.
struct Flow<'l> {
    loops: &'l Loops,
    /// Relative to one trip of the loop around the block; for a header, the loop around its own.
    shares: Table<Block, f32>,
    returning: Vec<f32>,
    leaving: Vec<Vec<(Block, f32)>>,
}

impl Flow<'_> {
    fn send(&mut self, within: Option<LoopId>, to: Block, share: f32) {
        match within {
            Some(id) if self.loops.all[id].header == to => self.returning[id] += share,
            Some(id) if !self.loops.contains(id, to) => self.leaving[id].push((to, share)),
            _ => self.shares[to] += share,
        }
    }

    /// Passes what entered a loop on to its exits, and returns its expected number of trips.
    fn close(&mut self, id: LoopId) -> f32 {
        let exits = std::mem::take(&mut self.leaving[id]);
        let total: f32 = exits.iter().map(|(_, share)| share).sum();
        let this = &self.loops.all[id];
        let scale = self.shares[this.header] / total.max(f32::MIN_POSITIVE);
        for (to, share) in exits {
            self.send(this.parent, to, (share * scale).min(1.0));
        }
        1.0 / (1.0 - self.returning[id]).max(1.0 / MOST_TRIPS)
    }
}
