//! Shows how the time and memory of each pass, and of each stage of the back end, grow with a
//! method that grows tenfold in one dimension.
//!
//! A pass's figure is its growth, divided by the growth of the larger of its input and its output.
//! Linear is 1, and none may pass [`LIMIT`]. All runs on a small stack, to show that none recurses.
//!
//! Time is the thread's processor time, the least of many runs. The methods take turns, so that a
//! burst of other work on the machine spoils only a few runs of each. An argument picks the
//! dimensions whose names contain it.

mod methods;

use std::collections::BTreeMap;
use std::hint::black_box;
use std::process::ExitCode;

use cpu_time::ThreadTime;
use jitra_codegen::x64::Features;
use jitra_codegen::{OfflineHost, Options};
use jitra_opt::ir::{Arena, Graph};
use jitra_opt::offline::{ClassBytes, ClassPathVm, Storage};
use jitra_opt::{Config, PassReport, Pipeline, Request, compile};
use methods::{Method, SHAPES};

#[global_allocator]
static MEMORY: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;

const SIZES: [usize; 2] = [200, 2000];
const LIMIT: f64 = 1.5;
const TURNS: usize = 30;
const PIPELINES: [&str; 3] = ["quick", "full", "textbook"];
const STACK_BYTES: usize = 128 << 10;
/// Below these at the larger size, a figure is noise.
const LEAST: Cost = Cost {
    seconds: 200e-6,
    bytes: 64e3,
    size: 0.0,
};

/// Summed over a pass's runs in the pipeline.
#[derive(Clone, Copy, Default)]
struct Cost {
    seconds: f64,
    bytes: f64,
    size: f64,
}

/// Instructions, edges, phi inputs and the values of frame states.
fn size_of(graph: &Graph) -> usize {
    let mut size = graph.size();
    let mut seen = graph.states.side(false);
    for block in graph.block_ids() {
        size += graph[block].preds.len() * (1 + graph[block].phis.len());
        graph
            .block_insts(block)
            .for_each(|temp| graph.for_each_new_use(temp, &mut seen, |_| size += 1));
    }
    size
}

type Costs = BTreeMap<&'static str, Cost>;

/// Charges each step of one compilation with what was used since the step before.
struct Meter {
    costs: Costs,
    clock: ThreadTime,
    /// Tables double as they grow, so all that the compilation holds counts, not just what is new.
    bytes_before: usize,
}

impl Meter {
    fn start() -> Self {
        MEMORY.reset_peak_usage();
        Meter {
            costs: Costs::new(),
            bytes_before: MEMORY.current_usage(),
            clock: ThreadTime::now(),
        }
    }

    fn charge(&mut self, step: &'static str, size: impl FnOnce() -> usize) {
        let (time, bytes) = (self.clock.elapsed(), MEMORY.peak_usage());
        let cost = self.costs.entry(step).or_default();
        cost.seconds += time.as_secs_f64();
        cost.bytes += (bytes - self.bytes_before) as f64;
        cost.size += size() as f64;
        MEMORY.reset_peak_usage();
        self.clock = ThreadTime::now();
    }
}

fn compile_once(method: &Method, pipeline: &Pipeline) -> Costs {
    const CODE_BYTES_IN_A_UNIT: usize = 4;
    let storage = Storage::default();
    let vm = ClassPathVm::new(&storage, |_| None);
    let file = ClassBytes {
        bytes: method.class_file(),
        is_trusted: false,
    };
    let id = vm.methods_of(vm.define(file).expect("the class is valid"))[0];
    let host = OfflineHost::new(&vm, Features::default());

    let (arena, mut input, mut meter) = (Arena::new(), method.code.len(), Meter::start());
    let mut observer = |report: &PassReport| {
        meter.charge(report.name, || {
            let output = size_of(report.graph);
            std::mem::replace(&mut input, output).max(output)
        });
    };
    let compiled = compile(&arena, &vm, id, &Request::new(pipeline), &mut observer);
    let graph = compiled.expect("it compiles").graph;
    let mut charge = |stage| meter.charge(stage, || 0);
    let code = jitra_codegen::compile_watched(&graph, &host, &Options::default(), &mut charge);
    let code = code.expect("it compiles");
    // The stages of the back end share one input and one output.
    let output = (code.code.size() + code.tables.len()) / CODE_BYTES_IN_A_UNIT;
    for (stage, _) in code.times {
        meter.costs.entry(stage).or_default().size = input.max(output) as f64;
    }
    meter.costs
}

