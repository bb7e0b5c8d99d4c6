//! The parser: the structure of a text. [`super::parse_op`] reads the operations.

use jitra_bytecode::{MethodDescriptor, Text};
use rustc_hash::FxHashMap;

use super::lex::{Cursor, ParseError, Parsed, lex};
use super::{FORMAT_VERSION, TextVm};
use crate::check::verify;
use crate::ir::{
    Arena, Block, Edge, Frame, Graph, Id, Inst, Link, Op, Phi, Position, Resume, Scope, Shape,
    State, StateId, Table, Temp, Type, Var, VarData,
};
use crate::vm::MethodId;

/// The highest number that an id may have.
const MAX_ID: usize = 1 << 20;

/// Reads the graphs of a text, each with a VM that knows its names. Every graph is verified.
pub fn parse<'a>(arena: &'a Arena, text: &str) -> Result<Vec<(Graph<'a>, TextVm)>, ParseError> {
    let mut lines = lex(text)?;
    if lines.is_empty() {
        return Err(ParseError {
            line: 1,
            column: 1,
            message: "expected `jitra-ir`, but the text is empty".into(),
        });
    }
    let graphs = lines.chunk_by_mut(|_, next| next.look(0) != "jitra-ir");
    graphs.map(|lines| parse_graph(arena, lines)).collect()
}

fn id_of<I: Id>(prefix: &str, text: &str) -> Option<I> {
    let digits = text
        .strip_prefix(prefix)
        .filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()))?;
    digits
        .parse()
        .ok()
        .filter(|&number| number <= MAX_ID)
        .map(I::new)
}

fn parse_graph<'a>(arena: &'a Arena, lines: &mut [Cursor]) -> Parsed<(Graph<'a>, TextVm)> {
    let (format, lines) = lines.split_first_mut().expect("a chunk is not empty");
    format.expect("jitra-ir")?;
    let too_new = format.error(format!(
        "this release reads only format version {FORMAT_VERSION}"
    ));
    if format.parse::<u32>("the format version")? != FORMAT_VERSION {
        return Err(too_new);
    }
    let form = format.parse("`plain`, `ssa`, `mixed` or `lowered`")?;
    format.finish()?;
    let (head, lines) = lines
        .split_first_mut()
        .ok_or_else(|| format.error("a `method` line must follow"))?;
    let at_head = head.error("");

    let mut parser = Parser::new(arena, head, lines)?;
    parser.graph.form = form;
    for line in lines {
        parser.line(line)?;
        line.finish()?;
    }
    parser.finish(at_head)
}

pub(super) struct Parser<'a> {
    pub graph: Graph<'a>,
    pub vm: TextVm,
    vars: FxHashMap<String, Var>,
    /// The block being read, until its exit.
    block: Option<Block>,
    /// Where each block and each temp is defined, for the verifier's complaints.
    places: FxHashMap<String, ParseError>,
    /// The first use of each block and temp.
    uses: Vec<(String, ParseError)>,
    has_state: Table<StateId, bool>,
}

impl<'a> Parser<'a> {
    fn new(arena: &'a Arena, head: &mut Cursor, lines: &[Cursor]) -> Parsed<Self> {
        let mut parser = Parser {
            graph: Graph::new(arena, MethodId(0)),
            vm: TextVm::default(),
            vars: FxHashMap::default(),
            block: None,
            places: FxHashMap::default(),
            uses: Vec::new(),
            has_state: Table::default(),
        };
        head.expect("method")?;
        parser.method(head)?;
        let graph = &mut parser.graph;
        graph.params = head.group(|line| line.parse("a type"))?;
        head.expect("->")?;
        graph.result = head.parse("a type")?;
        graph.osr_bci = head.option("osr")?;
        head.finish()?;
        let info = &mut parser.vm.methods[0];
        let declared = MethodDescriptor::parse(Text::from(&*info.descriptor))
            .map(|descriptor| descriptor.parameters().count());
        info.is_static = !declared.is_ok_and(|declared| declared + 1 == graph.params.len());

        // Ids keep their numbers, so the tables first grow to hold them all.
        let highest = |prefix| {
            let ids = lines
                .iter()
                .flat_map(Cursor::words)
                .filter_map(|word| id_of::<Temp>(prefix, word));
            ids.max().map_or(0, Id::index)
        };
        let unset = graph.inst(Op::Unreachable, Type::Void, &[], graph.start());
        for _ in graph.insts.len()..=highest("t") {
            graph.insts.push(unset);
        }
        let entry = graph.entry();
        graph[entry].exit = graph.insts.push(unset);
        for _ in 0..highest("b") {
            graph.new_block();
        }
        graph.order.clear();
        graph.states = Table::filled(
            highest("s") + 1,
            State {
                link: Link::Locks,
                values: &[],
                next: None,
            },
        );
        parser.has_state = graph.states.side(false);
        Ok(parser)
    }

