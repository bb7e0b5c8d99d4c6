//! Finding a JDK, and running on the kinds of runtime that people ship.

use crate::support::*;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;
use tempfile::tempdir;

/// A folder that passes for a JDK until something boots it.
fn pretend_jdk(home: &Path, version: &str) {
    write(
        &home.join("release"),
        format!("JAVA_VERSION=\"{version}\"\n"),
    );
    write(&home.join("lib/modules"), "");
    write(&home.join("bin/java"), "");
}

#[test]
fn the_option_comes_first_then_java_home_then_the_path() {
    let folder = tempdir().unwrap();
    let [named, home, on_path, too_old] = ["17.0.91", "21.0.92", "25.0.93", "11"].map(|version| {
        pretend_jdk(&folder.path().join(version), version);
        folder.path().join(version)
    });
    let path = std::env::join_paths([too_old.join("bin"), on_path.join("bin")]).unwrap();
    let finds = |command: &mut Command, version: &str| {
        let said = command.env("PATH", &path).arg("--version").succeeds();
        assert_contains(&said.stdout, version);
    };
    let with_home = || {
        let mut command = jitra(&[]);
        command.env("JAVA_HOME", &home);
        command
    };
    finds(with_home().arg("--jdk").arg(named), "17.0.91");
    finds(&mut with_home(), "21.0.92");
    finds(jitra(&[]).env_remove("JAVA_HOME"), "25.0.93");
}

#[test]
fn the_usual_folders_come_last() {
    let home = tempdir().unwrap();
    fs::create_dir(home.path().join(".jdks")).unwrap();
    symlink(&*JDK, home.path().join(".jdks/own")).unwrap();
    let mut command = jitra(&["--version"]);
    command
        .env_remove("JAVA_HOME")
        .env("PATH", "")
        .env("HOME", home.path());
    assert_contains(&command.succeeds().stdout, "Jitra");
}

#[test]
fn a_missing_unsupported_or_damaged_jdk_is_named() {
    jitra(&["--jdk", "/absent", "Main"]).fails_saying("/absent is not a JDK");
    let folder = tempdir().unwrap();
    let fails_saying = |message: &str| {
        jitra(&["Main"])
            .env("JAVA_HOME", folder.path())
            .fails_saying(message)
    };
    fails_saying("Jitra runs on JDK 17, 21 and 25, and this has no release file");
    for (version, release) in [("1.8.0_392", 8), ("22.0.1", 22), ("26-ea", 26)] {
        pretend_jdk(folder.path(), version);
        fails_saying(&format!(
            "is JDK {release}, and Jitra runs on JDK 17, 21 and 25"
        ));
    }
    pretend_jdk(folder.path(), "21");
    write(&folder.path().join("lib/modules"), "no image");
    fails_saying("is damaged");
}

#[test]
fn a_main_class_that_needs_a_later_jdk_is_told_which() {
    let folder = tempdir().unwrap();
    pretend_jdk(&folder.path().join(".jdks/later"), "25");
    let mut class = fs::read(project("classfiles/Hello.class")).unwrap();
    class[7] = (*RELEASE + 45) as u8;
    write(&folder.path().join("Hello.class"), class);
    let mut jar = jdk_tool("jar");
    jar.args(["cfe", "hello.jar", "Hello", "Hello.class"])
        .current_dir(&folder)
        .succeeds();
    let advice = match *RELEASE {
        25 => "It needs Java 26: no JDK was found that has it".to_owned(),
        release => format!("It needs Java {}: use --jdk /", release + 1),
    };
    for program in [
        &["Hello"][..],
        &["Hello.class"],
        &["-jar", "hello.jar"],
        &["-cp", "hello.jar", "Hello"],
    ] {
        jitra(program)
            .current_dir(&folder)
            .env("HOME", folder.path())
            .fails_saying(&advice);
    }
}

/// Like a JRE, such a runtime has no compiler and no list of classes.
fn runs_on_linked_runtime(compression: &str) {
    let folder = tempdir().unwrap();
    let runtime = folder.path().join("runtime");
    let mut jlink = jdk_tool("jlink");
    jlink.args(["--add-modules", "java.logging", "--compress", compression]);
    jlink
        .args(["--exclude-files", "**/classlist", "--output"])
        .arg(&runtime)
        .succeeds();
    let run = |arguments: &[&str]| {
        let mut command = jitra(arguments);
        command
            .env("JAVA_HOME", &runtime)
            .env("JITRA_CACHE", folder.path());
        command
    };
    let expected = jitra(&["classfiles/Shapes.class"]).succeeds().stdout;
    assert_eq!(
        run(&["classfiles/Shapes.class"]).succeeds().stdout,
        expected
    );
    run(&["cache", "build"]).succeeds();
    assert_eq!(
        run(&["-Xshare:on", "classfiles/Shapes.class"])
            .succeeds()
            .stdout,
        expected
    );
    assert_contains(
        &run(&["opt", "classfiles/Hello.class"]).succeeds().stdout,
        "println",
    );
    run(&["classfiles/Hello.java"]).fails_saying("needs the module jdk.compiler");
}

#[test]
fn a_linked_runtime() {
    runs_on_linked_runtime("0");
}

#[test]
fn a_linked_runtime_with_shared_strings() {
    runs_on_linked_runtime("1");
}

#[test]
fn a_zipped_linked_runtime() {
    runs_on_linked_runtime("2");
}

fn incubating(feature: &str, statement: &str) -> Outcome {
    let folder = tempdir().unwrap();
    let module = format!("jdk.incubator.{feature}");
    let main =
        format!("public static void main(String[] args) throws Throwable {{ {statement}; }}");
    write(
        &folder.path().join("Main.java"),
        format!("import {module}.*; class Main {{ {main} }}"),
    );
    let options = [
        "--add-modules",
        &module,
        "--enable-native-access=ALL-UNNAMED",
        "Main.java",
    ];
    jitra(&options).current_dir(&folder).outcome()
}

#[test]
fn incubating_modules_work_or_are_refused_by_name() {
    let sum =
        "IntVector.broadcast(IntVector.SPECIES_128, 3).add(4).reduceLanes(VectorOperators.ADD)";
    let outcome = incubating("vector", &format!("System.out.println({sum})"));
    assert_eq!(outcome.stdout, "28\n", "{}", outcome.stderr);
    if *RELEASE == 17 {
        let call = "CLinker.getInstance().downcallHandle(java.lang.invoke.MethodType.methodType(void.class), FunctionDescriptor.ofVoid())";
        assert_contains(
            &incubating("foreign", call).stderr,
            "does not support the incubating foreign linker",
        );
    }
}
