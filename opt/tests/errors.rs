//! What users are told about bad IR text and bad pipelines, and how outside passes fit in.

use std::fs;

use jitra_opt::ir::{Arena, BinaryOp, Form, Op};
use jitra_opt::text::{PrintOptions, parse, print};
use jitra_opt::{Action, Config, MethodPattern, Needs, Request, Session, optimize};

const HEAD: &str =
    "jitra-ir 1 ssa\nmethod \"T.f(I)I\" (int) -> int\nvar x: int\nb0:\n  t1: int = param[0]\n";

fn complaint(text: &str) -> String {
    parse(&Arena::new(), text)
        .err()
        .expect("the text is refused")
        .to_string()
}

#[test]
fn bad_text_is_refused_with_its_place() {
    assert_eq!(
        complaint(""),
        "1:1: expected `jitra-ir`, but the text is empty"
    );
    assert_eq!(
        complaint("jitra-ir 2 ssa"),
        "1:10: this release reads only format version 1"
    );
    for (rest, expected) in [
        (
            "  t2: int = ad t1, 1",
            "6:13: expected an operation, but found `ad`",
        ),
        ("  return t9", "6:10: t9 is never defined"),
        ("  t1: int = neg t1", "6:3: t1 is already defined on line 5"),
        (
            "  stvar y.1 = t1",
            "6:9: expected a declared var, or a version of one, but found `y.1`",
        ),
        ("  call[\"T.g", "6:8: this string does not end"),
        ("", "4:1: b0 has no exit"),
        (
            "  t2: long = add t1, 1\n  return t1",
            "6:3: b0: t2 (add): it cannot take (int, int) and give long",
        ),
    ] {
        assert_eq!(complaint(&format!("{HEAD}{rest}")), expected);
    }
}

