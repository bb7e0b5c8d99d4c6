//! `MethodHandleNatives`: resolving `MemberName`s, which the VM's linkers then follow.

use std::sync::atomic::{Ordering, fence};

use jitra_bytecode::handle::{
    GET_FIELD, GET_STATIC, INVOKE_INTERFACE, INVOKE_SPECIAL, INVOKE_STATIC, INVOKE_VIRTUAL,
};
use jitra_bytecode::{BasicType, Text};

use super::builtin::{nothing, unsupported};
use crate::heap::strings;
use crate::known::{self, KnownField};
use crate::link::{self, polymorphic, resolve};
use crate::metadata::{ClassRef, Dispatch, FieldRef, Hint, MethodRef};
use crate::object::Handle;
use crate::reflect::{FIELD_MODIFIERS, METHOD_MODIFIERS, field_of, method_of};
use crate::runtime::{arrays, boxes};
use crate::thread::Thread;
use crate::throw::{INTERNAL_ERROR, NO_SUCH_METHOD, Result};

// The flags of a `MemberName`, above its modifiers.
const IS_METHOD: i32 = 1 << 16;
const IS_CONSTRUCTOR: i32 = 1 << 17;
const IS_FIELD: i32 = 1 << 18;
const CALLER_SENSITIVE: i32 = 1 << 20;
const TRUSTED_FINAL: i32 = 1 << 21;
pub(super) const HIDDEN_MEMBER: i32 = 1 << 22;
const KIND_SHIFT: i32 = 24;

natives! {
    "java/lang/invoke/MethodHandleNatives" {
        "registerNatives" | "clearCallSiteContext" | "getNamedCon" => nothing,
        "getMembers" | "copyOutBootstrapArguments" => unsupported,
        "init" => bind_reflected,
        "expand" => expand,
        "resolve" => resolve_or_speculate,
        "objectFieldOffset" | "staticFieldOffset" => offset,
        "staticFieldBase" => holder,
        "getMemberVMInfo" => describe_binding,
        "setCallSiteTargetNormal" | "setCallSiteTargetVolatile" => set_target,
    }
}

fn offset(_: &Thread, member: Handle) -> i64 {
    member.get::<i32>(&known::MEMBER_OFFSET).into()
}

fn holder(thread: &Thread, member: Handle) -> Option<Handle> {
    member.reference(thread, &known::MEMBER_CLASS)
}

fn set_target(_: &Thread, site: Handle, target: Handle) {
    site.set_reference(&known::CALL_SITE_TARGET, target);
    fence(Ordering::SeqCst);
}

pub(super) fn sensitivity(method: MethodRef) -> i32 {
    i32::from(method.has_hint(Hint::CallerSensitive)) * CALLER_SENSITIVE
}

/// Makes a `MemberName` stand for a method that was reached through the class `named`.
pub(super) fn bind_method(
    thread: &Thread,
    member: Handle,
    method: MethodRef,
    named: ClassRef,
    is_special: bool,
) {
    let mut holder = method.class;
    let (sort, kind) = match method.dispatch {
        _ if method.is_static() => (IS_METHOD, INVOKE_STATIC),
        _ if method.is_constructor() => (IS_CONSTRUCTOR, INVOKE_SPECIAL),
        _ if is_special => (IS_METHOD, INVOKE_SPECIAL),
        Dispatch::Direct => (IS_METHOD, INVOKE_SPECIAL),
        Dispatch::Selector if named.is_interface() => (IS_METHOD, INVOKE_INTERFACE),
        Dispatch::Selector => {
            holder = named;
            (IS_METHOD, INVOKE_VIRTUAL)
        }
        Dispatch::Vtable => (IS_METHOD, INVOKE_VIRTUAL),
    };
    member.set(
        &known::MEMBER_FLAGS,
        i32::from(method.access & METHOD_MODIFIERS)
            | sort
            | sensitivity(method)
            | i32::from(kind) << KIND_SHIFT,
    );
    member.object().inject(&known::MEMBER_METHOD, method);
    member.set(
        &known::MEMBER_OFFSET,
        if matches!(kind, INVOKE_VIRTUAL | INVOKE_INTERFACE) {
            0
        } else {
            -1
        },
    );
    member.set_reference(&known::MEMBER_CLASS, thread.mirror(holder));
}

fn bind_field(thread: &Thread, member: Handle, field: FieldRef, is_store: bool) {
    let kind = if field.is_static() {
        GET_STATIC
    } else {
        GET_FIELD
    } + 2 * u8::from(is_store);
    let trust = if field.is_trusted_final() {
        TRUSTED_FINAL
    } else {
        0
    };
    member.set(
        &known::MEMBER_FLAGS,
        i32::from(field.access & FIELD_MODIFIERS)
            | IS_FIELD
            | trust
            | i32::from(kind) << KIND_SHIFT,
    );
    member.set(&known::MEMBER_OFFSET, field.offset);
    member.set_reference(&known::MEMBER_CLASS, thread.mirror(field.class));
}

