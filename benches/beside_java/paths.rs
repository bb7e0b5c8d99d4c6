//! The VM's services, such as reflection and exceptions, which `Paths.java` times itself.

use crate::{Bench, against_fastest, geometric_mean, in_benches, output_of};
use anyhow::{Context, Result};
use std::path::PathBuf;

pub fn report(bench: &Bench) -> Result<()> {
    bench.compile(&[in_benches("paths/Paths.java")])?;
    let measure = |jvm: &PathBuf| -> Result<Vec<(String, f64)>> {
        let output = output_of(bench.java(jvm).arg("Paths").args(&bench.names))?;
        let row = |line: &str| {
            let (name, time) = line.split_once('\t').context("a row has no time")?;
            Ok((name.to_owned(), time.parse()?))
        };
        String::from_utf8(output.stdout)?.lines().map(row).collect()
    };
    let tables = bench.jvms.iter().map(measure).collect::<Result<Vec<_>>>()?;
    println!(
        "{:<24}{:>10}{:>10}{:>10}",
        "once warm, ns", "jitra", "java", "speed"
    );
    let mut speeds = Vec::new();
    for (index, (name, _)) in tables[0].iter().enumerate() {
        let [ours, java] =
            against_fastest(&Vec::from_iter(tables.iter().map(|table| table[index].1)));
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
