//! The `JavaVM` interface, by which C threads attach.

use std::sync::LazyLock;

use super::objects::VERSION;
use super::types::{Buffer, CText, Env, Reference};
use crate::runtime::boot;
use crate::thread::lifecycle;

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
    [
        0x1_0001, 0x1_0002, 0x1_0004, 0x1_0006, 0x1_0008, 0x9_0000, VERSION,
    ]
    .contains(&version)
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
    if lifecycle::current().is_none() {
        let Ok(thread) = lifecycle::attach() else {
            return FAILED;
        };
        let options = options.filter(|options| is_supported_version(options.version));
        let name = options
            .and_then(|options| options.name.optional())
            .map(|name| name.to_string());
        let name = name.unwrap_or_else(|| format!("Thread-{}", lifecycle::census().started));
        let group = options.and_then(|options| options.group.optional());
        if thread
            .scope(|| boot::join_group(thread, group, &name, IS_DAEMON))
            .is_err()
        {
            lifecycle::detach(thread);
            return FAILED;
        }
        thread.become_safe();
    }
    env.put(lifecycle::current());
    OK
}

extern "C" fn detach() -> i32 {
    let Some(thread) = lifecycle::current() else {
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
    env.put(lifecycle::current().filter(|_| is_supported));
    match lifecycle::current() {
        None => DETACHED,
        Some(_) if is_supported => OK,
        Some(_) => BAD_VERSION,
    }
}
