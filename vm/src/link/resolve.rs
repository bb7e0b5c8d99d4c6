//! Resolving the classes, fields and methods that a constant pool names.
//!
//! Results are cached in the pool. Under [`Thread::quietly`], these serve the compiler too.

use jitra_bytecode::version::JAVA_9;
use jitra_bytecode::{BasicType, InvokeKind, Text, access};

use super::access::{Member, check_class, check_member};
use super::{constraints, find_field, find_method, load, select_special};
use crate::metadata::{ClassRef, FieldRef, MethodRef, Resolved, Root, Shape, Use};
use crate::runtime::faults;
use crate::thread::Thread;
use crate::throw::{
    ILLEGAL_ACCESS, INCOMPATIBLE_CLASS_CHANGE, INSTANTIATION, LINKAGE, NO_SUCH_FIELD,
    NO_SUCH_METHOD, Result, Throw, VERIFY,
};

/// Resolves an entry once. A `LinkageError` is remembered, and thrown at every later attempt.
pub(super) fn once(
    thread: &Thread,
    owner: ClassRef,
    index: u16,
    resolve: impl FnOnce() -> Result<Resolved>,
) -> Result<Resolved> {
    let resolved = match owner.resolved.get(index) {
        Some(resolved) => resolved,
        None => owner.resolved.fill(
            index,
            thread.scope(|| {
                resolve().or_else(|throw| remember(thread, owner, throw).map(Resolved::Failure))
            })?,
        ),
    };
    if let Resolved::Failure(error) = resolved {
        thread.exception.set(error.slot().load());
        return Err(Throw::PENDING);
    }
    Ok(resolved)
}

/// Keeps a `LinkageError`, and passes on anything else.
pub(super) fn remember(thread: &Thread, owner: ClassRef, throw: Throw) -> Result<Root> {
    let error = throw.catch(thread)?;
    if LINKAGE.matches(error) {
        Ok(Root::within(owner.realm, error))
    } else {
        Err(Throw::object(thread, error))
    }
}

pub(super) fn wrong_entry(owner: ClassRef, index: u16) -> Throw {
    VERIFY.with(format_args!(
        "Illegal type at constant pool entry {index} in class {owner}"
    ))
}

pub fn class(thread: &Thread, owner: ClassRef, index: u16) -> Result<ClassRef> {
    let resolved = once(thread, owner, index, || {
        let class = load(thread, owner.loader, owner.pool.class_name(index)?)?;
        check_class(thread, owner, class).map(|()| Resolved::Class(class))
    })?;
    match resolved {
        Resolved::Class(class) => Ok(class),
        _ => Err(wrong_entry(owner, index)),
    }
}

/// The class of a `new`. The caller must still initialize it.
pub fn class_for_new(thread: &Thread, owner: ClassRef, index: u16) -> Result<ClassRef> {
    let class = class(thread, owner, index)?;
    match class.shape {
        _ if class.is_instantiable() => Ok(class),
        Shape::Mirror => Err(ILLEGAL_ACCESS.with(class)),
        _ => Err(INSTANTIATION.with(class)),
    }
}

/// The field of an instruction in `user`. The caller must still initialize a static one's class.
pub fn field(thread: &Thread, user: MethodRef, index: u16, usage: Use) -> Result<FieldRef> {
    let (owner, is_static) = (user.class, usage.is_of_static_field());
    let field = match owner.resolved.get(index) {
        Some(Resolved::Field(field)) => field,
        _ => {
            let member = owner.pool.member(index)?;
            let named = class(thread, owner, member.class)?;
            let field = field_by_name(thread, Some(owner), named, member.name, member.descriptor)?;
            owner.resolved.fill(index, Resolved::Field(field));
            field
        }
    };
    let sort = if is_static { "static" } else { "non-static" };
    let (holder, name) = (field.class, field.name());
    if field.is_static() != is_static {
        return Err(
            INCOMPATIBLE_CLASS_CHANGE.with(format_args!("Expected {sort} field {holder}.{name}"))
        );
    }
    let initializer = if is_static { "<clinit>" } else { "<init>" };
    if usage.is_store() && field.has(access::FINAL) {
        let attempt =
            format_args!("Update to {sort} final field {holder}.{name} attempted from a different");
        if holder != owner {
            return Err(ILLEGAL_ACCESS.with(format_args!(
                "{attempt} class ({owner}) than the field's declaring class"
            )));
        }
        if user.name() != initializer && owner.is_since(JAVA_9) {
            let method = user.name();
            return Err(ILLEGAL_ACCESS.with(format_args!(
                "{attempt} method ({method}) than the initializer method {initializer} "
            )));
        }
    }
    Ok(field)
}

