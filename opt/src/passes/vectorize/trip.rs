//! One vector of trips: the walk through the region, its checks, and bailing out.
//!
//! Loads and checks are translated in order, and arithmetic when something needs it. Stores wait as
//! long as they can, since bailing out must come before them.

use rustc_hash::FxHashMap;

use super::Refusable;
use super::kinds::Kind;
use super::masks::{Mask, When};
use super::memory::Store;
use super::skeleton::Emitter;
use crate::build::{Condition, Range};
use crate::ir::{BinaryOp, Block, Cond, Inst, Op, Temp, Test, Type, UnaryOp};

const BAILS: f32 = 0.01;
pub(super) const TOO_EARLY: &str = "a partial result is needed before its terms";

/// What a proof of the loop is worth to all lanes.
#[derive(Clone, Copy)]
struct Proof {
    is_conditional: bool,
    /// It holds once the lanes that are leaving have been tested for this many times.
    settled_after: usize,
}

#[derive(Clone)]
pub(super) struct Trip {
    /// The counter, so many trips before the first lane's.
    counter: Temp,
    pub ahead: i64,
    /// For a partial vector, its number of trips and their lanes.
    pub active: Option<(Temp, Mask)>,
    /// Uniform values, and linear ones as they are at `counter`.
    pub scalars: FxHashMap<Temp, Temp>,
    pub vectors: FxHashMap<Temp, Temp>,
    pub masks: FxHashMap<When, Option<Mask>>,
    pub ranges: FxHashMap<Temp, Range>,
    proofs: FxHashMap<Temp, Proof>,
    /// The lanes that leave the region, as far as that has not been tested yet.
    leaving: Option<Mask>,
    tests: usize,
    pub stores: Vec<Store>,
    pub has_stored: bool,
    /// Whether the terms of a prefix sum are being computed.
    pub is_scanning: bool,
    /// Uniform loads, each with a store that must not reach its element.
    pub watched: Vec<(Temp, Temp)>,
}

impl Trip {
    pub fn new(counter: Temp, ahead: i64) -> Trip {
        Trip {
            counter,
            ahead,
            active: None,
            scalars: FxHashMap::default(),
            vectors: FxHashMap::default(),
            masks: FxHashMap::default(),
            ranges: FxHashMap::default(),
            proofs: FxHashMap::default(),
            leaving: None,
            tests: 0,
            stores: Vec::new(),
            has_stored: false,
            is_scanning: false,
            watched: Vec::new(),
        }
    }

    pub fn partial(counter: Temp, trips: Temp, lanes: Mask) -> Trip {
        Trip {
            active: Some((trips, lanes)),
            ..Trip::new(counter, 0)
        }
    }
}

impl<'a> Emitter<'_, '_, 'a> {
    pub fn run_trip(&mut self, trip: Trip) -> Refusable<()> {
        let (plan, at_test) = (self.plan, self.builder.position);
        self.trip = trip;
        self.trip
            .scalars
            .insert(self.counted().counter, self.trip.counter);
        for carried in plan.carried.iter().filter(|carried| carried.op.is_none()) {
            let value = self.builder.load_var(carried.var);
            self.trip.scalars.insert(carried.own, value);
        }
        let mut blocks = &plan.region.blocks[..];
        while let [block, ..] = *blocks {
            let inner = plan.region.inner.filter(|inner| inner.header == block);
            let is_inside = |&&block: &&Block| {
                inner.is_some_and(|inner| self.nest.loops.contains(inner.id, block))
            };
            let (now, later) = blocks.split_at(blocks.iter().take_while(is_inside).count().max(1));
            match inner {
                Some(inner) => self.run_inner(&inner, now)?,
                None => self.visit(block)?,
            }
            blocks = later;
        }
        self.builder.position = at_test;
        let sums = self.contributions()?;
        self.check_stores()?;
        self.test_leaving(true)?;
        self.accumulate(sums)?;
        let next = Trip::new(self.trip.counter, 0);
        self.unstored.push(std::mem::replace(&mut self.trip, next));
        if self.unstored.len() as i64 == self.batch {
            self.flush_earlier_stores()?;
        }
        Ok(())
    }

    pub fn visit(&mut self, block: Block) -> Refusable<()> {
        for index in 0..self.builder.graph[block].body.len() {
            let temp = self.builder.graph[block].body[index];
            let inst = self.builder.graph[temp];
            self.builder.position = inst.position;
            self.visit_inst(block, temp, &inst)?;
        }
        let (graph, region) = (&*self.builder.graph, &self.plan.region);
        let exit = graph[graph[block].exit];
        let ways: Vec<_> = graph
            .successors(block)
            .map(|to| region.takes(block, to))
            .collect();
        match (exit.op, &ways[..]) {
            (Op::Branch(test), &[first, second])
                if first != second && block != region.counted.test =>
            {
                self.require(block, Condition::new(test, exit.args, first), false)
            }
            _ => Ok(()),
        }
    }

