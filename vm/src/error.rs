//! Why the VM cannot start, as opposed to an exception of the program.

use std::io;
use std::path::PathBuf;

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
