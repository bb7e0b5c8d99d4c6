//! The six SSA actions on seeded random graphs, irreducible ones included, against naive references.
//! Each run is also verified and evaluated.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use fastrand::Rng;
use jitra_opt::analysis::{Dominators, Order, Versions};
use jitra_opt::ir::{Arena, Block, Form, Graph, Op, Temp, Var};
use jitra_opt::text::{TextVm, parse};
use jitra_opt::{Config, Request, optimize};

const SEEDS: u64 = 300;
const VARS: usize = 3;

/// Blocks that copy, set and report vars, joined by random edges.
fn random_text(random: &mut Rng) -> String {
    let blocks = random.usize(3..14);
    let mut text = "jitra-ir 1 plain\nmethod \"T.f(I)V\" (int) -> void\n".to_owned();
    (0..VARS).for_each(|var| writeln!(text, "var x{var}: int").unwrap());
    text += "b0:\nt1: int = param[0]\ns0 = frame @0 () () calling\n";
    (0..VARS).for_each(|var| writeln!(text, "stvar x{var} = t1").unwrap());
    text += "jump -> b1\n";
    let mut temp = 1;
    for block in 1..blocks {
        writeln!(text, "b{block}:").unwrap();
        for _ in 0..random.usize(..4) {
            let (from, to) = (random.usize(..VARS), random.usize(..VARS));
            temp += 1;
            match random.u8(..4) {
                0 => writeln!(text, "stvar x{to} = {temp}"),
                1 | 2 => writeln!(text, "t{temp}: int = ldvar x{from}\nstvar x{to} = t{temp}"),
                _ => writeln!(
                    text,
                    "t{temp}: int = ldvar x{from}\ncall[\"T.see(I)V\"] t{temp} state s0"
                ),
            }
            .unwrap();
        }
        let (next, other) = (block + 1, random.usize(1..blocks));
        temp += 1;
        if next == blocks {
            text += "return\n";
        } else if other == next || random.u8(..4) == 0 {
            writeln!(text, "jump -> b{next}").unwrap();
        } else {
            writeln!(text, "t{temp}: int = call[\"T.next()I\"] state s0").unwrap();
            writeln!(text, "branch[lt] t{temp}, 6 -> b{next}, b{other}").unwrap();
        }
    }
    text
}

struct Case<'a> {
    graph: Graph<'a>,
    vm: TextVm,
    random: Rng,
}

impl Case<'_> {
    fn run(&mut self, list: &str) {
        let pipeline = Config::default()
            .pipeline_from(list, self.graph.form)
            .unwrap();
        let seed = Some(self.random.u64(..));
        let request = Request {
            lower: false,
            verify: true,
            evaluate: true,
            seed,
            ..Request::new(&pipeline)
        };
        optimize(&mut self.graph, &self.vm, &request, &mut ()).unwrap();
    }
}

/// Runs a check on every seed. It says whether the action had work, which must be so for many.
fn for_random_graphs(check: impl Fn(&mut Case) -> bool) {
    let mut busy = 0;
    for seed in 0..SEEDS {
        println!("seed {seed}");
        let (arena, mut random) = (Arena::new(), Rng::with_seed(seed));
        let (graph, vm) = parse(&arena, &random_text(&mut random)).unwrap().remove(0);
        busy += u64::from(check(&mut Case { graph, vm, random }));
    }
    assert!(busy > SEEDS / 10, "only {busy} graphs tested anything");
}

/// All that can be reached from `start`.
fn closure<T: Ord + Copy>(start: T, next: impl Fn(T) -> Vec<T>) -> BTreeSet<T> {
    let (mut reached, mut pending) = (BTreeSet::new(), vec![start]);
    while let Some(item) = pending.pop() {
        if reached.insert(item) {
            pending.extend(next(item));
        }
    }
    reached
}

fn dominates(graph: &Graph, above: Block, below: Block) -> bool {
    let next = |block| graph.successors(block).filter(|_| block != above).collect();
    above == below || !closure(graph.entry(), next).contains(&below)
}

/// Whether a block first loads a var, or first stores it.
fn loads_first(graph: &Graph, block: Block, var: Var) -> Option<bool> {
    graph[block]
        .body
        .iter()
        .find_map(|&temp| match graph[temp].op {
            Op::LdVar(used) if graph.base(used) == var => Some(true),
            Op::StVar(used) if graph.base(used) == var => Some(false),
            _ => None,
        })
}

