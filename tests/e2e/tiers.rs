//! Moving between the interpreter and compiled code, and the options that steer that.

use crate::support::{
    Outcome, Run, assert_contains, compiled, files_in, jdk_tool, jitra, project, statistics_in,
    write,
};
use serde_json::Value;
use std::fs;
use std::process::Command;
use tempfile::tempdir;

fn case(name: &str, options: &[&str]) -> Command {
    let classes = compiled(&[project("tests/tiers/Tiers.java")]);
    let mut command = jitra(&["-Xbatch", "--verify-ir"]);
    command
        .args(options)
        .arg("-cp")
        .arg(classes)
        .args(["Tiers", name]);
    command
}

fn logged(name: &str, options: &[&str]) -> Outcome {
    case(name, &[&["--log=jit"], options].concat()).succeeds()
}

fn count_events(outcome: &Outcome, kind: &str, method: &str) -> usize {
    let events = outcome
        .stderr
        .lines()
        .filter_map(|line| line.split_once(kind));
    events
        .filter(|(_, rest)| rest.trim_start().starts_with(method))
        .count()
}

#[test]
fn a_loop_is_entered_with_operands_on_the_stack() {
    let outcome = logged("operands", &[]);
    assert_eq!(outcome.stdout, "1200000 KEPT 50000.0 600000\n");
    assert_eq!(
        count_events(&outcome, "loop entry", "Tiers.underOperands"),
        2,
        "one for each tier"
    );
}

#[test]
fn loading_an_override_stops_a_loop_on_another_thread() {
    let outcome = logged("overridden", &[]);
    assert_eq!(outcome.stdout, "stopped\n");
    assert_eq!(
        count_events(&outcome, "invalidated", "Tiers.spin"),
        2,
        "one for each tier"
    );
}

#[test]
fn a_lost_bet_is_not_made_again() {
    let outcome = logged("bet", &[]);
    assert_eq!(outcome.stdout, "50000\n");
    let lost = count_events(&outcome, "deoptimized", "Tiers.element");
    assert!((1..50).contains(&lost), "{}", outcome.stderr);
}

#[test]
fn shared_code_is_inlined_for_a_caller_that_its_profile_has_no_room_for() {
    let outcome = case("shared", &["--log=inline", "--method=Tiers.*"]).succeeds();
    assert_eq!(outcome.stdout, "1002995999000\n");
    assert_contains(
        &outcome.stderr,
        "applyAsInt(I)I: samples of this context found it hot",
    );
}

#[test]
fn a_stress_seed_repeats_exactly_and_adds_events() {
    let counts = |options: &[&str]| {
        let folder = tempdir().unwrap();
        let file = folder.path().join("stats.json");
        let stats = ["--stats", file.to_str().unwrap()];
        assert_eq!(
            case("bet", &[options, &stats].concat()).succeeds().stdout,
            "50000\n"
        );
        let stats = statistics_in(&file);
        ["collections", "deoptimizations", "compiled_methods"]
            .map(|name| stats[name].as_u64().unwrap())
    };
    let (plain, stressed) = (counts(&[]), counts(&["--stress=5"]));
    assert!(
        stressed[0] > plain[0] && stressed[1] > plain[1],
        "{stressed:?} against {plain:?}"
    );
    assert_eq!(counts(&["--stress=5"]), stressed);
    assert_ne!(counts(&["--stress=6"]), stressed);
}

/// The log of a generated class, whose `main` calls `f(i)` for each `i` below `calls`.
fn log_of_generated(body: &str, calls: u32) -> Outcome {
    let folder = tempdir().unwrap();
    let source = folder.path().join("G.java");
    let main = format!("for (int i = 0; i < {calls}; i++) total += f(i);");
    let members = format!("static int total; static int f(int x) {{ {body} return x; }}");
    write(
        &source,
        format!("class G {{ {members} public static void main(String[] a) {{ {main} }} }}"),
    );
    jdk_tool("javac").arg(&source).succeeds();
    let options = ["-Xbatch", "--log=jit", "--compile=G.f"];
    jitra(&options)
        .arg(source.with_extension("class"))
        .succeeds()
}

#[test]
fn a_huge_method_gets_the_lean_pipeline() {
    let steps = (0..2500).map(|step| format!("x = x * 31 + (x >> 3) ^ {step};"));
    let body = "if (x < 0) x = 0;".to_owned() + &steps.collect::<String>();
    assert_contains(&log_of_generated(&body, 8000).stderr, "G.f(I)I: lean");
}

#[test]
fn branches_that_wake_one_by_one_cause_no_storm() {
    let phases = (0..60).map(|phase| format!("if (x >> 14 == {phase}) total += {phase};"));
    let outcome = log_of_generated(&phases.collect::<String>(), 60 << 14);
    let compilations = count_events(&outcome, "compiled", "G.f");
    assert!((3..=10).contains(&compilations), "{}", outcome.stderr);
}

#[test]
fn on_one_processor_full_code_comes_late() {
    let is_optimized = |options: &[&str]| {
        let program = ["--log=jit", "classfiles/Primes.class", "8000"];
        let log = jitra(options).args(program).succeeds().stderr;
        assert_contains(&log, "Primes.isPrime(I)Z: quick");
        log.contains("Primes.isPrime(I)Z: full")
    };
    assert!(is_optimized(&["-Xbatch"]));
    assert!(!is_optimized(&["-XX:ActiveProcessorCount=1"]));
}

#[test]
fn retired_code_is_freed() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("stats.json");
    let options = ["--stress=5", "--stats", file.to_str().unwrap()];
    assert_eq!(case("bet", &options).succeeds().stdout, "50000\n");
    let stats: Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    assert!(stats["freed_code_bytes"].as_u64() > Some(0), "{stats}");
}

#[test]
fn compile_commands_are_honoured() {
    const SUM: &str = "39999800000\n";
    let inlines_twice = |options: &[&str]| {
        let watch = [
            "--log=lower",
            "--log-format=full",
            "--method=Tiers.commanded",
        ];
        let log = case("commands", &[options, &watch].concat())
            .succeeds()
            .stderr;
        assert_contains(&log, "Tiers.commanded");
        !log.contains("call[\"Tiers.twice")
    };
    assert!(inlines_twice(&[]));
    assert!(!inlines_twice(&[
        "-XX:CompileCommand=dontinline,Tiers::twice"
    ]));

    let compiles = |outcome: &Outcome| count_events(outcome, "compiled", "Tiers.twice");
    let usual = logged("commands", &[]);
    assert_eq!(usual.stdout, format!("consumed {SUM}"));
    assert_ne!(compiles(&usual), 0);

    let folder = tempdir().unwrap();
    let file = folder.path().join("commands");
    write(
        &file,
        "quiet\r\nblackhole,Tiers.consume\r\nexclude Tiers twice",
    );
    let commanded = logged(
        "commands",
        &[&format!("-XX:CompileCommandFile={}", file.display())],
    );
    assert_eq!(commanded.stdout, SUM);
    assert_eq!(compiles(&commanded), 0);
}

#[test]
fn the_perf_map_names_compiled_methods() {
    let folder = tempdir().unwrap();
    let named_by_id = folder.path().join("%p.json");
    case(
        "bet",
        &["--perf-map", "--stats", named_by_id.to_str().unwrap()],
    )
    .succeeds();
    let file = &files_in(folder.path(), "json")[0];
    let path = format!("/tmp/perf-{}.map", file.file_stem().unwrap().display());
    let map = fs::read_to_string(&path).unwrap();
    fs::remove_file(path).unwrap();
    assert_contains(&map, " Tiers.element([II)I [full]\n");
}
