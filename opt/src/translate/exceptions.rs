//! The JVM's checks, and the paths of exceptions to their handlers.
//!
//! A check is a guard until it has failed. Likewise, a call under a handler gets no landing block
//! until an exception has come by; the frame is deoptimized for the first one.

use super::merges::Arrival;
use super::method::Translator;
use crate::build::Condition;
use crate::decide;
use crate::ir::{Block, Fault, Helper, Op, Reason, Resume, Temp, Test, Type};

/// The chance that a check passes, once it is known to fail at times.
const PASSES: f32 = 0.999;

fn reason_for(fault: Fault) -> Reason {
    match fault {
        Fault::NullPointer => Reason::NullCheck,
        Fault::Bounds => Reason::Bounds,
        Fault::DivideByZero => Reason::DivideByZero,
        Fault::ClassCast => Reason::ClassCast,
        Fault::ArrayStore => Reason::ArrayStore,
        Fault::NegativeSize => Reason::NegativeSize,
    }
}

impl Translator<'_, '_, '_> {
    /// Whether this block's own handlers are compiled before any exception has been seen.
    fn is_eager(&self) -> bool {
        !self.body.flow.blocks[self.current].handlers.is_empty()
            && self.b.vm.counters(self.body.method).is_none()
    }

    /// Whether an instruction that may throw here needs a landing block.
    pub fn catches(&self) -> bool {
        self.caller_catches
            || self.is_covered()
                && (self.is_eager()
                    || self
                        .b
                        .vm
                        .has_failed(self.body.method, None, Reason::Exception))
    }

    /// Emits a safepoint that may throw, and that runs the current instruction again after a
    /// deoptimization.
    pub fn throwing(&mut self, op: Op, ty: Type, args: &[Temp]) -> Temp {
        let state = self.state_before();
        let result = self.b.stateful(op, ty, args, state);
        if self.catches() {
            let (landing, exception) = self.b.land();
            self.throw(landing, exception);
        }
        result
    }

    /// Makes sure of a condition, or deoptimizes to run the current instruction again.
    pub fn guard(&mut self, condition: Condition, reason: Reason) -> Option<Temp> {
        let condition = self.b.simplest(condition);
        if let Some(verdict) = self.b.decide(condition).filter(|verdict| verdict.holds) {
            return Some(self.b.proof_of(verdict));
        }
        let state = self.state_before();
        self.b.guard(condition, reason, |_| state)
    }

    /// Makes sure of a condition, or raises `fault`. Returns the proof.
    pub fn check(&mut self, condition: Condition, fault: Fault, operands: &[Temp]) -> Option<Temp> {
        let condition = self.b.simplest(condition);
        let reason = reason_for(fault);
        match self.b.decide(condition) {
            Some(verdict) if verdict.holds => return Some(self.b.proof_of(verdict)),
            None if !self.has_failed(reason) && !self.is_eager() => {
                let state = self.state_before();
                return self.b.guard(condition, reason, |_| state);
            }
            _ => {}
        }
        decide!(
            self.b,
            self.position(),
            "check kept",
            "{reason} is expected to fail, so it throws in compiled code"
        );
        let [passed, failed] = self.b.branch(condition, PASSES);
        self.b.block = failed?;
        let exception = self.allocate(Op::Runtime(Helper::NewException(fault)), operands);
        self.throw(self.b.block, exception);
        self.b.block = passed?;
        Some(self.b.op(Op::Anchor, Type::Proof, &[]))
    }

    pub fn check_null(&mut self, object: Temp) -> Option<Temp> {
        let nonnull = self.b.nonnull(object);
        self.check(nonnull, Fault::NullPointer, &[])
    }

    /// Sends an open block to the handlers of the current instruction.
    pub fn throw(&mut self, block: Block, exception: Temp) {
        if self.body.flow.blocks[self.current].handlers.is_empty() {
            let here = std::mem::replace(&mut self.b.block, block);
            self.leave(exception, true);
            self.b.block = here;
            return;
        }
        let mut slots = self.slots.clone();
        slots.values.truncate(self.locals());
        slots.values.push(exception);
        self.thrown.push(Arrival { block, slots });
    }

    /// Matches the exceptions of the current bytecode block against its handlers.
    pub fn dispatch_exceptions(&mut self) {
        let mut thrown = std::mem::take(&mut self.thrown);
        // An exception of a known class goes straight to its handler, which may have no use for it.
        let is_known = |arrival: &mut Arrival| {
            arrival
                .slots
                .values
                .last()
                .is_some_and(|&exception| self.b.ref_fact(exception).is_exact)
        };
        for known in thrown.extract_if(.., is_known).collect::<Vec<_>>() {
            self.match_handlers(vec![known]);
        }
        self.match_handlers(thrown);
    }

    fn match_handlers(&mut self, thrown: Vec<Arrival>) -> Option<()> {
        self.merge(thrown)?;
        let exception = self.peek(0);
        let block = &self.body.flow.blocks[self.current];
        for handler in &block.covering {
            if handler.catch_type == 0 {
                return self.go_to(handler.target);
            }
            let Some(class) = self.b.vm.catch_class(self.body.method, handler.catch_type) else {
                let height = self.locals() + block.stack.as_ref().map_or(0, Vec::len);
                self.discard(1);
                self.slots.values.resize(height, self.b.graph.dead());
                let state = self.state_at(block.start, Resume::Reexecute);
                self.b
                    .end(Op::Deoptimize(Reason::Unlinked), &[exception], Some(state));
                return None;
            };
            let matches = Condition::new(Test::Instance { class, null: false }, &[exception], true);
            let [caught, passed] = self.b.branch(matches, 0.5);
            if let Some(caught) = caught {
                self.b.block = caught;
                let proof = self.b.op(Op::Anchor, Type::Proof, &[]);
                let cast = self.b.cast(exception, class, proof);
                self.discard(1);
                self.push(cast);
                self.fork_to(caught, handler.target);
                self.discard(1);
                self.push(exception);
            }
            self.b.block = passed?;
        }
        self.leave(exception, true);
        None
    }
}
