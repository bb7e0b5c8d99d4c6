//! Whether a loop can be vectorized, and with which lanes.
//!
//! All vectors of a loop have the same number of lanes. They are as wide as its widest value, except
//! that a loop which only needs the low bits of its `Int`s may use the width of its arrays.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{CountedLoop, Linear, Nest};
use crate::ir::{Alias, BinaryOp, Cond, Graph, Inst, Op, Temp, Test, Type, UnaryOp, Var, Width};

/// The most pairs of accesses that may need a check for overlap.
const MOST_CHECKS: usize = 12;
const LARGEST_BODY: usize = 200;

/// A var that each trip combines with `operands`, in an order that does not matter.
pub(super) struct Reduction {
    pub var: Var,
    pub op: BinaryOp,
    pub operands: Vec<Temp>,
}

pub(super) struct Plan {
    pub counted: CountedLoop,
    pub lane_bytes: u8,
    /// The instructions that become vector operations, in order.
    pub work: Vec<Temp>,
    pub indices: FxHashMap<Temp, Linear>,
    pub reductions: Vec<Reduction>,
    /// Accesses, the earlier first, whose order the lanes would change if they were close.
    pub hazards: Vec<[Temp; 2]>,
}

type Refusable<T> = Result<T, &'static str>;

impl Plan {
    pub fn lanes(&self) -> i64 {
        (32 / self.lane_bytes).into()
    }

    /// The lanes for values of a type.
    pub fn lane(&self, ty: Type) -> Width {
        match (ty, self.lane_bytes) {
            (Type::Float, _) => Width::F32,
            (Type::Double, _) => Width::F64,
            (_, 1) => Width::I8,
            (_, 2) => Width::I16,
            (_, 4) => Width::I32,
            _ => Width::I64,
        }
    }

    pub fn new(graph: &Graph, nest: &Nest, counted: CountedLoop) -> Refusable<Plan> {
        if graph.constant_bits(counted.step) != Some(1) {
            return Err("its counter does not rise by one");
        }
        if nest.loops.blocks(counted.id) != [counted.test, counted.body]
            || graph[graph[counted.body].exit].op != Op::Jump
        {
            return Err("it has branches");
        }
        if graph[counted.body].body.len() > LARGEST_BODY {
            return Err("it is too large");
        }
        let mut plan = Plan {
            counted,
            lane_bytes: 0,
            work: Vec::new(),
            indices: FxHashMap::default(),
            reductions: Vec::new(),
            hazards: Vec::new(),
        };
        plan.find_reductions(graph, nest)?;
        plan.find_work(graph, nest)?;
        plan.choose_lanes(graph, nest)?;
        plan.find_hazards(graph)?;
        if counted.trips(graph) < plan.lanes().min(8) as f32 {
            return Err("it makes too few trips");
        }
        Ok(plan)
    }

    fn find_reductions(&mut self, graph: &Graph, nest: &Nest) -> Refusable<()> {
        const CARRIED: &str = "a value is carried from trip to trip";
        let CountedLoop { header, body, .. } = self.counted;
        for phi in graph[header]
            .phis
            .iter()
            .filter(|phi| graph.base(phi.dest) != self.counted.var)
        {
            let own = nest.versions.value(graph, phi.dest).ok_or(CARRIED)?;
            let next = nest
                .versions
                .value(graph, phi.inputs[graph.pred_index(body, header)])
                .ok_or(CARRIED)?;
            let Op::Binary(op) = graph[next].op else {
                return Err(CARRIED);
            };
            if !graph[next].ty.is_integer()
                || !op.is_commutative()
                || matches!(op, BinaryOp::Mul | BinaryOp::MulHigh)
            {
                return Err(CARRIED);
            }
            let (mut operands, mut pending, mut mentions) = (Vec::new(), vec![next], 0);
            while let Some(temp) = pending.pop().filter(|_| operands.len() < LARGEST_BODY) {
                match &graph[temp] {
                    _ if temp == own => mentions += 1,
                    inst if inst.op == Op::Binary(op)
                        && !nest.is_invariant(temp, self.counted.id) =>
                    {
                        pending.extend(inst.args)
                    }
                    _ => operands.push(temp),
                }
            }
            if mentions != 1 || operands.len() >= LARGEST_BODY {
                return Err(CARRIED);
            }
            self.reductions.push(Reduction {
                var: graph.base(phi.dest),
                op,
                operands,
            });
        }
        Ok(())
    }

