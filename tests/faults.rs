//! Plants a faulty pass, and checks that `fuzz` and `diff` find it and name it.
//!
//! This executable has two roles. With `FAULT` set it is the `jitra` command with that pass in its
//! `full` pipeline. Without, it is the test, which starts itself in the first role.

#[path = "e2e/support.rs"]
pub mod support;

use jitra::opt::ir::{BinaryOp, Inst, Op, Type};
use jitra::opt::{Action, Config, Needs, Session};
use std::process::{Command, ExitCode};
use support::*;

const FAULTS: [Action; 4] = [
    Action::new("wrong_shift", "Forgets the sign", Needs::Any, |session| {
        rewrite(session, |inst| {
            let is_shift = inst.op == Op::Binary(BinaryOp::Shr);
            is_shift.then_some(Op::Binary(BinaryOp::Ushr))
        })
    }),
    Action::new(
        "wrong_remainder",
        "Divides instead",
        Needs::Any,
        |session| {
            rewrite(session, |inst| {
                let is_remainder = inst.op == Op::Binary(BinaryOp::Rem) && inst.ty == Type::Int;
                is_remainder.then_some(Op::Binary(BinaryOp::Div))
            })
        },
    ),
    Action::new(
        "swapped_phi",
        "Swaps two inputs of each phi",
        Needs::Ssa,
        |session| {
            let blocks = session.graph.order.clone();
            for &block in &blocks {
                session.graph[block]
                    .phis
                    .iter_mut()
                    .for_each(|phi| phi.inputs.reverse());
            }
            true
        },
    ),
    // The evaluator cannot see this one, so only bisection can name it.
    Action::new(
        "lost_state",
        "Zeroes the doubles that only a deoptimization needs",
        Needs::Any,
        |session| {
            let graph = &mut *session.graph;
            let zero = graph.constant(Type::Double, 0);
            let states: Vec<_> = graph.states.iter().map(|(id, _)| id).collect();
            for state in states {
                let values = graph[state].values.iter();
                let values: Vec<_> = values
                    .map(|&value| {
                        if graph[value].ty == Type::Double {
                            zero
                        } else {
                            value
                        }
                    })
                    .collect();
                graph[state].values = graph.list(&values);
            }
            true
        },
    ),
];

const PANICKING: Action = Action::new("panicking", "Gives up", Needs::Any, |_| panic!("planted"));

fn rewrite(session: &mut Session, replacement: fn(Inst) -> Option<Op>) -> bool {
    let graph = &mut *session.graph;
    let temps: Vec<_> = graph
        .block_ids()
        .flat_map(|block| graph.block_insts(block))
        .collect();
    let mut changed = false;
    for temp in temps {
        if let Some(op) = replacement(graph[temp]) {
            (graph[temp].op, changed) = (op, true);
        }
    }
    changed
}

fn faulty_jitra(fault: &str, arguments: &[&str]) -> Command {
    let mut faulty = command(std::env::current_exe().unwrap());
    faulty.env("FAULT", fault).args(arguments);
    faulty
}

fn the_fuzzer_finds_shrinks_and_names(fault: &str) {
    let campaign = |first: usize| {
        let folder = tempfile::tempdir().unwrap();
        let mut fuzz = faulty_jitra(fault, &["fuzz", "--count=3000", "--jobs=1"]);
        fuzz.arg(format!("--seed={first}")).current_dir(&folder);
        (fuzz.exits(1).stdout, folder)
    };
    // Whether a guard in the library fails depends on the programs that a worker ran before.
    let mut campaigns = (1..15_000).step_by(3000).map(campaign);
    let (report, folder) = campaigns
        .find(|(report, _)| !report.contains("only in a worker"))
        .unwrap();
    assert_contains(&report, &format!("Stage:   {fault}\n"));
    let sizes = report.split("Shrunk from ").nth(1).unwrap().split(' ');
    let sizes: Vec<usize> = sizes.take(3).flat_map(str::parse).collect();
    assert!(sizes[1] < sizes[0] * 2 / 3, "{report}");

    let saved = folder
        .path()
        .join("fuzz-failures")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let main = saved.join("fuzz/Main.class");
    let again = [
        "diff",
        "--no-bisect",
        "-Xbatch",
        "--thresholds=2,6,400",
        "--verify-ir",
        "--compile=fuzz.*",
    ];
    faulty_jitra(fault, &again).arg(&main).exits(1);
    jitra(&again).arg(&main).succeeds();
}

