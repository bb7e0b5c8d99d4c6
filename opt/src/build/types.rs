//! What is known of references: their class, and whether they are null.

use jitra_bytecode::{MethodDescriptor, Text};

use super::{Builder, Fact};
use crate::ir::{Alias, Helper, Op, Temp, Width};
use crate::vm::{ClassId, MethodId, Vm};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RefFact {
    /// A class of which it is an instance, unless it is null.
    pub class: Option<ClassId>,
    /// Whether it is of no subclass of `class`.
    pub is_exact: bool,
    pub is_nonnull: bool,
    pub is_null: bool,
}

impl RefFact {
    /// What holds of a value that has one of the two facts.
    pub fn union(self, other: RefFact, vm: &dyn Vm) -> RefFact {
        if self.is_null || other.is_null {
            let rest = if self.is_null { other } else { self };
            return RefFact {
                is_nonnull: false,
                ..rest
            };
        }
        let wider = |(a, b)| {
            [(a, b), (b, a)]
                .into_iter()
                .find(|&(a, b)| vm.is_subtype(a, b))
        };
        RefFact {
            class: self
                .class
                .zip(other.class)
                .and_then(wider)
                .map(|(_, wider)| wider),
            is_exact: self.is_exact && other.is_exact && self.class == other.class,
            is_nonnull: self.is_nonnull && other.is_nonnull,
            is_null: false,
        }
    }

    /// Whether it is an instance of `of` if it is not null, where that is certain.
    pub fn is_instance(self, of: ClassId, vm: &dyn Vm) -> Option<bool> {
        let class = self.class?;
        if vm.is_subtype(class, of) {
            return Some(true);
        }
        let is_plain = |class| {
            let info = vm.class(class);
            !info.is_interface && info.element.is_none()
        };
        let are_unrelated = || !vm.is_subtype(of, class) && is_plain(class) && is_plain(of);
        (self.is_exact || are_unrelated()).then_some(false)
    }
}

impl Builder<'_, '_> {
    /// Whether a reference's definition shows that it is not null.
    pub fn is_nonnull(&self, temp: Temp) -> bool {
        let temp = self.graph.uncast(temp);
        match self.graph[temp].op {
            Op::Object(_) | Op::New(_) | Op::Box { .. } | Op::NewArray { .. } | Op::Runtime(_) => {
                true
            }
            Op::Caught | Op::CurrentThread | Op::Mirror => true,
            Op::Param(0) if self.graph.osr_bci.is_none() => {
                !self.vm.method(self.graph.method()).is_static
            }
            _ => matches!(self.noted(temp), Some(Fact::Ref(fact)) if fact.is_nonnull),
        }
    }

    /// The narrowest cast of a reference that has been made on the way here, or the reference.
    pub fn refined(&self, temp: Temp) -> Temp {
        match self.casts.get(self.graph.uncast(temp)) {
            Some(&Some((cast, block))) if cast != temp && self.is_after(block) => {
                let (old, new) = (self.ref_fact(temp), self.ref_fact(cast));
                let is_narrower = old
                    .class
                    .is_none_or(|old| new.is_instance(old, self.vm) == Some(true));
                if is_narrower && !old.is_exact {
                    cast
                } else {
                    temp
                }
            }
            _ => temp,
        }
    }

    /// As [`Builder::ref_fact`], with the null checks that led here.
    pub(super) fn ref_fact_here(&self, temp: Temp) -> RefFact {
        let fact = self.ref_fact(temp);
        RefFact {
            is_nonnull: fact.is_nonnull || self.was_null_checked(temp),
            ..fact
        }
    }

    /// What a reference's definition shows.
    pub fn ref_fact(&self, temp: Temp) -> RefFact {
        let (class, is_exact) = self.class_bound(temp, 4).unzip();
        RefFact {
            class,
            is_exact: is_exact == Some(true)
                || class.is_some_and(|class| self.vm.class(class).is_final),
            is_nonnull: self.is_nonnull(temp),
            is_null: self.graph[temp].op == Op::Const(0),
        }
    }

    fn class_bound(&self, temp: Temp, depth: u32) -> Option<(ClassId, bool)> {
        let inst = &self.graph[temp];
        let declared = match inst.op {
            Op::Object(object) => return Some((self.vm.class_of(object)?, true)),
            Op::New(class) | Op::Box { class, .. } | Op::NewArray { class, .. } => {
                return Some((class, true));
            }
            Op::Runtime(Helper::NewMultiArray(class)) => return Some((class, true)),
            Op::Runtime(Helper::NewException(fault)) => {
                let method = self.graph.scopes[inst.position.scope].method;
                return Some((
                    self.vm.class_of_descriptor(method, fault.descriptor())?,
                    true,
                ));
            }
            Op::Cast { class, exact } => return Some((class, exact)),
            Op::Load(access) => match access.alias {
                Alias::Field(field) => self.vm.field_class(field)?,
                Alias::Element(Width::Ref) => {
                    let (array, _) = self.class_bound(inst.args[0], depth.checked_sub(1)?)?;
                    self.vm.class(array).element_class?
                }
                _ => return None,
            },
            Op::Call { method, .. } => self.declared_class(method, None)?,
            Op::Param(index) if self.graph.osr_bci.is_none() => {
                self.declared_class(self.graph.method(), Some(index as usize))?
            }
            _ => match self.noted(temp)? {
                Fact::Ref(fact) => return Some((fact.class?, fact.is_exact)),
                Fact::Range(_) => return None,
            },
        };
        self.is_enforced(declared).then_some((declared, false))
    }

    /// The class of an argument, or of the result.
    fn declared_class(&self, method: MethodId, argument: Option<usize>) -> Option<ClassId> {
        let info = self.vm.method(method);
        let descriptor = MethodDescriptor::parse(Text::from(&*info.descriptor)).ok()?;
        let text = match argument {
            Some(0) if !info.is_static => return Some(info.class),
            Some(index) => descriptor
                .parameters()
                .nth(index - usize::from(!info.is_static))?,
            None => descriptor.result,
        };
        self.vm
            .class_of_descriptor(method, str::from_utf8(text.0).ok()?)
    }

    /// Whether the bytecode verifier enforces a declared type, which for interfaces it does not.
    fn is_enforced(&self, mut class: ClassId) -> bool {
        loop {
            let info = self.vm.class(class);
            match info.element_class {
                Some(element) => class = element,
                None => return !info.is_interface,
            }
        }
    }
}
