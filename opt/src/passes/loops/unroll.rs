//! `unroll`: makes several trips of a small counted loop with one test and one poll.
//!
//! A new loop runs copies of the body for as long as that many trips are left. The old loop then
//! makes the rest.

use super::{clonable_size, more_trips};
use crate::analysis::{CountedLoop, Nest};
use crate::build::Builder;
use crate::ir::{Block, Form, Graph, Op};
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
        "The most instructions in an unrolled loop",
        64,
        10_000,
    ),
    ActionOption::number("factor", "The most copies of a body", 8, 64),
]);

fn run(session: &mut Session) -> bool {
    let Some(nest) = Nest::new(session.graph) else {
        return false;
    };
    let (graph, budget) = (&*session.graph, session.option("size"));
    let plan = |id| {
        let counted = nest.counted(graph, id)?;
        graph
            .constant_bits(counted.step)
            .filter(|step| step.abs() < 1 << 16)?;
        let room = budget / clonable_size(graph, &nest, id)? as i64;
        // More copies leave more trips to the old loop, and make branches harder to predict.
        let trips = counted.trips(graph) as i64;
        let is_straight = nest.loops.blocks(id).len() <= 2;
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
        return false;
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

fn unroll(
    graph: &mut Graph,
    blocks: &[Block],
    counted: &CountedLoop,
    factor: i64,
    bound: crate::ir::Temp,
) {
    let position = graph.exit_position(counted.test);
    let stays = usize::from(graph[counted.test].succs[0].to != counted.body);
    let probability = graph[counted.test].succs[stays]
        .probability
        .powi(factor as i32);
    let head = graph.new_block();
    let mut next = head;
    for copy in (0..factor).rev() {
        if copy == factor - 2 {
            // The copy just made keeps the poll; the rest, and the old loop, do without.
            let poll = graph[counted.header]
                .body
                .iter()
                .position(|&temp| graph[temp].op == Op::Poll);
            poll.inspect(|&poll| _ = graph[counted.header].body.remove(poll));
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
            crate::ir::Type::Void,
            goes_on.args(),
            position,
        ),
    );
    graph.add_edge(head, next, probability);
    graph.add_edge(head, counted.header, 1.0 - probability);
    graph.redirect(counted.preheader, counted.header, head);
    for (way, edge) in graph[counted.test].succs.iter_mut().enumerate() {
        edge.probability = if way == stays { 0.6 } else { 0.4 };
    }
}
