//! The verifier's types, and which may stand for which.

use std::fmt;

use super::Hierarchy;
use crate::{BasicType, Kind, Text};

pub(super) const OBJECT: Type = Type::class(Text(b"java/lang/Object"));
pub(super) const THROWABLE: Type = Type::class(Text(b"java/lang/Throwable"));

/// What one slot holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Type<'a> {
    /// Nothing that may be used.
    Top,
    /// Any kind but a reference.
    Number(Kind),
    /// The second slot of a long or a double.
    Half,
    Null,
    /// What a `jsr` pushed, which can only be moved and stored.
    ReturnAddress,
    /// The receiver of a constructor that has not called another yet.
    UninitializedThis,
    /// What the `new` at this offset made, before its constructor runs.
    Uninitialized(u32),
    /// A class, or an array with this many dimensions.
    Reference(Element<'a>, u16),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Element<'a> {
    Primitive(BasicType),
    Class(Text<'a>),
}

impl<'a> Type<'a> {
    pub const INT: Self = Type::Number(Kind::Int);

    pub const fn class(name: Text<'a>) -> Self {
        Type::Reference(Element::Class(name), 0)
    }

    /// The type that a class constant names, which may be an array's descriptor.
    pub fn named(name: Text<'a>) -> Self {
        match name.0 {
            [b'[', ..] => Self::of(name),
            _ => Self::class(name),
        }
    }

    /// The type of a field descriptor's values.
    pub fn of(descriptor: Text<'a>) -> Self {
        let dimensions = descriptor.dimensions();
        let element = match &descriptor.0[dimensions..] {
            [b'L', name @ .., b';'] => Element::Class(Text(name)),
            letter => Element::Primitive(BasicType::of(Text(letter))),
        };
        Self::with_dimensions(element, dimensions as u16)
    }

    pub fn with_dimensions(element: Element<'a>, dimensions: u16) -> Self {
        match (element, dimensions) {
            (Element::Primitive(basic), 0) => Type::Number(basic.kind()),
            _ => Type::Reference(element, dimensions),
        }
    }

    pub fn is_wide(self) -> bool {
        matches!(self, Type::Number(kind) if kind.slots() == 2)
    }

    /// Whether it is null or an object, initialized or not.
    pub fn is_reference(self) -> bool {
        !matches!(
            self,
            Type::Top | Type::Number(_) | Type::Half | Type::ReturnAddress
        )
    }

    /// `None` if a class that the answer needs cannot be loaded.
    pub fn is_assignable_to(self, to: Self, classes: &mut dyn Hierarchy<'a>) -> Option<bool> {
        let (Type::Reference(from, from_depth), Type::Reference(target, depth)) = (self, to) else {
            return Some(
                self == to
                    || to == Type::Top
                    || matches!((self, to), (Type::Null, Type::Reference(..))),
            );
        };
        Some(match (from, target) {
            _ if self == to => true,
            (_, Element::Primitive(_)) => false,
            (_, Element::Class(name)) if from_depth > depth => [
                "java/lang/Object",
                "java/lang/Cloneable",
                "java/io/Serializable",
            ]
            .iter()
            .any(|known| name == *known),
            // Interfaces are checked when they are called, not here.
            (Element::Class(from), Element::Class(name)) if from_depth == depth => {
                Type::class(name) == OBJECT
                    || classes.is_interface(name)?
                    || classes.is_subclass(from, name)?
            }
            _ => false,
        })
    }

    /// The most exact type for which both may stand.
    pub fn merge(self, other: Self, classes: &mut dyn Hierarchy<'a>) -> Option<Self> {
        let object = Text(b"java/lang/Object");
        Some(match (self, other) {
            _ if self == other => self,
            (Type::Null, known @ Type::Reference(..))
            | (known @ Type::Reference(..), Type::Null) => known,
            (
                Type::Reference(Element::Class(a), depth),
                Type::Reference(Element::Class(b), same),
            ) if depth == same => {
                let common = if a == object || b == object {
                    object
                } else {
                    classes.common_superclass(a, b)?
                };
                Type::Reference(Element::Class(common), depth)
            }
            (Type::Reference(a, a_depth), Type::Reference(b, b_depth)) => {
                // An array of primitives is itself the innermost object.
                let levels =
                    |element, depth| depth - u16::from(matches!(element, Element::Primitive(_)));
                Type::Reference(
                    Element::Class(object),
                    levels(a, a_depth).min(levels(b, b_depth)),
                )
            }
            _ => Type::Top,
        })
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Type::Top => out.write_str("an unusable value"),
            Type::Number(kind) => out.write_str(&format!("{kind:?}").to_lowercase()),
            Type::Half => out.write_str("half of a long or a double"),
            Type::Null => out.write_str("null"),
            Type::ReturnAddress => out.write_str("a return address"),
            Type::UninitializedThis | Type::Uninitialized(_) => {
                out.write_str("an uninitialized object")
            }
            Type::Reference(element, dimensions) => {
                match element {
                    Element::Primitive(basic) => out.write_str(basic.name())?,
                    Element::Class(name) => out.write_str(&name.dotted())?,
                }
                out.write_str(&"[]".repeat(dimensions.into()))
            }
        }
    }
}
