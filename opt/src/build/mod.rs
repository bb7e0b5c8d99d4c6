//! The builder, through which the translator and the passes emit code. It is the one simplifier:
//! it folds and numbers each instruction as it is emitted, with what dominating checks have shown.
//!
//! Blocks must be entered in an order in which each follows its forward predecessors.

mod conditions;
mod fold;
mod knowledge;
mod range;
mod replay;
mod types;

use rustc_hash::FxHashMap;

pub use conditions::{Condition, Verdict};
pub use range::Range;
pub use replay::{Replay, Rewriter};
pub use types::RefFact;

use crate::analysis::DominatorTree;
use crate::ir::{
    Access, Alias, BinaryOp, Block, Graph, Inst, Op, Position, Reason, StateId, Table, Temp, Type,
    UnaryOp, Var, Width,
};
use crate::vm::{ClassId, Constant, FieldId, Vm};

/// What is known of a value wherever it is used.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Fact {
    Range(Range),
    Ref(RefFact),
}

pub struct Builder<'b, 'a> {
    pub graph: &'b mut Graph<'a>,
    pub vm: &'b dyn Vm,
    /// Where instructions go.
    pub block: Block,
    /// The position that they get.
    pub position: Position,
    /// Dominators of the blocks so far. It may understate them, in irreducible regions.
    pub tree: DominatorTree,
    /// Whether to fold and number at all.
    pub folds: bool,
    numbers: FxHashMap<(Op, Type, [Temp; 4]), (Temp, Block)>,
    knowledge: knowledge::Knowledge,
    /// What holds of merged values, each with the block of its merge.
    facts: Table<Temp, Option<(Fact, Block)>>,
    /// The latest cast of each reference.
    casts: Table<Temp, Option<(Temp, Block)>>,
}

impl<'b, 'a> Builder<'b, 'a> {
    /// A builder at the end of the entry block.
    pub fn new(graph: &'b mut Graph<'a>, vm: &'b dyn Vm) -> Self {
        let mut tree = DominatorTree::default();
        tree.add(graph.entry(), None);
        let expected = 16 + graph.insts.len() / 4;
        Builder {
            block: graph.entry(),
            position: graph.start(),
            graph,
            vm,
            tree,
            folds: true,
            numbers: FxHashMap::with_capacity_and_hasher(expected, Default::default()),
            knowledge: knowledge::Knowledge::with_capacity(expected),
            facts: Table::default(),
            casts: Table::default(),
        }
    }

    /// Moves to the end of a block that it has not seen, knowing nothing of the way there.
    pub fn resume(&mut self, block: Block) {
        let entry = self.graph.entry();
        self.tree
            .add(block, Some(entry).filter(|&entry| entry != block));
        (self.block, self.position) = (block, self.graph.exit_position(block));
    }

    /// Whether all that happened in `block` has happened by now.
    pub fn is_after(&self, block: Block) -> bool {
        // In an irreducible graph, a replay may skip a dead block and enter one that it dominated.
        self.tree.contains(block) && self.tree.dominates(block, self.block)
    }

    /// Emits an instruction, and returns the temp that has its value.
    pub fn emit(&mut self, inst: Inst<'a>) -> Temp {
        self.emit_as(None, inst)
    }

    /// As [`Builder::emit`], under the id `reused` if the instruction is needed.
    pub fn emit_as(&mut self, reused: Option<Temp>, mut inst: Inst<'a>) -> Temp {
        if !self.folds {
            return self.place(reused, inst);
        }
        if let Some(value) = self.fold(&mut inst) {
            return value;
        }
        if !inst.op.is_pure() || inst.args.len() > 4 {
            return self.place(reused, inst);
        }
        let mut operands = [self.graph.dead(); 4];
        operands[..inst.args.len()].copy_from_slice(inst.args);
        if matches!(inst.op, Op::Length | Op::ClassOf) {
            operands[0] = self.graph.uncast(operands[0]);
        }
        let key = (inst.op, inst.ty, operands);
        if let Some(&(equal, _)) = self
            .numbers
            .get(&key)
            .filter(|known| self.is_after(known.1))
        {
            return equal;
        }
        let temp = self.place(reused, inst);
        self.numbers.insert(key, (temp, self.block));
        if let Op::Cast { .. } = inst.op {
            *self.casts.entry(self.graph.uncast(temp)) = Some((temp, self.block));
        }
        temp
    }

