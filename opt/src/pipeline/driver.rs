//! The driver, which alone times, traces, reports and checks the actions.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use super::{Action, CompileError, Pipeline};
use crate::check::{Behaviour, verify};
use crate::ir::{Arena, Form, Graph};
use crate::passes::{DESSA, LOWER};
use crate::text::method_name;
use crate::translate::translate;
use crate::vm::{MethodId, Vm};
use crate::{Session, decide};

/// A method that translates to more instructions gets only the actions that code needs.
const MAX_OPTIMIZED: usize = 150_000;

/// How to run a pipeline.
#[derive(Clone, Copy, Debug)]
pub struct Request<'r> {
    pub pipeline: &'r Pipeline,
    /// The loop head at which to enter, for on-stack replacement.
    pub osr_bci: Option<u32>,
    /// Whether to add `dessa` and `lower` where the pipeline stops short of them.
    pub lower: bool,
    /// Whether to verify the IR after each action.
    pub verify: bool,
    /// Whether to evaluate the IR after each action, and compare what it does.
    pub evaluate: bool,
    /// Shuffles worklists.
    pub seed: Option<u64>,
    /// Runs only this many of the pipeline's actions, in order to bisect.
    pub limit: Option<usize>,
}

impl<'r> Request<'r> {
    /// A request for lowered code, with no checks.
    pub fn new(pipeline: &'r Pipeline) -> Self {
        Request {
            pipeline,
            osr_bci: None,
            lower: true,
            verify: false,
            evaluate: false,
            seed: None,
            limit: None,
        }
    }
}

/// What one action did.
pub struct PassReport<'r, 'a> {
    /// The action; the first is `translate`, or `parse` for a graph that was given.
    pub name: &'static str,
    /// Its place: 0 for the first, so that a `limit` of *n* ends after step *n*.
    pub step: usize,
    pub changed: bool,
    pub time: Duration,
    /// The graph after it, which has not been verified yet.
    pub graph: &'r Graph<'a>,
    pub vm: &'r dyn Vm,
}

/// Sees the graph after each action, outside the action's span and its time. `()` sees nothing.
pub trait Observer {
    fn after_pass(&mut self, report: &PassReport);
}

impl Observer for () {
    fn after_pass(&mut self, _: &PassReport) {}
}

impl<F: FnMut(&PassReport)> Observer for F {
    fn after_pass(&mut self, report: &PassReport) {
        self(report);
    }
}

/// The result of a compilation.
pub struct Compiled<'a> {
    pub graph: Graph<'a>,
    /// The size of the bytecode that went in, inlined methods included.
    pub bytecode_bytes: usize,
}

/// Translates a method and runs a pipeline on it.
///
/// It opens the span `compilation` (fields `method`, `pipeline`, `osr_bci`), and inside it a span
/// `pass` (field `name`) for each action. Both have the target `jitra::compile`.
pub fn compile<'a>(
    arena: &'a Arena,
    vm: &dyn Vm,
    method: MethodId,
    request: &Request,
    observer: &mut dyn Observer,
) -> Result<Compiled<'a>, CompileError> {
    let mut graph = Graph::new(arena, method);
    graph.osr_bci = request.osr_bci;
    let bytecode_bytes = drive(&mut graph, vm, request, observer, true)?;
    Ok(Compiled {
        graph,
        bytecode_bytes,
    })
}

/// Runs a pipeline's actions on a graph that already exists, such as one parsed from text.
pub fn optimize(
    graph: &mut Graph,
    vm: &dyn Vm,
    request: &Request,
    observer: &mut dyn Observer,
) -> Result<(), CompileError> {
    request.pipeline.check(graph.form)?;
    drive(graph, vm, request, observer, false).map(drop)
}

fn drive(
    graph: &mut Graph,
    vm: &dyn Vm,
    request: &Request,
    observer: &mut dyn Observer,
    from_bytecode: bool,
) -> Result<usize, CompileError> {
    let pipeline = request.pipeline;
    let _span = tracing::debug_span!(
        target: "jitra::compile",
        "compilation",
        method = method_name(vm, graph.method()),
        pipeline = pipeline.name,
        osr_bci = graph.osr_bci,
    )
    .entered();
    let random = request.seed.map(fastrand::Rng::with_seed);
    let session = Session {
        graph,
        vm,
        pipeline,
        action: "",
        random,
        tally: Default::default(),
    };
    let mut driver = Driver {
        session,
        request,
        observer,
        step: 0,
        settled: Vec::new(),
        behaviour: None,
    };
    let mut limit = request.limit;
    if from_bytecode {
        driver.step("translate", |session| {
            translate(session)?;
            let size = session.graph.insts.len();
            if size > MAX_OPTIMIZED {
                let start = session.graph.exit_position(session.graph.order[0]);
                decide!(
                    session,
                    start,
                    "not optimized",
                    "{size} instructions would cost too much"
                );
                limit = Some(0);
            }
            Ok(true)
        })?;
    } else {
        driver.step("parse", |_| Ok(true))?;
    }
    for action in pipeline.actions.iter().take(limit.unwrap_or(usize::MAX)) {
        driver.run(action)?;
    }
    if request.lower && matches!(driver.session.graph.form, Form::Ssa | Form::Mixed) {
        driver.run(&DESSA)?;
    }
    if request.lower && driver.session.graph.form == Form::Plain {
        driver.run(&LOWER)?;
    }
    Ok(driver.session.tally.bytecode_bytes)
}

/// What a panic said.
pub fn panic_message(payload: &(dyn Any + Send)) -> &str {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    text.or(payload.downcast_ref::<&str>().copied())
        .unwrap_or("a panic")
}

struct Driver<'s, 'a> {
    session: Session<'s, 'a>,
    request: &'s Request<'s>,
    observer: &'s mut dyn Observer,
    step: usize,
    /// The actions that have found nothing to do since the graph last changed.
    settled: Vec<&'static str>,
    /// What the graph did after the last action.
    behaviour: Option<Behaviour>,
}

impl Driver<'_, '_> {
    fn run(&mut self, action: &Action) -> Result<(), CompileError> {
        let is_settled = self.settled.contains(&action.name);
        self.step(action.name, |session| {
            Ok(!is_settled && (action.run)(session))
        })
    }

    fn step(
        &mut self,
        action: &'static str,
        work: impl FnOnce(&mut Session) -> Result<bool, CompileError>,
    ) -> Result<(), CompileError> {
        self.session.action = action;
        let span = tracing::debug_span!(target: "jitra::compile", "pass", name = action);
        let start = Instant::now();
        let outcome = span.in_scope(|| catch_unwind(AssertUnwindSafe(|| work(&mut self.session))));
        let time = start.elapsed();
        drop(span);
        let changed = outcome.map_err(|payload| CompileError::Crashed {
            action,
            message: panic_message(&*payload).into(),
        })??;

        let (graph, vm) = (&*self.session.graph, self.session.vm);
        match changed {
            true => self.settled.clear(),
            false => self.settled.push(action),
        }
        let step = self.step;
        self.step += 1;
        self.observer.after_pass(&PassReport {
            name: action,
            step,
            changed,
            time,
            graph,
            vm,
        });
        if changed && (self.request.verify || self.request.evaluate) {
            verify(graph).map_err(|problem| CompileError::Invalid { action, problem })?;
        }
        if changed && self.request.evaluate {
            let now = Behaviour::of(graph, vm);
            let before = self.behaviour.as_ref();
            if let Some(difference) = before.and_then(|before| before.difference(&now)) {
                return Err(CompileError::Miscompiled { action, difference });
            }
            self.behaviour = Some(now);
        }
        Ok(())
    }
}
