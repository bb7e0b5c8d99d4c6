//! Decides, from how each temp is used, what needs an instruction of its own.
//!
//! One backward walk sees all the uses of a temp before its definition.

use jitra_opt::ir::{
    BinaryOp, Cond, Graph, Inst, Op, Table, Temp, Test, Type, UnaryOp, VectorOp, Width,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Treatment {
    /// Nothing needs it.
    Dropped,
    InPlace,
    /// Its only user takes it in as an operand, or else computes it.
    Deferred,
    /// A value plus a constant, which each address and each frame state that uses it adds for itself.
    Displacement,
}

pub(super) struct Plan {
    pub treatments: Table<Temp, Treatment>,
    /// Whether some use of a reference is better served by its address than by its compressed form.
    pub wants_address: Table<Temp, bool>,
}

#[derive(Clone, Copy, Default)]
struct Uses {
    plain: u32,
    as_index: bool,
    in_state: bool,
    /// The stretch of code in which a user could take it in.
    foldable_in: u32,
}

/// The constant that `inst` adds to its first operand, if an address can do that instead.
pub(super) fn displacement(graph: &Graph, inst: &Inst) -> Option<i32> {
    const LIMIT: i64 = 1 << 16;
    let sign = match inst.op {
        Op::Binary(BinaryOp::Add) => 1,
        Op::Binary(BinaryOp::Sub) => -1,
        _ => return None,
    };
    let addend = graph
        .constant_bits(inst.args[1])
        .filter(|c| (-LIMIT..LIMIT).contains(c))?;
    Some(sign * addend as i32)
}

/// The count of a left shift that an address can do.
pub(super) fn scaling(graph: &Graph, inst: &Inst) -> Option<u8> {
    let count = (inst.op == Op::Binary(BinaryOp::Shl)).then(|| graph.constant_bits(inst.args[1]));
    count
        .flatten()
        .filter(|count| (1..=3).contains(count))
        .map(|count| count as u8)
}

/// What one BMI instruction can do in place of an `and` and the computation of its mask.
#[derive(Clone, Copy)]
pub(super) enum BitTrick {
    /// `value & !other`
    AndNot(Temp),
    /// `value & (value - 1)`
    ClearLowest,
    /// `value & -value`
    KeepLowest,
}

pub(super) fn bit_trick(graph: &Graph, value: Temp, mask: &Inst) -> Option<BitTrick> {
    let with_minus_one = || graph.constant_bits(mask.args[1]) == Some(-1);
    match mask.op {
        Op::Binary(BinaryOp::Xor) if with_minus_one() => Some(BitTrick::AndNot(mask.args[0])),
        Op::Binary(BinaryOp::Add) if with_minus_one() && mask.args[0] == value => {
            Some(BitTrick::ClearLowest)
        }
        Op::Unary(UnaryOp::Neg) if mask.args[0] == value => Some(BitTrick::KeepLowest),
        _ => None,
    }
}

/// If a store puts back what was loaded from its place, changed by one instruction that can work
/// on memory: that load, and the other operand.
pub(super) fn updated(graph: &Graph, store: &Inst) -> Option<[Temp; 2]> {
    use BinaryOp::*;
    let (access, value) = (store.op.access()?, &graph[store.args[2]]);
    let (Op::Binary(op @ (Add | Sub | And | Or | Xor)), &[a, b]) = (value.op, value.args) else {
        return None;
    };
    let is_plain = matches!(access.width, Width::I32 | Width::I64) && !access.volatile;
    let is_old =
        |temp: Temp| graph[temp].op == Op::Load(access) && graph[temp].args == &store.args[..2];
    let mut orders = [[a, b], [b, a]]
        .into_iter()
        .take(1 + usize::from(op != Sub));
    orders.find(|&[old, _]| is_plain && is_old(old))
}

fn test_of(op: Op) -> Option<Test> {
    match op {
        Op::Branch(test) | Op::Test(test) | Op::Guard { test, .. } => Some(test),
        _ => None,
    }
}

fn can_take_in(graph: &Graph, user: &Inst, operand: &Inst) -> bool {
    let test = test_of(user.op);
    let takes_memory =
        matches!(test, Some(Test::Compare(_))) || matches!(user.op, Op::Binary(_) | Op::Vector(..));
    match operand.op {
        Op::Binary(_) if matches!(user.op, Op::Store { .. }) => updated(graph, user).is_some(),
        Op::Length | Op::ClassOf => takes_memory,
        Op::Load(access) | Op::LoadLanes { access, .. } => takes_memory && !access.volatile,
        Op::Vector(VectorOp::Mask(_), _) => operand.ty == Type::Long && user.op.lanes().is_some(),
        Op::Binary(BinaryOp::And) => {
            matches!(test, Some(Test::Compare(Cond::Eq | Cond::Ne)))
                && graph.constant_bits(user.args[1]) == Some(0)
        }
        _ if user.op == Op::Binary(BinaryOp::And) => user
            .args
            .iter()
            .any(|&value| bit_trick(graph, value, operand).is_some()),
        _ => user.op == Op::Binary(BinaryOp::Add) && scaling(graph, operand).is_some(),
    }
}

fn takes_compressed(graph: &Graph, user: &Inst, position: usize) -> bool {
    match user.op {
        Op::Length | Op::ClassOf => true,
        op if op.access().is_some() => position >= 2 || graph.constant_bits(user.args[1]).is_some(),
        op => test_of(op).is_some(),
    }
}

fn has_no_effect(op: Op) -> bool {
    match op {
        _ if op.is_plain_load() => true,
        Op::LdVar(_) | Op::Param(_) => true,
        _ => op.is_pure(),
    }
}

pub(super) fn plan(graph: &Graph, folding: bool) -> Plan {
    let mut uses = graph.insts.side(Uses::default());
    let mut seen_states = graph.states.side(false);
    let mut treatments = graph.insts.side(Treatment::Dropped);
    let mut wants_address = graph.insts.side(!folding);
    // A load may be delayed within a stretch, which ends wherever memory or a var may change.
    let mut stretch = 0;
    for temp in graph
        .block_ids()
        .rev()
        .flat_map(|block| graph.block_insts(block).rev())
    {
        let inst = &graph[temp];
        let Uses {
            plain,
            as_index,
            in_state,
            foldable_in,
        } = uses[temp];
        let is_quiet = has_no_effect(inst.op);
        treatments[temp] = match (plain, as_index || in_state) {
            _ if !is_quiet => Treatment::InPlace,
            (0, false) => continue,
            (0, true)
                if folding
                    && (inst.ty == Type::Int || !in_state)
                    && displacement(graph, inst).is_some() =>
            {
                Treatment::Displacement
            }
            (1, false) if folding && foldable_in == stretch => Treatment::Deferred,
            _ => Treatment::InPlace,
        };
        if !is_quiet && !matches!(inst.op, Op::Guard { .. } | Op::Count(_)) {
            stretch += 1;
        }
        for (position, &arg) in inst.args.iter().enumerate() {
            if position == 1 && inst.op.access().is_some() {
                uses[arg].as_index = true;
                continue;
            }
            uses[arg].plain += 1 + u32::from(treatments[temp] == Treatment::Displacement);
            if can_take_in(graph, inst, &graph[arg]) {
                uses[arg].foldable_in = stretch;
            }
            if graph[arg].ty == Type::Ref && !takes_compressed(graph, inst, position) {
                wants_address[arg] = true;
            }
        }
        let mut link = inst.state;
        while let Some(state) = link.filter(|&s| !std::mem::replace(&mut seen_states[s], true)) {
            graph[state]
                .values
                .iter()
                .for_each(|&value| uses[value].in_state = true);
            link = graph[state].next;
        }
    }
    Plan {
        treatments,
        wants_address,
    }
}
