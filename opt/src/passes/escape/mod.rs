//! `escape`: replaces the objects that never leave the compiled code by vars, one for each field.
//!
//! Frame states may still name such an object. They get a description from which deoptimization
//! builds it, and takes its locks. So an object that escapes only on paths that the profile never
//! saw, or on failed checks, is replaced too. One that escapes on colder paths is allocated there.
//! Boxes are objects too, and so are those that meet in phis, if nobody can tell them apart.

mod analyse;
mod delay;
mod merges;
mod replace;

use crate::ir::Form;
use crate::{Action, ActionOption, Needs, Session};

pub const ESCAPE: Action = Action::new(
    "escape",
    "Replaces objects that do not escape by vars, and removes their locks",
    Needs::Ssa,
    run,
)
.leaving(Form::Mixed)
.with_options(&[ActionOption::number(
    "fields",
    "The most fields or elements of a replaced object",
    24,
    1000,
)]);

fn run(session: &mut Session) -> bool {
    let Some(mut found) = analyse::analyse(session) else {
        return false;
    };
    let is_delayed = delay::delay_allocations(session, &found);
    if is_delayed {
        found = analyse::analyse(session).expect("the allocations are still there");
    }
    found.log(session);
    if !(0..found.objects.len()).any(|object| found.is_local(object)) {
        return is_delayed;
    }
    replace::replace(session.graph, session.vm, &found);
    session.graph.form = Form::Mixed;
    true
}
