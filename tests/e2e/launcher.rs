//! The command line of `java`, and the messages when it is wrong.

use crate::support::*;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use tempfile::tempdir;

const PROBE: &str = "com.acme.Probe";

/// Holds the module `app/`, the multi-release `my libs/util.jar`, and `app.jar`, which needs it.
static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
    let sources = [
        "app/module-info.java",
        "app/com/acme/Probe.java",
        "lib/util/Flavour.java",
        "lib11/util/Flavour.java",
    ];
    let sources = sources.map(|source| project("tests/launcher").join(source));
    built(&sources, |folder| {
        javac(&sources[..2], &folder.join("app"));
        javac(&sources[2..3], &folder.join("lib"));
        javac(&sources[3..], &folder.join("lib/META-INF/versions/11"));
        fs::create_dir(folder.join("my libs")).unwrap();
        let jar = |name: &str, classes: &str, manifest: &str| {
            write(&folder.join("manifest"), manifest);
            let arguments = ["cfm", name, "manifest", "-C", classes, "."];
            jdk_tool("jar")
                .current_dir(folder)
                .args(arguments)
                .succeeds();
        };
        jar("my libs/util.jar", "lib", "Multi-Release: true\n");
        let manifest = "Main-Class: com.acme.Probe\nClass-Path: my%20libs/util.jar\n\
                        Add-Opens: java.base/java.lang\n";
        jar("app.jar", "app", manifest);
    })
});

fn launch(arguments: &[&str]) -> Command {
    let mut command = jitra(arguments);
    command.current_dir(&*BUILT);
    command
}

/// Runs the probe from the class path with these options and arguments.
fn probe(options: &[&str], arguments: &[&str]) -> Command {
    launch(&[options, &["-cp", "app", PROBE], arguments].concat())
}

#[track_caller]
fn prints(command: &mut Command, lines: &[&str]) {
    assert_eq!(command.succeeds().stdout.lines().collect::<Vec<_>>(), lines);
}

fn probe_class() -> Vec<u8> {
    fs::read(BUILT.join("app/com/acme/Probe.class")).unwrap()
}

#[test]
fn arguments_after_the_class_belong_to_the_program() {
    let arguments = ["-Xint", "@file", "", "két szó", "--help"];
    prints(&mut probe(&[], &arguments), &arguments);
}

#[test]
fn properties_and_limits() {
    let options = ["-Da=1", "-Da=x=é", "-Db", "-Xmx32m", "-Xss2m"];
    let asked = ["property:a", "property:b", "heap:32"];
    prints(&mut probe(&options, &asked), &["x=é", "", "true"]);
}

#[test]
fn a_class_file_is_found_from_any_folder() {
    for (folder, name) in [
        ("", "app/com/acme/Probe.class"),
        ("", "app/com/acme/Probe"),
        ("app", "com/acme/Probe"),
        ("app/com/acme", "Probe.class"),
        ("lib", "../app/com/acme/Probe.class"),
    ] {
        prints(
            jitra(&[name, "ok"]).current_dir(BUILT.join(folder)),
            &["ok"],
        );
    }
    prints(
        &mut launch(&["-cp", "app", "com/acme/Probe.class", "ok"]),
        &["ok"],
    );
}

#[test]
fn paths_may_have_spaces_and_accents() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("año nuevo/com/acme/Probe.class");
    write(&file, probe_class());
    prints(jitra(&[]).arg(&file).arg("ok"), &["ok"]);
}

#[test]
fn a_jar_runs_with_its_manifest() {
    let asked = ["class:util.Flavour", "opened"];
    prints(
        launch(&["-jar", "app.jar"]).args(asked),
        &["versioned", "true"],
    );
    prints(&mut launch(&["app.jar", "ok"]), &["ok"]);
    launch(&["-jar", "my libs/util.jar"]).fails_saying("no main manifest attribute");
    launch(&["-jar", "absent.jar"]).fails_saying("absent.jar");
}

#[test]
fn wildcards_and_the_classpath_variable() {
    let mut command = launch(&[PROBE, "property:java.class.path", "class:util.Flavour"]);
    command.env("CLASSPATH", "app:my libs/*");
    prints(&mut command, &["app:my libs/util.jar", "versioned"]);
}

#[test]
fn modules() {
    let main = "acme/com.acme.Probe";
    prints(
        &mut launch(&["-p", "app", "-m", main, "module", "opened"]),
        &["acme", "false"],
    );
    let opens = [
        "--add-opens",
        "java.base/java.io=acme",
        "--add-opens=java.base/java.lang=acme",
    ];
    let rest = ["--module-path=app", &format!("--module={main}"), "opened"];
    prints(launch(&opens).args(rest), &["true"]);
}

#[test]
fn a_source_file_is_compiled_and_run() {
    let source = "tests/launcher/app/com/acme/Probe.java";
    prints(&mut jitra(&[source, "ok"]), &["ok"]);
    jitra(&["Absent.java"]).fails_saying("cannot read Absent.java");
}

#[test]
fn argument_files_work_as_windows_saves_them() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("options");
    write(
        &file,
        "\u{feff}-cp app # note\r\n\"-Da=é b\"\r\ncom.acme.Probe property:a",
    );
    let at_file = format!("@{}", file.display());
    prints(&mut launch(&[&at_file, "@more"]), &["é b", "@more"]);
    write(&file, b"\xff\xfe-\0c\0p\0");
    launch(&[&at_file]).fails_saying("UTF-16");
    launch(&["@absent"]).fails_saying("cannot read absent");
}

