//! Allocations of small methods, and the checker's verdict on them with and without a fault.

use std::fmt::Write;

use jitra_opt::ir::Arena;

use super::{Allocation, Move, Place, allocate, check};
use crate::mir::{Function, Lists};
use crate::x64::{Features, Reg};
use crate::{OfflineHost, Options, lower};

/// A loop that sums, keeps a reference, and now and then calls.
const RARE_CALL: &str = r#"jitra-ir 1 lowered
method "T.f(Ljava/lang/Object;I)Ljava/lang/Object;" (ref, int) -> ref
var v0: int
b0: frequency 1.0 depth 0
  t1: ref = param[0]
  t2: int = param[1]
  stvar v0 = 0
  jump -> b1
b1: from b0, b4 frequency 100.0 depth 1
  t3: int = ldvar v0
  branch[lt] t3, t2 -> b2 0.99, b5 0.01
b2: from b1 frequency 99.0 depth 1
  branch[eq] t3, 77 -> b3 0.001, b6 0.999
b3: from b2 frequency 0.1 depth 1
  s0 = frame @0 (t1, t3) () calling
  call["T.g()V"] state s0
  jump -> b4
b6: from b2 frequency 98.9 depth 1
  jump -> b4
b4: from b3, b6 frequency 99.0 depth 1
  t4: int = add t3, 1
  stvar v0 = t4
  jump -> b1
b5: from b1 frequency 1.0 depth 0
  return t1
"#;

fn allocated(text: &str, options: &Options) -> (Function, Allocation) {
    let arena = Arena::new();
    let (graph, vm) = jitra_opt::text::parse(&arena, text).unwrap().remove(0);
    let host = OfflineHost::new(&vm, Features::default());
    let function = lower::lower(&graph, &host, options).unwrap().function;
    let allocation = allocate(&function, options).unwrap();
    (function, allocation)
}

/// A loop whose `count` vars each take the value of the next, so that they move in a cycle.
fn rotation(count: usize) -> String {
    let mut text = String::from("jitra-ir 1 lowered\nmethod \"T.f(I)I\" (int) -> int\n");
    let mut each = |line: &dyn Fn(usize) -> String, then: &str| {
        (0..count).for_each(|index| _ = writeln!(text, "{}", line(index)));
        text.push_str(then);
    };
    each(
        &|i| format!("var v{i}: int"),
        "b0: frequency 1.0 depth 0\n  t1: int = param[0]\n",
    );
    each(
        &|i| format!("  stvar v{i} = {i}"),
        "  jump -> b1\nb1: from b0, b2 frequency 10.0 depth 1\n",
    );
    let branch = "  branch[lt] t10, t1 -> b2 0.9, b3 0.1\nb2: from b1 frequency 9.0 depth 1\n";
    each(&|i| format!("  t{}: int = ldvar v{i}", 10 + i), branch);
    let end = "  jump -> b1\nb3: from b1 frequency 1.0 depth 0\n  return t11\n";
    each(
        &|i| format!("  stvar v{i} = t{}", 10 + (i + 1) % count),
        end,
    );
    text
}

#[test]
fn a_rare_call_costs_the_loop_no_move() {
    let (function, allocation) = allocated(RARE_CALL, &Options::default());
    assert_eq!(check(&function, &allocation), Ok(()));
    let usual = function
        .blocks
        .iter()
        .enumerate()
        .filter(|(_, block)| block.frequency > 50.0);
    for (index, block) in usual {
        assert!(allocation.edge_moves[index].is_empty());
        assert!(
            block
                .insts
                .clone()
                .all(|inst| allocation.moves.of(inst).is_empty())
        );
    }
    assert_eq!(allocation.slot_bytes, 3 * 8);
}

#[test]
fn cycles_of_copies_survive_any_pressure() {
    for (count, withheld_registers, coalesce) in
        [(2, 0, true), (9, 6, true), (40, 0, true), (40, 6, false)]
    {
        let options = Options {
            withheld_registers,
            coalesce,
            ..Options::default()
        };
        let (function, allocation) = allocated(&rotation(count), &options);
        assert_eq!(check(&function, &allocation), Ok(()), "{count} vars");
        assert_eq!(allocation.slot_bytes > 0, count > 2);
    }
}

fn verdict_after(fault: impl FnOnce(&Function, &mut Allocation)) -> String {
    let (function, mut allocation) = allocated(RARE_CALL, &Options::default());
    fault(&function, &mut allocation);
    check(&function, &allocation).expect_err("the fault went unnoticed")
}

#[test]
fn the_checker_finds_a_lost_spill() {
    let verdict = verdict_after(|function, allocation| {
        allocation.moves = Lists::group(function.insts.len(), &[]);
    });
    assert!(verdict.contains("Slot"), "{verdict}");
}

#[test]
fn the_checker_finds_a_missing_root() {
    let verdict = verdict_after(|function, allocation| {
        allocation.slot_roots = Lists::group(function.insts.len(), &[]);
    });
    assert!(verdict.contains("does not hold"), "{verdict}");
}

#[test]
fn the_checker_finds_a_root_that_is_no_reference() {
    let verdict = verdict_after(|function, allocation| {
        let call = function.sites[0].inst;
        let root = (call, (Reg::RBX, allocation.slot_roots.of(call)[0]));
        allocation.register_roots = Lists::group(function.insts.len(), &[root]);
    });
    assert!(verdict.contains("holds no reference"), "{verdict}");
}

#[test]
fn the_checker_finds_a_reload_into_the_wrong_register() {
    let verdict = verdict_after(|_, allocation| {
        let mut moves = allocation.edge_moves.iter_mut().flatten();
        let reload: &mut Move = moves.rfind(|moved| moved.from == Place::Home).unwrap();
        reload.to = Place::Register(Reg::R9);
    });
    assert!(verdict.contains("does not hold"), "{verdict}");
}
