//! Finding the target of a virtual or interface call: from the receiver's known class, from the
//! classes loaded so far, or from the classes that its profile or its samples saw.

use super::profile::TypeProfile;
use super::{Exits, Invoker, Site};
use crate::build::Condition;
use crate::decide;
use crate::ir::{Dispatch, Op, Reason, Test, Type};
use crate::text::{class_name, method_name};
use crate::vm::{ClassId, MethodId, SampledCall};

/// The share of calls that a class needs for a test of its own beside a dynamic call.
const COMMON: f32 = 0.3;

/// A guess at the receiver, and the target that follows from it.
struct Guess {
    class: ClassId,
    /// Whether subclasses are left out.
    exact: bool,
    target: MethodId,
    /// The share of calls that it should fit.
    share: f32,
}

/// The guesses for a call, the likeliest first.
#[derive(Default)]
struct Guesses {
    each: Vec<Guess>,
    /// Whether to bet that they cover every receiver.
    is_closed: bool,
}

impl<'a> Invoker<'_, '_, 'a> {
    pub(super) fn call_dynamic(&mut self, mut site: Site<'a>, exits: &mut Exits) -> Option<()> {
        let vm = self.builder.vm;
        site.args[0] = self.builder.refined(site.args[0]);
        let fact = self.builder.ref_fact(site.args[0]);
        let named = site.named_class.unwrap_or(vm.method(site.method).class);
        let known = fact.class.filter(|&class| vm.is_subtype(class, named));
        let exact = known
            .filter(|_| fact.is_exact)
            .and_then(|class| vm.select(class, site.method));
        if let Some(target) = exact {
            self.call_target(site, target, "the receiver's class is known", exits);
            return Some(());
        }
        let bound = known.unwrap_or(named);
        let is_interface = vm.class(bound).is_interface;
        if !is_interface
            && self.builder.folds
            && let Some(target) = vm.assume_unique_target(bound, site.method)
        {
            // The verifier vouches for the named class, and the assumption for the rest.
            let class = vm.method(target).class;
            if class != bound && vm.is_subtype(class, bound) {
                let here = self.builder.op(Op::Anchor, Type::Proof, &[]);
                site.args[0] = self.builder.cast(site.args[0], class, here);
            }
            self.call_target(site, target, "no loaded class overrides it", exits);
            return Some(());
        }
        if !self.settings.speculates || !self.settings.limits.uses_profile {
            self.emit_call(&site, exits);
            return Some(());
        }
        let guesses = self.guesses(&site, bound);
        self.call_guesses(&site, guesses, exits)?;
        let may_guard = is_interface && self.may_guard(&site, Reason::TypeProfile);
        let target = may_guard
            .then(|| vm.assume_unique_target(bound, site.method))
            .flatten();
        let holder = target.map(|target| (target, vm.method(target).class));
        if let Some((target, class)) = holder.filter(|&(_, class)| vm.is_subtype(class, bound)) {
            let is_holder =
                Condition::new(Test::Instance { class, null: true }, &site.args[..1], true);
            let proof = self.guard(&site, is_holder, Reason::TypeProfile)?;
            site.args[0] = self.builder.cast(site.args[0], class, proof);
            self.call_target(site, target, "only one loaded class implements it", exits);
            return Some(());
        }
        let name = || method_name(vm, site.method);
        decide!(
            self.builder,
            site.position,
            "not inlined",
            "{}: the receiver may be of several classes",
            name()
        );
        self.emit_call(&site, exits);
        Some(())
    }

    fn call_target(&mut self, site: Site, method: MethodId, why: &str, exits: &mut Exits) {
        decide!(
            self.builder,
            site.position,
            "devirtualized",
            "{}: {why}",
            method_name(self.builder.vm, method)
        );
        self.call_direct(
            &Site {
                method,
                dispatch: Dispatch::Direct,
                ..site
            },
            exits,
        );
    }

