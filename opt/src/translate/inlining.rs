//! Whether to inline a direct call, and if not, why not.

use jitra_bytecode::{Code, Instruction, Pool};

use super::method::Body;
use super::profile::call_frequency;
use super::{Invoker, Site};
use crate::decide;
use crate::text::method_name;
use crate::vm::InlineHint;

/// No method this small is worth a call.
const TRIVIAL_SIZE: usize = 8;
/// A call is hot if it runs at least this often for each entry to the compiled method.
const HOT: f32 = 0.1;
/// And cold below this.
const COLD: f32 = 0.004;
/// Method handles nest deeply, so forced inlining goes this much deeper than the rest.
const FORCED_DEPTH: usize = 40;

/// The bounds on inlining. Sizes are in bytes of bytecode.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub size: usize,
    pub hot_size: usize,
    pub depth: usize,
    pub recursion: usize,
    /// The number of instructions from which a graph counts as full.
    pub budget: usize,
    /// Without the profile, only straight-line methods are inlined, and no refusal is logged.
    pub uses_profile: bool,
}

impl Limits {
    pub fn straight_line(size: usize) -> Self {
        Limits {
            size,
            hot_size: size,
            depth: 4,
            recursion: 0,
            budget: 4000,
            uses_profile: false,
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
    pub(super) fn body_to_inline(&self, site: &Site) -> Option<Body<'b>> {
        let limits = self.settings.limits;
        if !limits.uses_profile && limits.size == 0 {
            return None;
        }
        let name = || method_name(self.builder.vm, site.method);
        match self.judge(site).and_then(|why| Ok((self.read(site)?, why))) {
            Ok((body, why)) => {
                decide!(
                    self.builder,
                    site.position,
                    "inlined",
                    "{}: {why}, at {} bytes",
                    name(),
                    body.code.bytes.len()
                );
                Some(body)
            }
            Err(refusal) => {
                if limits.uses_profile {
                    decide!(
                        self.builder,
                        site.position,
                        "not inlined",
                        "{}: {refusal}",
                        name()
                    );
                }
                None
            }
        }
    }

    fn read(&self, site: &Site) -> Result<Body<'b>, Refusal> {
        let vm = self.builder.vm;
        let branches = |(_, instruction): (u32, Instruction)| {
            let mut has_target = false;
            instruction.for_each_target(|_| has_target = true);
            has_target
        };
        let is_straight = |(code, _): (Code, Pool)| {
            code.handlers().len() == 0 && !code.instructions().flatten().any(branches)
        };
        if !self.settings.limits.uses_profile && !vm.code(site.method).is_some_and(is_straight) {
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

    fn judge(&self, site: &Site) -> Result<&'static str, Refusal> {
        let (graph, vm, limits) = (&*self.builder.graph, self.builder.vm, self.settings.limits);
        let size = vm.code(site.method).ok_or(Refusal::NoCode)?.0.bytes.len();
        let hint = vm.method(site.method).inlining;
        if matches!(hint, InlineHint::Never | InlineHint::Blackhole) {
            return Err(Refusal::Forbidden);
        }
        let chain = || graph.inline_chain(site.position).map(|(method, _)| method);
        let (depth, used) = (chain().count(), graph.insts.len());
        if hint == InlineHint::Always
            && limits.uses_profile
            && depth <= limits.depth + FORCED_DEPTH
            && used < 3 * limits.budget
        {
            return Ok("it asks to be inlined");
        }
        let frequency = limits
            .uses_profile
            .then(|| call_frequency(graph, vm, site.position))
            .flatten();
        let (kind, limit, budget) = match frequency {
            Some(frequency) if frequency >= 1.0 / HOT => {
                ("a call in a hot loop", limits.hot_size, 2 * limits.budget)
            }
            Some(frequency) if frequency >= HOT => ("a hot call", limits.hot_size, limits.budget),
            Some(frequency) if frequency < COLD => {
                ("a rare call", TRIVIAL_SIZE.min(limits.size), limits.budget)
            }
            Some(_) => ("a call that is not hot", limits.size, limits.budget),
            None => ("a call with no profile", limits.size, limits.budget / 2),
        };
        if size > limit {
            return Err(Refusal::TooBig { size, kind, limit });
        }
        if depth > limits.depth
            && chain()
                .filter(|&method| vm.method(method).inlining != InlineHint::Always)
                .count()
                > limits.depth
        {
            return Err(Refusal::TooDeep(depth));
        }
        let recursion = limits.recursion * if size <= limits.size { 2 } else { 1 };
        if chain().filter(|&method| method == site.method).count() > recursion {
            return Err(Refusal::Recursive);
        }
        if used > budget && size > TRIVIAL_SIZE {
            return Err(Refusal::Full(budget));
        }
        Ok(if size <= limits.size {
            "it is small"
        } else {
            "it is hot"
        })
    }
}
