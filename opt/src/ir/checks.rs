//! What branches and guards ask, and what it means when a check fails.

use strum::{Display, EnumString};

use super::Type;
use crate::vm::ClassId;

/// A relation between two values of one type.
///
/// The `U` forms are *unsigned* for integers, and *or unordered* for floating point. `Ne` holds for
/// unordered values, and the other plain forms do not. References have only `Eq` and `Ne`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Cond {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    ULt,
    ULe,
    UGt,
    UGe,
}

impl Cond {
    /// The relation that holds exactly when this one does not, for operands of type `ty`.
    pub fn negated(self, ty: Type) -> Cond {
        use Cond::*;
        let (integer, floating) = match self {
            Eq => (Ne, Ne),
            Ne => (Eq, Eq),
            Lt => (Ge, UGe),
            Le => (Gt, UGt),
            Gt => (Le, ULe),
            Ge => (Lt, ULt),
            ULt => (UGe, Ge),
            ULe => (UGt, Gt),
            UGt => (ULe, Le),
            UGe => (ULt, Lt),
        };
        if ty.is_floating() { floating } else { integer }
    }

    /// The same relation with its operands exchanged.
    pub fn swapped(self) -> Cond {
        use Cond::*;
        match self {
            Eq | Ne => self,
            Lt => Gt,
            Le => Ge,
            Gt => Lt,
            Ge => Le,
            ULt => UGt,
            ULe => UGe,
            UGt => ULt,
            UGe => ULe,
        }
    }
}

/// A question that a branch, a guard or [`Op::Test`](super::Op::Test) asks. None is a safepoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    /// `[a, b]`
    Compare(Cond),
    /// `[object]`: whether it is an instance of `class`. For null the answer is `null`.
    Instance { class: ClassId, null: bool },
    /// `[array, value]`: whether a non-null array of references may hold the value, or null.
    Storable,
}

/// A check of the JVM's that failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Fault {
    /// `[]`
    NullPointer,
    /// `[index, length]`
    Bounds,
    /// `[]`
    DivideByZero,
    /// `[object]`
    ClassCast,
    /// `[value]`
    ArrayStore,
    /// `[length]`
    NegativeSize,
}

impl Fault {
    /// The descriptor of the exception's class.
    pub fn descriptor(self) -> &'static str {
        match self {
            Fault::NullPointer => "Ljava/lang/NullPointerException;",
            Fault::Bounds => "Ljava/lang/ArrayIndexOutOfBoundsException;",
            Fault::DivideByZero => "Ljava/lang/ArithmeticException;",
            Fault::ClassCast => "Ljava/lang/ClassCastException;",
            Fault::ArrayStore => "Ljava/lang/ArrayStoreException;",
            Fault::NegativeSize => "Ljava/lang/NegativeArraySizeException;",
        }
    }
}

/// Why compiled code gives up. The VM counts each reason by bytecode, and the next compilation
/// does not make the same bet there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, strum::FromRepr)]
#[strum(serialize_all = "snake_case")]
#[repr(u8)]
pub enum Reason {
    NullCheck,
    Bounds,
    DivideByZero,
    ClassCast,
    ArrayStore,
    NegativeSize,
    /// The profile never saw this way of a branch or a switch.
    ColdBranch,
    /// The profile never saw this class, or null, here.
    TypeProfile,
    /// A guard that was hoisted out of a loop, or that stands for a whole loop's checks.
    Hoisted,
    /// The arguments of an intrinsic were not of the usual kind.
    Intrinsic,
    /// An exception came by a handler or a lock for which no code was compiled.
    Exception,
    /// The interpreter has yet to link this bytecode.
    Unlinked,
}
