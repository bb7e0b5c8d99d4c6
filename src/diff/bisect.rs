//! Traces a difference to the method whose code is wrong, and then to the stage that made it so.
//!
//! The methods are found by compiling fewer and fewer of them. Then the checkers get a chance to
//! name the stage. If they see nothing, each pipeline is cut shorter until the difference goes.

use super::{Outcome, Strictness, Subject, compare, read_log};
use crate::text::printable;
use crate::watch::BACK_END;
use anyhow::Result;
use serde::Serialize;
use serde_json::Value;
use std::collections::HashSet;
use std::fmt;
use tempfile::NamedTempFile;

/// The stages of the back end that cannot be skipped, and that have no checker.
const UNCHECKED: &str = "select or emit";

#[derive(Serialize)]
pub struct Blame {
    /// The guilty method, then any others that must be compiled for the fault to show. Empty if
    /// the fault needs no compiled code, or does not repeat.
    pub methods: Vec<String>,
    pub stage: Option<String>,
    /// Why it is that stage.
    pub evidence: String,
    /// What the stage did to the IR.
    pub ir_diff: String,
    pub command: String,
}

/// Explains why `subject` does not give `expected` under the options `mode`.
pub fn bisect(subject: &Subject, mode: &[String], expected: &Outcome) -> Result<Blame> {
    let mut search = Search {
        subject,
        expected,
        mode: mode.to_vec(),
    };
    let methods = search.guilty_methods()?;
    let mut blame = Blame {
        methods,
        stage: None,
        evidence: "it shows with no method compiled, or only now and then".into(),
        ir_diff: String::new(),
        command: subject.command_line(mode),
    };
    if let Some(method) = blame.methods.first().cloned() {
        search
            .mode
            .retain(|option| !option.starts_with("--compile="));
        search.mode.extend(compile_only(&blame.methods));
        search.mode.push(format!("--method={method}"));
        search.guilty_stage(&method, &mut blame)?;
    }
    Ok(blame)
}

struct Search<'s> {
    subject: &'s Subject,
    expected: &'s Outcome,
    mode: Vec<String>,
}

fn compile_only(methods: &[String]) -> impl Iterator<Item = String> {
    // No method has an empty name, so the first pattern stands in for an empty list.
    let nothing = methods.is_empty().then(String::new);
    nothing
        .into_iter()
        .chain(methods.iter().cloned())
        .map(|method| format!("--compile={method}"))
}

fn limit(pipeline: &str, steps: usize) -> String {
    format!("--limit={pipeline}={steps}")
}

fn text<'v>(record: &'v Value, field: &str) -> &'v str {
    record[field].as_str().unwrap_or_default()
}

