//! Instruction selection: from the optimizer's IR to the machine IR.
//!
//! `order` lines up the blocks and `plan` decides which instructions become parts of others. Then
//! each instruction goes to the file for its kind, which asks `values` for its operands and
//! writes through `builder`. Operands must be asked for first, since that may emit instructions.

mod builder;
mod calls;
mod conditions;
mod float;
mod integer;
mod memory;
mod objects;
mod order;
mod plan;
mod runtime;
mod sites;
mod switch;
mod types;
mod values;
mod vector;

use iced_x86::Code;
use jitra_opt::ir::{self, Graph, Op, ScopeId, StateId, Table, Temp, Var};
use rustc_hash::FxHashMap;

use self::builder::Builder;
use self::plan::{Plan, Treatment};
use self::sites::WrittenState;
pub(crate) use self::vector::supports;
use crate::Options;
use crate::machine::{Host, Machine};
use crate::mir::{Block, Edge, Exit, Function, Repr, VReg};
use crate::tables::{Action, Writer};

pub(crate) struct Lowered {
    pub function: Function,
    /// The scopes so far.
    pub tables: Writer,
    pub registers: Table<Temp, Option<VReg>>,
    pub variables: Table<Var, Option<VReg>>,
}

struct Lowerer<'a> {
    graph: &'a Graph<'a>,
    host: &'a dyn Host,
    machine: &'a Machine,
    plan: Plan,
    b: Builder,
    registers: Table<Temp, Option<VReg>>,
    variables: Table<Var, Option<VReg>>,
    /// The 64-bit copies of indices that the current block has made.
    sign_extended: FxHashMap<VReg, VReg>,
    /// The instruction of the current block that has a landing block, and that block.
    landing: Option<(Temp, u32)>,
    tables: Writer,
    /// Where the tables have each scope.
    scopes: Table<ScopeId, Option<u32>>,
    states: Table<StateId, Option<WrittenState>>,
    /// The temps of all written states, and where each temp last appears among them.
    state_temps: Vec<Temp>,
    last_listed: Table<Temp, Option<u32>>,
    unsupported: Option<Temp>,
    is_stressed: bool,
    samples_calls: bool,
    /// How vectors are held.
    vectors: Repr,
}

/// Keeps sums of frequencies from being zero or infinite.
fn bounded(frequency: f32) -> f32 {
    if frequency.is_nan() {
        1.0
    } else {
        frequency.clamp(1e-9, 1e18)
    }
}

