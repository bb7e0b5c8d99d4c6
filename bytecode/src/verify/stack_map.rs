//! Verification against the frames of a `StackMapTable`.

use super::Verifier;
use super::frame::{Frame, push_slots};
use super::types::Type;
use crate::{Error, Kind, Reader, Result, opcode};

impl<'a> Verifier<'_, 'a> {
    pub(super) fn check_stack_maps(mut self) -> Result<()> {
        let frames = self.read_frames()?;
        let frame_at =
            |bci: u32| Some(&frames[frames.binary_search_by_key(&bci, |entry| entry.0).ok()?].1);
        let catches = self.catches()?;
        let rows = self
            .code
            .attributes
            .rows(&self.class.pool, "LocalVariableTable");
        let is_aligned = |[start, length, ..]: [u16; 5]| {
            self.is_range(start.into(), u32::from(start) + u32::from(length))
        };
        if !rows.into_iter().all(is_aligned) {
            return Err(Error::Format(
                "A local variable's range does not lie on instructions".into(),
            ));
        }
        let (mut next, mut is_reached) = (0, true);
        while self.is_start(next) {
            self.bci = next;
            if let Some(declared) = frame_at(next) {
                if is_reached {
                    self.fit(declared)?;
                }
                self.frame.locals.clone_from(&declared.locals);
                self.frame.stack.clone_from(&declared.stack);
                (self.frame.is_constructing, self.has_new_locals) =
                    (declared.is_constructing, true);
            } else {
                self.ensure(is_reached, "Expecting a stack map frame")?;
            }
            (next, is_reached) = self.advance(&catches, |this, target| match frame_at(target) {
                Some(declared) => this.fit(declared),
                None => this.fail(format!(
                    "Expecting a stack map frame at branch target {target}"
                )),
            })?;
        }
        Ok(())
    }

    /// Checks that the present frame may stand for a declared one.
    fn fit(&mut self, declared: &Frame<'a>) -> Result<()> {
        self.ensure(
            self.frame.stack.len() == declared.stack.len(),
            "The stack's size does not match the stack map",
        )?;
        self.ensure(
            declared.is_constructing || !self.frame.is_constructing,
            "The stack map forgets an uninitialized this",
        )?;
        for (index, &wanted) in declared.locals.iter().enumerate() {
            self.expect(
                self.frame.local(index),
                wanted,
                "in a local of a stack map frame",
            )?;
        }
        for (index, &wanted) in declared.stack.iter().enumerate() {
            self.expect(
                self.frame.stack[index],
                wanted,
                "on the stack of a stack map frame",
            )?;
        }
        Ok(())
    }

    /// Each declared frame with its offset, in order.
    fn read_frames(&mut self) -> Result<Vec<(u32, Frame<'a>)>> {
        let mut frames: Vec<(u32, Frame)> = Vec::new();
        let Some(table) = self.code.attributes.get(&self.class.pool, "StackMapTable") else {
            return Ok(frames);
        };
        let (mut reader, mut slots) = (Reader::new(table), 0);
        for _ in 0..reader.u16()? {
            let (after, before) = frames
                .last()
                .map_or((0, &self.frame), |(bci, frame)| (bci + 1, frame));
            let (distance, frame) = self.read_frame(&mut reader, before)?;
            self.bci = after + u32::from(distance);
            self.ensure(
                self.is_start(self.bci),
                "A stack map frame does not lie on an instruction",
            )?;
            let fits = frame.locals.len() <= self.code.max_locals.into()
                && frame.stack.len() <= self.code.max_stack.into();
            self.ensure(fits, "A stack map frame is larger than the method's")?;
            self.account(&mut slots, &frame)?;
            frames.push((self.bci, frame));
        }
        self.ensure(
            reader.rest().is_empty(),
            "The StackMapTable has the wrong length",
        )?;
        Ok(frames)
    }

    /// A frame, and its distance from the instruction after that of the frame before.
    fn read_frame(&self, reader: &mut Reader, before: &Frame<'a>) -> Result<(u16, Frame<'a>)> {
        let form = reader.u8()?;
        let distance = match form {
            0..128 => u16::from(form % 64),
            128..247 => return self.fail("A stack map frame has a reserved type"),
            247.. => reader.u16()?,
        };
        let (mut locals, mut stack) = (before.locals.clone(), Vec::new());
        match form {
            64..128 | 247 => self.read_types(reader, 1, &mut stack)?,
            248..=250 => {
                for _ in form..251 {
                    locals.pop_if(|slot| *slot == Type::Half);
                    self.ensure(
                        locals.pop().is_some(),
                        "A stack map frame drops more locals than there are",
                    )?;
                }
            }
            252..=254 => self.read_types(reader, u16::from(form) - 251, &mut locals)?,
            255 => {
                locals.clear();
                for slots in [&mut locals, &mut stack] {
                    let count = reader.u16()?;
                    self.read_types(reader, count, slots)?;
                }
            }
            _ => {}
        }
        let is_constructing = locals
            .iter()
            .chain(&stack)
            .any(|slot| *slot == Type::UninitializedThis);
        Ok((
            distance,
            Frame {
                locals,
                stack,
                is_constructing,
            },
        ))
    }

    fn read_types(&self, reader: &mut Reader, count: u16, slots: &mut Vec<Type<'a>>) -> Result<()> {
        for _ in 0..count {
            let value = match reader.u8()? {
                0 => Type::Top,
                1 => Type::INT,
                2 => Type::Number(Kind::Float),
                3 => Type::Number(Kind::Double),
                4 => Type::Number(Kind::Long),
                5 => Type::Null,
                6 => Type::UninitializedThis,
                7 => self.type_at(reader.u16()?)?,
                8 => {
                    let bci = reader.u16()?.into();
                    let is_new = self.is_start(bci) && self.code.bytes[bci as usize] == opcode::NEW;
                    self.ensure(is_new, "A stack map frame names an object that no new made")?;
                    Type::Uninitialized(bci)
                }
                _ => return self.fail("A stack map frame has an unknown type"),
            };
            push_slots(slots, value);
        }
        Ok(())
    }
}
