//! The operations. Each one's comment lists its operands in brackets.

use strum::{Display, EnumString};

use super::{Cond, Fault, Lanes, Reason, SwitchId, Test, Var, VectorOp, Width};
use crate::vm::{ClassId, FieldId, MethodId, ObjectId};

/// The value of the first box in the caches of `Integer` and `Long`.
pub const LEAST_CACHED: i32 = -128;

/// What an instruction does. Its result type is [`Inst::ty`](super::Inst::ty).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Op {
    // Constants, which lie in no block and are defined everywhere.
    /// An `Int` (sign-extended), a `Long`, the bits of a `Float` (zero-extended) or a `Double`,
    /// the null `Ref` (0), or the all-zero `Vector` (0).
    Const(i64),
    /// An object that the VM keeps alive for this compilation. Equal objects have equal ids.
    Object(ObjectId),
    /// Only in frame states: a slot that holds nothing, or the second slot of a wide value.
    Dead,
    /// Only in frame states: the object that the [`Link::Object`](super::Link) of this number
    /// describes.
    Virtual(u32),

    // Values that come from elsewhere.
    /// At the head of the entry block: the argument with this index in `Graph::params`. For an
    /// on-stack entry it is the interpreter's slot with this index: locals, then operands.
    Param(u32),
    /// First in a landing block: takes the exception in flight.
    Caught,
    /// The running `java.lang.Thread`.
    CurrentThread,
    LdVar(Var),
    /// `[value]`
    StVar(Var),

    // Pure computation.
    /// `[a]`
    Unary(UnaryOp),
    /// `[a, b]`, with Java's meaning. Shift counts are `Int`s, masked by the operation.
    Binary(BinaryOp),
    /// `[a, b, c]`: `Math.fma`. No pass makes one from a product and a sum.
    MulAdd,
    /// `[a]`: Java's cast from the operand's type to the result's, saturating from floating point.
    Convert,
    /// `[a]`: the same bits, between `Int` and `Float` or `Long` and `Double`.
    Reinterpret,
    /// `[a, b]`: -1, 0 or 1, and `nan` if they are unordered.
    Compare {
        nan: i8,
    },
    /// `[the test's operands]`: 1 if the test holds, or 0.
    Test(Test),
    /// `[a, b, yes, no]`: `yes` if `a cond b`. It selects only `Int`, `Long` and `Ref`.
    Select(Cond),
    /// An operation on vectors with these lanes. For a conversion they are the result's.
    Vector(VectorOp, Lanes),
    /// `[object]`: the same reference, whose class the proof has narrowed.
    Cast {
        class: ClassId,
        exact: bool,
    },
    /// `[object]`: the class id of a non-null object.
    ClassOf,
    /// `[class]`: the `Class` object of a class id.
    Mirror,
    /// `[array]`: the length of a non-null array.
    Length,

    // Memory. An address is `base + index * scale + offset`. The base is a `Ref` (null counts as
    // address 0) or a `Long`. The index is an `Int` that is not negative, or any `Long`.
    /// `[base, index]`
    Load(Access),
    /// `[base, index, value]`. A volatile store ends with a full fence. `mark` says whether to
    /// mark the slot's card.
    Store {
        access: Access,
        mark: bool,
    },
    /// `[base, index]`, and a mask if `masked`: neighbouring elements, each extended to its lane as
    /// a `Load` would extend it. A lane that the mask leaves out reads nothing, and is zero.
    LoadLanes {
        access: Access,
        lanes: Lanes,
        masked: bool,
    },
    /// `[base, index, vector]`, and a mask if `masked`: each lane, cut to the access's width, to
    /// neighbouring elements.
    StoreLanes {
        access: Access,
        lanes: Lanes,
        masked: bool,
    },
    /// `[base, indices, mask]`: as `LoadLanes`, but each lane has an index of its own.
    Gather {
        access: Access,
        lanes: Lanes,
    },
    /// `[base, index, expected, value]`: atomic, gives the old value. For `I32`, `I64` and `Ref`;
    /// the last marks the card.
    CompareExchange(Access),
    /// `[base, index, value]`: atomic, gives the old value. Widths as for `CompareExchange`.
    Exchange(Access),
    /// `[base, index, delta]`: atomic, gives the old value. For `I32` and `I64`.
    FetchAdd(Access),
    /// Orders memory accesses. Only a `full` fence needs an instruction on x86-64.
    Fence {
        full: bool,
    },
    /// `[source, from, target, to, count]`: copies array elements, all checks done. The ranges may
    /// overlap or be empty. It marks cards for references and is not a safepoint.
    Copy(Width),

    // Safepoints. Each has a frame state, and all but `Poll` and `Tick` may throw.
    /// A zeroed instance of an initialized class.
    New(ClassId),
    /// `[value, cache]`: what `valueOf` gives. That is the element of `cache` for the value, counting
    /// from [`LEAST_CACHED`], or else a new instance of `class` with the value in its one field.
    Box {
        class: ClassId,
        field: Access,
    },
    /// `[length]`: a zeroed array of the array class `class`. The length is not negative.
    NewArray {
        class: ClassId,
        element: Width,
    },
    /// `[arguments]`. A receiver is not null.
    Call {
        method: MethodId,
        dispatch: Dispatch,
    },
    /// A call into the runtime that may run Java code.
    Runtime(Helper),
    /// `[object]`, not null. Its state is the one after the lock was taken.
    MonitorEnter,
    /// `[object]`, not null. It is not a safepoint. If the thread does not own the lock, it
    /// deoptimizes to its state. Releasing a synchronized method's own lock has no state.
    MonitorExit,
    /// Calls the runtime if the thread's poll word is set.
    Poll,
    /// Adds 1 to the invocation or back-edge counter at this address, and now and then tells the
    /// runtime, which may start a better compilation or deoptimize the frame. It also polls.
    Tick(u32),

    // Other effects.
    /// `[arguments]`: calls the C function that [`Vm::leaf`](crate::vm::Vm::leaf) gave this number.
    /// References are passed decoded. It is not a safepoint and does not throw.
    Leaf {
        function: u32,
        reach: Reach,
    },
    /// Adds 1 to the u32 at this address.
    Count(u32),
    /// `[object]`: records an object, or null, in the type profile at this address.
    CountType(u32),
    /// `[values]`: keeps the values alive and computed, and emits no code.
    Blackhole,

    // Checks.
    /// `[the test's operands]`: deoptimizes to its state unless the test gives `expect`. The
    /// failure is recorded under `reason` at the instruction's position, which for a hoisted guard
    /// is not its state's. Gives a proof.
    Guard {
        test: Test,
        expect: bool,
        reason: Reason,
    },
    /// A proof of all that is known where it stands. It never moves.
    Anchor,
    /// Holds the frame state before a loop, for the guards that are hoisted there.
    LoopEntry,

    // Exits: each block has exactly one.
    Jump,
    /// `[the test's operands]`: to the first successor if the test holds, or to the second.
    Branch(Test),
    /// `[key]`: to the successor that the matching case names, or to the first.
    Switch(SwitchId),
    /// Follows a block's last instruction, which may throw. The first successor is the normal one,
    /// and only there is that instruction's result defined. The second is its landing block. Each
    /// has no other predecessor.
    Try,
    /// `[]` or `[value]`
    Return,
    /// `[exception]`, not null: leaves the compiled method by throwing.
    Throw,
    /// `[]`: continues in the interpreter at its state. `[exception]`: throws there.
    Deoptimize(Reason),
    /// Control never gets here.
    Unreachable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum UnaryOp {
    Neg,
    /// For integers and floating point.
    Abs,
    Sqrt,
    Floor,
    Ceil,
    Rint,
    /// `Int` to `Int`: extends the low 8 bits with their sign.
    ToByte,
    ToShort,
    ToChar,
    /// This and the next two take an `Int` or a `Long`, and give an `Int`.
    LeadingZeros,
    TrailingZeros,
    BitCount,
    ReverseBytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    /// An integer divisor is not zero, but `MIN / -1` may occur.
    Div,
    /// As `Div`. For floating point it is C's `fmod`.
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Ushr,
    RotateLeft,
    /// As `Math.min`. In vectors, a NaN gives any result.
    Min,
    /// As `Math.max`, likewise.
    Max,
    /// `Long` only: the upper half of the signed product.
    MulHigh,
}

