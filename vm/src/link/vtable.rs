//! Which methods override which.

use jitra_bytecode::{ClassFile, Member, access};

use crate::memory::Meta;
use crate::metadata::{ClassRef, Dispatch, LoaderRef, MethodRef, Wanted, next_selector};
use crate::throw::{INCOMPATIBLE_CLASS_CHANGE, Result};

/// How a new class's methods are dispatched.
pub(super) struct Plan {
    /// By method.
    pub dispatch: Vec<(Dispatch, u32)>,
    /// The vtable entries that the class fills itself, as (entry, method).
    own_entries: Vec<(u32, usize)>,
    pub length: u32,
}

fn can_override(access: u16) -> bool {
    access & (access::STATIC | access::PRIVATE) == 0
}

fn is_inherited_everywhere(access: u16) -> bool {
    access & (access::PUBLIC | access::PROTECTED) != 0
}

impl Plan {
    pub fn new<'a>(file: &ClassFile<'a>, loader: LoaderRef, superclass: Option<ClassRef>) -> Self {
        let inherited = superclass.map(ClassRef::vtable).unwrap_or_default();
        let mut plan = Self {
            dispatch: vec![(Dispatch::Direct, 0); file.methods.len()],
            own_entries: Vec::new(),
            length: inherited.len() as u32,
        };
        let is_virtual =
            |method: &Member| can_override(method.access) && !method.name.0.starts_with(b"<");
        let candidates = || {
            file.methods
                .iter()
                .enumerate()
                .filter(|(_, method)| is_virtual(method))
        };
        if file.access & access::INTERFACE != 0 {
            candidates().for_each(|(index, _)| {
                plan.dispatch[index] = (Dispatch::Selector, next_selector())
            });
            return plan;
        }

        let wanted = |method: &Member<'a>| Wanted::new(method.name, method.descriptor);
        let mut by_digest: Vec<_> = candidates()
            .map(|(index, method)| (wanted(method), index))
            .collect();
        by_digest.sort_unstable_by_key(|(wanted, _)| wanted.digest());
        let mut reusable = vec![None; file.methods.len()];
        for (entry, old) in (0..).zip(inherited.iter().filter_map(|entry| entry.get())) {
            let first = by_digest.partition_point(|(own, _)| own.digest() < old.identity.digest);
            let mut alike = by_digest[first..]
                .iter()
                .take_while(|(own, _)| own.digest() == old.identity.digest);
            let Some(&(_, index)) = alike.find(|(own, _)| old.identity.is(own)) else {
                continue;
            };
            let is_near =
                old.class.loader == loader && old.class.name.package() == file.name.package();
            if is_inherited_everywhere(old.access) || is_near {
                plan.own_entries.push((entry, index));
                // A method with other access is overridden by other classes, so needs its own entry.
                if is_inherited_everywhere(old.access)
                    == is_inherited_everywhere(file.methods[index].access)
                {
                    reusable[index] = Some(entry);
                }
            }
        }
        for (index, method) in candidates() {
            if (method.access | file.access) & access::FINAL == 0 {
                let entry = reusable[index].unwrap_or_else(|| {
                    plan.own_entries.push((plan.length, index));
                    plan.length += 1;
                    plan.length - 1
                });
                plan.dispatch[index] = (Dispatch::Vtable, entry);
            }
        }
        plan
    }

    pub fn fill(&self, class: ClassRef) {
        class.inherit_vtable();
        for &(entry, index) in &self.own_entries {
            class.vtable()[entry as usize].set(Meta::of(&class.get().methods[index]));
        }
    }
}

/// Each inherited vtable method that the class replaces, with its replacement.
pub(super) fn overrides(class: ClassRef) -> impl Iterator<Item = (MethodRef, MethodRef)> {
    let inherited = class.superclass.map(ClassRef::vtable).unwrap_or_default();
    let pairs = inherited
        .iter()
        .zip(class.vtable())
        .filter_map(|(old, new)| old.get().zip(new.get()));
    pairs.filter(|(old, new)| old != new)
}

pub(super) fn check_final_methods(class: ClassRef) -> Result<()> {
    let own = class
        .methods
        .iter()
        .filter(|method| can_override(method.access));
    let own: rustc_hash::FxHashSet<_> = own.map(|method| method.identity.digest).collect();
    let inherited = class
        .ancestry()
        .skip(1)
        .flat_map(|ancestor| ancestor.get().methods);
    let overridden = inherited
        .filter(|method| method.has(access::FINAL) && can_override(method.access))
        .find(|method| {
            own.contains(&method.identity.digest)
                && class
                    .declared(&method.identity.wanted())
                    .is_some_and(|own| can_override(own.access))
                && (is_inherited_everywhere(method.access)
                    || method.class.is_in_same_package(&class))
        });
    match overridden {
        Some(method) => Err(INCOMPATIBLE_CLASS_CHANGE.with(format_args!(
            "class {class} overrides final method {method}"
        ))),
        None => Ok(()),
    }
}
