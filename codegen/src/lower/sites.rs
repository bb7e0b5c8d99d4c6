//! Sites: the points at which the runtime sees a frame, with their traces and frame states.

use std::ops::Range;

use jitra_opt::ir::{Link, Op, Position, Resume, Scope, StateId, Temp, Width};

use super::Lowerer;
use super::plan::{Treatment, displacement};
use crate::mir::{Arg, Constant, Site, Step, indices};
use crate::tables::{Action, Location, OnException, Part, Trace, link};

/// A frame state that has been written: its parts, and its temps among all such temps.
pub(super) type WrittenState = (Range<u32>, Range<u32>);

impl Lowerer<'_> {
    /// It recurses only as deep as inlining did.
    fn trace(&mut self, Position { scope, bci }: Position) -> Trace {
        let offset = self.scopes[scope].unwrap_or_else(|| {
            let Scope { method, caller } = self.graph.scopes[scope];
            let caller = caller.map(|caller| self.trace(caller));
            self.tables.add_scope(method.0, caller)
        });
        let scope = *self.scopes[scope].insert(offset);
        Trace { scope, bci }
    }

    /// Describes `temp` in the state whose temps start at `first`.
    fn state_value(&mut self, temp: Temp, first: usize) -> Part {
        let inst = &self.graph[temp];
        if self.plan.treatments[temp] == Treatment::Displacement {
            let addend = displacement(self.graph, inst).expect("the plan found one");
            self.b.function.state_parts.push(Part::Plus(addend));
            return self.state_value(inst.args[0], first);
        }
        match inst.op {
            Op::Dead => return Part::Dead,
            Op::Virtual(number) => return Part::Virtual(number),
            Op::Const(bits) => return Part::Constant(Location::Bits(bits)),
            _ => {}
        }
        match self.constant_of(temp) {
            Some(Constant::Cell(address)) => Part::Constant(Location::Cell(address)),
            Some(Constant::Bits(bits) | Constant::Pooled { bits, .. }) => {
                Part::Constant(Location::Bits(bits))
            }
            None => {
                let listed = &mut self.last_listed[temp];
                if listed.is_none_or(|index| (index as usize) < first) {
                    *listed = Some(self.state_temps.len() as u32);
                    self.state_temps.push(temp);
                }
                Part::Live(listed.unwrap_or_default() - first as u32)
            }
        }
    }

    fn write_numbers(&mut self, numbers: &[u32]) {
        let parts = numbers.iter().map(|&number| Part::Number(number));
        self.b.function.state_parts.extend(parts);
    }

    fn write_state(&mut self, id: StateId) -> WrittenState {
        let (graph, first) = (self.graph, self.state_temps.len());
        let start = self.b.function.state_parts.len() as u32;
        for state in graph.state_chain(id) {
            let count = (state.values.len() as u32) << link::BITS;
            let mut fields = [].iter();
            match state.link {
                Link::Frame(frame) => {
                    let Trace { scope, bci } = self.trace(frame.position);
                    let in_call = link::IN_CALL * u32::from(frame.resume == Resume::AfterCall);
                    let locked = link::LOCKED * u32::from(frame.locked);
                    self.write_numbers(&[count | link::FRAME | in_call | locked, scope, bci]);
                }
                Link::Object { number, shape } => {
                    let shape = &graph.shapes[shape];
                    let length = shape.length.map_or(0, |length| length + 1);
                    let number = number << 1 | u32::from(shape.is_box);
                    self.write_numbers(&[count | link::OBJECT, number, shape.class.0, length]);
                    fields = shape.fields.iter();
                }
                Link::Locks => self.write_numbers(&[count | link::LOCKS]),
            }
            for &temp in state.values {
                if let Some(&(offset, width)) = fields.next() {
                    let width = u32::from(width.bytes()) << 1 | u32::from(width == Width::Ref);
                    self.write_numbers(&[offset as u32, width]);
                }
                let part = self.state_value(temp, first);
                self.b.function.state_parts.push(part);
            }
        }
        self.write_numbers(&[link::END]);
        (
            start..self.b.function.state_parts.len() as u32,
            first as u32..self.state_temps.len() as u32,
        )
    }

    fn add_site(
        &mut self,
        temp: Temp,
        action: Action,
        arguments: &[Arg],
        result: Option<Arg>,
    ) -> &mut Site {
        let site = Site {
            inst: self.b.function.insts.len() as u32,
            action,
            arguments: arguments.iter().map(|argument| argument.id()).collect(),
            result: result.map(Arg::base),
            trace: self.trace(self.graph[temp].position),
            state: 0..0,
            values: 0..0,
            on_exception: OnException::Unwind,
        };
        self.b
            .step(Step::Returns(self.b.function.sites.len() as u32));
        self.b.function.sites.push_mut(site)
    }

    /// Records the call just made as a site of `temp`, and keeps its frame state alive.
    pub fn site(&mut self, temp: Temp, action: Action, arguments: &[Arg], result: Option<Arg>) {
        let Some(id) = self.graph[temp].state else {
            self.add_site(temp, action, arguments, result);
            return;
        };
        let (parts, temps) = match self.states[id].clone() {
            Some(written) => written,
            None => {
                let written = self.write_state(id);
                self.states[id].insert(written).clone()
            }
        };
        let first = self.b.next_operand();
        for index in indices(&temps) {
            let value = self.result(self.state_temps[index]);
            self.b.keep(value);
        }
        let on_exception = match self.landing {
            Some((thrower, block)) if thrower == temp => OnException::Land(block),
            _ if self.graph.is_covered(id) => OnException::Deoptimize,
            _ => OnException::Unwind,
        };
        let values = first..self.b.next_operand();
        // The runtime reads a frame that it deoptimizes before anything can move.
        self.b.open.is_safepoint = !matches!(
            action,
            Action::Deoptimize(_) | Action::Leave | Action::MonitorExit
        );
        let site = self.add_site(temp, action, arguments, result);
        (site.state, site.values, site.on_exception) = (parts, values, on_exception);
    }

    pub fn trap(&mut self, temp: Temp, action: Action, arguments: &[Arg], result: Option<Arg>) {
        self.b.step(Step::Trap);
        self.site(temp, action, arguments, result);
    }

    /// A trap that is no safepoint, within any instruction.
    pub fn ask_runtime(&mut self, action: Action, arguments: &[Arg], result: Arg) {
        self.b.step(Step::Trap);
        self.add_site(self.b.open.origin, action, arguments, Some(result));
    }

    /// Ends an instruction with a path from `slow` on which the runtime does its work.
    pub fn slow_path(
        &mut self,
        slow: u32,
        temp: Temp,
        action: Action,
        arguments: &[Arg],
        result: Option<Arg>,
    ) {
        let done = self.b.out_of_line(slow);
        self.trap(temp, action, arguments, result);
        self.b.jump(done);
        self.b.end();
    }
}
