//! Input at and past the stated limits, under a cap on memory and processor time.

use crate::support::*;
use std::fmt::Write;
use std::os::unix::fs::symlink;
use std::process::Command;
use tempfile::tempdir;

fn capped(arguments: &[&str]) -> Command {
    jitra_after("ulimit -v 1500000; ulimit -t 60", arguments)
}

#[test]
fn a_file_past_the_limit_is_refused() {
    let folder = tempdir().unwrap();
    for name in ["endless.ir", "Endless.class"] {
        symlink("/dev/zero", folder.path().join(name)).unwrap();
    }
    for arguments in [
        &["@/dev/zero"][..],
        &["-XX:CompileCommandFile=/dev/zero"],
        &["passes", "--config=/dev/zero"],
        &["opt", "endless.ir"],
        &["opt", "Endless.class"],
        &["Endless.class"],
    ] {
        capped(arguments)
            .current_dir(&folder)
            .fails_saying("larger than the limit of 64 MiB");
    }
}

#[test]
fn text_in_another_encoding_is_named() {
    let folder = tempdir().unwrap();
    for (text, message) in [
        (&b"\r\n; caf\xe9\r\n"[..], "line 2 is not UTF-8"),
        (b"\xff\xfe;\0", "UTF-16"),
    ] {
        write(&folder.path().join("saved.ir"), text);
        for arguments in [["opt", "saved.ir"], ["passes", "--config=saved.ir"]] {
            jitra(&arguments).current_dir(&folder).fails_saying(message);
        }
    }
}

const IDENTITY: &str = "jitra-ir 1 plain
method \"Café.f(I)I\" (int) -> int
b0:
  t1: int = param[0]
  return t1
";

#[test]
fn text_works_however_it_was_saved() {
    let folder = tempdir().unwrap();
    let pipelines = "version = 1\n[pipelines.own]\ndescription = 'Café'\npasses = ['dce']\n";
    let options = "# Café\n-Dname=Café\n-XshowSettings:properties\n-version\n";
    for (text, arguments) in [
        (IDENTITY, ["opt", "saved.ir"]),
        (pipelines, ["passes", "--config=saved.ir"]),
        (options, ["-Xint", "@saved.ir"]),
    ] {
        let read = |text: &str| {
            write(&folder.path().join("saved.ir"), text);
            let outcome = jitra(&arguments).current_dir(&folder).succeeds();
            outcome.stdout + &outcome.stderr
        };
        let clean = read(text);
        assert_contains(&clean, "Café");
        for line_end in ["\n", "\r\n", "\r"] {
            let saved = format!("\u{feff}{}", text.trim_end().replace('\n', line_end));
            assert_eq!(read(&saved), clean, "{saved:?}");
        }
    }
}

#[test]
fn a_number_past_the_limit_of_ir_text_is_refused() {
    let folder = tempdir().unwrap();
    let renamed = |name: &str, number: u64| {
        let text = IDENTITY.replace(name, &format!("{}{number}", &name[..1]));
        write(&folder.path().join("far.ir"), text);
        let mut command = capped(&["opt", "far.ir"]);
        command.current_dir(&folder);
        command
    };
    for (name, place) in [("b0", "far.ir:3:"), ("t1", "far.ir:4:")] {
        renamed(name, 1 << 20).succeeds();
        renamed(name, (1 << 20) + 1).fails_saying(place);
        renamed(name, u64::MAX).fails_saying(place);
    }
}

#[test]
fn deep_nesting_in_a_pipeline_file_is_refused() {
    let folder = tempdir().unwrap();
    write(
        &folder.path().join("deep"),
        format!("version = {}", "[".repeat(1_000_000)),
    );
    capped(&["passes", "--config=deep"])
        .current_dir(&folder)
        .fails_saying("in deep");
}

#[test]
fn an_endless_name_is_refused() {
    let folder = tempdir().unwrap();
    let name = "x".repeat(60 << 20);
    for (option, message) in [("-", "unknown option"), ("--passes=", "there is no pass")] {
        write(&folder.path().join("long"), format!("{option}{name}"));
        let mut command = jitra_after("ulimit -v 1500000; ulimit -t 10", &["passes", "@long"]);
        command.current_dir(&folder).fails_saying(message);
    }
}

#[test]
fn counts_out_of_range_are_refused() {
    for (arguments, message) in [
        (["fuzz", "--jobs=100000"], "from 1 to 1024"),
        (["fuzz", "--count=0"], "from 1 to"),
        (["fuzz", "--seed=18446744073709551615"], "64 bits"),
        (["diff", "--seeds=99999999999999"], "from 0 to"),
        (["diff", "--withhold-registers=7"], "from 0 to 6"),
    ] {
        assert_contains(&capped(&arguments).exits(2).stderr, message);
    }
}

fn repeated(count: usize, mut line: impl FnMut(usize) -> String) -> String {
    (0..count).fold(String::new(), |mut text, index| {
        writeln!(text, "{}", line(index)).unwrap();
        text
    })
}

