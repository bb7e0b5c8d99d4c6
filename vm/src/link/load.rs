//! Finding the class that a name means to a loader.

use jitra_bytecode::{BasicType, MAX_DIMENSIONS, Text};

use super::{Definition, constraints, define, hierarchy, module_image};
use crate::heap::strings;
use crate::known;
use crate::metadata::{ClassRef, Loader, LoaderKind, LoaderRef, Root};
use crate::object::{CLASS_OFFSET, Handle, Object, array_of, mirror, primitive};
use crate::phase::Phase;
use crate::thread::Thread;
use crate::throw::{CLASS_NOT_FOUND, NO_CLASS_DEF_FOUND, Result, Throw};

/// Loads the classes that everything else is made of.
pub fn load_core_classes(thread: &Thread) -> Result<()> {
    let class_class = known::CLASS.load(thread)?;
    // `Class` and its supertypes got their mirrors before there was a class for those.
    for class in hierarchy::all_classes() {
        Object::mirror(class).set(CLASS_OFFSET, class_class.address());
        mirror::describe(class);
    }
    for class in [
        &known::CLONEABLE,
        &known::STRING,
        &known::LOADER,
        &known::THROWABLE,
    ] {
        class.load(thread)?;
    }
    array_of(known::OBJECT.loaded());
    // The collector fills gaps with these, and cannot make a class.
    array_of(primitive(Some(BasicType::Long)));
    Ok(())
}

/// The VM's side of a `ClassLoader`, or of the boot loader for null.
pub fn loader_of(object: Option<Handle>) -> LoaderRef {
    static CREATING: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
    let Some(object) = object else {
        return Loader::boot();
    };
    let _creating = CREATING.lock();
    if let Some(loader) = object.object().injected(&known::LOADER_DATA) {
        return loader;
    }
    let class = object.class();
    let kind = match class.name {
        _ if !class.loader.is_boot() => LoaderKind::Custom,
        name if name == known::PLATFORM_LOADER_NAME => LoaderKind::Platform,
        name if name == known::APPLICATION_LOADER_NAME => LoaderKind::Application,
        name if name == known::ACCESSOR_LOADER_NAME => LoaderKind::Accessor,
        _ => LoaderKind::Custom,
    };
    let fresh = (kind > LoaderKind::Application)
        .then(define::fresh_realm)
        .flatten();
    let realm = fresh.as_ref().map(|fresh| fresh.0);
    let loader = Loader::create(Some(Root::within(realm, object)), kind, realm);
    object.object().inject(&known::LOADER_DATA, loader);
    loader
}

/// The class with this name, as resolution needs it: a missing one is a `NoClassDefFoundError`.
pub fn load(thread: &Thread, loader: LoaderRef, name: Text) -> Result<ClassRef> {
    match find(thread, loader, name) {
        Ok(Some(class)) => Ok(class),
        Ok(None) => Err(NO_CLASS_DEF_FOUND.with(name)),
        Err(throw) => Err(thread.scope(|| match throw.catch(thread) {
            Ok(cause) if CLASS_NOT_FOUND.matches(cause) => {
                NO_CLASS_DEF_FOUND.with(name).caused_by(thread, cause)
            }
            other => Throw::either(thread, other),
        })),
    }
}

/// The class that a field descriptor or `V` names.
pub fn class_of_descriptor(
    thread: &Thread,
    loader: LoaderRef,
    descriptor: Text,
) -> Result<ClassRef> {
    match descriptor.0 {
        [b'L', name @ .., b';'] => load(thread, loader, Text(name)),
        [b'[', ..] => load(thread, loader, descriptor),
        b"V" => Ok(primitive(None)),
        _ => Ok(primitive(Some(BasicType::of(descriptor)))),
    }
}

/// The class or array class with this name. What the loader throws is passed on.
pub fn find(thread: &Thread, loader: LoaderRef, name: Text) -> Result<Option<ClassRef>> {
    let dimensions = name.dimensions();
    let element = match &name.0[dimensions..] {
        _ if dimensions == 0 => return find_class(thread, loader, name),
        _ if dimensions > MAX_DIMENSIONS => None,
        [b'L', name @ .., b';'] => find_class(thread, loader, Text(name))?,
        &[letter] => BasicType::PRIMITIVES
            .into_iter()
            .find(|known| known.letter() == letter)
            .map(|known| primitive(Some(known))),
        _ => None,
    };
    Ok(element.map(|element| (0..dimensions).fold(element, |class, _| array_of(class))))
}

fn find_class(thread: &Thread, loader: LoaderRef, name: Text) -> Result<Option<ClassRef>> {
    if let Some(&class) = loader.classes.get(name) {
        return Ok(Some(class));
    }
    let boot = Loader::boot();
    // The JDK's loaders would only hand these to the boot loader, at the cost of running Java.
    let is_boot_class =
        loader.is_boot() || loader.is_built_in() && boot.packages.get(name.package()).is_some();
    let loaded = boot.classes.get(name).copied().filter(|_| is_boot_class);
    if loaded.is_some() || thread.is_quiet() {
        return Ok(loaded);
    }
    if is_boot_class && let Some(class) = define_from_image(thread, name)? {
        return Ok(Some(class));
    }
    let Some(object) = loader.object else {
        return Ok(None);
    };
    let class = thread.scope(|| {
        let dotted: Vec<u8> = name
            .0
            .iter()
            .map(|&byte| if byte == b'/' { b'.' } else { byte })
            .collect();
        let arguments = [
            object.get(thread).into(),
            strings::from_text(thread, Text(&dotted))?.into(),
        ];
        known::LOAD_CLASS
            .call(thread, &arguments)
            .map(|class| class.reference().map(Handle::mirrored))
    })?;
    let class = class.filter(|class| class.name == name);
    class
        .map(|class| constraints::record(thread, loader, class))
        .transpose()
}

fn define_from_image(thread: &Thread, name: Text) -> Result<Option<ClassRef>> {
    let _phase = Phase::Loading.enter();
    let module = Loader::boot_module_of(name.package());
    let Some(bytes) = module.and_then(|module| module_image().class(module, name)) else {
        return Ok(None);
    };
    let definition = Definition {
        is_from_jdk: true,
        ..Definition::new(Loader::boot(), Some(name))
    };
    thread
        .scope(|| define::define(thread, &bytes, &definition))
        .map(Some)
}
