//! Modules, their packages and their image.

use jitra_bytecode::Text;

use super::builtin::nothing;
use crate::heap::strings;
use crate::link::{self, loader_of};
use crate::metadata::Loader;
use crate::object::{Handle, mirror};
use crate::runtime::{arrays, library};
use crate::thread::Thread;
use crate::throw::{ILLEGAL_ARGUMENT, Result};
use crate::{known, options};

natives! {
    "java/lang/Module" {
        "defineModule0" => define_module,
        "addExportsToAll0" => export_to_all,
        // Access checks ask the library about these.
        "addReads0" | "addExports0" | "addExportsToAllUnnamed0" => nothing,
    }
    "jdk/internal/loader/BootLoader" {
        "setBootLoaderUnnamedModule0" => |_: &Thread, module| mirror::set_boot_unnamed(module),
        "getSystemPackageNames" => boot_package_names,
        "getSystemPackageLocation" => boot_package_location,
    }
    "jdk/internal/jimage/NativeImageBuffer" {
        "getNativeMap" => image_buffer,
    }
}

fn define_module(
    thread: &Thread,
    module: Handle,
    is_open: bool,
    version: Option<Handle>,
    location: Option<Handle>,
    packages: Handle,
) -> Result<()> {
    module.set_reference(&known::MODULE_VERSION, version);
    link::modules::define(thread, module, packages, location.is_some())?;
    if is_open {
        packages
            .elements(thread)
            .flatten()
            .try_for_each(|package| export_to_all(thread, module, package))?;
    }
    Ok(())
}

fn export_to_all(thread: &Thread, module: Handle, name: Handle) -> Result<()> {
    let loader = loader_of(module.reference(thread, &known::MODULE_LOADER));
    let package = loader.packages.get(Text(&strings::internal_name(name)));
    package
        .ok_or_else(|| ILLEGAL_ARGUMENT.with("the package is not in the module"))?
        .export_to_all();
    Ok(())
}

/// The packages of the boot loader's loaded classes.
fn boot_packages() -> impl Iterator<Item = Text<'static>> {
    Loader::boot()
        .classes
        .iter()
        .map(|(name, _)| name.package())
        .filter(|&name| {
            Loader::boot()
                .packages
                .get(name)
                .is_some_and(|package| package.has_location)
        })
}

fn boot_package_names(thread: &Thread) -> Result<Handle> {
    let names: std::collections::BTreeSet<_> = boot_packages().collect();
    arrays::of_strings(thread, names.iter().map(Text::to_string))
}

fn boot_package_location(thread: &Thread, name: Handle) -> Result<Option<Handle>> {
    let name = strings::internal_name(name);
    let package = Loader::boot()
        .get()
        .packages
        .get(Text(&name))
        .filter(|_| boot_packages().any(|known| known.0 == name));
    package
        .map(|package| strings::new(thread, &format!("jrt:/{}", package.module_name)))
        .transpose()
}

/// Shares the VM's mapping of the module image with the library.
fn image_buffer(thread: &Thread, path: Handle) -> Result<Option<Handle>> {
    if options::current().java_home.join("lib/modules")
        != std::path::Path::new(&strings::to_rust(path))
    {
        return Ok(None);
    }
    let image = link::module_image().bytes;
    library::new_direct_buffer(thread, image.as_ptr() as i64, image.len() as i32).map(Some)
}
