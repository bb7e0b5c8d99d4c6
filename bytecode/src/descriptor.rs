//! Types, and the descriptors that spell them.

use crate::{Error, Result, Text};

/// The most dimensions that an array may have.
pub const MAX_DIMENSIONS: usize = 255;

/// What a local or a stack slot can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Int,
    Long,
    Float,
    Double,
    Reference,
}

impl Kind {
    /// In the order in which typed opcodes come.
    pub const ALL: [Kind; 5] = [
        Kind::Int,
        Kind::Long,
        Kind::Float,
        Kind::Double,
        Kind::Reference,
    ];

    #[inline]
    pub fn slots(self) -> usize {
        match self {
            Kind::Long | Kind::Double => 2,
            _ => 1,
        }
    }
}

/// What a field or an array element can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
pub enum BasicType {
    Boolean,
    Char,
    Float,
    Double,
    Byte,
    Short,
    Int,
    Long,
    Reference,
}

impl BasicType {
    /// In the order of `newarray`'s type codes, which start at 4.
    pub const PRIMITIVES: [BasicType; 8] = [
        Self::Boolean,
        Self::Char,
        Self::Float,
        Self::Double,
        Self::Byte,
        Self::Short,
        Self::Int,
        Self::Long,
    ];

    /// The type that a well-formed field descriptor names.
    #[inline]
    pub fn of(descriptor: Text) -> Self {
        match descriptor.0.first() {
            Some(b'Z') => Self::Boolean,
            Some(b'C') => Self::Char,
            Some(b'F') => Self::Float,
            Some(b'D') => Self::Double,
            Some(b'B') => Self::Byte,
            Some(b'S') => Self::Short,
            Some(b'I') => Self::Int,
            Some(b'J') => Self::Long,
            _ => Self::Reference,
        }
    }

    #[inline]
    pub fn kind(self) -> Kind {
        match self {
            Self::Float => Kind::Float,
            Self::Double => Kind::Double,
            Self::Long => Kind::Long,
            Self::Reference => Kind::Reference,
            _ => Kind::Int,
        }
    }

    /// The letter that starts its descriptor.
    pub fn letter(self) -> u8 {
        b"ZCFDBSIJL"[self as usize]
    }

    /// Its keyword in Java.
    pub fn name(self) -> &'static str {
        let names = [
            "boolean", "char", "float", "double", "byte", "short", "int", "long", "object",
        ];
        names[self as usize]
    }

    /// A field descriptor as Java source spells it, such as `java.lang.String[]`.
    pub fn source_name(descriptor: Text) -> String {
        let dimensions = descriptor.dimensions();
        let element = match &descriptor.0[dimensions..] {
            [b'L', name @ .., b';'] => Text(name).dotted(),
            b"V" => "void".to_owned(),
            primitive => Self::of(Text(primitive)).name().to_owned(),
        };
        element + &"[]".repeat(dimensions)
    }
}

/// A method descriptor, split at its closing parenthesis.
#[derive(Clone, Copy, Debug)]
pub struct MethodDescriptor<'a> {
    parameters: &'a [u8],
    /// The descriptor of the result, `V` included.
    pub result: Text<'a>,
    /// The slots that the parameters take, without a receiver.
    pub slots: usize,
}

impl<'a> MethodDescriptor<'a> {
    pub fn parse(descriptor: Text<'a>) -> Result<Self> {
        Self::split(descriptor.0).ok_or_else(|| Error::Descriptor(descriptor.to_string()))
    }

    fn split(descriptor: &'a [u8]) -> Option<Self> {
        let all = descriptor.strip_prefix(b"(")?;
        let mut rest = all;
        let mut slots = 0;
        while *rest.first()? != b')' {
            slots += BasicType::of(take_type(&mut rest)?).kind().slots();
        }
        let parameters = &all[..all.len() - rest.len()];
        let result = Text(&rest[1..]);
        (result == "V" || is_field_descriptor(result)).then_some(Self {
            parameters,
            result,
            slots,
        })
    }

    /// The descriptor of each parameter.
    pub fn parameters(&self) -> impl Iterator<Item = Text<'a>> + Clone + use<'a> {
        let mut rest = self.parameters;
        std::iter::from_fn(move || take_type(&mut rest))
    }

    pub fn parameter_types(&self) -> impl Iterator<Item = BasicType> + Clone + use<'a> {
        self.parameters().map(BasicType::of)
    }

    /// The type of the result, or `None` for `void`.
    pub fn result_type(&self) -> Option<BasicType> {
        (self.result != "V").then(|| BasicType::of(self.result))
    }
}

pub(crate) fn is_field_descriptor(mut descriptor: Text) -> bool {
    take_type(&mut descriptor.0).is_some() && descriptor.0.is_empty()
}

/// Splits one field descriptor off the front of `rest`.
#[inline]
fn take_type<'a>(rest: &mut &'a [u8]) -> Option<Text<'a>> {
    let element = rest.iter().position(|&byte| byte != b'[')?;
    let last = match rest[element] {
        b'L' => rest.iter().position(|&byte| byte == b';')?,
        b'Z' | b'C' | b'F' | b'D' | b'B' | b'S' | b'I' | b'J' => element,
        _ => return None,
    };
    rest.split_off(..=last).map(Text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_split_even_when_a_name_holds_a_parenthesis() {
        let descriptor = MethodDescriptor::parse("(J[[La)b;Z)[D".into()).unwrap();
        let names: Vec<_> = descriptor
            .parameters()
            .map(BasicType::source_name)
            .collect();
        assert_eq!(names, ["long", "a)b[][]", "boolean"]);
        assert_eq!(descriptor.slots, 4);
        assert_eq!(descriptor.result_type(), Some(BasicType::Reference));
    }

    #[test]
    fn damaged_descriptors_are_refused() {
        for text in ["", "I", "(", "()", "(V)V", "(La)V", "()II", "([)V", "()[V"] {
            assert!(MethodDescriptor::parse(text.into()).is_err(), "{text}");
        }
    }
}
