//! Classes, fields and methods of the JDK that are named in Rust and looked up at first use.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::release;
use crate::memory::MetaCell;
use crate::metadata::{Class, ClassRef, FieldOffset, Loader, Method, MethodRef};
use crate::os::fatal;
use crate::throw::{NO_SUCH_METHOD, Result};

/// A class of the boot loader.
pub struct KnownClass {
    pub name: &'static str,
    class: MetaCell<Class>,
}

impl KnownClass {
    pub const fn new(name: &'static str) -> Self {
        Self {
            name,
            class: MetaCell::empty(),
        }
    }

    #[inline]
    pub fn if_loaded(&self) -> Option<ClassRef> {
        let find = || Loader::boot().classes.get(self.name.into());
        self.class
            .get()
            .or_else(|| find().map(|&class| self.class.fill(class)))
    }

    /// For a class that boot loads, or that has an instance.
    #[inline]
    pub fn loaded(&self) -> ClassRef {
        self.if_loaded()
            .unwrap_or_else(|| panic!("{} is not loaded", self.name))
    }

    /// Whether `class` is this one or a subtype.
    pub fn includes(&self, class: ClassRef) -> bool {
        self.if_loaded()
            .is_some_and(|known| class.is_subtype_of(known))
    }
}

/// A field of a class that is loaded by the time that the field is used.
pub struct KnownField {
    class: &'static KnownClass,
    name: &'static str,
    /// A release, and the field's class and name from then on.
    later: Option<(u16, &'static KnownClass, &'static str)>,
    offset: AtomicUsize,
}

impl KnownField {
    pub const fn new(class: &'static KnownClass, name: &'static str) -> Self {
        Self {
            class,
            name,
            later: None,
            offset: AtomicUsize::new(0),
        }
    }

    pub const fn since(
        mut self,
        release: u16,
        class: &'static KnownClass,
        name: &'static str,
    ) -> Self {
        self.later = Some((release, class, name));
        self
    }

    #[cold]
    fn find(&self) -> usize {
        let (class, name) = match self.later {
            Some((first, class, name)) if release::since(first) => (class, name),
            _ => (self.class, self.name),
        };
        let Some(field) = class.loaded().declared_field(name.into()) else {
            fatal(format_args!(
                "this JDK's {} has no field {name}",
                class.name
            ));
        };
        self.offset.store(field.offset(), Ordering::Relaxed);
        field.offset()
    }
}

impl FieldOffset for &KnownField {
    #[inline]
    fn offset(self) -> usize {
        match self.offset.load(Ordering::Relaxed) {
            0 => self.find(),
            offset => offset,
        }
    }
}

/// A field that the VM adds to a class, to point to metadata. Java code cannot see it.
pub struct InjectedField<T>(pub KnownField, PhantomData<fn() -> T>);

impl<T> InjectedField<T> {
    pub(super) const fn new(class: &'static KnownClass, name: &'static str) -> Self {
        Self(KnownField::new(class, name), PhantomData)
    }
}

/// A method or a constructor.
pub struct KnownMethod {
    pub class: &'static KnownClass,
    name: &'static str,
    descriptor: &'static str,
    /// A release, and the method's descriptor from then on.
    later: Option<(u16, &'static str)>,
    method: MetaCell<Method>,
}

impl KnownMethod {
    pub const fn new(
        class: &'static KnownClass,
        name: &'static str,
        descriptor: &'static str,
    ) -> Self {
        Self {
            class,
            name,
            descriptor,
            later: None,
            method: MetaCell::empty(),
        }
    }

    pub const fn since(mut self, release: u16, descriptor: &'static str) -> Self {
        self.later = Some((release, descriptor));
        self
    }

    /// The method, once its class has been loaded.
    pub fn find(&self) -> Result<MethodRef> {
        if let Some(method) = self.method.get() {
            return Ok(method);
        }
        let (class, name) = (self.class.loaded(), self.name);
        let descriptor = match self.later {
            Some((first, descriptor)) if release::since(first) => descriptor,
            _ => self.descriptor,
        };
        let method = class.declared_method(name.into(), descriptor.into());
        let missing = || NO_SUCH_METHOD.with(format_args!("{class}.{name}{descriptor}"));
        Ok(self.method.fill(method.ok_or_else(missing)?))
    }
}
