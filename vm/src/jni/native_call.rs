//! Calling a native method's C function.

use jitra_bytecode::BasicType;
use smallvec::SmallVec;

use super::types::{is_floating, value_of_word};
use crate::heap::Handle;
use crate::interpreter::Frame;
use crate::runtime::{Result, Throw};
use crate::thread::Thread;

/// The argument registers, and afterwards the two result registers in their first places.
#[derive(Default)]
#[repr(C)]
struct Registers {
    integers: [u64; 6],
    floats: [u64; 8],
}

#[unsafe(naked)]
unsafe extern "C" fn call(
    function: usize,
    registers: &mut Registers,
    stack: *const u64,
    count: usize,
) {
    std::arch::naked_asm!(
        "push rbp",
        "mov rbp, rsp",
        "push rsi",
        // With an even count, one more word aligns the stack.
        "test cl, 1",
        "jnz 3f",
        "push rsi",
        "jmp 3f",
        "2:",
        "push qword ptr [rdx + 8 * rcx]",
        "3:",
        "sub rcx, 1",
        "jae 2b",
        "mov r11, rdi",
        "mov rax, rsi",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movq xmm\\n, qword ptr [rax + 48 + 8 * \\n]",
        ".endr",
        "mov rdi, [rax]",
        "mov rsi, [rax + 8]",
        "mov rdx, [rax + 16]",
        "mov rcx, [rax + 24]",
        "mov r8, [rax + 32]",
        "mov r9, [rax + 40]",
        "call r11",
        "mov rsi, [rbp - 8]",
        "mov [rsi], rax",
        "movq qword ptr [rsi + 48], xmm0",
        "leave",
        "ret",
    )
}

/// Calls `function` with the arguments in `frame`, and gives its result as a slot.
pub fn call_function(thread: &Thread, frame: Frame, function: usize) -> Result<u64> {
    let method = frame.method();
    let mut registers = Registers::default();
    let mut stack = SmallVec::<[u64; 8]>::new();
    let (mut integers, mut floats) = (registers.integers.iter_mut(), registers.floats.iter_mut());
    let mut pass = |bits: u64, is_float: bool| {
        let register = if is_float {
            floats.next()
        } else {
            integers.next()
        };
        register.map_or_else(|| stack.push(bits), |register| *register = bits);
    };
    let word = |handle: Option<Handle>| handle.map_or(0, |handle| handle.word() as u64);
    pass(std::ptr::from_ref(thread) as u64, false);
    if method.is_static() {
        pass(word(Some(thread.mirror(method.class))), false);
    }
    for (slot, basic_type) in method.arguments() {
        let bits = if basic_type == BasicType::Reference {
            word(frame.local_handle(slot))
        } else {
            frame.local(slot)
        };
        pass(bits, is_floating(basic_type));
    }

    let depth = thread.jni_frames.borrow().len();
    thread.jni_frames.borrow_mut().push(thread.handles.count());
    // SAFETY: the function was bound to this method, whose descriptor gave the arguments.
    thread.blocking(|| unsafe { call(function, &mut registers, stack.as_ptr(), stack.len()) });
    thread.jni_frames.borrow_mut().truncate(depth);
    if thread.exception.get().is_some() {
        return Err(Throw::PENDING);
    }
    let result = if is_floating(method.result_type) {
        registers.floats[0]
    } else {
        registers.integers[0]
    };
    Ok(method
        .result_kind()
        .map_or(0, |_| value_of_word(method.result_type, result).bits()))
}
