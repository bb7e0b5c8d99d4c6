//! `jitra diff` and `jitra fuzz` on a sound compiler. `tests/faults.rs` gives them a faulty one.

use crate::support::*;
use serde_json::Value;
use std::fs::File;
use std::process::Command;
use tempfile::{TempDir, tempdir};

/// `jitra diff` on a class with this `main` body.
fn diff(options: &[&str], body: &str) -> (Command, TempDir) {
    let folder = tempdir().unwrap();
    let source = folder.path().join("A.java");
    write(
        &source,
        format!("class A {{ public static void main(String[] a) throws Exception {{ {body} }} }}"),
    );
    javac(&[source], folder.path());
    let mut command = jitra(&["diff"]);
    command.args(options).arg("A.class").current_dir(&folder);
    (command, folder)
}

fn java() -> String {
    format!("--against={}", JDK.join("bin/java").display())
}

#[test]
fn a_program_agrees_with_itself_in_every_mode_and_with_hotspot() {
    let outcome = jitra(&[
        "diff",
        "--json",
        &java(),
        "classfiles/Primes.class",
        "50000",
    ])
    .succeeds();
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
    assert_eq!(report["verdict"], "same");
    assert_eq!(report["modes"].as_array().unwrap().len(), 6);
}

#[test]
fn every_run_gets_the_same_input() {
    let body = "int n = System.in.readAllBytes().length; System.out.println(n); if (n == 0) System.exit(3);";
    let (mut command, folder) = diff(&["-Xbatch"], body);
    write(&folder.path().join("input"), vec![b'x'; 200_000]);
    command
        .stdin(File::open(folder.path().join("input")).unwrap())
        .succeeds();
}

#[test]
fn hashes_and_set_order_raise_no_alarm() {
    let body = "System.out.println(new Object() + \" \" + java.util.Set.of(1, 2, 3, 4, 5, 6, 7));";
    let (mut command, _folder) = diff(&[&java()], body);
    assert_contains(&command.succeeds().stdout, "depends on identity hashes");
}

#[test]
fn a_nondeterministic_program_is_not_blamed_on_the_compiler() {
    let (mut command, _folder) = diff(&[], "System.out.println(System.nanoTime());");
    assert_contains(&command.exits(2).stdout, "Nondeterministic");
}

#[test]
fn another_jvm_can_differ() {
    let body = "System.out.println(1); System.out.println(System.getProperty(\"java.vm.name\"));";
    let (mut command, _folder) = diff(&["-Xbatch", &java()], body);
    assert_contains(&command.exits(1).stdout, "in the standard output, line 2");
}

#[test]
fn a_program_that_cannot_run_is_trouble() {
    assert_contains(
        &jitra(&["diff", "Absent"]).exits(2).stderr,
        "does not start",
    );
    jitra(&["diff", "--passes=sa", "classfiles/Hello.class"]).exits(2);
    let (mut command, _folder) = diff(&["--timeout=1"], "while (true) Thread.sleep(1000);");
    assert_contains(&command.exits(2).stderr, "did not end");
}

/// The summary of a clean campaign.
fn fuzz(options: &[&str]) -> String {
    let folder = tempdir().unwrap();
    jitra(&["fuzz"])
        .args(options)
        .current_dir(&folder)
        .succeeds()
        .stdout
}

#[test]
fn fixed_seeds_are_clean_and_make_every_pass_fire() {
    let summary = fuzz(&["--seed=0", "--count=2000"]);
    assert_contains(&summary, "2000 ran in full code; 0 failed");
    let config = jitra::opt::Config::default();
    for action in config.pipeline("full").unwrap().actions {
        let row = summary
            .lines()
            .find(|row| row.split(' ').next() == Some(action.name));
        assert!(
            !row.expect(action.name).ends_with(" 0"),
            "{} never fired:\n{summary}",
            action.name
        );
    }
}

#[test]
fn generated_programs_agree_with_hotspot() {
    fuzz(&["--seed=100000", "--count=300", &java()]);
}

#[test]
fn generated_programs_survive_stress() {
    fuzz(&["--seed=200000", "--count=300", "--stress=1"]);
}

/// Each folder in `tests/regressions` is a shrunk program that the compiler once got wrong.
#[test]
fn past_failures_stay_mended() {
    let folders: Vec<_> = project("tests/regressions")
        .read_dir()
        .unwrap()
        .flatten()
        .collect();
    assert!(!folders.is_empty());
    for folder in folders {
        for mode in ["-Xbatch", "--stress=7"] {
            let options = [
                "diff",
                mode,
                "--thresholds=2,6,400",
                "--verify-ir",
                "--compile=fuzz.*",
            ];
            jitra(&options)
                .arg(folder.path().join("fuzz/Main.class"))
                .succeeds();
        }
    }
}

#[test]
fn the_fuzzers_worker_class_matches_its_source() {
    let folder = tempdir().unwrap();
    let mut compile = jdk_tool("javac");
    compile
        .args(["--release", "17", "-d"])
        .arg(folder.path())
        .arg(project("src/fuzz/Worker.java"))
        .succeeds();
    let listing = |class| {
        let listing = jdk_tool("javap")
            .args(["-c", "-p"])
            .arg::<&std::path::Path>(class)
            .succeeds();
        listing.stdout
    };
    assert_eq!(
        listing(&folder.path().join("Worker.class")),
        listing(&project("src/fuzz/Worker.class"))
    );
}
