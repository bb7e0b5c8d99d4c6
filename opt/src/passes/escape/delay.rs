//! Partial escape: an object that escapes only on colder paths is allocated there.
//!
//! Before the escape, at the last point with a frame state, a copy is allocated and filled, and all
//! later uses take the copy. The original then escapes no more. This needs that no path from the
//! copy meets another use of the original.

use super::analyse::{Findings, Object};
use crate::analysis::{Dominators, Groups, Loops, Order, frequencies};
use crate::ir::{Block, Graph, Inst, Op, Table, Temp, Type};
use crate::text::class_name;
use crate::translate::Site;
use crate::{Session, decide};

/// The copies together must be made at most this share as often as the original.
const COLDER: f32 = 0.6;
const MOST_ESCAPES: usize = 6;

struct Planner<'p, 'a> {
    session: &'p Session<'p, 'a>,
    dominators: Dominators,
    frequencies: Table<Block, f32>,
    /// The block of each instruction, and its place in reverse postorder.
    places: Table<Temp, (Block, usize)>,
    /// By allocation, the instructions that use the object under any name.
    users: Groups<Temp, Temp>,
}

/// Allocates a copy of `object` before `point`, for these `users`.
struct Copy<'c> {
    object: &'c Object,
    point: Temp,
    users: Vec<Temp>,
}

/// Says whether any allocation was moved.
pub(super) fn delay_allocations(session: &mut Session, found: &Findings) -> bool {
    let is_candidate = |object: &&Object| {
        object.is_movable
            && object.escape.is_some()
            && !object.is_web
            && (1..=MOST_ESCAPES).contains(&object.escapes.len())
            && object.escapes.iter().all(|escape| escape.0 != object.home)
    };
    let candidates: Vec<_> = found.objects.iter().filter(is_candidate).collect();
    if candidates.is_empty() {
        return false;
    }
    let planner = Planner::new(session, found);
    let mut copies: Vec<_> = candidates
        .into_iter()
        .filter_map(|object| planner.plan(object))
        .flatten()
        .collect();
    // An earlier copy must be in the state that a later one takes over.
    copies.sort_by_key(|copy| planner.places[copy.point].1);
    let places = planner.places;
    for copy in &copies {
        let name = class_name(session.vm, copy.object.kind.class);
        decide!(
            session,
            session.graph[copy.point].position,
            "allocation delayed",
            "{name}: it escapes only from here on"
        );
        let temp = allocate(session, copy, places[copy.point].0);
        let is_original = |used: Temp| {
            found
                .name(used)
                .is_some_and(|named| named.allocation == copy.object.allocation)
        };
        session.graph.replace_uses(&copy.users, is_original, temp);
    }
    !copies.is_empty()
}

impl<'p, 'a> Planner<'p, 'a> {
    fn new(session: &'p Session<'p, 'a>, found: &Findings) -> Self {
        let graph = &*session.graph;
        let order = Order::new(graph);
        let mut places = graph.insts.side((graph.entry(), 0));
        let mut uses = Vec::new();
        let insts = order
            .blocks
            .iter()
            .flat_map(|&block| graph.block_insts(block).map(move |temp| (block, temp)));
        for (place, (block, temp)) in insts.enumerate() {
            places[temp] = (block, place);
            graph.for_each_use(temp, |used| {
                uses.extend(found.name(used).map(|object| (object.allocation, temp)))
            });
        }
        Planner {
            session,
            dominators: Dominators::new(graph, &order),
            frequencies: frequencies(graph, &Loops::new(graph, &order)),
            places,
            users: Groups::new(graph.insts.len(), &uses),
        }
    }

    /// Whether `point` is passed on every way to `temp`, or is `temp`.
    fn covers(&self, point: Temp, temp: Temp) -> bool {
        let (above, below) = (self.places[point], self.places[temp]);
        above.1 <= below.1 && self.dominators.dominates(above.0, below.0)
    }

