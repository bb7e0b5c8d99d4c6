//! `memopt`: forwards stored and loaded values to later loads, and removes needless stores and
//! card marks.
//!
//! What was seen at an address still holds if neither its slice nor the default has had a
//! [version](MemoryVersions) since, other than from stores that provably went elsewhere.

use rustc_hash::FxHashMap;

use crate::analysis::{MemoryVersions, Slices};
use crate::build::{Builder, Replay, Rewriter};
use crate::ir::{Access, Alias, BinaryOp, Block, Graph, Inst, Op, Temp};
use crate::text::operand;
use crate::{Action, Needs, Session, decide};

pub const MEMOPT: Action = Action::new(
    "memopt",
    "Simplifies, forwards values to loads, and removes needless stores and card marks",
    Needs::Any,
    run,
);

/// How many unrelated stores a load looks past.
const LOOK_BACK: usize = 24;

fn run(session: &mut Session) -> bool {
    let replay = Replay::new(session.graph, session.vm);
    let mut memory = Memory {
        versions: MemoryVersions::new(replay.builder.graph, &replay.loops),
        stores: Vec::new(),
        seen: FxHashMap::default(),
        births: FxHashMap::default(),
        young: None,
    };
    replay.run(&mut memory) | remove_overwritten(session)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Address {
    access: Access,
    base: Temp,
    index: Temp,
}

impl Address {
    /// The address of a plain load or store.
    fn of(graph: &Graph, inst: &Inst) -> Option<Address> {
        let (Op::Load(access) | Op::Store { access, .. }) = inst.op else {
            return None;
        };
        let is_plain =
            !access.volatile && matches!(access.alias, Alias::Field(_) | Alias::Element(_));
        is_plain.then(|| Address {
            access,
            base: graph.uncast(inst.args[0]),
            index: inst.args[1],
        })
    }

    fn is_apart_from(self, other: Address, builder: &Builder) -> bool {
        let graph = &*builder.graph;
        let is_new = |base: Temp| matches!(graph[base].op, Op::New(_) | Op::NewArray { .. });
        let is_older =
            |base: Temp| is_new(base) || matches!(graph[base].op, Op::Param(_) | Op::Object(_));
        let differ = |a, b| a != b && is_new(a) && is_older(b);
        let split = |index: Temp| match graph.constant_bits(index) {
            Some(constant) => (graph.dead(), constant),
            None => builder
                .with_constant(index, BinaryOp::Add)
                .unwrap_or((index, 0)),
        };
        let (mine, theirs) = (split(self.index), split(other.index));
        let is_whole_element =
            self.access == other.access && self.access.scale == self.access.width.bytes();
        self.access.alias != other.access.alias
            || differ(self.base, other.base)
            || differ(other.base, self.base)
            || is_whole_element && mine.0 == theirs.0 && mine.1 != theirs.1
    }
}

struct Memory {
    versions: MemoryVersions,
    /// For each version that one plain store made, its address and the version before.
    stores: Vec<Option<(Address, u32)>>,
    /// The value last seen at an address, its block, and the number of versions by then.
    seen: FxHashMap<Address, (Temp, Block, u32)>,
    /// The number of versions when each object was allocated.
    births: FxHashMap<Temp, u32>,
    /// The object that was allocated at the last safepoint of this block, which is still young.
    young: Option<Temp>,
}

impl Memory {
    fn now(&self) -> u32 {
        self.versions.count
    }

    fn is_unchanged(&self, address: Address, since: u32, builder: &Builder) -> bool {
        let Some(slice) = self.versions.slices.number(address.access.alias) else {
            return self.versions.current[Slices::DEFAULT] < since;
        };
        let before = |&version: &u32| {
            let (stored, before) = (*self.stores.get(version as usize)?)?;
            stored.is_apart_from(address, builder).then_some(before)
        };
        let mut history =
            std::iter::successors(Some(self.versions.current[slice]), before).take(LOOK_BACK);
        self.versions.current[Slices::DEFAULT] < since && history.any(|version| version < since)
    }

    /// What an address is known to hold, before narrowing.
    fn contents(&self, address: Address, builder: &mut Builder) -> Option<Temp> {
        let seen = self
            .seen
            .get(&address)
            .filter(|seen| builder.is_after(seen.1));
        if let Some(&(value, ..)) = seen.filter(|seen| self.is_unchanged(address, seen.2, builder))
        {
            return Some(value);
        }
        let is_zero = self.is_unchanged(address, *self.births.get(&address.base)?, builder);
        is_zero.then(|| builder.graph.constant(address.access.width.ty(), 0))
    }
}

impl<'a> Rewriter<'a> for Memory {
    fn enter(&mut self, replay: &mut Replay<'_, 'a>, block: Block) {
        self.versions
            .enter(replay.builder.graph, &replay.order, &replay.loops, block);
        self.young = None;
    }

    fn rewrite(
        &mut self,
        replay: &mut Replay<'_, 'a>,
        temp: Temp,
        mut inst: Inst<'a>,
    ) -> Option<Temp> {
        let builder = &mut replay.builder;
        let address = Address::of(builder.graph, &inst);
        let known = address.and_then(|address| self.contents(address, builder));
        match (inst.op, known) {
            (Op::Load(access), Some(value)) => {
                decide!(
                    builder,
                    inst.position,
                    "load forwarded",
                    "{temp} would read {}",
                    operand(builder.graph, value)
                );
                return Some(builder.narrow(access.width, value));
            }
            (Op::Store { .. }, Some(value)) if value == inst.args[2] => {
                decide!(
                    builder,
                    inst.position,
                    "store removed",
                    "the place already holds {}",
                    operand(builder.graph, value)
                );
                return Some(builder.graph.dead());
            }
            (Op::Store { access, mark: true }, _)
                if self.young == Some(builder.graph.uncast(inst.args[0])) =>
            {
                decide!(
                    builder,
                    inst.position,
                    "card mark removed",
                    "{} has just been allocated",
                    inst.args[0]
                );
                (inst.op, replay.changed) = (
                    Op::Store {
                        access,
                        mark: false,
                    },
                    true,
                );
            }
            _ => {}
        }
        let result = replay.keep(temp, inst)?;
        if let Some((_, before)) = self.versions.pass(inst.op) {
            self.stores.resize(self.now() as usize - 1, None);
            self.stores.push(address.map(|address| (address, before)));
        }
        if let Some(address) = address {
            let value = inst.args.get(2).copied().unwrap_or(result);
            self.seen
                .insert(address, (value, replay.builder.block, self.now()));
        }
        if matches!(inst.op, Op::New(_) | Op::NewArray { .. }) {
            self.births.insert(result, self.now());
        }
        if inst.op.may_throw() || matches!(inst.op, Op::Poll | Op::Tick(_)) {
            self.young = is_born_young(&replay.builder, &inst).then_some(result);
        }
        Some(result)
    }

    fn leave(&mut self, replay: &mut Replay<'_, 'a>, _: Block) {
        self.versions.leave(replay.builder.block);
    }
}

/// A long array may be allocated in the old generation.
fn is_born_young(builder: &Builder, inst: &Inst) -> bool {
    const SHORT: i64 = 64;
    match inst.op {
        Op::New(class) => !builder.vm.class(class).is_special,
        Op::NewArray { .. } => builder
            .graph
            .constant_bits(inst.args[0])
            .is_some_and(|length| length <= SHORT),
        _ => false,
    }
}

/// Removes each store that a later one in its block overwrites before anything can read it.
fn remove_overwritten(session: &mut Session) -> bool {
    let graph = &*session.graph;
    let mut is_overwritten = graph.insts.side(false);
    let mut later: Vec<Address> = Vec::new();
    for block in graph.block_ids() {
        later.clear();
        for &temp in graph[block].body.iter().rev() {
            let inst = &graph[temp];
            match (inst.op, Address::of(graph, inst)) {
                (Op::Store { .. }, Some(address)) if later.contains(&address) => {
                    decide!(
                        session,
                        inst.position,
                        "store removed",
                        "a later store overwrites it"
                    );
                    is_overwritten[temp] = true;
                }
                (Op::Store { .. }, Some(address)) => {
                    later.extend((later.len() < LOOK_BACK).then_some(address))
                }
                (_, Some(read)) => {
                    later.retain(|address| address.access.alias != read.access.alias)
                }
                (Op::LdVar(_) | Op::StVar(_) | Op::Anchor, _) => {}
                (op, _) if op.is_pure() => {}
                _ => later.clear(),
            }
        }
    }
    session.graph.retain_insts(|temp, _| !is_overwritten[temp])
}
