//! What a run can tell about its compilations.

use crate::support::*;
use serde_json::Value;
use std::fs;
use tempfile::tempdir;

/// Standard error, from counting primes with these options.
fn log_of(options: &[&str]) -> String {
    let outcome = jitra(&["-Xbatch"])
        .args(options)
        .args(["classfiles/Primes.class", "100000"])
        .succeeds();
    assert_eq!(outcome.stdout, "9592 primes below 100000\n");
    outcome.stderr
}

#[test]
fn each_pass_shows_its_changes_and_decisions() {
    let log = log_of(&["--log", "all", "--method", "Primes.isPrime"]);
    for part in [
        "== Primes.isPrime(I)Z, pipeline full",
        "-- ssa: ",
        "\n+   phi divisor.",
        ": no change\n",
    ] {
        assert_contains(&log, part);
    }
    let inlined = log
        .lines()
        .find(|line| line.starts_with("; inlined: Primes.divides"));
    assert_contains(inlined.expect(&log), "[Primes.isPrime line 9]");
    assert!(!log.contains("== java.") && !log.contains(" = frame ") && !log.contains('\x1b'));
}

#[test]
fn the_whole_ir_can_be_shown_with_its_states() {
    let options = [
        "--log=ssa",
        "--method=Primes.isPrime",
        "--log-format=full",
        "--states",
    ];
    let log = log_of(&options);
    assert_contains(&log, " = frame ");
    assert!(!log.contains("...") && !log.contains("-- translate"));
}

#[test]
fn a_method_is_followed_into_the_compilations_that_inline_it() {
    assert_contains(
        &log_of(&["--log=all", "--method=Primes.divides"]),
        "== Primes.isPrime(I)Z",
    );
}

#[test]
fn a_named_pipeline_is_used() {
    let log = log_of(&["--passes=textbook", "--method=Primes.*", "--log=jit"]);
    assert_contains(&log, "textbook");
    assert!(!log.contains(": quick") && !log.contains(": full"), "{log}");
}

#[test]
fn json_goes_to_a_file() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("log");
    let options = [
        "--log=ssa,jit",
        "--method=Primes.isPrime",
        "--log-format=json",
        "--log-file",
    ];
    assert_eq!(
        log_of(&[&options[..], &[file.to_str().unwrap()]].concat()),
        ""
    );
    let text = fs::read_to_string(file).unwrap();
    let records: Vec<Value> = text
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(
        records
            .iter()
            .any(|record| record["pass"] == "ssa" && record["decisions"][0]["line"].is_u64())
    );
    assert!(records.iter().any(|record| record["kind"] == "compiled"));
}

#[test]
fn the_jit_log_has_a_line_for_each_event() {
    let log = jitra(&[
        "-Xbatch",
        "-XX:+PrintCompilation",
        "classfiles/Shapes.class",
    ])
    .succeeds()
    .stderr;
    for part in [
        " ms  compiled    Shapes.total(",
        "loop entry",
        "deoptimized",
        "deoptimized most:",
    ] {
        assert_contains(&log, part);
    }
}

#[test]
fn passes_are_timed() {
    let log = log_of(&["--time-passes"]);
    for row in ["\ntranslate ", "\nfixupvars ", "\nregalloc ", "\ntotal "] {
        assert_contains(&log, row);
    }
}

#[test]
fn the_environment_can_filter_tracing() {
    let mut run = jitra(&["-Xbatch", "classfiles/Primes.class", "100000"]);
    let log = run
        .env("JITRA_LOG", "jitra::compile=debug,jitra::decision=debug")
        .succeeds()
        .stderr;
    assert_contains(&log, "compilation{method=\"Primes.isPrime(I)Z\"");
    assert_contains(&log, "pass{name=\"ssa\"}");
}

