//! Copies between registers, slots and constants, singly and in parallel.

use iced_x86::Code;

use crate::machine::object;
use crate::mir::{Constant, Repr};
use crate::x64::assembler::{Assembler, Memory, Physical};
use crate::x64::{Features, Reg, RegClass, Size, abi};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Storage {
    Register(Reg),
    Stack(Reg, i32),
    Constant(Constant),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Transfer {
    pub to: Storage,
    pub from: Storage,
    pub repr: Repr,
}

pub(crate) fn load_code(repr: Repr, features: Features) -> Code {
    let either = |sse, avx| if features.avx2 { avx } else { sse };
    match repr {
        Repr::I32 | Repr::Compressed => Code::Mov_r32_rm32,
        Repr::I64 | Repr::Reference => Code::Mov_r64_rm64,
        Repr::F32 => either(Code::Movss_xmm_xmmm32, Code::VEX_Vmovss_xmm_m32),
        Repr::F64 => either(Code::Movsd_xmm_xmmm64, Code::VEX_Vmovsd_xmm_m64),
        Repr::V128 => either(Code::Movups_xmm_xmmm128, Code::VEX_Vmovups_xmm_xmmm128),
        Repr::V256 => Code::VEX_Vmovups_ymm_ymmm256,
        Repr::V512 => Code::EVEX_Vmovups_zmm_k1z_zmmm512,
    }
}

pub(crate) fn store_code(repr: Repr, features: Features) -> Code {
    let either = |sse, avx| if features.avx2 { avx } else { sse };
    match repr {
        Repr::I32 | Repr::Compressed => Code::Mov_rm32_r32,
        Repr::I64 | Repr::Reference => Code::Mov_rm64_r64,
        Repr::F32 => either(Code::Movss_xmmm32_xmm, Code::VEX_Vmovss_m32_xmm),
        Repr::F64 => either(Code::Movsd_xmmm64_xmm, Code::VEX_Vmovsd_m64_xmm),
        Repr::V128 => either(Code::Movups_xmmm128_xmm, Code::VEX_Vmovups_xmmm128_xmm),
        Repr::V256 => Code::VEX_Vmovups_ymmm256_ymm,
        Repr::V512 => Code::EVEX_Vmovups_zmmm512_k1z_zmm,
    }
}

/// One step of a parallel move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Ordered {
    Copy(Transfer),
    Swap(Reg, Reg),
}

/// Orders transfers that should happen at once. No slot may be both read and written.
fn order(mut transfers: Vec<Transfer>, mut emit: impl FnMut(Ordered)) {
    transfers.retain(|transfer| {
        let is_store = matches!(transfer.to, Storage::Stack(..));
        if is_store {
            emit(Ordered::Copy(*transfer));
        }
        !is_store && transfer.to != transfer.from
    });
    while let Some(&last) = transfers.last() {
        let is_read = |place| transfers.iter().any(|other| other.from == place);
        if let Some(ready) = transfers.iter().position(|transfer| !is_read(transfer.to)) {
            emit(Ordered::Copy(transfers.swap_remove(ready)));
            continue;
        }
        // Only cycles of registers are left.
        let (Storage::Register(to), Storage::Register(from)) = (last.to, last.from) else {
            unreachable!("a cycle passes only through registers");
        };
        let saved_in = if to.class() == RegClass::General {
            emit(Ordered::Swap(to, from));
            transfers.pop();
            last.from
        } else {
            let scratch = Storage::Register(abi::VECTOR_SCRATCH);
            let reader = transfers.iter().find(|other| other.from == last.to);
            let repr = reader.map_or(last.repr, |reader| reader.repr);
            emit(Ordered::Copy(Transfer {
                to: scratch,
                from: last.to,
                repr,
            }));
            scratch
        };
        transfers
            .iter_mut()
            .filter(|t| t.from == last.to)
            .for_each(|t| t.from = saved_in);
        transfers.retain(|transfer| transfer.to != transfer.from);
    }
}

/// Emits moves.
pub(super) struct Mover<'a> {
    pub code: &'a mut Assembler,
    pub features: Features,
    pub keeps_flags: bool,
}

