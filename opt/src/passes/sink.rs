//! `sink`: moves computations down to the colder blocks that need them. With `hoist`, it is global
//! code motion.

use crate::analysis::{Dominators, Loops, Order, frequencies};
use crate::ir::{Block, Op, Table, Temp};
use crate::{Action, Needs, Session, decide};

pub const SINK: Action = Action::new(
    "sink",
    "Moves computations into the colder blocks that use them",
    Needs::Any,
    run,
);

/// A block must run at most this share as often as the present one to be worth the move.
const COLDER: f32 = 0.7;

fn run(session: &mut Session) -> bool {
    let graph = &*session.graph;
    if graph.order.len() == 1 {
        return false;
    }
    let order = Order::new(graph);
    let loops = Loops::new(graph, &order);
    let (dominators, frequencies) = (Dominators::new(graph, &order), frequencies(graph, &loops));
    // The block that dominates all uses seen so far. Uses come before definitions in this walk.
    let mut needed_in: Table<Temp, Option<Block>> = graph.insts.side(None);
    let mut arrivals: Table<Block, Vec<Temp>> = Table::default();
    let mut moved = graph.insts.side(false);
    let mut state_seen_in = graph.states.side(None);
    for &block in order.blocks.iter().rev() {
        for temp in graph.block_insts(block).rev() {
            let inst = &graph[temp];
            // Leaving a loop would keep the operands alive through the rest of each trip.
            let is_better = |&target: &Block| {
                inst.op.is_pure()
                    && loops.of(target) == loops.of(block)
                    && frequencies[target] < COLDER * frequencies[block]
            };
            let target = needed_in[temp].filter(is_better).unwrap_or(block);
            if target != block {
                decide!(session, inst.position, "sunk", "only {target} needs {temp}");
                arrivals.entry(target).push(temp);
                moved[temp] = true;
            }
            let mut note = |&used: &Temp| {
                if graph[used].op.is_pure() {
                    needed_in[used] = Some(
                        needed_in[used].map_or(target, |other| dominators.common(other, target)),
                    );
                }
            };
            inst.args.iter().for_each(&mut note);
            let mut link = inst.state;
            while let Some(id) = link.filter(|&id| state_seen_in[id].replace(block) != Some(block))
            {
                graph[id].values.iter().for_each(&mut note);
                link = graph[id].next;
            }
        }
    }
    let graph = &mut *session.graph;
    let changed = graph.retain_insts(|temp, _| !moved[temp]);
    for (block, temps) in arrivals.iter().filter(|(_, temps)| !temps.is_empty()) {
        let is_head = |&&temp: &&Temp| matches!(graph[temp].op, Op::LdVar(_) | Op::Caught);
        let head = graph[block].body.iter().take_while(is_head).count();
        graph[block]
            .body
            .splice(head..head, temps.iter().rev().copied());
    }
    changed
}
