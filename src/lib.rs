//! The `jitra` command: the launcher and its subcommands.
#![forbid(unsafe_code)]

mod cli;
mod commands;
mod launch;

pub use launch::Jdk;

use std::process::ExitCode;

/// Runs the command with the arguments of this process.
pub fn main() -> ExitCode {
    commands::dispatch(std::env::args_os())
}
