//! Arithmetic on lanes.
//!
//! Narrow lanes hold the low bits of `Int`s, which is all that sums, products and bitwise
//! operations need. Any other operation needs operands whose ranges fit the lanes.

use super::kinds::Kind;
use super::masks::{Mask, When};
use super::skeleton::Emitter;
use super::trip::TOO_EARLY;
use super::{NO_INSTRUCTION, Refusable};
use crate::arith;
use crate::build::{Condition, Range};
use crate::ir::{BinaryOp, Cond, Inst, Lanes, Op, Series, Temp, Type, UnaryOp, VectorOp, Width};

impl Emitter<'_, '_, '_> {
    pub fn supports(&self, op: Op) -> bool {
        (self.settings.vectors.supports)(op)
    }

    pub fn emit_op(&mut self, op: Op, ty: Type, args: &[Temp]) -> Refusable<Temp> {
        if !self.supports(op) {
            return Err(NO_INSTRUCTION);
        }
        let is_constant = args
            .iter()
            .all(|&arg| self.builder.graph[arg].op.is_constant());
        self.cost += f32::from(!is_constant && self.builder.block != self.setup);
        let proof = match op.access() {
            Some(_) => self.builder.op(Op::Anchor, Type::Proof, &[]),
            None => self.builder.graph.dead(),
        };
        Ok(self.builder.proven(op, ty, args, proof))
    }

    pub fn op(&mut self, op: VectorOp, lanes: Lanes, args: &[Temp]) -> Refusable<Temp> {
        self.emit_op(Op::Vector(op, lanes), Type::Vector, args)
    }

    pub fn binary(&mut self, op: BinaryOp, lanes: Lanes, a: Temp, b: Temp) -> Refusable<Temp> {
        self.op(VectorOp::Binary(op), lanes, &[a, b])
    }

    pub fn splat(&mut self, lanes: Lanes, bits: i64) -> Refusable<Temp> {
        if bits == 0 {
            return Ok(self.builder.graph.constant(Type::Vector, 0));
        }
        let constant = self.builder.graph.constant(lanes.width.ty(), bits);
        self.op(VectorOp::Broadcast, lanes, &[constant])
    }

    pub fn binary_with(
        &mut self,
        op: BinaryOp,
        lanes: Lanes,
        a: Temp,
        constant: i64,
    ) -> Refusable<Temp> {
        let b = match op.is_shift() {
            true => self.builder.graph.int(constant as i32),
            false => self.splat(lanes, constant)?,
        };
        self.binary(op, lanes, a, b)
    }

    /// The lanes of a value of the loop, or of an invariant.
    pub fn vector(&mut self, temp: Temp) -> Refusable<Temp> {
        let temp = self.plan.region.resolve(temp);
        if let Some(&known) = self.trip.vectors.get(&temp) {
            return Ok(known);
        }
        let inst = self.builder.graph[temp];
        let lanes = self.lanes(inst.ty)?;
        self.check_reached(temp)?;
        let vector = match self.plan.kinds.of(temp) {
            Kind::Uniform if let Op::Const(bits) = inst.op => self.splat(lanes, bits)?,
            Kind::Uniform if self.nest.is_invariant(temp, self.counted().id) => {
                self.in_setup(|this| this.op(VectorOp::Broadcast, lanes, &[temp]))?
            }
            Kind::Uniform => self.op(VectorOp::Broadcast, lanes, &[self.scalar(temp)])?,
            Kind::Linear(slope) => self.ramp(temp, slope, lanes)?,
            Kind::Varying => self.compute(temp, &inst, lanes)?,
        };
        self.trip.vectors.insert(temp, vector);
        Ok(vector)
    }

    pub fn ramp(&mut self, temp: Temp, slope: i64, lanes: Lanes) -> Refusable<Temp> {
        let (trips, step) = match self.is_mirrored {
            true => (self.count() - 1, -slope),
            false => (0, slope),
        };
        let first = self.first_lane(temp, slope);
        let first = self
            .builder
            .binary_with(BinaryOp::Add, first, trips * slope);
        let first = self.op(VectorOp::Broadcast, lanes, &[first])?;
        let steps = self.op(VectorOp::Series(Series::ramp(0, step)), lanes, &[])?;
        self.binary(BinaryOp::Add, lanes, first, steps)
    }

    fn range(&mut self, temp: Temp) -> Range {
        let temp = self.plan.region.resolve(temp);
        let inst = self.builder.graph[temp];
        if self.plan.kinds.of(temp) != Kind::Varying || inst.ty != Type::Int {
            return self.builder.range(temp);
        }
        if let Some(&known) = self.trip.ranges.get(&temp) {
            return known;
        }
        let arms = self.plan.region.choice(self.builder.graph, self.nest, temp);
        let range = match (inst.op, arms) {
            (_, Some((_, arms))) => arms
                .iter()
                .map(|arm| self.range(arm.1))
                .reduce(Range::union),
            (Op::Select(_), _) => Some(self.range(inst.args[2]).union(self.range(inst.args[3]))),
            (Op::Binary(op), _) => Range::binary(
                op,
                inst.ty,
                self.range(inst.args[0]),
                self.range(inst.args[1]),
            ),
            (Op::Unary(UnaryOp::Abs), _) => {
                let Range { min, max } = self.range(inst.args[0]);
                (min > i32::MIN.into()).then(|| Range::new(0, max.max(-min)))
            }
            _ => None,
        };
        let range = range.unwrap_or_else(|| self.builder.range(temp));
        self.trip.ranges.insert(temp, range);
        range
    }

    pub fn fits(&mut self, temp: Temp, width: Width) -> bool {
        self.range(temp).is_within(Range::of_width(width))
    }

    /// The lanes, signed if possible, in which these values are whole.
    pub fn exact_lanes(&mut self, temps: &[Temp]) -> Refusable<Lanes> {
        let lanes = self.lanes(self.builder.graph[temps[0]].ty)?;
        let widths = match lanes.width {
            Width::I8 => [Width::I8, Width::U8],
            Width::I16 => [Width::I16, Width::U16],
            _ => return Ok(lanes),
        };
        let mut fitting = widths
            .into_iter()
            .filter(|&width| temps.iter().all(|&temp| self.fits(temp, width)));
        fitting
            .next()
            .map(|width| lanes.of(width))
            .ok_or(NO_INSTRUCTION)
    }

    fn compute(&mut self, temp: Temp, inst: &Inst, lanes: Lanes) -> Refusable<Temp> {
        match (inst.op, inst.args) {
            (Op::LdVar(_), _) => self.merge(temp, lanes),
            (Op::Unary(op), &[a]) => self.unary(op, lanes, a),
            (Op::Binary(op), &[a, b]) if op.is_shift() => self.shift(op, lanes, a, b),
            (Op::Binary(op @ (BinaryOp::Div | BinaryOp::Rem)), &[a, b]) if inst.ty.is_integer() => {
                let quotient = self.divide(lanes, a, b)?;
                if op == BinaryOp::Div {
                    return Ok(quotient);
                }
                let (a, b) = (self.vector(a)?, self.vector(b)?);
                let multiple = self.binary(BinaryOp::Mul, lanes, quotient, b)?;
                self.binary(BinaryOp::Sub, lanes, a, multiple)
            }
            (Op::Binary(op), &[a, b]) => {
                let is_ordering = matches!(op, BinaryOp::Min | BinaryOp::Max);
                let lanes = if is_ordering {
                    if inst.ty.is_floating() {
                        let passing = self.passing(temp)?;
                        self.leave_at_nan(a, passing)?;
                        self.leave_at_nan(b, passing)?;
                    }
                    self.exact_lanes(&[a, b])?
                } else {
                    lanes
                };
                let (a, b) = (self.vector(a)?, self.vector(b)?);
                self.binary(op, lanes, a, b)
            }
            (Op::MulAdd, &[a, b, c]) => {
                let operands = [self.vector(a)?, self.vector(b)?, self.vector(c)?];
                self.op(VectorOp::MulAdd, lanes, &operands)
            }
            (Op::Convert, &[a]) => self.convert(temp, lanes, a),
            (Op::Reinterpret, &[a]) => {
                self.lanes(self.builder.graph[a].ty)?;
                self.vector(a)
            }
            (Op::Test(test), args) => {
                let mask = self.mask(When::Holds(Condition::new(test, args, true)))?;
                let (one, zero) = (self.splat(lanes, 1)?, self.splat(lanes, 0)?);
                self.blend(mask, lanes, one, zero)
            }
            (Op::Select(cond), &[a, b, yes, no]) => {
                let mask = self.mask(When::Holds(Condition::compare(a, cond, b)))?;
                let (yes, no) = (self.vector(yes)?, self.vector(no)?);
                self.blend(mask, lanes, yes, no)
            }
            (Op::Load(_), _) => Err(TOO_EARLY),
            _ => Err(NO_INSTRUCTION),
        }
    }

    fn merge(&mut self, temp: Temp, lanes: Lanes) -> Refusable<Temp> {
        let Some((block, arms)) = self.plan.region.choice(self.builder.graph, self.nest, temp)
        else {
            return self.results_so_far(temp, lanes);
        };
        let mentions = |&value: &Temp| arms.iter().filter(|arm| arm.1 == value).count();
        let usual = arms
            .iter()
            .map(|arm| arm.1)
            .max_by_key(mentions)
            .ok_or(NO_INSTRUCTION)?;
        let mut merged = self.vector(usual)?;
        for &(pred, value) in arms.iter().filter(|arm| arm.1 != usual) {
            let (value, mask) = (self.vector(value)?, self.mask(When::Edge(pred, block))?);
            merged = self.blend(mask, lanes, value, merged)?;
        }
        Ok(merged)
    }

    fn unary(&mut self, op: UnaryOp, lanes: Lanes, a: Temp) -> Refusable<Temp> {
        let kept = match op {
            UnaryOp::ToByte => 8,
            UnaryOp::ToShort | UnaryOp::ToChar => 16,
            UnaryOp::Abs if self.exact_lanes(&[a])? != lanes => return self.vector(a),
            UnaryOp::LeadingZeros
            | UnaryOp::TrailingZeros
            | UnaryOp::BitCount
            | UnaryOp::ReverseBytes => return Err(NO_INSTRUCTION),
            _ => {
                let a = self.vector(a)?;
                return self.op(VectorOp::Unary(op), lanes, &[a]);
            }
        };
        let (a, dropped) = (self.vector(a)?, 8 * i64::from(lanes.width.bytes()) - kept);
        match op {
            _ if dropped <= 0 => Ok(a),
            UnaryOp::ToChar => self.binary_with(BinaryOp::And, lanes, a, 0xffff),
            _ => {
                let raised = self.binary_with(BinaryOp::Shl, lanes, a, dropped)?;
                self.binary_with(BinaryOp::Shr, lanes, raised, dropped)
            }
        }
    }

    fn shift(&mut self, op: BinaryOp, lanes: Lanes, value: Temp, count: Temp) -> Refusable<Temp> {
        let (vector, is_narrow) = (self.vector(value)?, lanes.width.bytes() < 4);
        let last_bit = if lanes.width == Width::I64 { 63 } else { 31 };
        let Some(count) = self.builder.graph.constant_bits(count) else {
            let (counts, ints) = (self.vector(count)?, self.lanes(Type::Int)?);
            let mut counts = self.binary_with(BinaryOp::And, ints, counts, last_bit)?;
            if ints != lanes {
                counts = self.op(VectorOp::Convert(ints.width), lanes, &[counts])?;
            }
            return self.op(VectorOp::Shift(op), lanes, &[vector, counts]);
        };
        let count = count & last_bit;
        match op {
            BinaryOp::Shr => {
                let lanes = self.exact_lanes(&[value])?;
                self.binary_with(op, lanes, vector, count)
            }
            BinaryOp::Ushr
                if is_narrow && lanes.width == Width::I16 && self.fits(value, Width::U16) =>
            {
                self.binary_with(op, lanes.of(Width::U16), vector, count)
            }
            BinaryOp::RotateLeft
                if !is_narrow && !self.supports(Op::Vector(VectorOp::Binary(op), lanes)) =>
            {
                let high = self.binary_with(BinaryOp::Shl, lanes, vector, count)?;
                let low = self.binary_with(BinaryOp::Ushr, lanes, vector, -count & last_bit)?;
                self.binary(BinaryOp::Or, lanes, high, low)
            }
            BinaryOp::Ushr | BinaryOp::RotateLeft if is_narrow => Err(NO_INSTRUCTION),
            _ => self.binary_with(op, lanes, vector, count),
        }
    }

    /// A power of two takes shifts. Any other quotient of `Int`s is exact in `Double`s.
    fn divide(&mut self, lanes: Lanes, a: Temp, b: Temp) -> Refusable<Temp> {
        let (dividend, bits) = (self.vector(a)?, 8 * i64::from(lanes.width.bytes()));
        let power = self
            .builder
            .graph
            .constant_bits(b)
            .filter(|&b| b > 1 && b.count_ones() == 1);
        if let Some(power) = power.filter(|&power| i64::from(power.ilog2()) < bits - 1) {
            let exact = self.exact_lanes(&[a])?;
            let sign = self.binary_with(BinaryOp::Shr, lanes, dividend, bits - 1)?;
            let bias = self.binary_with(
                BinaryOp::And,
                lanes,
                sign,
                if exact == lanes { power - 1 } else { 0 },
            )?;
            let biased = self.binary(BinaryOp::Add, lanes, dividend, bias)?;
            return self.binary_with(BinaryOp::Shr, exact, biased, power.ilog2().into());
        }
        let reals = self
            .lanes(Type::Double)
            .ok()
            .filter(|_| lanes.width == Width::I32);
        let (reals, divisor) = (reals.ok_or(NO_INSTRUCTION)?, self.vector(b)?);
        let [a, b] = [dividend, divisor]
            .map(|whole| self.op(VectorOp::Convert(Width::I32), reals, &[whole]));
        let quotient = self.binary(BinaryOp::Div, reals, a?, b?)?;
        self.cost += self.count() as f32;
        self.op(VectorOp::Convert(Width::F64), lanes, &[quotient])
    }

    fn convert(&mut self, temp: Temp, lanes: Lanes, a: Temp) -> Refusable<Temp> {
        let from = self.lanes(self.builder.graph[a].ty)?.width;
        let a = self.vector(a)?;
        let converted = self.op(VectorOp::Convert(from), lanes, &[a])?;
        if from.ty().is_floating() && lanes.width.ty().is_integer() {
            // The machine gives the least integer where Java saturates.
            let least = self.splat(lanes, Range::of_width(lanes.width).min)?;
            let unusual = self.compare(Cond::Eq, lanes, [converted, least])?;
            let passing = self.passing(temp)?;
            self.leave(unusual, passing)?;
        }
        Ok(converted)
    }

    /// The lanes that compute a value.
    fn passing(&mut self, temp: Temp) -> Refusable<Option<Mask>> {
        self.mask(When::Block(self.nest.homes[temp].ok_or(NO_INSTRUCTION)?))
    }

    /// Only the scalar loop knows what a NaN does to a minimum or a maximum.
    pub fn leave_at_nan(&mut self, operand: Temp, among: Option<Mask>) -> Refusable<()> {
        let inst = self.builder.graph[operand];
        let is_number = match inst.op {
            Op::Const(bits) => arith::holds(Cond::Eq, inst.ty, bits, bits),
            Op::Binary(BinaryOp::Min | BinaryOp::Max) if !self.plan.kinds.is_uniform(operand) => {
                true
            }
            _ => !inst.ty.is_floating(),
        };
        if is_number {
            return Ok(());
        }
        let (lanes, vector) = (self.lanes(inst.ty)?, self.vector(operand)?);
        let unordered = self.compare(Cond::Ne, lanes, [vector; 2])?;
        self.leave(unordered, among)
    }
}
