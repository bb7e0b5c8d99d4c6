//! `thread`: tail duplication. A small merge that tests its own phi, by a guard or by its branch, is
//! copied for each edge on which the answer is known, so that `simplify` can fold the copy's test.

use crate::analysis::{Loops, Order, Versions};
use crate::ir::{Block, Form, Graph, Inst, Op, Table, Temp, Test};
use crate::{Action, ActionOption, Needs, Session, decide};

pub const THREAD: Action = Action::new(
    "thread",
    "Copies a small merge for the edges that decide its test",
    Needs::Ssa,
    run,
)
.leaving(Form::Mixed)
.with_options(&[ActionOption::number(
    "size",
    "The largest block to copy, in instructions",
    8,
    1000,
)]);

/// The most edges for which one block is copied.
const MOST_COPIES: usize = 6;
/// The most blocks that are copied together.
const LONGEST_TAIL: usize = 4;

/// A merge's phi that decides a test.
#[derive(Clone, Copy)]
struct Decider {
    /// The load of the phi.
    value: Temp,
    /// If the test is a guard, how many instructions the block has up to and with it.
    guard_end: Option<usize>,
}

struct Merges<'m, 'a> {
    graph: &'m Graph<'a>,
    versions: Versions,
    deciders: Table<Block, Option<Decider>>,
}

fn run(session: &mut Session) -> bool {
    let (graph, size) = (&*session.graph, session.option("size") as usize);
    if graph.block_ids().all(|block| graph[block].phis.is_empty()) {
        return false;
    }
    let order = Order::new(graph);
    let loops = Loops::new(graph, &order);
    let mut merges = Merges {
        graph,
        versions: Versions::new(graph),
        deciders: graph.blocks.side(None),
    };
    let mut plans = Vec::new();
    // Last first, so that a merge which only feeds a threaded one is copied together with it.
    for &block in order.blocks.iter().rev() {
        if graph[block].phis.is_empty() || !loops.is_reducible || loops.headed_by(block).is_some() {
            continue;
        }
        merges.deciders[block] = merges.decider(block, size);
        let preds =
            merges.deciders[block].map(|decider| merges.deciding_edges(block, decider.value));
        if let Some(preds) = preds.filter(|preds| (1..=MOST_COPIES).contains(&preds.len())) {
            plans.push((merges.tail(block), preds));
        }
    }
    if plans.is_empty() {
        return false;
    }
    let mut blocks: Vec<_> = plans
        .iter()
        .flat_map(|(tail, _)| tail.iter().copied())
        .collect();
    blocks.sort_unstable();
    blocks.dedup();
    let deciders = merges.deciders;
    for &block in &blocks {
        if let Some(end) = deciders[block].and_then(|decider| decider.guard_end) {
            split(session.graph, block, end);
        }
    }
    session.graph.seal(blocks.chunks(1));
    for (tail, preds) in plans {
        decide!(
            session,
            session.graph.exit_position(tail[0]),
            "tail duplicated",
            "{} of the edges into {} decide the test after it",
            preds.len(),
            tail[0]
        );
        for pred in preds {
            let copy = session.graph.clone_region(&tail)[&tail[0]];
            if session.graph[tail[0]].preds.contains(&pred) {
                session.graph.redirect(pred, tail[0], copy);
            }
        }
    }
    true
}

/// Moves all but the first `kept` instructions of a block to a new one.
fn split(graph: &mut Graph, block: Block, kept: usize) {
    let (rest, position) = (
        graph.new_block(),
        graph[graph[block].body[kept - 1]].position,
    );
    graph[rest].body = graph[block].body.split_off(kept);
    graph.move_exit(block, rest);
    graph.jump(block, rest, position);
}

