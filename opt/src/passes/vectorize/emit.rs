//! Building the vector loops for a plan.
//!
//! They have no polls. Each is bounded by an array's length, and so by milliseconds.

use rustc_hash::FxHashMap;

use super::plan::Plan;
use crate::analysis::Nest;
use crate::build::Builder;
use crate::ir::{
    Access, BinaryOp, Block, Cond, Inst, Op, Temp, Test, Type, UnaryOp, Var, VectorOp, Width,
};
use crate::passes::loops::more_trips;

struct Emitter<'e, 'b, 'a> {
    builder: &'e mut Builder<'b, 'a>,
    nest: &'e Nest,
    plan: &'e Plan,
    /// The block before the vector loops, where invariants are broadcast.
    setup: Block,
    /// The vector of each scalar of the current trip.
    vectors: FxHashMap<Temp, Temp>,
    /// The invariant part of each access's index.
    offsets: FxHashMap<Temp, Temp>,
    /// For each reduction, the var with its partial results.
    partials: Vec<Var>,
}

pub(super) fn emit(builder: &mut Builder, nest: &Nest, plan: &Plan, unroll: i64) {
    let counted = &plan.counted;
    builder.resume(counted.preheader);
    builder.position = builder.graph.exit_position(counted.test);
    builder.graph.disconnect(counted.preheader);
    let (vectors, offsets) = Default::default();
    let mut emitter = Emitter {
        setup: builder.block,
        builder,
        nest,
        plan,
        vectors,
        offsets,
        partials: Vec::new(),
    };
    let mut ends = Vec::new();
    if emitter.check(&mut ends).is_some() {
        emitter.run_loops(unroll);
        ends.push(emitter.builder.block);
    }
    builder.join(&ends);
    builder
        .graph
        .jump(builder.block, counted.header, builder.position);
    let stays = 1.0 - 2.0 / (plan.lanes() as f32 + 2.0);
    for edge in &mut builder.graph[counted.test].succs {
        edge.probability = if edge.to == counted.body {
            stays
        } else {
            1.0 - stays
        };
    }
}

impl<'a> Emitter<'_, '_, 'a> {
    /// Goes on only if there is a vector's worth of trips, and no accesses are too close.
    fn check(&mut self, ends: &mut Vec<Block>) -> Option<()> {
        let (plan, builder) = (self.plan, &mut *self.builder);
        let mut require = |builder: &mut Builder, condition| {
            let [holds, fails] = builder.branch(condition, 0.99);
            ends.extend(fails);
            holds.map(|block| builder.block = block)
        };
        let bound = builder.bound_for_trips(&plan.counted, plan.lanes());
        require(
            builder,
            more_trips(&plan.counted, plan.counted.start, bound),
        )?;
        for temp in plan
            .work
            .iter()
            .filter(|temp| plan.indices.contains_key(temp))
        {
            self.offsets.insert(
                *temp,
                builder.sum_of_terms(&plan.indices[temp], |term| term),
            );
        }
        for &[earlier, later] in &plan.hazards {
            let apart = builder.binary(BinaryOp::Sub, self.offsets[&later], self.offsets[&earlier]);
            let constant = plan.indices[&later]
                .constant
                .wrapping_sub(plan.indices[&earlier].constant);
            let gap = builder.binary_with(BinaryOp::Add, apart, i64::from(constant) - 1);
            let [first, second] = [earlier, later].map(|temp| builder.graph[temp].args[0]);
            let unrelated = builder.graph.int(-1);
            let gap = builder.op(
                Op::Select(Cond::Eq),
                Type::Int,
                &[first, second, gap, unrelated],
            );
            let is_safe = builder.compare_with(gap, Cond::UGe, plan.lanes() - 1);
            require(builder, is_safe)?;
        }
        self.setup = builder.block;
        Some(())
    }

