//! File tests: IR or a method in, passes, expected IR and decisions out.
//!
//! A case is a file in `tests/passes/`, whose comments say what to do:
//!
//! - `; passes: LIST` names the passes.
//! - `; method: NAME` takes a method of `tests/classes/Samples.java` in place of IR, and
//!   `; osr: BCI` enters it at a loop.
//! - `; profile: BCI = CELLS` gives it a profile; a cell is a number or a class.
//!
//! The result must equal the `.out` file beside it. `RECORD=1 cargo test -p jitra-opt` rewrites
//! those. Every pass is verified and evaluated, and every result must parse back.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{env, fs};

use jitra_opt::ir::{Arena, Graph};
use jitra_opt::offline::{ClassBytes, ClassPathVm, Storage};
use jitra_opt::text::{PrintOptions, parse, print};
use jitra_opt::vm::{MethodId, Vm};
use jitra_opt::{Config, DECISIONS, PassReport, Request, compile, optimize};
use tracing::field::Field;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

/// Writes each decision as a comment.
#[derive(Clone, Default)]
struct Decisions(Arc<Mutex<String>>);

impl<S: tracing::Subscriber> Layer<S> for Decisions {
    fn on_event(&self, event: &tracing::Event, _: Context<S>) {
        assert_eq!(event.metadata().target(), DECISIONS);
        let (mut kind, mut message) = (String::new(), String::new());
        event.record(
            &mut |field: &Field, value: &dyn std::fmt::Debug| match field.name() {
                "kind" => kind = format!("{value:?}").replace('"', ""),
                "message" => message = format!("{value:?}"),
                _ => {}
            },
        );
        writeln!(self.0.lock().unwrap(), "; {kind}: {message}").unwrap();
    }
}

/// `tracing` remembers that an event was unwanted if a thread with no subscriber meets it first,
/// so these tests must not overlap.
fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn tests_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests")
}

fn directives<'t>(text: &'t str, name: &str) -> impl Iterator<Item = &'t str> {
    let prefix = format!("; {name}:");
    text.lines()
        .filter_map(move |line| line.strip_prefix(&prefix))
        .map(str::trim)
}

fn printed(graph: &Graph, vm: &dyn Vm) -> String {
    let text = print(graph, vm, PrintOptions::ALL);
    let arena = Arena::new();
    let (again, names) = &parse(&arena, &text).unwrap()[0];
    assert_eq!(print(again, names, PrintOptions::ALL), text);
    text
}

fn sample<'s>(storage: &'s Storage, name: &str) -> (ClassPathVm<'s>, MethodId) {
    let vm = ClassPathVm::new(storage, |class| {
        let bytes = fs::read(tests_folder().join(format!("classes/{class}.class"))).ok()?;
        Some(ClassBytes {
            bytes,
            is_trusted: class.starts_with("java/"),
        })
    });
    let methods = vm.methods_of(vm.load("Samples").unwrap());
    let method = methods
        .into_iter()
        .find(|&method| vm.method(method).name == name)
        .unwrap();
    (vm, method)
}

/// Runs a case, and adds the passes that changed something to `active`.
fn run(case: &str, active: &mut BTreeSet<&'static str>) -> String {
    let list = directives(case, "passes")
        .next()
        .expect("a case names its passes");
    let (arena, config) = (Arena::new(), Config::default());
    let mut observer = |report: &PassReport| active.extend(report.changed.then_some(report.name));
    let checked = |pipeline| Request {
        lower: false,
        verify: true,
        evaluate: true,
        ..Request::new(pipeline)
    };
    let Some(name) = directives(case, "method").next() else {
        let (mut graph, mut vm) = parse(&arena, case).unwrap().remove(0);
        vm.layout.vectors = Some(jitra_opt::vm::Vectors::IDEAL);
        let pipeline = config.pipeline_from(list, graph.form).unwrap();
        optimize(&mut graph, &vm, &checked(&pipeline), &mut observer).unwrap();
        return printed(&graph, &vm);
    };
    let storage = Storage::default();
    let (mut vm, method) = sample(&storage, name);
    for profile in directives(case, "profile") {
        let (bci, cells) = profile.split_once(" = ").unwrap();
        let cell = |word: &str| word.parse().unwrap_or_else(|_| vm.load(word).unwrap().0);
        let cells: Vec<u32> = cells.split(' ').map(cell).collect();
        vm.set_profile(method, bci.parse().ok(), &cells);
    }
    let pipeline = config.pipeline(list).unwrap();
    let osr_bci = directives(case, "osr")
        .next()
        .map(|bci| bci.parse().unwrap());
    let request = Request {
        osr_bci,
        ..checked(&pipeline)
    };
    printed(
        &compile(&arena, &vm, method, &request, &mut observer)
            .unwrap()
            .graph,
        &vm,
    )
}

