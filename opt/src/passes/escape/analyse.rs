//! Finding the allocations that do not escape.
//!
//! An object stays local if it is only read, written, compared, locked, named by frame states, or
//! *held*: stored in another local object, in the block that allocates the holder, in a field that
//! nothing else stores to. A load of such a field is then just another name for it.

use rustc_hash::FxHashMap;

use super::merges::Flow;
use crate::analysis::Order;
use crate::ir::{Access, Alias, Block, Graph, Inst, Op, Table, Temp, Test, Var, Width};
use crate::text::class_name;
use crate::vm::ClassId;
use crate::{Session, decide};

#[derive(Clone, Copy)]
pub(super) struct Field {
    pub offset: i32,
    pub width: Width,
    /// The access and the index by which it is reached.
    pub address: (Access, Temp),
    pub stores: usize,
    /// The object that it holds.
    pub held: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Kind {
    pub class: ClassId,
    /// For an array, its length and the width of its elements.
    pub array: Option<(u32, Width)>,
    /// For a box, the array of the shared ones.
    pub cache: Option<Temp>,
}

pub(super) struct Object {
    /// For a web, one of its stores.
    pub allocation: Temp,
    pub kind: Kind,
    pub is_web: bool,
    pub fields: Vec<Field>,
    pub home: Block,
    /// The instructions through which it escapes, with their blocks.
    pub escapes: Vec<(Block, Temp)>,
    /// Whether a copy could take over from it: it is not locked, nor held.
    pub is_movable: bool,
    /// Why it must be allocated.
    pub escape: Option<&'static str>,
}

impl Object {
    pub fn new(allocation: Temp, home: Block, kind: Kind) -> Self {
        Object {
            allocation,
            kind,
            is_web: false,
            fields: Vec::new(),
            home,
            escapes: Vec::new(),
            is_movable: true,
            escape: None,
        }
    }
}

pub(super) struct Findings {
    pub objects: Vec<Object>,
    /// The object that a temp stands for, or the web that a `stvar` stores to.
    pub names: Table<Temp, Option<usize>>,
    pub flows: Vec<Flow>,
    /// The web of each phi that is in one.
    pub webs: FxHashMap<Var, usize>,
    pub blocks: Vec<Block>,
    /// The objects that are locked on entry to each block.
    pub locked: Table<Block, Option<Vec<usize>>>,
}

impl Findings {
    /// The local object that a temp stands for.
    pub fn object(&self, temp: Temp) -> Option<usize> {
        self.names
            .get(temp)
            .copied()
            .flatten()
            .filter(|&object| self.is_local(object))
    }

    /// The object that a temp stands for, even if that escapes.
    pub fn name(&self, temp: Temp) -> Option<&Object> {
        Some(&self.objects[self.names.get(temp).copied()??])
    }

    pub fn log(&self, session: &Session) {
        for object in self.objects.iter().filter(|object| !object.is_web) {
            let (position, name) = (session.graph[object.allocation].position, || {
                class_name(session.vm, object.kind.class)
            });
            match object.escape {
                Some(why) => decide!(session, position, "allocation kept", "{}: {why}", name()),
                None => decide!(
                    session,
                    position,
                    "allocation removed",
                    "{}: it does not escape",
                    name()
                ),
            }
        }
    }

    pub fn is_local(&self, object: usize) -> bool {
        self.objects[object].escape.is_none()
    }

    pub fn escape(&mut self, temp: Temp, why: &'static str) {
        self.names[temp].inspect(|&object| _ = self.objects[object].escape.get_or_insert(why));
    }

