//! The verifier. It checks that:
//!
//! - edges and predecessor lists agree, no edge occurs twice, and none leads to the entry;
//! - each block has one exit, with the right number of successors;
//! - a `try` follows an instruction that may throw, its successors have no other predecessor, and
//!   `caught` comes first in landing blocks and nowhere else;
//! - each instruction lies in one place, with operands, a result and a state that fit its operation;
//! - each use, in operands, proofs and states, is dominated by its definition, which for a throwing
//!   instruction is on the normal edge;
//! - a state ends in frames that follow the inline chain, and describes its virtual objects;
//! - phis have an input for each edge, all versions of one var;
//! - each version has one definition, and no other definition of its var lies between that and a
//!   use;
//! - a lowered graph is as a back end expects it.

use rustc_hash::FxHashMap;

use super::signatures::check_signature;
use crate::analysis::{Dominators, Groups, Order};
use crate::ir::{Block, Form, Graph, Id, Link, Op, StateId, Table, Temp, Type, Var};
use crate::text::VarNames;

type Verdict = Result<(), String>;

macro_rules! require {
    ($holds:expr, $($message:tt)+) => {
        if !$holds {
            return Err(format!($($message)+));
        }
    };
}

/// Checks a graph, and describes the first fault.
pub fn verify(graph: &Graph) -> Result<(), String> {
    check_edges(graph)?;
    let order = Order::new(graph);
    let mut verifier = Verifier {
        graph,
        dominators: Dominators::new(graph, &order),
        places: graph.insts.side(None),
        checked_in: graph.states.side(None),
    };
    for &block in &order.blocks {
        verifier.place_insts(block)?;
    }
    for &block in &order.blocks {
        check_exit(graph, block).map_err(|fault| format!("{block}: {fault}"))?;
        for (index, temp) in graph.block_insts(block).enumerate() {
            let checked = verifier.check_inst(block, index, temp);
            checked.map_err(|fault| {
                format!("{block}: {temp} ({}): {fault}", graph[temp].op.mnemonic())
            })?;
        }
    }
    check_versions(graph, &order)?;
    if graph.form == Form::Lowered {
        check_lowered(graph, &order)
    } else {
        Ok(())
    }
}

fn check_edges(graph: &Graph) -> Verdict {
    let mut is_listed = graph.blocks.side(false);
    for block in graph.block_ids() {
        require!(
            !std::mem::replace(&mut is_listed[block], true),
            "{block} is listed twice"
        );
    }
    require!(
        graph[graph.entry()].preds.is_empty(),
        "the entry has a predecessor"
    );
    let (mut edges, mut preds) = (Vec::new(), Vec::new());
    for block in graph.block_ids() {
        edges.extend(graph.successors(block).map(|to| (block, to)));
        preds.extend(graph[block].preds.iter().map(|&from| (from, block)));
        for edge in &graph[block].succs {
            require!(
                is_listed[edge.to],
                "{block} leads to {}, which does not exist",
                edge.to
            );
            require!(
                (0.0..=1.0).contains(&edge.probability),
                "{block} has an edge whose probability is {}",
                edge.probability
            );
        }
    }
    edges.sort_unstable();
    preds.sort_unstable();
    for list in [&edges, &preds] {
        if let Some([(from, to), _]) = list.array_windows().find(|[first, second]| first == second)
        {
            return Err(format!("the edge from {from} to {to} occurs twice"));
        }
    }
    for (list, other, fault) in [
        (&edges, &preds, "is not among the predecessors of"),
        (&preds, &edges, "does not lead to"),
    ] {
        if let Some((from, to)) = list.iter().find(|edge| other.binary_search(edge).is_err()) {
            return Err(format!("{from} {fault} {to}"));
        }
    }
    Ok(())
}

fn check_exit(graph: &Graph, block: Block) -> Verdict {
    let data = &graph[block];
    let op = graph[data.exit].op;
    require!(op.is_exit(), "it ends in {}", op.mnemonic());
    let ways = match op {
        Op::Jump => 1,
        Op::Branch(_) | Op::Try => 2,
        Op::Switch(cases) => {
            let cases = &graph.switches[cases];
            require!(
                cases.is_sorted_by(|a, b| a.key < b.key),
                "the keys of its switch do not rise"
            );
            require!(
                cases
                    .iter()
                    .all(|case| (case.successor as usize) < data.succs.len()),
                "a case has no successor"
            );
            data.succs.len().max(1)
        }
        _ => 0,
    };
    require!(
        data.succs.len() == ways,
        "{} needs {ways} successors",
        op.mnemonic()
    );
    if op == Op::Try {
        require!(
            data.body
                .last()
                .is_some_and(|&last| graph[last].op.may_throw()),
            "nothing that throws comes before its try"
        );
        require!(
            graph.successors(block).all(|to| graph[to].preds.len() == 1),
            "a successor of its try has another predecessor"
        );
    }
    let is_landing = data.preds.iter().any(|&pred| {
        graph[graph[pred].exit].op == Op::Try
            && graph[pred]
                .succs
                .get(1)
                .is_some_and(|edge| edge.to == block)
    });
    let catches = data
        .body
        .first()
        .is_some_and(|&first| graph[first].op == Op::Caught);
    require!(
        is_landing == catches,
        "landing blocks, and only they, start with caught"
    );
    Ok(())
}

