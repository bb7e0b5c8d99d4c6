//! Where paths meet: merges, loop heads, and the vars that carry values across them.

use super::method::Translator;
use super::type_of;
use crate::ir::{Block, Id, Op, Resume, Temp, Type, Var};

/// The contents of a frame.
#[derive(Clone, Default)]
pub(super) struct Slots {
    /// The locals, and then the stack.
    pub values: Vec<Temp>,
    /// With `keep_locals`, the var that holds each local as well. Otherwise empty.
    pub homes: Vec<Option<Var>>,
}

/// An open block that is on its way to a bytecode block.
pub(super) struct Arrival {
    pub block: Block,
    pub slots: Slots,
}

/// A block at which a cycle closes.
pub(super) struct Head {
    block: Block,
    /// The slots that each incoming edge must store, with their vars.
    vars: Vec<(usize, Var)>,
}

impl Translator<'_, '_, '_> {
    /// The var for a slot that holds a `ty` at `bci`.
    fn var_for(&mut self, slot: usize, ty: Type, bci: u32) -> Var {
        let names = self.names.get_or_insert_with(|| {
            let mut names = self.body.code.local_variables(&self.body.pool);
            names.sort_by_key(|local| (local.slot, local.range.start));
            names
        });
        let after =
            names.partition_point(|local| (local.slot.into(), local.range.start) <= (slot, bci));
        let is_in_scope = |&index: &usize| {
            usize::from(names[index].slot) == slot && bci <= names[index].range.end
        };
        let name = after.checked_sub(1).filter(is_in_scope);
        let graph = &mut *self.b.graph;
        *self.vars.entry((slot, ty, name)).or_insert_with(|| {
            let var = graph.new_var(ty);
            if let Some(name) = name {
                graph.name_var(var, &names[name].name.to_string());
            }
            var
        })
    }

    pub fn local(&mut self, slot: usize) -> Temp {
        match self.slots.homes.get(slot) {
            Some(&Some(var)) => self
                .b
                .graph
                .append_ldvar(self.b.block, var, self.b.position),
            _ => self.slots.values[slot],
        }
    }

    pub fn set_local(&mut self, slot: usize, value: Temp) {
        self.slots.values[slot] = value;
        if self.settings.keeps_locals {
            let var = self.var_for(slot, self.b.graph[value].ty, self.next_bci);
            self.b
                .graph
                .append_stvar(self.b.block, var, value, self.b.position);
            self.slots.homes[slot] = Some(var);
        }
    }

    /// Clears the locals that are dead on entry to a bytecode block.
    pub fn forget_dead(&mut self, target: usize) {
        let locals = self.locals();
        let mut live = self.body.flow.blocks[target].live_locals().peekable();
        for (slot, value) in self.slots.values[..locals].iter_mut().enumerate() {
            let mut is_live = false;
            while live
                .next_if(|&(local, _)| usize::from(local) == slot)
                .is_some()
            {
                is_live = true;
            }
            if !is_live {
                *value = self.b.graph.dead();
            }
        }
    }

    /// Sends the current block, with the current slots, to the bytecode at `bci`.
    pub fn go_to(&mut self, bci: u32) -> Option<()> {
        let target = self.body.block_at(self.current, bci);
        if !self
            .body
            .outline
            .order
            .is_retreating(Block::new(self.current), Block::new(target))
        {
            self.arrive(target);
        } else if let Some(head) = self.heads.remove(&target) {
            let slots = std::mem::take(&mut self.slots);
            self.enter_head(&head, self.b.block, &slots);
            self.heads.insert(target, head);
        }
        // With no head, nothing enters the loop, so nothing gets here.
        None
    }

    /// As [`Translator::go_to`] from `block`, keeping the current slots for other edges.
    pub fn fork_to(&mut self, block: Block, bci: u32) {
        let slots = self.slots.clone();
        self.b.block = block;
        self.go_to(bci);
        self.slots = slots;
    }

    pub fn arrive(&mut self, target: usize) {
        self.forget_dead(target);
        let slots = std::mem::take(&mut self.slots);
        self.arrivals[target].push(Arrival {
            block: self.b.block,
            slots,
        });
    }

    fn enter_head(&mut self, head: &Head, from: Block, slots: &Slots) {
        for &(slot, var) in &head.vars {
            if slots.homes.get(slot) != Some(&Some(var)) {
                self.b
                    .graph
                    .append_stvar(from, var, slots.values[slot], self.b.position);
            }
        }
        self.b.graph.jump(from, head.block, self.b.position);
    }

    /// Starts the current bytecode block, unless nothing reaches it.
    pub fn open_block(&mut self) -> Option<()> {
        let outline = &self.body.outline;
        let arrivals = std::mem::take(&mut self.arrivals[self.current]);
        if !outline.heads[self.current] {
            return self.merge(arrivals);
        }
        let head = match outline.loops.headed_by(Block::new(self.current)) {
            Some(id) => {
                self.merge(arrivals)?;
                self.open_loop(id)
            }
            None => self.open_side_door(&arrivals),
        };
        for &(slot, var) in &head.vars {
            self.slots.values[slot] = self.b.graph.append_ldvar(head.block, var, self.b.position);
            if let Some(home) = self.slots.homes.get_mut(slot) {
                *home = Some(var);
            }
        }
        self.b.block = head.block;
        self.heads.insert(self.current, head);
        self.poll(
            self.b
                .vm
                .counters(self.body.method)
                .map(|counters| counters.back_edges),
        );
        Some(())
    }

    /// The slots that hold something at the start of the current block, with their types.
    fn live_slots(&self) -> Vec<(usize, Type)> {
        let block = &self.body.flow.blocks[self.current];
        let locals = block
            .live_locals()
            .map(|(local, kind)| (local.into(), kind));
        let stack = (self.locals()..).zip(block.stack.iter().flatten());
        let stack = stack.filter_map(|(slot, kind)| Some((slot, (*kind)?)));
        locals
            .chain(stack)
            .map(|(slot, kind)| (slot, type_of(kind)))
            .collect()
    }

    fn new_head(&mut self, slots: Vec<(usize, Type)>, dominator: Block) -> Head {
        let vars = slots
            .into_iter()
            .map(|(slot, ty)| (slot, self.var_for(slot, ty, self.bci)));
        let vars = vars.collect();
        let block = self.b.graph.new_block();
        self.b.tree.add(block, Some(dominator));
        Head { block, vars }
    }

    fn open_loop(&mut self, id: usize) -> Head {
        if !self.settings.profiles && !self.settings.keeps_locals {
            let state = self.state_at(self.bci, Resume::Reexecute);
            self.b.stateful(Op::LoopEntry, Type::Void, &[], state);
        }
        let written = &self.body.outline.written[id];
        let mut slots = self.live_slots();
        slots.retain(|&(slot, _)| slot >= self.locals() || written[slot]);
        let head = self.new_head(slots, self.b.block);
        let slots = std::mem::take(&mut self.slots);
        self.enter_head(&head, self.b.block, &slots);
        self.slots = slots;
        head
    }

    /// Starts a block of a cycle that has other ways in. Those may not be known yet, so it is
    /// always translated, and assumes nothing about its slots.
    fn open_side_door(&mut self, arrivals: &[Arrival]) -> Head {
        let head = self.new_head(self.live_slots(), self.start);
        for arrival in arrivals {
            self.enter_head(&head, arrival.block, &arrival.slots);
        }
        let stack = self.body.flow.blocks[self.current]
            .stack
            .as_ref()
            .map_or(0, Vec::len);
        self.slots = Slots {
            values: vec![self.b.graph.dead(); self.locals() + stack],
            homes: vec![
                None;
                if self.settings.keeps_locals {
                    self.locals()
                } else {
                    0
                }
            ],
        };
        head
    }

    /// Continues after all of `arrivals`, unless there are none.
    pub fn merge(&mut self, mut arrivals: Vec<Arrival>) -> Option<()> {
        if arrivals.len() <= 1 {
            Arrival {
                block: self.b.block,
                slots: self.slots,
            } = arrivals.pop()?;
            return Some(());
        }
        let blocks: Vec<_> = arrivals.iter().map(|arrival| arrival.block).collect();
        self.b.join(&blocks);
        self.slots = arrivals[0].slots.clone();
        let mut values = Vec::with_capacity(arrivals.len());
        for slot in 0..self.slots.values.len() {
            let (first, home) = (
                self.slots.values[slot],
                self.slots.homes.get(slot).copied().flatten(),
            );
            let is_at_home = arrivals
                .iter()
                .all(|other| other.slots.homes.get(slot).copied().flatten() == home);
            if is_at_home
                && arrivals
                    .iter()
                    .all(|other| other.slots.values[slot] == first)
            {
                continue;
            }
            values.clear();
            values.extend(
                arrivals
                    .iter()
                    .map(|other| (other.block, other.slots.values[slot])),
            );
            let ty = self.b.graph[first].ty;
            self.slots.values[slot] = match home.filter(|_| is_at_home) {
                _ if !ty.is_value()
                    || values.iter().any(|other| self.b.graph[other.1].ty != ty) =>
                {
                    self.b.graph.dead()
                }
                Some(var) => self.b.merge_through(var, &[]),
                None => {
                    let var = self.var_for(slot, ty, self.bci);
                    if let Some(home) = self.slots.homes.get_mut(slot) {
                        *home = Some(var);
                    }
                    self.b.merge_through(var, &values)
                }
            };
        }
        Some(())
    }
}
