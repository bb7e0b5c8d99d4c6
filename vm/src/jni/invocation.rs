//! The `JavaVM` interface, by which C threads attach.

use std::sync::LazyLock;

use super::types::{Buffer, CText, Env, Reference};
use crate::known::release;
use crate::runtime::{groups, lifecycle};
use crate::thread::registry;

const OK: i32 = 0;
const FAILED: i32 = -1;
const DETACHED: i32 = -2;
const BAD_VERSION: i32 = -3;

/// A `JavaVM`: the address of its function table, which starts with three reserved words.
static VM: LazyLock<usize> = LazyLock::new(|| {
    let functions = [
        destroy as *const (),
        attach::<false> as *const (),
        detach as *const (),
        get_env as *const (),
        attach::<true> as *const (),
    ];
    [&[std::ptr::null(); 3][..], &functions]
        .concat()
        .leak()
        .as_ptr() as usize
});

pub fn is_supported_version(version: i32) -> bool {
    let is_defined = matches!(
        (version >> 16, version & 0xffff),
        (1, 1 | 2 | 4 | 6 | 8) | (9 | 10 | 19 | 20 | 21 | 24, 0)
    );
    is_defined && version <= release::jni_version()
}

pub extern "C" fn get_java_vm(_: usize, vm: Buffer<*const usize>) -> i32 {
    vm.put(&raw const *VM);
    OK
}

/// Only the launcher ends the VM.
extern "C" fn destroy() -> i32 {
    FAILED
}

/// `JavaVMAttachArgs`.
#[repr(C)]
struct AttachOptions {
    version: i32,
    name: CText,
    group: Reference,
}

extern "C" fn attach<const IS_DAEMON: bool>(
    _vm: usize,
    env: Buffer<Option<Env>>,
    options: Option<&AttachOptions>,
) -> i32 {
    let attached = registry::current().or_else(|| {
        let options = options.filter(|options| is_supported_version(options.version));
        let name = options.and_then(|options| options.name.optional());
        let group = options.map(|options| options.group);
        attach_thread(name.map(|name| name.to_string()), group, IS_DAEMON)
    });
    env.put(attached);
    attached.map_or(FAILED, |_| OK)
}

/// Makes the calling OS thread a Java thread, and leaves it safe.
pub fn attach_thread(
    name: Option<String>,
    group: Option<Reference>,
    is_daemon: bool,
) -> Option<Env> {
    let thread = registry::attach().ok()?;
    let name = name.unwrap_or_else(|| format!("Thread-{}", lifecycle::census().started));
    let group = group.and_then(Reference::optional);
    if thread
        .scope(|| groups::join(thread, group, &name, is_daemon))
        .is_err()
    {
        lifecycle::detach(thread);
        return None;
    }
    thread.become_safe();
    Some(thread)
}

pub extern "C" fn detach() -> i32 {
    let Some(thread) = registry::current() else {
        return OK;
    };
    // A thread that has Java frames cannot leave.
    if thread.frame.get().is_some() {
        return FAILED;
    }
    thread.become_running();
    lifecycle::detach(thread);
    OK
}

extern "C" fn get_env(_vm: usize, env: Buffer<Option<Env>>, version: i32) -> i32 {
    let is_supported = is_supported_version(version);
    env.put(registry::current().filter(|_| is_supported));
    match registry::current() {
        None => DETACHED,
        Some(_) if is_supported => OK,
        Some(_) => BAD_VERSION,
    }
}
