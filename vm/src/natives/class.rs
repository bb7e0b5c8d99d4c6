//! What `java.lang.Class` tells of a class as a whole.

use jitra_bytecode::{BasicType, Reader};

use super::builtin::nothing;
use crate::heap::{self, strings};
use crate::known;
use crate::link::access::{declaring_class, nest_host, unless_linkage_error};
use crate::link::resolve;
use crate::metadata::{ClassRef, Traits};
use crate::object::{Handle, primitive};
use crate::reflect::{optional_bytes, optional_text};
use crate::runtime::{arrays, backtrace};
use crate::thread::Thread;
use crate::throw::{CLASS_NOT_FOUND, Result};

natives! {
    "java/lang/Class" {
        "registerNatives" => nothing,
        "isInstance" => |_: &Thread, this, object: Option<Handle>| {
            object.is_some_and(|object| object.is_instance_of(this))
        },
        "isAssignableFrom" => |_: &Thread, this, other: ClassRef| other.is_subtype_of(this),
        "isInterface" => |_: &Thread, this: ClassRef| this.is_interface(),
        "isArray" => |_: &Thread, this: ClassRef| this.is_array(),
        "isPrimitive" => |_: &Thread, this: ClassRef| this.is(Traits::PRIMITIVE),
        "isHidden" => |_: &Thread, this: ClassRef| this.is(Traits::HIDDEN),
        "isRecord0" => |_: &Thread, this: ClassRef| this.is(Traits::RECORD),
        "initClassName" => backtrace::class_name,
        "getSuperclass" => |_: &Thread, this: ClassRef| {
            this.superclass.filter(|_| !this.is_interface())
        },
        "getInterfaces0" => |thread: &Thread, this: ClassRef| {
            arrays::of_mirrors(thread, this.interfaces.iter().copied())
        },
        "getModifiers" => |_: &Thread, this: ClassRef| i32::from(this.modifiers()),
        "getClassAccessFlagsRaw0" => |_: &Thread, this: ClassRef| i32::from(this.access),
        "getClassFileVersion0" => class_file_version,
        "getSigners" => signers,
        "setSigners" => |_: &Thread, this: Handle, signers: Option<Handle>| {
            this.set_reference(&known::CLASS_SIGNERS, signers);
        },
        "getProtectionDomain0" => |thread: &Thread, this: ClassRef| {
            thread.mirror(this.innermost()).reference(thread, &known::CLASS_DOMAIN)
        },
        "getPrimitiveClass" => primitive_class,
        "getEnclosingMethod0" => enclosing_method,
        "getDeclaringClass0" => declaring_class,
        "getDeclaredClasses0" => declared_classes,
        "getSimpleBinaryName0" => simple_name,
        "getGenericSignature0" => |thread: &Thread, this: ClassRef| {
            optional_text(thread, this.text_attribute(this.attributes, "Signature"))
        },
        "getRawAnnotations" => |thread: &Thread, this: ClassRef| {
            optional_bytes(thread, this.attribute("RuntimeVisibleAnnotations"))
        },
        "getRawTypeAnnotations" => |thread: &Thread, this: ClassRef| {
            optional_bytes(thread, this.attribute("RuntimeVisibleTypeAnnotations"))
        },
        "getNestHost0" => nest_host,
        "getNestMembers0" => nest_members,
        "getPermittedSubclasses0" => permitted_subclasses,
    }
    "jdk/internal/reflect/Reflection" {
        "getClassAccessFlags" => |_: &Thread, class: ClassRef| i32::from(class.access),
        "areNestMates" => |thread: &Thread, first, second| -> Result<bool> {
            Ok(nest_host(thread, first)? == nest_host(thread, second)?)
        },
    }
}

/// The minor version, above the major one.
fn class_file_version(_: &Thread, this: ClassRef) -> i32 {
    const PREVIEW: u32 = 0xffff << 16;
    if this.is(Traits::PRIMITIVE) {
        return known::release::class_version().into();
    }
    (this.major_version | (u32::from(this.is(Traits::PREVIEW)) * PREVIEW)) as i32
}

fn signers(thread: &Thread, this: Handle) -> Result<Option<Handle>> {
    let signers = this.reference(thread, &known::CLASS_SIGNERS);
    signers
        .map(|signers| heap::clone_object(thread, signers))
        .transpose()
}

fn primitive_class(_: &Thread, name: Handle) -> Result<ClassRef> {
    let name = strings::to_rust(name);
    match BasicType::PRIMITIVES
        .into_iter()
        .find(|primitive| primitive.name() == name)
    {
        None if name != "void" => Err(CLASS_NOT_FOUND.with(name)),
        found => Ok(primitive(found)),
    }
}

/// The class, and the method's name and descriptor if there is a method.
fn enclosing_method(thread: &Thread, this: ClassRef) -> Result<Option<Handle>> {
    let Some(mut attribute) = this.attribute("EnclosingMethod").map(Reader::new) else {
        return Ok(None);
    };
    let class = thread.mirror(resolve::class(thread, this, attribute.u16()?)?);
    let (name, descriptor) = this.pool.name_and_type(attribute.u16()?).ok().unzip();
    let parts = [
        Some(class),
        optional_text(thread, name)?,
        optional_text(thread, descriptor)?,
    ];
    arrays::build(thread, known::OBJECT.loaded(), parts, Ok).map(Some)
}

fn declared_classes(thread: &Thread, this: ClassRef) -> Result<Handle> {
    let members = this
        .nestings()
        .filter(|row| this.pool.class_name(row.outer) == Ok(this.name));
    let classes: Vec<_> = members
        .map(|row| resolve::class(thread, this, row.inner))
        .collect::<Result<_>>()?;
    arrays::of_mirrors(thread, classes)
}

fn simple_name(thread: &Thread, this: ClassRef) -> Result<Option<Handle>> {
    optional_text(
        thread,
        this.nesting_of(&this)
            .and_then(|row| this.pool.utf8(row.simple_name).ok()),
    )
}

/// The classes that an attribute lists, without those that fail to load.
fn listed_classes(thread: &Thread, owner: ClassRef, attribute: &str) -> Result<Vec<ClassRef>> {
    let mut classes = Vec::new();
    for [index] in owner.attributes.rows(&owner.pool, attribute) {
        match resolve::class(thread, owner, index) {
            Ok(class) => classes.push(class),
            Err(throw) => unless_linkage_error(thread, throw)?,
        }
    }
    Ok(classes)
}

fn nest_members(thread: &Thread, this: ClassRef) -> Result<Handle> {
    let host = nest_host(thread, this)?;
    let mut members = vec![host];
    for member in listed_classes(thread, host, "NestMembers")? {
        members.extend((nest_host(thread, member)? == host).then_some(member));
    }
    arrays::of_mirrors(thread, members)
}

fn permitted_subclasses(thread: &Thread, this: ClassRef) -> Result<Option<Handle>> {
    let permitted = this
        .attribute("PermittedSubclasses")
        .map(|_| listed_classes(thread, this, "PermittedSubclasses"));
    permitted
        .map(|classes| arrays::of_mirrors(thread, classes?))
        .transpose()
}
