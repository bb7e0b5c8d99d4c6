//! Building the copy of the inner loop that serves several outer trips, and the queue.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::plan::{Place, Plan};
use crate::analysis::Nest;
use crate::build::{Builder, Condition};
use crate::ir::{Alias, BinaryOp, Block, Cond, Inst, Op, Temp, Test, Type, Var};
use crate::passes::loops::more_trips;

/// The copy has no poll, so longer loops run as usual.
const MOST_INNER_TRIPS: i64 = 1 << 20;

struct Emitter<'e, 'b, 'a> {
    builder: &'e mut Builder<'b, 'a>,
    nest: &'e Nest,
    plan: &'e Plan,
    /// For each outer trip, its copies of temps.
    copies: Vec<FxHashMap<Temp, Temp>>,
    /// The loads so far, which the trips share.
    loads: FxHashMap<(Op, Temp, Temp), Temp>,
    /// The loads that were checked for all inner trips at once.
    checked: Vec<Temp>,
    /// The open blocks in which a check has failed.
    failures: Vec<Block>,
}

pub(super) fn emit(builder: &mut Builder, nest: &Nest, plan: &Plan, trips: usize) {
    let (outer, inner) = (&plan.outer, &plan.inner);
    let graph = &mut *builder.graph;
    let (position, queued, zero) = (
        graph.exit_position(inner.test),
        graph.new_var(Type::Int),
        graph.int(0),
    );
    let mut queues: Vec<Vec<Var>> = Vec::new();
    graph.append_stvar(outer.preheader, queued, zero, position);
    for sum in &plan.sums {
        let (ty, mut queue) = (graph[sum.own].ty, Vec::new());
        for _ in 0..trips {
            let (var, zero) = (graph.new_var(ty), graph.constant(ty, 0));
            graph.append_stvar(outer.preheader, var, zero, position);
            queue.push(var);
        }
        queues.push(queue);
    }
    graph.disconnect(inner.preheader);
    builder.resume(inner.preheader);
    builder.position = position;
    let mut emitter = Emitter {
        builder,
        nest,
        plan,
        copies: vec![FxHashMap::default(); trips],
        loads: FxHashMap::default(),
        checked: Vec::new(),
        failures: Vec::new(),
    };
    let left = emitter.builder.load_var(queued);
    let is_empty = emitter.builder.compare_with(left, Cond::Eq, 0);
    let has_results = emitter.builder.fork(is_empty, 1.0 / trips as f32);
    emitter.fill(&queues);
    let all = emitter.builder.graph.int(trips as i32);
    emitter.builder.store_var(queued, all);
    emitter.builder.join(&[has_results, emitter.builder.block]);
    emitter.take(&queues, queued);
    emitter.failures.push(emitter.builder.block);
    let ends = emitter.failures;
    builder.join(&ends);
    builder.jump_to(inner.header);
    inner.set_staying_probability(builder.graph, 0.7);
}

impl<'a> Emitter<'_, '_, 'a> {
    fn require(&mut self, condition: Condition) {
        if let Some(condition) = self.builder.in_doubt(condition) {
            self.failures.push(self.builder.fork(condition, 0.999));
        }
    }

    fn trips(&self) -> std::ops::Range<usize> {
        0..self.copies.len()
    }

