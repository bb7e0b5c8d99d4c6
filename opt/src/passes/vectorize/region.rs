//! The part of a loop that vector code covers: its blocks, and the edges that lanes may take.
//!
//! Every other edge makes the vector code bail out. The region may hold one inner counted loop,
//! which all lanes then run together.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Refusable;
use crate::analysis::{CountedLoop, Nest};
use crate::ir::{Alias, BinaryOp, Block, Graph, Op, Phi, Temp, Width};

const LARGEST_BODY: usize = 300;
/// An edge is rare if at most this share of its block's runs take it.
const RARE: f32 = 0.08;
/// What a branch that goes each way half of the time costs, in instructions.
const MISPREDICTION: f32 = 16.0;

pub(super) struct Region {
    pub counted: CountedLoop,
    pub step: i64,
    /// Each after its predecessors.
    pub blocks: Vec<Block>,
    pub inner: Option<CountedLoop>,
    /// Whether it leaves out a way round the loop, after which vector code should take over again.
    pub has_detours: bool,
    /// The expected number of trips before one leaves the region.
    pub run: f32,
    /// The expected instructions of one trip, in which an inner loop counts once.
    pub cost: f32,
    edges: FxHashSet<(Block, Block)>,
    /// The blocks that every trip passes.
    spine: FxHashSet<Block>,
    /// For a phi that has only one value within the region, that value.
    settled: FxHashMap<Temp, Temp>,
}

/// A cheap test, which most loops fail.
pub(super) fn is_candidate(graph: &Graph, nest: &Nest, counted: &CountedLoop) -> bool {
    let touches_array = |temp: Temp| {
        let alias = graph[temp].op.access().map(|access| access.alias);
        matches!(alias, Some(Alias::Element(width)) if width != Width::Ref)
    };
    let work = || nest.work(graph, counted.id);
    let is_plain = |block: Block| graph.block_insts(block).all(|temp| is_fit(graph[temp].op));
    counted.test == counted.header
        && is_plain(counted.header)
        && is_plain(counted.body)
        && work().nth(LARGEST_BODY).is_none()
        && work().any(touches_array)
}

fn is_fit(op: Op) -> bool {
    match op {
        Op::Store { access, .. } => {
            matches!(access.alias, Alias::Element(width) if width != Width::Ref) && !access.volatile
        }
        Op::Load(access) => access.alias != Alias::Raw && !access.volatile,
        Op::Jump | Op::Branch(_) => true,
        _ => op.is_repeatable() && op.lanes().is_none(),
    }
}

fn cost_of(op: Op) -> f32 {
    match op {
        Op::LdVar(_) | Op::StVar(_) | Op::Anchor | Op::Cast { .. } | Op::Jump => 0.0,
        Op::Poll | Op::LoopEntry => 0.0,
        Op::Binary(BinaryOp::Div | BinaryOp::Rem) => 8.0,
        _ => 1.0,
    }
}

impl Region {
    pub fn new(
        graph: &Graph,
        nest: &Nest,
        counted: CountedLoop,
        skips_rare: bool,
    ) -> Refusable<Region> {
        let step = graph
            .constant_bits(counted.step)
            .filter(|step| step.abs() <= 8);
        let mut region = Region {
            counted,
            step: step.ok_or("its counter has no small constant step")?,
            blocks: Vec::new(),
            inner: None,
            has_detours: false,
            run: 0.0,
            cost: 0.0,
            edges: FxHashSet::default(),
            spine: FxHashSet::default(),
            settled: FxHashMap::default(),
        };
        region.find_blocks(graph, nest, skips_rare)?;
        if skips_rare && !region.has_detours {
            return Err("it has no rare path");
        }
        region.survey(graph, nest)?;
        Ok(region)
    }

    fn find_blocks(&mut self, graph: &Graph, nest: &Nest, skips_rare: bool) -> Refusable<()> {
        let CountedLoop { id, header, .. } = self.counted;
        let mut reached = FxHashSet::from_iter([header]);
        for &block in nest.loops.blocks(id) {
            if !reached.contains(&block) {
                continue;
            }
            if !graph.block_insts(block).all(|temp| is_fit(graph[temp].op)) {
                return Err("it has an effect other than stores to arrays of primitives");
            }
            let own_loop = nest.loops.headed_by(block);
            if let Some(inner) = own_loop.filter(|&inner| inner != id) {
                let inner = nest
                    .counted(graph, inner)
                    .filter(|inner| inner.test == block);
                self.inner = inner.filter(|_| self.inner.is_none());
                self.inner
                    .ok_or("it holds more than one plain counted loop")?;
            }
            self.blocks.push(block);
            for edge in (graph[block].succs.iter()).filter(|edge| nest.loops.contains(id, edge.to))
            {
                if skips_rare && edge.probability <= RARE && own_loop.is_none() {
                    self.has_detours = true;
                } else {
                    self.edges.insert((block, edge.to));
                    reached.insert(edge.to);
                }
            }
        }
        let is_dead_end = |&block: &Block| !graph.successors(block).any(|to| self.takes(block, to));
        if self.blocks.iter().any(is_dead_end) || !nest.loops.is_reducible {
            return Err("its paths are tangled");
        }
        Ok(())
    }

