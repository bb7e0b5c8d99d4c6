//! Many threads for a long time, and the memory model in compiled code.
//!
//! `SOAK_SECONDS=N` and `LITMUS_CELLS=N` give the long forms.

use crate::support::*;
use std::path::PathBuf;
use std::sync::LazyLock;

static CLASSES: LazyLock<PathBuf> =
    LazyLock::new(|| compiled(&files_in(&project("tests/load"), "java")));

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

/// A busy machine may never run the two threads together, so only the long form insists on it.
#[test]
fn compiled_code_keeps_to_the_memory_model() {
    const SHORT_FORM: usize = 200_000;
    let cells = setting("LITMUS_CELLS", SHORT_FORM);
    let mut litmus = command_lasting(cells / 20_000, JITRA);
    litmus
        .args(["-Xbatch", "--verify-ir", "-cp"])
        .arg(&*CLASSES);
    let table = litmus
        .args(["Litmus", &cells.to_string()])
        .succeeds()
        .stdout;
    println!("seen\tin step\n{table}");
    let column = |index| -> Vec<usize> {
        let cell = |row: &str| row.split('\t').nth(index)?.parse().ok();
        table.lines().filter_map(cell).collect()
    };
    let (seen, in_step) = (column(0), column(1));
    assert_eq!(seen[1..], [0; 13]);
    if cells > SHORT_FORM {
        let has_raced = seen[0] > 0 && in_step.iter().all(|&count| count >= cells);
        assert!(
            has_raced,
            "the threads hardly raced; use two idle processors"
        );
    }
}

/// On x86-64 a load may pass an earlier store, unless a locked instruction or a fence lies between.
#[test]
fn the_memory_model_gets_its_fences() {
    for pipeline in ["quick", "full"] {
        let is_fenced = |method: &str| {
            let mut opt = jitra(&[
                "opt",
                "--emit=asm",
                "--passes",
                pipeline,
                "--method",
                method,
            ]);
            let code = opt.arg(CLASSES.join("Litmus.class")).succeeds().stdout;
            let mut words = code.split_whitespace();
            words.any(|word| ["lock", "xchg", "mfence"].contains(&word))
        };
        assert!(is_fenced("Litmus.storeThenLoad") && is_fenced("Litmus.storeFenceLoad"));
        assert!(!is_fenced("Litmus.storeThenLoadPlainly"));
    }
}
