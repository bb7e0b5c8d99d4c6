//! Runs programs at a usual size and at ten times that, on Jitra and on the JDK's own `java`.
//!
//! It fails if Jitra's time or peak memory grows more than [`LIMIT`] times as fast as the job.
//! Arguments pick programs by name.

use anyhow::{Context, Result, ensure};
use std::fmt::Write;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Instant;

const FACTOR: usize = 10;
const LIMIT: f64 = 1.5;
const RUNS: usize = 3;
/// Each program, its usual size, and the unit of that.
const PROGRAMS: [(&str, usize, &str); 4] = [
    ("LiveHeap", 50, "MB live"),
    ("Threads", 200, "threads"),
    ("Classes", 2000, "classes"),
    ("MethodSize", 120, "rules in a method"),
];

fn main() -> Result<ExitCode> {
    let jdk = jitra::Jdk::find(None)?.home;
    let jvms = [env!("CARGO_BIN_EXE_jitra").into(), jdk.join("bin/java")];
    let words = std::env::args().skip(1);
    let wanted: Vec<String> = words.filter(|word| !word.starts_with('-')).collect();
    let is_wanted = |name: &str| wanted.is_empty() || wanted.iter().any(|word| name.contains(word));
    println!("{:<36}{:>20}{:>20}", "", "time, ms", "peak memory, MB");
    println!("{:<36}{}", "", "     jitra      java".repeat(2));
    let mut holds = true;
    for (name, usual, unit) in PROGRAMS.into_iter().filter(|program| is_wanted(program.0)) {
        let mut ours = Vec::new();
        for size in [usual, FACTOR * usual] {
            let classes = tempfile::tempdir()?;
            compile(&jdk, classes.path(), name, size)?;
            let [jitra, java] = jvms
                .each_ref()
                .map(|jvm| run(jvm, classes.path(), name, size));
            let (jitra, java) = (jitra?, java?);
            ensure!(jitra.result == java.result, "{name}: the results differ");
            let cells = [jitra.ms, java.ms, jitra.mb, java.mb].map(|cell| format!("{cell:10.0}"));
            println!("{name:<11}{size:>6} {unit:<18}{}", cells.concat());
            ours.push(jitra);
        }
        let growth = [ours[1].ms / ours[0].ms, ours[1].mb / ours[0].mb];
        let [time, memory] = growth.map(|growth| growth / FACTOR as f64);
        println!(
            "{:<36}{time:10.2}{memory:20.2}",
            "  growth, where 1 is linear"
        );
        holds &= time.max(memory) <= LIMIT;
    }
    Ok(ExitCode::from(u8::from(!holds)))
}

/// A class whose one method tests and updates its variables once for each rule.
fn rule_engine(rules: usize) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let mut source = "class Rules { static int apply(int[] table, int seed) {".to_owned();
    let variables = ["a", "b", "c", "d", "e", "f", "g", "h"];
    for (shift, name) in variables.iter().enumerate() {
        _ = writeln!(source, "int {name} = seed >> {shift};");
    }
    for rule in 0..rules {
        let [x, y, z] = [(); 3].map(|()| variables[random.usize(..variables.len())]);
        let mask = 0x1f << random.u8(..8);
        _ = writeln!(
            source,
            "if (({x} & {mask}) != 0) {y} += table[{z} & 63] + {rule};
             else {z} ^= Integer.reverseBytes({y});"
        );
    }
    source + "return " + &variables.join(" + ") + "; } }"
}

fn compile(jdk: &Path, classes: &Path, name: &str, size: usize) -> Result<()> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/growth");
    let mut javac = Command::new(jdk.join("bin/javac"));
    javac.arg("-d").arg(classes);
    javac.args([name, "Report"].map(|class| folder.join(class).with_extension("java")));
    if name == "MethodSize" {
        let generated = classes.join("Rules.java");
        std::fs::write(&generated, rule_engine(size))?;
        javac.arg(generated);
    }
    ensure!(javac.status()?.success(), "javac failed");
    Ok(())
}

struct Run {
    result: Vec<u8>,
    ms: f64,
    mb: f64,
}

/// The median run, by time.
fn run(jvm: &Path, classes: &Path, name: &str, size: usize) -> Result<Run> {
    let mut command = Command::new(jvm);
    command.arg("-cp").arg(classes);
    command.args([name, &size.to_string()]);
    let mut runs = Vec::new();
    for _ in 0..RUNS {
        let start = Instant::now();
        let output = command.output()?;
        let ms = start.elapsed().as_secs_f64() * 1e3;
        let stderr = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{command:?} failed:\n{stderr}");
        let peak = stderr.lines().last().context("no peak memory was reported");
        runs.push(Run {
            result: output.stdout,
            ms,
            mb: peak?.parse::<f64>()? / 1024.0,
        });
    }
    runs.sort_by(|a, b| a.ms.total_cmp(&b.ms));
    Ok(runs.swap_remove(RUNS / 2))
}
