//! After the scan: where spilled intervals are stored, when, and which slots hold references.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::coalesce::Intervals;
use super::liveness::late;
use crate::mir::{Function, Lists, VReg};
use crate::x64::Reg;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    /// From `rbp`.
    pub offset: i32,
    /// Whether it is written after each definition, and so always up to date. Otherwise it is
    /// written when the value leaves its register.
    pub is_eager: bool,
}

/// Gives a slot to each interval that is ever stored. Returns them, and the bytes that they take.
pub(super) fn assign(
    function: &Function,
    intervals: &Intervals,
    split_stores: &[f32],
) -> (Vec<Option<Slot>>, u32) {
    let spans = |vreg: u32| intervals.spans.of(vreg);
    let mut spilled: Vec<u32> = (0..)
        .zip(split_stores)
        .filter(|s| *s.1 > 0.0)
        .map(|s| s.0)
        .collect();
    spilled.sort_unstable_by_key(|&vreg| spans(vreg)[0].from);

    let mut slots = vec![None; function.vregs.len()];
    let mut frame_bytes = 0;
    // For each size of slot, the end of its last user and its offset.
    let mut in_use: [BinaryHeap<Reverse<(u32, i32)>>; 4] = Default::default();
    for vreg in spilled {
        let bytes = function.info(VReg(vreg)).repr.slot_bytes();
        let same_size = &mut in_use[(bytes / 8).ilog2() as usize];
        let spans = spans(vreg);
        let offset = match same_size.peek() {
            Some(&Reverse((end, offset))) if end < spans[0].from => {
                same_size.pop();
                offset
            }
            _ => {
                frame_bytes += bytes;
                -(frame_bytes as i32)
            }
        };
        same_size.push(Reverse((spans[spans.len() - 1].to, offset)));
        let eager_stores: f32 = intervals.definitions.of(vreg).iter().map(|d| d.1).sum();
        let is_eager = eager_stores <= split_stores[vreg as usize];
        slots[vreg as usize] = Some(Slot { offset, is_eager });
    }
    (slots, frame_bytes)
}

/// For each safepoint, the references that are alive in slots during it.
pub(super) fn roots(
    function: &Function,
    intervals: &Intervals,
    slots: &[Option<Slot>],
    register_roots: &Lists<(Reg, VReg)>,
) -> Lists<VReg> {
    let insts = (0..).zip(&function.insts);
    let safepoints: Vec<u32> = insts
        .filter(|(_, i)| i.is_safepoint)
        .map(|(id, _)| id)
        .collect();
    let mut found = Vec::new();
    for (vreg, slot) in (0..).map(VReg).zip(slots) {
        let Some(slot) = slot.filter(|_| function.info(vreg).repr.is_reference()) else {
            continue;
        };
        let definitions = intervals.definitions.of(vreg.0);
        for span in intervals.spans.of(vreg.0) {
            let first = safepoints.partition_point(|&inst| late(inst) < span.from);
            for &inst in safepoints[first..]
                .iter()
                .take_while(|&&inst| late(inst) < span.to)
            {
                let is_result = definitions.binary_search_by_key(&inst, |d| d.0).is_ok();
                let in_register = || register_roots.of(inst).iter().any(|root| root.1 == vreg);
                if !is_result && (slot.is_eager || !in_register()) {
                    found.push((inst, vreg));
                }
            }
        }
    }
    Lists::group(function.insts.len(), &found)
}
