//! Loads and stores of lanes: neighbouring elements, forwards or backwards, every few elements, or
//! any elements by a gather.

use super::kinds::Kind;
use super::masks::{Mask, When, as_integers};
use super::skeleton::Emitter;
use super::{NO_INSTRUCTION, Refusable};
use crate::ir::{Access, Alias, Block, Lanes, Op, Series, Temp, Type, VectorOp, Width};

const LONGEST_STRIDE: i64 = 4;
/// What a gather costs for each lane, in operations on vectors.
const GATHER_COST: f32 = 4.0;

/// A store that has not been emitted yet.
#[derive(Clone, Copy)]
pub(super) struct Store {
    pub temp: Temp,
    pub access: Access,
    value: Temp,
    /// The lanes that pass its block.
    pub mask: Option<Mask>,
}

/// One access to neighbouring elements.
#[derive(Clone, Copy)]
struct Run {
    temp: Temp,
    access: Access,
    lanes: Lanes,
    slope: i64,
    /// Whether the first trip's index may be outside the array.
    is_conditional: bool,
}

impl Emitter<'_, '_, '_> {
    fn run_of(&self, temp: Temp, access: Access, is_conditional: bool) -> Refusable<Run> {
        let args = self.builder.graph[temp].args;
        let is_element =
            matches!(access.alias, Alias::Element(_)) && access.scale == access.width.bytes();
        if !is_element || !self.plan.kinds.is_uniform(args[0]) {
            return Err("it reaches another object in each trip");
        }
        let lanes = self.lanes(access.width.ty())?;
        let slope = match self.plan.kinds.of(args[1]) {
            Kind::Linear(slope @ (-1 | 1..=LONGEST_STRIDE)) => slope,
            _ => 0,
        };
        let run = Run {
            temp,
            access,
            lanes,
            slope,
            is_conditional,
        };
        (access.width.bytes() <= lanes.width.bytes())
            .then_some(run)
            .ok_or(NO_INSTRUCTION)
    }

    /// Loads, or stores `value`, so many elements after the one of the first trip.
    fn transfer(
        &mut self,
        run: Run,
        skipped: i64,
        value: Option<Temp>,
        mask: Option<Mask>,
    ) -> Refusable<Temp> {
        let (given, lanes, masked) = (self.builder.graph[run.temp].args, run.lanes, mask.is_some());
        let mut args = vec![self.scalar(given[0]), self.scalar(given[1])];
        if run.is_conditional {
            args[1] = self.builder.convert(args[1], Type::Long);
        }
        args.extend(value);
        args.extend(mask.map(|mask| self.mask_for(mask, lanes)).transpose()?);
        let skipped = (skipped + run.slope * self.trip.ahead) as i32;
        let offset = run.access.offset + skipped * i32::from(run.access.scale);
        let access = Access {
            offset,
            ..run.access
        };
        match value {
            Some(_) => self.emit_op(
                Op::StoreLanes {
                    access,
                    lanes,
                    masked,
                },
                Type::Void,
                &args,
            ),
            None => self.emit_op(
                Op::LoadLanes {
                    access,
                    lanes,
                    masked,
                },
                Type::Vector,
                &args,
            ),
        }
    }

    pub fn shuffle(&mut self, lanes: Lanes, vector: Temp, indices: Series) -> Refusable<Temp> {
        let indices = self.op(VectorOp::Series(indices), as_integers(lanes), &[])?;
        self.op(VectorOp::Shuffle, lanes, &[vector, indices])
    }

    fn reversed(&mut self, lanes: Lanes, vector: Temp) -> Refusable<Temp> {
        self.shuffle(lanes, vector, Series::ramp(self.count() - 1, -1))
    }

    /// Where each vector of a strided access starts. The last ends at the last lane's element.
    fn pieces(&self, stride: i64) -> Vec<i64> {
        let last = (self.count() - 1) * stride + 1 - self.count();
        let starts = (0..stride).map(|piece| (piece * self.count()).min(last));
        starts.collect()
    }

    pub fn load(&mut self, block: Block, temp: Temp, access: Access) -> Refusable<()> {
        let is_conditional = !self.settle(self.builder.graph[temp].proof)?;
        let run = self.run_of(temp, access, is_conditional)?;
        self.before_load(temp, access)?;
        let passing = match is_conditional || run.slope == 0 {
            true => self.mask(When::Block(block))?,
            false => None,
        };
        let mask = self.active_among(passing)?;
        let loaded = match (run.slope, mask) {
            (1, _) => self.transfer(run, 0, None, mask)?,
            (-1, _) if self.is_mirrored => self.transfer(run, 1 - self.count(), None, mask)?,
            (-1, None) => {
                let backwards = self.transfer(run, 1 - self.count(), None, None)?;
                self.reversed(run.lanes, backwards)?
            }
            (2.., None) => self.load_strided(run)?,
            _ => self.gather(run, mask)?,
        };
        self.trip.vectors.insert(temp, loaded);
        Ok(())
    }

    fn load_strided(&mut self, run: Run) -> Refusable<Temp> {
        let mut all = None;
        for start in self.pieces(run.slope) {
            let piece = self.transfer(run, start, None, None)?;
            let picked = self.shuffle(run.lanes, piece, Series::ramp(-start, run.slope))?;
            all = Some(match all {
                Some(earlier) => {
                    let own = self.lanes_from((start + run.slope - 1) / run.slope, run.lanes)?;
                    self.blend(Some(own), run.lanes, picked, earlier)?
                }
                None => picked,
            });
        }
        all.ok_or(NO_INSTRUCTION)
    }

    fn gather(&mut self, run: Run, mask: Option<Mask>) -> Refusable<Temp> {
        let (args, Run { access, lanes, .. }) = (self.builder.graph[run.temp].args, run);
        let from = self.lanes(self.builder.graph[args[1]].ty)?.width;
        let mut indices = self.vector(args[1])?;
        if from != as_integers(lanes).width {
            indices = self.op(VectorOp::Convert(from), lanes.of(Width::I64), &[indices])?;
        }
        // Computing the indices may have found lanes whose values are wrong.
        self.test_leaving(false)?;
        let mask = mask.map_or_else(|| self.lanes_from(0, lanes), Ok)?;
        let operands = [self.scalar(args[0]), indices, self.mask_for(mask, lanes)?];
        self.cost += GATHER_COST * self.count() as f32;
        self.emit_op(Op::Gather { access, lanes }, Type::Vector, &operands)
    }

    pub fn store(&mut self, block: Block, temp: Temp, access: Access) -> Refusable<()> {
        let slope = self.run_of(temp, access, false)?.slope;
        let value = self.vector(self.builder.graph[temp].args[2])?;
        let mask = self.mask(When::Block(block))?;
        if slope == 0 || mask.is_some() && slope != 1 && !self.is_mirrored {
            return Err("it stores to scattered elements");
        }
        self.trip.stores.push(Store {
            temp,
            access,
            value,
            mask,
        });
        Ok(())
    }

    /// Emits the stores that earlier vectors of trips have left waiting.
    pub fn flush_earlier_stores(&mut self) -> Refusable<()> {
        let position = self.builder.position;
        for earlier in std::mem::take(&mut self.unstored) {
            let current = std::mem::replace(&mut self.trip, earlier);
            self.flush_stores()?;
            self.trip = current;
        }
        self.builder.position = position;
        Ok(())
    }

    /// Emits all the stores that are waiting. No lane may be leaving.
    pub fn flush_stores(&mut self) -> Refusable<()> {
        self.flush_earlier_stores()?;
        for store in std::mem::take(&mut self.trip.stores) {
            self.trip.has_stored = true;
            self.builder.position = self.builder.graph[store.temp].position;
            let run = self.run_of(store.temp, store.access, store.mask.is_some())?;
            let mask = self.active_among(store.mask)?;
            match run.slope {
                1 => self.transfer(run, 0, Some(store.value), mask)?,
                -1 if self.is_mirrored => {
                    self.transfer(run, 1 - self.count(), Some(store.value), mask)?
                }
                -1 => {
                    let backwards = self.reversed(run.lanes, store.value)?;
                    self.transfer(run, 1 - self.count(), Some(backwards), None)?
                }
                _ => self.store_strided(run, store.value)?,
            };
        }
        Ok(())
    }

    /// The elements in between may belong to another thread, so they must not be written back.
    fn store_strided(&mut self, run: Run, value: Temp) -> Refusable<Temp> {
        if !self.settings.vectors.has_bit_masks {
            return Err(NO_INSTRUCTION);
        }
        for start in self.pieces(run.slope) {
            let sources = Series::Ramp {
                first: start as i16,
                step: 1,
                divisor: run.slope as u8,
            };
            let spread = self.shuffle(run.lanes, value, sources)?;
            let own = (0..self.count()).filter(|lane| (start + lane) % run.slope == 0);
            let mask = self.fixed_mask(own.fold(0, |bits, lane| bits | 1 << lane));
            self.transfer(run, start, Some(spread), Some(mask))?;
        }
        Ok(value)
    }
}
