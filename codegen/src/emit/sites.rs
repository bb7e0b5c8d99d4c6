//! Writes the record of each site, now that values have places and code has offsets.

use super::Emitter;
use super::moves::Storage;
use crate::mir::{Constant, Repr, VReg};
use crate::regalloc::Place;
use crate::tables::{Entry, Location, OnException, SiteHead, Writer};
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
    pub(super) fn write_sites(&self, tables: &mut Writer, offsets: &Offsets) -> Vec<Entry> {
        let root = |vreg: VReg, place| (self.storage(vreg, place), self.function.info(vreg).repr);
        let (mut arguments, mut roots, mut values) = (Vec::new(), Vec::new(), Vec::new());
        let mut index = Vec::with_capacity(self.returns.len());
        for &(mark, site) in &self.returns {
            let site = &self.function.sites[site as usize];
            let on_exception = match site.on_exception {
                OnException::Land(block) => {
                    OnException::Land(offsets.of_label(self.block_labels[block as usize]))
                }
                other => other,
            };
            let head = SiteHead {
                action: site.action,
                result: site.result.map(|result| self.register(result)),
                state: site.state,
            };
            arguments.extend(site.arguments.iter().map(|&id| location(self.operand(id))));
            let in_registers = self.allocation.register_roots.of(site.inst).iter();
            roots.extend(in_registers.map(|&(r, vreg)| location(root(vreg, Place::Register(r)))));
            let in_slots = self.allocation.slot_roots.of(site.inst).iter();
            roots.extend(in_slots.map(|&vreg| location(root(vreg, Place::Home))));
            values.extend(site.values.clone().map(|id| location(self.operand(id))));
            index.push(Entry {
                return_offset: offsets.of_mark(mark),
                on_exception,
                trace: site.trace,
                record: tables.add(&(head, &arguments, &roots, &values)),
            });
            for list in [&mut arguments, &mut roots, &mut values] {
                list.clear();
            }
        }
        index
    }
}
