//! The boot image: that a run from it is like a cold one, and that its cache is safe.

use crate::platform::probe;
use crate::support::*;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

fn hello(cache: &Path, options: &[&str]) -> Command {
    let mut command = jitra(options);
    command
        .env("JITRA_CACHE", cache)
        .args(["-cp", "classfiles", "Hello"]);
    command
}

fn cache(folder: &Path, action: &str) -> Command {
    let mut command = jitra(&["cache", action]);
    command.env("JITRA_CACHE", folder);
    command
}

/// The image that the other tests use.
fn shared_image() -> PathBuf {
    let info = cache(&CACHE, "info").succeeds().stdout;
    info.lines()
        .find_map(|line| line.strip_prefix("Image: "))
        .unwrap()
        .into()
}

fn copy_image_to(folder: &Path) -> PathBuf {
    let copy = folder.join(shared_image().file_name().unwrap());
    fs::write(&copy, fs::read(shared_image()).unwrap()).unwrap();
    fs::set_permissions(&copy, Permissions::from_mode(0o644)).unwrap();
    copy
}

#[test]
fn a_run_from_the_image_sees_its_own_surroundings() {
    let folder = tempfile::tempdir().unwrap();
    let options = [
        "-Xmx48m",
        "-XX:ActiveProcessorCount=5",
        "-Duser.language=de",
        "-Duser.country=AT",
        "-Duser.home=/elsewhere",
        "-Dmine=1",
        "-Djava.io.tmpdir=/var/tmp",
        "--add-opens=java.base/java.util=ALL-UNNAMED",
        "--add-reads=java.logging=java.sql",
        "--add-modules=ALL-DEFAULT",
    ];
    for (options, locale) in [
        (&options[..], "C"),
        (&["-Dfile.encoding=ISO-8859-1"], "C.UTF-8"),
    ] {
        let run = |sharing: &str| {
            let path = folder.path().join("output");
            write(&path, "");
            let mut command = probe(&[&[sharing], options].concat(), "surroundings");
            command
                .current_dir(&folder)
                .env("LC_ALL", locale)
                .env("TZ", "Asia/Tokyo")
                .env("GREETING", "hi");
            let seeds = command
                .stdout(File::options().append(true).open(&path).unwrap())
                .succeeds()
                .stderr;
            (
                String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned(),
                // Later releases first warn about `Unsafe`.
                seeds.lines().last().unwrap().to_owned(),
            )
        };
        let [cold, first, second] = ["-Xshare:off", "-Xshare:on", "-Xshare:on"].map(run);
        assert_contains(&cold.0, "Asia/Tokyo");
        assert_contains(&cold.0, "append 1");
        let is_open = options.contains(&"--add-modules=ALL-DEFAULT");
        assert_contains(&cold.0, &format!("opened {is_open} {is_open}"));
        assert_eq!(first.0, cold.0);
        assert!(
            first
                .1
                .split(' ')
                .zip(second.1.split(' '))
                .all(|(one, other)| one != other),
            "{}",
            first.1
        );
    }
}

#[test]
fn nothing_of_the_builders_surroundings_is_saved() {
    let folder = tempfile::Builder::new()
        .prefix("telltale")
        .tempdir()
        .unwrap();
    let mut build = cache(folder.path(), "build");
    build
        .current_dir(&folder)
        .env("SECRET", "telltale")
        .env("LD_LIBRARY_PATH", "/telltale")
        .succeeds();
    let image = fs::read(&files_in(folder.path(), "image")[0]).unwrap();
    let holds = |text: &[u8]| image.windows(text.len()).any(|window| window == text);
    assert!(holds(b"java.base") && !holds(b"telltale"));
    assert_contains(
        &cache(folder.path(), "clear").succeeds().stdout,
        "Removed 1",
    );
    hello(folder.path(), &["-Xshare:on"]).fails_saying("none has been built");
}

