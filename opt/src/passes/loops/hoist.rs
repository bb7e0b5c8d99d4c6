//! `hoist`: moves invariant computations, loads and guards out of loops.
//!
//! A load follows the guard that proves it safe. A hoisted guard may fail where the loop would not
//! have reached it; that is recorded, and the next compilation leaves it in place.

use super::hoisting_failed;
use crate::analysis::{LoopId, Nest, Slices, frequencies};
use crate::ir::{Block, Inst, Op, Reason, StateId, Table, Test};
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
            .chain(&inst.proof)
            .all(|&used| self.nest.is_invariant(used, id));
        let frequency = self.frequencies[home];
        let is_movable = || match inst.op {
            Op::Guard { test, .. } => {
                test != Test::Storable
                    && frequency >= GUARD_SHARE * self.frequencies[self.nest.loops.all[id].header]
                    && !hoisting_failed(session.graph, session.vm, inst.position)
            }
            op if op.is_pure() => true,
            Op::Load(access) => !access.volatile && !self.slices.loop_changes(id, access.alias),
            _ => false,
        };
        is_invariant && frequency > 0.5 * self.frequencies[preheader] && is_movable()
    }
}