struct Verifier<'v, 'a> {
    graph: &'v Graph<'a>,
    dominators: Dominators,
    /// The block of each temp, and the first place in it that may use the temp.
    places: Table<Temp, Option<(Block, usize)>>,
    /// For each state link, a block in which its values are known to be defined by now.
    checked_in: Table<StateId, Option<Block>>,
}

impl Verifier<'_, '_> {
    fn place_insts(&mut self, block: Block) -> Verdict {
        let data = &self.graph[block];
        for (index, temp) in self.graph.block_insts(block).enumerate() {
            let normal = data
                .succs
                .first()
                .filter(|_| self.graph[data.exit].op == Op::Try && index + 1 == data.body.len());
            let place = normal.map_or((block, index + 1), |edge| (edge.to, 0));
            require!(
                self.places[temp].replace(place).is_none(),
                "{temp} is defined twice"
            );
        }
        Ok(())
    }

    fn check_use(&self, used: Temp, block: Block, index: usize) -> Verdict {
        let is_defined = match self.places[used] {
            Some((home, first)) if home == block => first <= index,
            Some((home, _)) => self.dominators.dominates(home, block),
            None => self.graph[used].op.is_constant(),
        };
        require!(
            is_defined,
            "it uses {used}, which is not defined on every path to it"
        );
        Ok(())
    }

    fn check_inst(&mut self, block: Block, index: usize, temp: Temp) -> Verdict {
        let (graph, inst) = (self.graph, &self.graph[temp]);
        require!(!inst.op.is_constant(), "constants lie in no block");
        require!(
            inst.op.is_exit() == (temp == graph[block].exit),
            "an exit must come last"
        );
        require!(inst.op != Op::Caught || index == 0, "it must come first");
        require!(
            !matches!(inst.op, Op::Param(_)) || block == graph.entry(),
            "it must be in the entry block"
        );
        require!(
            inst.position.scope.index() < graph.scopes.len(),
            "its scope does not exist"
        );
        for &used in inst.args.iter().chain(&inst.proof) {
            self.check_use(used, block, index)?;
        }
        require!(
            inst.proof
                .is_none_or(|proof| graph[proof].ty == Type::Proof),
            "it is given something that is no proof"
        );
        check_signature(graph, inst)?;
        let may_have_state = inst.op.needs_state() || inst.op == Op::MonitorExit;
        match inst.state {
            Some(state) if may_have_state => self.check_state(state, block, index),
            Some(_) => Err("it has a state that it cannot use".into()),
            None if inst.op.needs_state() => Err("it has no state".into()),
            None => Ok(()),
        }
    }

    fn check_state(&mut self, state: StateId, block: Block, index: usize) -> Verdict {
        let graph = self.graph;
        let mut objects = Vec::new();
        let mut expected = None;
        for link in graph.state_chain(state) {
            match link.link {
                Link::Frame(frame) => {
                    require!(
                        expected.is_none_or(|caller| caller == Some(frame.position)),
                        "its frames do not follow the inline chain"
                    );
                    require!(
                        link.values.len() >= usize::from(frame.locals) + usize::from(frame.locked),
                        "a frame has too few values"
                    );
                    expected = Some(graph.scopes[frame.position.scope].caller);
                }
                _ if expected.is_some() => {
                    return Err("its state has an object or a lock after a frame".into());
                }
                Link::Object { number, shape } => {
                    let widths = graph.shapes[shape].fields.iter().map(|field| field.1.ty());
                    require!(
                        widths.eq(link.values.iter().map(|&value| graph[value].ty)),
                        "virtual object {number} does not fit its shape"
                    );
                    objects.push(number);
                }
                Link::Locks => {}
            }
        }
        require!(
            expected == Some(None),
            "its state does not end in the compiled method's frame"
        );
        let mut link = Some(state);
        while let Some(id) = link {
            let is_known = self.checked_in[id].replace(block) == Some(block);
            for &value in graph[id].values {
                match graph[value].op {
                    Op::Virtual(number) => require!(
                        objects.contains(&number),
                        "its state does not describe virtual object {number}"
                    ),
                    Op::Dead => {}
                    _ if is_known => {}
                    _ => {
                        require!(
                            graph[value].ty.is_value() && graph[value].ty != Type::Vector,
                            "its state holds {value}, which is no Java value"
                        );
                        self.check_use(value, block, index)?;
                    }
                }
            }
            link = graph[id].next;
        }
        Ok(())
    }
}

