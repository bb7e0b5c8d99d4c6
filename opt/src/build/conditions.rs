//! Branches and guards: putting a test in its simplest form, and deciding it.

use super::knowledge::Source;
use super::{Builder, Range};
use crate::arith;
use crate::ir::{BinaryOp, Block, Cond, Inst, Op, Reason, StateId, Temp, Test, Type};
use crate::vm::ClassId;

/// The claim that a test gives `expect`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Condition {
    pub test: Test,
    /// A test with one operand has it twice.
    pub(super) operands: [Temp; 2],
    pub expect: bool,
}

impl Condition {
    pub fn new(test: Test, args: &[Temp], expect: bool) -> Self {
        Condition {
            test,
            operands: [args[0], args[args.len() - 1]],
            expect,
        }
    }

    pub fn compare(a: Temp, cond: Cond, b: Temp) -> Self {
        Condition::new(Test::Compare(cond), &[a, b], true)
    }

    pub fn args(&self) -> &[Temp] {
        match self.test {
            Test::Instance { .. } => &self.operands[..1],
            _ => &self.operands,
        }
    }

    pub fn negated(self) -> Self {
        Condition {
            expect: !self.expect,
            ..self
        }
    }

    /// As a comparison that holds, if it is one. Its operands have type `ty`.
    pub fn as_comparison(self, ty: Type) -> Option<(Temp, Cond, Temp)> {
        let Test::Compare(cond) = self.test else {
            return None;
        };
        Some((
            self.operands[0],
            if self.expect { cond } else { cond.negated(ty) },
            self.operands[1],
        ))
    }
}

/// The known truth of a condition, and where that comes from.
#[derive(Clone, Copy, Debug)]
pub struct Verdict {
    pub holds: bool,
    source: Source,
}

impl Builder<'_, '_> {
    pub fn nonnull(&mut self, object: Temp) -> Condition {
        Condition::compare(object, Cond::Ne, self.graph.null())
    }

    /// The claim that a non-null object is of just this class.
    pub fn has_class(&mut self, object: Temp, class: ClassId, nonnull: Temp) -> Condition {
        let actual = self.proven(Op::ClassOf, Type::Int, &[object], nonnull);
        self.compare_with(actual, Cond::Eq, class.0.into())
    }

    /// The proof for an object that is known not to be null.
    pub fn nonnull_proof(&mut self, object: Temp) -> Temp {
        let nonnull = self.nonnull(object);
        match self.decide(nonnull) {
            Some(verdict) => self.proof_of(verdict),
            None => self.op(Op::Anchor, Type::Proof, &[]),
        }
    }

    /// `a cond constant`
    pub fn compare_with(&mut self, a: Temp, cond: Cond, constant: i64) -> Condition {
        Condition::compare(a, cond, self.graph.constant(self.graph[a].ty, constant))
    }

    /// The same claim with a constant on the right, and without tests of the results of tests.
    pub fn simplest(&mut self, mut condition: Condition) -> Condition {
        while self.folds
            && let Some(simpler) = self.simpler(condition)
        {
            condition = simpler;
        }
        condition
    }

    /// An open test of a non-null object for a final class compares classes. A chain of them then
    /// loads the class once.
    fn as_class_comparison(&mut self, condition: Condition, class: ClassId) -> Option<Condition> {
        let (object, info) = (condition.operands[0], self.vm.class(class));
        if !info.is_final || self.decide(condition).is_some() {
            return None;
        }
        let nonnull = self.nonnull(object);
        let nonnull = self.decide(nonnull).filter(|verdict| verdict.holds)?;
        let nonnull = self.proof_of(nonnull);
        Some(Condition {
            expect: condition.expect,
            ..self.has_class(object, class, nonnull)
        })
    }

