//! Objects that meet in phis.
//!
//! The versions that phis join are a *web*. If only objects of one kind are stored to it, the web
//! counts as one more object, into which each store copies its fields. That is right as long as
//! nobody can tell the copy from the original: both the stored object and the web's earlier one
//! must be dead after the store.

use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::analyse::{Field, Findings, Object};
use crate::ir::{Block, Graph, Id, Op, Temp, Type, Var};

/// Each store costs a search of the graph.
const MOST_STORES: usize = 48;
const MERGED: &str = "it is merged with other values";

/// A `stvar` that copies one object to a web.
#[derive(Clone, Copy)]
pub(super) struct Flow {
    pub store: Temp,
    pub block: Block,
    pub from: usize,
    pub to: usize,
}

#[derive(Default)]
struct Web {
    stores: Vec<(Block, Temp)>,
    loads: Vec<Temp>,
    phis: Vec<Var>,
}

fn webs(graph: &Graph) -> Vec<Web> {
    let mut joined = UnionFind::new(graph.vars.len());
    for phi in graph.block_ids().flat_map(|block| &graph[block].phis) {
        for input in phi
            .inputs
            .iter()
            .filter(|_| graph[phi.dest].ty == Type::Ref)
        {
            joined.union(phi.dest.index(), input.index());
        }
    }
    let (mut webs, mut places) = (Vec::new(), FxHashMap::default());
    let mut place_of = |var: Var, webs: &mut Vec<Web>| {
        *places.entry(joined.find(var.index())).or_insert_with(|| {
            webs.push(Web::default());
            webs.len() - 1
        })
    };
    for block in graph.block_ids() {
        for phi in graph[block]
            .phis
            .iter()
            .filter(|phi| graph[phi.dest].ty == Type::Ref)
        {
            let place = place_of(phi.dest, &mut webs);
            webs[place].phis.push(phi.dest);
        }
        for &temp in &graph[block].body {
            if let Op::LdVar(var) | Op::StVar(var) = graph[temp].op
                && graph[var].ty == Type::Ref
            {
                let place = place_of(var, &mut webs);
                match graph[temp].ty {
                    Type::Ref => webs[place].loads.push(temp),
                    _ => webs[place].stores.push((block, temp)),
                }
            }
        }
    }
    webs
}

impl Findings {
    /// Makes an object of each web that may hold nothing but objects of one kind.
    pub fn add_webs(&mut self, graph: &Graph) {
        let stored = |&(_, store): &(Block, Temp)| graph.uncast(graph[store].args[0]);
        let mut open = webs(graph);
        let mut stores = 0;
        while let Some((place, first)) = open.iter().enumerate().find_map(|(place, web)| {
            let may_be_local = |value: Temp| {
                self.names[value].is_some() || matches!(graph[value].op, Op::LdVar(_))
            };
            let first = web
                .stores
                .iter()
                .find_map(|store| self.names[stored(store)])?;
            web.stores
                .iter()
                .map(stored)
                .all(may_be_local)
                .then_some((place, first))
        }) {
            let web = open.swap_remove(place);
            stores += web.stores.len();
            if stores > MOST_STORES {
                break;
            }
            let (number, model) = (self.objects.len(), &self.objects[first]);
            self.webs.extend(web.phis.iter().map(|&phi| (phi, number)));
            self.objects.push(Object {
                is_web: true,
                fields: model.fields.clone(),
                ..Object::new(web.stores[0].1, web.stores[0].0, model.kind)
            });
            let stores = web.stores.iter().map(|store| store.1);
            stores
                .chain(web.loads)
                .for_each(|temp| self.names[temp] = Some(number));
        }
    }

