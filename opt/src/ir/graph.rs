//! The graph of one compilation: its tables, and the simplest ways to read and extend them.

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{
    Block, Frame, Id, Link, Op, Position, Scope, ScopeId, Shape, ShapeId, State, StateId, SwitchId,
    Table, Temp, Type, Var,
};
use crate::vm::{MethodId, ObjectId};

/// Holds the operand lists and frame-state values of one compilation.
pub type Arena = typed_arena::Arena<Temp>;

/// One instruction. Its operand list never changes, so a copy stays valid while the graph does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Inst<'a> {
    pub op: Op,
    /// The type of the result.
    pub ty: Type,
    pub args: &'a [Temp],
    /// The check that makes this instruction safe, above which it must not move.
    pub proof: Option<Temp>,
    pub state: Option<StateId>,
    pub position: Position,
}

/// A basic block. Two blocks are joined by at most one edge in each direction.
#[derive(Clone, Debug)]
pub struct BlockData {
    pub phis: Vec<Phi>,
    pub body: Vec<Temp>,
    pub exit: Temp,
    pub preds: SmallVec<[Block; 4]>,
    pub succs: SmallVec<[Edge; 2]>,
    /// Expected executions for each entry to the method. Set by `lower`.
    pub frequency: f32,
    /// How many natural loops hold it. Set by `lower`.
    pub loop_depth: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Edge {
    pub to: Block,
    /// The share of its block's executions that leave this way.
    pub probability: f32,
}

/// Merges versions of one var. Input *i* belongs to predecessor *i*.
#[derive(Clone, Debug, PartialEq)]
pub struct Phi {
    pub dest: Var,
    pub inputs: SmallVec<[Var; 4]>,
}

/// A var, or a version of one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct VarData {
    pub ty: Type,
    /// For a version, the var that it is a version of.
    pub base: Option<Var>,
    /// For a version, its number from 1. For a var, how many versions it has had.
    pub number: u32,
    /// Its name in the source, as an index into [`Graph::names`].
    pub name: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SwitchCase {
    pub key: i32,
    /// An index into the block's successors.
    pub successor: u32,
}

/// How far a graph is on its way through a pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Form {
    /// Vars have no versions.
    Plain,
    /// Vars have versions, and phis merge them.
    Ssa,
    /// SSA, except for vars that also occur without a version, which await `fixupvars`.
    Mixed,
    /// Plain, and ready for a back end.
    Lowered,
}

/// The IR of one method, with all that was inlined into it.
#[derive(Clone)]
pub struct Graph<'a> {
    arena: &'a Arena,
    pub form: Form,
    /// The types of the arguments, the receiver first.
    pub params: Vec<Type>,
    pub result: Type,
    /// For an on-stack entry, the loop head at which it starts.
    pub osr_bci: Option<u32>,
    /// The live blocks, the entry first. The entry has no predecessor.
    pub order: Vec<Block>,
    /// This and the next tables also hold entries that nothing uses any more.
    pub blocks: Table<Block, BlockData>,
    pub insts: Table<Temp, Inst<'a>>,
    pub vars: Table<Var, VarData>,
    pub states: Table<StateId, State<'a>>,
    /// The first is the compiled method.
    pub scopes: Table<ScopeId, Scope>,
    pub shapes: Table<ShapeId, Shape>,
    /// The cases of each switch, sorted by key.
    pub switches: Table<SwitchId, Vec<SwitchCase>>,
    pub names: Vec<String>,
    /// Constant arrays whose elements change only from zero.
    pub stable_arrays: Vec<ObjectId>,
    constants: FxHashMap<(Op, Type), Temp>,
}

impl<'a> Graph<'a> {
    /// A graph of `method` with only an entry block, which ends in `unreachable`.
    pub fn new(arena: &'a Arena, method: MethodId) -> Self {
        let mut graph = Graph {
            arena,
            form: Form::Plain,
            params: Vec::new(),
            result: Type::Void,
            osr_bci: None,
            order: Vec::new(),
            blocks: Table::default(),
            insts: Table::default(),
            vars: Table::default(),
            states: Table::default(),
            scopes: vec![Scope {
                method,
                caller: None,
            }]
            .into(),
            shapes: Table::default(),
            switches: Table::default(),
            names: Vec::new(),
            stable_arrays: Vec::new(),
            constants: FxHashMap::with_capacity_and_hasher(24, Default::default()),
        };
        graph.intern(Op::Dead, Type::Void);
        graph.new_block();
        graph
    }

    pub fn method(&self) -> MethodId {
        self.scopes[ScopeId::new(0)].method
    }

    /// The first bytecode of the compiled method.
    pub fn start(&self) -> Position {
        let scope = ScopeId::new(0);
        Position { scope, bci: 0 }
    }

    pub fn entry(&self) -> Block {
        self.order[0]
    }

    pub fn block_ids(&self) -> impl DoubleEndedIterator<Item = Block> {
        self.order.iter().copied()
    }

    pub fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> {
        self[block].succs.iter().map(|edge| edge.to)
    }

    /// A block's body, and then its exit.
    pub fn block_insts(&self, block: Block) -> impl DoubleEndedIterator<Item = Temp> {
        let data = &self[block];
        data.body.iter().copied().chain([data.exit])
    }

