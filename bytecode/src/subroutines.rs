//! Rewrites code that has `jsr` and `ret` as code that has neither.
//!
//! Each instruction is copied once for every arrangement of return addresses that can reach it.
//! In a copy the addresses are known, so `ret` is a jump, and `jsr` is a jump that pushes null.
//! An address is forgotten as soon as no `ret` can use it, so only subroutines get copied.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use fixedbitset::FixedBitSet;

use crate::opcode::{ACONST_NULL, GOTO, JSR, JSR_W, LOOKUPSWITCH, RET};
use crate::write::words;
use crate::{Code, Effect, Error, Instruction, Kind, Pool, Result};

/// So that every jump fits 16 bits.
const MAX_BYTES: usize = i16::MAX as usize;
/// The most steps spent on finding where addresses are needed.
const MAX_STEPS: usize = 1 << 20;
/// An offset that stands between every `ret` and every instruction that follows a `jsr`.
const ANY_RET: u32 = 1 << 16;

/// The contents of a `Code` attribute without subroutines, or `None` if the code has none.
pub fn inline_subroutines(code: &Code, pool: &Pool) -> Result<Option<Vec<u8>>> {
    Ok(inline(code, pool)?.map(|inlined| inlined.attribute))
}

pub(crate) struct Inlined {
    pub attribute: Vec<u8>,
    /// The new offsets of what were `jsr` instructions.
    pub calls: FixedBitSet,
}

pub(crate) fn inline(code: &Code, pool: &Pool) -> Result<Option<Inlined>> {
    let is_subroutine =
        |(_, instruction)| matches!(instruction, Instruction::Jsr(_) | Instruction::Ret { .. });
    let may_have = code
        .bytes
        .iter()
        .any(|&byte| matches!(byte, JSR | JSR_W | RET));
    if !may_have || !code.instructions().flatten().any(is_subroutine) {
        return Ok(None);
    }
    let instructions = code.instructions().collect::<Result<BTreeMap<_, _>>>()?;
    let mut inliner = Inliner {
        needed: needed_addresses(code, &instructions)?,
        code,
        pool,
        instructions,
        bytes: Vec::new(),
        calls: FixedBitSet::new(),
        copies: Vec::new(),
        offsets: HashMap::new(),
        shapes: HashMap::new(),
        jumps: Vec::new(),
        pending: vec![Place::default()],
    };
    while let Some(start) = inliner.pending.pop() {
        inliner.copy_from(start)?;
    }
    inliner.finish().map(Some)
}

/// An instruction, and the return addresses in the frame before it.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Place {
    bci: u32,
    locals: BTreeMap<u16, u32>,
    /// The top of the stack, from its deepest address on.
    stack: Vec<Option<u32>>,
}

/// The pairs of an offset and a local from which a `ret` can read that local.
fn needed_addresses(
    code: &Code,
    instructions: &BTreeMap<u32, Instruction>,
) -> Result<BTreeSet<(u32, u16)>> {
    let mut sources: HashMap<u32, Vec<u32>> = HashMap::new();
    let mut pending = Vec::new();
    for (&bci, instruction) in instructions {
        let mut add = |target| sources.entry(target).or_default().push(bci);
        instruction.for_each_target(&mut add);
        if instruction.falls_through() {
            add(code.decode(bci)?.1);
        }
        match *instruction {
            Instruction::Ret { local } => {
                add(ANY_RET);
                pending.push((bci, local));
            }
            Instruction::Jsr(_) => sources
                .entry(code.decode(bci)?.1)
                .or_default()
                .push(ANY_RET),
            _ => {}
        }
    }
    let (mut needed, mut steps) = (BTreeSet::new(), 0);
    while let Some((bci, local)) = pending.pop() {
        steps += 1;
        if steps + pending.len() > MAX_STEPS {
            return Err(too_large());
        }
        if !needed.insert((bci, local)) {
            continue;
        }
        let keeps = |source: &u32| {
            !instructions
                .get(source)
                .is_some_and(|&own| overwrites(own, local))
        };
        let before = sources
            .get(&bci)
            .into_iter()
            .flatten()
            .copied()
            .filter(keeps);
        pending.extend(before.map(|source| (source, local)));
        for handler in code
            .handlers()
            .filter(|handler| handler.target == bci && handler.start < handler.end)
        {
            pending.extend(
                instructions
                    .range(handler.start..handler.end)
                    .map(|(&source, _)| (source, local)),
            );
        }
    }
    Ok(needed)
}