    fn visit_inst(&mut self, block: Block, temp: Temp, inst: &Inst<'a>) -> Refusable<()> {
        let kind = self.plan.kinds.of(temp);
        match inst.op {
            Op::LdVar(_) | Op::StVar(_) | Op::Poll | Op::LoopEntry => {}
            Op::Guard { test, expect, .. } => {
                self.require(block, Condition::new(test, inst.args, expect), true)?;
                self.note_proof(block, temp);
            }
            Op::Anchor => self.note_proof(block, temp),
            Op::Store { access, .. } => self.store(block, temp, access)?,
            Op::Load(access) if kind == Kind::Varying => self.load(block, temp, access)?,
            _ if kind == Kind::Varying => {}
            _ => self.copy_scalar(temp, inst)?,
        }
        Ok(())
    }

    fn note_proof(&mut self, block: Block, temp: Temp) {
        let proof = Proof {
            is_conditional: !self.plan.region.is_on_spine(block),
            settled_after: self.trip.tests + usize::from(self.trip.leaving.is_some()),
        };
        self.trip.proofs.insert(temp, proof);
    }

    /// Makes a proof hold in the lanes that pass its block, and says whether those are all.
    pub fn settle(&mut self, proof: Option<Temp>) -> Refusable<bool> {
        let Some(&proof) = proof.and_then(|proof| self.trip.proofs.get(&proof)) else {
            return Ok(true);
        };
        if proof.settled_after > self.trip.tests {
            self.test_leaving(false)?;
        }
        Ok(!proof.is_conditional)
    }

    fn copy_scalar(&mut self, temp: Temp, inst: &Inst<'a>) -> Refusable<()> {
        if !self.settle(inst.proof)? {
            return Err("a load or a division is safe only on some paths");
        }
        if let Op::Load(access) = inst.op {
            self.before_load(temp, access)?;
        }
        let args: Vec<_> = inst.args.iter().map(|&arg| self.scalar(arg)).collect();
        let proof = inst
            .proof
            .map(|_| self.builder.op(Op::Anchor, Type::Proof, &[]));
        let args = self.builder.graph.list(&args);
        let copy = self.builder.emit(Inst {
            args,
            proof,
            ..*inst
        });
        self.trip.scalars.insert(temp, copy);
        if let (Op::Convert, Type::Long, Kind::Linear(slope)) =
            (inst.op, inst.ty, self.plan.kinds.of(temp))
            && inst.args[0] != self.counted().counter
        {
            let (first, last) = (args[0], self.last_lane(inst.args[0], slope));
            self.bail_unless(Condition::compare(
                first,
                if slope > 0 { Cond::Le } else { Cond::Ge },
                last,
            ))?;
        }
        Ok(())
    }

    /// A uniform value, or a linear one as it is `ahead` trips before the first lane.
    pub fn scalar(&self, temp: Temp) -> Temp {
        let temp = self.plan.region.resolve(temp);
        *self.trip.scalars.get(&temp).unwrap_or(&temp)
    }

    /// A prefix sum asks for its terms when it is first used, which may be before they are met.
    pub fn check_reached(&self, temp: Temp) -> Refusable<()> {
        let temp = self.plan.region.resolve(temp);
        let is_reached = self.plan.kinds.of(temp) == Kind::Varying
            || self.nest.is_invariant(temp, self.counted().id)
            || self.trip.scalars.contains_key(&temp);
        is_reached.then_some(()).ok_or(TOO_EARLY)
    }

    /// A linear value in the first trip of this vector.
    pub fn first_lane(&mut self, temp: Temp, slope: i64) -> Temp {
        self.builder
            .binary_with(BinaryOp::Add, self.scalar(temp), slope * self.trip.ahead)
    }

    fn last_lane(&mut self, temp: Temp, slope: i64) -> Temp {
        let whole = self.builder.graph.int(self.format.count.into());
        let trips = self.trip.active.map_or(whole, |active| active.0);
        let first = self.first_lane(temp, slope);
        let builder = &mut *self.builder;
        let steps = builder.binary_with(BinaryOp::Add, trips, -1);
        let steps = builder.convert(steps, builder.graph[first].ty);
        let distance = builder.binary_with(BinaryOp::Mul, steps, slope);
        builder.binary(BinaryOp::Add, first, distance)
    }

