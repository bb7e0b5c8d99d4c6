//! Integer arithmetic.

use iced_x86::Code::{self, *};
use jitra_opt::ir::{BinaryOp, Op, Temp, Type, UnaryOp};

use super::Lowerer;
use super::builder::{Mode, Source, fixed, imm};
use super::plan::{BitTrick, bit_trick, scaling, updated};
use crate::mir::{Arg, Need, Role, VReg};
use crate::x64::{Cond, Reg, RegSet, Size};

/// The 32-bit and the 64-bit form of an instruction.
pub(super) type Widths = [Code; 2];

/// The forms of an instruction with a register or memory, a byte, or four bytes as its source.
pub(super) struct Alu([Widths; 3]);

macro_rules! alu {
    ($($name:ident: $($code32:ident $code64:ident),*;)*) => {$(
        pub(super) const $name: Alu = Alu([$([$code32, $code64]),*]);
    )*};
}

alu! {
    ADD: Add_r32_rm32 Add_r64_rm64, Add_rm32_imm8 Add_rm64_imm8, Add_rm32_imm32 Add_rm64_imm32;
    SUB: Sub_r32_rm32 Sub_r64_rm64, Sub_rm32_imm8 Sub_rm64_imm8, Sub_rm32_imm32 Sub_rm64_imm32;
    AND: And_r32_rm32 And_r64_rm64, And_rm32_imm8 And_rm64_imm8, And_rm32_imm32 And_rm64_imm32;
    OR: Or_r32_rm32 Or_r64_rm64, Or_rm32_imm8 Or_rm64_imm8, Or_rm32_imm32 Or_rm64_imm32;
    XOR: Xor_r32_rm32 Xor_r64_rm64, Xor_rm32_imm8 Xor_rm64_imm8, Xor_rm32_imm32 Xor_rm64_imm32;
    CMP: Cmp_r32_rm32 Cmp_r64_rm64, Cmp_rm32_imm8 Cmp_rm64_imm8, Cmp_rm32_imm32 Cmp_rm64_imm32;
}

const LEA: Widths = [Lea_r32_m, Lea_r64_m];
const NEG: Widths = [Neg_rm32, Neg_rm64];
const ACCUMULATORS: RegSet = RegSet::of(&[Reg::RAX, Reg::RDX]);

pub(super) fn pick(codes: Widths, wide: bool) -> Code {
    codes[usize::from(wide)]
}

impl Alu {
    pub fn code(&self, source: Source, wide: bool) -> Code {
        let form = match source {
            Source::Immediate(value) if i8::try_from(value).is_ok() => 1,
            Source::Immediate(_) => 2,
            _ => 0,
        };
        pick(self.0[form], wide)
    }
}