impl BinaryOp {
    pub fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::Shr | Self::Ushr | Self::RotateLeft)
    }

    /// Whether its integer operands may be exchanged.
    pub fn is_commutative(self) -> bool {
        !self.is_shift() && !matches!(self, Self::Sub | Self::Div | Self::Rem)
    }
}

/// Where a memory operation points, and what it may touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub width: Width,
    /// 1, 2, 4 or 8.
    pub scale: u8,
    pub volatile: bool,
    pub offset: i32,
    pub alias: Alias,
}

/// A class of memory locations. Different classes never overlap, except that `Raw` overlaps all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Alias {
    /// An instance field, or a static one, whose base is then its address.
    Field(FieldId),
    /// The elements of all arrays of this width. `boolean` arrays count as `I8`.
    Element(Width),
    /// VM data that never changes.
    Immutable,
    /// Memory outside the heap.
    Native,
    /// Anything, as through `Unsafe`.
    Raw,
}

/// What a leaf function does to memory that can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Reach {
    Pure,
    Reads,
    Writes,
}

/// How a call finds its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dispatch {
    /// The named method itself.
    Direct,
    /// The entry with this index in the receiver's vtable.
    Virtual(u32),
    /// Through the receiver's selector cache, with this selector and the named method as the key.
    Interface(u32),
}

