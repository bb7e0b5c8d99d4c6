//! The six actions that take vars into SSA, repair it, and take them out again.
//! `docs/ssa.md` follows one method through all of them.

mod construct;
mod dessa;
mod fixupssa;
mod fixupvars;
mod phiopt;
mod splitssa;

pub use construct::SSA;
pub use dessa::DESSA;
pub use fixupssa::FIXUPSSA;
pub use fixupvars::FIXUPVARS;
pub use phiopt::PHIOPT;
pub use splitssa::SPLITSSA;

use crate::ir::{Block, Graph, Op, Position, Var};

/// Replaces every occurrence of a var or a version: in `ldvar`s, `stvar`s and phis.
fn rename_all(graph: &mut Graph, mut rename: impl FnMut(Var) -> Var) {
    for &block in &graph.order {
        let data = &mut graph.blocks[block];
        for phi in &mut data.phis {
            phi.dest = rename(phi.dest);
            phi.inputs
                .iter_mut()
                .for_each(|input| *input = rename(*input));
        }
        for &temp in &data.body {
            if let Op::LdVar(var) | Op::StVar(var) = &mut graph.insts[temp].op {
                *var = rename(*var);
            }
        }
    }
}

/// Where a block starts in the bytecode, for decisions about its phis.
fn head_position(graph: &Graph, block: Block) -> Position {
    graph[*graph[block].body.first().unwrap_or(&graph[block].exit)].position
}
