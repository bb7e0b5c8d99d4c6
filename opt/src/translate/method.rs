//! The translation of one method: its entry, the walk over its blocks, and its frame states.

use fixedbitset::FixedBitSet;
use jitra_bytecode::{Code, Flow, Instruction, LocalVariable, Pool};
use rustc_hash::FxHashMap;

use super::merges::{Arrival, Head, Slots};
use super::outline::Outline;
use super::{Exits, Invoker, Settings, Site, Tally, type_of};
use crate::build::Builder;
use crate::ir::{
    Block, Frame, Id, Inst, Link, Op, Position, Reason, Resume, Scope, ScopeId, State, StateId,
    Temp, Type, Var,
};
use crate::pipeline::CompileError;
use crate::vm::{MethodId, MethodInfo, Vm};

/// A method's bytecode, analysed.
pub(super) struct Body<'v> {
    pub method: MethodId,
    pub info: MethodInfo<'v>,
    pub code: Code<'v>,
    pub pool: Pool<'v>,
    pub flow: Flow,
    pub outline: Outline,
    /// The block at which to start.
    first: usize,
    /// How many of the flow's blocks are the bytecode's own.
    bytecode_blocks: usize,
}

impl<'v> Body<'v> {
    pub fn new(
        vm: &'v dyn Vm,
        method: MethodId,
        osr_bci: Option<u32>,
    ) -> Result<Self, CompileError> {
        let (code, pool) = vm.code(method).ok_or(CompileError::NoCode)?;
        let mut flow = Flow::new(&code, &pool)?;
        let start = osr_bci.unwrap_or(0);
        let mut first = flow.block_at(start);
        let block = &flow.blocks[first];
        if block.start != start || block.stack.is_none() {
            return Err(CompileError::BadOsrEntry(start));
        }
        let bytecode_blocks = flow.blocks.len();
        if osr_bci.is_some() {
            first = add_outer_head(&mut flow, first);
        }
        let outline = Outline::new(&code, &flow, first)?;
        Ok(Body {
            method,
            info: vm.method(method),
            code,
            pool,
            flow,
            outline,
            first,
            bytecode_blocks,
        })
    }

    /// The block at `bci`, as an edge from block `from` sees it.
    pub fn block_at(&self, from: usize, bci: u32) -> usize {
        let blocks = &self.flow.blocks[..self.bytecode_blocks];
        let index = blocks.partition_point(|block| block.start <= bci) - 1;
        let enters_from_above = from < index && bci == self.flow.blocks[self.first].start;
        if enters_from_above { self.first } else { index }
    }
}

/// Entering at an inner loop would make its head the head of the loops around it too. So those
/// get an empty block before it, to which the edges from above lead.
fn add_outer_head(flow: &mut Flow, inner: usize) -> usize {
    let outer = flow.blocks.len();
    for block in &mut flow.blocks[..inner] {
        for target in block.successors.iter_mut().chain(&mut block.handlers) {
            *target = if *target as usize == inner {
                outer as u32
            } else {
                *target
            };
        }
    }
    let mut head = flow.blocks[inner].clone();
    (head.end, head.successors) = (head.start, vec![inner as u32]);
    flow.blocks.push(head);
    outer
}

/// One instruction, and the local that is dead after it.
struct Step<'v> {
    bci: u32,
    next: u32,
    instruction: Instruction<'v>,
    dies: Option<u16>,
}

pub(super) struct Translator<'t, 'b, 'a> {
    pub b: &'t mut Builder<'b, 'a>,
    pub settings: Settings,
    pub tally: &'t mut Tally,
    pub body: &'t Body<'t>,
    scope: ScopeId,
    /// The state of the call that is being inlined.
    caller: Option<StateId>,
    /// Whether a frame outside this one has code for its exceptions.
    pub caller_catches: bool,
    /// The object of a synchronized method, while it is locked.
    pub lock: Option<Temp>,
    /// A block that dominates the whole method.
    pub start: Block,
    /// The bytecode block being translated.
    pub current: usize,
    pub bci: u32,
    pub next_bci: u32,
    pub slots: Slots,
    /// The state before the current instruction, once something has needed it.
    before: Option<StateId>,
    /// For each bytecode block, the forward edges that have reached it.
    pub arrivals: Vec<Vec<Arrival>>,
    pub heads: FxHashMap<usize, Head>,
    pub vars: FxHashMap<(usize, Type, Option<usize>), Var>,
    /// The source names of the locals, by slot, once a var has needed one.
    pub names: Option<Vec<LocalVariable<'t>>>,
    /// The exceptions of the current bytecode block.
    pub thrown: Vec<Arrival>,
    pub exits: Exits,
}

