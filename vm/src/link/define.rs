//! Making a class from the bytes of a class file.

use std::io::Write;

use jitra_bytecode::{ClassFile, Text};
use parking_lot::Mutex;

use super::build::build;
use super::hierarchy::{self, Supertypes};
use super::{constraints, unload, upcalls, verify, vtable};
use crate::memory::{CLASS_FILES, FreshRealm, Realm};
use crate::metadata::{ClassRef, LoaderKind, LoaderRef};
use crate::object::{Handle, mirror};
use crate::phase::Phase;
use crate::runtime::faults;
use crate::thread::Thread;
use crate::throw::{CLASS_FORMAT, LINKAGE, NO_CLASS_DEF_FOUND, Result, SECURITY};
use crate::{known, options};

/// Held while a class joins the hierarchy, which may stop the world to discard compiled code.
static PUBLISHING: Mutex<()> = Mutex::new(());

/// All about a class that its bytes don't say.
pub struct Definition<'a> {
    pub loader: LoaderRef,
    /// The name that the class must have, or that a hidden class's is made from.
    pub name: Option<Text<'a>>,
    pub protection_domain: Option<Handle>,
    /// Where the bytes came from, for `-verbose:class`.
    pub source: Option<String>,
    /// Whether the JDK shipped or generated the bytes, so that they need no checks.
    pub is_from_jdk: bool,
    pub hidden: Option<Hidden>,
}

/// What a hidden class is defined with.
pub struct Hidden {
    pub nest_host: Option<ClassRef>,
    pub lifetime: Lifetime,
}

/// How long a hidden class stays loaded.
#[derive(Clone, Copy)]
pub enum Lifetime {
    /// As long as this realm does, or for good.
    Shared(Option<Realm>),
    /// While it is in use.
    Own,
}

impl<'a> Definition<'a> {
    pub fn new(loader: LoaderRef, name: Option<Text<'a>>) -> Self {
        let is_from_jdk = loader.kind == LoaderKind::Accessor;
        Self {
            loader,
            name,
            protection_domain: None,
            source: None,
            is_from_jdk,
            hidden: None,
        }
    }
}

/// Checks a class file, and defines its class from a copy.
pub fn define(thread: &Thread, bytes: &[u8], definition: &Definition) -> Result<ClassRef> {
    let _phase = Phase::Loading.enter();
    if !definition.is_from_jdk {
        verify::check_format(bytes, definition.name)?;
    }
    let fresh;
    let realm = match definition.hidden.as_ref().map(|hidden| hidden.lifetime) {
        None => definition.loader.realm,
        Some(Lifetime::Shared(realm)) => realm,
        Some(Lifetime::Own) => {
            fresh = fresh_realm();
            fresh.as_ref().map(|fresh| fresh.0)
        }
    };
    if realm.is_some() {
        unload::if_due(thread);
    }
    let file = ClassFile::parse(CLASS_FILES.of(realm).copy(bytes))?;
    check_name(&file, definition)?;
    let supertypes = Supertypes::load(thread, &file, definition)?;
    let class = build(file, definition, &supertypes, realm)?;
    if known::CLASS.if_loaded().is_some() {
        mirror::place(class);
        thread
            .mirror(class)
            .set_reference(&known::CLASS_DOMAIN, definition.protection_domain);
    }
    if !definition.is_from_jdk {
        hierarchy::check_supertypes(thread, class)?;
        vtable::check_final_methods(class)?;
    }
    publish(thread, class, definition)
}

/// A realm, unless what is defined now is to stay in an image.
pub(super) fn fresh_realm() -> Option<FreshRealm> {
    (!options::current().builds_image).then(FreshRealm::create)
}

fn check_name(file: &ClassFile, definition: &Definition) -> Result<()> {
    let name = file.name;
    if let Some(wanted) = definition
        .name
        .filter(|&wanted| wanted != name && definition.hidden.is_none())
    {
        return Err(NO_CLASS_DEF_FOUND.with(format_args!("{wanted} (wrong name: {name})")));
    }
    if name.0.starts_with(b"java/") && !definition.loader.is_privileged() {
        return Err(SECURITY.with(format_args!(
            "Prohibited package name: {}",
            name.package().dotted()
        )));
    }
    if file.super_name.is_none() && name != known::OBJECT.name {
        return Err(CLASS_FORMAT.with(format_args!(
            "Invalid superclass index 0 in class file {name}"
        )));
    }
    Ok(())
}

fn publish(thread: &Thread, class: ClassRef, definition: &Definition) -> Result<ClassRef> {
    let publishing = thread.lock(&PUBLISHING);
    let is_named = definition.hidden.is_none();
    if is_named && let Some(&existing) = class.loader.classes.get(class.name) {
        // Threads may race to load a class from the JDK's image.
        if class.loader.is_boot() && definition.source.is_none() {
            return Ok(existing);
        }
        let loader = faults::loader_name(thread, class.loader);
        let sort = if class.is_interface() {
            "interface"
        } else {
            "class"
        };
        return Err(LINKAGE.with(format_args!(
            "loader {loader} attempted duplicate {sort} definition for {class}."
        )));
    }
    hierarchy::insert(class);
    upcalls::class_loaded(thread, class);
    if is_named {
        constraints::record(thread, class.loader, class)?;
    }
    drop(publishing);
    if options::current().verbose_class {
        let image = || format!("jrt:/{}", class.module_name().unwrap_or_default());
        let source = definition.source.clone().unwrap_or_else(image);
        let _ = writeln!(
            std::io::stdout(),
            "[info][class,load] {class} source: {source}"
        );
    }
    Ok(class)
}
