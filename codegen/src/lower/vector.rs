//! Operations on 256-bit vectors, with AVX2.

use iced_x86::Code::{self, *};
use jitra_opt::ir::{Access, BinaryOp, Cond, Temp, UnaryOp, VectorOp, Width};

use super::Lowerer;
use super::builder::{Source, imm};
use super::float::sign_bits;
use crate::mir::{Arg, Constant, Repr, Role};
use crate::x64::{Size, abi};

fn binary_code(op: BinaryOp, lanes: Width) -> Option<Code> {
    use BinaryOp::*;
    use Width::*;
    Some(match (op, lanes) {
        (Add, I8 | U8) => VEX_Vpaddb_ymm_ymm_ymmm256,
        (Add, I16 | U16) => VEX_Vpaddw_ymm_ymm_ymmm256,
        (Add, I32) => VEX_Vpaddd_ymm_ymm_ymmm256,
        (Add, I64) => VEX_Vpaddq_ymm_ymm_ymmm256,
        (Add, F32) => VEX_Vaddps_ymm_ymm_ymmm256,
        (Add, F64) => VEX_Vaddpd_ymm_ymm_ymmm256,
        (Sub, I8 | U8) => VEX_Vpsubb_ymm_ymm_ymmm256,
        (Sub, I16 | U16) => VEX_Vpsubw_ymm_ymm_ymmm256,
        (Sub, I32) => VEX_Vpsubd_ymm_ymm_ymmm256,
        (Sub, I64) => VEX_Vpsubq_ymm_ymm_ymmm256,
        (Sub, F32) => VEX_Vsubps_ymm_ymm_ymmm256,
        (Sub, F64) => VEX_Vsubpd_ymm_ymm_ymmm256,
        (Mul, I16 | U16) => VEX_Vpmullw_ymm_ymm_ymmm256,
        (Mul, I32) => VEX_Vpmulld_ymm_ymm_ymmm256,
        (Mul, F32) => VEX_Vmulps_ymm_ymm_ymmm256,
        (Mul, F64) => VEX_Vmulpd_ymm_ymm_ymmm256,
        (Div, F32) => VEX_Vdivps_ymm_ymm_ymmm256,
        (Div, F64) => VEX_Vdivpd_ymm_ymm_ymmm256,
        (And, _) => VEX_Vpand_ymm_ymm_ymmm256,
        (Or, _) => VEX_Vpor_ymm_ymm_ymmm256,
        (Xor, _) => VEX_Vpxor_ymm_ymm_ymmm256,
        (Min, I8) => VEX_Vpminsb_ymm_ymm_ymmm256,
        (Min, U8) => VEX_Vpminub_ymm_ymm_ymmm256,
        (Min, I16) => VEX_Vpminsw_ymm_ymm_ymmm256,
        (Min, U16) => VEX_Vpminuw_ymm_ymm_ymmm256,
        (Min, I32) => VEX_Vpminsd_ymm_ymm_ymmm256,
        (Max, I8) => VEX_Vpmaxsb_ymm_ymm_ymmm256,
        (Max, U8) => VEX_Vpmaxub_ymm_ymm_ymmm256,
        (Max, I16) => VEX_Vpmaxsw_ymm_ymm_ymmm256,
        (Max, U16) => VEX_Vpmaxuw_ymm_ymm_ymmm256,
        (Max, I32) => VEX_Vpmaxsd_ymm_ymm_ymmm256,
        (Shl, I16 | U16) => VEX_Vpsllw_ymm_ymm_imm8,
        (Shl, I32) => VEX_Vpslld_ymm_ymm_imm8,
        (Shl, I64) => VEX_Vpsllq_ymm_ymm_imm8,
        (Shr, I16) => VEX_Vpsraw_ymm_ymm_imm8,
        (Shr, I32) => VEX_Vpsrad_ymm_ymm_imm8,
        (Shr | Ushr, U16) => VEX_Vpsrlw_ymm_ymm_imm8,
        (Ushr, I32) => VEX_Vpsrld_ymm_ymm_imm8,
        (Ushr, I64) => VEX_Vpsrlq_ymm_ymm_imm8,
        _ => return None,
    })
}

