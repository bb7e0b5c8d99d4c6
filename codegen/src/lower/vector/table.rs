//! The one description of each vector operation: which instruction does it, on which processors.
//!
//! The optimizer learns from [`supports`] what it may emit, so it has no list of its own.

use iced_x86::Code::{self, *};
use jitra_opt::ir::Width::*;
use jitra_opt::ir::{BinaryOp, Cond, Lanes, Op, UnaryOp, VectorOp, Width};

use self::Family::{Avx, Avx512, Sse};
use crate::x64::Level;

/// The encodings of an instruction, named by the first. The encoder numbers them in a row: SSE, then
/// VEX for 16 and 32 bytes, then EVEX for 16, 32 and 64.
#[derive(Clone, Copy, Debug)]
pub(super) enum Family {
    Sse(Code),
    Avx(Code),
    Avx512(Code),
}

impl Family {
    /// The encoding that works on `bytes` at a time.
    pub fn code(self, level: Level, bytes: u32) -> Option<Code> {
        let size = [16, 32, 64].iter().position(|&size| size == bytes);
        let size = size.filter(|_| bytes <= level.vector_bytes())?;
        let (first, place) = match (self, level) {
            (Sse(first), Level::Sse) => (first, 0),
            (Sse(first), Level::Avx2) => (first, 1 + size),
            (Sse(first), Level::Avx512) => (first, 3 + size),
            (Avx(first), Level::Avx2) | (Avx512(first), Level::Avx512) => (first, size),
            (Avx(first), Level::Avx512) => (first, 2 + size),
            _ => return None,
        };
        let following =
            (first as usize..first as usize + 10).filter_map(|number| Code::try_from(number).ok());
        // Those that began with AVX take turns with their twins for other widths.
        following
            .filter(|code| !matches!(self, Avx(_)) || code.mnemonic() == first.mnemonic())
            .nth(place)
    }
}

pub(super) fn binary(op: BinaryOp, width: Width) -> Option<Family> {
    use BinaryOp::*;
    Some(match (op, width) {
        (Add, I8 | U8) => Sse(Paddb_xmm_xmmm128),
        (Add, I16 | U16) => Sse(Paddw_xmm_xmmm128),
        (Add, I32) => Sse(Paddd_xmm_xmmm128),
        (Add, I64) => Sse(Paddq_xmm_xmmm128),
        (Add, F32) => Sse(Addps_xmm_xmmm128),
        (Add, F64) => Sse(Addpd_xmm_xmmm128),
        (Sub, I8 | U8) => Sse(Psubb_xmm_xmmm128),
        (Sub, I16 | U16) => Sse(Psubw_xmm_xmmm128),
        (Sub, I32) => Sse(Psubd_xmm_xmmm128),
        (Sub, I64) => Sse(Psubq_xmm_xmmm128),
        (Sub, F32) => Sse(Subps_xmm_xmmm128),
        (Sub, F64) => Sse(Subpd_xmm_xmmm128),
        (Mul, I16 | U16) => Sse(Pmullw_xmm_xmmm128),
        (Mul, I32) => Sse(Pmulld_xmm_xmmm128),
        (Mul, I64) => Avx512(EVEX_Vpmullq_xmm_k1z_xmm_xmmm128b64),
        (Mul, F32) => Sse(Mulps_xmm_xmmm128),
        (Mul, F64) => Sse(Mulpd_xmm_xmmm128),
        (Div, F32) => Sse(Divps_xmm_xmmm128),
        (Div, F64) => Sse(Divpd_xmm_xmmm128),
        (And, _) => Sse(Pand_xmm_xmmm128),
        (Or, _) => Sse(Por_xmm_xmmm128),
        (Xor, _) => Sse(Pxor_xmm_xmmm128),
        (Min, I8) => Sse(Pminsb_xmm_xmmm128),
        (Min, U8) => Sse(Pminub_xmm_xmmm128),
        (Min, I16) => Sse(Pminsw_xmm_xmmm128),
        (Min, U16) => Sse(Pminuw_xmm_xmmm128),
        (Min, I32) => Sse(Pminsd_xmm_xmmm128),
        (Min, I64) => Avx512(EVEX_Vpminsq_xmm_k1z_xmm_xmmm128b64),
        (Min, F32) => Sse(Minps_xmm_xmmm128),
        (Min, F64) => Sse(Minpd_xmm_xmmm128),
        (Max, F32) => Sse(Maxps_xmm_xmmm128),
        (Max, F64) => Sse(Maxpd_xmm_xmmm128),
        (Max, I8) => Sse(Pmaxsb_xmm_xmmm128),
        (Max, U8) => Sse(Pmaxub_xmm_xmmm128),
        (Max, I16) => Sse(Pmaxsw_xmm_xmmm128),
        (Max, U16) => Sse(Pmaxuw_xmm_xmmm128),
        (Max, I32) => Sse(Pmaxsd_xmm_xmmm128),
        (Max, I64) => Avx512(EVEX_Vpmaxsq_xmm_k1z_xmm_xmmm128b64),
        (Shl, I16 | U16) => Sse(Psllw_xmm_imm8),
        (Shl, I32) => Sse(Pslld_xmm_imm8),
        (Shl, I64) => Sse(Psllq_xmm_imm8),
        (Shr, I16) => Sse(Psraw_xmm_imm8),
        (Shr, I32) => Sse(Psrad_xmm_imm8),
        (Shr, I64) => Avx512(EVEX_Vpsraq_xmm_k1z_xmmm128b64_imm8),
        (Shr | Ushr, U16) => Sse(Psrlw_xmm_imm8),
        (Ushr, I32) => Sse(Psrld_xmm_imm8),
        (Ushr, I64) => Sse(Psrlq_xmm_imm8),
        (RotateLeft, I32) => Avx512(EVEX_Vprold_xmm_k1z_xmmm128b32_imm8),
        (RotateLeft, I64) => Avx512(EVEX_Vprolq_xmm_k1z_xmmm128b64_imm8),
        _ => return None,
    })
}