    /// Notes a store to a var, and says whether the stored object may stay local.
    pub fn note_flow(&mut self, block: Block, store: Temp, value: Temp) -> bool {
        let Some(to) = self.names[store] else {
            return false;
        };
        match self.names[value].filter(|&from| self.objects[from].kind == self.objects[to].kind) {
            Some(from) if from == to => {}
            Some(from) => {
                self.flows.push(Flow {
                    store,
                    block,
                    from,
                    to,
                });
                self.objects[from].escapes.push((block, store));
            }
            None => {
                self.escape(store, MERGED);
                return false;
            }
        }
        true
    }

    /// Gives each web the fields of all that flows into it, and checks that copies go unnoticed.
    pub fn check_flows(&mut self, graph: &Graph) {
        let flows = self.flows.clone();
        while flows
            .iter()
            .fold(false, |grew, flow| self.share_fields(flow) | grew)
        {}
        if !flows
            .iter()
            .any(|flow| self.is_local(flow.from) && self.is_local(flow.to))
        {
            return;
        }
        // For each allocation and each load of a web, the instructions that use it.
        let mut users: FxHashMap<Temp, FxHashSet<Temp>> = FxHashMap::default();
        let is_flowing = |object| {
            flows
                .iter()
                .any(|flow| flow.from == object || flow.to == object)
        };
        for user in graph.block_ids().flat_map(|block| graph.block_insts(block)) {
            graph.for_each_use(user, |used| {
                if self.object(used).is_some_and(is_flowing) {
                    users.entry(graph.uncast(used)).or_default().insert(user);
                }
            });
        }
        for flow in &flows {
            let names = |object| {
                let names = &self.names;
                users
                    .iter()
                    .filter(move |entry| names[*entry.0] == Some(object))
            };
            let is_redefined = |temp: Temp| match self.objects[flow.from].is_web {
                true => flows
                    .iter()
                    .any(|other| other.store == temp && other.to == flow.from),
                false => temp == self.objects[flow.from].allocation,
            };
            let uses_source = |temp| names(flow.from).any(|(_, users)| users.contains(&temp));
            let is_noticed = [flow.from, flow.to]
                .iter()
                .any(|&object| !self.objects[object].is_movable)
                || comes_first(graph, flow, uses_source, is_redefined)
                || names(flow.to).any(|(&load, users)| {
                    comes_first(
                        graph,
                        flow,
                        |temp| users.contains(&temp),
                        |temp| temp == load,
                    )
                });
            if is_noticed {
                self.escape(flow.store, MERGED);
            }
        }
    }

    /// Says whether the web gained a field.
    fn share_fields(&mut self, flow: &Flow) -> bool {
        let before = self.objects[flow.to].fields.len();
        for index in 0..self.objects[flow.from].fields.len() {
            let field = self.objects[flow.from].fields[index];
            let fields = &mut self.objects[flow.to].fields;
            match fields.iter().find(|own| own.offset == field.offset) {
                Some(own) if own.width != field.width => self.escape(flow.store, MERGED),
                Some(_) => {}
                None => fields.push(Field {
                    held: None,
                    ..field
                }),
            }
        }
        self.objects[flow.to].fields.len() > before
    }
}

/// Whether some path from a store reaches a use before it reaches an end.
fn comes_first(
    graph: &Graph,
    flow: &Flow,
    is_use: impl Fn(Temp) -> bool,
    is_end: impl Fn(Temp) -> bool,
) -> bool {
    let place = graph[flow.block]
        .body
        .iter()
        .position(|&temp| temp == flow.store);
    let (mut pending, mut seen) = (
        vec![(flow.block, place.map_or(0, |place| place + 1))],
        FxHashSet::default(),
    );
    while let Some((block, start)) = pending.pop() {
        match graph
            .block_insts(block)
            .skip(start)
            .find(|&temp| is_use(temp) || is_end(temp))
        {
            Some(temp) if is_use(temp) => return true,
            Some(_) => {}
            None => pending.extend(
                graph
                    .successors(block)
                    .filter(|&next| seen.insert(next))
                    .map(|next| (next, 0)),
            ),
        }
    }
    false
}
