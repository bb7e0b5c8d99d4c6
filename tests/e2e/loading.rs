//! The format checks and the verifier, against HotSpot's on damaged class files.

use crate::programs::CLASSES;
use crate::support::*;
use std::path::Path;

fn verdicts_agree(classes: &Path, count: usize) {
    let sources = [project("tests/loading/Mutate.java")];
    let mutate = built(&sources, |folder| javac(&sources, folder));
    let [theirs, ours] = [jdk_tool("java"), jitra(&[])].map(|mut jvm| {
        jvm.arg("-cp")
            .arg(&mutate)
            .arg("Mutate")
            .arg(classes)
            .arg(count.to_string());
        jvm.succeeds().stdout
    });
    let differing: Vec<_> = ours
        .lines()
        .zip(theirs.lines())
        .filter(|(a, b)| a != b)
        .collect();
    assert!(differing.is_empty(), "{differing:#?}");
    assert_eq!(ours.lines().count(), count);
    assert!(ours.contains("accepted") && ours.contains("rejected"));
}

#[test]
fn mutants_with_stack_maps() {
    verdicts_agree(&CLASSES, 4000);
}

/// `tests/loading/old` is a program from the fuzzer: version 49, with subroutines.
#[test]
fn mutants_without_stack_maps() {
    verdicts_agree(&project("tests/loading/old"), 2000);
}