    fn simpler(&mut self, condition: Condition) -> Option<Condition> {
        if let Test::Instance { class, .. } = condition.test {
            return self.as_class_comparison(condition, class);
        }
        let ty = self.graph[condition.operands[0]].ty;
        let (a, cond, b) = condition.as_comparison(ty)?;
        let (left, right) = (self.graph[a], self.graph[b]);
        if left.op.is_constant() && !right.op.is_constant() {
            return Some(Condition::compare(b, cond.swapped(), a));
        }
        if let (Op::Convert, Type::Long) = (left.op, ty)
            && self.graph[left.args[0]].ty == Type::Int
        {
            let is_narrow = matches!(right.op, Op::Const(bits) if i32::try_from(bits).is_ok())
                || right.op == Op::Convert && self.graph[right.args[0]].ty == Type::Int;
            return is_narrow
                .then(|| Condition::compare(left.args[0], cond, self.convert(b, Type::Int)));
        }
        if left.op == Op::Mirror {
            let class = match right.op {
                Op::Mirror => right.args[0],
                Op::Object(mirror) => self.graph.int(self.vm.mirrored_class(mirror)?.0 as i32),
                _ => return None,
            };
            return Some(Condition::compare(left.args[0], cond, class));
        }
        let constant = self.graph.constant_bits(b).filter(|_| ty.is_integer())?;
        let holds = |value: i64| arith::holds(cond, ty, value, constant);
        let chosen = |test, yes, no| {
            (holds(yes) != holds(no))
                .then(|| Condition::new(test, &left.args[..left.args.len().min(2)], holds(yes)))
        };
        match left.op {
            Op::Test(test) => chosen(test, 1, 0),
            Op::Select(inner) => {
                let bits = |index: usize| self.graph.constant_bits(left.args[index]);
                chosen(Test::Compare(inner), bits(2)?, bits(3)?)
            }
            Op::Compare { nan } => {
                let plain = match [-1, 0, 1].map(holds) {
                    [true, false, false] => Cond::Lt,
                    [true, true, false] => Cond::Le,
                    [false, false, true] => Cond::Gt,
                    [false, true, true] => Cond::Ge,
                    [false, true, false] => Cond::Eq,
                    [true, false, true] => Cond::Ne,
                    _ => return None,
                };
                let or_unordered = self.graph[left.args[0]].ty.is_floating() && holds(nan.into());
                let cond = if or_unordered {
                    plain.negated(Type::Int).negated(Type::Double)
                } else {
                    plain
                };
                Some(Condition::compare(left.args[0], cond, left.args[1]))
            }
            Op::Binary(BinaryOp::Rem) if matches!(cond, Cond::Eq | Cond::Ne) => {
                let divisor = self.graph.constant_bits(left.args[1])?;
                let is_power = divisor > 0 && divisor.count_ones() == 1;
                (is_power && (0..divisor).contains(&constant)).then(|| {
                    // A negative number has no positive remainder.
                    let sign = if constant == 0 {
                        0
                    } else {
                        Range::of_type(ty).min
                    };
                    let bits = self.binary_with(BinaryOp::And, left.args[0], sign | (divisor - 1));
                    Condition::compare(bits, cond, b)
                })
            }
            Op::Binary(BinaryOp::Sub | BinaryOp::Xor)
                if constant == 0 && matches!(cond, Cond::Eq | Cond::Ne) =>
            {
                Some(Condition::compare(left.args[0], cond, left.args[1]))
            }
            _ => None,
        }
    }

    /// Whether a condition in its simplest form is known to hold here, or known not to.
    pub fn decide(&self, condition: Condition) -> Option<Verdict> {
        if !self.folds {
            return None;
        }
        let verdict = |result, source| Verdict {
            holds: result == condition.expect,
            source,
        };
        if let Some(result) = self.evaluate(condition, false) {
            return Some(verdict(result, self.source_in_definitions(condition)));
        }
        for expect in [true, false] {
            if let Some(source) = self.recall(Condition {
                expect,
                ..condition
            }) {
                return Some(verdict(expect, source));
            }
        }
        Some(verdict(self.evaluate(condition, true)?, Source::Here))
    }

