//! Starts Jitra and the JDK's tools, and checks what they print.

use std::ffi::OsStr;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

pub const JITRA: &str = env!("CARGO_BIN_EXE_jitra");

/// The JDK that Jitra picks by itself.
pub static JDK: LazyLock<PathBuf> = LazyLock::new(|| jitra::Jdk::find(None).unwrap().home);

/// Its feature release.
pub static RELEASE: LazyLock<u16> = LazyLock::new(|| jitra::Jdk::find(None).unwrap().feature);

/// A path in the source tree.
pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A folder that holds a boot image, so that tests start as users' runs do.
pub static CACHE: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache");
    let run = |action| {
        cold_command(0, JITRA)
            .env("JITRA_CACHE", &folder)
            .args(["cache", action])
            .succeeds()
    };
    if run("info").stdout.contains("No image") {
        run("build");
    }
    folder
});

/// A command that cannot hang the tests, in an environment that does not vary.
pub fn command(executable: impl AsRef<OsStr>) -> Command {
    command_lasting(0, executable)
}

/// The same, for one that is meant to take this many seconds.
pub fn command_lasting(seconds: usize, executable: impl AsRef<OsStr>) -> Command {
    let mut command = cold_command(seconds, executable);
    command.env("JITRA_CACHE", &*CACHE);
    command
}

fn cold_command(seconds: usize, executable: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("/usr/bin/timeout");
    command
        .args(["--signal=KILL", &(seconds + 300).to_string()])
        .arg(executable);
    command.env("LC_ALL", "C.UTF-8").env("TZ", "UTC");
    command
        .env("JAVA_HOME", &*JDK)
        .env("JITRA_NO_CACHE_BUILD", "1");
    for name in [
        "CLASSPATH",
        "JAVA_TOOL_OPTIONS",
        "JDK_JAVA_OPTIONS",
        "_JAVA_OPTIONS",
        "JITRA_LOG",
    ] {
        command.env_remove(name);
    }
    command
}

/// Jitra with these arguments, in the project's root.
pub fn jitra(arguments: &[&str]) -> Command {
    let mut command = command(JITRA);
    command.args(arguments).current_dir(project(""));
    command
}

/// The same, started by a shell that has run these commands.
pub fn jitra_after(commands: &str, arguments: &[&str]) -> Command {
    let mut shell = command("sh");
    shell.args(["-c", &format!("{commands}; exec \"$0\" \"$@\""), JITRA]);
    shell.args(arguments).current_dir(project(""));
    shell
}

pub fn jdk_tool(name: &str) -> Command {
    command(JDK.join("bin").join(name))
}

/// The number in an environment variable, which asks for a test's long form.
pub fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

/// What `--stats` wrote.
pub fn statistics_in(file: &Path) -> serde_json::Value {
    serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
}

/// The files in a folder that have this extension, sorted.
pub fn files_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap();
    let mut files: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|own| own == extension));
    files.sort();
    files
}

/// Writes a file, and the folders that lead to it.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}

pub fn javac(sources: &[PathBuf], classes: &Path) {
    let options = ["-g", "-encoding", "UTF-8", "-nowarn", "-d"];
    let mut javac = jdk_tool("javac");
    javac.args(options).arg(classes).args(sources).succeeds();
}

/// A folder with the classes of these sources.
pub fn compiled(sources: &[PathBuf]) -> PathBuf {
    built(sources, |classes| javac(sources, classes))
}

/// The folder that `build` makes of `sources`. It is kept until a source changes.
pub fn built(sources: &[PathBuf], build: impl FnOnce(&Path)) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    JDK.hash(&mut hasher);
    for source in sources {
        (source.file_name(), fs::read(source).unwrap()).hash(&mut hasher);
    }
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let folder = cache.join(format!("classes-{:016x}", hasher.finish()));
    if !folder.exists() {
        let draft = tempfile::tempdir_in(cache).unwrap();
        build(draft.path());
        // Another test process may get there first.
        assert!(fs::rename(&draft, &folder).is_ok() || folder.exists());
    }
    folder
}

/// What a finished command left.
#[derive(Debug)]
pub struct Outcome {
    /// `None` after a signal.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub trait Run {
    fn outcome(&mut self) -> Outcome;

    #[track_caller]
    fn exits(&mut self, status: i32) -> Outcome {
        let outcome = self.outcome();
        let Outcome { stdout, stderr, .. } = &outcome;
        assert_eq!(outcome.status, Some(status), "{stdout}{stderr}");
        outcome
    }

    #[track_caller]
    fn succeeds(&mut self) -> Outcome {
        self.exits(0)
    }

    /// Expects status 1 and a message that is no panic.
    #[track_caller]
    fn fails_saying(&mut self, message: &str) {
        let stderr = self.exits(1).stderr;
        assert_contains(&stderr, message);
        assert!(!stderr.contains("panicked"), "{stderr}");
    }
}

impl Run for Command {
    fn outcome(&mut self) -> Outcome {
        let output = self.output().unwrap();
        Outcome {
            status: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into(),
            stderr: String::from_utf8_lossy(&output.stderr).into(),
        }
    }
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}
