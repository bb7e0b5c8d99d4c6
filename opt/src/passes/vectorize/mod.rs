//! `vectorize`: runs a counted loop over arrays on all the lanes of a vector at once.
//!
//! The loop must count up by one, and be one straight line with no checks left. Its values are
//! loads and stores at the counter plus an invariant, arithmetic on those, and integer reductions.
//! Vector loops go in front of it, and it makes the trips that they leave.

mod emit;
mod plan;

use crate::analysis::Nest;
use crate::build::Builder;
use crate::ir::Form;
use crate::{Action, ActionOption, Needs, Session, decide};

pub const VECTORIZE: Action = Action::new(
    "vectorize",
    "Runs simple counted loops on vectors",
    Needs::Ssa,
    run,
)
.leaving(Form::Mixed)
.with_options(&[ActionOption::number(
    "unroll",
    "How many vectors the main loop takes at a time",
    4,
    8,
)]);

fn run(session: &mut Session) -> bool {
    let Some(nest) = session
        .vm
        .layout()
        .vectors
        .then(|| Nest::new(session.graph))
        .flatten()
    else {
        return false;
    };
    let mut plans = Vec::new();
    for counted in nest
        .innermost()
        .filter_map(|id| nest.counted(session.graph, id))
    {
        let position = session.graph.exit_position(counted.test);
        match plan::Plan::new(session.graph, &nest, counted) {
            Ok(plan) => {
                decide!(
                    session,
                    position,
                    "loop vectorized",
                    "{} lanes of {} bits",
                    plan.lanes(),
                    8 * plan.lane_bytes
                );
                plans.push(plan);
            }
            Err(why) => decide!(session, position, "not vectorized", "{why}"),
        }
    }
    let unroll = session.option("unroll");
    let mut builder = Builder::new(session.graph, session.vm);
    for plan in &plans {
        emit::emit(&mut builder, &nest, plan, unroll);
        builder.graph.form = Form::Mixed;
    }
    !plans.is_empty()
}
