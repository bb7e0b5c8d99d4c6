//! `reduce`: strength reduction. It runs last, since its results hide what they compute.
//!
//! - Division and remainder by a constant become a multiplication by its reciprocal, scaled to an
//!   integer (Granlund and Montgomery).
//! - A remainder is computed from the quotient, if that is needed too.
//! - A constant that is added to an index moves into the access's offset.
//! - A short copy is one load and one store under a mask, where the machine has those.

use rustc_hash::FxHashSet;

use crate::build::{Builder, Replay, Rewriter};
use crate::ir::{Access, Alias, BinaryOp, Cond, Inst, Lanes, Op, Temp, Type, UnaryOp, Width};
use crate::{Action, Needs, Session, decide};

pub const REDUCE: Action = Action::new(
    "reduce",
    "Divides by constants with multiplications, and folds constants into addresses",
    Needs::Any,
    run,
);

struct Reducer {
    /// The operands of the integer divisions.
    divisions: FxHashSet<[Temp; 2]>,
}

fn run(session: &mut Session) -> bool {
    let graph = &*session.graph;
    let insts = graph.block_ids().flat_map(|block| &graph[block].body);
    let divisions = insts
        .map(|&temp| &graph[temp])
        .filter(|inst| inst.op == Op::Binary(BinaryOp::Div) && inst.ty.is_integer());
    let divisions = divisions.map(|inst| [inst.args[0], inst.args[1]]).collect();
    Replay::new(session.graph, session.vm).run(&mut Reducer { divisions })
}

impl<'a> Rewriter<'a> for Reducer {
    fn rewrite(
        &mut self,
        replay: &mut Replay<'_, 'a>,
        temp: Temp,
        mut inst: Inst<'a>,
    ) -> Option<Temp> {
        let builder = &mut replay.builder;
        if let Op::Binary(op @ (BinaryOp::Div | BinaryOp::Rem)) = inst.op
            && let Some(divisor) = builder.graph.constant_bits(inst.args[1])
            && inst.ty.is_integer()
            && divisor
                .checked_abs()
                .is_some_and(|size| (2..1 << (32 * inst.ty.slots() - 2)).contains(&size))
        {
            decide!(
                builder,
                inst.position,
                "strength reduced",
                "{temp} divides by the constant {divisor}"
            );
            let quotient = divide(builder, inst.args[0], divisor.abs());
            return Some(match op {
                BinaryOp::Div if divisor < 0 => builder.unary(UnaryOp::Neg, quotient),
                BinaryOp::Div => quotient,
                _ => remainder(builder, inst.args[0], quotient, divisor.abs()),
            });
        }
        if inst.op == Op::Binary(BinaryOp::Rem)
            && let &[dividend, divisor] = inst.args
            && self.divisions.contains(&[dividend, divisor])
        {
            decide!(
                builder,
                inst.position,
                "strength reduced",
                "{temp} follows from a quotient"
            );
            let op = Op::Binary(BinaryOp::Div);
            let quotient = builder.emit(Inst { op, ..inst });
            let multiple = builder.binary(BinaryOp::Mul, quotient, divisor);
            return Some(builder.binary(BinaryOp::Sub, dividend, multiple));
        }
        if let Op::Copy(width) = inst.op
            && builder
                .vm
                .layout()
                .vectors
                .is_some_and(|vectors| vectors.has_bit_masks)
        {
            decide!(
                builder,
                inst.position,
                "strength reduced",
                "a short copy needs no call"
            );
            copy(builder, width, inst);
            return Some(builder.graph.dead());
        }
        if let Op::Load(access)
        | Op::Store { access, .. }
        | Op::LoadLanes { access, .. }
        | Op::StoreLanes { access, .. } = &mut inst.op
            && matches!(access.alias, Alias::Element(_))
        {
            let mut args = inst.args.to_vec();
            let index = constant_last(builder, args[1]).unwrap_or(args[1]);
            args[1] = fold_offset(builder, access, index).unwrap_or(index);
            if args != inst.args {
                inst.args = builder.graph.list(&args);
                replay.changed = true;
            }
        }
        replay.keep(temp, inst)
    }
}

fn copy<'a>(builder: &mut Builder<'_, 'a>, width: Width, inst: Inst<'a>) {
    const SHORT_BYTES: u8 = 32;
    let &[source, from, target, to, length] = inst.args else {
        unreachable!("a copy has five operands");
    };
    let count = SHORT_BYTES / width.bytes();
    // References need a first and a last, to mark the cards by.
    let least = i64::from(width == Width::Ref);
    let more = builder.binary_with(BinaryOp::Sub, length, least);
    let is_short = builder.compare_with(more, Cond::ULe, i64::from(count) - least);
    let ways = builder.branch(is_short, 0.7);
    if let Some(short) = ways[0] {
        builder.block = short;
        let mut access = builder.element_access(width);
        if width == Width::Ref {
            (access.width, access.alias) = (Width::I32, Alias::Raw);
        }
        let (lanes, masked) = (
            Lanes {
                width: access.width,
                count,
            },
            true,
        );
        let (here, mask) = (
            builder.op(Op::Anchor, Type::Proof, &[]),
            builder.low_bits(length),
        );
        let load = Op::LoadLanes {
            access,
            lanes,
            masked,
        };
        let elements = builder.proven(load, Type::Vector, &[source, from, mask], here);
        let ends = (width == Width::Ref).then(|| [builder.graph.int(0), more]);
        let ends = ends.map(|ends| ends.map(|end| builder.load_from(width, source, [from, end])));
        let store = Op::StoreLanes {
            access,
            lanes,
            masked,
        };
        builder.proven(store, Type::Void, &[target, to, elements, mask], here);
        for (value, end) in ends.into_iter().flatten().zip([builder.graph.int(0), more]) {
            builder.store_to(width, target, [to, end], value);
        }
    }
    if let Some(long) = ways[1] {
        builder.block = long;
        builder.emit(inst);
    }
    builder.join(&ways.into_iter().flatten().collect::<Vec<_>>());
}

