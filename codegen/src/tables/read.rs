//! Reads tables. [`super`] describes their format.

use std::fmt;

use jitra_opt::ir::Reason;

use super::{
    Action, FrameState, InterpreterFrame, Location, OnException, Value, VirtualField,
    VirtualObject, flag, link, tag,
};
use crate::mir::Repr;
use crate::x64::Reg;

const AS_WRITTEN: &str = "the tables are as the back end wrote them";

#[derive(Clone, Copy)]
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    #[inline]
    fn byte(&mut self) -> u8 {
        *self.0.split_off_first().expect(AS_WRITTEN)
    }

    #[inline]
    fn word(&mut self) -> u32 {
        let (word, rest) = self.0.split_first_chunk().expect(AS_WRITTEN);
        self.0 = rest;
        u32::from_le_bytes(*word)
    }

    #[inline]
    fn long(&mut self) -> u64 {
        let (mut number, mut shift) = (0, 0);
        loop {
            let byte = self.byte();
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return number;
            }
            shift += 7;
        }
    }

    #[inline]
    fn number(&mut self) -> u32 {
        self.long() as u32
    }

    #[inline]
    fn location(&mut self) -> Location {
        let byte = self.byte();
        let repr = match byte & !tag::FAR_SLOT {
            tag::REFERENCE => Repr::Reference,
            tag::COMPRESSED => Repr::Compressed,
            _ => Repr::I64,
        };
        match (byte, byte & tag::FAR_SLOT) {
            (tag::VECTOR, _) => Location::Register(Reg::xmm(self.byte()), Repr::F64),
            (tag::CELL, _) => Location::Cell(self.number()),
            (tag::BITS, _) => {
                let folded = self.long();
                Location::Bits((folded >> 1) as i64 ^ -(folded as i64 & 1))
            }
            (_, register @ ..tag::SLOT) => Location::Register(Reg::general(register), repr),
            (_, tag::FAR_SLOT) => Location::Slot(-8 * self.number() as i32, repr),
            (_, slot) => Location::Slot(-8 * i32::from(slot - tag::SLOT), repr),
        }
    }

    #[inline]
    fn list(mut self) -> impl Iterator<Item = Location> + use<'a> {
        (0..self.number()).map(move |_| self.location())
    }

    fn after_list(mut self) -> Self {
        for _ in 0..self.number() {
            self.location();
        }
        self
    }

    fn value(&mut self, live: &mut Vec<Location>) -> Value {
        if self.0[0] == tag::PLUS {
            self.byte();
            let folded = self.number();
            let addend = (folded >> 1) as i32 ^ -(folded as i32 & 1);
            return match self.value(live) {
                Value::Live(index) => Value::Sum(index, addend),
                Value::Bits(bits) => Value::Bits((bits as i32).wrapping_add(addend).into()),
                _ => unreachable!("{AS_WRITTEN}"),
            };
        }
        if let tag @ (tag::DEAD | tag::VIRTUAL) = self.0[0] {
            self.byte();
            return match tag {
                tag::DEAD => Value::Dead,
                _ => Value::Virtual(self.number()),
            };
        }
        match self.location() {
            Location::Bits(bits) => Value::Bits(bits),
            place => {
                live.push(place);
                Value::Live(live.len() as u32 - 1)
            }
        }
    }

    fn object(&mut self, fields: u32, live: &mut Vec<Location>) -> VirtualObject {
        let [number, class, length] = [(); 3].map(|()| self.number());
        let field = |_| {
            let (offset, width) = (self.number() as i32, self.byte());
            VirtualField {
                offset,
                bytes: width >> 1,
                is_reference: width & 1 != 0,
                value: self.value(live),
            }
        };
        VirtualObject {
            number: number >> 1,
            is_box: number & 1 != 0,
            class,
            length: length.checked_sub(1),
            fields: (0..fields).map(field).collect(),
        }
    }
}

/// What the tables say of one return address.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    records: &'a [u8],
    record: u32,
}

struct Head<'a> {
    flags: u8,
    on_exception: OnException,
    action: Action,
    result: Option<Reg>,
    roots: Reader<'a>,
}

impl<'a> Site<'a> {
    /// The site in `tables` whose call returns to this offset in the code.
    #[inline]
    pub fn find(tables: &'a [u8], return_offset: u32) -> Option<Self> {
        let mut reader = Reader(tables);
        let header = reader.word() as usize;
        match header & 1 {
            0 => Self::search::<2>(reader.0, header >> 1, return_offset),
            _ => Self::search::<4>(reader.0, header >> 1, return_offset),
        }
    }

    #[inline]
    fn search<const WIDTH: usize>(bytes: &'a [u8], count: usize, offset: u32) -> Option<Self> {
        let number = |bytes: [u8; WIDTH]| {
            let mut word = [0; 4];
            word[..WIDTH].copy_from_slice(&bytes);
            u32::from_le_bytes(word)
        };
        let (index, records) = bytes.split_at(2 * WIDTH * count);
        let entries: &[[[u8; WIDTH]; 2]] = index.as_chunks().0.as_chunks().0;
        let found = entries.binary_search_by_key(&offset, |entry| number(entry[0]));
        let record = number(entries[found.ok()?][1]);
        Some(Self { records, record })
    }

