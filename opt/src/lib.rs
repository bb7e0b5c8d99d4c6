//! Jitra's optimizer: the IR, its translation from bytecode, and the passes over it.
//!
//! [`compile`] takes a method of a [`vm::Vm`] through a [`Pipeline`], which a [`Config`] makes from
//! a list of names. Each name is an [`Action`]: one row of the table in [`passes`].

#![forbid(unsafe_code)]

pub mod analysis;
mod arith;
pub mod build;
pub mod check;
pub mod ir;
pub mod offline;
pub mod passes;
mod pipeline;
mod session;
pub mod spelling;
pub mod text;
mod translate;
pub mod vm;

pub use pipeline::{
    Action, ActionOption, CompileError, Compiled, Config, MethodPattern, Needs, Observer,
    PassReport, Pipeline, PipelineError, Request, Rule, compile, optimize, panic_message,
};
pub use session::{DECISIONS, Session};
#[doc(hidden)]
pub use session::{log_decision, logs_decisions};