    /// Collects what the stores and reductions need, walking backwards.
    fn find_work(&mut self, graph: &Graph, nest: &Nest) -> Refusable<()> {
        let CountedLoop {
            header, body, id, ..
        } = self.counted;
        let mut needed: FxHashSet<Temp> = self
            .reductions
            .iter()
            .flat_map(|reduction| reduction.operands.clone())
            .collect();
        for &temp in graph[header].body.iter().chain(&graph[body].body).rev() {
            let inst = &graph[temp];
            let is_carried = |var| {
                graph[header]
                    .phis
                    .iter()
                    .any(|phi| graph.base(phi.dest) == graph.base(var))
            };
            match inst.op {
                Op::Guard { .. } => return Err("it has a check that could not be removed"),
                Op::Store { .. } if nest.homes[temp] == Some(body) => needed.extend([inst.args[2]]),
                Op::StVar(var) if !is_carried(var) || nest.homes[temp] == Some(header) => {
                    return Err("a value is used after the loop");
                }
                op if !op.is_repeatable() => {
                    return Err("it has an effect other than stores to arrays");
                }
                _ if !needed.contains(&temp) => continue,
                Op::LdVar(_) => {
                    return Err("it computes with its counter, or with a partial result");
                }
                Op::Load(_) => {}
                _ => needed.extend(inst.args),
            }
            if let Some(access) = inst.op.access() {
                let is_element = matches!(access.alias, Alias::Element(_))
                    && access.scale == access.width.bytes();
                let is_plain = is_element
                    && !access.volatile
                    && access.width != Width::Ref
                    && nest.is_invariant(inst.args[0], id);
                let index = nest
                    .linear(graph, &self.counted, inst.args[1])
                    .filter(|index| is_plain && index.scale == 1 && index.stride.is_none());
                self.indices.insert(
                    temp,
                    index.ok_or(
                        "an access is not to consecutive elements of an array of primitives",
                    )?,
                );
            }
            self.work.push(temp);
        }
        self.work.reverse();
        if self.indices.is_empty() {
            Err("it touches no array")
        } else {
            Ok(())
        }
    }

    fn choose_lanes(&mut self, graph: &Graph, nest: &Nest) -> Refusable<()> {
        let insts = || self.work.iter().map(|&temp| &graph[temp]);
        let widest_access = insts()
            .filter_map(|inst| inst.op.access())
            .map(|access| access.width.bytes())
            .max()
            .unwrap_or(4);
        let reduced = self
            .reductions
            .iter()
            .map(|reduction| graph[reduction.var].ty);
        let widest_value = insts()
            .map(|inst| inst.ty)
            .chain(reduced)
            .map(|ty| 4 * ty.slots() as u8)
            .max()
            .unwrap_or(0);
        let narrow = (widest_access < 4 && self.reductions.is_empty()).then_some(widest_access);
        for lane_bytes in narrow
            .into_iter()
            .chain([widest_value.max(widest_access).max(4)])
        {
            self.lane_bytes = lane_bytes;
            let reduces = |reduction: &Reduction| {
                self.has_binary(reduction.op, graph[reduction.var].ty)
                    && self.fills_lanes(graph[reduction.var].ty)
            };
            if self.reductions.iter().all(reduces)
                && self
                    .work
                    .iter()
                    .all(|&temp| self.supports(graph, nest, &graph[temp]))
            {
                return Ok(());
            }
        }
        Err("an operation has no vector form")
    }

    fn fills_lanes(&self, ty: Type) -> bool {
        ty != Type::Ref && 4 * ty.slots() as u8 == self.lane_bytes
    }

