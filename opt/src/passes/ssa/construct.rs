//! `ssa`: gives plain vars versions, and places the phis that merge them.
//!
//! A var needs a phi in the iterated dominance frontier of its stores, where it is live. The
//! frontier is found by walking down the dominator tree from each store, deepest first (Sreedhar
//! and Gao), and only through blocks where the var is live. So a var costs as much as its live
//! range, however large the graph.

use std::collections::BinaryHeap;

use super::head_position;
use crate::analysis::{Dominators, Groups, Order};
use crate::ir::{Block, Form, Graph, Op, Phi, Table, Var};
use crate::text::VarNames;
use crate::{Action, Needs, Session, decide};

pub const SSA: Action = Action::new(
    "ssa",
    "Gives vars versions, with phis where they meet",
    Needs::Plain,
    |session| {
        convert_plain_vars(session);
        true
    },
)
.leaving(Form::Ssa);

/// Converts each var that occurs without a version. Such a var must have no versions or phis.
pub(super) fn convert_plain_vars(session: &mut Session) {
    let graph = &mut *session.graph;
    graph.form = Form::Ssa;
    graph.remove_unreachable();
    let (stores, early_loads) = occurrences(graph);
    if graph
        .vars
        .ids()
        .all(|var| stores[var].is_empty() && early_loads[var].is_empty())
    {
        return;
    }
    let dominators = Dominators::new(graph, &Order::new(graph));
    let mut placer = Placer {
        dominators: &dominators,
        marks: graph.blocks.side(Marks::default()),
        pending: Vec::new(),
        roots: BinaryHeap::new(),
    };
    let names = VarNames::for_log(graph);
    for var in graph.vars.ids().filter(|&var| !early_loads[var].is_empty()) {
        let graph = &mut *session.graph;
        let is_read_unset = placer.mark_live(graph, var, &stores[var], &early_loads[var]);
        if is_read_unset {
            set_at_entry(graph, var);
        }
        for block in placer.frontier(graph, var, &stores[var]) {
            let data = &mut session.graph[block];
            data.phis.push(Phi {
                dest: var,
                inputs: data.preds.iter().map(|_| var).collect(),
            });
            decide!(
                session,
                head_position(session.graph, block),
                "phi placed",
                "{} is live in {block}, where different stores to it meet",
                names[var]
            );
        }
    }
    rename(session.graph, &dominators);
}

/// For each plain var, the blocks that store it, and those that load it before any store.
fn occurrences(graph: &Graph) -> (Groups<Var, Block>, Groups<Var, Block>) {
    let (mut stores, mut loads) = (Vec::new(), Vec::new());
    let mut last_stored = graph.vars.side(None);
    for block in graph.block_ids() {
        for &temp in &graph[block].body {
            match graph[temp].op {
                Op::LdVar(var) | Op::StVar(var)
                    if graph[var].base.is_some() || last_stored[var] == Some(block) => {}
                Op::LdVar(var) => loads.push((var, block)),
                Op::StVar(var) => {
                    last_stored[var] = Some(block);
                    stores.push((var, block));
                }
                _ => {}
            }
        }
    }
    (
        Groups::new(graph.vars.len(), &stores),
        Groups::new(graph.vars.len(), &loads),
    )
}

/// Makes a var that some path reads before any store start as zero.
fn set_at_entry(graph: &mut Graph, var: Var) {
    let (entry, zero) = (graph.entry(), graph.constant(graph[var].ty, 0));
    let store = graph.inst(
        Op::StVar(var),
        crate::ir::Type::Void,
        &[zero],
        graph.start(),
    );
    let store = graph.insts.push(store);
    let place = graph[entry]
        .body
        .iter()
        .take_while(|&&temp| matches!(graph[temp].op, Op::Param(_)))
        .count();
    graph[entry].body.insert(place, store);
}

/// The last var for which each was true of a block, which saves clearing them between vars.
#[derive(Clone, Copy, Default)]
struct Marks {
    stores: Option<Var>,
    is_live: Option<Var>,
    was_walked: Option<Var>,
    has_phi: Option<Var>,
}

