//! The routines between compiled code and the runtime, generated once for each VM.
//!
//! A stub that calls the runtime saves the registers in a [`StubFrame`] and reloads them
//! afterwards. By changing that frame the runtime gives a result or moves references. By changing
//! the saved `rbp`, it returns from an outer frame instead of the stub's own.

use iced_x86::Code;

use crate::emit::{load_code, store_code};
use crate::machine::{LEAF_STUB_BYTES, Machine, RuntimeFunction, StubAddresses, object};
use crate::mir::Repr;
use crate::x64::assembler::{Assembler, Label, Mark, Memory, Physical};
use crate::x64::{Cond, Reg, RegClass, RegSet, Relocatable, Size, abi};

/// The low 64 bits of each register.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Registers([u64; Reg::COUNT]);

impl Registers {
    #[inline]
    pub fn low(&mut self, register: Reg) -> &mut u64 {
        &mut self.0[register.index() % Reg::COUNT]
    }
}

/// The frame of a stub that has called the runtime. Stack arguments follow it.
#[repr(C)]
pub struct StubFrame {
    pub registers: Registers,
    pub caller_rbp: u64,
    pub return_address: u64,
}

const RSP: Physical = Physical::Register(Reg::RSP, Size::Qword);
const RBP: Physical = Physical::Register(Reg::RBP, Size::Qword);
const RESULTS: RegSet = RegSet::of(&[Reg::RAX, Reg::xmm(0)]);
/// Where a stub keeps its [`Registers`].
const SAVED: (Reg, i32) = (Reg::RBP, -(size_of::<Registers>() as i32));
const VECTOR_BYTES: i32 = 64;
const FRAME: RegSet = RegSet::of(&[Reg::RBP]);
/// Where the `interpret` and `dispatch` stubs find the address to go on at.
pub const CONTINUATION: Reg = Reg::R11;

fn qword(register: Reg) -> Physical {
    Physical::Register(register, Size::Qword)
}

fn arguments() -> RegSet {
    let vectors = (0..abi::VECTOR_ARGUMENTS).map(Reg::xmm);
    abi::GENERAL_ARGUMENTS
        .into_iter()
        .chain(vectors)
        .chain([abi::METHOD])
        .collect()
}

struct Generator<'a> {
    code: Assembler,
    machine: &'a Machine,
}

