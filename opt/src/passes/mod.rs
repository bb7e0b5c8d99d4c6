//! The table of actions, and the built-in pipelines. Each action has a file of its own.

mod dce;
mod inline;
mod lower;
mod purge;
mod simplify;
mod ssa;
mod uce;

pub(crate) use lower::LOWER;
pub(crate) use ssa::DESSA;

use crate::Action;

/// Every built-in action.
pub const ACTIONS: &[Action] = &[
    crate::translate::TRANSLATE,
    ssa::SSA,
    ssa::FIXUPSSA,
    ssa::FIXUPVARS,
    ssa::PHIOPT,
    ssa::SPLITSSA,
    ssa::DESSA,
    simplify::SIMPLIFY,
    dce::DCE,
    uce::UCE,
    purge::PURGE,
    inline::INLINE,
    lower::LOWER,
];

/// The name, description and list of each built-in pipeline.
pub(crate) const PIPELINES: &[(&str, &str, &str)] = &[
    (
        "quick",
        "Compiles early and fast, and goes on profiling",
        "translate.profile=1, translate.speculate=0, translate.inline_size=16,
         ssa, splitssa, dessa, lower",
    ),
    (
        "full",
        "Makes the best code, from the profile",
        "ssa, inline, fixupvars, fixupssa, phiopt,
         simplify, fixupssa, dce, purge,
         splitssa, dessa, lower",
    ),
    (
        "textbook",
        "Keeps every local as a var, and takes one step at a time",
        "translate.fold=0, translate.keep_locals=1, translate.speculate=0, translate.intrinsics=0,
         purge, ssa, simplify, fixupssa, inline, fixupvars, simplify, fixupssa, phiopt, dce, purge,
         splitssa, dessa, lower",
    ),
];
