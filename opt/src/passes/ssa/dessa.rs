//! `dessa`: leaves SSA. No version is live across another definition of its var, so the phis simply
//! go, and each version becomes its var.

use super::rename_all;
use crate::ir::{Form, Table, Var};
use crate::{Action, Needs, Session};

pub const DESSA: Action = Action::new(
    "dessa",
    "Deletes the phis, and maps versions back to their vars",
    Needs::SsaOrMixed,
    run,
)
.leaving(Form::Plain);

fn run(session: &mut Session) -> bool {
    let graph = &mut *session.graph;
    for &block in &graph.order {
        graph.blocks[block].phis.clear();
    }
    let bases: Table<Var, Var> = graph
        .vars
        .ids()
        .map(|var| graph.base(var))
        .collect::<Vec<_>>()
        .into();
    rename_all(graph, |version| bases[version]);
    graph.form = Form::Plain;
    true
}
