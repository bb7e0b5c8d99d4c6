//! A method's `Code` attribute.

use crate::reader::rows;
use crate::{Attributes, Error, Instruction, Pool, Reader, Result, Text, decode};

/// A method's body.
#[derive(Clone, Copy, Debug, Default)]
pub struct Code<'a> {
    pub max_stack: u16,
    pub max_locals: u16,
    pub bytes: &'a [u8],
    handlers: &'a [u8],
    pub attributes: Attributes<'a>,
}

/// One row of the exception table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handler {
    pub start: u32,
    pub end: u32,
    pub target: u32,
    /// The pool index of the class caught, or zero for any.
    pub catch_type: u16,
}

impl Handler {
    pub fn covers(&self, bci: u32) -> bool {
        (self.start..self.end).contains(&bci)
    }
}

/// A local's source name, from `javac -g`.
#[derive(Clone, Debug)]
pub struct LocalVariable<'a> {
    /// Where the local holds a value. The store that first sets it lies just before.
    pub range: std::ops::Range<u32>,
    pub slot: u16,
    pub name: Text<'a>,
    pub descriptor: Text<'a>,
}

impl<'a> Code<'a> {
    /// Reads the contents of a `Code` attribute.
    pub fn parse(attribute: &'a [u8]) -> Result<Self> {
        let mut reader = Reader::new(attribute);
        let max_stack = reader.u16()?;
        let max_locals = reader.u16()?;
        let length = reader.u32()?;
        if !(1..=0xffff).contains(&length) {
            return Err(Error::Format(format!(
                "Invalid method Code length {length}"
            )));
        }
        let bytes = reader.bytes(length as usize)?;
        let handler_count = usize::from(reader.u16()?);
        let handlers = reader.bytes(handler_count * 8)?;
        let attributes = Attributes::parse(&mut reader)?;
        if !reader.rest().is_empty() {
            return Err(Error::Format("Code segment has wrong length".into()));
        }
        Ok(Self {
            max_stack,
            max_locals,
            bytes,
            handlers,
            attributes,
        })
    }

    /// The exception table, in the order in which it is searched.
    pub fn handlers(&self) -> impl ExactSizeIterator<Item = Handler> + Clone + use<'a> {
        rows(self.handlers).map(|[start, end, target, catch_type]| Handler {
            start: start.into(),
            end: end.into(),
            target: target.into(),
            catch_type,
        })
    }

    /// The instruction at `bci`, and the offset of the one after it.
    #[inline]
    pub fn decode(&self, bci: u32) -> Result<(Instruction<'a>, u32)> {
        decode(self.bytes, bci)
    }

    /// Each instruction with its offset. The first fault ends the walk.
    pub fn instructions(&self) -> impl Iterator<Item = Result<(u32, Instruction<'a>)>> + use<'a> {
        let bytes = self.bytes;
        let mut next = 0;
        std::iter::from_fn(move || {
            let bci = std::mem::replace(&mut next, u32::MAX);
            if bci as usize >= bytes.len() {
                return None;
            }
            Some(decode(bytes, bci).map(|(instruction, after)| {
                next = after;
                (bci, instruction)
            }))
        })
    }

    /// The rows of the line table as `[start, line]`, in file order.
    pub fn lines(&self, pool: &Pool<'a>) -> Vec<[u16; 2]> {
        self.attributes.rows(pool, "LineNumberTable")
    }

    /// The source line of the instruction at `bci`.
    pub fn line(&self, pool: &Pool<'a>, bci: u32) -> Option<u16> {
        let lines = self.lines(pool).into_iter();
        let earlier = lines.filter(|&[start, _]| u32::from(start) <= bci);
        let exact = earlier.clone().find(|&[start, _]| u32::from(start) == bci);
        let row = exact.or_else(|| earlier.max_by_key(|&[start, _]| start));
        row.map(|[_, line]| line)
    }

    pub fn local_variables(&self, pool: &Pool<'a>) -> Vec<LocalVariable<'a>> {
        let rows = self.attributes.rows(pool, "LocalVariableTable").into_iter();
        rows.filter_map(|[start, length, name, descriptor, slot]| {
            Some(LocalVariable {
                range: start.into()..u32::from(start) + u32::from(length),
                slot,
                name: pool.utf8(name).ok()?,
                descriptor: pool.utf8(descriptor).ok()?,
            })
        })
        .collect()
    }
}
