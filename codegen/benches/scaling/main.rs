//! Shows how the time and memory of each pass, and of each stage of the back end, grow with a
//! method that grows tenfold in one dimension.
//!
//! A pass's figure is its growth, divided by the growth of the larger of its input and its output.
//! Linear is 1, and none may pass [`LIMIT`]. All runs on a small stack, to show that none recurses.

mod methods;

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::time::Duration;

use cpu_time::ThreadTime;
use jitra_codegen::x64::Features;
use jitra_codegen::{OfflineHost, Options};
use jitra_opt::ir::{Arena, Graph};
use jitra_opt::offline::{ClassBytes, ClassPathVm, Storage};
use jitra_opt::vm::Vm;
use jitra_opt::{Config, PassReport, Request, compile};
use methods::{Method, SHAPES};

#[global_allocator]
static MEMORY: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;

const SIZES: [usize; 2] = [200, 2000];
const LIMIT: f64 = 1.5;
const RUNS: usize = 25;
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

/// Its stages share one figure for memory, and one for the size of their output.
fn measure_back_end(
    graph: &Graph,
    vm: &dyn Vm,
) -> impl Iterator<Item = (&'static str, Cost)> + use<> {
    const BYTES_IN_A_UNIT: usize = 4;
    MEMORY.reset_peak_usage();
    let (host, before) = (
        OfflineHost::new(vm, Features::default()),
        MEMORY.current_usage(),
    );
    let code = jitra_codegen::compile(graph, &host, &Options::default()).expect("it compiles");
    let bytes = (MEMORY.peak_usage() - before) as f64;
    let output = (code.code.size() + code.tables.len()) / BYTES_IN_A_UNIT;
    let size = size_of(graph).max(output) as f64;
    let cost = move |time: Duration| Cost {
        seconds: time.as_secs_f64(),
        bytes,
        size,
    };
    code.times
        .into_iter()
        .map(move |(stage, time)| (stage, cost(time)))
}

fn measure(method: &Method, list: &str) -> BTreeMap<&'static str, Cost> {
    let storage = Storage::default();
    let vm = ClassPathVm::new(&storage, |_| None);
    let class = vm
        .define(ClassBytes {
            bytes: method.class_file(),
            is_trusted: false,
        })
        .expect("the class is valid");
    let pipeline = Config::default()
        .pipeline(list)
        .expect("the pipeline is built in");
    let mut best: BTreeMap<&str, Cost> = BTreeMap::new();
    for _ in 0..RUNS {
        let mut costs: BTreeMap<&str, Cost> = BTreeMap::new();
        MEMORY.reset_peak_usage();
        let (mut input, before) = (method.code.len(), MEMORY.current_usage());
        let mut clock = ThreadTime::now();
        let mut observer = |report: &PassReport| {
            // CPU time, since on a busy machine only the longer runs would be interrupted.
            let time = clock.elapsed();
            // Tables double as they grow, so what the graph already holds counts too.
            let bytes = MEMORY.peak_usage() - before;
            let (cost, output) = (costs.entry(report.name).or_default(), size_of(report.graph));
            cost.seconds += time.as_secs_f64();
            cost.bytes += bytes as f64;
            cost.size += input.max(output) as f64;
            MEMORY.reset_peak_usage();
            (input, clock) = (output, ThreadTime::now());
        };
        let arena = Arena::new();
        let compiled = compile(
            &arena,
            &vm,
            vm.methods_of(class)[0],
            &Request::new(&pipeline),
            &mut observer,
        )
        .expect("it compiles");
        costs.extend(measure_back_end(&compiled.graph, &vm));
        for (pass, cost) in costs {
            let best = best.entry(pass).or_insert(cost);
            best.seconds = best.seconds.min(cost.seconds);
        }
    }
    best
}

fn report() -> bool {
    let mut holds = true;
    println!(
        "{:<18} {:<9} {:<12} {:>8} {:>6} {:>7}",
        "dimension", "pipeline", "worst pass", "ms", "time", "memory"
    );
    for ((shape, generate), list) in SHAPES
        .into_iter()
        .flat_map(|shape| ["full", "textbook"].map(|list| (shape, list)))
    {
        let [small, large] = SIZES.map(|size| measure(&Method::new(generate, size), list));
        let figures = large.iter().map(|(&pass, large)| {
            let growth = |of: fn(&Cost) -> f64| match of(large) < of(&LEAST) {
                true => 0.0,
                false => of(large) / of(&small[pass]) / (large.size / small[pass].size),
            };
            (
                pass,
                large.seconds,
                growth(|cost| cost.seconds),
                growth(|cost| cost.bytes),
            )
        });
        let mut figures: Vec<_> = figures.collect();
        figures.sort_by(|a, b| b.2.max(b.3).total_cmp(&a.2.max(a.3)));
        let over = figures
            .iter()
            .filter(|figure| figure.2.max(figure.3) > LIMIT)
            .count();
        for (pass, seconds, time, memory) in &figures[..over.max(1)] {
            println!(
                "{shape:<18} {list:<9} {pass:<12} {:>8.2} {time:>6.2} {memory:>7.2}",
                seconds * 1e3
            );
        }
        holds &= over == 0;
    }
    holds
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
