//! The actions that work on natural loops.

mod hoist;
mod induction;
mod peel;
mod rangecheck;
mod unroll;
mod unswitch;

pub use hoist::HOIST;
pub use induction::INDUCTION;
pub use peel::PEEL;
pub use rangecheck::RANGECHECK;
pub use unroll::UNROLL;
pub use unswitch::UNSWITCH;

use crate::analysis::{CountedLoop, Linear, LoopId, Nest};
use crate::build::{Builder, Condition};
use crate::ir::{BinaryOp, Cond, Graph, Position, Reason, Temp, Type};
use crate::vm::Vm;

/// Whether a guard from this position has failed before a loop, so that it must stay inside.
fn hoisting_failed(graph: &Graph, vm: &dyn Vm, position: Position) -> bool {
    vm.has_failed(
        graph.scopes[position.scope].method,
        Some(position.bci),
        Reason::Hoisted,
    )
}

/// The size of a loop that can be cloned and has a preheader.
fn clonable_size(graph: &Graph, nest: &Nest, id: LoopId) -> Option<usize> {
    nest.preheader(graph, id)?;
    let is_clonable = graph.can_clone(nest.loops.blocks(id), |block| {
        nest.loops.contains(id, block)
    });
    is_clonable.then(|| nest.work(graph, id).count())
}

impl Builder<'_, '_> {
    /// The invariant part of a linear function, without its constant.
    pub(super) fn sum_of_terms(&mut self, linear: &Linear, resolve: impl Fn(Temp) -> Temp) -> Temp {
        linear
            .terms
            .iter()
            .fold(self.graph.int(0), |sum, &(term, factor)| {
                let multiple = self.binary_with(BinaryOp::Mul, resolve(term), factor.into());
                self.binary(BinaryOp::Add, sum, multiple)
            })
    }

    /// The bound for [`more_trips`], for a loop with a constant step.
    pub(super) fn bound_for_trips(&mut self, counted: &CountedLoop, trips: i64) -> Temp {
        let step = self
            .graph
            .constant_bits(counted.step)
            .expect("the step is constant");
        let limit = self.convert(counted.limit, Type::Long);
        let bound = self.binary_with(
            BinaryOp::Add,
            limit,
            counted.slack() - (trips - 1) * step + step.signum(),
        );
        let bound = match counted.rises() {
            true => self.binary_with(BinaryOp::Max, bound, i32::MIN.into()),
            false => self.binary_with(BinaryOp::Min, bound, i32::MAX.into()),
        };
        self.convert(bound, Type::Int)
    }
}

/// The claim that a loop has so many trips left, where `bound` is the one for that number.
pub(super) fn more_trips(counted: &CountedLoop, counter: Temp, bound: Temp) -> Condition {
    Condition::compare(
        counter,
        if counted.rises() { Cond::Lt } else { Cond::Gt },
        bound,
    )
}
