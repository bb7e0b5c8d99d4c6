//! What a command line asks for.

use std::ffi::OsString;
use std::path::PathBuf;

/// A parsed command line. `T` holds the options that only one command has.
#[derive(Default)]
pub struct CommandLine<T> {
    pub settings: Settings,
    pub own: T,
    /// The shared options, one word each, for handing on to another process.
    pub shared_words: Vec<String>,
    pub operands: Vec<OsString>,
}

/// The options that every command shares.
#[derive(Clone, Default)]
pub struct Settings {
    pub sharing: Sharing,
    pub vm: jitra_vm::Options,
    pub jdk: Option<PathBuf>,
    pub class_path: Option<String>,
    pub program: Program,
    pub request: Request,
    pub watching: Watching,
}

/// How compilations are steered and watched. The default leaves the VM to itself.
#[derive(Clone, Default, PartialEq)]
pub struct Watching {
    pub passes: Option<String>,
    pub config: Option<PathBuf>,
    pub methods: Vec<String>,
    pub compile: Vec<String>,
    /// A pipeline's name, and how many of its steps to run.
    pub limits: Vec<(String, usize)>,
    pub withheld_registers: Option<usize>,
    pub verify: bool,
    pub evaluate: bool,
    pub log: Vec<String>,
    pub log_format: LogFormat,
    pub log_file: Option<PathBuf>,
    pub states: bool,
    pub memory: bool,
    pub time_passes: bool,
    pub dump: Option<PathBuf>,
    pub source_path: Vec<PathBuf>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum LogFormat {
    #[default]
    Diff,
    Full,
    Json,
}

/// What the first operand is.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Program {
    /// A class or a file, as its name suggests.
    #[default]
    Named,
    Jar,
    Module,
    Source,
}

/// Something to print before the program runs, or in its place.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Request {
    #[default]
    Nothing,
    Help,
    Version {
        stdout: bool,
        then_run: bool,
    },
}

impl Settings {
    pub fn property(&self, key: &str) -> Option<&str> {
        let found = self
            .vm
            .properties
            .iter()
            .rfind(|property| property.0 == key);
        found.map(|property| property.1.as_str())
    }

    pub fn set_property(&mut self, key: &str, value: &str) {
        self.vm.properties.push((key.to_owned(), value.to_owned()));
    }

    /// Sets the next of the properties `prefix.0`, `prefix.1`…, as repeatable module options do.
    pub fn append_property(&mut self, prefix: &str, value: &str) {
        let mut latest_first = self.vm.properties.iter().rev();
        let last = latest_first.find_map(|(key, _)| {
            key.strip_prefix(prefix)?
                .strip_prefix('.')?
                .parse::<u32>()
                .ok()
        });
        let index = last.map_or(0, |last| u64::from(last) + 1);
        self.set_property(&format!("{prefix}.{index}"), value);
    }
}

/// Whether to start from the boot image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sharing {
    Off,
    /// If there is one that fits.
    #[default]
    Auto,
    On,
}
