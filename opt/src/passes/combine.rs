//! `combine`: reads bytes without their sign where only that is wanted, and reads neighbouring
//! bytes that are put together into a number with one load.

use smallvec::SmallVec;

use crate::ir::{
    Access, Alias, BinaryOp, Graph, Inst, Op, Substitution, Table, Temp, Type, UnaryOp, Width,
};
use crate::{Action, Needs, Session, decide};

pub const COMBINE: Action = Action::new(
    "combine",
    "Reads bytes unsigned, and several neighbouring bytes with one load",
    Needs::Any,
    |session| read_unsigned(session.graph) | read_together(session),
);

fn constant_operand(graph: &Graph, temp: Temp, op: BinaryOp) -> Option<(Temp, i64)> {
    let inst = Some(&graph[temp]).filter(|inst| inst.op == Op::Binary(op))?;
    Some((inst.args[0], graph.constant_bits(inst.args[1])?))
}

/// Turns each load of a byte whose only use is `& 0xff` into an unsigned one.
fn read_unsigned(graph: &mut Graph) -> bool {
    let insts = || graph.block_ids().flat_map(|block| graph.block_insts(block));
    let is_byte =
        |load: Temp| matches!(graph[load].op, Op::Load(access) if access.width == Width::I8);
    let masked = |mask| {
        constant_operand(graph, mask, BinaryOp::And)
            .filter(|&(load, bits)| bits == 0xff && is_byte(load))
    };
    let masks: Vec<_> = insts()
        .filter_map(|mask| Some((mask, masked(mask)?.0)))
        .collect();
    if masks.is_empty() {
        return false;
    }
    let (mut uses, mut seen) = (graph.insts.side(0), graph.states.side(false));
    insts().for_each(|temp| graph.for_each_new_use(temp, &mut seen, |used| uses[used] += 1));
    let mut substitution = Substitution::default();
    for (mask, load) in masks.into_iter().filter(|&(_, load)| uses[load] == 1) {
        if let Op::Load(access) = &mut graph[load].op {
            access.width = Width::U8;
        }
        substitution.insert(mask, load);
    }
    substitution.apply(graph)
}

/// One byte of a number.
struct Piece {
    load: Temp,
    /// Its array, and its index as a temp plus a constant.
    place: (Temp, Temp, i64),
    /// Which byte of the number it is.
    significance: i64,
}

fn read_together(session: &mut Session) -> bool {
    // For each load, a number that changes with its block and with each write before it.
    let mut epochs: Table<Temp, u32> = Table::default();
    let mut epoch = 0;
    let mut substitution = Substitution::default();
    for index in 0..session.graph.order.len() {
        let block = session.graph.order[index];
        epoch += 1;
        for temp in std::mem::take(&mut session.graph[block].body) {
            let inst = session.graph[temp];
            match inst.op {
                Op::Load(access) if access.width == Width::U8 => *epochs.entry(temp) = epoch,
                op => epoch += u32::from(!op.is_repeatable()),
            }
            let is_recent = |piece: &Piece| epochs.get(piece.load) == Some(&epoch);
            let pieces = pieces(session.graph, temp).filter(|pieces| pieces.iter().all(is_recent));
            let mut emit = |graph: &mut Graph, op, ty, args: &[Temp], proof| {
                graph.append(
                    block,
                    Inst {
                        proof,
                        ..graph.inst(op, ty, args, inst.position)
                    },
                )
            };
            if let Some(whole) =
                pieces.and_then(|pieces| load_whole(session.graph, &pieces, inst.ty, &mut emit))
            {
                decide!(
                    session,
                    inst.position,
                    "loads combined",
                    "the bytes of {temp} lie side by side"
                );
                substitution.insert(temp, whole);
            }
            session.graph[block].body.push(temp);
        }
    }
    substitution.apply(session.graph)
}

/// The bytes that a tree of `or`s or sums puts together, least significant first.
fn pieces(graph: &Graph, root: Temp) -> Option<SmallVec<[Piece; 8]>> {
    let joins = |temp: Temp| {
        matches!(graph[temp].op, Op::Binary(BinaryOp::Or | BinaryOp::Add))
            && graph[temp].ty.is_integer()
    };
    let mut pending: SmallVec<[Temp; 8]> =
        SmallVec::from_slice(&[Some(root).filter(|&root| joins(root))?]);
    let mut pieces = SmallVec::<[Piece; 8]>::new();
    while let Some(temp) = pending.pop() {
        if joins(temp) && pending.len() + pieces.len() < 7 {
            pending.extend_from_slice(graph[temp].args);
            continue;
        }
        let (value, shift) = constant_operand(graph, temp, BinaryOp::Shl).unwrap_or((temp, 0));
        let load = if graph[value].op == Op::Convert {
            graph[value].args[0]
        } else {
            value
        };
        let Op::Load(access) = graph[load].op else {
            return None;
        };
        if (access.width, access.alias, access.scale, shift % 8)
            != (Width::U8, Alias::Element(Width::I8), 1, 0)
        {
            return None;
        }
        let &[array, index] = graph[load].args else {
            return None;
        };
        let (index, ahead) = match graph.constant_bits(index) {
            Some(constant) => (graph.dead(), constant),
            None => constant_operand(graph, index, BinaryOp::Add).unwrap_or((index, 0)),
        };
        pieces.push(Piece {
            load,
            place: (array, index, ahead + i64::from(access.offset)),
            significance: shift / 8,
        });
    }
    pieces.sort_by_key(|piece| piece.significance);
    pieces
        .iter()
        .zip(0..)
        .all(|(piece, place)| piece.significance == place)
        .then_some(pieces)
}

fn load_whole(
    graph: &mut Graph,
    pieces: &[Piece],
    ty: Type,
    emit: &mut impl FnMut(&mut Graph, Op, Type, &[Temp], Option<Temp>) -> Temp,
) -> Option<Temp> {
    let (array, index, first) = pieces[0].place;
    let runs = |step: i64| {
        pieces
            .iter()
            .all(|piece| piece.place == (array, index, first + step * piece.significance))
    };
    let width = match (pieces.len(), ty) {
        (2, Type::Int) if runs(1) => Width::U16,
        (4, Type::Int) => Width::I32,
        (8, Type::Long) => Width::I64,
        _ => return None,
    };
    let lowest = graph[[(1, pieces.first()), (-1, pieces.last())]
        .into_iter()
        .find(|&(step, _)| runs(step))?
        .1?
        .load];
    let (address, access) = (
        lowest.args.to_vec(),
        Access {
            width,
            ..lowest.op.access()?
        },
    );
    let checked = emit(graph, Op::Anchor, Type::Proof, &[], None);
    let whole = emit(graph, Op::Load(access), ty, &address, Some(checked));
    Some(if runs(1) {
        whole
    } else {
        emit(graph, Op::Unary(UnaryOp::ReverseBytes), ty, &[whole], None)
    })
}