    fn line(&mut self, line: &mut Cursor) -> Parsed<()> {
        let is_label = line.look(1) == ":" && id_of::<Block>("b", line.look(0)).is_some();
        match self.block {
            Some(block) if is_label => Err(line.error(format!("{block} has no exit"))),
            Some(block) if line.eat("phi") => self.phi(block, line),
            Some(_) if line.look(1) == "=" => self.state(line),
            Some(block) => self.inst(block, line),
            None if is_label => self.label(line),
            None if line.eat("var") => self.declare_var(line),
            None if line.eat("class") => self.declare_class(line),
            None if line.eat("inlined") => self.declare_scope(line),
            None if line.eat("shape") => self.declare_shape(line),
            None => Err(line.expected("a declaration or a block's label")),
        }
    }

    pub fn method(&mut self, line: &mut Cursor) -> Parsed<MethodId> {
        let malformed = line.expected("a name like \"Class.method(I)V\"");
        self.vm
            .method_named(&line.string("a method")?)
            .ok_or(malformed)
    }

    pub fn class(&mut self, line: &mut Cursor) -> Parsed<crate::vm::ClassId> {
        Ok(self.vm.class_named(&line.string("a class")?))
    }

    fn declare_var(&mut self, line: &mut Cursor) -> Parsed<()> {
        let is_new = |name: &&str| {
            name.starts_with(|c: char| c.is_alphabetic() || c == '$')
                && !name.contains('.')
                && !self.vars.contains_key(*name)
        };
        let name = line.take("a new name", |name| Some(name).filter(is_new))?;
        line.expect(":")?;
        let var = self.graph.new_var(line.take("the type of a value", |ty| {
            ty.parse().ok().filter(|ty: &Type| ty.is_value())
        })?);
        self.graph[var].name = Some(self.graph.names.len() as u32);
        self.graph.names.push(name.into());
        self.vars.insert(name.into(), var);
        Ok(())
    }

    fn declare_class(&mut self, line: &mut Cursor) -> Parsed<()> {
        let class = self.class(line)?;
        let info = &mut self.vm.classes[class.0 as usize];
        info.is_interface = line.eat("interface");
        info.is_final = line.eat("final");
        info.is_special = line.eat("special");
        if line.eat("is") {
            let supertypes = line.list(|line| self.class(line))?;
            self.vm
                .subtypes
                .extend(supertypes.into_iter().map(|of| (class, of)));
        }
        Ok(())
    }

    fn declare_scope(&mut self, line: &mut Cursor) -> Parsed<()> {
        line.expect(&self.graph.scopes.next_id().to_string())?;
        let scope = Scope {
            method: self.method(line)?,
            caller: Some(self.position(line)?),
        };
        self.graph.scopes.push(scope);
        Ok(())
    }

    fn declare_shape(&mut self, line: &mut Cursor) -> Parsed<()> {
        line.expect(&self.graph.shapes.next_id().to_string())?;
        let (class, length) = (self.class(line)?, line.option("length")?);
        let is_box = line.eat("box");
        let fields = line.group(|line| {
            let offset = line.parse("an offset")?;
            line.expect(":")?;
            Ok((offset, line.parse("a width")?))
        })?;
        self.graph.shapes.push(Shape {
            class,
            length,
            is_box,
            fields,
        });
        Ok(())
    }

