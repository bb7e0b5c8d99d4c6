//! Which classes are declared inside which, as the `InnerClasses` attribute tells.

use std::sync::atomic::Ordering::Relaxed;

use jitra_bytecode::access;

use super::{Class, ClassRef};

/// A row of the attribute. An index of zero names nothing.
#[derive(Clone, Copy)]
pub struct Nesting {
    pub inner: u16,
    pub outer: u16,
    pub simple_name: u16,
    access: u16,
}

impl Class {
    pub fn nestings(&self) -> impl Iterator<Item = Nesting> + use<> {
        let rows = self.attributes.rows(&self.pool, "InnerClasses").into_iter();
        rows.map(|[inner, outer, simple_name, access]| Nesting {
            inner,
            outer,
            simple_name,
            access,
        })
    }

    /// The row of this class's table that describes `class`.
    pub fn nesting_of(&self, class: &Class) -> Option<Nesting> {
        let mut rows = self.nestings();
        rows.find(|row| self.pool.class_name(row.inner) == Ok(class.name))
    }
}

impl ClassRef {
    /// `Class.getModifiers`.
    pub fn modifiers(self) -> u16 {
        if self.known_modifiers.load(Relaxed) == 0 {
            self.known_modifiers
                .store(1 << u16::BITS | u32::from(self.read_modifiers()), Relaxed);
        }
        self.known_modifiers.load(Relaxed) as u16
    }

    fn read_modifiers(self) -> u16 {
        const VISIBILITY: u16 = access::PUBLIC | access::PRIVATE | access::PROTECTED;
        let element = self.innermost();
        let row = element.nesting_of(&element);
        let declared = row.map_or(element.access, |row| row.access);
        if self.is_array() {
            return declared & VISIBILITY | access::ABSTRACT | access::FINAL;
        }
        declared & !(access::SUPER | access::MODULE)
    }
}
