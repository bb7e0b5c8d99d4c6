//! What the runtime knows of compiled code: a record for each return address in it.
//!
//! The tables are plain bytes with offsets and no pointers, so they can be saved with the code.
//! A number takes seven bits to the byte, and a location mostly one byte.
//!
//! ```text
//! tables  count of sites and width of the index; the index; scopes and sites
//! index   each site's return offset and the offset of its record, sorted
//! scope   a method; the scope and bytecode index that it was inlined at
//! site    scope, bytecode index; flags; [landing] [action] [result]; roots; [arguments]; [state]
//! state   a chain of links as in the IR, each a `link` number, its details and its values
//! ```

mod read;
mod write;

use jitra_opt::ir::Fault;
use serde::{Deserialize, Serialize};

pub use self::read::Site;
pub(crate) use self::write::{Head, Part, Writer};
use crate::mir::Repr;
use crate::x64::Reg;

/// The first byte of a location or a value. Below `SLOT` lie the general registers.
mod tag {
    pub const SLOT: u8 = 16;
    pub const FAR_SLOT: u8 = 63;
    /// One of these two is added to the above for a reference.
    pub const REFERENCE: u8 = 64;
    pub const COMPRESSED: u8 = 128;
    pub const DEAD: u8 = 192;
    pub const VECTOR: u8 = 193;
    pub const BITS: u8 = 194;
    pub const CELL: u8 = 195;
    pub const VIRTUAL: u8 = 196;
    /// A signed number follows, and then the `int` to which it is added.
    pub const PLUS: u8 = 197;
}

mod flag {
    pub const IS_TRAP: u8 = 1;
    pub const HAS_RESULT: u8 = 2;
    pub const HAS_STATE: u8 = 4;
    pub const DEOPTIMIZES: u8 = 8;
    pub const LANDS: u8 = 16;
}

/// The low bits of the number that starts a link of a state. The rest count its values.
pub(crate) mod link {
    pub const BITS: u32 = 3;
    /// A scope and a bytecode index follow. The next two may be added.
    pub const FRAME: u32 = 4;
    pub const IN_CALL: u32 = 1;
    pub const LOCKED: u32 = 2;
    /// Its number, class, and length plus one follow. Each value follows its offset and width.
    pub const OBJECT: u32 = 1;
    pub const LOCKS: u32 = 2;
    pub const END: u32 = 0;
}

/// A bytecode of the method whose scope has this offset.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Trace {
    pub scope: u32,
    pub bci: u32,
}

/// Where a value is while a frame is stopped at a site. Of its [`Repr`], the tables keep only
/// whether it is a reference, and of which sort.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

/// What an interpreter slot or a field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Dead,
    /// The value at this index of [`FrameState::live`].
    Live(u32),
    /// The same for an `int`, plus a constant.
    Sum(u32, i32),
    /// A number, or the address of an object that never moves.
    Bits(i64),
    /// The state's virtual object with this number.
    Virtual(u32),
}

#[derive(Clone, Debug)]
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
#[derive(Clone, Debug)]
pub struct VirtualObject {
    pub number: u32,
    pub class: u32,
    pub length: Option<u32>,
    /// Whether `valueOf` would have made it.
    pub is_box: bool,
    pub fields: Vec<VirtualField>,
}

#[derive(Clone, Copy, Debug)]
pub struct VirtualField {
    pub offset: i32,
    pub bytes: u8,
    pub is_reference: bool,
    pub value: Value,
}

/// All that the interpreter needs to take over a compiled frame.
#[derive(Clone, Debug, Default)]
pub struct FrameState {
    /// Innermost first.
    pub frames: Vec<InterpreterFrame>,
    pub objects: Vec<VirtualObject>,
    /// Locks that were removed, and must be taken in this order.
    pub locks: Vec<Value>,
    /// The registers, slots and cells that hold its values.
    pub live: Vec<Location>,
}
