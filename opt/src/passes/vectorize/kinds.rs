//! How each value of a loop differs from lane to lane.

use rustc_hash::FxHashMap;

use super::carried::Carried;
use super::region::Region;
use crate::analysis::Nest;
use crate::ir::{BinaryOp, Graph, Inst, Op, Temp, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// The same in all lanes, so one scalar serves.
    Uniform,
    /// An integer that grows by this much with each trip. Its first lane is kept as a scalar.
    Linear(i64),
    Varying,
}

pub(super) struct Kinds(FxHashMap<Temp, Kind>);

impl Kind {
    fn slope(self) -> Option<i64> {
        match self {
            Kind::Uniform => Some(0),
            Kind::Linear(slope) => Some(slope),
            Kind::Varying => None,
        }
    }
}

impl Kinds {
    pub fn new(graph: &Graph, nest: &Nest, region: &Region, carried: &[Carried]) -> Kinds {
        let mut kinds = Kinds(FxHashMap::default());
        let stays = |temp| {
            carried
                .iter()
                .any(|own| own.own == temp && own.op.is_none())
        };
        for (_, temp) in region.insts(graph) {
            let inst = &graph[temp];
            let kind = match inst.op {
                _ if temp == region.counted.counter => Kind::Linear(region.step),
                Op::LdVar(_) if region.resolve(temp) != temp => kinds.of(region.resolve(temp)),
                Op::LdVar(_) if stays(temp) => Kind::Uniform,
                Op::LdVar(_) if region.inner.is_some_and(|inner| inner.counter == temp) => {
                    let inner = region.inner.iter();
                    let mut bounds = inner.flat_map(|inner| [inner.start, inner.step, inner.limit]);
                    match bounds.all(|bound| {
                        nest.is_invariant(bound, region.counted.id) || kinds.is_uniform(bound)
                    }) {
                        true => Kind::Uniform,
                        false => Kind::Varying,
                    }
                }
                Op::LdVar(_) | Op::Store { .. } => Kind::Varying,
                _ if inst.args.iter().all(|&arg| kinds.is_uniform(arg)) => Kind::Uniform,
                _ => kinds.slope(graph, inst).map_or(Kind::Varying, Kind::Linear),
            };
            kinds.0.insert(temp, kind);
        }
        kinds
    }

    pub fn of(&self, temp: Temp) -> Kind {
        *self.0.get(&temp).unwrap_or(&Kind::Uniform)
    }

    pub fn is_uniform(&self, temp: Temp) -> bool {
        self.of(temp) == Kind::Uniform
    }

    fn slope(&self, graph: &Graph, inst: &Inst) -> Option<i64> {
        const STEEPEST: i64 = 1 << 12;
        let operand = |index: usize| self.of(inst.args[index]).slope();
        let constant = || graph.constant_bits(inst.args[1]);
        let slope = match inst.op {
            _ if !inst.ty.is_integer() => return None,
            Op::Binary(BinaryOp::Add) => operand(0)? + operand(1)?,
            Op::Binary(BinaryOp::Sub) => operand(0)? - operand(1)?,
            Op::Binary(BinaryOp::Mul) => operand(0)?.checked_mul(constant()?)?,
            Op::Binary(BinaryOp::Shl) => {
                operand(0)? << constant().filter(|count| (0..16).contains(count))?
            }
            Op::Unary(crate::ir::UnaryOp::Neg) => -operand(0)?,
            Op::Convert if matches!(graph[inst.args[0]].ty, Type::Int | Type::Long) => operand(0)?,
            _ => return None,
        };
        (slope != 0 && (-STEEPEST..STEEPEST).contains(&slope)).then_some(slope)
    }
}
