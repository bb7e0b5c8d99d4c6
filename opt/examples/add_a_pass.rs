//! Adds a pass through this crate alone, and runs it on IR text:
//! `cargo run -p jitra-opt --example add_a_pass`.

use jitra_opt::build::{Replay, Rewriter};
use jitra_opt::ir::{Arena, BinaryOp, Inst, Op, Temp, UnaryOp};
use jitra_opt::text::{PrintOptions, parse, print};
use jitra_opt::{Action, Config, Needs, Request, decide, optimize};

const INPUT: &str = r#"
jitra-ir 1 plain
method "Example.f(I)I" (int) -> int
b0:
  t1: int = param[0]
  t2: int = xor t1, -1
  t3: int = add t2, 1
  return t3
"#;

/// Rewrites `~x + 1` to `-x`.
struct Negations;

impl<'a> Rewriter<'a> for Negations {
    fn rewrite(&mut self, replay: &mut Replay<'_, 'a>, temp: Temp, inst: Inst<'a>) -> Option<Temp> {
        let builder = &mut replay.builder;
        if inst.op == Op::Binary(BinaryOp::Add)
            && builder.graph.constant_bits(inst.args[1]) == Some(1)
            && let Some((value, -1)) = builder.with_constant(inst.args[0], BinaryOp::Xor)
        {
            decide!(
                builder,
                inst.position,
                "negation found",
                "{temp} is -{value}"
            );
            return Some(builder.unary(UnaryOp::Neg, value));
        }
        replay.keep(temp, inst)
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut config = Config::default();
    config.register(Action::new(
        "negate",
        "Rewrites ~x + 1 to -x",
        Needs::Any,
        |session| Replay::new(session.graph, session.vm).run(&mut Negations),
    ))?;
    let pipeline = config.pipeline("negate, dce")?;

    let arena = Arena::new();
    for (mut graph, vm) in parse(&arena, INPUT)? {
        // With `evaluate`, a wrong rewrite is an error that names the pass.
        let request = Request {
            lower: false,
            evaluate: true,
            ..Request::new(&pipeline)
        };
        optimize(&mut graph, &vm, &request, &mut ())?;
        print!("{}", print(&graph, &vm, PrintOptions::BRIEF));
    }
    Ok(())
}