/// A service of the runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Helper {
    /// Initializes the class, unless its state byte says that this is done.
    Initialize(ClassId),
    /// `[lengths]`: `multianewarray` of this array class.
    NewMultiArray(ClassId),
    /// Makes, without throwing it, the exception of the bytecode at the instruction's position.
    NewException(Fault),
}

impl Op {
    /// Its word in IR text.
    pub fn mnemonic(self) -> &'static str {
        match self {
            Op::Unary(op) => op.into(),
            Op::Binary(op) => op.into(),
            _ => self.into(),
        }
    }

    /// Whether it lies in no block.
    pub fn is_constant(self) -> bool {
        matches!(
            self,
            Op::Const(_) | Op::Object(_) | Op::Dead | Op::Virtual(_)
        )
    }

    /// Whether it ends a block.
    pub fn is_exit(self) -> bool {
        use Op::*;
        matches!(
            self,
            Jump | Branch(_) | Switch(_) | Try | Return | Throw | Deoptimize(_) | Unreachable
        )
    }

    /// Whether its result depends on its operands alone, so that equal instructions are one value.
    pub fn is_pure(self) -> bool {
        use Op::*;
        match self {
            Unary(_) | Binary(_) | MulAdd | Convert | Reinterpret | Compare { .. } | Test(_) => {
                true
            }
            Select(_) | Vector(..) | Cast { .. } | ClassOf | Mirror | Length | CurrentThread => {
                true
            }
            Load(access) => access.alias == Alias::Immutable,
            Leaf { reach, .. } => reach == Reach::Pure,
            _ => false,
        }
    }

    /// Whether it may throw. Without a landing block, see [`Graph::is_covered`](super::Graph).
    pub fn may_throw(self) -> bool {
        use Op::*;
        matches!(
            self,
            New(_) | Box { .. } | NewArray { .. } | Call { .. } | Runtime(_) | MonitorEnter
        )
    }

    /// Whether it carries a frame state.
    pub fn needs_state(self) -> bool {
        use Op::*;
        self.may_throw()
            || matches!(
                self,
                Poll | Tick(_) | Guard { .. } | LoopEntry | Deoptimize(_)
            )
    }

    /// The memory that it addresses through its first two operands.
    pub fn access(self) -> Option<Access> {
        use Op::*;
        match self {
            Load(access) | Store { access, .. } => Some(access),
            LoadLanes { access, .. } | StoreLanes { access, .. } | Gather { access, .. } => {
                Some(access)
            }
            CompareExchange(access) | Exchange(access) | FetchAdd(access) => Some(access),
            _ => None,
        }
    }

    /// The lanes of an operation on vectors.
    pub fn lanes(self) -> Option<Lanes> {
        use Op::*;
        match self {
            LoadLanes { lanes, .. } | StoreLanes { lanes, .. } => Some(lanes),
            Vector(_, lanes) | Gather { lanes, .. } => Some(lanes),
            _ => None,
        }
    }

    /// Whether it only reads memory, and orders nothing.
    pub fn is_plain_load(self) -> bool {
        use Op::*;
        matches!(self, Load(access) | LoadLanes { access, .. } | Gather { access, .. } if !access.volatile)
    }

    /// Whether running it again from an earlier frame state, or not at all, would change nothing.
    pub fn is_repeatable(self) -> bool {
        use Op::*;
        match self {
            _ if self.is_plain_load() => true,
            LdVar(_) | StVar(_) | Guard { .. } | Anchor | LoopEntry | Poll => true,
            _ => self.is_pure(),
        }
    }
}