    #[inline]
    fn at(&self, offset: u32) -> Reader<'a> {
        Reader(&self.records[offset as usize..])
    }

    #[inline]
    fn head(&self) -> Head<'a> {
        let mut reader = self.at(self.record);
        let (_scope, _bci, flags) = (reader.number(), reader.number(), reader.byte());
        let on_exception = match flags & (flag::LANDS | flag::DEOPTIMIZES) {
            flag::LANDS => OnException::Land(reader.number()),
            flag::DEOPTIMIZES => OnException::Deoptimize,
            _ => OnException::Unwind,
        };
        let mut action = Action::Call;
        if flags & flag::IS_TRAP != 0 {
            (action, reader.0) = postcard::take_from_bytes(reader.0).expect(AS_WRITTEN);
        }
        let result = match (flags & flag::HAS_RESULT != 0).then(|| reader.location()) {
            Some(Location::Register(register, _)) => Some(register),
            _ => None,
        };
        Head {
            flags,
            on_exception,
            action,
            result,
            roots: reader,
        }
    }

    #[inline]
    pub fn action(&self) -> Action {
        self.head().action
    }

    #[inline]
    pub fn on_exception(&self) -> OnException {
        self.head().on_exception
    }

    /// The register that takes the action's result.
    pub fn result(&self) -> Option<Reg> {
        self.head().result
    }

    /// The method and bytecode index of the site and of each call around it, innermost first.
    #[inline]
    pub fn trace(&self) -> impl Iterator<Item = (u32, u32)> + use<'a> {
        let (site, mut reader) = (*self, self.at(self.record));
        let mut scope = Some(reader.number());
        std::iter::from_fn(move || {
            let (offset, bci) = (scope?, reader.number());
            reader = site.at(offset);
            let method = reader.word();
            scope = reader.number().checked_sub(1);
            Some((method, bci))
        })
    }

    /// The stack map: every place that holds a reference, each once.
    #[inline]
    pub fn roots(&self) -> impl Iterator<Item = Location> + use<'a> {
        self.head().roots.list()
    }

    pub fn arguments(&self) -> impl Iterator<Item = Location> + use<'a> {
        let head = self.head();
        let is_trap = head.flags & flag::IS_TRAP != 0;
        let list = is_trap.then(|| head.roots.after_list().list());
        list.into_iter().flatten()
    }

    pub fn state(&self) -> Option<FrameState> {
        let head = Some(self.head()).filter(|head| head.flags & flag::HAS_STATE != 0)?;
        let mut reader = head.roots.after_list();
        if head.flags & flag::IS_TRAP != 0 {
            reader = reader.after_list();
        }
        let mut state = FrameState::default();
        loop {
            let (number, live) = (reader.number(), &mut state.live);
            let count = number >> link::BITS;
            match number % (1 << link::BITS) {
                link::END => return Some(state),
                link::OBJECT => state.objects.push(reader.object(count, live)),
                link::LOCKS => state.locks.extend((0..count).map(|_| reader.value(live))),
                sort => {
                    let (method, bci) = (self.at(reader.number()).word(), reader.number());
                    let mut slots: Vec<_> = (0..count).map(|_| reader.value(live)).collect();
                    state.frames.push(InterpreterFrame {
                        method,
                        bci,
                        in_call: sort & link::IN_CALL != 0,
                        lock: slots.pop_if(|_| sort & link::LOCKED != 0),
                        slots,
                    });
                }
            }
        }
    }
}

impl fmt::Display for Site<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.action() {
            Action::Deoptimize(reason) if let Some(reason) = Reason::from_repr(reason) => {
                write!(f, "deoptimize: {reason}")?;
            }
            action => write!(f, "{action:x?}")?,
        }
        if let OnException::Land(offset) = self.on_exception() {
            write!(f, ", lands at {offset:#x}")?;
        }
        for (index, root) in self.roots().enumerate() {
            f.write_str(if index == 0 { ", references in " } else { " " })?;
            match root {
                Location::Register(register, _) => write!(f, "{register}")?,
                Location::Slot(offset, _) => write!(f, "[rbp-{:#x}]", -offset)?,
                constant => write!(f, "{constant:x?}")?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Head, Trace, Writer};
    use super::*;

    #[test]
    fn sites_read_back_from_narrow_and_wide_tables() {
        let places = [
            Location::Register(Reg::R14, Repr::Compressed),
            Location::Register(Reg::xmm(9), Repr::F64),
            Location::Slot(-368, Repr::Reference),
            Location::Slot(-376, Repr::Compressed),
            Location::Slot(-80_000, Repr::I64),
            Location::Bits(i64::MIN),
            Location::Bits(-1),
            Location::Cell(0x5000_0004),
        ];
        for return_offset in [9, 70_000] {
            let mut writer = Writer::default();
            let scope = writer.add_scope(100, None);
            let scope = writer.add_scope(200, Some(Trace { scope, bci: 300 }));
            writer.add_site(Head {
                return_offset,
                trace: Trace { scope, bci: 7 },
                action: Action::New(0x400_0000),
                on_exception: OnException::Land(500),
                result: Some(Location::Register(Reg::RCX, Repr::I64)),
                has_state: false,
            });
            for list in [&places[..2], &places] {
                writer.number(list.len() as u32);
                list.iter().for_each(|&place| writer.location(place));
            }
            let tables = writer.finish();
            let site = Site::find(&tables, return_offset).unwrap();
            assert!(site.trace().eq([(200, 7), (100, 300)]));
            assert!(site.roots().eq(places[..2].iter().copied()) && site.arguments().eq(places));
            assert_eq!(site.action(), Action::New(0x400_0000));
            assert_eq!(site.on_exception(), OnException::Land(500));
            assert_eq!(site.result(), Some(Reg::RCX));
            assert!(site.state().is_none() && Site::find(&tables, 8).is_none());
        }
    }
}