    fn place(&mut self, reused: Option<Temp>, inst: Inst<'a>) -> Temp {
        let Some(temp) = reused else {
            return self.graph.append(self.block, inst);
        };
        self.graph[temp] = inst;
        self.graph[self.block].body.push(temp);
        temp
    }

    pub fn inst(&self, op: Op, ty: Type, args: &[Temp]) -> Inst<'a> {
        self.graph.inst(op, ty, args, self.position)
    }

    pub fn op(&mut self, op: Op, ty: Type, args: &[Temp]) -> Temp {
        self.emit(self.inst(op, ty, args))
    }

    /// Emits an instruction that `proof` makes safe. The dead temp stands for no proof.
    pub fn proven(&mut self, op: Op, ty: Type, args: &[Temp], proof: Temp) -> Temp {
        let proof = Some(proof).filter(|&proof| proof != self.graph.dead());
        self.emit(Inst {
            proof,
            ..self.inst(op, ty, args)
        })
    }

    /// `object` as an instance of `class`, which `proof` shows it to be.
    pub fn cast(&mut self, object: Temp, class: ClassId, proof: Temp) -> Temp {
        let exact = false;
        self.proven(Op::Cast { class, exact }, Type::Ref, &[object], proof)
    }

    pub fn stateful(&mut self, op: Op, ty: Type, args: &[Temp], state: StateId) -> Temp {
        self.emit(Inst {
            state: Some(state),
            ..self.inst(op, ty, args)
        })
    }

    pub fn unary(&mut self, op: UnaryOp, a: Temp) -> Temp {
        use UnaryOp::{BitCount, LeadingZeros, TrailingZeros};
        let counts = matches!(op, LeadingZeros | TrailingZeros | BitCount);
        self.op(
            Op::Unary(op),
            if counts { Type::Int } else { self.graph[a].ty },
            &[a],
        )
    }

    pub fn binary(&mut self, op: BinaryOp, a: Temp, b: Temp) -> Temp {
        self.op(Op::Binary(op), self.graph[a].ty, &[a, b])
    }

    /// `a op constant`
    pub fn binary_with(&mut self, op: BinaryOp, a: Temp, constant: i64) -> Temp {
        let ty = if op.is_shift() {
            Type::Int
        } else {
            self.graph[a].ty
        };
        let constant = self.graph.constant(ty, constant);
        self.binary(op, a, constant)
    }

    pub fn convert(&mut self, value: Temp, to: Type) -> Temp {
        if self.graph[value].ty == to {
            value
        } else {
            self.op(Op::Convert, to, &[value])
        }
    }

    /// What a load of `width` gives after `value` was stored.
    pub fn narrow(&mut self, width: Width, value: Temp) -> Temp {
        match width {
            Width::I8 => self.unary(UnaryOp::ToByte, value),
            Width::U8 => self.binary_with(BinaryOp::And, value, 0xff),
            Width::I16 => self.unary(UnaryOp::ToShort, value),
            Width::U16 => self.unary(UnaryOp::ToChar, value),
            _ => value,
        }
    }

    pub fn constant(&mut self, constant: Constant) -> Temp {
        match constant {
            Constant::Bits(ty, bits) => self.graph.constant(ty, bits),
            Constant::Object(object) => self.graph.object(object),
        }
    }

    /// How a field is reached. The offset of a static one is its address.
    pub fn field_access(&self, field: FieldId) -> Access {
        let info = self.vm.field(field);
        Access {
            width: info.width,
            scale: 1,
            volatile: info.is_volatile,
            offset: info.offset,
            alias: Alias::Field(field),
        }
    }

    /// How the elements of an array are reached.
    pub fn element_access(&self, width: Width) -> Access {
        Access {
            width,
            scale: width.bytes(),
            volatile: false,
            offset: self.vm.layout().array_elements,
            alias: Alias::Element(if width == Width::U8 { Width::I8 } else { width }),
        }
    }

    pub fn store(&mut self, access: Access, address: [Temp; 2], value: Temp, proof: Temp) {
        let op = Op::Store {
            access,
            mark: access.width == Width::Ref,
        };
        self.proven(op, Type::Void, &[address[0], address[1], value], proof);
    }

    /// Emits an instruction that all the checks so far make safe.
    pub fn in_place(&mut self, op: Op, ty: Type, args: &[Temp]) -> Temp {
        let here = self.op(Op::Anchor, Type::Proof, &[]);
        self.proven(op, ty, args, here)
    }

    /// Loads the element at the sum of two indices, which the checks so far have shown to exist.
    pub fn load_from(&mut self, width: Width, array: Temp, [start, offset]: [Temp; 2]) -> Temp {
        let index = self.binary(BinaryOp::Add, start, offset);
        self.in_place(
            Op::Load(self.element_access(width)),
            width.ty(),
            &[array, index],
        )
    }

    /// Stores an element, likewise.
    pub fn store_to(&mut self, width: Width, array: Temp, [start, offset]: [Temp; 2], value: Temp) {
        let (index, here) = (
            self.binary(BinaryOp::Add, start, offset),
            self.op(Op::Anchor, Type::Proof, &[]),
        );
        self.store(self.element_access(width), [array, index], value, here);
    }

    /// Ends the block with an exit that has no successors.
    pub fn end(&mut self, op: Op, args: &[Temp], state: Option<StateId>) {
        let exit = Inst {
            state,
            ..self.inst(op, Type::Void, args)
        };
        self.graph.set_exit(self.block, exit);
    }

    pub fn deoptimize(&mut self, reason: Reason, state: StateId) {
        self.end(Op::Deoptimize(reason), &[], Some(state));
    }

    /// Adds a new block as the next successor of this one.
    pub fn successor(&mut self, probability: f32) -> Block {
        let block = self.graph.new_block();
        self.graph.connect(self.block, block, probability);
        self.tree.add(block, Some(self.block));
        block
    }

    /// Gives the instruction just emitted a landing block, which is returned with its exception.
    pub fn land(&mut self) -> (Block, Temp) {
        const THROWS: f32 = 1.0 / 8192.0;
        self.end(Op::Try, &[], None);
        let normal = self.successor(1.0 - THROWS);
        self.block = self.successor(THROWS);
        let landing = (self.block, self.op(Op::Caught, Type::Ref, &[]));
        self.block = normal;
        landing
    }

    /// Continues in a block to which all of `open`, which have no exits yet, lead.
    pub fn join(&mut self, open: &[Block]) {
        if let &[only] = open {
            self.block = only;
            return;
        }
        self.block = self.graph.new_block();
        self.tree
            .add(self.block, self.tree.common_of(open.iter().copied()));
        for &from in open {
            self.graph.jump(from, self.block, self.position);
        }
    }

    /// As [`Builder::join`], merging one value from each block. `None` if there are no blocks.
    pub fn join_values(&mut self, open: &[(Block, Temp)]) -> Option<Temp> {
        let first = open.first()?.1;
        let blocks: Vec<_> = open.iter().map(|&(block, _)| block).collect();
        self.join(&blocks);
        if open.iter().all(|&(_, value)| value == first) {
            return Some(first);
        }
        let var = self.graph.new_var(self.graph[first].ty);
        Some(self.merge_through(var, open))
    }

    /// Stores each value to `var` in its block, and loads it here.
    pub fn merge_through(&mut self, var: Var, values: &[(Block, Temp)]) -> Temp {
        for &(block, value) in values {
            self.graph.append_stvar(block, var, value, self.position);
        }
        let merged = self.graph.append_ldvar(self.block, var, self.position);
        self.note_merge(merged, values);
        merged
    }

    /// Notes that `merged` is always one of these values, each as it is at the end of its block.
    pub fn note_merge(&mut self, merged: Temp, values: &[(Block, Temp)]) {
        let here = self.block;
        let mut fact = None;
        for &(block, value) in values {
            self.block = block;
            fact = match (self.graph[value].ty, fact) {
                (Type::Ref, Some(Fact::Ref(so_far))) => {
                    Some(Fact::Ref(self.ref_fact_here(value).union(so_far, self.vm)))
                }
                (Type::Ref, _) => Some(Fact::Ref(self.ref_fact_here(value))),
                (_, Some(Fact::Range(so_far))) => {
                    Some(Fact::Range(self.range(value).union(so_far)))
                }
                (Type::Int | Type::Long, _) => Some(Fact::Range(self.range(value))),
                _ => None,
            };
        }
        self.block = here;
        *self.facts.entry(merged) = fact.map(|fact| (fact, here));
    }

    fn note_range(&mut self, merged: Temp, range: Range) {
        *self.facts.entry(merged) = Some((Fact::Range(range), self.block));
    }

    fn noted(&self, temp: Temp) -> Option<Fact> {
        Some(self.facts.get(temp).copied()??.0)
    }
}