fn shift(op: BinaryOp, width: Width) -> Option<Family> {
    use BinaryOp::*;
    Some(match (op, width) {
        (Shl, I32) => Avx(VEX_Vpsllvd_xmm_xmm_xmmm128),
        (Shl, I64) => Avx(VEX_Vpsllvq_xmm_xmm_xmmm128),
        (Shr, I32) => Avx(VEX_Vpsravd_xmm_xmm_xmmm128),
        (Shr, I64) => Avx512(EVEX_Vpsravq_xmm_k1z_xmm_xmmm128b64),
        (Ushr, I32) => Avx(VEX_Vpsrlvd_xmm_xmm_xmmm128),
        (Ushr, I64) => Avx(VEX_Vpsrlvq_xmm_xmm_xmmm128),
        _ => return None,
    })
}

/// For a change of sign it is the instruction that takes a constant first.
fn unary(op: UnaryOp, width: Width) -> Option<Family> {
    use UnaryOp::*;
    Some(match (op, width) {
        (Neg, F32 | F64) => Sse(Xorps_xmm_xmmm128),
        (Abs, F32 | F64) => Sse(Andps_xmm_xmmm128),
        (Neg, _) => binary(BinaryOp::Sub, width)?,
        (Abs, I8) => Sse(Pabsb_xmm_xmmm128),
        (Abs, I16) => Sse(Pabsw_xmm_xmmm128),
        (Abs, I32) => Sse(Pabsd_xmm_xmmm128),
        (Abs, I64) => Avx512(EVEX_Vpabsq_xmm_k1z_xmmm128b64),
        (Sqrt, F32) => Sse(Sqrtps_xmm_xmmm128),
        (Sqrt, F64) => Sse(Sqrtpd_xmm_xmmm128),
        (Floor | Ceil | Rint, F32) => Sse(Roundps_xmm_xmmm128_imm8),
        (Floor | Ceil | Rint, F64) => Sse(Roundpd_xmm_xmmm128_imm8),
        _ => return None,
    })
}

