//! Any text as IR. What parses must print as text that parses.
#![no_main]

use jitra::opt::ir::Arena;
use jitra::opt::text::{PrintOptions, parse, print};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let arena = Arena::new();
    for (graph, vm) in parse(&arena, text).into_iter().flatten() {
        let printed = print(&graph, &vm, PrintOptions::ALL);
        if let Err(error) = parse(&arena, &printed) {
            panic!("{error} in:\n{printed}");
        }
    }
});