fn bind_reflected(thread: &Thread, member: Handle, reflected: Handle) {
    if known::REFLECT_FIELD.includes(reflected.class()) {
        return bind_field(thread, member, field_of(thread, reflected), false);
    }
    let method = method_of(thread, reflected);
    // The library deals with these itself, when it finds the member still unbound.
    if !polymorphic::is_polymorphic(method.class, method.name()) {
        bind_method(thread, member, method, method.class, false);
    }
}

/// Fills in a method's name and descriptor, which a stack walk leaves out.
fn expand(thread: &Thread, member: Handle) -> Result<()> {
    let method = polymorphic::member_method(member.object())
        .ok_or_else(|| INTERNAL_ERROR.with("nothing to expand"))?;
    name_method(
        thread,
        member,
        [&known::MEMBER_TEXT, &known::MEMBER_TYPE],
        method,
    )
}

/// Puts a method's name and its descriptor in those of these two fields that are still null.
pub(super) fn name_method(
    thread: &Thread,
    object: Handle,
    fields: [&KnownField; 2],
    method: MethodRef,
) -> Result<()> {
    for (field, text) in fields.into_iter().zip([method.name(), method.descriptor()]) {
        if object.reference(thread, field).is_none() {
            object.set_reference(field, strings::intern_text(thread, text)?);
        }
    }
    Ok(())
}

/// An index and a target, which only the library's assertions look at.
fn describe_binding(thread: &Thread, member: Handle) -> Result<Handle> {
    let index = boxes::wrap(thread, BasicType::Long, offset(thread, member).into())?;
    let is_field = member.get::<i32>(&known::MEMBER_FLAGS) & IS_FIELD != 0;
    let target = if is_field {
        holder(thread, member)
    } else {
        Some(member)
    };
    arrays::build(thread, known::OBJECT.loaded(), [index, target], Ok)
}

/// The descriptor of a `MethodType`, a `Class` or a `String`.
fn descriptor_of(thread: &Thread, member_type: Handle) -> Result<Vec<u8>> {
    if known::CLASS.includes(member_type.class()) {
        return Ok(member_type.mirrored().descriptor());
    }
    if known::STRING.includes(member_type.class()) {
        return Ok(strings::encode(member_type));
    }
    let part = |field| member_type.required(thread, field);
    let mut descriptor = vec![b'('];
    descriptor.extend(
        part(&known::TYPE_PARAMETERS)?
            .elements(thread)
            .flatten()
            .flat_map(|class| class.mirrored().descriptor()),
    );
    descriptor.push(b')');
    descriptor.extend(part(&known::TYPE_RESULT)?.mirrored().descriptor());
    Ok(descriptor)
}

fn resolve_or_speculate(
    thread: &Thread,
    member: Handle,
    caller: Option<Handle>,
    _lookup_mode: i32,
    speculates: bool,
) -> Result<Option<Handle>> {
    match resolve_member(thread, member, caller.map(Handle::mirrored)) {
        Err(_) if speculates => {
            thread.exception.set(None);
            Ok(None)
        }
        outcome => outcome.map(|()| Some(member)),
    }
}

fn resolve_member(thread: &Thread, member: Handle, caller: Option<ClassRef>) -> Result<()> {
    if polymorphic::member_method(member.object()).is_some() {
        return Ok(());
    }
    let part = |field| member.required(thread, field);
    let named = part(&known::MEMBER_CLASS)?.mirrored();
    let name = strings::encode(part(&known::MEMBER_TEXT)?);
    let descriptor = descriptor_of(thread, part(&known::MEMBER_TYPE)?)?;
    let (name, descriptor) = (Text(&name), Text(&descriptor));
    let flags: i32 = member.get(&known::MEMBER_FLAGS);
    let kind = (flags >> KIND_SHIFT & 0xf) as u8;
    link::link(thread, named)?;
    if flags & IS_FIELD != 0 {
        // The library checks access to fields itself.
        let field = resolve::field_by_name(thread, None, named, name, descriptor)?;
        bind_field(thread, member, field, kind > GET_STATIC);
        return Ok(());
    }
    let method = if polymorphic::is_polymorphic(named, name) {
        polymorphic::primitive(name, descriptor)?.ok_or_else(|| NO_SUCH_METHOD.with(name))?
    } else if name == "<clinit>" {
        return Err(NO_SUCH_METHOD.with(name));
    } else if matches!(kind, INVOKE_VIRTUAL | INVOKE_INTERFACE)
        && named.is_interface() != (kind == INVOKE_INTERFACE)
    {
        return Err(resolve::wrong_sort(named));
    } else {
        resolve::method_by_name(thread, caller, named, name, descriptor)?
    };
    resolve::check_static(method, kind == INVOKE_STATIC)?;
    bind_method(thread, member, method, named, kind == INVOKE_SPECIAL);
    Ok(())
}
