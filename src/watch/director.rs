//! Runs each compilation as planned, and writes the logs and reports about it.

use super::events::{self, JitLog};
use super::plan::{BACK_END, Plan};
use super::recorder::Recorder;
use super::sink::Sink;
use super::times::PassTimes;
use super::{log, unmatched};
use crate::cli::{Settings, Watching};
use crate::report::{Compilation, Dump, Sources};
use crate::text::warn;
use anyhow::Result;
use jitra_opt::ir::Form;
use jitra_opt::vm::{MethodId, Vm};
use jitra_opt::{Config, Observer, Pipeline, Request};
use jitra_vm::options::Output;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

/// One method to compile.
pub struct Task<'t> {
    pub vm: &'t dyn Vm,
    pub method: MethodId,
    pub pipeline: &'t Pipeline,
    pub osr_bci: Option<u32>,
    pub seed: Option<u64>,
    pub back_end: jitra_codegen::Options,
}

pub struct Director {
    pub plan: Plan,
    watching: Watching,
    sink: Arc<Sink>,
    jit_log: Option<Arc<JitLog>>,
    times: Option<Mutex<PassTimes>>,
    /// `None` also once a page could not be written.
    dump: Mutex<Option<Dump>>,
    /// Present if pages are made.
    sources: Option<Sources>,
    has_chosen: AtomicBool,
}

/// Finds the mistakes in compiler options, with no other effect.
pub fn check(settings: &Settings, config: Config) -> Result<()> {
    Plan::new(&settings.watching, config, Form::Plain).map(drop)
}

impl Director {
    /// `start` is the form in which graphs arrive. `makes_pages` asks for whole records even
    /// without `--dump`.
    pub fn new(
        settings: &Settings,
        config: Config,
        start: Form,
        makes_pages: bool,
    ) -> Result<Director> {
        let watching = settings.watching.clone();
        let plan = Plan::new(&watching, config, start)?;
        let sink = Arc::new(Sink::open(&watching)?);
        let rules = plan.config.rules();
        let logging = rules
            .iter()
            .filter(|rule| rule.log.iter().any(|name| name == "jit"));
        let by_rule: Vec<_> = logging.map(|rule| rule.pattern.clone()).collect();
        let jit_patterns = match watching.log.iter().any(|name| name == "jit") {
            true => Some(plan.patterns.clone()),
            false => Some(by_rule).filter(|patterns| !patterns.is_empty()),
        };
        let jit_log = jit_patterns.map(|patterns| Arc::new(JitLog::new(sink.clone(), patterns)));
        let makes_pages = makes_pages || watching.dump.is_some();
        let logs_passes =
            names_a_pass(&watching.log) || rules.iter().any(|rule| names_a_pass(&rule.log));
        events::subscribe(makes_pages || logs_passes, jit_log.clone())?;
        let class_path = settings.property("java.class.path").unwrap_or_default();
        let sources = || Sources::new(&watching.source_path, class_path, &settings.vm.java_home);
        Ok(Director {
            plan,
            sink,
            jit_log,
            times: watching.time_passes.then(Mutex::default),
            dump: Mutex::new(watching.dump.as_deref().map(Dump::create).transpose()?),
            sources: makes_pages.then(sources),
            has_chosen: AtomicBool::new(false),
            watching,
        })
    }

    /// Has `run` compile a method. Returns its output, and the record if one was kept.
    pub fn compile(
        &self,
        task: &Task,
        run: impl FnOnce(&Request, &mut dyn Observer, jitra_codegen::Options) -> Output,
    ) -> (Output, Option<Compilation>) {
        let Task {
            vm,
            method,
            pipeline,
            ..
        } = *task;
        let is_chosen = self.plan.is_chosen(vm, method);
        let by_rule = self
            .plan
            .config
            .rule_for(vm, method)
            .map(|rule| &rule.log)
            .filter(|log| names_a_pass(log));
        let logged = by_rule
            .filter(|_| !names_a_pass(&self.watching.log))
            .unwrap_or(&self.watching.log);
        let keeps_ir = self.sources.is_some() || names_a_pass(logged);
        let limit = |name: &str| {
            let given = self.watching.limits.iter().rfind(|limit| limit.0 == name);
            given.filter(|_| is_chosen).map(|limit| limit.1)
        };
        let request = Request {
            osr_bci: task.osr_bci,
            verify: self.watching.verify,
            evaluate: self.watching.evaluate && is_chosen,
            seed: task.seed,
            limit: limit(&pipeline.name),
            ..Request::new(pipeline)
        };
        let mut back_end =
            limit(BACK_END).map_or(task.back_end, |count| task.back_end.with_stages(count));
        if let Some(count) = self.watching.withheld_registers.filter(|_| is_chosen) {
            back_end.withheld_registers = count;
        }
        back_end.verify |= self.watching.verify;
        back_end.listing |= self.sources.is_some();

        let patterns = &self.plan.patterns;
        let mut recorder = Recorder::new(
            is_chosen || by_rule.is_some(),
            patterns,
            keeps_ir,
            self.times.as_ref(),
        );
        let output = run(&request, &mut recorder, back_end);
        self.has_chosen
            .fetch_or(recorder.is_chosen, Ordering::Relaxed);
        for &(stage, time) in output.iter().flat_map(|(_, times)| times) {
            recorder.time(stage, true, time, None);
        }
        let listing = output
            .as_ref()
            .ok()
            .and_then(|(listing, _)| listing.as_ref());
        let record = recorder.finish(vm, method, listing, self.sources.as_ref());
        let record = record.map(|record| Compilation {
            pipeline: pipeline.name.clone(),
            osr_bci: task.osr_bci,
            failure: output.as_ref().err().map(ToString::to_string),
            failed_stage: output.as_ref().err().map(|error| error.stage),
            ..record
        });
        if let Some(record) = &record {
            self.publish(record, logged);
        }
        (output, record)
    }

    fn publish(&self, record: &Compilation, logged: &[String]) {
        if names_a_pass(logged) {
            log::write(&self.sink, record, logged, &self.watching);
        }
        let mut dump = self.dump.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(Err(error)) = dump.as_mut().map(|dump| dump.add(record)) {
            warn(&format!("the report ends here: {error}"));
            *dump = None;
        }
    }

    /// Writes what is due at the end of a run.
    pub fn finish(&self) {
        if let Some(jit_log) = &self.jit_log {
            jit_log.finish();
        }
        if let Some(times) = &self.times {
            times
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .write(&self.sink);
        }
        if let Some(dump) = &*self.dump.lock().unwrap_or_else(PoisonError::into_inner) {
            warn(&dump.summary());
        }
    }

    /// If `--method` chose no compilation, says why. `loaded` lists every method that there is.
    pub fn explain_no_match(
        &self,
        loaded: &mut dyn Iterator<Item = unmatched::Loaded>,
    ) -> Option<String> {
        let is_due = !self.plan.patterns.is_empty() && !self.has_chosen.load(Ordering::Relaxed);
        is_due.then(|| unmatched::explain(&self.watching.methods, &self.plan.patterns, loaded))
    }
}

fn names_a_pass(log: &[String]) -> bool {
    log.iter().any(|name| name != "jit")
}
