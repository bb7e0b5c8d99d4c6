//! Cloning regions of blocks: the one helper behind peeling, unswitching, unrolling and threading.
//!
//! First [`Graph::seal`] makes each region's temps private to it, by passing those that are used
//! outside through fresh vars. Then [`Graph::clone_region`] can copy it any number of times, and
//! edges can be moved at will. Both write plain vars, and `fixupvars` does the rest.

use rustc_hash::FxHashMap;

use super::{Block, Form, Graph, Inst, Op, State, StateId, Table, Temp, Type, Var};
use crate::analysis::homes;

/// The copy of each block of a region.
pub type Copies = FxHashMap<Block, Block>;

/// Rewrites instructions and their states under a mapping of temps.
#[derive(Default)]
struct Mapper {
    temps: FxHashMap<Temp, Temp>,
    states: FxHashMap<StateId, StateId>,
}

impl Mapper {
    fn list<'a>(&self, graph: &Graph<'a>, temps: &'a [Temp]) -> &'a [Temp] {
        match temps.iter().any(|temp| self.temps.contains_key(temp)) {
            true => graph.collect(
                temps
                    .iter()
                    .map(|temp| *self.temps.get(temp).unwrap_or(temp)),
            ),
            false => temps,
        }
    }

    /// A state with mapped values, which shares the links that stay the same.
    fn state(&mut self, graph: &mut Graph, state: StateId) -> StateId {
        let chain = std::iter::successors(Some(state), |&id| graph[id].next);
        let fresh: Vec<_> = chain
            .take_while(|id| !self.states.contains_key(id))
            .collect();
        for &id in fresh.iter().rev() {
            let old = graph[id];
            let new = State {
                values: self.list(graph, old.values),
                next: old.next.map(|next| self.states[&next]),
                ..old
            };
            self.states.insert(
                id,
                if new == old {
                    id
                } else {
                    graph.states.push(new)
                },
            );
        }
        self.states[&state]
    }

    fn copy(&mut self, graph: &mut Graph, temps: &[Temp], block: Block) {
        for &temp in temps {
            let mut inst = self.inst(graph, graph[temp]);
            if let Op::LdVar(var) | Op::StVar(var) = &mut inst.op {
                *var = graph.base(*var);
            }
            self.temps.insert(temp, graph.append(block, inst));
        }
    }

    fn inst<'a>(&mut self, graph: &mut Graph<'a>, inst: Inst<'a>) -> Inst<'a> {
        Inst {
            args: self.list(graph, inst.args),
            proof: inst
                .proof
                .map(|proof| *self.temps.get(&proof).unwrap_or(&proof)),
            state: inst.state.map(|state| self.state(graph, state)),
            ..inst
        }
    }
}

