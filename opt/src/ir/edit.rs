//! Changes to the control-flow graph that keep edges and phi inputs in step.

use super::{Block, Graph, Inst, Op, Position, StateId, Table, Temp, Type, Var, VarData};

impl<'a> Graph<'a> {
    /// The var of which `var` is a version, or `var` itself.
    pub fn base(&self, var: Var) -> Var {
        self[var].base.unwrap_or(var)
    }

    pub fn new_version(&mut self, base: Var) -> Var {
        self[base].number += 1;
        let version = VarData {
            base: Some(base),
            ..self[base]
        };
        self.vars.push(version)
    }

    /// Gives a var a name, keeping only the characters that IR text allows in one.
    pub fn name_var(&mut self, var: Var, name: &str) {
        let plain = |c: char| {
            if c.is_alphanumeric() || c == '$' {
                c
            } else {
                '_'
            }
        };
        let mut name: String = name.chars().map(plain).collect();
        if !name.starts_with(|c: char| c.is_alphabetic() || c == '$') {
            name.insert(0, '$');
        }
        self[var].name = Some(self.names.len() as u32);
        self.names.push(name);
    }

    /// Where a block's exit stands in the bytecode.
    pub fn exit_position(&self, block: Block) -> Position {
        self[self[block].exit].position
    }

    /// Replaces a block's exit. The caller sees to its edges.
    pub fn set_exit(&mut self, block: Block, inst: Inst<'a>) {
        let exit = self[block].exit;
        self[exit] = inst;
    }

    /// Ends a block that has no successors with a jump.
    pub fn jump(&mut self, from: Block, to: Block, position: Position) {
        self.set_exit(from, self.inst(Op::Jump, Type::Void, &[], position));
        self.add_edge(from, to, 1.0);
    }

    /// Adds an edge. The phis of `to` get inputs without a version, for `fixupvars` to settle.
    pub fn add_edge(&mut self, from: Block, to: Block, probability: f32) {
        self.connect(from, to, probability);
        self.extend_phis(to);
    }

    fn extend_phis(&mut self, block: Block) {
        for index in 0..self[block].phis.len() {
            let base = self.base(self[block].phis[index].dest);
            self[block].phis[index].inputs.push(base);
        }
    }

    /// Which predecessor of `to` the block `from` is.
    pub fn pred_index(&self, from: Block, to: Block) -> usize {
        let index = self[to].preds.iter().position(|&pred| pred == from);
        index.expect("the blocks are joined by an edge")
    }

    fn succ_index(&self, from: Block, to: Block) -> usize {
        let index = self.successors(from).position(|succ| succ == to);
        index.expect("the blocks are joined by an edge")
    }

    /// Makes the edge from `old` to `block` come from `new`, as far as `block` knows.
    pub fn rename_pred(&mut self, block: Block, old: Block, new: Block) {
        let place = self.pred_index(old, block);
        self[block].preds[place] = new;
    }

    /// Makes `to` forget its edge from `from`, with the phi inputs for it.
    pub fn remove_pred(&mut self, from: Block, to: Block) {
        let index = self.pred_index(from, to);
        let data = &mut self[to];
        data.preds.remove(index);
        for phi in &mut data.phis {
            phi.inputs.remove(index);
        }
    }

    /// Drops the predecessors that `keep` rejects, with their phi inputs, but not their edges.
    pub fn retain_preds(&mut self, block: Block, keep: impl Fn(Block) -> bool) -> bool {
        let data = &mut self[block];
        if data.preds.iter().all(|&pred| keep(pred)) {
            return false;
        }
        for phi in &mut data.phis {
            let mut preds = data.preds.iter();
            phi.inputs
                .retain(|_| preds.next().is_some_and(|&pred| keep(pred)));
        }
        data.preds.retain(|pred| keep(*pred));
        true
    }

    /// Removes all edges that leave a block.
    pub fn disconnect(&mut self, block: Block) {
        for edge in std::mem::take(&mut self[block].succs) {
            self.remove_pred(block, edge.to);
        }
    }

    /// Turns a block's exit into a jump to its successor number `kept`.
    pub fn keep_only_successor(&mut self, block: Block, kept: usize) {
        let mut edges = std::mem::take(&mut self[block].succs);
        let mut edge = edges.remove(kept);
        for dropped in edges {
            self.remove_pred(block, dropped.to);
        }
        edge.probability = 1.0;
        self[block].succs.push(edge);
        let jump = self.inst(Op::Jump, Type::Void, &[], self.exit_position(block));
        self.set_exit(block, jump);
    }

    /// Points the edge from `from` to `old` at `new`, which `from` does not lead to yet.
    pub fn redirect(&mut self, from: Block, old: Block, new: Block) {
        let index = self.succ_index(from, old);
        self.remove_pred(from, old);
        self[from].succs[index].to = new;
        self[new].preds.push(from);
        self.extend_phis(new);
    }

