//! `induction`: computes a loop's other induction variables from its counter. Their phis then die,
//! and the indices that use them are linear in the counter, as `rangecheck` and `vectorize` need.

use crate::analysis::{CountedLoop, Nest};
use crate::build::Builder;
use crate::ir::{BinaryOp, Graph, Op, Phi, Substitution, Temp, Type};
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
    for id in nest.innermost() {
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
    substitution.apply(session.graph)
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
    let mut steps = nest.latches(graph, counted.id).map(|latch| {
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
        start: value_from(counted.preheader)?,
        ratio: step / counter_step,
    })
}
