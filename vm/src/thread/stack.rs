//! The one walker of Java stacks, for roots, traces and callers.
//!
//! A thread's interpreter frames form one chain. Compiled frames lie on the native stack in runs,
//! and each exit from a run pushes an [`Anchor`] that notes which interpreter frame was the latest.
//! Merging the two chains gives all frames in order.

use std::fmt;
use std::ops::ControlFlow;

use super::{Frame, Thread, upcalls};
use crate::metadata::{Body, MethodRef};
use crate::object::Visitor;

/// A run of compiled frames, which has called out of compiled code. It lies on the native stack.
#[repr(C)]
pub struct Anchor {
    /// The address of the anchor before it, or zero.
    pub previous: usize,
    /// The latest interpreter frame when it was pushed. That is older than the run.
    pub interpreter_frame: Option<Frame>,
}

/// Is given each activation in turn, until it breaks.
pub type Walker<'a> = dyn FnMut(Activation) -> ControlFlow<()> + 'a;

/// A part of a stack.
pub enum Segment<'a> {
    Interpreted(Frame),
    Compiled(&'a Anchor),
}

/// A method that is running, and the instruction that it is at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Activation {
    pub method: MethodRef,
    pub bci: u32,
}

impl Activation {
    /// As an exception's backtrace holds it. Bits 16 to 31 are free.
    pub fn to_word(&self) -> u64 {
        u64::from(self.method.address()) << 32 | u64::from(self.bci)
    }

    /// Only for a word of a backtrace.
    pub(crate) fn from_word(word: u64) -> Option<Self> {
        // SAFETY: Java code cannot see a backtrace, and it keeps its classes loaded.
        let method = unsafe { MethodRef::from_address((word >> 32) as u32) }?;
        Some(Self {
            method,
            bci: u32::from(word as u16),
        })
    }
}

/// As a line of a stack trace has it.
impl fmt::Display for Activation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { method, bci } = *self;
        write!(out, "{}.{}", method.class, method.name())?;
        match (method.class.source_file(), method.line(bci)) {
            _ if method.body == Body::Native => write!(out, "(Native Method)"),
            (Some(file), Some(line)) => write!(out, "({file}:{line})"),
            (Some(file), None) => write!(out, "({file})"),
            (None, _) => write!(out, "(Unknown Source)"),
        }
    }
}

/// The parts of a stack, latest first. The thread must be the current one, or stopped.
pub fn segments(thread: &Thread) -> impl Iterator<Item = Segment<'_>> {
    let (mut frame, mut anchor) = (thread.frame.get(), thread.anchor.get());
    std::iter::from_fn(move || {
        // SAFETY: an anchor is unlinked before its native frame returns.
        match unsafe { (anchor as *const Anchor).as_ref() } {
            Some(run) if run.interpreter_frame == frame => {
                anchor = run.previous;
                Some(Segment::Compiled(run))
            }
            _ => {
                let latest = frame?;
                frame = latest.previous();
                Some(Segment::Interpreted(latest))
            }
        }
    })
}

/// Visits each activation, latest first and inlined ones included, until `visit` breaks.
pub fn walk(thread: &Thread, mut visit: impl FnMut(Activation) -> ControlFlow<()>) {
    let _ = segments(thread).try_for_each(|segment| match segment {
        Segment::Interpreted(frame) if frame.is_replaced() => ControlFlow::Continue(()),
        Segment::Interpreted(frame) => visit(Activation {
            method: frame.method(),
            bci: frame.bci(),
        }),
        Segment::Compiled(anchor) => upcalls::walk_compiled(anchor, &mut visit),
    });
}

/// The first `limit` activations that `keep` accepts.
pub fn collect(
    thread: &Thread,
    limit: usize,
    mut keep: impl FnMut(Activation) -> bool,
) -> Vec<Activation> {
    let mut found = Vec::new();
    walk(thread, |activation| {
        if keep(activation) {
            found.push(activation);
        }
        if found.len() < limit {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    });
    found
}

/// The latest method that `accept` accepts.
pub fn find(thread: &Thread, mut accept: impl FnMut(MethodRef) -> bool) -> Option<MethodRef> {
    let found = collect(thread, 1, |activation| accept(activation.method));
    found.first().map(|activation| activation.method)
}

pub(super) fn visit_roots(thread: &Thread, visit: &mut Visitor) {
    for segment in segments(thread) {
        match segment {
            Segment::Interpreted(frame) => frame.visit_roots(visit),
            Segment::Compiled(anchor) => upcalls::visit_compiled_roots(anchor, visit),
        }
    }
}
