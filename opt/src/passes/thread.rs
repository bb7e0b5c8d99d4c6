//! `thread`: tail duplication. A small merge that ends in a test of its own phi is copied for each
//! edge on which the answer is known, so that `simplify` can fold the copy's branch.

use crate::analysis::{Loops, Order, Versions};
use crate::ir::{Block, Form, Graph, Op, Temp, Test};
use crate::{Action, ActionOption, Needs, Session, decide};

pub const THREAD: Action = Action::new(
    "thread",
    "Copies a small merge for the edges that decide its branch",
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

fn run(session: &mut Session) -> bool {
    let (graph, size) = (&*session.graph, session.option("size") as usize);
    if graph.block_ids().all(|block| graph[block].phis.is_empty()) {
        return false;
    }
    let order = Order::new(graph);
    let loops = Loops::new(graph, &order);
    let versions = Versions::new(graph);
    let is_small = |block: Block| {
        let work = graph[block]
            .body
            .iter()
            .filter(|&&temp| !matches!(graph[temp].op, Op::LdVar(_) | Op::StVar(_) | Op::Anchor));
        loops.is_reducible && loops.headed_by(block).is_none() && work.count() <= size
    };
    let mut plans = Vec::new();
    // Last first, so that a merge which only feeds a threaded one is copied together with it.
    let mut deciding: crate::ir::Table<Block, Option<Temp>> = graph.blocks.side(None);
    for &block in order
        .blocks
        .iter()
        .rev()
        .filter(|&&block| !graph[block].phis.is_empty() && is_small(block))
    {
        let exit = &graph[graph[block].exit];
        let tested = match (exit.op, exit.args) {
            (Op::Branch(Test::Compare(_)), &[value, other]) if graph[other].op.is_constant() => {
                Some(value)
            }
            (Op::Branch(Test::Instance { .. }) | Op::Switch(_), &[value]) => Some(value),
            (Op::Jump, _) => {
                let next = graph[block].succs[0].to;
                let phi = deciding[next].and_then(|load| versions.phi(graph, load));
                phi.and_then(|(_, phi)| {
                    versions.value(graph, phi.inputs[graph.pred_index(block, next)])
                })
            }
            _ => None,
        };
        let tested = tested.map(|value| graph.uncast(value));
        let Some((_, phi)) = tested
            .and_then(|value| versions.phi(graph, value))
            .filter(|&(home, _)| home == block)
        else {
            continue;
        };
        deciding[block] = tested;
        let is_known = |value: Temp| {
            matches!(
                graph[graph.uncast(value)].op,
                Op::Const(_) | Op::Object(_) | Op::New(_) | Op::Box { .. } | Op::NewArray { .. }
            )
        };
        let edges = graph[block].preds.iter().zip(&phi.inputs);
        let known = edges.filter(|&(_, &input)| versions.value(graph, input).is_some_and(is_known));
        let preds: Vec<_> = known.map(|(&pred, _)| pred).collect();
        if (1..=MOST_COPIES).contains(&preds.len()) {
            plans.push((tail(graph, block, &deciding), preds));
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
    session.graph.seal(blocks.chunks(1));
    for (tail, preds) in plans {
        decide!(
            session,
            session.graph.exit_position(tail[0]),
            "tail duplicated",
            "{} of the edges into {} decide the branch after it",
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

/// The blocks from a merge up to the branch that its phi decides.
fn tail(
    graph: &Graph,
    first: Block,
    deciding: &crate::ir::Table<Block, Option<Temp>>,
) -> Vec<Block> {
    const LONGEST: usize = 4;
    let next = |&block: &Block| {
        let next = graph[block].succs.first()?.to;
        (graph[graph[block].exit].op == Op::Jump && deciding[next].is_some()).then_some(next)
    };
    std::iter::successors(Some(first), next)
        .take(LONGEST)
        .collect()
}
