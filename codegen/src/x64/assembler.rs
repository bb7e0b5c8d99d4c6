//! Encodes instructions, with labels, the shortest jumps, and a pool of constants.
//!
//! Straight-line code is encoded at once. Jumps and padding are only noted, since their sizes
//! depend on each other; `finish` settles them and splices them in.

use iced_x86::{Code, Encoder, IcedError, Instruction, Register};

use super::operands::instruction;
use super::{Cond, Reg, Size};

/// Code is placed at a multiple of this, so that padding holds wherever it goes.
pub const CODE_ALIGNMENT: usize = 64;
const USUAL_SIZE: usize = 1000;
const SHORT_JUMP: u32 = 2;
/// Further rounds of shortening gain almost nothing.
const SHORTENING_ROUNDS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Label(u32);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Memory {
    pub base: Option<Reg>,
    pub index: Option<Reg>,
    pub shift: u8,
    pub displacement: i32,
    /// Whether the displacement is an offset into the pool.
    pub in_pool: bool,
}

/// An operand of a machine instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Physical {
    Register(Reg, Size),
    Memory(Memory),
    Immediate(i64),
}

impl Physical {
    pub fn at(base: Reg, displacement: i32) -> Self {
        Self::Memory(Memory {
            base: Some(base),
            displacement,
            ..Memory::default()
        })
    }

    pub fn absolute(address: u32) -> Self {
        Self::Memory(Memory {
            displacement: address as i32,
            ..Memory::default()
        })
    }

    pub fn pooled(offset: u32) -> Self {
        Self::Memory(Memory {
            displacement: offset as i32,
            in_pool: true,
            ..Memory::default()
        })
    }
}

/// A point in the code, which has no offset until the jumps before it have sizes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Mark {
    bytes: u32,
    gaps: u32,
}

#[derive(Clone, Copy)]
enum GapKind {
    Jump(Option<Cond>, Label),
    Align(u32),
}

#[derive(Clone, Copy)]
struct Gap {
    at: u32,
    size: u32,
    kind: GapKind,
}

/// A 32-bit field that depends on where the code is placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relocation {
    /// The field at this offset holds an offset into the code, and needs an address.
    Internal(u32),
    /// The field at this offset holds an address, and needs the distance to it.
    External(u32),
}

/// Position-independent code, with its pool after it.
#[derive(Clone, Debug)]
pub struct Relocatable {
    bytes: Vec<u8>,
    instruction_bytes: usize,
    relocations: Vec<Relocation>,
}

impl Relocatable {
    /// The bytes that the code and its pool take.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// The bytes that the instructions take.
    pub fn instruction_bytes(&self) -> usize {
        self.instruction_bytes
    }

    /// The bytes to put at `address`, a multiple of [`CODE_ALIGNMENT`].
    pub fn placed_at(&self, address: u32) -> Vec<u8> {
        let mut bytes = self.bytes.clone();
        for &relocation in &self.relocations {
            let (at, addend) = match relocation {
                Relocation::Internal(at) => (at, address),
                Relocation::External(at) => (at, (address + at + 4).wrapping_neg()),
            };
            add_to_field(&mut bytes, at, addend);
        }
        bytes
    }
}

fn add_to_field(bytes: &mut [u8], at: u32, addend: u32) {
    let field = bytes[at as usize..]
        .first_chunk_mut()
        .expect("a field lies inside the code");
    *field = u32::from_le_bytes(*field)
        .wrapping_add(addend)
        .to_le_bytes();
}

/// Turns marks and labels into offsets, once the code is finished.
pub(crate) struct Offsets {
    /// The total size of the first `n` gaps.
    gap_bytes: Vec<u32>,
    labels: Vec<Mark>,
}

impl Offsets {
    pub fn of_mark(&self, mark: Mark) -> u32 {
        mark.bytes + self.gap_bytes[mark.gaps as usize]
    }

    pub fn of_label(&self, label: Label) -> u32 {
        self.of_mark(self.labels[label.0 as usize])
    }
}

pub(crate) struct Assembler {
    encoder: Encoder,
    length: u32,
    gaps: Vec<Gap>,
    labels: Vec<Mark>,
    pool: Vec<u8>,
    pool_labels: Vec<(u32, Label)>,
    pool_fields: Vec<Mark>,
    external_fields: Vec<Mark>,
    /// Whether the next instruction clears the lanes outside `k1`, if it is masked.
    mask: Option<bool>,
    error: Option<String>,
}