impl Lowerer<'_> {
    fn variable(&mut self, var: Var) -> VReg {
        let repr = self.repr(self.graph[var].ty);
        *self.variables[var].get_or_insert_with(|| self.b.vreg(repr))
    }

    fn instruction(&mut self, temp: Temp) {
        let outer = std::mem::replace(&mut self.b.open.origin, temp);
        if self.select_for(temp).is_none() {
            self.unsupported = Some(temp);
        }
        self.b.open.origin = outer;
    }

    fn select_for(&mut self, temp: Temp) -> Option<()> {
        let ir::Inst { op, ty, args, .. } = self.graph[temp];
        match op {
            Op::Param(_) | Op::Fence { full: false } => {}
            Op::Caught => self.caught(temp),
            Op::CurrentThread => self.current_thread(temp),
            Op::LdVar(var) => {
                let (to, from) = (self.result(temp), self.variable(var));
                self.b.copy(to, from);
            }
            Op::StVar(var) => {
                let (to, from) = (self.variable(var), self.value(args[0]));
                self.b.copy(to, from);
            }
            Op::Unary(op) if ty.is_floating() => self.float_unary(op, temp, args[0])?,
            Op::Unary(op) => self.integer_unary(op, temp, args[0])?,
            Op::Binary(op) if ty.is_floating() => self.float_binary(op, temp, args)?,
            Op::Binary(op) => self.integer_binary(op, temp, args[0], args[1]),
            Op::MulAdd if self.machine.features.fma => self.scalar_mul_add(temp),
            Op::Convert => self.convert(temp, args[0]),
            Op::Reinterpret => self.reinterpret(temp, args[0]),
            Op::Compare { nan } => self.three_way(temp, args[0], args[1], nan),
            Op::Test(test) => self.test_value(temp, test, args),
            Op::Select(relation) => self.select(temp, relation, args),
            Op::Vector(..) | Op::LoadLanes { .. } | Op::StoreLanes { .. } | Op::Gather { .. } => {
                self.vector(temp)?
            }
            Op::Load(_) | Op::ClassOf | Op::Length => self.load(temp),
            Op::Mirror => self.mirror(temp, args[0]),
            Op::Store { .. } if self.update_in_place(temp) => {}
            Op::Store { access, mark } => self.store(access, mark, args),
            Op::CompareExchange(access) | Op::Exchange(access) | Op::FetchAdd(access) => {
                self.atomic(temp, access);
            }
            Op::Fence { full: true } => self.fence(),
            Op::Copy(width) => self.copy_elements(width, args),
            Op::New(class) => self.new_instance(temp, class),
            Op::Box { class, field } => self.new_box(temp, class, field.offset)?,
            Op::NewArray { class, element } => self.new_array(temp, class, element, args[0]),
            Op::Call { method, dispatch } => self.call(temp, method, dispatch),
            Op::Runtime(helper) => self.helper(temp, helper),
            Op::MonitorEnter => self.monitor_enter(temp, args[0]),
            Op::MonitorExit => self.monitor_exit(temp, args[0]),
            Op::Poll => self.poll(temp),
            Op::Tick(counter) => self.tick(temp, counter),
            Op::Leaf { function, .. } => self.leaf(temp, function),
            Op::Count(counter) => self.count(counter),
            Op::CountType(profile) => self.count_type(profile, args[0]),
            Op::Blackhole => {
                self.keep_all(args);
                self.b.end();
            }
            Op::Guard {
                test,
                expect,
                reason,
            } => {
                let holds = self.test(test, args);
                self.guard(temp, if expect { holds.negated() } else { holds }, reason);
            }
            _ => return None,
        }
        Some(())
    }

    fn exit(&mut self, block: ir::Block) -> Exit {
        let temp = self.graph[block].exit;
        let ir::Inst { op, args, .. } = self.graph[temp];
        self.b.open.origin = temp;
        match op {
            _ if self.graph[block].succs.len() == 1 => return Exit::Goto,
            Op::Try => return Exit::Goto,
            Op::Branch(test) => return Exit::Branch(self.test(test, args)),
            Op::Switch(cases) => self.switch(block, args[0], &self.graph.switches[cases]),
            Op::Return => self.return_from_method(args.first().copied()),
            Op::Throw => self.runtime_call(temp, Action::Throw),
            Op::Deoptimize(reason) => self.runtime_call(temp, Action::Deoptimize(reason as u8)),
            _ => {
                self.b.x86(Code::Ud2, &[]);
                self.b.end();
            }
        }
        Exit::None
    }

    fn block(&mut self, block: ir::Block, coldness: u8, numbers: &Table<ir::Block, u32>) {
        let graph = self.graph;
        let data = &graph[block];
        let start = self.b.function.insts.len() as u32;
        self.sign_extended.clear();
        self.b.open.origin = data.exit;
        let thrower = data.body.last().filter(|_| graph[data.exit].op == Op::Try);
        self.landing = thrower.map(|&thrower| (thrower, numbers[data.succs[1].to]));
        if block == graph.entry() {
            self.parameters();
        }
        for &temp in &data.body {
            if self.plan.treatments[temp] == Treatment::InPlace {
                self.instruction(temp);
            }
        }
        let exit = self.exit(block);
        self.b.end();
        let edge = |edge: &ir::Edge| Edge {
            target: numbers[edge.to],
            frequency: bounded(data.frequency * edge.probability),
        };
        self.b.function.blocks.push(Block {
            insts: start..self.b.function.insts.len() as u32,
            exit,
            successors: data.succs.iter().map(edge).collect(),
            frequency: bounded(data.frequency),
            coldness,
            origin: block,
        });
    }
}

pub(crate) fn lower(graph: &Graph, host: &dyn Host, options: &Options) -> Result<Lowered, String> {
    let order = order::by_coldness(graph);
    let mut numbers = graph.blocks.side(0);
    for (number, &(block, _)) in (0..).zip(&order) {
        numbers[block] = number;
    }
    let mut lowerer = Lowerer {
        graph,
        host,
        machine: host.machine(),
        plan: plan::plan(graph, options.fold),
        b: Builder::new(graph[graph.entry()].exit, graph.size() + graph.order.len()),
        registers: graph.insts.side(None),
        variables: graph.vars.side(None),
        sign_extended: FxHashMap::default(),
        landing: None,
        tables: Writer::default(),
        scopes: graph.scopes.side(None),
        states: graph.states.side(None),
        state_temps: Vec::new(),
        last_listed: graph.insts.side(None),
        unsupported: None,
        is_stressed: options.stress,
        samples_calls: options.sample_calls,
        vectors: vector::widest_vector(graph),
    };
    lowerer.b.function.is_osr = graph.osr_bci.is_some();
    for (block, coldness) in order {
        lowerer.block(block, coldness, &numbers);
    }
    let Lowerer {
        b,
        tables,
        registers,
        variables,
        unsupported,
        ..
    } = lowerer;
    match unsupported {
        Some(temp) => Err(format!("no instruction for {temp}: {:?}", graph[temp].op)),
        None => Ok(Lowered {
            function: b.function,
            tables,
            registers,
            variables,
        }),
    }
}
