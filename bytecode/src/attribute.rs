//! Attribute tables, searched in place.

use crate::{Pool, Reader, Result};

/// One attribute: the pool index of its name, and its contents.
#[derive(Clone, Copy, Debug)]
pub struct Attribute<'a> {
    pub name: u16,
    pub bytes: &'a [u8],
}

/// A table of attributes whose lengths have been checked. Iterating yields each in turn.
#[derive(Clone, Copy, Debug, Default)]
pub struct Attributes<'a>(&'a [u8]);

impl<'a> Attributes<'a> {
    /// Reads a count and that many attributes.
    pub fn parse(reader: &mut Reader<'a>) -> Result<Self> {
        let count = reader.u16()?;
        let start = reader.rest();
        for _ in 0..count {
            read_attribute(reader)?;
        }
        Ok(Self(&start[..start.len() - reader.rest().len()]))
    }

    /// Where the table's count lies in `file`, for [`Attributes::at`]. Zero if it is empty.
    pub fn offset_in(self, file: &[u8]) -> u32 {
        let start = self.0.first().and_then(|first| file.element_offset(first));
        start.map_or(0, |start| start as u32 - 2)
    }

    /// The table that [`Attributes::offset_in`] found.
    pub fn at(file: &'a [u8], offset: u32) -> Self {
        let rest = file.get(offset as usize..).filter(|_| offset != 0);
        let table = rest.and_then(|rest| Self::parse(&mut Reader::new(rest)).ok());
        table.unwrap_or_default()
    }

    /// The contents of each attribute called `name`.
    pub fn all(self, pool: &Pool<'a>, name: &str) -> impl Iterator<Item = &'a [u8]> {
        self.into_iter()
            .filter(move |attribute| pool.utf8(attribute.name).is_ok_and(|text| text == name))
            .map(|attribute| attribute.bytes)
    }

    /// The contents of the first attribute called `name`.
    pub fn get(self, pool: &Pool<'a>, name: &str) -> Option<&'a [u8]> {
        self.all(pool, name).next()
    }

    /// The pool index that an attribute such as `SourceFile` or `NestHost` consists of.
    pub fn index(self, pool: &Pool<'a>, name: &str) -> Option<u16> {
        Reader::new(self.get(pool, name)?).u16().ok()
    }

    /// The rows of an attribute that is one table, such as `Exceptions` or `InnerClasses`.
    pub fn rows<const N: usize>(self, pool: &Pool<'a>, name: &str) -> Vec<[u16; N]> {
        let tables = self.all(pool, name);
        let tables = tables.filter_map(|bytes| Reader::new(bytes).table().ok());
        tables.flatten().collect()
    }
}

/// Walks an attribute table.
pub struct Iter<'a>(Reader<'a>);

impl<'a> Iterator for Iter<'a> {
    type Item = Attribute<'a>;

    fn next(&mut self) -> Option<Attribute<'a>> {
        read_attribute(&mut self.0).ok()
    }
}

impl<'a> IntoIterator for Attributes<'a> {
    type Item = Attribute<'a>;
    type IntoIter = Iter<'a>;

    fn into_iter(self) -> Iter<'a> {
        Iter(Reader::new(self.0))
    }
}

#[inline]
fn read_attribute<'a>(reader: &mut Reader<'a>) -> Result<Attribute<'a>> {
    let name = reader.u16()?;
    let length = reader.u32()?;
    let bytes = reader.bytes(length as usize)?;
    Ok(Attribute { name, bytes })
}