    /// Puts a new block on an edge.
    pub fn split_edge(&mut self, from: Block, to: Block) -> Block {
        self.split_edge_at(from, self.succ_index(from, to))
    }

    /// Puts a new block on the edge to successor number `index`.
    pub fn split_edge_at(&mut self, from: Block, index: usize) -> Block {
        let middle = self.new_block();
        let to = std::mem::replace(&mut self[from].succs[index].to, middle);
        let jump = self.inst(Op::Jump, Type::Void, &[], self.exit_position(from));
        self.set_exit(middle, jump);
        self[middle].preds.push(from);
        self[middle].succs.push(super::Edge {
            to,
            probability: 1.0,
        });
        self.rename_pred(to, from, middle);
        middle
    }

    /// Hands the exit and the edges of `from` to `to`, which has no edges, and takes its exit.
    pub fn move_exit(&mut self, from: Block, to: Block) {
        let edges = std::mem::take(&mut self[from].succs);
        for edge in &edges {
            self.rename_pred(edge.to, from, to);
        }
        self[to].succs = edges;
        let exit = self[from].exit;
        self[from].exit = std::mem::replace(&mut self[to].exit, exit);
    }

    pub fn append_ldvar(&mut self, block: Block, var: Var, position: Position) -> Temp {
        self.append(
            block,
            self.inst(Op::LdVar(var), self[var].ty, &[], position),
        )
    }

    pub fn append_stvar(&mut self, block: Block, var: Var, value: Temp, position: Position) {
        self.append(
            block,
            self.inst(Op::StVar(var), Type::Void, &[value], position),
        );
    }

    /// Calls `visit` with each temp that an instruction uses: operands, proof and frame state.
    pub fn for_each_use(&self, temp: Temp, visit: impl FnMut(Temp)) {
        self.visit_uses(temp, |_| true, visit);
    }

    /// As [`Graph::for_each_use`], without the state links that are already `seen`.
    pub fn for_each_new_use(
        &self,
        temp: Temp,
        seen: &mut Table<StateId, bool>,
        visit: impl FnMut(Temp),
    ) {
        self.visit_uses(temp, |id| !std::mem::replace(&mut seen[id], true), visit);
    }

    fn visit_uses(
        &self,
        temp: Temp,
        mut enters: impl FnMut(StateId) -> bool,
        mut visit: impl FnMut(Temp),
    ) {
        let inst = &self[temp];
        inst.args
            .iter()
            .copied()
            .chain(inst.proof)
            .for_each(&mut visit);
        let mut link = inst.state;
        while let Some(id) = link.filter(|&id| enters(id)) {
            self[id].values.iter().copied().for_each(&mut visit);
            link = self[id].next;
        }
    }

    /// Drops the instructions that `keep` rejects from every block. Says whether there were any.
    pub fn retain_insts(&mut self, mut keep: impl FnMut(Temp, &Inst<'a>) -> bool) -> bool {
        let mut changed = false;
        for &block in &self.order {
            let body = &mut self.blocks[block].body;
            let before = body.len();
            body.retain(|&temp| keep(temp, &self.insts[temp]));
            changed |= body.len() != before;
        }
        changed
    }

    /// Drops those of the instructions that `is_candidate` picks which nothing uses.
    pub fn remove_unused(&mut self, is_candidate: impl Fn(Temp, &Inst<'a>) -> bool) {
        let mut used = self.insts.side(false);
        let mut seen = self.states.side(false);
        for temp in self.block_ids().flat_map(|block| self.block_insts(block)) {
            self.for_each_new_use(temp, &mut seen, |operand| used[operand] = true);
        }
        self.retain_insts(|temp, inst| used[temp] || !is_candidate(temp, inst));
    }

    /// Drops the blocks that the entry does not lead to, and lists the rest in reverse postorder.
    /// Says whether there were any.
    pub fn remove_unreachable(&mut self) -> bool {
        if self.order.len() == 1 {
            return false;
        }
        let order = crate::analysis::Order::new(self);
        let changed = order.blocks.len() != self.order.len();
        for &block in order.blocks.iter().filter(|_| changed) {
            self.retain_preds(block, |pred| order.contains(pred));
        }
        self.order = order.blocks;
        changed
    }

    /// Whether some edge leads backwards in the list of blocks, as one of every cycle must.
    pub fn may_have_cycle(&self) -> bool {
        let mut is_passed = self.blocks.side(false);
        self.block_ids().any(|block| {
            is_passed[block] = true;
            self.successors(block).any(|to| is_passed[to])
        })
    }

    /// The reference under any casts.
    pub fn uncast(&self, mut temp: Temp) -> Temp {
        while let Op::Cast { .. } = self[temp].op {
            temp = self[temp].args[0];
        }
        temp
    }

    /// How many instructions and phis the live blocks hold.
    pub fn size(&self) -> usize {
        let size = |block: Block| self[block].phis.len() + self[block].body.len() + 1;
        self.block_ids().map(size).sum()
    }
}
