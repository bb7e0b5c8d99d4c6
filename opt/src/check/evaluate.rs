//! The IR evaluator: runs a graph of any form once, in a made-up [`World`].
//!
//! Calls do nothing, and return made-up values. Where the world cannot say what would happen, as
//! for raw memory or the class of an undeclared object, the run is abandoned.

use jitra_bytecode::{MethodDescriptor, Text};
use smallvec::SmallVec;

use super::behaviour::{Ending, Event, Run};
use super::lanes::{self, Operand, Value};
use super::world::{Cell, World};
use crate::arith;
use crate::ir::{
    Access, Alias, Block, Graph, Helper, Inst, Op, Table, Temp, Test, Type, Var, Width,
};
use crate::vm::{ClassId, Constant, MethodId, Vm};

/// How many instructions a run may take.
const FUEL: usize = 5000;

type Step<T> = Result<T, Ending>;

pub(super) fn evaluate(graph: &Graph, vm: &dyn Vm, seed: u64) -> Run {
    let mut machine = Machine {
        graph,
        vm,
        world: World::new(vm, seed),
        temps: graph.insts.side(Value::new()),
        vars: graph.vars.side(Value::new()),
        events: Vec::new(),
        fuel: FUEL,
    };
    let Err(ending) = machine.run();
    Run {
        events: machine.events,
        ending,
    }
}

struct Machine<'m, 'a> {
    graph: &'m Graph<'a>,
    vm: &'m dyn Vm,
    world: World<'m>,
    temps: Table<Temp, Value>,
    vars: Table<Var, Value>,
    events: Vec<Event>,
    fuel: usize,
}

impl Machine<'_, '_> {
    fn run(&mut self) -> Step<std::convert::Infallible> {
        let graph = self.graph;
        let mut block = graph.entry();
        loop {
            self.fuel = self
                .fuel
                .checked_sub(graph[block].body.len() + 1)
                .ok_or(Ending::Abandoned)?;
            for &temp in &graph[block].body {
                self.temps[temp] = self.execute(&graph[temp])?;
            }
            let way = self.choose(&graph[graph[block].exit])?;
            let next = graph[block].succs[way].to;
            self.take_edge(block, next);
            block = next;
        }
    }

    /// Where a var may occur without versions, all its versions share one slot.
    fn slot(&self, var: Var) -> Var {
        if self.graph.form == crate::ir::Form::Ssa {
            var
        } else {
            self.graph.base(var)
        }
    }

    fn take_edge(&mut self, from: Block, to: Block) {
        for phi in &self.graph[to].phis {
            let (dest, input) = (
                self.slot(phi.dest),
                self.slot(phi.inputs[self.graph.pred_index(from, to)]),
            );
            self.vars[dest] = self.vars[input].clone();
        }
    }

    fn lane(&mut self, temp: Temp, lane: usize) -> i64 {
        match self.graph[temp].op {
            Op::Const(bits) => bits,
            Op::Object(object) => self.world.constant(Constant::Object(object)),
            _ => self.temps[temp].get(lane).copied().unwrap_or(0),
        }
    }

    fn scalars(&mut self, temps: &[Temp]) -> SmallVec<[i64; 5]> {
        temps.iter().map(|&temp| self.lane(temp, 0)).collect()
    }

    fn value(&mut self, temp: Temp) -> Value {
        if self.graph[temp].ty == Type::Vector {
            self.temps[temp].clone()
        } else {
            [self.lane(temp, 0)].into()
        }
    }

    fn event(&mut self, what: String, inst: &Inst, operands: &[Temp]) -> Event {
        let values = operands.iter().zip(self.scalars(operands));
        Event {
            what,
            site: self.graph.inline_chain(inst.position).collect(),
            values: values
                .map(|(&temp, value)| self.world.portable(self.graph[temp].ty, value))
                .collect(),
            memory: self.world.digest,
        }
    }

    fn choose(&mut self, exit: &Inst) -> Step<usize> {
        let args = self.scalars(exit.args);
        match exit.op {
            Op::Branch(test) => Ok(usize::from(!self.test(test, exit, &args)?)),
            Op::Switch(cases) => {
                let case = self.graph.switches[cases]
                    .iter()
                    .find(|case| i64::from(case.key) == args[0]);
                Ok(case.map_or(0, |case| case.successor as usize))
            }
            Op::Jump | Op::Try => Ok(0),
            Op::Deoptimize(_) => Err(Ending::Deoptimized),
            op => Err(Ending::Left(Event {
                site: Vec::new(),
                ..self.event(op.mnemonic().into(), exit, exit.args)
            })),
        }
    }

    fn class_of(&self, object: i64) -> Step<ClassId> {
        self.nonnull(object)?;
        self.world.object(object).class.ok_or(Ending::Abandoned)
    }

