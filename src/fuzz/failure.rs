//! What follows a disagreement: the program is shrunk, saved, and traced to a pass.

use super::campaign::{Campaign, Disagreement};
use super::program::{ClassFile, MAIN, Program};
use super::shrink::shrink;
use crate::diff::{Subject, bisect};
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

pub struct Failure {
    pub seed: u64,
    /// As saved beside the class files.
    pub report: String,
}

pub fn investigate(
    campaign: &Campaign,
    seed: u64,
    program: Program,
    found: Disagreement,
) -> Result<Failure> {
    let before = ClassFile::count_instructions(&program.assemble());
    let mut sides = campaign.sides()?;
    let start = Instant::now();
    // A smaller program must fail in the same way, or it may be showing another fault.
    let is_alike = |other: &Disagreement| {
        discriminant(&other.actual) == discriminant(&found.actual)
            && other.with_other == found.with_other
    };
    let mut last = None;
    let program = shrink(program, |candidate| {
        let checked =
            (start.elapsed() < SHRINK_TIME).then(|| sides.check(&candidate.assemble(), TIMEOUT));
        let again = checked.and_then(|checked| checked.ok()?).filter(is_alike);
        again.map(|again| last = Some(again)).is_some()
    });
    let found = last.unwrap_or(found);

    let classes = program.assemble();
    let folder = campaign.output.join(format!("seed-{seed}"));
    save(&classes, &folder).with_context(|| format!("cannot write to {}", folder.display()))?;
    let main = folder.join(format!("{MAIN}.class"));
    let mut report = format!(
        "Seed {seed} fails. Shrunk from {before} to {} instructions, in {}\n  expected  {}\n  but got   {}\n",
        ClassFile::count_instructions(&classes),
        main.display(),
        printable(&found.expected.to_string()),
        printable(&found.actual.to_string()),
    );
    let subject = Subject {
        options: campaign.options.clone(),
        operands: vec![main.into()],
        timeout: TIMEOUT_WITH_BOOT,
        reads_input: false,
    };
    let interpreted = ["-Xint".to_owned()];
    report += &if found.with_other {
        format!(
            "The interpreter disagrees with the other JVM:\n  {}\n",
            subject.command_line(&interpreted)
        )
    } else {
        bisect(
            &subject,
            &campaign.compiled_mode(),
            &subject.run(&interpreted)?,
        )?
        .to_string()
    };
    fs::write(folder.join("report.txt"), &report)?;
    Ok(Failure { seed, report })
}

fn save(classes: &[ClassFile], folder: &Path) -> std::io::Result<()> {
    fs::create_dir_all(folder.join("fuzz"))?;
    let write =
        |class: &ClassFile| fs::write(folder.join(format!("{}.class", class.name)), &class.bytes);
    classes.iter().try_for_each(write)
}