    /// Bails out if a lane that passes `block` fails a condition.
    fn require(&mut self, block: Block, condition: Condition, is_guard: bool) -> Refusable<()> {
        let kinds = &self.plan.kinds;
        if self.plan.region.is_on_spine(block) {
            if condition.args().iter().all(|&arg| kinds.is_uniform(arg)) {
                return self.bail_unless(self.scalar_condition(condition));
            }
            if is_guard && self.require_at_ends(condition)? {
                return Ok(());
            }
        }
        let (passing, failing) = (
            self.mask(When::Block(block))?,
            self.mask(When::Holds(condition.negated()))?,
        );
        self.leave(failing.expect("a condition has a mask"), passing)
    }

    pub fn scalar_condition(&self, condition: Condition) -> Condition {
        let args: Vec<_> = condition
            .args()
            .iter()
            .map(|&arg| self.scalar(arg))
            .collect();
        Condition::new(condition.test, &args, condition.expect)
    }

    /// A linear value that does not wrap round is nearest to a bound in the first or the last lane.
    fn require_at_ends(&mut self, condition: Condition) -> Refusable<bool> {
        use Cond::*;
        let kinds = &self.plan.kinds;
        let (value, cond, bound) = match condition.as_comparison(Type::Int) {
            Some((a, cond, b)) if kinds.is_uniform(b) => (a, cond, b),
            Some((a, cond, b)) if kinds.is_uniform(a) => (b, cond.swapped(), a),
            _ => return Ok(false),
        };
        let (Kind::Linear(slope), false) = (kinds.of(value), matches!(cond, Eq | Ne)) else {
            return Ok(false);
        };
        let mut ends = [self.first_lane(value, slope), self.last_lane(value, slope)];
        if slope < 0 {
            ends.reverse();
        }
        let in_order = if matches!(cond, Lt | Le | Gt | Ge) {
            Le
        } else {
            ULe
        };
        self.bail_unless(Condition::compare(ends[0], in_order, ends[1]))?;
        let nearest = ends[usize::from(matches!(cond, Lt | Le | ULt | ULe))];
        let holds = Condition::new(Test::Compare(cond), &[nearest, self.scalar(bound)], true);
        self.bail_unless(holds).map(|()| true)
    }

    /// Notes that the lanes of both masks cannot go on.
    pub fn leave(&mut self, lanes: Mask, among: Option<Mask>) -> Refusable<()> {
        let lanes = self.both(among, Some(lanes))?.unwrap_or(lanes);
        self.trip.leaving = Some(match self.trip.leaving {
            Some(others) => self.combine_masks(BinaryOp::Or, others, lanes)?,
            None => lanes,
        });
        Ok(())
    }

    /// Bails out if any lane is leaving. After a trip's last test, the lanes before that one are
    /// known to pass, and if they do nothing else they need not run again.
    pub fn test_leaving(&mut self, is_last: bool) -> Refusable<()> {
        let Some(leaving) = self.trip.leaving.take() else {
            return Ok(());
        };
        self.trip.tests += 1;
        let leaving = self.active_among(Some(leaving))?.unwrap_or(leaving);
        let (bits, spacing) = self.bits(leaving)?;
        let only_searches =
            self.trip.stores.is_empty() && self.plan.carried.iter().all(|own| own.op.is_none());
        let none = self.builder.compare_with(bits, Cond::Eq, 0);
        let skipped = (is_last && only_searches && !self.is_mirrored).then_some((bits, spacing));
        self.bail(none, skipped)
    }

    pub fn bail_unless(&mut self, condition: Condition) -> Refusable<()> {
        let doubt = self.builder.in_doubt(condition);
        doubt.map_or(Ok(()), |condition| self.bail(condition, None))
    }

    fn bail(&mut self, unless: Condition, skipped: Option<(Temp, i64)>) -> Refusable<()> {
        if self.trip.has_stored {
            return Err("it may leave after a store that cannot wait");
        }
        self.flush_earlier_stores()?;
        self.cost += 1.0;
        let failed = self.builder.fork(unless, 1.0 - BAILS);
        let here = std::mem::replace(&mut self.builder.block, failed);
        let mut trips = self.builder.graph.int(self.trip.ahead as i32);
        if let Some((bits, spacing)) = skipped {
            let first = self.builder.unary(UnaryOp::TrailingZeros, bits);
            let passed = self.builder.binary_with(BinaryOp::Ushr, first, spacing);
            trips = self.builder.binary(BinaryOp::Add, trips, passed);
        }
        let counter = self.commit(self.trip.counter, trips)?;
        if let Some(comeback) = self.comeback {
            let doubtful = if skipped.is_some() { 0 } else { self.count() };
            let from =
                self.builder
                    .binary_with(BinaryOp::Add, counter, doubtful * self.plan.region.step);
            self.builder.store_var(comeback, from);
        }
        self.bails
            .push(std::mem::replace(&mut self.builder.block, here));
        Ok(())
    }
}
