//! Comparisons of vectors, and what their masks choose.
//!
//! With AVX-512 a mask lives in a general register, and goes to `k1` for the one instruction that
//! uses it. So the allocator knows nothing of mask registers, and masks combine as integers do.

use iced_x86::Code::{self, *};
use jitra_opt::ir::{Cond, Lanes, Op, Temp, Type, VectorOp};

use super::{Lowerer, scratch, size_for, table};
use crate::lower::builder::imm;
use crate::mir::{Arg, Step};
use crate::x64::{Level, Reg, Size};

const K1: Arg = Arg::Fixed(Reg::general(1), Size::Mask);

/// The immediate of a comparison, and whether its operands change places.
fn predicate(cond: Cond, is_floating: bool) -> (i64, bool) {
    use Cond::*;
    const NOT: i64 = 4;
    match (cond, is_floating) {
        (Eq, _) => (0, false),
        (Ne, _) => (NOT, false),
        (Lt, _) | (ULt, false) => (1, false),
        (Le, _) | (ULe, false) => (2, false),
        (Ge, false) | (UGe, _) => (NOT | 1, false),
        (Gt, false) | (UGt, _) => (NOT | 2, false),
        (Gt | Ge | ULt | ULe, true) => (predicate(cond.swapped(), true).0, true),
    }
}

impl Lowerer<'_> {
    /// Whether a mask is in the form that this processor takes.
    pub(super) fn fits_level(&self, mask: Temp) -> Option<()> {
        ((self.graph[mask].ty == Type::Long) == (self.level() == Level::Avx512)).then_some(())
    }

    pub(super) fn mask(&mut self, code: Code, cond: Cond, lanes: Lanes, temp: Temp) -> Option<()> {
        self.fits_level(temp)?;
        let to = self.result(temp);
        if self.level() == Level::Avx512 {
            self.compare_lanes(code, cond, lanes, temp);
            let to = self.b.define(to);
            self.b.x86(VEX_Kmovq_r64_kr, &[to, K1]);
            self.b.end();
        } else if lanes.width.ty().is_floating() {
            self.compare_lanes(code, cond, lanes, temp);
        } else {
            self.compare_integers(code, cond, lanes, temp);
        }
        Some(())
    }

    /// A comparison that takes a predicate. With AVX-512 its result goes to `k1`.
    fn compare_lanes(&mut self, code: Code, cond: Cond, lanes: Lanes, temp: Temp) {
        let (args, size) = (self.graph[temp].args, size_for(lanes.bytes()));
        let (predicate, swaps) = predicate(cond, lanes.width.ty().is_floating());
        let left = self.value(args[usize::from(swaps)]);
        let right = self.vector_source(args[usize::from(!swaps)]);
        let (left, right) = (
            self.b.read(left).sized(size),
            self.last_operand(right, size),
        );
        let to = match self.level() {
            Level::Avx512 => K1,
            _ => {
                let to = self.result(temp);
                self.b.define(to).sized(size)
            }
        };
        self.operate(code, to, left, &[right, imm(predicate)]);
        self.b.end();
    }

    /// Makes any relation from `Eq` or `Gt`. Flipping the sign bits gives the unsigned order.
    fn compare_integers(&mut self, code: Code, cond: Cond, lanes: Lanes, temp: Temp) {
        use Cond::*;
        let (args, size) = (self.graph[temp].args, size_for(lanes.bytes()));
        let swaps = matches!(cond, Lt | Ge | ULt | UGe);
        let [left, right] = [swaps, !swaps].map(|second| self.value(args[usize::from(second)]));
        let (to, xor) = (
            self.result(temp),
            self.basic(Pxor_xmm_xmmm128, lanes.bytes()),
        );
        let (mut left, mut right) = (
            self.b.read(left).sized(size),
            self.b.read_late(right).sized(size),
        );
        let to = self.b.define_reusing(to, 1).sized(size);
        if table::is_unsigned(cond) {
            let sign = 1 << (8 * lanes.width.bytes() - 1);
            let signs = Arg::Pooled(self.pooled_lanes(lanes.width, (0..lanes.count).map(|_| sign)));
            self.operate(xor, scratch(size), right, &[signs]);
            self.operate(xor, to, left, &[signs]);
            (left, right) = (to, scratch(size));
        }
        self.operate(code, to, left, &[right]);
        if matches!(cond, Ne | Le | Ge | ULe | UGe) {
            let ones = Arg::Pooled(self.b.pooled(-1, lanes.bytes() as usize));
            self.operate(xor, to, to, &[ones]);
        }
        self.b.end();
    }

    /// Brings a mask to `k1`, as the last thing before the instruction that uses it.
    pub(super) fn load_mask(&mut self, mask: Temp) -> Option<()> {
        let op = self.graph[mask].op;
        if let Op::Vector(VectorOp::Mask(cond), lanes) = op
            && self.take_deferred(mask)
        {
            self.compare_lanes(table::code(self.level(), op)?, cond, lanes, mask);
        } else {
            let bits = self.value(mask);
            let bits = self.b.read(bits);
            self.b.x86(VEX_Kmovq_kr_r64, &[K1, bits]);
            self.b.end();
        }
        Some(())
    }

    pub(super) fn blend(&mut self, code: Code, size: Size, temp: Temp) -> Option<()> {
        let &[mask, yes, no] = self.graph[temp].args else {
            return None;
        };
        self.fits_level(mask)?;
        let (yes, no, to) = (self.value(yes), self.value(no), self.result(temp));
        if self.level() == Level::Avx512 {
            self.load_mask(mask)?;
            let args = [self.b.read(no), self.b.read(yes), self.b.define(to)];
            let [no, yes, to] = args.map(|arg| arg.sized(size));
            self.b.step(Step::Masked { zeroing: false });
            self.b.x86(code, &[to, no, yes]);
        } else {
            let mask = self.value(mask);
            let args = [no, yes, mask].map(|vreg| self.b.read(vreg));
            let ([no, yes, mask], to) = (
                args.map(|arg| arg.sized(size)),
                self.b.define(to).sized(size),
            );
            if self.level() == Level::Avx2 {
                self.b.x86(code, &[to, no, yes, mask]);
            } else {
                // SSE's own blend wants its mask in `xmm0`.
                self.operate(Pxor_xmm_xmmm128, scratch(size), yes, &[no]);
                self.b.x86(code, &[scratch(size), mask]);
                self.operate(Pxor_xmm_xmmm128, to, no, &[scratch(size)]);
            }
        }
        self.b.end();
        Some(())
    }

    pub(super) fn signs(&mut self, size: Size, temp: Temp, mask: Temp) {
        let code = match (self.level(), size) {
            (Level::Sse, _) => Pmovmskb_r32_xmm,
            (_, Size::Xmm) => VEX_Vpmovmskb_r32_xmm,
            _ => VEX_Vpmovmskb_r32_ymm,
        };
        let (mask, to) = (self.value(mask), self.result(temp));
        let (mask, to) = (self.b.read(mask), self.b.define(to));
        self.b.x86(code, &[to.dword(), mask.sized(size)]);
        self.b.end();
    }
}
