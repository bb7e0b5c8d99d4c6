//! Runs each `tests/programs/Name.java` in every mode, against HotSpot's output in `Name.out`.
//!
//! `Name.in` is its standard input, `Name.c` a JNI library that it can load, and a line
//! `// Options: …` gives the JVM's options. It runs in an empty folder. A program in a subfolder
//! needs the JDK release of that name, or a later one.
//!
//! `ONLY=Name` picks one program. `RECORD=1 cargo test --test e2e hotspot` rewrites the recordings.

use crate::support::*;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

pub static CLASSES: LazyLock<PathBuf> = LazyLock::new(|| {
    let (sources, libraries) = (files("java"), files("c"));
    built(&[&sources[..], &libraries[..]].concat(), |classes| {
        let previews = |source: &PathBuf| options(source).contains(&"--enable-preview".into());
        let (previewing, plain): (Vec<_>, Vec<_>) = sources.iter().cloned().partition(previews);
        javac(&plain, classes);
        if !previewing.is_empty() {
            let mut javac = jdk_tool("javac");
            javac.args(["--enable-preview", "--release", &RELEASE.to_string(), "-d"]);
            javac.arg(classes).args(previewing).succeeds();
        }
        for library in &libraries {
            let mut cc = command("cc");
            cc.args(["-shared", "-fPIC", "-pthread", "-O1"])
                .arg(library);
            cc.arg("-I").arg(JDK.join("include"));
            cc.arg("-I").arg(JDK.join("include/linux"));
            cc.arg("-o")
                .arg(classes.join(format!("lib{}.so", name_of(library))));
            cc.succeeds();
        }
    })
});

/// The programs' files that suit the JDK.
fn files(extension: &str) -> Vec<PathBuf> {
    let folders = (0..=*RELEASE).map(|release| project(&format!("tests/programs/{release}")));
    let folders = folders.filter(|folder| folder.exists());
    let folders = [project("tests/programs")].into_iter().chain(folders);
    folders
        .flat_map(|folder| files_in(&folder, extension))
        .collect()
}

fn options(source: &Path) -> Vec<String> {
    let text = fs::read_to_string(source).unwrap();
    let lines = text
        .lines()
        .filter_map(|line| line.strip_prefix("// Options:"));
    lines
        .flat_map(str::split_whitespace)
        .map(String::from)
        .collect()
}

fn name_of(source: &Path) -> &str {
    source.file_stem().unwrap().to_str().unwrap()
}

fn sources() -> Vec<PathBuf> {
    let mut sources = files("java");
    if let Ok(only) = std::env::var("ONLY") {
        sources.retain(|source| name_of(source) == only);
    }
    assert!(!sources.is_empty(), "no program to run");
    sources
}

/// Runs a program, and returns its standard output and status, then its standard error.
fn run(mut jvm: Command, source: &Path) -> (String, String) {
    jvm.args(options(source));
    jvm.arg(format!("-Djava.library.path={}", CLASSES.display()));
    jvm.arg("-cp").arg(&*CLASSES).arg(name_of(source));
    let input = File::open(source.with_extension("in")).map_or(Stdio::null(), Stdio::from);
    let folder = tempfile::tempdir().unwrap();
    let outcome = jvm.stdin(input).current_dir(&folder).outcome();
    let end = match outcome.status {
        Some(0) => String::new(),
        Some(status) => format!("[exit status {status}]\n"),
        None => "[killed by a signal]\n".to_owned(),
    };
    (outcome.stdout + &end, outcome.stderr)
}

fn check_all(jvm: impl Fn() -> Command) {
    let mut failures = String::new();
    for source in sources() {
        let expected = fs::read_to_string(source.with_extension("out")).unwrap_or_default();
        let (actual, stderr) = run(jvm(), &source);
        if actual != expected {
            let diff = similar::TextDiff::from_lines(&expected, &actual);
            let diff = diff.unified_diff().context_radius(1).to_string();
            failures += &format!("\n== {}\n{diff:.1500}{stderr:.1500}", name_of(&source));
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn the_recordings_are_what_hotspot_prints() {
    if std::env::var_os("RECORD").is_some() {
        for source in sources() {
            write(
                &source.with_extension("out"),
                run(jdk_tool("java"), &source).0,
            );
        }
    }
    check_all(|| jdk_tool("java"));
}

#[test]
fn by_default() {
    check_all(|| jitra(&[]));
}

#[test]
fn without_the_boot_image() {
    check_all(|| jitra(&["-Xshare:off"]));
}

#[test]
fn interpreted() {
    check_all(|| jitra(&["-Xint"]));
}

#[test]
fn compiled_when_hot() {
    check_all(|| jitra(&["-Xbatch", "--verify-ir"]));
}

#[test]
fn compiled_at_first_call() {
    check_all(|| jitra(&["-Xcomp"]));
}

#[test]
fn under_stress_on_the_baseline_processor() {
    check_all(|| jitra(&["--stress=2", "-XX:UseAVX=0"]));
}
