//! Checks a range of seeds on every core, and counts what the compiler did with them.

use super::failure::{self, Failure};
use super::generate::generate;
use super::program::ClassFile;
use super::sides::Setup;
use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use serde_json::Value;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

/// Generated programs take milliseconds.
const TIMEOUT: Duration = Duration::from_secs(10);

pub struct Campaign {
    pub seeds: Range<u64>,
    pub jobs: usize,
    pub setup: Setup,
    /// Where failures are saved.
    pub output: PathBuf,
    /// The campaign stops after this many.
    pub max_failures: usize,
}

#[derive(Default)]
pub struct Totals {
    /// The number of bytecode instructions in each program.
    pub sizes: Vec<usize>,
    /// How many programs had their main method compiled by the last tier.
    pub in_full: usize,
    /// How often each kind of event happened.
    pub events: BTreeMap<String, u64>,
    /// For each pass, how often it ran and how often it changed something.
    pub passes: BTreeMap<String, [u64; 2]>,
    pub failures: Vec<Failure>,
}

impl Campaign {
    pub fn run(&self, progress: &ProgressBar) -> Result<Totals> {
        let seeds = Mutex::new(self.seeds.clone());
        let (totals, failures) = (Mutex::new(Totals::default()), AtomicUsize::new(0));
        let tally = || totals.lock().unwrap_or_else(PoisonError::into_inner);
        let next_seed = || {
            seeds
                .lock()
                .ok()?
                .next()
                .filter(|_| failures.load(Ordering::Relaxed) < self.max_failures)
        };
        let job = || -> Result<()> {
            let mut sides = self.setup.sides(&[])?;
            while let Some(seed) = next_seed() {
                let program = generate(seed);
                let classes = program.assemble();
                let found = sides.check(&classes, TIMEOUT)?;
                tally().add(Some(&classes), sides.compiled.take_records());
                progress.inc(1);
                if let Some(found) =
                    found.filter(|_| failures.fetch_add(1, Ordering::Relaxed) < self.max_failures)
                {
                    progress.set_message(format!("shrinking seed {seed}"));
                    let failure =
                        failure::investigate(&self.setup, &self.output, seed, program, found)?;
                    tally().failures.push(failure);
                }
            }
            sides.compiled.stop()?;
            tally().add(None, sides.compiled.take_records());
            Ok(())
        };
        self.setup.check_workers(TIMEOUT)?;
        std::thread::scope(|scope| {
            let start = |_| std::thread::Builder::new().spawn_scoped(scope, job);
            // Those that did start share all the seeds.
            let jobs: Vec<_> = (0..self.jobs).flat_map(start).collect();
            ensure!(!jobs.is_empty(), "cannot start a thread");
            jobs.into_iter().try_for_each(|job| {
                job.join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        })?;
        Ok(std::mem::take(&mut tally()))
    }
}

impl Totals {
    fn add(&mut self, classes: Option<&[ClassFile]>, records: Vec<Value>) {
        self.sizes
            .extend(classes.map(ClassFile::count_instructions));
        let is_full = |record: &Value| {
            let message = record["message"].as_str().unwrap_or_default();
            record["kind"] == "compiled"
                && record["method"] == "fuzz.Main.test(I)J"
                && !message.starts_with("quick")
        };
        self.in_full += usize::from(records.iter().any(is_full));
        for record in records {
            if let Some(kind) = record["kind"].as_str() {
                *self.events.entry(kind.into()).or_default() += 1;
            } else if let Some(pass) = record["pass"].as_str() {
                let counts = self.passes.entry(pass.into()).or_default();
                counts[0] += record["runs"].as_u64().unwrap_or(0);
                counts[1] += record["changes"].as_u64().unwrap_or(0);
            }
        }
    }
}
