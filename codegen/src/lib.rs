//! Jitra's back end: from the optimizer's IR to x86-64 bytes, with stack maps and
//! deoptimization tables.
//!
//! `lower` selects instructions into the machine IR of `mir`, `regalloc` gives its values places,
//! and `emit` lays out and encodes it, and writes the [`tables`]. The result holds no address
//! outside the VM's fixed regions, so it can be saved. [`stubs`] joins it to the runtime.

#![forbid(unsafe_code)]

mod emit;
pub mod listing;
mod lower;
pub mod machine;
mod mir;
mod offline;
mod regalloc;
pub mod stubs;
pub mod tables;
pub mod x64;

use std::time::{Duration, Instant};

use jitra_opt::ir::{Form, Graph};

use crate::listing::Listing;
use crate::machine::Host;
pub use crate::mir::Repr;
pub use crate::offline::OfflineHost;
use crate::x64::Relocatable;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Whether loads and additions become operands of other instructions.
    pub fold: bool,
    /// Whether the two sides of a copy may share a register.
    pub coalesce: bool,
    /// Whether blocks are placed by frequency.
    pub layout: bool,
    pub align_loops: bool,
    /// Whether calls count down the thread's sampling counter, and go through the runtime at its end.
    pub sample_calls: bool,
    /// How many registers to do without, to provoke spills. Beyond 6 it makes no difference.
    pub withheld_registers: usize,
    /// Whether guards, polls and allocations also trap when the machine's countdown runs out.
    pub stress: bool,
    /// Whether to check the register allocation and the stack maps.
    pub verify: bool,
    /// Whether to make a [`Listing`].
    pub listing: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            fold: true,
            coalesce: true,
            layout: true,
            align_loops: true,
            sample_calls: false,
            withheld_registers: 0,
            stress: false,
            verify: false,
            listing: false,
        }
    }
}

impl Options {
    /// The stages that the back end can do without, in order, so that a fault can be bisected.
    pub const OPTIONAL_STAGES: [&str; 3] = ["fold", "coalesce", "layout"];

    /// These options with only the first `count` of [`Options::OPTIONAL_STAGES`].
    pub fn with_stages(self, count: usize) -> Self {
        Self {
            fold: count > 0,
            coalesce: count > 1,
            layout: count > 2,
            ..self
        }
    }
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{stage}: {message}")]
pub struct Error {
    pub stage: &'static str,
    pub message: String,
}

impl From<jitra_opt::CompileError> for Error {
    fn from(error: jitra_opt::CompileError) -> Self {
        use jitra_opt::CompileError::{Crashed, Invalid, Miscompiled};
        let stage = match error {
            Invalid { action, .. } | Miscompiled { action, .. } | Crashed { action, .. } => action,
            _ => "translate",
        };
        let message = error.to_string();
        Self { stage, message }
    }
}

/// A compiled method. Its entry is its first byte.
#[derive(Clone, Debug)]
pub struct MachineCode {
    pub code: Relocatable,
    /// For [`tables::Site::find`].
    pub tables: Vec<u8>,
    pub listing: Option<Listing>,
    /// How long each stage took.
    pub times: Vec<(&'static str, Duration)>,
}

struct Stages<'w> {
    times: Vec<(&'static str, Duration)>,
    after_each: &'w mut dyn FnMut(&'static str),
}

impl Stages<'_> {
    fn run<T>(
        &mut self,
        stage: &'static str,
        work: impl FnOnce() -> Result<T, String>,
    ) -> Result<T, Error> {
        let start = Instant::now();
        let result = work().map_err(|message| Error { stage, message });
        self.times.push((stage, start.elapsed()));
        (self.after_each)(stage);
        result
    }
}

/// Compiles a graph that a pipeline has lowered.
pub fn compile(graph: &Graph, host: &dyn Host, options: &Options) -> Result<MachineCode, Error> {
    compile_watched(graph, host, options, &mut |_| {})
}

/// As [`compile`], with a call after each stage.
pub fn compile_watched(
    graph: &Graph,
    host: &dyn Host,
    options: &Options,
    after_each: &mut dyn FnMut(&'static str),
) -> Result<MachineCode, Error> {
    let mut stages = Stages {
        times: Vec::new(),
        after_each,
    };
    let mut lowered = stages.run("select", || match graph.form {
        Form::Lowered => lower::lower(graph, host, options),
        form => Err(format!(
            "the graph is in {form} form, and needs `lower` first"
        )),
    })?;
    let (tables, function) = (std::mem::take(&mut lowered.tables), &lowered.function);
    let allocation = stages.run("regalloc", || regalloc::allocate(function, options))?;
    if options.verify {
        stages.run("regalloc check", || regalloc::check(function, &allocation))?;
    }
    let machine = host.machine();
    let emitted = stages.run("emit", || {
        emit::emit(function, &allocation, tables, machine, options)
    })?;
    let list = || listing::list(graph, &lowered, &allocation, &emitted, machine);
    let listing = options.listing.then(list);
    let emit::Emitted { code, tables, .. } = emitted;
    Ok(MachineCode {
        code,
        tables,
        listing,
        times: stages.times,
    })
}
