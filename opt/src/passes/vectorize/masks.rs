//! Conditions as masks.

use super::skeleton::Emitter;
use super::{NO_INSTRUCTION, Refusable};
use crate::build::{Condition, Range};
use crate::ir::{BinaryOp, Block, Cond, Lanes, Op, Series, Temp, Type, UnaryOp, VectorOp, Width};

/// Something that is true of some trips.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum When {
    Block(Block),
    Edge(Block, Block),
    Holds(Condition),
}

#[derive(Clone, Copy)]
pub(super) struct Mask {
    temp: Temp,
    /// Its lanes, if it is a vector.
    lanes: Lanes,
}

/// The signed integers that are as wide.
pub(super) fn as_integers(lanes: Lanes) -> Lanes {
    let widths = [Width::I8, Width::I16, Width::I32, Width::I64];
    lanes.of(widths[lanes.width.bytes().ilog2() as usize])
}

impl Emitter<'_, '_, '_> {
    fn has_bit_masks(&self) -> bool {
        self.settings.vectors.has_bit_masks
    }

    fn narrowest(&self) -> Lanes {
        let (width, count) = (self.format.int, self.format.count);
        let lanes = Lanes { width, count };
        if lanes.bytes() < 16 {
            lanes.of(Width::I64)
        } else {
            lanes
        }
    }

    /// The lanes of which something is true. `None` is all of them.
    pub fn mask(&mut self, when: When) -> Refusable<Option<Mask>> {
        if let Some(&known) = self.trip.masks.get(&when) {
            return Ok(known);
        }
        let (graph, region) = (&*self.builder.graph, &self.plan.region);
        let mask = match when {
            When::Holds(condition) => Some(self.condition_mask(condition)?),
            When::Block(block) if region.is_on_spine(block) => None,
            When::Block(block) => {
                let entries: Vec<_> = region.entries(graph, block).collect();
                let mut any = self.mask(When::Edge(entries[0], block))?;
                for &pred in &entries[1..] {
                    let both = any.zip(self.mask(When::Edge(pred, block))?);
                    any = both
                        .map(|(a, b)| self.combine_masks(BinaryOp::Or, a, b))
                        .transpose()?;
                }
                any
            }
            When::Edge(from, to) => {
                let exit = graph[graph[from].exit];
                let divides = graph.successors(from).all(|to| region.takes(from, to))
                    && self.nest.loops.headed_by(from).is_none();
                let taken = match exit.op {
                    Op::Branch(test) if divides => {
                        let is_first = graph[from].succs[0].to == to;
                        self.mask(When::Holds(Condition::new(test, exit.args, is_first)))?
                    }
                    _ => None,
                };
                let passing = self.mask(When::Block(from))?;
                self.both(passing, taken)?
            }
        };
        self.trip.masks.insert(when, mask);
        Ok(mask)
    }

    fn condition_mask(&mut self, condition: Condition) -> Refusable<Mask> {
        if condition
            .args()
            .iter()
            .all(|&arg| self.plan.kinds.is_uniform(arg))
        {
            condition
                .args()
                .iter()
                .try_for_each(|&arg| self.check_reached(arg))?;
            return self.uniform_mask(self.scalar_condition(condition));
        }
        let ty = self.builder.graph[condition.args()[0]].ty;
        let mut lanes = self.lanes(ty)?;
        let (a, mut cond, b) = condition.as_comparison(ty).ok_or(NO_INSTRUCTION)?;
        if ty == Type::Int {
            let assumed = matches!(cond, Cond::Eq | Cond::Ne)
                .then(|| self.assume_fit(a, b).or(self.assume_fit(b, a)));
            let exact = assumed
                .flatten()
                .map_or_else(|| self.exact_lanes(&[a, b]), Ok)?;
            lanes = as_integers(exact);
            cond = match cond {
                _ if exact == lanes => cond,
                Cond::Lt => Cond::ULt,
                Cond::Le => Cond::ULe,
                Cond::Gt => Cond::UGt,
                Cond::Ge => Cond::UGe,
                _ => cond,
            };
        }
        let operands = [self.vector(a)?, self.vector(b)?];
        self.compare(cond, lanes, operands)
    }

    /// A `byte` or a `char` to look for is an `Int` to us. The vector code runs only if it fits.
    fn assume_fit(&mut self, value: Temp, wanted: Temp) -> Option<Lanes> {
        let is_open = self.nest.is_invariant(wanted, self.counted().id)
            && !self.builder.graph[wanted].op.is_constant()
            && self.exact_lanes(&[value, wanted]).is_err();
        let lanes = self.exact_lanes(&[value]).ok().filter(|_| is_open)?;
        let Range { min, max } = Range::of_width(lanes.width);
        let fits = self.in_setup(|this| {
            let above = this.builder.binary_with(BinaryOp::Sub, wanted, min);
            this.builder.compare_with(above, Cond::ULe, max - min)
        });
        self.require_at_entry(fits);
        Some(lanes)
    }

    pub fn compare(&mut self, cond: Cond, lanes: Lanes, operands: [Temp; 2]) -> Refusable<Mask> {
        let ty = if self.has_bit_masks() {
            Type::Long
        } else {
            Type::Vector
        };
        let temp = self.emit_op(Op::Vector(VectorOp::Mask(cond), lanes), ty, &operands)?;
        let lanes = as_integers(lanes);
        Ok(Mask { temp, lanes })
    }

    /// All lanes if a condition on scalars holds, or none.
    pub fn uniform_mask(&mut self, condition: Condition) -> Refusable<Mask> {
        let (truth, lanes) = (self.builder.truth(condition), self.narrowest());
        let ones = self.builder.unary(UnaryOp::Neg, truth);
        let temp = if self.has_bit_masks() {
            let wide = self.builder.convert(ones, Type::Long);
            self.builder.binary_with(BinaryOp::And, wide, lanes.all())
        } else {
            let ones = self.builder.convert(ones, lanes.width.ty());
            self.op(VectorOp::Broadcast, lanes, &[ones])?
        };
        Ok(Mask { temp, lanes })
    }

    /// The mask with these bits. It needs bit masks.
    pub fn fixed_mask(&mut self, bits: i64) -> Mask {
        let (temp, lanes) = (self.builder.graph.long(bits), self.narrowest());
        Mask { temp, lanes }
    }

    /// The lanes from this one on.
    pub fn lanes_from(&mut self, first: i64, lanes: Lanes) -> Refusable<Mask> {
        if self.has_bit_masks() {
            return Ok(self.fixed_mask(lanes.all() & -1 << first));
        }
        let lanes = as_integers(lanes);
        let temp = self.op(VectorOp::Series(Series::OnesFrom(first as u8)), lanes, &[])?;
        Ok(Mask { temp, lanes })
    }

    /// The lanes of the first trips, which are fewer than all. It needs bit masks.
    pub fn first_lanes(&mut self, trips: Temp) -> Mask {
        let (lanes, builder) = (self.narrowest(), &mut *self.builder);
        let all = builder.graph.long(lanes.all());
        let shift = if self.is_mirrored {
            BinaryOp::Ushr
        } else {
            BinaryOp::Shl
        };
        let others = builder.binary(shift, all, trips);
        let others = builder.binary_with(BinaryOp::Xor, others, -1);
        let temp = builder.binary(BinaryOp::And, others, all);
        Mask { temp, lanes }
    }

    /// The operand by which a mask picks among these lanes.
    pub fn mask_for(&mut self, mask: Mask, lanes: Lanes) -> Refusable<Temp> {
        let lanes = as_integers(lanes);
        if self.has_bit_masks() || lanes == mask.lanes {
            return Ok(mask.temp);
        }
        self.op(VectorOp::Convert(mask.lanes.width), lanes, &[mask.temp])
    }

    pub fn combine_masks(&mut self, op: BinaryOp, a: Mask, b: Mask) -> Refusable<Mask> {
        let operands = [a.temp, self.mask_for(b, a.lanes)?];
        let temp = match self.has_bit_masks() {
            true => self.builder.binary(op, operands[0], operands[1]),
            false => self.op(VectorOp::Binary(op), a.lanes, &operands)?,
        };
        Ok(Mask { temp, ..a })
    }

    pub fn both(&mut self, a: Option<Mask>, b: Option<Mask>) -> Refusable<Option<Mask>> {
        match (a, b) {
            (Some(a), Some(b)) => self.combine_masks(BinaryOp::And, a, b).map(Some),
            _ => Ok(a.or(b)),
        }
    }

    /// Without the lanes that a partial vector does not use.
    pub fn active_among(&mut self, mask: Option<Mask>) -> Refusable<Option<Mask>> {
        self.both(mask, self.trip.active.map(|active| active.1))
    }

    /// A `Long` with bits for each lane, and the logarithm of how many.
    pub fn bits(&mut self, mask: Mask) -> Refusable<(Temp, i64)> {
        if self.has_bit_masks() {
            return Ok((mask.temp, 0));
        }
        let bits = self.emit_op(
            Op::Vector(VectorOp::Signs, mask.lanes),
            Type::Long,
            &[mask.temp],
        )?;
        Ok((bits, mask.lanes.width.bytes().ilog2().into()))
    }

    pub fn blend(
        &mut self,
        mask: Option<Mask>,
        lanes: Lanes,
        yes: Temp,
        no: Temp,
    ) -> Refusable<Temp> {
        let Some(mask) = mask else {
            return Ok(yes);
        };
        let mask = self.mask_for(mask, lanes)?;
        match self.builder.graph[no].op == Op::Const(0) && !self.has_bit_masks() {
            true => self.op(
                VectorOp::Binary(BinaryOp::And),
                as_integers(lanes),
                &[mask, yes],
            ),
            false => self.op(VectorOp::Blend, lanes, &[mask, yes, no]),
        }
    }
}
