//! What the guards and branches so far have shown.

use rustc_hash::FxHashMap;

use super::{Builder, Condition, Range};
use crate::ir::{Block, Cond, Op, Table, Temp, Test, Type};

/// How many of the latest ranges learned for a temp a query looks at.
const RECENT_RANGES: usize = 8;

/// Why a condition is known.
#[derive(Clone, Copy, Debug)]
pub(super) enum Source {
    /// The definitions of the operands.
    Definitions,
    Guard(Temp),
    /// The branches that lead to this block.
    Branch(Block),
    /// Any of the checks so far.
    Here,
}

/// What guards and branches have shown, each with the block from which it holds.
#[derive(Default)]
pub(super) struct Knowledge {
    truths: FxHashMap<Condition, (Source, Block)>,
    ranges: Vec<(Range, Block, Option<u32>)>,
    latest_range: Table<Temp, Option<u32>>,
}

impl Knowledge {
    pub fn with_capacity(truths: usize) -> Self {
        Knowledge {
            truths: FxHashMap::with_capacity_and_hasher(truths, Default::default()),
            ..Knowledge::default()
        }
    }
}

impl Builder<'_, '_> {
    /// One spelling for all equivalent claims: integers use only `Eq`, `Lt` and `ULt`.
    fn key(&self, condition: Condition) -> Condition {
        let [a, b] = condition.operands.map(|operand| self.graph.uncast(operand));
        let (test, operands, is_same) = match condition.test {
            Test::Compare(cond) if !self.graph[a].ty.is_floating() => {
                let (cond, operands, is_same) = match cond {
                    Cond::Eq | Cond::Ne => (Cond::Eq, [a.min(b), a.max(b)], cond == Cond::Eq),
                    Cond::Lt | Cond::ULt => (cond, [a, b], true),
                    Cond::Gt | Cond::UGt => (cond.swapped(), [b, a], true),
                    Cond::Ge | Cond::UGe => (cond.negated(Type::Int), [a, b], false),
                    Cond::Le | Cond::ULe => (cond.swapped().negated(Type::Int), [b, a], false),
                };
                (Test::Compare(cond), operands, is_same)
            }
            test => (test, [a, b], true),
        };
        Condition {
            test,
            operands,
            expect: condition.expect == is_same,
        }
    }

    pub(super) fn recall(&self, condition: Condition) -> Option<Source> {
        let &(source, block) = self.knowledge.truths.get(&self.key(condition))?;
        self.is_after(block).then_some(source)
    }

    pub(super) fn was_null_checked(&self, object: Temp) -> bool {
        let null = self.graph.existing_constant(Op::Const(0), Type::Ref);
        null.is_some_and(|null| {
            self.recall(Condition::compare(object, Cond::Ne, null))
                .is_some()
        })
    }

    /// Notes that a condition holds in `block`, which only a branch on it leads to.
    pub fn learn_in(&mut self, block: Block, condition: Condition) {
        self.learn(condition, Source::Branch(block), block);
    }

    pub(super) fn learn(&mut self, condition: Condition, source: Source, block: Block) {
        if !self.folds {
            return;
        }
        let key = self.key(condition);
        let [a, b] = key.operands;
        let remember = |this: &mut Self, implied| {
            this.knowledge
                .truths
                .insert(this.key(implied), (source, block));
        };
        remember(self, key);
        match key.test {
            Test::Instance { class, null } if key.expect != null => {
                let nonnull = self.nonnull(a);
                remember(self, nonnull);
                remember(
                    self,
                    Condition {
                        test: Test::Instance { class, null: !null },
                        ..key
                    },
                );
            }
            Test::Compare(cond) if self.graph[a].ty.is_integer() => {
                let (left, right) = (self.range(a), self.range(b));
                let is_index = cond == Cond::ULt && key.expect && right.min >= 0;
                if is_index {
                    remember(self, Condition::compare(a, Cond::Lt, b));
                }
                if is_index || cond == Cond::Lt && key.expect {
                    remember(self, Condition::compare(a, Cond::Le, b));
                    remember(self, Condition::compare(a, Cond::Ne, b));
                }
                let (for_a, for_b) = narrowed(cond, key.expect, left, right);
                self.learn_range(a, left, for_a, block);
                self.learn_range(b, right, for_b, block);
            }
            _ => {}
        }
    }

    fn learn_range(&mut self, temp: Temp, old: Range, bounds: Range, block: Block) {
        let new = old.intersect(bounds);
        if new != old {
            let Knowledge {
                ranges,
                latest_range,
                ..
            } = &mut self.knowledge;
            let earlier = latest_range.entry(temp).replace(ranges.len() as u32);
            ranges.push((new, block, earlier));
        }
    }

    pub(super) fn learned_range(&self, temp: Temp, defined: Range) -> Range {
        let Knowledge {
            ranges,
            latest_range,
            ..
        } = &self.knowledge;
        let entry = |index: Option<u32>| index.map(|index| &ranges[index as usize]);
        let latest = entry(latest_range.get(temp).copied().flatten());
        let mut recent =
            std::iter::successors(latest, |learned| entry(learned.2)).take(RECENT_RANGES);
        recent
            .find(|learned| self.is_after(learned.1))
            .map_or(defined, |learned| defined.intersect(learned.0))
    }
}

/// Bounds on `a` and `b`, given that `a cond b` is `holds`, for `Eq`, `Lt` and `ULt`.
fn narrowed(cond: Cond, holds: bool, a: Range, b: Range) -> (Range, Range) {
    let from = |min: i64| Range::new(min, i64::MAX);
    let up_to = |max: i64| Range::new(i64::MIN, max);
    let without = |range: Range, other: Range| match other.min {
        value if value != other.max => range,
        value if value == range.min => from(value.saturating_add(1)),
        value if value == range.max => up_to(value.saturating_sub(1)),
        _ => range,
    };
    match (cond, holds) {
        (Cond::Eq, true) => (b, a),
        (Cond::Eq, false) => (without(a, b), without(b, a)),
        (Cond::Lt, true) => (
            up_to(b.max.saturating_sub(1)),
            from(a.min.saturating_add(1)),
        ),
        (Cond::Lt, false) => (from(b.min), up_to(a.max)),
        (Cond::ULt, true) if b.min >= 0 => (
            Range::new(0, b.max - 1),
            from(a.min.max(0).saturating_add(1)),
        ),
        _ => (a, b),
    }
}
