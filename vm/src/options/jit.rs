//! How the launcher steers and watches the JIT.

use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use jitra_codegen::listing::Listing;
use jitra_codegen::x64::Level;
use jitra_opt::vm::{MethodId, Vm};
use jitra_opt::{Observer, Request};

use super::CompileCommand;

/// A method's loops make it warm after this many iterations for each call that would.
pub const ITERATIONS_PER_CALL: u32 = 4;
/// In a long run with a processor to spare, methods are warm this many times as early.
pub const EAGERNESS: u32 = 6;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// `-Xint`
    Interpreted,
    #[default]
    Mixed,
    /// `-Xcomp`: each method is compiled at its first call.
    Compiled,
}

/// When code moves up a tier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Thresholds {
    /// The calls after which a method gets a profile and `quick` code.
    pub quick: u32,
    /// The calls after which it gets `full` code.
    pub full: u32,
    /// The iterations after which a running loop enters `full` code.
    pub osr: u32,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            quick: 200,
            full: 5_000,
            osr: 20_000,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct JitOptions {
    pub mode: Mode,
    /// Whether a thread waits for each compilation that it asks for.
    pub batch: bool,
    /// Whether compilations are checked, and a bailout ends the run.
    pub verify: bool,
    /// Whether a compilation that fails ends the run.
    pub is_strict: bool,
    /// `-XX:ReservedCodeCacheSize`: the most bytes of code, beyond the boot image's.
    pub code_cache_size: Option<usize>,
    /// The seed that picks the points of compilation, deoptimization and collection.
    pub stress: Option<u64>,
    pub thresholds: Thresholds,
    /// Whether to name compiled code for `perf`, in `/tmp/perf-PID.map`.
    pub perf_map: bool,
    /// The newest instructions to use, whatever the processor offers.
    pub cpu_level: Level,
    pub commands: Vec<CompileCommand>,
    pub director: Option<Arc<dyn Director>>,
}

impl JitOptions {
    /// The counts of calls and of back edges beyond which the interpreter first asks about a method.
    pub(crate) fn initial_limits(&self) -> (u32, u32) {
        let calls = self.thresholds.quick / EAGERNESS;
        let iterations = calls.saturating_mul(ITERATIONS_PER_CALL);
        match self.mode {
            Mode::Interpreted => (u32::MAX, u32::MAX),
            _ if self.stress.is_some() => (0, 0),
            Mode::Compiled => (0, 0),
            Mode::Mixed => (calls, iterations.min(self.thresholds.osr / 2)),
        }
    }

    pub(crate) fn waits(&self) -> bool {
        self.batch || self.mode == Mode::Compiled || self.stress.is_some()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    /// Compiled fast, and still profiling.
    Quick,
    Full,
}

impl Tier {
    /// The name of the tier's usual pipeline.
    pub fn pipeline(self) -> &'static str {
        match self {
            Self::Quick => "quick",
            Self::Full => "full",
        }
    }
}

/// A compilation that the VM wants.
pub struct Job<'a> {
    pub vm: &'a dyn Vm,
    pub method: MethodId,
    /// The name of the usual pipeline for it.
    pub pipeline: &'static str,
    pub osr_bci: Option<u32>,
    pub seed: Option<u64>,
    pub back_end: jitra_codegen::Options,
}

/// A listing if one was asked for, and the time of each stage of the back end.
pub type Output = Result<(Option<Listing>, Vec<(&'static str, Duration)>), jitra_codegen::Error>;

/// Runs a compilation, whose code the VM then installs.
pub type Run<'a> = dyn FnMut(&Request, &mut dyn Observer, jitra_codegen::Options) -> Output + 'a;

pub struct LoadedMethod {
    /// With slashes.
    pub class: String,
    pub name: String,
    pub descriptor: String,
    pub calls: u32,
}

/// Chooses the pipeline of each compilation, and watches it.
pub trait Director: Send + Sync + Debug {
    /// Calls `run` at most once. If it does not, the method does without this tier.
    fn compile(&self, job: &Job, run: &mut Run);

    /// The process is about to end. `methods` lists every loaded method that has bytecode.
    fn exit(&self, methods: &mut dyn Iterator<Item = LoadedMethod>);
}