/// Finds a field, and checks that `accessor` may use it.
pub fn field_by_name(
    thread: &Thread,
    accessor: Option<ClassRef>,
    named: ClassRef,
    name: Text,
    descriptor: Text,
) -> Result<FieldRef> {
    let field = find_field(named, name, descriptor).ok_or_else(|| NO_SUCH_FIELD.with(name))?;
    if let Some(accessor) = accessor {
        let member = Member {
            named,
            holder: field.class,
            access: field.access,
        };
        check_member(thread, accessor, &member, || {
            format!("field {}.{name}", field.class)
        })?;
        if field.basic_type == BasicType::Reference {
            constraints::require(accessor, field.class, name, descriptor)?;
        }
    }
    Ok(field)
}

/// The method of a call that is neither dynamic nor [signature-polymorphic](super::polymorphic).
///
/// That of an `invokespecial` is its very target. The caller must still initialize a static
/// method's class, or [select](super::select) by the receiver.
pub fn method(thread: &Thread, owner: ClassRef, index: u16, kind: InvokeKind) -> Result<MethodRef> {
    let member = owner.pool.member(index)?;
    let named = class(thread, owner, member.class)?;
    let method = match owner.resolved.get(index) {
        Some(Resolved::Method(method)) => method,
        _ => {
            if named.is_interface() != member.in_interface {
                return Err(wrong_sort(named));
            }
            let method =
                method_by_name(thread, Some(owner), named, member.name, member.descriptor)?;
            owner.resolved.fill(index, Resolved::Method(method));
            method
        }
    };
    check_static(method, kind == InvokeKind::Static)?;
    if kind == InvokeKind::Special {
        select_special(owner, named, method)
    } else {
        Ok(method)
    }
}

/// The error for a class that is used as an interface, or the reverse.
pub fn wrong_sort(named: ClassRef) -> Throw {
    let (found, expected) = if named.is_interface() {
        ("interface", "class")
    } else {
        ("class", "interface")
    };
    INCOMPATIBLE_CLASS_CHANGE.with(format_args!(
        "Found {found} {named}, but {expected} was expected"
    ))
}

pub fn check_static(method: MethodRef, is_static: bool) -> Result<()> {
    if method.is_static() == is_static {
        return Ok(());
    }
    let expectation = if is_static {
        "Expected static"
    } else {
        "Expecting non-static"
    };
    let name = faults::method_name(Some(method.class), method.name(), method.descriptor());
    Err(INCOMPATIBLE_CLASS_CHANGE.with(format_args!("{expectation} method '{name}'")))
}

/// Finds a method, and checks that `accessor` may call it.
pub fn method_by_name(
    thread: &Thread,
    accessor: Option<ClassRef>,
    named: ClassRef,
    name: Text,
    descriptor: Text,
) -> Result<MethodRef> {
    let quoted = |class| format!("'{}'", faults::method_name(Some(class), name, descriptor));
    let method =
        find_method(named, name, descriptor).ok_or_else(|| NO_SUCH_METHOD.with(quoted(named)))?;
    // An array's `clone` is public.
    if let Some(accessor) = accessor.filter(|_| !(named.is_array() && name == "clone")) {
        let member = Member {
            named,
            holder: method.class,
            access: method.access,
        };
        check_member(thread, accessor, &member, || {
            format!("method {}", quoted(method.class))
        })?;
        constraints::require(accessor, method.class, name, descriptor)?;
    }
    Ok(method)
}
