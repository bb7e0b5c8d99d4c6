//! One compilation in progress, as an action sees it, and the log of its decisions.

use std::fmt;

use crate::ir::{Graph, Position};
use crate::pipeline::Pipeline;
use crate::text::method_name;
use crate::translate::Tally;
use crate::vm::Vm;

/// The `tracing` target of decision events, which come at level `DEBUG`.
///
/// Their fields are `method` (the innermost, if inlined), `bci`, `line` (if known), `kind` (such as
/// `not inlined`) and the message, which gives the subject and the reason.
pub const DECISIONS: &str = "jitra::decision";

/// What an action works on.
pub struct Session<'s, 'a> {
    pub graph: &'s mut Graph<'a>,
    pub vm: &'s dyn Vm,
    pub(crate) pipeline: &'s Pipeline,
    pub(crate) action: &'static str,
    pub(crate) random: Option<fastrand::Rng>,
    pub(crate) tally: Tally,
}

impl Session<'_, '_> {
    /// The value of one of the running action's options.
    ///
    /// # Panics
    /// If the action declares no such option.
    pub fn option(&self, name: &str) -> i64 {
        self.pipeline.option(self.action, name)
    }

    /// Under stress, reorders work whose order must not matter.
    pub fn shuffle<T>(&mut self, work: &mut [T]) {
        if let Some(random) = &mut self.random {
            random.shuffle(work);
        }
    }
}

/// Logs a decision: `decide!(session, position, "kind", "format", arguments…)`.
///
/// The first argument is anything with the fields `graph` and `vm`. Nothing is evaluated unless
/// someone listens.
#[macro_export]
macro_rules! decide {
    ($on:expr, $position:expr, $kind:expr, $($message:tt)+) => {
        if $crate::logs_decisions() {
            $crate::log_decision(&$on.graph, $on.vm, $position, $kind, format_args!($($message)+));
        }
    };
}

/// Whether anyone listens to [`DECISIONS`].
#[inline]
pub fn logs_decisions() -> bool {
    tracing::enabled!(target: DECISIONS, tracing::Level::DEBUG)
}

/// The work of [`decide!`].
#[cold]
pub fn log_decision(graph: &Graph, vm: &dyn Vm, at: Position, kind: &str, message: fmt::Arguments) {
    let method = graph.scopes[at.scope].method;
    let line = vm
        .code(method)
        .and_then(|(code, pool)| code.line(&pool, at.bci));
    let method = method_name(vm, method);
    tracing::debug!(target: DECISIONS, method, bci = at.bci, line, kind, "{message}");
}