fn remainder(builder: &mut Builder, dividend: Temp, quotient: Temp, divisor: i64) -> Temp {
    if divisor.count_ones() == 1 && builder.range(dividend).min >= 0 {
        return builder.binary_with(BinaryOp::And, dividend, divisor - 1);
    }
    let multiple = builder.binary_with(BinaryOp::Mul, quotient, divisor);
    builder.binary(BinaryOp::Sub, dividend, multiple)
}

/// The multiplier and the shift for which `n * multiplier >> (bits + shift)` is `n / divisor`
/// rounded down, for all signed `n` of `bits` bits.
fn reciprocal(divisor: i64, bits: u32) -> (u128, u32) {
    let divisor = divisor as u128;
    let candidates = (0..bits).map(|shift| ((1 << (bits + shift)) / divisor + 1, shift));
    let is_exact = |&(multiplier, shift): &(u128, u32)| {
        multiplier * divisor - (1 << (bits + shift)) <= 2 << shift
    };
    candidates
        .into_iter()
        .find(is_exact)
        .expect("the shift that is the divisor's logarithm always fits")
}

fn divide(builder: &mut Builder, dividend: Temp, divisor: i64) -> Temp {
    use BinaryOp::*;
    let ty = builder.graph[dividend].ty;
    let bits = 32 * ty.slots() as u32;
    let sign = match builder.range(dividend).min >= 0 {
        true => builder.graph.constant(ty, 0),
        // Halving needs only the top bit.
        false if divisor == 2 => dividend,
        false => builder.binary_with(Shr, dividend, (bits - 1).into()),
    };
    if divisor.count_ones() == 1 {
        let bias = builder.binary_with(Ushr, sign, (bits - divisor.ilog2()).into());
        let biased = builder.binary(Add, dividend, bias);
        return builder.binary_with(Shr, biased, divisor.ilog2().into());
    }
    let (multiplier, shift) = reciprocal(divisor, bits);
    let floor = if ty == Type::Int {
        let wide = builder.convert(dividend, Type::Long);
        let product = builder.binary_with(Mul, wide, multiplier as i64);
        let floor = builder.binary_with(Shr, product, (bits + shift).into());
        builder.convert(floor, Type::Int)
    } else {
        let mut high = builder.binary_with(MulHigh, dividend, multiplier as i64);
        if (multiplier as i64) < 0 {
            high = builder.binary(Add, high, dividend);
        }
        builder.binary_with(Shr, high, shift.into())
    };
    builder.binary(Sub, floor, sign)
}

/// Turns `a - (i + 1)` into `(a - i) - 1` and the like, which the copies of an unrolled body share.
fn constant_last(builder: &mut Builder, index: Temp) -> Option<Temp> {
    use BinaryOp::*;
    let (Op::Binary(op), &[a, b]) = (builder.graph[index].op, builder.graph[index].args) else {
        return None;
    };
    let split = |temp| builder.with_constant(temp, Add).unwrap_or((temp, 0));
    let ((left, first), (right, second)) = (split(a), split(b));
    let constant = match (op, builder.graph.constant_bits(b)) {
        (Add, None) => first.wrapping_add(second),
        (Add, Some(last)) => {
            let rest = constant_last(builder, a)?;
            return Some(builder.binary_with(Add, rest, last));
        }
        (Sub, _) => first.wrapping_sub(second),
        (Mul, Some(factor)) => first.wrapping_mul(factor),
        (Shl, Some(count @ 0..16)) => first << count,
        _ => return None,
    };
    ((left, right) != (a, b)).then(|| {
        let rest = builder.binary(op, left, right);
        builder.binary_with(Add, rest, constant)
    })
}

/// The index without its constant, which is added to the offset.
fn fold_offset(builder: &mut Builder, access: &mut Access, index: Temp) -> Option<Temp> {
    let (rest, constant) = builder.with_constant(index, BinaryOp::Add)?;
    if constant.unsigned_abs() > 1 << 20 {
        return None;
    }
    // The sum is a valid index, so it can only have wrapped round from far below zero.
    let lowest = builder.range(rest).min;
    if builder.graph[rest].ty == Type::Int && constant < 0 && lowest + constant < i32::MIN.into() {
        return None;
    }
    access.offset = access
        .offset
        .checked_add(constant as i32 * i32::from(access.scale))?;
    Some(if lowest >= 0 || constant < 0 {
        rest
    } else {
        builder.convert(rest, Type::Long)
    })
}