#[test]
fn many_first_runs_work_at_once_and_leave_one_image() {
    let folder = tempfile::tempdir().unwrap();
    let start = |_| {
        hello(folder.path(), &[])
            .env_remove("JITRA_NO_CACHE_BUILD")
            .stdout(Stdio::piped())
            .spawn()
            .unwrap()
    };
    for run in (0..6).map(start).collect::<Vec<_>>() {
        assert!(run.wait_with_output().unwrap().stdout.starts_with(b"Hello"));
    }
    let is_built = |_| {
        std::thread::sleep(Duration::from_millis(200));
        fs::read_dir(&folder).unwrap().count() == 1 && files_in(folder.path(), "image").len() == 1
    };
    assert!((0..1000).any(is_built));
    hello(folder.path(), &["-Xshare:on"]).succeeds();
}

#[test]
fn an_image_that_cannot_be_trusted_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let check = |reason: &str| {
        hello(folder.path(), &["-Xshare:on"]).fails_saying(reason);
        assert_contains(&hello(folder.path(), &[]).succeeds().stdout, "Hello");
    };
    let image = copy_image_to(folder.path());
    hello(folder.path(), &["-Xshare:on"]).succeeds();
    fs::set_permissions(&image, Permissions::from_mode(0o664)).unwrap();
    check("can write it");

    let mut bytes = fs::read(copy_image_to(folder.path())).unwrap();
    fs::write(&image, &bytes[..bytes.len() - 4096]).unwrap();
    check("cut short");
    // The identity names the JDK, the executable and the processor's features.
    let identity = bytes
        .windows(8)
        .position(|window| window == b"Features")
        .unwrap();
    bytes[identity] ^= 1;
    fs::write(&image, bytes).unwrap();
    check("another JDK, processor or build");
}

#[test]
fn a_rebuilt_executable_or_an_upgraded_jdk_needs_a_new_image() {
    let folder = tempfile::tempdir().unwrap();
    let (executable, jdk) = (folder.path().join("jitra"), folder.path().join("jdk"));
    command("cp").arg(JITRA).arg(&executable).succeeds();
    command("cp").arg("-rs").arg(&*JDK).arg(&jdk).succeeds();
    let modules = jdk.join("lib/modules");
    fs::remove_file(&modules).unwrap();
    fs::copy(JDK.join("lib/modules"), &modules).unwrap();
    let run = |arguments: &[&str]| {
        let mut command = command(&executable);
        // With no home, the image beside the executable is the only one.
        command
            .env("JAVA_HOME", &jdk)
            .env_remove("HOME")
            .env_remove("XDG_CACHE_HOME")
            .env_remove("JITRA_CACHE");
        command.args(arguments).current_dir(project(""));
        command
    };
    for changed in [&executable, &modules] {
        run(&["cache", "build"])
            .env("JITRA_CACHE", folder.path())
            .succeeds();
        run(&["-Xshare:on", "classfiles/Hello.class"]).succeeds();
        command("touch").arg(changed).succeeds();
        run(&["-Xshare:on", "classfiles/Hello.class"]).fails_saying("none has been built");
        run(&["classfiles/Hello.class"])
            .env_remove("JITRA_NO_CACHE_BUILD")
            .succeeds();
    }
}

