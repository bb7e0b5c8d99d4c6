//! The natives behind `java.lang.foreign.Linker`.

use super::builtin::{Unused, last_argument, nothing};
use crate::jni::foreign::{downcall, upcall};
use crate::thread::Thread;
use crate::throw::{Result, UNSUPPORTED_OPERATION};

natives! {
    "jdk/internal/vm/ForeignLinkerSupport" {
        "isSupported0" => |_: &Thread| true,
    }
    "jdk/internal/foreign/abi/NativeEntryPoint" {
        "registerNatives" => nothing,
        "makeDowncallStub" => |thread: &Thread, method_type, _: Unused, arguments, results| {
            let may_block: bool = last_argument(thread, 0)?;
            downcall::prepare(thread, method_type, [arguments, results], !may_block)
        },
        "freeDowncallStub0" => |_: &Thread, plan| {
            downcall::release(plan);
            true
        },
    }
    "java/lang/invoke/MethodHandle" {
        "linkToNative" => downcall::call,
    }
    "jdk/internal/foreign/abi/UpcallLinker" {
        "registerNatives" => nothing,
        "makeUpcallStub" => |thread: &Thread, target, _: Unused, convention| {
            upcall::prepare(thread, target, convention)
        },
    }
    "jdk/internal/foreign/abi/UpcallStubs" {
        "registerNatives" => nothing,
        "freeUpcallStub0" => |_: &Thread, address| upcall::release(address),
    }
    // The incubating linker.
    "jdk/internal/invoke/NativeEntryPoint" {
        "registerNatives" => refuse_incubator,
    }
    "jdk/internal/foreign/abi/ProgrammableInvoker" {
        "registerNatives" => refuse_incubator,
    }
    "jdk/internal/foreign/abi/ProgrammableUpcallHandler" {
        "registerNatives" => refuse_incubator,
    }
}

fn refuse_incubator(_: &Thread) -> Result<()> {
    Err(UNSUPPORTED_OPERATION.with(
        "Jitra does not support the incubating foreign linker; use java.lang.foreign on JDK 21 or 25",
    ))
}
