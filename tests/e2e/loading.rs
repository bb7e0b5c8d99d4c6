//! Class files with one byte changed, loaded and run, against what HotSpot makes of them.
//!
//! `MUTANTS=N` sets how many each test makes. HotSpot's verdicts are kept until a subject changes.

use crate::programs::CLASSES;
use crate::support::*;
use jitra_bytecode::{ClassFile, access, handle, opcode};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use walkdir::WalkDir;

/// Limits on processor time. Undamaged, each subject takes a few milliseconds.
const HOTSPOT_MILLISECONDS: &str = "500";
const PATIENT_MILLISECONDS: &str = "30000";
const MUTANTS_IN_PROCESS: usize = 5000;
const TIMED_OUT: &str = "timed out";

static DRIVER_SOURCE: LazyLock<PathBuf> = LazyLock::new(|| project("tests/loading/Mutate.java"));
static DRIVER: LazyLock<PathBuf> = LazyLock::new(|| compiled(std::slice::from_ref(&DRIVER_SOURCE)));

/// Classes to damage.
struct Subjects {
    folder: PathBuf,
    /// The main class that uses a class, or `-` if its mutants are only linked.
    main_of: fn(&str) -> &str,
}

impl Subjects {
    fn files(&self) -> Vec<PathBuf> {
        let entries = WalkDir::new(&self.folder).sort_by_file_name().into_iter();
        let files = entries.map(|entry| entry.unwrap().into_path());
        files
            .filter(|file| file.extension().is_some_and(|own| own == "class"))
            .collect()
    }

    fn class_in(&self, file: &Path) -> String {
        let path = file.strip_prefix(&self.folder).unwrap().with_extension("");
        path.to_str().unwrap().replace('/', ".")
    }

    /// Lines for the driver, all different. A longer list starts with the shorter one.
    fn mutants(&self, count: usize) -> Vec<String> {
        let read = |file: &PathBuf| (self.class_in(file), fs::read(file).unwrap());
        let classes: Vec<_> = self.files().iter().map(read).collect();
        let by_size: Vec<_> = classes
            .iter()
            .flat_map(|class| std::iter::repeat_n(class, 1 + class.1.len() / 300))
            .collect();
        let mut random = fastrand::Rng::with_seed(1);
        let mutants = std::iter::repeat_with(|| {
            let (name, bytes) = random.choice(&by_size).unwrap();
            let (offset, byte) = damage(bytes, &mut random);
            let main = (self.main_of)(name);
            (byte != bytes[offset]).then(|| format!("{name} {offset} {byte} {main}"))
        });
        let mut seen = HashSet::new();
        let distinct = mutants.flatten().filter(|line| seen.insert(line.clone()));
        distinct.take(count).collect()
    }

    /// A process ends at a mutant that runs too long, and the next one goes on.
    fn verdicts(&self, jvm: fn() -> Command, limit: &str, mutants: &[String]) -> Vec<String> {
        let input = tempfile::NamedTempFile::new().unwrap();
        let mut lines = Vec::new();
        while lines.len() < mutants.len() {
            let rest = &mutants[lines.len()..];
            let batch = &rest[..rest.len().min(MUTANTS_IN_PROCESS)];
            write(input.path(), batch.join("\n"));
            let mut jvm = jvm();
            jvm.args(["-Xmx128m", "-cp"]).arg(&*DRIVER);
            jvm.arg("Mutate").arg(&self.folder).arg(limit);
            let outcome = jvm.stdin(File::open(&input).unwrap()).outcome();
            let current = batch.get(outcome.stdout.lines().count());
            assert_eq!(outcome.status, Some(0), "{current:?}\n{}", outcome.stderr);
            lines.extend(outcome.stdout.lines().map(String::from));
        }
        lines
    }

    /// The same, on all processors.
    fn shared_out(&self, jvm: fn() -> Command, limit: &str, mutants: &[String]) -> Vec<String> {
        let processors = std::thread::available_parallelism().unwrap().get();
        let share = mutants.len().div_ceil(processors).max(MUTANTS_IN_PROCESS);
        std::thread::scope(|scope| {
            let start = |share| scope.spawn(move || self.verdicts(jvm, limit, share));
            let threads: Vec<_> = mutants.chunks(share).map(start).collect();
            let shares = threads.into_iter().map(|thread| thread.join().unwrap());
            shares.flatten().collect()
        })
    }

