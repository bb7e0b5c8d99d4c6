//! The VM as a process: signals, limits, and classes that no longer fit together.

use crate::support::*;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

static CLASSES: LazyLock<PathBuf> =
    LazyLock::new(|| compiled(&[project("tests/platform/Probe.java")]));

pub fn probe(options: &[&str], action: &str) -> Command {
    let mut command = jitra(options);
    command.arg("-cp").arg(&*CLASSES).args(["Probe", action]);
    command
}

#[test]
fn quit_dumps_the_threads_and_other_signals_run_the_hooks() {
    for (signal, status) in [("INT", 130), ("TERM", 143)] {
        let mut child = probe(&[], "wait").stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap())
            .lines()
            .map(Result::unwrap);
        let pid = lines.next().unwrap();
        let send = |signal: &str| {
            command("sh")
                .args(["-c", &format!("kill -{signal} {pid}")])
                .succeeds()
        };
        send("QUIT");
        assert!(lines.any(|line| line.starts_with("\"main\" #")));
        assert!(lines.any(|line| line.starts_with("\tat Probe.main(Probe.java:")));
        send(signal);
        assert_eq!(lines.last().unwrap(), "hook");
        assert_eq!(child.wait().unwrap().code(), Some(status));
    }
}

#[test]
fn limits_follow_their_flags() {
    let flags = [
        "-XX:ActiveProcessorCount=7",
        "-XX:MaxRAM=200m",
        "-XX:MaxRAMPercentage=50",
    ];
    assert_eq!(probe(&flags, "limits").succeeds().stdout, "7 100\n");
}

#[test]
fn running_out_of_memory_ends_the_program() {
    probe(&["-Xmx16m"], "fill").fails_saying("java.lang.OutOfMemoryError: Java heap space");
    let outcome = probe(&["-Xmx16m", "-XX:+ExitOnOutOfMemoryError"], "fill").exits(3);
    assert_contains(
        &outcome.stdout,
        "Terminating due to java.lang.OutOfMemoryError",
    );
}

#[test]
fn a_variable_that_is_never_read_again_keeps_its_object_in_cold_code() {
    assert_eq!(probe(&[], "weak").succeeds().stdout, "true\n");
}

fn resident_mebibytes(action: &str) -> Vec<u32> {
    let printed = probe(&["-Xmx1g"], action).succeeds().stdout;
    printed.lines().map(|line| line.parse().unwrap()).collect()
}

#[test]
fn the_heap_gives_memory_back() {
    let sizes = resident_mebibytes("shrink");
    assert!(sizes[0] > 300 && sizes[1] < sizes[0] / 3, "{sizes:?}");
}

#[test]
fn defining_classes_without_end_takes_no_more_and_more_memory() {
    // Kept, the later classes would take 50 MiB.
    let sizes = resident_mebibytes("define");
    assert!(sizes[1] < sizes[0] + 15, "{sizes:?}");
}

#[test]
fn linkage_errors_are_hotspots() {
    let [old, new] =
        ["old", "new"].map(|version| files_in(&project("tests/linkage").join(version), "java"));
    let client = project("tests/linkage/Client.java");
    let classes = built(
        &[&old[..], &new, std::slice::from_ref(&client)].concat(),
        |classes| {
            let mut compiler = jdk_tool("javac");
            compiler.args([
                "--add-exports",
                "java.base/sun.security.util=ALL-UNNAMED",
                "-d",
            ]);
            compiler.arg(classes).arg(&client).args(&old).succeeds();
            std::fs::remove_dir_all(classes.join("library")).unwrap();
            javac(&new, classes);
        },
    );
    let run = |mut jvm: Command| jvm.arg("-cp").arg(&classes).arg("Client").succeeds().stdout;
    let expected = run(jdk_tool("java"));
    assert_eq!(expected.matches("Error\n").count(), 46, "{expected}");
    for mode in [&["-Xint"][..], &["-Xbatch", "--verify-ir"], &["-Xcomp"]] {
        assert_eq!(run(jitra(mode)), expected, "{mode:?}");
    }
}
