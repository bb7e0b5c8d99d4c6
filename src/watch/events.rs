//! Receives `tracing` events: the decisions of passes, and what the VM does with compiled code.

use super::sink::{Paint, Sink};
use crate::cli::LogFormat;
use crate::report::Event;
use anyhow::{Context as _, Result};
use jitra_opt::{DECISIONS, MethodPattern};
use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;
use tracing::field::{Field, Visit};
use tracing_subscriber::filter::{EnvFilter, dynamic_filter_fn, filter_fn};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

const JIT: &str = "jitra::jit";
/// How many sites the list of deoptimizations has.
const WORST_SITES: usize = 10;

thread_local! {
    /// The decisions of this thread's compilation, if it is being recorded.
    static CAPTURED: RefCell<Option<Vec<Event>>> = const { RefCell::new(None) };
}

/// Starts or stops collecting this thread's decisions.
pub fn capture_decisions(is_on: bool) {
    CAPTURED.set(is_on.then(Vec::new));
}

pub fn take_decisions() -> Vec<Event> {
    CAPTURED.with_borrow_mut(|captured| captured.as_mut().map(std::mem::take).unwrap_or_default())
}

/// The filter in `JITRA_LOG`, if it is set.
pub fn filter_from_environment() -> Result<Option<EnvFilter>> {
    let filter = std::env::var("JITRA_LOG").ok();
    filter
        .map(|filter| filter.parse().context("JITRA_LOG"))
        .transpose()
}

/// Subscribes to what is wanted. Events that nobody wants then cost one load each.
pub fn subscribe(decisions: bool, jit: Option<Arc<JitLog>>) -> Result<()> {
    let is_captured = || CAPTURED.with_borrow(Option::is_some);
    let decisions = decisions.then(|| {
        let wanted =
            dynamic_filter_fn(move |about, _| about.target() == DECISIONS && is_captured());
        OnEvent(|event| {
            CAPTURED.with_borrow_mut(|captured| captured.get_or_insert_default().push(event))
        })
        .with_filter(wanted)
    });
    let jit = jit.map(|log| {
        OnEvent(move |event| log.add(event)).with_filter(filter_fn(|about| about.target() == JIT))
    });
    let plain = filter_from_environment()?.map(|filter| {
        tracing_subscriber::fmt::layer()
            .with_writer(std::io::stderr)
            .with_filter(filter)
    });
    if decisions.is_some() || jit.is_some() || plain.is_some() {
        let subscriber = tracing_subscriber::registry()
            .with(decisions)
            .with(jit)
            .with(plain);
        tracing::subscriber::set_global_default(subscriber)?;
    }
    Ok(())
}

struct OnEvent<F>(F);

impl<S: tracing::Subscriber, F: Fn(Event) + 'static> Layer<S> for OnEvent<F> {
    fn on_event(&self, event: &tracing::Event, _: Context<S>) {
        let mut fields = Event::default();
        event.record(&mut fields);
        (self.0)(fields);
    }
}

impl Visit for Event {
    fn record_u64(&mut self, field: &Field, value: u64) {
        match field.name() {
            "bci" => self.bci = Some(value),
            "line" => self.line = Some(value),
            _ => {}
        }
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        match field.name() {
            "kind" => self.kind = value.into(),
            "method" => self.method = value.into(),
            "message" => self.message = value.into(),
            _ => {}
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn std::fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

/// The log of `--log jit`: a timed line for each event.
pub struct JitLog {
    sink: Arc<Sink>,
    /// The methods to log, or all if there are none.
    patterns: Vec<MethodPattern>,
    start: Instant,
    deoptimizations: Mutex<HashMap<String, u32>>,
}

impl JitLog {
    pub fn new(sink: Arc<Sink>, patterns: Vec<MethodPattern>) -> JitLog {
        JitLog {
            sink,
            patterns,
            start: Instant::now(),
            deoptimizations: Mutex::default(),
        }
    }

    fn add(&self, event: Event) {
        let (path, descriptor) = event.method.split_at(event.method.rfind('(').unwrap_or(0));
        let (class, name) = path.rsplit_once('.').unwrap_or_default();
        let mut patterns = self.patterns.iter();
        if patterns.len() > 0
            && !patterns.any(|pattern| pattern.matches_name(class, name, descriptor))
        {
            return;
        }
        let milliseconds = self.start.elapsed().as_secs_f64() * 1e3;
        if self.sink.format == LogFormat::Json {
            let mut record = serde_json::json!(event);
            record["milliseconds"] = milliseconds.into();
            return self.sink.write(&format!("{record}\n"));
        }
        let site = format!("{}{}: {}", event.method, event.place(), event.message);
        let paint = matches!(&*event.kind, "deoptimized" | "bailout").then_some(Paint::Removed);
        let line = format!("{milliseconds:9.1} ms  {:<12}{site}", event.kind);
        self.sink.write(&self.sink.line(paint, &line));
        if event.kind == "deoptimized" {
            let mut sites = self
                .deoptimizations
                .lock()
                .unwrap_or_else(PoisonError::into_inner);
            *sites.entry(site).or_default() += 1;
        }
    }

    /// Lists the sites that deoptimized most.
    pub fn finish(&self) {
        let sites = self
            .deoptimizations
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let mut sites: Vec<_> = sites.iter().collect();
        if sites.is_empty() {
            return;
        }
        sites.sort_by_key(|&(site, count)| (std::cmp::Reverse(count), site));
        let mut text = self
            .sink
            .line(Some(Paint::Heading), "The sites that deoptimized most:");
        for (site, count) in sites.into_iter().take(WORST_SITES) {
            text += &self.sink.line(None, &format!("{count:9}  {site}"));
        }
        self.sink.write(&text);
    }
}