impl<'t, 'b, 'a> Translator<'t, 'b, 'a> {
    fn new(invoker: &'t mut Invoker<'_, 'b, 'a>, body: &'t Body<'t>, scope: ScopeId) -> Self {
        let dead = invoker.builder.graph.dead();
        let locals = usize::from(body.code.max_locals);
        let homes = if invoker.settings.keeps_locals {
            locals
        } else {
            0
        };
        let bci = body.flow.blocks[body.first].start;
        invoker.builder.position = Position { scope, bci };
        Translator {
            start: invoker.builder.block,
            b: invoker.builder,
            settings: invoker.settings,
            tally: invoker.tally,
            body,
            scope,
            caller: None,
            caller_catches: false,
            lock: None,
            current: body.first,
            bci,
            next_bci: bci,
            slots: Slots {
                values: vec![dead; locals],
                homes: vec![None; homes],
            },
            before: None,
            arrivals: body.flow.blocks.iter().map(|_| Vec::new()).collect(),
            heads: FxHashMap::default(),
            vars: FxHashMap::default(),
            names: None,
            thrown: Vec::new(),
            exits: Exits::default(),
        }
    }

    /// Translates the compiled method itself.
    pub fn root(
        invoker: &'t mut Invoker<'_, 'b, 'a>,
        body: &'t Body<'t>,
    ) -> Result<Exits, CompileError> {
        let mut this = Translator::new(invoker, body, ScopeId::new(0));
        if this.b.graph.osr_bci.is_some() {
            let live = body.flow.blocks[body.first].live_locals();
            let mut param = |(local, kind)| {
                (
                    local,
                    this.b.op(Op::Param(u32::from(local)), type_of(kind), &[]),
                )
            };
            for (local, value) in live.map(&mut param).collect::<Vec<_>>() {
                this.set_local(local.into(), value);
            }
            let stack = body.flow.blocks[body.first].stack.iter().flatten();
            for (slot, &kind) in (u32::from(body.code.max_locals)..).zip(stack) {
                if let Some(kind) = kind {
                    let value = this.b.op(Op::Param(slot), type_of(kind), &[]);
                    this.push(value);
                }
            }
            return Ok(this.run());
        }
        let types = this.b.graph.params.clone();
        let params = (0..)
            .zip(types)
            .map(|(index, ty)| this.b.op(Op::Param(index), ty, &[]));
        let params: Vec<_> = params.collect();
        this.enter(&params).ok_or(CompileError::NoCode)?;
        let counter = this
            .b
            .vm
            .counters(body.method)
            .map(|counters| counters.invocations);
        // The back end's check of the stack is a poll, so the entry needs none of its own.
        if this.settings.profiles && counter.is_some() {
            this.poll(counter);
        }
        Ok(this.run())
    }

    /// Translates a method in place of a call.
    pub fn inlined(invoker: &'t mut Invoker<'_, 'b, 'a>, body: &'t Body<'t>, site: &Site) -> Exits {
        let scope = Scope {
            method: body.method,
            caller: Some(site.position),
        };
        let scope = invoker.builder.graph.scopes.push(scope);
        let mut this = Translator::new(invoker, body, scope);
        this.caller = Some(site.after);
        this.caller_catches = site.catches;
        this.enter(&site.args)
            .expect("the inliner has checked the arguments and the lock");
        this.run()
    }

    /// Takes the arguments and the lock. `None` if they do not fit, or the lock is unknown.
    fn enter(&mut self, args: &[Temp]) -> Option<()> {
        let mut slot = 0;
        for &arg in args {
            self.slots.values.get(slot)?;
            self.set_local(slot, arg);
            slot += self.b.graph[arg].ty.slots();
        }
        self.forget_dead(self.body.first);
        if self.body.info.is_synchronized {
            let lock = match self.body.info.is_static {
                true => self.b.graph.object(self.b.vm.mirror(self.body.info.class)?),
                false => args[0],
            };
            self.lock = Some(lock);
            let state = self.state_at(self.bci, Resume::Reexecute);
            self.b
                .stateful(Op::MonitorEnter, Type::Void, &[lock], state);
        }
        Some(())
    }

    /// Lets the runtime stop the thread here, and when profiling counts the visit.
    pub fn poll(&mut self, counter: Option<u32>) {
        let op = counter
            .filter(|_| self.settings.profiles)
            .map_or(Op::Poll, Op::Tick);
        let state = self.state_at(self.bci, Resume::Reexecute);
        self.b.stateful(op, Type::Void, &[], state);
    }

    fn run(mut self) -> Exits {
        let body = self.body;
        self.start = self.b.block;
        self.arrive(body.first);
        let mut steps = Vec::new();
        for block in &body.outline.loops.layout[1..] {
            if self.b.graph.insts.len() > super::MAX_INSTRUCTIONS {
                break;
            }
            self.current = block.index();
            self.move_to(body.flow.blocks[self.current].start);
            if self.open_block().is_some() {
                self.read_block(&mut steps);
                self.translate_block(&steps);
                self.dispatch_exceptions();
            }
        }
        self.release_lock();
        self.exits
    }

    fn move_to(&mut self, bci: u32) {
        self.bci = bci;
        self.b.position = self.position();
        self.before = None;
    }

    pub fn position(&self) -> Position {
        Position {
            scope: self.scope,
            bci: self.bci,
        }
    }

