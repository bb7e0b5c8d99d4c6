//! Loads, stores, atomic operations, array copies and the write barrier.

use iced_x86::Code::*;
use jitra_opt::ir::{Access, Alias, Op, Temp, Type, Width};

use super::Lowerer;
use super::builder::{Mode, Source, fixed, imm};
use super::integer::pick;
use super::values::repr_of;
use crate::emit::{load_code, store_code};
use crate::machine::{RuntimeFunction, object};
use crate::mir::{Arg, Repr, Role, VReg};
use crate::x64::{Reg, RegSet, Size};

impl Lowerer<'_> {
    /// A load, `Length` or `ClassOf`.
    pub fn load(&mut self, temp: Temp) {
        let inst = self.graph[temp];
        let mode = self.read_address(temp);
        let code = match inst.op.access().map(|access| access.width) {
            Some(Width::I8) => Movsx_r32_rm8,
            Some(Width::U8) => Movzx_r32_rm8,
            Some(Width::I16) => Movsx_r32_rm16,
            Some(Width::U16) => Movzx_r32_rm16,
            Some(Width::Ref) => {
                let from = self.b.address(mode, Role::Early);
                let result = self.loaded_reference(temp);
                let to = self.b.define(result);
                self.b.x86(Mov_r32_rm32, &[to.dword(), from]);
                self.decode_if_wanted(result, to);
                return self.b.end();
            }
            _ => load_code(repr_of(inst.ty), self.machine.features),
        };
        let to = self.result(temp);
        self.b.unary(code, to, Source::Memory(mode));
    }

    pub fn mirror(&mut self, temp: Temp, class: Temp) {
        let mode = self.field(class, self.machine.class.mirror);
        let (from, result) = (self.b.address(mode, Role::Early), self.result(temp));
        let to = self.b.define(result);
        self.b.x86(Mov_r32_rm32, &[to.dword(), from]);
        self.b.end();
    }

    fn loaded_reference(&mut self, temp: Temp) -> VReg {
        let repr = if self.plan.wants_address[temp] {
            Repr::Reference
        } else {
            Repr::Compressed
        };
        self.result_as(temp, repr)
    }

    fn decode_if_wanted(&mut self, vreg: VReg, register: Arg) {
        if self.b.repr(vreg) == Repr::Reference {
            self.b
                .x86(Shl_rm64_imm8, &[register, imm(object::REFERENCE_SHIFT)]);
        }
    }

    fn mark_card(&mut self, slot: Arg) {
        let card = self.b.scratch(Repr::I64);
        self.b.x86(Lea_r64_m, &[card, slot]);
        self.b.x86(Shr_rm64_imm8, &[card, imm(object::CARD_SHIFT)]);
        self.b.x86(
            Mov_rm8_imm8,
            &[card.at(self.machine.card_table as i32), imm(1)],
        );
    }

    fn stored_value(&mut self, width: Width, value: Temp) -> VReg {
        if width == Width::Ref {
            self.compressed(value)
        } else {
            self.value(value)
        }
    }

    pub fn store(&mut self, access: Access, mark: bool, args: &[Temp]) {
        let (value, ty) = (args[2], self.graph[args[2]].ty);
        let known = self.known_bits(value);
        let immediate = known.and_then(|bits| match access.width {
            Width::Ref => Some((Mov_rm32_imm32, bits >> object::REFERENCE_SHIFT)),
            Width::I8 | Width::U8 => Some((Mov_rm8_imm8, bits & 0xff)),
            Width::I16 | Width::U16 => Some((Mov_rm16_imm16, bits & 0xffff)),
            Width::I32 | Width::F32 => Some((Mov_rm32_imm32, bits)),
            Width::I64 | Width::F64 => i32::try_from(bits).ok().map(|_| (Mov_rm64_imm32, bits)),
        });
        let mode = self.address(access, args);
        let (code, value) = match immediate {
            Some((code, bits)) => (code, imm(bits)),
            None => {
                let value = self.stored_value(access.width, value);
                let repr = self.b.repr(value);
                let (code, size) = match access.width.bytes() {
                    1 if ty == Type::Int => (Mov_rm8_r8, Size::Byte),
                    2 if ty == Type::Int => (Mov_rm16_r16, Size::Word),
                    _ => (store_code(repr, self.machine.features), repr.size()),
                };
                (code, self.b.read(value).sized(size))
            }
        };
        let slot = self.b.address(mode, Role::Early);
        self.b.x86(code, &[slot, value]);
        // Neither null nor a pinned object is ever young.
        if mark && known.is_none() {
            self.mark_card(slot);
        }
        self.b.end();
        if access.volatile {
            self.fence();
        }
    }

    pub fn fence(&mut self) {
        // Cheaper than `mfence`. It stays clear of the slots that are in use.
        self.b
            .atomic(Add_rm32_imm8, &[fixed(Reg::RSP).at(-64), imm(0)]);
        self.b.end();
    }

    pub fn atomic(&mut self, temp: Temp, access: Access) {
        let inst = self.graph[temp];
        let (wide, is_reference) = (access.width == Width::I64, access.width == Width::Ref);
        let mode = self.address(access, inst.args);
        let first = self.stored_value(access.width, inst.args[2]);
        let second = inst
            .args
            .get(3)
            .map(|&value| self.stored_value(access.width, value));
        let result = if is_reference {
            self.loaded_reference(temp)
        } else {
            self.result(temp)
        };
        let (old, slot);
        if let Some(replacement) = second {
            let expected = self.b.read_anywhere(first);
            let replacement = self.b.read_late(replacement);
            slot = self.b.address(mode, Role::Late);
            old = self.b.operand(result, Role::DefineIn(Reg::RAX));
            self.b.open.clobbers = RegSet::of(&[Reg::RAX]);
            self.b.copy_to(old, expected);
            self.b.atomic(
                pick([Cmpxchg_rm32_r32, Cmpxchg_rm64_r64], wide),
                &[slot, replacement],
            );
        } else {
            old = self.b.in_place(result, first);
            slot = self.b.address(mode, Role::Late);
            let codes = match inst.op {
                Op::FetchAdd(_) => [Xadd_rm32_r32, Xadd_rm64_r64],
                _ => [Xchg_rm32_r32, Xchg_rm64_r64],
            };
            self.b.atomic(
                pick(codes, wide),
                &[slot, old.sized(self.b.repr(first).size())],
            );
        }
        if is_reference {
            self.mark_card(slot);
            self.decode_if_wanted(result, old);
        }
        self.b.end();
    }

    /// The interior pointers made here reach no safepoint: the copy is not one.
    pub fn copy_elements(&mut self, width: Width, args: &[Temp]) {
        let &[source, from, target, to, count] = args else {
            unreachable!("a copy has five operands");
        };
        let (scale, offset, alias) = (width.bytes(), object::ELEMENTS, Alias::Element(width));
        let access = Access {
            width,
            scale,
            volatile: false,
            offset,
            alias,
        };
        let modes = [
            self.address(access, &[target, to]),
            self.address(access, &[source, from]),
            Mode {
                index: Some(self.value(count)),
                shift: scale.ilog2() as u8,
                ..Mode::default()
            },
        ];
        let arguments = modes.map(|mode| {
            let argument = self.b.vreg(Repr::I64);
            self.b.unary(Lea_r64_m, argument, Source::Memory(mode));
            argument
        });
        let function = match width {
            Width::Ref => RuntimeFunction::CopyReferences,
            _ => RuntimeFunction::CopyBytes,
        };
        self.call_function(function as u32, &arguments, None);
    }
}
