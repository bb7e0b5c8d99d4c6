//! `unroll`: makes several trips of a small counted loop with one test and one poll.
//!
//! A new loop runs copies of the body for as long as that many trips are left. The old loop then
//! makes the rest. A loop that is sure to end soon needs no poll at all.

use super::{clonable_size, more_trips, remove_poll};
use crate::analysis::{CountedLoop, Nest};
use crate::build::{Builder, Range};
use crate::ir::{Block, Form, Graph, Op, Temp, Type};
use crate::{Action, ActionOption, Needs, Session, decide};

pub const UNROLL: Action = Action::new(
    "unroll",
    "Makes several trips of a small counted loop with one test",
    Needs::Ssa,
    run,
)
.leaving(Form::Mixed)
.with_options(&[
    ActionOption::number(
        "size",
        "The most instructions in an unrolled loop; twice that if it is long",
        64,
        10_000,
    ),
    ActionOption::number("factor", "The most copies of a body", 8, 64),
]);

/// A loop ends soon if its bounds and its step are no further from zero.
const BRIEF: i64 = 1024;
/// The trips from which a loop counts as long.
const LONG: i64 = 512;

fn run(session: &mut Session) -> bool {
    let Some(nest) = Nest::new(session.graph) else {
        return false;
    };
    let has_fewer_polls = drop_needless_polls(session, &nest);
    let (graph, budget) = (&*session.graph, session.option("size"));
    let plan = |id| {
        let counted = nest.counted(graph, id)?;
        graph
            .constant_bits(counted.step)
            .filter(|step| step.abs() < 1 << 16)?;

        // More copies leave more trips to the old loop, and make branches harder to predict.
        let trips = nest.rounds(graph, &counted) as i64 + 1;
        let is_straight = nest.loops.blocks(id).len() <= 2;
        // The poll is much of a long straight loop's work, so that gets more room.
        let budget = if is_straight && trips >= LONG {
            2 * budget
        } else {
            budget
        };
        let room = budget / clonable_size(graph, &nest, id)? as i64;
        let useful = (trips / 2)
            .min(4)
            .max(if is_straight { trips / 16 } else { 0 });
        let factor = session.option("factor").min(room).min(useful);
        let is_light = nest.work(graph, id).all(|temp| !graph[temp].op.may_throw());
        (factor >= 2 && is_light).then(|| (counted, 1 << factor.ilog2()))
    };
    let plans: Vec<_> = nest.innermost().filter_map(plan).collect();
    // The bounds come first, since sealing may have to fetch a limit from another loop.
    let mut builder = Builder::new(session.graph, session.vm);
    let mut bound = |&(counted, factor): &(CountedLoop, i64)| {
        builder.resume(counted.preheader);
        builder.bound_for_trips(&counted, factor)
    };
    let bounds: Vec<_> = plans.iter().map(&mut bound).collect();
    if plans.is_empty() {
        return has_fewer_polls;
    }
    session.graph.seal(
        plans
            .iter()
            .map(|(counted, _)| nest.loops.blocks(counted.id)),
    );
    for ((counted, factor), bound) in plans.into_iter().zip(bounds) {
        decide!(
            session,
            session.graph.exit_position(counted.test),
            "loop unrolled",
            "{factor} trips at a time"
        );
        unroll(
            session.graph,
            nest.loops.blocks(counted.id),
            &counted,
            factor,
            bound,
        );
    }
    true
}

fn drop_needless_polls(session: &mut Session, nest: &Nest) -> bool {
    let builder = Builder::new(session.graph, session.vm);
    let is_brief = |counted: &CountedLoop| {
        let is_small = |temp| builder.range(temp).is_within(Range::new(-BRIEF, BRIEF));
        builder.graph.place_of_poll(counted.header).is_some()
            && builder.graph[counted.step].op.is_constant()
            && counted.offset.abs() <= BRIEF
            && [counted.start, counted.step, counted.limit]
                .into_iter()
                .all(is_small)
    };
    let loops = nest
        .innermost()
        .filter_map(|id| nest.counted(builder.graph, id));
    let brief: Vec<_> = loops.filter(is_brief).collect();
    for counted in &brief {
        decide!(
            session,
            session.graph.exit_position(counted.test),
            "poll dropped",
            "the loop ends soon"
        );
        remove_poll(session.graph, counted.header);
    }
    !brief.is_empty()
}

fn unroll(graph: &mut Graph, blocks: &[Block], counted: &CountedLoop, factor: i64, bound: Temp) {
    let position = graph.exit_position(counted.test);
    let stays = counted.staying_way(graph);
    let probability = graph[counted.test].succs[stays]
        .probability
        .powi(factor as i32);
    let head = graph.new_block();
    let mut next = head;
    for copy in (0..factor).rev() {
        if copy == factor - 2 {
            // The copy just made keeps the poll; the rest, and the old loop, do without.
            remove_poll(graph, counted.header);
        }
        let copies = graph.clone_region(blocks);
        graph.keep_only_successor(copies[&counted.test], stays);
        graph.redirect_all(copies[&counted.header], next, |_| true);
        next = copies[&counted.header];
    }
    let counter = graph.append_ldvar(head, counted.var, position);
    let goes_on = more_trips(counted, counter, bound);
    graph.set_exit(
        head,
        graph.inst(
            Op::Branch(goes_on.test),
            Type::Void,
            goes_on.args(),
            position,
        ),
    );
    graph.add_edge(head, next, probability);
    graph.add_edge(head, counted.header, 1.0 - probability);
    graph.redirect(counted.preheader, counted.header, head);
    counted.set_staying_probability(graph, 0.6);
}