struct Placer<'d> {
    dominators: &'d Dominators,
    marks: Table<Block, Marks>,
    pending: Vec<Block>,
    roots: BinaryHeap<(u32, Block)>,
}

impl Placer<'_> {
    /// Marks the blocks where `var` is live on entry, and says whether the graph's entry is one.
    fn mark_live(&mut self, graph: &Graph, var: Var, stores: &[Block], loads: &[Block]) -> bool {
        let mark = Some(var);
        stores
            .iter()
            .for_each(|&block| self.marks[block].stores = mark);
        self.pending.extend(loads);
        while let Some(block) = self.pending.pop() {
            if self.marks[block].is_live.replace(var) != mark {
                let preds = graph[block].preds.iter();
                self.pending
                    .extend(preds.filter(|&&pred| self.marks[pred].stores != mark));
            }
        }
        self.marks[graph.entry()].is_live == mark
    }

    fn frontier(&mut self, graph: &Graph, var: Var, stores: &[Block]) -> Vec<Block> {
        let (mark, dominators) = (Some(var), self.dominators);
        let mut frontier = Vec::new();
        self.roots
            .extend(stores.iter().map(|&block| (dominators.depth(block), block)));
        while let Some((depth, root)) = self.roots.pop() {
            self.pending.push(root);
            while let Some(block) = self.pending.pop() {
                if self.marks[block].was_walked.replace(var) == mark {
                    continue;
                }
                for successor in graph.successors(block) {
                    let marks = &mut self.marks[successor];
                    let is_beyond = marks.is_live == mark && dominators.depth(successor) <= depth;
                    if is_beyond && marks.has_phi.replace(var) != mark {
                        frontier.push(successor);
                        self.roots.push((dominators.depth(successor), successor));
                    }
                }
                let children = dominators.children[block].iter();
                self.pending
                    .extend(children.filter(|&&child| self.marks[child].is_live == mark));
            }
        }
        frontier
    }
}

/// The current version of each var, with one stack on which to undo changes.
struct Scopes {
    current: Table<Var, Var>,
    undo: Vec<(Var, Var)>,
}

impl Scopes {
    fn define(&mut self, graph: &mut Graph, var: Var) -> Var {
        if graph[var].base.is_some() {
            return var;
        }
        let version = graph.new_version(var);
        self.undo
            .push((var, std::mem::replace(&mut self.current[var], version)));
        version
    }

    fn read(&self, var: Var) -> Var {
        self.current.get(var).copied().unwrap_or(var)
    }
}

fn rename(graph: &mut Graph, dominators: &Dominators) {
    let mut edges = Vec::new();
    for block in graph
        .block_ids()
        .filter(|&block| !graph[block].phis.is_empty())
    {
        edges.extend(
            graph[block]
                .preds
                .iter()
                .enumerate()
                .map(|(index, &pred)| (pred, (block, index))),
        );
    }
    let edges_to_phis = Groups::new(graph.blocks.len(), &edges);
    let mut scopes = Scopes {
        current: graph.vars.ids().collect::<Vec<_>>().into(),
        undo: Vec::new(),
    };
    let mut pending = vec![(graph.entry(), 0)];
    while let Some((block, height)) = pending.pop() {
        for (var, version) in scopes.undo.drain(height..).rev() {
            scopes.current[var] = version;
        }
        for index in 0..graph[block].phis.len() {
            graph[block].phis[index].dest = scopes.define(graph, graph[block].phis[index].dest);
        }
        for index in 0..graph[block].body.len() {
            let temp = graph[block].body[index];
            match graph[temp].op {
                Op::LdVar(var) => graph[temp].op = Op::LdVar(scopes.read(var)),
                Op::StVar(var) => graph[temp].op = Op::StVar(scopes.define(graph, var)),
                _ => {}
            }
        }
        for &(successor, index) in &edges_to_phis[block] {
            for phi in &mut graph[successor].phis {
                phi.inputs[index] = scopes.read(phi.inputs[index]);
            }
        }
        pending.extend(
            dominators.children[block]
                .iter()
                .rev()
                .map(|&child| (child, scopes.undo.len())),
        );
    }
}
