//! The `jitra` command: the launcher and its subcommands.
#![forbid(unsafe_code)]

mod cache;
mod classes;
mod cli;
mod commands;
mod diff;
mod fuzz;
mod input;
mod launch;
mod report;
mod text;
mod watch;

pub use jitra_opt as opt;
pub use launch::Jdk;

use std::process::ExitCode;

/// Runs the command with the arguments of this process.
pub fn main() -> ExitCode {
    commands::dispatch(std::env::args_os(), None)
}

/// As [`main`], with passes and pipelines of the caller's own. Every subcommand knows them,
/// since the processes that `diff` and `fuzz` start are this executable again.
pub fn main_with(config: opt::Config) -> ExitCode {
    commands::dispatch(std::env::args_os(), Some(config))
}

/// Checks the contents of an `@FILE` of the launcher's options, without running anything.
pub fn check_argument_file(bytes: &[u8]) -> anyhow::Result<()> {
    cli::check_argument_file(bytes)
}
