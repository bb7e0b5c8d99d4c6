//! C's variable arguments under the System V ABI, which Rust cannot define functions with.

/// A `va_list`.
#[repr(C)]
pub struct VaList {
    integer_offset: u32,
    float_offset: u32,
    overflow: *const u64,
    registers: *const u8,
}

const INTEGERS_END: u32 = 6 * 8;
const FLOATS_END: u32 = INTEGERS_END + 8 * 16;

impl VaList {
    /// The bits of the next argument, which is a `double` or else an integer or a pointer.
    pub fn take(&mut self, is_float: bool) -> u64 {
        let (offset, end, step) = match is_float {
            true => (&mut self.float_offset, FLOATS_END, 16),
            false => (&mut self.integer_offset, INTEGERS_END, 8),
        };
        let mut source = self.overflow;
        if *offset < end {
            source = self.registers.wrapping_add(*offset as usize).cast();
            *offset += step;
        } else {
            self.overflow = self.overflow.wrapping_add(1);
        }
        // SAFETY: the C caller's promise that it passed this argument.
        unsafe { source.read() }
    }
}

/// The body of a naked function with `$fixed` named arguments and then `...`. It calls `$target`
/// with those and a `va_list`, which goes in `$register`.
macro_rules! forward_variadic {
    ($target:path, $fixed:literal, $register:literal) => {
        std::arch::naked_asm!(
            "push rbp",
            "mov rbp, rsp",
            "sub rsp, 208",
            "mov [rsp], rdi",
            "mov [rsp + 8], rsi",
            "mov [rsp + 16], rdx",
            "mov [rsp + 24], rcx",
            "mov [rsp + 32], r8",
            "mov [rsp + 40], r9",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
            "movaps [rsp + 48 + 16 * \\n], xmm\\n",
            ".endr",
            "mov dword ptr [rsp + 176], {integer_offset}",
            "mov dword ptr [rsp + 180], 48",
            "lea rax, [rbp + 16]",
            "mov [rsp + 184], rax",
            "mov [rsp + 192], rsp",
            concat!("lea ", $register, ", [rsp + 176]"),
            "call {target}",
            "leave",
            "ret",
            integer_offset = const $fixed * 8,
            target = sym $target,
        )
    };
}
