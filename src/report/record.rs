//! What is kept of a compilation. `assets/types.d.ts` describes the same data to the page.

use super::{Sources, bytecode};
use jitra_codegen::listing::Listing;
use jitra_opt::analysis::{Dominators, Loops, Order, frequencies};
use jitra_opt::ir::{Graph, Id, Position};
use jitra_opt::text::{PrintOptions, lines, method_name};
use jitra_opt::vm::{MethodId, Vm};
use serde::Serialize;
use similar::{Algorithm, ChangeTag};

/// An index into [`Compilation::methods`], and a bytecode offset there.
type Site = (usize, u32);

#[derive(Default, Serialize)]
pub struct Compilation {
    pub method: String,
    pub pipeline: String,
    pub osr_bci: Option<u32>,
    /// The compiled method, then those inlined into it.
    pub methods: Vec<Method>,
    pub passes: Vec<Pass>,
    pub machine: Option<Machine>,
    pub failure: Option<String>,
    pub failed_stage: Option<&'static str>,
}

#[derive(Serialize)]
pub struct Method {
    name: String,
    source: Vec<SourceLine>,
    bytecode: Vec<Bytecode>,
}

#[derive(Serialize)]
struct SourceLine {
    line: usize,
    text: String,
}

#[derive(Serialize)]
struct Bytecode {
    bci: u32,
    line: Option<u16>,
    text: String,
}

#[derive(Serialize)]
pub struct Pass {
    pub name: &'static str,
    pub step: usize,
    pub microseconds: u128,
    pub instructions: usize,
    pub decisions: Vec<Event>,
    /// `None` if the pass changed nothing.
    pub snapshot: Option<Snapshot>,
}

/// A decision of a pass, or something that the VM did with compiled code.
#[derive(Default, Serialize)]
pub struct Event {
    pub kind: String,
    pub message: String,
    pub method: String,
    pub bci: Option<u64>,
    pub line: Option<u64>,
}

/// The graph after a pass, marked with the changes since the snapshot before.
#[derive(Serialize)]
pub struct Snapshot {
    lines: Vec<Line>,
    /// The same with frame states.
    detailed: Vec<Line>,
    blocks: Vec<Block>,
}

/// A mark for the margin, the text, the block and the bytecode that it belongs to, and a note on
/// memory.
#[derive(Clone, Serialize)]
pub struct Line(String, String, Option<usize>, Option<Site>, Option<String>);

#[derive(Serialize)]
struct Block {
    id: usize,
    edges: Vec<(usize, f32)>,
    frequency: f32,
    dominator: Option<usize>,
    /// The header of the innermost loop that holds it, not counting one that it heads.
    within: Option<usize>,
}

#[derive(Serialize)]
pub struct Machine {
    pub bytes: usize,
    code: Vec<Line>,
    intervals: Vec<Interval>,
    block_starts: Vec<(usize, u32)>,
}

#[derive(Serialize)]
struct Interval {
    name: String,
    ranges: Vec<(u32, u32, String)>,
}

/// Numbers the methods of a compilation.
#[derive(Default)]
pub struct Methods {
    ids: Vec<MethodId>,
    /// The number of each scope's method.
    of_scope: Vec<usize>,
}

impl Methods {
    pub fn update(&mut self, graph: &Graph) {
        self.of_scope.clear();
        for (_, scope) in graph.scopes.iter() {
            let known = self.ids.iter().position(|&id| id == scope.method);
            self.of_scope.push(known.unwrap_or(self.ids.len()));
            self.ids.extend(known.is_none().then_some(scope.method));
        }
    }

    fn site(&self, position: Position) -> Site {
        (self.of_scope[position.scope.index()], position.bci)
    }

    pub fn describe(&self, vm: &dyn Vm, sources: &Sources) -> Vec<Method> {
        self.ids
            .iter()
            .map(|&id| Method::new(vm, id, sources))
            .collect()
    }
}

impl Compilation {
    pub fn title(&self) -> String {
        let entry = self
            .osr_bci
            .map_or(String::new(), |bci| format!(", entered at bytecode {bci}"));
        format!("{}, pipeline {}{entry}", self.method, self.pipeline)
    }
}

impl Method {
    fn new(vm: &dyn Vm, id: MethodId, sources: &Sources) -> Method {
        let (code, pool) = vm.code(id).unwrap_or_default();
        let mut table = code.lines(&pool);
        table.sort_unstable();
        let listed = code.instructions().flatten().map(|(bci, instruction)| {
            let before = table.partition_point(|[start, _]| u32::from(*start) <= bci);
            Bytecode {
                bci,
                line: table[..before].last().map(|[_, line]| *line),
                text: bytecode::describe(&code, &pool, bci, instruction),
            }
        });
        let numbers = || table.iter().map(|[_, line]| usize::from(*line));
        let excerpt = || {
            let class = jitra_bytecode::ClassFile::parse(pool.bytes()).ok()?;
            let (name, file) = (class.name.to_string(), class.source_file()?.to_string());
            Some(sources.excerpt(&name, &file, numbers().min()?..=numbers().max()?))
        };
        let source = excerpt().into_iter().flatten();
        Method {
            name: method_name(vm, id),
            source: source
                .map(|(line, text)| SourceLine { line, text })
                .collect(),
            bytecode: listed.collect(),
        }
    }
}

