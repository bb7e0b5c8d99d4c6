//! The tree of loaded classes, and the rules for joining it.

use jitra_bytecode::version::JAVA_17;
use jitra_bytecode::{ClassFile, Text, access};

use super::{Definition, access as checks, load};
use crate::known;
use crate::memory::{Condemned, Meta};
use crate::metadata::{ClassRef, LoaderKind, MethodRef};
use crate::runtime::exceptions;
use crate::thread::Thread;
use crate::throw::{CLASS_CIRCULARITY, ILLEGAL_ACCESS, INCOMPATIBLE_CLASS_CHANGE, Result};

/// Every loaded class and interface. Arrays and primitive types are left out.
pub fn all_classes() -> impl Iterator<Item = ClassRef> {
    let mut pending = Vec::from_iter(known::OBJECT.if_loaded());
    std::iter::from_fn(move || {
        pending
            .pop()
            .inspect(|class| pending.extend(class.subclasses()))
    })
}

/// Every method of those classes.
pub fn all_methods() -> impl Iterator<Item = MethodRef> {
    all_classes()
        .flat_map(|class| class.get().methods)
        .map(Meta::of)
}

/// Adds a class to the tree. Definitions take turns.
pub(super) fn insert(class: ClassRef) {
    if let Some(superclass) = class.superclass {
        if let Some(sibling) = superclass.first_subclass.get() {
            class.next_sibling.set(sibling);
        }
        superclass.first_subclass.set(class);
    }
}

/// Takes classes out of the tree. Their subclasses go with them.
pub(super) fn prune(dead: &Condemned) {
    let live: Vec<_> = all_classes().filter(|&class| !dead.holds(class)).collect();
    for class in live {
        for link in [&class.first_subclass, &class.next_sibling] {
            while let Some(gone) = link.get().filter(|&next| dead.holds(next)) {
                gone.next_sibling
                    .get()
                    .map_or_else(|| link.clear(), |next| link.set(next));
            }
        }
    }
}

/// The direct supertypes of a class that is being defined.
pub(super) struct Supertypes {
    pub superclass: Option<ClassRef>,
    pub interfaces: Vec<ClassRef>,
}

impl Supertypes {
    pub fn load(thread: &Thread, file: &ClassFile, definition: &Definition) -> Result<Self> {
        let key = (definition.loader, file.name.0.to_vec());
        if thread.defining.borrow().contains(&key) {
            return Err(CLASS_CIRCULARITY.with(file.name));
        }
        if thread.is_near_stack_limit() {
            return Err(exceptions::stack_overflow(thread));
        }
        thread.defining.borrow_mut().push(key);
        let load = |&name: &Text| load(thread, definition.loader, name);
        let interfaces: Result<Vec<_>> = file.interfaces.iter().map(load).collect();
        let loaded = interfaces.and_then(|interfaces| {
            let superclass = file.super_name.as_ref().map(load).transpose()?;
            Ok(Self {
                superclass,
                interfaces,
            })
        });
        thread.defining.borrow_mut().pop();
        loaded
    }

    pub fn all_interfaces(&self) -> Vec<ClassRef> {
        let mut all = self
            .superclass
            .map(|class| class.all_interfaces.to_vec())
            .unwrap_or_default();
        for interface in &self.interfaces {
            for &reached in std::iter::once(interface).chain(interface.all_interfaces) {
                if !all.contains(&reached) {
                    all.push(reached);
                }
            }
        }
        all
    }
}

/// Checks that a class may have the supertypes that it names.
pub(super) fn check_supertypes(thread: &Thread, class: ClassRef) -> Result<()> {
    let incompatible = |message: String| Err(INCOMPATIBLE_CLASS_CHANGE.with(message));
    if let Some(superclass) = class.superclass {
        if superclass.is_interface() {
            return incompatible(format!(
                "class {class} has interface {superclass} as super class"
            ));
        }
        if superclass.has(access::FINAL) {
            return incompatible(format!(
                "class {class} cannot inherit from final class {superclass}"
            ));
        }
    }
    if let Some(other) = class.interfaces.iter().find(|other| !other.is_interface()) {
        return incompatible(format!(
            "class {class} can not implement {other}, because it is not an interface"
        ));
    }
    for &supertype in class.superclass.iter().chain(class.interfaces) {
        let (verb, role) = match (supertype.is_interface(), class.is_interface()) {
            (false, _) => ("inherit from sealed class", "superclass"),
            (true, false) => ("implement sealed interface", "superinterface"),
            (true, true) => ("extend sealed interface", "superinterface"),
        };
        if !is_permitted(class, supertype) {
            return incompatible(format!("class {class} cannot {verb} {supertype}"));
        }
        if class.loader.kind != LoaderKind::Accessor
            && !checks::can_access_class(thread, class, supertype)?
        {
            return Err(ILLEGAL_ACCESS.with(format_args!(
                "class {class} cannot access its {role} {supertype}"
            )));
        }
    }
    Ok(())
}

fn is_permitted(class: ClassRef, supertype: ClassRef) -> bool {
    let permitted = supertype
        .attributes
        .rows(&supertype.pool, "PermittedSubclasses");
    permitted.is_empty()
        || !supertype.is_since(JAVA_17)
        || class.is_in_same_module(supertype)
            && (class.has(access::PUBLIC) || class.is_in_same_package(&supertype))
            && permitted
                .iter()
                .any(|&[index]| supertype.pool.class_name(index) == Ok(class.name))
}
