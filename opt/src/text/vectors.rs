//! The spelling of operations on vectors.

use super::lex::{Cursor, Parsed};
use crate::ir::{Lanes, Op, Series, VectorOp, Width};

const PLAIN: [(&str, VectorOp); 8] = [
    ("muladd", VectorOp::MulAdd),
    ("broadcast", VectorOp::Broadcast),
    ("blend", VectorOp::Blend),
    ("signs", VectorOp::Signs),
    ("shuffle", VectorOp::Shuffle),
    ("dotpairs", VectorOp::DotPairs),
    ("sumoctets", VectorOp::SumOctets),
    ("skew", VectorOp::Skew),
];

pub(super) fn vector_op(op: VectorOp) -> String {
    match op {
        VectorOp::Unary(op) => op.to_string(),
        VectorOp::Binary(op) => op.to_string(),
        VectorOp::Shift(op) => format!("each {op}"),
        VectorOp::Convert(width) => format!("from {width}"),
        VectorOp::Mask(cond) => format!("mask {cond}"),
        VectorOp::Reduce(op) => format!("reduce {op}"),
        VectorOp::Series(Series::Ramp {
            first,
            step,
            divisor,
        }) => format!("ramp {first} {step} {divisor}"),
        VectorOp::Series(Series::Powers(base)) => format!("powers {base}"),
        VectorOp::Series(Series::OnesFrom(lane)) => format!("onesfrom {lane}"),
        _ => PLAIN
            .iter()
            .filter(|row| row.1 == op)
            .map(|row| row.0)
            .collect(),
    }
}

/// Without a count, the lanes fill 32 bytes.
pub(super) fn parse_lanes(line: &mut Cursor) -> Parsed<Lanes> {
    let width: Width = line.parse("a width")?;
    let fills_a_vector = |&count: &u8| matches!(Lanes { width, count }.bytes(), 16 | 32 | 64);
    let count = match line.eat("x") {
        true => line.take("a count that fills 16, 32 or 64 bytes", |text| {
            text.parse().ok().filter(fills_a_vector)
        })?,
        false => 32 / width.bytes(),
    };
    Ok(Lanes { width, count })
}

pub(super) fn parse_vector_op(line: &mut Cursor) -> Parsed<Op> {
    let lanes = parse_lanes(line)?;
    let unknown = line.expected("an operation");
    let op = match line.take("an operation", Some)? {
        "each" => VectorOp::Shift(line.parse("a shift")?),
        "from" => VectorOp::Convert(line.parse("a width")?),
        "mask" => VectorOp::Mask(line.parse("a relation")?),
        "reduce" => VectorOp::Reduce(line.parse("an operation")?),
        "ramp" => VectorOp::Series(Series::Ramp {
            first: line.parse("a first value")?,
            step: line.parse("a step")?,
            divisor: line.parse("a divisor")?,
        }),
        "powers" => VectorOp::Series(Series::Powers(line.parse("a number")?)),
        "onesfrom" => VectorOp::Series(Series::OnesFrom(line.parse("a lane")?)),
        word => (PLAIN.iter().find(|row| row.0 == word).map(|row| row.1))
            .or(word.parse().ok().map(VectorOp::Unary))
            .or(word.parse().ok().map(VectorOp::Binary))
            .ok_or(unknown)?,
    };
    Ok(Op::Vector(op, lanes))
}
