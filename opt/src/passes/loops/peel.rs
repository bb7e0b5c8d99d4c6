//! `peel`: runs the first trips of a loop before it.
//!
//! One peeled trip makes redundant the invariant guards that could not be hoisted, and then the
//! loads that hang on them. A short loop with a fixed number of trips is peeled until nothing is
//! left, and then perhaps the one around it.

use super::fixed_trips::FixedTrips;
use super::{clonable_size, remove_poll};
use crate::analysis::{LoopId, Nest};
use crate::ir::{Block, Copies, Form, Graph, Op};
use crate::passes::ssa::FIXUPVARS;
use crate::{Action, ActionOption, Needs, Session, decide};

pub const PEEL: Action = Action::new(
    "peel",
    "Peels a trip to settle invariant guards, and all trips of short loops of a fixed length",
    Needs::Ssa,
    run,
)
.leaving(Form::Mixed)
.with_options(&[
    ActionOption::number(
        "size",
        "The most instructions to copy for one loop",
        120,
        10_000,
    ),
    ActionOption::number("trips", "The most trips of a loop to peel whole", 8, 64),
]);

/// How many loops of a nest may be peeled away.
const LEVELS: usize = 2;

enum Plan {
    FirstTrip,
    Whole(FixedTrips),
}

fn run(session: &mut Session) -> bool {
    let mut changed = false;
    for level in 1..=LEVELS {
        let Some(nest) = Nest::new(session.graph) else {
            break;
        };
        let plans = nest
            .innermost()
            .filter_map(|id| Some((id, plan(session, &nest, id, level)?)));
        let plans: Vec<_> = plans.collect();
        if plans.is_empty() {
            break;
        }
        let is_uncovered = |(id, plan): &(LoopId, Plan)| {
            matches!(plan, Plan::Whole(_)) && nest.loops.all[*id].parent.is_some()
        };
        let goes_on = level < LEVELS && plans.iter().any(is_uncovered);
        carry_out(session.graph, &nest, &plans);
        changed = true;
        if !goes_on {
            break;
        }
        (FIXUPVARS.run)(session);
    }
    changed
}

fn plan(session: &mut Session, nest: &Nest, id: LoopId, level: usize) -> Option<Plan> {
    let size = clonable_size(session.graph, nest, id)?;
    let (budget, most_trips) = (
        level * session.option("size") as usize,
        session.option("trips"),
    );
    let position = session.graph.exit_position(nest.loops.all[id].header);
    let fixed = FixedTrips::find(session, nest, id);
    match fixed.filter(|fixed| fixed.trips <= most_trips && size * fixed.trips as usize <= budget) {
        Some(fixed) => {
            let how = if fixed.is_bet {
                "is expected to make"
            } else {
                "always makes"
            };
            decide!(
                session,
                position,
                "loop peeled",
                "it {how} {} trips",
                fixed.trips
            );
            Some(Plan::Whole(fixed))
        }
        None if level == 1 && size <= budget && has_invariant_guard(session.graph, nest, id) => {
            decide!(
                session,
                position,
                "loop peeled",
                "its first trip settles an invariant guard"
            );
            Some(Plan::FirstTrip)
        }
        None => None,
    }
}

fn carry_out(graph: &mut Graph, nest: &Nest, plans: &[(LoopId, Plan)]) {
    // The guards come first, since sealing may have to fetch a limit from another loop.
    for (_, plan) in plans {
        if let Plan::Whole(fixed) = plan {
            fixed.make_sure(graph, nest);
        }
    }
    graph.seal(plans.iter().map(|&(id, _)| nest.loops.blocks(id)));
    for &(id, ref plan) in plans {
        let Plan::Whole(FixedTrips { counted, trips, .. }) = *plan else {
            let (_, preheader) = peel(graph, nest, id);
            renew_entry(graph, nest.loops.all[id].header, preheader);
            continue;
        };
        // One more copy holds the test that fails.
        for trip in 0..=trips {
            let way = counted.staying_way(graph) ^ usize::from(trip == trips);
            let (copies, _) = peel(graph, nest, id);
            graph.keep_only_successor(copies[&counted.test], way);
        }
    }
    graph.remove_unreachable();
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

/// Puts a copy of one trip in front of the loop. Returns it, and the loop's new preheader.
fn peel(graph: &mut Graph, nest: &Nest, id: LoopId) -> (Copies, Block) {
    let header = nest.loops.all[id].header;
    let copies = graph.clone_region(nest.loops.blocks(id));
    let (first, preheader) = (copies[&header], graph.new_block());
    graph.redirect_all(first, preheader, |_| true);
    graph.redirect_all(header, first, |pred| !nest.loops.contains(id, pred));
    graph.jump(preheader, header, graph.exit_position(header));
    remove_poll(graph, first);
    (copies, preheader)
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
