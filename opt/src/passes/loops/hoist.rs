//! `hoist`: moves invariant computations, loads and guards out of loops.
//!
//! A load follows the guard that proves it safe. If its check was removed for what is known inside
//! the loop, it gets new guards outside, which `simplify` can often remove again. A hoisted guard
//! may fail where the loop would not have reached it; that is recorded, and the next compilation
//! leaves it in place.

use super::{guard_entry, hoisting_failed};
use crate::analysis::{LoopId, Nest, Slices, frequencies};
use crate::build::Condition;
use crate::ir::{
    Access, Alias, Block, Cond, Graph, Inst, Op, Reason, StateId, Table, Temp, Test, Type,
};
use crate::{Action, Needs, Session, decide};

pub const HOIST: Action = Action::new(
    "hoist",
    "Moves invariant computations, loads and guards out of loops",
    Needs::Ssa,
    run,
);

/// How many loops an instruction may leave at once.
const MOST_LEVELS: usize = 4;
/// A guard is hoisted only if it runs on at least this share of a loop's trips.
const GUARD_SHARE: f32 = 0.05;

struct Hoister {
    nest: Nest,
    slices: Slices,
    frequencies: Table<Block, f32>,
    preheaders: Vec<Option<(Block, StateId)>>,
}

fn run(session: &mut Session) -> bool {
    let graph = &*session.graph;
    let Some(nest) = Nest::new(graph) else {
        return false;
    };
    let mut hoister = Hoister {
        slices: Slices::new(graph, &nest.loops),
        frequencies: frequencies(graph, &nest.loops),
        preheaders: (0..nest.loops.all.len())
            .map(|id| nest.preheader(graph, id))
            .collect(),
        nest,
    };
    let mut changed = false;
    for block in hoister.nest.loops.layout.clone() {
        let Some(innermost) = hoister.nest.loops.of(block) else {
            continue;
        };
        let mut body = std::mem::take(&mut session.graph[block].body);
        body.retain(|&temp| {
            let mut inst = session.graph[temp];
            let Some((preheader, state)) = hoister.destination(session, &inst, block, innermost)
            else {
                return true;
            };
            decide!(
                session,
                inst.position,
                "hoisted",
                "{temp} ({}) is invariant, and moves to {preheader}",
                inst.op.mnemonic()
            );
            if let Op::Guard { reason, .. } = &mut inst.op {
                (*reason, inst.state) = (Reason::Hoisted, Some(state));
            }
            if inst.proof.is_some_and(|proof| {
                !hoister
                    .nest
                    .dominators
                    .dominates(hoister.nest.homes[proof].unwrap_or(preheader), preheader)
            }) {
                inst.proof = Some(hoister.check_again(session, &inst, preheader, state));
            }
            session.graph[temp] = inst;
            session.graph[preheader].body.push(temp);
            hoister.nest.homes[temp] = Some(preheader);
            changed = true;
            false
        });
        session.graph[block].body = body;
    }
    changed
}

impl Hoister {
    /// The preheader of the outermost loop that an instruction can leave.
    fn destination(
        &self,
        session: &Session,
        inst: &Inst,
        home: Block,
        innermost: LoopId,
    ) -> Option<(Block, StateId)> {
        let around = std::iter::successors(Some(innermost), |&id| self.nest.loops.all[id].parent);
        let mut place = (home, None);
        for id in around.take(MOST_LEVELS) {
            match self.preheaders[id]
                .filter(|&(preheader, _)| self.can_leave(session, inst, id, place.0, preheader))
            {
                Some((preheader, state)) => place = (preheader, Some(state)),
                None => break,
            }
        }
        Some((place.0, place.1?))
    }

    fn can_leave(
        &self,
        session: &Session,
        inst: &Inst,
        id: LoopId,
        home: Block,
        preheader: Block,
    ) -> bool {
        let is_invariant = inst
            .args
            .iter()
            .all(|&used| self.nest.is_invariant(used, id));
        let frequency = self.frequencies[home];
        let may_guard = || {
            frequency >= GUARD_SHARE * self.frequencies[self.nest.loops.all[id].header]
                && !hoisting_failed(session.graph, session.vm, inst.position)
        };
        let is_proven = || {
            inst.proof.is_none_or(|proof| {
                self.nest.is_invariant(proof, id)
                    || can_check_again(session.graph, inst) && may_guard()
            })
        };
        let is_movable = || match inst.op {
            Op::Guard { test, .. } => test != Test::Storable && may_guard(),
            op if op.is_pure() => true,
            Op::Load(access) => !access.volatile && !self.slices.loop_changes(id, access.alias),
            _ => false,
        };
        is_invariant && frequency > 0.5 * self.frequencies[preheader] && is_movable() && is_proven()
    }

    /// Guards an access anew at the end of a preheader, and returns the proof.
    fn check_again(
        &mut self,
        session: &mut Session,
        access: &Inst,
        preheader: Block,
        state: StateId,
    ) -> Temp {
        let graph = &mut *session.graph;
        let (object, position) = (access.args[0], access.position);
        let is_object = Condition::compare(object, Cond::Ne, graph.null());
        let mut proof = guard_entry(graph, (preheader, state), is_object, position);
        *self.nest.homes.entry(proof) = Some(preheader);
        if matches!(
            access.op.access().map(|access| access.alias),
            Some(Alias::Element(_))
        ) {
            let mut length = graph.inst(Op::Length, Type::Int, &[object], position);
            length.proof = Some(proof);
            let length = graph.append(preheader, length);
            let is_inside = Condition::compare(access.args[1], Cond::ULt, length);
            proof = guard_entry(graph, (preheader, state), is_inside, position);
            for added in [length, proof] {
                *self.nest.homes.entry(added) = Some(preheader);
            }
        }
        proof
    }
}

/// Whether an access rests on an anchor, and needs no more than a null check and a bounds check.
fn can_check_again(graph: &Graph, inst: &Inst) -> bool {
    let is_plain = match inst.op {
        Op::Length | Op::ClassOf => true,
        Op::Load(Access {
            alias: Alias::Element(width),
            scale,
            ..
        }) => scale == width.bytes() && graph[inst.args[1]].ty == Type::Int,
        Op::Load(access) => matches!(access.alias, Alias::Field(_)),
        _ => false,
    };
    is_plain
        && graph[inst.args[0]].ty == Type::Ref
        && inst
            .proof
            .is_some_and(|proof| graph[proof].op == Op::Anchor)
}
