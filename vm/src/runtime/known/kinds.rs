//! Classes, fields and methods of the JDK that are named in Rust and looked up at first use.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::release;
use crate::error::fatal;
use crate::heap::{FieldOffset, Handle};
use crate::link;
use crate::memory::MetaCell;
use crate::metadata::{Class, ClassRef, Loader, Method, MethodRef};
use crate::runtime::exceptions::NO_SUCH_METHOD;
use crate::runtime::{Result, Value, call_selected, construct};
use crate::thread::Thread;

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

    pub fn load(&self, thread: &Thread) -> Result<ClassRef> {
        self.if_loaded()
            .map_or_else(|| link::load(thread, Loader::boot(), self.name.into()), Ok)
    }

    pub fn initialized(&self, thread: &Thread) -> Result<ClassRef> {
        let class = self.load(thread)?;
        link::initialize(thread, class).map(|()| class)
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

/// A method or a constructor.
pub struct KnownMethod {
    class: &'static KnownClass,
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

    pub fn resolve(&self, thread: &Thread) -> Result<MethodRef> {
        if let Some(method) = self.method.get() {
            return Ok(method);
        }
        let name = self.name;
        let descriptor = match self.later {
            Some((first, descriptor)) if release::since(first) => descriptor,
            _ => self.descriptor,
        };
        let class = self.class.load(thread)?;
        let method = class.declared_method(name.into(), descriptor.into());
        let missing = || NO_SUCH_METHOD.with(format_args!("{class}.{name}{descriptor}"));
        Ok(self.method.fill(method.ok_or_else(missing)?))
    }

    /// A receiver comes first, and selects the method.
    pub fn call(&self, thread: &Thread, arguments: &[Value]) -> Result<Value> {
        call_selected(thread, self.resolve(thread)?, arguments)
    }

    pub fn construct(&self, thread: &Thread, arguments: &[Value]) -> Result<Handle> {
        construct(thread, self.resolve(thread)?, arguments)
    }
}
