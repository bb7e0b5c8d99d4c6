//! The programs in `benches/programs`. "Whole" is a process that does one round of work. "Warm" is
//! the median of the last rounds of a long run.

use crate::table::Table;
use crate::{Bench, against_fastest, median, output_of};
use anyhow::{Result, ensure};
use std::path::Path;
use std::time::Instant;

const WHOLE_RUNS: usize = 5;
const ROUNDS: usize = 30;
const ROUNDS_COUNTED: usize = 10;

/// One process. Times are in milliseconds.
struct Run {
    result: Vec<u8>,
    whole: f64,
    rounds: Vec<f64>,
}

pub fn report(bench: &Bench) -> Result<()> {
    let mut table = Table::start(["whole process, ms", "warm round, ms"]);
    for name in bench.programs_in("programs")? {
        if name != "Harness" {
            table.row(&name, measure(bench, &name)?);
        }
    }
    table.finish();
    Ok(())
}

/// The whole and the warm time of a program, on Jitra and on its fastest peer.
fn measure(bench: &Bench, name: &str) -> Result<[[f64; 2]; 2]> {
    let on_each = |rounds| -> Result<Vec<Run>> {
        let runs = bench.jvms.iter().map(|jvm| run(bench, jvm, name, rounds));
        let runs = runs.collect::<Result<Vec<_>>>()?;
        ensure!(
            runs[0].result == runs[1].result,
            "{name}: the results differ"
        );
        Ok(runs)
    };
    let short = (0..WHOLE_RUNS)
        .map(|_| on_each(1))
        .collect::<Result<Vec<_>>>()?;
    let whole =
        (0..bench.jvms.len()).map(|jvm| median(short.iter().map(|runs| runs[jvm].whole).collect()));
    let warm = on_each(ROUNDS)?
        .into_iter()
        .map(|run| median(run.rounds[ROUNDS - ROUNDS_COUNTED..].to_vec()));
    Ok([whole.collect::<Vec<_>>(), warm.collect()].map(|times| against_fastest(&times)))
}

fn run(bench: &Bench, jvm: &Path, name: &str, rounds: usize) -> Result<Run> {
    let start = Instant::now();
    let output = output_of(bench.java(jvm).arg(name).arg(rounds.to_string()))?;
    let whole = start.elapsed().as_secs_f64() * 1e3;
    let stderr = String::from_utf8_lossy(&output.stderr);
    let nanoseconds = stderr
        .lines()
        .filter_map(|line| line.strip_prefix("round_ns ")?.parse::<f64>().ok());
    Ok(Run {
        result: output.stdout,
        whole,
        rounds: nanoseconds.map(|time| time / 1e6).collect(),
    })
}
