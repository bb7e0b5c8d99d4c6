//! Live ranges of virtual registers.
//!
//! Instruction `i` reads its early operands at position `2i` and writes its results at `2i + 1`.
//! Each register is followed backwards from its uses, so the work is in proportion to the ranges
//! found, where iterating over sets would take blocks times registers.

use crate::mir::{Block, Edge, Function, Lists, Role, VReg};

/// The positions from `from` up to, but without, `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    pub from: u32,
    pub to: u32,
}

impl Span {
    pub fn of_block(block: &Block) -> Self {
        Self {
            from: early(block.insts.start),
            to: early(block.insts.end),
        }
    }
}

pub(super) fn early(inst: u32) -> u32 {
    2 * inst
}

pub(super) fn late(inst: u32) -> u32 {
    2 * inst + 1
}

/// The first of the sorted, disjoint `spans` that ends after `position`.
pub(super) fn span_from(spans: &[Span], position: u32) -> Option<Span> {
    spans
        .get(spans.partition_point(|span| span.to <= position))
        .copied()
}

pub(super) fn covers(spans: &[Span], position: u32) -> bool {
    span_from(spans, position).is_some_and(|span| span.from <= position)
}

/// Appends a span that starts no earlier than the last one, joining them if they touch.
fn append(spans: &mut Vec<Span>, span: Span) {
    match spans.last_mut() {
        Some(last) if span.from <= last.to => last.to = last.to.max(span.to),
        _ => spans.push(span),
    }
}

#[derive(Clone, Copy)]
pub(super) struct Occurrence {
    pub inst: u32,
    pub block: u32,
    pub role: Role,
}

pub(super) struct Liveness {
    pub spans: Lists<Span>,
    /// In order, with the uses in an instruction before its definitions.
    pub occurrences: Lists<Occurrence>,
    /// Filled in only for the blocks that were asked for.
    pub live_in: Lists<VReg>,
}

fn occurrences(function: &Function) -> Lists<Occurrence> {
    let mut found = Vec::with_capacity(function.operands.len());
    for (block, contents) in (0..).zip(&function.blocks) {
        for inst in contents.insts.clone() {
            for uses in [true, false] {
                let operands = function.operands_of(inst).iter();
                let wanted = operands.filter(|operand| operand.role.is_use() == uses);
                found.extend(wanted.map(|o| {
                    (
                        o.vreg.0,
                        Occurrence {
                            inst,
                            block,
                            role: o.role,
                        },
                    )
                }));
            }
        }
    }
    Lists::group(function.vregs.len(), &found)
}

/// What is known of a block, each field being the last register for which it held.
#[derive(Clone, Copy)]
struct Stamps {
    defined: u32,
    live_in: u32,
    live_out: u32,
    /// Where that register is last defined in the block.
    last_definition: u32,
}

pub(super) fn compute(
    function: &Function,
    predecessors: &Lists<Edge>,
    wants_live_in: impl Fn(u32) -> bool,
) -> Result<Liveness, String> {
    const NONE: u32 = u32::MAX;
    let occurrences = occurrences(function);
    let unknown = Stamps {
        defined: NONE,
        live_in: NONE,
        live_out: NONE,
        last_definition: 0,
    };
    let mut stamps = vec![unknown; function.blocks.len()];
    let bounds: Vec<Span> = function.blocks.iter().map(Span::of_block).collect();
    let mut spans = Lists::with_capacity(function.vregs.len(), 2 * function.vregs.len());
    let mut live_in = Vec::new();
    let (mut pieces, mut joined, mut pending) = (Vec::new(), Vec::new(), Vec::new());

    for vreg in 0..function.vregs.len() as u32 {
        if function.is_constant(VReg(vreg)) {
            spans.push([]);
            continue;
        }
        for &Occurrence { inst, block, role } in occurrences.of(vreg) {
            let stamp = &mut stamps[block as usize];
            let to = if matches!(role, Role::Early(_)) {
                late(inst)
            } else {
                late(inst) + 1
            };
            let from = if role == Role::Scratch {
                early(inst)
            } else if role.is_definition() {
                (stamp.defined, stamp.last_definition) = (vreg, late(inst));
                late(inst)
            } else if stamp.defined == vreg {
                stamp.last_definition
            } else {
                if std::mem::replace(&mut stamp.live_in, vreg) != vreg {
                    pending.push(block);
                }
                bounds[block as usize].from
            };
            pieces.push(Span { from, to });
        }
        while let Some(block) = pending.pop() {
            if block == 0 {
                return Err(format!("v{vreg} may be read before it is written"));
            }
            if wants_live_in(block) {
                live_in.push((block, VReg(vreg)));
            }
            for &Edge { target: source, .. } in predecessors.of(block) {
                let stamp = &mut stamps[source as usize];
                if std::mem::replace(&mut stamp.live_out, vreg) == vreg {
                    continue;
                }
                let mut span = bounds[source as usize];
                if stamp.defined == vreg {
                    span.from = stamp.last_definition;
                } else if std::mem::replace(&mut stamp.live_in, vreg) != vreg {
                    pending.push(source);
                }
                pieces.push(span);
            }
        }
        pieces.sort_unstable_by_key(|span| span.from);
        pieces.drain(..).for_each(|span| append(&mut joined, span));
        spans.push(joined.drain(..));
    }
    Ok(Liveness {
        spans,
        occurrences,
        live_in: Lists::group(function.blocks.len(), &live_in),
    })
}
