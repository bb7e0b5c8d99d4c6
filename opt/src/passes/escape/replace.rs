//! Replacing local objects: their fields become vars, and frame states describe them.

use rustc_hash::FxHashSet;

use super::analyse::{Findings, offset_of};
use crate::build::Builder;
use crate::ir::{
    Block, Graph, Id, Inst, Link, Op, Shape, ShapeId, State, StateId, Substitution, Temp, Type, Var,
};
use crate::vm::Vm;

/// A field of a replaced object.
#[derive(Clone, Copy)]
enum Slot {
    Var(Var),
    /// It holds another replaced object, if its one store has been passed.
    Held(usize, bool),
}

struct Replacer<'r, 'b, 'a> {
    builder: Builder<'b, 'a>,
    found: &'r Findings,
    slots: Vec<Vec<Slot>>,
    shapes: Vec<Option<ShapeId>>,
    locked: Vec<usize>,
    substitution: Substitution,
}

pub(super) fn replace(graph: &mut Graph, vm: &dyn Vm, found: &Findings) {
    graph.remove_unreachable();
    let mut builder = Builder::new(graph, vm);
    builder.folds = false;
    let mut replacer = Replacer {
        builder,
        found,
        slots: vec![Vec::new(); found.objects.len()],
        shapes: vec![None; found.objects.len()],
        locked: Vec::new(),
        substitution: Substitution::default(),
    };
    found
        .blocks
        .iter()
        .for_each(|&block| replacer.replace_in(block));
    replacer.substitution.apply(replacer.builder.graph);
}

impl<'a> Replacer<'_, '_, 'a> {
    fn replace_in(&mut self, block: Block) {
        self.builder.block = block;
        self.locked = self.found.locked[block].clone().unwrap_or_default();
        self.locked.retain(|&object| self.found.is_local(object));
        let data = &mut self.builder.graph[block];
        let (body, exit) = (std::mem::take(&mut data.body), data.exit);
        for temp in body.into_iter().chain([exit]) {
            let mut inst = self.builder.graph[temp];
            self.builder.position = inst.position;
            if self.absorb(temp, &inst) {
                continue;
            }
            if let &[a, b] = inst.args
                && self.found.object(a).or(self.found.object(b)).is_some()
            {
                // A comparison: a local object is equal to itself alone.
                let differ = self.found.object(a) != self.found.object(b);
                let operands = [0, differ.into()].map(|value| self.builder.graph.int(value));
                inst.args = self.builder.graph.list(&operands);
            }
            inst.state = inst.state.map(|state| self.describe(state));
            self.builder.graph[temp] = inst;
            self.builder.graph[block]
                .body
                .extend((temp != exit).then_some(temp));
        }
    }

    /// Does the work of an instruction on a replaced object, and says whether it was one.
    fn absorb(&mut self, temp: Temp, inst: &Inst) -> bool {
        if let Some(object) = self.found.object(temp) {
            if self.found.objects[object].allocation == temp {
                self.create(object);
            }
            return true;
        }
        let Some(object) = inst
            .args
            .first()
            .and_then(|&first| self.found.object(first))
        else {
            return false;
        };
        match inst.op {
            Op::MonitorEnter => self.locked.push(object),
            Op::MonitorExit => _ = self.locked.pop(),
            Op::Load(access) | Op::Store { access, .. } => {
                let offset = offset_of(self.builder.graph, inst);
                let field = self.found.objects[object]
                    .fields
                    .iter()
                    .position(|field| field.offset == offset);
                let builder = &mut self.builder;
                match (
                    &mut self.slots[object][field.expect("the analysis saw this access")],
                    inst.args.get(2),
                ) {
                    (Slot::Held(_, is_set), Some(_)) => *is_set = true,
                    (Slot::Held(..), None) => self.substitution.insert(temp, builder.graph.null()),
                    (&mut Slot::Var(var), Some(&value)) => {
                        let value = builder.narrow(access.width, value);
                        builder
                            .graph
                            .append_stvar(builder.block, var, value, inst.position);
                    }
                    (&mut Slot::Var(var), None) => {
                        let value = builder
                            .graph
                            .append_ldvar(builder.block, var, inst.position);
                        self.substitution.insert(temp, value);
                    }
                }
            }
            _ => return false,
        }
        true
    }

