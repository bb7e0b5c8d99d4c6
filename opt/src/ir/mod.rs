//! The intermediate representation: a control-flow graph over temps and vars.
//!
//! A **temp** has one definition, in and out of SSA, and all computation uses temps. An
//! instruction and the temp that it defines share one id. Constants are temps that lie in no block.
//!
//! A **var** is a mutable slot, touched only by `ldvar`, `stvar` and phis. SSA gives vars
//! *versions*. No version is live across another definition of its var, so leaving SSA needs no
//! copies.
//!
//! # What a back end receives
//!
//! Every pipeline ends out of SSA and lowered ([`Form::Lowered`]):
//! - no phis, no unreachable blocks, no critical edges, and no [`Op::Cast`], [`Op::Anchor`] or
//!   [`Op::LoopEntry`];
//! - [`Graph::block_ids`] is a reverse postorder in which each natural loop is contiguous, and
//!   each block has its `frequency` and `loop_depth`;
//! - [`Inst::proof`] means nothing any more.

mod checks;
mod clone;
mod edit;
mod graph;
mod ids;
mod op;
mod state;
mod substitute;
mod types;
mod vector;

pub use checks::{Cond, Fault, Reason, Test};
pub use clone::Copies;
pub use graph::{Arena, BlockData, Edge, Form, Graph, Inst, Phi, SwitchCase, VarData};
pub use ids::{Block, Id, ScopeId, ShapeId, StateId, SwitchId, Table, Temp, Var};
pub use op::{Access, Alias, BinaryOp, Dispatch, Helper, LEAST_CACHED, Op, Reach, UnaryOp};
pub use state::{Frame, Link, Position, Resume, Scope, Shape, State};
pub use substitute::Substitution;
pub use types::{Type, Width};
pub use vector::{Lanes, Series, VectorOp};
