//! Instructions, with the short, wide and typed forms of each folded into one.

use crate::{BasicType, Kind, MethodDescriptor, Pool, Result};

/// A decoded instruction. Targets are absolute offsets; a bare `u16` is a pool index.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Instruction<'a> {
    Nop,
    Push(Literal),
    Ldc(u16),
    Load {
        kind: Kind,
        local: u16,
    },
    Store {
        kind: Kind,
        local: u16,
    },
    Increment {
        local: u16,
        by: i16,
    },
    /// `Byte` stands for arrays of `boolean` too.
    ArrayLoad(BasicType),
    /// `Byte` stands for arrays of `boolean` too, where only the lowest bit is stored.
    ArrayStore(BasicType),
    Stack(StackOp),
    /// The count of a shift is always an `int`.
    Binary(BinaryOp, Kind),
    Negate(Kind),
    Convert {
        from: Kind,
        to: BasicType,
    },
    /// Pushes -1, 0 or 1, and `unordered` when an operand is NaN.
    Compare {
        kind: Kind,
        unordered: i8,
    },
    /// Compares one `int` with zero, or one reference with null.
    IfZero {
        condition: Condition,
        kind: Kind,
        target: u32,
    },
    /// Compares two `int`s or two references.
    If {
        condition: Condition,
        kind: Kind,
        target: u32,
    },
    Goto(u32),
    Jsr(u32),
    Ret {
        local: u16,
    },
    Switch(Switch<'a>),
    Return(Option<Kind>),
    GetStatic(u16),
    PutStatic(u16),
    GetField(u16),
    PutField(u16),
    Invoke(InvokeKind, u16),
    New(u16),
    NewPrimitiveArray(BasicType),
    /// The index names the class of the elements.
    NewReferenceArray(u16),
    /// The index names the class of the array.
    NewMultiArray {
        class: u16,
        dimensions: u8,
    },
    ArrayLength,
    Throw,
    CheckCast(u16),
    InstanceOf(u16),
    MonitorEnter,
    MonitorExit,
}

/// A constant that the instruction itself holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal {
    Null,
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
}

impl Literal {
    pub fn kind(self) -> Kind {
        match self {
            Self::Null => Kind::Reference,
            Self::Int(_) => Kind::Int,
            Self::Long(_) => Kind::Long,
            Self::Float(_) => Kind::Float,
            Self::Double(_) => Kind::Double,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    Ushr,
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Eq,
    Ne,
    Lt,
    Ge,
    Gt,
    Le,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InvokeKind {
    Virtual,
    Special,
    Static,
    Interface,
    Dynamic,
}

/// An untyped rearrangement of the top stack slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StackOp {
    Pop,
    Pop2,
    Dup,
    DupX1,
    DupX2,
    Dup2,
    Dup2X1,
    Dup2X2,
    Swap,
}

impl StackOp {
    /// How many slots it takes, and which of those (0 is the deepest) it leaves, in order.
    #[inline]
    pub fn shuffle(self) -> (usize, &'static [usize]) {
        match self {
            Self::Pop => (1, &[]),
            Self::Pop2 => (2, &[]),
            Self::Dup => (1, &[0, 0]),
            Self::DupX1 => (2, &[1, 0, 1]),
            Self::DupX2 => (3, &[2, 0, 1, 2]),
            Self::Dup2 => (2, &[0, 1, 0, 1]),
            Self::Dup2X1 => (3, &[1, 2, 0, 1, 2]),
            Self::Dup2X2 => (4, &[2, 3, 0, 1, 2, 3]),
            Self::Swap => (2, &[1, 0]),
        }
    }

    /// Rearranges a stack that has one entry for each slot. `None` means that it is too short.
    pub fn apply<T: Clone>(self, stack: &mut Vec<T>) -> Option<()> {
        let (taken, left) = self.shuffle();
        let base = stack.len().checked_sub(taken)?;
        for &slot in left {
            stack.push(stack[base + slot].clone());
        }
        stack.drain(base..base + taken);
        Some(())
    }
}

/// A `tableswitch` or a `lookupswitch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switch<'a> {
    pub default: u32,
    pub(crate) bci: u32,
    /// The first key of a `tableswitch`, whose words are only offsets.
    pub(crate) low: Option<i32>,
    pub(crate) words: &'a [[u8; 4]],
}

impl<'a> Switch<'a> {
    pub fn case_count(&self) -> usize {
        match self.low {
            Some(_) => self.words.len(),
            None => self.words.len() / 2,
        }
    }

    /// The key and target of case number `index`.
    pub fn case(&self, index: usize) -> (i32, u32) {
        let word = |at: usize| i32::from_be_bytes(self.words[at]);
        let (key, offset) = match self.low {
            Some(low) => (low.wrapping_add(index as i32), word(index)),
            None => (word(2 * index), word(2 * index + 1)),
        };
        (key, self.bci.wrapping_add_signed(offset))
    }

