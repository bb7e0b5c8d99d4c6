//! Allocation and locking: an inline fast path, with the runtime for the rest.

use iced_x86::Code::*;
use jitra_opt::ir::{LEAST_CACHED, Temp, Width};
use jitra_opt::vm::ClassId;

use super::Lowerer;
use super::builder::{fixed, imm, thread};
use super::integer::pick;
use crate::machine::object;
use crate::mir::{Arg, Repr};
use crate::tables::Action;
use crate::x64::{Cond, Reg, RegSet};

/// The size of an entry of the lock stack.
const LOCK_ENTRY: i32 = 8;

impl Lowerer<'_> {
    /// Takes the memory from `object` to `end`, which is already zero. Returns the slow path.
    fn claim(&mut self, object: Arg, end: Arg, class: ClassId) -> u32 {
        self.b
            .x86(Cmp_r64_rm64, &[end, thread(self.machine.thread.tlab_end)]);
        let slow = self.b.branch(Cond::Above);
        self.provoke(slow);
        self.b
            .x86(Mov_rm64_r64, &[thread(self.machine.thread.tlab_top), end]);
        self.b
            .x86(Mov_rm32_imm32, &[object.at(object::CLASS), imm(class.0)]);
        slow
    }

    pub fn new_instance(&mut self, temp: Temp, class: ClassId) {
        let Some(size) = self.host.instance_size(class) else {
            return self.runtime_call(temp, Action::New(class.0));
        };
        let result = self.result(temp);
        let (object, end) = (self.b.define(result), self.b.scratch(Repr::I64));
        self.b.x86(
            Mov_r64_rm64,
            &[object, thread(self.machine.thread.tlab_top)],
        );
        self.b.x86(Lea_r64_m, &[end, object.at(size as i32)]);
        let slow = self.claim(object, end, class);
        self.slow_path(slow, temp, Action::New(class.0), &[], Some(object));
    }

    pub fn new_box(&mut self, temp: Temp, class: ClassId, offset: i32) -> Option<()> {
        let (size, args) = (self.host.instance_size(class)?, self.graph[temp].args);
        let (value, cache, result) = (self.value(args[0]), self.value(args[1]), self.result(temp));
        let wide = self.b.repr(value) == Repr::I64;
        let (value, cache) = (self.b.read_late(value), self.b.read_late(cache));
        let (object, end) = (self.b.define(result), self.b.scratch(Repr::I64));
        let index = if wide { object } else { object.dword() };
        self.b.x86(
            pick([Lea_r32_m, Lea_r64_m], wide),
            &[index, value.at(-LEAST_CACHED)],
        );
        self.b
            .x86(Mov_r32_rm32, &[end.dword(), cache.at(object::LENGTH)]);
        self.b.x86(Cmp_r64_rm64, &[object, end]);
        let (uncached, done, allocated) = (
            self.b.branch(Cond::AboveOrEqual),
            self.b.label(),
            self.b.label(),
        );
        self.b.x86(
            Mov_r32_rm32,
            &[object.dword(), cache.indexed(object, 2, object::ELEMENTS)],
        );
        self.b
            .x86(Shl_rm64_imm8, &[object, imm(object::REFERENCE_SHIFT)]);
        self.b.jump(done);
        self.b.bind(uncached);
        self.b.x86(
            Mov_r64_rm64,
            &[object, thread(self.machine.thread.tlab_top)],
        );
        self.b.x86(Lea_r64_m, &[end, object.at(size as i32)]);
        let slow = self.claim(object, end, class);
        self.b.bind(allocated);
        self.b.x86(
            pick([Mov_rm32_r32, Mov_rm64_r64], wide),
            &[object.at(offset), value],
        );
        self.b.bind(done);
        self.b.out_of_line(slow);
        self.trap(temp, Action::New(class.0), &[], Some(object));
        self.b.jump(allocated);
        self.b.end();
        Some(())
    }

    pub fn new_array(&mut self, temp: Temp, class: ClassId, element: Width, length: Temp) {
        let shift = element.bytes().ilog2() as u8;
        let rounded_header = object::ELEMENTS + object::ALIGNMENT - 1;
        let small = self
            .immediate(length)
            .filter(|length| (0..1 << 20).contains(length));
        let (length, result) = (self.value(length), self.result(temp));
        let length = if small.is_some() {
            self.b.keep(length)
        } else {
            self.b.read_late(length)
        };
        let (array, end) = (self.b.define(result), self.b.scratch(Repr::I64));
        self.b
            .x86(Mov_r64_rm64, &[array, thread(self.machine.thread.tlab_top)]);
        if let Some(length) = small {
            let size = ((length << shift) + rounded_header) & -object::ALIGNMENT;
            self.b.x86(Lea_r64_m, &[end, array.at(size)]);
        } else {
            self.b
                .x86(Lea_r64_m, &[end, length.scaled(shift, rounded_header)]);
            self.b.x86(And_rm64_imm8, &[end, imm(-object::ALIGNMENT)]);
            self.b.x86(Add_r64_rm64, &[end, array]);
        }
        let slow = self.claim(array, end, class);
        match small {
            Some(length) => self
                .b
                .x86(Mov_rm32_imm32, &[array.at(object::LENGTH), imm(length)]),
            None => self
                .b
                .x86(Mov_rm32_r32, &[array.at(object::LENGTH), length]),
        }
        self.slow_path(
            slow,
            temp,
            Action::NewArray(class.0),
            &[length],
            Some(array),
        );
    }

    /// Starts a lock or an unlock. Returns the object, the top of the lock stack, and a spare.
    fn start_locking(&mut self, object: Temp) -> [Arg; 3] {
        let object = self.value(object);
        let object = self.b.read_late(object);
        let (top, spare) = (self.b.scratch(Repr::I64), self.b.scratch(Repr::I32));
        self.b.open.clobbers = RegSet::of(&[Reg::RAX]);
        self.b
            .x86(Mov_r64_rm64, &[top, thread(self.machine.thread.lock_top)]);
        [object, top, spare]
    }

    /// Jumps to the returned label if the object is on the lock stack, from `top` down.
    fn if_already_held(&mut self, object: Arg, top: Arg) -> u32 {
        let (entry, search) = (fixed(Reg::RAX), self.b.label());
        self.b.x86(Lea_r64_m, &[entry, top.at(LOCK_ENTRY)]);
        self.b.bind(search);
        self.b.x86(Sub_rm64_imm8, &[entry, imm(LOCK_ENTRY)]);
        self.b.x86(Cmp_r64_rm64, &[object, entry.at(0)]);
        let held = self.b.branch(Cond::Equal);
        self.b.x86(Cmp_rm64_imm8, &[entry.at(0), imm(0)]);
        self.b.jump_if(Cond::NotEqual, search);
        held
    }

    /// Changes the lock bits of the object's mark from one state to the other, or goes to `slow`.
    fn change_lock_state(&mut self, object: Arg, spare: Arg, (from, to): (i32, i32), slow: u32) {
        let (expected, mark) = (fixed(Reg::RAX).dword(), object.at(object::MARK));
        self.b.x86(Mov_r32_rm32, &[expected, mark]);
        self.b
            .x86(And_rm32_imm8, &[expected, imm(!object::LOCK_BITS)]);
        self.b.x86(Lea_r32_m, &[spare, expected.at(to)]);
        if from != 0 {
            self.b.x86(Or_rm32_imm8, &[expected, imm(from)]);
        }
        self.b.atomic(Cmpxchg_rm32_r32, &[mark, spare]);
        self.b.jump_if(Cond::NotEqual, slow);
    }

    pub fn monitor_enter(&mut self, temp: Temp, object: Temp) {
        let [object, top, spare] = self.start_locking(object);
        self.b
            .x86(Cmp_r64_rm64, &[top, thread(self.machine.thread.lock_limit)]);
        let slow = self.b.branch(Cond::AboveOrEqual);
        let push = self.if_already_held(object, top);
        self.change_lock_state(object, spare, (0, object::FAST_LOCKED), slow);
        self.b.bind(push);
        self.b.x86(Add_rm64_imm8, &[top, imm(LOCK_ENTRY)]);
        self.b.x86(Mov_rm64_r64, &[top.at(0), object]);
        self.b
            .x86(Mov_rm64_r64, &[thread(self.machine.thread.lock_top), top]);
        self.slow_path(slow, temp, Action::MonitorEnter, &[object], None);
    }

    pub fn monitor_exit(&mut self, temp: Temp, object: Temp) {
        let [object, top, spare] = self.start_locking(object);
        self.b.x86(Cmp_r64_rm64, &[object, top.at(0)]);
        let slow = self.b.branch(Cond::NotEqual);
        self.b.x86(Sub_rm64_imm8, &[top, imm(LOCK_ENTRY)]);
        let pop = self.if_already_held(object, top);
        self.change_lock_state(object, spare, (object::FAST_LOCKED, 0), slow);
        self.b.bind(pop);
        self.b
            .x86(Mov_rm64_r64, &[thread(self.machine.thread.lock_top), top]);
        self.slow_path(slow, temp, Action::MonitorExit, &[object], None);
    }
}
