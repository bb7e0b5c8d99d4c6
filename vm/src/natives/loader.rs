//! Finding and defining classes.

use jitra_bytecode::Text;

use super::builtin::{Argument, Unused, nothing};
use super::raw_memory::Location;
use crate::heap::strings;
use crate::known;
use crate::link::{self, Definition, Hidden, loader_of};
use crate::metadata::{ClassRef, Loader};
use crate::object::Handle;
use crate::thread::{Frame, Thread};
use crate::throw::{ARRAY_INDEX, CLASS_NOT_FOUND, Result};

// The flags of `Lookup.defineClass`.
const STRONG: i32 = 4;
const NESTMATE: i32 = 1;
const HIDDEN: i32 = 2;

natives! {
    "java/lang/Class" {
        "forName0" => for_name,
    }
    "java/lang/ClassLoader" {
        "registerNatives" => nothing,
        "defineClass0" => define_for_lookup,
        "defineClass1" | "defineClass2" => define,
        "findBootstrapClass" => find_boot_class,
        "findLoadedClass0" => find_loaded,
    }
    "jdk/internal/misc/Unsafe" {
        "defineClass0" => |thread: &Thread, _: Unused, name, bytes, loader, domain| {
            define(thread, loader, name, bytes, domain, None)
        },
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
