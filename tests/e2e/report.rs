//! The HTML report, in headless Chromium, and dot output, through Graphviz.

use crate::support::*;
use serde_json::Value;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use tempfile::tempdir;

/// Loads a page with `drive_report.js` at its end, and returns what that saw.
fn drive(page: &Path) -> Value {
    let script = include_str!("drive_report.js");
    let driven = page.with_file_name("driven.html");
    write(
        &driven,
        fs::read_to_string(page).unwrap() + &format!("<script>{script}</script>"),
    );
    let profile = tempdir().unwrap();
    let mut chromium = command("chromium");
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--window-size=1600,1000",
    ]);
    chromium.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]);
    chromium.arg(format!("--user-data-dir={}", profile.path().display()));
    // Chromium refuses to start as root with its sandbox on.
    if driven.metadata().unwrap().uid() == 0 {
        chromium.arg("--no-sandbox");
    }
    let dom = chromium.arg("--dump-dom").arg(&driven).succeeds().stdout;
    let title = dom.split("title>").nth(1).unwrap().trim_end_matches("</");
    let bytes = title.split('%').skip(1).flat_map(|part| {
        let escaped = u8::from_str_radix(&part[..2], 16).unwrap();
        [escaped].into_iter().chain(part[2..].bytes())
    });
    serde_json::from_slice(&bytes.collect::<Vec<u8>>()).expect(title)
}

/// The page of the method `f` in a class with this body.
fn page_of(folder: &Path, body: &str) -> Value {
    let (source, page) = (folder.join("A.java"), folder.join("a.html"));
    write(&source, format!("class A {{\n{body}\n}}\n"));
    let options = [
        "opt",
        "--passes=textbook,-purge",
        "--method=A.f",
        "--emit=html",
        "-o",
    ];
    jitra(&options).arg(&page).arg(&source).succeeds();
    drive(&page)
}

#[test]
fn a_page_steps_through_passes_and_links_its_panes() {
    let body = "static int f(int n) {\n int sum = 0;\n for (int i = 0; i < n; i++) {\n  \
                sum ^= i; // pick me\n }\n return sum;\n}";
    let seen = page_of(tempdir().unwrap().path(), body);
    assert_eq!(seen["heading"], "A.f(I)I");
    assert_eq!(
        [&seen["first"], &seen["second"]],
        ["IR after translate", "IR after ssa"]
    );
    assert_contains(&seen["decisions"].to_string(), "phi placed");
    for pane in ["source", "bytecode", "ir", "assembly"] {
        let part = if pane == "source" { "sum ^= i" } else { "xor" };
        assert_contains(seen["picked"][pane].as_str().unwrap(), part);
    }
    assert_eq!([&seen["loops"], &seen["moved"]], [1, 0]);
    for count in ["added", "dominators", "registers"] {
        assert!(seen[count].as_u64().unwrap() > 0, "{count}");
    }
    assert_eq!(seen["themed"], true);
}

#[test]
fn a_page_shows_memory_versions_when_asked() {
    let body = "static int f(int[] a) {\n return a[0];\n}";
    let seen = page_of(tempdir().unwrap().path(), body);
    assert!(seen["memory"][0] == 0 && seen["memory"][1].as_u64() > Some(0));
}

#[test]
fn a_long_method_draws_every_block_and_only_the_rows_in_view() {
    let branches = (0..300).map(|i| format!("if (a[{i}] > n) n += Math.abs(n) / a[0];\n"));
    let body = format!(
        "static int f(int[] a, int n) {{\n{}return n;\n}}",
        branches.collect::<String>()
    );
    let seen = page_of(tempdir().unwrap().path(), &body);
    assert!(seen["blocks"].as_u64().unwrap() > 500);
    assert!(seen["rows"].as_u64().unwrap() < 100);
}

#[test]
fn strings_in_a_program_stay_text() {
    let markup = "</script><img src=x>/*SCRIPT*/";
    let body = format!("static Object f() {{\n return \"{markup}\"; // pick me\n}}");
    let seen = page_of(tempdir().unwrap().path(), &body);
    assert_eq!(seen["images"], 0);
    assert_contains(seen["picked"]["source"].as_str().unwrap(), markup);
    assert_contains(seen["picked"]["bytecode"].as_str().unwrap(), markup);
}

#[test]
fn names_in_a_program_stay_text_and_choose_no_path() {
    let folder = tempdir().unwrap();
    let class = fs::read(project("classfiles/Primes.class")).unwrap();
    let at = class
        .windows(7)
        .position(|name| name == b"isPrime")
        .unwrap();
    // Only a class's name may have angle brackets.
    let mut renamed = [&class[..at], b"odd\"\x1b\\&", &class[at + 7..]].concat();
    while let Some(at) = renamed.windows(6).position(|name| name == b"Primes") {
        renamed[at..at + 6].copy_from_slice(b"Pri<b>");
    }
    write(&folder.path().join("Primes.class"), renamed);
    let opt = |options: &[&str]| {
        jitra(&["opt", "Primes.class"])
            .args(options)
            .current_dir(&folder)
            .succeeds()
    };

    assert!(!opt(&["--log=all"]).stderr.contains('\x1b'));
    assert!(!opt(&["--emit=asm"]).stdout.contains('\x1b'));
    opt(&["--emit=html", "-o", "pages"]);
    let index = fs::read_to_string(folder.path().join("pages/index.html")).unwrap();
    assert!(index.contains("Pri&lt;b>.odd") && !index.contains("<b>"));
    assert_eq!(files_in(&folder.path().join("pages"), "html").len(), 5);

    opt(&["--emit=dot", "-o", "graph.dot"]);
    let drawn = command("dot")
        .args(["-Tsvg", "graph.dot"])
        .current_dir(&folder)
        .succeeds();
    assert_contains(&drawn.stdout, "Pri&lt;b&gt;.odd&quot;\\u{1b}\\&amp;");
}

#[test]
fn a_run_dumps_each_chosen_compilation() {
    let folder = tempdir().unwrap();
    let options = ["-Xbatch", "--method=Primes.isPrime", "--dump"];
    let outcome = jitra(&options)
        .arg(folder.path())
        .args(["classfiles/Primes.class", "100000"])
        .succeeds();
    assert_contains(&outcome.stderr, "index.html lists");
    let index = fs::read_to_string(folder.path().join("index.html")).unwrap();
    assert_contains(
        &index,
        "<a href=\"compilation-1.html\">Primes.isPrime(I)Z</a><td>quick",
    );
    assert_contains(&index, "<td>full");
    let page = fs::read_to_string(folder.path().join("compilation-1.html")).unwrap();
    assert_contains(&page, "static boolean isPrime(int n) {");
}