impl Lowerer<'_> {
    pub fn vector(&mut self, op: VectorOp, lanes: Width, temp: Temp, args: &[Temp]) -> Option<()> {
        match op {
            VectorOp::Broadcast => self.broadcast(lanes, temp, args[0]),
            VectorOp::Unary(op) => self.vector_unary(op, lanes, temp, args[0]),
            VectorOp::Reduce(op) => self.reduce(binary_code(op, lanes)?, lanes, temp, args[0]),
            VectorOp::Mask(cond) => {
                let code = match (cond, lanes) {
                    (Cond::Eq, Width::I32) => VEX_Vpcmpeqd_ymm_ymm_ymmm256,
                    (Cond::Gt, Width::I32) => VEX_Vpcmpgtd_ymm_ymm_ymmm256,
                    (Cond::Eq, Width::I64) => VEX_Vpcmpeqq_ymm_ymm_ymmm256,
                    (Cond::Gt, Width::I64) => VEX_Vpcmpgtq_ymm_ymm_ymmm256,
                    _ => return None,
                };
                let (left, right, to) =
                    (self.value(args[0]), self.value(args[1]), self.result(temp));
                self.b
                    .three_address(code, to, left, Source::Register(right));
                Some(())
            }
            VectorOp::Blend => {
                let operands = [2, 1, 0].map(|index| self.value(args[index]));
                let to = self.result(temp);
                let [no, yes, mask] = operands.map(|operand| self.b.read(operand));
                let to = self.b.define(to);
                self.b
                    .x86(VEX_Vpblendvb_ymm_ymm_ymmm256_ymm, &[to, no, yes, mask]);
                self.b.end();
                Some(())
            }
            VectorOp::Binary(op) => {
                let (left, right) = match op {
                    BinaryOp::Shl | BinaryOp::Shr | BinaryOp::Ushr => {
                        let mask = if lanes == Width::I64 { 63 } else { 31 };
                        (args[0], Source::Immediate(self.known_bits(args[1])? & mask))
                    }
                    BinaryOp::Sub | BinaryOp::Div => (args[0], self.loadable(args[1])),
                    _ => {
                        let (left, right) = self.commuted(args[0], args[1]);
                        (left, self.loadable(right))
                    }
                };
                let (left, to) = (self.value(left), self.result(temp));
                self.b
                    .three_address(binary_code(op, lanes)?, to, left, right);
                Some(())
            }
        }
    }

    pub fn load_lanes(&mut self, temp: Temp, element: Width, lane: Width) -> Option<()> {
        use Width::*;
        let code = match (element, lane) {
            _ if element.bytes() == lane.bytes() => VEX_Vmovdqu_ymm_ymmm256,
            (I8, I32) => VEX_Vpmovsxbd_ymm_xmmm64,
            (U8, I32) => VEX_Vpmovzxbd_ymm_xmmm64,
            (I16, I32) => VEX_Vpmovsxwd_ymm_xmmm128,
            (U16, I32) => VEX_Vpmovzxwd_ymm_xmmm128,
            (I8, I64) => VEX_Vpmovsxbq_ymm_xmmm32,
            (U8, I64) => VEX_Vpmovzxbq_ymm_xmmm32,
            (I16, I64) => VEX_Vpmovsxwq_ymm_xmmm64,
            (U16, I64) => VEX_Vpmovzxwq_ymm_xmmm64,
            (I32, I64) => VEX_Vpmovsxdq_ymm_xmmm128,
            _ => return None,
        };
        let (from, to) = (self.read_address(temp), self.result(temp));
        self.b.unary(code, to, Source::Memory(from));
        Some(())
    }

    pub fn store_lanes(&mut self, access: Access, lane: Width, args: &[Temp]) -> Option<()> {
        let bytes = access.width.bytes();
        let (mode, value) = (self.address(access, args), self.value(args[2]));
        if bytes == lane.bytes() {
            let (value, to) = (self.b.read(value), self.b.address(mode, Role::Early));
            self.b.x86(VEX_Vmovdqu_ymmm256_ymm, &[to, value]);
        } else if lane == Width::I32 {
            // The packing instructions saturate, so the upper bits are cleared first.
            let (value, to) = (self.b.read(value), self.b.address(mode, Role::Early));
            let (low, dropped) = (self.b.scratch(Repr::V256), imm(32 - 8 * bytes));
            let high = Arg::Fixed(abi::VECTOR_SCRATCH, Size::Xmm);
            self.b.x86(VEX_Vpslld_ymm_ymm_imm8, &[low, value, dropped]);
            self.b.x86(VEX_Vpsrld_ymm_ymm_imm8, &[low, low, dropped]);
            self.b
                .x86(VEX_Vextracti128_xmmm128_ymm_imm8, &[high, low, imm(1)]);
            let low = low.sized(Size::Xmm);
            self.b.x86(VEX_Vpackusdw_xmm_xmm_xmmm128, &[low, low, high]);
            if bytes == 1 {
                self.b.x86(VEX_Vpackuswb_xmm_xmm_xmmm128, &[low, low, low]);
                self.b.x86(VEX_Vmovq_xmmm64_xmm, &[to, low]);
            } else {
                self.b.x86(VEX_Vmovdqu_xmmm128_xmm, &[to, low]);
            }
        } else {
            return None;
        }
        self.b.end();
        Some(())
    }

    fn broadcast(&mut self, lanes: Width, temp: Temp, scalar: Temp) -> Option<()> {
        let code = match lanes {
            Width::I8 | Width::U8 => VEX_Vpbroadcastb_ymm_xmmm8,
            Width::I16 | Width::U16 => VEX_Vpbroadcastw_ymm_xmmm16,
            Width::I32 | Width::F32 => VEX_Vpbroadcastd_ymm_xmmm32,
            Width::I64 | Width::F64 => VEX_Vpbroadcastq_ymm_xmmm64,
            Width::Ref => return None,
        };
        let (from, to) = (self.value(scalar), self.result(temp));
        let (mut from, to) = (self.b.read(from), self.b.define(to));
        if !self.graph[scalar].ty.is_floating() {
            self.b.x86(
                VEX_Vmovq_xmm_rm64,
                &[to.sized(Size::Xmm), from.sized(Size::Qword)],
            );
            from = to.sized(Size::Xmm);
        }
        self.b.x86(code, &[to, from]);
        self.b.end();
        Some(())
    }

    fn vector_unary(&mut self, op: UnaryOp, lanes: Width, temp: Temp, operand: Temp) -> Option<()> {
        use Width::*;
        let sign = sign_bits(lanes == F64);
        let (code, first) = match (op, lanes) {
            (UnaryOp::Neg, F32 | F64) => (VEX_Vxorps_ymm_ymm_ymmm256, Some(sign)),
            (UnaryOp::Abs, F32 | F64) => (VEX_Vandps_ymm_ymm_ymmm256, Some(!sign)),
            (UnaryOp::Neg, _) => (binary_code(BinaryOp::Sub, lanes)?, Some(0)),
            (UnaryOp::Abs, I8) => (VEX_Vpabsb_ymm_ymmm256, None),
            (UnaryOp::Abs, I16) => (VEX_Vpabsw_ymm_ymmm256, None),
            (UnaryOp::Abs, I32) => (VEX_Vpabsd_ymm_ymmm256, None),
            (UnaryOp::Sqrt, F32) => (VEX_Vsqrtps_ymm_ymmm256, None),
            (UnaryOp::Sqrt, F64) => (VEX_Vsqrtpd_ymm_ymmm256, None),
            _ => return None,
        };
        let (from, to) = (Source::Register(self.value(operand)), self.result(temp));
        match first {
            Some(bits) => {
                let offset = self.b.pooled(bits, 32);
                let first = self
                    .b
                    .constant(Constant::Pooled { bits, offset }, Repr::V256);
                self.b.three_address(code, to, first, from);
            }
            None => self.b.unary(code, to, from),
        }
        Some(())
    }

    /// Combines halves, then quarters, then for 32-bit lanes eighths.
    fn reduce(&mut self, combine: Code, lanes: Width, temp: Temp, operand: Temp) -> Option<()> {
        let (shuffles, extract): (&[u8], _) = match lanes {
            Width::I32 => (&[0b0100_1110, 0b1011_0001], VEX_Vmovd_rm32_xmm),
            Width::I64 => (&[0b0100_1110], VEX_Vmovq_rm64_xmm),
            _ => return None,
        };
        let (from, to) = (self.value(operand), self.result(temp));
        let (from, sum, to) = (
            self.b.read(from),
            self.b.scratch(Repr::V256),
            self.b.define(to),
        );
        let other = Arg::Fixed(abi::VECTOR_SCRATCH, Size::Ymm);
        self.b.x86(
            VEX_Vextracti128_xmmm128_ymm_imm8,
            &[other.sized(Size::Xmm), from, imm(1)],
        );
        self.b.x86(combine, &[sum, from, other]);
        for &shuffle in shuffles {
            self.b
                .x86(VEX_Vpshufd_ymm_ymmm256_imm8, &[other, sum, imm(shuffle)]);
            self.b.x86(combine, &[sum, sum, other]);
        }
        self.b.x86(extract, &[to, sum.sized(Size::Xmm)]);
        self.b.end();
        Some(())
    }
}
