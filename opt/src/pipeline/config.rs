//! The actions and pipelines that a run knows, and the TOML files that add to them.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Action, Pipeline, PipelineError};
use crate::ir::Form;
use crate::passes;
use crate::vm::{MethodId, Vm};

/// The actions, pipelines and per-method rules of a run. The default has the built-in ones.
#[derive(Clone, Debug)]
pub struct Config {
    actions: Vec<Action>,
    pipelines: Vec<Pipeline>,
    rules: Vec<Rule>,
}

/// What a file asks for the methods that match a pattern.
#[derive(Clone, Debug)]
pub struct Rule {
    pub pattern: MethodPattern,
    pub pipeline: Option<Pipeline>,
    /// The passes to log.
    pub log: Vec<String>,
}

/// A glob over `Class.method`. The class may lack its package, and a descriptor may follow.
#[derive(Clone, Debug)]
pub struct MethodPattern(glob::Pattern);

impl MethodPattern {
    pub fn new(pattern: &str) -> Result<Self, PipelineError> {
        // A bracket starts an array type here, not a set of characters.
        let mut plain = pattern
            .replace('/', ".")
            .replace("::", ".")
            .replace('[', "[[]");
        while plain.contains("**") {
            plain = plain.replace("**", "*");
        }
        let parsed = glob::Pattern::new(&plain).map(MethodPattern);
        parsed.map_err(|error| PipelineError::BadPattern {
            pattern: pattern.into(),
            reason: error.msg,
        })
    }

    pub fn matches(&self, vm: &dyn Vm, method: MethodId) -> bool {
        let info = vm.method(method);
        self.matches_name(&vm.class(info.class).name, &info.name, &info.descriptor)
    }

    pub fn matches_name(&self, class: &str, name: &str, descriptor: &str) -> bool {
        let full = format!("{class}.{name}{descriptor}").replace('/', ".");
        let starts = [0, class.rfind(['/', '.']).map_or(0, |slash| slash + 1)];
        let ends = [full.len() - descriptor.len(), full.len()];
        let ends = &ends[..1 + usize::from(self.0.as_str().contains('('))];
        let matches = |start: usize| ends.iter().any(|&end| self.0.matches(&full[start..end]));
        starts.into_iter().any(matches)
    }
}

