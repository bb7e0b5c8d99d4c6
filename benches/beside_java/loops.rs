//! The loop shapes in `benches/loops`, at four lengths, with `rustc` as a guide to the limit.

use crate::{Bench, against_fastest, geometric_mean, in_benches, output_of};
use anyhow::{Context, Result, ensure};
use std::process::Command;

const LENGTHS: [usize; 4] = [8, 100, 4096, 8_000_000];
/// The place of the longest length that stays in the cache.
const IN_CACHE: usize = 2;
/// Each JVM gets its best of so many, since a neighbour on the machine can slow a whole process.
const PROCESSES: usize = 4;
/// HotSpot vectorizes a shape if it is this much slower when told not to.
const VECTORIZED: f64 = 1.5;

struct Timing {
    name: String,
    nanoseconds: f64,
    checksum: String,
}

/// The nanoseconds of a shape at one length.
struct Cell {
    ours: f64,
    java: f64,
    rust: f64,
}

pub fn report(bench: &Bench) -> Result<()> {
    bench.compile(&[in_benches("loops/Shapes.java")])?;
    let guide = bench.folder.path().join("guide");
    let mut rustc = Command::new("rustc");
    rustc.args([
        "--edition=2024",
        "-Copt-level=3",
        "-Ctarget-cpu=native",
        "-o",
    ]);
    output_of(rustc.arg(&guide).arg(in_benches("loops/guide.rs")))?;

    let on_jvm = |jvm, options: &[&str], length| {
        time(bench, bench.java(jvm).args(options).arg("Shapes"), length)
    };
    let is_scalar_on = |jvm| -> Result<Vec<bool>> {
        let with = on_jvm(jvm, &[], LENGTHS[IN_CACHE])?;
        let without = on_jvm(jvm, &["-XX:-UseSuperWord"], LENGTHS[IN_CACHE])?;
        let pairs = with.iter().zip(without);
        Ok(pairs
            .map(|(with, without)| without.nanoseconds < VECTORIZED * with.nanoseconds)
            .collect())
    };
    let scalar = bench.jvms[1..]
        .iter()
        .map(|jvm| is_scalar_on(jvm))
        .collect::<Result<Vec<_>>>()?;
    let mut rows: Vec<(String, Vec<Cell>)> = Vec::new();
    for length in LENGTHS.into_iter().filter(|_| !scalar[0].is_empty()) {
        let in_turn = || {
            let runs = bench.jvms.iter().map(|jvm| on_jvm(jvm, &[], length));
            runs.collect::<Result<Vec<_>>>()
        };
        let mut runs = in_turn()?;
        for _ in 1..PROCESSES {
            for (best, next) in runs.iter_mut().flatten().zip(in_turn()?.iter().flatten()) {
                best.nanoseconds = best.nanoseconds.min(next.nanoseconds);
            }
        }
        let native = time(bench, &mut Command::new(&guide), length)?;
        rows.resize_with(native.len(), Default::default);
        for (shape, (row, rust)) in rows.iter_mut().zip(native).enumerate() {
            ensure!(
                runs[0][shape].name == rust.name,
                "the two lists of shapes differ"
            );
            ensure!(
                runs[0][shape].checksum == runs[1][shape].checksum,
                "{}: the results differ",
                rust.name
            );
            let [ours, java] = against_fastest(
                &runs
                    .iter()
                    .map(|run| run[shape].nanoseconds)
                    .collect::<Vec<_>>(),
            );
            row.1.push(Cell {
                ours,
                java,
                rust: rust.nanoseconds,
            });
            row.0 = rust.name;
        }
    }
    if !rows.is_empty() {
        print(&rows, |shape| scalar.iter().all(|peer| peer[shape]));
    }
    Ok(())
}

fn time(bench: &Bench, command: &mut Command, length: usize) -> Result<Vec<Timing>> {
    let output = output_of(command.arg(length.to_string()).args(&bench.names))?;
    let parse = |line: &str| {
        let mut words = line.split(' ');
        Some(Timing {
            name: words.next()?.into(),
            nanoseconds: words.next()?.parse().ok()?,
            checksum: words.collect(),
        })
    };
    let text = String::from_utf8(output.stdout)?;
    text.lines()
        .map(|line| parse(line).with_context(|| format!("not a timing: {line}")))
        .collect()
}

fn print(rows: &[(String, Vec<Cell>)], is_scalar: impl Fn(usize) -> bool) {
    let line = |name: &str, cell: &dyn Fn(usize) -> String| {
        println!(
            "{name:<22}{}",
            (0..LENGTHS.len()).map(cell).collect::<String>()
        );
    };
    line("elements", &|size| format!("{:>26}", LENGTHS[size]));
    line("speed against", &|_| {
        format!("{:>12}{:>7}{:>7}", "jitra, ns", "java", "rustc")
    });
    for (shape, (name, cells)) in rows.iter().enumerate() {
        let name = format!("{name}{}", if is_scalar(shape) { "" } else { " *" });
        line(&name, &|size| {
            let Cell { ours, java, rust } = cells[size];
            format!("{ours:12.1}{:7.2}{:7.2}", java / ours, rust / ours)
        });
    }
    let speeds = |size: usize| {
        rows.iter()
            .map(move |row| row.1[size].java / row.1[size].ours)
    };
    line("mean without *", &|size| {
        let scalar = speeds(size)
            .enumerate()
            .filter(|&(shape, _)| is_scalar(shape));
        format!("{:19.2}{:7}", geometric_mean(scalar.map(|pair| pair.1)), "")
    });
    line("worst", &|size| {
        format!(
            "{:19.2}{:7}",
            speeds(size).fold(f64::INFINITY, f64::min),
            ""
        )
    });
    println!("* HotSpot vectorizes it. Means are geometric.");
}
