//! Fatal signals.
//!
//! The process is beyond saving, so its report takes risks that a signal handler otherwise must
//! not. A second fault or an alarm ends it.

use std::ffi::{CStr, c_void};
use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use super::signals;

const SIGNALS: [(i32, &str); 6] = [
    (libc::SIGSEGV, "SIGSEGV"),
    (libc::SIGBUS, "SIGBUS"),
    (libc::SIGILL, "SIGILL"),
    (libc::SIGFPE, "SIGFPE"),
    (libc::SIGTRAP, "SIGTRAP"),
    (libc::SIGABRT, "SIGABRT"),
];
const MAX_SECONDS: u32 = 5;
const STACK_SIZE: usize = 256 << 10;

static REPORT: OnceLock<fn(&Fault) -> !> = OnceLock::new();

/// A fatal signal, and the registers of the calling thread as it came.
#[non_exhaustive]
pub struct Fault {
    pub signal: i32,
    /// The memory that could not be reached.
    pub address: Option<usize>,
    /// `rip`, `rsp` and `rbp`.
    pub instruction: usize,
    pub top: usize,
    pub base: usize,
}

impl Fault {
    /// A word of the thread's stack.
    pub fn word(&self, address: usize) -> usize {
        // SAFETY: at worst this is the second fault.
        unsafe { (address as *const usize).read_volatile() }
    }

    /// The library that it came in, and the function if that has a name there.
    pub fn native_place(&self) -> String {
        // SAFETY: `dladdr` takes any address, and leaves each name null or a C string.
        unsafe {
            let mut place: libc::Dl_info = std::mem::zeroed();
            libc::dladdr(self.instruction as *const c_void, &raw mut place);
            let [file, function] = [place.dli_fname, place.dli_sname].map(|name| {
                name.as_ref()
                    .map_or("?".into(), |name| CStr::from_ptr(name).to_string_lossy())
            });
            let offset = self.instruction - place.dli_fbase as usize;
            format!("{function} in {file}+{offset:#x}")
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let known = SIGNALS.iter().find(|known| known.0 == self.signal);
        out.write_str(known.map_or("", |known| known.1))?;
        self.address
            .map_or(Ok(()), |address| write!(out, " at address {address:#x}"))
    }
}

pub fn install(report: fn(&Fault) -> !) {
    REPORT.get_or_init(|| report);
    for (signal, _) in SIGNALS {
        signals::set_action(signal, on_signal, libc::SA_ONSTACK | libc::SA_NODEFER);
    }
}

/// The stack for signals is too small for a report, so this moves to a new one for good.
extern "C" fn on_signal(signal: i32, info: &libc::siginfo_t, context: &libc::ucontext_t) {
    let (access, flags) = (
        libc::PROT_READ | libc::PROT_WRITE,
        libc::MAP_PRIVATE | libc::MAP_ANONYMOUS,
    );
    // SAFETY: this asks for any free addresses.
    let stack = unsafe { libc::mmap(std::ptr::null_mut(), STACK_SIZE, access, flags, -1, 0) };
    if stack == libc::MAP_FAILED {
        die(signal)
    }
    // SAFETY: the stack is fresh and aligned, and `report_signal` takes these and never returns.
    unsafe {
        std::arch::asm!(
            "mov rsp, {top}",
            "call {report}",
            top = in(reg) stack as usize + STACK_SIZE,
            report = sym report_signal,
            in("edi") signal,
            in("rsi") info,
            in("rdx") context,
            options(noreturn),
        )
    }
}

extern "C" fn report_signal(signal: i32, info: &libc::siginfo_t, context: &libc::ucontext_t) -> ! {
    let has_address = matches!(signal, libc::SIGSEGV | libc::SIGBUS);
    // SAFETY: these two signals come with an address.
    let address = has_address.then(|| unsafe { info.si_addr() } as usize);
    let [instruction, top, base] = [libc::REG_RIP, libc::REG_RSP, libc::REG_RBP]
        .map(|register| context.uc_mcontext.gregs[register as usize] as usize);
    let Some(report) = REPORT.get() else {
        die(signal)
    };
    report(&Fault {
        signal,
        address,
        instruction,
        top,
        base,
    })
}

/// Lets one thread report, for a few seconds at most.
pub fn begin_report() {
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
}

/// Takes no lock, and spells out the control characters in a program's names.
pub fn say(line: fmt::Arguments) {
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
pub fn die(signal: i32) -> ! {
    // SAFETY: none of these has a precondition.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
        libc::_exit(128 + signal)
    }
}