    /// The index of the field that an access names, if that is certain.
    fn field(&mut self, graph: &Graph, object: usize, inst: &Inst, most: usize) -> Option<usize> {
        let (access, object) = (inst.op.access()?, &mut self.objects[object]);
        let index = graph.constant_bits(inst.args[1])?;
        let width = match (access.alias, object.kind.array) {
            (Alias::Field(_), None) if index == 0 => access.width,
            (Alias::Element(_), Some((length, width))) if (0..length.into()).contains(&index) => {
                Some(width).filter(|width| {
                    width.bytes() == access.width.bytes() && width.ty() == access.width.ty()
                })?
            }
            _ => return None,
        };
        let offset = offset_of(graph, inst);
        let known = object
            .fields
            .iter()
            .position(|field| field.offset == offset);
        let index = Some(known.unwrap_or(object.fields.len())).filter(|&index| index < most)?;
        object.fields.extend(known.is_none().then_some(Field {
            offset,
            width,
            address: (access, inst.args[1]),
            stores: 0,
            held: None,
        }));
        Some(index).filter(|&index| object.fields[index].width == width)
    }

    fn visit(&mut self, graph: &Graph, block: Block, temp: Temp, most_fields: usize) {
        let inst = &graph[temp];
        let subject = inst.args.first().and_then(|&first| self.names[first]);
        let harmless = match (inst.op, subject) {
            (Op::Cast { .. }, Some(_)) => {
                self.names[temp] = subject;
                1
            }
            (Op::Load(_) | Op::Store { .. }, Some(object)) => {
                match self.field(graph, object, inst, most_fields) {
                    Some(field) => self.access(block, temp, inst, object, field),
                    None => 0,
                }
            }
            (Op::MonitorEnter | Op::MonitorExit, Some(object)) => {
                self.objects[object].is_movable = false;
                1
            }
            (Op::ClassOf | Op::Length, _) => 1,
            (Op::StVar(_), _) => self.note_flow(block, temp, inst.args[0]).into(),
            (Op::Test(test) | Op::Branch(test) | Op::Guard { test, .. }, _) => match test {
                Test::Compare(_) if self.are_two_boxes(inst.args) => 0,
                Test::Storable => 0,
                _ => inst.args.len(),
            },
            _ => 0,
        };
        let why = match inst.op {
            Op::Call { .. } => "it is passed to a call that was not inlined",
            Op::Store { .. } if harmless > 0 || subject.is_none() => {
                "it is stored in another object"
            }
            Op::Store { .. } | Op::Load(_) => {
                "it is accessed at an unknown index, or has too many fields"
            }
            Op::StVar(_) | Op::Select(_) => "it is merged with other values",
            Op::Return => "it is returned",
            Op::Throw | Op::Deoptimize(_) => "it is thrown",
            _ => "an operation needs the object itself",
        };
        for &arg in &inst.args[harmless..] {
            self.escape(arg, why);
            self.names[arg].inspect(|&object| self.objects[object].escapes.push((block, temp)));
        }
    }

    /// Two boxes may be the same shared one.
    fn are_two_boxes(&self, temps: &[Temp]) -> bool {
        let is_box = |&temp: &Temp| {
            self.name(temp)
                .is_some_and(|object| object.kind.cache.is_some())
        };
        temps.iter().all(is_box)
    }

    /// Notes a load or a store, and returns how many of its operands it lets stay local.
    fn access(
        &mut self,
        block: Block,
        temp: Temp,
        inst: &Inst,
        object: usize,
        field: usize,
    ) -> usize {
        let is_home = self.objects[object].home == block && !self.objects[object].is_web;
        let field = &mut self.objects[object].fields[field];
        let Some(&value) = inst.args.get(2) else {
            self.names[temp] = field.held;
            return 2;
        };
        field.stores += 1;
        if field.stores == 1 && is_home {
            field.held = self.names[value];
            self.names[value].inspect(|&held| self.objects[held].is_movable = false);
            return 3;
        }
        2
    }