#[test]
fn options_come_from_the_environment() {
    let mut command = probe(&["-Dc=line"], &["property:a", "property:b", "property:c"]);
    command.env("JAVA_TOOL_OPTIONS", "-Da=tool -Db=tool");
    command.env("JDK_JAVA_OPTIONS", "-Db='jdk options' -Dc=jdk");
    let outcome = command.succeeds();
    assert_eq!(outcome.stdout, "tool\njdk options\nline\n");
    assert_contains(&outcome.stderr, "Picked up JAVA_TOOL_OPTIONS: -Da=tool");
    command.env("JDK_JAVA_OPTIONS", "-jar app.jar");
    command.fails_saying("only options");
}

#[test]
fn assertions_follow_their_options() {
    prints(&mut probe(&[], &["assertions"]), &["false"]);
    prints(&mut probe(&["-ea"], &["assertions"]), &["true"]);
    prints(
        &mut probe(&["-ea", "-da:com..."], &["assertions"]),
        &["false"],
    );
}

#[test]
fn verbose_class_names_loaded_classes() {
    assert_contains(&probe(&["-verbose:class"], &[]).succeeds().stdout, PROBE);
}

#[test]
fn exit_statuses_are_javas() {
    probe(&[], &["exit:42"]).exits(42);
    let message = "Exception in thread \"main\" java.lang.IllegalStateException: boom";
    probe(&[], &["throw:boom"]).fails_saying(message);
}

#[test]
fn tuning_flags_are_accepted() {
    let flags = [
        "-server",
        "-Xms8m",
        "-XX:+UseG1GC",
        "-XX:MaxHeapSize=32m",
        "-Xlog:gc",
    ];
    prints(&mut probe(&flags, &["heap:32"]), &["true"]);
}

#[test]
fn bad_options_are_refused_by_name() {
    for (option, message) in [
        (
            "-javaagent:a.jar",
            "-javaagent:a.jar: Jitra does not support agents",
        ),
        (
            "-agentlib:jdwp",
            "-agentlib:jdwp: Jitra does not support agents",
        ),
        ("-Xmx1.5g", "-Xmx1.5g: expected a size"),
        ("--stast", "did you mean --stats?"),
        ("-cp", "-cp needs a value"),
        ("-ea", "name the program"),
    ] {
        jitra(&[option]).fails_saying(message);
    }
}

#[test]
fn a_missing_class_or_main_method_is_named() {
    launch(&["Absent"]).fails_saying("Could not find or load main class Absent");
    launch(&["-cp", "lib", "util.Flavour"]).fails_saying("Main method not found");
}

#[test]
fn a_bad_class_file_is_named() {
    let folder = tempdir().unwrap();
    let run = |name: &str| {
        let mut command = jitra(&[name]);
        command.current_dir(&folder);
        command
    };
    run("Absent.class").fails_saying("cannot read Absent.class");
    let mut class = probe_class();
    write(&folder.path().join("Probe.class"), &class);
    run("Probe.class").fails_saying("must end in com/acme/Probe.class");

    let file = folder.path().join("com/acme/Probe.class");
    write(&file, &class[..class.len() / 2]);
    run("com/acme/Probe.class").fails_saying("not a valid class file");
    run(PROBE).fails_saying("ClassFormatError");

    class[7] = 99;
    write(&file, &class);
    for name in [PROBE, "com/acme/Probe.class"] {
        run(name).fails_saying("It needs Java 55: no JDK was found");
    }
}

#[test]
fn the_search_skips_jitra_itself() {
    let folder = tempdir().unwrap();
    symlink(JITRA, folder.path().join("java")).unwrap();
    let path = std::env::join_paths([folder.path(), &JDK.join("bin")]).unwrap();
    let mut java = command("java");
    java.env_remove("JAVA_HOME").env("PATH", path);
    java.current_dir(&*BUILT);
    java.args(["-cp", "app", PROBE, "property:java.home"]);
    prints(&mut java, &[JDK.to_str().unwrap()]);
}

#[test]
fn a_home_stands_in_for_a_jdk() {
    let folder = tempdir().unwrap();
    let home = folder.path().canonicalize().unwrap().join("jdk");
    jitra(&["home"]).arg(&home).succeeds();
    let java = || command(home.join("bin/java"));
    assert_contains(&java().arg("-version").succeeds().stderr, "Jitra");
    let arguments = ["-cp", "app", PROBE, "property:java.home"];
    prints(
        java().current_dir(&*BUILT).args(arguments),
        &[home.to_str().unwrap()],
    );
    java().arg("home").fails_saying("main class home");
    jitra(&["home"]).arg(&home).fails_saying("not empty");
}

#[test]
fn version_and_help() {
    assert!(
        jitra(&["-version"])
            .succeeds()
            .stderr
            .starts_with(&format!("openjdk version \"{}", *RELEASE))
    );
    assert!(
        jitra(&["--version"])
            .succeeds()
            .stdout
            .starts_with(&format!("openjdk {}", *RELEASE))
    );
    assert_contains(&jitra(&["--help"]).succeeds().stdout, "--jdk DIR");
    jitra(&[]).fails_saying("Usage: jitra");
}

#[test]
fn settings_and_modules_can_be_shown() {
    let settings = jitra(&["-Da=b", "-XshowSettings:properties", "-version"]).succeeds();
    assert_contains(&settings.stderr, "    a = b\n");
    let listed = launch(&["-p", "app", "--list-modules"]).succeeds().stdout;
    assert!(
        listed.starts_with("java.base@") && listed.contains("\nacme file:"),
        "{listed}"
    );
    assert_contains(
        &jitra(&["-d", "java.sql"]).succeeds().stdout,
        "exports java.sql",
    );
    jitra(&["-d", "absent"]).exits(1);
}
