//! `carry`: keeps in a var what one trip stores and the next one loads.
//!
//! That is a place that stays the same, such as a field or `sums[row]`, or the element just before
//! the one that a counted loop writes. The stores stay. All the loop's stores to that kind of memory
//! must go to that one place, so nothing else can change it.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{CountedLoop, Linear, LoopId, Nest, Write};
use crate::build::{Builder, Condition};
use crate::ir::{
    Access, Alias, BinaryOp, Block, Form, Graph, Op, StateId, Substitution, Temp, Type,
};
use crate::{Action, Needs, Session, decide};

pub const CARRY: Action = Action::new(
    "carry",
    "Keeps in a var what one trip of a loop stores and the next one loads",
    Needs::Ssa,
    run,
)
.leaving(Form::Mixed);

/// Each takes a register through the whole loop.
const MOST_CARRIED: usize = 4;

#[derive(Clone, PartialEq)]
enum Index {
    Fixed(Temp),
    Moving(Linear),
}

struct Chain {
    loads: Vec<Temp>,
    stores: Vec<Temp>,
    /// The loads' index.
    index: Index,
    /// Whether the first load is safe only if the loop makes a trip.
    needs_a_trip: bool,
}

struct Finder<'f, 'a> {
    graph: &'f Graph<'a>,
    nest: &'f Nest,
    id: LoopId,
    counted: Option<CountedLoop>,
}

fn run(session: &mut Session) -> bool {
    let Some(nest) = Nest::new(session.graph) else {
        return false;
    };
    let mut builder = Builder::new(session.graph, session.vm);
    let mut substitution = Substitution::default();
    for id in nest.innermost() {
        let Some((preheader, state)) = nest.preheader(builder.graph, id) else {
            continue;
        };
        let counted = nest.counted(builder.graph, id);
        let finder = Finder {
            graph: builder.graph,
            nest: &nest,
            id,
            counted,
        };
        let mut preheader = preheader;
        for chain in finder.chains() {
            let position = builder.graph[chain.loads[0]].position;
            decide!(
                builder,
                position,
                "load carried",
                "{} reads what the trip before stored",
                chain.loads[0]
            );
            builder.resume(preheader);
            carry(
                &mut builder,
                &nest,
                (id, counted, state),
                &chain,
                &mut substitution,
            );
            preheader = builder.block;
        }
    }
    let changed = substitution.apply(session.graph);
    if changed {
        session.graph.form = Form::Mixed;
    }
    changed
}

impl Finder<'_, '_> {
    fn chains(&self) -> Vec<Chain> {
        let mut stores: FxHashMap<Alias, Vec<Temp>> = FxHashMap::default();
        for temp in self.nest.work(self.graph, self.id) {
            match Write::of(self.graph[temp].op) {
                Write::Nothing => {}
                Write::Slice(alias) => stores.entry(alias).or_default().push(temp),
                Write::Default => return Vec::new(),
            }
        }
        let mut stores: Vec<_> = stores.into_values().collect();
        stores.sort_unstable();
        let chains = stores.into_iter().filter_map(|stores| self.chain(stores));
        chains.take(MOST_CARRIED).collect()
    }

    fn address(&self, temp: Temp) -> Option<(Access, Temp, Index)> {
        let inst = &self.graph[temp];
        let (Op::Load(access) | Op::Store { access, .. }) = inst.op else {
            return None;
        };
        let index = match self.nest.is_invariant(inst.args[1], self.id) {
            true => Index::Fixed(inst.args[1]),
            false => Index::Moving(self.nest.linear(
                self.graph,
                self.counted.as_ref()?,
                inst.args[1],
            )?),
        };
        let is_fixed = self.nest.is_invariant(inst.args[0], self.id);
        is_fixed.then(|| (access, self.graph.uncast(inst.args[0]), index))
    }

    fn chain(&self, stores: Vec<Temp>) -> Option<Chain> {
        let (graph, stored) = (self.graph, self.address(stores[0])?);
        if !stores
            .iter()
            .all(|&store| self.address(store).as_ref() == Some(&stored))
        {
            return None;
        }
        let (access, base, mut index) = stored;
        if let Index::Moving(linear) = &mut index {
            let step = graph.constant_bits(self.counted?.step)? as i32;
            let slope = linear.scale.checked_mul(step).filter(|&slope| slope != 0)?;
            let is_whole = linear.stride.is_none() && access.scale == access.width.bytes();
            (is_whole && self.always_passes(&stores)).then_some(())?;
            linear.constant = linear.constant.wrapping_sub(slope);
        }
        let wanted = Some((access, base, index.clone()));
        let is_load = |&temp: &Temp| graph[temp].ty != Type::Void && self.address(temp) == wanted;
        let mut loads: Vec<_> = self.nest.work(graph, self.id).filter(is_load).collect();
        let safety = |&load: &Temp| match graph[load].proof {
            Some(proof) if !self.nest.is_invariant(proof, self.id) => {
                self.holds_for_every_trip(proof).then_some(true)
            }
            _ => Some(false),
        };
        let (first, needs_a_trip) =
            (loads.iter().enumerate()).find_map(|(place, load)| Some((place, safety(load)?)))?;
        loads.swap(0, first);
        let needs_a_trip = needs_a_trip || matches!(index, Index::Moving(_));
        if let Some(counted) = self.counted.filter(|_| needs_a_trip) {
            let is_after_test = |load: Temp| {
                self.nest.homes[load]
                    .is_some_and(|home| self.nest.dominators.dominates(counted.body, home))
            };
            is_after_test(loads[0]).then_some(())?;
            loads.retain(|&load| is_after_test(load));
        }
        Some(Chain {
            loads,
            stores,
            index,
            needs_a_trip,
        })
    }

