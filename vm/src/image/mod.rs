//! The boot image: a booted JDK that has done what most programs do, saved for mapping back.
//!
//! [`build`] boots, runs a training program, links what a rehearsal used, forgets what belongs to
//! that one run, compiles the library methods that ran and writes the regions out. A later run maps
//! them, and repeats only the parts of boot that look at its own surroundings.

#[expect(unsafe_code)]
mod file;
mod module_options;
mod packing;
mod rehearsal;
mod run_state;
mod topics;
mod training;

use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::error::Error;
use crate::metadata::MethodRef;
use crate::options::{JitOptions, Mode, Options};
use crate::thread::Thread;
use crate::{boot, heap, jit};
use file::Image;
use rehearsal::Report;

pub use file::check;
pub use rehearsal::rehearse;
pub(crate) use run_state::resume;

/// Properties with these prefixes may have been read by a class that the image has initialized.
const JDK_PREFIXES: [&str; 11] = [
    "java.", "javax.", "jdk.", "sun.", "com.sun.", "user.", "os.", "file.", "line.", "path.",
    "native.",
];
/// Except for these, which are read afresh in every run.
const FRESH_PROPERTIES: [&str; 14] = [
    "sun.java.launcher",
    "java.class.path",
    "java.library.path",
    "java.io.tmpdir",
    "java.awt.headless",
    "sun.java.command",
    "sun.nio.MaxDirectMemorySize",
    "file.encoding",
    "user.dir",
    "user.home",
    "user.name",
    "user.language",
    "user.country",
    "user.timezone",
];

/// What those properties hold while an image is built. No object in the image may hold it. It
/// names a folder that exists, since the library checks that of `java.io.tmpdir`.
const MARK: &str = "/./././././.";

/// Names all that an image depends on: this executable, the JDK and the processor's features.
pub fn identity(java_home: &Path) -> io::Result<String> {
    let stamp = |path: &Path| {
        path.metadata()
            .map(|file| (file.size(), file.mtime(), file.mtime_nsec()))
    };
    let executable = stamp(Path::new("/proc/self/exe"))?;
    let modules = stamp(&java_home.join("lib/modules"))?;
    let zones = stamp(&java_home.join("lib/tzdb.dat")).ok();
    let features = (
        jitra_codegen::x64::Features::detect(),
        is_x86_feature_detected!("aes"),
    );
    Ok(format!(
        "{java_home:?} {modules:?} {zones:?} {executable:?} {features:?}"
    ))
}

/// The option that no image can honour, if there is one.
pub fn obstacle(options: &Options) -> Option<String> {
    let is_of_jdk = |name: &str| JDK_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    let is_fresh = |key: &str, value: &str| {
        FRESH_PROPERTIES.contains(&key) || module_options::is_honoured(key, value)
    };
    let mut properties = options.properties.iter();
    if let Some((key, _)) = properties.find(|(key, value)| is_of_jdk(key) && !is_fresh(key, value))
    {
        return Some(format!("the property {key} is set"));
    }
    let reasons = [
        (
            options.system_assertions || options.assertions.iter().any(|(rule, _)| is_of_jdk(rule)),
            "assertions are set for the JDK's classes",
        ),
        (
            options.verbose_class,
            "-verbose:class lists classes as they load",
        ),
        (
            options.is_repeatable(),
            "the run must repeat exactly, with or without an image",
        ),
    ];
    reasons
        .into_iter()
        .find(|(applies, _)| *applies)
        .map(|(_, reason)| reason.to_owned())
}

/// Maps the image that the options name, if it fits, and says whether it did.
pub(crate) fn map_if_fit(options: &Options) -> Result<bool, Error> {
    let opened = options
        .image
        .as_deref()
        .map(|file| Image::open(file, &options.java_home));
    let image = match opened {
        Some(Ok(image)) => image,
        Some(Err(cause)) if options.requires_image => return Err(Error::Image(cause)),
        _ => return Ok(false),
    };
    image.map().map_err(Error::Image)?;
    heap::pending_references();
    jit::resume();
    Ok(true)
}

/// Boots the JDK in this process, which must do nothing else with the VM, and writes an image.
/// Another process must have [rehearsed](rehearse) in `stage`.
pub fn build(java_home: &Path, stage: &Path, output: &mut File) -> Result<(), Error> {
    let report = Report::read(stage).map_err(Error::Build)?;
    let identity = identity(java_home).map_err(Error::Build)?;

    let stand_ins = FRESH_PROPERTIES.into_iter().filter_map(|key| match key {
        // These must be real.
        "file.encoding" | "user.language" | "user.country" | "sun.nio.MaxDirectMemorySize" => None,
        // The file systems keep it: each run sets one anew, and the other only reaches `lib/modules`.
        "user.dir" => Some((key.into(), "/".into())),
        _ => Some((key.into(), MARK.into())),
    });
    let thread = boot::boot(Options {
        properties: stand_ins.collect(),
        builds_image: true,
        ..options(java_home)
    })?;
    let methods = thread.scope(|| prepare(thread, &report));
    let methods = methods.map_err(|throw| Error::Boot(throw.describe(thread)))?;
    packing::arrange(thread, &methods);
    heap::collect(thread, heap::Collection::Full);
    run_state::check().map_err(|reason| Error::Build(io::Error::other(reason)))?;
    if file::holds(MARK.as_bytes()) {
        return Err(Error::Build(io::Error::other(
            "a class has kept a property of the run that built it",
        )));
    }
    file::write(&identity, output).map_err(Error::Build)
}

/// Those of the processes that build an image.
fn options(java_home: &Path) -> Options {
    Options {
        java_home: java_home.to_owned(),
        max_heap: Some(256 << 20),
        repeatable: true,
        jit: JitOptions {
            mode: Mode::Interpreted,
            batch: true,
            ..JitOptions::default()
        },
        ..Options::default()
    }
}

/// Brings the library into the state to save. Returns the methods that programs run, the most
/// commonly needed first.
fn prepare(thread: &Thread, report: &Report) -> crate::throw::Result<Vec<MethodRef>> {
    let booting = topics::Recorder::default().take();
    let trained = training::run(thread)?;
    let mut rehearsed = report.replay(thread)?.into_iter();
    training::load_listed(thread)?;
    run_state::forget(thread)?;
    let topics = rehearsed
        .next()
        .into_iter()
        .chain([booting])
        .chain(trained)
        .chain(rehearsed);
    let mut methods: Vec<_> = topics.flatten().collect();
    let mut seen = rustc_hash::FxHashSet::default();
    methods.retain(|&method| seen.insert(method));
    rehearsal::settle(thread, &methods)?;
    Ok(methods)
}
