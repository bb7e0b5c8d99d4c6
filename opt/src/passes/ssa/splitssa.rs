//! `splitssa`: makes each web of versions a var of its own, and so a live range of its own.
//!
//! Two versions are in one web if a phi joins them. Phis that nothing reads are removed first,
//! since they would join webs for no reason.

use petgraph::unionfind::UnionFind;

use super::phiopt::remove_unread;
use super::rename_all;
use crate::ir::{Id, Table, Var, VarData};
use crate::text::VarNames;
use crate::{Action, Needs, Session, decide};

pub const SPLITSSA: Action = Action::new(
    "splitssa",
    "Gives each web of phi-joined versions a var of its own",
    Needs::Ssa,
    run,
);

fn run(session: &mut Session) -> bool {
    let mut changed = remove_unread(session, &VarNames::for_log(session.graph));
    let graph = &mut *session.graph;
    let mut webs = UnionFind::new(graph.vars.len());
    for phi in graph.block_ids().flat_map(|block| &graph[block].phis) {
        for input in &phi.inputs {
            webs.union(phi.dest.index(), input.index());
        }
    }
    let mut occurs = graph.vars.side(false);
    rename_all(graph, |version| {
        occurs[version] = true;
        version
    });

    // The first web of each var keeps it.
    let mut is_taken = graph.vars.side(false);
    let mut owners: Table<Var, Option<Var>> = graph.vars.side(None);
    let mut renamed: Table<Var, Var> = graph.vars.ids().collect::<Vec<_>>().into();
    let mut splits = Vec::new();
    for version in occurs.ids().filter(|&version| occurs[version]) {
        let base = graph.base(version);
        let owner = *owners[Var::new(webs.find_mut(version.index()))].get_or_insert_with(|| {
            if !std::mem::replace(&mut is_taken[base], true) {
                return base;
            }
            splits.push((version, graph.vars.next_id()));
            graph.vars.push(VarData {
                number: 0,
                ..graph[base]
            })
        });
        if owner != base {
            renamed[version] = graph.new_version(owner);
            changed = true;
        }
    }
    if changed {
        rename_all(graph, |version| renamed[version]);
    }
    let names = VarNames::for_log(graph);
    for (version, var) in splits {
        decide!(
            session,
            session.graph.start(),
            "web split",
            "{} becomes part of {}, as no phi joins it to the earlier versions",
            names[version],
            names[var]
        );
    }
    changed
}
