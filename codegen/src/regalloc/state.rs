//! What the registers hold at one point of the scan.

use crate::mir::VReg;
use crate::x64::{Reg, RegSet};

#[derive(Clone)]
pub(crate) struct State {
    holders: [VReg; Reg::COUNT],
    pub occupied: RegSet,
    /// The registers whose values are in their slots as well.
    pub clean: RegSet,
}

impl State {
    pub const EMPTY: Self = Self {
        holders: [VReg(0); Reg::COUNT],
        occupied: RegSet::EMPTY,
        clean: RegSet::EMPTY,
    };

    pub fn holder(&self, register: Reg) -> Option<VReg> {
        self.occupied
            .contains(register)
            .then(|| self.holders[register.index()])
    }

    /// The values in `registers`, as they are now.
    pub fn held_in(&self, registers: RegSet) -> impl Iterator<Item = (Reg, VReg)> + use<> {
        let holders = self.holders;
        (self.occupied & registers)
            .iter()
            .map(move |r| (r, holders[r.index()]))
    }

    pub fn held(&self) -> impl Iterator<Item = (Reg, VReg)> + use<> {
        self.held_in(RegSet::ALL)
    }

    pub fn register_of(&self, vreg: VReg) -> Option<Reg> {
        self.occupied
            .iter()
            .find(|register| self.holders[register.index()] == vreg)
    }

    pub fn assign(&mut self, register: Reg, vreg: VReg, clean: bool) {
        self.holders[register.index()] = vreg;
        self.occupied.insert(register);
        if clean {
            self.clean.insert(register);
        } else {
            self.clean.remove(register);
        }
    }

    pub fn release(&mut self, register: Reg) {
        self.occupied.remove(register);
        self.clean.remove(register);
    }
}
