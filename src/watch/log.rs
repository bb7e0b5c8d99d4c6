//! The log of one compilation: for each pass its decisions, and what it did to the IR.

use super::sink::{Paint, Sink};
use crate::cli::{LogFormat, Watching};
use crate::report::{Compilation, Line, Pass};
use crate::text::printable;
use jitra_opt::text::commented;
use serde_json::json;

/// How many unchanged lines stand on each side of a change.
const CONTEXT: usize = 2;

/// Writes the passes that `names` lists, or every pass if it has `all`.
pub fn write(sink: &Sink, compilation: &Compilation, names: &[String], watching: &Watching) {
    let is_listed = |pass: &&Pass| names.iter().any(|name| name == "all" || name == pass.name);
    let passes = compilation.passes.iter().filter(is_listed);
    if passes.clone().next().is_none() && compilation.failure.is_none() {
        return;
    }
    if sink.format == LogFormat::Json {
        return sink.write(&json_lines(compilation, passes, watching));
    }
    let mut text = sink.line(Some(Paint::Heading), &format!("== {}", compilation.title()));
    for pass in passes {
        text += &pass_text(sink, pass, watching);
    }
    if let Some(failure) = &compilation.failure {
        text += &sink.line(Some(Paint::Removed), &format!("-- failed: {failure}"));
    }
    sink.write(&(text + "\n"));
}

fn pass_text(sink: &Sink, pass: &Pass, watching: &Watching) -> String {
    let mut text = match pass.snapshot {
        Some(_) => sink.line(
            Some(Paint::Heading),
            &format!("-- {}: {} instructions", pass.name, pass.instructions),
        ),
        None => sink.line(Some(Paint::Faint), &format!("-- {}: no change", pass.name)),
    };
    for decision in &pass.decisions {
        let method = decision.method.split('(').next().unwrap_or_default();
        let line = format!(
            "; {}: {} [{method}{}]",
            decision.kind,
            decision.message,
            decision.place()
        );
        text += &sink.line(Some(Paint::Decision), &line);
    }
    let lines = pass.lines(watching.states);
    let shown = match sink.format {
        LogFormat::Full => lines
            .iter()
            .filter(|line| line.mark() != "-")
            .map(Some)
            .collect(),
        _ => hunks(lines),
    };
    for line in shown {
        let paint = match line.map(Line::mark) {
            Some("+") => Some(Paint::Added),
            Some("-") => Some(Paint::Removed),
            Some(_) => None,
            None => Some(Paint::Faint),
        };
        text += &sink.line(paint, &marked(line, watching));
    }
    text
}

fn marked(line: Option<&Line>, watching: &Watching) -> String {
    line.map_or("    ...".into(), |line| {
        let note = line.memory().filter(|_| watching.memory);
        format!("{} {}", line.mark(), commented(line.text(), note))
    })
}

/// The changed lines, each with its neighbours and its block's label. `None` stands for a gap.
/// Text in which nothing is marked is the first of its compilation, and is shown whole.
fn hunks(lines: &[Line]) -> Vec<Option<&Line>> {
    let mut is_shown = vec![lines.iter().all(|line| line.mark() == " "); lines.len()];
    let mut label = 0;
    for (index, line) in lines.iter().enumerate() {
        if !line.text().starts_with(' ') {
            label = index;
        }
        if line.mark() != " " {
            is_shown[label] = true;
            is_shown[index.saturating_sub(CONTEXT)..lines.len().min(index + CONTEXT + 1)]
                .fill(true);
        }
    }
    for index in 2..lines.len() {
        // A gap would be as long as the one line that it hides.
        is_shown[index - 1] |= is_shown[index - 2] && is_shown[index];
    }
    let mut shown: Vec<_> = lines
        .iter()
        .zip(is_shown)
        .map(|(line, is_shown)| is_shown.then_some(line))
        .collect();
    shown.dedup_by(|a, b| a.is_none() && b.is_none());
    shown
}

fn json_lines<'c>(
    compilation: &Compilation,
    passes: impl Iterator<Item = &'c Pass>,
    watching: &Watching,
) -> String {
    let Compilation {
        method,
        pipeline,
        osr_bci,
        ..
    } = compilation;
    let mut text = String::new();
    for pass in passes {
        let diff = hunks(pass.lines(watching.states))
            .into_iter()
            .map(|line| format!("{}\n", printable(&marked(line, watching))));
        let record = json!({
            "method": method,
            "pipeline": pipeline,
            "osr_bci": osr_bci,
            "pass": pass.name,
            "step": pass.step,
            "changed": pass.snapshot.is_some(),
            "microseconds": pass.microseconds,
            "instructions": pass.instructions,
            "decisions": pass.decisions,
            "diff": diff.collect::<String>(),
        });
        text += &format!("{record}\n");
    }
    if let Some(failure) = &compilation.failure {
        let stage = &compilation.failed_stage;
        let record =
            json!({ "method": method, "pipeline": pipeline, "stage": stage, "failure": failure });
        text += &format!("{record}\n");
    }
    text
}
