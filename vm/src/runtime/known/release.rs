//! Which release of the JDK is running, and each thing that the releases do differently.
//!
//! Nothing outside `known` compares release numbers.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use crate::heap::{self, FieldOffset, Handle, Object, strings};
use crate::metadata::{ClassRef, MethodRef, Traits};
use crate::runtime::{Result, Value, known};
use crate::thread::Thread;

/// The feature releases that the VM can boot.
pub const SUPPORTED: [u16; 3] = [17, 21, 25];
/// A class file's major version, less this, is the release that made it.
pub const MAJOR_VERSION_BASE: u16 = 44;

const MAX_PRIORITY: i32 = 10;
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

/// The object that holds a `java.lang.Thread`'s priority, status, group, stack size and daemon flag.
#[inline]
pub fn thread_fields(java_thread: Object) -> Object {
    if !since(21) {
        return java_thread;
    }
    let holder = java_thread.slot(known::THREAD_HOLDER.offset()).load();
    holder.expect("a thread that an OS thread runs has its fields")
}

/// A `java.lang.Thread` that can be the current one while its own constructor runs.
pub fn blank_thread(thread: &Thread) -> Result<Handle> {
    let object = heap::new_instance(thread, known::THREAD.initialized(thread)?)?;
    if since(21) {
        let holder = heap::new_instance(thread, known::THREAD_FIELDS.initialized(thread)?)?;
        object.set_reference(&known::THREAD_HOLDER, holder);
    }
    Ok(object)
}

/// The id that `Thread` counts up from.
pub fn first_thread_id() -> i64 {
    LAST_RESERVED_THREAD_ID + 1
}

pub fn new_group(thread: &Thread, parent: Handle, name: Handle) -> Result<Handle> {
    let (parent, name) = (parent.into(), name.into());
    let arguments: &[Value] = match since(21) {
        true => &[parent, name, MAX_PRIORITY.into(), false.into()],
        false => &[None.into(), parent, name],
    };
    known::NEW_GROUP.construct(thread, arguments)
}

/// Adds the current thread to its group's list, or removes it. Later groups keep no list.
pub fn set_listed_in_group(thread: &Thread, is_listed: bool) -> Result<()> {
    if since(21) {
        return Ok(());
    }
    let object = Value::from(thread.java_thread()).handle()?;
    let group = object.reference(thread, &known::THREAD_GROUP_OF);
    let change = match is_listed {
        true => &known::GROUP_ADD,
        false => &known::GROUP_REMOVE,
    };
    change
        .call(thread, &[group.into(), object.into()])
        .map(drop)
}

/// Tells a mirror what later releases read from its fields and earlier ones ask the VM.
pub fn describe_in_mirror(class: ClassRef) {
    if since(25) {
        let mirror = Object::mirror(class);
        let is_primitive = u8::from(class.is(Traits::PRIMITIVE));
        mirror.set(known::CLASS_MODIFIERS.offset(), class.modifiers());
        mirror.set(known::CLASS_IS_PRIMITIVE.offset(), is_primitive);
    }
}

/// The address of a native method's function in its loader's libraries, or zero.
pub fn find_native(thread: &Thread, method: MethodRef, symbol: &str) -> Result<usize> {
    let loader = method.class.loader.object;
    let loader = loader.and_then(|root| root.get(thread)).into();
    let symbol = strings::new(thread, symbol)?.into();
    let arguments: &[Value] = if since(25) {
        let name = strings::from_text(thread, method.name())?.into();
        &[loader, thread.mirror(method.class).into(), symbol, name]
    } else {
        &[loader, symbol]
    };
    Ok(known::FIND_NATIVE.call(thread, arguments)?.bits() as usize)
}

/// The arguments with which the library runs a bootstrap method. `rest` is the method, a name, a
/// type and the static arguments.
pub fn bootstrap_arguments(caller: Handle, pool_index: u16, rest: [Value; 4]) -> Vec<Value> {
    let index = (!since(21)).then_some(i32::from(pool_index).into());
    [caller.into()]
        .into_iter()
        .chain(index)
        .chain(rest)
        .collect()
}

/// Whether the name of a lambda's class has a number in it.
pub fn numbers_lambdas() -> bool {
    !since(21)
}

pub fn new_direct_buffer(thread: &Thread, address: i64, capacity: i32) -> Result<Handle> {
    let capacity = match since(21) {
        true => i64::from(capacity).into(),
        false => capacity.into(),
    };
    known::NEW_DIRECT_BUFFER.construct(thread, &[address.into(), capacity])
}

/// The form of a program's `main`.
pub struct MainMethod {
    pub is_static: bool,
    pub takes_arguments: bool,
}

/// The `main` that the library's launcher has just chosen.
pub fn main_method(thread: &Thread) -> MainMethod {
    const TAKES_NOTHING: i32 = 1;
    const HAS_RECEIVER: i32 = 2;
    let launcher = thread.mirror(known::LAUNCHER.loaded());
    if since(25) {
        return MainMethod {
            is_static: launcher.get::<u8>(&known::MAIN_IS_STATIC) != 0,
            takes_arguments: launcher.get::<u8>(&known::MAIN_TAKES_NOTHING) == 0,
        };
    }
    let form: i32 = match since(21) {
        true => launcher.get(&known::MAIN_FORM),
        false => 0,
    };
    MainMethod {
        is_static: form & HAS_RECEIVER == 0,
        takes_arguments: form & TAKES_NOTHING == 0,
    }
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
