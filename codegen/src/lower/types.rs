//! Subtype tests, and the selector cache that also serves interface calls.

use iced_x86::Code::*;
use jitra_opt::ir::Temp;
use jitra_opt::vm::ClassId;

use super::Lowerer;
use super::builder::imm;
use super::integer::pick;
use crate::machine::{SubtypeTest, object};
use crate::mir::{Arg, Constant, Repr, VReg};
use crate::tables::Action;
use crate::x64::Cond;

/// Where a selector cache's entries start, after its mask.
const ENTRIES: i32 = 8;

impl Lowerer<'_> {
    /// Reads an object for the rest of the instruction. Returns it, and where its class is.
    fn object_and_class(&mut self, held: VReg) -> (Arg, Arg) {
        let object = self.b.read_late(held);
        let class = match self.b.repr(held) {
            Repr::Compressed => object.scaled(object::REFERENCE_SHIFT, object::CLASS),
            _ => object.at(object::CLASS),
        };
        (object, class)
    }

    /// Jumps to the returned label if the object is null, with "equal" in the flags if `equal`.
    fn skip_null(&mut self, held: VReg, object: Arg, equal: bool) -> u32 {
        let wide = self.b.repr(held) == Repr::Reference;
        if equal {
            self.b.x86(
                pick([Test_rm32_r32, Test_rm64_r64], wide),
                &[object, object],
            );
            self.b.branch(Cond::Equal)
        } else {
            self.b.x86(
                pick([Cmp_rm32_imm8, Cmp_rm64_imm8], wide),
                &[object, imm(1)],
            );
            self.b.branch(Cond::Below)
        }
    }

    /// Loads into `entry` the cache entry of the class in `class`, which is overwritten.
    pub fn probe_cache(&mut self, class: Arg, entry: Arg, selector: Arg) {
        self.b.x86(
            Mov_r32_rm32,
            &[class.dword(), class.at(self.machine.class.cache)],
        );
        self.b.x86(Mov_r32_rm32, &[entry.dword(), class.at(0)]);
        let and = if matches!(selector, Arg::Immediate(_)) {
            And_rm32_imm32
        } else {
            And_r32_rm32
        };
        self.b.x86(and, &[entry.dword(), selector]);
        self.b
            .x86(Mov_r64_rm64, &[entry, class.indexed(entry, 0, ENTRIES)]);
    }

    /// After a probe whose key was compared: sets "equal" if the answer is yes.
    fn cached_answer(&mut self, entry: Arg, object: Arg, supertype: Arg, end: u32) {
        let miss = self.b.branch(Cond::NotEqual);
        self.b.x86(Shr_rm64_imm8, &[entry, imm(32)]);
        let answered = self.b.label();
        self.b.bind(answered);
        self.b.x86(Cmp_rm32_imm8, &[entry.dword(), imm(1)]);
        self.b.bind(end);
        self.b.out_of_line(miss);
        self.ask_runtime(Action::IsInstance, &[object, supertype], entry);
        self.b.jump(answered);
    }

    pub fn instance_test(&mut self, object: Temp, class: ClassId, null: bool) -> Cond {
        let held = self.held(object);
        let (object, class_field) = self.object_and_class(held);
        let end = self.skip_null(held, object, null);
        match self.host.subtype_test(class) {
            SubtypeTest::Exact => {
                self.b.x86(Cmp_rm32_imm32, &[class_field, imm(class.0)]);
                self.b.bind(end);
            }
            SubtypeTest::Display(depth) => {
                let actual = self.b.scratch(Repr::I32);
                let ancestor = actual.at(self.machine.class.display + 4 * depth as i32);
                self.b.x86(Mov_r32_rm32, &[actual, class_field]);
                self.b.x86(Cmp_rm32_imm32, &[ancestor, imm(class.0)]);
                self.b.bind(end);
            }
            SubtypeTest::Cache { selector, slot } => {
                let (actual, entry) = (self.b.scratch(Repr::I32), self.b.scratch(Repr::I64));
                self.b.x86(Mov_r32_rm32, &[actual, class_field]);
                if let Some(slot) = slot {
                    let listed = actual.at(self.machine.class.interface_table + 4 * slot as i32);
                    self.b.x86(Cmp_rm32_imm32, &[listed, imm(class.0)]);
                    self.b.jump_if(Cond::Equal, end);
                }
                self.probe_cache(actual, entry, imm(selector));
                self.b.x86(Cmp_rm32_imm32, &[entry.dword(), imm(class.0)]);
                let supertype = self.b.constant(Constant::Bits(class.0.into()), Repr::I32);
                let supertype = self.b.keep(supertype);
                self.cached_answer(entry, object, supertype, end);
            }
        }
        self.b.end();
        Cond::Equal
    }

    pub fn storable_test(&mut self, array: Temp, value: Temp) -> Cond {
        let layout = self.machine.class;
        let (array, held) = (self.held(array), self.held(value));
        let (_, array_class) = self.object_and_class(array);
        let (object, class_field) = self.object_and_class(held);
        let [wanted, actual] = [(); 2].map(|()| self.b.scratch(Repr::I32));
        let entry = self.b.scratch(Repr::I64);
        let end = self.skip_null(held, object, true);
        self.b.x86(Mov_r32_rm32, &[wanted, array_class]);
        self.b
            .x86(Mov_r32_rm32, &[wanted, wanted.at(layout.element)]);
        self.b.x86(Mov_r32_rm32, &[actual, class_field]);
        self.b.x86(Cmp_r32_rm32, &[wanted, actual]);
        self.b.jump_if(Cond::Equal, end);
        self.b
            .x86(Mov_r32_rm32, &[entry.dword(), wanted.at(layout.depth)]);
        self.b
            .x86(Cmp_rm32_imm8, &[entry.dword(), imm(layout.display_size)]);
        let undisplayed = self.b.branch(Cond::AboveOrEqual);
        self.b.x86(
            Cmp_r32_rm32,
            &[wanted, actual.indexed(entry, 2, layout.display)],
        );
        self.b.jump(end);
        self.b.bind(undisplayed);
        self.probe_cache(actual, entry, wanted.at(layout.selector));
        self.b.x86(Cmp_r32_rm32, &[entry.dword(), wanted]);
        self.cached_answer(entry, object, wanted, end);
        self.b.end();
        Cond::Equal
    }
}