    fn guesses(&self, site: &Site, bound: ClassId) -> Guesses {
        // What was seen at a call through a method handle is not about this receiver.
        if site.named_class.is_none() {
            return Guesses::default();
        }
        let Some(samples) = self.samples(site) else {
            return self.profiled_guesses(site, bound);
        };
        let mut sampled = self.sampled_guesses(site, bound, &samples);
        if samples.depth > 1 && !sampled.is_empty() {
            return Guesses {
                each: sampled,
                is_closed: false,
            };
        }
        // These samples are of the calls that got past the profile's classes.
        let mut guesses = self.profiled_guesses(site, bound);
        if !guesses.is_closed {
            let rest = 1.0 - guesses.each.iter().map(|guess| guess.share).sum::<f32>();
            sampled.retain(|guess| guesses.each.iter().all(|made| made.class != guess.class));
            sampled.iter_mut().for_each(|guess| guess.share *= rest);
            guesses.each.append(&mut sampled);
        }
        guesses
    }

    fn exact_guess(
        &self,
        site: &Site,
        bound: ClassId,
        class: ClassId,
        share: f32,
    ) -> Option<Guess> {
        let vm = self.builder.vm;
        let target = vm
            .is_subtype(class, bound)
            .then(|| vm.select(class, site.method))??;
        Some(Guess {
            class,
            exact: true,
            target,
            share,
        })
    }

    fn profiled_guesses(&self, site: &Site, bound: ClassId) -> Guesses {
        let caller = self.builder.graph.scopes[site.position.scope].method;
        let Some(profile) = TypeProfile::read(self.builder.vm, caller, site.position.bci) else {
            return Guesses::default();
        };
        let is_closed = profile.is_complete && self.may_guard(site, Reason::TypeProfile);
        let common = profile
            .classes
            .into_iter()
            .filter(|&(_, share)| is_closed || share >= COMMON);
        Guesses {
            each: common
                .filter_map(|(class, share)| self.exact_guess(site, bound, class, share))
                .collect(),
            is_closed,
        }
    }

    /// Where the samples have only the callee, the guess is at the class that declares it.
    fn sampled_guesses(&self, site: &Site, bound: ClassId, samples: &SampledCall) -> Vec<Guess> {
        let vm = self.builder.vm;
        let guesses = samples.callees.iter().filter_map(|callee| {
            if let Some(class) = callee.receiver {
                return self.exact_guess(site, bound, class, callee.share);
            }
            let class = vm.method(callee.method).class;
            let fits = !vm.class(class).is_interface && vm.is_subtype(class, bound);
            let target = fits.then(|| vm.assume_unique_target(class, site.method))??;
            Some(Guess {
                class,
                exact: false,
                target,
                share: callee.share,
            })
        });
        guesses.collect()
    }

    /// Tests for each guess in turn. Returns `None` if no receiver gets past them.
    fn call_guesses(&mut self, site: &Site, guesses: Guesses, exits: &mut Exits) -> Option<()> {
        let mut remaining = 1.0_f32;
        for (index, guess) in guesses.each.iter().enumerate() {
            let &Guess {
                class,
                exact,
                target,
                share,
            } = guess;
            let fits = if exact {
                let nonnull = self.builder.nonnull_proof(site.args[0]);
                self.builder.has_class(site.args[0], class, nonnull)
            } else {
                Condition::new(Test::Instance { class, null: true }, &site.args[..1], true)
            };
            let (proof, others) = match guesses.is_closed && index + 1 == guesses.each.len() {
                true => (self.guard(site, fits, Reason::TypeProfile)?, None),
                false => {
                    let [matching, others] = self
                        .builder
                        .branch(fits, (share / remaining).clamp(0.001, 0.999));
                    let Some(matching) = matching else { continue };
                    self.builder.block = matching;
                    (self.builder.op(Op::Anchor, Type::Proof, &[]), others)
                }
            };
            let mut narrowed = site.clone();
            narrowed.args[0] =
                self.builder
                    .proven(Op::Cast { class, exact }, Type::Ref, &site.args[..1], proof);
            let why = match crate::logs_decisions() {
                true => format!(
                    "{:.0}% of receivers were {}",
                    100.0 * share,
                    class_name(self.builder.vm, class)
                ),
                false => String::new(),
            };
            let likelihood = self.settings.limits.likelihood;
            self.settings.limits.likelihood *= share;
            self.call_target(narrowed, target, &why, exits);
            self.settings.limits.likelihood = likelihood;
            self.builder.block = others?;
            remaining = (remaining - share).max(0.001);
        }
        Some(())
    }
}
