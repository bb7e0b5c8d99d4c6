//! Who may use which class or member.

use jitra_bytecode::Text;
use jitra_bytecode::access::{PRIVATE, PROTECTED, PUBLIC, STATIC};
use jitra_bytecode::version::JAVA_11;

use super::{class_of_descriptor, modules, resolve};
use crate::metadata::{ClassRef, Traits};
use crate::runtime::faults;
use crate::thread::Thread;
use crate::throw::{ILLEGAL_ACCESS, INCOMPATIBLE_CLASS_CHANGE, LINKAGE, Result, Throw};

pub fn can_access_class(thread: &Thread, accessor: ClassRef, target: ClassRef) -> Result<bool> {
    let target = target.innermost();
    if accessor.is(Traits::TRUSTED)
        || target.is(Traits::PRIMITIVE)
        || accessor.is_in_same_package(&target)
    {
        return Ok(true);
    }
    Ok(target.has(PUBLIC) && modules::can_use(thread, accessor, target)?)
}

pub fn check_class(thread: &Thread, accessor: ClassRef, target: ClassRef) -> Result<()> {
    if can_access_class(thread, accessor, target)? {
        return Ok(());
    }
    let target = target.innermost();
    let places = faults::places(thread, target, accessor);
    Err(ILLEGAL_ACCESS.with(if target.has(PUBLIC) {
        let package = target.name.package().dotted();
        format!("class {accessor} cannot access class {target} because its module does not export {package} to that class's module, or is not read by it ({places})")
    } else {
        format!("failed to access class {target} from class {accessor} ({places})")
    }))
}

/// The class of a descriptor, as `accessor` means it and may use it.
pub(super) fn class_in_type(
    thread: &Thread,
    accessor: ClassRef,
    descriptor: Text,
) -> Result<ClassRef> {
    let class = class_of_descriptor(thread, accessor.loader, descriptor)?;
    check_class(thread, accessor, class).map(|()| class)
}

/// A member, as access control sees it.
pub struct Member {
    /// The class that the reference names.
    pub named: ClassRef,
    pub holder: ClassRef,
    pub access: u16,
}

/// `describe` names the member in the error.
pub fn check_member(
    thread: &Thread,
    accessor: ClassRef,
    member: &Member,
    describe: impl FnOnce() -> String,
) -> Result<()> {
    let Member {
        named,
        holder,
        access,
    } = *member;
    let is_allowed = if access & PUBLIC != 0 || accessor == holder || accessor.is(Traits::ACCESSOR)
    {
        true
    } else if access & PRIVATE != 0 {
        nest_host(thread, accessor)? == nest_host(thread, holder)?
    } else {
        let is_related =
            access & STATIC != 0 || named.is_subtype_of(accessor) || accessor.is_subtype_of(named);
        accessor.is_in_same_package(&holder)
            || access & PROTECTED != 0
                && !accessor.is_interface()
                && accessor.is_subtype_of(holder)
                && is_related
    };
    if is_allowed {
        return Ok(());
    }
    let modifier = match access & (PRIVATE | PROTECTED) {
        0 => "",
        PRIVATE => "private ",
        _ => "protected ",
    };
    let (member, places) = (describe(), faults::places(thread, accessor, holder));
    Err(ILLEGAL_ACCESS.with(format_args!(
        "class {accessor} tried to access {modifier}{member} ({places})"
    )))
}

/// The host of the class's nest. A class whose claim to one fails is its own host.
pub fn nest_host(thread: &Thread, class: ClassRef) -> Result<ClassRef> {
    if let Some(host) = class.nest_host.get() {
        return Ok(host);
    }
    let claim = class
        .attributes
        .index(&class.pool, "NestHost")
        .filter(|_| class.is_since(JAVA_11));
    let host = match claim.map(|index| resolve::class(thread, class, index)) {
        Some(Ok(host)) if host.is_in_same_package(&class) && lists_member(host, class) => host,
        Some(Err(throw)) => unless_linkage_error(thread, throw).map(|()| class)?,
        _ => class,
    };
    Ok(class.nest_host.fill(host))
}

/// The class that this one is a member of, which must say so too.
pub fn declaring_class(thread: &Thread, this: ClassRef) -> Result<Option<ClassRef>> {
    let Some(row) = this.nesting_of(&this).filter(|row| row.outer != 0) else {
        return Ok(None);
    };
    let outer = resolve::class(thread, this, row.outer)?;
    let names = |index, class: ClassRef| outer.pool.class_name(index) == Ok(class.name);
    if !outer
        .nestings()
        .any(|row| names(row.inner, this) && names(row.outer, outer))
    {
        return Err(INCOMPATIBLE_CLASS_CHANGE.with(format_args!(
            "{outer} and {this} disagree on InnerClasses attribute"
        )));
    }
    Ok(Some(outer))
}

/// Swallows a `LinkageError`, and passes on anything else.
pub fn unless_linkage_error(thread: &Thread, throw: Throw) -> Result<()> {
    let error = throw.catch(thread)?;
    if LINKAGE.matches(error) {
        Ok(())
    } else {
        Err(Throw::object(thread, error))
    }
}

fn lists_member(host: ClassRef, member: ClassRef) -> bool {
    let members = host.attributes.rows(&host.pool, "NestMembers");
    members
        .iter()
        .any(|&[index]| host.pool.class_name(index) == Ok(member.name))
}
