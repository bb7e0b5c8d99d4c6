//! Folding and strength reduction on random expressions, and the laws of ranges.

use std::fmt::Write;

use fastrand::Rng;
use jitra_opt::build::Range;
use jitra_opt::check::Behaviour;
use jitra_opt::ir::{Arena, BinaryOp, Op, Type};
use jitra_opt::text::parse;
use jitra_opt::{Config, Request, optimize};

const OPS: [&str; 14] = [
    "add",
    "sub",
    "mul",
    "div",
    "rem",
    "and",
    "or",
    "xor",
    "shl",
    "shr",
    "ushr",
    "rotateleft",
    "min",
    "max",
];

fn edgy(random: &mut Rng, bits: u32) -> i64 {
    let value = match random.u8(..4) {
        0 => random.i64(-3..34),
        1 => (1_i64 << random.u32(..bits)).wrapping_add(random.i64(-1..2)),
        2 => (-1_i64 << random.u32(..bits)).wrapping_add(random.i64(0..2)),
        _ => random.i64(..) >> random.u32(..64),
    };
    value << (64 - bits) >> (64 - bits)
}

/// The constant that a method returns once it has been folded after `passes`, where the text's
/// `t1` is only then replaced by `argument`.
fn result_for(body: &str, ty: Type, passes: &str, argument: i64) -> i64 {
    let arena = Arena::new();
    let text = format!(
        "jitra-ir 1 plain\nmethod \"T.f()V\" ({ty}) -> {ty}\nb0:\nt1: {ty} = param[0]\n{body}"
    );
    let (mut graph, vm) = parse(&arena, &text).unwrap().remove(0);
    let run = |graph: &mut _, list| {
        let pipeline = Config::default().pipeline(list).unwrap();
        optimize(
            graph,
            &vm,
            &Request {
                lower: false,
                verify: true,
                ..Request::new(&pipeline)
            },
            &mut (),
        )
        .unwrap();
    };
    run(&mut graph, passes);
    let (entry, operands) = (
        graph.entry(),
        [argument, 0].map(|bits| graph.constant(ty, bits)),
    );
    let param = graph[entry].body[0];
    graph[param] = graph.inst(Op::Binary(BinaryOp::Or), ty, &operands, graph.start());
    run(&mut graph, "simplify");
    graph
        .constant_bits(graph[graph[entry].exit].args[0])
        .unwrap()
}

#[test]
fn division_by_constants_is_exact() {
    let mut random = Rng::with_seed(1);
    for (ty, bits, suffix) in [(Type::Int, 32, ""), (Type::Long, 64, "L")].repeat(1500) {
        let divisor = Some(edgy(&mut random, bits))
            .filter(|&divisor| divisor != 0)
            .unwrap_or(7);
        let near_multiple = (edgy(&mut random, bits)
            .wrapping_div(divisor)
            .wrapping_mul(divisor))
        .wrapping_add(random.i64(-1..2));
        let dividend = if random.bool() {
            edgy(&mut random, bits)
        } else {
            near_multiple
        } << (64 - bits)
            >> (64 - bits);
        for (op, exact) in [
            ("div", dividend.wrapping_div(divisor)),
            ("rem", dividend.wrapping_rem(divisor)),
        ] {
            let body = format!("t2: {ty} = {op} t1, {divisor}{suffix}\nreturn t2");
            assert_eq!(
                result_for(&body, ty, "reduce", dividend),
                exact << (64 - bits) >> (64 - bits),
                "{dividend} {op} {divisor}"
            );
        }
    }
}

#[test]
fn a_remainder_by_a_power_of_two_is_compared_with_its_sign() {
    for (ty, suffix) in [(Type::Int, ""), (Type::Long, "L")] {
        for dividend in (-9..10).chain([i32::MIN, i32::MAX].map(i64::from)) {
            for wanted in -2..6 {
                let body = format!(
                    "t2: {ty} = rem t1, 4{suffix}\n\
                     t3: {ty} = select[eq] t2, {wanted}{suffix}, 7{suffix}, 8{suffix}\nreturn t3"
                );
                let is_equal = result_for(&body, ty, "simplify", dividend) == 7;
                assert_eq!(
                    is_equal,
                    dividend % 4 == wanted,
                    "{dividend} % 4 == {wanted}"
                );
            }
        }
    }
}

#[test]
fn rewriting_an_expression_keeps_its_value() {
    let mut random = Rng::with_seed(2);
    for (ty, bits, suffix) in [(Type::Int, 32, ""), (Type::Long, 64, "L")].repeat(2000) {
        let mut body = String::new();
        for temp in 2..6 {
            let op = OPS[random.usize(..OPS.len())];
            let right = match op {
                "shl" | "shr" | "ushr" | "rotateleft" => random.i32(-2..66).to_string(),
                "div" | "rem" => format!("{}{suffix}", edgy(&mut random, bits).max(1)),
                _ if random.bool() => format!("t{}", random.usize(1..temp)),
                _ => format!("{}{suffix}", edgy(&mut random, bits)),
            };
            writeln!(body, "t{temp}: {ty} = {op} t{}, {right}", temp - 1).unwrap();
        }
        body += "return t5";
        let argument = edgy(&mut random, bits);
        assert_eq!(
            result_for(&body, ty, "simplify,reduce", argument),
            result_for(&body, ty, "", argument),
            "{body} on {argument}"
        );
    }
}

#[test]
fn a_range_holds_every_result() {
    let mut random = Rng::with_seed(3);
    let mut bounded = 0;
    for _ in 0..20_000 {
        let mut sample = || {
            let mut values = [(); 3].map(|()| edgy(&mut random, 32));
            values.sort_unstable();
            if random.bool() {
                [values[1]; 3]
            } else {
                values
            }
        };
        let (a, b) = (sample(), sample());
        let op = OPS[random.usize(..OPS.len())];
        let range = Range::binary(
            op.parse().unwrap(),
            Type::Int,
            Range::new(a[0], a[2]),
            Range::new(b[0], b[2]),
        );
        if let Some(range) = range.filter(|_| b[1] != 0 && bounded < 4000) {
            let result = result_for(
                &format!("t2: int = {op} t1, {}\nreturn t2", b[1]),
                Type::Int,
                "",
                a[1],
            );
            assert!(
                Range::new(result, result).is_within(range),
                "{a:?} {op} {b:?} is not in {range:?}"
            );
            bounded += 1;
        }
    }
    assert_eq!(bounded, 4000);
}

#[test]
fn the_evaluator_tells_different_graphs_apart() {
    let behaviour = |body: &str| {
        let arena = Arena::new();
        let head = "jitra-ir 1 plain\nmethod \"T.f([II)I\" (ref, int) -> int\nb0:\nt1: ref = param[0]\nt2: int = param[1]\n\
            s0 = frame @0 () ()\nt3: proof = guard[ne else null_check] t1, null state s0\nt4: int = length t1 given t3\n";
        let (graph, vm) = parse(&arena, &format!("{head}{body}")).unwrap().remove(0);
        Behaviour::of(&graph, &vm)
    };
    let check = "t5: proof = guard[ult else bounds] t2, t4 state s0\n";
    let store = "store[i32 element scale 4 offset 16] t1, t2, 99\n";
    let original = behaviour(&format!("{check}{store}return t2"));
    assert!(original.completed_runs() > 0);
    assert_eq!(original.difference(&original), None);
    for wrong in [
        format!("{check}{store}return t4"),
        format!("{check}return t2"),
        format!("{store}return t2"),
    ] {
        assert!(original.difference(&behaviour(&wrong)).is_some(), "{wrong}");
    }
}
