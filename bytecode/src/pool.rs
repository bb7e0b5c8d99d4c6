//! The constant pool, decoded entry by entry on demand.

use std::borrow::Cow;

use crate::{BasicType, Error, Kind, Reader, Result, Text};

/// One entry of the constant pool. The `u16`s are indices of other entries.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant<'a> {
    Utf8(Text<'a>),
    Int(i32),
    Float(f32),
    Long(i64),
    Double(f64),
    Class(u16),
    String(u16),
    Field { class: u16, name_and_type: u16 },
    Method { class: u16, name_and_type: u16 },
    InterfaceMethod { class: u16, name_and_type: u16 },
    NameAndType { name: u16, descriptor: u16 },
    MethodHandle { kind: u8, member: u16 },
    MethodType(u16),
    Dynamic { bootstrap: u16, name_and_type: u16 },
    InvokeDynamic { bootstrap: u16, name_and_type: u16 },
    Module(u16),
    Package(u16),
}

/// A symbolic reference to a field or a method.
#[derive(Clone, Copy, Debug)]
pub struct MemberRef<'a> {
    /// The pool index of the class.
    pub class: u16,
    pub name: Text<'a>,
    pub descriptor: Text<'a>,
    /// Whether the entry is an interface method reference.
    pub in_interface: bool,
}

/// A class file's bytes, with the offset of each constant. Zero marks an unusable index.
#[derive(Clone, Debug, Default)]
pub struct Pool<'a> {
    bytes: &'a [u8],
    offsets: Cow<'a, [u32]>,
}

impl<'a> Pool<'a> {
    /// Indexes the pool of the class file `bytes`, whose count `reader` is about to read.
    pub(crate) fn parse(bytes: &'a [u8], reader: &mut Reader<'a>) -> Result<Self> {
        let count = usize::from(reader.u16()?);
        let mut offsets = Vec::with_capacity(count + 1);
        offsets.push(0);
        while offsets.len() < count {
            offsets.push((bytes.len() - reader.rest().len()) as u32);
            let size = match reader.u8()? {
                1 => usize::from(reader.u16()?),
                7 | 8 | 16 | 19 | 20 => 2,
                15 => 3,
                3 | 4 | 9..=12 | 17 | 18 => 4,
                5 | 6 => {
                    offsets.push(0);
                    8
                }
                tag => return Err(Error::ConstantTag(tag)),
            };
            reader.bytes(size)?;
        }
        if offsets.len() != count {
            return Err(Error::Format(format!("Illegal constant pool size {count}")));
        }
        let offsets = offsets.into();
        Ok(Self { bytes, offsets })
    }

    /// A pool over a copy of [`Pool::offsets`] that the caller stores.
    pub fn from_parts(bytes: &'a [u8], offsets: &'a [u32]) -> Self {
        let offsets = offsets.into();
        Self { bytes, offsets }
    }

