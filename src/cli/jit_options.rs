//! The options that steer and watch the compiler.

use super::Takes::{Nothing, Word};
use super::{Flag, LogFormat, Settings, choose, flag};
use anyhow::{Context, Result};

#[rustfmt::skip]
pub const COMPILING: &[Flag<Settings>] = &[
    flag!("--method", Word("GLOB"), "The methods that --passes, --log and --dump apply to, as in 'Fft.*'",
        |s, glob| s.watching.methods.push(glob.into())),
    flag!("--passes", Word("LIST"), "A pipeline, or passes separated by commas; see `jitra passes`",
        |s, list| s.watching.passes = Some(list.into())),
    flag!("--config", Word("FILE"), "A TOML file of pipelines, options and rules for methods",
        |s, file| s.watching.config = Some(file.into())),
    flag!("--compile", Word("GLOB"), "Compile only these methods",
        |s, glob| s.watching.compile.push(glob.into())),
    flag!("--limit", Word("PIPELINE=N"), "Stop a pipeline after N passes",
        |s, limit| s.watching.limits.push(parse_limit(limit)?)),
    flag!("--verify-ir", Nothing, "Check the IR after every pass; any bailout ends the run",
        |s, _| s.watching.verify = true),
    flag!("--evaluate", Nothing, "Run the IR after every pass, and compare what it does",
        |s, _| s.watching.evaluate = true),
    flag!("--repeatable", Nothing, "Fix identity hashes and the order of Set.of",
        |s, _| s.vm.repeatable = true),
];

#[rustfmt::skip]
pub const WATCHING: &[Flag<Settings>] = &[
    flag!("--log", Word("LIST"), "Show what these passes do; `all` of them; `jit` for one line an event",
        |s, list| s.watching.log.extend(list.split(',').map(|name| name.trim().to_owned()))),
    flag!("--log-format", Word("FORM"), "diff (the default), full for the whole IR, or json",
        |s, form| s.watching.log_format = choose(form, &[
            ("diff", LogFormat::Diff), ("full", LogFormat::Full), ("json", LogFormat::Json),
        ])?),
    flag!("--log-file", Word("FILE"), "Log to a file, not to standard error",
        |s, file| s.watching.log_file = Some(file.into())),
    flag!("--states", Nothing, "Show frame states in the IR",
        |s, _| s.watching.states = true),
    flag!("--time-passes", Nothing, "Show each pass's time and IR size at exit",
        |s, _| s.watching.time_passes = true),
    flag!("--dump", Word("DIR"), "Write an HTML report of each compilation",
        |s, folder| s.watching.dump = Some(folder.into())),
    flag!("--source-path", Word("PATH"), "Where the report finds sources",
        |s, path| s.watching.source_path.extend(std::env::split_paths(path))),
    flag!("--stats", Word("FILE"), "Write statistics as JSON at exit; %p is the process id",
        |s, file| s.vm.stats = Some(file.into())),
];

/// Whether an option says when to compile, and so is not for an interpreted run.
pub fn is_mode(word: &str) -> bool {
    let name = word.split('=').next().unwrap_or(word);
    matches!(
        name,
        "-Xcomp" | "-Xbatch" | "-Xmixed" | "--stress" | "--thresholds"
    )
}

fn parse_limit(text: &str) -> Result<(String, usize)> {
    let (pipeline, steps) = text
        .rsplit_once('=')
        .context("expected a limit such as full=3")?;
    Ok((pipeline.into(), steps.parse()?))
}
