//! Compiles one method for `jitra opt`, and writes it in the form asked for.

use crate::report::{dot, page};
use crate::text::{printable, warn};
use crate::watch::{Director, Task};
use anyhow::{Result, ensure};
use jitra_codegen::x64::Features;
use jitra_codegen::{Error, OfflineHost};
use jitra_opt::ir::{Arena, Graph, Position};
use jitra_opt::text::{PrintOptions, method_name, parse, print};
use jitra_opt::vm::{MethodId, Vm};
use jitra_opt::{Observer, Request};
use jitra_vm::options::Output;
use std::io::Write;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Emit {
    #[default]
    Ir,
    Dot,
    /// One page.
    Html,
    Asm,
    None,
}

pub struct Writer<'w> {
    pub director: &'w Director,
    pub emit: Emit,
    pub features: Features,
    pub print_options: PrintOptions,
    pub out: Box<dyn Write>,
    pub compiled: usize,
    pub failed: usize,
}

impl Writer<'_> {
    /// Compiles a method from its bytecode, or from the graph if one is given.
    pub fn compile(&mut self, vm: &dyn Vm, method: MethodId, given: Option<Graph>) -> Result<()> {
        ensure!(
            self.emit != Emit::Html || self.compiled == 0,
            "a page holds one method; choose it with --method, or give -o a folder"
        );
        let plan = &self.director.plan;
        let usual = || plan.pipeline(vm, method, "full");
        let Some(pipeline) = plan.asked_for(vm, method).or_else(usual) else {
            return Ok(());
        };
        let task = Task {
            vm,
            method,
            pipeline,
            osr_bci: given.as_ref().and_then(|graph| graph.osr_bci),
            seed: None,
            back_end: jitra_codegen::Options {
                listing: self.emit == Emit::Asm,
                ..Default::default()
            },
        };
        let mut text = String::new();
        let (output, record) = self.director.compile(&task, |request, observer, back_end| {
            let lower = !matches!(self.emit, Emit::Ir | Emit::Dot);
            let request = Request { lower, ..*request };
            let arena = Arena::new();
            let graph = optimize(&arena, &task, given, &request, observer)?;
            self.finish(&graph, vm, back_end, &mut text)
        });
        self.compiled += 1;
        if let Err(error) = output {
            self.failed += 1;
            warn(&printable(&format!("{}: {error}", method_name(vm, method))));
        }
        if let Some(record) = record.filter(|_| self.emit == Emit::Html) {
            text = page(&record);
        }
        Ok(self.out.write_all(text.as_bytes())?)
    }

    fn finish(
        &self,
        graph: &Graph,
        vm: &dyn Vm,
        back_end: jitra_codegen::Options,
        text: &mut String,
    ) -> Output {
        if back_end.verify {
            check_text(graph, vm).map_err(|message| Error {
                stage: "print",
                message,
            })?;
        }
        match self.emit {
            Emit::Ir => *text = print(graph, vm, self.print_options) + "\n",
            Emit::Dot => *text = dot(graph, vm, self.print_options),
            Emit::Html | Emit::Asm | Emit::None => {
                let code =
                    jitra_codegen::compile(graph, &OfflineHost::new(vm, self.features), &back_end)?;
                if let Some(listing) = code.listing.as_ref().filter(|_| self.emit == Emit::Asm) {
                    let name = method_name(vm, graph.method());
                    let body = listing.text(|position| source_line(graph, vm, position));
                    *text = format!("; {}\n{body}\n", printable(&name));
                }
                return Ok((code.listing, code.times));
            }
        }
        Ok((None, Vec::new()))
    }
}

fn optimize<'a>(
    arena: &'a Arena,
    task: &Task,
    given: Option<Graph<'a>>,
    request: &Request,
    observer: &mut dyn Observer,
) -> Result<Graph<'a>, Error> {
    let Some(mut graph) = given else {
        return Ok(jitra_opt::compile(arena, task.vm, task.method, request, observer)?.graph);
    };
    jitra_opt::optimize(&mut graph, task.vm, request, observer)?;
    Ok(graph)
}

/// Checks that the graph's text parses, and prints again unchanged.
fn check_text(graph: &Graph, vm: &dyn Vm) -> Result<(), String> {
    let text = print(graph, vm, PrintOptions::ALL);
    let arena = Arena::new();
    let parsed =
        parse(&arena, &text).map_err(|error| format!("the text does not parse: {error}"))?;
    let again = parsed
        .iter()
        .map(|(graph, vm)| print(graph, vm, PrintOptions::ALL));
    match again.collect::<String>() == text {
        true => Ok(()),
        false => Err("the text changes when it is parsed and printed again".into()),
    }
}

fn source_line(graph: &Graph, vm: &dyn Vm, position: Position) -> String {
    let method = graph.scopes[position.scope].method;
    let line = vm
        .code(method)
        .and_then(|(code, pool)| code.line(&pool, position.bci));
    let place = line.map_or(format!("bytecode {}", position.bci), |line| {
        format!("line {line}")
    });
    printable(&format!("{} {place}", vm.method(method).name)).into()
}
