//! The options that steer and watch the compiler.

use super::Takes::{Nothing, Word};
use super::{Flag, LogFormat, Settings, choose, count, flag};
use anyhow::{Context, Result, bail};
use jitra_vm::options::{Mode, Thresholds};

#[rustfmt::skip]
pub const COMPILING: &[Flag<Settings>] = &[
    flag!("-Xint", Nothing, "Never compile", |s, _| s.vm.jit.mode = Mode::Interpreted),
    flag!("-Xmixed", Nothing, "", |s, _| s.vm.jit.mode = Mode::Mixed),
    flag!("-Xcomp", Nothing, "Compile each method at its first call", |s, _| s.vm.jit.mode = Mode::Compiled),
    flag!("-Xbatch", Nothing, "Wait for each compilation", |s, _| s.vm.jit.batch = true),
    flag!("--thresholds", Word("QUICK,FULL,LOOP"), "The calls, and the trips of a loop, after which to compile",
        |s, counts| s.vm.jit.thresholds = parse_thresholds(counts)?),
    flag!("--stress", Word("SEED"), "Let a seed pick when to compile, deoptimize and collect",
        |s, seed| s.vm.jit.stress = Some(seed.parse()?)),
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
    flag!("--withhold-registers", Word("N"), "Allocate with up to 6 registers fewer",
        |s, number| s.watching.withheld_registers = Some(count(number, 0..=6)?)),
    flag!("--verify-ir", Nothing, "Check the IR after every pass; any bailout ends the run",
        |s, _| s.watching.verify = true),
    flag!("--strict", Nothing, "A compilation that fails ends the run",
        |s, _| s.vm.jit.is_strict = true),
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
    flag!("--memory", Nothing, "Show the versions of memory in the IR",
        |s, _| s.watching.memory = true),
    flag!("--time-passes", Nothing, "Show each pass's time and IR size at exit",
        |s, _| s.watching.time_passes = true),
    flag!("--dump", Word("DIR"), "Write an HTML report of each compilation",
        |s, folder| s.watching.dump = Some(folder.into())),
    flag!("--source-path", Word("PATH"), "Where the report finds sources",
        |s, path| s.watching.source_path.extend(std::env::split_paths(path))),
    flag!("--perf-map", Nothing, "Name compiled code for perf, in /tmp/perf-PID.map",
        |s, _| s.vm.jit.perf_map = true),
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

fn parse_thresholds(text: &str) -> Result<Thresholds> {
    let counts: Result<Vec<u32>, _> = text.split(',').map(str::parse).collect();
    match counts.as_deref() {
        Ok(&[quick, full, osr]) if (1..=full).contains(&quick) && osr > 0 => {
            Ok(Thresholds { quick, full, osr })
        }
        _ => bail!(
            "expected three counts, the second no less than the first, such as 200,5000,20000"
        ),
    }
}

fn parse_limit(text: &str) -> Result<(String, usize)> {
    let (pipeline, steps) = text
        .rsplit_once('=')
        .context("expected a limit such as full=3")?;
    Ok((pipeline.into(), steps.parse()?))
}