impl Lowerer<'_> {
    pub fn integer_unary(&mut self, op: UnaryOp, temp: Temp, operand: Temp) -> Option<()> {
        let wide = self.graph[operand].ty == Type::Long;
        let (from, to) = (self.value(operand), self.result(temp));
        let whole = self.b.repr(from).size();
        let (code, from_size) = match op {
            UnaryOp::Neg | UnaryOp::ReverseBytes => {
                let codes = if op == UnaryOp::Neg {
                    NEG
                } else {
                    [Bswap_r32, Bswap_r64]
                };
                let to = self.b.in_place(to, from);
                self.b.x86(pick(codes, wide), &[to]);
                self.b.end();
                return Some(());
            }
            UnaryOp::Abs => {
                let (from, to) = (self.b.read_late(from), self.b.define(to));
                self.b.copy_to(to, from);
                self.b.x86(pick(NEG, wide), &[to]);
                self.b.x86(Cond::Sign.cmov(wide), &[to, from]);
                self.b.end();
                return Some(());
            }
            UnaryOp::ToByte => (Movsx_r32_rm8, Size::Byte),
            UnaryOp::ToShort => (Movsx_r32_rm16, Size::Word),
            UnaryOp::ToChar => (Movzx_r32_rm16, Size::Word),
            UnaryOp::LeadingZeros => (pick([Lzcnt_r32_rm32, Lzcnt_r64_rm64], wide), whole),
            UnaryOp::TrailingZeros => (pick([Tzcnt_r32_rm32, Tzcnt_r64_rm64], wide), whole),
            UnaryOp::BitCount => (pick([Popcnt_r32_rm32, Popcnt_r64_rm64], wide), whole),
            _ => return None,
        };
        let from = self.b.read_or_load(from).sized(from_size);
        let to = self.b.define_reusing(to, 1).sized(whole);
        self.b.x86(code, &[to, from]);
        self.b.end();
        Some(())
    }

    pub fn integer_binary(&mut self, op: BinaryOp, temp: Temp, left: Temp, right: Temp) {
        use BinaryOp::*;
        let wide = self.graph[temp].ty == Type::Long;
        let to = self.result(temp);
        let commutes = matches!(op, Add | Mul | And | Or | Xor | Min | Max | MulHigh);
        let (left, right) = if commutes {
            self.commuted(left, right)
        } else {
            (left, right)
        };
        let alu = match op {
            Add if self.scaled_add(to, left, right, wide) => return,
            Add => ADD,
            Sub => SUB,
            And if self.zero_extension(to, left, right) => return,
            And if self.machine.features.bmi && self.bit_trick(to, left, right, wide) => return,
            And => AND,
            Or => OR,
            Xor => XOR,
            Mul => return self.multiply(to, left, right, wide),
            Div | Rem => return self.divide(op == Rem, to, left, right, wide),
            Shl | Shr | Ushr | RotateLeft => return self.shift(op, to, left, right, wide),
            Min => return self.extreme(Cond::Greater, to, left, right, wide),
            Max => return self.extreme(Cond::Less, to, left, right, wide),
            MulHigh => {
                let factor = self.accumulate(right, left, to, Reg::RDX);
                self.b.x86(Imul_rm64, &[factor]);
                return self.b.end();
            }
        };
        let (left, right) = (self.value(left), self.source(right));
        self.b
            .two_address(alu.code(right, wide), to, left, right, commutes);
    }

    /// Makes one instruction of a store such as that of `counts[i] += n`, if it can.
    pub fn update_in_place(&mut self, store: Temp) -> bool {
        let (inst, value) = (&self.graph[store], self.graph[store].args[2]);
        let parts = updated(self.graph, inst).filter(|_| self.is_deferred(value));
        let Some([old, operand]) = parts.filter(|&[old, _]| self.is_deferred(old)) else {
            return false;
        };
        let (alu, from_register) = match self.graph[value].op {
            Op::Binary(BinaryOp::Add) => (ADD, [Add_rm32_r32, Add_rm64_r64]),
            Op::Binary(BinaryOp::Sub) => (SUB, [Sub_rm32_r32, Sub_rm64_r64]),
            Op::Binary(BinaryOp::And) => (AND, [And_rm32_r32, And_rm64_r64]),
            Op::Binary(BinaryOp::Or) => (OR, [Or_rm32_r32, Or_rm64_r64]),
            _ => (XOR, [Xor_rm32_r32, Xor_rm64_r64]),
        };
        let (wide, mode) = (self.graph[value].ty == Type::Long, self.read_address(old));
        let (code, operand) = match self.immediate(operand) {
            Some(bits) => (alu.code(Source::Immediate(bits.into()), wide), imm(bits)),
            None => {
                let operand = self.value(operand);
                (pick(from_register, wide), self.b.read(operand))
            }
        };
        let place = self.b.address(mode, Role::Early);
        self.b.x86(code, &[place, operand]);
        self.b.end();
        true
    }

    fn scaled_add(&mut self, to: VReg, left: Temp, right: Temp, wide: bool) -> bool {
        for (term, shifted) in [(left, right), (right, left)] {
            if let Some(shift) = scaling(self.graph, &self.graph[shifted])
                && self.take_deferred(shifted)
            {
                let index = Some(self.value(self.graph[shifted].args[0]));
                let mode = match self.immediate(term) {
                    Some(displacement) => Mode {
                        base: None,
                        index,
                        shift,
                        displacement,
                    },
                    None => Mode {
                        base: Some(self.value(term)),
                        index,
                        shift,
                        displacement: 0,
                    },
                };
                self.b.unary(pick(LEA, wide), to, Source::Memory(mode));
                return true;
            }
        }
        false
    }

    fn bit_trick(&mut self, to: VReg, left: Temp, right: Temp, wide: bool) -> bool {
        for (value, mask) in [(left, right), (right, left)] {
            if let Some(trick) = bit_trick(self.graph, value, &self.graph[mask])
                && self.take_deferred(mask)
            {
                let value = self.loadable(value);
                match trick {
                    BitTrick::AndNot(other) => {
                        let (code, other) = (
                            pick([VEX_Andn_r32_r32_rm32, VEX_Andn_r64_r64_rm64], wide),
                            self.value(other),
                        );
                        self.b.three_address(code, to, other, value);
                    }
                    BitTrick::ClearLowest => self.b.unary(
                        pick([VEX_Blsr_r32_rm32, VEX_Blsr_r64_rm64], wide),
                        to,
                        value,
                    ),
                    BitTrick::KeepLowest => self.b.unary(
                        pick([VEX_Blsi_r32_rm32, VEX_Blsi_r64_rm64], wide),
                        to,
                        value,
                    ),
                }
                return true;
            }
        }
        false
    }

    fn zero_extension(&mut self, to: VReg, value: Temp, mask: Temp) -> bool {
        let (code, size) = match self.known_bits(mask) {
            Some(0xff) => (Movzx_r32_rm8, Size::Byte),
            Some(0xffff) => (Movzx_r32_rm16, Size::Word),
            Some(0xffff_ffff) => (Mov_r32_rm32, Size::Dword),
            _ => return false,
        };
        let is_load = self.graph[value].op.access().is_some();
        let from = if is_load && size == Size::Byte && self.take_deferred(value) {
            Source::Memory(self.read_address(value))
        } else {
            self.loadable(value)
        };
        let from = self.b.source(from, Role::Early).sized(size);
        let to = self.b.define(to).dword();
        self.b.x86(code, &[to, from]);
        self.b.end();
        true
    }

    fn multiply(&mut self, to: VReg, left: Temp, right: Temp, wide: bool) {
        match self.source(right) {
            Source::Immediate(factor @ (3 | 5 | 9)) => {
                let term = Some(self.value(left));
                let shift = (factor - 1).ilog2() as u8;
                let mode = Mode {
                    base: term,
                    index: term,
                    shift,
                    displacement: 0,
                };
                self.b.unary(pick(LEA, wide), to, Source::Memory(mode));
            }
            Source::Immediate(factor) => {
                let left = self.loadable(left);
                let left = self.b.source(left, Role::Early);
                let to = self.b.define(to);
                let code = pick([Imul_r32_rm32_imm32, Imul_r64_rm64_imm32], wide);
                self.b.x86(code, &[to, left, imm(factor)]);
                self.b.end();
            }
            right => {
                let (code, left) = (pick([Imul_r32_rm32, Imul_r64_rm64], wide), self.value(left));
                self.b.two_address(code, to, left, right, true);
            }
        }
    }

    /// Starts an instruction that works on `rax` and `rdx`, with `left` in the first.
    fn accumulate(&mut self, left: Temp, right: Temp, to: VReg, result: Reg) -> Arg {
        let (left, right) = (self.value(left), self.value(right));
        let left = self.b.read_anywhere(left);
        let right = self.b.operand(right, Role::Late(Need::RegisterOrMemory));
        self.b.operand(to, Role::DefineIn(result));
        self.b.open.clobbers = ACCUMULATORS;
        self.b.copy_to(fixed(Reg::RAX), left);
        right
    }

    fn divide(&mut self, remainder: bool, to: VReg, left: Temp, right: Temp, wide: bool) {
        let may_overflow = self.known_bits(right).is_none_or(|divisor| divisor == -1);
        let divisor = self.accumulate(left, right, to, if remainder { Reg::RDX } else { Reg::RAX });
        // The processor faults on `MIN / -1`, where Java wraps.
        let minus_one = may_overflow.then(|| {
            self.b
                .x86(CMP.code(Source::Immediate(-1), wide), &[divisor, imm(-1)]);
            self.b.branch(Cond::Equal)
        });
        self.b.x86(pick([Cdq, Cqo], wide), &[]);
        self.b.x86(pick([Idiv_rm32, Idiv_rm64], wide), &[divisor]);
        if let Some(minus_one) = minus_one {
            let done = self.b.out_of_line(minus_one);
            self.b.x86(
                pick(NEG, wide),
                &[fixed(Reg::RAX).sized(self.b.repr(to).size())],
            );
            self.b.x86(Xor_r32_rm32, &[fixed(Reg::RDX).dword(); 2]);
            self.b.jump(done);
        }
        self.b.end();
    }

    fn shift(&mut self, op: BinaryOp, to: VReg, value: Temp, count: Temp, wide: bool) {
        let (by_constant, by_cl, by_any) = match op {
            BinaryOp::Shl => (
                [Shl_rm32_imm8, Shl_rm64_imm8],
                [Shl_rm32_CL, Shl_rm64_CL],
                Some([VEX_Shlx_r32_rm32_r32, VEX_Shlx_r64_rm64_r64]),
            ),
            BinaryOp::Shr => (
                [Sar_rm32_imm8, Sar_rm64_imm8],
                [Sar_rm32_CL, Sar_rm64_CL],
                Some([VEX_Sarx_r32_rm32_r32, VEX_Sarx_r64_rm64_r64]),
            ),
            BinaryOp::Ushr => (
                [Shr_rm32_imm8, Shr_rm64_imm8],
                [Shr_rm32_CL, Shr_rm64_CL],
                Some([VEX_Shrx_r32_rm32_r32, VEX_Shrx_r64_rm64_r64]),
            ),
            _ => (
                [Rol_rm32_imm8, Rol_rm64_imm8],
                [Rol_rm32_CL, Rol_rm64_CL],
                None,
            ),
        };
        let (value, bmi) = (self.value(value), self.machine.features.bmi);
        let mask = if wide { 63 } else { 31 };
        match (self.known_bits(count), by_any.filter(|_| bmi)) {
            (Some(count), None) if bmi => {
                let value = self.b.read_or_load(value);
                let to = self.b.define_reusing(to, 1);
                let code = pick([VEX_Rorx_r32_rm32_imm8, VEX_Rorx_r64_rm64_imm8], wide);
                self.b.x86(code, &[to, value, imm(-count & mask)]);
            }
            (Some(count), _) => {
                let to = self.b.in_place(to, value);
                self.b
                    .x86(pick(by_constant, wide), &[to, imm(count & mask)]);
            }
            (None, Some(codes)) => {
                let count = self.value(count);
                let size = self.b.repr(value).size();
                let (value, count) = (self.b.read_or_load(value), self.b.read(count).sized(size));
                let to = self.b.define_reusing(to, 1);
                self.b.x86(pick(codes, wide), &[to, value, count]);
            }
            (None, None) => {
                let count = self.value(count);
                let (value, count) = (self.b.read_late(value), self.b.read_anywhere(count));
                let to = self.b.define(to);
                self.b.open.clobbers = RegSet::of(&[Reg::RCX]);
                self.b.copy_to(fixed(Reg::RCX), count);
                self.b.copy_to(to, value);
                self.b
                    .x86(pick(by_cl, wide), &[to, Arg::Fixed(Reg::RCX, Size::Byte)]);
            }
        }
        self.b.end();
    }

    /// `left`, unless `left replace right` holds.
    fn extreme(&mut self, replace: Cond, to: VReg, left: Temp, right: Temp, wide: bool) {
        let (left, right) = (self.value(left), self.value(right));
        let to = self.b.in_place(to, left);
        let right = self.b.operand(right, Role::Late(Need::RegisterOrMemory));
        self.b.x86(pick(CMP.0[0], wide), &[to, right]);
        self.b.x86(replace.cmov(wide), &[to, right]);
        self.b.end();
    }
}
