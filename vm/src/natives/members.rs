//! Listing the members of a class, and the parameters of a method.

use jitra_bytecode::{Attributes, Reader, Text};

use crate::memory::Meta;
use crate::metadata::{ClassRef, Traits};
use crate::object::Handle;
use crate::reflect::{
    ANNOTATIONS, attribute, field_of, method_of, optional_text, reflect_field, reflect_method,
    signature, type_mirror,
};
use crate::runtime::arrays;
use crate::thread::Thread;
use crate::throw::Result;
use crate::{heap, known, link};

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
