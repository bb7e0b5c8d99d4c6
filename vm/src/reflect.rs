//! The reflective objects for fields, methods and constructors, which natives and JNI share.

use jitra_bytecode::{Attributes, Text, access};

use crate::heap::{self, strings};
use crate::known::{self, KnownField};
use crate::link::{self, class_of_descriptor, resolve};
use crate::memory::Meta;
use crate::metadata::{ClassRef, FieldRef, MethodRef, Shape};
use crate::object::Handle;
use crate::runtime::arrays;
use crate::thread::{Thread, Value};
use crate::throw::{ILLEGAL_ACCESS_EXCEPTION, INSTANTIATION_EXCEPTION, Result};

/// The access flags that reflection and method handles report.
pub const FIELD_MODIFIERS: u16 = 0x50df;
pub const METHOD_MODIFIERS: u16 = 0x1dff;
pub const ANNOTATIONS: &str = "RuntimeVisibleAnnotations";

/// The class and slot that a reflective object names.
fn position(
    thread: &Thread,
    member: Handle,
    class: &KnownField,
    slot: &KnownField,
) -> (ClassRef, usize) {
    let class = member
        .reference(thread, class)
        .expect("a member has a class");
    (class.mirrored(), member.get::<u32>(slot) as usize)
}

/// The field behind a `Field`.
pub fn field_of(thread: &Thread, field: Handle) -> FieldRef {
    let (class, slot) = position(thread, field, &known::FIELD_CLASS, &known::FIELD_SLOT);
    Meta::of(&class.get().fields[slot])
}

/// The method behind a `Method` or a `Constructor`.
pub fn method_of(thread: &Thread, executable: Handle) -> MethodRef {
    let (class, slot) = if known::REFLECT_METHOD.includes(executable.class()) {
        position(
            thread,
            executable,
            &known::METHOD_CLASS,
            &known::METHOD_SLOT,
        )
    } else {
        position(
            thread,
            executable,
            &known::CONSTRUCTOR_CLASS,
            &known::CONSTRUCTOR_SLOT,
        )
    };
    Meta::of(&class.get().methods[slot])
}

pub fn optional_text(thread: &Thread, text: Option<Text>) -> Result<Option<Handle>> {
    text.map(|text| strings::intern_text(thread, text))
        .transpose()
}

pub fn optional_bytes(thread: &Thread, bytes: Option<&[u8]>) -> Result<Option<Handle>> {
    bytes
        .map(|bytes| heap::new_primitives(thread, bytes))
        .transpose()
}

pub fn attribute(
    thread: &Thread,
    class: ClassRef,
    attributes: Attributes<'static>,
    name: &str,
) -> Result<Option<Handle>> {
    optional_bytes(thread, attributes.get(&class.pool, name))
}

pub fn signature(
    thread: &Thread,
    class: ClassRef,
    attributes: Attributes<'static>,
) -> Result<Option<Handle>> {
    optional_text(thread, class.text_attribute(attributes, "Signature"))
}

pub fn type_mirror(thread: &Thread, class: ClassRef, descriptor: Text) -> Result<Handle> {
    class_of_descriptor(thread, class.loader, descriptor).map(|class| thread.mirror(class))
}

pub fn reflect_field(thread: &Thread, field: FieldRef) -> Result<Handle> {
    let class = field.class;
    known::NEW_FIELD.construct(
        thread,
        &[
            thread.mirror(class).into(),
            strings::intern_text(thread, field.name())?.into(),
            type_mirror(thread, class, field.descriptor())?.into(),
            i32::from(field.access & FIELD_MODIFIERS).into(),
            field.is_trusted_final().into(),
            i32::from(field.slot).into(),
            signature(thread, class, field.attributes())?.into(),
            attribute(thread, class, field.attributes(), ANNOTATIONS)?.into(),
        ],
    )
}

/// A `Method` or a `Constructor`.
pub fn reflect_method(thread: &Thread, method: MethodRef) -> Result<Handle> {
    let (class, attributes) = (method.class, method.attributes());
    let class_class = known::CLASS.loaded();
    let parameters = arrays::build(
        thread,
        class_class,
        method.signature().parameters(),
        |descriptor| type_mirror(thread, class, descriptor),
    )?;
    let exceptions = arrays::build(
        thread,
        class_class,
        attributes.rows(&class.pool, "Exceptions"),
        |[index]| resolve::class(thread, class, index).map(|class| thread.mirror(class)),
    )?;
    let common: [Value; 6] = [
        exceptions.into(),
        i32::from(method.access & METHOD_MODIFIERS).into(),
        i32::from(method.slot).into(),
        signature(thread, class, attributes)?.into(),
        attribute(thread, class, attributes, ANNOTATIONS)?.into(),
        attribute(
            thread,
            class,
            attributes,
            "RuntimeVisibleParameterAnnotations",
        )?
        .into(),
    ];
    let holder = thread.mirror(class).into();
    if method.is_constructor() {
        return known::NEW_CONSTRUCTOR.construct(
            thread,
            &[&[holder, parameters.into()], &common[..]].concat(),
        );
    }
    let name = strings::intern_text(thread, method.name())?.into();
    let result = type_mirror(thread, class, method.signature().result)?.into();
    let default = attribute(thread, class, attributes, "AnnotationDefault")?.into();
    known::NEW_METHOD.construct(
        thread,
        &[
            &[holder, name, parameters.into(), result],
            &common[..],
            &[default],
        ]
        .concat(),
    )
}

/// An instance on which no constructor has run.
pub fn allocate_instance(thread: &Thread, class: ClassRef) -> Result<Handle> {
    if class.has(access::ABSTRACT | access::INTERFACE) {
        return Err(INSTANTIATION_EXCEPTION.with(class));
    }
    if class.shape == Shape::Mirror {
        return Err(ILLEGAL_ACCESS_EXCEPTION.with(class));
    }
    link::initialize(thread, class)?;
    heap::new_instance(thread, class)
}
