//! The printer.

use std::collections::{BTreeMap, BTreeSet};

use super::memory::{self, MemoryNotes};
use super::vectors::vector_op;
use super::{FORMAT_VERSION, VarNames, class_name, field_name, method_name};
use crate::ir::{
    Access, Alias, Block, Dispatch, Form, Graph, Helper, Id, Link, Op, Position, Resume, StateId,
    Table, Temp, Test, Type,
};
use crate::vm::{ClassId, Vm};

/// How much to show. Only [`PrintOptions::ALL`] parses back to the same graph.
#[derive(Clone, Copy, Debug)]
pub struct PrintOptions {
    pub states: bool,
    pub positions: bool,
    pub probabilities: bool,
    /// Comments on the versions of memory.
    pub memory: bool,
}

impl PrintOptions {
    pub const ALL: Self = Self {
        states: true,
        positions: true,
        probabilities: true,
        memory: false,
    };
    pub const BRIEF: Self = Self {
        states: false,
        positions: false,
        probabilities: false,
        memory: false,
    };
}

/// One line of text, with what it stands for.
#[derive(Clone, Debug)]
pub struct Line {
    pub text: String,
    pub kind: LineKind,
    pub block: Option<Block>,
    pub position: Option<Position>,
    /// The versions of memory that it merges, reads or defines, if they were asked for.
    pub memory: Option<String>,
}

/// A line's text, with its note as a comment.
pub fn commented(text: &str, note: Option<&str>) -> String {
    note.map_or_else(|| text.to_owned(), |note| format!("{text}  ; {note}"))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
    Header,
    Label,
    Phi,
    State,
    Inst(Temp),
}

/// The whole graph as text.
pub fn print(graph: &Graph, vm: &dyn Vm, options: PrintOptions) -> String {
    lines(graph, vm, options)
        .into_iter()
        .map(|line| commented(&line.text, line.memory.as_deref()) + "\n")
        .collect()
}

/// The lines of [`print()`], for tools that link them to other views.
pub fn lines(graph: &Graph, vm: &dyn Vm, options: PrintOptions) -> Vec<Line> {
    let mut printer = Printer {
        graph,
        vm,
        options,
        vars: VarNames::new(graph),
        printed: graph.states.side(false),
        memory: if options.memory {
            memory::notes(graph, vm)
        } else {
            MemoryNotes::default()
        },
        block: None,
        lines: Vec::new(),
    };
    printer.header();
    graph.block_ids().for_each(|block| printer.block(block));
    printer.lines
}

struct Printer<'p, 'a> {
    graph: &'p Graph<'a>,
    vm: &'p dyn Vm,
    options: PrintOptions,
    vars: VarNames,
    printed: Table<StateId, bool>,
    memory: MemoryNotes,
    block: Option<Block>,
    lines: Vec<Line>,
}

fn joined<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items
        .into_iter()
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(", ")
}

/// `word` after a space if `is_set`, or nothing.
fn flag(is_set: bool, word: &str) -> String {
    if is_set {
        format!(" {word}")
    } else {
        String::new()
    }
}

fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        c if c.is_control() => c.escape_unicode().to_string(),
        c => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

/// A temp as an operand: its name, or its value if it is a constant.
pub fn operand(graph: &Graph, temp: Temp) -> String {
    let inst = &graph[temp];
    match (inst.op, inst.ty) {
        (Op::Const(bits), Type::Long) => format!("{bits}L"),
        (Op::Const(bits), Type::Float) => match f32::from_bits(bits as u32) {
            value if value.is_finite() => format!("{value:?}f"),
            _ => format!("float({bits})"),
        },
        (Op::Const(bits), Type::Double) => match f64::from_bits(bits as u64) {
            value if value.is_finite() => format!("{value:?}d"),
            _ => format!("double({bits})"),
        },
        (Op::Const(_), Type::Ref) => "null".into(),
        (Op::Const(_), Type::Vector) => "zeros".into(),
        (Op::Const(bits), _) => bits.to_string(),
        (Op::Object(object), _) => format!("object({})", object.0),
        (Op::Virtual(number), _) => format!("virtual({number})"),
        (Op::Dead, _) => "_".into(),
        _ => temp.to_string(),
    }
}

