//! What follows a disagreement: the program is shrunk, saved, and traced to a pass.

use super::generate::generate;
use super::program::{ClassFile, MAIN, Program};
use super::shrink::shrink;
use super::sides::{Disagreement, Setup};
use crate::diff::{Outcome, Strictness, Subject, bisect, compare};
use crate::text::printable;
use anyhow::{Context, Result};
use std::fs;
use std::mem::discriminant;
use std::path::Path;
use std::time::{Duration, Instant};

/// Shrinking stops after this long, with what it has.
const SHRINK_TIME: Duration = Duration::from_secs(30);
/// Once a failure is known, a run this long counts as hung.
const TIMEOUT: Duration = Duration::from_secs(2);
/// The same for a run that has to boot first.
const TIMEOUT_WITH_BOOT: Duration = Duration::from_secs(5);
/// How many programs are tried with no passes.
const WITNESSES: u64 = 300;
/// Under stress a failure may not repeat, so each step of shrinking gets this many tries.
const STRESS_TRIES: usize = 3;
const STRESS_SEEDS: u64 = 50;

pub struct Failure {
    pub seed: u64,
    /// As saved beside the class files.
    pub report: String,
}

/// A program on the way down, and how it failed.
struct Step {
    classes: Vec<ClassFile>,
    found: Disagreement,
}

pub fn investigate(
    setup: &Setup,
    output: &Path,
    seed: u64,
    program: Program,
    found: Disagreement,
) -> Result<Failure> {
    let without_passes = ["--limit=quick=0".to_owned(), "--limit=full=0".to_owned()];
    let (seed, program, found, limits) = match witness(setup, seed, &without_passes)? {
        Some((seed, found)) => (seed, generate(seed), found, &without_passes[..]),
        None => (seed, program, found, &[][..]),
    };
    let steps = minimize(setup, limits, program, found)?;
    let folder = output.join(format!("seed-{seed}"));
    let main = folder.join(format!("{MAIN}.class"));
    let subject = Subject {
        options: setup.options.clone(),
        operands: vec![main.clone().into()],
        timeout: TIMEOUT_WITH_BOOT,
        reads_input: false,
    };
    let (Step { classes, found }, cause) = explain(setup, &subject, &steps, &folder)?;
    let report = format!(
        "Seed {seed} fails. Shrunk from {} to {} instructions, in {}\n  expected  {}\n  but got   {}\n{cause}",
        ClassFile::count_instructions(&steps[0].classes),
        ClassFile::count_instructions(classes),
        main.display(),
        printable(&found.expected.to_string()),
        printable(&found.actual.to_string()),
    );
    fs::write(folder.join("report.txt"), &report)?;
    Ok(Failure { seed, report })
}

/// Saves a small step that fails in a process of its own too, and finds the cause. A worker has
/// profiles of the library from earlier programs, so the smallest step may fail only there.
fn explain<'s>(
    setup: &Setup,
    subject: &Subject,
    steps: &'s [Step],
    folder: &Path,
) -> Result<(&'s Step, String)> {
    let interpreted = ["-Xint".to_owned()];
    let mut back = 0;
    loop {
        let step = &steps[(steps.len() - 1).saturating_sub(back)];
        save(&step.classes, folder)
            .with_context(|| format!("cannot write to {}", folder.display()))?;
        if step.found.with_other {
            let command = subject.command_line(&interpreted);
            return Ok((
                step,
                format!("The interpreter disagrees with the other JVM:\n  {command}\n"),
            ));
        }
        let expected = subject.run(&interpreted)?;
        if let Some(mode) = failing_mode(subject, setup.compiled_mode(), &expected)? {
            return Ok((step, bisect(subject, &mode, &expected)?.to_string()));
        }
        if back + 1 >= steps.len() {
            return Ok((
                step,
                "It fails only in a worker that has run other programs.\n".into(),
            ));
        }
        back = back * 4 + 1;
    }
}

/// A nearby seed that fails under these limits. A pass may only expose a fault of the translator
/// or the back end, and a program that fails with no pass at all shows that it does.
fn witness(setup: &Setup, first: u64, limits: &[String]) -> Result<Option<(u64, Disagreement)>> {
    let mut sides = setup.sides(limits)?;
    for seed in first..first.saturating_add(WITNESSES) {
        if let Some(found) = sides.check(&generate(seed).assemble(), TIMEOUT)? {
            return Ok(Some((seed, found)));
        }
    }
    Ok(None)
}

/// Returns the program, and each smaller one that failed.
fn minimize(
    setup: &Setup,
    limits: &[String],
    program: Program,
    found: Disagreement,
) -> Result<Vec<Step>> {
    let mut sides = setup.sides(limits)?;
    let start = Instant::now();
    let tries = if setup.mode.iter().any(|option| is_stress(option)) {
        STRESS_TRIES
    } else {
        1
    };
    let classes = program.assemble();
    let mut steps = vec![Step { classes, found }];
    shrink(program, |candidate| {
        let found = &steps[0].found;
        // A smaller program must fail in the same way, or it may be showing another fault.
        let is_alike = |other: &Disagreement| {
            discriminant(&other.actual) == discriminant(&found.actual)
                && other.with_other == found.with_other
        };
        let classes = candidate.assemble();
        let mut attempts = (0..tries).take_while(|_| start.elapsed() < SHRINK_TIME);
        let again = attempts.find_map(|_| sides.check(&classes, TIMEOUT).ok()?.filter(is_alike));
        again
            .map(|found| steps.push(Step { classes, found }))
            .is_some()
    });
    Ok(steps)
}

fn is_stress(option: &str) -> bool {
    option.starts_with("--stress=")
}

/// In a worker, what stress does to a program depends on the programs before it. On its own, the
/// program may need another seed.
fn failing_mode(
    subject: &Subject,
    mut mode: Vec<String>,
    expected: &Outcome,
) -> Result<Option<Vec<String>>> {
    let stress = mode.iter().rposition(|option| is_stress(option));
    for seed in 1..=STRESS_SEEDS {
        if compare(expected, &subject.run(&mode)?, Strictness::WithStackTraces).is_some() {
            return Ok(Some(mode));
        }
        let Some(place) = stress else { break };
        mode[place] = format!("--stress={seed}");
    }
    Ok(None)
}

fn save(classes: &[ClassFile], folder: &Path) -> std::io::Result<()> {
    fs::create_dir_all(folder.join("fuzz"))?;
    let write =
        |class: &ClassFile| fs::write(folder.join(format!("{}.class", class.name)), &class.bytes);
    classes.iter().try_for_each(write)
}
