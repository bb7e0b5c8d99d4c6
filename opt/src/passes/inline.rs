//! `inline`: gives calls direct targets, and replaces them by their callees' code.
//!
//! The translator emits each callee in place, and inlines the callee's own calls as it meets them.
//! It writes plain vars, which `fixupvars` then brings into SSA.

use crate::build::{Replay, Rewriter};
use crate::ir::{Block, Form, Inst, Op, Reason, Temp};
use crate::translate::{Invoker, Limits, Settings, Site, Tally};
use crate::{Action, ActionOption, Needs, Session};

pub const INLINE: Action = Action::new(
    "inline",
    "Finds the targets of calls, and inlines those that are small or hot",
    Needs::Any,
    run,
)
.leaving(Form::Mixed)
.with_options(&[
    ActionOption::number(
        "size",
        "The most bytes of bytecode to inline at any call",
        35,
        65535,
    ),
    ActionOption::number(
        "hot_size",
        "The most bytes to inline at a hot call",
        325,
        65535,
    ),
    ActionOption::number(
        "sampled_size",
        "The most bytes to inline where samples found a hot context",
        1200,
        65535,
    ),
    ActionOption::number("depth", "How deeply inlined calls may nest", 15, 40),
    ActionOption::number(
        "recursion",
        "How often a method may be inlined into itself; twice that if small",
        1,
        8,
    ),
    ActionOption::number(
        "recursive_size",
        "The most bytes to inline into themselves",
        150,
        65535,
    ),
    ActionOption::number(
        "budget",
        "The number of instructions at which inlining stops",
        2500,
        100_000,
    ),
]);

fn run(session: &mut Session) -> bool {
    let graph = &*session.graph;
    let is_call = |temp: Temp| matches!(graph[temp].op, Op::Call { .. });
    if !graph
        .block_ids()
        .any(|block| graph.block_insts(block).any(is_call))
    {
        return false;
    }
    let option = |name| session.option(name) as usize;
    let mut settings = Settings::new(session);
    settings.limits = Limits {
        size: option("size"),
        hot_size: option("hot_size"),
        sampled_size: option("sampled_size"),
        depth: option("depth"),
        recursion: option("recursion"),
        recursive_size: option("recursive_size"),
        budget: option("budget"),
        uses_profile: true,
        start: Default::default(),
        likelihood: 1.0,
    };
    let vars = session.graph.vars.len();
    let mut inliner = Inliner {
        settings,
        tally: &mut session.tally,
    };
    let changed = Replay::new(session.graph, session.vm).run(&mut inliner);
    if session.graph.form == Form::Ssa && session.graph.vars.len() > vars {
        session.graph.form = Form::Mixed;
    }
    changed
}

struct Inliner<'i> {
    settings: Settings,
    tally: &'i mut Tally,
}

impl<'a> Rewriter<'a> for Inliner<'_> {
    fn rewrite(&mut self, replay: &mut Replay<'_, 'a>, temp: Temp, inst: Inst<'a>) -> Option<Temp> {
        let Some(mut site) = Site::of_call(replay.builder.graph, replay.builder.vm, &inst) else {
            return replay.keep(temp, inst);
        };
        site.catches = replay.landing.is_some();
        site.existing = Some((temp, replay.builder.block));
        let builder = &mut replay.builder;
        let mut invoker = Invoker {
            builder,
            settings: self.settings,
            tally: self.tally,
        };
        let exits = invoker.call(site);
        if exits
            .returns
            .first()
            .is_some_and(|&(_, result)| result == temp)
        {
            replay.changed |= replay.builder.graph[temp].args != inst.args;
            return Some(temp);
        }
        replay.changed = true;
        route_exceptions(replay, &exits.throws, inst);
        replay.builder.join_values(&exits.returns)
    }
}

/// Sends the exceptions of a replaced call where the call's own went.
fn route_exceptions(replay: &mut Replay, throws: &[(Block, Temp)], call: Inst) {
    let builder = &mut replay.builder;
    let landing = replay.landing.take();
    landing.inspect(|&landing| builder.graph[landing].preds.clear());
    let Some(exception) = builder.join_values(throws) else {
        return;
    };
    match (landing, call.state) {
        (Some(landing), _) => {
            let caught = builder.graph[landing].body.remove(0);
            replay.substitution.insert(caught, exception);
            builder.graph.jump(builder.block, landing, call.position);
        }
        (None, Some(state)) if builder.graph.is_covered(state) => {
            builder.end(Op::Deoptimize(Reason::Exception), &[exception], Some(state));
        }
        (None, _) => builder.end(Op::Throw, &[exception], None),
    }
}
