//! Parameters, calls and returns.

use iced_x86::Code::*;
use jitra_opt::ir::{Dispatch, Op, Temp};
use jitra_opt::vm::MethodId;

use super::Lowerer;
use super::builder::{Mode, Source, absolute, fixed, imm, thread};
use super::values::repr_of;
use crate::emit::load_code;
use crate::machine::object;
use crate::mir::{Repr, Role, Step, VReg};
use crate::tables::Action;
use crate::x64::Cond;
use crate::x64::Reg;
use crate::x64::abi::{self, ArgumentPlace, ArgumentPlaces};

/// The size of an interpreter slot.
const SLOT: i32 = 8;

impl Lowerer<'_> {
    /// Defines all the parameters. An on-stack entry's only argument points to its slots.
    pub fn parameters(&mut self) {
        let graph = self.graph;
        let mut assigner = ArgumentPlaces::default();
        let classes = graph.params.iter().map(|&ty| repr_of(ty).class());
        let places: Vec<_> = classes.map(|class| assigner.next(class)).collect();
        let locals = graph.osr_bci.map(|_| self.b.vreg(Repr::I64));
        if let Some(locals) = locals {
            self.b
                .operand(locals, Role::DefineIn(abi::GENERAL_ARGUMENTS[0]));
        }
        let mut in_memory = Vec::new();
        for &temp in &graph[graph.entry()].body {
            let Op::Param(index) = graph[temp].op else {
                continue;
            };
            let vreg = self.result(temp);
            match places.get(index as usize).filter(|_| locals.is_none()) {
                Some(&ArgumentPlace::Register(register)) => {
                    self.b.operand(vreg, Role::DefineIn(register));
                }
                Some(&ArgumentPlace::Stack(word)) => {
                    in_memory.push((vreg, abi::STACK_ARGUMENTS + 8 * i32::from(word)));
                }
                None => in_memory.push((vreg, SLOT * index as i32)),
            }
        }
        self.b.end();
        for (vreg, displacement) in in_memory {
            let code = load_code(self.b.repr(vreg), self.machine.features);
            if locals.is_some() {
                let mode = Mode {
                    base: locals,
                    displacement,
                    ..Mode::default()
                };
                self.b.unary(code, vreg, Source::Memory(mode));
            } else {
                let to = self.b.define(vreg);
                self.b.x86(code, &[to, fixed(Reg::RBP).at(displacement)]);
                self.b.end();
            }
        }
    }

    fn pass_arguments(&mut self, arguments: &[VReg], result: Option<VReg>) {
        let first = self.b.next_operand();
        let mut places = ArgumentPlaces::default();
        for &argument in arguments {
            self.b.read_anywhere(argument);
            if let ArgumentPlace::Register(register) = places.next(self.b.repr(argument).class()) {
                self.b.hint(argument, register);
            }
        }
        let outgoing = &mut self.b.function.outgoing_words;
        *outgoing = places.stack_words().max(*outgoing);
        self.b
            .step(Step::PassArguments(first..self.b.next_operand()));
        self.b.step(Step::LeaveVectorCode);
        if let Some(result) = result {
            self.b.operand(
                result,
                Role::DefineIn(abi::result(self.b.repr(result).class())),
            );
        }
    }

    pub fn result_if_any(&mut self, temp: Temp) -> Option<VReg> {
        self.graph[temp].ty.is_value().then(|| self.result(temp))
    }

    pub fn call(&mut self, temp: Temp, method: MethodId, dispatch: Dispatch) {
        let (arguments, result) = (self.values(self.graph[temp].args), self.result_if_any(temp));
        self.pass_arguments(&arguments, result);
        self.b.open.clobbers = abi::ALLOCATABLE;
        self.b.function.calls_methods = true;
        let (callee, target) = (fixed(abi::METHOD), fixed(Reg::R11));
        let receiver_class = fixed(abi::GENERAL_ARGUMENTS[0]).at(object::CLASS);
        let entry = callee.at(self.machine.method_entry);
        let mut miss = None;
        match dispatch {
            Dispatch::Direct => self.b.x86(Mov_r32_imm32, &[callee.dword(), imm(method.0)]),
            Dispatch::Virtual(index) => {
                let slot = callee.at(self.machine.class.vtable + 4 * index as i32);
                self.b.x86(Mov_r32_rm32, &[callee.dword(), receiver_class]);
                self.b.x86(Mov_r32_rm32, &[callee.dword(), slot]);
            }
            Dispatch::Interface(selector) => {
                self.b.x86(Mov_r32_rm32, &[target.dword(), receiver_class]);
                self.probe_cache(target, callee, imm(selector));
                self.b.x86(Cmp_rm32_imm32, &[callee.dword(), imm(method.0)]);
                miss = Some(self.b.branch(Cond::NotEqual));
                self.b.x86(Shr_rm64_imm8, &[callee, imm(32)]);
            }
        }
        // Recursion is inlined as far as it pays already, and often has little else to do.
        let is_recursive = dispatch == Dispatch::Direct && method == self.graph.method();
        let sampled = (self.samples_calls && !is_recursive).then(|| {
            self.b
                .x86(Dec_rm32, &[thread(self.machine.thread.unsampled_calls)]);
            self.b.branch(Cond::Sign)
        });
        self.b.x86(Mov_r32_rm32, &[target.dword(), entry]);
        let call = self.b.label();
        self.b.bind(call);
        self.b.x86(Call_rm64, &[target]);
        self.site(temp, Action::Call, &[], None);
        if miss.or(sampled).is_some() {
            self.b.step(Step::OutOfLine);
        }
        let stubs = self.machine.stubs;
        if let Some(miss) = miss {
            self.b.bind(miss);
            self.b.x86(Mov_r32_imm32, &[callee.dword(), imm(method.0)]);
            self.b
                .x86(Mov_r32_imm32, &[target.dword(), imm(stubs.dispatch)]);
            self.b.jump(call);
        }
        if let Some(sampled) = sampled {
            self.b.bind(sampled);
            self.b
                .x86(Mov_r32_imm32, &[target.dword(), imm(stubs.interpret)]);
            self.b.jump(call);
        }
        self.b.end();
    }

    pub fn call_function(&mut self, number: u32, arguments: &[VReg], result: Option<VReg>) {
        self.pass_arguments(arguments, result);
        self.b.open.clobbers = abi::NATIVE_CLOBBERS;
        self.b
            .x86(Call_rm64, &[absolute(self.machine.function_cell(number))]);
        if result.is_some_and(|result| self.b.repr(result) == Repr::I32) {
            self.b.x86(Mov_r32_rm32, &[fixed(Reg::RAX).dword(); 2]);
        }
        self.b.end();
    }

    pub fn leaf(&mut self, temp: Temp, number: u32) {
        let (arguments, result) = (self.values(self.graph[temp].args), self.result_if_any(temp));
        self.call_function(number, &arguments, result);
    }

    pub fn return_from_method(&mut self, value: Option<Temp>) {
        if let Some(value) = value.map(|value| self.value(value)) {
            let register = abi::result(self.b.repr(value).class());
            self.b.hint(value, register);
            let value = self.b.read_anywhere(value);
            self.b.copy_to(fixed(register), value);
        }
        self.b.step(Step::Return);
        self.b.end();
    }
}
