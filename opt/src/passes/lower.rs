//! `lower`: drops what only the optimizer needs, and puts the graph in the shape that a back end
//! expects. See [`crate::ir`].

use super::dce::remove_dead_code;
use super::purge::purge;
use crate::analysis::{Loops, Order, frequencies};
use crate::ir::{Form, Graph, Op, Substitution};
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

    for &block in &graph.order {
        for &temp in &graph.blocks[block].body {
            let inst = &mut graph.insts[temp];
            inst.proof = None;

            if let Op::Cast { .. } = inst.op {
                casts.insert(temp, inst.args[0]);
            }
        }
    }
    casts.apply(graph);
    graph.retain_insts(|_, inst| !matches!(inst.op, Op::Anchor | Op::LoopEntry));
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
