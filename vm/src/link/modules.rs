//! Which module each class belongs to. Who reads and exports what stays in the library's tables.

use jitra_bytecode::Text;

use super::{hierarchy, loader_of, synthetic};
use crate::heap::{FieldOffset, Handle, Object, Root, RootCell, strings};
use crate::memory::{METADATA, saved};
use crate::metadata::{ClassRef, Loader, Package, Traits};
use crate::runtime::{Result, Value, known};
use crate::thread::Thread;

const BASE: &str = "java.base";

saved! {
    static BOOT_UNNAMED: RootCell;
}

fn is_base_defined() -> bool {
    Loader::boot().packages.get("java/lang".into()).is_some()
}

/// The boot loader's module that holds a package. Until modules exist, all are in the base one.
pub(super) fn boot_module_of(package: Text) -> Option<Text<'static>> {
    match Loader::boot().packages.get(package) {
        Some(package) => Some(package.module_name),
        None => (!is_base_defined()).then_some(BASE.into()),
    }
}

/// The class's package, if it is in a named module.
pub fn package_of(class: ClassRef) -> Option<&'static Package> {
    let class = class.innermost();
    let name = if class.is(Traits::PRIMITIVE) {
        "java/lang".into()
    } else {
        class.name.package()
    };
    class.loader.packages.get(name)
}

pub fn name_of(class: ClassRef) -> Option<Text<'static>> {
    let early = || (!is_base_defined()).then_some(BASE.into());
    package_of(class)
        .map(|package| package.module_name)
        .or_else(early)
}

pub(super) fn are_together(first: ClassRef, second: ClassRef) -> bool {
    let module = |class| package_of(class).map(|package| package.module);
    first.loader == second.loader && module(first) == module(second)
}

/// Tells a class's mirror its loader, its module and its modifiers.
pub(super) fn place(class: ClassRef) {
    let loader = class.loader.object.and_then(|root| root.slot().load());
    let module = match (package_of(class), loader) {
        (Some(package), _) => package.module.slot().load(),
        (None, Some(loader)) => loader.slot(known::LOADER_UNNAMED_MODULE.offset()).load(),
        (None, None) => BOOT_UNNAMED.object(),
    };
    let mirror = Object::mirror(class);
    mirror.slot(known::CLASS_LOADER.offset()).store(loader);
    mirror.slot(known::CLASS_MODULE.offset()).store(module);
    known::release::describe_in_mirror(class);
}

pub fn set_boot_unnamed(module: Handle) {
    BOOT_UNNAMED.set(module);
}

/// Registers a named module's packages with its loader.
pub fn define(thread: &Thread, module: Handle, packages: Handle, has_location: bool) -> Result<()> {
    let loader = loader_of(module.reference(thread, &known::MODULE_LOADER));
    let name = Value::from(module.reference(thread, &known::MODULE_NAME)).handle()?;
    let metadata = METADATA.of(loader.realm);
    let name = Text(metadata.copy(&strings::encode(name)));
    let root = Root::within(loader.realm, module);
    for package in packages.elements(thread).flatten() {
        let package = Text(metadata.copy(&strings::internal_name(package)));
        loader.packages.insert(
            loader.realm,
            package,
            Package::new(root, name, has_location),
        );
    }
    if name == BASE {
        for class in hierarchy::all_classes().chain(synthetic::primitives()) {
            std::iter::successors(Some(class), |class| class.array.get()).for_each(place);
        }
    }
    Ok(())
}

/// Whether the module of `accessor` may use the public classes in the package of `target`.
pub(super) fn can_use(thread: &Thread, accessor: ClassRef, target: ClassRef) -> Result<bool> {
    let is_open_to_all = package_of(target).is_none_or(Package::is_exported_to_all);
    // The unnamed module reads every module, and every module reads the base one.
    let reads = package_of(accessor).is_none() || name_of(target) == Some(BASE.into());
    if is_open_to_all && reads || are_together(accessor, target) {
        return Ok(true);
    }
    thread.scope(|| {
        let module = |class| {
            thread
                .mirror(class)
                .reference(thread, &known::CLASS_MODULE)
                .into()
        };
        let (from, to) = (module(accessor), module(target));
        let package = strings::new(thread, &target.name.package().dotted())?.into();
        Ok(known::MODULE_CAN_READ.call(thread, &[from, to])?.int() != 0
            && known::MODULE_IS_EXPORTED
                .call(thread, &[to, package, from])?
                .int()
                != 0)
    })
}
