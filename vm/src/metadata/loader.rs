//! Class loaders and their packages.

use std::sync::atomic::{AtomicBool, Ordering};

use jitra_bytecode::Text;

use super::{ClassRef, Root};
use crate::memory::{METADATA, Meta, MetaCell, NameTable, Realm, saved};

pub type LoaderRef = Meta<Loader>;

saved! {
    static BOOT: MetaCell<Loader>;
}

/// Whose loader it is, most trusted first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u32)]
pub enum LoaderKind {
    Boot,
    Platform,
    Application,
    /// It holds one generated reflection accessor.
    Accessor,
    Custom,
}

/// The VM's side of a class loader.
#[repr(C)]
pub struct Loader {
    /// The `ClassLoader`. The boot loader has none.
    pub object: Option<Root>,
    pub kind: LoaderKind,
    /// That of its classes, unless they stay for good.
    pub realm: Option<Realm>,
    /// Every class that it has defined or been asked for, hidden classes and arrays aside.
    pub classes: NameTable<ClassRef>,
    /// The packages of its named modules, with slashes.
    pub packages: NameTable<Package>,
}

/// A package of a named module.
#[repr(C)]
pub struct Package {
    /// The `java.lang.Module`.
    pub module: Root,
    exported_to_all: AtomicBool,
    /// A module that the library makes up, for proxies say, comes from nowhere.
    pub has_location: bool,
    pub module_name: Text<'static>,
}

impl Loader {
    pub fn create(object: Option<Root>, kind: LoaderKind, realm: Option<Realm>) -> LoaderRef {
        METADATA.of(realm).put(Self {
            object,
            kind,
            realm,
            classes: NameTable::default(),
            packages: NameTable::default(),
        })
    }

    pub fn boot() -> LoaderRef {
        BOOT.get_or_fill(|| Self::create(None, LoaderKind::Boot, None))
    }

    pub fn is_boot(&self) -> bool {
        self.object.is_none()
    }

    /// Whether its classes come from the JDK.
    pub fn is_privileged(&self) -> bool {
        self.kind <= LoaderKind::Platform
    }

    /// Whether it is one of the JDK's three, whose delegation is known.
    pub fn is_built_in(&self) -> bool {
        self.kind <= LoaderKind::Application
    }
}

impl Package {
    pub fn new(module: Root, module_name: Text<'static>, has_location: bool) -> Self {
        Self {
            has_location,
            module,
            exported_to_all: AtomicBool::new(false),
            module_name,
        }
    }

    pub fn is_exported_to_all(&self) -> bool {
        self.exported_to_all.load(Ordering::Relaxed)
    }

    pub fn export_to_all(&self) {
        self.exported_to_all.store(true, Ordering::Relaxed);
    }
}