fn position_text(position: Position) -> String {
    match position.scope.index() {
        0 => format!("@{}", position.bci),
        _ => format!("@{}:{}", position.scope, position.bci),
    }
}

impl Printer<'_, '_> {
    fn push(&mut self, kind: LineKind, position: Option<Position>, text: String) {
        let note = match (kind, self.block) {
            (LineKind::Label, Some(block)) => self.memory.of_blocks.get(block),
            (LineKind::Inst(temp), _) => self.memory.of_insts.get(temp),
            _ => None,
        };
        self.lines.push(Line {
            memory: note.cloned().flatten(),
            text,
            kind,
            block: self.block,
            position,
        });
    }

    fn class(&self, class: ClassId) -> String {
        quoted(&class_name(self.vm, class))
    }

    fn header(&mut self) {
        let graph = self.graph;
        let name = quoted(&method_name(self.vm, graph.method()));
        let osr = graph
            .osr_bci
            .map_or(String::new(), |bci| format!(" osr {bci}"));
        let mut texts = vec![
            format!("jitra-ir {FORMAT_VERSION} {}", graph.form),
            format!(
                "method {name} ({}) -> {}{osr}",
                joined(&graph.params),
                graph.result
            ),
        ];
        for (id, scope) in graph.scopes.iter() {
            if let Some(caller) = scope.caller {
                let name = quoted(&method_name(self.vm, scope.method));
                texts.push(format!("inlined {id} {name} {}", position_text(caller)));
            }
        }
        for (id, shape) in graph.shapes.iter().filter(|_| self.options.states) {
            let length = shape
                .length
                .map_or(String::new(), |length| format!(" length {length}"));
            let fields = joined(
                shape
                    .fields
                    .iter()
                    .map(|(offset, width)| format!("{offset}: {width}")),
            );
            texts.push(format!(
                "shape {id} {}{length}{} ({fields})",
                self.class(shape.class),
                flag(shape.is_box, "box")
            ));
        }
        if self.options.states {
            texts.extend(self.class_lines());
        }
        let mut used = BTreeSet::new();
        for block in graph.block_ids() {
            used.extend(graph[block].phis.iter().map(|phi| graph.base(phi.dest)));
            used.extend(
                graph[block]
                    .body
                    .iter()
                    .filter_map(|&temp| match graph[temp].op {
                        Op::LdVar(var) | Op::StVar(var) => Some(graph.base(var)),
                        _ => None,
                    }),
            );
        }
        texts.extend(
            used.iter()
                .map(|&var| format!("var {}: {}", self.vars[var], graph[var].ty)),
        );
        for text in texts {
            self.push(LineKind::Header, None, text);
        }
    }

    /// What the passes may ask about the classes that instructions name.
    fn class_lines(&self) -> Vec<String> {
        let insts = self
            .graph
            .block_ids()
            .flat_map(|block| self.graph.block_insts(block));
        let classes = insts.filter_map(|temp| match self.graph[temp].op {
            Op::Test(test) | Op::Branch(test) | Op::Guard { test, .. } => match test {
                Test::Instance { class, .. } => Some(class),
                _ => None,
            },
            Op::Cast { class, .. }
            | Op::New(class)
            | Op::Box { class, .. }
            | Op::NewArray { class, .. } => Some(class),
            _ => None,
        });
        let mut classes: BTreeMap<_, _> = classes.map(|class| (self.class(class), class)).collect();
        classes.remove("\"java.lang.Object\"");
        let line = |(name, &class): (&String, &ClassId)| {
            let info = self.vm.class(class);
            let supertypes = classes
                .iter()
                .filter(|&(_, &of)| of != class && self.vm.is_subtype(class, of));
            let supertypes = joined(supertypes.map(|(name, _)| name));
            let facts = flag(info.is_interface, "interface")
                + &flag(info.is_final, "final")
                + &flag(info.is_special, "special")
                + &flag(!supertypes.is_empty(), &format!("is {supertypes}"));
            (!facts.is_empty()).then(|| format!("class {name}{facts}"))
        };
        classes.iter().filter_map(line).collect()
    }

