//! The system properties that the VM supplies.

use crate::object::Handle;
use crate::runtime::arrays;
use crate::thread::Thread;
use crate::throw::Result;
use crate::{known, options};

natives! {
    "jdk/internal/util/SystemProps$Raw" {
        "vmProperties" => properties,
    }
}

/// Keys and values in turn.
fn properties(thread: &Thread) -> Result<Handle> {
    const SYSTEM_LIBRARIES: &str = "/usr/java/packages/lib:/usr/lib/x86_64-linux-gnu/jni:\
        /lib/x86_64-linux-gnu:/usr/lib/x86_64-linux-gnu:/usr/lib/jni:/usr/lib64:/lib64:/lib:/usr/lib";
    let home = options::current().java_home.to_string_lossy();
    let user_libraries = std::env::var("LD_LIBRARY_PATH")
        .map(|path| path + ":")
        .unwrap_or_default();
    let release = known::release::feature().to_string();
    let fixed = [
        ("java.home", &*home),
        ("java.class.path", ""),
        ("java.library.path", &(user_libraries + SYSTEM_LIBRARIES)),
        ("sun.boot.library.path", &format!("{home}/lib")),
        (
            "java.vm.specification.name",
            "Java Virtual Machine Specification",
        ),
        ("java.vm.specification.vendor", "Oracle Corporation"),
        ("java.vm.specification.version", &release),
        ("java.vm.name", "Jitra 64-Bit Server VM"),
        ("java.vm.vendor", "Jitra"),
        (
            "java.vm.version",
            &format!("{release}+jitra-{}", env!("CARGO_PKG_VERSION")),
        ),
        ("java.vm.info", "mixed mode"),
        ("sun.java.launcher", "SUN_STANDARD"),
        ("sun.management.compiler", "Jitra"),
        ("jdk.debug", "release"),
    ];
    let given = options::current()
        .properties
        .iter()
        .map(|(key, value)| (key.as_str(), value.as_str()));
    arrays::of_strings(
        thread,
        fixed.into_iter().chain(given).flat_map(<[&str; 2]>::from),
    )
}
