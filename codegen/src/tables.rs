//! What the runtime knows of compiled code: a record for each return address in it.
//!
//! The tables are plain bytes with offsets and no pointers, so they can be saved with the code.
//! They hold a count, that many entries sorted by return offset, and then the records. What every
//! stack walk needs is in plain words, and the rest is packed. Sites share traces and frame states.

use std::fmt;

use jitra_opt::ir::{Fault, Reason};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::mir::Repr;
use crate::x64::Reg;

/// Where a value is while a frame is stopped at a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Location {
    Register(Reg, Repr),
    /// At this offset from `rbp`.
    Slot(i32, Repr),
    /// A number, or the address of an object that never moves.
    Bits(i64),
    /// The compressed reference in the cell at this address.
    Cell(u32),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Fault")]
enum FaultRecord {
    NullPointer,
    Bounds,
    DivideByZero,
    ClassCast,
    ArrayStore,
    NegativeSize,
}

/// Why the code left for the runtime. Arguments are in brackets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    /// It called a method, which destroys all registers. All other actions preserve them.
    Call,
    Poll,
    /// The counter at this address came to a round number. This is a poll too.
    Tick(u32),
    /// `[]` or `[exception]`, for the `Reason` with this number.
    Deoptimize(u8),
    /// Deoptimizes under stress, although no bet was lost.
    Leave,
    /// `[exception]`
    Throw,
    New(u32),
    /// `[length]`
    NewArray(u32),
    /// `[lengths]`
    NewMultiArray(u32),
    Initialize(u32),
    /// `[the fault's operands]`
    NewException(#[serde(with = "FaultRecord")] Fault),
    /// `[object]`
    MonitorEnter,
    /// `[object]`
    MonitorExit,
    /// `[object, class]`: gives 1 or 0. It is not a safepoint.
    IsInstance,
}

/// What an exception does at a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnException {
    /// It leaves the frame.
    Unwind,
    /// It lands at this offset in the code.
    Land(u32),
    /// The interpreter takes over the frame, and throws it there.
    Deoptimize,
}

/// The start of a site's record. Three lists of locations follow.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct SiteHead {
    pub action: Action,
    pub result: Option<Reg>,
    pub state: Option<u32>,
}

/// A site in the index.
pub(crate) struct Entry {
    pub return_offset: u32,
    pub on_exception: OnException,
    pub trace: u32,
    pub record: u32,
}

const ENTRY_BYTES: usize = 16;
/// Words that are no offset: the end of a trace, and the two ways not to land.
const NONE: u32 = u32::MAX;
const DEOPTIMIZE: u32 = u32::MAX - 1;

/// What an interpreter slot or a field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Value {
    Dead,
    /// The site's live value with this index.
    Live(u32),
    Constant(Location),
    /// The state's virtual object with this number.
    Virtual(u32),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InterpreterFrame {
    pub method: u32,
    pub bci: u32,
    /// Whether the call at `bci` is under way. If not, the bytecode is yet to run.
    pub in_call: bool,
    /// The locals, and then the operand stack.
    pub slots: Vec<Value>,
    /// The object that a synchronized method has locked.
    pub lock: Option<Value>,
}

/// An object that was never allocated.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VirtualObject {
    pub number: u32,
    pub class: u32,
    pub length: Option<u32>,
    pub fields: Vec<VirtualField>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct VirtualField {
    pub offset: i32,
    pub bytes: u8,
    pub is_reference: bool,
    pub value: Value,
}

/// All that the interpreter needs to take over a compiled frame.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FrameState {
    /// Innermost first.
    pub frames: Vec<InterpreterFrame>,
    pub objects: Vec<VirtualObject>,
    /// Locks that were removed, and must be taken in this order.
    pub locks: Vec<Value>,
}

/// Writes tables.
#[derive(Default)]
pub(crate) struct Writer {
    records: Vec<u8>,
}

impl Writer {
    /// Appends a record, and returns its offset.
    pub fn add(&mut self, record: &impl Serialize) -> u32 {
        let offset = self.records.len() as u32;
        self.records = postcard::to_extend(record, std::mem::take(&mut self.records))
            .expect("records are plain data");
        offset
    }