    fn has_binary(&self, op: BinaryOp, ty: Type) -> bool {
        use BinaryOp::*;
        match (op, self.lane(ty)) {
            (Add | Sub | Mul | Div, Width::F32 | Width::F64) => true,
            (_, Width::F32 | Width::F64) => false,
            (Add | Sub | And | Or | Xor, _) | (Mul | Shl, Width::I16 | Width::I32) => true,
            (Shr | Ushr | Min | Max | RotateLeft, Width::I32)
            | (Shl | Ushr | RotateLeft, Width::I64) => true,
            _ => false,
        }
    }

    fn supports(&self, graph: &Graph, nest: &Nest, inst: &Inst) -> bool {
        let is_narrow = self.lane_bytes < 4;
        let compares = |cond| {
            let ty = graph[inst.args[0]].ty;
            ty.is_integer()
                && self.fills_lanes(ty)
                && self.fills_lanes(inst.ty)
                && !matches!(cond, Cond::ULt | Cond::ULe | Cond::UGt | Cond::UGe)
        };
        match inst.op {
            Op::Load(access) => {
                access.width.bytes() == self.lane_bytes || !is_narrow && inst.ty == Type::Int
            }
            Op::Store { access, .. } => {
                access.width.bytes() == self.lane_bytes || self.lane_bytes == 4
            }
            // An `Int` in a 64-bit lane is its own extension, as long as nothing computes with it.
            Op::Convert => inst.ty == Type::Long && graph[inst.args[0]].ty == Type::Int,
            Op::Binary(op)
                if op.is_shift()
                    && !graph.constant_bits(inst.args[1]).is_some_and(|count| {
                        (1..8 * i64::from(self.lane_bytes)).contains(&count)
                    }) =>
            {
                false
            }
            Op::Binary(BinaryOp::Shr) if self.lane_bytes == 2 => {
                !nest.is_invariant(inst.args[0], self.counted.id)
                    && matches!(graph[inst.args[0]].op, Op::Load(access) if access.width == Width::I16)
            }
            Op::Binary(op) => {
                self.has_binary(op, inst.ty) && (is_narrow || self.fills_lanes(inst.ty))
            }
            Op::Unary(UnaryOp::Neg) if is_narrow => true,
            Op::Unary(UnaryOp::Neg | UnaryOp::Sqrt) => self.fills_lanes(inst.ty),
            Op::Unary(UnaryOp::Abs) => inst.ty != Type::Long && self.fills_lanes(inst.ty),
            Op::Unary(UnaryOp::ToByte | UnaryOp::ToShort | UnaryOp::ToChar) => self.lane_bytes == 4,
            Op::Select(cond) | Op::Test(Test::Compare(cond)) => compares(cond),
            _ => false,
        }
    }

    fn find_hazards(&mut self, graph: &Graph) -> Refusable<()> {
        let accesses: Vec<_> = self
            .work
            .iter()
            .filter_map(|&temp| Some((temp, graph[temp].op.access()?)))
            .collect();
        for (place, &(later, access)) in accesses.iter().enumerate() {
            for &(earlier, other) in accesses[..place]
                .iter()
                .filter(|(_, other)| other.alias == access.alias)
            {
                if [earlier, later]
                    .iter()
                    .all(|&temp| graph[temp].ty != Type::Void)
                {
                    continue;
                }
                if (other.width.bytes(), other.offset) != (access.width.bytes(), access.offset) {
                    return Err("it accesses one kind of array in two ways");
                }
                let (first, second) = (&self.indices[&earlier], &self.indices[&later]);
                let distance = i64::from(second.constant.wrapping_sub(first.constant));
                if first.terms == second.terms && !(1..self.lanes()).contains(&distance) {
                    continue;
                }
                if first.terms == second.terms && graph[earlier].args[0] == graph[later].args[0] {
                    return Err("a trip depends on one just before it");
                }
                self.hazards.push([earlier, later]);
            }
        }
        if self.hazards.len() > MOST_CHECKS {
            Err("too many of its arrays may overlap")
        } else {
            Ok(())
        }
    }
}
