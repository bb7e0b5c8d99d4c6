//! `ifconvert`: turns a short branch whose ways only choose values into `select`s.
//!
//! Both ways then always run, so they must be cheap and safe anywhere. That pays where the branch
//! is hard to predict, which the profile can only hint at: neither way may be rare.

use crate::ir::{Alias, BinaryOp, Block, Cond, Form, Graph, Op, Temp, Test, Type, Var};
use crate::{Action, ActionOption, Needs, Session, decide};

pub const IFCONVERT: Action = Action::new(
    "ifconvert",
    "Turns short, evenly taken branches into selects",
    Needs::Ssa,
    run,
)
.leaving(Form::Mixed)
.with_options(&[
    ActionOption::number(
        "size",
        "The most instructions and selects to run in place of a branch",
        6,
        100,
    ),
    ActionOption::number("percent", "How often the rarer way must be taken", 15, 50),
]);

/// One way of a branch: a block that only computes, or just the edge.
struct Arm {
    block: Option<Block>,
    target: Block,
    computed: Vec<Temp>,
    stores: Vec<(Var, Temp)>,
}

fn run(session: &mut Session) -> bool {
    let (size, rarest) = (
        session.option("size") as usize,
        session.option("percent") as f32 / 100.0,
    );
    let mut changed = false;
    for block in session.graph.order.clone().into_iter().rev() {
        let graph = &*session.graph;
        let Op::Branch(Test::Compare(cond)) = graph[graph[block].exit].op else {
            continue;
        };
        let arms = [0, 1].map(|way| arm(graph, graph[block].succs[way].to, size));
        let mut vars: Vec<_> = arms
            .iter()
            .flat_map(|arm| &arm.stores)
            .map(|&(var, _)| var)
            .collect();
        vars.sort_unstable();
        vars.dedup();
        let cost = vars.len() + arms.iter().map(|arm| arm.computed.len()).sum::<usize>();
        if arms[0].target != arms[1].target || vars.is_empty() || cost > size {
            continue;
        }
        let rarer = graph[block]
            .succs
            .iter()
            .map(|edge| edge.probability)
            .fold(1.0, f32::min);
        let position = graph.exit_position(block);
        // The more there is to run, the likelier a misprediction must be.
        let is_worth_it = match steers_its_own_test(graph, block, &vars) {
            true => rarer >= rarest * (cost as f32 / 3.0).max(2.0),
            false => {
                rarer >= rarest * (cost as f32 / 3.0).max(1.0)
                    || only_counts(graph, &arms, &vars)
                    || only_bounds(graph, block, &arms, &vars)
            }
        };
        if !is_worth_it {
            decide!(
                session,
                position,
                "branch kept",
                "one way is taken only {:.1}% of the time",
                100.0 * rarer
            );
            continue;
        }
        decide!(
            session,
            position,
            "branch converted",
            "the ways of {block} only choose values"
        );
        convert(session.graph, block, cond, &arms, &vars);
        changed = true;
    }
    if changed {
        session.graph.form = Form::Mixed;
    }
    changed
}

fn arm(graph: &Graph, block: Block, size: usize) -> Arm {
    let edge = || Arm {
        block: None,
        target: block,
        computed: Vec::new(),
        stores: Vec::new(),
    };
    let data = &graph[block];
    if data.preds.len() != 1
        || !data.phis.is_empty()
        || graph[data.exit].op != Op::Jump
        || data.body.len() > 2 * size
    {
        return edge();
    }
    let mut arm = Arm {
        block: Some(block),
        target: data.succs[0].to,
        ..edge()
    };
    for &temp in &data.body {
        let inst = &graph[temp];
        match inst.op {
            Op::StVar(var) if matches!(graph[var].ty, Type::Int | Type::Long | Type::Ref) => {
                arm.stores.push((graph.base(var), inst.args[0]));
            }
            Op::Binary(BinaryOp::Div | BinaryOp::Rem) => return edge(),
            // With no anchor or guard in the arm, any proof was given before the branch.
            Op::Load(access)
                if !access.volatile
                    && matches!(access.alias, Alias::Element(_) | Alias::Field(_)) =>
            {
                arm.computed.push(temp)
            }
            Op::Binary(_) | Op::Unary(_) | Op::Convert | Op::Test(_) | Op::Select(_)
                if inst.ty.is_integer() =>
            {
                arm.computed.push(temp)
            }
            _ => return edge(),
        }
    }
    arm
}

/// Whether a var says where an operand of the test is loaded from. With a select, each load would
/// wait for the one before.
fn steers_its_own_test(graph: &Graph, block: Block, vars: &[Var]) -> bool {
    let is_chosen =
        |temp: Temp| matches!(graph[temp].op, Op::LdVar(var) if vars.contains(&graph.base(var)));
    graph[graph[block].exit].args.iter().any(|&operand| {
        let unmasked = match graph[operand].op {
            Op::Binary(BinaryOp::And) => &graph[graph[operand].args[0]],
            _ => &graph[operand],
        };
        matches!(unmasked.op, Op::Load(_)) && is_chosen(unmasked.args[1])
    })
}

/// Whether the branch only adds 1 to a var, which needs no select.
fn only_counts(graph: &Graph, arms: &[Arm; 2], vars: &[Var]) -> bool {
    let mut computed = arms
        .iter()
        .flat_map(|arm| &arm.computed)
        .map(|&temp| &graph[temp]);
    let increments = |inst: &crate::ir::Inst| {
        inst.op == Op::Binary(BinaryOp::Add) && graph.constant_bits(inst.args[1]) == Some(1)
    };
    vars.len() == 1 && computed.next().is_some_and(increments) && computed.next().is_none()
}

/// Whether the branch keeps the least or the greatest of some values in a var.
fn only_bounds(graph: &Graph, block: Block, arms: &[Arm; 2], vars: &[Var]) -> bool {
    let operands = graph[graph[block].exit].args;
    let is_old =
        |var, temp: Temp| matches!(graph[temp].op, Op::LdVar(own) if graph.base(own) == var);
    let chooses_operand = |arm: &Arm| match arm.stores[..] {
        [] => operands.iter().any(|&old| is_old(vars[0], old)),
        [(var, value)] => graph[var].ty.is_integer() && operands.contains(&value),
        _ => false,
    };
    vars.len() == 1
        && arms
            .iter()
            .all(|arm| arm.computed.is_empty() && chooses_operand(arm))
}

fn convert(graph: &mut Graph, block: Block, cond: Cond, arms: &[Arm; 2], vars: &[Var]) {
    let branch = graph[graph[block].exit];
    for arm in arms {
        graph[block].body.extend(&arm.computed);
        arm.block.inspect(|&emptied| graph[emptied].body.clear());
    }
    for &var in vars {
        let [yes, no] =
            [0, 1].map(
                |way| match arms[way].stores.iter().rfind(|store| store.0 == var) {
                    Some(&(_, value)) => value,
                    None => graph.append_ldvar(block, var, branch.position),
                },
            );
        let select = graph.inst(
            Op::Select(cond),
            graph[var].ty,
            &[branch.args[0], branch.args[1], yes, no],
            branch.position,
        );
        let chosen = graph.append(block, select);
        graph.append_stvar(block, var, chosen, branch.position);
    }
    graph.keep_only_successor(block, 0);
}