    /// Computes the sums of all the trips.
    fn fill(&mut self, queues: &[Vec<Var>]) {
        let (plan, inner) = (self.plan, &self.plan.inner);
        let bound = self
            .builder
            .bound_for_trips(&plan.outer, self.copies.len() as i64);
        self.require(more_trips(&plan.outer, plan.outer.counter, bound));
        self.require(Condition::compare(inner.start, Cond::Lt, inner.limit));
        let span = self.builder.binary(BinaryOp::Sub, inner.limit, inner.start);
        let is_short = self.builder.compare_with(span, Cond::ULe, MOST_INNER_TRIPS);
        self.require(is_short);
        self.trips().for_each(|trip| self.prepare(trip, queues));

        let var = self.builder.graph.new_var(Type::Int);
        self.builder.store_var(var, inner.start);
        let head = self.builder.start_loop();
        let counter = self.builder.load_var(var);
        let stays = 1.0 - 1.0 / inner.trips(self.builder.graph);
        let done = self
            .builder
            .fork(Condition::compare(counter, Cond::Lt, inner.limit), stays);
        for trip in self.trips() {
            self.copies[trip].insert(inner.counter, counter);
            for (sum, queue) in plan.sums.iter().zip(queues) {
                let so_far = self.builder.load_var(queue[trip]);
                self.copies[trip].insert(sum.own, so_far);
            }
            for &temp in &plan.work {
                if self.builder.graph[temp].ty == Type::Proof {
                    self.value(trip, temp);
                }
            }
            for (sum, queue) in plan.sums.iter().zip(queues) {
                let next = self.value(trip, sum.next);
                self.builder.store_var(queue[trip], next);
            }
        }
        let next = self.builder.binary_with(BinaryOp::Add, counter, 1);
        self.builder.store_var(var, next);
        self.builder.jump_to(head);
        self.builder.block = done;
    }

    /// Computes and checks what a trip needs before its inner loop.
    fn prepare(&mut self, trip: usize, queues: &[Vec<Var>]) {
        let (plan, nest, inner) = (self.plan, self.nest, &self.plan.inner);
        for bound in [inner.start, inner.limit] {
            let own = self.value(trip, bound);
            self.require(Condition::compare(own, Cond::Eq, bound));
        }
        for (sum, queue) in plan.sums.iter().zip(queues) {
            let start = self.value(trip, sum.start);
            self.builder.store_var(queue[trip], start);
            if let Place::Element(store) = sum.place {
                self.check_base(sum.own, self.builder.graph[store].args[0]);
            }
            if nest.is_invariant(sum.next, inner.id) {
                self.value(trip, sum.next);
            }
        }
        for &temp in &plan.work {
            let inst = self.builder.graph[temp];
            for &arg in inst
                .args
                .iter()
                .filter(|&&arg| nest.is_invariant(arg, inner.id))
            {
                self.value(trip, arg);
            }
            self.check_ends(trip, temp, &inst);
        }
    }

    /// An index that is linear in the inner counter is checked on the first and the last trip.
    fn check_ends(&mut self, trip: usize, load: Temp, inst: &Inst) -> Option<()> {
        let inner = &self.plan.inner;
        let is_element =
            matches!(inst.op, Op::Load(access) if matches!(access.alias, Alias::Element(_)));
        (is_element && self.nest.is_invariant(inst.args[0], inner.id)).then_some(())?;
        let index = self.nest.linear(self.builder.graph, inner, inst.args[1]);
        let index = index.filter(|index| index.stride.is_none())?;
        let array = self.value(trip, inst.args[0]);
        self.check_base(load, array);
        let terms: FxHashMap<_, _> = index
            .terms
            .iter()
            .map(|term| (term.0, self.value(trip, term.0)))
            .collect();
        let here = self.builder.op(Op::Anchor, Type::Proof, &[]);
        let length = self.builder.proven(Op::Length, Type::Int, &[array], here);
        let offset = self.builder.sum_of_terms(&index, |term| terms[&term]);
        let last = self.builder.binary_with(BinaryOp::Add, inner.limit, -1);
        for counter in [inner.start, last] {
            let builder = &mut *self.builder;
            let [counter, offset, length] =
                [counter, offset, length].map(|temp| builder.convert(temp, Type::Long));
            let scaled = builder.binary_with(BinaryOp::Mul, counter, index.scale.into());
            let sum = builder.binary(BinaryOp::Add, scaled, offset);
            let end = builder.binary_with(BinaryOp::Add, sum, index.constant.into());
            self.require(Condition::compare(end, Cond::ULt, length));
        }
        self.checked.push(load);
        Some(())
    }

