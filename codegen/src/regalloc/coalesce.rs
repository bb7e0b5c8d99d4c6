//! Joins the two sides of copies into intervals, hottest copy first.
//!
//! Two sets of registers interfere only where one is *given a new value* while the other is
//! live. A copy between them gives no new value, so a temp loaded from a var can share the var's
//! register for as long as the var is not stored to.

use super::liveness::{Liveness, Span, late};
use super::sorted::Sorted;
use crate::mir::{Function, Lists, Need, Role, VReg};

#[derive(Default)]
struct Set<'a> {
    /// The end of each span, with its start. Spans do not touch.
    spans: Sorted<'a, u32>,
    /// The position of each definition, with the register that it copies.
    definitions: Sorted<'a, Option<VReg>>,
}

impl Set<'_> {
    fn covers(&self, position: u32) -> bool {
        let next = self.spans.first_from(position + 1);
        next.is_some_and(|(_, from)| from <= position)
    }

    fn add_span(&mut self, mut from: u32, mut to: u32) {
        while let Some((end, start)) = self.spans.first_from(from).filter(|next| next.1 <= to) {
            self.spans.remove(end);
            (from, to) = (from.min(start), to.max(end));
        }
        self.spans.insert(to, from);
    }
}

/// A use that profits from a register.
#[derive(Clone, Copy)]
pub(super) struct Use {
    pub position: u32,
    pub frequency: f32,
    /// The frequencies of this use and of all earlier ones.
    pub total: f64,
}

/// The coalesced registers, each set named by one member, its leader.
pub(crate) struct Intervals {
    leaders: Vec<VReg>,
    pub spans: Lists<Span>,
    pub(super) uses: Lists<Use>,
    /// The instructions that give an interval a new value, with their frequencies.
    pub(super) definitions: Lists<(u32, f32)>,
}

impl Intervals {
    pub fn leader(&self, vreg: VReg) -> VReg {
        self.leaders[vreg.index()]
    }

    /// Whether `inst` is a copy within one interval, which needs no code.
    pub fn is_coalesced(&self, function: &Function, inst: u32) -> bool {
        copy(function, inst).is_some_and(|(from, to)| self.leader(from) == self.leader(to))
    }
}

fn copy(function: &Function, inst: u32) -> Option<(VReg, VReg)> {
    let operands = function.operands_of(inst);
    function.insts[inst as usize]
        .is_copy
        .then(|| (operands[0].vreg, operands[1].vreg))
}

struct Coalescer<'a> {
    parents: Vec<VReg>,
    sets: Vec<Set<'a>>,
}

impl Coalescer<'_> {
    /// Sets join by size, which keeps the paths short.
    fn find(&self, mut vreg: VReg) -> VReg {
        while self.parents[vreg.index()] != vreg {
            vreg = self.parents[vreg.index()];
        }
        vreg
    }

    /// Takes time for the small set only, apart from searches in the large one.
    fn interfere(&self, small: VReg, large: VReg) -> bool {
        let is_new = |copy_of: Option<VReg>| {
            let source = copy_of.map(|source| self.find(source));
            source != Some(small) && source != Some(large)
        };
        let (small, large) = (&self.sets[small.index()], &self.sets[large.index()]);
        let overwrites_large = |(at, copy_of)| is_new(copy_of) && large.covers(at);
        let is_overwritten = |(to, from)| {
            let later = large.definitions.onward(from);
            later
                .take_while(|&(at, _)| at < to)
                .any(|(_, copy_of)| is_new(copy_of))
        };
        small.definitions.onward(0).any(overwrites_large)
            || small.spans.onward(0).any(is_overwritten)
    }

    fn try_join(&mut self, a: VReg, b: VReg) {
        let size = |vreg: VReg| {
            let set = &self.sets[vreg.index()];
            set.spans.len() + set.definitions.len()
        };
        let (a, b) = (self.find(a), self.find(b));
        let (small, large) = if size(a) < size(b) { (a, b) } else { (b, a) };
        if small == large || self.interfere(small, large) {
            return;
        }
        self.parents[small.index()] = large;
        let small = std::mem::take(&mut self.sets[small.index()]);
        let large = &mut self.sets[large.index()];
        for (to, from) in small.spans.onward(0) {
            large.add_span(from, to);
        }
        for (position, copy_of) in small.definitions.onward(0) {
            large.definitions.insert(position, copy_of);
        }
    }
}

