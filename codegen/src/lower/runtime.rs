//! The thread's state, profile counters, and what compiled code asks of the runtime.

use iced_x86::Code::*;
use jitra_opt::ir::{Helper, Reason, Temp};

use super::Lowerer;
use super::builder::{absolute, fixed, imm, thread};
use crate::mir::{Arg, Repr, Step};
use crate::tables::Action;
use crate::x64::{Cond, Reg, RegSet, abi};

impl Lowerer<'_> {
    pub fn keep_all(&mut self, temps: &[Temp]) -> Vec<Arg> {
        let held: Vec<_> = temps.iter().map(|&temp| self.held(temp)).collect();
        held.into_iter().map(|vreg| self.b.keep(vreg)).collect()
    }

    /// An instruction that the runtime does wholly.
    pub fn runtime_call(&mut self, temp: Temp, action: Action) {
        let arguments = self.keep_all(self.graph[temp].args);
        let result = self.result_if_any(temp).map(|result| self.b.define(result));
        self.trap(temp, action, &arguments, result);
        self.b.end();
    }

    pub fn helper(&mut self, temp: Temp, helper: Helper) {
        match helper {
            Helper::NewMultiArray(class) => self.runtime_call(temp, Action::NewMultiArray(class.0)),
            Helper::NewException(fault) => self.runtime_call(temp, Action::NewException(fault)),
            Helper::Initialize(class) => {
                let layout = self.machine.class;
                let state = absolute(class.0 + layout.state as u32);
                self.b.x86(Cmp_rm8_imm8, &[state, imm(layout.initialized)]);
                let slow = self.b.branch(Cond::NotEqual);
                self.slow_path(slow, temp, Action::Initialize(class.0), &[], None);
            }
        }
    }

    pub fn caught(&mut self, temp: Temp) {
        let (result, pending) = (
            self.result(temp),
            thread(self.machine.thread.pending_exception),
        );
        let exception = self.b.define(result);
        self.b.x86(Mov_r64_rm64, &[exception, pending]);
        self.b.x86(Mov_rm64_imm32, &[pending, imm(0)]);
        self.b.end();
    }

    pub fn current_thread(&mut self, temp: Temp) {
        let result = self.result(temp);
        let to = self.b.define(result);
        self.b.x86(
            Mov_r64_rm64,
            &[to, thread(self.machine.thread.current_thread)],
        );
        self.b.end();
    }

    /// Under stress, goes to `slow` now and then.
    pub fn provoke(&mut self, slow: u32) {
        if self.is_stressed {
            self.b.x86(Dec_rm32, &[absolute(self.machine.countdown)]);
            self.b.jump_if(Cond::LessOrEqual, slow);
        }
    }

    /// Deoptimizes if the flags say `failure`.
    pub fn guard(&mut self, temp: Temp, failure: Cond, reason: Reason) {
        let failed = self.b.branch(failure);
        // A cold branch's guard resumes on the far side of the branch, so it must really fail.
        if self.is_stressed && reason != Reason::ColdBranch {
            let provoked = self.b.label();
            self.provoke(provoked);
            self.b.out_of_line(provoked);
            self.trap(temp, Action::Leave, &[], None);
            self.b.bind(failed);
        } else {
            self.b.out_of_line(failed);
        }
        self.trap(temp, Action::Deoptimize(reason as u8), &[], None);
        self.b.end();
    }

    /// A compare with an immediate would not fuse with its branch. `esp` is never all ones.
    pub fn poll(&mut self, temp: Temp) {
        let word = thread(self.machine.thread.poll);
        self.b.x86(Cmp_r32_rm32, &[fixed(Reg::RSP).dword(), word]);
        let slow = self.b.branch(Cond::Below);
        self.provoke(slow);
        self.slow_path(slow, temp, Action::Poll, &[], None);
    }

    pub fn tick(&mut self, temp: Temp, counter: u32) {
        let count = self.b.scratch(Repr::I32);
        self.b.x86(Mov_r32_rm32, &[count, absolute(counter)]);
        self.b.x86(Inc_rm32, &[count]);
        self.b.x86(Mov_rm32_r32, &[absolute(counter), count]);
        self.b
            .x86(Test_rm32_imm32, &[count, imm(self.machine.tick_period - 1)]);
        let slow = self.b.branch(Cond::Equal);
        self.provoke(slow);
        self.slow_path(slow, temp, Action::Tick(counter), &[], None);
    }

    pub fn count(&mut self, counter: u32) {
        self.b.x86(Inc_rm32, &[absolute(counter)]);
        self.b.end();
    }

    pub fn count_type(&mut self, profile: u32, object: Temp) {
        let object = self.value(object);
        let object = self.b.read_anywhere(object);
        let [in_object, in_profile] = abi::TYPE_COUNTING;
        self.b.open.clobbers = RegSet::of(&abi::TYPE_COUNTING);
        self.b.copy_to(fixed(in_object), object);
        self.b
            .x86(Mov_r32_imm32, &[fixed(in_profile).dword(), imm(profile)]);
        self.b.step(Step::CallStub(self.machine.stubs.count_type));
        self.b.end();
    }
}