impl Graph<'_> {
    /// Whether a region keeps each `try` together with both its successors, as cloning needs.
    pub fn can_clone(&self, region: &[Block], contains: impl Fn(Block) -> bool) -> bool {
        let mut tries = region
            .iter()
            .filter(|&&block| self[self[block].exit].op == Op::Try);
        tries.all(|&block| self.successors(block).all(&contains))
    }

    /// Makes sure that no temp of one of these disjoint regions is used outside it.
    pub fn seal<'r>(&mut self, regions: impl IntoIterator<Item = &'r [Block]>) {
        let mut region_of = self.blocks.side(None);
        for (number, region) in regions.into_iter().enumerate() {
            region
                .iter()
                .for_each(|&block| region_of[block] = Some(number));
        }
        let homes = homes(self);
        let mut vars: Table<Temp, Option<Var>> = self.insts.side(None);
        let mut seen_in = self.states.side(None);
        for block in self.order.clone() {
            let is_foreign = |temp: Temp| {
                homes[temp]
                    .and_then(|home| region_of[home])
                    .is_some_and(|region| Some(region) != region_of[block])
            };
            let mut mapper = Mapper::default();
            let (body, exit) = (std::mem::take(&mut self[block].body), self[block].exit);
            for temp in body.into_iter().chain([exit]) {
                let inst = self[temp];
                let mut foreign: Vec<_> = inst
                    .args
                    .iter()
                    .copied()
                    .chain(inst.proof)
                    .filter(|&used| is_foreign(used))
                    .collect();
                let mut link = inst.state;
                while let Some(id) = link.filter(|&id| seen_in[id].replace(block) != Some(block)) {
                    foreign.extend(self[id].values.iter().filter(|&&used| is_foreign(used)));
                    link = self[id].next;
                }
                for used in foreign {
                    mapper
                        .temps
                        .entry(used)
                        .or_insert_with(|| match self[used].ty {
                            Type::Proof => self.append(
                                block,
                                self.inst(Op::Anchor, Type::Proof, &[], inst.position),
                            ),
                            ty => {
                                let var = *vars[used].get_or_insert_with(|| self.new_var(ty));
                                self.append_ldvar(block, var, inst.position)
                            }
                        });
                }
                if !mapper.temps.is_empty() {
                    self[temp] = mapper.inst(self, inst);
                }
                self[block].body.extend((temp != exit).then_some(temp));
            }
        }
        for (temp, &var) in vars.iter() {
            if let (Some(var), Some(home)) = (var, homes[temp]) {
                self.store_on_leaving(home, temp, var);
            }
        }
        if self.form == Form::Ssa {
            self.form = Form::Mixed;
        }
    }

    /// Stores a temp of `block` as late as every successor that may use it still sees the store.
    fn store_on_leaving(&mut self, block: Block, temp: Temp, var: Var) {
        let store =
            self.insts
                .push(self.inst(Op::StVar(var), Type::Void, &[temp], self[temp].position));
        let (data, throws) = (&self[block], self[self[block].exit].op == Op::Try);
        let (block, place) = match throws && data.body.last() == Some(&temp) {
            true => (data.succs[0].to, 0),
            false => (block, data.body.len() - usize::from(throws)),
        };
        self[block].body.insert(place, store);
    }

    /// Copies a sealed region, whose blocks are given in reverse postorder. Edges inside it lead to
    /// the copies, edges out of it lead where they did, and none leads into the copy yet.
    pub fn clone_region(&mut self, region: &[Block]) -> Copies {
        let copies: Copies = region
            .iter()
            .map(|&block| (block, self.new_block()))
            .collect();
        let mut mapper = Mapper::default();
        for block in region {
            let (copy, data) = (copies[block], self[*block].clone());
            // The copy has no phis, so `fixupvars` must convert their vars again. A plain use in
            // the copy tells it so, and unlike a mark on the phi it outlasts any moving of edges.
            for phi in &data.phis {
                let var = self.base(phi.dest);
                let is_touched = |&temp: &Temp| matches!(self[temp].op, Op::LdVar(own) | Op::StVar(own) if self.base(own) == var);
                if !data.body.iter().any(is_touched) {
                    self.append_ldvar(copy, var, self[data.exit].position);
                }
            }
            mapper.copy(self, &data.body, copy);
            let exit = mapper.inst(self, self[data.exit]);
            self.set_exit(copy, exit);
            for edge in data.succs {
                self.add_edge(
                    copy,
                    *copies.get(&edge.to).unwrap_or(&edge.to),
                    edge.probability,
                );
            }
        }
        copies
    }

    /// Makes these instructions, and no others, use `new` in place of the temps that `is_old` picks.
    pub fn replace_uses(&mut self, users: &[Temp], is_old: impl Fn(Temp) -> bool, new: Temp) {
        let mut mapper = Mapper::default();
        for &user in users {
            self.for_each_use(user, |used| {
                mapper.temps.extend(is_old(used).then_some((used, new)))
            });
        }
        for &user in users {
            self[user] = mapper.inst(self, self[user]);
        }
    }

    /// Appends copies of instructions to a block.
    pub fn clone_insts(&mut self, temps: &[Temp], block: Block) {
        Mapper::default().copy(self, temps, block);
    }

    /// Points all edges into `old` from the blocks that `is_moved` picks at `new`.
    pub fn redirect_all(&mut self, old: Block, new: Block, is_moved: impl Fn(Block) -> bool) {
        for pred in self[old]
            .preds
            .clone()
            .into_iter()
            .filter(|&pred| is_moved(pred))
        {
            self.redirect(pred, old, new);
        }
    }
}