/// The value whose being constant, or of a known class, would decide an instruction's test.
fn tested(graph: &Graph, inst: &Inst) -> Option<Temp> {
    let value = match (inst.op, inst.args) {
        (Op::Branch(test) | Op::Guard { test, .. }, args) => match (test, args) {
            (Test::Compare(_), &[value, other]) if graph[other].op.is_constant() => value,
            (Test::Instance { .. }, &[value]) => value,
            _ => return None,
        },
        (Op::Switch(_), &[value]) => value,
        _ => return None,
    };
    Some(match graph[value].op {
        Op::ClassOf => graph[value].args[0],
        _ => value,
    })
}

impl Merges<'_, '_> {
    /// Looks among a merge's first `size` instructions. A guard counts only if an edge decides it.
    fn decider(&self, block: Block, size: usize) -> Option<Decider> {
        let graph = self.graph;
        let own_phi = |value: Temp| {
            let value = graph.uncast(value);
            (self.versions.phi(graph, value)?.0 == block).then_some(value)
        };
        let (mut work, mut guarded) = (0, None);
        for (index, &temp) in graph[block].body.iter().enumerate() {
            work += usize::from(!matches!(
                graph[temp].op,
                Op::LdVar(_) | Op::StVar(_) | Op::Anchor
            ));
            if work > size {
                return guarded;
            }
            let value = tested(graph, &graph[temp]).and_then(own_phi);
            if let Some(value) = value.filter(|&value| self.may_be_known(value)) {
                guarded = guarded.or(Some(Decider {
                    value,
                    guard_end: Some(index + 1),
                }));
            }
        }
        let exit = &graph[graph[block].exit];
        let value = match exit.op {
            Op::Jump => self.passed_on(block),
            _ => tested(graph, exit),
        };
        let whole = value.and_then(own_phi).map(|value| Decider {
            value,
            guard_end: None,
        });
        whole.or(guarded)
    }

    /// What a block that ends in a jump passes to the next block's decider.
    fn passed_on(&self, block: Block) -> Option<Temp> {
        let next = self.graph[block].succs[0].to;
        let (_, phi) = self.versions.phi(self.graph, self.deciders[next]?.value)?;
        self.versions
            .value(self.graph, phi.inputs[self.graph.pred_index(block, next)])
    }

    fn inputs(&self, load: Temp) -> impl Iterator<Item = Option<Temp>> {
        let inputs = self
            .versions
            .phi(self.graph, load)
            .into_iter()
            .flat_map(|(_, phi)| &phi.inputs);
        inputs.map(|&input| self.versions.value(self.graph, input))
    }

    /// The result of a test is as good as known: the copy tests its operands instead.
    fn is_known(&self, value: Temp) -> bool {
        use Op::*;
        matches!(
            self.graph[self.graph.uncast(value)].op,
            Const(_) | Object(_) | New(_) | Box { .. } | NewArray { .. } | Test(_)
        )
    }

    /// Whether an input of a phi is known, or an input of an input.
    fn may_be_known(&self, load: Temp) -> bool {
        let has_known = |load| {
            self.inputs(load)
                .flatten()
                .any(|value| self.is_known(value))
        };
        has_known(load) || self.inputs(load).flatten().any(has_known)
    }

    fn deciding_edges(&self, block: Block, load: Temp) -> Vec<Block> {
        let edges = self.graph[block].preds.iter().zip(self.inputs(load));
        let known = edges.filter(|(_, value)| value.is_some_and(|value| self.is_known(value)));
        known.map(|(&pred, _)| pred).collect()
    }

    /// The blocks from a merge up to the test that its phi decides.
    fn tail(&self, first: Block) -> Vec<Block> {
        let graph = self.graph;
        let next = |&block: &Block| {
            let next = graph[block].succs.first()?.to;
            let goes_on = graph[graph[block].exit].op == Op::Jump
                && self.deciders[block]?.guard_end.is_none();
            (goes_on && self.deciders[next].is_some()).then_some(next)
        };
        std::iter::successors(Some(first), next)
            .take(LONGEST_TAIL)
            .collect()
    }
}
