//! Which slots of a frame hold references.
//!
//! A local that will not be read again is still a root, as on HotSpot's interpreter: programs that
//! use weak references count on a variable keeping its object. Deoptimization makes it null.

use std::sync::Arc;

use jitra_bytecode::{Flow, Kind};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::memory::Condemned;
use crate::metadata::MethodRef;
use crate::os::fatal;

/// The positions that collections have met.
static MAPS: Mutex<FxHashMap<(MethodRef, u32), Arc<RootMap>>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

/// The references just before one instruction, by rising slot.
pub(super) struct RootMap {
    pub locals: Vec<u16>,
    pub operands: Vec<u16>,
}

pub(super) fn at(method: MethodRef, bci: u32) -> Arc<RootMap> {
    MAPS.lock()
        .entry((method, bci))
        .or_insert_with(|| Arc::new(compute(method, bci)))
        .clone()
}

fn compute(method: MethodRef, bci: u32) -> RootMap {
    let (code, pool) = (method.code(), &method.class.get().pool);
    let analysis =
        Flow::new(&code, pool).and_then(|flow| Ok((flow.frame_at(&code, pool, bci)?, flow)));
    let (shape, flow) =
        analysis.unwrap_or_else(|error| fatal(format_args!("{method} is damaged: {error}")));
    let arguments = method
        .arguments()
        .filter(|&(_, argument)| argument.kind() == Kind::Reference);
    let mut locals = flow.references_at(arguments.map(|(slot, _)| slot).collect(), bci);
    let live = shape
        .locals
        .into_iter()
        .filter(|&(_, kind)| kind == Kind::Reference);
    locals.extend(live.map(|(slot, _)| usize::from(slot)));
    let operands = (0..)
        .zip(shape.stack)
        .filter(|&(_, kind)| kind == Some(Kind::Reference));
    RootMap {
        locals: locals.ones().map(|slot| slot as u16).collect(),
        operands: operands.map(|(slot, _)| slot).collect(),
    }
}

pub fn forget(dead: &Condemned) {
    MAPS.lock().retain(|&(method, _), _| !dead.holds(method));
}
