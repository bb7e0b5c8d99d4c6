//! Bytecode positions, and the frame states from which the interpreter can take over.

use super::{ScopeId, ShapeId, StateId, Temp, Width};
use crate::vm::{ClassId, MethodId};

/// A bytecode of the compiled method, or of a method inlined into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    pub scope: ScopeId,
    pub bci: u32,
}

/// The compiled method, or one inlined copy of a method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scope {
    pub method: MethodId,
    /// The call that this copy replaces.
    pub caller: Option<Position>,
}

/// One link of a frame state. States share their tails.
///
/// A chain holds first any virtual objects and removed locks, and then the frames, from the
/// innermost to the compiled method's own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct State<'a> {
    pub link: Link,
    pub values: &'a [Temp],
    pub next: Option<StateId>,
}

/// What the values of a [`State`] are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// An interpreter frame: one value for each local slot, then one for each stack slot, and then
    /// the locked object if `locked`.
    Frame(Frame),
    /// An object that was never allocated: one value for each field of its shape. Values anywhere
    /// in the chain, its own included, name it as [`Op::Virtual`](super::Op) of `number`.
    Object { number: u32, shape: ShapeId },
    /// Objects whose locks were removed and must now be taken, in order, once for each mention.
    Locks,
}

/// An interpreter frame, without its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    pub position: Position,
    pub resume: Resume,
    /// How many of the values are locals: the method's `max_locals`.
    pub locals: u16,
    /// Whether the frame holds a synchronized method's lock. The outermost frame of an on-stack
    /// entry never says so: the interpreter frame that entered it still has the lock.
    pub locked: bool,
    /// Whether an exception here concerns this frame or one outside it, which has a handler or a
    /// lock.
    pub covered: bool,
}

/// How the interpreter continues a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resume {
    /// It executes the bytecode at the position, whose operands are on the stack.
    Reexecute,
    /// The call at the position is under way and its arguments are popped. It pushes the result
    /// and goes on to the next bytecode.
    AfterCall,
}

/// The layout of a virtual object. Fields that it does not list are zero.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape {
    pub class: ClassId,
    /// The length, for an array.
    pub length: Option<u32>,
    /// Whether it comes from [`Op::Box`](super::Op), and so from the cache if that has its value.
    pub is_box: bool,
    /// The offset and width of each field or element.
    pub fields: Vec<(i32, Width)>,
}

impl Frame {
    /// Splits a frame's values into its locals, its stack and its locked object.
    pub fn split(self, values: &[Temp]) -> (&[Temp], &[Temp], Option<Temp>) {
        let (slots, lock) = values.split_at(values.len() - usize::from(self.locked));
        let (locals, stack) = slots.split_at(usize::from(self.locals));
        (locals, stack, lock.first().copied())
    }
}
