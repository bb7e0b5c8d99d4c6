//! The code around the vectors of trips.
//!
//! ```text
//! top:    if too few trips are left, or arrays overlap, go to the scalar loop
//!         a partial vector, up to an aligned address          (long loops, with bit masks)
//!         several vectors at a time, for a chunk of trips     (long loops, perhaps backwards)
//!         if more chunks are left: total up, poll, go to top
//!         one vector at a time
//!         the rest: a vector that repeats trips, or a partial one
//! finish: total up, and go to the scalar loop. Bailing out comes here too.
//! ```
//!
//! If rare paths were left out, the scalar loop comes back to `top` once it has passed one.

use super::accumulate::Partial;
use super::kinds::Kind;
use super::rest::ALIGNED_VECTORS;
use super::trip::Trip;
use super::{NO_INSTRUCTION, Plan, Refusable, Settings};
use crate::analysis::{CountedLoop, Nest};
use crate::build::{Builder, Condition};
use crate::ir::{BinaryOp, Block, Lanes, Temp, Type, Var, Width};
use crate::passes::loops::more_trips;

/// About how many instructions run between two polls.
const CHUNK_COST: f32 = (1 << 20) as f32;
/// More vectors than this of each array come from memory.
const CACHED_VECTORS: i64 = 1 << 15;
/// How many scalar instructions run in the time of one on vectors.
const VECTOR_COST: f32 = 1.6;

#[derive(Clone, Copy)]
pub(super) struct Format {
    /// The lanes of an `Int`. If they are narrow, they hold only its low bits.
    pub int: Width,
    /// The bytes of the widest lanes.
    pub widest: u8,
    pub count: u8,
    /// The expected trips for each entry.
    pub trips: f32,
}

pub(super) struct Emitter<'e, 'b, 'a> {
    pub builder: &'e mut Builder<'b, 'a>,
    pub nest: &'e Nest,
    pub plan: &'e Plan,
    pub format: Format,
    pub settings: Settings,
    /// Whether lane 0 holds the last trip, as suits a loop that walks all its arrays backwards.
    pub is_mirrored: bool,
    /// The block before the vector loops, where invariants are prepared.
    pub setup: Block,
    /// What must hold after `setup` for the vector code to run.
    pub requirements: Vec<Condition>,
    /// One for each carried value.
    pub partials: Vec<Partial>,
    /// The counter from which the scalar loop comes back, if it ever does.
    pub comeback: Option<Var>,
    /// The open blocks that lead to `finish`.
    pub bails: Vec<Block>,
    /// The cost of the vector operations so far.
    pub cost: f32,
    pub trip: Trip,
    /// How many vectors of trips may load before the first of them stores.
    pub batch: i64,
    /// The vectors of trips whose stores are waiting.
    pub unstored: Vec<Trip>,
    /// What the log should say of the code.
    pub notes: Vec<&'static str>,
}

impl<'e, 'b, 'a> Emitter<'e, 'b, 'a> {
    /// Changes nothing that can be reached, unless it succeeds. Returns a description.
    pub fn emit(
        builder: &'e mut Builder<'b, 'a>,
        nest: &'e Nest,
        plan: &'e Plan,
        format: Format,
        settings: Settings,
    ) -> Refusable<String> {
        let counted = &plan.region.counted;
        builder.resume(counted.preheader);
        builder.position = builder.graph.exit_position(counted.test);
        let top = builder.graph.new_block();
        builder.tree.add(top, Some(counted.preheader));
        builder.block = top;
        let graph = &*builder.graph;
        let goes_back =
            |(temp, _): (Temp, _)| plan.kinds.of(graph[temp].args[1]) == Kind::Linear(-1);
        let is_mirrored = plan.accesses(graph).all(goes_back)
            && plan
                .carried
                .iter()
                .all(|own| own.factor == 1 && !own.is_observed);
        let mut emitter = Emitter {
            comeback: (plan.region.has_detours).then(|| builder.graph.new_var(Type::Int)),
            trip: Trip::new(counted.counter, 0),
            builder,
            nest,
            plan,
            format,
            settings,
            is_mirrored,
            setup: top,
            requirements: Vec::new(),
            partials: Vec::new(),
            bails: Vec::new(),
            cost: 0.0,
            batch: 1,
            unstored: Vec::new(),
            notes: Vec::new(),
        };
        let ends = emitter.build(top)?;
        emitter.attach(top, &ends);
        emitter.notes.dedup();
        let lanes = format!("{} lanes of {} bits", format.count, 8 * format.widest);
        Ok([&[lanes.as_str()], &emitter.notes[..]].concat().join(", "))
    }