/// The iterated dominance frontiers of the stores, where the var is live.
fn needed_phis(graph: &Graph) -> BTreeSet<(Var, Block)> {
    let mut phis = BTreeSet::new();
    for var in graph.vars.ids().filter(|&var| graph.base(var) == var) {
        let stores = |block: Block| {
            graph[block]
                .body
                .iter()
                .any(|&temp| matches!(graph[temp].op, Op::StVar(to) if graph.base(to) == var))
        };
        let frontier = |block| -> Vec<Block> {
            let is_beyond = |&merge: &Block| {
                (merge == block || !dominates(graph, block, merge))
                    && graph[merge]
                        .preds
                        .iter()
                        .any(|&pred| dominates(graph, block, pred))
            };
            graph.block_ids().filter(is_beyond).collect()
        };
        let is_live = |&block: &Block| {
            let next = |block| {
                graph
                    .successors(block)
                    .filter(|_| loads_first(graph, block, var).is_none())
                    .collect()
            };
            closure(block, next)
                .iter()
                .any(|&block| loads_first(graph, block, var) == Some(true))
        };
        let merges = graph
            .block_ids()
            .filter(|&block| stores(block))
            .flat_map(frontier);
        phis.extend(
            merges
                .flat_map(|merge| closure(merge, frontier))
                .filter(is_live)
                .map(|block| (var, block)),
        );
    }
    phis
}

fn phis(graph: &Graph) -> BTreeMap<Var, (Block, Vec<Var>)> {
    let of_block = |block: Block| {
        graph[block]
            .phis
            .iter()
            .map(move |phi| (phi.dest, (block, phi.inputs.to_vec())))
    };
    graph.block_ids().flat_map(of_block).collect()
}

fn placed_phis(graph: &Graph) -> BTreeSet<(Var, Block)> {
    phis(graph)
        .into_iter()
        .map(|(dest, (block, _))| (graph.base(dest), block))
        .collect()
}

fn loads(graph: &Graph) -> Vec<(Temp, Var)> {
    let insts = graph.block_ids().flat_map(|block| graph.block_insts(block));
    insts
        .filter_map(|temp| {
            if let Op::LdVar(var) = graph[temp].op {
                Some((temp, var))
            } else {
                None
            }
        })
        .collect()
}

#[test]
fn dominators_match_their_definition() {
    for_random_graphs(|Case { graph, .. }| {
        let dominators = Dominators::new(graph, &Order::new(&*graph));
        for (above, below) in graph
            .block_ids()
            .flat_map(|above| graph.block_ids().map(move |below| (above, below)))
        {
            assert_eq!(
                dominators.dominates(above, below),
                dominates(graph, above, below)
            );
        }
        graph.order.len() > 4
    });
}

#[test]
fn ssa_places_exactly_the_pruned_frontiers() {
    for_random_graphs(|case| {
        let needed = needed_phis(&case.graph);
        case.run("ssa");
        assert_eq!(placed_phis(&case.graph), needed);
        !needed.is_empty()
    });
}

#[test]
fn fixupssa_keeps_the_phis_that_rescanning_would() {
    for_random_graphs(|case| {
        case.run("ssa");
        for block in case.graph.order.clone() {
            if case.graph[block].succs.len() == 2 && case.random.bool() {
                case.graph
                    .keep_only_successor(block, case.random.usize(..2));
            }
        }
        let mut reference = case.graph.clone();
        reference.remove_unreachable();
        let mut kept = phis(&reference);
        let before = kept.len();
        let only_input = |(&dest, (_, inputs)): (&Var, &(Block, Vec<Var>))| {
            let others: BTreeSet<_> = inputs
                .iter()
                .copied()
                .filter(|&input| input != dest)
                .collect();
            others
                .first()
                .filter(|_| others.len() == 1)
                .map(|&only| (dest, only))
        };
        while let Some((dest, only)) = kept.iter().find_map(only_input) {
            kept.remove(&dest);
            kept.values_mut()
                .flat_map(|phi| &mut phi.1)
                .filter(|input| **input == dest)
                .for_each(|input| *input = only);
        }
        case.run("fixupssa");
        assert_eq!(phis(&case.graph), kept);
        kept.len() < before
    });
}

