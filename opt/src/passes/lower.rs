//! `lower`: drops what only the optimizer needs, and puts the graph in the shape that a back end
//! expects. See [`crate::ir`].

use super::dce::remove_dead_code;
use super::purge::purge;
use crate::analysis::{Loops, Order, frequencies};
use crate::ir::{Form, Graph, Op, Substitution, Temp};
use crate::{Action, Needs, Session};

pub const LOWER: Action = Action::new(
    "lower",
    "Drops casts and proofs, splits critical edges, and orders the blocks",
    Needs::Plain,
    run,
)
.leaving(Form::Lowered);

fn run(session: &mut Session) -> bool {
    let graph = &mut *session.graph;
    graph.remove_unreachable();
    strip_evidence(graph);
    remove_dead_code(graph, session.vm);
    purge(graph);
    split_critical_edges(graph);
    let loops = Loops::new(graph, &Order::new(graph));
    let frequencies = frequencies(graph, &loops);
    for &block in &loops.layout {
        graph[block].frequency = frequencies[block];
        graph[block].loop_depth = loops.depth(block);
    }
    graph.order = loops.layout;
    graph.form = Form::Lowered;
    true
}

fn strip_evidence(graph: &mut Graph) {
    let mut casts = Substitution::default();
    let mut has_calls = false;
    for &block in &graph.order {
        for &temp in &graph.blocks[block].body {
            let inst = &mut graph.insts[temp];
            inst.proof = None;
            has_calls |= matches!(inst.op, Op::Call { .. });
            if let Op::Cast { .. } = inst.op {
                casts.insert(temp, inst.args[0]);
            }
        }
    }
    casts.apply(graph);
    // The poll on entry is for recursion, which has no loop head at which to stop.
    let is_poll = |&temp: &Temp| graph[temp].op == Op::Poll;
    let entry_poll = graph[graph.entry()]
        .body
        .iter()
        .copied()
        .find(is_poll)
        .filter(|_| !has_calls);
    graph.retain_insts(|temp, inst| {
        !matches!(inst.op, Op::Anchor | Op::LoopEntry) && Some(temp) != entry_poll
    });
}

fn split_critical_edges(graph: &mut Graph) {
    for index in 0..graph.order.len() {
        let block = graph.order[index];
        let ways = graph[block].succs.len();
        for way in (0..ways).filter(|_| ways > 1) {
            if graph[graph[block].succs[way].to].preds.len() > 1 {
                graph.split_edge_at(block, way);
            }
        }
    }
}
