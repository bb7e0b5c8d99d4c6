//! The loop inside a vectorized one, which all lanes run together.
//!
//! That interchanges the two loops for a vector's worth of outer trips, so a nest that walks down
//! columns comes to walk along rows. An inner loop that stores cannot bail out, since the stores of
//! later lanes would already have been made.

use super::Refusable;
use super::kinds::Kind;
use super::skeleton::Emitter;
use crate::analysis::CountedLoop;
use crate::build::Condition;
use crate::ir::{BinaryOp, Block, Cond, Op, Temp, Type, UnaryOp, Var};

impl Emitter<'_, '_, '_> {
    pub fn is_in_inner_loop(&self, temp: Temp) -> bool {
        let inner = self.plan.region.inner;
        inner.is_some_and(|inner| !self.nest.is_invariant(temp, inner.id))
    }

    /// No lane may store where another does on a different inner trip. So each inner trip must
    /// stay where it is, or move on by more than all lanes span.
    fn require_own_columns(&mut self, inner: &CountedLoop, store: Temp) -> Refusable<()> {
        const CROSSES: &str = "its inner loop may store where another trip's does";
        let (graph, plan, nest) = (&*self.builder.graph, self.plan, self.nest);
        let index = graph[store].args[1];
        let (Kind::Linear(slope), Some(linear)) =
            (plan.kinds.of(index), nest.linear(graph, inner, index))
        else {
            return Err(CROSSES);
        };
        if linear.scale == 0 {
            return Ok(());
        }
        // An index that is in bounds on every trip does not wrap round.
        let is_always_used = plan.accesses(graph).any(|(temp, _)| {
            graph[temp].args[1] == index
                && nest.homes[temp].is_some_and(|home| plan.region.is_on_spine(home))
        });
        let factors = linear.stride.into_iter().chain([inner.step]);
        let is_known = |factor| nest.is_invariant(factor, self.counted().id);
        if !is_always_used || !factors.clone().all(is_known) {
            return Err(CROSSES);
        }
        let span = slope.abs() * self.count();
        let is_wide = self.in_setup(|Emitter { builder, .. }| {
            let scale = builder.graph.int(linear.scale);
            let pitch = factors.fold(scale, |a, b| builder.binary(BinaryOp::Mul, a, b));
            let pitch = builder.unary(UnaryOp::Abs, pitch);
            builder.compare_with(pitch, Cond::Ge, span)
        });
        if self
            .builder
            .decide(is_wide)
            .is_some_and(|verdict| !verdict.holds)
        {
            return Err(CROSSES);
        }
        self.require_at_entry(is_wide);
        Ok(())
    }

    /// Runs the inner loop for all lanes together. Its counter is a scalar.
    pub fn run_inner(&mut self, inner: &CountedLoop, blocks: &[Block]) -> Refusable<()> {
        let (graph, region) = (&*self.builder.graph, &self.plan.region);
        let mut phis = Vec::new();
        for phi in &graph[inner.header].phis {
            let mut arms = region.arms(graph, self.nest, inner.header, phi);
            arms.sort_by_key(|arm| arm.0 != inner.preheader);
            let own = self.nest.versions.value(graph, phi.dest);
            phis.extend(own.map(|own| (own, arms[0].1, arms[1].1)));
        }
        if !self.plan.kinds.is_uniform(inner.counter)
            || !self.trip.stores.is_empty()
            || self.trip.has_stored
        {
            return Err("not every trip runs its inner loop alike");
        }
        self.test_leaving(false)?;
        let stores = self.plan.stores(self.builder.graph).map(|store| store.0);
        let stores: Vec<_> = stores
            .filter(|&store| self.is_in_inner_loop(store))
            .collect();
        for store in stores {
            self.require_own_columns(inner, store)?;
            self.trip.has_stored = true;
        }
        self.notes.push(if self.trip.has_stored {
            "around an inner loop that stores"
        } else {
            "around an inner loop"
        });
        let mut vars = Vec::new();
        for &(own, start, _) in &phis {
            let var = (self.builder.graph).new_var(if own == inner.counter {
                Type::Int
            } else {
                Type::Vector
            });
            self.hand_on(var, start)?;
            vars.push(var);
        }
        let head = self.builder.start_loop();
        for (&(own, ..), &var) in phis.iter().zip(&vars) {
            let value = self.builder.load_var(var);
            match own == inner.counter {
                true => self.trip.scalars.insert(own, value),
                false => self.trip.vectors.insert(own, value),
            };
        }
        self.visit(inner.header)?;
        self.test_leaving(false)?;
        self.flush_stores()?;
        let graph = &*self.builder.graph;
        let exit = graph[graph[inner.header].exit];
        let Op::Branch(test) = exit.op else {
            unreachable!("a counted loop's test ends in a branch");
        };
        let stays = 1.0 - 1.0 / inner.trips(graph);
        let goes_on = Condition::new(test, exit.args, inner.staying_way(graph) == 0);
        let goes_on = self.scalar_condition(goes_on);
        let (done, at_exit) = (self.builder.fork(goes_on, stays), self.trip.clone());
        blocks[1..]
            .iter()
            .try_for_each(|&block| self.visit(block))?;
        for (&(.., next), &var) in phis.iter().zip(&vars) {
            self.hand_on(var, next)?;
        }
        self.test_leaving(false)?;
        self.flush_stores()?;
        self.builder.jump_to(head);
        (self.builder.block, self.trip) = (done, at_exit);
        Ok(())
    }

    fn hand_on(&mut self, var: Var, temp: Temp) -> Refusable<()> {
        let value = match self.builder.graph[var].ty {
            Type::Vector => self.vector(temp)?,
            _ => self.scalar(temp),
        };
        self.builder.store_var(var, value);
        Ok(())
    }
}
