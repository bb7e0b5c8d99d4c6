//! The folding rules.
//!
//! A rule gives a value that exists or that it emits, or it edits the instruction in place. What it
//! emits must be simpler than what it was given, which is why folding ends.

use smallvec::SmallVec;

use super::{Builder, Condition, Range};
use crate::arith;
use crate::ir::{Access, Alias, BinaryOp, Cond, Inst, Op, Temp, Test, Type, UnaryOp, Width};
use crate::vm::{ClassId, Constant};

impl<'a> Builder<'_, 'a> {
    /// The value that replaces `inst`, if there is one.
    pub(super) fn fold(&mut self, inst: &mut Inst<'a>) -> Option<Temp> {
        let &first = inst.args.first()?;
        if let Some(constant) = self.fold_constants(inst) {
            return Some(constant);
        }
        match inst.op {
            Op::Unary(op) => self.fold_unary(op, first),
            Op::Binary(op) if inst.ty.is_integer() => self.fold_integers(op, inst),
            Op::Binary(op) => self.fold_reals(op, inst),
            Op::Convert => self.fold_conversion(first, inst.ty),
            Op::Reinterpret => {
                (self.graph[first].op == Op::Reinterpret).then(|| self.graph[first].args[0])
            }
            Op::Test(test) => self.fold_test(test, inst),
            Op::Select(cond) => self.fold_select(cond, inst),
            Op::Cast { class, exact } => {
                let first = self.refined(first);
                let fact = self.ref_fact(first);
                let is_known =
                    fact.is_instance(class, self.vm) == Some(true) && (fact.is_exact || !exact);
                (fact.is_null || is_known).then_some(first)
            }
            Op::ClassOf => {
                let fact = self.ref_fact(self.refined(first));
                Some(
                    self.graph
                        .int(fact.class.filter(|_| fact.is_exact)?.0 as i32),
                )
            }
            Op::Mirror => {
                let class = ClassId(self.graph.constant_bits(first)? as u32);
                Some(self.graph.object(self.vm.mirror(class)?))
            }
            Op::Length => match self.graph[self.graph.uncast(first)] {
                Inst {
                    op: Op::NewArray { .. },
                    args,
                    ..
                } => Some(args[0]),
                Inst {
                    op: Op::Object(array),
                    ..
                } => Some(self.graph.int(self.vm.array_length(array)?)),
                _ => None,
            },
            Op::Load(access) => self.fold_load(access, inst),
            Op::Store { access, mark } => {
                self.simplify_store(access, mark, inst);
                None
            }
            _ => None,
        }
    }

    fn fold_constants(&mut self, inst: &Inst) -> Option<Temp> {
        let bits = inst.args.iter().map(|&arg| self.graph.constant_bits(arg));
        let bits: SmallVec<[i64; 4]> = bits.collect::<Option<_>>()?;
        let result = arith::apply(inst.op, self.graph[inst.args[0]].ty, inst.ty, &bits)?;
        // Which NaN comes out is for the machine to say.
        let is_nan = arith::holds(Cond::Ne, inst.ty, result, result);
        (!is_nan || inst.op == Op::Reinterpret).then(|| self.graph.constant(inst.ty, result))
    }

    /// The operands of `temp` if it is `a op constant`.
    pub fn with_constant(&self, temp: Temp, op: BinaryOp) -> Option<(Temp, i64)> {
        let inst = Some(&self.graph[temp]).filter(|inst| inst.op == Op::Binary(op))?;
        Some((inst.args[0], self.graph.constant_bits(inst.args[1])?))
    }

    /// The `Int` that a `Long` was converted from.
    pub(super) fn widened(&self, temp: Temp) -> Option<Temp> {
        let inst = Some(&self.graph[temp])
            .filter(|inst| inst.op == Op::Convert && inst.ty == Type::Long)?;
        Some(inst.args[0]).filter(|&narrow| self.graph[narrow].ty == Type::Int)
    }

    fn fold_unary(&mut self, op: UnaryOp, a: Temp) -> Option<Temp> {
        let operand = self.graph[a];
        let width = match op {
            UnaryOp::Neg => return (operand.op == Op::Unary(op)).then(|| operand.args[0]),
            UnaryOp::Abs => {
                return (operand.ty.is_integer() && self.range(a).min >= 0).then_some(a);
            }
            UnaryOp::ToByte => Width::I8,
            UnaryOp::ToShort => Width::I16,
            UnaryOp::ToChar => Width::U16,
            _ => return None,
        };
        if self.range(a).is_within(Range::of_width(width)) {
            return Some(a);
        }
        self.under_truncation(a, width)
            .map(|wide| self.unary(op, wide))
    }

    /// The operand of `value`, if `value` only changes bits that `width` drops.
    fn under_truncation(&self, value: Temp, width: Width) -> Option<Temp> {
        let kept = match self.graph[value].op {
            Op::Unary(UnaryOp::ToByte) => 0xff,
            Op::Unary(UnaryOp::ToShort | UnaryOp::ToChar) => 0xffff,
            _ => self.with_constant(value, BinaryOp::And)?.1,
        };
        (width.bytes() < 4 && kept.trailing_ones() >= 8 * u32::from(width.bytes()))
            .then(|| self.graph[value].args[0])
    }

    fn fold_integers(&mut self, op: BinaryOp, inst: &mut Inst<'a>) -> Option<Temp> {
        use BinaryOp::*;
        let (mut a, mut b) = (inst.args[0], inst.args[1]);
        let rank = |temp: Temp| (self.graph[temp].op.is_constant(), temp);
        if op.is_commutative() && rank(a) > rank(b) {
            (a, b) = (b, a);
            inst.args = self.graph.list(&[a, b]);
        }
        if let Some(constant) = self.graph.constant_bits(b) {
            return self.fold_with_constant(op, a, constant);
        }
        let (left, right) = (self.graph[a], self.graph[b]);
        match op {
            Sub | Xor if a == b => Some(self.graph.constant(inst.ty, 0)),
            And | Or | Min | Max if a == b => Some(a),
            Sub if left.op == Op::Const(0) => Some(self.unary(UnaryOp::Neg, b)),
            Sub if left.op == Op::Binary(Add) && left.args[0] == b => Some(left.args[1]),
            Sub if left.op == Op::Binary(Add) && left.args[1] == b => Some(left.args[0]),
            Add if right.op == Op::Unary(UnaryOp::Neg) => Some(self.binary(Sub, a, right.args[0])),
            Min | Max => {
                let is_less = Range::compare(Cond::Le, self.range(a), self.range(b))?;
                Some(if is_less == (op == Min) { a } else { b })
            }
            Or | Xor | Add => self
                .fold_rotation(a, b)
                .or_else(|| self.fold_rotation(b, a)),
            Shl | Shr | Ushr | RotateLeft => {
                let (count, mask) = self.with_constant(b, And)?;
                (!mask & (bit_width(inst.ty) - 1) == 0).then(|| self.binary(op, a, count))
            }
            _ => None,
        }
    }

    fn fold_rotation(&mut self, a: Temp, b: Temp) -> Option<Temp> {
        let (value, left) = self.with_constant(a, BinaryOp::Shl)?;
        let (other, right) = self.with_constant(b, BinaryOp::Ushr)?;
        let bits = bit_width(self.graph[a].ty);
        (value == other && (1..bits).contains(&left) && left + right == bits)
            .then(|| self.binary_with(BinaryOp::RotateLeft, value, left))
    }

    fn fold_with_constant(&mut self, op: BinaryOp, a: Temp, constant: i64) -> Option<Temp> {
        use BinaryOp::*;
        let ty = self.graph[a].ty;
        let last_bit = bit_width(ty) - 1;
        let log =
            (constant > 0 && constant.count_ones() == 1).then(|| constant.trailing_zeros().into());
        match (op, constant) {
            (Add | Sub | Or | Xor | Shl | Shr | Ushr | RotateLeft, 0)
            | (Mul | Div, 1)
            | (And, -1) => Some(a),
            (Mul | And, 0) | (Rem, 1 | -1) => Some(self.graph.constant(ty, 0)),
            (Or, -1) => Some(self.graph.constant(ty, -1)),
            (Mul | Div, -1) => Some(self.unary(UnaryOp::Neg, a)),
            (Sub, _) => Some(self.binary_with(Add, a, constant.wrapping_neg())),
            _ if op.is_shift() && constant & last_bit != constant => {
                Some(self.binary_with(op, a, constant & last_bit))
            }
            (Add | Mul | And | Or | Xor, _)
                if let Some((inner, first)) = self.with_constant(a, op) =>
            {
                let both = arith::apply(Op::Binary(op), ty, ty, &[first, constant])?;
                Some(self.binary_with(op, inner, both))
            }
            (Shl | Shr | Ushr, _)
                if let Some((inner, first @ 0..64)) = self.with_constant(a, op) =>
            {
                (first + constant <= last_bit)
                    .then(|| self.binary_with(op, inner, first + constant))
            }
            (Add, _) if self.graph[a].op == Op::Binary(Sub) => {
                let &[first, inner] = self.graph[a].args else {
                    return None;
                };
                let both = self
                    .graph
                    .constant(ty, self.graph.constant_bits(first)?.wrapping_add(constant));
                Some(self.binary(Sub, both, inner))
            }
            (And, 0..=0x7fff_ffff) if let Some(narrow) = self.widened(a) => {
                let masked = self.binary_with(And, narrow, constant);
                Some(self.convert(masked, ty))
            }
            (And, 1..) if constant & constant.wrapping_add(1) == 0 => self
                .range(a)
                .is_within(Range::new(0, constant))
                .then_some(a),
            (Mul, _) => log.map(|log| self.binary_with(Shl, a, log)),
            (Div, _) if self.range(a).min >= 0 => log.map(|log| self.binary_with(Shr, a, log)),
            (Rem, _) if self.range(a).min >= 0 => {
                log.map(|_| self.binary_with(And, a, constant - 1))
            }
            (Min | Max, _) => {
                let is_less =
                    Range::compare(Cond::Le, self.range(a), Range::new(constant, constant))?;
                Some(if is_less == (op == Min) {
                    a
                } else {
                    self.graph.constant(ty, constant)
                })
            }
            _ => None,
        }
    }

    /// Doubling is an addition, and division by a power of two is multiplication by its exact
    /// reciprocal.
    fn fold_reals(&mut self, op: BinaryOp, inst: &Inst) -> Option<Temp> {
        let two = Op::Const(arith::real_bits(inst.ty, 2.0));
        let place_of_two = inst.args.iter().position(|&arg| self.graph[arg].op == two);
        if let (BinaryOp::Mul, Some(place)) = (op, place_of_two) {
            let other = inst.args[1 - place];
            return Some(self.binary(BinaryOp::Add, other, other));
        }
        let bits = self
            .graph
            .constant_bits(inst.args[1])
            .filter(|_| op == BinaryOp::Div)?;
        let wide = arith::apply(Op::Convert, inst.ty, Type::Double, &[bits])?;
        let divisor = f64::from_bits(wide as u64);
        let is_power = wide << 12 == 0 && (1e-30..1e30).contains(&divisor.abs());
        let reciprocal = is_power.then(|| arith::real_bits(inst.ty, 1.0 / divisor))?;
        Some(self.binary_with(BinaryOp::Mul, inst.args[0], reciprocal))
    }

    fn fold_conversion(&mut self, a: Temp, to: Type) -> Option<Temp> {
        let operand = Some(self.graph[a]).filter(|operand| operand.op == Op::Convert)?;
        let original = operand.args[0];
        let is_exact = self.graph[original].ty == Type::Int && operand.ty != Type::Float;
        is_exact.then(|| self.convert(original, to))
    }

    fn fold_test(&mut self, test: Test, inst: &Inst) -> Option<Temp> {
        let given = Condition::new(test, inst.args, true);
        let condition = self.simplest(given);
        match self.decide(condition) {
            Some(verdict) => Some(self.graph.int(verdict.holds.into())),
            None => (condition != given).then(|| self.truth(condition)),
        }
    }

    fn fold_select(&mut self, cond: Cond, inst: &mut Inst<'a>) -> Option<Temp> {
        let &[a, b, yes, no] = inst.args else {
            return None;
        };
        let condition = self.simplest(Condition::compare(a, cond, b));
        if let Some(holds) = self
            .decide(condition)
            .map(|verdict| verdict.holds)
            .or((yes == no).then_some(true))
        {
            return Some(if holds { yes } else { no });
        }
        match (inst.ty, self.graph[yes].op, self.graph[no].op) {
            (Type::Int, Op::Const(1), Op::Const(0)) => return Some(self.truth(condition)),
            (Type::Int, Op::Const(0), Op::Const(1)) => {
                return Some(self.truth(condition.negated()));
            }
            _ => {}
        }
        for (sum, other, adds) in [(yes, no, condition), (no, yes, condition.negated())] {
            if self.with_constant(sum, BinaryOp::Add) == Some((other, 1)) && inst.ty == Type::Int {
                let one = self.truth(adds);
                return Some(self.binary(BinaryOp::Add, other, one));
            }
        }
        let (a, cond, b) = condition.as_comparison(self.graph[condition.args()[0]].ty)?;
        let extreme = match cond {
            Cond::Lt | Cond::Le => Some([BinaryOp::Min, BinaryOp::Max]),
            Cond::Gt | Cond::Ge => Some([BinaryOp::Max, BinaryOp::Min]),
            _ => None,
        };
        let arms = [(yes, no), (no, yes)]
            .iter()
            .position(|&arms| arms == (a, b));
        if let (Some(ops), Some(arms), true) = (extreme, arms, inst.ty.is_integer()) {
            return Some(self.binary(ops[arms], a, b));
        }
        (inst.op, inst.args) = (Op::Select(cond), self.graph.list(&[a, b, yes, no]));
        None
    }

    fn fold_load(&mut self, access: Access, inst: &Inst) -> Option<Temp> {
        let base = &self.graph[self.graph.uncast(inst.args[0])];
        if matches!(base.op, Op::Box { field, .. } if field == access) {
            return Some(base.args[0]);
        }
        let (value, is_stable) = match (access.alias, base.op, base.ty) {
            (Alias::Field(field), Op::Const(_), Type::Long) => (
                self.vm.constant_field(None, field)?,
                self.vm.field(field).is_stable,
            ),
            (Alias::Field(field), Op::Object(object), _) => {
                // A constant may reach a load of another class's field in code that never runs.
                let info = self.vm.field(field);
                self.vm
                    .class_of(object)
                    .filter(|&class| self.vm.is_subtype(class, info.class))?;
                (self.vm.constant_field(Some(object), field)?, info.is_stable)
            }
            (Alias::Element(_), Op::Object(array), _)
                if self.graph.stable_arrays.contains(&array) =>
            {
                let class = self.vm.class(self.vm.class_of(array)?);
                let is_plain = class
                    .element
                    .is_some_and(|width| self.element_access(width).alias == access.alias)
                    && Access {
                        width: access.width,
                        ..self.element_access(access.width)
                    } == access;
                let index = self
                    .graph
                    .constant_bits(inst.args[1])
                    .filter(|_| is_plain)?;
                let element = self.vm.array_element(array, index.try_into().ok()?);
                let is_nested = class
                    .element_class
                    .is_some_and(|inner| self.vm.class(inner).element.is_some());
                (
                    element.filter(|element| !matches!(element, Constant::Bits(_, 0)))?,
                    is_nested,
                )
            }
            _ => return None,
        };
        if let (Constant::Object(object), true) = (value, is_stable) {
            let class = self.vm.class_of(object);
            self.graph.stable_arrays.extend(
                class
                    .and_then(|class| self.vm.class(class).element)
                    .map(|_| object),
            );
        }
        let value = self.constant(value);
        (self.graph[value].ty == inst.ty).then(|| self.narrow(access.width, value))
    }

    fn simplify_store(&mut self, access: Access, mark: bool, inst: &mut Inst<'a>) {
        let &[base, index, value] = inst.args else {
            return;
        };
        if mark && self.graph[value].op == Op::Const(0) {
            inst.op = Op::Store {
                access,
                mark: false,
            };
        }
        if let Some(wide) = self.under_truncation(value, access.width) {
            inst.args = self.graph.list(&[base, index, wide]);
        }
    }
}

fn bit_width(ty: Type) -> i64 {
    32 * ty.slots() as i64
}