    fn block(&mut self, block: Block) {
        let data = &self.graph[block];
        self.block = Some(block);
        let mut label = format!("{block}:");
        if !data.preds.is_empty() {
            label += &format!(" from {}", joined(&data.preds));
        }
        if self.graph.form == Form::Lowered && self.options.probabilities {
            label += &format!(" frequency {:?} depth {}", data.frequency, data.loop_depth);
        }
        self.push(LineKind::Label, None, label);
        for phi in &data.phis {
            let inputs = joined(phi.inputs.iter().map(|&input| &self.vars[input]));
            self.push(
                LineKind::Phi,
                None,
                format!("  phi {} = {inputs}", self.vars[phi.dest]),
            );
        }
        for temp in self.graph.block_insts(block) {
            self.inst(block, temp);
        }
    }

    fn inst(&mut self, block: Block, temp: Temp) {
        let inst = self.graph[temp];
        let mut text = match inst.ty {
            Type::Void => format!("  {}", self.op(inst.op)),
            ty => format!("  {temp}: {ty} = {}", self.op(inst.op)),
        };
        if !inst.args.is_empty() {
            text += &format!(" {}", self.operands(inst.args));
        }
        if let Some(proof) = inst.proof {
            text += &format!(" given {proof}");
        }
        if temp == self.graph[block].exit && !self.graph[block].succs.is_empty() {
            let edges = &self.graph[block].succs;
            let edge = |edge: &crate::ir::Edge| match self.options.probabilities && edges.len() > 1
            {
                true => format!("{} {:?}", edge.to, edge.probability),
                false => edge.to.to_string(),
            };
            text += &format!(" -> {}", joined(edges.iter().map(edge)));
        }
        if let Some(state) = inst.state.filter(|_| self.options.states) {
            self.state(state);
            text += &format!(" state {state}");
        }
        if self.options.positions && inst.position != self.graph.start() {
            text += &format!(" {}", position_text(inst.position));
        }
        self.push(LineKind::Inst(temp), Some(inst.position), text);
    }

    /// Prints the links of a state that have not been printed yet, the outermost first.
    fn state(&mut self, state: StateId) {
        let chain = std::iter::successors(Some(state), |&id| self.graph[id].next);
        let fresh: Vec<_> = chain.take_while(|&id| !self.printed[id]).collect();
        for &id in fresh.iter().rev() {
            self.printed[id] = true;
            let link = self.graph[id];
            let mut text = match link.link {
                Link::Frame(frame) => {
                    let (locals, stack, lock) = frame.split(link.values);
                    format!(
                        "frame {} ({}) ({}){}{}{}",
                        position_text(frame.position),
                        self.operands(locals),
                        self.operands(stack),
                        lock.map_or(String::new(), |lock| format!(
                            " lock {}",
                            operand(self.graph, lock)
                        )),
                        flag(frame.resume == Resume::AfterCall, "calling"),
                        flag(frame.covered, "covered"),
                    )
                }
                Link::Object { number, shape } => {
                    format!("object {number} {shape} ({})", self.operands(link.values))
                }
                Link::Locks => format!("locks ({})", self.operands(link.values)),
            };
            if let Some(next) = link.next {
                text += &format!(" in {next}");
            }
            self.push(LineKind::State, None, format!("  {id} = {text}"));
        }
    }

