//! Follows one compilation from pass to pass.

use super::events::{capture_decisions, take_decisions};
use super::times::PassTimes;
use crate::report::{Compilation, Machine, Methods, Pass, Snapshot, Sources};
use jitra_codegen::listing::Listing;
use jitra_opt::text::method_name;
use jitra_opt::vm::{MethodId, Vm};
use jitra_opt::{MethodPattern, Observer, PassReport};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

pub struct Recorder<'d> {
    /// Whether the compilation is one of the chosen. It becomes one by inlining a chosen method.
    pub is_chosen: bool,
    /// If not, only the decisions in or about a chosen method are kept.
    is_root_chosen: bool,
    patterns: &'d [MethodPattern],
    /// Whether the IR of a chosen compilation is wanted.
    keeps_ir: bool,
    times: Option<&'d Mutex<PassTimes>>,
    methods: Methods,
    passes: Vec<Pass>,
    instructions: usize,
}

impl<'d> Recorder<'d> {
    pub fn new(
        is_chosen: bool,
        patterns: &'d [MethodPattern],
        keeps_ir: bool,
        times: Option<&'d Mutex<PassTimes>>,
    ) -> Self {
        capture_decisions(keeps_ir);
        Recorder {
            is_chosen,
            is_root_chosen: is_chosen,
            patterns,
            keeps_ir,
            times,
            methods: Methods::default(),
            passes: Vec::new(),
            instructions: 0,
        }
    }

    /// Counts a pass, or a stage of the back end, in the table of times.
    pub fn time(&self, name: &'static str, changed: bool, time: Duration, before: Option<usize>) {
        if let Some(times) = self.times.filter(|_| self.is_chosen) {
            let sizes = [before.unwrap_or(self.instructions), self.instructions];
            let mut times = times.lock().unwrap_or_else(PoisonError::into_inner);
            times.add(name, changed, time, sizes);
        }
    }

    /// The record, if one was kept. With `sources`, it has all that a page shows.
    pub fn finish(
        self,
        vm: &dyn Vm,
        method: MethodId,
        listing: Option<&Listing>,
        sources: Option<&Sources>,
    ) -> Option<Compilation> {
        capture_decisions(false);
        (self.is_chosen && self.keeps_ir).then(|| Compilation {
            method: method_name(vm, method),
            methods: sources.map_or(Vec::new(), |sources| self.methods.describe(vm, sources)),
            machine: listing.map(|listing| Machine::new(listing, &self.methods)),
            passes: self.passes,
            ..Compilation::default()
        })
    }
}

impl Observer for Recorder<'_> {
    fn after_pass(&mut self, report: &PassReport) {
        let PassReport { graph, vm, .. } = *report;
        let mut decisions = take_decisions();
        let is_match = |method| {
            self.patterns
                .iter()
                .any(|pattern| pattern.matches(vm, method))
        };
        self.is_chosen =
            self.is_chosen || graph.scopes.iter().any(|(_, scope)| is_match(scope.method));
        if !self.is_chosen {
            return;
        }
        let size = graph
            .block_ids()
            .map(|block| graph[block].phis.len() + graph[block].body.len() + 1);
        let before = std::mem::replace(&mut self.instructions, size.sum());
        self.time(report.name, report.changed, report.time, Some(before));
        if !self.keeps_ir {
            return;
        }
        if !self.is_root_chosen {
            let methods = graph.scopes.iter().map(|(_, scope)| scope.method);
            let names: Vec<String> = methods
                .filter(|&method| is_match(method))
                .map(|method| method_name(vm, method))
                .collect();
            decisions.retain(|decision| {
                names
                    .iter()
                    .any(|name| decision.method == *name || decision.message.starts_with(name))
            });
        }
        self.methods.update(graph);
        let last = self
            .passes
            .iter()
            .rev()
            .find_map(|pass| pass.snapshot.as_ref());
        let snapshot = report
            .changed
            .then(|| Snapshot::new(graph, vm, &self.methods, last));
        self.passes.push(Pass {
            name: report.name,
            step: report.step,
            microseconds: report.time.as_micros(),
            instructions: self.instructions,
            decisions,
            snapshot,
        });
    }
}
