//! `phiopt`: removes cycles of phis that carry one value, and phis that nothing reads.
//!
//! Phis are linked to the phis whose values they receive, looking through `ldvar`/`stvar` copies. A
//! strongly connected component that receives just one value from outside carries that value. If it
//! receives several, the phis that receive none directly may still hold such components (Braun et
//! al.), so they are searched in turn.
//!
//! Loads of a redundant phi are replaced by the *temp*. Replacing a version would lengthen its life.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::head_position;
use crate::analysis::{Groups, Versions};
use crate::ir::{Block, Graph, Op, Phi, Substitution, Table, Temp, Var};
use crate::text::VarNames;
use crate::{Action, Needs, Session, decide};

pub const PHIOPT: Action = Action::new(
    "phiopt",
    "Removes phi cycles that carry one value, or that nothing reads",
    Needs::Ssa,
    run,
);

fn run(session: &mut Session) -> bool {
    if session
        .graph
        .block_ids()
        .all(|block| session.graph[block].phis.is_empty())
    {
        return false;
    }
    let size = session.graph.size();
    let first_new = session.graph.insts.next_id();
    session.graph.remove_unreachable();
    let versions = Versions::with_loads(session.graph);
    let mut web = Web::new(session.graph, &versions);
    let mut pending = vec![web.phis.iter().map(|phi| phi.load).collect::<Vec<_>>()];
    session.shuffle(&mut pending[0]);
    web.remove_trivial(&pending[0]);
    pending = web.components(&pending[0]);
    while let Some(component) = pending.pop() {
        let inner = web.settle(&component);
        pending.extend(web.components(&inner));
    }

    let names = VarNames::for_log(session.graph);
    let mut substitution = Substitution::default();
    for phi in web.phis.iter().filter(|phi| web.values.contains(phi.load)) {
        decide!(
            session,
            head_position(session.graph, phi.block),
            "phi removed",
            "{} always carries {}",
            names[phi.dest],
            crate::text::operand(session.graph, web.values.resolve(phi.load))
        );
    }
    for temp in session
        .graph
        .block_ids()
        .flat_map(|block| session.graph.block_insts(block))
    {
        if let Op::LdVar(version) = session.graph[temp].op
            && let Some(load) = versions.value(session.graph, version)
            && versions.phi(session.graph, temp).is_some()
            && web.values.contains(load)
        {
            substitution.insert(temp, web.values.resolve(load));
        }
    }
    let stored = store_for_other_phis(session.graph, &web);
    substitution.apply(session.graph);
    session
        .graph
        .remove_unused(|temp, inst| temp >= first_new && matches!(inst.op, Op::LdVar(_)));
    remove_unread(session, &names) || stored || session.graph.size() != size
}

/// Turns each redundant phi that a needed phi reads into a store of its value.
fn store_for_other_phis(graph: &mut Graph, web: &Web) -> bool {
    let (mut value_of, mut is_input) = (graph.vars.side(None), graph.vars.side(false));
    for phi in web.phis.iter().filter(|phi| web.values.contains(phi.load)) {
        value_of[phi.dest] = Some(web.values.resolve(phi.load));
    }
    let phis = graph.block_ids().flat_map(|block| &graph[block].phis);
    for &input in phis
        .filter(|phi| value_of[phi.dest].is_none())
        .flat_map(|phi| &phi.inputs)
    {
        is_input[input] = true;
    }
    let mut changed = false;
    for block in graph.order.clone() {
        let is_stored = |phi: &mut Phi| is_input[phi.dest] && value_of[phi.dest].is_some();
        let stored: Vec<_> = graph[block].phis.extract_if(.., is_stored).collect();
        let head = graph[block]
            .body
            .iter()
            .take_while(|&&temp| matches!(graph[temp].op, Op::LdVar(_)))
            .count();
        for (dest, value) in stored
            .iter()
            .filter_map(|phi| Some((phi.dest, value_of[phi.dest]?)))
        {
            graph.append_stvar(block, dest, value, head_position(graph, block));
        }
        graph[block].body[head..].rotate_right(stored.len());
        changed |= !stored.is_empty();
    }
    changed
}

struct Node {
    block: Block,
    dest: Var,
    load: Temp,
    /// The values that it receives, through any copies.
    inputs: Vec<Temp>,
}

/// The phis, each known by its load.
struct Web {
    phis: Vec<Node>,
    numbers: Table<Temp, Option<usize>>,
    /// The values of redundant phis.
    values: Substitution,
    /// Each phi's place in the set that is being looked at.
    places: Table<Temp, Option<usize>>,
}

