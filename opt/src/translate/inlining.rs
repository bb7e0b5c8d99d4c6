//! Whether to inline a direct call, and if not, why not.

use super::method::{Body, Translator};
use super::profile::{call_frequency, is_straight};
use super::{Exits, Invoker, Site};
use crate::decide;
use crate::text::method_name;
use crate::vm::{InlineHint, SampledCall};

/// No method this small is worth a call.
const TRIVIAL_SIZE: usize = 8;
/// A call is hot if it runs at least this often for each entry to the compiled method.
const HOT: f32 = 0.1;
/// And cold below this.
const COLD: f32 = 0.004;
/// A call that is reached this often for each entry is likely.
const LIKELY: f32 = 0.3;
/// Method handles nest deeply, so forced inlining goes this much deeper than the rest.
const FORCED_DEPTH: usize = 40;
/// What a sampled callee calls has this fraction of a budget to itself.
const SAMPLED_BUDGET_DIVISOR: usize = 3;
/// Nothing more is inlined into a graph of this many budgets.
const MOST_BUDGETS: usize = 10;

/// The bounds on inlining. Sizes are in bytes of bytecode.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub size: usize,
    pub hot_size: usize,
    pub sampled_size: usize,
    pub depth: usize,
    pub recursion: usize,
    pub recursive_size: usize,
    /// The number of instructions from which a graph counts as full.
    pub budget: usize,
    /// Without the profile, only straight-line methods are inlined, and no refusal is logged.
    pub uses_profile: bool,
    pub start: Start,
    /// The product of the shares of the guesses at receivers that lead here.
    pub likelihood: f32,
}

/// Where depths, frequencies and the budget count from: the compiled method, or the innermost
/// sampled callee.
#[derive(Clone, Copy, Default)]
pub(crate) struct Start {
    depth: usize,
    instructions: usize,
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
enum Merit {
    #[strum(to_string = "it is small")]
    Small,
    #[strum(to_string = "it is hot")]
    Hot,
    #[strum(to_string = "it asks to be inlined")]
    Forced,
    #[strum(to_string = "samples of this context found it hot")]
    Sampled,
}

impl Limits {
    pub fn straight_line(size: usize) -> Self {
        Limits {
            size,
            hot_size: size,
            sampled_size: 0,
            depth: 4,
            recursion: 0,
            recursive_size: 0,
            budget: 4000,
            uses_profile: false,
            start: Start::default(),
            likelihood: 1.0,
        }
    }

    /// What to call a call that runs so often, the size of callee that it merits, and its budget.
    fn allowance(&self, frequency: Option<f32>) -> (&'static str, usize, usize) {
        let budget = match self.start.depth {
            0 => self.budget,
            _ => (self.likelihood * self.budget as f32) as usize / SAMPLED_BUDGET_DIVISOR,
        };
        match frequency.map(|frequency| frequency * self.likelihood) {
            Some(frequency) if frequency >= 1.0 / HOT => {
                ("a call in a hot loop", self.hot_size, 2 * budget)
            }
            Some(HOT..) => ("a hot call", self.hot_size, budget),
            Some(..COLD) => ("a rare call", TRIVIAL_SIZE.min(self.size), budget),
            Some(_) => ("a call that is not hot", self.size, budget),
            None => ("a call with no profile", self.size, budget / 2),
        }
    }
}

#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("it has no bytecode")]
    NoCode,
    #[error("an annotation or a compile command forbids it")]
    Forbidden,
    #[error("it is nested {0} calls deep")]
    TooDeep(usize),
    #[error("it is recursive")]
    Recursive,
    #[error("it has {size} bytes of bytecode, and the limit for {kind} is {limit}")]
    TooBig {
        size: usize,
        kind: &'static str,
        limit: usize,
    },
    #[error("the compilation has used up its budget of {0} instructions")]
    Full(usize),
    #[error("{0}")]
    Unfit(String),
}

impl<'b> Invoker<'_, 'b, '_> {
    /// Translates the callee in place of the call, if that is wise.
    pub(super) fn inline(&mut self, site: &Site) -> Option<Exits> {
        let (body, merit) = self.body_to_inline(site)?;
        self.tally.bytecode_bytes += body.code.bytes.len();
        if merit != Merit::Sampled {
            return Some(Translator::inlined(self, &body, site));
        }
        let (outer, instructions) = (self.settings.limits.start, self.charged_instructions());
        let depth = self.builder.graph.inline_chain(site.position).count();
        self.settings.limits.start = Start {
            depth,
            instructions,
        };
        let exits = Translator::inlined(self, &body, site);
        self.settings.limits.start = outer;
        self.tally.sampled_instructions += self.charged_instructions() - instructions;
        Some(exits)
    }

    fn charged_instructions(&self) -> usize {
        self.builder.graph.insts.len() - self.tally.sampled_instructions
    }

