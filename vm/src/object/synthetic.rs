//! Classes that have no class file: primitive types and arrays.

use std::convert::Infallible;
use std::sync::atomic::{AtomicU8, AtomicU32};

use jitra_bytecode::{BasicType, Text, access};
use parking_lot::Mutex;

use super::{Object, STATICS_OFFSET, mirror, size_of_type};
use crate::known;
use crate::memory::{METADATA, MetaCell, Realm, Span, saved};
use crate::metadata::{
    Class, ClassRef, DISPLAY_SIZE, FieldOffset, Loader, LoaderRef, PoolCache, Shape, State, Traits,
    next_selector,
};

saved! {
    /// By [`BasicType`], with `void` in the place of references.
    static PRIMITIVES: [MetaCell<Class>; 9];
}
static CREATING: Mutex<()> = Mutex::new(());

/// A class with no members or supertypes, and its mirror.
pub(crate) fn blank(
    this: ClassRef,
    name: Text<'static>,
    loader: LoaderRef,
    realm: Option<Realm>,
    mirror_size: u32,
) -> Class {
    let mirror = mirror::allocate(known::CLASS.if_loaded(), this, mirror_size as usize, realm);
    Class {
        display: [None; DISPLAY_SIZE],
        interface_table: Default::default(),
        mirror: mirror.address() as u32,
        instance_size: 0,
        element: None,
        cache: Default::default(),
        shape: Shape::Instance,
        state: AtomicU8::new(State::Initialized as u8),
        element_shift: 0,
        basic_type: BasicType::Reference,
        access: access::PUBLIC | access::FINAL | access::ABSTRACT,
        traits: Traits::TRUSTED,
        reference_offsets: Span::of(&[]),
        realm,
        depth: DISPLAY_SIZE as u32,
        selector: next_selector(),
        superclass: None,
        loader,
        fields_end: 0,
        mirror_size,
        static_reference_offsets: &[],
        vtable_length: 0,
        major_version: 0,
        array: MetaCell::empty(),
        nest_host: MetaCell::empty(),
        first_subclass: MetaCell::empty(),
        next_sibling: MetaCell::empty(),
        initializer: AtomicU32::new(0),
        this_index: 0,
        known_modifiers: AtomicU32::new(0),
        name,
        interfaces: &[],
        all_interfaces: &[],
        fields: &[],
        methods: &[],
        pool: jitra_bytecode::Pool::from_parts(&[], &[]),
        resolved: PoolCache::new(0, None),
        attributes: Default::default(),
    }
}

/// The class of a primitive type, or of `void` for `None`.
#[inline]
pub fn primitive(basic_type: Option<BasicType>) -> ClassRef {
    let cell = &PRIMITIVES[basic_type.unwrap_or(BasicType::Reference) as usize];
    cell.get()
        .unwrap_or_else(|| create_once(cell, || create_primitive(basic_type)))
}

/// The class of arrays of `element`.
#[inline]
pub fn array_of(element: ClassRef) -> ClassRef {
    element
        .array
        .get()
        .unwrap_or_else(|| create_once(&element.array, || create_array(element)))
}

/// The class of arrays of a primitive type.
#[inline]
pub fn primitive_array(element: BasicType) -> ClassRef {
    array_of(primitive(Some(element)))
}

/// The primitive types that have been made.
pub(crate) fn primitives() -> impl Iterator<Item = ClassRef> {
    PRIMITIVES.iter().filter_map(MetaCell::get)
}

#[cold]
fn create_once(cell: &MetaCell<Class>, create: impl FnOnce() -> ClassRef) -> ClassRef {
    let _creating = CREATING.lock();
    cell.get().unwrap_or_else(|| {
        let class = create();
        mirror::place(class);
        cell.fill(class)
    })
}

fn create_primitive(basic_type: Option<BasicType>) -> ClassRef {
    let name = Text(METADATA.copy(basic_type.map_or("void", BasicType::name).as_bytes()));
    let Ok(class) = METADATA.put_cyclic(0, |this| {
        Ok::<_, Infallible>(Class {
            // Nothing is stored as `void`, but it must not pass for a reference.
            basic_type: basic_type.unwrap_or(BasicType::Byte),
            traits: Traits::TRUSTED | Traits::PRIMITIVE,
            ..blank(this, name, Loader::boot(), None, STATICS_OFFSET as u32)
        })
    });
    class
}

fn create_array(element: ClassRef) -> ClassRef {
    let metadata = METADATA.of(element.realm);
    let object = known::OBJECT.loaded();
    let name = Text(metadata.copy(&[b"[", &element.descriptor()[..]].concat()));
    let interfaces = metadata.copy(&[known::CLONEABLE.loaded(), known::SERIALIZABLE.loaded()]);
    let Ok(class) = metadata.put_cyclic(size_of_val(object.vtable()), |this| {
        Ok::<_, Infallible>(Class {
            display: object.display,
            element: Some(element),
            shape: if element.is(Traits::PRIMITIVE) {
                Shape::PrimitiveArray
            } else {
                Shape::ReferenceArray
            },
            element_shift: size_of_type(element.basic_type).ilog2() as u8,
            access: element.access & access::PUBLIC | access::FINAL | access::ABSTRACT,
            superclass: Some(object),
            vtable_length: object.vtable_length,
            interfaces,
            all_interfaces: interfaces,
            ..blank(
                this,
                name,
                element.loader,
                element.realm,
                STATICS_OFFSET as u32,
            )
        })
    });
    class.inherit_vtable();
    Object::mirror(class)
        .slot(known::CLASS_COMPONENT.offset())
        .store(Some(Object::mirror(element)));
    class
}
