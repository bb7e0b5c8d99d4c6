//! Keeping loads clear of the stores just before them.
//!
//! A processor first compares only the low 12 bits of their addresses. So if the array that a loop
//! writes lies a little ahead of one that it reads, modulo 4,096 bytes, every load waits for a store,
//! which halves the speed. Arrays of a round size that were made one after the other lie like that.
//! Hence a batch of vectors loads before it stores, and the main loop may take its batches backwards.

use super::Refusable;
use super::kinds::Kind;
use super::skeleton::Emitter;
use crate::analysis::Linear;
use crate::build::Condition;
use crate::ir::{Access, BinaryOp, Cond, Lanes, Op, Temp, Type, VectorOp, Width};

/// How many registers may hold vectors that wait to be stored.
const WAITING_STORES: usize = 8;
const PAGE_BYTES: i64 = 4096;
/// How far the loads run ahead of the stores that are still on their way.
const NEAR_BYTES: i64 = 1536;
/// Beyond the nearest cache, the loads wait for memory anyway.
const CACHED_BYTES: i64 = 1 << 16;

/// An access that walks forwards through an array that is known before the loop.
pub(super) struct Stream {
    array: Temp,
    index: Linear,
    pub access: Access,
    pub is_store: bool,
}

/// The only store of a loop whose trips may run in any order, and a load that may wait for it.
pub(super) struct Rivals {
    store: Stream,
    load: Stream,
    /// What must hold for any order to be right.
    conditions: Vec<Condition>,
}

impl Emitter<'_, '_, '_> {
    pub fn largest_batch(&self) -> i64 {
        match self.plan.stores(self.builder.graph).count() {
            stores @ 1..=WAITING_STORES if self.may_store_late() => {
                1 << (WAITING_STORES / stores).ilog2()
            }
            _ => 1,
        }
    }

    pub fn streams(&self) -> impl Iterator<Item = Stream> {
        let (graph, counted) = (&*self.builder.graph, self.counted());
        self.plan.accesses(graph).filter_map(move |(temp, access)| {
            let (array, position) = (graph[temp].args[0], graph[temp].args[1]);
            let index = self.nest.linear(graph, counted, position)?;
            let is_plain =
                self.plan.kinds.of(position) == Kind::Linear(1) && index.stride.is_none();
            let is_store = graph[temp].ty == Type::Void;
            (is_plain && self.nest.is_invariant(array, counted.id)).then_some(Stream {
                array,
                index,
                access,
                is_store,
            })
        })
    }

    /// The low bits of the address that a trip reaches, counted in elements.
    pub fn place_in_memory(&mut self, stream: &Stream, counter: Temp) -> Temp {
        let (builder, Stream { access, index, .. }) = (&mut *self.builder, stream);
        // Its lanes mean nothing, and every processor has these.
        let (width, count) = (Width::I32, 4);
        let skew = Op::Vector(VectorOp::Skew, Lanes { width, count });
        let base = builder.op(skew, Type::Int, &[stream.array]);
        let start = builder.binary_with(BinaryOp::Add, base, access.offset.into());
        let start = builder.binary_with(BinaryOp::Ushr, start, access.width.bytes().ilog2().into());
        let index = builder.linear_at(index, counter);
        builder.binary(BinaryOp::Add, start, index)
    }

    pub fn rivals(&self) -> Option<Rivals> {
        let plan = self.plan;
        let is_plain = plan.stores(self.builder.graph).count() == 1
            && plan.carried.is_empty()
            && plan.region.step == 1;
        let conditions = self.independence().filter(|_| is_plain)?;
        let store = self.streams().find(|stream| stream.is_store)?;
        let is_alike = |load: &Stream| load.access.width.bytes() == store.access.width.bytes();
        let load = self
            .streams()
            .find(|load| !load.is_store && is_alike(load))?;
        Some(Rivals {
            store,
            load,
            conditions,
        })
    }

    /// Runs the batches that start before `end`, the last one first if that is safe and helps.
    pub fn run_either_way(&mut self, rivals: Rivals, end: Temp, stays: f32) -> Refusable<()> {
        use BinaryOp::*;
        let (var, trips) = (self.counted().var, self.batch * self.count());
        let builder = &mut *self.builder;
        let start = builder.load_var(var);
        let none = builder.fork(Condition::compare(start, Cond::Lt, end), 0.99);
        let span = builder.binary(Sub, end, start);
        let span = builder.binary_with(Add, span, trips - 1);
        let span = builder.binary_with(And, span, -trips);
        let stop = builder.binary(Add, start, span);
        let [pitch, last] = [(); 2].map(|()| builder.graph.new_var(Type::Int));

        // The way is chosen afterwards, since a loop that may bail out must go forwards.
        let (choice, head, bails) = (builder.block, builder.graph.new_block(), self.bails.len());
        builder.tree.add(head, Some(choice));
        builder.block = head;
        let counter = builder.load_var(var);
        self.run_vectors(counter, self.batch)?;
        let builder = &mut *self.builder;
        let (step, final_one) = (builder.load_var(pitch), builder.load_var(last));
        let next = builder.binary(Add, counter, step);
        builder.store_var(var, next);
        let done = builder.fork(Condition::compare(next, Cond::Ne, final_one), stays);
        builder.jump_to(head);

        builder.block = choice;
        let mut forwards = Vec::new();
        if self.bails.len() == bails {
            let conditions = self.conditions_for_backwards(rivals, start, span);
            self.notes.push("either way round");
            let builder = &mut *self.builder;
            forwards.extend(
                conditions
                    .into_iter()
                    .map(|condition| builder.fork(condition, 0.6)),
            );
            let [first, beyond] = [stop, start].map(|from| builder.binary_with(Add, from, -trips));
            let back = builder.graph.int(-trips as i32);
            for (var, value) in [(var, first), (pitch, back), (last, beyond)] {
                builder.store_var(var, value);
            }
        }
        let builder = &mut *self.builder;
        let mut ways = Vec::new();
        if !forwards.is_empty() {
            ways.push(builder.block);
            builder.join(&forwards);
        }
        let ahead = builder.graph.int(trips as i32);
        builder.store_var(pitch, ahead);
        builder.store_var(last, stop);
        ways.push(builder.block);
        builder.join(&ways);
        builder.jump_to(head);

        builder.block = done;
        builder.store_var(var, stop);
        builder.join(&[none, done]);
        Ok(())
    }

    fn conditions_for_backwards(
        &mut self,
        rivals: Rivals,
        start: Temp,
        span: Temp,
    ) -> Vec<Condition> {
        let bytes = i64::from(rivals.store.access.width.bytes());
        let written = self.place_in_memory(&rivals.store, start);
        let read = self.place_in_memory(&rivals.load, start);
        let builder = &mut *self.builder;
        let lead = builder.binary(BinaryOp::Sub, written, read);
        let lead = builder.binary_with(BinaryOp::Add, lead, -1);
        let lead = builder.binary_with(BinaryOp::And, lead, PAGE_BYTES / bytes - 1);
        let mut conditions = vec![
            builder.compare_with(lead, Cond::Lt, NEAR_BYTES / bytes),
            builder.compare_with(span, Cond::ULe, CACHED_BYTES / bytes),
        ];
        conditions.extend(rivals.conditions);
        conditions
    }
}
