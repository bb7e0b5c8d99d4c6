//! `--stats`: what a run did, and where its processor time went.
//!
//! A timer samples the running thread's phase. Compiled code notes no phase: the sample's address
//! says which tier it is of.

use std::io;
use std::path::Path;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::json;
use strum::{EnumCount, IntoEnumIterator};

use crate::options::Tier;
use crate::os::{self, signals};
use crate::phase::Phase;
use crate::runtime::exit;
use crate::{heap, jit, link};

static SAMPLES: [AtomicU32; Phase::COUNT] = [const { AtomicU32::new(0) }; Phase::COUNT];

/// Has the statistics written as the process ends.
pub(super) fn start(path: &'static Path) {
    signals::start_sampling(sample);
    exit::before_exit(move || {
        let context = |cause| format!("cannot write {}: {cause}", path.display());
        write(path).map_err(context)
    });
}

fn sample(address: usize) {
    let phase = match jit::tier_at(address) {
        Some(Tier::Quick) => Phase::QuickCode,
        Some(Tier::Full) => Phase::FullCode,
        None => Phase::current(),
    };
    SAMPLES[phase as usize].fetch_add(1, Relaxed);
}

fn write(path: &Path) -> io::Result<()> {
    let collector = heap::statistics();
    let mut statistics = json!({
        "seconds": os::uptime().as_secs_f64(),
        "classes_loaded": link::all_classes().count() as u64 + link::unload::unloaded_count(),
        "classes_unloaded": link::unload::unloaded_count(),
        "collections": collector.collections(),
        "longest_pause_seconds": collector.young.longest().max(collector.full.longest()).as_secs_f64(),
        "full_collections": collector.full.count(),
        "collection_seconds": (collector.young.time() + collector.full.time()).as_secs_f64(),
    });
    jit::add_statistics(&mut statistics);
    add_phases(&mut statistics);
    let path = path
        .to_string_lossy()
        .replace("%p", &std::process::id().to_string());
    std::fs::write(path, format!("{statistics:#}\n"))
}

/// Shares the process's time among the phases, as the samples fell.
fn add_phases(statistics: &mut serde_json::Value) {
    let counts = SAMPLES.each_ref().map(|count| count.load(Relaxed));
    let samples: u32 = counts.iter().sum();
    let seconds = os::clock(libc::CLOCK_PROCESS_CPUTIME_ID) as f64 / 1e9;
    statistics["cpu_seconds"] = json!(seconds);
    statistics["samples"] = json!(samples);
    for (phase, count) in Phase::iter().zip(counts) {
        let share = f64::from(count) / f64::from(samples.max(1));
        statistics["phases"][phase.to_string()] = json!((seconds * share * 1e3).round() / 1e3);
    }
}
