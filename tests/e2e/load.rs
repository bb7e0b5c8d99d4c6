//! Many threads for a long time, and the memory model in compiled code.
//!
//! `SOAK_SECONDS=N` and `LITMUS_BATCHES=N` give the long forms.

use crate::support::*;
use std::path::PathBuf;
use std::sync::LazyLock;

static CLASSES: LazyLock<PathBuf> = LazyLock::new(|| {
    let sources = files_in(&project("tests/load"), "java");
    built(&sources, |classes| javac(&sources, classes))
});

#[test]
fn a_soak_gives_right_results_in_flat_memory() {
    let seconds = setting("SOAK_SECONDS", 8);
    let statistics = tempfile::NamedTempFile::new().unwrap();
    let mut soak = command_lasting(seconds, JITRA);
    soak.args(["-Xmx32m", "--thresholds=20,200,1000", "--stats"])
        .arg(statistics.path());
    let outcome = soak
        .arg("-cp")
        .arg(&*CLASSES)
        .args(["Soak", &seconds.to_string()])
        .succeeds();
    let statistics = statistics_in(statistics.path());
    let resident: Vec<usize> = outcome.stdout.lines().flat_map(str::parse).collect();
    println!(
        "{}resident KiB: {resident:?}\n{statistics:#}",
        outcome.stderr
    );
    for count in ["collections", "compiled_methods", "deoptimizations"] {
        assert!(statistics[count].as_u64().unwrap() > 0, "{count}");
    }
    // Early on, the heap is still growing into its limit.
    let (early, late) = resident.split_at(5);
    let allowance = 32 << 10;
    assert!(
        late.iter().max().unwrap() < &(early.iter().max().unwrap() + allowance),
        "{resident:?}"
    );
}

#[test]
fn compiled_code_keeps_to_the_memory_model() {
    let batches = setting("LITMUS_BATCHES", 25).to_string();
    let mut litmus = jitra(&["-Xbatch", "--verify-ir", "-cp"]);
    let counts = litmus
        .arg(&*CLASSES)
        .args(["Litmus", &batches])
        .succeeds()
        .stdout;
    println!("{counts}");
    let forbidden = counts.lines().filter(|line| !line.starts_with("allowed"));
    assert_eq!(
        forbidden.filter(|line| line.ends_with(": 0")).count(),
        13,
        "{counts}"
    );
}
