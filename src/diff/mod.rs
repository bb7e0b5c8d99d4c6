//! Differential testing: runs a program in several ways, compares what it does, and traces a
//! difference to a method and a pass. The interpreter is the oracle.

mod bisect;
mod compare;
mod subject;

pub use bisect::{Blame, bisect};
pub use compare::{Difference, Strictness, compare};
pub use subject::{Outcome, Subject, describe_status, read_log};
