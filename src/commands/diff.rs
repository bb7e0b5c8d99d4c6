//! `jitra diff`: runs a program interpreted and compiled, and explains any difference.

use super::{Subcommand, print};
use crate::cli::Takes::{Nothing, Word};
use crate::cli::{self, Flag, Request, flag};
use crate::diff::{Blame, Difference, Outcome, Strictness, Subject, bisect, compare};
use crate::launch::{self, Jdk};
use anyhow::{Result, bail};
use jitra_opt::Config;
use serde::Serialize;
use std::ffi::OsString;
use std::process::{Command, ExitCode};
use std::time::Duration;

pub const COMMAND: Subcommand = Subcommand {
    name: "diff",
    operands: "[OPTIONS] PROGRAM [ARGS...]",
    summary: "Compare interpreted and compiled runs, and name the guilty pass",
    options: || cli::usages(FLAGS),
    run,
    trouble: 2,
};

/// A compiled run counts as hung after this long, plus ten times the interpreter's time.
const PATIENCE: Duration = Duration::from_secs(30);
/// How often a reference run is repeated before a difference from it is believed.
const RERUNS: usize = 4;

#[derive(Default)]
struct Own {
    against: Option<String>,
    seeds: Option<usize>,
    timeout: Option<Duration>,
    json: bool,
    no_bisect: bool,
}

#[rustfmt::skip]
const FLAGS: &[Flag<Own>] = &[
    flag!("--against", Word("JAVA"), "Also compare with another JVM, as in --against java",
        |own, java| own.against = Some(java.into())),
    flag!("--seeds", Word("N"), "How many stress seeds to try. Default: 2",
        |own, count| own.seeds = Some(cli::count(count, 0..=100_000)?)),
    flag!("--timeout", Word("SECONDS"), "When a run counts as hung. Default: 30, plus 10 interpreted runs",
        |own, seconds| own.timeout = Some(Duration::try_from_secs_f64(seconds.parse()?)?)),
    flag!("--no-bisect", Nothing, "Only show the first difference", |own, _| own.no_bisect = true),
    flag!("--json", Nothing, "Report as JSON", |own, _| own.json = true),
];

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    #[default]
    Same,
    Different,
    Nondeterministic,
}

#[derive(Default, Serialize)]
struct Report {
    verdict: Verdict,
    /// The modes that were run. Any difference is in the last.
    modes: Vec<String>,
    difference: Option<Difference>,
    blame: Option<Blame>,
    note: Option<String>,
}

fn run(arguments: Vec<OsString>, config: Config) -> Result<ExitCode> {
    let mut line = cli::parse_launch(arguments, FLAGS)?;
    if line.settings.request == Request::Help {
        return COMMAND.help();
    }
    // A mistake here would fail every run alike, and so pass for agreement.
    crate::watch::check(&line.settings, config)?;
    let jdk = Jdk::find(line.settings.jdk.as_deref())?;
    let launch = launch::resolve(&mut line.settings, &jdk, &line.operands)?;

    let own = line.own;
    let (given_mode, options) = line
        .shared_words
        .into_iter()
        .partition(|word| cli::is_mode(word));
    let mut subject = Subject {
        options,
        operands: line.operands,
        timeout: own.timeout.unwrap_or(Duration::MAX),
        reads_input: true,
    };
    let expected = interpret(&subject)?;
    subject.timeout = own.timeout.unwrap_or(PATIENCE + expected.time * 10);
    let mut report = Report::default();
    for mode in modes(given_mode, own.seeds.unwrap_or(2)) {
        if report.verdict == Verdict::Same {
            try_mode(&subject, &mode, &expected, &own, &mut report)?;
        }
    }
    if let Some(java) = own
        .against
        .as_ref()
        .filter(|_| report.verdict == Verdict::Same)
    {
        let (options, operands) = launch::for_other_jvm(&line.settings, &subject.options, launch);
        (subject.options, subject.operands) = (options, operands);
        try_other_jvm(&subject, java, &expected, &mut report)?;
    }
    if own.json {
        print(&(serde_json::to_string_pretty(&report)? + "\n"))?;
    } else {
        print(&report.text())?;
    }
    Ok(ExitCode::from(report.verdict as u8))
}