impl Generator<'_> {
    fn transfer_one(&mut self, register: Reg, repr: Repr, place: Physical, store: bool) {
        let (value, features) = (
            Physical::Register(register, repr.size()),
            self.machine.features,
        );
        if store {
            self.code.emit(store_code(repr, features), &[place, value]);
        } else {
            self.code.emit(load_code(repr, features), &[value, place]);
        }
    }

    /// Stores `registers` in, or loads them from, the [`Registers`] at this offset from `base`.
    fn transfer(&mut self, registers: RegSet, (base, offset): (Reg, i32), store: bool) {
        for register in registers.iter() {
            let repr = if register.class() == RegClass::General {
                Repr::I64
            } else {
                Repr::F64
            };
            self.transfer_one(
                register,
                repr,
                Physical::at(base, offset + 8 * register.index() as i32),
                store,
            );
        }
    }

    /// The same for whole vector registers, at the top of the stack.
    fn transfer_vectors(&mut self, store: bool) {
        for register in (abi::ALLOCATABLE & RegSet::of_class(RegClass::Vector)).iter() {
            let place = Physical::at(Reg::RSP, VECTOR_BYTES * register.number() as i32);
            self.transfer_one(
                register,
                Repr::of_vector(self.machine.features.level().vector_bytes()),
                place,
                store,
            );
        }
    }

    fn open_frame(&mut self) {
        self.code.emit(Code::Push_r64, &[RBP]);
        self.code.emit(Code::Mov_r64_rm64, &[RBP, RSP]);
    }

    /// Saves `registers` and `rbp`, and calls `function`.
    fn call_runtime(&mut self, function: RuntimeFunction, registers: RegSet, with_vectors: bool) {
        self.open_frame();
        let room = -SAVED.1 + if with_vectors { 16 * VECTOR_BYTES } else { 0 };
        self.code.emit(
            Code::Sub_rm64_imm32,
            &[RSP, Physical::Immediate(room.into())],
        );
        self.transfer(registers | FRAME, SAVED, true);
        if with_vectors {
            self.transfer_vectors(true);
        }
        if with_vectors && self.machine.features.avx2 {
            self.code.emit(Code::VEX_Vzeroupper, &[]);
        }
        self.code
            .emit(Code::Mov_r64_rm64, &[qword(Reg::RDI), qword(abi::THREAD)]);
        self.code.emit(
            Code::Lea_r64_m,
            &[qword(Reg::RSI), Physical::at(SAVED.0, SAVED.1)],
        );
        let cell = self.machine.function_cell(function as u32);
        self.code.emit(Code::Call_rm64, &[Physical::absolute(cell)]);
    }

    /// Reloads `registers`, and leaves the frame that the saved `rbp` now names.
    fn restore(&mut self, registers: RegSet) {
        self.transfer(registers, SAVED, false);
        self.transfer(FRAME, SAVED, false);
        self.code.emit(Code::Leaveq, &[]);
    }

    fn finish(&mut self) {
        self.code.emit(Code::Retnq, &[]);
    }

    /// Stands in for a method. It ends by jumping to `r11`: another method's code, or `finish`.
    fn serve_call(&mut self, function: RuntimeFunction) {
        self.call_runtime(function, arguments(), false);
        self.restore(arguments() | RegSet::of(&[CONTINUATION]));
        self.code.emit(Code::Jmp_rm64, &[qword(CONTINUATION)]);
    }

    fn trap(&mut self) {
        self.call_runtime(RuntimeFunction::Trap, abi::ALLOCATABLE, false);
        self.restore(abi::ALLOCATABLE);
        self.finish();
    }

    /// Its function says whether the frame goes on, and so wants its vectors back.
    fn vector_trap(&mut self) {
        self.call_runtime(RuntimeFunction::Trap, abi::ALLOCATABLE, true);
        let (frame_is_gone, flag) = (self.code.label(), Physical::Register(Reg::RAX, Size::Byte));
        self.code.emit(Code::Test_rm8_r8, &[flag, flag]);
        self.code.jump(Some(Cond::Equal), frame_is_gone);
        self.transfer_vectors(false);
        self.restore(abi::ALLOCATABLE & RegSet::of_class(RegClass::General));
        self.finish();
        self.code.bind(frame_is_gone);
        self.restore(RESULTS);
        self.finish();
    }

    /// Calls the function in the cell at `r11`, which returns a result and whether it finished.
    /// If it did not, the call goes on to `fallback` as it came.
    fn attempt(&mut self, fallback: Label) {
        let kept = [&abi::GENERAL_ARGUMENTS[..5], &[abi::METHOD]].concat();
        self.open_frame();
        kept.iter()
            .for_each(|&register| self.code.emit(Code::Push_r64, &[qword(register)]));
        self.code
            .emit(Code::Call_rm64, &[Physical::at(Reg::R11, 0)]);
        let unfinished = self.code.label();
        self.code.emit(Code::Test_rm64_r64, &[qword(Reg::RDX); 2]);
        self.code.jump(Some(Cond::Equal), unfinished);
        self.code.emit(Code::Leaveq, &[]);
        self.finish();
        self.code.bind(unfinished);
        for &register in kept.iter().rev().chain(&[Reg::RBP]) {
            self.code.emit(Code::Pop_r64, &[qword(register)]);
        }
        self.code.jump(None, fallback);
    }

    /// Returns where the entries start, one for each leaf.
    fn leaves(&mut self, are_attempts: &[bool], fallback: Label) -> Mark {
        let attempt = self.code.label();
        self.code.bind(attempt);
        self.attempt(fallback);
        self.code.align(LEAF_STUB_BYTES);
        let first = self.code.mark();
        for (index, &is_attempt) in are_attempts.iter().enumerate() {
            let cell = self.machine.function_cell(RuntimeFunction::leaf(index));
            if is_attempt {
                let r11 = Physical::Register(Reg::R11, Size::Dword);
                self.code.emit(
                    Code::Mov_r32_imm32,
                    &[r11, Physical::Immediate(cell.into())],
                );
                self.code.jump(None, attempt);
            } else {
                self.code.emit(Code::Jmp_rm64, &[Physical::absolute(cell)]);
            }
            self.code.align(LEAF_STUB_BYTES);
        }
        first
    }

    /// Takes the place of a return address, so it first makes room for one again.
    fn invalidated(&mut self) {
        self.code.emit(Code::Push_r64, &[RBP]);
        self.call_runtime(RuntimeFunction::Invalidated, RESULTS, false);
        self.restore(RESULTS);
        self.finish();
    }

    /// The start of `fn(thread, code, &mut Registers, stack_words: *const u64, count)`.
    fn enter(&mut self) {
        self.open_frame();
        for register in abi::NATIVE_PRESERVED.into_iter().chain([Reg::RDX]) {
            self.code.emit(Code::Push_r64, &[qword(register)]);
        }
        for (to, from) in [
            (abi::THREAD, Reg::RDI),
            (Reg::R11, Reg::RSI),
            (Reg::R10, Reg::RDX),
        ] {
            self.code
                .emit(Code::Mov_r64_rm64, &[qword(to), qword(from)]);
        }
        let (count, one) = (qword(Reg::R8), Physical::Immediate(1));
        let (test, push) = (self.code.label(), self.code.label());
        let low_count = Physical::Register(Reg::R8, Size::Byte);
        self.code.emit(Code::Test_rm8_imm8, &[low_count, one]);
        self.code.jump(Some(Cond::Equal), test);
        // An odd number of words would leave the stack misaligned.
        self.code.emit(Code::Push_r64, &[count]);
        self.code.jump(None, test);
        self.code.bind(push);
        let word = Memory {
            base: Some(Reg::RCX),
            index: Some(Reg::R8),
            shift: 3,
            ..Memory::default()
        };
        self.code.emit(Code::Push_rm64, &[Physical::Memory(word)]);
        self.code.bind(test);
        self.code.emit(Code::Sub_rm64_imm8, &[count, one]);
        self.code.jump(Some(Cond::NoSign), push);
        self.transfer(arguments(), (Reg::R10, 0), false);
        self.code.emit(Code::Call_rm64, &[qword(Reg::R11)]);
    }

    /// The rest of `enter`.
    fn enter_return(&mut self) {
        let pushed = 8 * (abi::NATIVE_PRESERVED.len() as i32 + 1);
        self.code
            .emit(Code::Lea_r64_m, &[RSP, Physical::at(Reg::RBP, -pushed)]);
        self.code.emit(Code::Pop_r64, &[qword(Reg::RDX)]);
        self.transfer(RESULTS, (Reg::RDX, 0), true);
        for register in abi::NATIVE_PRESERVED.into_iter().rev().chain([Reg::RBP]) {
            self.code.emit(Code::Pop_r64, &[qword(register)]);
        }
        self.code.emit(Code::Retnq, &[]);
    }

    /// Records an object in a type profile; see [`abi::TYPE_COUNTING`].
    fn count_type(&mut self) {
        let [object, row] = abi::TYPE_COUNTING;
        let class = Physical::Register(object, Size::Dword);
        let cell = |index: i32| Physical::at(row, 4 * index);
        let (done, null) = (self.code.label(), self.code.label());
        let finish = |code: &mut Assembler| code.emit(Code::Retnq, &[]);
        let code = &mut self.code;
        code.emit(Code::Test_rm64_r64, &[qword(object); 2]);
        code.jump(Some(Cond::Equal), null);
        code.emit(Code::Inc_rm32, &[cell(0)]);
        code.emit(
            Code::Mov_r32_rm32,
            &[class, Physical::at(object, object::CLASS)],
        );
        for entry in [2, 4] {
            let (hit, other, next) = (code.label(), code.label(), code.label());
            code.emit(Code::Cmp_r32_rm32, &[class, cell(entry)]);
            code.jump(Some(Cond::NotEqual), other);
            code.bind(hit);
            code.emit(Code::Inc_rm32, &[cell(entry + 1)]);
            finish(code);
            code.bind(other);
            code.emit(Code::Cmp_rm32_imm8, &[cell(entry), Physical::Immediate(0)]);
            code.jump(Some(Cond::NotEqual), next);
            code.emit(Code::Mov_rm32_r32, &[cell(entry), class]);
            code.jump(None, hit);
            code.bind(next);
        }
        code.bind(done);
        finish(code);
        code.bind(null);
        code.emit(Code::Inc_rm32, &[cell(1)]);
        code.jump(None, done);
    }
}