    fn track_locks(&mut self, graph: &Graph, block: Block) {
        let mut locked = self.locked[block].clone().unwrap_or_default();
        for inst in graph[block].body.iter().map(|&temp| &graph[temp]) {
            match (
                inst.op,
                inst.args.first().and_then(|&first| self.names[first]),
            ) {
                (Op::MonitorEnter, Some(object)) => locked.push(object),
                (Op::MonitorExit, Some(object))
                    if locked.pop_if(|last| *last == object).is_none() =>
                {
                    self.escape(inst.args[0], "its locking is not nested");
                }
                _ => {}
            }
        }
        for successor in graph.successors(block) {
            let expected = self.locked[successor].get_or_insert_with(|| locked.clone());
            for &object in expected
                .iter()
                .chain(&locked)
                .filter(|_| *expected != locked)
            {
                self.objects[object].escape = Some("its locking is not nested");
            }
        }
    }

    /// What an escaping object holds or is merged with escapes too, as does what a field holds only
    /// for a while.
    fn spread(&mut self) {
        let mut pending: Vec<_> = (0..self.objects.len()).collect();
        while let Some(holder) = pending.pop() {
            let mut is_copied = false;
            for &Flow { from, to, .. } in self
                .flows
                .iter()
                .filter(|flow| flow.from == holder || flow.to == holder)
            {
                let other = from + to - holder;
                is_copied = true;
                if self.objects[holder].escape.is_some() && self.objects[other].escape.is_none() {
                    self.objects[other].escape = Some("it is merged with other values");
                    pending.push(other);
                }
            }
            for index in 0..self.objects[holder].fields.len() {
                let field = &self.objects[holder].fields[index];
                let is_lost = field.stores > 1 || is_copied || !self.is_local(holder);
                if let Some(held) = field.held.filter(|&held| is_lost && self.is_local(held)) {
                    self.objects[held].escape = Some("it is stored in another object");
                    pending.push(held);
                }
            }
        }
    }
}

/// The offset of an access with a constant index.
pub(super) fn offset_of(graph: &Graph, inst: &Inst) -> i32 {
    let (access, index) = inst
        .op
        .access()
        .zip(graph.constant_bits(inst.args[1]))
        .expect("the index is constant");
    access
        .offset
        .wrapping_add(index as i32 * i32::from(access.scale))
}

/// `None` if there is no allocation that could be replaced.
pub(super) fn analyse(session: &Session) -> Option<Findings> {
    let (graph, most_fields) = (&*session.graph, session.option("fields") as usize);
    let mut objects = Vec::new();
    for home in graph.block_ids() {
        let data = &graph[home];
        let with_landing = data.body.last().filter(|_| graph[data.exit].op == Op::Try);
        for &allocation in data.body.iter().filter(|&temp| Some(temp) != with_landing) {
            let inst = &graph[allocation];
            let (class, array, cache) = match inst.op {
                Op::New(class) if !session.vm.class(class).is_special => (class, None, None),
                Op::Box { class, .. } => (class, None, Some(inst.args[1])),
                Op::NewArray { class, element } => match graph.constant_bits(inst.args[0]) {
                    Some(length) if (0..=most_fields as i64).contains(&length) => {
                        (class, Some((length as u32, element)), None)
                    }
                    _ => continue,
                },
                _ => continue,
            };
            let mut object = Object::new(
                allocation,
                home,
                Kind {
                    class,
                    array,
                    cache,
                },
            );
            if let Op::Box { field, .. } = inst.op {
                object.fields.push(Field {
                    offset: field.offset,
                    width: field.width,
                    address: (field, graph.dead()),
                    stores: 1,
                    held: None,
                });
            }
            objects.push(object);
        }
    }
    objects.first()?;
    let mut names = graph.insts.side(None);
    objects
        .iter()
        .enumerate()
        .for_each(|(number, object)| names[object.allocation] = Some(number));
    let mut found = Findings {
        objects,
        names,
        flows: Vec::new(),
        webs: FxHashMap::default(),
        blocks: Order::new(graph).blocks,
        locked: graph.blocks.side(None),
    };
    found.add_webs(graph);
    for block in found.blocks.clone() {
        graph
            .block_insts(block)
            .for_each(|temp| found.visit(graph, block, temp, most_fields));
        found.track_locks(graph, block);
    }
    found.spread();
    found.check_flows(graph);
    found.spread();
    Some(found)
}