#[test]
fn the_verifier_finds_each_kind_of_fault() {
    let diamond =
        "branch[lt] t1, 0 -> b1, b2\nb1:\nt2: int = neg t1\nstvar x.2 = t2\njump -> b2\nb2:\n";
    for (rest, expected) in [
        (
            format!("{diamond}return t2"),
            "t2, which is not defined on every path",
        ),
        (
            format!("stvar x.1 = t1\n{diamond}t3: int = ldvar x.1\nreturn t3"),
            "x.1 is live across another definition",
        ),
        (
            format!("{diamond}t3: int = ldvar x.2\nreturn t3"),
            "x.2 is read before it is defined",
        ),
        (
            format!("{diamond}phi x.3 = x.2\nreturn t1"),
            "needs one input for each edge",
        ),
        (
            "stvar x.1 = 1\nstvar x.1 = 2\nreturn t1".into(),
            "x.1 is defined twice",
        ),
        (
            "stvar x = 1\nreturn t1".into(),
            "x occurs in a graph whose form is ssa",
        ),
        ("poll\nreturn t1".into(), "it has no state"),
        (
            "s0 = frame @0 (virtual(1)) ()\npoll state s0\nreturn t1".into(),
            "does not describe virtual object 1",
        ),
        (
            "branch[lt] t1, 0 -> b1, b1\nb1:\nreturn t1".into(),
            "occurs twice",
        ),
        ("jump -> b0".into(), "the entry has a predecessor"),
        (
            "try -> b1, b2\nb1:\nreturn t1\nb2:\nreturn t1".into(),
            "nothing that throws comes before its try",
        ),
    ] {
        let message = complaint(&format!("{HEAD}{rest}"));
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn text_as_people_save_it_parses() {
    let clean = format!("{HEAD}  return t1\n");
    let arena = Arena::new();
    let graphs = parse(
        &arena,
        &format!("\u{feff}{}{}", clean, clean.trim_end()).replace('\n', " ; é\r\n"),
    )
    .unwrap();
    assert_eq!(graphs.len(), 2);
    assert_eq!(
        print(&graphs[1].0, &graphs[1].1, PrintOptions::ALL),
        clean.replace("var x: int\n", "")
    );
}

#[test]
fn damaged_text_never_panics() {
    let mut random = fastrand::Rng::with_seed(1);
    let pipelines = ["full", "simplify,dce"].map(|list| Config::default().pipeline(list).unwrap());
    let mut accepted = 0;
    for path in glob::glob(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/passes/*.out")).unwrap() {
        let text = fs::read_to_string(path.unwrap()).unwrap();
        let words: Vec<_> = text.split_inclusive([' ', '\n']).collect();
        for _ in 0..200 {
            let mut damaged = words.clone();
            damaged[random.usize(..words.len())] = words[random.usize(..words.len())];
            let arena = Arena::new();
            for (mut graph, vm) in parse(&arena, &damaged.concat())
                .into_iter()
                .flatten()
                .filter(|parsed| parsed.0.form != Form::Lowered)
            {
                let request = Request {
                    verify: true,
                    ..Request::new(&pipelines[usize::from(graph.form != Form::Plain)])
                };
                optimize(&mut graph, &vm, &request, &mut ())
                    .unwrap_or_else(|error| panic!("{error}\n{}", damaged.concat()));
                accepted += 1;
            }
        }
    }
    assert!(accepted > 100);
}

#[test]
fn bad_lists_say_what_was_meant() {
    for (list, expected) in [
        (
            "ssa,simplfy",
            "there is no pass `simplfy`; did you mean `simplify`?",
        ),
        (
            "fixupssa,ssa",
            "`fixupssa` (step 1) needs SSA: put `ssa` before it",
        ),
        (
            "ssa,inline,phiopt",
            "`phiopt` (step 3) needs SSA: put `fixupvars` before it",
        ),
        (
            "ssa,lower",
            "`lower` (step 2) needs plain vars: put `dessa` before it",
        ),
        (
            "lower,dce",
            "`dce` (step 2) cannot run on lowered code: put it before `lower`",
        ),
        (
            "inline.sise=3",
            "there is no option `sise`; did you mean `size`?",
        ),
        (
            "translate.fold=2",
            "`translate.fold` takes a number from 0 to 1, not `2`",
        ),
    ] {
        assert_eq!(
            Config::default().pipeline(list).unwrap_err().to_string(),
            expected
        );
    }
}

#[test]
fn a_file_defines_pipelines_options_and_rules() {
    let file = "\u{feff}version = 1\r
        [pipelines.a]\nextends = 'b'\noptions.translate.fold = false
        [pipelines.b]\npasses = ['ssa', 'inline', 'fixupvars']\noptions.inline.size = 9
        [pipelines.full]\noptions.inline.depth = 2
        [[methods]]\npattern = 'Fft.*'\npipeline = 'a'\nlog = ['inline']";
    let mut config = Config::default();
    config.load(file).unwrap();
    let chosen = config.rules()[0].pipeline.as_ref().unwrap();
    assert_eq!(chosen.actions.len(), 3);
    assert_eq!(
        [
            chosen.option("inline", "size"),
            chosen.option("translate", "fold")
        ],
        [9, 0]
    );
    let full = config.pipeline("full").unwrap();
    assert_eq!(full.option("inline", "depth"), 2);
    assert_eq!(
        full.actions.len(),
        Config::default().pipeline("full").unwrap().actions.len()
    );
    for (bad, expected) in [
        ("version = 2\nnovelty = 1", "format version 2"),
        ("version = 1\n[pipelines.a]\npases = []", "line 3"),
        (
            "version = 1\n[pipelines.a]\npasses = ['phiopt']",
            "in pipeline `a`: `phiopt` (step 1) needs SSA",
        ),
    ] {
        let message = Config::default().load(bad).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn patterns_may_leave_out_the_package_and_the_descriptor() {
    let matches = |pattern| {
        MethodPattern::new(pattern)
            .unwrap()
            .matches_name("com/acme/Fft", "run", "([D)V")
    };
    assert!(
        [
            "Fft.*",
            "com.acme.Fft.run",
            "com/acme/*",
            "Fft::run",
            "*.run([D)V"
        ]
        .into_iter()
        .all(matches)
    );
    assert!(
        !["Fft.ru", "acme.Fft.run", "Fft.run(I)V"]
            .into_iter()
            .any(matches)
    );
}

#[test]
fn a_faulty_outside_pass_is_named() {
    fn change_adds(session: &mut Session, op: Op) -> bool {
        session
            .graph
            .insts
            .values_mut()
            .filter(|inst| inst.op == Op::Binary(BinaryOp::Add))
            .for_each(|inst| inst.op = op);
        true
    }
    type Pass = fn(&mut Session) -> bool;
    let faults: [(Pass, _); 3] = [
        (
            |session| change_adds(session, Op::Binary(BinaryOp::Sub)),
            "`mine` changed what the method does",
        ),
        (
            |session| change_adds(session, Op::Length),
            "the IR is invalid after `mine`",
        ),
        (|_| panic!("out of ideas"), "`mine` crashed: out of ideas"),
    ];
    for (run, expected) in faults {
        let mut config = Config::default();
        config
            .register(Action::new("mine", "", Needs::Any, run))
            .unwrap();
        let pipeline = config
            .pipeline_from("simplify,mine,dce", Form::Ssa)
            .unwrap();
        let outcome = |limit| {
            let arena = Arena::new();
            let (mut graph, vm) = parse(&arena, &format!("{HEAD}t2: int = add t1, 1\nreturn t2"))
                .unwrap()
                .remove(0);
            optimize(
                &mut graph,
                &vm,
                &Request {
                    evaluate: true,
                    limit,
                    ..Request::new(&pipeline)
                },
                &mut (),
            )
        };
        assert!(outcome(Some(1)).is_ok());
        assert!(outcome(None).unwrap_err().to_string().starts_with(expected));
    }
}