/// The stubs of `machine`, to be placed at `address`. `interpret` comes first.
/// `are_attempts` says of each of the VM's leaves whether it may pass its call on.
pub fn generate(
    machine: &Machine,
    address: u32,
    are_attempts: &[bool],
) -> (Relocatable, StubAddresses) {
    type Routine = fn(&mut Generator);
    let routines: [Routine; 9] = [
        |g| g.serve_call(RuntimeFunction::Interpret),
        |g| g.enter(),
        |g| g.enter_return(),
        |g| g.serve_call(RuntimeFunction::Dispatch),
        |g| g.trap(),
        |g| g.invalidated(),
        |g| g.finish(),
        |g| g.count_type(),
        |g| g.vector_trap(),
    ];
    let mut generator = Generator {
        code: Assembler::new(Vec::new()),
        machine,
    };
    let fallback = generator.code.label();
    generator.code.bind(fallback);
    let starts = routines.map(|routine| {
        let start = generator.code.mark();
        routine(&mut generator);
        start
    });
    let first_leaf = generator.leaves(are_attempts, fallback);
    let (code, offsets) = generator
        .code
        .finish()
        .expect("the stubs are valid instructions");
    let [
        interpret,
        enter,
        enter_return,
        dispatch,
        trap,
        invalidated,
        finish,
        count_type,
        vector_trap,
    ] = starts.map(|start| address + offsets.of_mark(start));
    let addresses = StubAddresses {
        interpret,
        enter,
        enter_return,
        dispatch,
        trap,
        invalidated,
        finish,
        count_type,
        vector_trap,
        leaves: address + offsets.of_mark(first_leaf),
    };
    (code, addresses)
}