    fn create(&mut self, object: usize) {
        let Builder {
            graph,
            block,
            position,
            ..
        } = &mut self.builder;
        for field in &self.found.objects[object].fields {
            self.slots[object].push(match field.held.filter(|&held| self.found.is_local(held)) {
                Some(held) => Slot::Held(held, false),
                None => {
                    let (var, zero) = (
                        graph.new_var(field.width.ty()),
                        graph.constant(field.width.ty(), 0),
                    );
                    graph.append_stvar(*block, var, zero, *position);
                    Slot::Var(var)
                }
            });
        }
    }

    /// The number by which states know an object. No other run of this pass can use it again.
    fn number(&self, object: usize) -> u32 {
        self.found.objects[object].allocation.index() as u32
    }

    fn marker(&mut self, object: usize, mentioned: &mut Vec<usize>) -> Temp {
        mentioned.push(object);
        self.builder
            .graph
            .intern(Op::Virtual(self.number(object)), Type::Ref)
    }

    /// The state with markers for replaced objects, after their descriptions and their locks.
    fn describe(&mut self, state: StateId) -> StateId {
        let graph = &*self.builder.graph;
        let mentions = |link: &State| {
            link.values
                .iter()
                .any(|&value| self.found.object(value).is_some())
        };
        let links: Vec<State> = graph.state_chain(state).copied().collect();
        let changed = links.iter().rposition(mentions).map_or(0, |last| last + 1);
        let mut head = if changed == 0 {
            Some(state)
        } else {
            links[changed - 1].next
        };
        let mut mentioned = Vec::new();
        for link in links[..changed].iter().rev() {
            let mark = |&value: &Temp| {
                self.found
                    .object(value)
                    .map_or(value, |object| self.marker(object, &mut mentioned))
            };
            let values: Vec<_> = link.values.iter().map(mark).collect();
            head = Some(self.push(link.link, &values, head));
        }
        if !self.locked.is_empty() {
            let locks: Vec<_> = self
                .locked
                .clone()
                .into_iter()
                .map(|object| self.marker(object, &mut mentioned))
                .collect();
            head = Some(self.push(Link::Locks, &locks, head));
        }
        let mut described = FxHashSet::default();
        while let Some(object) = mentioned.pop() {
            if described.insert(object) {
                let values = self.field_values(object, &mut mentioned);
                let link = Link::Object {
                    number: self.number(object),
                    shape: self.shape(object),
                };
                head = Some(self.push(link, &values, head));
            }
        }
        head.expect("a state has a frame")
    }

    fn field_values(&mut self, object: usize, mentioned: &mut Vec<usize>) -> Vec<Temp> {
        let slots = self.slots[object].clone().into_iter();
        let value = |slot| match slot {
            Slot::Var(var) => {
                self.builder
                    .graph
                    .append_ldvar(self.builder.block, var, self.builder.position)
            }
            Slot::Held(held, true) => self.marker(held, mentioned),
            Slot::Held(_, false) => self.builder.graph.null(),
        };
        slots.map(value).collect()
    }

    fn push(&mut self, link: Link, values: &[Temp], next: Option<StateId>) -> StateId {
        let values = self.builder.graph.list(values);
        self.builder.graph.states.push(State { link, values, next })
    }

    fn shape(&mut self, object: usize) -> ShapeId {
        let found = &self.found.objects[object];
        *self.shapes[object].get_or_insert_with(|| {
            let fields = found
                .fields
                .iter()
                .map(|field| (field.offset, field.width))
                .collect();
            self.builder.graph.shapes.push(Shape {
                class: found.class,
                length: found.array.map(|array| array.0),
                fields,
            })
        })
    }
}
