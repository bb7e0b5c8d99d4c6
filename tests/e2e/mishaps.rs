//! Crashes, and a system that refuses what Jitra asks: each ends in a clear error or in carrying on.

use crate::platform::probe;
use crate::support::*;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

const PRIMES: [&str; 2] = ["classfiles/Primes.class", "100000"];
const PRIMES_FOUND: &str = "9592 primes";

static FEW_THREADS: LazyLock<PathBuf> = LazyLock::new(|| {
    let sources = [project("tests/platform/few_threads.c")];
    let folder = built(&sources, |folder| {
        let mut cc = command("cc");
        cc.args(["-shared", "-fPIC", "-o"])
            .arg(folder.join("few.so"))
            .args(&sources)
            .succeeds();
    });
    folder.join("few.so")
});

fn with_threads(count: usize, mut command: Command) -> Command {
    command
        .env("LD_PRELOAD", &*FEW_THREADS)
        .env("THREADS", count.to_string());
    command
}

fn crash_report(options: &[&str], action: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let outcome = probe(options, action).current_dir(&folder).outcome();
    assert_eq!(outcome.status, None, "{outcome:?}");
    assert_contains(&outcome.stderr, "jitra: crashed: SIGSEGV at address 0x8\n");
    assert_contains(&outcome.stderr, "Java thread \"main\":\n");
    assert_contains(&outcome.stderr, "    at Probe.main(Probe.java:");
    outcome.stderr
}

#[test]
fn a_crash_in_native_code_is_reported() {
    for mode in ["-Xint", "-Xbatch"] {
        let report = crash_report(&[mode], "crash-copying");
        assert!(
            report.contains("Native code: ") && report.contains("libc.so"),
            "{report}"
        );
        assert_contains(&report, "    at Probe.crash(");
    }
}

#[test]
fn a_crash_in_compiled_code_names_the_method_and_its_pipeline() {
    let options = [
        "-Xbatch",
        "--compile=Probe.peek",
        "--compile=Probe.crash",
        "--thresholds=10,100,1000000",
    ];
    let options = [&options[..], &["-XX:CompileCommand=dontinline,Probe.peek"]].concat();
    let report = crash_report(&options, "crash-reading");
    for part in [
        "Compiled code: Probe.peek(",
        "by the pipeline full\n",
        "    at Probe.crash(Probe.java:",
    ] {
        assert_contains(&report, part);
    }
    let own = [
        &options[..],
        &["--method=Probe.peek", "--passes=ssa,inline,simplify"],
    ]
    .concat();
    assert_contains(
        &crash_report(&own, "crash-reading"),
        "by the pipeline ssa,inline,simplify\n",
    );
}

#[test]
fn a_closed_pipe_is_no_panic() {
    let run = |arguments: &[&str], closes_stdout: bool| {
        let (_, closed) = std::io::pipe().unwrap();
        let mut command = jitra(arguments);
        command.env("JAVA_TOOL_OPTIONS", "-Xbatch");
        match closes_stdout {
            true => command.stdout(closed),
            false => command.stderr(closed),
        };
        command
    };
    let logging = [&["--log=all", "--method=Primes.*"], &PRIMES[..]].concat();
    assert_contains(&run(&logging, false).succeeds().stdout, PRIMES_FOUND);
    run(&["-version"], false).succeeds();
    run(&["--mistake"], false).exits(1);
    run(&PRIMES, true).succeeds();
    for tool in [&["passes"][..], &["opt", "classfiles/Shapes.class"]] {
        assert_eq!(run(tool, true).outcome().stderr, "");
    }
}

#[test]
fn a_full_disk_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let dump = |blocks: usize| {
        let limit = format!("trap '' XFSZ; ulimit -f {blocks}");
        let mut command = jitra_after(&limit, &["-Xbatch", "--dump"]);
        command.arg(folder.path()).args(PRIMES);
        command
    };
    dump(0).fails_saying("cannot write");
    let outcome = dump(20).succeeds();
    assert_contains(&outcome.stdout, PRIMES_FOUND);
    assert_contains(&outcome.stderr, "the report ends here");
    jitra(&["--stats=/dev/full"])
        .args(PRIMES)
        .fails_saying("cannot write /dev/full");
    jitra(&["opt", "classfiles/Hello.class", "-o", "/dev/full"]).fails_saying("No space left");
}

#[test]
fn a_full_code_cache_costs_only_speed() {
    let expected = jitra(&["classfiles/Shapes.class"]).succeeds().stdout;
    let outcome = jitra(&[
        "-Xcomp",
        "-XX:ReservedCodeCacheSize=64k",
        "classfiles/Shapes.class",
    ])
    .succeeds();
    assert_eq!(outcome.stdout, expected);
    assert_eq!(
        outcome.stderr,
        "jitra: the code cache is full, so some methods stay slow\n"
    );
}

#[test]
fn a_thread_that_cannot_start_is_an_error_or_is_done_without() {
    with_threads(1, jitra(&PRIMES)).fails_saying("cannot start the main thread");
    for mode in ["-Xmixed", "-Xbatch"] {
        let outcome = with_threads(2, jitra(&[mode])).args(PRIMES).succeeds();
        assert_contains(&outcome.stdout, PRIMES_FOUND);
    }
    assert_eq!(
        with_threads(2, probe(&[], "weak")).succeeds().stdout,
        "true\n"
    );
    for tool in [&["fuzz", "--count=2"], &["diff", PRIMES[0]]] {
        let outcome = with_threads(1, jitra(tool)).exits(2);
        assert_contains(&outcome.stderr, "cannot start a thread");
    }
    with_threads(8, probe(&[], "threads"))
        .fails_saying("OutOfMemoryError: unable to create native thread");
}

#[test]
fn programs_run_in_a_graders_sandbox() {
    for sharing in ["-Xshare:on", "-Xshare:off"] {
        let run = |program: &[&str]| {
            let limited = jitra_after("ulimit -v 524288", &[sharing, "-Xmx64m"]);
            with_threads(4, limited).args(program).succeeds().stdout
        };
        assert_contains(&run(&["classfiles/Hello.class"]), "Hello");
        assert_contains(&run(&PRIMES), PRIMES_FOUND);
    }
}