    fn position(&mut self, line: &mut Cursor) -> Parsed<Position> {
        line.expect("@")?;
        let mut position = self.graph.start();
        if line.look(1) == ":" {
            let declared =
                |text| id_of("m", text).filter(|&scope| self.graph.scopes.get(scope).is_some());
            position.scope = line.take("a declared scope", declared)?;
            line.expect(":")?;
        }
        position.bci = line.parse("a bytecode index")?;
        Ok(position)
    }

    /// Reads a block or a temp that this line defines.
    fn define<I: Id + ToString>(
        &mut self,
        prefix: &str,
        what: &str,
        line: &mut Cursor,
    ) -> Parsed<I> {
        let place = line.error("");
        let id: I = line.take(what, |text| id_of(prefix, text))?;
        match self.places.insert(id.to_string(), place.clone()) {
            Some(first) => Err(ParseError {
                message: format!(
                    "{} is already defined on line {}",
                    id.to_string(),
                    first.line
                ),
                ..place
            }),
            None => Ok(id),
        }
    }

    /// Reads a block or a temp that some line must define.
    fn refer<I: Id + ToString>(
        &mut self,
        prefix: &str,
        what: &str,
        line: &mut Cursor,
    ) -> Parsed<I> {
        let place = line.error("");
        let id: I = line.take(what, |text| id_of(prefix, text))?;
        self.uses.push((id.to_string(), place));
        Ok(id)
    }

    fn label(&mut self, line: &mut Cursor) -> Parsed<()> {
        let block: Block = self.define("b", "a block", line)?;
        line.expect(":")?;
        if line.eat("from") {
            self.graph[block].preds = line
                .list(|line| self.refer::<Block>("b", "a block", line))?
                .into();
        }
        self.graph[block].frequency = line.option("frequency")?.unwrap_or(1.0);
        self.graph[block].loop_depth = line.option("depth")?.unwrap_or(0);
        self.graph.order.push(block);
        self.block = Some(block);
        Ok(())
    }

    pub fn var(&mut self, line: &mut Cursor) -> Parsed<Var> {
        line.take("a declared var, or a version of one", |name| {
            if let Some(&known) = self.vars.get(name) {
                return Some(known);
            }
            let (base, number) = name.split_once('.')?;
            let number = number.parse().ok().filter(|parsed: &u32| {
                parsed.to_string() == number && *parsed as usize <= MAX_ID
            })?;
            let base = *self.vars.get(base)?;
            self.graph[base].number = self.graph[base].number.max(number);
            let version = self.graph.vars.push(VarData {
                base: Some(base),
                number,
                ..self.graph[base]
            });
            self.vars.insert(name.into(), version);
            Some(version)
        })
    }

    fn phi(&mut self, block: Block, line: &mut Cursor) -> Parsed<()> {
        let dest = self.var(line)?;
        line.expect("=")?;
        let inputs = line.list(|line| self.var(line))?.into();
        self.graph[block].phis.push(Phi { dest, inputs });
        Ok(())
    }

    fn known_state(&mut self, line: &mut Cursor) -> Parsed<StateId> {
        line.take("a state from an earlier line", |text| {
            id_of("s", text).filter(|&state| self.has_state[state])
        })
    }

    fn state(&mut self, line: &mut Cursor) -> Parsed<()> {
        let id: StateId = self.define("s", "a state", line)?;
        line.expect("=")?;
        let mut values;
        let link = if line.eat("frame") {
            let position = self.position(line)?;
            values = line.group(|line| self.operand(line))?;
            let locals = values
                .len()
                .try_into()
                .map_err(|_| line.error("a frame has at most 65535 locals"))?;
            values.extend(line.group(|line| self.operand(line))?);
            let locked = line.eat("lock");
            values.extend(locked.then(|| self.operand(line)).transpose()?);
            let resume = if line.eat("calling") {
                Resume::AfterCall
            } else {
                Resume::Reexecute
            };
            Link::Frame(Frame {
                position,
                resume,
                locals,
                locked,
                covered: line.eat("covered"),
            })
        } else if line.eat("object") {
            let number = line.parse("a number")?;
            let declared =
                |text| id_of("shape", text).filter(|&shape| self.graph.shapes.get(shape).is_some());
            let shape = line.take("a declared shape", declared)?;
            values = line.group(|line| self.operand(line))?;
            Link::Object { number, shape }
        } else if line.eat("locks") {
            values = line.group(|line| self.operand(line))?;
            Link::Locks
        } else {
            return Err(line.expected("`frame`, `object` or `locks`"));
        };
        let next = line.eat("in").then(|| self.known_state(line)).transpose()?;
        self.graph[id] = State {
            link,
            values: self.graph.list(&values),
            next,
        };
        self.has_state[id] = true;
        Ok(())
    }

