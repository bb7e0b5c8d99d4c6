//! The launcher and the subcommands, and the choice between them.

mod cache;
mod diff;
mod fuzz;
mod generate;
mod home;
mod opt;
mod passes;
mod run;

use crate::cli;
use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use jitra_opt::Config;
use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

/// A subcommand.
struct Subcommand {
    name: &'static str,
    operands: &'static str,
    summary: &'static str,
    /// Those of its own.
    options: fn() -> Vec<cli::Usage>,
    run: fn(Vec<OsString>, Config) -> Result<ExitCode>,
    /// The exit status when `run` fails.
    trouble: u8,
}

const SUBCOMMANDS: &[Subcommand] = &[
    opt::COMMAND,
    diff::COMMAND,
    fuzz::COMMAND,
    passes::COMMAND,
    cache::COMMAND,
    home::COMMAND,
    generate::COMMAND,
];

/// Runs the command line in `arguments`, whose first word is the executable. With no `config`,
/// the passes are the built-in ones.
pub fn dispatch(mut arguments: impl Iterator<Item = OsString>, config: Option<Config>) -> ExitCode {
    let executable = arguments.next().unwrap_or_default();
    let mut arguments: Vec<OsString> = arguments.collect();
    let first = arguments.first();
    let first = first.filter(|_| !cli::is_named_java(executable.as_ref()));
    let named = first.and_then(|word| SUBCOMMANDS.iter().find(|command| word == command.name));
    let (outcome, trouble) = match named {
        Some(command) => (
            (command.run)(arguments.split_off(1), config.unwrap_or_default()),
            command.trouble,
        ),
        None => (run::run(arguments, config), 1),
    };
    outcome.unwrap_or_else(|error| {
        if !is_closed_pipe(&error) {
            crate::text::warn(&format!("{error:#}"));
        }
        ExitCode::from(trouble)
    })
}

impl Subcommand {
    /// Prints this command's help, with its own options.
    fn help(&self) -> Result<ExitCode> {
        let (name, operands, summary) = (self.name, self.operands, self.summary);
        let mut text = format!("Usage: jitra {name} {operands}\n\n{summary}.\n");
        let options = (self.options)();
        if !options.is_empty() {
            text += &cli::help("Options", &options);
        }
        print(&(text + "\nThe options in `jitra --help` apply too.\n"))
    }
}

/// Writes to standard output, where a closed pipe is an error and not a panic.
fn print(text: &str) -> Result<ExitCode> {
    std::io::stdout().write_all(text.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

/// A bar on standard error, if that is a terminal.
fn progress_bar(length: u64, unit: &str) -> ProgressBar {
    let template = format!("{{bar:30}} {{pos}}/{{len}} {unit}, {{eta}} left  {{wide_msg}}");
    let style =
        ProgressStyle::with_template(&template).unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(length).with_style(style)
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let error = error.downcast_ref::<std::io::Error>();
    error.is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe)
}
