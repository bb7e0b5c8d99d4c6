//! Short strings, which are most. Where the machine has masks, comparing, searching and hashing one
//! takes a single vector and no call. A longer one goes to the method's leaf. Equality of the shortest
//! takes two words on any machine.

use super::intrinsics::{Miss, Outcome};
use super::{Invoker, Site};
use crate::build::{Builder, Condition};
use crate::ir::{
    Access, BinaryOp, Block, Cond, Lanes, Op, Series, Temp, Type, UnaryOp, VectorOp, Width,
};

const BYTES: Lanes = Lanes {
    width: Width::I8,
    count: 32,
};
const HASHED: Lanes = Lanes {
    width: Width::I32,
    count: 16,
};
const WORD: i64 = 8;
const SHORT: f32 = 0.9;

/// The ways out of a fast path.
#[derive(Default)]
struct Ways {
    results: Vec<(Block, Temp)>,
    /// The open blocks in which the leaf must be called.
    long: Vec<Block>,
}

impl Invoker<'_, '_, '_> {
    pub(super) fn short_string(&mut self, site: &Site, name: &str) -> Outcome {
        let vectors = self.builder.vm.layout().vectors;
        let has_masks =
            vectors.is_some_and(|vectors| vectors.has_bit_masks && vectors.bytes >= HASHED.bytes());
        if !self.settings.speculates || self.builder.vm.leaf(site.method).is_none() {
            return Err(Miss::Declined);
        }
        let (builder, mut ways) = (&mut *self.builder, Ways::default());
        let result = match (name, &site.args[..]) {
            ("equals", &[a, b]) => builder.are_equal([a, b], has_masks, &mut ways),
            _ if !has_masks => return Err(Miss::Declined),
            ("compareTo", &[a, b]) => builder.order(a, b, &mut ways),
            ("hashCode", &[text]) => builder.hash(text, &mut ways),
            ("indexOfChar", &[text, wanted, from, to]) => {
                builder.find(text, wanted, [from, to], &mut ways)
            }
            _ => return Err(Miss::Declined),
        };
        ways.results
            .extend(result.map(|result| (builder.block, result)));
        if !ways.long.is_empty() {
            builder.join(&ways.long);
            let result = self.call_leaf(site)?;
            ways.results.push((self.builder.block, result));
        }
        self.builder.join_values(&ways.results).ok_or(Miss::Ended)
    }
}

/// Each returns `None` if no path is left.
impl Builder<'_, '_> {
    fn or_long(&mut self, condition: Condition, ways: &mut Ways) -> Option<()> {
        let [holds, fails] = self.branch(condition, SHORT);
        ways.long.extend(fails);
        holds.map(|block| self.block = block)
    }

    fn or_give(&mut self, condition: Condition, otherwise: Temp, ways: &mut Ways) -> Option<()> {
        let [holds, fails] = self.branch(condition, 0.7);
        ways.results.extend(fails.map(|block| (block, otherwise)));
        holds.map(|block| self.block = block)
    }

    /// The mask of so many lanes, which are fewer than 64.
    pub(crate) fn low_bits(&mut self, count: Temp) -> Temp {
        let ones = self.graph.long(-1);
        let others = self.binary(BinaryOp::Shl, ones, count);
        self.binary_with(BinaryOp::Xor, others, -1)
    }

    fn bytes_of(&mut self, array: Temp, from: Temp, lanes: Lanes, mask: Temp) -> Temp {
        let (access, masked) = (self.element_access(Width::U8), true);
        self.in_place(
            Op::LoadLanes {
                access,
                lanes,
                masked,
            },
            Type::Vector,
            &[array, from, mask],
        )
    }

    /// A bit for each of the first bytes in which two arrays differ.
    fn differences(&mut self, arrays: [Temp; 2], count: Temp) -> Temp {
        let (mask, zero) = (self.low_bits(count), self.graph.int(0));
        let operands = arrays.map(|array| self.bytes_of(array, zero, BYTES, mask));
        self.op(
            Op::Vector(VectorOp::Mask(Cond::Ne), BYTES),
            Type::Long,
            &operands,
        )
    }

    /// Bits that are all clear if two arrays of one or two words are equal. An array is padded with
    /// zeros to a whole word.
    fn word_differences(&mut self, arrays: [Temp; 2], last_byte: Temp) -> Temp {
        let load = Op::Load(Access {
            width: Width::I64,
            ..self.element_access(Width::U8)
        });
        let starts = [
            self.graph.int(0),
            self.binary_with(BinaryOp::And, last_byte, WORD),
        ];
        let [first, last] = starts.map(|start| {
            let [a, b] = arrays.map(|array| self.in_place(load, Type::Long, &[array, start]));
            self.binary(BinaryOp::Xor, a, b)
        });
        self.binary(BinaryOp::Or, first, last)
    }

    /// Branches, so that a caller who tests the answer needs no second test.
    fn give_whether_zero(&mut self, differences: Temp, ways: &mut Ways) -> Option<Temp> {
        let (are_none, no) = (
            self.compare_with(differences, Cond::Eq, 0),
            self.graph.int(0),
        );
        self.or_give(are_none, no, ways)?;
        Some(self.graph.int(1))
    }

