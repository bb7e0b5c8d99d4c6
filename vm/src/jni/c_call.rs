//! The System V calling convention, for calls whose signature is known only at run time.

use std::mem::offset_of;

/// The argument registers in their order, and afterwards the result registers in the first places.
#[derive(Default)]
#[repr(C)]
pub struct Registers {
    pub integers: [u64; 6],
    pub floats: [u64; 8],
    /// `rax`, from which a variadic function learns how many of the floats count.
    pub float_count: u64,
    alignment: u64,
}

const FLOATS: usize = offset_of!(Registers, floats);

/// Calls `function` with these registers, and `count` words on the stack.
#[unsafe(naked)]
pub unsafe extern "C" fn call(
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
        "movq xmm\\n, qword ptr [rax + {floats} + 8 * \\n]",
        ".endr",
        "mov rdi, [rax]",
        "mov rsi, [rax + 8]",
        "mov rdx, [rax + 16]",
        "mov rcx, [rax + 24]",
        "mov r8, [rax + 32]",
        "mov r9, [rax + 40]",
        "mov rax, [rax + {float_count}]",
        "call r11",
        "mov rsi, [rbp - 8]",
        "mov [rsi], rax",
        "mov [rsi + 8], rdx",
        "movq qword ptr [rsi + {floats}], xmm0",
        "movq qword ptr [rsi + {floats} + 8], xmm1",
        "leave",
        "ret",
        floats = const FLOATS,
        float_count = const offset_of!(Registers, float_count),
    )
}

/// Is given what a C caller passed: its registers, in which it leaves the results, and its stack.
pub type Receiver<T> = extern "C" fn(context: &T, registers: &mut Registers, stack: *const u64);

/// The machine code of a C function of any signature, which passes each call on to `receiver`.
pub fn entry_code<T>(receiver: Receiver<T>, context: *const T) -> Vec<u8> {
    const MOVE_TO_RAX: &[u8] = &[0x48, 0xb8];
    const MOVE_TO_R10: &[u8] = &[0x49, 0xba];
    const MOVE_TO_R11: &[u8] = &[0x49, 0xbb];
    const JUMP_TO_RAX: &[u8] = &[0xff, 0xe0];
    [
        MOVE_TO_R10,
        &(context as usize).to_le_bytes(),
        MOVE_TO_R11,
        &(receiver as usize).to_le_bytes(),
        MOVE_TO_RAX,
        &(receive as *const () as usize).to_le_bytes(),
        JUMP_TO_RAX,
    ]
    .concat()
}

/// The reverse of [`call`]. It takes a [`Receiver`] in `r11`, and its context in `r10`.
#[unsafe(naked)]
unsafe extern "C" fn receive() {
    std::arch::naked_asm!(
        "push rbp",
        "mov rbp, rsp",
        "sub rsp, {size}",
        "mov [rsp], rdi",
        "mov [rsp + 8], rsi",
        "mov [rsp + 16], rdx",
        "mov [rsp + 24], rcx",
        "mov [rsp + 32], r8",
        "mov [rsp + 40], r9",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movq qword ptr [rsp + {floats} + 8 * \\n], xmm\\n",
        ".endr",
        "mov rdi, r10",
        "mov rsi, rsp",
        "lea rdx, [rbp + 16]",
        "call r11",
        "mov rax, [rsp]",
        "mov rdx, [rsp + 8]",
        "movq xmm0, qword ptr [rsp + {floats}]",
        "movq xmm1, qword ptr [rsp + {floats} + 8]",
        "leave",
        "ret",
        size = const size_of::<Registers>(),
        floats = const FLOATS,
    )
}