    /// Later folds may widen an integer's definition or remove a merge, where that is right only
    /// in place. So what rests on either must stay in place too.
    fn source_in_definitions(&self, condition: Condition) -> Source {
        let subject = self.graph.uncast(condition.operands[0]);
        match (self.facts.get(subject), self.graph[subject]) {
            (_, inst) if inst.ty.is_integer() && !inst.op.is_constant() => Source::Here,
            (Some(&Some((_, merge))), _) => Source::Branch(merge),
            _ => Source::Definitions,
        }
    }

    /// The result of the condition's test, from its operands' definitions and, if `here`, from
    /// what was learned about each.
    fn evaluate(&self, condition: Condition, here: bool) -> Option<bool> {
        let [a, b] = condition.operands;
        match condition.test {
            Test::Compare(cond) if here && self.graph[a].ty.is_integer() => {
                let is_index = || {
                    cond == Cond::ULt
                        && self.range(a).min >= 0
                        && self.recall(Condition::compare(a, Cond::Lt, b)).is_some()
                };
                Range::compare(cond, self.range(a), self.range(b)).or_else(|| {
                    (is_index() || cond == Cond::ULt && self.is_masked_below(a, b)).then_some(true)
                })
            }
            Test::Compare(_) if here => None,
            Test::Compare(cond) => self.evaluate_comparison(a, cond, b),
            Test::Instance { class, null } => {
                let fact = if here {
                    self.ref_fact_here(self.refined(a))
                } else {
                    self.ref_fact(a)
                };
                if fact.is_null {
                    return Some(null);
                }
                fact.is_instance(class, self.vm)
                    .filter(|&result| fact.is_nonnull || result == null)
            }
            Test::Storable => {
                let [array, value] =
                    [a, b].map(|operand| if here { self.refined(operand) } else { operand });
                self.is_storable(array, value).then_some(true)
            }
        }
    }

    /// Whether `index` is `hash & (size - 1)` for a positive `size`, as in a hash table.
    fn is_masked_below(&self, index: Temp, size: Temp) -> bool {
        let is_mask = |&mask: &Temp| self.with_constant(mask, BinaryOp::Add) == Some((size, -1));
        self.graph[index].op == Op::Binary(BinaryOp::And)
            && self.graph[index].args.iter().any(is_mask)
            && self.range(size).min > 0
    }

    fn evaluate_comparison(&self, a: Temp, cond: Cond, b: Temp) -> Option<bool> {
        let [a, b] = [a, b].map(|operand| self.graph.uncast(operand));
        let (left, right) = (&self.graph[a], &self.graph[b]);
        if let (Op::Const(x), Op::Const(y)) = (left.op, right.op) {
            return Some(arith::holds(cond, left.ty, x, y));
        }
        if left.ty.is_floating() {
            return None;
        }
        if a == b {
            return Some(arith::holds(cond, left.ty, 0, 0));
        }
        if left.ty.is_integer() {
            return Range::compare(cond, self.range_anywhere(a), self.range_anywhere(b));
        }
        let is_own = |op| matches!(op, Op::New(_) | Op::NewArray { .. } | Op::Object(_));
        let differ =
            right.op == Op::Const(0) && self.is_nonnull(a) || is_own(left.op) && is_own(right.op);
        differ.then_some(cond == Cond::Ne)
    }

    fn is_storable(&self, array: Temp, value: Temp) -> bool {
        let loaded = &self.graph[self.graph.uncast(value)];
        let is_own_element = matches!(loaded.op, Op::Load(access) if matches!(access.alias, crate::ir::Alias::Element(_)))
            && self.graph.uncast(loaded.args[0]) == self.graph.uncast(array);
        if is_own_element || loaded.op == Op::Const(0) {
            return true;
        }
        let fact = self.ref_fact(array);
        let element = fact
            .class
            .filter(|_| fact.is_exact)
            .and_then(|class| self.vm.class(class).element_class);
        element.is_some_and(|element| self.fits(value, element))
    }

