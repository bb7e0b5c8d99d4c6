//! `fixupvars`: brings back into SSA each var that also occurs without a version.
//!
//! Such a var is taken out of SSA entirely and converted again, and all others stay as they are.
//! So a pass that inlines, clones or rewires code only writes plain vars, and never builds a phi.

use super::construct::convert_plain_vars;
use super::rename_all;
use crate::ir::{Form, Table, Var};
use crate::text::VarNames;
use crate::{Action, Needs, Session, decide};

pub const FIXUPVARS: Action = Action::new(
    "fixupvars",
    "Converts again the vars that a pass wrote without versions",
    Needs::SsaOrMixed,
    run,
)
.leaving(Form::Ssa);

fn run(session: &mut Session) -> bool {
    let graph = &mut *session.graph;
    if graph.form == Form::Ssa {
        return false;
    }
    let mut bases: Table<Var, Var> = graph
        .vars
        .ids()
        .map(|var| graph.base(var))
        .collect::<Vec<_>>()
        .into();
    let mut is_plain = graph.vars.side(false);
    rename_all(graph, |var| {
        is_plain[var] = bases[var] == var;
        var
    });
    for var in graph.vars.ids() {
        if !is_plain[bases[var]] {
            bases[var] = var;
        }
    }
    rename_all(graph, |var| bases[var]);
    for &block in &graph.order {
        graph.blocks[block].phis.retain(|phi| !is_plain[phi.dest]);
    }
    let names = VarNames::for_log(graph);
    for var in session.graph.vars.ids().filter(|&var| is_plain[var]) {
        decide!(
            session,
            session.graph.start(),
            "var converted",
            "{} occurs without a version",
            names[var]
        );
    }
    convert_plain_vars(session);
    true
}
