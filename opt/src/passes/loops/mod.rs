//! The actions that work on natural loops.

mod carry;
mod fixed_trips;
mod hoist;
mod induction;
mod jam;
mod peel;
mod rangecheck;
mod recurrence;
mod unroll;
mod unswitch;

pub use carry::CARRY;
pub use hoist::HOIST;
pub use induction::INDUCTION;
pub use jam::JAM;
pub use peel::PEEL;
pub use rangecheck::RANGECHECK;
pub use recurrence::RECURRENCE;
pub use unroll::UNROLL;
pub use unswitch::UNSWITCH;

use crate::analysis::{CountedLoop, Linear, LoopId, Nest};
use crate::build::{Builder, Condition, Range};
use crate::ir::{BinaryOp, Block, Cond, Graph, Op, Position, Reason, StateId, Temp, Type, Var};
use crate::vm::Vm;

/// Whether a guard from this position has failed before a loop, so that it must stay inside.
fn hoisting_failed(graph: &Graph, vm: &dyn Vm, position: Position) -> bool {
    vm.has_failed(
        graph.scopes[position.scope].method,
        Some(position.bci),
        Reason::Hoisted,
    )
}

/// Appends a guard to a preheader, with the state of its loop's entry. Nothing is folded.
fn guard_entry(
    graph: &mut Graph,
    (preheader, state): (Block, StateId),
    condition: Condition,
    position: Position,
) -> Temp {
    let op = Op::Guard {
        test: condition.test,
        expect: condition.expect,
        reason: Reason::Hoisted,
    };
    let mut guard = graph.inst(op, Type::Proof, condition.args(), position);
    guard.state = Some(state);
    graph.append(preheader, guard)
}

/// The size of a loop that can be cloned and has a preheader.
fn clonable_size(graph: &Graph, nest: &Nest, id: LoopId) -> Option<usize> {
    nest.preheader(graph, id)?;
    let is_clonable = graph.can_clone(nest.loops.blocks(id), |block| {
        nest.loops.contains(id, block)
    });
    is_clonable.then(|| nest.work(graph, id).count())
}

fn remove_poll(graph: &mut Graph, header: Block) {
    if let Some(place) = graph.place_of_poll(header) {
        graph[header].body.remove(place);
    }
}

impl Graph<'_> {
    /// Where in the header of a loop its poll is.
    pub(super) fn place_of_poll(&self, header: Block) -> Option<usize> {
        self[header]
            .body
            .iter()
            .position(|&temp| self[temp].op == Op::Poll)
    }
}

impl Builder<'_, '_> {
    pub(super) fn load_var(&mut self, var: Var) -> Temp {
        self.graph.append_ldvar(self.block, var, self.position)
    }

    pub(super) fn store_var(&mut self, var: Var, value: Temp) {
        self.graph
            .append_stvar(self.block, var, value, self.position);
    }

    /// Goes on where a condition holds, and returns the open block where it does not. Unlike
    /// [`Builder::branch`], it always makes both.
    pub(super) fn fork(&mut self, condition: Condition, probability: f32) -> Block {
        self.end(Op::Branch(condition.test), condition.args(), None);
        let first = if condition.expect {
            probability
        } else {
            1.0 - probability
        };
        let ways = [self.successor(first), self.successor(1.0 - first)];
        self.block = ways[usize::from(!condition.expect)];
        self.learn_in(self.block, condition);
        ways[usize::from(condition.expect)]
    }

    /// A condition in its simplest form, unless it is known to hold.
    pub(super) fn in_doubt(&mut self, condition: Condition) -> Option<Condition> {
        let condition = self.simplest(condition);
        let holds = self.decide(condition).is_some_and(|verdict| verdict.holds);
        (!holds).then_some(condition)
    }

    /// Starts a block that is entered from this one, and that later code may jump back to.
    pub(super) fn start_loop(&mut self) -> Block {
        self.end(Op::Jump, &[], None);
        self.block = self.successor(1.0);
        self.block
    }

    pub(super) fn jump_to(&mut self, target: Block) {
        self.graph.jump(self.block, target, self.position);
    }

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

    /// A linear function without a stride, at a value of the counter.
    pub(super) fn linear_at(&mut self, linear: &Linear, counter: Temp) -> Temp {
        let scaled = self.binary_with(BinaryOp::Mul, counter, linear.scale.into());
        let terms = self.sum_of_terms(linear, |term| term);
        let sum = self.binary(BinaryOp::Add, scaled, terms);
        self.binary_with(BinaryOp::Add, sum, linear.constant.into())
    }

    /// The bound for [`more_trips`], for a loop with a constant step.
    pub(super) fn bound_for_trips(&mut self, counted: &CountedLoop, trips: i64) -> Temp {
        let step = self
            .graph
            .constant_bits(counted.step)
            .expect("the step is constant");
        let distance = counted.slack() - (trips - 1) * step + step.signum();
        let Range { min, max } = self.range(counted.limit);
        if Range::new(min + distance, max + distance).is_within(Range::of_type(Type::Int)) {
            return self.binary_with(BinaryOp::Add, counted.limit, distance);
        }
        let limit = self.convert(counted.limit, Type::Long);
        let bound = self.binary_with(BinaryOp::Add, limit, distance);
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