    fn nonnull(&self, object: i64) -> Step<i64> {
        if object == 0 {
            Err(Ending::Fault("it uses a null reference"))
        } else {
            Ok(object)
        }
    }

    fn test(&self, test: Test, inst: &Inst, args: &[i64]) -> Step<bool> {
        Ok(match test {
            Test::Compare(cond) => {
                arith::holds(cond, self.graph[inst.args[0]].ty, args[0], args[1])
            }
            Test::Instance { null, .. } if args[0] == 0 => null,
            Test::Instance { class, .. } => self.vm.is_subtype(self.class_of(args[0])?, class),
            Test::Storable if args[1] == 0 => true,
            Test::Storable => {
                let element = self.vm.class(self.class_of(args[0])?).element_class;
                self.vm
                    .is_subtype(self.class_of(args[1])?, element.ok_or(Ending::Abandoned)?)
            }
        })
    }

    fn execute(&mut self, inst: &Inst) -> Step<Value> {
        let args = self.scalars(inst.args);
        let scalar = match inst.op {
            Op::LdVar(var) => return Ok(self.vars[self.slot(var)].clone()),
            Op::StVar(var) => {
                let slot = self.slot(var);
                self.vars[slot] = self.value(inst.args[0]);
                0
            }
            Op::Vector(op, lanes) => {
                let operands = self.operands(inst.args);
                return lanes::apply(op, lanes, inst.ty, &operands).ok_or(Ending::Abandoned);
            }
            Op::Load(access) | Op::LoadLanes { access, .. } | Op::Gather { access, .. } => {
                return self.load(access, inst, &args);
            }
            Op::Store { access, .. } | Op::StoreLanes { access, .. } => self.store(access, inst)?,
            Op::Copy(width) => self.copy(width, &args)?,
            Op::Param(index) => self.parameter(index, inst.ty),
            Op::Test(test) => self.test(test, inst, &args)?.into(),
            Op::Guard { test, expect, .. } if self.test(test, inst, &args)? != expect => {
                return Err(Ending::Deoptimized);
            }
            Op::Cast { class, .. }
                if args[0] != 0 && !self.vm.is_subtype(self.class_of(args[0])?, class) =>
            {
                // A made-up object of an abstract class is of none of the subclasses that exist.
                return Err(Ending::Abandoned);
            }
            Op::Cast { .. } => args[0],
            Op::ClassOf => self.class_of(args[0])?.0.into(),
            Op::Length => self.world.object(self.nonnull(args[0])?).length,
            Op::New(class) => self.world.allocate(Some(class), 0),
            Op::NewArray { class, .. } => self.world.allocate(Some(class), args[0]),
            Op::Runtime(Helper::NewException(fault)) => {
                let method = self.graph.scopes[inst.position.scope].method;
                self.world
                    .allocate(self.vm.class_of_descriptor(method, fault.descriptor()), 0)
            }
            Op::Call { method, .. } => {
                let event = self.event("call".into(), inst, inst.args);
                self.events.push(event);
                self.world
                    .invent(self.events.len(), inst.ty, self.declared(method, None))
            }
            Op::Leaf {
                function,
                reach: crate::ir::Reach::Pure,
            } => self.world.invent((function, &args), inst.ty, None),
            Op::Guard { .. }
            | Op::Anchor
            | Op::LoopEntry
            | Op::Poll
            | Op::Tick(_)
            | Op::Count(_) => 0,
            Op::CountType(_)
            | Op::Fence { .. }
            | Op::Blackhole
            | Op::MonitorEnter
            | Op::MonitorExit => 0,
            Op::Runtime(Helper::Initialize(_)) => 0,
            Op::Unary(_)
            | Op::Binary(_)
            | Op::MulAdd
            | Op::Convert
            | Op::Reinterpret
            | Op::Compare { .. }
            | Op::Select(_) => {
                let result = arith::apply(inst.op, self.graph[inst.args[0]].ty, inst.ty, &args);
                result.ok_or(Ending::Fault("it divides by zero"))?
            }
            _ => return Err(Ending::Abandoned),
        };
        Ok([scalar].into())
    }

    /// The declared class of a parameter, not counting a receiver, or of the result.
    fn declared(&self, method: MethodId, parameter: Option<usize>) -> Option<ClassId> {
        let info = self.vm.method(method);
        let descriptor = MethodDescriptor::parse(Text::from(&*info.descriptor)).ok()?;
        let text = parameter.map_or(Some(descriptor.result), |index| {
            descriptor.parameters().nth(index)
        })?;
        self.vm
            .class_of_descriptor(method, str::from_utf8(text.0).ok()?)
    }

    fn parameter(&mut self, index: u32, ty: Type) -> i64 {
        let method = self.graph.method();
        let info = self.vm.method(method);
        match (index as usize).checked_sub((!info.is_static).into()) {
            _ if self.graph.osr_bci.is_some() => self.world.invent(index, ty, None),
            Some(parameter) => self
                .world
                .invent(index, ty, self.declared(method, Some(parameter))),
            None => self.world.pooled(Some(info.class), 0),
        }
    }

