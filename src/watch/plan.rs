//! Which methods are compiled, and by which pipeline.

use crate::cli::Watching;
use anyhow::{Context, Result};
use jitra_opt::ir::Form;
use jitra_opt::text::method_name;
use jitra_opt::vm::{MethodId, Vm};
use jitra_opt::{Config, MethodPattern, Pipeline};
use std::collections::HashSet;

/// The name under which `--limit` knows the back end's optional stages.
pub const BACK_END: &str = "codegen";

pub struct Plan {
    pub config: Config,
    /// From `--method`.
    pub patterns: Vec<MethodPattern>,
    /// From `--passes`.
    passes: Option<Pipeline>,
    /// From `--compile`. Bisection gives thousands of whole names, so those are kept apart.
    compiled_names: HashSet<String>,
    compiled_patterns: Vec<MethodPattern>,
}

impl Plan {
    /// `start` is the form of the graphs that `--passes` will get.
    pub fn new(watching: &Watching, mut config: Config, start: Form) -> Result<Plan> {
        if let Some(file) = &watching.config {
            let text = crate::input::read_text(file)?;
            config
                .load(&text)
                .with_context(|| format!("in {}", file.display()))?;
        }
        for name in watching
            .log
            .iter()
            .filter(|name| !matches!(name.as_str(), "all" | "jit"))
        {
            config.action(name).context("--log")?;
        }
        let parse = |patterns: &[String]| {
            patterns
                .iter()
                .map(|text| MethodPattern::new(text))
                .collect::<Result<_, _>>()
        };
        let is_whole_name = |text: &String| text.contains('(') && !text.contains(['*', '?']);
        let (names, globs): (Vec<_>, Vec<_>) =
            watching.compile.iter().cloned().partition(is_whole_name);
        let passes = watching
            .passes
            .as_ref()
            .map(|list| config.pipeline_from(list, start));
        for (name, _) in &watching.limits {
            let is_given = watching
                .passes
                .as_ref()
                .is_some_and(|list| list.trim() == name);
            if !is_given && name != BACK_END {
                config.pipeline(name).context("--limit")?;
            }
        }
        Ok(Plan {
            patterns: parse(&watching.methods)?,
            passes: passes.transpose().context("--passes")?,
            compiled_names: names.into_iter().collect(),
            compiled_patterns: parse(&globs)?,
            config,
        })
    }

    pub fn is_chosen(&self, vm: &dyn Vm, method: MethodId) -> bool {
        self.patterns.is_empty()
            || self
                .patterns
                .iter()
                .any(|pattern| pattern.matches(vm, method))
    }

    fn may_compile(&self, vm: &dyn Vm, method: MethodId) -> bool {
        (self.compiled_names.is_empty() && self.compiled_patterns.is_empty())
            || self
                .compiled_patterns
                .iter()
                .any(|pattern| pattern.matches(vm, method))
            || self.compiled_names.contains(&method_name(vm, method))
    }

    /// The pipeline for a method at the tier whose usual pipeline is named `tier`.
    ///
    /// A pipeline that speculates needs a profile, so it only replaces `full`, and one that
    /// profiles only `quick`. Any other is used from the first compilation on.
    pub fn pipeline(&self, vm: &dyn Vm, method: MethodId, tier: &str) -> Option<&Pipeline> {
        if !self.may_compile(vm, method) {
            return None;
        }
        let usual = || {
            self.config
                .pipelines()
                .iter()
                .find(|pipeline| pipeline.name == tier)
        };
        match self.asked_for(vm, method) {
            Some(asked) if asked.profiles() => (tier == "quick").then_some(asked),
            Some(asked) if tier != "quick" || asked.option("translate", "speculate") == 0 => {
                Some(asked)
            }
            _ => usual(),
        }
    }

    /// The pipeline that the command line, or else the file, names for a method.
    pub fn asked_for(&self, vm: &dyn Vm, method: MethodId) -> Option<&Pipeline> {
        let given = self.passes.as_ref().filter(|_| self.is_chosen(vm, method));
        given.or_else(|| self.config.rule_for(vm, method)?.pipeline.as_ref())
    }
}
