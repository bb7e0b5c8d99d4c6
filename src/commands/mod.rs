//! The launcher and the subcommands, and the choice between them.

mod home;
mod run;

use crate::cli;
use anyhow::Result;
use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

/// A subcommand.
struct Subcommand {
    name: &'static str,
    operands: &'static str,
    summary: &'static str,
    run: fn(Vec<OsString>) -> Result<ExitCode>,
    /// The exit status when `run` fails.
    trouble: u8,
}

const SUBCOMMANDS: &[Subcommand] = &[home::COMMAND];

/// Runs the command line in `arguments`, whose first word is the executable.
pub fn dispatch(mut arguments: impl Iterator<Item = OsString>) -> ExitCode {
    let executable = arguments.next().unwrap_or_default();
    let mut arguments: Vec<OsString> = arguments.collect();
    let first = arguments.first();
    let first = first.filter(|_| !cli::is_named_java(executable.as_ref()));
    let named = first.and_then(|word| SUBCOMMANDS.iter().find(|command| word == command.name));
    let (outcome, trouble) = match named {
        Some(command) => ((command.run)(arguments.split_off(1)), command.trouble),
        None => (run::run(arguments), 1),
    };
    outcome.unwrap_or_else(|error| {
        if !is_closed_pipe(&error) {
            eprintln!("jitra: {error:#}");
        }
        ExitCode::from(trouble)
    })
}

impl Subcommand {
    /// Prints this command's help, with its own options.
    fn help<T>(&self, flags: &[cli::Flag<T>]) -> Result<ExitCode> {
        let (name, operands, summary) = (self.name, self.operands, self.summary);
        let mut text = format!("Usage: jitra {name} {operands}\n\n{summary}.\n");
        if !flags.is_empty() {
            text += &cli::help("Options", flags);
        }
        print(&(text + "\nThe options in `jitra --help` apply too.\n"))
    }
}

/// Writes to standard output, where a closed pipe is an error and not a panic.
fn print(text: &str) -> Result<ExitCode> {
    std::io::stdout().write_all(text.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let error = error.downcast_ref::<std::io::Error>();
    error.is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe)
}
