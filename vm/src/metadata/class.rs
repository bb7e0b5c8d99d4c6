//! Classes, interfaces, arrays and primitive types.

use std::fmt;
use std::sync::atomic::{AtomicU8, AtomicU32, Ordering};

use jitra_bytecode::{Attributes, BasicType, Pool, Text, access};

use super::{Field, FieldRef, LoaderRef, Method, MethodRef, PoolCache, SelectorCache, Wanted};
use crate::memory::{Meta, MetaCell, Realm, Span};

pub type ClassRef = Meta<Class>;

/// How many superclasses a class lists in place.
pub const DISPLAY_SIZE: usize = 8;
const INTERFACE_SLOTS: usize = 8;

/// How the collector sizes and scans an instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Shape {
    Instance,
    /// A `java.lang.Class`, followed by the static fields of the class that it stands for.
    Mirror,
    SoftReference,
    WeakReference,
    FinalReference,
    PhantomReference,
    ReferenceArray,
    PrimitiveArray,
}

/// How far a class has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub enum State {
    Loaded,
    /// Verified.
    Linked,
    Initializing,
    Failed,
    Initialized,
}

bitflags::bitflags! {
    /// Facts about a class that its access flags don't give.
    #[derive(Clone, Copy, Debug)]
    #[repr(transparent)]
    pub struct Traits: u16 {
        const PRIMITIVE = 1;
        const HIDDEN = 1 << 1;
        /// It overrides `finalize`, so the runtime must allocate its instances.
        const FINALIZABLE = 1 << 2;
        /// The JDK made it, so it is not verified.
        const TRUSTED = 1 << 3;
        /// A generated reflection accessor, which no access check applies to.
        const ACCESSOR = 1 << 4;
        const RECORD = 1 << 5;
        /// `ClassLoader` or a subclass.
        const LOADER = 1 << 7;
        /// Its class file uses preview features.
        const PREVIEW = 1 << 6;
    }
}

/// A type. Its vtable of `vtable_length` [`MethodRef`]s follows it in memory.
#[repr(C)]
pub struct Class {
    /// Its superclass at each depth, itself included. An array's only entry is `Object`.
    pub display: [Option<ClassRef>; DISPLAY_SIZE],
    /// Those of its interfaces that found their [`Class::interface_slot`] free.
    pub interface_table: [Option<ClassRef>; INTERFACE_SLOTS],
    /// The address of its `java.lang.Class`.
    pub mirror: u32,
    /// In bytes, a multiple of 8.
    pub instance_size: u32,
    /// An array's component type.
    pub element: Option<ClassRef>,
    pub cache: SelectorCache,
    pub shape: Shape,
    /// A [`State`].
    pub state: AtomicU8,
    /// The log of the size of an array's elements.
    pub element_shift: u8,
    /// How a field of this type is stored.
    pub basic_type: BasicType,
    pub access: u16,
    pub traits: Traits,
    /// The offset of each reference in an instance.
    pub reference_offsets: Span<u32>,
    /// What it is unloaded with, unless it stays for good.
    pub realm: Option<Realm>,
    /// Its place in the display of its subclasses, or [`DISPLAY_SIZE`] if subtype tests against
    /// it go through the selector cache.
    pub depth: u32,
    pub selector: u32,
    pub superclass: Option<ClassRef>,
    pub loader: LoaderRef,
    /// Where the last instance field ends, before rounding.
    pub fields_end: u32,
    /// The size of its mirror, static fields included.
    pub mirror_size: u32,
    /// The offset in its mirror of each static reference.
    pub static_reference_offsets: &'static [u32],
    pub vtable_length: u32,
    pub major_version: u32,
    pub array: MetaCell<Class>,
    pub nest_host: MetaCell<Class>,
    /// The head of the list of its direct subclasses, which `next_sibling` links.
    pub first_subclass: MetaCell<Class>,
    pub next_sibling: MetaCell<Class>,
    /// The id of the thread that is initializing it.
    pub initializer: AtomicU32,
    /// The pool index that names this class.
    pub this_index: u32,
    /// [`ClassRef::modifiers`] and one bit more, once that has been asked for.
    pub known_modifiers: AtomicU32,
    /// With slashes; an array's is its descriptor.
    pub name: Text<'static>,
    pub interfaces: &'static [ClassRef],
    /// Every interface that it implements or extends, however indirectly.
    pub all_interfaces: &'static [ClassRef],
    pub fields: &'static [Field],
    pub methods: &'static [Method],
    pub pool: Pool<'static>,
    pub resolved: PoolCache,
    pub attributes: Attributes<'static>,
}

