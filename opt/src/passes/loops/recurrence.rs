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
    let (uses, mut changed) = (use_counts(session.graph), false);
    for id in nest.innermost().collect::<Vec<_>>() {
        if nest.work(session.graph, id).nth(LARGEST_BODY).is_some() {
            continue;
        }
        for phi in session.graph[nest.loops.all[id].header].phis.clone() {
            let chain = chain(session.graph, &nest, id, &phi);
            for &temp in chain.links.iter() {
                let Some((regrouped, early)) = chain.regroup(session.graph, &uses, temp) else {
                    continue;
                };
                let graph = &mut *session.graph;
                let (early, home) = (graph.insts.push(early), nest.homes[temp]);
                *nest.homes.entry(early) = home;
                let body = &mut graph[home.expect("it is in the loop")].body;
                let place = body.iter().position(|&own| own == temp);
                body.insert(place.expect("it is in its block"), early);
                graph[temp] = Inst {
                    args: graph.list(&[regrouped.args[0], early]),
                    ..regrouped
                };
                decide!(
                    session,
                    regrouped.position,
                    "recurrence shortened",
                    "{early} need not wait for the trip before"
                );
                changed = true;
            }
        }
    }
    changed
}

struct Chain {
    /// All that is computed from a phi within one trip.
    late: FxHashSet<Temp>,
    /// Those of them from which the phi's next value is computed, in order.
    links: Vec<Temp>,
}

fn chain(graph: &Graph, nest: &Nest, id: LoopId, phi: &Phi) -> Chain {
    let mut late = FxHashSet::from_iter(nest.versions.value(graph, phi.dest));
    let mut links: Vec<_> = nest.work(graph, id).collect();
    links
        .retain(|&temp| graph[temp].args.iter().any(|arg| late.contains(arg)) && late.insert(temp));
    let inputs = phi.inputs.iter();
    let mut needed: FxHashSet<_> = inputs
        .filter_map(|&input| nest.versions.value(graph, input))
        .collect();
    for &temp in links.iter().rev() {
        if needed.contains(&temp) {
            needed.extend(graph[temp].args);
        }
    }
    links.retain(|temp| needed.contains(temp));
    Chain { late, links }
}

impl Chain {
    /// The late and the early operand, if there is one of each.
    fn split(&self, inst: &Inst) -> Option<(Temp, Temp)> {
        let &[a, b] = inst.args else {
            return None;
        };
        match [a, b].map(|operand| self.late.contains(&operand)) {
            [true, false] => Some((a, b)),
            [false, true] => Some((b, a)),
            _ => None,
        }
    }

    /// An instruction whose first operand is late, and a new one that makes its second operand.
    fn regroup<'a>(
        &self,
        graph: &mut Graph<'a>,
        uses: &Table<Temp, u32>,
        temp: Temp,
    ) -> Option<(Inst<'a>, Inst<'a>)> {
        let outer = graph[temp];
        let parts = |inner: Temp| {
            let is_own = associates(&graph[inner]) && uses.get(inner) == Some(&1);
            self.split(&graph[inner]).filter(|_| is_own)
        };
        let (inner, late, early) = match (outer.op, outer.args) {
            (Op::Select(_), &[a, b, yes, no])
                if !self.late.contains(&a) && !self.late.contains(&b) =>
            {
                let (inner, (late, term)) =
                    [(yes, no), (no, yes)]
                        .into_iter()
                        .find_map(|(inner, other)| {
                            Some((inner, parts(inner).filter(|parts| parts.0 == other)?))
                        })?;
                let keeps_zero = matches!(
                    graph[inner].op,
                    Op::Binary(BinaryOp::Add | BinaryOp::Or | BinaryOp::Xor)
                );
                let zero = keeps_zero.then(|| graph.constant(outer.ty, 0))?;
                let arms = if inner == yes {
                    [term, zero]
                } else {
                    [zero, term]
                };
                (inner, late, graph.list(&[a, b, arms[0], arms[1]]))
            }
            _ => {
                let (inner, other) = self.split(&outer)?;
                let (late, early) = parts(inner).filter(|_| graph[inner].op == outer.op)?;
                (inner, late, graph.list(&[early, other]))
            }
        };
        let regrouped = Inst {
            args: graph.list(&[late]),
            ..graph[inner]
        };
        Some((
            regrouped,
            Inst {
                args: early,
                ..outer
            },
        ))
    }
}