    /// Whether a proof rests on nothing in the loop but its test.
    fn holds_for_every_trip(&self, proof: Temp) -> bool {
        let is_guard = |temp: &Temp| matches!(self.graph[*temp].op, Op::Guard { .. });
        self.counted.is_some_and(
            |CountedLoop {
                 header, test, body, ..
             }| {
                let mut before = self.graph[header].body.iter().chain(&self.graph[body].body);
                test == header
                    && !is_guard(&proof)
                    && before.find(|temp| is_guard(temp) || **temp == proof) == Some(&proof)
                    && self.nest.homes[proof] == Some(body)
            },
        )
    }

    /// Whether every way round the loop passes one of these.
    fn always_passes(&self, stores: &[Temp]) -> bool {
        let header = self.nest.loops.all[self.id].header;
        let mut seen: FxHashSet<Block> = stores
            .iter()
            .filter_map(|&store| self.nest.homes[store])
            .collect();
        let mut pending: Vec<_> = seen.insert(header).then_some(header).into_iter().collect();
        while let Some(block) = pending.pop() {
            for next in self.graph.successors(block) {
                if next == header {
                    return false;
                }
                pending.extend(
                    (self.nest.loops.contains(self.id, next) && seen.insert(next)).then_some(next),
                );
            }
        }
        true
    }
}

/// The builder stands in the preheader, and is left in the new one.
fn carry(
    builder: &mut Builder,
    nest: &Nest,
    (id, counted, state): (LoopId, Option<CountedLoop>, StateId),
    chain: &Chain,
    substitution: &mut Substitution,
) {
    let (header, model) = (nest.loops.all[id].header, builder.graph[chain.loads[0]]);
    let var = builder.graph.new_var(model.ty);
    let (before, after) = (builder.block, builder.graph.new_block());
    builder.graph.move_exit(before, after);
    let mut ends = Vec::new();
    let mut runs = Some(before);
    if let Some(counted) = counted.filter(|_| chain.needs_a_trip) {
        let tested = builder.binary_with(BinaryOp::Add, counted.start, counted.offset);
        let ways = builder.branch(
            Condition::compare(tested, counted.cond, counted.limit),
            0.99,
        );
        runs = ways[0];
        ends.extend(ways[1].map(|skips| (skips, builder.graph.constant(model.ty, 0))));
    }
    if let Some(runs) = runs {
        builder.block = runs;
        let index = match (&chain.index, counted) {
            (Index::Moving(linear), Some(counted)) => builder.linear_at(linear, counted.start),
            _ => model.args[1],
        };
        let here = builder.op(Op::Anchor, Type::Proof, &[]);
        ends.push((
            runs,
            builder.proven(model.op, model.ty, &[model.args[0], index], here),
        ));
    }
    for &(block, value) in &ends {
        builder
            .graph
            .append_stvar(block, var, value, model.position);
        builder.graph.jump(block, after, model.position);
    }
    builder.resume(after);
    builder.stateful(Op::LoopEntry, Type::Void, &[], state);

    let graph = &mut *builder.graph;
    let new_load = |graph: &mut Graph| {
        graph
            .insts
            .push(graph.inst(Op::LdVar(var), model.ty, &[], model.position))
    };
    let at_head = matches!(chain.index, Index::Moving(_)).then(|| new_load(graph));
    at_head.inspect(|&load| graph[header].body.insert(0, load));
    for &load in &chain.loads {
        let (home, value) = (
            nest.homes[load].unwrap_or(header),
            at_head.unwrap_or_else(|| new_load(graph)),
        );
        let body = std::mem::take(&mut graph[home].body).into_iter();
        let replace = |temp| {
            if temp == load {
                at_head.is_none().then_some(value)
            } else {
                Some(temp)
            }
        };
        graph[home].body = body.filter_map(replace).collect();
        substitution.insert(load, value);
    }
    builder.folds = false;
    for &store in &chain.stores {
        let (home, inst) = (nest.homes[store].unwrap_or(header), builder.graph[store]);
        let place = builder.graph[home]
            .body
            .iter()
            .position(|&temp| temp == store);
        let rest = builder.graph[home].body.split_off(place.unwrap_or(0));
        builder.block = home;
        let value = inst.op.access().map_or(inst.args[2], |access| {
            builder.narrow(access.width, inst.args[2])
        });
        builder.graph.append_stvar(home, var, value, inst.position);
        builder.graph[home].body.extend(rest);
    }
    (builder.folds, builder.block) = (true, after);
}