impl Class {
    /// Where the interface tables of its subtypes may have this interface.
    pub fn interface_slot(&self) -> usize {
        self.selector as usize / 8 % INTERFACE_SLOTS
    }

    /// The interface table for a class with these interfaces. Earlier ones win their slots.
    pub fn table_of(interfaces: &[ClassRef]) -> [Option<ClassRef>; INTERFACE_SLOTS] {
        std::array::from_fn(|slot| {
            interfaces
                .iter()
                .copied()
                .find(|interface| interface.interface_slot() == slot)
        })
    }

    /// Where the vtable starts, from the class's address.
    pub const VTABLE_OFFSET: usize = size_of::<Class>();

    #[inline]
    pub fn state(&self) -> State {
        use State::*;
        let states = [Loaded, Linked, Initializing, Failed, Initialized];
        states[usize::from(self.state.load(Ordering::Acquire))]
    }

    pub fn set_state(&self, state: State) {
        self.state.store(state as u8, Ordering::Release);
    }

    #[inline]
    pub fn is_initialized(&self) -> bool {
        self.state.load(Ordering::Acquire) == State::Initialized as u8
    }

    #[inline]
    pub fn has(&self, flags: u16) -> bool {
        self.access & flags != 0
    }

    #[inline]
    pub fn is(&self, traits: Traits) -> bool {
        self.traits.intersects(traits)
    }

    /// Whether its class file has this major version or a later one.
    pub fn is_since(&self, version: u16) -> bool {
        self.major_version >= version.into()
    }

    #[inline]
    pub fn is_interface(&self) -> bool {
        self.has(access::INTERFACE)
    }

    #[inline]
    pub fn is_array(&self) -> bool {
        self.element.is_some()
    }

    /// Whether `new` may make one. Only the VM makes a `java.lang.Class`.
    #[inline]
    pub fn is_instantiable(&self) -> bool {
        !self.has(access::ABSTRACT | access::INTERFACE) && self.shape != Shape::Mirror
    }

    /// Whether this interface is initialized along with the classes that implement it.
    pub fn has_default_methods(&self) -> bool {
        let mut methods = self.methods.iter();
        methods.any(|method| !method.has(access::ABSTRACT | access::STATIC))
    }

    /// The name that `Class.getName` gives.
    pub fn java_name(&self) -> String {
        Text(&self.encoded_java_name()).to_string()
    }

    /// [`Class::java_name`] in modified UTF-8, which loses nothing.
    pub fn encoded_java_name(&self) -> Vec<u8> {
        let swapped = self.name.0.iter().map(|&byte| match byte {
            b'/' => b'.',
            // Only a hidden class's name has a dot, before its suffix.
            b'.' => b'/',
            _ => byte,
        });
        swapped.collect()
    }

    pub fn descriptor(&self) -> Vec<u8> {
        match self.basic_type {
            _ if self.is_array() => self.name.0.to_vec(),
            BasicType::Reference => [b"L", self.name.0, b";"].concat(),
            _ if self.name == "void" => b"V".to_vec(),
            primitive => vec![primitive.letter()],
        }
    }