impl Web {
    fn new(graph: &Graph, versions: &Versions) -> Self {
        let mut copies = Substitution::default();
        for temp in graph.block_ids().flat_map(|block| graph.block_insts(block)) {
            if let Op::LdVar(version) = graph[temp].op
                && let Some(value) = versions.value(graph, version)
            {
                copies.insert(temp, value);
            }
        }
        let value = |version| {
            copies.resolve(
                versions
                    .value(graph, version)
                    .expect("SSA defines every version"),
            )
        };
        let mut web = Web {
            phis: Vec::new(),
            numbers: graph.insts.side(None),
            values: Substitution::default(),
            places: graph.insts.side(None),
        };
        for block in graph.block_ids() {
            for phi in &graph[block].phis {
                let inputs = phi.inputs.iter().map(|&input| value(input)).collect();
                web.numbers[value(phi.dest)] = Some(web.phis.len());
                web.phis.push(Node {
                    block,
                    dest: phi.dest,
                    load: value(phi.dest),
                    inputs,
                });
            }
        }
        web
    }

    fn inputs(&self, phi: Temp) -> impl Iterator<Item = Temp> {
        let node = &self.phis[self.numbers[phi].expect("it is a phi")];
        node.inputs.iter().map(|&input| self.values.resolve(input))
    }

    /// Settles the components of one phi, which are most, without searching for components.
    fn remove_trivial(&mut self, phis: &[Temp]) {
        let uses = phis
            .iter()
            .flat_map(|&phi| self.inputs(phi).map(move |input| (input, phi)));
        let users = Groups::new(self.numbers.len(), &uses.collect::<Vec<_>>());
        let mut pending: Vec<_> = phis.iter().rev().copied().collect();
        while let Some(phi) = pending.pop() {
            if !self.values.contains(phi) {
                self.settle(&[phi]);
                pending.extend(users[phi].iter().filter(|_| self.values.contains(phi)));
            }
        }
    }

    /// The components among those of `phis` that are left. Each comes before those that it reads.
    fn components(&mut self, phis: &[Temp]) -> Vec<Vec<Temp>> {
        let phis: Vec<_> = phis
            .iter()
            .copied()
            .filter(|&phi| !self.values.contains(phi))
            .collect();
        let mut links = DiGraph::<(), ()>::new();
        for &phi in &phis {
            self.places[phi] = Some(links.add_node(()).index());
        }
        for (from, &phi) in phis.iter().enumerate() {
            for to in self.inputs(phi).filter_map(|input| self.places[input]) {
                links.add_edge(NodeIndex::new(from), NodeIndex::new(to), ());
            }
        }
        phis.iter().for_each(|&phi| self.places[phi] = None);
        let members =
            |nodes: Vec<NodeIndex>| nodes.into_iter().map(|node| phis[node.index()]).collect();
        kosaraju_scc(&links)
            .into_iter()
            .rev()
            .map(members)
            .collect()
    }

    /// Replaces a component that receives one value. Otherwise returns its inner phis.
    fn settle(&mut self, component: &[Temp]) -> Vec<Temp> {
        component.iter().for_each(|&phi| self.places[phi] = Some(0));
        let from_outside = |phi| {
            self.inputs(phi)
                .filter(|&input| self.places[input].is_none())
        };
        let mut outside = component.iter().flat_map(|&phi| from_outside(phi));
        let first = outside.next();
        let only = first.filter(|&first| outside.all(|other| other == first));
        drop(outside);
        let is_inner =
            |&phi: &Temp| first.is_some() && only.is_none() && from_outside(phi).next().is_none();
        let inner = component.iter().copied().filter(is_inner).collect();
        for &phi in component {
            self.places[phi] = None;
            only.inspect(|&value| self.values.insert(phi, value));
        }
        inner
    }
}

/// Removes the phis that no `ldvar` reads, directly or through other phis.
pub(super) fn remove_unread(session: &mut Session, names: &VarNames) -> bool {
    let graph = &*session.graph;
    let versions = Versions::new(graph);
    let mut is_read = graph.vars.side(false);
    let loaded = |temp: Temp| {
        if let Op::LdVar(version) = graph[temp].op {
            Some(version)
        } else {
            None
        }
    };
    let mut pending: Vec<_> = graph
        .block_ids()
        .flat_map(|block| graph.block_insts(block))
        .filter_map(loaded)
        .collect();
    while let Some(version) = pending.pop() {
        if !std::mem::replace(&mut is_read[version], true)
            && let Some(crate::analysis::Definition::Phi(block, index)) =
                versions.definition(version)
        {
            pending.extend(&graph[block].phis[index].inputs);
        }
    }
    let mut removed = false;
    for block in session.graph.order.clone() {
        for phi in session.graph[block]
            .phis
            .iter()
            .filter(|phi| !is_read[phi.dest])
        {
            decide!(
                session,
                head_position(session.graph, block),
                "phi removed",
                "nothing reads {}",
                names[phi.dest]
            );
            removed = true;
        }
        session.graph[block].phis.retain(|phi| is_read[phi.dest]);
    }
    removed
}
