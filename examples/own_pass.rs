//! The whole `jitra` command, with one more pass in the `full` pipeline:
//!
//! ```sh
//! cargo run --release --example own_pass -- fuzz
//! ```
//!
//! A crate of your own also needs a copy of Jitra's `build.rs`.

use jitra::opt::ir::{BinaryOp, Op};
use jitra::opt::{Action, Config, Needs, PipelineError, Session, decide};
use std::process::ExitCode;

const DOUBLING: Action = Action::new("doubling", "Turns x + x into x << 1", Needs::Any, doubling);

fn doubling(session: &mut Session) -> bool {
    let graph = &*session.graph;
    let all = graph.block_ids().flat_map(|block| graph.block_insts(block));
    let is_doubling = |&temp: &_| {
        let inst: jitra::opt::ir::Inst = graph[temp];
        inst.op == Op::Binary(BinaryOp::Add) && inst.ty.is_integer() && inst.args[0] == inst.args[1]
    };
    let found: Vec<_> = all.filter(is_doubling).collect();
    for &temp in &found {
        let graph = &mut *session.graph;
        let operands = [graph[temp].args[0], graph.int(1)];
        graph[temp].op = Op::Binary(BinaryOp::Shl);
        graph[temp].args = graph.list(&operands);
        decide!(
            session,
            session.graph[temp].position,
            "shifted",
            "{temp} added a value to itself"
        );
    }
    !found.is_empty()
}

fn main() -> Result<ExitCode, PipelineError> {
    let mut config = Config::default();
    config.register(DOUBLING)?;
    config.insert("full", "splitssa", DOUBLING.name)?;
    Ok(jitra::main_with(config))
}