fn check_versions(graph: &Graph, order: &Order) -> Verdict {
    let name = |var: Var| VarNames::new(graph)[var].clone();
    let mut occurrences = Vec::new();
    for &block in &order.blocks {
        for phi in &graph[block].phis {
            require!(
                phi.inputs.len() == graph[block].preds.len(),
                "{block}: the phi of {} needs one input for each edge",
                name(phi.dest)
            );
            require!(
                phi.inputs
                    .iter()
                    .all(|&input| graph.base(input) == graph.base(phi.dest)),
                "{block}: the phi of {} mixes vars",
                name(phi.dest)
            );
            require!(
                graph[phi.dest].base.is_some(),
                "{block}: a phi defines {}, which is no version",
                name(phi.dest)
            );
            occurrences.extend(phi.inputs.iter().chain([&phi.dest]));
        }
        for &temp in &graph[block].body {
            if let Op::LdVar(var) | Op::StVar(var) = graph[temp].op {
                occurrences.push(var);
            }
        }
    }
    let mut is_plain = graph.vars.side(false);
    for var in occurrences {
        let has_version = graph[var].base.is_some();
        let fits = graph.form == Form::Mixed || has_version == (graph.form == Form::Ssa);
        require!(
            fits,
            "{} occurs in a graph whose form is {}",
            name(var),
            graph.form
        );
        is_plain[var] = !has_version;
    }
    check_lives(graph, order, &is_plain)
        .map_err(|(block, version, fault)| format!("{block}: {} {fault}", name(version)))
}

/// Follows each use of a version back to its definition.
fn check_lives(
    graph: &Graph,
    order: &Order,
    is_plain: &Table<Var, bool>,
) -> Result<(), (Block, Var, &'static str)> {
    const OVERLAP: &str = "is live across another definition of its var";
    let mut last_defined: FxHashMap<(Block, Var), Var> = FxHashMap::default();
    let mut is_defined = graph.vars.side(false);
    let mut needed_at_ends = Vec::new();
    for &block in &order.blocks {
        let data = &graph[block];
        let phis = data.phis.iter().map(|phi| Op::StVar(phi.dest));
        for op in phis.chain(data.body.iter().map(|&temp| graph[temp].op)) {
            match op {
                Op::LdVar(var) | Op::StVar(var) if is_plain[graph.base(var)] => {}
                Op::StVar(version) if std::mem::replace(&mut is_defined[version], true) => {
                    return Err((block, version, "is defined twice"));
                }
                Op::StVar(version) => {
                    last_defined.insert((block, graph.base(version)), version);
                }
                Op::LdVar(version) => match last_defined.get(&(block, graph.base(version))) {
                    Some(&latest) if latest == version => {}
                    Some(_) => return Err((block, version, OVERLAP)),
                    None if block == graph.entry() => {
                        return Err((block, version, "is read before it is defined"));
                    }
                    None => needed_at_ends.extend(data.preds.iter().map(|&pred| (version, pred))),
                },
                _ => {}
            }
        }
        for phi in data
            .phis
            .iter()
            .filter(|phi| !is_plain[graph.base(phi.dest)])
        {
            needed_at_ends.extend(phi.inputs.iter().copied().zip(data.preds.iter().copied()));
        }
    }
    let needed_at_ends = Groups::new(graph.vars.len(), &needed_at_ends);
    let mut seen_for = graph.blocks.side(None);
    for version in graph.vars.ids() {
        let mut pending = needed_at_ends[version].to_vec();
        while let Some(block) = pending.pop() {
            if !order.contains(block) || seen_for[block].replace(version) == Some(version) {
                continue;
            }
            match last_defined.get(&(block, graph.base(version))) {
                Some(&latest) if latest == version => {}
                Some(_) => return Err((block, version, OVERLAP)),
                None if block == graph.entry() => {
                    return Err((block, version, "is read before it is defined"));
                }
                None => pending.extend(&graph[block].preds),
            }
        }
    }
    Ok(())
}

fn check_lowered(graph: &Graph, order: &Order) -> Verdict {
    for block in graph.block_ids() {
        let data = &graph[block];
        require!(order.contains(block), "{block} cannot be reached");
        let is_critical = |to: Block| data.succs.len() > 1 && graph[to].preds.len() > 1;
        require!(
            !graph.successors(block).any(is_critical),
            "{block} has a critical edge"
        );
        for &temp in &data.body {
            let op = graph[temp].op;
            require!(
                !matches!(op, Op::Cast { .. } | Op::Anchor | Op::LoopEntry),
                "{block}: {} was not lowered",
                op.mnemonic()
            );
        }
    }
    Ok(())
}