    fn hotspots_verdicts(&self, mutants: &[String]) -> HashMap<String, String> {
        let inputs = [self.files(), vec![DRIVER_SOURCE.clone()]].concat();
        let file = built(&inputs, |folder| write(&folder.join("verdicts"), "{}")).join("verdicts");
        let mut known: HashMap<_, _> = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        let mut new = mutants.to_vec();
        new.retain(|mutant| !known.contains_key(mutant));
        let verdicts = self.shared_out(hotspot, HOTSPOT_MILLISECONDS, &new);
        known.extend(new.into_iter().zip(verdicts));
        write(&file, serde_json::to_vec(&known).unwrap());
        known
    }

    fn agree_with_hotspot(&self, count: usize) {
        let refused = self.compare(self.mutants(count))["refused"];
        assert!((count / 20..count - count / 20).contains(&refused));
    }

    /// Returns how many mutants ended in each way.
    fn compare(&self, mut mutants: Vec<String>) -> BTreeMap<String, usize> {
        let count = mutants.len();
        let theirs = self.hotspots_verdicts(&mutants);
        mutants.retain(|mutant| theirs[mutant] != TIMED_OUT);
        let ours = self.shared_out(eager_jitra, PATIENT_MILLISECONDS, &mutants);

        let mut counts = BTreeMap::from([("HotSpot timed out".into(), count - mutants.len())]);
        let mut differing = String::new();
        for (mutant, ours) in mutants.iter().zip(&ours) {
            let theirs = &theirs[mutant];
            let outcome = match allowed_difference(mutant, ours, theirs) {
                _ if ours == theirs => ours.split(' ').next().unwrap(),
                Some(reason) => reason,
                None => {
                    differing += &format!("{mutant}: {ours} | {theirs}\n");
                    continue;
                }
            };
            *counts.entry(outcome.into()).or_default() += 1;
        }
        println!("{counts:#?}");
        let folder = self.folder.display();
        assert!(
            differing.is_empty(),
            "In {folder}, Jitra's verdict and HotSpot's:\n{differing}"
        );
        counts
    }
}

/// An offset and a new byte. Most go to the second half of the file, where the code is.
fn damage(bytes: &[u8], random: &mut fastrand::Rng) -> (usize, u8) {
    let second_half = bytes.len() / 2..bytes.len();
    let offset = match random.u8(..4) {
        0 => random.usize(..bytes.len()),
        _ => random.usize(second_half.clone()),
    };
    let byte = match random.u8(..4) {
        0 => bytes[offset] ^ 1 << random.u8(..8),
        1 => bytes[offset].wrapping_add_signed(if random.bool() { 1 } else { -1 }),
        2 => bytes[random.usize(second_half)],
        _ => random.u8(..=opcode::JSR_W),
    };
    (offset, byte)
}

/// Names a difference between two verdicts in which Jitra keeps to the JVM specification.
fn allowed_difference(mutant: &str, ours: &str, theirs: &str) -> Option<&'static str> {
    let has_run = ours.starts_with("printed") || ours.starts_with("threw");
    let adds_exit = mutant.split(' ').nth(2) == Some(&opcode::MONITOREXIT.to_string());
    match theirs {
        // Only a JVM that enforces structured locking (section 2.11.10) minds a lock that outlives
        // its method. Every JVM must mind a stray `monitorexit`.
        "threw IllegalMonitorStateException" if has_run && !adds_exit => Some("kept a lock"),
        // HotSpot may hide a private method that has the signature of an interface's. Resolution
        // (section 5.4.3.3) finds it.
        "threw AbstractMethodError for a private method" if has_run => Some("found its method"),
        // One byte often breaks several rules, which may be checked in any order. HotSpot also calls
        // some of its verifier's findings format errors.
        _ if step_that_refused(ours)? == step_that_refused(theirs)? => Some("refused otherwise"),
        _ => None,
    }
}