    /// The links of a frame state, in order.
    pub fn state_chain(&self, state: StateId) -> impl Iterator<Item = &State<'a>> {
        std::iter::successors(Some(&self[state]), |link| link.next.map(|next| &self[next]))
    }

    /// The frames of a state with their values, innermost first.
    pub fn frames(&self, state: StateId) -> impl Iterator<Item = (Frame, &'a [Temp])> {
        self.state_chain(state)
            .filter_map(|state| match state.link {
                Link::Frame(frame) => Some((frame, state.values)),
                _ => None,
            })
    }

    /// What an exception does at an instruction that has this state and no landing block. If the
    /// state is covered, the frame is deoptimized for [`Reason::Exception`](super::Reason), and the
    /// interpreter throws at the innermost position. If not, the frame is simply unwound.
    pub fn is_covered(&self, state: StateId) -> bool {
        self.frames(state)
            .next()
            .is_some_and(|(frame, _)| frame.covered)
    }

    /// The method and bytecode index of a position and of each call around it, innermost first.
    pub fn inline_chain(&self, position: Position) -> impl Iterator<Item = (MethodId, u32)> {
        std::iter::successors(Some(position), |at| self.scopes[at.scope].caller)
            .map(|at| (self.scopes[at.scope].method, at.bci))
    }

    /// The bits of `temp` if it is a number or null.
    pub fn constant_bits(&self, temp: Temp) -> Option<i64> {
        match self[temp].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// Copies operands into storage that lives as long as the graph.
    pub fn list(&self, temps: &[Temp]) -> &'a [Temp] {
        self.collect(temps.iter().copied())
    }

    /// As [`Graph::list`]. The iterator must not itself make a list.
    pub fn collect(&self, temps: impl IntoIterator<Item = Temp>) -> &'a [Temp] {
        self.arena.alloc_extend(temps)
    }

    /// An instruction with no proof and no state.
    pub fn inst(&self, op: Op, ty: Type, args: &[Temp], position: Position) -> Inst<'a> {
        let args = self.list(args);
        Inst {
            op,
            ty,
            args,
            proof: None,
            state: None,
            position,
        }
    }

    /// Adds an instruction at the end of a block's body.
    pub fn append(&mut self, block: Block, inst: Inst<'a>) -> Temp {
        let temp = self.insts.push(inst);
        self[block].body.push(temp);
        temp
    }

    /// Adds an empty block that ends in `unreachable`.
    pub fn new_block(&mut self) -> Block {
        let exit = self.inst(Op::Unreachable, Type::Void, &[], self.start());
        let exit = self.insts.push(exit);
        let block = self.blocks.push(BlockData {
            phis: Vec::new(),
            body: Vec::new(),
            exit,
            preds: SmallVec::new(),
            succs: SmallVec::new(),
            frequency: 1.0,
            loop_depth: 0,
        });
        self.order.push(block);
        block
    }

    pub fn new_var(&mut self, ty: Type) -> Var {
        self.vars.push(VarData {
            ty,
            base: None,
            number: 0,
            name: None,
        })
    }

    /// Adds an edge. The caller gives any phis of `to` their inputs.
    pub fn connect(&mut self, from: Block, to: Block, probability: f32) {
        self[from].succs.push(Edge { to, probability });
        self[to].preds.push(from);
    }

    /// The one temp of a constant operation.
    pub fn intern(&mut self, op: Op, ty: Type) -> Temp {
        let position = self.start();
        let insts = &mut self.insts;
        *self.constants.entry((op, ty)).or_insert_with(|| {
            insts.push(Inst {
                op,
                ty,
                args: &[],
                proof: None,
                state: None,
                position,
            })
        })
    }

    /// The temp of a constant operation, if it has been interned.
    pub fn existing_constant(&self, op: Op, ty: Type) -> Option<Temp> {
        self.constants.get(&(op, ty)).copied()
    }

    /// A constant. The bits of an `Int` are cut to 32.
    pub fn constant(&mut self, ty: Type, bits: i64) -> Temp {
        self.intern(Op::Const(crate::arith::canonical(ty, bits)), ty)
    }

    pub fn int(&mut self, value: i32) -> Temp {
        self.constant(Type::Int, value.into())
    }

    pub fn long(&mut self, value: i64) -> Temp {
        self.constant(Type::Long, value)
    }

    pub fn null(&mut self) -> Temp {
        self.constant(Type::Ref, 0)
    }

    pub fn object(&mut self, object: ObjectId) -> Temp {
        self.intern(Op::Object(object), Type::Ref)
    }

    /// The temp of [`Op::Dead`].
    pub fn dead(&self) -> Temp {
        Temp::new(0)
    }
}

macro_rules! index_by {
    ($($id:ty => $table:ident: $item:ty;)*) => {$(
        impl<'a> Index<$id> for Graph<'a> {
            type Output = $item;

            #[inline]
            fn index(&self, id: $id) -> &$item {
                &self.$table[id]
            }
        }

        impl<'a> IndexMut<$id> for Graph<'a> {
            #[inline]
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$table[id]
            }
        }
    )*};
}

index_by! {
    Block => blocks: BlockData;
    Temp => insts: Inst<'a>;
    Var => vars: VarData;
    StateId => states: State<'a>;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_instruction_fits_a_cache_line() {
        assert!(size_of::<Inst>() <= 64, "{} bytes", size_of::<Inst>());
    }
}