#[derive(Deserialize)]
struct Header {
    version: i64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: i64,
    #[serde(default)]
    pipelines: BTreeMap<String, PipelineEntry>,
    #[serde(default)]
    methods: Vec<RuleEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PipelineEntry {
    description: Option<String>,
    extends: Option<String>,
    passes: Option<Vec<String>>,
    #[serde(default)]
    options: BTreeMap<String, BTreeMap<String, toml::Value>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleEntry {
    pattern: String,
    pipeline: Option<String>,
    #[serde(default)]
    log: Vec<String>,
}

impl Default for Config {
    fn default() -> Self {
        let actions = passes::ACTIONS.to_vec();
        let mut config = Config {
            actions,
            pipelines: Vec::new(),
            rules: Vec::new(),
        };
        for &(name, description, list) in passes::PIPELINES {
            let pipeline = config
                .pipeline(list)
                .expect("the built-in pipelines are valid");
            let (name, description) = (name.into(), description.into());
            config.pipelines.push(Pipeline {
                name,
                description,
                ..pipeline
            });
        }
        config
    }
}

impl Config {
    /// The table of actions. The first is `translate`, which only has options.
    pub fn actions(&self) -> &[Action] {
        &self.actions
    }

    pub fn pipelines(&self) -> &[Pipeline] {
        &self.pipelines
    }

    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// The first rule that matches a method.
    pub fn rule_for(&self, vm: &dyn Vm, method: MethodId) -> Option<&Rule> {
        self.rules
            .iter()
            .find(|rule| rule.pattern.matches(vm, method))
    }

    /// Adds a pass from outside this crate.
    pub fn register(&mut self, action: Action) -> Result<(), PipelineError> {
        if self.action(action.name).is_ok() || self.named(action.name).is_some() {
            return Err(PipelineError::Taken(action.name.into()));
        }
        self.actions.push(action);
        Ok(())
    }

    /// Runs `action` in a named pipeline, just before the last step called `before`.
    pub fn insert(
        &mut self,
        pipeline: &str,
        before: &str,
        action: &str,
    ) -> Result<(), PipelineError> {
        let mut changed = self.pipeline(pipeline)?;
        let steps: Vec<_> = changed.actions.iter().map(|step| step.name).collect();
        let place = steps.iter().rposition(|&step| step == before);
        let place = place.ok_or_else(|| PipelineError::unknown("step", before, &steps))?;
        changed.actions.insert(place, self.action(action)?);
        changed.check(Form::Plain)?;
        self.define(changed);
        Ok(())
    }

    pub fn action(&self, name: &str) -> Result<Action, PipelineError> {
        let found = self.actions.iter().find(|action| action.name == name);
        found.copied().ok_or_else(|| {
            let actions = self.actions.iter().map(|action| action.name);
            let pipelines = self.pipelines.iter().map(|pipeline| pipeline.name.as_str());
            PipelineError::unknown("pass", name, &actions.chain(pipelines).collect::<Vec<_>>())
        })
    }

    fn named(&self, name: &str) -> Option<&Pipeline> {
        self.pipelines.iter().find(|pipeline| pipeline.name == name)
    }

    fn define(&mut self, pipeline: Pipeline) {
        match self
            .pipelines
            .iter_mut()
            .find(|known| known.name == pipeline.name)
        {
            Some(known) => *known = pipeline,
            None => self.pipelines.push(pipeline),
        }
    }

    /// The pipeline for bytecode that a list means. Its items, separated by commas, are pipelines,
    /// actions, `action.option=value`, and `-action` to leave out an action named earlier.
    pub fn pipeline(&self, list: &str) -> Result<Pipeline, PipelineError> {
        self.pipeline_from(list, Form::Plain)
    }

    /// As [`Config::pipeline`], for a graph that is in the form `start`.
    pub fn pipeline_from(&self, list: &str, start: Form) -> Result<Pipeline, PipelineError> {
        let mut pipeline = Pipeline {
            name: list.trim().into(),
            description: String::new(),
            actions: Vec::new(),
            settings: Vec::new(),
        };
        for item in list
            .split(',')
            .map(str::trim)
            .filter(|item| !item.is_empty())
        {
            self.add_item(&mut pipeline, item)?;
        }
        pipeline.check(start)?;
        Ok(pipeline)
    }

    fn add_item(&self, pipeline: &mut Pipeline, item: &str) -> Result<(), PipelineError> {
        if let Some((option, value)) = item.split_once('=') {
            let (action, option) = option.trim().split_once('.').unwrap_or((option, ""));
            self.set(pipeline, action, option, value.trim())?;
        } else if let Some(name) = item.strip_prefix('-') {
            let dropped = self.action(name)?.name;
            pipeline.actions.retain(|action| action.name != dropped);
        } else if let Some(named) = self.named(item) {
            pipeline.actions.extend(&named.actions);
            pipeline.settings.extend(&named.settings);
        } else if item != "translate" {
            pipeline.actions.push(self.action(item)?);
        }
        Ok(())
    }

    fn set(
        &self,
        pipeline: &mut Pipeline,
        action: &str,
        name: &str,
        value: &str,
    ) -> Result<(), PipelineError> {
        let action = self.action(action)?;
        let Some(option) = action.options.iter().find(|option| option.name == name) else {
            let known: Vec<_> = action.options.iter().map(|option| option.name).collect();
            return Err(PipelineError::unknown("option", name, &known));
        };
        let number = value
            .parse()
            .ok()
            .or(value.parse::<bool>().ok().map(i64::from));
        let number = number.filter(|number| (0..=option.max).contains(number));
        let number = number.ok_or_else(|| PipelineError::BadValue {
            option: format!("{}.{name}", action.name),
            value: value.into(),
            max: option.max,
        })?;
        pipeline.settings.push((action.name, option.name, number));
        Ok(())
    }

    /// Adds the pipelines and rules of a TOML file. A pipeline replaces any of the same name.
    pub fn load(&mut self, text: &str) -> Result<(), PipelineError> {
        let Header { version } = toml::from_str(text)?;
        if version != 1 {
            return Err(PipelineError::Version(version));
        }
        let file: File = toml::from_str(text)?;
        let mut waiting: Vec<_> = file.pipelines.iter().collect();
        while !waiting.is_empty() {
            // A pipeline comes after those of the file that it builds on.
            let is_ready = |&(name, entry): &(&String, &PipelineEntry)| {
                let mut used = entry.extends.iter().chain(entry.passes.iter().flatten());
                used.all(|used| used == name || waiting.iter().all(|(other, _)| *other != used))
            };
            let (name, entry) = waiting.remove(waiting.iter().position(is_ready).unwrap_or(0));
            let built = self.build(name, entry);
            self.define(built.map_err(|error| PipelineError::Within(name.clone(), error.into()))?);
        }
        for rule in file.methods {
            for pass in rule
                .log
                .iter()
                .filter(|&pass| pass != "all" && pass != "jit")
            {
                self.action(pass)?;
            }
            self.rules.push(Rule {
                pattern: MethodPattern::new(&rule.pattern)?,
                pipeline: rule.pipeline.map(|list| self.pipeline(&list)).transpose()?,
                log: rule.log,
            });
        }
        Ok(())
    }

    fn build(&self, name: &str, entry: &PipelineEntry) -> Result<Pipeline, PipelineError> {
        if self.action(name).is_ok() {
            return Err(PipelineError::Taken(name.into()));
        }
        let base = entry.extends.as_deref().or(self.named(name).map(|_| name));
        let mut pipeline = self.pipeline(base.unwrap_or(""))?;
        if let Some(passes) = &entry.passes {
            pipeline.actions.clear();
            for item in passes {
                self.add_item(&mut pipeline, item)?;
            }
        }
        for (action, options) in &entry.options {
            for (option, value) in options {
                let text = match value {
                    toml::Value::Integer(number) => number.to_string(),
                    toml::Value::Boolean(switch) => switch.to_string(),
                    other => format!("a {}", other.type_str()),
                };
                self.set(&mut pipeline, action, option, &text)?;
            }
        }
        pipeline.check(Form::Plain)?;
        pipeline.name = name.into();
        pipeline.description = entry.description.clone().unwrap_or_default();
        Ok(pipeline)
    }
}