/// How a method-handle linker finds the method that it calls.
pub struct Linker {
    /// The argument to start from.
    pub start: Reg,
    /// The offsets of the reference fields to follow.
    pub references: Vec<usize>,
    /// The offset of the method in the last object.
    pub method: usize,
    pub has_receiver: bool,
}

/// An entry that jumps to a linker's target. On any null it leaves the call to the runtime.
pub fn linker(machine: &Machine, linker: &Linker) -> Relocatable {
    let mut code = Assembler::new(Vec::new());
    let check = |code: &mut Assembler, register| {
        code.emit(Code::Test_rm64_r64, &[qword(register); 2]);
        code.branch_out(Cond::Equal.jump(false), machine.stubs.interpret);
    };
    let dword = |register| Physical::Register(register, Size::Dword);
    if linker.has_receiver {
        check(&mut code, abi::GENERAL_ARGUMENTS[0]);
    }
    check(&mut code, linker.start);
    let mut holder = Memory {
        base: Some(linker.start),
        ..Memory::default()
    };
    for &offset in linker.references.iter().chain([&linker.method]) {
        let field = Physical::Memory(Memory {
            displacement: offset as i32,
            ..holder
        });
        code.emit(Code::Mov_r32_rm32, &[dword(Reg::R11), field]);
        check(&mut code, Reg::R11);
        holder = Memory {
            index: Some(Reg::R11),
            shift: object::REFERENCE_SHIFT,
            ..Memory::default()
        };
    }
    code.emit(Code::Mov_r32_rm32, &[dword(abi::METHOD), dword(Reg::R11)]);
    code.emit(
        Code::Mov_r32_rm32,
        &[
            dword(Reg::R11),
            Physical::at(abi::METHOD, machine.method_entry),
        ],
    );
    code.emit(Code::Jmp_rm64, &[qword(Reg::R11)]);
    code.finish().expect("the stub is valid instructions").0
}
