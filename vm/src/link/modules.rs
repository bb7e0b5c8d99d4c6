//! Defining modules, and access between them. Who reads and exports what stays in the library's tables.

use jitra_bytecode::Text;

use super::{hierarchy, loader_of};
use crate::heap::strings;
use crate::known;
use crate::memory::METADATA;
use crate::metadata::{BASE_MODULE, ClassRef, Package, Root};
use crate::object::{Handle, mirror, synthetic};
use crate::thread::Thread;
use crate::throw::Result;

/// Registers a named module's packages with its loader.
pub fn define(thread: &Thread, module: Handle, packages: Handle, has_location: bool) -> Result<()> {
    let loader = loader_of(module.reference(thread, &known::MODULE_LOADER));
    let name = module.required(thread, &known::MODULE_NAME)?;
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
    if name == BASE_MODULE {
        for class in hierarchy::all_classes().chain(synthetic::primitives()) {
            std::iter::successors(Some(class), |class| class.array.get()).for_each(mirror::place);
        }
    }
    Ok(())
}

/// Whether the module of `accessor` may use the public classes in the package of `target`.
pub(super) fn can_use(thread: &Thread, accessor: ClassRef, target: ClassRef) -> Result<bool> {
    let is_open_to_all = target.package().is_none_or(Package::is_exported_to_all);
    // The unnamed module reads every module, and every module reads the base one.
    let reads = accessor.package().is_none() || target.module_name() == Some(BASE_MODULE.into());
    if is_open_to_all && reads || accessor.is_in_same_module(target) {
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