    fn operands(&self, temps: &[Temp]) -> String {
        joined(temps.iter().map(|&temp| operand(self.graph, temp)))
    }

    fn test(&self, test: Test) -> String {
        match test {
            Test::Compare(cond) => cond.to_string(),
            Test::Instance { class, null } => {
                format!("instance {}{}", self.class(class), flag(null, "or_null"))
            }
            Test::Storable => "storable".into(),
        }
    }

    fn access(&self, access: Access) -> String {
        let alias = match access.alias {
            Alias::Field(field) => quoted(&field_name(self.vm, field)),
            Alias::Element(width) if width == access.width => "element".into(),
            Alias::Element(width) => format!("element {width}"),
            Alias::Immutable => "immutable".into(),
            Alias::Native => "native".into(),
            Alias::Raw => "raw".into(),
        };
        let scale = flag(access.scale != 1, &format!("scale {}", access.scale));
        let offset = flag(access.offset != 0, &format!("offset {}", access.offset));
        format!(
            "{} {alias}{scale}{offset}{}",
            access.width,
            flag(access.volatile, "volatile")
        )
    }

    fn op(&self, op: Op) -> String {
        let word = op.mnemonic();
        let details = match op {
            Op::LdVar(var) => return format!("{word} {}", self.vars[var]),
            Op::StVar(var) => return format!("{word} {} =", self.vars[var]),
            Op::Param(number) | Op::Tick(number) | Op::Count(number) | Op::CountType(number) => {
                number.to_string()
            }
            Op::Compare { nan } => nan.to_string(),
            Op::Test(test) | Op::Branch(test) => self.test(test),
            Op::Select(cond) => cond.to_string(),
            Op::Vector(op, lanes) => format!("{lanes} {}", vector_op(op)),
            Op::Cast { class, exact } => self.class(class) + &flag(exact, "exact"),
            Op::Store { access, mark } => self.access(access) + &flag(mark, "mark"),
            Op::Load(access) | Op::CompareExchange(access) => self.access(access),
            Op::Exchange(access) | Op::FetchAdd(access) => self.access(access),
            Op::LoadLanes {
                access,
                lanes,
                masked,
            }
            | Op::StoreLanes {
                access,
                lanes,
                masked,
            } => {
                format!(
                    "{} as {lanes}{}",
                    self.access(access),
                    flag(masked, "masked")
                )
            }
            Op::Gather { access, lanes } => format!("{} as {lanes}", self.access(access)),
            Op::Fence { full: true } => "full".into(),
            Op::Copy(width) => width.to_string(),
            Op::New(class) => self.class(class),
            Op::Box { class, field } => format!("{} {}", self.class(class), self.access(field)),
            Op::NewArray { class, element } => format!("{} {element}", self.class(class)),
            Op::Call { method, dispatch } => {
                let name = quoted(&method_name(self.vm, method));
                match dispatch {
                    Dispatch::Direct => name,
                    Dispatch::Virtual(index) => format!("{name} virtual {index}"),
                    Dispatch::Interface(selector) => format!("{name} interface {selector}"),
                }
            }
            Op::Runtime(Helper::Initialize(class)) => format!("initialize {}", self.class(class)),
            Op::Runtime(Helper::NewMultiArray(class)) => {
                format!("multiarray {}", self.class(class))
            }
            Op::Runtime(Helper::NewException(fault)) => format!("exception {fault}"),
            Op::Leaf { function, reach } => format!("{function} {reach}"),
            Op::Guard {
                test,
                expect,
                reason,
            } => {
                format!(
                    "{}{} else {reason}",
                    if expect { "" } else { "not " },
                    self.test(test)
                )
            }
            Op::Switch(cases) => {
                let cases = self.graph.switches[cases].iter();
                joined(cases.map(|case| format!("{}: {}", case.key, case.successor)))
            }
            Op::Deoptimize(reason) => reason.to_string(),
            _ => return word.into(),
        };
        format!("{word}[{details}]")
    }
}
