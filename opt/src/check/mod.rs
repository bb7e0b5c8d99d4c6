//! The checkers: the verifier of the IR's rules, and the evaluator that compares what a graph does
//! before and after an action.

mod behaviour;
mod evaluate;
mod lanes;
mod signatures;
mod verify;
mod world;

pub use behaviour::Behaviour;
pub use verify::verify;