    /// Each key with its target, by rising key.
    pub fn cases(&self) -> impl ExactSizeIterator<Item = (i32, u32)> + Clone + use<'a> {
        let switch = *self;
        (0..self.case_count()).map(move |index| switch.case(index))
    }

    /// The number of the case that `key` selects.
    pub fn find(&self, key: i32) -> Option<usize> {
        if let Some(low) = self.low {
            let index = key.wrapping_sub(low) as u32 as usize;
            return (index < self.words.len()).then_some(index);
        }
        let (pairs, _) = self.words.as_chunks::<2>();
        pairs
            .binary_search_by_key(&key, |pair| i32::from_be_bytes(pair[0]))
            .ok()
    }
}

/// What an instruction does to the operand stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Pops this many slots, then pushes at most one value.
    Replace(usize, Option<Kind>),
    Shuffle(StackOp),
}

impl Instruction<'_> {
    /// The constant that it names.
    pub fn pool_index(&self) -> Option<u16> {
        use Instruction::*;
        match *self {
            Ldc(index)
            | GetStatic(index)
            | PutStatic(index)
            | GetField(index)
            | PutField(index)
            | Invoke(_, index)
            | New(index)
            | NewReferenceArray(index)
            | NewMultiArray { class: index, .. }
            | CheckCast(index)
            | InstanceOf(index) => Some(index),
            _ => None,
        }
    }

    /// Whether control can go on to the next instruction.
    pub fn falls_through(&self) -> bool {
        use Instruction::*;
        !matches!(
            self,
            Goto(_) | Jsr(_) | Ret { .. } | Switch(_) | Return(_) | Throw
        )
    }

    /// Calls `visit` with each offset that it can jump to. A switch's default comes last.
    #[inline]
    pub fn for_each_target(&self, mut visit: impl FnMut(u32)) {
        match *self {
            Self::IfZero { target, .. }
            | Self::If { target, .. }
            | Self::Goto(target)
            | Self::Jsr(target) => visit(target),
            Self::Switch(switch) => {
                switch.cases().for_each(|(_, target)| visit(target));
                visit(switch.default);
            }
            _ => {}
        }
    }

    pub fn effect(&self, pool: &Pool) -> Result<Effect> {
        use Instruction::*;
        use Kind::{Int, Reference};
        let field = |index| Ok(BasicType::of(pool.member(index)?.descriptor).kind());
        let (popped, pushed) = match *self {
            Stack(op) => return Ok(Effect::Shuffle(op)),
            Nop | Increment { .. } | Goto(_) | Ret { .. } => (0, None),
            Push(literal) => (0, Some(literal.kind())),
            Ldc(index) => (0, Some(pool.loadable_kind(index)?)),
            Load { kind, .. } => (0, Some(kind)),
            Store { kind, .. } => (kind.slots(), None),
            ArrayLoad(element) => (2, Some(element.kind())),
            ArrayStore(element) => (2 + element.kind().slots(), None),
            Binary(BinaryOp::Shl | BinaryOp::Shr | BinaryOp::Ushr, kind) => {
                (kind.slots() + 1, Some(kind))
            }
            Binary(_, kind) => (2 * kind.slots(), Some(kind)),
            Negate(kind) => (kind.slots(), Some(kind)),
            Convert { from, to } => (from.slots(), Some(to.kind())),
            Compare { kind, .. } => (2 * kind.slots(), Some(Int)),
            IfZero { .. } | Switch(_) | Throw | MonitorEnter | MonitorExit => (1, None),
            If { .. } => (2, None),
            Jsr(_) | New(_) => (0, Some(Reference)),
            Return(kind) => (kind.map_or(0, Kind::slots), None),
            GetStatic(index) => (0, Some(field(index)?)),
            PutStatic(index) => (field(index)?.slots(), None),
            GetField(index) => (1, Some(field(index)?)),
            PutField(index) => (1 + field(index)?.slots(), None),
            Invoke(kind, index) => {
                let descriptor = MethodDescriptor::parse(pool.signature(index)?.1)?;
                let receiver = !matches!(kind, InvokeKind::Static | InvokeKind::Dynamic);
                let result = descriptor.result_type().map(BasicType::kind);
                (descriptor.slots + usize::from(receiver), result)
            }
            NewPrimitiveArray(_) | NewReferenceArray(_) | CheckCast(_) => (1, Some(Reference)),
            NewMultiArray { dimensions, .. } => (dimensions.into(), Some(Reference)),
            ArrayLength | InstanceOf(_) => (1, Some(Int)),
        };
        Ok(Effect::Replace(popped, pushed))
    }
}
