//! A graph's blocks and instructions, for Graphviz.

use crate::text::printable;
use jitra_opt::ir::{Graph, Table};
use jitra_opt::text::{PrintOptions, commented, lines, method_name};
use jitra_opt::vm::Vm;
use petgraph::dot::{Config, Dot};

pub fn dot(graph: &Graph, vm: &dyn Vm, options: PrintOptions) -> String {
    let mut labels: Table<_, String> = graph.blocks.side(String::new());
    for line in lines(graph, vm, options) {
        if let Some(block) = line.block {
            labels[block] += &(escape(&commented(&line.text, line.memory.as_deref())) + "\\l");
        }
    }
    let mut drawn = petgraph::Graph::new();
    let mut nodes = graph.blocks.side(Default::default());
    for block in graph.block_ids() {
        nodes[block] = drawn.add_node(&labels[block]);
    }
    for block in graph.block_ids() {
        for edge in &graph[block].succs {
            drawn.add_edge(nodes[block], nodes[edge.to], edge.probability);
        }
    }
    let body = Dot::with_attr_getters(
        &drawn,
        &[
            Config::GraphContentOnly,
            Config::NodeNoLabel,
            Config::EdgeNoLabel,
        ],
        &|_, edge| match *edge.weight() {
            1.0 => String::new(),
            share => format!("label = \" {:.0}%\"", share * 100.0),
        },
        &|_, (_, label)| format!("label = \"{label}\""),
    );
    let title = escape(&method_name(vm, graph.method()));
    format!(
        "digraph {{\n    label = \"{title}\"\n    labelloc = t\n    \
         node [shape = box, fontname = monospace]\n{body}}}\n"
    )
}

fn escape(text: &str) -> String {
    printable(text)
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('&', "&amp;")
}
