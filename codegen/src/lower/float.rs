//! Floating-point arithmetic, and conversions between all types of number.

use iced_x86::Code::{self, *};
use jitra_opt::ir::{BinaryOp, Temp, Type, UnaryOp};

use super::Lowerer;
use super::builder::{Source, imm};
use super::integer::pick;
use crate::machine::RuntimeFunction;
use crate::mir::{Arg, VReg};
use crate::x64::{Cond, Size, abi};

/// An instruction in its SSE and its AVX encoding.
#[derive(Clone, Copy)]
struct Encodings(Code, Code);

/// An instruction for `float` and for `double`.
type Scalar = [Encodings; 2];

macro_rules! scalar {
    ($($name:ident: $sse32:ident $avx32:ident, $sse64:ident $avx64:ident;)*) => {$(
        const $name: Scalar = [Encodings($sse32, $avx32), Encodings($sse64, $avx64)];
    )*};
}

scalar! {
    ADD: Addss_xmm_xmmm32 VEX_Vaddss_xmm_xmm_xmmm32, Addsd_xmm_xmmm64 VEX_Vaddsd_xmm_xmm_xmmm64;
    SUB: Subss_xmm_xmmm32 VEX_Vsubss_xmm_xmm_xmmm32, Subsd_xmm_xmmm64 VEX_Vsubsd_xmm_xmm_xmmm64;
    MUL: Mulss_xmm_xmmm32 VEX_Vmulss_xmm_xmm_xmmm32, Mulsd_xmm_xmmm64 VEX_Vmulsd_xmm_xmm_xmmm64;
    DIV: Divss_xmm_xmmm32 VEX_Vdivss_xmm_xmm_xmmm32, Divsd_xmm_xmmm64 VEX_Vdivsd_xmm_xmm_xmmm64;
    MIN: Minss_xmm_xmmm32 VEX_Vminss_xmm_xmm_xmmm32, Minsd_xmm_xmmm64 VEX_Vminsd_xmm_xmm_xmmm64;
    MAX: Maxss_xmm_xmmm32 VEX_Vmaxss_xmm_xmm_xmmm32, Maxsd_xmm_xmmm64 VEX_Vmaxsd_xmm_xmm_xmmm64;
    SQRT: Sqrtss_xmm_xmmm32 VEX_Vsqrtss_xmm_xmm_xmmm32,
        Sqrtsd_xmm_xmmm64 VEX_Vsqrtsd_xmm_xmm_xmmm64;
    ROUND: Roundss_xmm_xmmm32_imm8 VEX_Vroundss_xmm_xmm_xmmm32_imm8,
        Roundsd_xmm_xmmm64_imm8 VEX_Vroundsd_xmm_xmm_xmmm64_imm8;
    COMPARE: Ucomiss_xmm_xmmm32 VEX_Vucomiss_xmm_xmmm32, Ucomisd_xmm_xmmm64 VEX_Vucomisd_xmm_xmmm64;
    TO_OTHER: Cvtss2sd_xmm_xmmm32 VEX_Vcvtss2sd_xmm_xmm_xmmm32,
        Cvtsd2ss_xmm_xmmm64 VEX_Vcvtsd2ss_xmm_xmm_xmmm64;
    FROM_INT: Cvtsi2ss_xmm_rm32 VEX_Vcvtsi2ss_xmm_xmm_rm32,
        Cvtsi2sd_xmm_rm32 VEX_Vcvtsi2sd_xmm_xmm_rm32;
    FROM_LONG: Cvtsi2ss_xmm_rm64 VEX_Vcvtsi2ss_xmm_xmm_rm64,
        Cvtsi2sd_xmm_rm64 VEX_Vcvtsi2sd_xmm_xmm_rm64;
    TO_INT: Cvttss2si_r32_xmmm32 VEX_Vcvttss2si_r32_xmmm32,
        Cvttsd2si_r32_xmmm64 VEX_Vcvttsd2si_r32_xmmm64;
    TO_LONG: Cvttss2si_r64_xmmm32 VEX_Vcvttss2si_r64_xmmm32,
        Cvttsd2si_r64_xmmm64 VEX_Vcvttsd2si_r64_xmmm64;
    FROM_BITS: Movd_xmm_rm32 VEX_Vmovd_xmm_rm32, Movq_xmm_rm64 VEX_Vmovq_xmm_rm64;
    TO_BITS: Movd_rm32_xmm VEX_Vmovd_rm32_xmm, Movq_rm64_xmm VEX_Vmovq_rm64_xmm;
}

