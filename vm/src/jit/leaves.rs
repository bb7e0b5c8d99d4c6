//! Functions that compiled code calls directly. They never collect, block or throw.

use super::machine::FIRST_LEAF;
use crate::heap::cards;
use crate::metadata::{MethodRef, Traits};

/// A function that does the work of a method of the JDK.
struct Leaf {
    class: &'static str,
    name: &'static str,
    descriptor: &'static str,
    function: *const (),
    /// Whether its result depends on its arguments alone.
    is_pure: bool,
}

const LEAVES: &[Leaf] = &[];

pub(super) fn addresses() -> impl Iterator<Item = *const ()> {
    LEAVES.iter().map(|leaf| leaf.function)
}

/// The number of the function for `method`, and whether it is pure.
pub(super) fn find(method: MethodRef) -> Option<(u32, bool)> {
    let is_for_method = |leaf: &Leaf| {
        method.name == leaf.name
            && method.class.name == leaf.class
            && method.descriptor == leaf.descriptor
    };
    let index = LEAVES
        .iter()
        .position(is_for_method)
        .filter(|_| method.class.is(Traits::TRUSTED))?;
    Some(((FIRST_LEAF + index) as u32, LEAVES[index].is_pure))
}

pub(super) extern "C" fn float_remainder(dividend: f32, divisor: f32) -> f32 {
    dividend % divisor
}

pub(super) extern "C" fn double_remainder(dividend: f64, divisor: f64) -> f64 {
    dividend % divisor
}

/// # Safety
/// Both ranges must lie within the elements of reference arrays.
pub(super) unsafe extern "C" fn copy_references(to: *mut u8, from: *const u8, bytes: usize) {
    // SAFETY: the caller's promise. `memmove` moves aligned elements whole on x86-64.
    unsafe { to.copy_from(from, bytes) };
    cards::mark_range(to as usize..to as usize + bytes);
}
