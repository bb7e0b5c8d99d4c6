//! `dce`: removes dead code. Effects are live, and so is all that a live instruction uses.

use crate::analysis::Groups;
use crate::ir::{Form, Graph, Helper, Op, Temp, Var};
use crate::vm::Vm;
use crate::{Action, Needs};

pub const DCE: Action = Action::new(
    "dce",
    "Removes the instructions and phis whose results nothing needs",
    Needs::Any,
    |session| remove_dead_code(session.graph, session.vm),
);

/// Whether an instruction matters only for its result.
fn is_optional(op: Op, vm: &dyn Vm) -> bool {
    match op {
        _ if op.is_plain_load() => true,
        Op::New(class) => !vm.class(class).is_special,
        Op::Runtime(Helper::NewException(_)) | Op::Box { .. } => true,
        Op::Param(_) | Op::LdVar(_) | Op::StVar(_) | Op::Anchor | Op::NewArray { .. } => true,
        _ => op.is_pure(),
    }
}

pub(super) fn remove_dead_code(graph: &mut Graph, vm: &dyn Vm) -> bool {
    // While a var may occur both with and without versions, any load needs all its stores.
    let unit = |graph: &Graph, var: Var| {
        if graph.form == Form::Mixed {
            graph.base(var)
        } else {
            var
        }
    };
    let mut pending: Vec<Temp> = Vec::new();
    let (mut stores, mut inputs) = (Vec::new(), Vec::new());
    for block in graph.block_ids() {
        let data = &graph[block];
        for phi in &data.phis {
            inputs.extend(phi.inputs.iter().map(|&input| (phi.dest, input)));
        }
        for &temp in &data.body {
            match graph[temp].op {
                Op::StVar(var) => stores.push((unit(graph, var), temp)),
                op if !is_optional(op, vm) => pending.push(temp),
                _ => {}
            }
        }
        pending.push(data.exit);
        pending.extend(data.body.last().filter(|_| graph[data.exit].op == Op::Try));
    }
    let (stores, inputs) = (
        Groups::new(graph.vars.len(), &stores),
        Groups::new(graph.vars.len(), &inputs),
    );

    let mut is_live = graph.insts.side(false);
    let mut is_read = graph.vars.side(false);
    let mut seen_states = graph.states.side(false);
    let mut pending_vars = Vec::new();
    pending.iter().for_each(|&temp| is_live[temp] = true);
    while let Some(temp) = pending.pop() {
        let mut mark = |used: Temp| {
            if !std::mem::replace(&mut is_live[used], true) {
                pending.push(used);
            }
        };
        graph.for_each_new_use(temp, &mut seen_states, &mut mark);
        if let Op::LdVar(var) = graph[temp].op {
            pending_vars.push(unit(graph, var));
        }
        while let Some(var) = pending_vars.pop() {
            if !std::mem::replace(&mut is_read[var], true) {
                stores[var].iter().copied().for_each(&mut mark);
                pending_vars.extend(&inputs[var]);
            }
        }
    }

    let mut changed = graph.retain_insts(|temp, _| is_live[temp]);
    for index in 0..graph.order.len() {
        let block = graph.order[index];
        let mut phis = std::mem::take(&mut graph.blocks[block].phis);
        changed |= phis
            .extract_if(.., |phi| !is_read[unit(graph, phi.dest)])
            .count()
            > 0;
        graph[block].phis = phis;
    }
    changed
}