/// Any conversion but the cutting of integers.
pub(super) fn convert(from: Width, to: Width) -> Option<Family> {
    Some(match (from, to) {
        (I8, I16) => Sse(Pmovsxbw_xmm_xmmm64),
        (U8, I16) => Sse(Pmovzxbw_xmm_xmmm64),
        (I8, I32) => Sse(Pmovsxbd_xmm_xmmm32),
        (U8, I32) => Sse(Pmovzxbd_xmm_xmmm32),
        (I16, I32) => Sse(Pmovsxwd_xmm_xmmm64),
        (U16, I32) => Sse(Pmovzxwd_xmm_xmmm64),
        (I8, I64) => Sse(Pmovsxbq_xmm_xmmm16),
        (U8, I64) => Sse(Pmovzxbq_xmm_xmmm16),
        (I16, I64) => Sse(Pmovsxwq_xmm_xmmm32),
        (U16, I64) => Sse(Pmovzxwq_xmm_xmmm32),
        (I32, I64) => Sse(Pmovsxdq_xmm_xmmm64),
        (I32, F32) => Sse(Cvtdq2ps_xmm_xmmm128),
        (I32, F64) => Sse(Cvtdq2pd_xmm_xmmm64),
        (I64, F32) => Avx512(EVEX_Vcvtqq2ps_xmm_k1z_xmmm128b64),
        (I64, F64) => Avx512(EVEX_Vcvtqq2pd_xmm_k1z_xmmm128b64),
        (F32, I32) => Sse(Cvttps2dq_xmm_xmmm128),
        (F32, I64) => Avx512(EVEX_Vcvttps2qq_xmm_k1z_xmmm64b32),
        (F32, F64) => Sse(Cvtps2pd_xmm_xmmm64),
        (F64, I32) => Sse(Cvttpd2dq_xmm_xmmm128),
        (F64, I64) => Avx512(EVEX_Vcvttpd2qq_xmm_k1z_xmmm128b64),
        (F64, F32) => Sse(Cvtpd2ps_xmm_xmmm128),
        _ => return None,
    })
}

/// How integers are cut to fewer bytes. Before AVX-512 it takes a shuffle of bytes.
pub(super) fn cut(level: Level, from: Width, to: Width) -> Option<Family> {
    Some(match (from, to.bytes(), level) {
        _ if !to.ty().is_integer() => return None,
        (I16, 1, Level::Avx512) => Avx512(EVEX_Vpmovwb_xmmm64_k1z_xmm),
        (I32, 1, Level::Avx512) => Avx512(EVEX_Vpmovdb_xmmm32_k1z_xmm),
        (I32, 2, Level::Avx512) => Avx512(EVEX_Vpmovdw_xmmm64_k1z_xmm),
        (I64, 4, Level::Avx512) => Avx512(EVEX_Vpmovqd_xmmm64_k1z_xmm),
        (I16, 1, _) | (I32, 1 | 2, _) | (I64, 4, _) => Sse(Pshufb_xmm_xmmm128),
        _ => return None,
    })
}

pub(super) fn is_unsigned(cond: Cond) -> bool {
    matches!(cond, Cond::ULt | Cond::ULe | Cond::UGt | Cond::UGe)
}

