//! The code in a boot image: `quick` code for the library methods that training ran.
//!
//! It is saved with empty profiles and goes on profiling, so each program's own behaviour decides
//! what gets `full` code, and how.

use std::sync::atomic::Ordering::Relaxed;

use super::queue::Task;
use super::{assumptions, compiler, machine, options, passing};
use crate::link;
use crate::memory::layout::initial_entry;
use crate::metadata::MethodRef;
use crate::metadata::profile::Profile;
use crate::options::{JitOptions, Mode, Thresholds, Tier};
use crate::thread::Thread;

/// Compiles these methods, in this order.
pub fn compile_for_image(thread: &Thread, methods: impl Iterator<Item = MethodRef>) {
    // Their profiles then lie side by side.
    let methods: Vec<_> = methods.inspect(|method| _ = Profile::of(method)).collect();
    for method in methods {
        compiler::submit(
            thread,
            Some(Task {
                method,
                tier: Tier::Quick,
                osr_bci: None,
                is_revision: false,
            }),
        );
    }
    assumptions::save();
    let limits = JitOptions::default().initial_limits();
    for method in link::all_methods() {
        method.counters.reset(limits);
        // A run that filled this cache would have to copy its page.
        passing::read_kinds(method);
    }
}

/// Readies the image's code, or drops it if the options would have compiled something else.
pub fn resume() {
    let JitOptions {
        mode,
        verify,
        stress,
        thresholds,
        perf_map,
        cpu_level,
        commands,
        director,
        ..
    } = options();
    let is_as_usual = *mode == Mode::Mixed
        && *thresholds == Thresholds::default()
        && !(*verify || *perf_map)
        && *cpu_level == Default::default()
        && stress.is_none()
        && commands.is_empty()
        && director.is_none();
    if is_as_usual {
        std::sync::LazyLock::force(&machine::MACHINE);
        return;
    }
    assumptions::forget_saved();
    let limits = options().initial_limits();
    for method in link::all_methods() {
        method.counters.set_limits(limits);
        // Writing only where needed leaves most pages shared.
        if method.has_code.load(Relaxed) {
            method.has_code.store(false, Relaxed);
            method.entry.store(initial_entry(), Relaxed);
        }
    }
}
