//! Verification by data flow, for class files without stack maps.

use std::collections::{BTreeMap, BTreeSet};

use super::Verifier;
use super::frame::Frame;
use super::types::Type;
use crate::{Instruction, Result};

/// What is known at each offset where paths meet.
#[derive(Default)]
struct Merges<'a> {
    frames: BTreeMap<u32, Frame<'a>>,
    /// The offsets whose frames have changed since the code there was checked.
    pending: BTreeSet<u32>,
    slots: usize,
}

impl<'a> Verifier<'_, 'a> {
    /// Checks what needs no types, even in code that nothing reaches. Returns the offsets that
    /// jumps and handlers lead to.
    pub(super) fn check_operands(&mut self) -> Result<BTreeSet<u32>> {
        let mut targets: BTreeSet<u32> = self
            .catches()?
            .iter()
            .map(|catch| catch.handler.target)
            .collect();
        for (bci, instruction) in self.code.instructions().flatten() {
            self.bci = bci;
            instruction.for_each_target(|target| _ = targets.insert(target));
            match instruction {
                Instruction::Load { kind, local } | Instruction::Store { kind, local } => {
                    let fits = usize::from(local) + kind.slots() <= self.code.max_locals.into();
                    self.ensure(fits, "Illegal local variable number")?;
                }
                Instruction::Switch(switch) => self.check_switch(switch)?,
                _ => {}
            }
        }
        self.ensure(
            targets.iter().all(|&target| self.is_start(target)),
            "Illegal target of jump or branch",
        )?;
        Ok(targets)
    }

    pub(super) fn infer(mut self) -> Result<()> {
        let (targets, catches) = (self.check_operands()?, self.catches()?);
        let mut merges = Merges::default();
        self.merge_into(0, &mut merges)?;
        while let Some(start) = merges.pending.pop_first() {
            (self.bci, self.frame, self.has_new_locals) =
                (start, merges.frames[&start].clone(), true);
            while let (next, true) = self.advance(&catches, |this, target| {
                this.merge_into(target, &mut merges)
            })? {
                if targets.contains(&next) {
                    self.merge_into(next, &mut merges)?;
                    break;
                }
                self.bci = next;
            }
        }
        Ok(())
    }

    fn merge_into(&mut self, target: u32, merges: &mut Merges<'a>) -> Result<()> {
        let Some(known) = merges.frames.get_mut(&target) else {
            self.account(&mut merges.slots, &self.frame)?;
            merges.frames.insert(target, self.frame.clone());
            merges.pending.insert(target);
            return Ok(());
        };
        self.ensure(
            known.stack.len() == self.frame.stack.len(),
            "Inconsistent stack height",
        )?;
        let mut has_changed = self.frame.is_constructing && !known.is_constructing;
        known.is_constructing |= has_changed;
        for (index, slot) in known.locals.iter_mut().enumerate() {
            has_changed |= self.merge_slot(slot, self.frame.local(index))?;
        }
        for (index, slot) in known.stack.iter_mut().enumerate() {
            has_changed |= self.merge_slot(slot, self.frame.stack[index])?;
            self.ensure(*slot != Type::Top, "Mismatched stack types")?;
        }
        merges.pending.extend(has_changed.then_some(target));
        Ok(())
    }

    /// Returns whether the slot changed.
    fn merge_slot(&mut self, slot: &mut Type<'a>, incoming: Type<'a>) -> Result<bool> {
        let merged = self.ask(|classes| slot.merge(incoming, classes))?;
        Ok(std::mem::replace(slot, merged) != merged)
    }
}