    /// Decodes the current block, and finds where each local is used for the last time.
    fn read_block(&self, steps: &mut Vec<Step<'t>>) {
        let blocks = &self.body.flow.blocks;
        let block = &blocks[self.current];
        steps.clear();
        let mut bci = block.start;
        while bci < block.end {
            let (instruction, next) = self
                .body
                .code
                .decode(bci)
                .expect("the flow analysis decoded it");
            steps.push(Step {
                bci,
                next,
                instruction,
                dies: None,
            });
            bci = next;
        }
        let live_into = |targets: &[u32]| {
            let mut live = FixedBitSet::with_capacity(self.locals());
            for &target in targets {
                live.extend(
                    blocks[target as usize]
                        .live_locals()
                        .map(|(local, _)| usize::from(local)),
                );
            }
            live
        };
        let (mut live, handled) = (live_into(&block.successors), live_into(&block.handlers));
        for step in steps.iter_mut().rev() {
            let (local, is_read) = match step.instruction {
                Instruction::Load { local, .. } | Instruction::Increment { local, .. } => {
                    (local, true)
                }
                Instruction::Store { local, .. } => (local, false),
                _ => continue,
            };
            let index = usize::from(local);
            step.dies = (!live[index] && !handled[index]).then_some(local);
            live.set(index, is_read);
        }
    }

    fn translate_block(&mut self, steps: &[Step]) -> Option<()> {
        for step in steps {
            self.move_to(step.bci);
            self.next_bci = step.next;
            self.instruction(step.instruction)?;
            if let Some(local) = step.dies {
                self.slots.values[usize::from(local)] = self.b.graph.dead();
            }
        }
        self.go_to(self.body.flow.blocks[self.current].end)
    }

    pub fn locals(&self) -> usize {
        self.body.code.max_locals.into()
    }

    pub fn push(&mut self, value: Temp) {
        let slots = [value, self.b.graph.dead()];
        self.slots
            .values
            .extend(&slots[..self.b.graph[value].ty.slots()]);
    }

    /// The value whose first slot lies under `above` others.
    pub fn peek(&self, above: usize) -> Temp {
        self.slots.values[self.slots.values.len() - 1 - above]
    }

    pub fn discard(&mut self, slots: usize) {
        self.slots.values.truncate(self.slots.values.len() - slots);
    }

    pub fn pop(&mut self, ty: Type) -> Temp {
        let value = self.peek(ty.slots() - 1);
        self.discard(ty.slots());
        value
    }

    /// Whether an exception here concerns this frame or one outside it.
    pub fn is_covered(&self) -> bool {
        self.lock.is_some()
            || !self.body.flow.blocks[self.current].handlers.is_empty()
            || self
                .caller
                .is_some_and(|caller| self.b.graph.is_covered(caller))
    }

    /// The frame as it would be described at `bci`.
    pub fn frame_at(
        &self,
        bci: u32,
        resume: Resume,
    ) -> impl FnOnce(&mut Builder, &[Temp]) -> StateId + use<> {
        let frame = Frame {
            position: Position {
                scope: self.scope,
                bci,
            },
            resume,
            locals: self.body.code.max_locals,
            locked: self.lock.is_some(),
            covered: self.is_covered(),
        };
        let (lock, next) = (self.lock, self.caller);
        move |builder, slots| {
            let values = builder.graph.collect(slots.iter().copied().chain(lock));
            builder.graph.states.push(State {
                link: Link::Frame(frame),
                values,
                next,
            })
        }
    }

    /// A state with the slots as they are now.
    pub fn state_at(&mut self, bci: u32, resume: Resume) -> StateId {
        self.frame_at(bci, resume)(self.b, &self.slots.values)
    }

    /// The state from which the current instruction runs again. Its operands must not have been
    /// popped when this is first asked for.
    pub fn state_before(&mut self) -> StateId {
        let state = self
            .before
            .unwrap_or_else(|| self.state_at(self.bci, Resume::Reexecute));
        *self.before.insert(state)
    }

    pub fn has_failed(&self, reason: Reason) -> bool {
        self.b
            .vm
            .has_failed(self.body.method, Some(self.bci), reason)
    }

    /// The linked form of the current instruction's operand. Without it, the interpreter goes on.
    pub fn linked<T>(&mut self, operand: Option<T>) -> Option<T> {
        if operand.is_none() {
            crate::decide!(
                self.b,
                self.position(),
                "left to the interpreter",
                "the bytecode is not linked yet"
            );
            let state = self.state_before();
            self.b.deoptimize(Reason::Unlinked, state);
        }
        operand
    }

    /// Ends the method in the current block, which stays open for the caller.
    pub fn leave(&mut self, value: Temp, throws: bool) {
        self.b.end(Op::Unreachable, &[], None);
        let exits = if throws {
            &mut self.exits.throws
        } else {
            &mut self.exits.returns
        };
        exits.push((self.b.block, value));
    }

    fn release_lock(&mut self) {
        let Some(lock) = self.lock else { return };
        for exits in [&mut self.exits.returns, &mut self.exits.throws] {
            if let Some(value) = self.b.join_values(exits) {
                let release: Inst = self.b.inst(Op::MonitorExit, Type::Void, &[lock]);
                self.b.emit(release);
                *exits = vec![(self.b.block, value)];
            }
        }
    }
}
