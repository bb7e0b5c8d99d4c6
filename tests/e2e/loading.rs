//! Damaged class files, loaded and run, against what HotSpot makes of them.
//!
//! `MUTANTS=N` sets how many mutants of the subject run.

use crate::programs::CLASSES;
use crate::support::*;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Stands for a main class, when mutants are only to be linked.
const NOT_RUN: &str = "-";
/// Undamaged, each program takes a few milliseconds.
const HOTSPOT_MILLISECONDS: &str = "1500";
const PATIENT_MILLISECONDS: &str = "60000";
const MUTANTS_IN_PROCESS: usize = 5000;

fn compiled(source: &str) -> PathBuf {
    let sources = [project("tests/loading").join(source)];
    built(&sources, |folder| javac(&sources, folder))
}

/// A line for each seed. A process ends at a mutant that runs too long, and the next one goes on.
fn verdicts(
    jvm: impl Fn() -> Command,
    subject: (&Path, &str),
    limit: &str,
    seeds: &[usize],
) -> Vec<String> {
    let input = tempfile::NamedTempFile::new().unwrap();
    let mut lines = Vec::new();
    while lines.len() < seeds.len() {
        let batch = seeds[lines.len()..].iter().take(MUTANTS_IN_PROCESS);
        write(
            input.path(),
            batch.map(usize::to_string).collect::<Vec<_>>().join(" "),
        );
        let mut jvm = jvm();
        jvm.args(["-Xmx128m", "-cp"]).arg(compiled("Mutate.java"));
        jvm.arg("Mutate").arg(subject.0).args([subject.1, limit]);
        let outcome = jvm.stdin(File::open(&input).unwrap()).outcome();
        let last = outcome.stdout.lines().last();
        assert_eq!(outcome.status, Some(0), "{last:?}\n{}", outcome.stderr);
        lines.extend(outcome.stdout.lines().map(String::from));
    }
    lines
}

/// Its optimizing compiler would only take time from so many short runs.
fn hotspot() -> Command {
    let mut java = jdk_tool("java");
    java.args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]);
    java
}

fn verdicts_agree(classes: &Path, main: &str, count: usize) {
    let seeds: Vec<usize> = (0..count).collect();
    let theirs = verdicts(hotspot, (classes, main), HOTSPOT_MILLISECONDS, &seeds);
    let finished = seeds.into_iter().zip(theirs);
    let (seeds, theirs): (Vec<_>, Vec<_>) = finished
        .filter(|(_, line)| !line.ends_with("timed out"))
        .unzip();
    let eager = [
        "-Xbatch",
        "--thresholds=3,8,100",
        "--compile=Subject*.*",
        "--compile=fuzz.*",
        "--verify-ir",
    ];
    let options: &[&str] = if main == NOT_RUN { &[] } else { &eager };
    let ours = verdicts(
        || jitra(options),
        (classes, main),
        PATIENT_MILLISECONDS,
        &seeds,
    );
    let differing: Vec<_> = ours
        .iter()
        .zip(&theirs)
        .filter(|(a, b)| a != b)
        .map(|(a, b)| format!("{a} | {}", b.split_once(": ").unwrap().1))
        .collect();
    assert!(
        differing.is_empty(),
        "Jitra's, then HotSpot's: {differing:#?}"
    );
    let [accepted, rejected] = ["accepted", "rejected"]
        .map(|verdict| ours.iter().filter(|line| line.contains(verdict)).count());
    println!(
        "{accepted} accepted, {rejected} rejected, {} timed out on HotSpot",
        count - ours.len()
    );
    assert!(accepted.min(rejected) > count / 20);
}

#[test]
fn mutants_with_stack_maps() {
    verdicts_agree(&CLASSES, NOT_RUN, 3000);
}

/// `tests/loading/old` is a program from the fuzzer: version 49, with subroutines.
#[test]
fn mutants_without_stack_maps() {
    verdicts_agree(&project("tests/loading/old"), NOT_RUN, 2000);
}

#[test]
fn mutants_run() {
    verdicts_agree(
        &compiled("Subject.java"),
        "Subject",
        setting("MUTANTS", 600),
    );
}
