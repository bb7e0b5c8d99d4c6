//! `vectorize`: makes several trips of a counted loop at once, one in each lane of a vector.
//!
//! Vector code goes in front of the loop, which stays as it is. Branches become masks. Whatever the
//! vector code cannot do for some lane, such as leaving the loop, failing a check or taking a rare
//! path, makes it *bail out* before that vector of trips has any effect, and the loop takes over.
//! So the vector code has no frame states, and a search is just a loop that bails out.
//!
//! `region`, `carried` and `kinds` analyse the loop. `skeleton` builds the loops, with `direction`
//! and `rest`. `trip` walks the body for them, and the other files translate what it meets. Code is
//! built apart from the graph, and dropped if it turns out to need an instruction that the machine
//! lacks, or not to pay.

mod accumulate;
mod carried;
mod direction;
mod hazards;
mod inner;
mod kinds;
mod masks;
mod memory;
mod region;
mod rest;
mod skeleton;
mod trip;
mod values;

use self::carried::Carried;
use self::kinds::Kinds;
use self::region::Region;
use self::skeleton::{Emitter, Format};
use crate::analysis::{CountedLoop, Nest, Versions, homes};
use crate::build::Builder;
use crate::ir::{Access, Form, Graph, Op, Temp, Type, Width};
use crate::vm::Vectors;
use crate::{Action, ActionOption, Needs, Session, decide};

pub const VECTORIZE: Action = Action::new(
    "vectorize",
    "Runs counted loops on vectors",
    Needs::Ssa,
    run,
)
.leaving(Form::Mixed)
.with_options(&[
    ActionOption::number(
        "unroll",
        "How many vectors the main loop takes at a time",
        4,
        8,
    ),
    ActionOption::number(
        "trips",
        "The fewest trips in a row that are worth it",
        7,
        1000,
    ),
]);

type Refusable<T> = Result<T, &'static str>;

/// The refusal after which wider lanes are worth a try.
const NO_INSTRUCTION: &str = "an operation has no vector form";

/// All that is known of a loop before lanes are chosen.
struct Plan {
    region: Region,
    carried: Vec<Carried>,
    kinds: Kinds,
}

#[derive(Clone, Copy)]
struct Settings {
    vectors: Vectors,
    unroll: i64,
    fewest_trips: f32,
    stress: Option<Stress>,
}

/// What a seed picks, whatever the profile and the costs say.
#[derive(Clone, Copy)]
struct Stress {
    trips: f32,
    /// With few lanes, even short arrays reach the code for long ones.
    most_lanes: u32,
}

fn run(session: &mut Session) -> bool {
    let Some(vectors) = session.vm.layout().vectors else {
        return false;
    };
    let Some(mut nest) = Nest::new(session.graph) else {
        return false;
    };
    let settings = Settings {
        vectors,
        unroll: session.option("unroll"),
        fewest_trips: session.option("trips") as f32,
        stress: session.random.as_mut().map(|random| Stress {
            trips: (4 << random.u32(..10)) as f32,
            most_lanes: if random.bool() { 4 } else { u32::MAX },
        }),
    };
    let loops = (0..nest.loops.all.len()).filter_map(|id| nest.counted(session.graph, id));
    let mut loops: Vec<_> = loops.collect();
    loops.retain(|counted| region::is_candidate(session.graph, &nest, counted));
    loops.sort_by_key(|counted| !nest.loops.all[counted.id].is_innermost);
    if loops.is_empty() {
        return false;
    }
    let first_load = session.graph.insts.next_id();
    nest.versions = Versions::with_loads(session.graph);
    nest.homes = homes(session.graph);
    let mut builder = Builder::new(session.graph, session.vm);
    let mut done: Vec<CountedLoop> = Vec::new();
    for counted in loops {
        if done
            .iter()
            .any(|inner| nest.loops.contains(counted.id, inner.header))
        {
            continue;
        }
        let position = builder.graph.exit_position(counted.test);
        let mut attempt =
            |skips_rare| vectorize(&mut builder, &nest, counted, skips_rare, settings);
        // In a nest, a rare path is one that skips the inner loop.
        let is_nest = !nest.loops.all[counted.id].is_innermost;
        match attempt(is_nest).or_else(|why| attempt(!is_nest).map_err(|_| why)) {
            Ok(description) => {
                decide!(builder, position, "loop vectorized", "{description}");
                builder.graph.form = Form::Mixed;
                done.push(counted);
            }
            Err(why) => decide!(builder, position, "not vectorized", "{why}"),
        }
    }
    let graph = &mut *session.graph;
    graph.remove_unreachable();
    let is_added = |temp| temp >= first_load && nest.homes.get(temp).is_some();
    graph.remove_unused(|temp, inst| is_added(temp) && matches!(inst.op, Op::LdVar(_)));
    !done.is_empty()
}

