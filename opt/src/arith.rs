//! What the pure operations give on constants, for the folder and the evaluator.
//!
//! Values are bits, as in [`Op::Const`].

use std::cmp::Ordering;

use crate::ir::{BinaryOp, Cond, Op, Test, Type, UnaryOp, Width};

/// The result of `op` on `args`, whose first has type `from`. `None` if it is not arithmetic, or
/// divides by zero.
pub fn apply(op: Op, from: Type, to: Type, args: &[i64]) -> Option<i64> {
    let bits = match (op, args) {
        (Op::Unary(op), &[a]) => unary(op, from, a),
        (Op::Binary(op), &[a, b]) => binary(op, from, a, b)?,
        (Op::MulAdd, &[a, b, c]) if from == Type::Float => {
            let [a, b, c] = [a, b, c].map(|bits| f32::from_bits(bits as u32));
            a.mul_add(b, c).to_bits().into()
        }
        (Op::MulAdd, &[a, b, c]) => {
            real_bits(from, real(from, a).mul_add(real(from, b), real(from, c)))
        }
        (Op::Convert, &[a]) => convert(from, to, a),
        (Op::Reinterpret, &[a]) => a,
        (Op::Compare { nan }, &[a, b]) => {
            order(from, a, b).map_or(nan.into(), |order| order as i64)
        }
        (Op::Test(Test::Compare(cond)), &[a, b]) => holds(cond, from, a, b).into(),
        (Op::Select(cond), &[a, b, yes, no]) => {
            if holds(cond, from, a, b) {
                yes
            } else {
                no
            }
        }
        _ => return None,
    };
    Some(canonical(to, bits))
}

/// The bits with a 32-bit type's upper half filled in.
pub fn canonical(ty: Type, bits: i64) -> i64 {
    match ty {
        Type::Int => (bits as i32).into(),
        Type::Float => (bits as u32).into(),
        _ => bits,
    }
}

/// What a load gives after `bits` were stored.
pub fn narrow(width: Width, bits: i64) -> i64 {
    match width {
        Width::I8 => (bits as i8).into(),
        Width::U8 => (bits as u8).into(),
        Width::I16 => (bits as i16).into(),
        Width::U16 => (bits as u16).into(),
        _ => canonical(width.ty(), bits),
    }
}

pub fn holds(cond: Cond, ty: Type, a: i64, b: i64) -> bool {
    use Cond::*;
    let is_u_form = matches!(cond, ULt | ULe | UGt | UGe);
    let order = match is_u_form && !ty.is_floating() {
        // Sign extension keeps the unsigned order of `Int`s.
        true => Some((a as u64).cmp(&(b as u64))),
        false => order(ty, a, b),
    };
    order.map_or(is_u_form || cond == Ne, |order| match cond {
        Eq => order.is_eq(),
        Ne => order.is_ne(),
        Lt | ULt => order.is_lt(),
        Le | ULe => order.is_le(),
        Gt | UGt => order.is_gt(),
        Ge | UGe => order.is_ge(),
    })
}

fn order(ty: Type, a: i64, b: i64) -> Option<Ordering> {
    if ty.is_floating() {
        real(ty, a).partial_cmp(&real(ty, b))
    } else {
        Some(a.cmp(&b))
    }
}

/// A `Float` or a `Double`, widened. Doing one of the operations here on floats in double
/// precision and rounding again gives the same result as doing it in single precision.
fn real(ty: Type, bits: i64) -> f64 {
    match ty {
        Type::Float => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits as u64),
    }
}

pub fn real_bits(ty: Type, value: f64) -> i64 {
    match ty {
        Type::Float => (value as f32).to_bits().into(),
        _ => value.to_bits() as i64,
    }
}

fn convert(from: Type, to: Type, bits: i64) -> i64 {
    match (from.is_floating(), to) {
        (true, Type::Int) => (real(from, bits) as i32).into(),
        (true, Type::Long) => real(from, bits) as i64,
        (true, _) => real_bits(to, real(from, bits)),
        (false, Type::Float) => (bits as f32).to_bits().into(),
        (false, Type::Double) => real_bits(to, bits as f64),
        (false, _) => bits,
    }
}

fn unary(op: UnaryOp, ty: Type, a: i64) -> i64 {
    use UnaryOp::*;
    let sign = if ty == Type::Float { 1 << 31 } else { i64::MIN };
    match (op, ty) {
        (Neg, Type::Float | Type::Double) => a ^ sign,
        (Abs, Type::Float | Type::Double) => a & !sign,
        (Neg, _) => a.wrapping_neg(),
        (Abs, _) => a.wrapping_abs(),
        (Sqrt, _) => real_bits(ty, real(ty, a).sqrt()),
        (Floor, _) => real_bits(ty, real(ty, a).floor()),
        (Ceil, _) => real_bits(ty, real(ty, a).ceil()),
        (Rint, _) => real_bits(ty, real(ty, a).round_ties_even()),
        (ToByte, _) => narrow(Width::I8, a),
        (ToShort, _) => narrow(Width::I16, a),
        (ToChar, _) => narrow(Width::U16, a),
        (LeadingZeros, Type::Int) => (a as i32).leading_zeros().into(),
        (LeadingZeros, _) => a.leading_zeros().into(),
        (TrailingZeros, Type::Int) => (a as i32).trailing_zeros().into(),
        (TrailingZeros, _) => a.trailing_zeros().into(),
        (BitCount, Type::Int) => (a as i32).count_ones().into(),
        (BitCount, _) => a.count_ones().into(),
        (ReverseBytes, Type::Int) => (a as i32).swap_bytes().into(),
        (ReverseBytes, _) => a.swap_bytes(),
    }
}

fn binary(op: BinaryOp, ty: Type, a: i64, b: i64) -> Option<i64> {
    use BinaryOp::*;
    if ty.is_floating() {
        let (first, second) = (a, b);
        let (a, b) = (real(ty, a), real(ty, b));
        let value = match op {
            Min | Max if a.is_nan() => return Some(first),
            Min | Max if b.is_nan() => return Some(second),
            Min => std::cmp::min_by(a, b, f64::total_cmp),
            Max => std::cmp::max_by(a, b, f64::total_cmp),
            Add => a + b,
            Sub => a - b,
            Mul => a * b,
            Div => a / b,
            Rem => a % b,
            _ => return None,
        };
        return Some(real_bits(ty, value));
    }
    let is_int = ty == Type::Int;
    let count = b as u32 & if is_int { 31 } else { 63 };
    Some(match op {
        Div | Rem if b == 0 => return None,
        Add => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        Mul => a.wrapping_mul(b),
        Div => a.wrapping_div(b),
        Rem => a.wrapping_rem(b),
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Shl => a << count,
        Shr => a >> count,
        Ushr if is_int => (a as u32 >> count).into(),
        Ushr => (a as u64 >> count) as i64,
        RotateLeft if is_int => (a as i32).rotate_left(count).into(),
        RotateLeft => a.rotate_left(count),
        Min => a.min(b),
        Max => a.max(b),
        MulHigh => ((i128::from(a) * i128::from(b)) >> 64) as i64,
    })
}
