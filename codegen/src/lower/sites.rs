//! Sites: the points at which the runtime sees a frame, with their traces and frame states.

use std::ops::Range;

use jitra_opt::ir::{Link, Op, Position, Resume, StateId, Temp, Width};

use super::Lowerer;
use crate::mir::{Arg, Constant, Site, Step, indices};
use crate::tables::{
    Action, FrameState, InterpreterFrame, Location, OnException, Value, VirtualField, VirtualObject,
};

/// A frame state that has been written: its offset, and its temps among all such temps.
pub(super) type WrittenState = (u32, Range<u32>);

impl Lowerer<'_> {
    fn trace(&mut self, position: Position) -> u32 {
        let scopes = &self.graph.scopes;
        let chain = std::iter::successors(Some(position), |at| scopes[at.scope].caller);
        let unwritten: Vec<_> = chain
            .take_while(|at| !self.traces.contains_key(at))
            .collect();
        for at in unwritten.into_iter().rev() {
            let scope = scopes[at.scope];
            let caller = scope.caller.map(|caller| self.traces[&caller]);
            let offset = self.tables.add_trace(scope.method.0, at.bci, caller);
            self.traces.insert(at, offset);
        }
        self.traces[&position]
    }

    /// Describes `temp` in the state whose temps start at `first`.
    fn state_value(&mut self, temp: Temp, first: usize) -> Value {
        match self.graph[temp].op {
            Op::Dead => return Value::Dead,
            Op::Virtual(number) => return Value::Virtual(number),
            Op::Const(bits) => return Value::Constant(Location::Bits(bits)),
            _ => {}
        }
        match self.constant_of(temp) {
            Some(Constant::Cell(address)) => Value::Constant(Location::Cell(address)),
            Some(Constant::Bits(bits) | Constant::Pooled { bits, .. }) => {
                Value::Constant(Location::Bits(bits))
            }
            None => {
                let listed = &mut self.last_listed[temp];
                if listed.is_none_or(|index| (index as usize) < first) {
                    *listed = Some(self.state_temps.len() as u32);
                    self.state_temps.push(temp);
                }
                Value::Live(listed.unwrap_or_default() - first as u32)
            }
        }
    }

    fn write_state(&mut self, id: StateId) -> WrittenState {
        let (graph, first) = (self.graph, self.state_temps.len());
        let mut state = FrameState::default();
        for link in graph.state_chain(id) {
            let values = link
                .values
                .iter()
                .map(|&temp| self.state_value(temp, first));
            let mut values: Vec<Value> = values.collect();
            match link.link {
                Link::Frame(frame) => state.frames.push(InterpreterFrame {
                    method: graph.scopes[frame.position.scope].method.0,
                    bci: frame.position.bci,
                    in_call: frame.resume == Resume::AfterCall,
                    lock: values.pop_if(|_| frame.locked),
                    slots: values,
                }),
                Link::Object { number, shape } => {
                    let shape = &graph.shapes[shape];
                    let field = |(&(offset, width), value): (&(i32, Width), Value)| VirtualField {
                        offset,
                        bytes: width.bytes(),
                        is_reference: width == Width::Ref,
                        value,
                    };
                    let fields = shape.fields.iter().zip(values).map(field).collect();
                    let (class, length) = (shape.class.0, shape.length);
                    state.objects.push(VirtualObject {
                        number,
                        class,
                        length,
                        fields,
                    });
                }
                Link::Locks => state.locks.extend(values),
            }
        }
        (
            self.tables.add(&state),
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
            state: None,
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
        let (offset, temps) = match self.states[id].clone() {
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
        (site.state, site.values, site.on_exception) = (Some(offset), values, on_exception);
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