impl Plan {
    fn new(graph: &Graph, nest: &Nest, counted: CountedLoop, skips_rare: bool) -> Refusable<Plan> {
        let region = Region::new(graph, nest, counted, skips_rare)?;
        let carried = carried::analyse(graph, nest, &region)?;
        let kinds = Kinds::new(graph, nest, &region, &carried);
        Ok(Plan {
            region,
            carried,
            kinds,
        })
    }

    /// The loads and stores that differ from lane to lane.
    fn accesses(&self, graph: &Graph) -> impl Iterator<Item = (Temp, Access)> {
        let all = self.region.insts(graph);
        let varying = all.filter(|&(_, temp)| !self.kinds.is_uniform(temp));
        varying.filter_map(|(_, temp)| Some((temp, graph[temp].op.access()?)))
    }

    fn stores(&self, graph: &Graph) -> impl Iterator<Item = (Temp, Access)> {
        self.accesses(graph)
            .filter(|&(temp, _)| graph[temp].ty == Type::Void)
    }
}

/// Tries ever wider lanes, since narrower ones do more at once. Returns a description.
fn vectorize(
    builder: &mut Builder,
    nest: &Nest,
    counted: CountedLoop,
    skips_rare: bool,
    settings: Settings,
) -> Refusable<String> {
    let plan = Plan::new(builder.graph, nest, counted, skips_rare)?;
    let expected = nest.rounds(builder.graph, &counted);
    // A load waits for a vector that was just stored under a mask, which a short loop does not
    // make up for.
    let is_masked = |(store, _): (Temp, _)| {
        let is_conditional = nest.homes[store].is_none_or(|home| !plan.region.is_on_spine(home));
        plan.region.inner.is_none() && (is_conditional || expected.round() % 8.0 != 0.0)
    };
    let stalls = plan.stores(builder.graph).any(is_masked);
    let fewest = settings.fewest_trips * if stalls { 2.0 } else { 1.0 };
    if plan.region.run < fewest && settings.stress.is_none() {
        return Err("it makes too few trips in a row");
    }
    let trips = settings.stress.map_or(expected, |stress| stress.trips);
    let accesses = plan.accesses(builder.graph);
    let narrowest = accesses.map(|(_, access)| access.width.bytes()).max();
    let narrowest = narrowest.ok_or("it walks through no array")?;
    let choices = [
        (Width::I8, 1),
        (Width::I16, 2),
        (Width::I32, 4),
        (Width::I32, 8),
    ];
    for (int, widest) in choices.into_iter().filter(|choice| choice.1 >= narrowest) {
        // Without masks for the rest, a vector that is too long would never be filled.
        let needed = match settings.vectors.has_bit_masks {
            true => (1.8 * trips) as u32,
            false => (1.1 * trips) as u32,
        };
        let needed = settings
            .stress
            .map_or(needed, |stress| needed.min(stress.most_lanes));
        let least = 16 / u32::from(widest.min(4));
        let count =
            (1 << needed.max(least).ilog2()).min(settings.vectors.bytes / u32::from(widest));
        let format = Format {
            int,
            widest,
            count: count as u8,
            trips,
        };
        match Emitter::emit(builder, nest, &plan, format, settings) {
            Err(NO_INSTRUCTION) => {}
            outcome => return outcome,
        }
    }
    Err(NO_INSTRUCTION)
}
