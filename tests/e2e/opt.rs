//! `jitra opt` and `jitra passes`.

use crate::support::*;
use std::process::Command;
use tempfile::tempdir;

fn opt(arguments: &[&str]) -> Command {
    jitra(&[&["opt"], arguments].concat())
}

fn is_prime(options: &[&str]) -> Command {
    opt(&[
        &["classfiles/Primes.class", "--method", "Primes.isPrime"],
        options,
    ]
    .concat())
}

#[test]
fn a_class_compiles_to_ir_and_to_machine_code() {
    let ir = is_prime(&[]).succeeds().stdout;
    assert!(
        ir.starts_with("jitra-ir 1 lowered\nmethod \"Primes.isPrime(I)Z\""),
        "{ir}"
    );
    assert_contains(&ir, "inlined");
    let assembly = is_prime(&["--emit", "asm"]).succeeds().stdout;
    assert_contains(&assembly, "idiv");
    assert_contains(&assembly, "; divides line 4");
}

#[test]
fn a_source_file_keeps_its_names() {
    let ir = opt(&[
        "classfiles/Shapes.java",
        "--method=Shapes.total",
        "--passes=translate.keep_locals=1,ssa",
    ])
    .succeeds()
    .stdout;
    assert_contains(&ir, "phi sum.2 = ");
}

#[test]
fn ir_text_goes_on_through_more_passes() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("saved.ir");
    is_prime(&["--passes", "ssa", "-o"]).arg(&file).succeeds();
    let text = std::fs::read_to_string(&file).unwrap();
    assert_eq!(opt(&[]).arg(&file).succeeds().stdout, text);
    assert!(
        !opt(&["--passes", "dessa"])
            .arg(&file)
            .succeeds()
            .stdout
            .contains("phi")
    );
    assert_contains(&opt(&["--emit", "asm"]).arg(&file).succeeds().stdout, "ret");
    opt(&["--passes", "ssa"])
        .arg(&file)
        .fails_saying("put `dessa` before it");

    write(
        &file,
        format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n")),
    );
    assert_eq!(opt(&[]).arg(&file).succeeds().stdout, text);
    write(&file, text.replacen("method", "methid", 1));
    opt(&[]).arg(&file).fails_saying("saved.ir:2:1: ");
}

#[test]
fn a_jar_compiles_without_the_classes_that_it_lacks() {
    let folder = tempdir().unwrap();
    let jar = folder.path().join("shapes.jar");
    let mut pack = jdk_tool("jar");
    pack.arg("cf")
        .arg(&jar)
        .arg("-C")
        .arg(project("classfiles"))
        .arg("Shapes.class")
        .succeeds();
    let outcome = opt(&["--verify-ir", "--emit=none"]).arg(&jar).succeeds();
    assert_contains(&outcome.stderr, "4 methods, 0 failed");
}

#[test]
fn a_module_compiles_and_its_ir_parses_back() {
    let outcome = opt(&["jrt:/java.logging", "--verify-ir", "--emit=none"]).succeeds();
    let count: usize = outcome.stderr.split(' ').nth(1).unwrap().parse().unwrap();
    assert!(count > 400, "{count}");
    opt(&["jrt:/absent"]).fails_saying("no module absent");
}

#[test]
fn mistakes_get_advice() {
    is_prime(&["--passes", "fixupssa,ssa"]).fails_saying("put `ssa` before it");
    is_prime(&["--passes", "ssa,simplfy"]).fails_saying("did you mean `simplify`?");
    is_prime(&["--log", "inlin"]).fails_saying("did you mean `inline`?");
    is_prime(&["--limit", "ful=3"]).fails_saying("did you mean `full`?");
    is_prime(&["--emit", "pdf"]).fails_saying("the choices are ir, dot");
    opt(&["classfiles/Primes.class", "--method=isPrime"])
        .fails_saying("did you mean 'Primes.isPrime'?");
    opt(&["classfiles/Primes.class", "--emit=html"]).fails_saying("--method");
    opt(&["README.md"]).fails_saying("is none of FILE.class");
}

#[test]
fn a_file_defines_pipelines_and_picks_them_by_method() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("jitra.toml");
    let text = "\u{feff}version = 1\r\n[pipelines.bare]\r\npasses = ['ssa', 'dessa']\r\n\
                [[methods]]\r\npattern = 'Primes.isPrime'\r\npipeline = 'bare'\r\nlog = ['ssa']";
    write(&file, text);
    let log = opt(&["classfiles/Primes.class", "--config"])
        .arg(&file)
        .succeeds()
        .stderr;
    assert!(
        log.starts_with("== Primes.isPrime(I)Z, pipeline bare\n-- ssa"),
        "{log}"
    );
    assert_eq!(log.matches("== ").count(), 1);

    let listed = jitra(&["passes", "--config"]).arg(&file).succeeds().stdout;
    for part in ["fixupvars", "translate.fold=1", "textbook", "bare"] {
        assert_contains(&listed, part);
    }
    write(&file, "version = 1\n[pipelines.a]\npasses = ['sa']");
    jitra(&["passes", "--config"])
        .arg(&file)
        .fails_saying("did you mean `ssa`?");
}
