//! Joins the two sides of copies into intervals, hottest copy first.
//!
//! Two sets of registers interfere only where one is *given a new value* while the other is
//! live. A copy between them gives no new value, so a temp loaded from a var can share the var's
//! register for as long as the var is not stored to.

use std::borrow::Cow;

use super::liveness::{Liveness, Span, append, covers, late};
use crate::mir::{Function, Lists, Need, Role, VReg};

#[derive(Clone, Copy)]
struct Definition {
    position: u32,
    copy_of: Option<VReg>,
}

#[derive(Default)]
struct Set<'a> {
    spans: Cow<'a, [Span]>,
    /// Sorted by position.
    definitions: Cow<'a, [Definition]>,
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
        let is_new = |definition: &Definition| {
            let source = definition.copy_of.map(|source| self.find(source));
            source != Some(small) && source != Some(large)
        };
        let (small, large) = (&self.sets[small.index()], &self.sets[large.index()]);
        let overwrites_small = |span: &Span| {
            let first = large
                .definitions
                .partition_point(|d| d.position < span.from);
            large.definitions[first..]
                .iter()
                .take_while(|d| d.position < span.to)
                .any(is_new)
        };
        small
            .definitions
            .iter()
            .any(|d| is_new(d) && covers(&large.spans, d.position))
            || small.spans.iter().any(overwrites_small)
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
        let (spans, definitions) = (large.spans.to_mut(), large.definitions.to_mut());
        for &span in small.spans.iter() {
            let first = spans.partition_point(|other| other.to < span.from);
            let end = spans.partition_point(|other| other.from <= span.to);
            let hull = |a: Span, b: &Span| Span {
                from: a.from.min(b.from),
                to: a.to.max(b.to),
            };
            let joined = spans[first..end].iter().fold(span, hull);
            spans.splice(first..end, [joined]);
        }
        for &definition in small.definitions.iter() {
            let at = definitions.partition_point(|other| other.position < definition.position);
            definitions.insert(at, definition);
        }
    }
}

pub(super) fn coalesce(function: &Function, liveness: &Liveness, enabled: bool) -> Intervals {
    let vregs = 0..function.vregs.len() as u32;
    let mut definitions = Vec::with_capacity(function.insts.len());
    for vreg in vregs.clone() {
        for occurrence in liveness
            .occurrences
            .of(vreg)
            .iter()
            .filter(|o| o.role.is_definition())
        {
            let copy_of = copy(function, occurrence.inst).map(|(from, _)| from);
            definitions.push((
                vreg,
                Definition {
                    position: late(occurrence.inst),
                    copy_of,
                },
            ));
        }
    }
    let definitions = Lists::group(vregs.len(), &definitions);
    let set = |vreg| Set {
        spans: liveness.spans.of(vreg).into(),
        definitions: definitions.of(vreg).into(),
    };
    let mut coalescer = Coalescer {
        parents: vregs.clone().map(VReg).collect(),
        sets: vregs.clone().map(set).collect(),
    };

    let mut copies = Vec::new();
    for block in function.blocks.iter().filter(|_| enabled) {
        let found = block.insts.clone().filter_map(|inst| copy(function, inst));
        let joinable = found.filter(|&(from, _)| !function.is_constant(from));
        copies.extend(joinable.map(|copy| (block.frequency, copy)));
    }
    copies.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (_, (from, to)) in copies {
        coalescer.try_join(from, to);
    }

    let (mut spans, mut joined) = (Vec::with_capacity(2 * vregs.len()), Vec::new());
    for (vreg, set) in vregs.clone().zip(&coalescer.sets) {
        set.spans.iter().for_each(|&span| append(&mut joined, span));
        spans.extend(joined.drain(..).map(|span| (vreg, span)));
    }
    let leaders = vregs.map(|vreg| coalescer.find(VReg(vreg))).collect();
    describe(
        function,
        leaders,
        Lists::group(function.vregs.len(), &spans),
    )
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
