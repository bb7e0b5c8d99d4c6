//! Replacing local objects: their fields become vars, and frame states describe them.

use rustc_hash::FxHashSet;

use super::analyse::{Field, Findings, offset_of};
use crate::build::{Builder, Condition};
use crate::ir::{
    BinaryOp, Block, Cond, Graph, Id, Inst, LEAST_CACHED, Link, Op, Phi, Shape, ShapeId, State,
    StateId, Substitution, Temp, Test, Type, Var, Width,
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
    let mut slots = vec![Vec::new(); found.objects.len()];
    for (web, object) in found
        .objects
        .iter()
        .enumerate()
        .filter(|entry| entry.1.is_web)
    {
        let new_slot = |field: &Field| Slot::Var(graph.new_var(field.width.ty()));
        slots[web].extend(
            object
                .fields
                .iter()
                .filter(|_| found.is_local(web))
                .map(new_slot),
        );
    }
    for &block in &graph.order {
        let is_replaced = |phi: &Phi| {
            found
                .webs
                .get(&phi.dest)
                .is_some_and(|&web| found.is_local(web))
        };
        graph.blocks[block].phis.retain(|phi| !is_replaced(phi));
    }
    let mut builder = Builder::new(graph, vm);
    builder.folds = false;
    let mut replacer = Replacer {
        builder,
        found,
        slots,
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
            self.decide_test(&mut inst);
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
            match inst.op {
                Op::StVar(_) => self.copy(inst.args[0], object),
                _ if self.found.objects[object].allocation == temp => self.create(object, inst),
                _ => {}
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
            Op::ClassOf | Op::Length => {
                let kind = self.found.objects[object].kind;
                let length = kind
                    .array
                    .filter(|_| inst.op == Op::Length)
                    .map(|array| array.0);
                let value = self
                    .builder
                    .graph
                    .int(length.unwrap_or(kind.class.0) as i32);
                self.substitution.insert(temp, value);
            }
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

    /// Turns a test of a replaced object into one of integers. It is equal to itself alone, unless it
    /// is a box that the cache has.
    fn decide_test(&mut self, inst: &mut Inst<'a>) {
        let (Op::Test(test) | Op::Branch(test) | Op::Guard { test, .. }) = &mut inst.op else {
            return;
        };
        let Some((side, object)) = (inst.args.iter().enumerate())
            .find_map(|(side, &arg)| Some((side, self.found.object(arg)?)))
        else {
            return;
        };
        let (kind, other) = (
            self.found.objects[object].kind,
            inst.args[inst.args.len() - 1 - side],
        );
        let is_real =
            self.found.object(other).is_none() && self.builder.graph[other].op != Op::Const(0);
        let holds = match (*test, kind.cache) {
            (Test::Instance { class, .. }, _) => {
                *test = Test::Compare(Cond::Eq);
                self.builder
                    .graph
                    .int(self.builder.vm.is_subtype(kind.class, class).into())
            }
            (_, Some(cache)) if is_real => self.is_shared_box(object, cache, other),
            _ => self
                .builder
                .graph
                .int((self.found.object(other) == Some(object)).into()),
        };
        let one = self.builder.graph.int(1);
        inst.args = self.builder.graph.list(&[holds, one]);
    }

    /// 1 if `other` is the cache's box for the value of a replaced one.
    fn is_shared_box(&mut self, object: usize, cache: Temp, other: Temp) -> Temp {
        let value = self.field_values(object, &mut Vec::new())[0];
        let builder = &mut self.builder;
        let ty = builder.graph[value].ty;
        let index = builder.binary_with(BinaryOp::Sub, value, LEAST_CACHED.into());
        let length = builder.op(Op::Length, Type::Int, &[cache]);
        let (length, zero) = (builder.convert(length, ty), builder.graph.constant(ty, 0));
        let is_cached = builder.truth(Condition::compare(index, Cond::ULt, length));
        let index = builder.op(Op::Select(Cond::ULt), ty, &[index, length, index, zero]);
        let (index, access) = (
            builder.convert(index, Type::Int),
            builder.element_access(Width::Ref),
        );
        let shared = builder.op(Op::Load(access), Type::Ref, &[cache, index]);
        let is_same = builder.truth(Condition::compare(shared, Cond::Eq, other));
        builder.binary(BinaryOp::And, is_cached, is_same)
    }

    /// Gives a web the fields of the object that is stored to it.
    fn copy(&mut self, value: Temp, web: usize) {
        let Some(from) = self.found.object(value).filter(|&from| from != web) else {
            return;
        };
        let values = self.field_values(from, &mut Vec::new());
        let Builder {
            graph,
            block,
            position,
            ..
        } = &mut self.builder;
        for (field, slot) in self.found.objects[web].fields.iter().zip(&self.slots[web]) {
            let place = self.found.objects[from]
                .fields
                .iter()
                .position(|own| own.offset == field.offset);
            let value = place.map_or_else(
                || graph.constant(field.width.ty(), 0),
                |place| values[place],
            );
            if let Slot::Var(var) = *slot {
                graph.append_stvar(*block, var, value, *position);
            }
        }
    }

    fn create(&mut self, object: usize, allocation: &Inst) {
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
                    let value = if matches!(allocation.op, Op::Box { .. }) {
                        allocation.args[0]
                    } else {
                        zero
                    };
                    graph.append_stvar(*block, var, value, *position);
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
                class: found.kind.class,
                is_box: found.kind.cache.is_some(),
                length: found.kind.array.map(|array| array.0),
                fields,
            })
        })
    }
}