#[test]
fn a_pattern_that_matched_nothing_gets_a_reason_and_a_command_that_works() {
    for (pattern, reason) in [
        ("Hello.main", "Hello.main was called only once"),
        ("Helo.main", "did you mean 'Hello.main'?"),
    ] {
        let advice = jitra(&["--log=ssa", "--method", pattern, "classfiles/Hello.class"])
            .succeeds()
            .stderr;
        assert_contains(&advice, reason);
        let mut shell = command("sh");
        shell
            .arg("-c")
            .arg(advice.lines().last().unwrap())
            .current_dir(project(""));
        assert_contains(&shell.succeeds().stderr, "== Hello.main(");
    }
}

#[test]
fn a_full_disk_ends_the_log_and_not_the_program() {
    assert_contains(
        &log_of(&["--log=jit", "--log-file=/dev/full"]),
        "the log ends here",
    );
}

#[test]
fn statistics_are_written_at_exit() {
    let folder = tempdir().unwrap();
    log_of(&[
        "--verify-ir",
        "--stats",
        folder.path().join("run-%p.json").to_str().unwrap(),
    ]);
    let file = &files_in(folder.path(), "json")[0];
    assert!(!file.ends_with("run-%p.json"));
    let stats = statistics_in(file);
    assert_eq!(stats["bailouts"], 0);
    let phases = stats["phases"].as_object().unwrap().values();
    let split: f64 = phases.map(|seconds| seconds.as_f64().unwrap()).sum();
    assert!((split - stats["cpu_seconds"].as_f64().unwrap()).abs() < 0.01);
    for count in [
        &stats["compiled_methods"],
        &stats["osr_entries"],
        &stats["pipelines"]["full"]["bytecode_bytes"],
    ] {
        assert!(count.as_u64().unwrap() > 0, "{stats}");
    }
}

#[test]
fn statistics_tell_interpreting_from_compiled_code() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("stats.json");
    let phases = |mode| {
        let stats = ["--stats", file.to_str().unwrap()];
        let program = ["classfiles/Primes.class", "2000000"];
        jitra(&[mode]).args(stats).args(program).succeeds();
        let stats = statistics_in(&file);
        ["interpreting", "full_code"].map(|phase| stats["phases"][phase].as_f64().unwrap())
    };
    let ([interpreting, never], [_, compiled]) = (phases("-Xint"), phases("-Xbatch"));
    assert!(interpreting > 0.0 && never == 0.0 && compiled > 0.0);
}

#[test]
fn memory_versions_are_hidden_until_asked_for() {
    let folder = tempdir().unwrap();
    let source = folder.path().join("A.java");
    let method = "void f(int[] a) { for (int x : a) sum += x; Thread.yield(); a[0] = sum; }";
    write(&source, format!("class A {{ int sum; {method} }}"));
    let opt = |options: &[&str]| {
        let common = ["opt", "--method=A.f", "--passes=ssa", "--log=translate"];
        jitra(&common).args(options).arg(&source).succeeds()
    };
    let (hidden, shown) = (opt(&[]), opt(&["--memory"]));
    assert!(!(hidden.stdout + &hidden.stderr).contains("memory."));
    for text in [&shown.stdout, &shown.stderr] {
        assert_contains(text, "; phi A.sum.1 = A.sum.0, A.sum.2");
        assert_contains(text, "; reads A.sum.1, memory.0");
        assert_contains(text, "; defines A.sum.2");
        assert_contains(text, "; reads A.sum.1, memory.3");
    }
    let saved = folder.path().join("f.ir");
    write(&saved, shown.stdout);
    jitra(&["opt", "--emit=none"]).arg(&saved).succeeds();
}

#[test]
fn no_call_is_rare_in_a_method_that_has_not_run() {
    let log = log_of(&[
        "-Xcomp",
        "--passes=full,translate.speculate=0",
        "--compile=Primes.isPrime",
        "--method=Primes.isPrime",
        "--log=inline",
    ]);
    assert_contains(&log, "; inlined: Primes.divides");
}
