//! The JIT as the VM sees it: what to compile and when, and how to run the result.
//!
//! - `policy` picks the tiers, at the times that `economy` gives. `queue` orders the work,
//!   `compiler` does it on threads of its own, and `view` is the VM as they see it. `assumptions`
//!   holds their bets on the class hierarchy.
//! - `contexts` samples the calls that `full` code still makes, and has that code revised.
//! - `cache` holds the code, `sweep` and `unloading` free it, and `machine` has its stubs and layouts.
//! - `calls` leads into and out of compiled code, and `traps` and `leaves` serve it.
//! - `frames` reads compiled frames for the stack walker, for `unwind` and for `deoptimize`.

mod assumptions;
#[expect(unsafe_code)]
mod cache;
#[expect(unsafe_code)]
mod calls;
mod commands;
mod compiler;
mod contexts;
mod deoptimize;
mod economy;
mod entries;
mod events;
mod failures;
#[expect(unsafe_code)]
mod frames;
mod interrupted;
#[expect(unsafe_code)]
mod leaves;
mod machine;

mod passing;
mod policy;
mod queue;
mod saved;
mod stress;
#[expect(unsafe_code)]
mod sweep;
mod traps;
mod unloading;
mod unwind;
#[expect(unsafe_code)]
mod view;

pub use assumptions::class_loaded;
pub use cache::used_range as code_range;
pub use cache::{adopt as adopt_code, regions as code_regions, tier_at};
pub use calls::call_compiled;

pub use compiler::{is_compiling, stop};

pub use events::add_statistics;
pub use frames::{visit_roots, walk_activations};
pub use interrupted::interrupted_frames;

use crate::options::JitOptions;
pub use policy::{loop_is_hot, method_is_hot};
pub use saved::{compile_for_image, resume};
pub use unloading::suspend;

fn options() -> &'static JitOptions {
    &crate::options::current().jit
}
