//! The types of the locals and the stack, and the checked ways to change them.

use super::Verifier;
use super::types::Type;
use crate::{Kind, Result, StackOp};

#[derive(Clone, Default)]
pub(super) struct Frame<'a> {
    /// Those past the end are `Top`.
    pub locals: Vec<Type<'a>>,
    pub stack: Vec<Type<'a>>,
    /// Whether a constructor has yet to call another on its receiver.
    pub is_constructing: bool,
}

/// Appends the one or two slots of a value.
pub(super) fn push_slots<'a>(slots: &mut Vec<Type<'a>>, value: Type<'a>) {
    slots.push(value);
    slots.extend(value.is_wide().then_some(Type::Half));
}

impl<'a> Frame<'a> {
    pub fn local(&self, index: usize) -> Type<'a> {
        self.locals.get(index).copied().unwrap_or(Type::Top)
    }
}

impl<'a> Verifier<'_, 'a> {
    pub(super) fn push(&mut self, value: Type<'a>) -> Result<()> {
        push_slots(&mut self.frame.stack, value);
        self.check_depth()
    }

    fn check_depth(&self) -> Result<()> {
        self.ensure(
            self.frame.stack.len() <= self.code.max_stack.into(),
            "Operand stack overflow",
        )
    }

    fn pop_slot(&mut self) -> Result<Type<'a>> {
        self.frame
            .stack
            .pop()
            .map_or_else(|| self.fail("Operand stack underflow"), Ok)
    }

    /// Pops a value that may stand for `wanted`.
    pub(super) fn pop(&mut self, wanted: Type<'a>) -> Result<Type<'a>> {
        let mut found = self.pop_slot()?;
        if wanted.is_wide() && found == Type::Half {
            found = self.pop_slot()?;
        }
        self.expect(found, wanted, "on operand stack")?;
        Ok(found)
    }

    /// Pops a value of this kind. A reference need not be initialized.
    pub(super) fn pop_kind(&mut self, kind: Kind) -> Result<Type<'a>> {
        if kind != Kind::Reference {
            return self.pop(Type::Number(kind));
        }
        match self.pop_slot()? {
            found if found.is_reference() => Ok(found),
            found => self.fail(format!(
                "Bad type on operand stack: {found} is not a reference"
            )),
        }
    }

    pub(super) fn shuffle(&mut self, op: StackOp) -> Result<()> {
        use StackOp::{Dup2, Dup2X1, Dup2X2, Pop2};
        let Some(taken) = self.frame.stack.len().checked_sub(op.shuffle().0) else {
            return self.fail("Operand stack underflow");
        };
        let taken = &self.frame.stack[taken..];
        let moved = if matches!(op, Pop2 | Dup2 | Dup2X1 | Dup2X2) {
            2
        } else {
            1
        };
        let is_whole = taken[0] != Type::Half && taken[taken.len() - moved] != Type::Half;
        self.ensure(
            is_whole && !taken.contains(&Type::Top),
            "Bad type on operand stack: a value is split",
        )?;
        op.apply(&mut self.frame.stack);
        self.check_depth()
    }

    pub(super) fn load(&self, local: u16, kind: Kind) -> Result<Type<'a>> {
        let found = self.frame.local(local.into());
        let is_whole = !found.is_wide() || self.frame.local(usize::from(local) + 1) == Type::Half;
        let fits = if kind == Kind::Reference {
            found.is_reference()
        } else {
            found == Type::Number(kind)
        };
        if fits && is_whole {
            return Ok(found);
        }
        self.fail(format!(
            "Bad local variable type: local {local} holds {found}"
        ))
    }

    pub(super) fn store(&mut self, local: u16, value: Type<'a>) -> Result<()> {
        let (first, last) = (
            usize::from(local),
            usize::from(local) + usize::from(value.is_wide()),
        );
        self.ensure(
            last < self.code.max_locals.into(),
            "Illegal local variable number",
        )?;
        let locals = &mut self.frame.locals;
        locals.resize(locals.len().max(last + 1), Type::Top);
        locals[last] = Type::Half;
        locals[first] = value;
        self.has_new_locals = true;
        Ok(())
    }

    /// Replaces a type wherever the frame has it.
    pub(super) fn replace(&mut self, old: Type<'a>, new: Type<'a>) {
        self.has_new_locals |= self.frame.locals.contains(&old) || old == Type::UninitializedThis;
        let Frame { locals, stack, .. } = &mut self.frame;
        locals
            .iter_mut()
            .chain(stack)
            .filter(|slot| **slot == old)
            .for_each(|slot| *slot = new);
    }
}