    fn operand(&mut self, line: &mut Cursor) -> Parsed<Temp> {
        match self.constant(line)? {
            Some(constant) => Ok(constant),
            None => self.refer("t", "an operand", line),
        }
    }

    fn inst(&mut self, block: Block, line: &mut Cursor) -> Parsed<()> {
        let (mut temp, mut ty) = (None, Type::Void);
        if line.look(1) == ":" {
            if line.look(0) == "t0" {
                return Err(line.error("temps are numbered from t1"));
            }
            temp = Some(self.define::<Temp>("t", "a temp", line)?);
            line.expect(":")?;
            ty = line.parse("a type")?;
            line.expect("=")?;
        }
        let op = self.op(line)?;
        let has_args = !matches!(line.look(0), "" | "given" | "->" | "state" | "@");
        let args = if has_args {
            line.list(|line| self.operand(line))?
        } else {
            Vec::new()
        };
        let proof = line
            .eat("given")
            .then(|| self.refer("t", "a proof", line))
            .transpose()?;
        if op.is_exit() && line.eat("->") {
            let edges = line.list(|line| {
                Ok((
                    self.refer("b", "a block", line)?,
                    line.accept(|text| text.parse().ok()),
                ))
            })?;
            let even = 1.0 / edges.len() as f32;
            let edges = edges.into_iter().map(|(to, probability)| Edge {
                to,
                probability: probability.unwrap_or(even),
            });
            self.graph[block].succs = edges.collect();
        }
        let state = line
            .eat("state")
            .then(|| self.known_state(line))
            .transpose()?;
        let position = if line.look(0) == "@" {
            self.position(line)?
        } else {
            self.graph.start()
        };
        let inst = Inst {
            op,
            ty,
            args: self.graph.list(&args),
            proof,
            state,
            position,
        };
        if op.is_exit() {
            self.graph.set_exit(block, inst);
            self.block = None;
            return Ok(());
        }
        let temp = temp.unwrap_or_else(|| self.graph.insts.push(inst));
        self.graph[temp] = inst;
        self.graph[block].body.push(temp);
        self.places.entry(temp.to_string()).or_insert(ParseError {
            line: line.line,
            column: 3,
            message: String::new(),
        });
        Ok(())
    }

    fn finish(mut self, at_head: ParseError) -> Parsed<(Graph<'a>, TextVm)> {
        if let Some(block) = self.block {
            return Err(ParseError {
                message: format!("{block} has no exit"),
                ..self.places[&block.to_string()].clone()
            });
        }
        if self.graph.order.is_empty() {
            return Err(ParseError {
                message: "the method has no blocks".into(),
                ..at_head
            });
        }
        if let Some((name, place)) = self
            .uses
            .iter()
            .find(|(name, _)| !self.places.contains_key(name))
        {
            return Err(ParseError {
                message: format!("{name} is never defined"),
                ..place.clone()
            });
        }
        // A label without `from` has its predecessors in the order of the text.
        let graph = &mut self.graph;
        let is_implicit: Table<Block, bool> = graph
            .blocks
            .values()
            .map(|data| data.preds.is_empty())
            .collect::<Vec<_>>()
            .into();
        for block in graph.order.clone() {
            for edge in graph[block]
                .succs
                .clone()
                .into_iter()
                .filter(|edge| is_implicit[edge.to])
            {
                graph[edge.to].preds.push(block);
            }
        }
        verify(graph).map_err(|message| {
            let named = message.split([' ', ':']).filter(|word| !word.is_empty());
            let place = named
                .map_while(|word| self.places.get(word))
                .last()
                .unwrap_or(&at_head)
                .clone();
            ParseError { message, ..place }
        })?;
        Ok((self.graph, self.vm))
    }
}