    pub fn is_in_same_package(&self, other: &Class) -> bool {
        self.loader == other.loader && self.name.package() == other.name.package()
    }

    pub fn attribute(&self, name: &str) -> Option<&'static [u8]> {
        self.attributes.get(&self.pool, name)
    }

    /// The text that an attribute such as `SourceFile` names.
    pub fn text_attribute(
        &self,
        attributes: Attributes<'static>,
        name: &str,
    ) -> Option<Text<'static>> {
        self.pool.utf8(attributes.index(&self.pool, name)?).ok()
    }

    pub fn source_file(&self) -> Option<Text<'static>> {
        self.text_attribute(self.attributes, "SourceFile")
    }

    pub fn declared_method(&self, name: Text, descriptor: Text) -> Option<MethodRef> {
        self.declared(&Wanted::new(name, descriptor))
    }

    pub fn declared(&self, wanted: &Wanted) -> Option<MethodRef> {
        let mut methods = self.methods.iter();
        methods
            .find(|method| method.identity.is(wanted))
            .map(Meta::of)
    }

    pub fn declared_field(&self, name: Text) -> Option<FieldRef> {
        self.fields
            .iter()
            .find(|field| field.name() == name)
            .map(Meta::of)
    }
}

impl ClassRef {
    #[inline]
    pub fn vtable(self) -> &'static [MetaCell<Method>] {
        let start = (self.address() as usize + Class::VTABLE_OFFSET) as *const _;
        // SAFETY: every class is allocated with this many zeroed cells after it.
        unsafe { std::slice::from_raw_parts(start, self.vtable_length as usize) }
    }

    /// Copies the superclass's vtable.
    pub fn inherit_vtable(self) {
        let inherited = self.superclass.map(Self::vtable).unwrap_or_default();
        let methods = inherited.iter().filter_map(MetaCell::get);
        for (entry, method) in self.vtable().iter().zip(methods) {
            entry.set(method);
        }
    }

    /// The method that its instances run for an interface's, if that has been asked before.
    #[inline]
    pub fn cached_target(self, method: MethodRef) -> Option<MethodRef> {
        let target = self.cache.get(method.index, method.address())?;
        // SAFETY: a method's key is only ever stored with a method.
        unsafe { MethodRef::from_address(target) }
    }

    pub fn cache_target(self, method: MethodRef, target: MethodRef) {
        self.cache
            .put(self.realm, method.index, method.address(), target.address());
    }

    /// This class, then each of its superclasses.
    pub fn ancestry(self) -> impl Iterator<Item = ClassRef> + Clone {
        std::iter::successors(Some(self), |class| class.superclass)
    }

    pub fn subclasses(self) -> impl Iterator<Item = ClassRef> {
        std::iter::successors(self.first_subclass.get(), |class| class.next_sibling.get())
    }

    /// The element type of an array of any depth, or this class.
    pub fn innermost(self) -> ClassRef {
        let components = std::iter::successors(Some(self), |class| class.element);
        components.last().unwrap_or(self)
    }

    /// Whether an instance of this type can be assigned to `target`. Fills the selector cache.
    #[inline]
    pub fn is_subtype_of(self, target: ClassRef) -> bool {
        if let Some(&ancestor) = self.display.get(target.depth as usize) {
            return ancestor == Some(target);
        }
        match self.cache.get(target.selector, target.address()) {
            Some(answer) => answer != 0,
            None => self.search_supertypes(target),
        }
    }

    fn search_supertypes(self, target: ClassRef) -> bool {
        let answer = match (self.element, target.element) {
            _ if self == target => true,
            (Some(element), Some(target)) => element.is_subtype_of(target),
            _ if target.is_interface() => self.all_interfaces.contains(&target),
            _ => self.ancestry().any(|ancestor| ancestor == target),
        };
        self.cache
            .put(self.realm, target.selector, target.address(), answer.into());
        answer
    }
}

impl fmt::Display for Class {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.java_name())
    }
}