#[test]
fn every_pass_does_what_its_files_say() {
    let _turn = take_turn();
    let mut active = BTreeSet::new();
    let mut differences = String::new();
    let pattern = tests_folder().join("passes/*.ir");
    for path in glob::glob(pattern.to_str().unwrap())
        .unwrap()
        .map(Result::unwrap)
    {
        println!("{}", path.display());
        let (case, decisions) = (fs::read_to_string(&path).unwrap(), Decisions::default());
        let subscriber = tracing_subscriber::registry().with(decisions.clone());
        let result = tracing::subscriber::with_default(subscriber, || run(&case, &mut active));
        let actual = format!("{}{result}", decisions.0.lock().unwrap());
        let expected_path = path.with_extension("out");
        if env::var_os("RECORD").is_some() {
            fs::write(&expected_path, &actual).unwrap();
        }
        let expected = fs::read_to_string(&expected_path).unwrap_or_default();
        let diff = similar::TextDiff::from_lines(&expected, &actual);
        write!(
            differences,
            "{}",
            diff.unified_diff()
                .header(&expected_path.to_string_lossy(), "actual")
        )
        .unwrap();
    }
    assert!(differences.is_empty(), "{differences}");
    for action in Config::default().actions() {
        assert!(
            active.contains(action.name),
            "no case shows `{}` at work",
            action.name
        );
    }
}

fn manual(page: &str) -> String {
    fs::read_to_string(tests_folder().join("../../docs").join(page)).unwrap()
}

#[test]
fn the_guide_shows_real_output() {
    let _turn = take_turn();
    let storage = Storage::default();
    let (vm, method) = sample(&storage, "walk");
    let mut steps = Vec::new();
    let mut observer = |report: &PassReport| {
        steps.push((
            report.name,
            print(report.graph, report.vm, PrintOptions::BRIEF),
        ))
    };
    let pipeline = Config::default().pipeline("textbook").unwrap();
    compile(
        &Arena::new(),
        &vm,
        method,
        &Request::new(&pipeline),
        &mut observer,
    )
    .unwrap();
    let guide = manual("ssa.md");
    let sections: Vec<_> = guide.split("\n## `").skip(1).collect();
    assert_eq!(sections.len(), 6);
    for section in sections {
        let step = steps
            .iter()
            .position(|step| section.starts_with(&format!("{}`", step.0)))
            .unwrap();
        for line in section.split("```").nth(1).unwrap().lines().skip(1) {
            let is_in =
                [step - 1, step].map(|step| steps[step].1.lines().any(|real| real == &line[2..]));
            assert_eq!(
                is_in,
                [!line.starts_with('+'), !line.starts_with('-')],
                "{line}"
            );
        }
    }
}

#[test]
fn the_manual_has_valid_ir_and_every_action() {
    let _turn = take_turn();
    parse(
        &Arena::new(),
        manual("ir.md")
            .split("```")
            .nth(1)
            .unwrap()
            .strip_prefix("text")
            .unwrap(),
    )
    .unwrap();
    for action in Config::default().actions() {
        assert!(
            manual("passes.md").contains(&format!("`{}`", action.name)),
            "{}",
            action.name
        );
    }
}
