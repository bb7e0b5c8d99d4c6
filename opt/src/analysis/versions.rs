//! Where versions and temps are defined, and the one helper that reads a temp as a phi.

use crate::ir::{Block, Graph, Op, Phi, Table, Temp, Var};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Definition {
    /// The `stvar`.
    Store(Temp),
    /// The block, and the index among its phis.
    Phi(Block, usize),
}

/// The definitions of a graph's versions.
pub struct Versions {
    definitions: Table<Var, Option<Definition>>,
    /// For a phi's version, its `ldvar` at the head of the phi's block.
    loads: Table<Var, Option<Temp>>,
}

impl Versions {
    pub fn new(graph: &Graph) -> Self {
        let mut definitions = graph.vars.side(None);
        let mut loads = graph.vars.side(None);
        for block in graph.block_ids() {
            for (index, phi) in graph[block].phis.iter().enumerate() {
                definitions[phi.dest] = Some(Definition::Phi(block, index));
            }
            let mut at_head = true;
            for &temp in &graph[block].body {
                match graph[temp].op {
                    Op::LdVar(var) if at_head => {
                        if matches!(definitions[var], Some(Definition::Phi(home, _)) if home == block)
                        {
                            loads[var].get_or_insert(temp);
                        }
                    }
                    Op::StVar(var) if graph[var].base.is_some() => {
                        definitions[var] = Some(Definition::Store(temp));
                        at_head = false;
                    }
                    _ => at_head = false,
                }
            }
        }
        Versions { definitions, loads }
    }

    /// Gives each phi an `ldvar` at its block's head, so that [`Versions::value`] knows them all.
    /// `dce` removes those that stay unused.
    pub fn with_loads(graph: &mut Graph) -> Self {
        let mut versions = Versions::new(graph);
        for index in 0..graph.order.len() {
            let block = graph.order[index];
            let before = graph[block].body.len();
            for place in 0..graph[block].phis.len() {
                let dest = graph[block].phis[place].dest;
                let position = graph.exit_position(block);
                versions.loads[dest]
                    .get_or_insert_with(|| graph.append_ldvar(block, dest, position));
            }
            graph[block].body.rotate_left(before);
        }
        versions
    }

    pub fn definition(&self, version: Var) -> Option<Definition> {
        self.definitions.get(version).copied().flatten()
    }

    /// The temp that holds a version's value.
    pub fn value(&self, graph: &Graph, version: Var) -> Option<Temp> {
        match self.definition(version)? {
            Definition::Store(store) => Some(graph[store].args[0]),
            Definition::Phi(..) => self.loads[version],
        }
    }

    /// The phi that `temp` loads, and its block.
    pub fn phi<'g>(&self, graph: &'g Graph, temp: Temp) -> Option<(Block, &'g Phi)> {
        let Op::LdVar(version) = graph[temp].op else {
            return None;
        };
        match self.definition(version)? {
            Definition::Phi(block, index) => Some((block, &graph[block].phis[index])),
            Definition::Store(_) => None,
        }
    }
}

/// The block of each instruction. Constants have none.
pub fn homes(graph: &Graph) -> Table<Temp, Option<Block>> {
    let mut homes = graph.insts.side(None);
    for block in graph.block_ids() {
        graph
            .block_insts(block)
            .for_each(|temp| homes[temp] = Some(block));
    }
    homes
}

/// How often each temp is an operand. Frame states do not count.
pub fn use_counts(graph: &Graph) -> Table<Temp, u32> {
    let mut uses = graph.insts.side(0);
    for temp in graph.block_ids().flat_map(|block| graph.block_insts(block)) {
        graph[temp].args.iter().for_each(|&arg| uses[arg] += 1);
    }
    uses
}
