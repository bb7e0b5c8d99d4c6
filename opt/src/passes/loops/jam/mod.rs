//! `jam`: unroll-and-jam. A floating-point sum must be added up in order, and so waits for each
//! addition. The sums of several trips of the loop around it can overlap.
//!
//! The outer loop stays as it is. When it reaches the inner one, a copy of that computes the sums of
//! this trip and the next few together, and has no effect. Those trips then take their results from
//! a queue of vars, and enter the inner loop at its end. Whenever a check of the copy fails, the
//! inner loop runs as usual.

mod emit;
mod plan;

use self::plan::Plan;
use crate::analysis::Nest;
use crate::build::Builder;
use crate::ir::{Form, Op, Temp};
use crate::{Action, ActionOption, Needs, Session, decide};

pub const JAM: Action = Action::new(
    "jam",
    "Computes the floating-point sums of several trips of an outer loop together",
    Needs::Ssa,
    run,
)
.leaving(Form::Mixed)
.with_options(&[ActionOption::number(
    "trips",
    "How many outer trips to take together",
    4,
    8,
)]);

fn run(session: &mut Session) -> bool {
    let graph = &*session.graph;
    let is_real_work = |&temp: &Temp| {
        matches!(graph[temp].op, Op::Binary(_) | Op::MulAdd) && graph[temp].ty.is_floating()
    };
    if !graph
        .block_ids()
        .flat_map(|block| &graph[block].body)
        .any(is_real_work)
    {
        return false;
    }
    let (Some(nest), trips @ 2..) = (Nest::new(graph), session.option("trips")) else {
        return false;
    };
    let mut plans = Vec::new();
    for id in nest.innermost() {
        let Some((inner, outer)) = nest.counted(graph, id).zip(nest.loops.all[id].parent) else {
            continue;
        };
        let position = graph.exit_position(inner.test);
        match nest
            .counted(graph, outer)
            .and_then(|outer| Plan::new(graph, &nest, outer, inner, trips))
        {
            Some(Ok(plan)) => {
                decide!(
                    session,
                    position,
                    "loop jammed",
                    "{trips} trips of the loop around it at a time"
                );
                plans.push(plan);
            }
            Some(Err(why)) => decide!(session, position, "not jammed", "{why}"),
            None => {}
        }
    }
    let mut builder = Builder::new(session.graph, session.vm);
    for plan in &plans {
        emit::emit(&mut builder, &nest, plan, trips as usize);
        builder.graph.form = Form::Mixed;
    }
    !plans.is_empty()
}