fn overwrites(instruction: Instruction, slot: u16) -> bool {
    match instruction {
        Instruction::Store { kind, local } => slot
            .checked_sub(local)
            .is_some_and(|past| usize::from(past) < kind.slots()),
        _ => false,
    }
}

fn too_large() -> Error {
    Error::code(
        0,
        "The method is too large once its subroutines are inlined",
    )
}

struct Inliner<'i> {
    code: &'i Code<'i>,
    pool: &'i Pool<'i>,
    instructions: BTreeMap<u32, Instruction<'i>>,
    needed: BTreeSet<(u32, u16)>,
    bytes: Vec<u8>,
    calls: FixedBitSet,
    /// What was copied, in order, each with its new offset.
    copies: Vec<(usize, Place)>,
    offsets: HashMap<Place, usize>,
    /// For each instruction, which slots at the top of the stack hold addresses.
    shapes: HashMap<u32, Vec<bool>>,
    /// The offset of a jump, the bytes that take its distance, and its target.
    jumps: Vec<(usize, std::ops::Range<usize>, Place)>,
    pending: Vec<Place>,
}

impl Inliner<'_> {
    /// `place` moved to another instruction, without the addresses that are of no use there.
    fn moved(&self, place: &Place, bci: u32) -> Place {
        let mut place = Place {
            bci,
            ..place.clone()
        };
        place
            .locals
            .retain(|&local, _| self.needed.contains(&(bci, local)));
        place
    }

    /// The handlers that cover a place, each with the class that it catches.
    fn handlers(&self, place: &Place) -> Vec<(Place, u16)> {
        let covering = self
            .code
            .handlers()
            .filter(|handler| handler.covers(place.bci));
        let entry = |target| Place {
            stack: Vec::new(),
            ..self.moved(place, target)
        };
        covering
            .map(|handler| (entry(handler.target), handler.catch_type))
            .collect()
    }

    fn distance(&mut self, from: usize, size: usize, target: Place) {
        let at = self.bytes.len()..self.bytes.len() + size;
        self.bytes.resize(at.end, 0);
        self.pending.push(target.clone());
        self.jumps.push((from, at, target));
    }

    fn jump(&mut self, opcode: u8, target: Place) {
        self.bytes.push(opcode);
        self.distance(self.bytes.len() - 1, 2, target);
    }

    /// Copies instructions for as long as control falls through to one that has no copy yet.
    fn copy_from(&mut self, mut place: Place) -> Result<()> {
        while !self.offsets.contains_key(&place) {
            let Some(&instruction) = self.instructions.get(&place.bci) else {
                return Err(Error::code(
                    place.bci,
                    "Control goes where no instruction starts",
                ));
            };
            if self.bytes.len() + self.pending.len() / 8 > MAX_BYTES
                || place.stack.len() > u8::MAX.into()
            {
                return Err(too_large());
            }
            // The copies of one instruction are verified apart, so this merge is checked here.
            let shape: Vec<bool> = place.stack.iter().map(Option::is_some).collect();
            if *self.shapes.entry(place.bci).or_insert(shape.clone()) != shape {
                return Err(Error::code(place.bci, "Mismatched stack types"));
            }
            self.offsets.insert(place.clone(), self.bytes.len());
            self.copies.push((self.bytes.len(), place.clone()));
            self.pending
                .extend(self.handlers(&place).into_iter().map(|(entry, _)| entry));
            let next = self.code.decode(place.bci)?.1;
            self.track(&mut place, instruction, next)?;
            self.copy(&place, instruction, next)?;
            if !instruction.falls_through() {
                break;
            }
            place = self.moved(&place, next);
            if self.offsets.contains_key(&place) {
                self.jump(GOTO, place.clone());
            }
        }
        Ok(())
    }

    /// Follows the addresses through one instruction.
    fn track(&self, place: &mut Place, instruction: Instruction, next: u32) -> Result<()> {
        let Place { locals, stack, .. } = place;
        // No instruction but a call reaches deeper, and no call takes an address.
        stack.splice(..0, [None; 4]);
        locals.retain(|&local, _| !overwrites(instruction, local));
        match (instruction, instruction.effect(self.pool)?) {
            (Instruction::Jsr(_), _) => stack.push(Some(next)),
            (
                Instruction::Store {
                    kind: Kind::Reference,
                    local,
                },
                _,
            ) => locals.extend(stack.pop().flatten().map(|address| (local, address))),
            (_, Effect::Shuffle(op)) => _ = op.apply(stack),
            (_, Effect::Replace(popped, pushed)) => {
                // The verifier refuses code that uses an address here.
                stack.truncate(stack.len().saturating_sub(popped));
                stack.resize(stack.len() + pushed.map_or(0, Kind::slots), None);
            }
        }
        let unused = stack.iter().take_while(|slot| slot.is_none()).count();
        stack.drain(..unused);
        Ok(())
    }

    fn copy(&mut self, place: &Place, instruction: Instruction, next: u32) -> Result<()> {
        let original = &self.code.bytes[place.bci as usize..next as usize];
        match instruction {
            Instruction::Jsr(target) => {
                self.calls.grow_and_insert(self.bytes.len());
                self.bytes.push(ACONST_NULL);
                self.jump(GOTO, self.moved(place, target));
            }
            Instruction::Ret { local } => {
                let target = place.locals.get(&local);
                let target = target
                    .ok_or_else(|| Error::code(place.bci, "The local holds no return address"))?;
                let mut after = self.moved(place, *target);
                after.locals.remove(&local);
                self.jump(GOTO, after);
            }
            Instruction::Goto(target) => self.jump(GOTO, self.moved(place, target)),
            Instruction::If { target, .. } | Instruction::IfZero { target, .. } => {
                self.jump(original[0], self.moved(place, target));
            }
            Instruction::Switch(switch) => {
                let start = self.bytes.len();
                self.bytes.push(LOOKUPSWITCH);
                self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
                self.distance(start, 4, self.moved(place, switch.default));
                self.bytes
                    .extend((switch.case_count() as u32).to_be_bytes());
                for (key, target) in switch.cases() {
                    self.bytes.extend(key.to_be_bytes());
                    self.distance(start, 4, self.moved(place, target));
                }
            }
            _ => self.bytes.extend(original),
        }
        Ok(())
    }

    fn exception_table(&self) -> Vec<[u16; 4]> {
        let mut table: Vec<[u16; 4]> = Vec::new();
        let (mut run, mut run_handlers) = (0, Vec::new());
        let ends = self
            .copies
            .iter()
            .skip(1)
            .map(|copy| copy.0)
            .chain([self.bytes.len()]);
        for ((start, place), end) in self.copies.iter().zip(ends) {
            let handlers = self.handlers(place);
            if handlers != run_handlers {
                run = table.len();
                table.extend(
                    handlers.iter().map(|(entry, class)| {
                        [*start as u16, 0, self.offsets[entry] as u16, *class]
                    }),
                );
                run_handlers = handlers;
            }
            table[run..].iter_mut().for_each(|row| row[1] = end as u16);
        }
        table
    }

    fn line_table(&self) -> Vec<[u16; 2]> {
        let lines: BTreeMap<u32, u16> = self
            .code
            .lines(self.pool)
            .into_iter()
            .map(|[start, line]| (start.into(), line))
            .collect();
        let row = |(offset, place): &(usize, Place)| {
            Some([*offset as u16, *lines.range(..=place.bci).next_back()?.1])
        };
        let mut table: Vec<[u16; 2]> = self.copies.iter().filter_map(row).collect();
        table.dedup_by_key(|row| row[1]);
        table
    }

    fn finish(mut self) -> Result<Inlined> {
        let (handlers, lines) = (self.exception_table(), self.line_table());
        if self.bytes.len().max(handlers.len()) > MAX_BYTES {
            return Err(too_large());
        }
        for (from, at, target) in &self.jumps {
            let distance = (self.offsets[target] as i32 - *from as i32).to_be_bytes();
            self.bytes[at.clone()].copy_from_slice(&distance[4 - at.len()..]);
        }
        let mut attribute = words([
            self.code.max_stack,
            self.code.max_locals,
            0,
            self.bytes.len() as u16,
        ]);
        attribute.extend(&self.bytes);
        attribute.extend(words([handlers.len() as u16]));
        attribute.extend(words(handlers.concat()));
        let mut names = self
            .code
            .attributes
            .into_iter()
            .map(|attribute| attribute.name);
        let name = names.find(|&name| {
            self.pool
                .utf8(name)
                .is_ok_and(|text| text == "LineNumberTable")
        });
        attribute.extend(words([name.is_some().into()]));
        if let Some(name) = name {
            attribute.extend(words([name]));
            attribute.extend((2 + 4 * lines.len() as u32).to_be_bytes());
            attribute.extend(words([lines.len() as u16]));
            attribute.extend(words(lines.concat()));
        }
        Ok(Inlined {
            attribute,
            calls: self.calls,
        })
    }
}
