//! The JIT as the VM sees it: what to compile and when, and how to run the result.
//!
//! - `policy` picks the tiers, at the times that `economy` gives. `queue` orders the work,
//!   `compiler` does it on threads of its own, and `view` is the VM as they see it. `assumptions`
//!   holds their bets on the class hierarchy.
//! - `cache` holds the code, `sweep` and `unloading` free it, and `machine` has its stubs and layouts.
//! - `calls` leads into and out of compiled code, and `traps` and `leaves` serve it.
//! - `frames` reads compiled frames for the stack walker, for `unwind` and for `deoptimize`.

mod assumptions;
mod cache;
mod calls;
mod commands;
mod compiler;
mod deoptimize;
mod economy;
mod entries;
mod events;
mod failures;
mod frames;
mod interrupted;
mod leaves;
mod machine;
mod options;
mod passing;
mod policy;
mod queue;
mod saved;
mod stress;
mod sweep;
mod traps;
mod unloading;
mod unwind;
mod view;

pub use assumptions::class_loaded;
pub use cache::used_range as code_range;
pub use cache::{adopt as adopt_code, regions as code_regions, tier_at};
pub use calls::call_compiled;
pub use commands::CompileCommand;
pub use compiler::{is_compiling, stop};
pub use economy::initial_limits;
pub use events::add_statistics;
pub use frames::{visit_roots, walk_activations};
pub use interrupted::Interrupted;
pub use machine::initial_entry;
pub use options::{Director, JitOptions, Job, LoadedMethod, Mode, Output, Run, Thresholds, Tier};
pub use policy::{loop_is_hot, method_is_hot};
pub use saved::{compile_for_image, resume};
pub use unloading::{Pause, Suspended, suspend};

fn options() -> &'static JitOptions {
    &crate::runtime::boot::options().jit
}
