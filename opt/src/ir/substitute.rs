//! Replacing temps. The IR has no use lists: a pass collects its replacements and applies them all
//! in one sweep.

use super::{Graph, Inst, StateId, Table, Temp};

/// Temps, and what stands for each from now on.
#[derive(Default)]
pub struct Substitution {
    replacements: Table<Temp, Option<Temp>>,
}

impl Substitution {
    pub fn is_empty(&self) -> bool {
        self.replacements.is_empty()
    }

    pub fn insert(&mut self, old: Temp, new: Temp) {
        let new = self.resolve(new);
        if old != new {
            *self.replacements.entry(old) = Some(new);
        }
    }

    pub fn contains(&self, temp: Temp) -> bool {
        matches!(self.replacements.get(temp), Some(Some(_)))
    }

    #[inline]
    pub fn resolve(&self, mut temp: Temp) -> Temp {
        while let Some(&Some(next)) = self.replacements.get(temp) {
            temp = next;
        }
        temp
    }

    /// The list with its replacements: the same list if it has none.
    pub fn list<'a>(&self, graph: &Graph<'a>, temps: &'a [Temp]) -> &'a [Temp] {
        if temps.iter().any(|&temp| self.contains(temp)) {
            graph.collect(temps.iter().map(|&temp| self.resolve(temp)))
        } else {
            temps
        }
    }

    /// The instruction with its operands and proof replaced. A proof that was replaced by a
    /// constant is needed no more.
    pub fn operands<'a>(&self, graph: &Graph<'a>, inst: Inst<'a>) -> Inst<'a> {
        let proof = inst.proof.map(|proof| self.resolve(proof));
        Inst {
            args: self.list(graph, inst.args),
            proof: proof.filter(|&proof| proof != graph.dead()),
            ..inst
        }
    }

    /// Updates the links of a state in place, up to the first that is already `done`.
    pub fn state(
        &self,
        graph: &mut Graph,
        state: Option<StateId>,
        done: &mut Table<StateId, bool>,
    ) {
        let mut link = state;
        while let Some(id) = link.filter(|&id| !std::mem::replace(done.entry(id), true)) {
            graph[id].values = self.list(graph, graph[id].values);
            link = graph[id].next;
        }
    }

    /// Rewrites every use, and drops the replaced instructions. Says whether there were any.
    pub fn apply(&self, graph: &mut Graph) -> bool {
        if self.is_empty() {
            return false;
        }
        graph.retain_insts(|temp, _| !self.contains(temp));
        let mut done = graph.states.side(false);
        for index in 0..graph.order.len() {
            let block = graph.order[index];
            for place in 0..=graph[block].body.len() {
                let temp = *graph[block].body.get(place).unwrap_or(&graph[block].exit);
                graph[temp] = self.operands(graph, graph[temp]);
                self.state(graph, graph[temp].state, &mut done);
            }
        }
        true
    }
}