/// Before AVX-512, integers have only `Eq` and `Gt`, from which the others are made.
pub(super) fn compare(level: Level, cond: Cond, width: Width) -> Option<Family> {
    let signed_or_not =
        |signed, unsigned| Avx512(if is_unsigned(cond) { unsigned } else { signed });
    let equal_or_not = |equal, greater| match cond {
        Cond::Eq | Cond::Ne => Sse(equal),
        _ => Sse(greater),
    };
    Some(match (width, level) {
        (F32, _) => Sse(Cmpps_xmm_xmmm128_imm8),
        (F64, _) => Sse(Cmppd_xmm_xmmm128_imm8),
        (I8, Level::Avx512) => signed_or_not(
            EVEX_Vpcmpb_kr_k1_xmm_xmmm128_imm8,
            EVEX_Vpcmpub_kr_k1_xmm_xmmm128_imm8,
        ),
        (I16, Level::Avx512) => signed_or_not(
            EVEX_Vpcmpw_kr_k1_xmm_xmmm128_imm8,
            EVEX_Vpcmpuw_kr_k1_xmm_xmmm128_imm8,
        ),
        (I32, Level::Avx512) => signed_or_not(
            EVEX_Vpcmpd_kr_k1_xmm_xmmm128b32_imm8,
            EVEX_Vpcmpud_kr_k1_xmm_xmmm128b32_imm8,
        ),
        (I64, Level::Avx512) => signed_or_not(
            EVEX_Vpcmpq_kr_k1_xmm_xmmm128b64_imm8,
            EVEX_Vpcmpuq_kr_k1_xmm_xmmm128b64_imm8,
        ),
        (I8, _) => equal_or_not(Pcmpeqb_xmm_xmmm128, Pcmpgtb_xmm_xmmm128),
        (I16, _) => equal_or_not(Pcmpeqw_xmm_xmmm128, Pcmpgtw_xmm_xmmm128),
        (I32, _) => equal_or_not(Pcmpeqd_xmm_xmmm128, Pcmpgtd_xmm_xmmm128),
        (I64, _) => equal_or_not(Pcmpeqq_xmm_xmmm128, Pcmpgtq_xmm_xmmm128),
        _ => return None,
    })
}

/// The one of four that is for lanes of this width.
fn by_width(width: Width, codes: [Code; 4]) -> Code {
    codes[width.bytes().ilog2() as usize]
}

/// From a vector register's first lane, or with AVX-512 from a general register.
pub(super) fn broadcast(level: Level, width: Width) -> Family {
    match level {
        Level::Sse => Sse(Pshufb_xmm_xmmm128),
        Level::Avx512 if width.ty().is_integer() => Avx512(by_width(
            width,
            [
                EVEX_Vpbroadcastb_xmm_k1z_r32,
                EVEX_Vpbroadcastw_xmm_k1z_r32,
                EVEX_Vpbroadcastd_xmm_k1z_r32,
                EVEX_Vpbroadcastq_xmm_k1z_r64,
            ],
        )),
        _ => Avx(by_width(
            width,
            [
                VEX_Vpbroadcastb_xmm_xmmm8,
                VEX_Vpbroadcastw_xmm_xmmm16,
                VEX_Vpbroadcastd_xmm_xmmm32,
                VEX_Vpbroadcastq_xmm_xmmm64,
            ],
        )),
    }
}

fn blend(level: Level, width: Width) -> Family {
    let by_bits = [
        EVEX_Vpblendmb_xmm_k1z_xmm_xmmm128,
        EVEX_Vpblendmw_xmm_k1z_xmm_xmmm128,
        EVEX_Vpblendmd_xmm_k1z_xmm_xmmm128b32,
        EVEX_Vpblendmq_xmm_k1z_xmm_xmmm128b64,
    ];
    match level {
        Level::Avx512 => Avx512(by_width(width, by_bits)),
        Level::Avx2 => Avx(VEX_Vpblendvb_xmm_xmm_xmmm128_xmm),
        Level::Sse => Sse(Pand_xmm_xmmm128),
    }
}

/// These have no 16-byte form, and so no place in a [`Family`].
fn shuffle(level: Level, lanes: Lanes) -> Option<Code> {
    Some(match (level, lanes.width.bytes(), lanes.bytes()) {
        (Level::Avx2 | Level::Avx512, 4, 16) => VEX_Vpermilps_xmm_xmm_xmmm128,
        (Level::Avx2 | Level::Avx512, 4, 32) => VEX_Vpermd_ymm_ymm_ymmm256,
        (Level::Avx512, 4, 64) => EVEX_Vpermd_zmm_k1z_zmm_zmmm512b32,
        (Level::Avx512, 8, 32) => EVEX_Vpermq_ymm_k1z_ymm_ymmm256b64,
        (Level::Avx512, 8, 64) => EVEX_Vpermq_zmm_k1z_zmm_zmmm512b64,
        (_, 2, bytes) => Avx512(EVEX_Vpermw_xmm_k1z_xmm_xmmm128).code(level, bytes)?,
        _ => return None,
    })
}

