//! The trips that do not fill a vector: those up to an aligned address, and those at the end.

use super::Refusable;
use super::kinds::Kind;
use super::skeleton::Emitter;
use super::trip::Trip;
use crate::build::Condition;
use crate::ir::{BinaryOp, Block, Cond, Temp, UnaryOp};
use crate::passes::loops::more_trips;

/// Aligning pays for loops of at least this many vectors.
pub(super) const ALIGNED_VECTORS: f32 = 24.0;

/// A larger body is not worth both a repeating vector and a masked one.
const LARGEST_REPEATED: f32 = 30.0;

impl Emitter<'_, '_, '_> {
    /// Whether the trips that do not fill a vector can run under a mask.
    pub fn can_mask_rest(&self) -> bool {
        let (graph, plan) = (&*self.builder.graph, self.plan);
        let is_dense = |(temp, _): (Temp, _)| match plan.kinds.of(graph[temp].args[1]) {
            Kind::Linear(slope) => slope == 1 || self.is_mirrored,
            _ => true,
        };
        self.settings.vectors.has_bit_masks
            && plan.region.step.abs() == 1
            && plan.carried.iter().all(|carried| carried.factor == 1)
            && plan.accesses(graph).all(is_dense)
    }

    /// Makes fewer trips than there are lanes, and at least one. Goes on together with `skipped`.
    fn run_partly(&mut self, counter: Temp, trips: Temp, skipped: &[Block]) -> Refusable<()> {
        let active = self.first_lanes(trips);
        self.run_trip(Trip::partial(counter, trips, active))?;
        self.advance(counter, trips)?;
        self.builder
            .join(&[skipped, &[self.builder.block]].concat());
        Ok(())
    }

    pub fn run_rest(&mut self) -> Refusable<()> {
        let (counted, masks) = (self.counted(), self.can_mask_rest());
        let repeats = self
            .repeating_conditions()
            .filter(|_| !masks || self.masks_would_stall());
        if !masks && repeats.is_none() {
            return Ok(());
        }
        let fills = (self.format.trips.round() as i64) % self.count() == 0;
        let (counter, skipped) = self.while_left(1, if fills { 0.3 } else { 0.7 });
        let mut done = vec![skipped];
        if let Some(conditions) = repeats {
            let fork = |condition| self.builder.fork(condition, 0.9);
            let refused: Vec<_> = conditions.into_iter().map(fork).collect();
            self.run_last_vector()?;
            self.notes.push("with a last vector that repeats trips");
            done.push(self.builder.block);
            self.builder.join(&refused);
        }
        if !masks {
            done.push(self.builder.block);
            self.builder.join(&done);
            return Ok(());
        }
        let builder = &mut *self.builder;
        let last = builder.binary_with(BinaryOp::Add, counted.limit, counted.slack());
        let span = builder.binary(BinaryOp::Sub, last, counter);
        let span = builder.binary_with(BinaryOp::Mul, span, self.plan.region.step);
        let trips = builder.binary_with(BinaryOp::Add, span, 1);
        self.run_partly(counter, trips, &done)
    }

    /// Even the lanes that a mask leaves out wait for a store to their address, and the array
    /// behind the one that is read is often the one that was just written.
    fn masks_would_stall(&self) -> bool {
        self.plan.stores(self.builder.graph).next().is_some()
            && self.format.trips > self.count() as f32
            && self.plan.region.cost <= LARGEST_REPEATED
    }

    /// What must hold for the last vector to repeat some trips, which is harmless if they read
    /// nothing that the loop writes and add nothing up.
    fn repeating_conditions(&mut self) -> Option<Vec<Condition>> {
        use BinaryOp::{And, Max, Min, Or};
        let (counted, mut carried) = (self.counted(), self.plan.carried.iter());
        let is_idempotent = carried.all(|own| matches!(own.op, None | Some(Min | Max | And | Or)));
        let mut conditions = self.independence().filter(|_| is_idempotent)?;
        let bound = self.builder.bound_for_trips(counted, self.count());
        conditions.push(more_trips(counted, counted.start, bound));
        Some(conditions)
    }

    /// Runs the whole vector that ends with the last trip.
    fn run_last_vector(&mut self) -> Refusable<()> {
        let counted = self.counted();
        let back = counted.slack() - (self.count() - 1) * self.plan.region.step;
        let counter = self.builder.binary_with(BinaryOp::Add, counted.limit, back);
        self.run_vectors(counter, 1)
    }

    /// A vector that spans two cache lines costs twice as much, so one access is aligned: a store
    /// if there is one.
    pub fn align(&mut self) -> Refusable<()> {
        let best = self
            .streams()
            .max_by_key(|stream| (stream.access.width.bytes(), stream.is_store));
        let Some(best) = best else {
            return Ok(());
        };
        let (counter, short) = self.while_left(ALIGNED_VECTORS as i64 / 4 * self.count(), 0.9);
        let place = self.place_in_memory(&best, counter);
        let builder = &mut *self.builder;
        let trips = builder.unary(UnaryOp::Neg, place);
        let trips = builder.binary_with(BinaryOp::And, trips, self.format.count as i64 - 1);
        let is_needed = builder.compare_with(trips, Cond::Ne, 0);
        let aligned = self.builder.fork(is_needed, 0.8);
        self.run_partly(counter, trips, &[short, aligned])
    }
}