    fn operands(&mut self, temps: &[Temp]) -> Vec<Operand> {
        let operand = |&temp: &Temp| Operand {
            ty: self.graph[temp].ty,
            value: self.value(temp),
        };
        temps.iter().map(operand).collect()
    }

    fn cell(&self, access: Access, base: i64, offset: i64) -> Step<Cell> {
        let cell = Cell {
            object: base,
            offset,
            width: access.width,
            declared: None,
            bytes_of: None,
        };
        match access.alias {
            Alias::Field(field) => Ok(Cell {
                object: self.nonnull(base)?,
                offset: -1 - i64::from(field.0),
                declared: self.vm.field_class(field),
                ..cell
            }),
            Alias::Element(width) => {
                let array = self.world.object(self.nonnull(base)?);
                let start = i64::from(self.vm.layout().array_elements);
                let end = start + array.length * i64::from(width.bytes());
                if offset < start || offset + i64::from(access.width.bytes()) > end {
                    // The intrinsics that read bytes in pairs rely on their callers' checks.
                    return Err(if width == access.width {
                        Ending::Fault("it goes outside an array")
                    } else {
                        Ending::Abandoned
                    });
                }
                let declared = array
                    .class
                    .and_then(|class| self.vm.class(class).element_class);
                // Undeclared objects may be used as arrays of several widths.
                let object = if array.class.is_none() {
                    base ^ (width as i64 + 1) << 32
                } else {
                    base
                };
                Ok(Cell {
                    object,
                    declared,
                    bytes_of: (width != Width::Ref).then_some(width),
                    ..cell
                })
            }
            Alias::Immutable | Alias::Native | Alias::Raw => Err(Ending::Abandoned),
        }
    }

    fn element(&self, access: Access, base: i64, index: i64, lane: usize) -> Step<Cell> {
        let start = index
            .wrapping_mul(access.scale.into())
            .wrapping_add(access.offset.into())
            % (1 << 48);
        self.cell(
            access,
            base,
            start + lane as i64 * i64::from(access.width.bytes()),
        )
    }

    /// The cell of each lane of an access, if its mask picks that.
    fn cells(&mut self, access: Access, inst: &Inst) -> Step<Vec<Option<Cell>>> {
        let args = self.operands(inst.args);
        let mask = args.get(if inst.ty == Type::Void { 3 } else { 2 });
        let cell = |lane| match args[1].ty {
            _ if mask.is_some_and(|mask| !mask.picks(lane)) => Ok(None),
            Type::Vector => self
                .element(access, args[0].lane(0), args[1].lane(lane), 0)
                .map(Some),
            _ => self
                .element(access, args[0].lane(0), args[1].lane(0), lane)
                .map(Some),
        };
        (0..inst.op.lanes().map_or(1, |lanes| lanes.count.into()))
            .map(cell)
            .collect()
    }

    fn load(&mut self, access: Access, inst: &Inst, args: &[i64]) -> Step<Value> {
        let cells = self.cells(access, inst)?;
        let holder = self.world.object(args[0]).constant;
        let fixed = match (access.alias, holder) {
            (Alias::Field(field), _) if self.graph[inst.args[0]].ty == Type::Long => {
                self.vm.constant_field(None, field)
            }
            // The compiler may read the real contents of these, which the world does not have.
            (_, Some(_)) => return Err(Ending::Abandoned),
            _ => None,
        };
        Ok(match fixed {
            Some(constant) => [self.world.constant(constant)].into(),
            None => cells
                .into_iter()
                .map(|cell| cell.map_or(0, |cell| self.world.read(cell)))
                .collect(),
        })
    }

    fn store(&mut self, access: Access, inst: &Inst) -> Step<i64> {
        for (lane, cell) in self.cells(access, inst)?.into_iter().enumerate() {
            let bits = self.lane(inst.args[2], lane);
            cell.into_iter()
                .for_each(|cell| self.world.write(cell, bits));
        }
        Ok(0)
    }

    fn copy(&mut self, width: Width, args: &[i64]) -> Step<i64> {
        let access = Access {
            width,
            scale: width.bytes(),
            volatile: false,
            offset: self.vm.layout().array_elements,
            alias: Alias::Element(width),
        };
        self.fuel = self
            .fuel
            .checked_sub(args[4] as usize)
            .ok_or(Ending::Abandoned)?;
        let mut moves = Vec::new();
        for index in 0..args[4] {
            let [from, to] =
                [0, 2].map(|side| self.element(access, args[side], args[side + 1] + index, 0));
            moves.push((to?, self.world.read(from?)));
        }
        moves
            .into_iter()
            .for_each(|(cell, value)| self.world.write(cell, value));
        Ok(0)
    }
}