pub(super) fn coalesce(function: &Function, liveness: &Liveness, enabled: bool) -> Intervals {
    let vregs = 0..function.vregs.len() as u32;
    let mut copies = Vec::new();
    for block in function.blocks.iter().filter(|_| enabled) {
        let found = block.insts.clone().filter_map(|inst| copy(function, inst));
        let joinable = found.filter(|&(from, _)| !function.is_constant(from));
        copies.extend(joinable.map(|copy| (block.frequency, copy)));
    }
    copies.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut is_copied = vec![false; vregs.len()];
    for &(_, (from, to)) in &copies {
        (is_copied[from.index()], is_copied[to.index()]) = (true, true);
    }
    let mut spans = Lists::with_capacity(vregs.len(), 2 * copies.len());
    let mut definitions = Lists::with_capacity(vregs.len(), 2 * copies.len());
    for (vreg, &is_copied) in vregs.clone().zip(&is_copied) {
        let own = liveness.spans.of(vreg).iter().filter(|_| is_copied);
        spans.push(own.map(|span| (span.to, span.from)));
        let occurrences = liveness.occurrences.of(vreg).iter();
        let own = occurrences.filter(|o| is_copied && o.role.is_definition());
        definitions.push(own.map(|o| (late(o.inst), copy(function, o.inst).map(|(from, _)| from))));
    }
    let set = |vreg| Set {
        spans: spans.of(vreg).into(),
        definitions: definitions.of(vreg).into(),
    };
    let mut coalescer = Coalescer {
        parents: vregs.clone().map(VReg).collect(),
        sets: vregs.clone().map(set).collect(),
    };
    for (_, (from, to)) in copies {
        coalescer.try_join(from, to);
    }

    let mut joined = Lists::with_capacity(vregs.len(), vregs.len());
    for (vreg, set) in vregs.clone().zip(&coalescer.sets) {
        match is_copied[vreg as usize] {
            true => joined.push(set.spans.onward(0).map(|(to, from)| Span { from, to })),
            false => joined.push(liveness.spans.of(vreg).iter().copied()),
        }
    }
    let leaders = vregs.map(|vreg| coalescer.find(VReg(vreg))).collect();
    describe(function, leaders, joined)
}

fn describe(function: &Function, leaders: Vec<VReg>, spans: Lists<Span>) -> Intervals {
    let mut uses = Vec::with_capacity(function.operands.len());
    let mut definitions = Vec::with_capacity(function.insts.len());
    let mut totals = vec![0.0; leaders.len()];
    for block in &function.blocks {
        let frequency = block.frequency;
        for inst in block.insts.clone() {
            if copy(function, inst).is_some_and(|(a, b)| leaders[a.index()] == leaders[b.index()]) {
                continue;
            }
            for operand in function.operands_of(inst) {
                let leader = leaders[operand.vreg.index()];
                let need = match operand.role {
                    Role::Late(Need::Anything) | Role::Scratch => continue,
                    Role::Early(need) | Role::Late(need) => need,
                    Role::Define { .. } | Role::DefineIn(_) => {
                        definitions.push((leader.0, (inst, frequency)));
                        continue;
                    }
                };
                if need != Need::Anything || !function.is_constant(leader) {
                    totals[leader.index()] += f64::from(frequency);
                    let total = totals[leader.index()];
                    uses.push((
                        leader.0,
                        Use {
                            position: late(inst),
                            frequency,
                            total,
                        },
                    ));
                }
            }
        }
    }
    Intervals {
        spans,
        uses: Lists::group(leaders.len(), &uses),
        definitions: Lists::group(leaders.len(), &definitions),
        leaders,
    }
}