#[test]
fn fixupvars_converts_the_plain_var_and_no_other() {
    for_random_graphs(|case| {
        case.run("ssa");
        let graph = &mut case.graph;
        let var = graph.vars.ids().next().unwrap();
        let (block, value) = (
            graph.order[case.random.usize(..graph.order.len())],
            graph.int(77),
        );
        graph.append_stvar(block, var, value, graph.start());
        graph.form = Form::Mixed;
        let others = |graph: &Graph| {
            phis(graph)
                .into_iter()
                .filter(|phi| graph.base(phi.0) != var)
                .collect::<Vec<_>>()
        };
        let (before, untouched, needed) = (placed_phis(graph), others(graph), needed_phis(graph));
        case.run("fixupvars");
        assert_eq!(placed_phis(&case.graph), needed);
        assert_eq!(others(&case.graph), untouched);
        before != needed
    });
}

#[test]
fn phiopt_leaves_no_phi_that_one_value_could_replace() {
    for_random_graphs(|case| {
        case.run("ssa");
        let before = phis(&case.graph).len();
        case.run("phiopt");
        let (graph, phis) = (&case.graph, phis(&case.graph));
        let versions = Versions::new(graph);
        // A source is a phi, or a temp that is no copy.
        let source = |mut version: Var| loop {
            match versions
                .value(graph, version)
                .filter(|_| !phis.contains_key(&version))
            {
                Some(value) if let Op::LdVar(copied) = graph[value].op => version = copied,
                Some(value) => return Err(value),
                None => return Ok(version),
            }
        };
        let inputs = |node: Result<Var, Temp>| {
            node.map_or(Vec::new(), |phi| {
                phis[&phi].1.iter().map(|&input| source(input)).collect()
            })
        };
        for &phi in phis.keys() {
            for cut in closure(Ok(phi), inputs)
                .into_iter()
                .filter(|&cut| cut != Ok(phi))
            {
                let reached = closure(Ok(phi), |node| {
                    if node == cut {
                        Vec::new()
                    } else {
                        inputs(node)
                    }
                });
                assert!(
                    reached.iter().any(|&node| node.is_err() && node != cut),
                    "{phi} always carries {cut:?}"
                );
            }
            let feeds = |version| phis.get(&version).map_or(Vec::new(), |phi| phi.1.clone());
            assert!(
                loads(graph)
                    .iter()
                    .any(|&(_, read)| closure(read, feeds).contains(&phi)),
                "nothing reads {phi}"
            );
        }
        phis.len() < before
    });
}

#[test]
fn splitssa_gives_each_web_its_own_var() {
    for_random_graphs(|case| {
        case.run("ssa");
        let (phis, before) = (phis(&case.graph), loads(&case.graph));
        let neighbours = |version| {
            let touching = phis
                .iter()
                .filter(|&(&dest, phi)| dest == version || phi.1.contains(&version));
            touching
                .flat_map(|(&dest, phi)| phi.1.iter().copied().chain([dest]))
                .collect()
        };
        case.run("splitssa");
        let after: BTreeMap<_, _> = loads(&case.graph)
            .into_iter()
            .map(|(temp, var)| (temp, case.graph.base(var)))
            .collect();
        for &(temp, version) in &before {
            let web = closure(version, neighbours);
            before.iter().for_each(|(other, read)| {
                assert_eq!(after[&temp] == after[other], web.contains(read))
            });
        }
        after.values().collect::<BTreeSet<_>>().len() > VARS
    });
}

#[test]
fn dessa_undoes_ssa() {
    for_random_graphs(|case| {
        let original: BTreeSet<_> = loads(&case.graph).into_iter().collect();
        case.run("ssa");
        let had_phis = !phis(&case.graph).is_empty();
        case.run("dessa");
        assert!(phis(&case.graph).is_empty());
        assert_eq!(
            loads(&case.graph).into_iter().collect::<BTreeSet<_>>(),
            original
        );
        had_phis
    });
}

#[test]
fn the_full_pipeline_keeps_what_random_graphs_do() {
    for_random_graphs(|case| {
        let size = case.graph.size();
        case.run("full");
        case.graph.size() < size
    });
}
