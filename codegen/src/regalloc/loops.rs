//! The loops of a function as runs of blocks, with the demand for registers in each.
//!
//! They only steer the allocator's choices, so an irreducible one may be found roughly.

use super::coalesce::Intervals;
use super::liveness::{Span, early};
use crate::mir::{Function, VReg};
use crate::x64::{RegClass, RegSet};

/// A call in a block that runs in fewer iterations than this share does not shape the loop.
const USUAL: f32 = 0.4;

pub(super) struct Loop {
    pub header: u32,
    pub span: Span,
    parent: Option<usize>,
    /// The most values live at once, for each register class.
    pressure: [u32; 2],
    /// The registers that most iterations destroy, and where the first of them goes.
    pub clobbers: RegSet,
    pub first_clobber: u32,
    /// The constants that its own blocks use, with repeats.
    pub constants: Vec<VReg>,
}

impl Loop {
    pub fn pressure(&self, class: RegClass) -> usize {
        self.pressure[class as usize] as usize
    }
}

pub(super) struct Loops {
    loops: Vec<Loop>,
    innermost: Vec<Option<usize>>,
}

impl Loops {
    pub fn find(function: &Function) -> Self {
        let blocks = &function.blocks;
        let mut last_latch = vec![None; blocks.len()];
        for (source, block) in blocks.iter().enumerate() {
            for target in block.successors.iter().map(|edge| edge.target as usize) {
                if target <= source && blocks[target].coldness == block.coldness {
                    last_latch[target] = Some(source);
                }
            }
        }
        let mut found = Self {
            loops: Vec::new(),
            innermost: Vec::new(),
        };
        let mut current: Option<usize> = None;
        for ((header, block), latch) in (0..).zip(blocks).zip(last_latch) {
            let from = early(block.insts.start);
            while let Some(ended) = current.filter(|&open| found.loops[open].span.to <= from) {
                current = found.loops[ended].parent;
            }
            if let Some(latch) = latch {
                let to = early(blocks[latch].insts.end);
                found.loops.push(Loop {
                    header,
                    span: Span { from, to },
                    parent: current,
                    pressure: [0; 2],
                    clobbers: RegSet::EMPTY,
                    first_clobber: to,
                    constants: Vec::new(),
                });
                current = Some(found.loops.len() - 1);
            }
            found.innermost.push(current);
        }
        found
    }

    pub fn around(&self, block: u32) -> Option<&Loop> {
        self.innermost[block as usize].map(|index| &self.loops[index])
    }

    pub fn headed_by(&self, block: u32) -> Option<&Loop> {
        self.around(block).filter(|found| found.header == block)
    }

    pub fn measure(&mut self, function: &Function, intervals: &Intervals) {
        if self.loops.is_empty() {
            return;
        }
        let mut changes = vec![[0_i32; 2]; 2 * function.insts.len() + 1];
        for (vreg, info) in (0..).zip(&function.vregs) {
            for span in intervals.spans.of(vreg) {
                changes[span.from as usize][info.repr.class() as usize] += 1;
                changes[span.to as usize][info.repr.class() as usize] -= 1;
            }
        }
        let mut live = [0; 2];
        for (block, innermost) in function.blocks.iter().zip(&self.innermost) {
            let span = Span::of_block(block);
            let mut most = [0; 2];
            for change in &changes[span.from as usize..span.to as usize] {
                live = [0, 1].map(|class| live[class] + change[class]);
                most = [0, 1].map(|class| most[class].max(live[class] as u32));
            }
            let Some(found) = innermost.map(|index| &mut self.loops[index]) else {
                continue;
            };
            if block.frequency < USUAL * function.blocks[found.header as usize].frequency {
                continue;
            }
            found.pressure = [0, 1].map(|class| found.pressure[class].max(most[class]));
            for inst in block.insts.clone() {
                let clobbers = function.insts[inst as usize].clobbers;
                if !clobbers.is_empty() {
                    found.clobbers |= clobbers;
                    found.first_clobber = found.first_clobber.min(early(inst + 1));
                }
                let vregs = function
                    .operands_of(inst)
                    .iter()
                    .map(|operand| operand.vreg);
                found
                    .constants
                    .extend(vregs.filter(|&vreg| function.is_constant(vreg)));
            }
        }
        for inner in (0..self.loops.len()).rev() {
            let Loop {
                parent,
                pressure,
                clobbers,
                first_clobber,
                ..
            } = self.loops[inner];
            if let Some(outer) = parent.map(|parent| &mut self.loops[parent]) {
                outer.pressure = [0, 1].map(|class| outer.pressure[class].max(pressure[class]));
                if !clobbers.is_empty() {
                    outer.clobbers |= clobbers;
                    outer.first_clobber = outer.first_clobber.min(first_clobber);
                }
            }
        }
    }
}