impl Assembler {
    pub fn new(pool: Vec<u8>) -> Self {
        Self {
            encoder: Encoder::try_with_capacity(64, USUAL_SIZE).expect("64 is a bitness"),
            length: 0,
            gaps: Vec::new(),
            labels: Vec::new(),
            pool,
            pool_labels: Vec::new(),
            pool_fields: Vec::new(),
            external_fields: Vec::new(),
            mask: None,
            error: None,
        }
    }

    pub fn mark(&self) -> Mark {
        Mark {
            bytes: self.length,
            gaps: self.gaps.len() as u32,
        }
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(Mark::default());
        Label(self.labels.len() as u32 - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0 as usize] = self.mark();
    }

    pub fn jump(&mut self, condition: Option<Cond>, target: Label) {
        let size = if condition.is_some() { 6 } else { 5 };
        self.gaps.push(Gap {
            at: self.length,
            size,
            kind: GapKind::Jump(condition, target),
        });
    }

    pub fn align(&mut self, alignment: u32) {
        let kind = GapKind::Align(alignment);
        self.gaps.push(Gap {
            at: self.length,
            size: alignment - 1,
            kind,
        });
    }

    /// A call, jump or conditional jump with a 32-bit distance, to an address outside this code.
    pub fn branch_out(&mut self, code: Code, address: u32) {
        // With the instruction's end at 0, the encoded distance is the address itself.
        let length: u64 = if matches!(code, Code::Call_rel32_64 | Code::Jmp_rel32_64) {
            5
        } else {
            6
        };
        self.encode(
            Instruction::with_branch(code, address.into()),
            length.wrapping_neg(),
        );
        self.external_fields.push(Mark {
            bytes: self.length - 4,
            ..self.mark()
        });
    }

    /// Puts the 32-bit addresses of `targets` in the pool, and returns their offset there.
    pub fn address_table(&mut self, targets: impl Iterator<Item = Label>) -> u32 {
        let start = self.pool.len() as u32;
        for target in targets {
            self.pool_labels.push((self.pool.len() as u32, target));
            self.pool.extend([0; 4]);
        }
        start
    }

    pub fn lock(&mut self) {
        self.encoder.write_u8(0xf0);
        self.length += 1;
    }

    pub fn mask_next(&mut self, zeroing: bool) {
        self.mask = Some(zeroing);
    }

    pub fn emit(&mut self, code: Code, operands: &[Physical]) {
        let start = self.mark();
        let mut instruction = instruction(code, operands);
        if let (Ok(instruction), Some(zeroing)) = (&mut instruction, self.mask.take()) {
            instruction.set_op_mask(Register::K1);
            instruction.set_zeroing_masking(zeroing);
        }
        self.encode(instruction, 0);
        if operands
            .iter()
            .any(|operand| matches!(operand, Physical::Memory(m) if m.in_pool))
        {
            let field = self.encoder.get_constant_offsets().displacement_offset() as u32;
            self.pool_fields.push(Mark {
                bytes: start.bytes + field,
                ..start
            });
        }
    }

    fn encode(&mut self, instruction: Result<Instruction, IcedError>, address: u64) {
        match instruction.and_then(|instruction| self.encoder.encode(&instruction, address)) {
            Ok(length) => self.length += length as u32,
            Err(error) => self.error = Some(error.to_string()),
        }
    }

    /// Gives each gap its size. Padding counts as its largest while jumps are shortened, so a
    /// jump that is in reach then stays so.
    fn settle(&mut self) -> Offsets {
        let mut offsets = Offsets {
            gap_bytes: Vec::new(),
            labels: std::mem::take(&mut self.labels),
        };
        for _ in 0..SHORTENING_ROUNDS {
            offsets.gap_bytes = running_totals(&mut self.gaps, |gap, _| gap.size);
            for (index, gap) in self.gaps.iter_mut().enumerate() {
                if let GapKind::Jump(_, target) = gap.kind {
                    let end = gap.at + offsets.gap_bytes[index] + SHORT_JUMP;
                    if i8::try_from(offsets.of_label(target).wrapping_sub(end) as i32).is_ok() {
                        gap.size = SHORT_JUMP;
                    }
                }
            }
        }
        offsets.gap_bytes = running_totals(&mut self.gaps, |gap, offset| match gap.kind {
            GapKind::Jump(..) => gap.size,
            GapKind::Align(alignment) => offset.next_multiple_of(alignment) - offset,
        });
        offsets
    }

