//! Small programs, whose time is nearly all start-up: the median of whole processes, in turns.

use crate::table::Table;
use crate::{Bench, against_fastest, median, output_of};
use anyhow::{Result, ensure};
use std::time::Instant;

const RUNS: usize = 7;

pub fn report(bench: &Bench) -> Result<()> {
    let mut table = Table::start(["whole process, ms"]);
    for name in bench.programs_in("small")? {
        let (mut times, mut outputs) = (vec![Vec::new(); bench.jvms.len()], Vec::new());
        for _ in 0..RUNS {
            for (jvm, times) in bench.jvms.iter().zip(&mut times) {
                let start = Instant::now();
                outputs.push(output_of(bench.java(jvm).arg(&name))?.stdout);
                times.push(start.elapsed().as_secs_f64() * 1e3);
            }
        }
        ensure!(
            outputs.iter().all(|output| *output == outputs[0]),
            "{name}: the outputs differ"
        );
        let medians = Vec::from_iter(times.into_iter().map(median));
        table.row(&name, [against_fastest(&medians)]);
    }
    table.finish();
    Ok(())
}
