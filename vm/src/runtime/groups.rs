//! The two thread groups that the VM makes.

use super::{library, lifecycle};
use crate::heap::strings;
use crate::known;
use crate::memory::saved;
use crate::object::{Handle, RootCell};
use crate::thread::{Thread, Value};
use crate::throw::Result;

saved! {
    static SYSTEM_GROUP: RootCell;
    static MAIN_GROUP: RootCell;
}

/// Makes both, and gives the `main` one.
pub fn create(thread: &Thread) -> Result<Handle> {
    let system = known::NEW_SYSTEM_GROUP.construct(thread, &[])?;
    let main = library::new_group(thread, system, strings::new(thread, "main")?)?;
    SYSTEM_GROUP.set(system);
    MAIN_GROUP.set(main);
    Ok(main)
}

/// If so, boot has come far enough to run an exception's constructor.
pub(super) fn exist() -> bool {
    MAIN_GROUP.root().is_some()
}

/// Gives an attached thread a `java.lang.Thread`, by default in the `main` group.
pub fn join(thread: &Thread, group: Option<Handle>, name: &str, is_daemon: bool) -> Result<()> {
    let main = || MAIN_GROUP.get(thread);
    let group = Value::from(group.or_else(main)).handle()?;
    lifecycle::become_java_thread(thread, group, name, is_daemon)?;
    library::set_listed_in_group(thread, true)
}

/// The group of the VM's own threads.
pub fn system(thread: &Thread) -> Option<Handle> {
    SYSTEM_GROUP.get(thread)
}
