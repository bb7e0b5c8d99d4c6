//! `recurrence`: shortens the way of a value round a loop, since each trip must wait for it.
//!
//! `(sum + a) + b` becomes `sum + (a + b)`, and `c ? sum + a : sum` becomes `sum + (c ? a : 0)`.
//! It runs after `vectorize`, which wants the terms of a sum one by one.

use rustc_hash::FxHashSet;

use crate::analysis::{LoopId, Nest, use_counts};
use crate::ir::{BinaryOp, Graph, Inst, Op, Phi, Table, Temp};
use crate::passes::reassociate::associates;
use crate::{Action, Needs, Session, decide};

pub const RECURRENCE: Action = Action::new(
    "recurrence",
    "Takes operations out of the chain by which each trip of a loop waits for the last",
    Needs::Ssa,
    run,
);

/// Larger loops have enough other work to do meanwhile.
const LARGEST_BODY: usize = 100;

fn run(session: &mut Session) -> bool {
    let Some(mut nest) = Nest::new(session.graph) else {
        return false;
    };
    let is_small = |&id: &LoopId| nest.work(session.graph, id).nth(LARGEST_BODY).is_none();
    let loops: Vec<_> = nest.innermost().filter(is_small).collect();
    let (uses, mut changed) = (use_counts(session.graph), false);
    for id in loops {
        for phi in session.graph[nest.loops.all[id].header].phis.clone() {
            let chain = Chain::new(session.graph, &nest, id, &phi, &uses);
            for &link in &chain.links {
                let graph = &mut *session.graph;
                let found = chain.in_sum(graph, link);
                let Some(regrouping) = found.or_else(|| chain.in_select(graph, link)) else {
                    continue;
                };
                let early = regrouping.apply(graph, &mut nest, link);
                decide!(
                    session,
                    session.graph[link].position,
                    "recurrence shortened",
                    "{early} need not wait for the trip before"
                );
                changed = true;
            }
        }
    }
    changed
}

struct Chain<'c> {
    /// All that is computed from a phi within one trip.
    late: FxHashSet<Temp>,
    /// Those of them from which the phi's next value is computed, in order.
    links: Vec<Temp>,
    uses: &'c Table<Temp, u32>,
}

/// A link becomes `late op rest`, where `rest` is its old operation on the early operands.
struct Regrouping {
    op: Op,
    late: Temp,
    early: Vec<Temp>,
}

impl<'c> Chain<'c> {
    fn new(graph: &Graph, nest: &Nest, id: LoopId, phi: &Phi, uses: &'c Table<Temp, u32>) -> Self {
        let value = |var| nest.versions.value(graph, var);
        let (mut late, mut links) = (FxHashSet::from_iter(value(phi.dest)), Vec::new());
        for temp in nest.work(graph, id) {
            if graph[temp].args.iter().any(|arg| late.contains(arg)) {
                late.insert(temp);
                links.push(temp);
            }
        }
        let mut needed: FxHashSet<_> = phi.inputs.iter().copied().filter_map(value).collect();
        for &temp in links.iter().rev() {
            if needed.contains(&temp) {
                needed.extend(graph[temp].args);
            }
        }
        links.retain(|temp| needed.contains(temp));
        Chain { late, links, uses }
    }

    /// The late and the early operand of a sum or the like, if there is one of each.
    fn split(&self, inst: &Inst) -> Option<[Temp; 2]> {
        let (&[a, b], true) = (inst.args, associates(inst)) else {
            return None;
        };
        match [a, b].map(|operand| self.late.contains(&operand)) {
            [true, false] => Some([a, b]),
            [false, true] => Some([b, a]),
            _ => None,
        }
    }

    /// As [`Chain::split`], for a value that only one link needs.
    fn split_inner(&self, graph: &Graph, inner: Temp) -> Option<[Temp; 2]> {
        self.split(&graph[inner])
            .filter(|_| self.uses.get(inner) == Some(&1))
    }

    fn in_sum(&self, graph: &Graph, link: Temp) -> Option<Regrouping> {
        let ([inner, second], op) = (self.split(&graph[link])?, graph[link].op);
        let [late, first] = self.split_inner(graph, inner)?;
        let early = vec![first, second];
        (graph[inner].op == op).then_some(Regrouping { op, late, early })
    }

    fn in_select(&self, graph: &mut Graph, link: Temp) -> Option<Regrouping> {
        use BinaryOp::{Add, Or, Xor};
        let (Op::Select(_), &[a, b, yes, no]) = (graph[link].op, graph[link].args) else {
            return None;
        };
        let is_choice_early = !self.late.contains(&a) && !self.late.contains(&b);
        let (inner, late) = if graph[yes].args.contains(&no) {
            (yes, no)
        } else {
            (no, yes)
        };
        let [own, term] = self.split_inner(graph, inner)?;
        let op = graph[inner].op;
        (is_choice_early && own == late && matches!(op, Op::Binary(Add | Or | Xor))).then(|| {
            let zero = graph.constant(graph[link].ty, 0);
            let arm = |arm| if arm == inner { term } else { zero };
            let early = vec![a, b, arm(yes), arm(no)];
            Regrouping { op, late, early }
        })
    }
}

impl Regrouping {
    /// Returns the new instruction, which comes just before the link.
    fn apply(self, graph: &mut Graph, nest: &mut Nest, link: Temp) -> Temp {
        let (args, home) = (graph.list(&self.early), nest.homes[link]);
        let rest = graph.insts.push(Inst {
            args,
            ..graph[link]
        });
        *nest.homes.entry(rest) = home;
        let body = &mut graph[home.expect("a link is in the loop")].body;
        let place = body.iter().position(|&temp| temp == link);
        body.insert(place.expect("a link is in its block"), rest);
        (graph[link].op, graph[link].args) = (self.op, graph.list(&[self.late, rest]));
        rest
    }
}
