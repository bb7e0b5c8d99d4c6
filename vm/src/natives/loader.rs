//! Class loaders and modules.

use jitra_bytecode::{BasicType, Text};

use super::builtin::{Argument, Unused, nothing};
use super::raw_memory::Location;
use super::system::string_array;
use crate::heap::{self, strings};
use crate::link::{self, Definition, Hidden, loader_of, modules};
use crate::metadata::{ClassRef, Loader};
use crate::object::{Handle, mirror, primitive_array};
use crate::runtime::library;
use crate::thread::{Frame, Thread};
use crate::throw::{ARRAY_INDEX, CLASS_NOT_FOUND, ILLEGAL_ARGUMENT, Result};
use crate::{known, options};

// The flags of `Lookup.defineClass`.
const STRONG: i32 = 4;
const NESTMATE: i32 = 1;
const HIDDEN: i32 = 2;

natives! {
    "java/lang/Class" {
        "forName0" => for_name,
        "desiredAssertionStatus0" => wants_assertions,
    }
    "java/lang/ClassLoader" {
        "registerNatives" => nothing,
        "defineClass0" => define_for_lookup,
        "defineClass1" | "defineClass2" => define,
        "findBootstrapClass" => find_boot_class,
        "findLoadedClass0" => find_loaded,
        "retrieveDirectives" => assertion_directives,
    }
    "jdk/internal/misc/Unsafe" {
        "defineClass0" => |thread: &Thread, _: Unused, name, bytes, loader, domain| {
            define(thread, loader, name, bytes, domain, None)
        },
    }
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

/// Three arguments: a `byte[]` or a direct buffer, an offset and a length.
struct ClassBytes(Vec<u8>);

impl Argument for ClassBytes {
    const SLOTS: usize = 3;

    fn read(frame: Frame, slot: usize) -> Result<Self> {
        let holder = Handle::read(frame, slot)?;
        let [start, length] = [1, 2].map(|next| frame.local(slot + next) as u32 as usize);
        if !holder.class().is_array() {
            let address: i64 = holder.get(&known::BUFFER_ADDRESS);
            return Ok(Self(Location::native(address + start as i64).bytes(length)));
        }
        let bytes = holder
            .with_elements(|bytes: &mut [u8]| bytes.get(start..start + length).map(<[u8]>::to_vec));
        bytes.map(Self).ok_or_else(|| ARRAY_INDEX.bare())
    }
}

fn for_name(
    thread: &Thread,
    name: Handle,
    initializes: bool,
    loader: Option<Handle>,
) -> Result<ClassRef> {
    let internal = strings::internal_name(name);
    if strings::encode(name).contains(&b'/') {
        return Err(CLASS_NOT_FOUND.with(strings::to_rust(name)));
    }
    let class = link::find(thread, loader_of(loader), Text(&internal))?;
    let class = class.ok_or_else(|| CLASS_NOT_FOUND.with(Text(&internal)))?;
    if initializes {
        link::initialize(thread, class)?;
    }
    Ok(class)
}

fn find_boot_class(thread: &Thread, name: Option<Handle>) -> Result<Option<ClassRef>> {
    name.map_or(Ok(None), |name| {
        link::find(thread, Loader::boot(), Text(&strings::internal_name(name)))
    })
}

fn find_loaded(_: &Thread, loader: Handle, name: Option<Handle>) -> Option<ClassRef> {
    loader_of(Some(loader))
        .classes
        .get(Text(&strings::internal_name(name?)))
        .copied()
}

fn define(
    thread: &Thread,
    loader: Option<Handle>,
    name: Option<Handle>,
    bytes: ClassBytes,
    protection_domain: Option<Handle>,
    source: Option<Handle>,
) -> Result<ClassRef> {
    let name = name.map(strings::internal_name);
    let source = source.map_or_else(|| "__JVM_DefineClass__".to_owned(), strings::to_rust);
    let mut definition = Definition::new(loader_of(loader), name.as_deref().map(Text));
    definition.is_from_jdk |= definition.loader.is_built_in() && source.starts_with("jrt:/");
    link::define(
        thread,
        &bytes.0,
        &Definition {
            protection_domain,
            source: Some(source),
            ..definition
        },
    )
}

/// The last three arguments of `defineClass0`.
struct LookupOptions {
    initializes: bool,
    flags: i32,
    class_data: Option<Handle>,
}

impl Argument for LookupOptions {
    const SLOTS: usize = 3;

    fn read(frame: Frame, slot: usize) -> Result<Self> {
        let (initializes, flags) = (bool::read(frame, slot)?, i32::read(frame, slot + 1)?);
        Ok(Self {
            initializes,
            flags,
            class_data: frame.local_handle(slot + 2),
        })
    }
}

fn define_for_lookup(
    thread: &Thread,
    _: Unused,
    lookup: ClassRef,
    name: Option<Handle>,
    bytes: ClassBytes,
    protection_domain: Option<Handle>,
    LookupOptions {
        initializes,
        flags,
        class_data,
    }: LookupOptions,
) -> Result<ClassRef> {
    let name = name.map(strings::internal_name);
    let nest_host = (flags & NESTMATE != 0)
        .then(|| link::access::nest_host(thread, lookup))
        .transpose()?;
    let lifetime = match flags & STRONG {
        0 => link::Lifetime::Own,
        _ => link::Lifetime::Shared(lookup.loader.realm),
    };
    let definition = Definition {
        protection_domain,
        source: Some(lookup.java_name()),
        is_from_jdk: lookup.loader.is_boot(),
        hidden: (flags & HIDDEN != 0).then_some(Hidden {
            nest_host,
            lifetime,
        }),
        ..Definition::new(lookup.loader, name.as_deref().map(Text))
    };
    let class = link::define(thread, &bytes.0, &definition)?;
    thread
        .mirror(class)
        .set_reference(&known::CLASS_DATA, class_data);
    let prepare = if initializes {
        link::initialize
    } else {
        link::link
    };
    prepare(thread, class).map(|()| class)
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
    modules::define(thread, module, packages, location.is_some())?;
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
    string_array(thread, names.iter().map(Text::to_string))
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

/// The package that a rule such as `com.acme...` names.
fn package_rule(rule: &str) -> Option<&str> {
    rule.strip_suffix("...")
}

fn last_rule(matches: impl Fn(&str) -> bool) -> Option<bool> {
    options::current()
        .assertions
        .iter()
        .rfind(|(rule, _)| matches(rule))
        .map(|&(_, is_on)| is_on)
}

fn user_default() -> bool {
    last_rule(str::is_empty).unwrap_or(false)
}

/// The last rule for the class decides, else that for its nearest package, else the default.
fn wants_assertions(_: &Thread, class: ClassRef) -> bool {
    let name = class.java_name();
    let mut packages = name
        .rmatch_indices('.')
        .map(|(end, _)| &name[..end])
        .chain((!name.contains('.')).then_some(""));
    last_rule(|rule| rule == name)
        .or_else(|| {
            packages.find_map(|package| last_rule(|rule| package_rule(rule) == Some(package)))
        })
        .unwrap_or_else(|| {
            if class.loader.is_boot() {
                options::current().system_assertions
            } else {
                user_default()
            }
        })
}

fn assertion_directives(thread: &Thread) -> Result<Handle> {
    let directives = heap::new_instance(thread, known::ASSERTIONS.initialized(thread)?)?;
    let rules = options::current()
        .assertions
        .iter()
        .filter(|(rule, _)| !rule.is_empty());
    let (packages, classes): (Vec<_>, Vec<_>) =
        rules.partition(|(rule, _)| package_rule(rule).is_some());
    let lists = [
        (
            classes,
            &known::ASSERTION_CLASSES,
            &known::ASSERTION_CLASS_FLAGS,
        ),
        (
            packages,
            &known::ASSERTION_PACKAGES,
            &known::ASSERTION_PACKAGE_FLAGS,
        ),
    ];
    for (rules, names_field, flags_field) in lists {
        let names = rules
            .iter()
            .map(|(rule, _)| package_rule(rule).unwrap_or(rule));
        directives.set_reference(names_field, string_array(thread, names)?);
        let flags = heap::new_array(thread, primitive_array(BasicType::Boolean), rules.len())?;
        flags.with_elements(|flags: &mut [u8]| {
            flags
                .iter_mut()
                .zip(&rules)
                .for_each(|(flag, rule)| *flag = rule.1.into())
        });
        directives.set_reference(flags_field, flags);
    }
    directives.set(&known::ASSERTION_DEFAULT, u8::from(user_default()));
    Ok(directives)
}