/// A load and a store of whole lanes.
fn transfers(level: Level, width: Width, masked: bool) -> Option<[Family; 2]> {
    Some(match (level, width.bytes()) {
        _ if !masked => [Movups_xmm_xmmm128, Movups_xmmm128_xmm].map(Sse),
        (Level::Avx512, 1) => {
            [EVEX_Vmovdqu8_xmm_k1z_xmmm128, EVEX_Vmovdqu8_xmmm128_k1z_xmm].map(Avx512)
        }
        (Level::Avx512, 2) => [
            EVEX_Vmovdqu16_xmm_k1z_xmmm128,
            EVEX_Vmovdqu16_xmmm128_k1z_xmm,
        ]
        .map(Avx512),
        (Level::Avx512, 4) => [Movups_xmm_xmmm128, Movups_xmmm128_xmm].map(Sse),
        (Level::Avx512, _) => [Movupd_xmm_xmmm128, Movupd_xmmm128_xmm].map(Sse),
        (Level::Avx2, 4) => [VEX_Vpmaskmovd_xmm_xmm_m128, VEX_Vpmaskmovd_m128_xmm_xmm].map(Avx),
        (Level::Avx2, 8) => [VEX_Vpmaskmovq_xmm_xmm_m128, VEX_Vpmaskmovq_m128_xmm_xmm].map(Avx),
        _ => return None,
    })
}

/// The instruction at the heart of an operation on vectors.
pub(super) fn code(level: Level, op: Op) -> Option<Code> {
    let can_mask = |masked: bool| (!masked || level == Level::Avx512).then_some(());
    let (family, lanes) = match op {
        Op::LoadLanes {
            access,
            lanes,
            masked,
        } if access.width.bytes() != lanes.width.bytes() => (
            can_mask(masked).and(convert(access.width, lanes.width))?,
            lanes,
        ),
        Op::StoreLanes {
            access,
            lanes,
            masked,
        } if access.width.bytes() != lanes.width.bytes() => (
            can_mask(masked).and(cut(level, lanes.width, access.width))?,
            lanes,
        ),
        Op::LoadLanes { lanes, masked, .. } => (transfers(level, lanes.width, masked)?[0], lanes),
        Op::StoreLanes { lanes, masked, .. } => (transfers(level, lanes.width, masked)?[1], lanes),
        Op::Gather { access, lanes } => match (access.width.bytes(), lanes.width.bytes()) {
            (4, 4) => (Avx(VEX_Vpgatherdd_xmm_vm32x_xmm), lanes),
            (8, 8) => (Avx(VEX_Vpgatherqq_xmm_vm64x_xmm), lanes),
            _ => return None,
        },
        Op::Vector(VectorOp::Shuffle, lanes) => return shuffle(level, lanes),
        Op::Vector(VectorOp::Convert(from), lanes) => {
            let [narrow, wide] = match from.bytes() < lanes.width.bytes() {
                true => [lanes.of(from), lanes],
                false => [lanes, lanes.of(from)],
            };
            let family = convert(from, lanes.width).or(cut(level, from, lanes.width));
            (family.filter(|_| narrow.bytes() >= 16)?, wide)
        }
        Op::Vector(op, lanes) => (family(level, op, lanes.width)?, lanes),
        _ => return None,
    };
    family.code(level, lanes.bytes())
}

