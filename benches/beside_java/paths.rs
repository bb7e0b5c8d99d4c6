//! The VM's services, such as reflection and exceptions, which `Paths.java` times itself.

use crate::table::Table;
use crate::{Bench, against_fastest, in_benches, output_of};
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
    let runs = bench.jvms.iter().map(measure).collect::<Result<Vec<_>>>()?;
    let mut table = Table::start(["once warm, ns"]);
    for (index, (name, _)) in runs[0].iter().enumerate() {
        let times = Vec::from_iter(runs.iter().map(|run| run[index].1));
        table.row(name, [against_fastest(&times)]);
    }
    table.finish();
    Ok(())
}
