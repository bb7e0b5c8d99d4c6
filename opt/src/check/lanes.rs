//! What the vector operations give, for the evaluator.

use smallvec::SmallVec;

use crate::arith;
use crate::ir::{Lanes, Op, Type, VectorOp, Width};

/// A scalar, or the lanes of a vector. No lanes stand for the all-zero vector.
pub(super) type Value = SmallVec<[i64; 1]>;

pub(super) struct Operand {
    pub ty: Type,
    pub value: Value,
}

impl Operand {
    /// A scalar counts as being in every lane.
    pub fn lane(&self, lane: usize) -> i64 {
        let place = if self.ty == Type::Vector { lane } else { 0 };
        self.value.get(place).copied().unwrap_or(0)
    }

    /// Whether, as a mask, it picks a lane.
    pub fn picks(&self, lane: usize) -> bool {
        match self.ty {
            Type::Vector => self.lane(lane) != 0,
            _ => self.lane(0) >> lane & 1 != 0,
        }
    }
}

/// `None` if the operation means nothing for these lanes.
pub(super) fn apply(op: VectorOp, lanes: Lanes, result: Type, args: &[Operand]) -> Option<Value> {
    let (Lanes { width, count }, ty) = (lanes, lanes.width.ty());
    let each = 0..usize::from(count);
    let read = |arg: usize, lane| arith::narrow(width, args[arg].lane(lane));
    let one_lane = |lane: usize| {
        let bits = match op {
            VectorOp::Unary(op) => arith::apply(Op::Unary(op), ty, ty, &[read(0, lane)])?,
            VectorOp::Binary(op) | VectorOp::Shift(op) => {
                arith::apply(Op::Binary(op), ty, ty, &[read(0, lane), read(1, lane)])?
            }
            VectorOp::MulAdd => {
                arith::apply(Op::MulAdd, ty, ty, &[0, 1, 2].map(|arg| read(arg, lane)))?
            }
            VectorOp::Convert(from) => convert(from, width, args[0].lane(lane))?,
            VectorOp::Mask(cond) => {
                -i64::from(arith::holds(cond, ty, read(0, lane), read(1, lane)))
            }
            VectorOp::Blend => read(if args[0].picks(lane) { 1 } else { 2 }, lane),
            VectorOp::Shuffle => read(0, args[1].lane(lane) as usize % each.len()),
            VectorOp::Series(series) => series.values(count).nth(lane)?,
            VectorOp::DotPairs => return Some(read(0, lane) * read(1, lane)),
            _ => read(0, lane),
        };
        Some(arith::narrow(width, bits))
    };
    let values: Value = each.clone().map(one_lane).collect::<Option<_>>()?;
    let packed = |bits_each: u8| {
        let ones = (1_i64 << bits_each) - 1;
        let fields = values.iter().rev().map(|&lane| lane & ones);
        [fields.fold(0, |all, field| all << bits_each | field)].into()
    };
    let sum = |group: &[i64]| arith::canonical(Type::Int, group.iter().sum());
    Some(match op {
        VectorOp::Mask(_) if result == Type::Long => packed(1),
        VectorOp::Signs => packed(width.bytes()),
        VectorOp::DotPairs => values.chunks(2).map(sum).collect(),
        VectorOp::SumOctets => values.chunks(8).flat_map(|group| [sum(group), 0]).collect(),
        VectorOp::Reduce(op) => {
            let combine = |a, &b| arith::apply(Op::Binary(op), ty, ty, &[a, b]);
            [values[1..].iter().try_fold(values[0], combine)?].into()
        }
        VectorOp::Skew => [0].into(),
        _ => values,
    })
}

fn convert(from: Width, to: Width, bits: i64) -> Option<i64> {
    let bits = arith::narrow(from, bits);
    if !from.ty().is_floating() || to.ty().is_floating() {
        return arith::apply(Op::Convert, from.ty(), to.ty(), &[bits]);
    }
    let real = arith::apply(Op::Convert, from.ty(), Type::Double, &[bits])?;
    let (whole, least) = (
        f64::from_bits(real as u64).trunc(),
        -1 << (8 * to.bytes() - 1),
    );
    let fits = (least as f64..-(least as f64)).contains(&whole);
    Some(if fits { whole as i64 } else { least })
}
