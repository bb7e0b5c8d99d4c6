//! What the JIT tells of itself: log events, statistics and the map for `perf`.

use std::collections::BTreeMap;
use std::fmt::Arguments;
use std::fs::File;
use std::io::{self, Write};
use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;

use super::cache::CodeRef;
use super::compiler::Product;
use super::options;
use super::queue::Task;
use crate::metadata::MethodRef;
use crate::thread::stack::Activation;

static BAILOUTS: AtomicU64 = AtomicU64::new(0);
static OSR_ENTRIES: AtomicU64 = AtomicU64::new(0);
static DEOPTIMIZATIONS: AtomicU64 = AtomicU64::new(0);
static INVALIDATIONS: AtomicU64 = AtomicU64::new(0);
static FREED_BYTES: AtomicU64 = AtomicU64::new(0);
static PIPELINES: Mutex<BTreeMap<String, Totals>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
struct Totals {
    methods: usize,
    bytecode_bytes: usize,
    code_bytes: usize,
    table_bytes: usize,
    time: Duration,
}

fn log(kind: &str, method: MethodRef, bci: Option<u32>, message: Arguments) {
    let line = || bci.and_then(|bci| method.line(bci));
    tracing::info!(target: "jitra::jit", kind, method = %method, bci, line = line(), "{message}");
}

pub(super) fn compiled(code: CodeRef, product: &Product) {
    let Product {
        pipeline,
        bytecode_bytes,
        time,
        ..
    } = product;
    let size = product.code.code.size();
    let message =
        format_args!("{pipeline}, {bytecode_bytes} bytes of bytecode to {size} in {time:.1?}");
    log("compiled", code.method, code.osr_bci, message);
    let entry = code
        .osr_bci
        .map(|bci| format!(" at {bci}"))
        .unwrap_or_default();
    name_for_perf(
        code.start,
        size,
        format_args!("{} [{pipeline}{entry}]", code.method),
    );
    let mut pipelines = PIPELINES.lock();
    let totals = pipelines.entry(pipeline.clone()).or_default();
    totals.methods += 1;
    totals.bytecode_bytes += bytecode_bytes;
    totals.code_bytes += size;
    totals.table_bytes += product.code.tables.len();
    totals.time += *time;
}

pub(super) fn bailed_out(task: &Task, error: &jitra_codegen::Error) {
    BAILOUTS.fetch_add(1, Relaxed);
    log(
        "bailout",
        task.method,
        task.osr_bci,
        format_args!("{error}"),
    );
}

pub(super) fn entered_loop(code: CodeRef) {
    OSR_ENTRIES.fetch_add(1, Relaxed);
    log(
        "loop entry",
        code.method,
        code.osr_bci,
        format_args!("into {} code", code.tier.pipeline()),
    );
}

pub(super) fn count_deoptimization() {
    DEOPTIMIZATIONS.fetch_add(1, Relaxed);
}

pub(super) fn deoptimized(code: CodeRef, at: Activation, reason: Arguments) {
    let tier = code.tier.pipeline();
    if at.method == code.method {
        log(
            "deoptimized",
            at.method,
            Some(at.bci),
            format_args!("{reason}, in {tier} code"),
        );
    } else {
        log(
            "deoptimized",
            at.method,
            Some(at.bci),
            format_args!("{reason}, in {tier} code of {}", code.method),
        );
    }
}

pub(super) fn invalidated(code: CodeRef, reason: Arguments) {
    INVALIDATIONS.fetch_add(1, Relaxed);
    log("invalidated", code.method, code.osr_bci, reason);
}

pub(super) fn freed(code: CodeRef) {
    FREED_BYTES.fetch_add(code.size.into(), Relaxed);
}

pub(super) fn name_for_perf(start: u32, size: usize, name: Arguments) {
    static MAP: LazyLock<Option<File>> = LazyLock::new(|| {
        // `perf` looks nowhere else. A new file cannot be a link that someone planted.
        let path = format!("/tmp/perf-{}.map", std::process::id());
        _ = std::fs::remove_file(&path);
        let warn =
            |cause: &io::Error| _ = writeln!(io::stderr(), "jitra: cannot write {path}: {cause}");
        File::create_new(&path).inspect_err(warn).ok()
    });
    if options().perf_map
        && let Some(mut map) = MAP.as_ref()
    {
        let name = name.to_string().replace(char::is_control, "?");
        _ = map.write_all(format!("{start:x} {size:x} {name}\n").as_bytes());
    }
}

pub fn add_statistics(statistics: &mut serde_json::Value) {
    let pipelines = PIPELINES.lock();
    statistics["compiled_methods"] = json!(
        pipelines
            .values()
            .map(|totals| totals.methods)
            .sum::<usize>()
    );
    statistics["bailouts"] = json!(BAILOUTS.load(Relaxed));
    statistics["osr_entries"] = json!(OSR_ENTRIES.load(Relaxed));
    statistics["deoptimizations"] = json!(DEOPTIMIZATIONS.load(Relaxed));
    statistics["invalidations"] = json!(INVALIDATIONS.load(Relaxed));
    statistics["freed_code_bytes"] = json!(FREED_BYTES.load(Relaxed));
    statistics["pipelines"] = json!({});
    for (name, totals) in pipelines.iter() {
        statistics["pipelines"][name] = json!({
            "methods": totals.methods,
            "bytecode_bytes": totals.bytecode_bytes,
            "code_bytes": totals.code_bytes,
            "table_bytes": totals.table_bytes,
            "cpu_seconds": totals.time.as_secs_f64(),
        });
    }
}
