//! One sample: a call, and the stack on which it was made.

use crate::jit::frames::Run;
use crate::metadata::{ClassRef, MethodRef};
use crate::thread::Thread;
use crate::thread::stack::{self, Activation, Segment};

/// The most activations in a sample, and so in a context.
const DEPTH: usize = 28;

/// What is compiled as a whole: a method, or one of its loops.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Unit {
    pub method: MethodRef,
    pub osr_bci: Option<u32>,
}

pub(super) struct Sample {
    pub callee: MethodRef,
    pub receiver: Option<ClassRef>,
    /// Innermost first. It has at least the caller.
    pub chain: Vec<Activation>,
    /// For each activation, the unit in whose frame it runs.
    pub units: Vec<Unit>,
}

impl Sample {
    pub fn take(thread: &Thread, callee: MethodRef, receiver: Option<ClassRef>) -> Self {
        let mut sample = Self {
            callee,
            receiver,
            chain: Vec::with_capacity(DEPTH),
            units: Vec::with_capacity(DEPTH),
        };
        stack::segments(thread).try_for_each(|segment| match segment {
            Segment::Interpreted(frame) if frame.is_replaced() => Some(()),
            Segment::Interpreted(frame) => {
                let (method, bci) = (frame.method(), frame.bci());
                sample.push(Activation { method, bci }, method, None)
            }
            Segment::Compiled(anchor) => Run::of(anchor).frames().try_for_each(|frame| {
                let push = |at| sample.push(at, frame.code.method, frame.code.osr_bci);
                frame.activations().try_for_each(push)
            }),
        });
        sample
    }

    /// Returns `None` once the sample is full.
    fn push(
        &mut self,
        activation: Activation,
        method: MethodRef,
        osr_bci: Option<u32>,
    ) -> Option<()> {
        self.chain.push(activation);
        self.units.push(Unit { method, osr_bci });
        (self.chain.len() < DEPTH).then_some(())
    }
}