    fn are_equal(&mut self, arrays: [Temp; 2], has_masks: bool, ways: &mut Ways) -> Option<Temp> {
        let [length, other] = arrays.map(|array| self.in_place(Op::Length, Type::Int, &[array]));
        let no = self.graph.int(0);
        self.or_give(Condition::compare(length, Cond::Eq, other), no, ways)?;
        let last_byte = self.binary_with(BinaryOp::Sub, length, 1);
        let fits_words = self.compare_with(last_byte, Cond::ULt, 2 * WORD);
        let [in_words, longer] = self.branch(fits_words, SHORT);
        if let Some(block) = in_words {
            self.block = block;
            let differences = self.word_differences(arrays, last_byte);
            let yes = self.give_whether_zero(differences, ways);
            ways.results.extend(yes.map(|yes| (self.block, yes)));
        }
        self.block = longer?;
        if !has_masks {
            ways.long.push(self.block);
            return None;
        }
        let is_short = self.compare_with(length, Cond::Le, BYTES.count.into());
        self.or_long(is_short, ways)?;
        let differences = self.differences(arrays, length);
        self.give_whether_zero(differences, ways)
    }

    fn order(&mut self, a: Temp, b: Temp, ways: &mut Ways) -> Option<Temp> {
        let [length, other] = [a, b].map(|array| self.in_place(Op::Length, Type::Int, &[array]));
        let (common, longer) = (
            self.binary(BinaryOp::Min, length, other),
            self.binary(BinaryOp::Sub, length, other),
        );
        let is_short = self.compare_with(common, Cond::Le, BYTES.count.into());
        self.or_long(is_short, ways)?;
        let differences = self.differences([a, b], common);
        let differ = self.compare_with(differences, Cond::Ne, 0);
        self.or_give(differ, longer, ways)?;
        let (first, load) = (
            self.unary(UnaryOp::TrailingZeros, differences),
            Op::Load(self.element_access(Width::U8)),
        );
        let [a, b] = [a, b].map(|array| self.in_place(load, Type::Int, &[array, first]));
        Some(self.binary(BinaryOp::Sub, a, b))
    }

    /// The last character goes in the last lane, whose weight is 1.
    fn hash(&mut self, text: Temp, ways: &mut Ways) -> Option<Temp> {
        let length = self.in_place(Op::Length, Type::Int, &[text]);
        let is_short = self.compare_with(length, Cond::Le, HASHED.count.into());
        self.or_long(is_short, ways)?;
        let (all, end) = (
            self.graph.long(HASHED.all()),
            self.convert(length, Type::Long),
        );
        let unused = self.binary(BinaryOp::Ushr, all, length);
        let mask = self.binary(BinaryOp::Xor, unused, all);
        let from = self.binary_with(BinaryOp::Sub, end, HASHED.count.into());
        let characters = self.bytes_of(text, from, HASHED, mask);
        let on_lanes = |op| Op::Vector(op, HASHED);
        let weights = self.op(
            on_lanes(VectorOp::Series(Series::Powers(31))),
            Type::Vector,
            &[],
        );
        let terms = self.op(
            on_lanes(VectorOp::Binary(BinaryOp::Mul)),
            Type::Vector,
            &[characters, weights],
        );
        Some(self.op(
            on_lanes(VectorOp::Reduce(BinaryOp::Add)),
            Type::Int,
            &[terms],
        ))
    }

    /// Looks at the first bytes even of a long range, since what is sought is often near.
    fn find(
        &mut self,
        text: Temp,
        wanted: Temp,
        [from, to]: [Temp; 2],
        ways: &mut Ways,
    ) -> Option<Temp> {
        let (length, is_byte) = (
            self.in_place(Op::Length, Type::Int, &[text]),
            self.compare_with(wanted, Cond::ULe, 0xff),
        );
        self.or_long(is_byte, ways)?;
        self.or_long(Condition::compare(to, Cond::ULe, length), ways)?;
        self.or_long(Condition::compare(from, Cond::ULe, to), ways)?;
        let left = self.binary(BinaryOp::Sub, to, from);
        let count = self.binary_with(BinaryOp::Min, left, BYTES.count.into());
        let mask = self.low_bits(count);
        let bytes = self.bytes_of(text, from, BYTES, mask);
        let wanted = self.op(
            Op::Vector(VectorOp::Broadcast, BYTES),
            Type::Vector,
            &[wanted],
        );
        let equal = self.op(
            Op::Vector(VectorOp::Mask(Cond::Eq), BYTES),
            Type::Long,
            &[bytes, wanted],
        );
        let hits = self.binary(BinaryOp::And, equal, mask);
        let (first, is_absent) = (
            self.unary(UnaryOp::TrailingZeros, hits),
            self.compare_with(hits, Cond::Eq, 0),
        );
        let found = self.binary(BinaryOp::Add, from, first);
        self.or_give(is_absent, found, ways)?;
        self.or_long(Condition::compare(left, Cond::Eq, count), ways)?;
        Some(self.graph.int(-1))
    }
}