    /// Whether a reference is known to be null or an instance of `class`.
    pub fn fits(&self, value: Temp, class: ClassId) -> bool {
        self.vm.class(class).name == "java/lang/Object"
            || self.ref_fact(value).is_instance(class, self.vm) == Some(true)
    }

    /// A proof of what a verdict says, or the dead temp if none is needed.
    pub fn proof_of(&mut self, verdict: Verdict) -> Temp {
        match verdict.source {
            Source::Definitions => self.graph.dead(),
            Source::Guard(guard) => guard,
            Source::Here => self.op(Op::Anchor, Type::Proof, &[]),
            Source::Branch(block) => self.anchor_at_head(block),
        }
    }

    /// A proof of what is known on entry to a block.
    pub fn anchor_at_head(&mut self, block: Block) -> Temp {
        let body = &self.graph[block].body;
        let place = body
            .iter()
            .take_while(|&&temp| matches!(self.graph[temp].op, Op::LdVar(_) | Op::Caught))
            .count();
        if let Some(&anchor) = body
            .get(place)
            .filter(|&&temp| self.graph[temp].op == Op::Anchor)
        {
            return anchor;
        }
        let anchor = self
            .graph
            .insts
            .push(self.inst(Op::Anchor, Type::Proof, &[]));
        self.graph[block].body.insert(place, anchor);
        anchor
    }

    /// Makes sure of a condition, or deoptimizes to the state that `state` makes. Returns the
    /// proof, or `None` after ending the block because the condition never holds.
    pub fn guard(
        &mut self,
        condition: Condition,
        reason: Reason,
        state: impl FnOnce(&mut Self) -> StateId,
    ) -> Option<Temp> {
        self.guard_as(None, condition, reason, state)
    }

    pub(super) fn guard_as(
        &mut self,
        reused: Option<Temp>,
        condition: Condition,
        reason: Reason,
        state: impl FnOnce(&mut Self) -> StateId,
    ) -> Option<Temp> {
        let condition = self.simplest(condition);
        match self.decide(condition) {
            Some(verdict) if verdict.holds => Some(self.proof_of(verdict)),
            Some(_) => {
                let state = state(self);
                self.deoptimize(reason, state);
                None
            }
            None => {
                let op = Op::Guard {
                    test: condition.test,
                    expect: condition.expect,
                    reason,
                };
                let inst = Inst {
                    state: Some(state(self)),
                    ..self.inst(op, Type::Proof, condition.args())
                };
                let guard = self.place(reused, inst);
                self.learn(condition, Source::Guard(guard), self.block);
                Some(guard)
            }
        }
    }

    /// Ends the block with a branch, and returns the open blocks in which the condition holds and
    /// does not. If the answer is known, the one such block is this one.
    pub fn branch(&mut self, condition: Condition, probability: f32) -> [Option<Block>; 2] {
        let condition = self.simplest(condition);
        if let Some(Verdict { holds, .. }) = self.decide(condition) {
            return [holds, !holds].map(|is_taken| is_taken.then_some(self.block));
        }
        self.end(Op::Branch(condition.test), condition.args(), None);
        let mut blocks = [None; 2];
        for expect in [true, false] {
            let holds = expect == condition.expect;
            let block = self.successor(if holds {
                probability
            } else {
                1.0 - probability
            });
            self.learn_in(
                block,
                Condition {
                    expect,
                    ..condition
                },
            );
            blocks[usize::from(!holds)] = Some(block);
        }
        blocks
    }

    /// 1 if the condition holds, or 0.
    pub fn truth(&mut self, condition: Condition) -> Temp {
        let ty = self.graph[condition.operands[0]].ty;
        if let Some((a, cond, b)) = condition.as_comparison(ty) {
            return self.op(Op::Test(Test::Compare(cond)), Type::Int, &[a, b]);
        }
        let result = self.op(Op::Test(condition.test), Type::Int, condition.args());
        if condition.expect {
            result
        } else {
            self.binary_with(BinaryOp::Xor, result, 1)
        }
    }
}
