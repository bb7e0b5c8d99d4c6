//! `fixupssa`: repairs SSA after edges were removed.
//!
//! It drops the phi inputs that no longer reach their phi. A phi that is left with one version is
//! removed, and that version takes its place, which may do the same to the phis that used it. A
//! worklist follows such chains, so no round walks the graph.

use super::{head_position, rename_all};
use crate::analysis::Groups;
use crate::ir::{Block, Table, Var};
use crate::text::VarNames;
use crate::{Action, Needs, Session, decide};

pub const FIXUPSSA: Action = Action::new(
    "fixupssa",
    "Drops phi inputs that no longer reach, and phis that became trivial",
    Needs::Ssa,
    run,
);

/// For each version, the one that replaces it: itself, unless its phi was removed.
struct Renaming(Table<Var, Var>);

impl Renaming {
    fn find(&mut self, mut version: Var) -> Var {
        while self.0[version] != version {
            self.0[version] = self.0[self.0[version]];
            version = self.0[version];
        }
        version
    }
}

fn run(session: &mut Session) -> bool {
    let lost_edges = session.graph.remove_unreachable();
    let graph = &*session.graph;
    let mut pending: Vec<(Block, usize)> = Vec::new();
    let mut uses = Vec::new();
    for block in graph.block_ids().rev() {
        for (index, phi) in graph[block].phis.iter().enumerate() {
            pending.push((block, index));
            uses.extend(phi.inputs.iter().map(|&input| (input, (block, index))));
        }
    }
    let users = Groups::new(graph.vars.len(), &uses);
    // The users that a version has taken over from the phis that it replaced.
    let mut inherited: Table<Var, Vec<(Block, usize)>> = Table::default();
    let mut renaming = Renaming(graph.vars.ids().collect::<Vec<_>>().into());
    let names = VarNames::for_log(graph);
    let mut removed = false;
    session.shuffle(&mut pending);
    while let Some((block, index)) = pending.pop() {
        let phi = &session.graph[block].phis[index];
        if renaming.find(phi.dest) != phi.dest {
            continue;
        }
        let mut others = phi
            .inputs
            .iter()
            .map(|&input| renaming.find(input))
            .filter(|&input| input != phi.dest);
        let Some(only) = others
            .next()
            .filter(|&first| others.all(|other| other == first))
        else {
            continue;
        };
        decide!(
            session,
            head_position(session.graph, block),
            "phi removed",
            "only {} still reaches {}",
            names[only],
            names[phi.dest]
        );
        renaming.0[phi.dest] = only;
        removed = true;
        let mut affected = std::mem::take(inherited.entry(phi.dest));
        affected.extend(&users[phi.dest]);
        affected.retain(|&(block, index)| {
            let user = session.graph[block].phis[index].dest;
            renaming.0[user] == user
        });
        pending.extend(&affected);
        inherited.entry(only).append(&mut affected);
    }
    if removed {
        let graph = &mut *session.graph;
        for &block in &graph.order {
            graph.blocks[block]
                .phis
                .retain(|phi| renaming.0[phi.dest] == phi.dest);
        }
        rename_all(graph, |version| renaming.find(version));
    }
    lost_edges || removed
}
