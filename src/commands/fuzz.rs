//! `jitra fuzz`: checks the compiler against the interpreter on generated programs.

use super::{Subcommand, print, progress_bar};
use crate::cli::Takes::Word;
use crate::cli::{self, Flag, Request, flag};
use crate::fuzz::{Campaign, Setup, Totals};
use crate::launch::Jdk;
use anyhow::{Context, Result, ensure};
use jitra_opt::Config;
use std::ffi::OsString;
use std::process::ExitCode;
use std::time::Instant;

pub const COMMAND: Subcommand = Subcommand {
    name: "fuzz",
    operands: "[--seed N] [--count N] [OPTIONS]",
    summary: "Test the compiler on generated programs, and shrink what fails",
    options: || cli::usages(FLAGS),
    run,
    trouble: 2,
};

const MOST_PROGRAMS: usize = 1_000_000_000;

#[derive(Default)]
struct Own {
    seed: Option<u64>,
    count: Option<usize>,
    jobs: Option<usize>,
    max_failures: Option<usize>,
    against: Option<String>,
    output: Option<String>,
}

#[rustfmt::skip]
const FLAGS: &[Flag<Own>] = &[
    flag!("--seed", Word("N"), "The seed of the first program. Default: a random one",
        |own, seed| own.seed = Some(seed.parse()?)),
    flag!("--count", Word("N"), "How many programs. Default: 1000",
        |own, count| own.count = Some(cli::count(count, 1..=MOST_PROGRAMS)?)),
    flag!("--jobs", Word("N"), "How many at a time. Default: one for each core",
        |own, jobs| own.jobs = Some(cli::count(jobs, 1..=1024)?)),
    flag!("--max-failures", Word("N"), "Stop after this many failures. Default: 1",
        |own, count| own.max_failures = Some(cli::count(count, 1..=MOST_PROGRAMS)?)),
    flag!("--against", Word("JAVA"), "Also compare with another JVM, as in --against java",
        |own, java| own.against = Some(java.into())),
    flag!("-o" | "--output", Word("DIR"), "Where to save failures. Default: fuzz-failures",
        |own, folder| own.output = Some(folder.into())),
];

fn run(arguments: Vec<OsString>, config: Config) -> Result<ExitCode> {
    let line = cli::parse_tool(arguments, FLAGS)?;
    if line.settings.request == Request::Help {
        return COMMAND.help();
    }
    ensure!(
        line.operands.is_empty(),
        "fuzz makes its own programs; to test yours, use jitra diff"
    );
    crate::watch::check(&line.settings, config)?;
    Jdk::find(line.settings.jdk.as_deref())?;

    let own = line.own;
    let first = own.seed.unwrap_or_else(|| fastrand::u64(..1_000_000_000));
    let end = first.checked_add(own.count.unwrap_or(1000) as u64);
    let cores = std::thread::available_parallelism()?.get();
    let (mode, options) = line
        .shared_words
        .into_iter()
        .partition(|word| cli::is_mode(word));
    let campaign = Campaign {
        seeds: first..end.context("the seeds would pass 64 bits")?,
        jobs: own.jobs.unwrap_or(cores),
        setup: Setup {
            options,
            mode,
            against: own.against,
        },
        output: own.output.as_deref().unwrap_or("fuzz-failures").into(),
        max_failures: own.max_failures.unwrap_or(1),
    };
    let progress = progress_bar(campaign.seeds.end - first, "programs");
    let start = Instant::now();
    let mut totals = campaign.run(&progress)?;
    progress.finish_and_clear();
    print(&summary(&mut totals, first, start.elapsed().as_secs_f64()))?;
    Ok(ExitCode::from(u8::from(!totals.failures.is_empty())))
}

fn summary(totals: &mut Totals, first_seed: u64, seconds: f64) -> String {
    let mut text = format!("{:<16}{:>10}{:>10}\n", "pass", "ran", "changed");
    for (pass, [runs, changes]) in &totals.passes {
        text += &format!("{pass:<16}{runs:>10}{changes:>10}\n");
    }
    let events = totals
        .events
        .iter()
        .map(|(kind, count)| format!("{count} {kind}"));
    text += &format!("\nEvents: {}.\n", events.collect::<Vec<_>>().join(", "));

    totals.failures.sort_by_key(|failure| failure.seed);
    text.extend(
        totals
            .failures
            .iter()
            .map(|failure| format!("\n{}\n", failure.report)),
    );
    totals.sizes.sort_unstable();
    let count = totals.sizes.len();
    text + &format!(
        "{count} programs from seed {first_seed}, {:.0} a second; the median has {} instructions; \
         {} ran in full code; {} failed.\n",
        count as f64 / seconds,
        totals.sizes.get(count / 2).unwrap_or(&0),
        totals.in_full,
        totals.failures.len(),
    )
}