    fn run_loops(&mut self, unroll: i64) {
        let plan = self.plan;
        for reduction in &plan.reductions {
            let partial = self.builder.graph.new_var(Type::Vector);
            let start = match reduction.op {
                BinaryOp::Add | BinaryOp::Xor => self.builder.graph.constant(Type::Vector, 0),
                _ => {
                    let so_far = self.load(reduction.var);
                    self.op(
                        VectorOp::Broadcast,
                        plan.lane(self.builder.graph[so_far].ty),
                        &[so_far],
                    )
                }
            };
            self.store(partial, start);
            self.partials.push(partial);
        }
        let trips = plan.counted.trips(self.builder.graph) as i64;
        let unroll = unroll
            .min(trips / (2 * plan.lanes()))
            .min(64 / plan.work.len() as i64);
        if unroll > 1 {
            self.run_loop(
                1 << unroll.ilog2(),
                1.0 - (unroll * plan.lanes()) as f32 / trips as f32,
            );
        }
        self.run_loop(1, if unroll > 1 { 0.6 } else { 0.9 });
        for (reduction, partial) in plan.reductions.iter().zip(self.partials.clone()) {
            let (so_far, partial) = (self.load(reduction.var), self.load(partial));
            let ty = self.builder.graph[so_far].ty;
            let combined = self.builder.op(
                Op::Vector(VectorOp::Reduce(reduction.op), plan.lane(ty)),
                ty,
                &[partial],
            );
            let total = self.builder.binary(reduction.op, so_far, combined);
            self.store(reduction.var, total);
        }
    }

    fn load(&mut self, var: Var) -> Temp {
        self.builder
            .graph
            .append_ldvar(self.builder.block, var, self.builder.position)
    }

    fn store(&mut self, var: Var, value: Temp) {
        self.builder
            .graph
            .append_stvar(self.builder.block, var, value, self.builder.position);
    }

    fn run_loop(&mut self, vectors: i64, stays: f32) {
        let (plan, counted) = (self.plan, &self.plan.counted);
        let bound = self
            .builder
            .bound_for_trips(counted, vectors * plan.lanes());
        self.builder.end(Op::Jump, &[], None);
        let head = self.builder.successor(1.0);
        self.builder.block = head;
        let counter = self.load(counted.var);
        let goes_on = more_trips(counted, counter, bound);
        self.builder
            .end(Op::Branch(goes_on.test), goes_on.args(), None);
        let (body, done) = (
            self.builder.successor(stays),
            self.builder.successor(1.0 - stays),
        );
        self.builder.block = body;
        for vector in 0..vectors {
            self.trip(counter, vector * plan.lanes());
        }
        let next = self
            .builder
            .binary_with(BinaryOp::Add, counter, vectors * plan.lanes());
        self.store(counted.var, next);
        self.builder.graph.jump(body, head, self.builder.position);
        self.builder.block = done;
    }

    /// Emits the work of one vector of trips, which starts `ahead` of the counter.
    fn trip(&mut self, counter: Temp, ahead: i64) {
        let (plan, at_test) = (self.plan, self.builder.position);
        let here = self.builder.op(Op::Anchor, Type::Proof, &[]);
        for &temp in &plan.work {
            let inst = self.builder.graph[temp];
            self.builder.position = inst.position;
            let Some(access) = inst.op.access() else {
                let vector = self.compute(&inst);
                self.vectors.insert(temp, vector);
                continue;
            };
            let index = self
                .builder
                .binary(BinaryOp::Add, counter, self.offsets[&temp]);
            let index =
                self.builder
                    .binary_with(BinaryOp::Add, index, plan.indices[&temp].constant.into());
            let access = Access {
                offset: access.offset + ahead as i32 * i32::from(access.scale),
                ..access
            };
            let lane = plan.lane(access.width.ty());
            let vector = match inst.args.get(2).map(|&value| self.vector(value)) {
                Some(value) => self.builder.proven(
                    Op::StoreLanes { access, lane },
                    Type::Void,
                    &[inst.args[0], index, value],
                    here,
                ),
                None => self.builder.proven(
                    Op::LoadLanes { access, lane },
                    Type::Vector,
                    &[inst.args[0], index],
                    here,
                ),
            };
            self.vectors.insert(temp, vector);
        }
        self.builder.position = at_test;
        for (reduction, var) in plan.reductions.iter().zip(self.partials.clone()) {
            let (lane, mut partial) = (
                plan.lane(self.builder.graph[reduction.var].ty),
                self.load(var),
            );
            for &operand in &reduction.operands {
                let operand = self.vector(operand);
                partial = self.op(VectorOp::Binary(reduction.op), lane, &[partial, operand]);
            }
            self.store(var, partial);
        }
    }