/// The least count up to `most` for which `fails` holds, given that it holds for `most`.
fn least_failing(most: usize, mut fails: impl FnMut(usize) -> Result<bool>) -> Result<usize> {
    let (mut low, mut high) = (0, most);
    while low < high {
        let middle = low.midpoint(high);
        if fails(middle)? {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    Ok(high)
}

impl Search<'_> {
    fn fails(&self, mode: &[String]) -> Result<bool> {
        let actual = self.subject.run(mode)?;
        Ok(compare(self.expected, &actual, Strictness::WithStackTraces).is_some())
    }

    fn with(&self, options: &[String]) -> Vec<String> {
        [&self.mode, options].concat()
    }

    /// Runs with more options, and returns the log of `what`.
    fn log(&self, what: &str, options: &[String]) -> Result<Vec<Value>> {
        let file = NamedTempFile::new()?;
        let mut mode = self.with(options);
        mode.extend([format!("--log={what}"), "--log-format=json".into()]);
        mode.push(format!("--log-file={}", file.path().display()));
        self.subject.run(&mode)?;
        Ok(read_log(file.path()))
    }

    /// A set of methods whose compilation causes the difference, and from which none can go.
    fn guilty_methods(&self) -> Result<Vec<String>> {
        let log = self.log("jit", &[])?;
        let mut seen = HashSet::new();
        let attempts = log
            .iter()
            .filter(|event| matches!(text(event, "kind"), "compiled" | "bailout"));
        let names = attempts.map(|event| text(event, "method").to_owned());
        let mut suspects: Vec<String> = names.filter(|name| seen.insert(name.clone())).collect();

        let fails_with = |methods: &[String]| {
            // The list may be longer than a command line.
            let file = NamedTempFile::new()?;
            let quoted = compile_only(methods)
                .map(|word| format!("\"{}\"\n", word.replace('\\', "\\\\").replace('"', "\\\"")));
            std::fs::write(&file, quoted.collect::<String>())?;
            let mut mode = self.mode.clone();
            mode.retain(|option| !option.starts_with("--compile="));
            mode.push(format!("@{}", file.path().display()));
            self.fails(&mode)
        };
        let mut guilty = Vec::new();
        if !fails_with(&suspects)? {
            return Ok(guilty);
        }
        while !suspects.is_empty() && !fails_with(&guilty)? {
            let needed = least_failing(suspects.len() - 1, |last| {
                fails_with(&[&guilty, &suspects[..=last]].concat())
            })?;
            suspects.truncate(needed + 1);
            guilty.extend(suspects.pop());
        }
        Ok(guilty)
    }

    fn guilty_stage(&self, method: &str, blame: &mut Blame) -> Result<()> {
        let checks = ["--verify-ir".to_owned(), "--evaluate".to_owned()];
        let mut log = self.log("all", &checks)?;
        let Some(failure) = log.iter().position(|record| record["failure"].is_string()) else {
            log.retain(|record| text(record, "method") == method);
            return self.cut_pipelines(&log, blame);
        };
        let stage = text(&log[failure], "stage");
        let last_pass = log[..failure]
            .last()
            .filter(|pass| text(pass, "pass") == stage);
        blame.stage = Some(stage.into());
        blame.evidence = text(&log[failure], "failure").into();
        blame.ir_diff = last_pass.map_or("", |pass| text(pass, "diff")).into();
        blame.command = self.subject.command_line(&self.with(&checks));
        Ok(())
    }

    /// Finds the first pass after which the difference shows. `log` has every pass of the method.
    fn cut_pipelines(&self, log: &[Value], blame: &mut Blame) -> Result<()> {
        let mut pipelines: Vec<(&str, usize)> = Vec::new();
        for record in log {
            let (name, step) = (
                text(record, "pipeline"),
                record["step"].as_u64().unwrap_or(0) as usize,
            );
            match pipelines.iter_mut().find(|known| known.0 == name) {
                Some(known) => known.1 = known.1.max(step),
                None => pipelines.push((name, step)),
            }
        }
        let mut limits = Vec::new();
        let mut guilty = None;
        // A later tier is cut first, since it builds on the profile from an earlier one.
        for &(pipeline, steps) in pipelines.iter().rev() {
            let fails_at =
                |steps| self.fails(&self.with(&[&limits[..], &[limit(pipeline, steps)]].concat()));
            let needed = least_failing(steps, fails_at)?;
            limits.push(limit(pipeline, needed));
            if needed > 0 {
                guilty = Some((pipeline, needed));
                break;
            }
        }
        blame.command = self.subject.command_line(&self.with(&limits));
        if self.depends_on_registers(&limits)? {
            blame.stage = Some(UNCHECKED.into());
            blame.evidence = "the same IR gives other results with --withhold-registers".into();
            return Ok(());
        }
        if let Some(stage) = self.guilty_back_end_stage(&limits)? {
            blame.stage = Some(stage.into());
            blame.evidence = "the result is right when the back end skips this stage".into();
            return Ok(());
        }
        let Some((pipeline, step)) = guilty else {
            return self.blame_fixed_stage(blame);
        };
        let mut log = self.log("all", &limits)?;
        log.retain(|record| text(record, "pipeline") == pipeline && record["step"] == step);
        let changed = log.iter().find(|record| record["changed"] == true);
        if let Some(record) = changed.or(log.first()) {
            blame.stage = Some(text(record, "pass").into());
            blame.ir_diff = text(record, "diff").into();
        }
        blame.evidence = format!("the result is right when `{pipeline}` stops before step {step}");
        Ok(())
    }

    /// Wrong IR is wrong in the same way whichever registers it gets. Wrong machine code rarely is.
    fn depends_on_registers(&self, limits: &[String]) -> Result<bool> {
        let run = |count: usize| {
            self.subject
                .run(&self.with(&[limits, &[format!("--withhold-registers={count}")]].concat()))
        };
        let (first, others) = (run(0)?, [run(2)?, run(4)?, run(6)?]);
        let differs = |other| compare(&first, other, Strictness::WithStackTraces).is_some();
        // The first is run again, since a result that never repeats proves nothing.
        Ok(others.iter().any(differs) && !differs(&run(0)?))
    }

    /// A pass may only expose a fault further on, so the back end's optional stages are tried too.
    fn guilty_back_end_stage(&self, limits: &[String]) -> Result<Option<&'static str>> {
        let stages = jitra_codegen::Options::OPTIONAL_STAGES;
        let fails_at =
            |count| self.fails(&self.with(&[limits, &[limit(BACK_END, count)]].concat()));
        let needed = least_failing(stages.len(), fails_at)?;
        Ok(stages[..needed].last().copied())
    }

    /// With no pass left, only the translator's own folding can still be turned off.
    fn blame_fixed_stage(&self, blame: &mut Blame) -> Result<()> {
        let literal = ["--passes=textbook".to_owned(), limit("textbook", 0)];
        let (stage, evidence) = if self.fails(&self.with(&literal))? {
            (
                UNCHECKED,
                "it shows with no pass and no folding, and the checkers see nothing",
            )
        } else {
            (
                "translate",
                "it shows with no pass, and goes when the translator does not fold",
            )
        };
        (blame.stage, blame.evidence) = (Some(stage.into()), evidence.into());
        Ok(())
    }
}

impl fmt::Display for Blame {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (index, method) in self.methods.iter().enumerate() {
            let label = if index == 0 { "Method:" } else { "  with" };
            writeln!(out, "{label:<9}{}", printable(method))?;
        }
        writeln!(
            out,
            "Stage:   {}",
            self.stage.as_deref().unwrap_or("unknown")
        )?;
        writeln!(out, "Because: {}", printable(&self.evidence))?;
        write!(out, "{}", self.ir_diff)?;
        writeln!(out, "To reproduce:\n  {}", self.command)
    }
}

#[cfg(test)]
mod tests {
    use super::least_failing;

    #[test]
    fn the_search_finds_every_boundary() {
        for first in 0..=9 {
            assert_eq!(least_failing(9, |count| Ok(count >= first)).unwrap(), first);
        }
    }
}
