//! The compiled frames of a thread that has crashed at any instruction, and so not at a site.

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::cache::{Code, CodeRef, tier_at};
use super::view::method_of;
use crate::os::fault::Fault;
use crate::thread::Thread;
use crate::thread::stack::Activation;

/// How far from the top of the stack to look for the call of a leaf.
const MAX_LEAF_WORDS: usize = 256;

/// By the start of their code, the pipelines that users have put in the place of a tier's own.
static PIPELINES: Mutex<FxHashMap<u32, String>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

pub(super) fn note_pipeline(code: CodeRef, pipeline: &str) {
    if pipeline == code.tier.pipeline() {
        PIPELINES.lock().remove(&code.start);
    } else {
        PIPELINES.lock().insert(code.start, pipeline.to_owned());
    }
}

fn code_at(address: usize) -> Option<CodeRef> {
    tier_at(address).and_then(|_| Code::containing(address as u32 + 1))
}

/// Adds a line for each frame that is later than the thread's anchor, and describes the code
/// of the latest.
pub fn interrupted_frames(
    fault: &Fault,
    thread: &Thread,
    limit: usize,
    lines: &mut Vec<String>,
) -> Option<String> {
    let word = |address: usize| fault.word(address);
    let end = Some(thread.anchor.get())
        .filter(|&anchor| anchor != 0)
        .unwrap_or(usize::MAX);
    // A leaf may keep no frame, so its caller is known only by the address that it returns to.
    let near_top = (fault.top..fault.base.min(end))
        .step_by(8)
        .take(MAX_LEAF_WORDS);
    let mut candidates = [fault.instruction].into_iter().chain(near_top.map(word));
    let mut latest = candidates.find_map(|address| Some((code_at(address)?, address)));
    lines.extend(latest.map(|(code, _)| code.method.to_string()));

    let (mut floor, mut base) = (fault.top, fault.base);
    while (floor..end).contains(&base) && base - floor < 1 << 20 && lines.len() < limit {
        let address = word(base + 8);
        if let Some(code) = code_at(address) {
            latest.get_or_insert((code, address));
            let trace = Code::site(code, address as u32).trace();
            lines.extend(trace.map(|(method, bci)| {
                Activation {
                    method: method_of(method),
                    bci,
                }
                .to_string()
            }));
        }
        (floor, base) = (base + 8, word(base));
    }

    let (code, address) = latest?;
    let own = PIPELINES
        .try_lock()
        .and_then(|names| names.get(&code.start).cloned());
    let pipeline = own.unwrap_or_else(|| code.tier.pipeline().into());
    let entry = code
        .osr_bci
        .map(|bci| format!(", entered at the loop at {bci}"));
    Some(format!(
        "{}+{:#x}, by the pipeline {pipeline}{}",
        code.method,
        address - code.start as usize,
        entry.unwrap_or_default()
    ))
}
