//! Operations on vectors, with SSE, AVX2 or AVX-512. `table` names the instructions, and the other
//! files give them their operands.

mod masks;
mod memory;
mod table;

use iced_x86::Code::{self, *};
use jitra_opt::ir::{BinaryOp, Graph, Lanes, Op, Temp, UnaryOp, VectorOp, Width};

use self::table::Family;
pub(crate) use self::table::supports;
use super::Lowerer;
use super::builder::{Source, imm};
use super::float::{rounding_mode, sign_bits};
use crate::mir::{Arg, Constant, Repr, Role, VReg};
use crate::x64::{Level, Size, abi};

/// What holds the widest of a graph's vectors, and so all of them.
pub(super) fn widest_vector(graph: &Graph) -> Repr {
    let insts = graph.block_ids().flat_map(|block| &graph[block].body);
    let bytes = insts.filter_map(|&temp| Some(graph[temp].op.lanes()?.bytes()));
    Repr::of_vector(bytes.max().unwrap_or(0))
}

/// The smallest register that holds so many bytes.
fn size_for(bytes: u32) -> Size {
    Repr::of_vector(bytes).size()
}

fn scratch(size: Size) -> Arg {
    Arg::Fixed(abi::VECTOR_SCRATCH, size)
}

impl Lowerer<'_> {
    fn level(&self) -> Level {
        self.machine.features.level()
    }

    /// The encoding of an instruction that every processor has.
    fn basic(&self, code: Code, bytes: u32) -> Code {
        let code = Family::Sse(code).code(self.level(), bytes);
        code.expect("the operation's own instruction has this size")
    }

    pub fn vector(&mut self, temp: Temp) -> Option<()> {
        let (inst, args) = (self.graph[temp], self.graph[temp].args);
        let code = table::code(self.level(), inst.op)?;
        let Op::Vector(op, lanes) = inst.op else {
            return self.vector_access(code, temp);
        };
        let size = size_for(lanes.bytes());
        match op {
            VectorOp::Broadcast => self.broadcast(code, lanes, temp, args[0]),
            VectorOp::Series(series) => {
                self.registers[temp] = Some(self.constant_lanes(lanes, series.values(lanes.count)));
            }
            VectorOp::Unary(op) => self.vector_unary(code, op, lanes, temp, args[0]),
            VectorOp::Binary(op) if op.is_shift() => {
                let mask = if lanes.width == Width::I64 { 63 } else { 31 };
                let count = Source::Immediate(self.known_bits(args[1])? & mask);
                let value = self.value(args[0]);
                self.combine(code, size, temp, value, count);
            }
            VectorOp::Binary(op @ (BinaryOp::Min | BinaryOp::Max))
                if lanes.width.ty().is_floating() =>
            {
                let (operands, to) = (self.values(args), self.result(temp));
                let [left, right] = [0, 1].map(|side| self.b.read_late(operands[side]).sized(size));
                let to = self.b.define(to).sized(size);
                self.extreme_of_reals(op, lanes, to, left, right)?;
                self.b.end();
            }
            VectorOp::Binary(_) | VectorOp::Shift(_) | VectorOp::DotPairs => {
                let (left, right) = match op {
                    VectorOp::Binary(op) if op.is_commutative() => self.commuted(args[0], args[1]),
                    _ => (args[0], args[1]),
                };
                let (left, right) = (self.value(left), self.vector_source(right));
                self.combine(code, size, temp, left, right);
            }
            VectorOp::SumOctets => {
                let (value, zeros) = (self.value(args[0]), self.repeated(0));
                self.combine(code, size, temp, value, Source::Register(zeros));
            }
            VectorOp::Shuffle => {
                let indices_first = usize::from(code != VEX_Vpermilps_xmm_xmm_xmmm128);
                let first = self.value(args[indices_first]);
                let second = self.vector_source(args[1 - indices_first]);
                self.combine(code, size, temp, first, second);
            }
            VectorOp::MulAdd => self.mul_add(code, size, temp),
            VectorOp::Convert(from) => self.convert_lanes(code, from, lanes, temp, args[0]),
            VectorOp::Mask(cond) => self.mask(code, cond, lanes, temp)?,
            VectorOp::Blend => self.blend(code, size, temp)?,
            VectorOp::Signs => self.signs(size, temp, args[0]),
            VectorOp::Reduce(op) => self.reduce(op, lanes, temp, args[0])?,
            VectorOp::Skew => {
                let (array, to) = (self.value(args[0]), self.result(temp));
                let (array, to) = (self.b.read(array), self.b.define(to));
                self.b.x86(Mov_r32_rm32, &[to, array.dword()]);
                self.b.end();
            }
        }
        Some(())
    }

    /// A register with these 64 bits again and again.
    pub fn repeated(&mut self, bits: i64) -> VReg {
        let constant = self.repeated_constant(bits);
        self.b.constant(constant, self.vectors)
    }

    pub fn repeated_constant(&mut self, bits: i64) -> Constant {
        let offset = self.b.pooled(bits, self.vectors.slot_bytes() as usize);
        Constant::Pooled { bits, offset }
    }

    fn pooled_lanes(&mut self, width: Width, values: impl Iterator<Item = i64>) -> u32 {
        let whole = self.vectors.slot_bytes() as usize;
        let pool = &mut self.b.function.pool;
        let offset = pool.len().next_multiple_of(whole);
        pool.resize(offset, 0);
        pool.extend(
            values.flat_map(|value| value.to_le_bytes().into_iter().take(width.bytes().into())),
        );
        pool.resize(offset + whole, 0);
        offset as u32
    }

    fn constant_lanes(&mut self, lanes: Lanes, values: impl Iterator<Item = i64>) -> VReg {
        // Only zero bits mean anything to the emitter, which makes those without a load.
        let (bits, offset) = (-1, self.pooled_lanes(lanes.width, values));
        self.b
            .constant(Constant::Pooled { bits, offset }, self.vectors)
    }

    /// SSE takes only aligned operands from memory.
    fn vector_source(&mut self, temp: Temp) -> Source {
        match self.level() {
            Level::Sse => Source::Register(self.value(temp)),
            _ => self.loadable(temp),
        }
    }

    fn last_operand(&mut self, source: Source, size: Size) -> Arg {
        match (source, self.level()) {
            (Source::Register(vreg), Level::Sse) => self.b.read_late(vreg).sized(size),
            _ => self.b.source(source, Role::Early).sized(size),
        }
    }

    /// The step `to = left ∘ rest`. With SSE, `to` must not be the register of one of the rest.
    fn operate(&mut self, code: Code, to: Arg, left: Arg, rest: &[Arg]) {
        if self.level() != Level::Sse {
            return self.b.x86(code, &[&[to, left], rest].concat());
        }
        match left {
            _ if left == to => {}
            Arg::Operand(..) if matches!(to, Arg::Operand(..)) => self.b.copy_to(to, left),
            _ => self.b.x86(Movups_xmm_xmmm128, &[to, left]),
        }
        self.b.x86(code, &[&[to], rest].concat());
    }

    /// The whole instruction `temp = left ∘ right`.
    fn combine(&mut self, code: Code, size: Size, temp: Temp, left: VReg, right: Source) {
        let to = self.result(temp);
        let (left, right) = (self.b.read(left), self.last_operand(right, size));
        let to = self.b.define_reusing(to, 1);
        self.operate(code, to.sized(size), left.sized(size), &[right]);
        self.b.end();
    }

    fn broadcast(&mut self, code: Code, lanes: Lanes, temp: Temp, scalar: Temp) {
        let (bytes, size) = (lanes.width.bytes(), size_for(lanes.bytes()));
        if let Some(bits) = self.known_bits(scalar) {
            let lane = bits.to_le_bytes();
            let word = std::array::from_fn(|place| lane[place % usize::from(bytes)]);
            self.registers[temp] = Some(self.repeated(i64::from_le_bytes(word)));
            return;
        }
        let (from, to) = (self.value(scalar), self.result(temp));
        let (mut from, to) = (self.b.read(from), self.b.define(to).sized(size));
        if self.graph[scalar].ty.is_integer() && self.level() != Level::Avx512 {
            let code = match self.level() {
                Level::Sse => Movq_xmm_rm64,
                _ => VEX_Vmovq_xmm_rm64,
            };
            self.b
                .x86(code, &[to.sized(Size::Xmm), from.sized(Size::Qword)]);
            from = to.sized(Size::Xmm);
        }
        if self.level() == Level::Sse {
            let pattern = self.pooled_lanes(Width::I8, (0..16).map(|byte| byte % i64::from(bytes)));
            self.operate(code, to, from, &[Arg::Pooled(pattern)]);
        } else {
            self.b.x86(code, &[to, from]);
        }
        self.b.end();
    }

    fn vector_unary(&mut self, code: Code, op: UnaryOp, lanes: Lanes, temp: Temp, operand: Temp) {
        let (sign, size) = (
            sign_bits(lanes.width == Width::F64),
            size_for(lanes.bytes()),
        );
        let first = match (op, lanes.width.ty().is_floating()) {
            (UnaryOp::Neg, true) => Some(sign),
            (UnaryOp::Abs, true) => Some(!sign),
            (UnaryOp::Neg, false) => Some(0),
            _ => None,
        };
        let from = self.value(operand);
        if let Some(first) = first.map(|bits| self.repeated(bits)) {
            return self.combine(code, size, temp, first, Source::Register(from));
        }
        let to = self.result(temp);
        let (from, to) = (self.b.read(from), self.b.define(to));
        let mut args = vec![to.sized(size), from.sized(size)];
        args.extend(rounding_mode(op));
        self.b.x86(code, &args);
        self.b.end();
    }

    fn convert_lanes(&mut self, code: Code, from: Width, lanes: Lanes, temp: Temp, operand: Temp) {
        let (cuts, size) = (
            table::convert(from, lanes.width).is_none(),
            size_for(lanes.of(from).bytes()),
        );
        let source = if cuts {
            let source = self.value(operand);
            self.b.read(source).sized(size)
        } else {
            let source = self.vector_source(operand);
            self.last_operand(source, size)
        };
        let to = self.result(temp);
        let to = self.b.define(to).sized(size_for(lanes.bytes()));
        if self.level() == Level::Avx512 || !cuts {
            self.b.x86(code, &[to, source]);
        } else {
            self.cut_by_shuffle(code, lanes.of(from), lanes.width, to, source);
        }
        self.b.end();
    }

    /// Steps that gather the low bytes of each lane at the start of `to`.
    fn cut_by_shuffle(&mut self, shuffle: Code, lanes: Lanes, width: Width, to: Arg, from: Arg) {
        let (kept, whole) = (i64::from(width.bytes()), i64::from(lanes.width.bytes()));
        let sources = (0..lanes.bytes().into())
            .map(|byte: i64| (byte % 16 / kept * whole + byte % kept) % 16);
        let pattern = Arg::Pooled(self.pooled_lanes(Width::I8, sources));
        let (size, low, high) = (
            size_for(lanes.bytes()),
            to.sized(Size::Xmm),
            scratch(Size::Xmm),
        );
        self.operate(shuffle, to.sized(size), from, &[pattern]);
        if size == Size::Ymm {
            let join = match whole / kept {
                2 => VEX_Vpunpcklqdq_xmm_xmm_xmmm128,
                _ => VEX_Vpunpckldq_xmm_xmm_xmmm128,
            };
            self.b.x86(
                VEX_Vextracti128_xmmm128_ymm_imm8,
                &[high, to.sized(size), imm(1)],
            );
            self.b.x86(join, &[low, low, high]);
        }
    }

    /// Steps for a minimum or a maximum. Of two zeros the instruction gives the second, so it is
    /// tried both ways. `to` must be apart from the operands; `right` may be the scratch register.
    fn extreme_of_reals(
        &mut self,
        op: BinaryOp,
        lanes: Lanes,
        to: Arg,
        left: Arg,
        right: Arg,
    ) -> Option<()> {
        let (bytes, other) = (lanes.bytes().max(16), scratch(size_for(lanes.bytes())));
        let signs = if op == BinaryOp::Min {
            BinaryOp::Or
        } else {
            BinaryOp::And
        };
        let [code, signs] =
            [op, signs].map(|op| table::binary(op, lanes.width)?.code(self.level(), bytes));
        self.operate(code?, to, left, &[right]);
        self.operate(code?, other, right, &[left]);
        self.operate(signs?, to, to, &[other]);
        Some(())
    }

    /// Combines the upper half with the lower, until one lane is left.
    fn reduce(&mut self, op: BinaryOp, lanes: Lanes, temp: Temp, operand: Temp) -> Option<()> {
        let (from, to) = (self.value(operand), self.result(temp));
        let (mut from, mut sum) = (self.b.read(from), self.b.scratch(self.vectors));
        let is_real = lanes.width.ty().is_floating();
        let mut spare = if is_real {
            self.b.scratch(self.vectors)
        } else {
            sum
        };
        let to = self.b.define(to);
        let halves = std::iter::successors(Some(lanes.bytes() / 2), |half| Some(half / 2));
        for half in halves.take_while(|&half| half >= lanes.width.bytes().into()) {
            let (code, selector) = match half {
                32 => (EVEX_Vextracti64x4_ymmm256_k1z_zmm_imm8, 1),
                16 => (VEX_Vextracti128_xmmm128_ymm_imm8, 1),
                8 => (self.basic(Pshufd_xmm_xmmm128_imm8, 16), 0b0100_1110),
                _ => (self.basic(Pshufd_xmm_xmmm128_imm8, 16), 0b1011_0001),
            };
            let (size, whole) = (size_for(half), from.sized(size_for(2 * half)));
            self.b.x86(code, &[scratch(size), whole, imm(selector)]);
            let (result, low) = (sum.sized(size), from.sized(size));
            if is_real {
                let count = (half / u32::from(lanes.width.bytes())) as u8;
                self.extreme_of_reals(op, Lanes { count, ..lanes }, result, low, scratch(size))?;
            } else {
                let combine = table::binary(op, lanes.width)?.code(self.level(), half.max(16))?;
                self.operate(combine, result, low, &[scratch(size)]);
            }
            (from, sum, spare) = (sum, spare, sum);
        }
        let extract = match (lanes.width, self.level()) {
            _ if is_real => self.basic(Movups_xmm_xmmm128, 16),
            (Width::I32, Level::Sse) => Movd_rm32_xmm,
            (Width::I32, _) => VEX_Vmovd_rm32_xmm,
            (_, Level::Sse) => Movq_rm64_xmm,
            _ => VEX_Vmovq_rm64_xmm,
        };
        self.b.x86(extract, &[to, from.sized(Size::Xmm)]);
        self.b.end();
        Some(())
    }
}