impl Pass {
    /// No lines if the pass changed nothing.
    pub fn lines(&self, with_states: bool) -> &[Line] {
        match &self.snapshot {
            Some(snapshot) if with_states => &snapshot.detailed,
            Some(snapshot) => &snapshot.lines,
            None => &[],
        }
    }
}

impl Event {
    /// Where in its method it happened, as text to follow the method's name.
    pub fn place(&self) -> String {
        match (self.line, self.bci) {
            (Some(line), _) => format!(" line {line}"),
            (_, Some(bci)) => format!(" bytecode {bci}"),
            _ => String::new(),
        }
    }
}

impl Line {
    /// A space, or `+` or `-` for a line that the pass added or removed.
    pub fn mark(&self) -> &str {
        &self.0
    }

    pub fn text(&self) -> &str {
        &self.1
    }

    /// The versions of memory that it merges, reads or defines.
    pub fn memory(&self) -> Option<&str> {
        self.4.as_deref()
    }
}

impl Snapshot {
    pub fn new(
        graph: &Graph,
        vm: &dyn Vm,
        methods: &Methods,
        before: Option<&Snapshot>,
    ) -> Snapshot {
        let listed = |states, before: Option<&Vec<Line>>| {
            let options = PrintOptions {
                states,
                memory: true,
                ..PrintOptions::BRIEF
            };
            let now = lines(graph, vm, options).into_iter().map(|line| {
                let site = line.position.map(|position| methods.site(position));
                Line(
                    " ".into(),
                    line.text,
                    line.block.map(Id::index),
                    site,
                    line.memory,
                )
            });
            mark_changes(before, now.collect())
        };
        Snapshot {
            lines: listed(false, before.map(|before| &before.lines)),
            detailed: listed(true, before.map(|before| &before.detailed)),
            blocks: blocks(graph),
        }
    }
}

fn mark_changes(before: Option<&Vec<Line>>, now: Vec<Line>) -> Vec<Line> {
    let Some(before) = before else {
        return now;
    };
    let before: Vec<&Line> = before.iter().filter(|line| line.mark() != "-").collect();
    let old: Vec<&str> = before.iter().map(|line| line.text()).collect();
    let new: Vec<&str> = now.iter().map(Line::text).collect();
    let steps = similar::capture_diff_slices(Algorithm::Patience, &old, &new);
    let mut marked = Vec::new();
    for change in steps.iter().flat_map(|step| step.iter_changes(&old, &new)) {
        let mut line = match (change.old_index(), change.new_index()) {
            (_, Some(index)) => now[index].clone(),
            (index, None) => before[index.unwrap_or_default()].clone(),
        };
        line.0 = match change.tag() {
            ChangeTag::Equal => " ",
            ChangeTag::Delete => "-",
            ChangeTag::Insert => "+",
        }
        .into();
        marked.push(line);
    }
    marked
}

fn blocks(graph: &Graph) -> Vec<Block> {
    let order = Order::new(graph);
    let (dominators, loops) = (Dominators::new(graph, &order), Loops::new(graph, &order));
    let frequencies = frequencies(graph, &loops);
    let describe = |block: jitra_opt::ir::Block| {
        let edges = graph[block].succs.iter();
        let around = loops
            .headed_by(block)
            .map_or(loops.of(block), |own| loops.all[own].parent);
        let dominator = order.contains(block).then(|| dominators.tree.parent(block));
        Block {
            id: block.index(),
            edges: edges
                .map(|edge| (edge.to.index(), edge.probability))
                .collect(),
            frequency: frequencies[block],
            dominator: dominator.flatten().map(Id::index),
            within: around.map(|id| loops.all[id].header.index()),
        }
    };
    graph.block_ids().map(describe).collect()
}

impl Machine {
    pub fn new(listing: &Listing, methods: &Methods) -> Machine {
        let mut code: Vec<Line> = Vec::new();
        for line in &listing.lines {
            let block = line.origin.map(|origin| origin.block.index());
            if let Some(id) = block.filter(|_| code.last().is_none_or(|last| last.2 != block)) {
                code.push(Line(String::new(), format!("b{id}:"), block, None, None));
            }
            let comment = line
                .comment
                .as_ref()
                .map_or(String::new(), |text| format!("  ; {text}"));
            let site = line.origin.map(|origin| methods.site(origin.position));
            code.push(Line(
                format!("{:x}", line.offset),
                line.text.clone() + &comment,
                block,
                site,
                None,
            ));
        }
        let named = listing
            .intervals
            .iter()
            .filter(|interval| !interval.names.is_empty());
        let intervals = named.map(|interval| {
            let slot = format!("[rbp{:+}]", interval.slot.unwrap_or_default());
            let ranges = interval.pieces.iter().map(|piece| {
                let place = piece
                    .register
                    .map_or(slot.clone(), |register| register.to_string());
                (piece.steps.start, piece.steps.end, place)
            });
            Interval {
                name: interval.names[0].clone(),
                ranges: ranges.collect(),
            }
        });
        let mut block_starts: Vec<_> = listing
            .steps
            .iter()
            .map(|step| (step.block.index(), step.step))
            .collect();
        block_starts.dedup_by_key(|start| start.0);
        Machine {
            bytes: listing.lines.iter().map(|line| line.bytes.len()).sum(),
            code,
            intervals: intervals.collect(),
            block_starts,
        }
    }
}
