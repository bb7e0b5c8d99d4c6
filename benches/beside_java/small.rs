//! Small programs, whose time is nearly all start-up: the median of whole processes, in turns.

use crate::{Bench, against_fastest, geometric_mean, in_benches, median, output_of};
use anyhow::{Result, ensure};
use std::time::Instant;

const RUNS: usize = 7;

pub fn report(bench: &Bench) -> Result<()> {
    let entries = in_benches("small").read_dir()?;
    let mut sources = entries
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    sources.sort();
    bench.compile(&sources)?;
    println!(
        "{:<24}{:>10}{:>10}{:>10}",
        "whole process, ms", "jitra", "java", "speed"
    );
    let names = sources
        .iter()
        .filter_map(|source| source.file_stem()?.to_str());
    let mut speeds = Vec::new();
    for name in names.filter(|name| bench.is_wanted(name)) {
        let (mut times, mut outputs) = (vec![Vec::new(); bench.jvms.len()], Vec::new());
        for _ in 0..RUNS {
            for (jvm, times) in bench.jvms.iter().zip(&mut times) {
                let start = Instant::now();
                outputs.push(output_of(bench.java(jvm).arg(name))?.stdout);
                times.push(start.elapsed().as_secs_f64() * 1e3);
            }
        }
        ensure!(
            outputs.iter().all(|output| *output == outputs[0]),
            "{name}: the outputs differ"
        );
        let [ours, java] = against_fastest(&Vec::from_iter(times.into_iter().map(median)));
        println!("{name:<24}{ours:10.1}{java:10.1}{:10.2}", java / ours);
        speeds.push(java / ours);
    }
    println!(
        "{:<24}{:30.2}\n",
        "geometric mean",
        geometric_mean(speeds.into_iter())
    );
    Ok(())
}
