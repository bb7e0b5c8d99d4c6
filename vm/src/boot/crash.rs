//! The report that a crash leaves on standard error: its cause, the code it was in, the Java stack.

use std::fmt;
use std::ops::ControlFlow;

use crate::heap::strings;
use crate::os::fault::{self, Fault, say};
use crate::thread::stack::{self, Activation};
use crate::thread::{Thread, registry};
use crate::{jit, known, options};

const MAX_FRAMES: usize = 30;

/// Has fatal signals, and panics outside the compiler, leave a report.
pub fn install() {
    fault::install(|fault| report(fault, Some(fault)));
    let usual_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !jit::is_compiling() {
            report(panic, None);
        } else if options::current().jit.is_strict {
            usual_hook(panic);
        }
    }));
}

fn report(cause: &dyn fmt::Display, fault: Option<&Fault>) -> ! {
    fault::begin_report();
    say(format_args!("jitra: crashed: {cause}"));
    if let Some(fault) = fault.filter(|fault| jit::tier_at(fault.instruction).is_none()) {
        say(format_args!("Native code: {}", fault.native_place()));
    }
    if let Some(thread) = registry::current() {
        let mut frames = Vec::new();
        // Compiled frames that have not called the runtime are unknown to the stack walker.
        if let Some(fault) = fault.filter(|_| !thread.is_safe())
            && let Some(code) = jit::interrupted_frames(fault, thread, MAX_FRAMES, &mut frames)
        {
            say(format_args!("Compiled code: {code}"));
        }
        show_stack(thread, frames);
    }
    fault::die(fault.map_or(libc::SIGABRT, |fault| fault.signal))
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
