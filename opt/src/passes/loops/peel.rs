//! `peel`: runs the first trips of a loop before it.
//!
//! One peeled trip makes redundant the invariant guards that could not be hoisted, and then the
//! loads that hang on them. A short loop with constant bounds is peeled until nothing is left.

use super::clonable_size;
use crate::analysis::{LoopId, Nest};
use crate::ir::{Block, Graph, Op};
use crate::{Action, ActionOption, Needs, Session, decide};

pub const PEEL: Action = Action::new(
    "peel",
    "Peels a trip to settle invariant guards, and all trips of short constant loops",
    Needs::Ssa,
    run,
)
.leaving(crate::ir::Form::Mixed)
.with_options(&[
    ActionOption::number(
        "size",
        "The most instructions to copy for one loop",
        120,
        10_000,
    ),
    ActionOption::number("trips", "The most trips of a constant loop to peel", 8, 64),
]);

fn run(session: &mut Session) -> bool {
    let Some(nest) = Nest::new(session.graph) else {
        return false;
    };
    let (budget, most_trips) = (session.option("size") as usize, session.option("trips"));
    let graph = &*session.graph;
    let mut plans = Vec::new();
    for id in nest.innermost() {
        let Some(size) = clonable_size(graph, &nest, id) else {
            continue;
        };
        let whole = constant_trips(graph, &nest, id)
            .filter(|&trips| trips <= most_trips && size * trips as usize <= budget);
        let position = graph.exit_position(nest.loops.all[id].header);
        if let Some(trips) = whole {
            decide!(
                session,
                position,
                "loop peeled",
                "it always makes {trips} trips"
            );
            // One more copy holds the test that fails, after which the loop cannot be reached.
            plans.push((id, trips + 1));
        } else if size <= budget && has_invariant_guard(graph, &nest, id) {
            decide!(
                session,
                position,
                "loop peeled",
                "its first trip settles an invariant guard"
            );
            plans.push((id, 1));
        }
    }
    if plans.is_empty() {
        return false;
    }
    let graph = &mut *session.graph;
    graph.seal(plans.iter().map(|&(id, _)| nest.loops.blocks(id)));
    for (id, trips) in plans {
        let blocks = nest.loops.blocks(id);
        (0..trips).for_each(|_| peel(graph, blocks, |block| nest.loops.contains(id, block)));
    }
    true
}

fn constant_trips(graph: &Graph, nest: &Nest, id: LoopId) -> Option<i64> {
    let counted = nest.counted(graph, id)?;
    let [start, step, limit] =
        [counted.start, counted.step, counted.limit].map(|temp| graph.constant_bits(temp));
    Some(((limit? + counted.slack() - start? + step?) / step?).max(0))
}

fn has_invariant_guard(graph: &Graph, nest: &Nest, id: LoopId) -> bool {
    let last = nest.dominators.common_of(nest.latches(graph, id));
    nest.work(graph, id).any(|temp| {
        let is_on_every_trip = || {
            nest.homes[temp]
                .zip(last)
                .is_some_and(|(home, last)| nest.dominators.dominates(home, last))
        };
        matches!(graph[temp].op, Op::Guard { .. })
            && graph[temp]
                .args
                .iter()
                .all(|&arg| nest.is_invariant(arg, id))
            && is_on_every_trip()
    })
}

fn peel(graph: &mut Graph, blocks: &[Block], contains: impl Fn(Block) -> bool) {
    let header = blocks[0];
    let copies = graph.clone_region(blocks);
    let (first, preheader) = (copies[&header], graph.new_block());
    graph.redirect_all(first, preheader, |_| true);
    graph.redirect_all(header, first, |pred| !contains(pred));
    graph.jump(preheader, header, graph.exit_position(header));
    let poll = graph[first]
        .body
        .iter()
        .position(|&temp| graph[temp].op == Op::Poll);
    poll.inspect(|&poll| _ = graph[first].body.remove(poll));
    renew_entry(graph, header, preheader);
}

/// Gives the loop a `loopentry` in its new preheader: its header up to the poll, whose state is the
/// one at the head of the loop.
fn renew_entry(graph: &mut Graph, header: Block, preheader: Block) {
    let body = &graph[header].body;
    let Some(poll) = body
        .iter()
        .position(|&temp| !matches!(graph[temp].op, Op::LdVar(_)))
    else {
        return;
    };
    if graph[body[poll]].op == Op::Poll {
        let head = body[..=poll].to_vec();
        graph.clone_insts(&head, preheader);
        let &entry = graph[preheader].body.last().expect("the poll was copied");
        graph[entry].op = Op::LoopEntry;
    }
}
