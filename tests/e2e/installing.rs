//! The package, what it holds, and the build tools that users point at Jitra.

use crate::support::*;
use std::fs;
use std::path::Path;
use std::process::Command;
use tempfile::{TempDir, tempdir};

const DEBIAN_REPOSITORY: &str = "/usr/share/maven-repo";
const JUNIT: &str = "/usr/share/java/junit4.jar:/usr/share/java/hamcrest.jar";
const JUNIT_5: &str = "/usr/share/java/junit-platform-console-standalone.jar";

#[test]
fn the_package_has_a_manual_page_and_completions() {
    let prefix = tempdir().unwrap();
    let mut package = command(project("scripts/package"));
    let archive = package
        .env("JITRA", JITRA)
        .arg(prefix.path())
        .succeeds()
        .stdout;
    let run = |program: &str, arguments: &[&str]| {
        command(program)
            .args(arguments)
            .current_dir(&prefix)
            .succeeds()
    };
    run("tar", &["--strip-components=1", "-xf", archive.trim_end()]);

    let version = env!("CARGO_PKG_VERSION");
    assert_contains(&run("bin/jitra", &["--version"]).stdout, version);
    assert_contains(
        &run("cat", &["share/doc/jitra/CHANGELOG.md"]).stdout,
        &format!("## {version}"),
    );
    let page = run("man", &["--warnings", "share/man/man1/jitra.1"]);
    assert_eq!(page.stderr, "");
    for part in ["--jdk DIR", "jitra fuzz", "--emit", "JITRA_CACHE"] {
        assert_contains(&page.stdout, part);
    }

    for (line, completion) in [
        ("jitra --ver", "--verify-ir"),
        ("jitra dif", "diff"),
        ("jitra opt --em", "--emit"),
    ] {
        let (last, word) = (line.matches(' ').count(), line.rsplit(' ').next().unwrap());
        let bash = format!(
            ". share/bash-completion/completions/jitra
            COMP_WORDS=({line}) COMP_CWORD={last}; _jitra; echo ${{COMPREPLY[@]}}"
        );
        let zsh = format!(
            "compadd() {{ print -l -- ${{(M)@:#$PREFIX*}} }}; _files() {{ }}
            words=({line}) CURRENT={last}+1 PREFIX={word}; () {{ . share/zsh/site-functions/_jitra }}"
        );
        let fish =
            format!("source share/fish/vendor_completions.d/jitra.fish; complete -C '{line}'");
        for (shell, script) in [("bash", bash), ("zsh", zsh), ("fish", fish)] {
            assert_contains(&run(shell, &["-c", &script]).stdout, completion);
        }
    }
}

/// A project whose one test passes only on Jitra, with a folder from `jitra home` in `jdk/`.
struct Project(TempDir);

impl Project {
    fn new() -> Project {
        let folder = tempdir().unwrap();
        command("cp")
            .arg("-rT")
            .arg(project("tests/build_tools"))
            .arg(folder.path())
            .succeeds();
        jitra(&["home"]).arg(folder.path().join("jdk")).succeeds();
        Project(folder)
    }

    fn tool(&self, name: &str) -> Command {
        let mut tool = command(name);
        tool.current_dir(&self.0);
        tool
    }

    fn path(&self, file: &str) -> String {
        self.0.path().join(file).display().to_string()
    }
}

#[test]
fn junit_4_runs_on_jitra() {
    let project = Project::new();
    jdk_tool("javac")
        .args([
            "-cp",
            JUNIT,
            "-d",
            &project.path("."),
            &project.path("src/test/java/WhichVmTest.java"),
        ])
        .succeeds();
    let arguments = [
        "-cp",
        &format!("{JUNIT}:."),
        "org.junit.runner.JUnitCore",
        "WhichVmTest",
    ];
    assert_contains(
        &project.tool(JITRA).args(arguments).succeeds().stdout,
        "OK (1 test)",
    );
}

#[test]
fn junit_5_runs_on_jitra() {
    let project = Project::new();
    let mut javac = jdk_tool("javac");
    javac
        .args(["-cp", JUNIT_5, "-d", "classes", "JupiterTest.java"])
        .current_dir(&project.0)
        .succeeds();
    let arguments = ["-jar", JUNIT_5, "-cp", "classes", "--scan-classpath"];
    let report = project.tool(JITRA).args(arguments).succeeds().stdout;
    assert_contains(&report, " 3 tests successful");
}

#[test]
fn maven_and_its_tests_run_on_jitra() {
    let project = Project::new();
    project
        .tool("cp")
        .args(["-rs", DEBIAN_REPOSITORY, "repository"])
        .succeeds();
    // Offline, only the versions that Debian has will do.
    let goal = |plugin: &str, goal: &str| {
        let folder = Path::new(DEBIAN_REPOSITORY)
            .join(format!("org/apache/maven/plugins/maven-{plugin}-plugin"));
        let version = fs::read_dir(folder)
            .unwrap()
            .flatten()
            .map(|entry| entry.file_name())
            .min()
            .unwrap();
        format!(
            "org.apache.maven.plugins:maven-{plugin}-plugin:{}:{goal}",
            version.display()
        )
    };
    let mut maven = project.tool("mvn");
    maven.env("JAVA_HOME", project.path("jdk")).args([
        "--offline",
        "--batch-mode",
        "-Dmaven.repo.local=repository",
    ]);
    let outcome = maven
        .args([goal("compiler", "testCompile"), goal("surefire", "test")])
        .succeeds();
    assert_contains(&outcome.stdout, "Tests run: 1, Failures: 0, Errors: 0");
}

#[test]
fn gradles_tests_run_on_jitra() {
    // Debian's Gradle is too old for later releases.
    if *RELEASE != 17 {
        return;
    }
    let project = Project::new();
    let mut gradle = project.tool("gradle");
    gradle.args([
        "--offline",
        "--no-daemon",
        "--gradle-user-home=home",
        "test",
    ]);
    gradle
        .arg(format!("-Djvm={}", project.path("jdk/bin/java")))
        .succeeds();
    let result =
        fs::read_to_string(project.path("build/test-results/test/TEST-WhichVmTest.xml")).unwrap();
    assert_contains(&result, "tests=\"1\" skipped=\"0\" failures=\"0\"");
}