    /// The whole class file.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    pub fn offsets(&self) -> &[u32] {
        &self.offsets
    }

    /// One more than the highest index.
    pub fn count(&self) -> u16 {
        self.offsets.len() as u16
    }

    /// The entry's bytes, from its tag on.
    #[inline]
    fn entry(&self, index: u16) -> Option<Reader<'a>> {
        let offset = *self.offsets.get(usize::from(index))? as usize;
        let bytes = self.bytes.get(offset..).filter(|_| offset != 0)?;
        Some(Reader::new(bytes))
    }

    /// The entry's tag, or zero at an unusable index.
    pub fn tag(&self, index: u16) -> u8 {
        let tag = self.entry(index).and_then(|mut entry| entry.u8().ok());
        tag.unwrap_or(0)
    }

    // Each caller wants one sort of entry, so inlining removes most of this.
    #[inline(always)]
    pub fn get(&self, index: u16) -> Result<Constant<'a>> {
        let Some(mut entry) = self.entry(index) else {
            return wrong(index, "a constant");
        };
        Ok(match entry.u8()? {
            1 => {
                let length = entry.u16()?;
                Constant::Utf8(Text(entry.bytes(length.into())?))
            }
            3 => Constant::Int(entry.u32()? as i32),
            4 => Constant::Float(f32::from_bits(entry.u32()?)),
            5 => Constant::Long(entry.u64()? as i64),
            6 => Constant::Double(f64::from_bits(entry.u64()?)),
            7 => Constant::Class(entry.u16()?),
            8 => Constant::String(entry.u16()?),
            9 => Constant::Field {
                class: entry.u16()?,
                name_and_type: entry.u16()?,
            },
            10 => Constant::Method {
                class: entry.u16()?,
                name_and_type: entry.u16()?,
            },
            11 => Constant::InterfaceMethod {
                class: entry.u16()?,
                name_and_type: entry.u16()?,
            },
            12 => Constant::NameAndType {
                name: entry.u16()?,
                descriptor: entry.u16()?,
            },
            15 => Constant::MethodHandle {
                kind: entry.u8()?,
                member: entry.u16()?,
            },
            16 => Constant::MethodType(entry.u16()?),
            17 => Constant::Dynamic {
                bootstrap: entry.u16()?,
                name_and_type: entry.u16()?,
            },
            18 => Constant::InvokeDynamic {
                bootstrap: entry.u16()?,
                name_and_type: entry.u16()?,
            },
            19 => Constant::Module(entry.u16()?),
            20 => Constant::Package(entry.u16()?),
            tag => return Err(Error::ConstantTag(tag)),
        })
    }

    #[inline]
    pub fn utf8(&self, index: u16) -> Result<Text<'a>> {
        match self.get(index)? {
            Constant::Utf8(text) => Ok(text),
            _ => wrong(index, "text"),
        }
    }

    pub fn class_name(&self, index: u16) -> Result<Text<'a>> {
        match self.get(index)? {
            Constant::Class(name) => self.utf8(name),
            _ => wrong(index, "a class"),
        }
    }

    pub fn name_and_type(&self, index: u16) -> Result<(Text<'a>, Text<'a>)> {
        match self.get(index)? {
            Constant::NameAndType { name, descriptor } => {
                Ok((self.utf8(name)?, self.utf8(descriptor)?))
            }
            _ => wrong(index, "a name and type"),
        }
    }

    /// A field, method or interface method reference.
    pub fn member(&self, index: u16) -> Result<MemberRef<'a>> {
        let constant = self.get(index)?;
        let (Constant::Field {
            class,
            name_and_type,
        }
        | Constant::Method {
            class,
            name_and_type,
        }
        | Constant::InterfaceMethod {
            class,
            name_and_type,
        }) = constant
        else {
            return wrong(index, "a field or a method");
        };
        let (name, descriptor) = self.name_and_type(name_and_type)?;
        let in_interface = matches!(constant, Constant::InterfaceMethod { .. });
        Ok(MemberRef {
            class,
            name,
            descriptor,
            in_interface,
        })
    }

    /// The name and descriptor of a member reference, a dynamic constant or a call site.
    pub fn signature(&self, index: u16) -> Result<(Text<'a>, Text<'a>)> {
        match self.get(index)? {
            Constant::Dynamic { name_and_type, .. }
            | Constant::InvokeDynamic { name_and_type, .. } => self.name_and_type(name_and_type),
            _ => self
                .member(index)
                .map(|member| (member.name, member.descriptor)),
        }
    }

    /// The kind of value that `ldc` pushes for this entry.
    pub fn loadable_kind(&self, index: u16) -> Result<Kind> {
        Ok(match self.get(index)? {
            Constant::Int(_) => Kind::Int,
            Constant::Float(_) => Kind::Float,
            Constant::Long(_) => Kind::Long,
            Constant::Double(_) => Kind::Double,
            Constant::Class(_)
            | Constant::String(_)
            | Constant::MethodHandle { .. }
            | Constant::MethodType(_) => Kind::Reference,
            Constant::Dynamic { .. } => BasicType::of(self.signature(index)?.1).kind(),
            _ => return wrong(index, "a loadable constant"),
        })
    }
}

fn wrong<T>(index: u16, expected: &'static str) -> Result<T> {
    Err(Error::Constant { index, expected })
}