fn interpret(subject: &Subject) -> Result<Outcome> {
    let outcome = subject.run(&["-Xint".into()])?;
    let is_complaint = |line: &&str| line.starts_with("jitra: ") || line.starts_with("Error: ");
    let complaint = outcome.stderr.lines().find(is_complaint);
    let failed_to_start =
        outcome.stdout.is_empty() && outcome.status.is_some_and(|status| !status.success());
    if let Some(complaint) = complaint.filter(|_| failed_to_start) {
        bail!("the program does not start: {complaint}");
    }
    if outcome.status.and_then(|status| status.code()).is_none() {
        bail!(
            "the interpreted run {}",
            crate::diff::describe_status(outcome.status)
        );
    }
    Ok(outcome)
}

/// The modes to try. Those that repeat exactly come first, as they are the easiest to bisect.
fn modes(given: Vec<String>, seeds: usize) -> Vec<Vec<String>> {
    if !given.is_empty() {
        return vec![given];
    }
    let mut modes = vec![vec!["-Xbatch".into()], vec!["-Xcomp".into()]];
    modes.extend((1..=seeds).map(|seed| vec![format!("--stress={seed}")]));
    modes.push(Vec::new());
    modes
}

fn try_mode(
    subject: &Subject,
    mode: &[String],
    expected: &Outcome,
    own: &Own,
    report: &mut Report,
) -> Result<()> {
    let name = if mode.is_empty() {
        "default".into()
    } else {
        mode.join(" ")
    };
    report.modes.push(name);
    report.difference = compare(expected, &subject.run(mode)?, Strictness::WithStackTraces);
    if report.difference.is_none() {
        return Ok(());
    }
    for _ in 0..RERUNS {
        if let Some(difference) =
            compare(expected, &interpret(subject)?, Strictness::WithStackTraces)
        {
            (report.verdict, report.difference) = (Verdict::Nondeterministic, Some(difference));
            return Ok(());
        }
    }
    report.verdict = Verdict::Different;
    if !own.no_bisect {
        crate::text::tell("Found a difference; bisecting.\n");
        report.blame = Some(bisect(subject, mode, expected)?);
    }
    Ok(())
}

fn try_other_jvm(subject: &Subject, java: &str, ours: &Outcome, report: &mut Report) -> Result<()> {
    let run = |options: &[&str]| {
        let mut command = Command::new(java);
        // HotSpot otherwise drops the messages of exceptions in hot code.
        command
            .args(["-XX:-OmitStackTraceInFastThrow"])
            .args(options)
            .args(&subject.options);
        subject.run_on(command)
    };
    let theirs = run(&[])?;
    let Some(difference) = compare(&theirs, ours, Strictness::WithoutStackTraces) else {
        report.modes.push(java.into());
        return Ok(());
    };
    for _ in 0..RERUNS {
        let other_hashes = run(&["-XX:+UnlockExperimentalVMOptions", "-XX:hashCode=0"])?;
        if compare(&theirs, &other_hashes, Strictness::WithoutStackTraces).is_some() {
            let reason = "the output depends on identity hashes or on the order of Set.of";
            report.note = Some(format!("Not compared with {java}: {reason}."));
            return Ok(());
        }
    }
    report.modes.push(java.into());
    (report.verdict, report.difference) = (Verdict::Different, Some(difference));
    report.note = Some(format!(
        "What {java} does is expected. Jitra's own modes agree, so the compiler is not at fault."
    ));
    Ok(())
}

impl Report {
    fn text(&self) -> String {
        let last = self.modes.last().map_or("", String::as_str);
        let mut text = match self.verdict {
            Verdict::Same => format!("Same as the interpreter: {}.\n", self.modes.join(", ")),
            Verdict::Different => format!("Different from the interpreter: {last}.\n"),
            Verdict::Nondeterministic => {
                "Nondeterministic: two interpreted runs disagree.\n".into()
            }
        };
        text.extend(self.difference.iter().map(Difference::to_string));
        text.extend(self.blame.iter().map(Blame::to_string));
        text.extend(self.note.iter().map(|note| format!("{note}\n")));
        text
    }
}