/// Loading or linking, if that found the class malformed or one that it names missing or unfit.
fn step_that_refused(verdict: &str) -> Option<&str> {
    let (step, error) = verdict.strip_prefix("refused to ")?.split_once(": ")?;
    let errors = [
        "ClassFormatError",
        "VerifyError",
        "NoClassDefFoundError",
        "IncompatibleClassChangeError",
    ];
    errors.contains(&error).then_some(step)
}

/// Its optimizing compiler would only take time from so many short runs.
fn hotspot() -> Command {
    let mut java = jdk_tool("java");
    java.args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]);
    java
}

/// Takes a subject's methods through every tier within a few calls.
fn eager_jitra() -> Command {
    jitra(&[
        "-Xbatch",
        "--thresholds=3,8,100",
        "--compile=subjects.*",
        "--compile=fuzz.*",
        "--verify-ir",
    ])
}

#[test]
fn mutants_of_large_classes_link() {
    let subjects = Subjects {
        folder: CLASSES.clone(),
        main_of: |_| "-",
    };
    subjects.agree_with_hotspot(setting("MUTANTS", 3000));
}

/// `tests/loading/old` is a program from the fuzzer: version 49, with subroutines.
#[test]
fn mutants_of_old_classes_run() {
    let subjects = Subjects {
        folder: project("tests/loading/old"),
        main_of: |_| "fuzz.Main",
    };
    subjects.agree_with_hotspot(setting("MUTANTS", 1000));
}

/// These touch no files, sockets or processes.
static SMALL_PROGRAMS: LazyLock<Subjects> = LazyLock::new(|| Subjects {
    folder: compiled(&files_in(&project("tests/loading/subjects"), "java")),
    main_of: |class| class.split('$').next().unwrap(),
});

#[test]
fn mutants_run() {
    SMALL_PROGRAMS.agree_with_hotspot(setting("MUTANTS", 3000));
}

/// Call sites that the VM links by itself must fail as the library's would, and a nestmate's call
/// must reach a private method that has the signature of an interface's.
#[test]
fn chosen_mutants_end_rightly() {
    let mutant = |class: &str, byte: u8, find: &dyn Fn(&[u8]) -> usize| {
        let file = format!("subjects/{class}.class");
        let offset = find(&fs::read(SMALL_PROGRAMS.folder.join(file)).unwrap());
        let class = format!("subjects.{class}");
        format!(
            "{class} {offset} {byte} {}",
            (SMALL_PROGRAMS.main_of)(&class)
        )
    };
    let end_of = |bytes: &[u8], part: &[u8]| {
        bytes
            .windows(part.len())
            .position(|own| own == part)
            .unwrap()
            + part.len()
            - 1
    };
    let flags_of = |bytes: &[u8], name: &str| {
        let methods = ClassFile::parse(bytes).unwrap().methods;
        let method = methods.iter().find(|method| method.name == name).unwrap();
        method.attributes.offset_in(bytes) as usize - 5
    };
    let first_row_of_nesting = |bytes: &[u8]| {
        let class = ClassFile::parse(bytes).unwrap();
        let table = class.attributes.get(&class.pool, "InnerClasses").unwrap();
        bytes.element_offset(&table[2]).unwrap()
    };
    let static_varargs = (access::STATIC | access::VARARGS) as u8;
    let counts = SMALL_PROGRAMS.compare(vec![
        mutant("Dynamic", handle::INVOKE_SPECIAL, &|bytes| {
            end_of(bytes, &[15, handle::INVOKE_STATIC])
        }),
        mutant("Dynamic", static_varargs, &|bytes| {
            flags_of(bytes, "lambda$apply$0")
        }),
        mutant("Dynamic", b'x', &|bytes| end_of(bytes, b"\x0cInnerClasses")),
        mutant("Dynamic", 0, &|bytes| first_row_of_nesting(bytes) + 3),
        mutant("Dynamic$Square", 0, &|bytes| {
            first_row_of_nesting(bytes) + 3
        }),
        mutant("Dynamic$Square", b'%', &|bytes| {
            end_of(bytes, b"\x06Square")
        }),
        mutant("Family$Disc", access::PRIVATE as u8, &|bytes| {
            flags_of(bytes, "area")
        }),
    ]);
    assert!(counts["threw"] >= 3 && !counts.contains_key("refused"));
}
