//! Finds the first difference between two runs.

use super::{Outcome, describe_status};
use crate::text::printable;
use serde::Serialize;
use std::fmt;

/// How much of a long line is shown, from a little before the first byte that differs.
const SHOWN_BYTES: usize = 160;

#[derive(Clone, Copy, PartialEq)]
pub enum Strictness {
    WithStackTraces,
    /// Another JVM has frames of its own.
    WithoutStackTraces,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Difference {
    pub what: &'static str,
    pub line: Option<usize>,
    pub expected: String,
    pub actual: String,
}

pub fn compare(expected: &Outcome, actual: &Outcome, strictness: Strictness) -> Option<Difference> {
    let ending = (expected.status != actual.status).then(|| Difference {
        what: "ending",
        line: None,
        expected: describe_status(expected.status),
        actual: describe_status(actual.status),
    });
    // A crash or a hang explains missing output, so it comes first.
    if ending.is_some() && actual.status.and_then(|status| status.code()).is_none() {
        return ending;
    }
    let [thrown, also_thrown] = [expected, actual].map(|run| uncaught(&run.stderr, strictness));
    first_line("standard output", &expected.stdout, &actual.stdout)
        .or_else(|| {
            first_line(
                "uncaught exceptions",
                thrown.as_bytes(),
                also_thrown.as_bytes(),
            )
        })
        .or(ending)
}

/// The parts of standard error that report uncaught exceptions.
fn uncaught(stderr: &str, strictness: Strictness) -> String {
    let mut reports = String::new();
    let mut is_inside = false;
    for line in stderr.split_inclusive('\n') {
        let start = line.find("Exception in thread \"");
        let is_frame = line.starts_with('\t');
        is_inside = start.is_some() || (is_inside && (is_frame || line.starts_with("Caused by: ")));
        if is_inside && (!is_frame || strictness == Strictness::WithStackTraces) {
            reports += &line[start.unwrap_or(0)..];
        }
    }
    reports
}

fn first_line(what: &'static str, expected: &[u8], actual: &[u8]) -> Option<Difference> {
    if expected == actual {
        return None;
    }
    let same = expected
        .iter()
        .zip(actual)
        .take_while(|(a, b)| a == b)
        .count();
    let is_break = |byte: &u8| *byte == b'\n';
    let line_start = expected[..same]
        .iter()
        .rposition(is_break)
        .map_or(0, |at| at + 1);
    let start = line_start.max(same.saturating_sub(SHOWN_BYTES / 2));
    let excerpt = |text: &[u8]| match text[start..].split_inclusive(is_break).next() {
        Some(line) => format!(
            "{:?}",
            String::from_utf8_lossy(&line[..line.len().min(SHOWN_BYTES)])
        ),
        None => "nothing more".into(),
    };
    Some(Difference {
        what,
        line: Some(
            1 + expected[..same]
                .iter()
                .filter(|byte| is_break(byte))
                .count(),
        ),
        expected: excerpt(expected),
        actual: excerpt(actual),
    })
}

impl fmt::Display for Difference {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let line = self
            .line
            .map_or(String::new(), |line| format!(", line {line}"));
        writeln!(out, "First difference, in the {}{line}:", self.what)?;
        writeln!(out, "  expected  {}", printable(&self.expected))?;
        writeln!(out, "  but got   {}", printable(&self.actual))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::process::ExitStatusExt;

    fn run(stdout: &str, stderr: &str, wait_status: Option<i32>) -> Outcome {
        Outcome {
            stdout: stdout.into(),
            stderr: stderr.into(),
            status: wait_status.map(ExitStatusExt::from_raw),
            time: Default::default(),
        }
    }

    #[test]
    fn the_first_differing_line_is_shown() {
        let found = compare(
            &run("a\nb\n", "", Some(0)),
            &run("a\n", "", Some(0)),
            Strictness::WithStackTraces,
        );
        let found = found.unwrap();
        assert_eq!(
            (found.line, &*found.expected, &*found.actual),
            (Some(2), "\"b\\n\"", "nothing more")
        );
    }

    #[test]
    fn a_crash_or_a_hang_comes_before_the_output() {
        for (status, said) in [(Some(11), "crashed with signal 11"), (None, "did not end")] {
            let found = compare(
                &run("a", "", Some(0)),
                &run("", "", status),
                Strictness::WithStackTraces,
            );
            assert_eq!(found.unwrap().actual, said);
        }
    }

    #[test]
    fn only_uncaught_exceptions_count_on_standard_error() {
        let thrown = |noise, line| {
            let stderr =
                format!("{noise}\nException in thread \"t\" E\n\tat A.f(A.java:{line})\n{noise}\n");
            run("", &stderr, Some(0))
        };
        assert_eq!(
            compare(
                &thrown("x", 1),
                &thrown("y", 1),
                Strictness::WithStackTraces
            ),
            None
        );
        assert!(
            compare(
                &thrown("x", 1),
                &thrown("x", 2),
                Strictness::WithStackTraces
            )
            .is_some()
        );
        assert_eq!(
            compare(
                &thrown("x", 1),
                &thrown("x", 2),
                Strictness::WithoutStackTraces
            ),
            None
        );
    }
}