    fn op(&mut self, op: VectorOp, lane: Width, args: &[Temp]) -> Temp {
        self.builder.op(Op::Vector(op, lane), Type::Vector, args)
    }

    /// The vector for a scalar of the loop, or for an invariant.
    fn vector(&mut self, scalar: Temp) -> Temp {
        if !self.nest.is_invariant(scalar, self.plan.counted.id) {
            return self.vectors[&scalar];
        }
        let here = std::mem::replace(&mut self.builder.block, self.setup);
        let lane = self.plan.lane(self.builder.graph[scalar].ty);
        let scalar = self.builder.convert(scalar, lane.ty());
        let vector = self.op(VectorOp::Broadcast, lane, &[scalar]);
        self.builder.block = here;
        vector
    }

    fn splat(&mut self, ty: Type, bits: i64) -> Temp {
        let constant = self.builder.graph.constant(ty, bits);
        self.vector(constant)
    }

    fn shift(&mut self, op: BinaryOp, lane: Width, vector: Temp, count: i64) -> Temp {
        let count = self.builder.graph.int(count as i32);
        self.op(VectorOp::Binary(op), lane, &[vector, count])
    }

    fn compute(&mut self, inst: &Inst) -> Temp {
        let (lane, first) = (self.plan.lane(inst.ty), self.vector(inst.args[0]));
        let bits = 8 * i64::from(lane.bytes());
        match inst.op {
            Op::Binary(op) if op.is_shift() => {
                let count = self
                    .builder
                    .graph
                    .constant_bits(inst.args[1])
                    .expect("the plan has constant counts");
                if op != BinaryOp::RotateLeft {
                    return self.shift(op, lane, first, count);
                }
                let parts = [
                    self.shift(BinaryOp::Shl, lane, first, count),
                    self.shift(BinaryOp::Ushr, lane, first, bits - count),
                ];
                self.op(VectorOp::Binary(BinaryOp::Or), lane, &parts)
            }
            Op::Binary(op) => {
                let second = self.vector(inst.args[1]);
                self.op(VectorOp::Binary(op), lane, &[first, second])
            }
            Op::Unary(UnaryOp::ToChar) => {
                let low = self.splat(Type::Int, 0xffff);
                self.op(VectorOp::Binary(BinaryOp::And), lane, &[first, low])
            }
            Op::Unary(op @ (UnaryOp::ToByte | UnaryOp::ToShort)) => {
                let count = if op == UnaryOp::ToByte { 24 } else { 16 };
                let raised = self.shift(BinaryOp::Shl, lane, first, count);
                self.shift(BinaryOp::Shr, lane, raised, count)
            }
            Op::Unary(op) => self.op(VectorOp::Unary(op), lane, &[first]),
            Op::Select(cond) | Op::Test(Test::Compare(cond)) => {
                let mut arms = match inst.args {
                    &[_, _, yes, no] => [self.vector(yes), self.vector(no)],
                    _ => [self.splat(Type::Int, 1), self.splat(Type::Int, 0)],
                };
                let mut operands = [first, self.vector(inst.args[1])];
                // The machine has only `Eq` and `Gt`.
                if matches!(cond, Cond::Lt | Cond::Ge) {
                    operands.reverse();
                }
                if matches!(cond, Cond::Ne | Cond::Le | Cond::Ge) {
                    arms.reverse();
                }
                let basic = if matches!(cond, Cond::Eq | Cond::Ne) {
                    Cond::Eq
                } else {
                    Cond::Gt
                };
                let mask = self.op(VectorOp::Mask(basic), lane, &operands);
                self.op(VectorOp::Blend, lane, &[mask, arms[0], arms[1]])
            }
            _ => first,
        }
    }
}
