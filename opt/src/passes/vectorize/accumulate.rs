//! Reductions. Each lane keeps a partial result, and the lanes are combined after the loops.
//!
//! Counts need no lanes, only the bits of their masks. A polynomial's partial results are raised by
//! a whole vector's power at a time, and weighted at the end. A prefix sum adds shifted copies of
//! its terms, and keeps its total so far in every lane.

use super::carried::{Carried, Term};
use super::masks::{Mask, When};
use super::skeleton::Emitter;
use super::{NO_INSTRUCTION, Refusable};
use crate::arith::real_bits;
use crate::build::{Condition, Range};
use crate::ir::{BinaryOp, Lanes, Op, Series, Temp, Type, UnaryOp, Var, VectorOp, Width};

/// What trips add to a reduction.
#[derive(Clone, Copy, Default)]
pub(super) struct Sum {
    lanes: Option<Temp>,
    count: Option<Temp>,
}

pub(super) struct Partial {
    /// The var with its lanes, if it has any.
    var: Option<Var>,
    /// What the vectors so far in this round of the loop have added, which is not in the vars yet.
    pending: Sum,
}

impl Partial {
    pub fn forget_pending(&mut self) {
        self.pending = Sum::default();
    }
}

/// What changes nothing.
fn identity(op: BinaryOp, lanes: Lanes) -> i64 {
    let ty = lanes.width.ty();
    match op {
        BinaryOp::Min if ty.is_floating() => real_bits(ty, f64::INFINITY),
        BinaryOp::Max if ty.is_floating() => real_bits(ty, f64::NEG_INFINITY),
        BinaryOp::And => -1,
        BinaryOp::Min => Range::of_width(lanes.width).max,
        BinaryOp::Max => Range::of_width(lanes.width).min,
        _ => 0,
    }
}