#[test]
fn a_cache_that_cannot_be_written_costs_only_time() {
    let nowhere = Path::new("/proc/nowhere");
    hello(nowhere, &[])
        .env_remove("JITRA_NO_CACHE_BUILD")
        .succeeds();
    cache(nowhere, "build").fails_saying("cannot build an image in /proc/nowhere");

    // A limit on the size of files fails a write as a full disk does.
    let folder = tempfile::tempdir().unwrap();
    let mut limited = command("sh");
    limited
        .args(["-c", "ulimit -f 100; exec \"$0\" cache build", JITRA])
        .env("JITRA_CACHE", folder.path());
    limited.fails_saying("cannot build an image");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn a_killed_build_leaves_nothing_that_a_run_would_use() {
    let folder = tempfile::tempdir().unwrap();
    // `timeout` leads a process group, which holds all the processes of the build.
    let mut build = cache(folder.path(), "build").spawn().unwrap();
    while fs::read_dir(&folder).unwrap().count() == 0 {
        assert!(build.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(1));
    }
    let kill = format!("kill -KILL -{}", build.id());
    command("sh").args(["-c", &kill]).succeeds();
    build.wait().unwrap();
    hello(folder.path(), &["-Xshare:on"]).fails_saying("none has been built");
    assert_contains(&hello(folder.path(), &[]).succeeds().stdout, "Hello");
    cache(folder.path(), "clear").succeeds();
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn taken_addresses_and_a_noexec_mount_cost_only_time() {
    use jitra_vm::memory::layout::*;
    let source = project("tests/platform/Obstacles.c");
    let library = built(std::slice::from_ref(&source), |folder| {
        let mut cc = command("cc");
        cc.args(["-shared", "-fPIC", "-o"])
            .arg(folder.join("obstacles.so"))
            .arg(&source)
            .succeeds();
    });
    let regions = [
        METADATA,
        CLASS_FILES,
        COUNTERS,
        PINNED,
        CODE,
        CARD_TABLE,
        RUNTIME_FUNCTIONS,
        HEAP,
        MODULE_IMAGE,
        CARD_STARTS,
    ];
    let pages_at = |offset: usize| {
        regions
            .each_ref()
            .map(|region| format!("{:x}", region.start + offset))
            .join(" ")
    };
    let expected = fs::read_to_string(project("tests/programs/Garbage.out")).unwrap();
    for (variable, value, reason) in [
        ("TAKEN", pages_at(0), "addresses that it needs are taken"),
        (
            "TAKEN",
            pages_at(3 << 20),
            "addresses that it needs are taken",
        ),
        ("NOEXEC", "1".into(), "noexec mount"),
    ] {
        let run = |sharing| {
            let mut command = jitra(&[sharing, "-Xmx64m", "-cp"]);
            command.arg(&*crate::programs::CLASSES).arg("Garbage");
            command
                .env("LD_PRELOAD", library.join("obstacles.so"))
                .env(variable, &value);
            command
        };
        run("-Xshare:on").fails_saying(reason);
        assert_eq!(run("-Xshare:auto").succeeds().stdout, expected);
    }
}

#[test]
fn a_run_from_the_image_knows_its_terminal() {
    let in_terminal = |sharing| {
        let probe = probe(&[sharing], "terminal");
        // The first two are those of `timeout`, which would take the terminal away.
        let words = probe
            .get_args()
            .skip(2)
            .map(|word| format!("'{}'", word.display()));
        let line = Vec::from_iter(words).join(" ");
        command("script")
            .args(["-qec", &line, "/dev/null"])
            .succeeds()
            .stdout
    };
    assert_contains(&in_terminal("-Xshare:on"), "true");
    assert_eq!(in_terminal("-Xshare:on"), in_terminal("-Xshare:off"));
}

#[test]
fn options_that_the_image_cannot_honour_boot_cold() {
    for (option, reason) in [
        ("-Dline.separator=!", "line.separator"),
        ("-esa", "assertions"),
        ("--add-modules=java.sql", "jdk.module.addmods"),
    ] {
        hello(&CACHE, &["-Xshare:on", option]).fails_saying(reason);
    }
    assert!(
        hello(&CACHE, &["-Dline.separator=#"])
            .succeeds()
            .stdout
            .ends_with('#')
    );
}

#[test]
fn the_training_classes_are_those_of_their_source() {
    // A later `javac` gives other code for the same source.
    if *RELEASE != 17 {
        return;
    }
    let (saved, fresh) = (project("vm/training/jitra"), tempfile::tempdir().unwrap());
    let mut javac = jdk_tool("javac");
    javac
        .args(["--release", "17", "-g:none", "-d"])
        .arg(fresh.path())
        .args(files_in(&saved, "java"))
        .succeeds();
    let listing = |folder: &Path| {
        jdk_tool("javap")
            .args(["-p", "-c"])
            .args(files_in(folder, "class"))
            .succeeds()
            .stdout
    };
    assert!(
        listing(&saved) == listing(&fresh.path().join("jitra")),
        "compile them again"
    );
}
