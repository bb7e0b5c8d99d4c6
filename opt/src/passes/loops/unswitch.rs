//! `unswitch`: moves an invariant branch out of a loop, by making a loop for each of its ways.

use super::clonable_size;
use crate::analysis::{LoopId, Nest, frequencies};
use crate::ir::{Block, Form, Graph, Op, Table, Test};
use crate::{Action, ActionOption, Needs, Session, decide};

pub const UNSWITCH: Action = Action::new(
    "unswitch",
    "Makes a copy of a small loop for each way of an invariant branch",
    Needs::Ssa,
    run,
)
.leaving(Form::Mixed)
.with_options(&[ActionOption::number(
    "size",
    "The largest loop to copy, in instructions",
    80,
    10_000,
)]);

/// The branch must run this often for each entry to its loop.
const LEAST_RUNS: f32 = 3.0;

fn run(session: &mut Session) -> bool {
    let Some(nest) = Nest::new(session.graph) else {
        return false;
    };
    let (graph, budget) = (&*session.graph, session.option("size") as usize);
    let frequencies = frequencies(graph, &nest.loops);
    let small = nest
        .innermost()
        .filter(|&id| clonable_size(graph, &nest, id).is_some_and(|size| size <= budget));
    let plans: Vec<_> = small
        .filter_map(|id| Some((id, invariant_branch(graph, &nest, id, &frequencies)?)))
        .collect();
    if plans.is_empty() {
        return false;
    }
    session
        .graph
        .seal(plans.iter().map(|&(id, _)| nest.loops.blocks(id)));
    for (id, branch) in plans {
        decide!(
            session,
            session.graph.exit_position(branch),
            "loop unswitched",
            "the branch of {branch} is invariant"
        );
        unswitch(session.graph, &nest, id, branch);
    }
    true
}

fn invariant_branch(
    graph: &Graph,
    nest: &Nest,
    id: LoopId,
    frequencies: &Table<Block, f32>,
) -> Option<Block> {
    let (preheader, _) = nest.preheader(graph, id)?;
    nest.loops.blocks(id).iter().copied().find(|&block| {
        let exit = &graph[graph[block].exit];
        // An operand of another loop would be out of reach once that is sealed.
        let is_at_hand = |&arg| {
            nest.homes[arg]
                .and_then(|home| nest.loops.of(home))
                .is_none_or(|other| !nest.loops.all[other].is_innermost)
        };
        matches!(exit.op, Op::Branch(test) if test != Test::Storable)
            && exit.args.iter().all(is_at_hand)
            && exit.args.iter().all(|&arg| nest.is_invariant(arg, id))
            && frequencies[block] >= LEAST_RUNS * frequencies[preheader]
    })
}

fn unswitch(graph: &mut Graph, nest: &Nest, id: LoopId, branch: Block) {
    let header = nest.loops.all[id].header;
    let (preheader, state) = nest.preheader(graph, id).expect("the loop had a preheader");
    let copies = graph.clone_region(nest.loops.blocks(id));
    let (test, edges) = (graph[graph[branch].exit], graph[branch].succs.clone());
    graph.disconnect(preheader);
    graph.set_exit(preheader, test);
    for (way, (head, branch)) in [(header, branch), (copies[&header], copies[&branch])]
        .into_iter()
        .enumerate()
    {
        let entry = graph.new_block();
        let mut mark = graph.inst(Op::LoopEntry, crate::ir::Type::Void, &[], test.position);
        mark.state = Some(state);
        graph.append(entry, mark);
        graph.connect(preheader, entry, edges[way].probability);
        graph.jump(entry, head, test.position);
        graph.keep_only_successor(branch, way);
    }
}
