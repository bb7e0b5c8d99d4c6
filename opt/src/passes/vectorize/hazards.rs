//! Accesses whose order the lanes might change.
//!
//! Vector code makes one access for all lanes before the next. That is wrong if the later access of
//! one trip meets the earlier access of a following trip. Two arrays are the same or apart, so a
//! test before the loop compares them and the distance of their indices.

use super::skeleton::Emitter;
use super::{NO_INSTRUCTION, Refusable};
use crate::analysis::Linear;
use crate::build::Condition;
use crate::ir::{Access, BinaryOp, Cond, Op, Temp, Type, VectorOp, Width};

const MOST_CHECKS: usize = 16;
const DEPENDS: &str = "a trip depends on one just before it";

fn apart([a, b]: [Temp; 2]) -> Condition {
    Condition::compare(a.min(b), Cond::Ne, a.max(b))
}

impl Emitter<'_, '_, '_> {
    pub fn require_at_entry(&mut self, condition: Condition) {
        let doubt = self.in_setup(|this| this.builder.in_doubt(condition));
        let new = doubt.filter(|condition| !self.requirements.contains(condition));
        self.requirements.extend(new);
    }

    fn base(&self, access: Temp) -> Temp {
        let graph = &*self.builder.graph;
        graph.uncast(self.plan.region.resolve(graph[access].args[0]))
    }

    fn is_invariant(&self, temp: Temp) -> bool {
        self.nest.is_invariant(temp, self.counted().id)
    }

    fn stores_like(&self, access: Access) -> Vec<Temp> {
        let stores = self.plan.stores(self.builder.graph);
        let alike = stores.filter(|store| store.1.alias == access.alias);
        alike.map(|store| store.0).collect()
    }

    /// Each load that differs from lane to lane, with each store that it might meet.
    fn loads_with_stores(&self) -> impl Iterator<Item = [Temp; 2]> {
        let graph = &*self.builder.graph;
        let loads = self
            .plan
            .accesses(graph)
            .filter(|&(temp, _)| graph[temp].ty != Type::Void);
        loads.flat_map(|(load, access)| {
            let stores = self.stores_like(access).into_iter();
            stores.map(move |store| [load, store])
        })
    }

    /// Whether stores may wait for the loads of later vectors. Where an array is known to feed
    /// itself, that would leave too many distances to the scalar loop.
    pub fn may_store_late(&self) -> bool {
        let index = |access: Temp| self.builder.graph[access].args[1];
        self.loads_with_stores()
            .all(|[load, store]| self.base(load) != self.base(store) || index(load) == index(store))
    }

    /// What must hold for a plain loop of single steps to read nothing that it writes.
    pub fn independence(&self) -> Option<Vec<Condition>> {
        let region = &self.plan.region;
        (region.step.abs() == 1 && !region.has_detours && region.inner.is_none()).then_some(())?;
        let pairs = self
            .loads_with_stores()
            .map(|pair| pair.map(|access| self.base(access)));
        let mut conditions = Vec::new();
        for [a, b] in pairs {
            (a != b && self.is_invariant(a) && self.is_invariant(b)).then_some(())?;
            let differ = apart([a, b]);
            if !conditions.contains(&differ) && !self.requirements.contains(&differ) {
                conditions.push(differ);
            }
        }
        Some(conditions)
    }

    /// Checks the pairs of accesses whose arrays are known before the loop.
    pub fn check_overlaps(&mut self) -> Refusable<()> {
        let accesses: Vec<_> = self.plan.accesses(self.builder.graph).collect();
        for (place, &(later, access)) in accesses.iter().enumerate() {
            for &(earlier, other) in accesses[..place]
                .iter()
                .filter(|other| other.1.alias == access.alias)
            {
                let is_store = |temp: Temp| self.builder.graph[temp].ty == Type::Void;
                let is_known = |temp| self.is_invariant(self.base(temp));
                match [earlier, later] {
                    pair if !pair.into_iter().any(is_store) => {}
                    pair if pair.into_iter().all(is_known) => {
                        let is_alike = (other.scale, other.offset) == (access.scale, access.offset);
                        self.check_pair(pair, is_alike)?;
                    }
                    pair if pair
                        .into_iter()
                        .all(|temp| is_known(temp) || !is_store(temp)) => {}
                    _ => return Err("it stores to an array that is not known before it"),
                }
            }
        }
        (self.requirements.len() <= MOST_CHECKS)
            .then_some(())
            .ok_or("too many of its arrays may overlap")
    }

    fn index_of(&self, access: Temp) -> Option<Linear> {
        let graph = &*self.builder.graph;
        let index = self
            .nest
            .linear(graph, self.counted(), graph[access].args[1]);
        index.filter(|index| {
            index.stride.is_none() && (1..=64).contains(&index.scale.unsigned_abs())
        })
    }

    fn check_pair(&mut self, pair: [Temp; 2], is_alike: bool) -> Refusable<()> {
        let bases = pair.map(|access| self.base(access));
        let graph = &*self.builder.graph;
        let repeats =
            |&access: &Temp| graph[access].ty == Type::Void && self.is_in_inner_loop(access);
        if pair.iter().any(repeats) {
            return match is_alike && graph[pair[0]].args[1] == graph[pair[1]].args[1] {
                true => Ok(()),
                false => self.require_apart(bases),
            };
        }
        let indices = self.index_of(pair[0]).zip(self.index_of(pair[1]));
        let Some((first, second)) = indices.filter(|(a, b)| a.scale == b.scale && is_alike) else {
            return self.require_apart(bases);
        };
        let slope = i64::from(first.scale) * self.plan.region.step;
        let (nearest, span) = (slope.abs(), slope.abs() * (self.batch * self.count() - 2));
        let constant = i64::from(second.constant.wrapping_sub(first.constant));
        if first.terms == second.terms {
            let gap = constant * slope.signum();
            let meets = (nearest..=nearest + span).contains(&gap) && gap % slope == 0;
            return if meets {
                self.require_apart(bases)
            } else {
                Ok(())
            };
        }
        let builder = &mut *self.builder;
        let [first, second] =
            [first, second].map(|index| builder.sum_of_terms(&index, |term| term));
        let gap = builder.binary(BinaryOp::Sub, second, first);
        let gap = builder.binary_with(BinaryOp::Add, gap, constant);
        let gap = builder.binary_with(BinaryOp::Mul, gap, slope.signum());
        let (gap, unrelated) = (
            builder.binary_with(BinaryOp::Sub, gap, nearest),
            builder.graph.int(-1),
        );
        let gap = builder.op(
            Op::Select(Cond::Eq),
            Type::Int,
            &[bases[0], bases[1], gap, unrelated],
        );
        let is_safe = builder.compare_with(gap, Cond::UGt, span);
        self.require_at_entry(is_safe);
        Ok(())
    }

    fn require_apart(&mut self, [a, b]: [Temp; 2]) -> Refusable<()> {
        self.require_at_entry(apart([a, b]));
        (a != b).then_some(()).ok_or(DEPENDS)
    }

    /// Whether a uniform load is checked lane by lane against a store, since they may well share
    /// an array: `row[j] -= row[k] * other[j]`.
    fn is_checked_by_lane(&self, load: Temp, store: Temp) -> bool {
        let region = &self.plan.region;
        let is_on_spine = self.nest.homes[store].is_some_and(|home| region.is_on_spine(home));
        let (ours, theirs) = (
            self.builder.graph[load].op.access(),
            self.builder.graph[store].op.access(),
        );
        self.plan.kinds.is_uniform(load)
            && region.inner.is_none()
            && ours == theirs
            && (!is_on_spine || self.base(load) == self.base(store))
    }

    /// Emits the stores that a load may have to see, and checks it if that could not be done before.
    pub fn before_load(&mut self, load: Temp, access: Access) -> Refusable<()> {
        let (base, is_uniform) = (self.base(load), self.plan.kinds.is_uniform(load));
        for store in self.stores_like(access) {
            let other = self.base(store);
            if !self.is_invariant(other) {
                return Err("it stores to an array that is not known before it");
            } else if self.is_checked_by_lane(load, store) {
                (!self.trip.has_stored).then_some(()).ok_or(DEPENDS)?;
                self.trip.watched.push((load, store));
            } else if !self.is_invariant(base) {
                self.bail_unless(Condition::compare(self.scalar(base), Cond::Ne, other))?;
            } else if is_uniform {
                self.require_apart([base, other])?;
            }
        }
        if is_uniform {
            return Ok(());
        }
        if self
            .trip
            .stores
            .iter()
            .any(|store| store.access.alias == access.alias)
        {
            self.check_stores()?;
            self.test_leaving(false)?;
            self.flush_stores()?;
        }
        Ok(())
    }

    /// A lane that would store to an element that all lanes have loaded must leave.
    pub fn check_stores(&mut self) -> Refusable<()> {
        for store in self.trip.stores.clone() {
            for (load, _) in self
                .trip
                .watched
                .clone()
                .into_iter()
                .filter(|pair| pair.1 == store.temp)
            {
                let graph = &*self.builder.graph;
                let (loaded, stored) = (graph[load].args, graph[store.temp].args);
                let lanes = self.lanes(Type::Int)?;
                if lanes.width != Width::I32
                    || [stored[1], loaded[1]].map(|index| graph[index].ty) != [Type::Int; 2]
                {
                    return Err(NO_INSTRUCTION);
                }
                let operands = [
                    self.scalar(loaded[0]),
                    self.scalar(stored[0]),
                    self.scalar(loaded[1]),
                    self.builder.graph.int(-1),
                ];

                let watched = self.builder.op(Op::Select(Cond::Eq), Type::Int, &operands);
                let operands = [
                    self.vector(stored[1])?,
                    self.op(VectorOp::Broadcast, lanes, &[watched])?,
                ];
                let meeting = self.compare(Cond::Eq, lanes, operands)?;
                self.leave(meeting, store.mask)?;
            }
        }
        Ok(())
    }
}
