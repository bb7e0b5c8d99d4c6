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
    pub vm: jitra_vm::Options,
    pub jdk: Option<PathBuf>,
    pub class_path: Option<String>,
    pub program: Program,
    pub request: Request,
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
    pub fn set_property(&mut self, key: &str, value: &str) {
        self.vm.properties.push((key.to_owned(), value.to_owned()));
    }

    /// Sets the next of the properties `prefix.0`, `prefix.1`…, as repeatable module options do.
    pub fn append_property(&mut self, prefix: &str, value: &str) {
        let keys = self.vm.properties.iter().map(|(key, _)| key);
        let index = keys.filter(|key| key.starts_with(prefix)).count();
        self.set_property(&format!("{prefix}.{index}"), value);
    }
}
