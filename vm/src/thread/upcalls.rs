//! What this layer needs of those above it.

use std::ops::ControlFlow;

use super::stack::{Anchor, Walker};
use crate::object::Visitor;

upcalls! {
    /// Visits the activations of a run of compiled frames, latest first.
    fn walk_compiled(anchor: &Anchor, visit: &mut Walker) -> ControlFlow<()>;
    fn visit_compiled_roots(anchor: &Anchor, visit: &mut Visitor);
    /// The address that a `JNIEnv` holds.
    fn jni_functions() -> usize;
}
