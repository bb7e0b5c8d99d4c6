//! Faults of the VM itself, as opposed to exceptions of the program.

use std::fmt;
use std::io::{self, Write};
use std::path::PathBuf;

/// Why the VM could not start.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("{} is damaged or not a JDK's module image", .0.display())]
    ModuleImage(PathBuf),
    #[error("the JDK in {} is version {found}; Jitra runs on {supported:?}", home.display())]
    JdkVersion {
        home: PathBuf,
        found: u16,
        supported: &'static [u16],
    },
    #[error("cannot load the JDK's native library: {0}")]
    Library(String),
    #[error("cannot reserve {mebibytes} MiB for the heap ({cause}); try a smaller -Xmx")]
    Heap { mebibytes: usize, cause: io::Error },
    #[error("cannot start the main thread: {0}")]
    Thread(io::Error),
    #[error("no boot image: {0}")]
    Image(io::Error),
    #[error(transparent)]
    Build(io::Error),
    #[error("the JDK failed to boot: {0}")]
    Boot(String),
}

/// Ends the process over a fault that no Java exception can report.
pub fn fatal(cause: fmt::Arguments) -> ! {
    // Nothing more can be done if standard error is closed.
    let _ = writeln!(io::stderr(), "jitra: fatal: {cause}");
    // SAFETY: `_exit` has no precondition. It runs no handler that other threads could race with.
    unsafe { libc::_exit(1) }
}