    /// Finds the spine, the expected costs and the settled phis.
    fn survey(&mut self, graph: &Graph, nest: &Nest) -> Refusable<()> {
        let header = self.counted.header;
        let mut shares: FxHashMap<Block, f32> = FxHashMap::default();
        // The edges that have left the blocks so far. An inner loop's back edge stands for its exit.
        let mut open = 0;
        for block in self.blocks.clone() {
            let is_inner_header = self.inner.is_some_and(|inner| inner.header == block);
            open -= match block {
                _ if block == header => 0,
                _ if is_inner_header => 1,
                _ => self.entries(graph, block).count() as i32,
            };
            self.spine.extend((open == 0).then_some(block));
            let share = shares.remove(&block).unwrap_or(1.0);
            let taken = graph[block]
                .succs
                .iter()
                .filter(|edge| self.takes(block, edge.to));
            let taken: Vec<_> = taken.collect();
            open += taken.len() as i32 - i32::from(is_inner_header);
            for edge in &taken {
                let probability = if is_inner_header {
                    1.0
                } else {
                    edge.probability
                };
                *shares.entry(edge.to).or_default() += share * probability;
            }
            self.cost += share
                * graph
                    .block_insts(block)
                    .map(|temp| cost_of(graph[temp].op))
                    .sum::<f32>();
            if let ([first, second], false) = (&taken[..], is_inner_header) {
                self.cost += share * MISPREDICTION * first.probability.min(second.probability);
            }
            if block != header && !is_inner_header {
                self.settle_phis(graph, nest, block);
            }
        }
        self.run = 1.0 / (1.0 - shares.get(&header).unwrap_or(&0.0)).max(1e-6);
        match self.inner {
            Some(inner) if !self.is_plain_inner(graph, nest, &inner) => {
                Err("not every trip runs its inner loop alike")
            }
            _ => Ok(()),
        }
    }

    fn is_plain_inner(&self, graph: &Graph, nest: &Nest, inner: &CountedLoop) -> bool {
        let latches: Vec<_> = nest.latches(graph, inner.id).collect();
        let leaves = |&(from, to): &(Block, Block)| {
            nest.loops.contains(inner.id, from) && !nest.loops.contains(inner.id, to)
        };
        let exits: Vec<_> = self.edges.iter().copied().filter(leaves).collect();
        matches!(latches[..], [latch] if self.is_on_spine(latch) && graph[latch].succs.len() == 1)
            && self.is_on_spine(inner.header)
            && matches!(exits[..], [(from, to)] if from == inner.header && to != self.counted.header)
    }

    fn settle_phis(&mut self, graph: &Graph, nest: &Nest, block: Block) {
        for phi in &graph[block].phis {
            let arms = self.arms(graph, nest, block, phi);
            if let Some(load) = nest.versions.value(graph, phi.dest)
                && arms.iter().all(|arm| arm.1 == arms[0].1)
            {
                self.settled.insert(load, arms[0].1);
            }
        }
    }

    pub fn takes(&self, from: Block, to: Block) -> bool {
        self.edges.contains(&(from, to))
    }

    /// The predecessors from which lanes come.
    pub fn entries(&self, graph: &Graph, block: Block) -> impl Iterator<Item = Block> {
        let preds = graph[block].preds.iter().copied();
        preds.filter(move |&pred| self.takes(pred, block))
    }

    pub fn is_on_spine(&self, block: Block) -> bool {
        self.spine.contains(&block)
    }

    pub fn resolve(&self, temp: Temp) -> Temp {
        *self.settled.get(&temp).unwrap_or(&temp)
    }

    /// What a phi gets from each of its block's entries.
    pub fn arms(&self, graph: &Graph, nest: &Nest, block: Block, phi: &Phi) -> Vec<(Block, Temp)> {
        let inputs = graph[block].preds.iter().zip(&phi.inputs);
        let value = |input| nest.versions.value(graph, input).unwrap_or(graph.dead());
        let taken = inputs.filter(|&(&pred, _)| self.takes(pred, block));
        taken
            .map(|(&pred, &input)| (pred, self.resolve(value(input))))
            .collect()
    }

    /// The block and the arms of a phi that chooses between paths of one trip.
    pub fn choice(
        &self,
        graph: &Graph,
        nest: &Nest,
        temp: Temp,
    ) -> Option<(Block, Vec<(Block, Temp)>)> {
        let (block, phi) = nest.versions.phi(graph, temp)?;
        let is_merge =
            nest.loops.headed_by(block).is_none() && nest.loops.contains(self.counted.id, block);
        is_merge.then(|| (block, self.arms(graph, nest, block, phi)))
    }

    /// Every instruction, in order, with its block.
    pub fn insts(&self, graph: &Graph) -> impl Iterator<Item = (Block, Temp)> {
        let in_block = |&block: &Block| graph.block_insts(block).map(move |temp| (block, temp));
        self.blocks.iter().flat_map(in_block)
    }
}
