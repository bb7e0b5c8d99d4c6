//! The launcher: runs a program, as `java` does.

use super::{SUBCOMMANDS, print};
use crate::cli::{self, Request};
use crate::launch::{self, Jdk};
use crate::text::tell;
use anyhow::Result;
use jitra_vm::Report;
use std::ffi::OsString;
use std::process::ExitCode;

pub const OPERANDS: &str =
    "[OPTIONS] CLASS | FILE.class | FILE.java | -jar JAR | -m MODULE/CLASS [ARGS...]";
pub const SUMMARY: &str = "Runs a Java program, compiling its hot methods to machine code. @FILE reads arguments from a file.";

pub fn run(arguments: Vec<OsString>, config: Option<jitra_opt::Config>) -> Result<ExitCode> {
    if arguments.is_empty() {
        tell(&help());
        return Ok(ExitCode::FAILURE);
    }
    let line = cli::parse_launch::<()>(arguments, &[])?;
    let mut settings = line.settings;
    if settings.request == Request::Help {
        return print(&help());
    }
    let jdk = Jdk::find(settings.jdk.as_deref())?;
    let is_about_modules = |report: &Report| !matches!(report, Report::Settings(_));
    let mut runs = !settings.vm.reports.iter().any(is_about_modules);
    if let Request::Version { stdout, then_run } = settings.request {
        if stdout {
            print(&version(&jdk, false))?;
        } else {
            tell(&version(&jdk, true));
        }
        runs &= then_run;
    }
    if !runs && settings.vm.reports.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    let launch = match runs {
        true => launch::resolve(&mut settings, &jdk, &line.operands)?,
        false => launch::without_program(&mut settings, &jdk),
    };
    crate::watch::attach(&mut settings, config)?;
    crate::cache::attach(&mut settings)?;
    match jitra_vm::run(settings.vm, launch)? {}
}

fn help() -> String {
    let mut text =
        format!("Usage: jitra {OPERANDS}\n       jitra COMMAND ...\n\n{SUMMARY}\n\nCommands:\n");
    for command in SUBCOMMANDS {
        text += &format!("  {:<26} {}\n", command.name, command.summary);
    }
    text.extend(cli::shared_options().map(|(heading, options)| cli::help(heading, &options)));
    text
}

/// The versions in the shape of `java`'s, whose first line scripts and build tools parse.
fn version(jdk: &Jdk, quoted: bool) -> String {
    let version = jdk.release_value("JAVA_VERSION").unwrap_or_default();
    let date = jdk.release_value("JAVA_VERSION_DATE").unwrap_or_default();
    let build = jdk.release_value("JAVA_RUNTIME_VERSION").unwrap_or(version);
    let number = if quoted {
        format!("version \"{version}\"")
    } else {
        version.to_owned()
    };
    format!(
        "openjdk {number} {date}\nOpenJDK Runtime Environment (build {build})\n\
         Jitra 64-Bit Server VM (build {})\n",
        env!("CARGO_PKG_VERSION")
    )
}