    fn require_object(&mut self, object: Temp) {
        if self.builder.graph[object].ty == Type::Ref {
            let nonnull = self.builder.nonnull(object);
            self.require(nonnull);
        }
    }

    fn check_base(&mut self, load: Temp, base: Temp) {
        self.require_object(base);
        for store in self.plan.rivals(self.builder.graph, load) {
            let other = self.builder.graph.uncast(self.builder.graph[store].args[0]);
            self.require(Condition::compare(base, Cond::Ne, other));
        }
    }

    /// A temp as it will be so many outer trips from now.
    fn value(&mut self, trip: usize, temp: Temp) -> Temp {
        let (plan, inst) = (self.plan, self.builder.graph[temp]);
        if let Some(&known) = self.copies[trip].get(&temp) {
            return known;
        }
        if self.nest.is_invariant(
            temp,
            if trip == 0 {
                plan.inner.id
            } else {
                plan.outer.id
            },
        ) {
            return temp;
        }
        let copy = if temp == plan.outer.counter {
            let distance = self
                .builder
                .binary_with(BinaryOp::Mul, plan.outer.step, trip as i64);
            self.builder.binary(BinaryOp::Add, temp, distance)
        } else {
            let args: SmallVec<[Temp; 4]> =
                inst.args.iter().map(|&arg| self.value(trip, arg)).collect();
            self.copy(temp, &inst, &args)
        };
        self.copies[trip].insert(temp, copy);
        copy
    }

    fn copy(&mut self, temp: Temp, inst: &Inst<'a>, args: &[Temp]) -> Temp {
        match inst.op {
            Op::Guard { test, expect, .. } => {
                self.require(Condition::new(test, args, expect));
                return temp;
            }
            Op::Load(_) if self.checked.contains(&temp) => {}
            Op::Load(access) => {
                self.check_base(temp, args[0]);
                if let Alias::Element(_) = access.alias {
                    let length = self.here(Op::Length, Type::Int, &args[..1]);
                    self.require(Condition::compare(args[1], Cond::ULt, length));
                }
            }
            Op::Length => self.require_object(args[0]),
            Op::Cast { class, exact: true } => {
                self.require_object(args[0]);
                let actual = self.here(Op::ClassOf, Type::Int, args);
                let is_class = self.builder.compare_with(actual, Cond::Eq, class.0.into());
                self.require(is_class);
            }
            Op::Cast { class, .. } => self.require(Condition::new(
                Test::Instance { class, null: true },
                args,
                true,
            )),
            _ => return self.builder.op(inst.op, inst.ty, args),
        }
        let key = (inst.op, args[0], args[args.len() - 1]);
        let copy = self.loads.get(&key).copied();
        let copy = copy.unwrap_or_else(|| self.here(inst.op, inst.ty, args));
        *self.loads.entry(key).or_insert(copy)
    }

    /// Emits an instruction that the checks so far have made safe.
    fn here(&mut self, op: Op, ty: Type, args: &[Temp]) -> Temp {
        let proof = self.builder.op(Op::Anchor, Type::Proof, &[]);
        self.builder.proven(op, ty, args, proof)
    }

    /// Leaves things as the inner loop would have, with the first results of the queue.
    fn take(&mut self, queues: &[Vec<Var>], queued: Var) {
        for (sum, queue) in self.plan.sums.iter().zip(queues) {
            let result = self.builder.load_var(queue[0]);
            match sum.place {
                Place::Var(var) => self.builder.store_var(var, result),
                Place::Element(store) => {
                    let inst = self.builder.graph[store];
                    self.here(inst.op, Type::Void, &[inst.args[0], inst.args[1], result]);
                }
            }
            for pair in queue.windows(2) {
                let later = self.builder.load_var(pair[1]);
                self.builder.store_var(pair[0], later);
            }
        }
        let left = self.builder.load_var(queued);
        let left = self.builder.binary_with(BinaryOp::Sub, left, 1);
        self.builder.store_var(queued, left);
        self.builder
            .store_var(self.plan.inner.var, self.plan.inner.limit);
    }
}
