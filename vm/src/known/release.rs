//! Which release of the JDK is running, and each thing that the releases do differently.
//!
//! Nothing outside `known` compares release numbers.

use std::sync::LazyLock;
use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;

use crate::known;

/// The feature releases that the VM can boot.
pub const SUPPORTED: [u16; 3] = [17, 21, 25];
/// A class file's major version, less this, is the release that made it.
pub const MAJOR_VERSION_BASE: u16 = 44;

/// The library gives ids up to this one to the first thread.
const LAST_RESERVED_THREAD_ID: i64 = 3;

static FEATURE: AtomicU16 = AtomicU16::new(0);

/// Takes the release from the version of `java.lang.Object`, unless it is not supported.
pub fn select(class_version: u16) -> std::result::Result<(), u16> {
    let feature = class_version.saturating_sub(MAJOR_VERSION_BASE);
    FEATURE.store(feature, Relaxed);
    SUPPORTED.contains(&feature).then_some(()).ok_or(feature)
}

/// The feature release: 21 for 21.0.2.
#[inline]
pub fn feature() -> u16 {
    FEATURE.load(Relaxed)
}

/// The newest class files that this release takes.
pub fn class_version() -> u16 {
    feature() + MAJOR_VERSION_BASE
}

#[inline]
pub(super) fn since(release: u16) -> bool {
    feature() >= release
}

pub fn jni_version() -> i32 {
    match feature() {
        ..21 => 10 << 16,
        21..24 => 21 << 16,
        24.. => 24 << 16,
    }
}

/// The module and class of the program that compiles a source file in memory and runs it.
pub fn source_launcher(feature: u16) -> &'static str {
    match feature {
        ..22 => "jdk.compiler/com.sun.tools.javac.launcher.Main",
        22.. => "jdk.compiler/com.sun.tools.javac.launcher.SourceLauncher",
    }
}

/// The id that `Thread` counts up from.
pub fn first_thread_id() -> i64 {
    LAST_RESERVED_THREAD_ID + 1
}

/// Whether the name of a lambda's class has a number in it.
pub fn numbers_lambdas() -> bool {
    !since(21)
}

/// Whether a `StackWalker` fills its whole buffer and counts frames, and its frames hold flags
/// and no `MemberName`. Otherwise it asks for a batch, and is told where that ended.
pub fn has_lean_stack_walks() -> bool {
    since(25)
}

/// Whether `StringUTF16.compress` gives the index of the first wide char, and not zero. That
/// changed within a release, together with this method's arrival.
pub fn compress_finds_wide_char() -> bool {
    static FINDS: LazyLock<bool> = LazyLock::new(|| {
        let utf16 = known::STRING_UTF16.loaded();
        let mut methods = utf16.methods.iter();
        methods.any(|method| method.name() == "coderFromArrayLen")
    });
    *FINDS
}

/// Whether a `Thread` keeps its priority, status and the like in an object of their own.
#[inline]
pub fn threads_have_holders() -> bool {
    since(21)
}

/// Whether a `ThreadGroup` keeps a list of its threads.
#[inline]
pub fn groups_list_threads() -> bool {
    !since(21)
}

/// Whether a `Class` has fields for its modifiers and for being primitive.
#[inline]
pub fn mirrors_hold_modifiers() -> bool {
    since(25)
}

/// Whether `ClassLoader.findNative` is also told the method's class and name.
#[inline]
pub fn find_native_takes_the_method() -> bool {
    since(25)
}

/// Whether the library is told the pool index of what it links.
#[inline]
pub fn bootstraps_take_an_index() -> bool {
    !since(21)
}

/// Whether the capacity that JNI gives a direct buffer is a `long`.
#[inline]
pub fn direct_buffers_take_longs() -> bool {
    since(21)
}

/// Whether the launcher describes the `main` that it chose in two booleans.
#[inline]
pub fn launcher_has_main_flags() -> bool {
    since(25)
}

/// Whether the launcher can choose a `main` that is not static, or takes nothing.
#[inline]
pub fn launcher_has_main_type() -> bool {
    since(21)
}
