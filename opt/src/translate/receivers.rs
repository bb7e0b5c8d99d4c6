//! Finding the target of a virtual or interface call: from the receiver's known class, from the
//! classes loaded so far, or from the classes that the profile saw.

use super::profile::TypeProfile;
use super::{Exits, Invoker, Site};
use crate::build::{Builder, Condition};
use crate::decide;
use crate::ir::{Cond, Dispatch, Op, Reason, Temp, Test, Type};
use crate::text::{class_name, method_name};
use crate::vm::{ClassId, MethodId};

/// The share of calls that a class needs for a test of its own beside a dynamic call.
const COMMON: f32 = 0.3;

impl Builder<'_, '_> {
    /// The claim that a non-null object is of just this class.
    pub(super) fn has_class(&mut self, object: Temp, class: ClassId, nonnull: Temp) -> Condition {
        let actual = self.proven(Op::ClassOf, Type::Int, &[object], nonnull);
        self.compare_with(actual, Cond::Eq, class.0.into())
    }

    /// The proof for an object that is known not to be null.
    pub(super) fn nonnull_proof(&mut self, object: Temp) -> Temp {
        let nonnull = self.nonnull(object);
        match self.decide(nonnull) {
            Some(verdict) => self.proof_of(verdict),
            None => self.op(Op::Anchor, Type::Proof, &[]),
        }
    }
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
        self.call_profiled_classes(&site, bound, exits)?;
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

    /// Tests for the common classes of the profile. Returns `None` if no other gets past them.
    fn call_profiled_classes(
        &mut self,
        site: &Site,
        bound: ClassId,
        exits: &mut Exits,
    ) -> Option<()> {
        let vm = self.builder.vm;
        let caller = self.builder.graph.scopes[site.position.scope].method;
        // The profile at a call through a method handle is not about this receiver.
        let is_own = site.named_class.is_some();
        let Some(profile) = TypeProfile::read(vm, caller, site.position.bci).filter(|_| is_own)
        else {
            return Some(());
        };
        let is_closed = profile.is_complete && self.may_guard(site, Reason::TypeProfile);
        let mut classes = profile.classes;
        classes.retain(|&(class, share)| {
            (is_closed || share >= COMMON) && vm.is_subtype(class, bound)
        });
        let mut remaining = 1.0_f32;
        for (index, &(class, share)) in classes.iter().enumerate() {
            let Some(target) = vm.select(class, site.method) else {
                continue;
            };
            let nonnull = self.builder.nonnull_proof(site.args[0]);
            let is_class = self.builder.has_class(site.args[0], class, nonnull);
            let (proof, others) = if is_closed && index + 1 == classes.len() {
                (self.guard(site, is_class, Reason::TypeProfile)?, None)
            } else {
                let [matching, others] = self
                    .builder
                    .branch(is_class, (share / remaining).clamp(0.001, 0.999));
                let Some(matching) = matching else { continue };
                self.builder.block = matching;
                (self.builder.op(Op::Anchor, Type::Proof, &[]), others)
            };
            let mut narrowed = site.clone();
            narrowed.args[0] = self.builder.proven(
                Op::Cast { class, exact: true },
                Type::Ref,
                &site.args[..1],
                proof,
            );
            let why = match crate::logs_decisions() {
                true => format!(
                    "{:.0}% of receivers were {}",
                    100.0 * share,
                    class_name(vm, class)
                ),
                false => String::new(),
            };
            self.call_target(narrowed, target, &why, exits);
            self.builder.block = others?;
            remaining = (remaining - share).max(0.001);
        }
        Some(())
    }
}