/// Each of many locals changes in each of these nested loops.
fn crowded_loops(depth: usize) -> String {
    const LOCALS: usize = 1000;
    let declared = repeated(LOCALS, |i| format!("int v{i} = x;"));
    let loops = repeated(depth, |i| {
        format!("for (int i{i} = 0; i{i} < a[0]; i{i}++)")
    });
    let changed = repeated(LOCALS, |i| format!("v{i} += v{};", (i + 1) % LOCALS));
    format!(
        "{declared} {loops} {{ {changed} }} {}",
        repeated(LOCALS, |i| format!("x += v{i};"))
    )
}

/// Bodies for `int f(int[] a, int x)`, each about as large as a class file allows in one way.
fn giants() -> [String; 7] {
    [
        repeated(200, |i| {
            format!("for (int i{i} = 0; i{i} < a[{i} & 1]; i{i}++)")
        }) + "x += a[x & 7];",
        crowded_loops(100),
        repeated(1500, |i| {
            format!("for (int i = 0; i < a.length; i++) x += a[i] ^ {i};")
        }),
        repeated(2500, |i| format!("int v{i} = x * {i};"))
            + &repeated(1200, |i| format!("if (a[x & 7] > v{i}) x += v{};", i * 2)),
        format!(
            "for (int i = 0; i < 9; i++) switch (x & 4095) {{ {} }}",
            repeated(2000, |i| format!(
                "case {i}: x += a[1]; if (x > {i}) break;"
            ))
        ),
        repeated(1800, |i| {
            format!("try {{ x += {i} / a[x & 7]; }} catch (RuntimeException e) {{ x++; }}")
        }),
        repeated(1800, |i| format!("int[] p{i} = {{x}}; x += p{}[0];", i / 2)),
    ]
}

#[test]
fn giant_methods_are_compiled_within_the_cap() {
    let folder = tempdir().unwrap();
    let giants = giants();
    let methods = repeated(giants.len(), |i| {
        format!(
            "static int f{i}(int[] a, int x) {{ {} return x; }}",
            giants[i]
        )
    });
    let calls = repeated(giants.len(), |i| format!("total += f{i}(a, round);"));
    let source = folder.path().join("Giants.java");
    write(
        &source,
        format!(
            "class Giants {{ {methods} public static void main(String[] args) {{
            int[] a = {{1, 1, 0, 3, 4, 5, 6, 7}};
            int total = 0;
            for (int round = 0; round < 40; round++) {{ {calls} }}
            System.out.println(total);
        }} }}"
        ),
    );
    jdk_tool("javac").arg("-J-Xss64m").arg(source).succeeds();
    let run = |options: &[&str]| {
        capped(options)
            .args(["-Xmx64m", "Giants"])
            .current_dir(&folder)
            .succeeds()
            .stdout
    };
    let eager = [
        "-Xbatch",
        "--strict",
        "--thresholds=5,20,1000000",
        "--compile=Giants.f*",
    ];
    assert_eq!(run(&eager), run(&["-Xint"]));
}

#[test]
fn a_costly_method_gets_fewer_passes_or_none() {
    let folder = tempdir().unwrap();
    let compile = |depth: usize| {
        let source = folder.path().join("Costly.java");
        write(
            &source,
            format!(
                "class Costly {{ static int f(int[] a, int x) {{ {} return x; }} }}",
                crowded_loops(depth)
            ),
        );
        jdk_tool("javac").arg("-J-Xss64m").arg(source).succeeds();
        let mut command = capped(&[
            "opt",
            "Costly.class",
            "--method=Costly.f",
            "--time-passes",
            "--emit=none",
        ]);
        command.current_dir(&folder);
        command
    };
    assert_contains(&compile(2).succeeds().stderr, "phiopt");
    let times = compile(80).succeeds().stderr;
    assert!(
        times.contains("translate") && !times.contains("phiopt"),
        "{times}"
    );
    compile(500).fails_saying("too large to compile");
}

#[test]
fn a_hierarchy_too_deep_for_the_stack_is_a_java_error() {
    let folder = tempdir().unwrap();
    let classes = repeated(1500, |i| format!("class C{} extends C{i} {{}}", i + 1));
    let source = folder.path().join("Deep.java");
    write(&source, format!(
        "class C0 {{}} {classes} class Deep {{ public static void main(String[] args) throws Exception {{
            System.out.println(Class.forName(args[0]).getSuperclass());
        }} }}"
    ));
    jdk_tool("javac").arg("-J-Xss64m").arg(source).succeeds();
    let load = |class: &str| {
        let mut command = capped(&["-Xmx64m", "-Xss256k", "Deep", class]);
        command.current_dir(&folder);
        command
    };
    assert_eq!(load("C40").succeeds().stdout, "class C39\n");
    load("C1500").fails_saying("StackOverflowError");
}
