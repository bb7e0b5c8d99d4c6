//! The ranges of integers: from their definitions, narrowed by the branches that led here.

use super::{Builder, Fact};
use crate::ir::{BinaryOp, Cond, Op, Temp, Type, UnaryOp, Width};

/// How many definitions deep a query looks.
const DEPTH: u32 = 4;

/// All integers from `min` to `max`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub min: i64,
    pub max: i64,
}

impl Range {
    pub const fn new(min: i64, max: i64) -> Range {
        Range { min, max }
    }

    pub fn of_type(ty: Type) -> Range {
        Range::of_width(if ty == Type::Int {
            Width::I32
        } else {
            Width::I64
        })
    }

    pub fn of_width(width: Width) -> Range {
        match width {
            Width::I8 => Range::new(i8::MIN.into(), i8::MAX.into()),
            Width::U8 => Range::new(0, u8::MAX.into()),
            Width::I16 => Range::new(i16::MIN.into(), i16::MAX.into()),
            Width::U16 => Range::new(0, u16::MAX.into()),
            Width::I32 => Range::new(i32::MIN.into(), i32::MAX.into()),
            _ => Range::new(i64::MIN, i64::MAX),
        }
    }

    pub fn union(self, other: Range) -> Range {
        Range::new(self.min.min(other.min), self.max.max(other.max))
    }

    /// The common part. Where there is none, the code cannot be reached and any range is true.
    pub fn intersect(self, other: Range) -> Range {
        let common = Range::new(self.min.max(other.min), self.max.min(other.max));
        if common.min <= common.max {
            common
        } else {
            self
        }
    }

    pub fn is_within(self, other: Range) -> bool {
        other.min <= self.min && self.max <= other.max
    }

    /// Whether `a cond b` for all values of the ranges, or for none.
    pub fn compare(cond: Cond, a: Range, b: Range) -> Option<bool> {
        match cond {
            Cond::Eq if a.max < b.min || b.max < a.min => Some(false),
            Cond::Eq => (a.min == a.max && a == b).then_some(true),
            Cond::Lt if a.max < b.min => Some(true),
            Cond::Lt => (a.min >= b.max).then_some(false),
            Cond::ULt if a.min >= 0 && b.min >= 0 => Range::compare(Cond::Lt, a, b),
            Cond::ULt => (a.max < 0 && b.min >= 0 || b == Range::new(0, 0)).then_some(false),
            Cond::Gt | Cond::UGt => Range::compare(cond.swapped(), b, a),
            _ => Range::compare(cond.negated(Type::Int), a, b).map(|holds| !holds),
        }
    }

    /// The range of `a op b` in type `ty`, if it is known and cannot wrap round.
    pub fn binary(op: BinaryOp, ty: Type, a: Range, b: Range) -> Option<Range> {
        use BinaryOp::*;
        let all = Range::of_type(ty);
        let corners = |apply: fn(i64, i64) -> Option<i64>, b: Range| {
            let low = [apply(a.min, b.min)?, apply(a.min, b.max)?];
            let high = [apply(a.max, b.min)?, apply(a.max, b.max)?];
            let values = low.into_iter().chain(high);
            Some(Range::new(values.clone().min()?, values.max()?))
        };
        let bits = if ty == Type::Int { 32 } else { 64 };
        let count = (b.min == b.max).then_some(b.min & (bits - 1));
        let range = match (op, count) {
            (Add, _) => corners(i64::checked_add, b)?,
            (Sub, _) => corners(i64::checked_sub, b)?,
            (Mul, _) => corners(i64::checked_mul, b)?,
            (Min, _) => Range::new(a.min.min(b.min), a.max.min(b.max)),
            (Max, _) => Range::new(a.min.max(b.min), a.max.max(b.max)),
            (Div, _) if b.min > 0 => corners(i64::checked_div, b)?,
            (Rem, _) => {
                let bound = b.max.max(b.min.checked_neg()?).max(1) - 1;
                Range::new(a.min.clamp(-bound, 0), a.max.clamp(0, bound))
            }
            (And, _) => Range::new(
                0,
                [a, b]
                    .iter()
                    .filter(|side| side.min >= 0)
                    .map(|side| side.max)
                    .min()?,
            ),
            (Or | Xor, _) if a.min >= 0 && b.min >= 0 => {
                Range::new(0, i64::MAX >> ((a.max | b.max).leading_zeros() - 1))
            }
            (Shl, Some(count @ ..63)) => {
                corners(i64::checked_mul, Range::new(1 << count, 1 << count))?
            }
            (Shr, Some(count)) => Range::new(a.min >> count, a.max >> count),
            (Ushr, Some(count)) if a.min >= 0 => Range::new(a.min >> count, a.max >> count),
            (Ushr, Some(count @ 1..)) => Range::new(0, all.max >> (count - 1)),
            (Shr | Ushr, None) if a.min >= 0 => Range::new(0, a.max),
            _ => return None,
        };
        range.is_within(all).then_some(range)
    }
}

impl Builder<'_, '_> {
    /// The range of an integer at this point.
    pub fn range(&self, temp: Temp) -> Range {
        self.range_within(temp, DEPTH, true)
    }

    /// The range of an integer wherever it is defined.
    pub(super) fn range_anywhere(&self, temp: Temp) -> Range {
        self.range_within(temp, DEPTH, false)
    }

    fn range_within(&self, temp: Temp, depth: u32, here: bool) -> Range {
        let inst = &self.graph[temp];
        if let Op::Const(bits) = inst.op {
            return Range::new(bits, bits);
        }
        let defined = match self.noted(temp) {
            Some(Fact::Range(range)) => Some(range),
            _ => self.defined_range(temp, depth, here),
        };
        let defined = defined.unwrap_or(Range::of_type(inst.ty));
        if here {
            self.learned_range(temp, defined)
        } else {
            defined
        }
    }

    fn defined_range(&self, temp: Temp, depth: u32, here: bool) -> Option<Range> {
        let inst = &self.graph[temp];
        let operand = |index: usize| {
            let operand = Some(inst.args[index]).filter(|&arg| self.graph[arg].ty.is_integer())?;
            Some(self.range_within(operand, depth.checked_sub(1)?, here))
        };
        match inst.op {
            Op::Length => Some(Range::new(0, i32::MAX.into())),
            Op::Test(_) => Some(Range::new(0, 1)),
            Op::Compare { .. } => Some(Range::new(-1, 1)),
            Op::Load(access) => Some(Range::of_width(access.width)),
            Op::Select(_) => Some(operand(2)?.union(operand(3)?)),
            Op::Convert => operand(0).filter(|range| range.is_within(Range::of_type(inst.ty))),
            Op::Binary(op) => Range::binary(op, inst.ty, operand(0)?, operand(1)?),
            Op::Unary(UnaryOp::ToByte) => Some(Range::of_width(Width::I8)),
            Op::Unary(UnaryOp::ToShort) => Some(Range::of_width(Width::I16)),
            Op::Unary(UnaryOp::ToChar) => Some(Range::of_width(Width::U16)),
            Op::Unary(UnaryOp::LeadingZeros | UnaryOp::TrailingZeros | UnaryOp::BitCount) => Some(
                Range::new(0, 32 * self.graph[inst.args[0]].ty.slots() as i64),
            ),
            Op::Unary(UnaryOp::Neg) => {
                Range::binary(BinaryOp::Sub, inst.ty, Range::new(0, 0), operand(0)?)
            }
            _ => None,
        }
    }
}
