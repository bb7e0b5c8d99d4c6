//! Pipelines as data: the actions, the lists that order them, and the driver that runs a list.

mod action;
mod config;
mod driver;
mod error;
mod plan;

pub use action::{Action, ActionOption, Needs};
pub use config::{Config, MethodPattern, Rule};
pub use driver::{Compiled, Observer, PassReport, Request, compile, optimize, panic_message};
pub use error::{CompileError, PipelineError};
pub use plan::Pipeline;
