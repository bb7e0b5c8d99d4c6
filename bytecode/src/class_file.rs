//! The top level of a class file.

use crate::version::JAVA_7;
use crate::{Attributes, Code, Error, Pool, Reader, Result, Text, access};

const MAGIC: u32 = 0xcafe_babe;

/// An index of a class file, which borrows from its bytes.
#[derive(Clone, Debug)]
pub struct ClassFile<'a> {
    pub minor_version: u16,
    pub major_version: u16,
    pub pool: Pool<'a>,
    pub access: u16,
    pub name: Text<'a>,
    /// The pool index of this class.
    pub this_class: u16,
    pub super_name: Option<Text<'a>>,
    pub interfaces: Vec<Text<'a>>,
    pub fields: Vec<Member<'a>>,
    pub methods: Vec<Member<'a>>,
    pub attributes: Attributes<'a>,
}

/// A field or a method.
#[derive(Clone, Copy, Debug)]
pub struct Member<'a> {
    pub access: u16,
    pub name: Text<'a>,
    pub descriptor: Text<'a>,
    pub attributes: Attributes<'a>,
}

impl<'a> ClassFile<'a> {
    /// Reads only the version, as (major, minor): a newer file may not parse any further.
    pub fn version(bytes: &[u8]) -> Result<(u16, u16)> {
        read_version(&mut Reader::new(bytes))
    }

    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let mut reader = Reader::new(bytes);
        let (major_version, minor_version) = read_version(&mut reader)?;
        let pool = Pool::parse(bytes, &mut reader)?;
        let access = reader.u16()?;
        let this_class = reader.u16()?;
        let super_name = match reader.u16()? {
            0 => None,
            index => Some(pool.class_name(index)?),
        };
        let interfaces = reader.table()?.map(|[index]| pool.class_name(index));
        let class = Self {
            minor_version,
            major_version,
            access,
            name: pool.class_name(this_class)?,
            this_class,
            super_name,
            interfaces: interfaces.collect::<Result<_>>()?,
            fields: read_members(&mut reader, &pool)?,
            methods: read_methods(&mut reader, &pool, major_version)?,
            attributes: Attributes::parse(&mut reader)?,
            pool,
        };
        if !reader.rest().is_empty() {
            return Err(Error::ExtraBytes);
        }
        Ok(class)
    }

    /// The name of the source file, without a folder.
    pub fn source_file(&self) -> Option<Text<'a>> {
        let index = self.attributes.index(&self.pool, "SourceFile")?;
        self.pool.utf8(index).ok()
    }
}

impl<'a> Member<'a> {
    pub fn is_static(&self) -> bool {
        self.access & access::STATIC != 0
    }

    /// A method's body. Abstract and native methods have none.
    pub fn code(&self, pool: &Pool<'a>) -> Result<Option<Code<'a>>> {
        self.attributes
            .get(pool, "Code")
            .map(Code::parse)
            .transpose()
    }
}

fn read_version(reader: &mut Reader) -> Result<(u16, u16)> {
    let magic = reader.u32()?;
    if magic != MAGIC {
        return Err(Error::Magic(magic));
    }
    let minor = reader.u16()?;
    Ok((reader.u16()?, minor))
}

/// Of an initializer's flags only `static` counts, and before Java 7 not even that.
fn read_methods<'a>(
    reader: &mut Reader<'a>,
    pool: &Pool<'a>,
    version: u16,
) -> Result<Vec<Member<'a>>> {
    let mut methods = read_members(reader, pool)?;
    for method in methods
        .iter_mut()
        .filter(|method| method.name == "<clinit>")
    {
        let is_static = method.is_static() || version < JAVA_7;
        method.access = if is_static { access::STATIC } else { 0 };
    }
    Ok(methods)
}

fn read_members<'a>(reader: &mut Reader<'a>, pool: &Pool<'a>) -> Result<Vec<Member<'a>>> {
    let count = reader.u16()?;
    let mut members = Vec::with_capacity(count.into());
    for _ in 0..count {
        members.push(Member {
            access: reader.u16()?,
            name: pool.utf8(reader.u16()?)?,
            descriptor: pool.utf8(reader.u16()?)?,
            attributes: Attributes::parse(reader)?,
        });
    }
    Ok(members)
}
