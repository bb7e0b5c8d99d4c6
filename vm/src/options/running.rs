//! The options of the VM that this process runs.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::Options;
use crate::error::Error;
use crate::os;

static OPTIONS: OnceLock<Options> = OnceLock::new();
static HAS_FOUND_MAIN: AtomicBool = AtomicBool::new(false);

/// A process can boot once.
pub fn install(options: Options) -> Result<(), Error> {
    OPTIONS
        .set(options)
        .map_err(|_| Error::Boot("it has booted already".into()))
}

pub fn current() -> &'static Options {
    OPTIONS.get().expect("the VM has been started")
}

/// How many processors the program is told of.
pub fn processors() -> usize {
    current().processors.unwrap_or_else(os::processors)
}

/// What to add to the error over a class that needs this later release. A program that may catch
/// the error gets the usual words alone.
pub fn advice_on_release(needed: u16) -> String {
    match current().advice_on_release {
        Some(advice) if !HAS_FOUND_MAIN.load(Relaxed) => {
            format!("\nIt needs Java {needed}: {}", advice(needed))
        }
        _ => String::new(),
    }
}

pub fn note_main_found() {
    HAS_FOUND_MAIN.store(true, Relaxed);
}
