//! Finding members by name, and selecting the method that a receiver runs.

use jitra_bytecode::{Text, access};

use crate::memory::Meta;
use crate::metadata::{ClassRef, Dispatch, FieldRef, MethodRef, Wanted};
use crate::runtime::faults;
use crate::throw::{ABSTRACT_METHOD, ILLEGAL_ACCESS, INCOMPATIBLE_CLASS_CHANGE, Result, Throw};

/// Looks in each class, and then in the interfaces that it adds, from `class` upward.
pub fn find_field(class: ClassRef, name: Text, descriptor: Text) -> Option<FieldRef> {
    let holders = class.ancestry().flat_map(|class| {
        let inherited = class
            .superclass
            .map_or(0, |superclass| superclass.all_interfaces.len());
        std::iter::once(class).chain(class.all_interfaces[inherited..].iter().copied())
    });
    let wanted = Wanted::new(name, descriptor);
    let mut fields = holders.flat_map(|holder| holder.get().fields);
    fields
        .find(|field| field.identity.is(&wanted) && field.injected == 0)
        .map(Meta::of)
}

/// Looks in the class and its superclasses, and then in their interfaces.
pub fn find_method(class: ClassRef, name: Text, descriptor: Text) -> Option<MethodRef> {
    let wanted = Wanted::new(name, descriptor);
    if name.0.starts_with(b"<") {
        return class.declared(&wanted);
    }
    // An interface has only the public methods of `Object`.
    let is_visible = |method: &MethodRef| {
        method.class == class || !class.is_interface() || method.has(access::PUBLIC)
    };
    let mut declared = class
        .ancestry()
        .filter_map(|holder| holder.declared(&wanted));
    declared.find(is_visible).or_else(|| {
        let candidates = most_specific(class, wanted);
        let concrete = candidates
            .iter()
            .find(|method| !method.has(access::ABSTRACT));
        concrete.or(candidates.first()).copied()
    })
}

/// The class's interface methods of this signature that no other one overrides.
fn most_specific(class: ClassRef, wanted: Wanted) -> Vec<MethodRef> {
    let all = class
        .all_interfaces
        .iter()
        .filter_map(|interface| interface.declared(&wanted));
    let all: Vec<_> = all
        .filter(|method| !method.has(access::STATIC | access::PRIVATE))
        .collect();
    let is_overridden = |method: &MethodRef| {
        all.iter()
            .any(|other| other.class.all_interfaces.contains(&method.class))
    };
    all.iter()
        .copied()
        .filter(|method| !is_overridden(method))
        .collect()
}

/// The method that an instance of `receiver` runs for a call of `method`.
#[inline]
pub fn select(receiver: ClassRef, method: MethodRef) -> Result<MethodRef> {
    let known = match method.dispatch {
        Dispatch::Direct => Some(method),
        Dispatch::Vtable => receiver
            .vtable()
            .get(method.index as usize)
            .and_then(|entry| entry.get()),
        Dispatch::Selector => receiver.cached_target(method),
    };
    known.map_or_else(|| select_for_interface(receiver, method), Ok)
}

#[cold]
fn select_for_interface(receiver: ClassRef, method: MethodRef) -> Result<MethodRef> {
    if !receiver.is_subtype_of(method.class) {
        return Err(INCOMPATIBLE_CLASS_CHANGE.with(format_args!(
            "Class {receiver} does not implement the requested interface {}",
            method.class
        )));
    }
    let target = inherited(receiver, method, access::STATIC | access::PRIVATE)?;
    if !target.has(access::PUBLIC) {
        let name = faults::method_name(Some(receiver), method.name(), method.descriptor());
        return Err(ILLEGAL_ACCESS.with(format_args!("'{name}'")));
    }
    super::constraints::require(
        target.class,
        method.class,
        method.name(),
        method.descriptor(),
    )?;
    receiver.cache_target(method, target);
    Ok(target)
}

/// The target of an `invokespecial` in `caller`, which named `named` and resolved to `method`.
pub fn select_special(caller: ClassRef, named: ClassRef, method: MethodRef) -> Result<MethodRef> {
    let is_super_call = named != caller && !named.is_interface() && caller.is_subtype_of(named);
    if method.is_constructor() || caller.is(crate::metadata::Traits::ACCESSOR) {
        return Ok(method);
    }
    inherited(
        caller.superclass.filter(|_| is_super_call).unwrap_or(named),
        method,
        access::STATIC,
    )
}

/// What `class` declares or inherits with the signature of `method` and none of the `excluded` flags.
fn inherited(class: ClassRef, method: MethodRef, excluded: u16) -> Result<MethodRef> {
    let (name, wanted) = (method.name(), method.identity.wanted());
    let mut declared = class
        .ancestry()
        .filter_map(|holder| holder.declared(&wanted));
    if let Some(target) = declared.find(|target| !target.has(excluded)) {
        return Ok(target);
    }
    let mut defaults = most_specific(class, wanted);
    defaults.retain(|target| !target.has(access::ABSTRACT));
    match defaults[..] {
        [] => Err(abstract_method(class, method)),
        [target] => Ok(target),
        _ => {
            let names: Vec<_> = defaults
                .iter()
                .map(|target| format!("{}.{name}", target.class.name))
                .collect();
            Err(INCOMPATIBLE_CLASS_CHANGE.with(format_args!(
                "Conflicting default methods: {}",
                names.join(" ")
            )))
        }
    }
}

pub fn abstract_method(receiver: ClassRef, method: MethodRef) -> Throw {
    let name = faults::method_name(None, method.name(), method.descriptor());
    let sort = if method.class.is_interface() {
        "interface"
    } else {
        "abstract class"
    };
    ABSTRACT_METHOD.with(format_args!(
        "Receiver class {receiver} does not define or inherit an implementation of the resolved \
         method 'abstract {name}' of {sort} {}.",
        method.class
    ))
}
