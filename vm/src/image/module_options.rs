//! The module options that an image can honour: those that leave the same modules in the boot layer.

use crate::known;
use crate::memory::Meta;
use crate::options;
use crate::runtime::call;
use crate::thread::Thread;
use crate::throw::{NO_SUCH_METHOD, Result};

/// The properties of `--add-reads`, `--add-exports` and `--add-opens` start so.
const EDGES: [&str; 3] = [
    "jdk.module.addreads.",
    "jdk.module.addexports.",
    "jdk.module.addopens.",
];
const ROOTS: &str = "jdk.module.addmods.";

fn adds_edge(key: &str) -> bool {
    EDGES.iter().any(|prefix| key.starts_with(prefix))
}

pub(super) fn is_honoured(key: &str, value: &str) -> bool {
    // Running a source file asks for the roots that a class path has anyway.
    adds_edge(key) || key.starts_with(ROOTS) && value == "ALL-DEFAULT"
}

/// Has the library take in those properties, and remove them, as its second phase of boot would.
pub(super) fn apply(thread: &Thread) -> Result<()> {
    let mut properties = options::current().properties.iter();
    if !properties.any(|(key, value)| is_honoured(key, value)) {
        return Ok(());
    }
    let bootstrap = known::MODULE_BOOTSTRAP.loaded();
    let layer = thread
        .mirror(known::SYSTEM.loaded())
        .required(thread, &known::BOOT_LAYER)?;
    for name in known::image::MODULE_OPTION_READERS {
        let reader = bootstrap
            .get()
            .methods
            .iter()
            .find(|method| method.name() == name);
        let reader = reader.ok_or_else(|| NO_SUCH_METHOD.with(name))?;
        let arguments = &[layer.into()][..reader.argument_slots.into()];
        call(thread, Meta::of(reader), arguments)?;
    }
    Ok(())
}
