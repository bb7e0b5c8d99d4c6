//! The operations on vectors.
//!
//! A *mask* picks lanes. Where the machine has mask registers it is a `Long` with a bit for each
//! lane, and elsewhere a vector whose picked lanes are all ones.

use std::fmt;

use super::{BinaryOp, Cond, UnaryOp, Width};

/// How an operation divides a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lanes {
    pub width: Width,
    pub count: u8,
}

impl Lanes {
    pub fn bytes(self) -> u32 {
        u32::from(self.count) * u32::from(self.width.bytes())
    }

    /// As many lanes of another width.
    pub fn of(self, width: Width) -> Lanes {
        Lanes { width, ..self }
    }

    /// The same bytes, divided into lanes of another width.
    pub fn regrouped(self, width: Width) -> Lanes {
        let count = (self.bytes() / u32::from(width.bytes())) as u8;
        Lanes { width, count }
    }

    /// A bit for each lane.
    pub fn all(self) -> i64 {
        (u64::MAX >> (64 - self.count)) as i64
    }
}

impl fmt::Display for Lanes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} x {}", self.width, self.count)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VectorOp {
    /// `[scalar]`: a copy in every lane.
    Broadcast,
    /// A constant.
    Series(Series),
    /// `[a]`, lane by lane.
    Unary(UnaryOp),
    /// `[a, b]`, lane by lane. A shift count is an `Int` constant.
    Binary(BinaryOp),
    /// `[a, b, c]`, lane by lane.
    MulAdd,
    /// `[a, counts]`: shifts each lane by its own count, which is less than its number of bits.
    Shift(BinaryOp),
    /// `[a]`: from lanes of this width. Integers are cut or extended. A floating-point number that
    /// does not fit an integer gives the least one.
    Convert(Width),
    /// `[a, b]`: the mask of the lanes where `a cond b`.
    Mask(Cond),
    /// `[mask, yes, no]`
    Blend,
    /// `[mask]`, a vector: a `Long` with a bit for each of its bytes.
    Signs,
    /// `[a, indices]`: for each index, modulo their number, that lane of `a`.
    Shuffle,
    /// `[a, b]`: the products of `I16` lanes, with neighbours added into `I32` lanes.
    DotPairs,
    /// `[a]`: the sum of each eight `U8` lanes, and then a zero, as `I32` lanes.
    SumOctets,
    /// `[a]`: combines all lanes of 32 or 64 bits into a scalar, in any order.
    Reduce(BinaryOp),
    /// `[array]`: an `Int` with the low bits of its address. The collector may change them, so
    /// they may decide only how fast the code runs.
    Skew,
}

/// The lanes of a constant vector, by their numbers from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Series {
    /// `(first + lane * step) / divisor`
    Ramp { first: i16, step: i16, divisor: u8 },
    /// Falling powers of a number, which end in 1.
    Powers(i32),
    /// All ones from this lane on, and zero before.
    OnesFrom(u8),
}

impl Series {
    pub fn ramp(first: i64, step: i64) -> Series {
        Series::Ramp {
            first: first as i16,
            step: step as i16,
            divisor: 1,
        }
    }

    /// The lanes, before they are cut to their width.
    pub fn values(self, count: u8) -> impl Iterator<Item = i64> {
        (0..count).map(move |lane| match self {
            Series::Ramp {
                first,
                step,
                divisor,
            } => (i64::from(first) + i64::from(lane) * i64::from(step)) / i64::from(divisor.max(1)),
            Series::Powers(base) => i64::from(base).wrapping_pow((count - 1 - lane).into()),
            Series::OnesFrom(first) => -i64::from(lane >= first),
        })
    }
}
