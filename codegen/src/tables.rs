//! What the runtime knows of compiled code: a record for each return address in it.
//!
//! The tables are plain bytes with offsets and no pointers, so they can be saved with the code.
//! They hold a count, that many pairs of a return offset and a record's offset, sorted, and then
//! the records. Sites share their traces and frame states.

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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum OnException {
    /// It leaves the frame.
    Unwind,
    /// It lands at this offset in the code.
    Land(u32),
    /// The interpreter takes over the frame, and throws it there.
    Deoptimize,
}

/// The part of a site's record that every stack walk needs.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct SiteHead {
    pub action: Action,
    pub on_exception: OnException,
    pub result: Option<Reg>,
    pub trace: u32,
    pub state: Option<u32>,
}

/// A bytecode, and the offset of the same for the call that it was inlined at.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Trace {
    pub method: u32,
    pub bci: u32,
    pub caller: Option<u32>,
}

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

    /// `sites` pairs each return offset with its record.
    pub fn finish(self, mut sites: Vec<(u32, u32)>) -> Vec<u8> {
        sites.sort_unstable();
        let index = sites.iter().flat_map(|&(offset, record)| [offset, record]);
        let words = std::iter::once(sites.len() as u32).chain(index);
        words
            .flat_map(u32::to_le_bytes)
            .chain(self.records)
            .collect()
    }
}

fn read<T: DeserializeOwned>(bytes: &[u8]) -> (T, &[u8]) {
    postcard::take_from_bytes(bytes).expect("the tables are as the back end wrote them")
}

/// One site's record: its head, and then three lists of locations.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    head: SiteHead,
    lists: &'a [u8],
    records: &'a [u8],
}

impl<'a> Site<'a> {
    /// The site in `tables` whose call returns to this offset in the code.
    pub fn find(tables: &'a [u8], return_offset: u32) -> Option<Self> {
        let (count, rest) = tables.split_first_chunk()?;
        let (index, records) = rest.split_at(u32::from_le_bytes(*count) as usize * 8);
        let entries = index.as_chunks::<8>().0;
        let found = entries.binary_search_by_key(&return_offset, |&e| u64::from_le_bytes(e) as u32);
        let record = u64::from_le_bytes(entries[found.ok()?]) >> 32;
        let (head, lists) = read(&records[record as usize..]);
        Some(Self {
            head,
            lists,
            records,
        })
    }

    pub fn action(&self) -> Action {
        self.head.action
    }

    pub fn on_exception(&self) -> OnException {
        self.head.on_exception
    }

    /// The register that takes the action's result.
    pub fn result(&self) -> Option<Reg> {
        self.head.result
    }

    /// The method and bytecode index of the site and of each call around it, innermost first.
    pub fn trace(&self) -> impl Iterator<Item = (u32, u32)> + use<'a> {
        let records = self.records;
        let at = move |offset: u32| read::<Trace>(&records[offset as usize..]).0;
        std::iter::successors(Some(at(self.head.trace)), move |trace| trace.caller.map(at))
            .map(|trace| (trace.method, trace.bci))
    }

    fn list(&self, skipped: usize) -> impl Iterator<Item = Location> + use<'a> {
        let (mut length, mut rest) = read::<usize>(self.lists);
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
        self.head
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
