//! The reflective objects for fields, methods, constructors and record components.

use jitra_bytecode::{Attributes, Reader, Text};

use super::class::{optional_bytes, optional_text};
use crate::heap::{self, Handle, strings};
use crate::link::{self, class_of_descriptor, resolve};
use crate::memory::Meta;
use crate::metadata::{ClassRef, FieldRef, MethodRef, Traits};
use crate::runtime::known::{self, KnownField};
use crate::runtime::{Result, Value, arrays};
use crate::thread::Thread;

/// The access flags that reflection and method handles report.
pub(super) const FIELD_MODIFIERS: u16 = 0x50df;
pub(super) const METHOD_MODIFIERS: u16 = 0x1dff;
const ANNOTATIONS: &str = "RuntimeVisibleAnnotations";
const TYPE_ANNOTATIONS: &str = "RuntimeVisibleTypeAnnotations";

natives! {
    "java/lang/Class" {
        "getDeclaredFields0" => declared_fields,
        "getDeclaredMethods0" => declared_methods::<false>,
        "getDeclaredConstructors0" => declared_methods::<true>,
        "getRecordComponents0" => record_components,
    }
    "java/lang/reflect/Executable" {
        "getParameters0" => parameters,
        "getTypeAnnotationBytes0" => |thread: &Thread, this| {
            let method = method_of(thread, this);
            attribute(thread, method.class, method.attributes(), TYPE_ANNOTATIONS)
        },
    }
    "java/lang/reflect/Field" {
        "getTypeAnnotationBytes0" => |thread: &Thread, this| {
            let field = field_of(thread, this);
            attribute(thread, field.class, field.attributes(), TYPE_ANNOTATIONS)
        },
    }
}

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

fn attribute(
    thread: &Thread,
    class: ClassRef,
    attributes: Attributes<'static>,
    name: &str,
) -> Result<Option<Handle>> {
    optional_bytes(thread, attributes.get(&class.pool, name))
}

fn signature(
    thread: &Thread,
    class: ClassRef,
    attributes: Attributes<'static>,
) -> Result<Option<Handle>> {
    optional_text(thread, class.text_attribute(attributes, "Signature"))
}

fn type_mirror(thread: &Thread, class: ClassRef, descriptor: Text) -> Result<Handle> {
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

fn is_listed(access: u16, only_public: bool) -> bool {
    !only_public || access & jitra_bytecode::access::PUBLIC != 0
}

fn declared_fields(thread: &Thread, this: ClassRef, only_public: bool) -> Result<Handle> {
    link::link(thread, this)?;
    let fields = this
        .get()
        .fields
        .iter()
        .filter(|field| field.injected == 0 && is_listed(field.access, only_public));
    arrays::build(
        thread,
        known::REFLECT_FIELD.load(thread)?,
        fields,
        |field| reflect_field(thread, Meta::of(field)),
    )
}

fn declared_methods<const CONSTRUCTORS: bool>(
    thread: &Thread,
    this: ClassRef,
    only_public: bool,
) -> Result<Handle> {
    link::link(thread, this)?;
    let methods = this.get().methods.iter().filter(|method| {
        method.is_constructor() == CONSTRUCTORS
            && (CONSTRUCTORS || !method.name().0.starts_with(b"<"))
            && is_listed(method.access, only_public)
    });
    let class = if CONSTRUCTORS {
        &known::REFLECT_CONSTRUCTOR
    } else {
        &known::REFLECT_METHOD
    };
    arrays::build(thread, class.load(thread)?, methods, |method| {
        reflect_method(thread, Meta::of(method))
    })
}

fn parameters(thread: &Thread, this: Handle) -> Result<Option<Handle>> {
    let method = method_of(thread, this);
    let pool = &method.class.get().pool;
    let Some(mut table) = method
        .attributes()
        .get(pool, "MethodParameters")
        .map(Reader::new)
    else {
        return Ok(None);
    };
    let parameters = arrays::build(
        thread,
        known::PARAMETER.load(thread)?,
        0..table.u8()?.into(),
        |index: i32| {
            let name = optional_text(thread, pool.utf8(table.u16()?).ok())?;
            known::NEW_PARAMETER.construct(
                thread,
                &[
                    name.into(),
                    i32::from(table.u16()?).into(),
                    this.into(),
                    index.into(),
                ],
            )
        },
    );
    parameters.map(Some)
}

fn record_components(thread: &Thread, this: ClassRef) -> Result<Option<Handle>> {
    let Some(mut table) = this
        .attribute("Record")
        .filter(|_| this.is(Traits::RECORD))
        .map(Reader::new)
    else {
        return Ok(None);
    };
    let class = known::COMPONENT.initialized(thread)?;
    let components = arrays::build(thread, class, 0..table.u16()?, |_| {
        let (name, descriptor) = (this.pool.utf8(table.u16()?)?, this.pool.utf8(table.u16()?)?);
        let attributes = Attributes::parse(&mut table)?;
        let accessor = this.declared_method(name, Text(&[b"()", descriptor.0].concat()));
        let parts = [
            (&known::COMPONENT_CLASS, Some(thread.mirror(this))),
            (&known::COMPONENT_NAME, optional_text(thread, Some(name))?),
            (
                &known::COMPONENT_TYPE,
                Some(type_mirror(thread, this, descriptor)?),
            ),
            (
                &known::COMPONENT_ACCESSOR,
                accessor
                    .map(|accessor| reflect_method(thread, accessor))
                    .transpose()?,
            ),
            (
                &known::COMPONENT_SIGNATURE,
                signature(thread, this, attributes)?,
            ),
            (
                &known::COMPONENT_ANNOTATIONS,
                attribute(thread, this, attributes, ANNOTATIONS)?,
            ),
            (
                &known::COMPONENT_TYPE_ANNOTATIONS,
                attribute(thread, this, attributes, TYPE_ANNOTATIONS)?,
            ),
        ];
        let component = heap::new_instance(thread, class)?;
        parts
            .into_iter()
            .for_each(|(field, value)| component.set_reference(field, value));
        Ok(component)
    });
    components.map(Some)
}
