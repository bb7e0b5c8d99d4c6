//! Which slots of a frame hold live references.

use std::sync::Arc;

use jitra_bytecode::{Flow, Kind};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::error::fatal;
use crate::metadata::MethodRef;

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
    let shape = Flow::new(&code, pool).and_then(|flow| flow.frame_at(&code, pool, bci));
    let shape = shape.unwrap_or_else(|error| fatal(format_args!("{method} is damaged: {error}")));
    let locals = shape
        .locals
        .into_iter()
        .filter(|&(_, kind)| kind == Kind::Reference);
    let operands = (0..)
        .zip(shape.stack)
        .filter(|&(_, kind)| kind == Some(Kind::Reference));
    RootMap {
        locals: locals.map(|(slot, _)| slot).collect(),
        operands: operands.map(|(slot, _)| slot).collect(),
    }
}
