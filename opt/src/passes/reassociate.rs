//! `reassociate`: regroups sums and the like in loops, so that the invariant operands meet and
//! `hoist` can move their part out. Elsewhere it takes last the operand that is ready last, which
//! shortens the chains of hash functions.

use crate::analysis::{Nest, use_counts};
use crate::ir::{BinaryOp, Inst, Op, Table, Temp};
use crate::{Action, Needs, Session, decide};

pub const REASSOCIATE: Action = Action::new(
    "reassociate",
    "Groups the invariant and the early operands of sums, products and bit operations",
    Needs::Ssa,
    run,
);

/// A value is late after so many operations in a row. Indices seldom take as many.
const LATE: u32 = 5;

fn run(session: &mut Session) -> bool {
    let uses = use_counts(session.graph);
    group_invariants(session, &uses) | shorten_chains(session, &uses)
}

pub(super) fn associates(inst: &Inst) -> bool {
    matches!(inst.op, Op::Binary(op) if op.is_commutative() && op != BinaryOp::MulHigh)
        && inst.ty.is_integer()
}

/// `(late + early) + other` becomes `late + (early + other)`.
fn shorten_chains(session: &mut Session, uses: &Table<Temp, u32>) -> bool {
    let mut depths = session.graph.insts.side(0_u32);
    let mut changed = false;
    for block in session.graph.order.clone() {
        if session.graph[block].body.len() < 2 * LATE as usize {
            continue;
        }
        for temp in std::mem::take(&mut session.graph[block].body) {
            let (outer, graph) = (session.graph[temp], &mut *session.graph);
            let by_depth = |args: &[Temp]| {
                if depths[args[0]] < depths[args[1]] {
                    [args[1], args[0]]
                } else {
                    [args[0], args[1]]
                }
            };
            if associates(&outer)
                && let [inner, other] = by_depth(outer.args)
                && graph[inner].op == outer.op
                && uses.get(inner) == Some(&1)
                && let [late, early] = by_depth(graph[inner].args)
                && depths[late] >= LATE.max(depths[early].max(depths[other]) + 1)
            {
                let both = graph.append(
                    block,
                    Inst {
                        args: graph.list(&[early, other]),
                        ..outer
                    },
                );
                *depths.entry(both) = 1 + depths[early].max(depths[other]);
                graph[temp].args = graph.list(&[late, both]);
                decide!(
                    session,
                    outer.position,
                    "reassociated",
                    "{temp} need not wait for {late} twice"
                );
                changed = true;
            }
            let inst = &session.graph[temp];
            let is_arithmetic = matches!(inst.op, Op::Binary(_) | Op::Unary(_));
            let deepest = inst.args.iter().map(|&arg| depths[arg]).max();
            depths[temp] = deepest
                .filter(|_| is_arithmetic)
                .map_or(0, |depth| depth + 1);
            session.graph[block].body.push(temp);
        }
    }
    changed
}

fn group_invariants(session: &mut Session, uses: &Table<Temp, u32>) -> bool {
    let Some(nest) = Nest::new(session.graph) else {
        return false;
    };
    let mut changed = false;
    for &block in &nest.loops.layout {
        let Some(id) = nest.loops.of(block) else {
            continue;
        };
        for temp in std::mem::take(&mut session.graph[block].body) {
            let graph = &mut *session.graph;
            let outer = graph[temp];
            // The varying operand and the invariant one. What this pass has made is invariant.
            let split = |inst: &Inst| match *inst.args {
                [a, b] if nest.is_invariant(a, id) != nest.is_invariant(b, id) => {
                    Some(if nest.is_invariant(b, id) {
                        (a, b)
                    } else {
                        (b, a)
                    })
                }
                _ => None,
            };
            // Constants stay outermost, where they become offsets.
            if associates(&outer)
                && let Some((inner, second)) = split(&outer)
                    .filter(|&(inner, _)| graph[inner].op == outer.op && uses[inner] == 1)
                && let Some((varying, first)) = split(&graph[inner])
                && !graph[second].op.is_constant()
            {
                let both = graph.append(
                    block,
                    Inst {
                        args: graph.list(&[first, second]),
                        ..outer
                    },
                );
                graph[temp].args = graph.list(&[varying, both]);
                decide!(
                    session,
                    outer.position,
                    "reassociated",
                    "{temp} has two invariant operands"
                );
                changed = true;
            }
            session.graph[block].body.push(temp);
        }
    }
    changed
}