    /// Appends a bytecode, with the trace of the call that it was inlined at.
    pub fn add_trace(&mut self, method: u32, bci: u32, caller: Option<u32>) -> u32 {
        let offset = self.records.len() as u32;
        self.records.extend(
            [method, bci, caller.unwrap_or(NONE)]
                .map(u32::to_le_bytes)
                .as_flattened(),
        );
        offset
    }

    pub fn finish(self, mut sites: Vec<Entry>) -> Vec<u8> {
        sites.sort_unstable_by_key(|site| site.return_offset);
        let mut bytes = Vec::with_capacity(4 + ENTRY_BYTES * sites.len() + self.records.len());
        bytes.extend((sites.len() as u32).to_le_bytes());
        for site in sites {
            let landing = match site.on_exception {
                OnException::Unwind => NONE,
                OnException::Deoptimize => DEOPTIMIZE,
                OnException::Land(offset) => offset,
            };
            bytes.extend(
                [site.return_offset, landing, site.trace, site.record]
                    .map(u32::to_le_bytes)
                    .as_flattened(),
            );
        }
        bytes.extend(self.records);
        bytes
    }
}

fn read<T: DeserializeOwned>(bytes: &[u8]) -> (T, &[u8]) {
    postcard::take_from_bytes(bytes).expect("the tables are as the back end wrote them")
}

#[inline]
fn word(bytes: &[u8], index: usize) -> u32 {
    u32::from_le_bytes(bytes.as_chunks().0[index])
}

/// What the tables say of one return address.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    entry: &'a [u8; ENTRY_BYTES],
    records: &'a [u8],
}

impl<'a> Site<'a> {
    /// The site in `tables` whose call returns to this offset in the code.
    #[inline]
    pub fn find(tables: &'a [u8], return_offset: u32) -> Option<Self> {
        let (index, records) = tables[4..].split_at(word(tables, 0) as usize * ENTRY_BYTES);
        let entries = index.as_chunks().0;
        let found = entries.binary_search_by_key(&return_offset, |entry| word(entry, 0));
        Some(Self {
            entry: &entries[found.ok()?],
            records,
        })
    }

    #[inline]
    fn head(&self) -> (SiteHead, &'a [u8]) {
        read(&self.records[word(self.entry, 3) as usize..])
    }

    pub fn action(&self) -> Action {
        self.head().0.action
    }

    #[inline]
    pub fn on_exception(&self) -> OnException {
        match word(self.entry, 1) {
            NONE => OnException::Unwind,
            DEOPTIMIZE => OnException::Deoptimize,
            offset => OnException::Land(offset),
        }
    }

    /// The register that takes the action's result.
    pub fn result(&self) -> Option<Reg> {
        self.head().0.result
    }

    /// The method and bytecode index of the site and of each call around it, innermost first.
    #[inline]
    pub fn trace(&self) -> impl Iterator<Item = (u32, u32)> + use<'a> {
        let (records, mut next) = (self.records, word(self.entry, 2));
        std::iter::from_fn(move || {
            let trace = records.get(next as usize..)?;
            next = word(trace, 2);
            Some((word(trace, 0), word(trace, 1)))
        })
    }

    fn list(&self, skipped: usize) -> impl Iterator<Item = Location> + use<'a> {
        let (mut length, mut rest) = read::<usize>(self.head().1);
        for _ in 0..skipped {
            (0..length).for_each(|_| rest = read::<Location>(rest).1);
            (length, rest) = read(rest);
        }
        (0..length).map(move |_| {
            let location;
            (location, rest) = read(rest);
            location
        })
    }

    pub fn arguments(&self) -> impl Iterator<Item = Location> + use<'a> {
        self.list(0)
    }

    /// The stack map: every place that holds a reference, each once.
    pub fn roots(&self) -> impl Iterator<Item = Location> + use<'a> {
        self.list(1)
    }

    /// The values that the frame state names by [`Value::Live`].
    pub fn live_values(&self) -> impl Iterator<Item = Location> + use<'a> {
        self.list(2)
    }

    pub fn state(&self) -> Option<FrameState> {
        self.head()
            .0
            .state
            .map(|offset| read(&self.records[offset as usize..]).0)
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