    pub fn finish(&mut self) -> Result<(Relocatable, Offsets), String> {
        let offsets = self.settle();
        let straight = self.encoder.take_buffer();
        let mut bytes = Vec::with_capacity(straight.len() * 5 / 4 + self.pool.len());
        let mut copied = 0;
        for gap in std::mem::take(&mut self.gaps) {
            bytes.extend(&straight[copied..gap.at as usize]);
            copied = gap.at as usize;
            match gap.kind {
                GapKind::Align(_) => pad(&mut bytes, gap.size as usize),
                GapKind::Jump(condition, target) => {
                    let short = gap.size == SHORT_JUMP;
                    let always = if short {
                        Code::Jmp_rel8_64
                    } else {
                        Code::Jmp_rel32_64
                    };
                    let code = condition.map_or(always, |condition| condition.jump(short));
                    let jump = Instruction::with_branch(code, offsets.of_label(target).into());
                    let address = bytes.len() as u64;
                    self.encoder.set_buffer(bytes);
                    self.encode(jump, address);
                    bytes = self.encoder.take_buffer();
                }
            }
        }
        bytes.extend(&straight[copied..]);
        if let Some(error) = self.error.take() {
            return Err(error);
        }
        let instruction_bytes = bytes.len();
        let relocations = self.append_pool(&mut bytes, &offsets);
        Ok((
            Relocatable {
                bytes,
                instruction_bytes,
                relocations,
            },
            offsets,
        ))
    }

    fn append_pool(&self, bytes: &mut Vec<u8>, offsets: &Offsets) -> Vec<Relocation> {
        const INT3: u8 = 0xcc;
        let external = self.external_fields.iter();
        let mut relocations: Vec<_> = external
            .map(|&field| Relocation::External(offsets.of_mark(field)))
            .collect();
        if self.pool.is_empty() {
            return relocations;
        }
        bytes.resize(
            bytes
                .len()
                .next_multiple_of(if self.pool.len() < 64 { 32 } else { 64 }),
            INT3,
        );
        let pool = bytes.len() as u32;
        bytes.extend(&self.pool);
        let uses = self
            .pool_fields
            .iter()
            .map(|&field| (offsets.of_mark(field), pool));
        let entries = self
            .pool_labels
            .iter()
            .map(|&(at, to)| (pool + at, offsets.of_label(to)));
        for (field, addend) in uses.chain(entries) {
            add_to_field(bytes, field, addend);
            relocations.push(Relocation::Internal(field));
        }
        relocations
    }
}

/// Sizes each gap by `size(gap, its offset)`, and returns the totals of the first `n` sizes.
fn running_totals(gaps: &mut [Gap], size: impl Fn(&Gap, u32) -> u32) -> Vec<u32> {
    let mut total = 0;
    let totals = gaps.iter_mut().map(|gap| {
        gap.size = size(gap, gap.at + total);
        total += gap.size;
        total
    });
    std::iter::once(0).chain(totals).collect()
}

fn pad(bytes: &mut Vec<u8>, mut length: usize) {
    const NOPS: [&[u8]; 8] = [
        &[0x90],
        &[0x66, 0x90],
        &[0x0f, 0x1f, 0x00],
        &[0x0f, 0x1f, 0x40, 0x00],
        &[0x0f, 0x1f, 0x44, 0x00, 0x00],
        &[0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00],
        &[0x0f, 0x1f, 0x80, 0x00, 0x00, 0x00, 0x00],
        &[0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
    ];
    while length > 0 {
        let nop = NOPS[length.min(NOPS.len()) - 1];
        bytes.extend(nop);
        length -= nop.len();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn jump_over(nops: usize) -> Vec<u8> {
        let mut assembler = Assembler::new(Vec::new());
        let end = assembler.label();
        assembler.jump(Some(Cond::Equal), end);
        (0..nops).for_each(|_| assembler.emit(Code::Nopd, &[]));
        assembler.bind(end);
        assembler.finish().unwrap().0.placed_at(0)
    }

    #[test]
    fn jumps_are_short_only_within_reach() {
        assert_eq!(jump_over(100)[..2], [0x74, 100]);
        assert_eq!(jump_over(128)[..6], [0x0f, 0x84, 128, 0, 0, 0]);
    }

    #[test]
    fn placing_resolves_calls_and_pool_addresses() {
        let mut assembler = Assembler::new(vec![7; 4]);
        assembler.branch_out(Code::Call_rel32_64, 0x2000);
        let eax = Physical::Register(Reg::RAX, Size::Dword);
        assembler.emit(Code::Mov_r32_rm32, &[eax, Physical::pooled(0)]);
        let bytes = assembler.finish().unwrap().0.placed_at(0x1000);
        assert_eq!(bytes[..5], [0xe8, 0xfb, 0x0f, 0, 0]);
        assert_eq!(bytes[5..12], [0x8b, 0x04, 0x25, 0x20, 0x10, 0, 0]);
        assert_eq!(bytes[32..], [7; 4]);
    }
}