    /// The last instruction up to an escape before which an allocation can have a state.
    fn point_for(&self, object: &Object, (block, escape): (Block, Temp)) -> Option<Temp> {
        const MOST_SEARCHED: usize = 64;
        let graph = &*self.session.graph;
        let blocks = std::iter::successors(Some(block), |&block| self.dominators.parent(block));
        let insts = blocks
            .take_while(|&block| block != object.home)
            .flat_map(|block| graph.block_insts(block).rev());
        insts
            .skip_while(|&temp| temp != escape)
            .take(MOST_SEARCHED)
            .find(|&temp| match graph[temp].op {
                Op::Guard { .. }
                | Op::Poll
                | Op::LoopEntry
                | Op::New(_)
                | Op::Box { .. }
                | Op::NewArray { .. } => true,
                _ => Site::of_call(graph, self.session.vm, &graph[temp])
                    .is_some_and(|site| site.operands.is_some()),
            })
    }

    fn plan<'o>(&self, object: &'o Object) -> Option<Vec<Copy<'o>>> {
        let points = object
            .escapes
            .iter()
            .map(|&escape| self.point_for(object, escape));
        let mut all: Vec<Temp> = points.collect::<Option<_>>()?;
        all.sort_unstable();
        all.dedup();
        let is_first = |&point: &Temp| {
            all.iter()
                .all(|&other| other == point || !self.covers(other, point))
        };
        let points: Vec<_> = all.iter().copied().filter(is_first).collect();
        let frequency: f32 = points
            .iter()
            .map(|&point| self.frequencies[self.places[point].0])
            .sum();
        let users = &self.users[object.allocation];
        let earlier = users
            .iter()
            .filter(|&&user| !points.iter().any(|&point| self.covers(point, user)));
        if frequency > COLDER * self.frequencies[object.home]
            || self.meets_original(object, &points, earlier.chain(&points))
        {
            return None;
        }
        let covered = |point| {
            users
                .iter()
                .copied()
                .filter(|&user| self.covers(point, user))
                .collect()
        };
        Some(
            points
                .into_iter()
                .map(|point| Copy {
                    object,
                    point,
                    users: covered(point),
                })
                .collect(),
        )
    }

    /// Whether one of `users` can be reached from one of `points` without allocating again.
    fn meets_original<'t>(
        &self,
        object: &Object,
        points: &[Temp],
        users: impl Iterator<Item = &'t Temp>,
    ) -> bool {
        let graph: &Graph = self.session.graph;
        let mut seen = rustc_hash::FxHashSet::default();
        let mut pending: Vec<_> = users.map(|&user| self.places[user].0).collect();
        while let Some(block) = pending.pop() {
            if block != object.home && seen.insert(block) {
                if points
                    .iter()
                    .any(|&point| graph[block].preds.contains(&self.places[point].0))
                {
                    return true;
                }
                pending.extend(&graph[block].preds);
            }
        }
        false
    }
}

fn allocate(session: &mut Session, copy: &Copy, block: Block) -> Temp {
    let graph = &mut *session.graph;
    let (point, original) = (graph[copy.point], copy.object.allocation);
    let state = match Site::of_call(graph, session.vm, &point) {
        Some(site) => Some(site.state_before(graph)),
        None => point.state,
    };
    let place = graph[block]
        .body
        .iter()
        .position(|&temp| temp == copy.point)
        .expect("the point is in its block");
    let rest = graph[block].body.split_off(place);
    let object = graph.append(
        block,
        Inst {
            state,
            position: point.position,
            ..graph[original]
        },
    );
    // A box has its value as an operand.
    for field in copy
        .object
        .fields
        .iter()
        .filter(|_| copy.object.kind.cache.is_none())
    {
        let (access, index) = field.address;
        let value = graph.append(
            block,
            graph.inst(
                Op::Load(access),
                access.width.ty(),
                &[original, index],
                point.position,
            ),
        );
        let store = Op::Store {
            access,
            mark: graph[value].ty == Type::Ref,
        };
        graph.append(
            block,
            graph.inst(store, Type::Void, &[object, index, value], point.position),
        );
    }
    graph[block].body.extend(rest);
    object
}
