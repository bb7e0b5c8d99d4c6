//! `reassociate`: regroups sums and the like in loops, so that the invariant operands meet and
//! `hoist` can move their part out.

use crate::analysis::Nest;
use crate::ir::{BinaryOp, Inst, Op};
use crate::{Action, Needs, Session, decide};

pub const REASSOCIATE: Action = Action::new(
    "reassociate",
    "Groups the loop-invariant operands of sums, products and bit operations",
    Needs::Ssa,
    run,
);

fn run(session: &mut Session) -> bool {
    let Some(nest) = Nest::new(session.graph) else {
        return false;
    };
    let graph = &mut *session.graph;
    let mut uses = graph.insts.side(0_u32);
    for temp in graph.block_ids().flat_map(|block| graph.block_insts(block)) {
        graph[temp].args.iter().for_each(|&arg| uses[arg] += 1);
    }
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
            let associates = matches!(outer.op, Op::Binary(op) if op.is_commutative() && op != BinaryOp::MulHigh)
                && outer.ty.is_integer();
            // Constants stay outermost, where they become offsets.
            if associates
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