impl Mover<'_> {
    pub fn parallel(&mut self, transfers: Vec<Transfer>) {
        order(transfers, |step| match step {
            Ordered::Copy(transfer) => self.transfer(transfer),
            Ordered::Swap(a, b) => {
                let registers = [a, b].map(|register| Physical::Register(register, Size::Qword));
                self.code.emit(Code::Xchg_rm64_r64, &registers);
            }
        });
    }

    pub fn transfer(&mut self, Transfer { to, from, repr }: Transfer) {
        match to {
            _ if to == from => {}
            Storage::Register(register) => self.load(register, from, repr),
            Storage::Stack(base, offset) => self.store(base, offset, from, repr),
            Storage::Constant(_) => unreachable!("a constant is never written"),
        }
    }

    fn load(&mut self, register: Reg, from: Storage, repr: Repr) {
        let to = Physical::Register(register, repr.size());
        let (code, source) = match from {
            Storage::Register(from) => {
                let whole = if repr.size() == Size::Xmm {
                    Repr::V128
                } else {
                    repr
                };
                (
                    load_code(whole, self.features),
                    Physical::Register(from, repr.size()),
                )
            }
            Storage::Constant(Constant::Bits(bits)) => return self.load_bits(register, bits, repr),
            Storage::Constant(Constant::Pooled { bits: 0, .. }) => {
                return self.load_bits(register, 0, repr);
            }
            Storage::Constant(Constant::Cell(_)) if repr == Repr::Reference => {
                self.load(register, from, Repr::Compressed);
                let (index, shift) = (Some(register), object::REFERENCE_SHIFT);
                (
                    Code::Lea_r64_m,
                    Physical::Memory(Memory {
                        index,
                        shift,
                        ..Memory::default()
                    }),
                )
            }
            memory => (load_code(repr, self.features), memory.operand(repr.size())),
        };
        self.code.emit(code, &[to, source]);
    }

    fn load_bits(&mut self, register: Reg, bits: i64, repr: Repr) {
        if repr.class() == RegClass::Vector {
            let to = Physical::Register(register, Size::Xmm);
            return match self.features.avx2 {
                true => self.code.emit(Code::VEX_Vxorps_xmm_xmm_xmmm128, &[to; 3]),
                false => self.code.emit(Code::Xorps_xmm_xmmm128, &[to; 2]),
            };
        }
        if bits == 0 && !self.keeps_flags {
            return self.code.emit(
                Code::Xor_r32_rm32,
                &[Physical::Register(register, Size::Dword); 2],
            );
        }
        let (code, size) = if repr.size() == Size::Dword || u32::try_from(bits).is_ok() {
            (Code::Mov_r32_imm32, Size::Dword)
        } else if i32::try_from(bits).is_ok() {
            (Code::Mov_rm64_imm32, Size::Qword)
        } else {
            (Code::Mov_r64_imm64, Size::Qword)
        };
        self.code.emit(
            code,
            &[
                Physical::Register(register, size),
                Physical::Immediate(bits),
            ],
        );
    }

    fn store(&mut self, base: Reg, offset: i32, from: Storage, repr: Repr) {
        let to = Physical::at(base, offset);
        let (register, repr) = match from {
            Storage::Register(register) => (register, repr),
            Storage::Constant(Constant::Bits(bits)) if i32::try_from(bits).is_ok() => {
                return self
                    .code
                    .emit(Code::Mov_rm64_imm32, &[to, Physical::Immediate(bits)]);
            }
            Storage::Constant(Constant::Bits(bits)) => {
                for (half, at) in [(bits, to), (bits >> 32, Physical::at(base, offset + 4))] {
                    self.code
                        .emit(Code::Mov_rm32_imm32, &[at, Physical::Immediate(half)]);
                }
                return;
            }
            Storage::Constant(Constant::Cell(_)) => {
                // No general register is free, so the reference is decoded in a vector one.
                self.load(abi::VECTOR_SCRATCH, from, Repr::F32);
                let scratch = Physical::Register(abi::VECTOR_SCRATCH, Size::Xmm);
                let shift = Physical::Immediate(object::REFERENCE_SHIFT.into());
                match self.features.avx2 {
                    true => self
                        .code
                        .emit(Code::VEX_Vpsllq_xmm_xmm_imm8, &[scratch, scratch, shift]),
                    false => self.code.emit(Code::Psllq_xmm_imm8, &[scratch, shift]),
                }
                (abi::VECTOR_SCRATCH, Repr::F64)
            }
            _ => {
                let carrier = match repr.size() {
                    Size::Dword => Repr::F32,
                    Size::Qword => Repr::F64,
                    _ => repr,
                };
                self.load(abi::VECTOR_SCRATCH, from, carrier);
                (abi::VECTOR_SCRATCH, carrier)
            }
        };
        let value = Physical::Register(register, repr.size());
        self.code
            .emit(store_code(repr, self.features), &[to, value]);
    }
}

impl Storage {
    pub fn operand(self, size: Size) -> Physical {
        match self {
            Self::Register(register) => Physical::Register(register, size),
            Self::Stack(base, offset) => Physical::at(base, offset),
            Self::Constant(Constant::Bits(bits)) => Physical::Immediate(bits),
            Self::Constant(Constant::Pooled { offset, .. }) => Physical::pooled(offset),
            Self::Constant(Constant::Cell(address)) => Physical::absolute(address),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Tries every way in which four registers can read those four and a constant.
    #[test]
    fn parallel_moves_act_as_one() {
        const CONSTANT: usize = 99;
        for (register, repr) in [
            (Reg::general as fn(u8) -> Reg, Repr::I64),
            (Reg::xmm, Repr::F64),
        ] {
            let storage = |number: usize| match number {
                4 => Storage::Constant(Constant::Bits(0)),
                _ => Storage::Register(register(number as u8)),
            };
            for choice in 0..5_usize.pow(4) {
                let source = |to: usize| choice / 5_usize.pow(to as u32) % 5;
                let transfer = |to| Transfer {
                    to: storage(to),
                    from: storage(source(to)),
                    repr,
                };
                let mut values: [usize; 16] = std::array::from_fn(|number| number);
                order((0..4).map(transfer).collect(), |step| match step {
                    Ordered::Swap(a, b) => values.swap(a.number(), b.number()),
                    Ordered::Copy(Transfer {
                        to: Storage::Register(to),
                        from,
                        ..
                    }) => {
                        values[to.number()] = match from {
                            Storage::Register(from) => values[from.number()],
                            _ => CONSTANT,
                        };
                    }
                    Ordered::Copy(other) => panic!("unexpected {other:?}"),
                });
                let expected = [0, 1, 2, 3].map(|to| [0, 1, 2, 3, CONSTANT][source(to)]);
                assert_eq!(values[..4], expected, "choice {choice}");
            }
        }
    }
}
