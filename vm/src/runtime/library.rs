//! Calls into the class library, those whose form depends on the release included.

use super::{call_selected, construct, upcalls};
use crate::heap::{self, strings};
use crate::known::{self, KnownClass, KnownMethod, release};
use crate::metadata::{ClassRef, Loader, MethodRef};
use crate::object::Handle;
use crate::thread::{Thread, Value};
use crate::throw::Result;

const MAX_PRIORITY: i32 = 10;

impl KnownClass {
    pub fn load(&self, thread: &Thread) -> Result<ClassRef> {
        self.if_loaded().map_or_else(
            || upcalls::load(thread, Loader::boot(), self.name.into()),
            Ok,
        )
    }

    pub fn initialized(&self, thread: &Thread) -> Result<ClassRef> {
        let class = self.load(thread)?;
        upcalls::initialize(thread, class).map(|()| class)
    }
}

impl KnownMethod {
    pub fn resolve(&self, thread: &Thread) -> Result<MethodRef> {
        self.class.load(thread)?;
        self.find()
    }

    /// A receiver comes first, and selects the method.
    pub fn call(&self, thread: &Thread, arguments: &[Value]) -> Result<Value> {
        call_selected(thread, self.resolve(thread)?, arguments)
    }

    pub fn construct(&self, thread: &Thread, arguments: &[Value]) -> Result<Handle> {
        construct(thread, self.resolve(thread)?, arguments)
    }
}

/// A `java.lang.Thread` that can be the current one while its own constructor runs.
pub fn blank_thread(thread: &Thread) -> Result<Handle> {
    let object = heap::new_instance(thread, known::THREAD.initialized(thread)?)?;
    if release::threads_have_holders() {
        let holder = heap::new_instance(thread, known::THREAD_FIELDS.initialized(thread)?)?;
        object.set_reference(&known::THREAD_HOLDER, holder);
    }
    Ok(object)
}

pub fn new_group(thread: &Thread, parent: Handle, name: Handle) -> Result<Handle> {
    let (parent, name) = (parent.into(), name.into());
    let arguments: &[Value] = match release::groups_list_threads() {
        true => &[None.into(), parent, name],
        false => &[parent, name, MAX_PRIORITY.into(), false.into()],
    };
    known::NEW_GROUP.construct(thread, arguments)
}

/// Adds the current thread to its group's list, or removes it. Later groups keep no list.
pub fn set_listed_in_group(thread: &Thread, is_listed: bool) -> Result<()> {
    if !release::groups_list_threads() {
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

/// The address of a native method's function in its loader's libraries, or zero.
pub fn find_native(thread: &Thread, method: MethodRef, symbol: &str) -> Result<usize> {
    let loader = method.class.loader.object;
    let loader = loader.and_then(|root| root.get(thread)).into();
    let symbol = strings::new(thread, symbol)?.into();
    let arguments: &[Value] = if release::find_native_takes_the_method() {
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
    let index = release::bootstraps_take_an_index().then_some(i32::from(pool_index).into());
    [caller.into()]
        .into_iter()
        .chain(index)
        .chain(rest)
        .collect()
}

pub fn new_direct_buffer(thread: &Thread, address: i64, capacity: i32) -> Result<Handle> {
    let capacity = match release::direct_buffers_take_longs() {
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
    if release::launcher_has_main_flags() {
        return MainMethod {
            is_static: launcher.get::<u8>(&known::MAIN_IS_STATIC) != 0,
            takes_arguments: launcher.get::<u8>(&known::MAIN_TAKES_NOTHING) == 0,
        };
    }
    let form: i32 = match release::launcher_has_main_type() {
        true => launcher.get(&known::MAIN_FORM),
        false => 0,
    };
    MainMethod {
        is_static: form & HAS_RECEIVER == 0,
        takes_arguments: form & TAKES_NOTHING == 0,
    }
}