impl Emitter<'_, '_, '_> {
    fn is_plain_sum(carried: &Carried) -> bool {
        carried.op == Some(BinaryOp::Add) && carried.factor == 1 && !carried.is_observed
    }

    /// If a term only counts lanes: what each adds, and any further condition.
    fn as_count(&self, carried: &Carried, term: &Term) -> Option<(i64, Option<When>)> {
        let graph = &*self.builder.graph;
        let mut inst = &graph[term.value];
        if inst.op == Op::Convert && matches!(graph[inst.args[0]].op, Op::Test(_)) {
            inst = &graph[inst.args[0]];
        }
        match inst.op {
            _ if !Self::is_plain_sum(carried) => None,
            Op::Const(bits) => Some((bits.wrapping_mul(term.factor), None)),
            Op::Test(test) => Some((
                term.factor,
                Some(When::Holds(Condition::new(test, inst.args, true))),
            )),
            _ => None,
        }
    }

    /// Sums of narrow lanes are kept in wider and fewer ones.
    fn partial_lanes(&self, carried: &Carried) -> Refusable<Lanes> {
        let lanes = self.lanes(self.builder.graph[carried.own].ty)?;
        match lanes.width.bytes() {
            4.. => Ok(lanes),
            _ if Self::is_plain_sum(carried) => Ok(lanes.regrouped(Width::I32)),
            _ => Err(NO_INSTRUCTION),
        }
    }

    pub fn start_partials(&mut self) -> Refusable<()> {
        for carried in &self.plan.carried {
            let only_counts = Self::is_plain_sum(carried)
                && carried
                    .terms
                    .iter()
                    .all(|term| self.as_count(carried, term).is_some());
            let op = carried.op.filter(|_| !only_counts);
            let var = op.map(|op| self.start_partial(carried, op)).transpose()?;
            let pending = Sum::default();
            self.partials.push(Partial { var, pending });
        }
        Ok(())
    }

    fn start_partial(&mut self, carried: &Carried, op: BinaryOp) -> Refusable<Var> {
        let lanes = self.partial_lanes(carried)?;
        let mut start = self.splat(lanes, identity(op, lanes))?;
        if carried.is_observed || carried.factor != 1 {
            let so_far = self.builder.load_var(carried.var);
            let so_far = self.op(VectorOp::Broadcast, lanes, &[so_far])?;
            let last = (!carried.is_observed).then(|| self.lanes_from(self.count() - 1, lanes));
            start = self.blend(last.transpose()?, lanes, so_far, start)?;
        }
        let var = self.builder.graph.new_var(Type::Vector);
        self.builder.store_var(var, start);
        Ok(var)
    }

    /// What this vector of trips adds to each carried value.
    pub fn contributions(&mut self) -> Refusable<Vec<Sum>> {
        let carried = self.plan.carried.iter();
        carried.map(|carried| self.contribution(carried)).collect()
    }

    fn contribution(&mut self, carried: &Carried) -> Refusable<Sum> {
        let mut sum = Sum::default();
        for term in &carried.terms {
            let counted = self.as_count(carried, term);
            let mut mask = None;
            for when in term
                .when
                .iter()
                .copied()
                .chain(counted.and_then(|count| count.1))
            {
                let own = self.mask(when)?;
                mask = self.both(mask, own)?;
            }
            let mask = self.active_among(mask)?;
            let more = match counted {
                Some((each, _)) => Sum {
                    count: Some(self.count_lanes(carried, mask, each)?),
                    lanes: None,
                },
                None => Sum {
                    lanes: Some(self.term_lanes(carried, term, mask)?),
                    count: None,
                },
            };
            sum = self.add_sums(carried, sum, more)?;
        }
        Ok(sum)
    }

    fn count_lanes(&mut self, carried: &Carried, mask: Option<Mask>, each: i64) -> Refusable<Temp> {
        let mut count = self.builder.graph.int(self.format.count.into());
        if let Some(mask) = mask {
            let (bits, spacing) = self.bits(mask)?;
            count = self.builder.unary(UnaryOp::BitCount, bits);
            count = self.builder.binary_with(BinaryOp::Ushr, count, spacing);
        }
        let count = self
            .builder
            .convert(count, self.builder.graph[carried.own].ty);
        Ok(self.builder.binary_with(BinaryOp::Mul, count, each))
    }

    fn term_lanes(
        &mut self,
        carried: &Carried,
        term: &Term,
        mask: Option<Mask>,
    ) -> Refusable<Temp> {
        let inst = self.builder.graph[term.value];
        let (own, partial) = (self.lanes(inst.ty)?, self.partial_lanes(carried)?);
        let nothing = self.splat(own, identity(carried.op.ok_or(NO_INSTRUCTION)?, own))?;
        let masked = |this: &mut Self, temp| {
            let vector = this.vector(temp)?;
            this.blend(mask, own, vector, nothing)
        };
        self.leave_at_nan(term.value, mask)?;
        let is_product = inst.op == Op::Binary(BinaryOp::Mul) && own.width == Width::I16;
        let sum = match own.width {
            Width::I8 if self.fits(term.value, Width::U8) => {
                let octets = masked(self, term.value)?;
                self.op(VectorOp::SumOctets, own.of(Width::U8), &[octets])?
            }
            Width::I16 if is_product && inst.args.iter().all(|&arg| self.fits(arg, Width::I16)) => {
                let factors = [masked(self, inst.args[0])?, self.vector(inst.args[1])?];
                self.op(VectorOp::DotPairs, own, &factors)?
            }
            Width::I16 if self.fits(term.value, Width::I16) => {
                let factors = [masked(self, term.value)?, self.splat(own, 1)?];
                self.op(VectorOp::DotPairs, own, &factors)?
            }
            Width::I8 | Width::I16 => return Err(NO_INSTRUCTION),
            _ => masked(self, term.value)?,
        };
        match term.factor {
            1 => Ok(sum),
            -1 => self.op(VectorOp::Unary(UnaryOp::Neg), partial, &[sum]),
            factor => self.binary_with(BinaryOp::Mul, partial, sum, factor),
        }
    }

    fn add_sums(&mut self, carried: &Carried, a: Sum, b: Sum) -> Refusable<Sum> {
        let lanes = match (a.lanes, b.lanes, carried.op) {
            (Some(a), Some(b), Some(op)) => {
                Some(self.binary(op, self.partial_lanes(carried)?, a, b)?)
            }
            _ => a.lanes.or(b.lanes),
        };
        let counts = a.count.into_iter().chain(b.count);
        let count = counts.reduce(|a, b| self.builder.binary(BinaryOp::Add, a, b));
        Ok(Sum { lanes, count })
    }

    /// In each lane, the sum of the lanes up to it.
    fn running_sums(&mut self, lanes: Lanes, mut sums: Temp) -> Refusable<Temp> {
        for distance in (0..self.count().ilog2()).map(|log| 1 << log) {
            let moved = self.shuffle(lanes, sums, Series::ramp(-distance, 1))?;
            let kept = self.op(
                VectorOp::Series(Series::OnesFrom(distance as u8)),
                lanes,
                &[],
            )?;
            let moved = self.binary(BinaryOp::And, lanes, moved, kept)?;
            sums = self.binary(BinaryOp::Add, lanes, sums, moved)?;
        }
        Ok(sums)
    }

    /// The value of a prefix sum at the start of each lane's trip.
    pub fn results_so_far(&mut self, own: Temp, lanes: Lanes) -> Refusable<Temp> {
        const PARTIAL: &str = "it computes with a partial result";
        let mut all = self.plan.carried.iter().zip(&self.partials);
        let found = all.find(|(carried, _)| carried.own == own && carried.is_observed);
        let (carried, var) = found
            .and_then(|(carried, partial)| Some((carried, partial.var?)))
            .ok_or(PARTIAL)?;
        // Its own terms may ask for it again, through their conditions.
        if std::mem::replace(&mut self.trip.is_scanning, true) {
            return Err(PARTIAL);
        }
        let terms = self.contribution(carried)?.lanes.ok_or(PARTIAL)?;
        self.trip.is_scanning = false;
        let (sums, before) = (self.running_sums(lanes, terms)?, self.builder.load_var(var));
        let earlier = self.binary(BinaryOp::Sub, lanes, sums, terms)?;
        self.binary(BinaryOp::Add, lanes, before, earlier)
    }

    /// Takes in the sums of a vector of trips that can no longer bail out.
    pub fn accumulate(&mut self, sums: Vec<Sum>) -> Refusable<()> {
        for (index, (carried, sum)) in self.plan.carried.iter().zip(sums).enumerate() {
            let is_ordered = carried.is_observed || carried.factor != 1;
            let Some(var) = self.partials[index].var.filter(|_| is_ordered) else {
                self.partials[index].pending =
                    self.add_sums(carried, self.partials[index].pending, sum)?;
                continue;
            };
            let lanes = self.partial_lanes(carried)?;
            let (mut before, mut added) = (
                self.builder.load_var(var),
                sum.lanes.map_or_else(|| self.splat(lanes, 0), Ok)?,
            );
            if carried.is_observed {
                let sums = self.running_sums(lanes, added)?;
                added = self.shuffle(lanes, sums, Series::ramp(self.count() - 1, 0))?;
            } else {
                let power = carried.factor.wrapping_pow(self.format.count.into());
                before = self.binary_with(BinaryOp::Mul, lanes, before, power)?;
            }
            let after = self.binary(BinaryOp::Add, lanes, before, added)?;
            self.builder.store_var(var, after);
        }
        Ok(())
    }

    /// Adds what is pending to the vars.
    pub fn commit_partials(&mut self) -> Refusable<()> {
        for (index, carried) in self.plan.carried.iter().enumerate() {
            let Partial { var, pending } = self.partials[index];
            let held = Sum {
                lanes: pending.lanes.and(var).map(|var| self.builder.load_var(var)),
                count: pending.count.map(|_| self.builder.load_var(carried.var)),
            };
            let total = self.add_sums(carried, held, pending)?;
            for (var, value) in [var.zip(total.lanes), Some(carried.var).zip(total.count)]
                .into_iter()
                .flatten()
            {
                self.builder.store_var(var, value);
            }
        }
        Ok(())
    }

    /// Brings the lanes' partial results into the loop's own vars.
    pub fn total_up(&mut self) -> Refusable<()> {
        for (index, carried) in self.plan.carried.iter().enumerate() {
            let Some((var, op)) = self.partials[index].var.zip(carried.op) else {
                continue;
            };
            let (lanes, mut partial) = (self.partial_lanes(carried)?, self.builder.load_var(var));
            if carried.factor != 1 {
                let weights = self.op(
                    VectorOp::Series(Series::Powers(carried.factor as i32)),
                    lanes,
                    &[],
                )?;
                partial = self.binary(BinaryOp::Mul, lanes, partial, weights)?;
            }
            // The lanes of a prefix sum are all the same, so any one is their maximum.
            let reduce = VectorOp::Reduce(if carried.is_observed {
                BinaryOp::Max
            } else {
                op
            });
            let mut total =
                self.emit_op(Op::Vector(reduce, lanes), lanes.width.ty(), &[partial])?;
            if carried.factor == 1 && !carried.is_observed {
                let before = self.builder.load_var(carried.var);
                total = self.builder.binary(op, before, total);
            }
            self.builder.store_var(carried.var, total);
        }
        Ok(())
    }
}
