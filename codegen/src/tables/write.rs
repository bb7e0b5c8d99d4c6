//! Writes tables. [`super`] describes their format.

use super::{Action, Location, OnException, Trace, flag, tag};
use crate::mir::Repr;
use crate::x64::RegClass;

/// A piece of a frame state, as lowering knows it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Part {
    Number(u32),
    Dead,
    /// The site's live value with this index, whose place the allocator decides.
    Live(u32),
    Constant(Location),
    Virtual(u32),
    /// What to add to the `int` that follows.
    Plus(i32),
}

/// The start of a site's record.
pub(crate) struct Head {
    pub return_offset: u32,
    pub trace: Trace,
    pub action: Action,
    pub on_exception: OnException,
    pub result: Option<Location>,
    pub has_state: bool,
}

#[derive(Default)]
pub(crate) struct Writer {
    records: Vec<u8>,
    /// The return offset of each site, and the offset of its record.
    index: Vec<[u32; 2]>,
}

impl Writer {
    pub fn reserve(&mut self, sites: usize) {
        const USUAL_RECORD: usize = 24;
        self.records.reserve(USUAL_RECORD * sites);
        self.index.reserve(sites);
    }

    pub fn number(&mut self, number: impl Into<u64>) {
        let mut rest = number.into();
        while rest >= 0x80 {
            self.records.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        self.records.push(rest as u8);
    }

    fn tagged(&mut self, tag: u8, number: impl Into<u64>) {
        self.records.push(tag);
        self.number(number);
    }

    pub fn location(&mut self, location: Location) {
        let holds = |repr| match repr {
            Repr::Reference => tag::REFERENCE,
            Repr::Compressed => tag::COMPRESSED,
            _ => 0,
        };
        match location {
            Location::Register(register, repr) if register.class() == RegClass::General => {
                self.records.push(holds(repr) | register.number() as u8);
            }
            Location::Register(register, _) => self.tagged(tag::VECTOR, register.number() as u8),
            Location::Slot(offset, repr) => match offset.unsigned_abs() / 8 {
                word if word < u32::from(tag::FAR_SLOT - tag::SLOT) => {
                    self.records.push(holds(repr) | (tag::SLOT + word as u8));
                }
                word => self.tagged(holds(repr) | tag::FAR_SLOT, word),
            },
            Location::Bits(bits) => self.tagged(tag::BITS, (bits << 1 ^ bits >> 63) as u64),
            Location::Cell(address) => self.tagged(tag::CELL, address),
        }
    }

    pub fn part(&mut self, part: Part, live: impl FnOnce(u32) -> Location) {
        match part {
            Part::Number(number) => self.number(number),
            Part::Plus(addend) => self.tagged(tag::PLUS, (addend << 1 ^ addend >> 31) as u32),
            Part::Dead => self.records.push(tag::DEAD),
            Part::Live(index) => self.location(live(index)),
            Part::Constant(location) => self.location(location),
            Part::Virtual(number) => self.tagged(tag::VIRTUAL, number),
        }
    }

    /// Appends a method with the call that it was inlined at, and returns its offset.
    pub fn add_scope(&mut self, method: u32, caller: Option<Trace>) -> u32 {
        let offset = self.records.len() as u32;
        self.records.extend(method.to_le_bytes());
        self.number(caller.map_or(0, |caller| caller.scope + 1));
        caller.inspect(|caller| self.number(caller.bci));
        offset
    }

    /// Starts a site's record. Its roots, arguments and state must follow.
    pub fn add_site(&mut self, head: Head) {
        self.index
            .push([head.return_offset, self.records.len() as u32]);
        self.number(head.trace.scope);
        self.number(head.trace.bci);
        let flags = [
            (flag::IS_TRAP, head.action != Action::Call),
            (flag::HAS_RESULT, head.result.is_some()),
            (flag::HAS_STATE, head.has_state),
            (
                flag::DEOPTIMIZES,
                head.on_exception == OnException::Deoptimize,
            ),
            (
                flag::LANDS,
                matches!(head.on_exception, OnException::Land(_)),
            ),
        ];
        let bits = flags.iter().map(|&(flag, is_set)| flag * u8::from(is_set));
        self.records.push(bits.sum());
        if let OnException::Land(offset) = head.on_exception {
            self.number(offset);
        }
        if head.action != Action::Call {
            self.records = postcard::to_extend(&head.action, std::mem::take(&mut self.records))
                .expect("an action is plain data");
        }
        head.result.inspect(|&result| self.location(result));
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.index.sort_unstable_by_key(|entry| entry[0]);
        let words = self.index.as_flattened();
        let is_wide = words.iter().any(|&word| word > u16::MAX.into());
        let width = 2 << u8::from(is_wide);
        let mut bytes = Vec::with_capacity(4 + width * words.len() + self.records.len());
        bytes.extend(((self.index.len() as u32) << 1 | u32::from(is_wide)).to_le_bytes());
        for word in words {
            bytes.extend(&word.to_le_bytes()[..width]);
        }
        bytes.extend(self.records);
        bytes
    }
}