fn family(level: Level, op: VectorOp, width: Width) -> Option<Family> {
    Some(match (op, width) {
        (_, Ref) => return None,
        (VectorOp::Broadcast, _) => broadcast(level, width),
        (VectorOp::Series(_) | VectorOp::Skew, _) => Sse(Movups_xmm_xmmm128),
        (VectorOp::Unary(op), _) => unary(op, width)?,
        (VectorOp::Binary(op), _) | (VectorOp::Reduce(op), I32 | I64 | F32 | F64) => {
            binary(op, width)?
        }
        (VectorOp::Shift(op), _) => shift(op, width)?,
        (VectorOp::Mask(cond), _) => compare(level, cond, width)?,
        (VectorOp::Blend, _) => blend(level, width),
        (VectorOp::Signs, _) if level != Level::Avx512 => Sse(Movups_xmm_xmmm128),
        (VectorOp::MulAdd, F32) => Avx(VEX_Vfmadd231ps_xmm_xmm_xmmm128),
        (VectorOp::MulAdd, F64) => Avx(VEX_Vfmadd231pd_xmm_xmm_xmmm128),
        (VectorOp::DotPairs, I16) => Sse(Pmaddwd_xmm_xmmm128),
        (VectorOp::SumOctets, U8) => Sse(Psadbw_xmm_xmmm128),
        _ => return None,
    })
}

/// Whether a processor can do an operation on vectors.
pub(crate) fn supports(level: Level, op: Op) -> bool {
    code(level, op).is_some()
}

#[cfg(test)]
mod tests {
    use jitra_opt::ir::{Access, Alias};

    use super::*;

    const WIDTHS: [Width; 8] = [I8, U8, I16, U16, I32, I64, F32, F64];

    fn operations(lanes: Lanes) -> Vec<Op> {
        use {BinaryOp::*, UnaryOp::*};
        let mut kinds = vec![
            VectorOp::Broadcast,
            VectorOp::Blend,
            VectorOp::MulAdd,
            VectorOp::DotPairs,
            VectorOp::SumOctets,
        ];
        for op in [
            Add, Sub, Mul, Div, And, Or, Xor, Min, Max, Shl, Shr, Ushr, RotateLeft,
        ] {
            kinds.extend([VectorOp::Binary(op), VectorOp::Shift(op)]);
        }
        kinds.extend([Neg, Abs, Sqrt, Floor].map(VectorOp::Unary));
        kinds.extend([Cond::Eq, Cond::Gt, Cond::ULt].map(VectorOp::Mask));
        kinds.extend(WIDTHS.map(VectorOp::Convert));
        let mut all: Vec<_> = kinds.into_iter().map(|op| Op::Vector(op, lanes)).collect();
        for (width, masked) in WIDTHS.into_iter().flat_map(|w| [(w, false), (w, true)]) {
            let access = Access {
                width,
                scale: 1,
                volatile: false,
                offset: 0,
                alias: Alias::Raw,
            };
            all.push(Op::Gather { access, lanes });
            all.push(Op::LoadLanes {
                access,
                lanes,
                masked,
            });
            all.push(Op::StoreLanes {
                access,
                lanes,
                masked,
            });
        }
        all
    }

    /// A step too far along the encoder's numbers would reach another instruction or another size.
    #[test]
    fn each_size_has_the_same_instruction_in_the_encoding_of_its_level() {
        let mut checked = 0;
        for (level, prefix) in [(Level::Avx2, "VEX_"), (Level::Avx512, "EVEX_")] {
            for width in WIDTHS {
                let [narrow, wide] = [level.vector_bytes() / 2, level.vector_bytes()]
                    .map(|bytes| (bytes / u32::from(width.bytes())) as u8)
                    .map(|count| operations(Lanes { width, count }));
                for (narrow, wide) in narrow.into_iter().zip(wide) {
                    let Some((narrow, wide)) = code(level, narrow).zip(code(level, wide)) else {
                        continue;
                    };
                    assert_eq!(narrow.mnemonic(), wide.mnemonic());
                    assert!(format!("{wide:?}").starts_with(prefix), "{wide:?}");
                    assert!(!format!("{narrow:?}").contains("zmm"), "{narrow:?}");
                    checked += 1;
                }
            }
        }
        assert!(checked > 300, "{checked}");
    }
}
