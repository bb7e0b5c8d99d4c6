//! Loads, stores and gathers of vectors. A lane that a mask leaves out touches no memory.

use iced_x86::Code::{self, *};
use jitra_opt::ir::{Access, Lanes, Op, Temp};

use super::{Lowerer, scratch, size_for};
use crate::lower::builder::Mode;
use crate::mir::{Arg, Role, Step, VReg};
use crate::x64::{Level, Size};

impl Lowerer<'_> {
    pub(super) fn vector_access(&mut self, code: Code, temp: Temp) -> Option<()> {
        let args = self.graph[temp].args;
        match self.graph[temp].op {
            Op::LoadLanes { lanes, .. } => self.load_lanes(code, lanes, temp, args.get(2)),
            Op::StoreLanes { access, lanes, .. } => self.store_lanes(code, access, lanes, args),
            Op::Gather { access, lanes } => self.gather(code, access, lanes, temp),
            _ => None,
        }
    }

    /// Readies a mask for the next instruction. Before AVX-512 it is an operand, which is returned.
    fn ready_mask(&mut self, mask: Option<&Temp>, zeroing: bool) -> Option<Option<VReg>> {
        let Some(&mask) = mask else {
            return Some(None);
        };
        self.fits_level(mask)?;
        if self.level() != Level::Avx512 {
            return Some(Some(self.value(mask)));
        }
        self.load_mask(mask)?;
        self.b.step(Step::Masked { zeroing });
        Some(None)
    }

    fn load_lanes(
        &mut self,
        code: Code,
        lanes: Lanes,
        temp: Temp,
        mask: Option<&Temp>,
    ) -> Option<()> {
        let (mode, to, size) = (
            self.read_address(temp),
            self.result(temp),
            size_for(lanes.bytes()),
        );
        let mask = self.ready_mask(mask, true)?;
        let mask = mask.map(|mask| self.b.read(mask).sized(size));
        let from = self.b.address(mode, Role::Early);
        let to = self.b.define(to).sized(size);
        self.three_or_two(code, to, mask, from);
        Some(())
    }

    fn three_or_two(&mut self, code: Code, first: Arg, mask: Option<Arg>, last: Arg) {
        match mask {
            Some(mask) => self.b.x86(code, &[first, mask, last]),
            None => self.b.x86(code, &[first, last]),
        }
        self.b.end();
    }

    fn store_lanes(
        &mut self,
        mut code: Code,
        access: Access,
        lanes: Lanes,
        args: &[Temp],
    ) -> Option<()> {
        let (mode, value) = (self.address(access, args), self.value(args[2]));
        let (mask, size) = (
            self.ready_mask(args.get(3), false)?,
            size_for(lanes.bytes()),
        );
        let mask = mask.map(|mask| self.b.read(mask).sized(size));
        let (mut value, to) = (
            self.b.read(value).sized(size),
            self.b.address(mode, Role::Early),
        );
        let stored = lanes.of(access.width).bytes();
        if stored != lanes.bytes() && self.level() != Level::Avx512 {
            let cut = self.b.scratch(self.vectors).sized(Size::Xmm);
            self.cut_by_shuffle(code, lanes, access.width, cut, value);
            value = cut;
            code = match (stored, self.level()) {
                (4, Level::Sse) => Movd_rm32_xmm,
                (4, _) => VEX_Vmovd_rm32_xmm,
                (8, Level::Sse) => Movq_xmmm64_xmm,
                (8, _) => VEX_Vmovq_xmmm64_xmm,
                _ => VEX_Vmovups_xmmm128_xmm,
            };
        }
        self.three_or_two(code, to, mask, value);
        Some(())
    }

    /// A gather clears its mask as it goes, and must not write over its indices.
    fn gather(&mut self, code: Code, access: Access, lanes: Lanes, temp: Temp) -> Option<()> {
        let (args, size) = (self.graph[temp].args, size_for(lanes.bytes()));
        let mode = Mode {
            base: Some(self.value(args[0])),
            index: Some(self.value(args[1])),
            shift: access.scale.ilog2() as u8,
            displacement: access.offset,
        };
        self.fits_level(args[2])?;
        let mask = match self.level() {
            Level::Avx512 => self.load_mask(args[2]).map(|()| None)?,
            _ => Some(self.value(args[2])),
        };
        let to = self.result(temp);
        if let Some(mask) = mask.map(|mask| self.b.read(mask)) {
            self.b.copy_to(scratch(size), mask);
        }
        let from = self.b.address(mode, Role::Late);
        let to = self.b.define(to).sized(size);
        self.b
            .x86(VEX_Vpxor_xmm_xmm_xmmm128, &[to.sized(Size::Xmm); 3]);
        if mask.is_some() {
            self.b.x86(code, &[to, from, scratch(size)]);
        } else {
            self.b.step(Step::Masked { zeroing: false });
            self.b.x86(code, &[to, from]);
        }
        self.b.end();
        Some(())
    }
}
