//! Counts of calls, loops, branches and receiver types.
//!
//! Threads update them without locks, so a count may lose an increment but is never torn.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use jitra_bytecode::{BasicType, Instruction, InvokeKind};

use super::{ClassRef, Method};
use crate::memory::{CLASS_FILES, COUNTERS, Condemned, METADATA, Meta, MetaCell};

/// The cells of a conditional branch.
pub const TAKEN: usize = 0;
pub const NOT_TAKEN: usize = 1;
/// The cells of a type test, a reference array store or a call that selects by its receiver. Two
/// (class, count) pairs follow. Any other call has only the first two.
pub const OBJECTS: usize = 0;
/// Nulls, and calls whose receivers nobody looked at.
pub const UNTYPED: usize = 1;
pub const FIRST_CLASS: usize = 2;
pub const TYPE_SITE_CELLS: usize = 6;

/// What every method counts from its first call.
#[repr(C)]
pub struct Counters {
    pub invocations: AtomicU32,
    pub back_edges: AtomicU32,
    /// The interpreter asks the tiering policy once `invocations` exceeds this.
    pub invocation_limit: AtomicU32,
    pub back_edge_limit: AtomicU32,
    pub profile: MetaCell<Profile>,
    /// A cache for calls to and from compiled code.
    pub argument_kinds: AtomicU32,
}

impl Default for Counters {
    fn default() -> Self {
        let (invocation_limit, back_edge_limit) = crate::options::current().jit.initial_limits();
        Self {
            invocations: AtomicU32::new(0),
            back_edges: AtomicU32::new(0),
            invocation_limit: AtomicU32::new(invocation_limit),
            back_edge_limit: AtomicU32::new(back_edge_limit),
            profile: MetaCell::empty(),
            argument_kinds: AtomicU32::new(0),
        }
    }
}

impl Counters {
    pub fn set_limits(&self, (invocations, back_edges): (u32, u32)) {
        self.invocation_limit.store(invocations, Relaxed);
        self.back_edge_limit.store(back_edges, Relaxed);
    }

    /// Forgets all that has been counted, in the profile too.
    pub fn reset(&self, limits: (u32, u32)) {
        let cells = self
            .profile
            .get()
            .map(|profile| profile.cells)
            .unwrap_or_default();
        cells
            .iter()
            .chain([&self.invocations, &self.back_edges])
            .for_each(|cell| cell.store(0, Relaxed));
        self.set_limits(limits);
    }
}

/// Adds one, and returns the new count.
#[inline]
pub fn bump(cell: &AtomicU32) -> u32 {
    let count = cell.load(Relaxed).wrapping_add(1);
    cell.store(count, Relaxed);
    count
}

/// The cells of a warm method's instructions.
pub struct Profile {
    /// For each offset, where its instruction's cells start, in pairs of cells.
    starts: &'static [u16],
    cells: &'static [AtomicU32],
}

impl Profile {
    /// The method's profile, which this starts if it has none.
    pub fn of(method: &Method) -> Meta<Profile> {
        let cell = &method.counters.profile;
        cell.get()
            .unwrap_or_else(|| cell.fill(METADATA.of(method.class.realm).put(Self::new(method))))
    }

    fn new(method: &Method) -> Self {
        let mut starts = vec![0; method.bytecode().len()];
        let mut pairs = 0;
        for (bci, instruction) in method.code().instructions().flatten() {
            // The sites of a method too dense to number share their cells.
            let start = pairs.min(usize::from(u16::MAX));
            starts[bci as usize] = start as u16;
            pairs = pairs.max(start + cell_count(&instruction).div_ceil(2));
        }
        Self {
            starts: CLASS_FILES.of(method.class.realm).copy(&starts),
            cells: COUNTERS.of(method.class.realm).cells(pairs * 2),
        }
    }

    /// The cells from those of the instruction at `bci` on. A switch has one for each case and
    /// then one for its default.
    #[inline]
    pub fn cells(&self, bci: usize) -> &'static [AtomicU32] {
        &self.cells[usize::from(self.starts[bci]) * 2..]
    }

    /// Whether the method has no branch, call or type test.
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    /// Frees the rows of classes that are being unloaded.
    pub fn forget(&self, method: &Method, dead: &Condemned) {
        // Most profiles need not be decoded.
        if !self
            .cells
            .iter()
            .any(|cell| dead.holds_address(cell.load(Relaxed)))
        {
            return;
        }
        let instructions = method.code().instructions().flatten();
        for (bci, _) in instructions.filter(|(_, instruction)| is_type_site(instruction)) {
            for [seen, count] in self.cells(bci as usize)[FIRST_CLASS..TYPE_SITE_CELLS]
                .as_chunks()
                .0
            {
                if dead.holds_address(seen.load(Relaxed)) {
                    seen.store(0, Relaxed);
                    count.store(0, Relaxed);
                }
            }
        }
    }

    /// Whether the instruction at `bci` is a type site that has seen more than one class.
    pub fn has_several_classes(&self, method: &Method, bci: u32) -> bool {
        let instruction = method.code().decode(bci);
        instruction.is_ok_and(|(instruction, _)| is_type_site(&instruction))
            && self.cells(bci as usize)[FIRST_CLASS + 2].load(Relaxed) != 0
    }

    /// Counts one execution of a type site, with the class of its operand.
    #[inline]
    pub fn record_type(&self, bci: usize, class: Option<ClassRef>) {
        let cells = &self.cells(bci)[..TYPE_SITE_CELLS];
        let Some(class) = class else {
            bump(&cells[UNTYPED]);
            return;
        };
        bump(&cells[OBJECTS]);
        for [seen, count] in cells[FIRST_CLASS..].as_chunks().0 {
            if seen.load(Relaxed) == 0 {
                seen.store(class.address(), Relaxed);
            }
            if seen.load(Relaxed) == class.address() {
                bump(count);
                return;
            }
        }
    }
}

fn is_type_site(instruction: &Instruction) -> bool {
    !matches!(instruction, Instruction::Switch(_)) && cell_count(instruction) == TYPE_SITE_CELLS
}

fn cell_count(instruction: &Instruction) -> usize {
    use Instruction::*;
    match instruction {
        If { .. } | IfZero { .. } => 2,
        Invoke(InvokeKind::Static | InvokeKind::Special | InvokeKind::Dynamic, _) => 2,
        Switch(switch) => switch.case_count() + 1,
        Invoke(..) | CheckCast(_) | InstanceOf(_) | ArrayStore(BasicType::Reference) => {
            TYPE_SITE_CELLS
        }
        _ => 0,
    }
}
