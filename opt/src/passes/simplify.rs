//! `simplify`: folds, numbers values, forwards vars, and removes the checks and branches whose
//! outcome is known. The work is the builder's; see [`crate::build`].

use crate::build::Replay;
use crate::{Action, Needs};

pub const SIMPLIFY: Action = Action::new(
    "simplify",
    "Folds constants, numbers values, and removes known checks and branches",
    Needs::Any,
    |session| Replay::new(session.graph, session.vm).run(&mut ()),
);
