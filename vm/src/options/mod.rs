//! What the launcher tells the VM.

mod commands;
mod jit;
mod running;

use std::ffi::OsString;
use std::fmt::Debug;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

pub use commands::CompileCommand;
pub(crate) use commands::Order;
pub use jit::{Director, JitOptions, Job, LoadedMethod, Mode, Output, Run, Thresholds, Tier};
pub(crate) use jit::{EAGERNESS, ITERATIONS_PER_CALL};
pub(crate) use running::{advice_on_release, current, install, note_main_found, processors};

/// How to configure the VM.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The JDK whose class library runs. It becomes `java.home`.
    pub java_home: PathBuf,
    /// System properties, `java.class.path` and `jdk.module.*` included. A later one wins.
    pub properties: Vec<(String, String)>,
    /// The options as the user gave them, which management beans report.
    pub arguments: Vec<String>,
    /// `-Xmx`, in bytes.
    pub max_heap: Option<usize>,
    /// `-XX:MaxRAM`: the memory that the default heap limit is a share of.
    pub max_memory: Option<usize>,
    /// `-XX:MaxRAMPercentage`: that share.
    pub max_memory_percent: Option<f64>,
    /// `-XX:+ExitOnOutOfMemoryError`.
    pub exit_on_out_of_memory: bool,
    /// `-XX:ActiveProcessorCount`.
    pub processors: Option<usize>,
    /// `-Xss`, in bytes.
    pub stack_size: Option<usize>,
    /// `-ea` and `-da` in order: a class, a `package...`, or "" for every user class.
    pub assertions: Vec<(String, bool)>,
    /// `-esa`.
    pub system_assertions: bool,
    /// `--enable-preview`.
    pub enable_preview: bool,
    /// `-verbose:class`.
    pub verbose_class: bool,
    /// Makes identity hashes and the order of `Set.of` the same in every run.
    pub repeatable: bool,
    /// Where to write statistics at exit. `%p` stands for the process id.
    pub stats: Option<PathBuf>,
    /// A boot image to start from. See [`crate::image::obstacle`] for the options that rule one out.
    pub image: Option<Arc<File>>,
    /// Whether an image that does not fit is an error, and not a reason to boot cold.
    pub requires_image: bool,
    /// Says what to do about a main class that needs this later release of Java.
    pub advice_on_release: Option<fn(u16) -> String>,
    /// Whether this process builds an image, in which all that it loads is to stay.
    pub builds_image: bool,
    pub reports: Vec<Report>,
    pub jit: JitOptions,
}

impl Options {
    pub(crate) fn is_repeatable(&self) -> bool {
        self.repeatable || self.jit.stress.is_some()
    }
}

/// Where the main class comes from.
#[derive(Clone, Debug)]
pub enum Entry {
    /// A binary name, looked up on the class path.
    Class(String),
    /// A jar whose manifest names the class.
    Jar(String),
    /// `MODULE` or `MODULE/CLASS`.
    Module(String),
    /// No program: the VM only prints its reports.
    Nothing,
}

/// Something that the JDK prints before the program runs.
#[derive(Clone, Debug)]
pub enum Report {
    /// With the whole `-XshowSettings` option.
    Settings(String),
    Modules,
    Module(String),
}

/// The program to run.
#[derive(Clone, Debug)]
pub struct Launch {
    pub entry: Entry,
    pub arguments: Vec<OsString>,
}
