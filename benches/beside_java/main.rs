//! Times Jitra beside the JDK's own `java`, in turns. A speed above 1 means that Jitra is faster.
//!
//! The words `small`, `programs`, `loops` and `paths` pick parts, and any others pick names within
//! them. `--against=JAVA` adds another peer, and Jitra is then set against the fastest.

mod loops;
mod paths;
mod programs;
mod small;
mod table;

use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

type Report = fn(&Bench) -> Result<()>;

const PARTS: [(&str, Report); 4] = [
    ("small", small::report),
    ("programs", programs::report),
    ("loops", loops::report),
    ("paths", paths::report),
];

/// What every part needs.
struct Bench {
    jdk: PathBuf,
    /// Jitra, and then its peers.
    jvms: Vec<PathBuf>,
    names: Vec<String>,
    /// Where classes and other built files go.
    folder: tempfile::TempDir,
}

fn main() -> Result<()> {
    let jdk = jitra::Jdk::find(None)?.home;
    let (options, words): (Vec<_>, Vec<_>) =
        (std::env::args().skip(1)).partition(|word| word.starts_with('-'));
    let (parts, names): (Vec<_>, Vec<_>) =
        (words.into_iter()).partition(|word| PARTS.iter().any(|(part, _)| word == part));
    let mut jvms = vec![env!("CARGO_BIN_EXE_jitra").into(), jdk.join("bin/java")];
    jvms.extend(
        options
            .iter()
            .filter_map(|option| Some(option.strip_prefix("--against=")?.into())),
    );
    output_of(Command::new(&jvms[0]).args(["cache", "build"]))?;
    let bench = Bench {
        jdk,
        jvms,
        names,
        folder: tempfile::tempdir()?,
    };
    let is_wanted = |part: &str| parts.is_empty() || parts.iter().any(|word| word == part);
    let mut wanted = PARTS.into_iter().filter(|(part, _)| is_wanted(part));
    wanted.try_for_each(|(_, report)| report(&bench))
}

impl Bench {
    fn is_wanted(&self, name: &str) -> bool {
        self.names.is_empty() || self.names.iter().any(|word| name.contains(word))
    }

    fn compile(&self, sources: &[PathBuf]) -> Result<()> {
        let mut javac = Command::new(self.jdk.join("bin/javac"));
        output_of(javac.arg("-d").arg(self.folder.path()).args(sources)).map(drop)
    }

    /// Compiles the sources in a folder of `benches`, and returns the wanted ones' names.
    fn programs_in(&self, folder: &str) -> Result<Vec<String>> {
        let paths = in_benches(folder)
            .read_dir()?
            .map(|entry| Ok(entry?.path()));
        let mut sources = paths.collect::<Result<Vec<_>>>()?;
        sources.sort();
        self.compile(&sources)?;
        let names = sources
            .iter()
            .filter_map(|source| source.file_stem()?.to_str());
        Ok(names
            .filter(|name| self.is_wanted(name))
            .map(String::from)
            .collect())
    }

    /// A command that only lacks a main class.
    fn java(&self, jvm: &Path) -> Command {
        let mut command = Command::new(jvm);
        command.arg("-cp").arg(self.folder.path());
        command
    }
}

fn in_benches(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("benches")
        .join(path)
}

fn output_of(command: &mut Command) -> Result<Output> {
    let output = command.output()?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed:\n{stderr}");
    Ok(output)
}

/// Jitra's time, and the least of its peers'.
fn against_fastest(times: &[f64]) -> [f64; 2] {
    [
        times[0],
        times[1..].iter().copied().fold(f64::INFINITY, f64::min),
    ]
}

fn geometric_mean(speeds: impl Iterator<Item = f64>) -> f64 {
    let logarithms: Vec<f64> = speeds.map(f64::ln).collect();
    (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp()
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}
