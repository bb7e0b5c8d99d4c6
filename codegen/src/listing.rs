//! Compiled code for people: its disassembly with source positions, and its live intervals.

use std::fmt::Write;
use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter};
use jitra_opt::ir::{Block, Graph, Position, Temp};

use crate::emit::Emitted;
use crate::lower::Lowered;
use crate::machine::Machine;
use crate::mir::VReg;
use crate::regalloc::Allocation;
use crate::tables::Site;
use crate::x64::Reg;

/// One x86 instruction.
#[derive(Clone, Debug)]
pub struct Line {
    pub offset: u32,
    pub bytes: Vec<u8>,
    /// In Intel syntax. Jumps within the code name offsets.
    pub text: String,
    /// For a call, what the runtime knows of it.
    pub comment: Option<String>,
    /// The prologue has none.
    pub origin: Option<Origin>,
}

/// What a step of the register allocator's scan came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    pub step: u32,
    pub block: Block,
    pub temp: Temp,
    pub position: Position,
}

/// A stretch of an interval that stays in one place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    /// The steps after which the value is there.
    pub steps: Range<u32>,
    /// `None` for the interval's slot.
    pub register: Option<Reg>,
}

/// The life of the temps and vars that share a register.
#[derive(Clone, Debug)]
pub struct Interval {
    /// As the IR prints them, vars first. Empty for a value of the back end's own.
    pub names: Vec<String>,
    pub pieces: Vec<Piece>,
    /// The offset of its slot from `rbp`, if it is ever spilled.
    pub slot: Option<i32>,
}

#[derive(Clone, Debug)]
pub struct Listing {
    pub lines: Vec<Line>,
    /// In the order of the scan, which is the axis of the intervals.
    pub steps: Vec<Origin>,
    pub intervals: Vec<Interval>,
}

impl Listing {
    /// The disassembly, with a heading from `describe` wherever the source position changes.
    pub fn text(&self, mut describe: impl FnMut(Position) -> String) -> String {
        let mut text = String::new();
        let (mut block, mut heading) = (None, String::new());
        for line in &self.lines {
            if let Some(origin) = line.origin {
                if block.replace(origin.block) != Some(origin.block) {
                    _ = writeln!(text, "{}:", origin.block);
                }
                let described = describe(origin.position);
                if described != heading && !described.is_empty() {
                    _ = writeln!(text, "          ; {described}");
                }
                heading = described;
            }
            _ = match &line.comment {
                Some(comment) => {
                    writeln!(text, "  {:6x}  {:40} ; {comment}", line.offset, line.text)
                }
                None => writeln!(text, "  {:6x}  {}", line.offset, line.text),
            };
        }
        text
    }
}

fn lines(emitted: &Emitted, steps: &[Origin], machine: &Machine) -> Vec<Line> {
    let stubs = machine.stubs;
    let named = [
        (stubs.trap, "trap"),
        (stubs.vector_trap, "vector_trap"),
        (stubs.interpret, "interpret"),
        (stubs.count_type, "count_type"),
    ];
    let mut formatter = IntelFormatter::new();
    let style = formatter.options_mut();
    style.set_space_after_operand_separator(true);
    style.set_hex_prefix("0x");
    style.set_hex_suffix("");
    style.set_uppercase_hex(false);
    style.set_branch_leading_zeros(false);
    style.set_show_branch_size(false);

    let bytes = emitted.code.placed_at(0);
    let decoder = Decoder::new(
        64,
        &bytes[..emitted.code.instruction_bytes()],
        DecoderOptions::NONE,
    );
    let line = |instruction: iced_x86::Instruction| {
        let (offset, end) = (instruction.ip32(), instruction.next_ip32());
        let mut text = String::new();
        let target = instruction.near_branch_target();
        match named
            .iter()
            .find(|stub| target != 0 && u64::from(stub.0) == target)
        {
            Some((_, name)) => {
                formatter.format_mnemonic(&instruction, &mut text);
                _ = write!(text, " <{name}>");
            }
            None => formatter.format(&instruction, &mut text),
        }
        let run = emitted
            .origins
            .partition_point(|&(start, _)| start <= offset)
            - 1;
        Line {
            offset,
            bytes: bytes[offset as usize..end as usize].to_vec(),
            text,
            comment: Site::find(&emitted.tables, end).map(|site| site.to_string()),
            origin: emitted.origins[run].1.map(|step| steps[step as usize]),
        }
    };
    decoder.into_iter().map(line).collect()
}

fn intervals(graph: &Graph, lowered: &Lowered, allocation: &Allocation) -> Vec<Interval> {
    let var_names = jitra_opt::text::VarNames::new(graph);
    let mut names = vec![Vec::new(); lowered.function.vregs.len()];
    let vars = lowered
        .variables
        .iter()
        .filter_map(|(var, &vreg)| Some((vreg?, var_names[var].clone())));
    let temps = lowered
        .registers
        .iter()
        .filter_map(|(temp, &vreg)| Some((vreg?, temp.to_string())));
    for (vreg, name) in vars.chain(temps) {
        names[allocation.intervals.leader(vreg).index()].push(name);
    }
    let interval = |(vreg, names): (VReg, Vec<String>)| {
        let mut pieces: Vec<Piece> = Vec::new();
        let spans = allocation.intervals.spans.of(vreg.0).iter();
        for step in spans.flat_map(|span| span.from / 2..(span.to - 1) / 2) {
            let register = allocation.history[step as usize].register_of(vreg);
            match pieces.last_mut() {
                Some(last) if last.steps.end == step && last.register == register => {
                    last.steps.end += 1
                }
                _ if register.is_none() && allocation.slot(vreg).is_none() => {}
                _ => pieces.push(Piece {
                    steps: step..step + 1,
                    register,
                }),
            }
        }
        let slot = allocation.slot(vreg).map(|slot| slot.offset);
        (!pieces.is_empty()).then_some(Interval {
            names,
            pieces,
            slot,
        })
    };
    (0..).map(VReg).zip(names).filter_map(interval).collect()
}

pub(crate) fn list(
    graph: &Graph,
    lowered: &Lowered,
    allocation: &Allocation,
    emitted: &Emitted,
    machine: &Machine,
) -> Listing {
    let function = &lowered.function;
    let mut steps = Vec::with_capacity(function.insts.len());
    for block in &function.blocks {
        steps.extend(block.insts.clone().map(|step| {
            let temp = function.insts[step as usize].origin;
            Origin {
                step,
                block: block.origin,
                temp,
                position: graph[temp].position,
            }
        }));
    }
    Listing {
        lines: lines(emitted, &steps, machine),
        intervals: intervals(graph, lowered, allocation),
        steps,
    }
}