    /// The samples of a call. Those of a context that starts further in than the compiled method may
    /// come from another of its callers, and count only where this one is likely.
    pub(super) fn samples(&self, site: &Site) -> Option<SampledCall> {
        let (vm, limits) = (self.builder.vm, self.settings.limits);
        let chain = || self.builder.graph.inline_chain(site.position);
        let samples = (limits.sampled_size > 0).then(|| vm.sampled_call(&mut chain()))??;
        let callers = chain()
            .take(chain().count() - limits.start.depth)
            .skip(samples.depth);
        let frequency = call_frequency(vm, callers).unwrap_or(1.0).min(1.0);
        (samples.depth == chain().count() || frequency * limits.likelihood >= LIKELY)
            .then_some(samples)
    }

    fn body_to_inline(&self, site: &Site) -> Option<(Body<'b>, Merit)> {
        let limits = self.settings.limits;
        if !limits.uses_profile && limits.size == 0 {
            return None;
        }
        let name = || method_name(self.builder.vm, site.method);
        let verdict = self
            .judge(site)
            .and_then(|merit| Ok((self.read(site)?, merit)));
        match &verdict {
            Ok((body, merit)) => {
                let size = body.code.bytes.len();
                decide!(
                    self.builder,
                    site.position,
                    "inlined",
                    "{}: {merit}, at {size} bytes",
                    name()
                );
            }
            Err(refusal) if limits.uses_profile => {
                decide!(
                    self.builder,
                    site.position,
                    "not inlined",
                    "{}: {refusal}",
                    name()
                );
            }
            Err(_) => {}
        }
        verdict.ok()
    }

    fn read(&self, site: &Site) -> Result<Body<'b>, Refusal> {
        let vm = self.builder.vm;
        if !self.settings.limits.uses_profile && !is_straight(vm, site.method) {
            return Err(Refusal::Unfit("it has branches".into()));
        }
        let body =
            Body::new(vm, site.method, None).map_err(|error| Refusal::Unfit(error.to_string()))?;
        let slots: usize = site
            .args
            .iter()
            .map(|&arg| self.builder.graph[arg].ty.slots())
            .sum();
        let lacks_lock = body.info.is_synchronized
            && body.info.is_static
            && vm.mirror(body.info.class).is_none();
        if slots > body.code.max_locals.into() || lacks_lock {
            return Err(Refusal::Unfit("its frame cannot be set up".into()));
        }

        Ok(body)
    }

    fn judge(&self, site: &Site) -> Result<Merit, Refusal> {
        let (graph, vm, limits) = (&*self.builder.graph, self.builder.vm, self.settings.limits);
        let size = vm.code(site.method).ok_or(Refusal::NoCode)?.0.bytes.len();
        let hint = vm.method(site.method).inlining;
        if matches!(hint, InlineHint::Never | InlineHint::Blackhole) {
            return Err(Refusal::Forbidden);
        }
        if graph.insts.len() > MOST_BUDGETS * limits.budget && size > TRIVIAL_SIZE {
            return Err(Refusal::Full(MOST_BUDGETS * limits.budget));
        }
        let whole_chain = || graph.inline_chain(site.position);
        let depth = whole_chain().count() - limits.start.depth;
        let chain = || whole_chain().take(depth);
        let used = self.charged_instructions() - limits.start.instructions;
        if hint == InlineHint::Always
            && limits.uses_profile
            && depth <= limits.depth + FORCED_DEPTH
            && used < 3 * limits.budget
        {
            return Ok(Merit::Forced);
        }
        // A large method's copy of itself would use up the budget of its other calls.
        let copies = [limits.size, limits.recursive_size]
            .into_iter()
            .filter(|&most| size <= most);
        let recursion = limits.recursion * copies.count();
        if whole_chain().filter(|call| call.0 == site.method).count() > recursion {
            return Err(Refusal::Recursive);
        }
        let is_callee =
            |call: SampledCall| call.callees.iter().any(|seen| seen.method == site.method);
        if size <= limits.sampled_size && self.samples(site).is_some_and(is_callee) {
            return Ok(Merit::Sampled);
        }
        let frequency = limits.uses_profile.then(|| call_frequency(vm, chain()));
        let (kind, limit, mut budget) = limits.allowance(frequency.flatten());
        if size > limit {
            return Err(Refusal::TooBig { size, kind, limit });
        }
        let is_counted = |call: &(_, _)| vm.method(call.0).inlining != InlineHint::Always;
        if depth > limits.depth && chain().filter(is_counted).count() > limits.depth {
            return Err(Refusal::TooDeep(depth));
        }
        // Finishing a hot method's small callees costs little more than calling them.
        if size <= limits.size && limit > limits.size {
            budget += budget / 2;
        }
        if used > budget && size > TRIVIAL_SIZE {
            return Err(Refusal::Full(budget));
        }
        Ok(if size <= limits.size {
            Merit::Small
        } else {
            Merit::Hot
        })
    }
}