    pub fn counted(&self) -> &'e CountedLoop {
        &self.plan.region.counted
    }

    pub fn count(&self) -> i64 {
        self.format.count.into()
    }

    /// The lanes for values of a type.
    pub fn lanes(&self, ty: Type) -> Refusable<Lanes> {
        let Format {
            int, widest, count, ..
        } = self.format;
        let width = if ty == Type::Int {
            int
        } else {
            Width::of_type(ty)
        };
        match ty {
            Type::Ref => Err("it has a reference that differs from trip to trip"),
            _ if width.bytes() > widest => Err(NO_INSTRUCTION),
            _ => Ok(Lanes { width, count }),
        }
    }

    /// Does some work in the block before the vector loops.
    pub fn in_setup<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let here = std::mem::replace(&mut self.builder.block, self.setup);
        let result = work(self);
        self.builder.block = here;
        result
    }

    /// How many vectors the main loop takes at a time.
    fn unrolling(&self, vectors: f32) -> i64 {
        let room = match self.plan.region.inner {
            Some(_) => 1,
            None => (100.0 / self.plan.region.cost) as i64,
        };
        1 << (self.settings.unroll.min(vectors as i64 / 2).min(room))
            .max(1)
            .ilog2()
    }

    /// Returns the open blocks that lead to the scalar loop.
    fn build(&mut self, top: Block) -> Refusable<Vec<Block>> {
        let (counted, masks_rest) = (self.counted(), self.can_mask_rest());
        if let Some(comeback) = self.comeback {
            let never = self
                .builder
                .graph
                .int(if counted.rises() { i32::MAX } else { i32::MIN });
            self.builder.store_var(comeback, never);
        }
        let fewest = if masks_rest { 3 } else { self.count() };
        let mut ends = vec![self.while_left(fewest, 0.95).1];
        self.setup = self.builder.block;
        let vectors = self.format.trips / self.count() as f32;
        let unroll = self.unrolling(vectors);
        self.batch = unroll.min(self.largest_batch());
        self.check_overlaps()?;
        let first = self.builder.graph.new_block();
        self.builder.tree.add(first, Some(self.setup));
        self.builder.block = first;
        self.start_partials()?;

        let mut short = Vec::new();
        if unroll > 1 {
            let is_long = vectors / (vectors + unroll as f32);
            short.push(self.while_left(unroll * self.count(), is_long).1);
        }
        if masks_rest && vectors >= ALIGNED_VECTORS {
            self.align()?;
        }
        self.run_chunk(top, unroll, vectors)?;
        if unroll > 1 {
            short.push(self.builder.block);
            self.builder.join(&short);
            let bound = self.builder.bound_for_trips(counted, self.count());
            self.run_loop(bound, 1, 0.6)?;
        }
        self.run_rest()?;
        self.bails.push(self.builder.block);
        self.builder.join(&std::mem::take(&mut self.bails));
        self.total_up()?;
        ends.push(self.builder.block);

        self.builder.block = self.setup;
        for condition in std::mem::take(&mut self.requirements) {
            ends.push(self.builder.fork(condition, 0.999));
        }
        self.builder.jump_to(first);
        Ok(ends)
    }

    /// Goes on if so many trips are left. Returns the counter, and the open block for if not.
    pub fn while_left(&mut self, trips: i64, probability: f32) -> (Temp, Block) {
        let bound = self.builder.bound_for_trips(self.counted(), trips);
        let counter = self.builder.load_var(self.counted().var);
        (
            counter,
            self.builder
                .fork(more_trips(self.counted(), counter, bound), probability),
        )
    }

    fn run_chunk(&mut self, top: Block, unroll: i64, vectors: f32) -> Refusable<()> {
        let (counted, region) = (self.counted(), &self.plan.region);
        let inner_trips = region
            .inner
            .map_or(1.0, |inner| inner.trips(self.builder.graph));
        let chunk = match self.settings.stress {
            Some(_) => 2 * unroll,
            None => ((CHUNK_COST / (region.cost * inner_trips)) as i64).max(unroll),
        };
        let bound = self.builder.bound_for_trips(counted, unroll * self.count());
        let [start, end] = [self.builder.load_var(counted.var), bound]
            .map(|temp| self.builder.convert(temp, Type::Long));
        let far =
            self.builder
                .binary_with(BinaryOp::Add, start, chunk * self.count() * region.step);
        let nearer = if counted.rises() {
            BinaryOp::Min
        } else {
            BinaryOp::Max
        };
        let end = self.builder.binary(nearer, far, end);
        let end = self.builder.convert(end, Type::Int);
        let stays = vectors / (vectors + unroll as f32);
        let streamed = self.stream_if_far(end, vectors)?;
        match self
            .rivals()
            .filter(|_| self.batch == unroll && unroll > 1 && vectors >= ALIGNED_VECTORS)
        {
            Some(rivals) => self.run_either_way(rivals, end, stays)?,
            None => self.run_loop(end, unroll, stays)?,
        }
        if let Some(streamed) = streamed {
            self.builder.join(&[streamed, self.builder.block]);
        }
        let counter = self.builder.load_var(counted.var);

        let done = self
            .builder
            .fork(more_trips(counted, counter, bound), 0.0001);
        self.total_up()?;
        let graph = &mut *self.builder.graph;
        if let Some(poll) = graph.place_of_poll(counted.header) {
            let head = graph[counted.header].body[..=poll].to_vec();
            graph.clone_insts(&head, self.builder.block);
        }
        self.builder.jump_to(top);
        self.builder.block = done;
        Ok(())
    }

    /// While much is left, runs the chunk one vector at a time: from memory, that streams faster than
    /// batches of loads and of stores. Returns the open block after it.
    fn stream_if_far(&mut self, end: Temp, vectors: f32) -> Refusable<Option<Block>> {
        let (far, may_be_far) = match self.settings.stress {
            Some(_) => (4 * self.batch, true),
            None => (CACHED_VECTORS, vectors >= (CACHED_VECTORS / 16) as f32),
        };

        if self.batch == 1 || !may_be_far {
            return Ok(None);
        }
        let (_, near) = self.while_left(far * self.count(), 0.5);
        self.run_loop(end, 1, vectors / (vectors + 1.0))?;
        self.notes.push("streaming when long");
        Ok(Some(std::mem::replace(&mut self.builder.block, near)))
    }

    /// Runs so many vectors at a time up to a bound.
    fn run_loop(&mut self, bound: Temp, vectors: i64, stays: f32) -> Refusable<()> {
        let (counted, head) = (self.counted(), self.builder.start_loop());
        let counter = self.builder.load_var(counted.var);
        let done = self
            .builder
            .fork(more_trips(counted, counter, bound), stays.max(0.5));
        self.run_vectors(counter, vectors)?;
        self.builder.jump_to(head);
        self.builder.block = done;
        Ok(())
    }

    /// Runs so many whole vectors from `counter` on.
    pub fn run_vectors(&mut self, counter: Temp, vectors: i64) -> Refusable<()> {
        let scalar_cost = self.plan.region.cost * (vectors * self.count()) as f32;
        let before = self.cost;
        for vector in 0..vectors {
            self.run_trip(Trip::new(counter, vector * self.count()))?;
        }
        let trips = self.builder.graph.int((vectors * self.count()) as i32);
        self.advance(counter, trips)?;
        let pays = VECTOR_COST * (self.cost - before) <= scalar_cost;
        (pays || self.settings.stress.is_some())
            .then_some(())
            .ok_or("it would not be faster")
    }

    /// Brings the vars up to date, so many trips after `counter`. Returns the counter there.
    pub fn commit(&mut self, counter: Temp, trips: Temp) -> Refusable<Temp> {
        self.commit_partials()?;
        let distance = self
            .builder
            .binary_with(BinaryOp::Mul, trips, self.plan.region.step);
        let next = self.builder.binary(BinaryOp::Add, counter, distance);
        self.builder.store_var(self.counted().var, next);
        Ok(next)
    }

    /// Completes the vectors of trips since `counter`.
    pub fn advance(&mut self, counter: Temp, trips: Temp) -> Refusable<()> {
        self.flush_earlier_stores()?;
        self.commit(counter, trips)?;
        self.partials.iter_mut().for_each(Partial::forget_pending);
        Ok(())
    }

    /// Puts the vector code in front of the loop.
    fn attach(&mut self, top: Block, ends: &[Block]) {
        let counted = self.counted();
        let latches: Vec<_> = self.nest.latches(self.builder.graph, counted.id).collect();
        self.builder.join(ends);
        self.builder.jump_to(counted.header);
        let graph = &mut *self.builder.graph;
        graph.redirect(counted.preheader, counted.header, top);
        let Some(comeback) = self.comeback else {
            let stays = 1.0 - 1.0 / (self.format.count as f32 / 4.0 + 1.0);
            counted.set_staying_probability(graph, stays);
            return;
        };
        let again = graph.new_block();
        graph.redirect_all(counted.header, again, |pred| latches.contains(&pred));
        self.builder.resume(again);
        self.builder.position = self.builder.graph.exit_position(counted.test);
        let (counter, from) = (
            self.builder.load_var(counted.var),
            self.builder.load_var(comeback),
        );
        let is_due = self.builder.fork(more_trips(counted, counter, from), 0.6);
        self.builder.jump_to(counted.header);
        self.builder.block = is_due;
        self.builder.jump_to(top);
    }
}
