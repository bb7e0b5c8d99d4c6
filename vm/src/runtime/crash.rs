//! The report that a crash leaves on standard error: its cause, the code it was in, the Java stack.
//!
//! The process is beyond saving, so the report takes risks that a signal handler otherwise must
//! not. It goes out a line at a time, and a second fault or an alarm ends it.

use std::ffi::{CStr, c_void};
use std::fmt;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::heap::strings;
use crate::jit;
use crate::memory::Mapping;
use crate::runtime::known;
use crate::thread::stack::{self, Activation};
use crate::thread::{Thread, lifecycle};

const SIGNALS: [(i32, &str); 6] = [
    (libc::SIGSEGV, "SIGSEGV"),
    (libc::SIGBUS, "SIGBUS"),
    (libc::SIGILL, "SIGILL"),
    (libc::SIGFPE, "SIGFPE"),
    (libc::SIGTRAP, "SIGTRAP"),
    (libc::SIGABRT, "SIGABRT"),
];
const MAX_FRAMES: usize = 30;
const MAX_SECONDS: u32 = 5;
const STACK_SIZE: usize = 256 << 10;

/// Has fatal signals, and panics outside the compiler, leave a report.
pub(super) fn install() {
    // SAFETY: zeroes are a valid action, and the handler has the signature that the flags ask for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_signal as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER;
        for (signal, _) in SIGNALS {
            libc::sigaction(signal, &raw const action, std::ptr::null_mut());
        }
    }
    let usual_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !jit::is_compiling() {
            begin(format_args!("{panic}"));
            finish(libc::SIGABRT, None);
        } else if super::boot::options().jit.is_strict {
            usual_hook(panic);
        }
    }));
}

/// The stack for signals is too small for a report, so this moves to a new one for good.
extern "C" fn on_signal(signal: i32, info: &libc::siginfo_t, context: &libc::ucontext_t) {
    let Ok(stack) = Mapping::new(STACK_SIZE) else {
        die(signal)
    };
    // SAFETY: the stack is fresh and aligned, and `report_signal` takes these and never returns.
    unsafe {
        std::arch::asm!(
            "mov rsp, {top}",
            "call {report}",
            top = in(reg) stack.range().end,
            report = sym report_signal,
            in("edi") signal,
            in("rsi") info,
            in("rdx") context,
            options(noreturn),
        )
    }
}

extern "C" fn report_signal(signal: i32, info: &libc::siginfo_t, context: &libc::ucontext_t) -> ! {
    let name = SIGNALS
        .iter()
        .find(|known| known.0 == signal)
        .map_or("", |known| known.1);
    match signal {
        // SAFETY: these two signals come with an address.
        libc::SIGSEGV | libc::SIGBUS => begin(format_args!("{name} at address {:p}", unsafe {
            info.si_addr()
        })),
        _ => begin(format_args!("{name}")),
    }
    let [instruction, top, base] = [libc::REG_RIP, libc::REG_RSP, libc::REG_RBP]
        .map(|register| context.uc_mcontext.gregs[register as usize] as usize);
    if jit::tier_at(instruction).is_none() {
        say(format_args!("Native code: {}", native_place(instruction)));
    }
    finish(
        signal,
        Some(jit::Interrupted {
            instruction,
            top,
            base,
        }),
    )
}

fn begin(cause: fmt::Arguments) {
    static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
    // SAFETY: none of these has a precondition.
    unsafe {
        if HAS_BEGUN.swap(true, Ordering::SeqCst) {
            libc::sleep(MAX_SECONDS);
        }
        for (signal, _) in SIGNALS {
            libc::signal(signal, libc::SIG_DFL);
        }
        libc::alarm(MAX_SECONDS);
    }
    say(format_args!("jitra: crashed: {cause}"));
}

fn finish(signal: i32, interrupted: Option<jit::Interrupted>) -> ! {
    if let Some(thread) = lifecycle::current() {
        let mut frames = Vec::new();
        // Compiled frames that have not called the runtime are unknown to the stack walker.
        if let Some(interrupted) = interrupted.filter(|_| !thread.is_safe()) {
            // SAFETY: these are this thread's registers. At worst, the report ends here.
            let code = unsafe { interrupted.compiled_frames(thread, MAX_FRAMES, &mut frames) };
            code.inspect(|code| say(format_args!("Compiled code: {code}")));
        }
        show_stack(thread, frames);
    }
    die(signal)
}

fn show_stack(thread: &Thread, latest: Vec<String>) {
    let name = thread
        .java_thread()
        .and_then(|object| object.reference(thread, &known::THREAD_NAME));
    say(format_args!(
        "Java thread {:?}:",
        name.map(strings::to_rust).unwrap_or_default()
    ));
    latest
        .iter()
        .for_each(|line| say(format_args!("    at {line}")));
    let mut count = latest.len();
    stack::walk(thread, |activation: Activation| {
        count += 1;
        if count > MAX_FRAMES {
            say(format_args!("    ..."));
            return ControlFlow::Break(());
        }
        say(format_args!("    at {activation}"));
        ControlFlow::Continue(())
    });
}

/// The library, and the function if it has a name there.
fn native_place(address: usize) -> String {
    // SAFETY: `dladdr` takes any address, and leaves each name null or a C string.
    unsafe {
        let mut place: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(address as *const c_void, &raw mut place);
        let [file, function] = [place.dli_fname, place.dli_sname].map(|name| {
            name.as_ref()
                .map_or("?".into(), |name| CStr::from_ptr(name).to_string_lossy())
        });
        format!(
            "{function} in {file}+{:#x}",
            address - place.dli_fbase as usize
        )
    }
}

/// Takes no lock, and spells out the control characters in a program's names.
fn say(line: fmt::Arguments) {
    let mut text = String::new();
    for letter in line.to_string().chars() {
        match letter {
            '\n' => text.push(' '),
            _ if letter.is_control() => text.extend(letter.escape_default()),
            _ => text.push(letter),
        }
    }
    text.push('\n');
    // SAFETY: the buffer is that long.
    unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
}

/// Ends the process by the signal, so that shells and core dumps see the real cause.
fn die(signal: i32) -> ! {
    // SAFETY: none of these has a precondition.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
        libc::_exit(128 + signal)
    }
}
