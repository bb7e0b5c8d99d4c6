//! Writes the record of each site, now that values have places and code has offsets.

use super::Emitter;
use super::moves::Storage;
use crate::mir::{Constant, Repr, VReg, indices};
use crate::regalloc::Place;
use crate::tables::{Action, Head, Location, OnException, Writer};
use crate::x64::assembler::Offsets;

fn location((storage, repr): (Storage, Repr)) -> Location {
    match storage {
        Storage::Register(register) => Location::Register(register, repr),
        Storage::Stack(_, offset) => Location::Slot(offset, repr),
        Storage::Constant(Constant::Bits(bits) | Constant::Pooled { bits, .. }) => {
            Location::Bits(bits)
        }
        Storage::Constant(Constant::Cell(address)) => Location::Cell(address),
    }
}

impl Emitter<'_> {
    pub(super) fn write_sites(&self, tables: &mut Writer, offsets: &Offsets) {
        let root = |vreg: VReg, place| (self.storage(vreg, place), self.function.info(vreg).repr);
        tables.reserve(self.returns.len());
        for &(mark, site) in &self.returns {
            let site = &self.function.sites[site as usize];
            let on_exception = match site.on_exception {
                OnException::Land(block) => {
                    OnException::Land(offsets.of_label(self.block_labels[block as usize]))
                }
                other => other,
            };
            let result = site.result.map(|result| self.register(result));
            tables.add_site(Head {
                return_offset: offsets.of_mark(mark),
                trace: site.trace,
                action: site.action,
                on_exception,
                result: result.map(|register| Location::Register(register, Repr::I64)),
                has_state: !site.state.is_empty(),
            });
            let in_registers = self.allocation.register_roots.of(site.inst);
            let in_slots = self.allocation.slot_roots.of(site.inst);
            tables.number((in_registers.len() + in_slots.len()) as u32);
            for &(register, vreg) in in_registers {
                tables.location(location(root(vreg, Place::Register(register))));
            }
            for &vreg in in_slots {
                tables.location(location(root(vreg, Place::Home)));
            }
            if site.action != Action::Call {
                tables.number(site.arguments.len() as u32);
                for &id in &site.arguments {
                    tables.location(location(self.operand(id)));
                }
            }
            for &part in &self.function.state_parts[indices(&site.state)] {
                tables.part(part, |index| {
                    location(self.operand(site.values.start + index))
                });
            }
        }
    }
}