fn diff_names_the_method_and_the_pass() {
    let primes = project("classfiles/Primes.class");
    let mut diff = faulty_jitra(
        "wrong_remainder",
        &["diff", primes.to_str().unwrap(), "100000"],
    );
    let report = diff.exits(1).stdout;
    for part in [
        "expected  \"9592 primes",
        "Method:  Primes.",
        "Stage:   wrong_remainder\n",
        " = div ",
    ] {
        assert_contains(&report, part);
    }
    let mut shell = command("sh");
    let again = shell
        .env("FAULT", "wrong_remainder")
        .arg("-c")
        .arg(report.lines().last().unwrap());
    assert!(!again.outcome().stdout.starts_with("9592 primes"));
}

fn a_registered_pass_is_in_the_report() {
    let folder = tempfile::tempdir().unwrap();
    let mut run = faulty_jitra(
        "wrong_shift",
        &["-Xbatch", "--method=Primes.isPrime", "--dump"],
    );
    run.arg(folder.path())
        .arg(project("classfiles/Primes.class"))
        .succeeds();
    let pages = files_in(folder.path(), "html")
        .into_iter()
        .flat_map(std::fs::read_to_string);
    assert_contains(&pages.collect::<String>(), "\"name\":\"wrong_shift\"");
}

fn a_panic_costs_one_compilation() {
    let folder = tempfile::tempdir().unwrap();
    let (primes, statistics) = (
        project("classfiles/Primes.class"),
        folder.path().join("statistics"),
    );
    let run = |arguments: &[&str]| {
        let mut faulty = faulty_jitra(PANICKING.name, arguments);
        faulty.arg(&primes).arg("100000").current_dir(&folder);
        faulty
    };
    let outcome = run(&["-Xbatch", "--stats=statistics"]).succeeds();
    assert_contains(&outcome.stdout, "9592 primes");
    assert_eq!(outcome.stderr, "");
    assert!(statistics_in(&statistics)["bailouts"].as_u64().unwrap() > 0);

    assert_contains(&run(&["-Xbatch", "--verify-ir"]).exits(1).stderr, "planted");
    assert_contains(&run(&["diff"]).exits(1).stdout, "Stage:   panicking\n");
    let mut fuzz = faulty_jitra(
        PANICKING.name,
        &["fuzz", "--seed=1", "--count=20", "--jobs=1"],
    );
    assert_contains(&fuzz.current_dir(&folder).exits(1).stdout, "panicking");
}

fn main() -> ExitCode {
    if let Ok(name) = std::env::var("FAULT") {
        let mut config = Config::default();
        FAULTS
            .into_iter()
            .chain([PANICKING])
            .for_each(|fault| config.register(fault).unwrap());
        config.insert("full", "splitssa", &name).unwrap();
        return jitra::main_with(config);
    }
    // As with the usual harness, an argument filters the tests.
    let filter = std::env::args().skip(1).find(|word| !word.starts_with('-'));
    let is_wanted = |name: &str| filter.as_ref().is_none_or(|filter| name.contains(filter));
    std::thread::scope(|scope| {
        for fault in FAULTS.iter().filter(|fault| is_wanted(fault.name)) {
            scope.spawn(|| {
                the_fuzzer_finds_shrinks_and_names(fault.name);
                println!("test {} ... ok", fault.name);
            });
        }
    });
    if is_wanted("diff") {
        diff_names_the_method_and_the_pass();
        println!("test diff ... ok");
    }
    if is_wanted("panic") {
        a_panic_costs_one_compilation();
        println!("test panic ... ok");
    }
    if is_wanted("dump") {
        a_registered_pass_is_in_the_report();
        println!("test dump ... ok");
    }
    ExitCode::SUCCESS
}
