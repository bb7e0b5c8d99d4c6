//! The table of actions, and the built-in pipelines. Each action has a file of its own.

mod combine;
mod dce;
mod escape;
mod ifconvert;
mod inline;
mod loops;
mod lower;
mod memopt;
mod propagate;
mod purge;
mod reassociate;
mod reduce;
mod simplify;
mod sink;
mod ssa;
mod thread;
mod uce;
mod vectorize;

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
    propagate::PROPAGATE,
    memopt::MEMOPT,
    escape::ESCAPE,
    thread::THREAD,
    ifconvert::IFCONVERT,
    reassociate::REASSOCIATE,
    loops::HOIST,
    loops::INDUCTION,
    loops::PEEL,
    loops::UNSWITCH,
    loops::RANGECHECK,
    loops::JAM,
    loops::CARRY,
    vectorize::VECTORIZE,
    loops::RECURRENCE,
    loops::UNROLL,
    combine::COMBINE,
    reduce::REDUCE,
    sink::SINK,
    lower::LOWER,
];

/// The name, description and list of each built-in pipeline.
pub(crate) const PIPELINES: &[(&str, &str, &str)] = &[
    (
        "quick",
        "Compiles early and fast, and goes on profiling",
        "translate.profile=1, translate.speculate=0, translate.inline_size=16, lower",
    ),
    (
        "full",
        "Makes the best code, from the profile",
        "ssa, inline, fixupvars, fixupssa, phiopt, memopt, fixupssa,
         inline, fixupvars, fixupssa, dce, purge,
         thread, fixupvars, memopt, fixupssa, dce, purge,
         escape, fixupvars, phiopt, propagate, simplify, fixupssa, dce, purge,
         thread, fixupvars, simplify, fixupssa, purge, escape, fixupvars,
         reassociate, hoist, peel, fixupvars, unswitch, fixupvars, memopt, fixupssa, phiopt, hoist,
         induction, rangecheck, fixupssa, dce, purge, jam, fixupvars, carry, fixupvars, ifconvert, uce, fixupvars, simplify, fixupssa, dce, purge,
         vectorize, fixupvars, recurrence, unroll, fixupvars, fixupssa, memopt, combine,
         reduce, fixupssa, dce, sink,
         splitssa, dessa, lower",
    ),
    (
        "lean",
        "Stands in for `full` on a method too costly for it",
        "ssa, inline, fixupvars, fixupssa, reduce, fixupssa, dce, splitssa, dessa, lower",
    ),
    (
        "textbook",
        "Keeps every local as a var, and takes one step at a time",
        "translate.fold=0, translate.keep_locals=1, translate.speculate=0, translate.intrinsics=0,
         purge, ssa, simplify, fixupssa, inline, fixupvars, simplify, fixupssa, phiopt, dce, purge,
         splitssa, dessa, lower",
    ),
];
