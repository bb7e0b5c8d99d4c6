//! Tests. Each leaves its answer in the flags, for the instruction after it.

use iced_x86::Code::*;
use jitra_opt::ir::{self, BinaryOp, Op, Temp, Test, Type};

use super::Lowerer;
use super::builder::{Source, fixed, imm};
use super::integer::{CMP, pick};
use crate::machine::object;
use crate::mir::{Need, Repr, Role};
use crate::x64::{Cond, Reg, Size};

fn integer_condition(relation: ir::Cond) -> Cond {
    match relation {
        ir::Cond::Eq => Cond::Equal,
        ir::Cond::Ne => Cond::NotEqual,
        ir::Cond::Lt => Cond::Less,
        ir::Cond::Le => Cond::LessOrEqual,
        ir::Cond::Gt => Cond::Greater,
        ir::Cond::Ge => Cond::GreaterOrEqual,
        ir::Cond::ULt => Cond::Below,
        ir::Cond::ULe => Cond::BelowOrEqual,
        ir::Cond::UGt => Cond::Above,
        ir::Cond::UGe => Cond::AboveOrEqual,
    }
}

impl Lowerer<'_> {
    /// Returns the condition that holds if the test does.
    pub fn test(&mut self, test: Test, args: &[Temp]) -> Cond {
        let condition = match test {
            Test::Compare(relation) => self.compare(relation, args[0], args[1]),
            Test::Instance { class, null } => self.instance_test(args[0], class, null),
            Test::Storable => self.storable_test(args[0], args[1]),
        };
        self.b.open.reads_flags = true;
        condition
    }

    fn compare(&mut self, relation: ir::Cond, left: Temp, right: Temp) -> Cond {
        let ty = self.graph[left].ty;
        if ty.is_floating() {
            return self.compare_floats(relation, left, right);
        }
        let condition = integer_condition(relation);
        let (first, second) = self.commuted(left, right);
        if ty == Type::Ref {
            self.compare_references(first, second);
        } else if !self.test_bits(first, second) {
            let (first, second) = match self.immediate(second) {
                Some(value) => (self.loadable(first), Source::Immediate(value.into())),
                None => (Source::Register(self.value(first)), self.loadable(second)),
            };
            self.compare_sources(first, second, ty == Type::Long);
        }
        if first == left {
            condition
        } else {
            condition.swapped()
        }
    }

    /// `left` is a register, unless `right` is an immediate.
    fn compare_sources(&mut self, left: Source, right: Source, wide: bool) {
        match (left, right) {
            (Source::Register(value), Source::Immediate(0)) => {
                let value = self.b.read(value);
                self.b
                    .x86(pick([Test_rm32_r32, Test_rm64_r64], wide), &[value, value]);
            }
            (Source::Register(left), Source::Register(_) | Source::Memory(_)) => {
                let args = [self.b.read(left), self.b.source(right, Role::Early)];
                self.b.x86(CMP.code(right, wide), &args);
            }
            _ => {
                let args = [left, right].map(|source| self.b.source(source, Role::Early));
                self.b.x86(CMP.code(right, wide), &args);
            }
        }
        self.b.end();
    }

    /// Compares a deferred `and` with zero.
    fn test_bits(&mut self, masked: Temp, zero: Temp) -> bool {
        let inst = self.graph[masked];
        let is_test = inst.op == Op::Binary(BinaryOp::And) && self.immediate(zero) == Some(0);
        if !is_test || !self.take_deferred(masked) {
            return false;
        }
        let wide = inst.ty == Type::Long;
        let (value, mask) = self.commuted(inst.args[0], inst.args[1]);
        let value = self.loadable(value);
        let (codes, mask) = match self.immediate(mask) {
            Some(mask) => ([Test_rm32_imm32, Test_rm64_imm32], imm(mask)),
            None => {
                let mask = self.value(mask);
                ([Test_rm32_r32, Test_rm64_r64], self.b.read(mask))
            }
        };
        let value = self.b.source(value, Role::Early);
        self.b.x86(pick(codes, wide), &[value, mask]);
        self.b.end();
        true
    }

    /// A reference in the form that costs nothing, and whether that is an address.
    fn reference_source(&mut self, temp: Temp) -> (Source, bool) {
        if let Some(mode) = self.take_memory(temp) {
            return (Source::Memory(mode), false);
        }
        let held = self.held(temp);
        (Source::Register(held), self.b.repr(held) == Repr::Reference)
    }

    fn compare_references(&mut self, left: Temp, right: Temp) {
        if let Some(address) = self.known_bits(right) {
            let (left, wide) = self.reference_source(left);
            let bits = if wide {
                address
            } else {
                address >> object::REFERENCE_SHIFT
            };
            return self.compare_sources(left, Source::Immediate(bits), wide);
        }
        let (right, wide) = self.reference_source(right);
        let left = if wide {
            self.value(left)
        } else {
            self.compressed(left)
        };
        self.compare_sources(Source::Register(left), right, wide);
    }

    fn unordered_compare(&mut self, left: Temp, right: Temp) {
        let code = self.float_compare_code(self.graph[left].ty);
        let (left, right) = (self.value(left), self.loadable(right));
        let args = [self.b.read(left), self.b.source(right, Role::Early)];
        self.b.x86(code, &args);
    }

    /// An unordered result reads as both below and equal, with the parity flag set.
    fn compare_floats(&mut self, relation: ir::Cond, left: Temp, right: Temp) -> Cond {
        use ir::Cond::*;
        let (condition, swap) = match relation {
            Eq => (Cond::Equal, false),
            Ne => (Cond::NotEqual, false),
            Gt | Lt => (Cond::Above, relation == Lt),
            Ge | Le => (Cond::AboveOrEqual, relation == Le),
            ULt | UGt => (Cond::Below, relation == UGt),
            ULe | UGe => (Cond::BelowOrEqual, relation == UGe),
        };
        let (left, right) = if swap { (right, left) } else { (left, right) };
        self.unordered_compare(left, right);
        if matches!(relation, Eq | Ne) {
            let unordered = self.b.branch(Cond::Parity);
            let done = self.b.out_of_line(unordered);
            let never_zero = fixed(Reg::RSP);
            self.b.x86(Test_rm64_r64, &[never_zero, never_zero]);
            self.b.jump(done);
        }
        self.b.end();
        condition
    }

    /// -1, 0 or 1.
    pub fn three_way(&mut self, temp: Temp, left: Temp, right: Temp, nan: i8) {
        let (greater, less) = if self.graph[left].ty.is_floating() {
            let (left, right) = if nan < 0 {
                (left, right)
            } else {
                (right, left)
            };
            self.unordered_compare(left, right);
            self.b.end();
            if nan < 0 {
                (Cond::Above, Cond::Below)
            } else {
                (Cond::Below, Cond::Above)
            }
        } else {
            let wide = self.graph[left].ty == Type::Long;
            let (left, right) = (Source::Register(self.value(left)), self.source(right));
            self.compare_sources(left, right, wide);
            (Cond::Greater, Cond::Less)
        };
        let to = self.result(temp);
        let (to, other) = (
            self.b.define(to),
            self.b.scratch(Repr::I32).sized(Size::Byte),
        );
        let low = to.sized(Size::Byte);
        self.b.open.reads_flags = true;
        self.b.x86(greater.set(), &[low]);
        self.b.x86(less.set(), &[other]);
        self.b.x86(Sub_r8_rm8, &[low, other]);
        self.b.x86(Movsx_r32_rm8, &[to, low]);
        self.b.end();
    }

    pub fn test_value(&mut self, temp: Temp, test: Test, args: &[Temp]) {
        let condition = self.test(test, args);
        let to = self.result(temp);
        let to = self.b.define(to);
        self.b.x86(condition.set(), &[to.sized(Size::Byte)]);
        self.b.x86(Movzx_r32_rm8, &[to, to.sized(Size::Byte)]);
        self.b.end();
    }

    pub fn select(&mut self, temp: Temp, relation: ir::Cond, args: &[Temp]) {
        let (mut yes, mut no, to) = (self.value(args[2]), self.value(args[3]), self.result(temp));
        let mut condition = self.test(Test::Compare(relation), args);
        // What is moved first needs no register of its own, and may give its own to the result.
        let yes_op = self.graph[args[2]].op;
        if yes_op.is_constant() || matches!(yes_op, Op::LdVar(_)) {
            (yes, no, condition) = (no, yes, condition.negated());
        }
        let wide = self.b.repr(to).size() == Size::Qword;
        let to = self.b.in_place(to, no);
        let yes = self.b.operand(yes, Role::Late(Need::RegisterOrMemory));
        self.b.x86(condition.cmov(wide), &[to, yes]);
        self.b.end();
    }
}