const XOR: Encodings = Encodings(Xorps_xmm_xmmm128, VEX_Vxorps_xmm_xmm_xmmm128);
const OR: Encodings = Encodings(Orps_xmm_xmmm128, VEX_Vorps_xmm_xmm_xmmm128);
const AND: Encodings = Encodings(Andps_xmm_xmmm128, VEX_Vandps_xmm_xmm_xmmm128);

fn for_type(scalar: Scalar, ty: Type) -> Encodings {
    scalar[usize::from(ty == Type::Double)]
}

/// The sign bit of every `float`, or of the `double`, in 64 bits.
pub(super) fn sign_bits(is_double: bool) -> i64 {
    if is_double {
        i64::MIN
    } else {
        i64::MIN | 1 << 31
    }
}

/// The immediate of an instruction that rounds, and raises no exception.
pub(super) fn rounding_mode(op: UnaryOp) -> Option<Arg> {
    const QUIET: i64 = 8;
    let modes = [UnaryOp::Rint, UnaryOp::Floor, UnaryOp::Ceil];
    Some(imm(
        QUIET | modes.iter().position(|&mode| mode == op)? as i64
    ))
}

impl Lowerer<'_> {
    fn encoded(&self, encodings: Encodings) -> Code {
        if self.machine.features.avx2 {
            encodings.1
        } else {
            encodings.0
        }
    }

    pub fn float_compare_code(&self, ty: Type) -> Code {
        self.encoded(for_type(COMPARE, ty))
    }

    /// An instruction that leaves part of `to` as it is, or with AVX takes that part from `rest`.
    fn merging(&mut self, encodings: Encodings, to: Arg, rest: Arg, sources: &[Arg]) {
        let head = [to, rest];
        let head = &head[..1 + usize::from(self.machine.features.avx2)];
        self.b
            .x86(self.encoded(encodings), &[head, sources].concat());
    }

    pub fn float_unary(&mut self, op: UnaryOp, temp: Temp, operand: Temp) -> Option<()> {
        let ty = self.graph[temp].ty;
        let sign = sign_bits(ty == Type::Double);
        let (encodings, last) = match op {
            UnaryOp::Neg => (XOR, Some(Arg::Pooled(self.b.pooled(sign, 16)))),
            UnaryOp::Abs => (AND, Some(Arg::Pooled(self.b.pooled(!sign, 16)))),
            UnaryOp::Sqrt => (for_type(SQRT, ty), None),
            _ => (for_type(ROUND, ty), Some(rounding_mode(op)?)),
        };
        let (from, to) = (self.value(operand), self.result(temp));
        let from = self.b.read(from);
        let to = self.b.define_reusing(to, 1);
        if !self.machine.features.avx2 {
            self.b.copy_to(to, from);
        }
        match last {
            Some(mask @ Arg::Pooled(_)) => self.merging(encodings, to, from, &[mask]),
            Some(mode) => self.merging(encodings, to, from, &[from, mode]),
            None => self.merging(encodings, to, from, &[from]),
        }
        self.b.end();
        Some(())
    }

    pub fn float_binary(&mut self, op: BinaryOp, temp: Temp, args: &[Temp]) -> Option<()> {
        let ty = self.graph[temp].ty;
        let (scalar, commutes) = match op {
            BinaryOp::Add => (ADD, true),
            BinaryOp::Sub => (SUB, false),
            BinaryOp::Mul => (MUL, true),
            BinaryOp::Div => (DIV, false),
            BinaryOp::Min => return self.float_extreme(MIN, OR, temp),
            BinaryOp::Max => return self.float_extreme(MAX, AND, temp),
            BinaryOp::Rem => {
                let function = match ty {
                    Type::Float => RuntimeFunction::FloatRemainder,
                    _ => RuntimeFunction::DoubleRemainder,
                };
                self.leaf(temp, function as u32);
                return Some(());
            }
            _ => return None,
        };
        let code = self.encoded(for_type(scalar, ty));
        let (left, right) = (args[0], args[1]);
        let (left, right) = if commutes {
            self.commuted(left, right)
        } else {
            (left, right)
        };
        let (left, right, to) = (self.value(left), self.loadable(right), self.result(temp));
        if self.machine.features.avx2 {
            self.b.three_address(code, to, left, right);
        } else {
            self.b.two_address(code, to, left, right, commutes);
        }
        Some(())
    }

    /// The instruction gives its second operand unless the first is beyond it. So equal operands,
    /// which may be zeros of either sign, have their bits combined, and a NaN is picked by hand.
    fn float_extreme(&mut self, scalar: Scalar, for_equals: Encodings, temp: Temp) -> Option<()> {
        let (ty, args) = (self.graph[temp].ty, self.graph[temp].args);
        let (left, right, to) = (self.value(args[0]), self.value(args[1]), self.result(temp));
        let to = self.b.in_place(to, left);
        let (right, compare) = (self.b.read_late(right), self.float_compare_code(ty));
        self.b.x86(compare, &[to, right]);
        let (unusual, plain) = (self.b.branch(Cond::Equal), self.b.label());
        self.b.bind(plain);
        self.merging(for_type(scalar, ty), to, to, &[right]);
        let done = self.b.out_of_line(unusual);
        let unordered = self.b.branch(Cond::Parity);
        self.merging(for_equals, to, to, &[right]);
        self.b.jump(done);
        self.b.bind(unordered);
        self.b.x86(compare, &[to, to]);
        self.b.jump_if(Cond::Parity, done);
        self.b.jump(plain);
        self.b.end();
        Some(())
    }

    pub fn scalar_mul_add(&mut self, temp: Temp) {
        let codes = [
            VEX_Vfmadd231ss_xmm_xmm_xmmm32,
            VEX_Vfmadd231sd_xmm_xmm_xmmm64,
        ];
        self.mul_add(
            pick(codes, self.graph[temp].ty == Type::Double),
            Size::Xmm,
            temp,
        );
    }

    /// The instruction adds the product to its first operand.
    pub fn mul_add(&mut self, code: Code, size: Size, temp: Temp) {
        let (operands, to) = (self.values(self.graph[temp].args), self.result(temp));
        let to = self.b.in_place(to, operands[2]);
        let args = [
            to,
            self.b.read_late(operands[0]),
            self.b.read_late(operands[1]),
        ];
        self.b.x86(code, &args.map(|arg| arg.sized(size)));
        self.b.end();
    }

    pub fn convert(&mut self, temp: Temp, operand: Temp) {
        let types = (self.graph[operand].ty, self.graph[temp].ty);
        let (from, to) = (self.value(operand), self.result(temp));
        match types {
            (from_type, to_type) if from_type == to_type => return self.b.copy(to, from),
            (Type::Int, Type::Long) => {
                return self.b.unary(Movsxd_r64_rm32, to, Source::Register(from));
            }
            (Type::Long, Type::Int) => {
                let from = self.b.read_or_load(from).dword();
                let to = self.b.define_reusing(to, 1);
                self.b.x86(Mov_r32_rm32, &[to, from]);
            }
            (Type::Int | Type::Long, ty) => {
                let scalar = if types.0 == Type::Int {
                    FROM_INT
                } else {
                    FROM_LONG
                };
                let (from, to) = (self.b.read_or_load(from), self.b.define(to));
                // The conversion would otherwise wait for whatever last wrote the register.
                self.merging(XOR, to, to, &[to]);
                self.merging(for_type(scalar, ty), to, to, &[from]);
            }
            (ty, Type::Float | Type::Double) => {
                let from = self.b.read(from);
                let to = self.b.define_reusing(to, 1);
                self.merging(for_type(TO_OTHER, ty), to, from, &[from]);
            }
            (ty, integer) => self.truncate(to, from, ty, integer == Type::Long),
        }
        self.b.end();
    }

    /// The processor gives the least integer for all that is out of range. Java saturates.
    fn truncate(&mut self, to: VReg, from: VReg, ty: Type, wide: bool) {
        let (from, to) = (self.b.read(from), self.b.define(to));
        self.b.x86(
            self.encoded(for_type(if wide { TO_LONG } else { TO_INT }, ty)),
            &[to, from],
        );
        self.b
            .x86(pick([Cmp_rm32_imm8, Cmp_rm64_imm8], wide), &[to, imm(1)]);
        let least = self.b.branch(Cond::Overflow);
        let done = self.b.out_of_line(least);
        let zero = Arg::Fixed(abi::VECTOR_SCRATCH, Size::Xmm);
        self.merging(XOR, zero, zero, &[zero]);
        self.b.x86(self.float_compare_code(ty), &[from, zero]);
        let nan = self.b.branch(Cond::Parity);
        self.b.jump_if(Cond::Below, done);
        self.b.x86(pick([Not_rm32, Not_rm64], wide), &[to]);
        self.b.jump(done);
        self.b.bind(nan);
        self.b.x86(Xor_r32_rm32, &[to.dword(); 2]);
        self.b.jump(done);
    }

    pub fn reinterpret(&mut self, temp: Temp, operand: Temp) {
        let encodings = match self.graph[temp].ty {
            ty if ty.is_floating() => for_type(FROM_BITS, ty),
            _ => for_type(TO_BITS, self.graph[operand].ty),
        };
        let (from, to) = (self.value(operand), self.result(temp));
        let (from, to) = (self.b.read(from), self.b.define(to));
        self.b.x86(self.encoded(encodings), &[to, from]);
        self.b.end();
    }
}
