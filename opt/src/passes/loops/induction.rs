//! `induction`: computes a loop's other induction variables from its counter. Their phis then die,
//! and the indices that use them are linear in the counter, as `rangecheck` and `vectorize` need.
//!
//! First it makes a counted loop of one that runs while `i != limit`, as an iterator's does, by a
//! guard that `i` starts on the right side of the limit.

use super::{guard_entry, hoisting_failed};
use crate::analysis::{CountedLoop, LoopId, Nest};
use crate::build::{Builder, Condition};
use crate::ir::{BinaryOp, Cond, Graph, Op, Phi, Substitution, Temp, Test, Type};
use crate::{Action, Needs, Session, decide};

pub const INDUCTION: Action = Action::new(
    "induction",
    "Computes a loop's other induction variables from its counter",
    Needs::Ssa,
    run,
);

/// A temp that is `start + ratio * (counter - the counter's start)`.
struct Follower {
    load: Temp,
    start: Temp,
    ratio: i64,
}

fn run(session: &mut Session) -> bool {
    let Some(nest) = Nest::new(session.graph) else {
        return false;
    };
    let mut builder = Builder::new(session.graph, session.vm);
    builder.folds = false;
    let mut substitution = Substitution::default();
    let mut changed = false;
    for id in nest.innermost() {
        changed |= order_test(&mut builder, &nest, id).is_some();
        let Some(counted) = nest.counted(builder.graph, id) else {
            continue;
        };
        let phis = builder.graph[counted.header].phis.iter();
        let followers: Vec<_> = phis
            .filter_map(|phi| follower(builder.graph, &nest, &counted, phi))
            .collect();
        for Follower { load, start, ratio } in followers {
            builder.resume(counted.preheader);
            decide!(
                builder,
                builder.graph[load].position,
                "induction variable replaced",
                "{load} moves in step with {}",
                counted.counter
            );
            let first = builder.binary_with(BinaryOp::Mul, counted.start, ratio);
            let offset = builder.binary(BinaryOp::Sub, start, first);
            builder.resume(counted.header);
            let body = &builder.graph[counted.header].body;
            let head = body
                .iter()
                .take_while(|&&temp| matches!(builder.graph[temp].op, Op::LdVar(_)))
                .count();
            let scaled = builder.binary_with(BinaryOp::Mul, counted.counter, ratio);
            substitution.insert(load, builder.binary(BinaryOp::Add, scaled, offset));
            builder.graph[counted.header].body[head..].rotate_right(2);
        }
    }
    substitution.apply(session.graph) | changed
}

fn order_test(builder: &mut Builder, nest: &Nest, id: LoopId) -> Option<()> {
    let (graph, header) = (&mut *builder.graph, nest.loops.all[id].header);
    let (exit_id, entry) = (graph[header].exit, nest.preheader(graph, id)?);
    let exit = graph[exit_id];
    let stays = nest.loops.contains(id, graph[header].succs[0].to);
    let Op::Branch(Test::Compare(Cond::Eq | Cond::Ne)) = exit.op else {
        return None;
    };
    let goes_on_while_unequal = (exit.op == Op::Branch(Test::Compare(Cond::Ne))) == stays;
    (goes_on_while_unequal && !hoisting_failed(graph, builder.vm, exit.position)).then_some(())?;
    for (cond, step) in [(Cond::Lt, 1), (Cond::Gt, -1)] {
        let counter_is_first = nest.is_invariant(exit.args[1], id);
        let ordered = if counter_is_first {
            cond
        } else {
            cond.swapped()
        };
        graph[exit_id].op = Op::Branch(Test::Compare(if stays {
            ordered
        } else {
            ordered.negated(Type::Int)
        }));
        let fits = |counted: &CountedLoop| {
            (
                counted.test,
                counted.offset,
                graph.constant_bits(counted.step),
            ) == (header, 0, Some(step))
        };
        if let Some(counted) = nest.counted(graph, id).filter(fits) {
            let is_beyond = Condition::compare(counted.start, cond.swapped(), counted.limit);
            guard_entry(graph, entry, is_beyond.negated(), exit.position);
            decide!(
                builder,
                exit.position,
                "test ordered",
                "{} cannot pass its limit",
                counted.counter
            );
            return Some(());
        }
    }
    graph[exit_id] = exit;
    None
}

fn follower(graph: &Graph, nest: &Nest, counted: &CountedLoop, phi: &Phi) -> Option<Follower> {
    let load = nest
        .versions
        .value(graph, phi.dest)
        .filter(|&load| load != counted.counter && graph[load].ty == Type::Int)?;
    let value_from = |pred| {
        nest.versions
            .value(graph, phi.inputs[graph.pred_index(pred, counted.header)])
    };
    let start = value_from(counted.preheader)?;
    let lag = graph
        .constant_bits(counted.start)
        .zip(graph.constant_bits(start));
    let trails = lag.map(|(ahead, behind)| ahead - behind) == graph.constant_bits(counted.step);
    let mut steps = nest.latches(graph, counted.id).map(|latch| {
        // The counter of the trip before, such as an iterator's last index.
        if trails && value_from(latch)? == counted.counter {
            return graph.constant_bits(counted.step);
        }
        let next = Some(&graph[value_from(latch)?])
            .filter(|next| next.op == Op::Binary(BinaryOp::Add) && next.args[0] == load)?;
        graph.constant_bits(next.args[1])
    });
    let step = steps
        .next()?
        .filter(|&first| steps.all(|other| other == Some(first)))?;
    let counter_step = graph
        .constant_bits(counted.step)
        .filter(|counter_step| step % counter_step == 0)?;
    let is_at_head = nest
        .versions
        .value(graph, nest.versions.phi(graph, counted.counter)?.1.dest)
        == Some(counted.counter);
    is_at_head.then_some(Follower {
        load,
        start,
        ratio: step / counter_step,
    })
}