/// One shape in one pipeline, with the least costs so far at each size.
struct Case {
    shape: &'static str,
    pipeline: Pipeline,
    methods: [Method; 2],
    least: [Costs; 2],
}

impl Case {
    fn take_turn(&mut self) {
        for (method, least) in self.methods.iter().zip(&mut self.least) {
            // The second run finds the caches warm, which helps the small method most.
            let runs = [(); 2].map(|()| compile_once(method, &self.pipeline));
            for (pass, cost) in runs.into_iter().flatten() {
                let least = least.entry(pass).or_insert(cost);
                least.seconds = least.seconds.min(cost.seconds);
            }
        }
    }

    /// Prints the worst pass, and any other beyond the limit. Says whether all are within it.
    fn report(&self) -> bool {
        let [small, large] = &self.least;
        let figures = large.iter().map(|(&pass, large)| {
            let growth = |of: fn(&Cost) -> f64| match of(large) < of(&LEAST) {
                true => 0.0,
                false => of(large) / of(&small[pass]) / (large.size / small[pass].size),
            };
            let (time, memory) = (growth(|cost| cost.seconds), growth(|cost| cost.bytes));
            (time.max(memory), pass, large.seconds * 1e3, time, memory)
        });
        let mut figures: Vec<_> = figures.collect();
        figures.sort_by(|a, b| b.0.total_cmp(&a.0));
        let over = figures.partition_point(|figure| figure.0 > LIMIT);
        let (shape, list) = (self.shape, &self.pipeline.name);
        for (_, pass, ms, time, memory) in &figures[..over.max(1)] {
            println!("{shape:<18} {list:<9} {pass:<12} {ms:>8.2} {time:>6.2} {memory:>7.2}");
        }
        over == 0
    }
}

/// Freeing one large block makes `malloc` keep freed memory. Otherwise it would return the large
/// method's to the kernel and not the small one's, so that only one would pay for page faults.
fn keep_freed_memory() {
    drop(black_box(Vec::<u8>::with_capacity(31 << 20)));
}

fn report() -> bool {
    keep_freed_memory();
    let wanted = std::env::args().skip(1).find(|word| !word.starts_with('-'));
    let mut cases = Vec::new();
    for (shape, generate) in SHAPES {
        let is_wanted = shape.contains(wanted.as_deref().unwrap_or_default());
        for list in PIPELINES.into_iter().filter(|_| is_wanted) {
            cases.push(Case {
                shape,
                pipeline: Config::default().pipeline(list).expect("it is built in"),
                methods: SIZES.map(|size| Method::new(generate, size)),
                least: Default::default(),
            });
        }
    }
    for _ in 0..TURNS {
        cases.iter_mut().for_each(Case::take_turn);
    }
    println!(
        "{:<18} {:<9} {:<12} {:>8} {:>6} {:>7}",
        "dimension", "pipeline", "worst pass", "ms", "time", "memory"
    );
    cases.iter().filter(|case| !case.report()).count() == 0
}

fn main() -> ExitCode {
    let worker = std::thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(report);
    if worker
        .expect("a thread can start")
        .join()
        .expect("no pass panics")
    {
        return ExitCode::SUCCESS;
    }
    println!("some passes grow more than {LIMIT} times as fast as their work");
    ExitCode::FAILURE
}
