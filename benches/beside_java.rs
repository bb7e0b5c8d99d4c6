//! Times the programs in `benches/programs` on Jitra and on the JDK's own `java`, in turns.
//!
//! "Whole" is a process that does one round of work. "Warm" is the median of the last rounds of a
//! long run. A speed above 1 means that Jitra is faster. Arguments pick programs by name.

use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

const WHOLE_RUNS: usize = 7;
const ROUNDS: usize = 30;
const ROUNDS_COUNTED: usize = 10;

fn main() -> Result<()> {
    let jdk = jitra::Jdk::find(None)?.home;
    let classes = tempfile::tempdir()?;
    let sources = sources()?;
    let mut javac = Command::new(jdk.join("bin/javac"));
    let status = javac
        .arg("-d")
        .arg(classes.path())
        .args(&sources)
        .status()?;
    ensure!(status.success(), "javac failed");

    let jvms = [env!("CARGO_BIN_EXE_jitra").into(), jdk.join("bin/java")];
    let wanted: Vec<String> = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    println!(
        "{:<16}{:>30}{:>30}",
        "", "whole process, ms", "warm round, ms"
    );
    println!("{:<16}{}", "", "     jitra      java     speed".repeat(2));
    let mut speeds = Vec::new();
    for name in sources
        .iter()
        .filter_map(|source| source.file_stem()?.to_str())
    {
        if name == "Rounds" || !(wanted.is_empty() || wanted.iter().any(|word| name.contains(word)))
        {
            continue;
        }
        let times = measure(&jvms, classes.path(), name)?;
        let cells = times.map(|[ours, java]| format!("{ours:10.1}{java:10.1}{:10.2}", java / ours));
        println!("{name:<16}{}", cells.concat());
        speeds.push(times.map(|[ours, java]| java / ours));
    }
    let [whole, warm] = [0, 1].map(|kind| {
        let logarithms = speeds.iter().map(|speed| speed[kind].ln());
        (logarithms.sum::<f64>() / speeds.len() as f64).exp()
    });
    println!("{:<16}{whole:30.2}{warm:30.2}", "geometric mean");
    Ok(())
}

fn sources() -> Result<Vec<PathBuf>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/programs");
    let paths = folder.read_dir()?.map(|entry| Ok(entry?.path()));
    let mut sources = paths.collect::<Result<Vec<_>>>()?;
    sources.sort();
    Ok(sources)
}

/// The whole and the warm time of a program, on each JVM.
fn measure(jvms: &[PathBuf; 2], classes: &Path, name: &str) -> Result<[[f64; 2]; 2]> {
    let both = |rounds| -> Result<[Run; 2]> {
        let ours = run(&jvms[0], classes, name, rounds)?;
        let java = run(&jvms[1], classes, name, rounds)?;
        ensure!(ours.result == java.result, "{name}: the results differ");
        Ok([ours, java])
    };
    let short = (0..WHOLE_RUNS)
        .map(|_| both(1))
        .collect::<Result<Vec<_>>>()?;
    let whole = [0, 1].map(|jvm| median(short.iter().map(|runs| runs[jvm].whole).collect()));
    let warm = both(ROUNDS)?.map(|run| median(run.rounds[ROUNDS - ROUNDS_COUNTED..].to_vec()));
    Ok([whole, warm])
}

/// One process. Times are in milliseconds.
struct Run {
    result: Vec<u8>,
    whole: f64,
    rounds: Vec<f64>,
}

fn run(jvm: &Path, classes: &Path, name: &str, rounds: usize) -> Result<Run> {
    let mut command = Command::new(jvm);
    command
        .arg("-cp")
        .arg(classes)
        .arg(name)
        .arg(rounds.to_string());
    let start = Instant::now();
    let output = command.output()?;
    let whole = start.elapsed().as_secs_f64() * 1e3;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed:\n{stderr}");
    let nanoseconds = stderr.lines().filter_map(|line| line.parse::<f64>().ok());
    Ok(Run {
        result: output.stdout,
        whole,
        rounds: nanoseconds.map(|time| time / 1e6).collect(),
    })
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}
