//! Has a spare processor take the page faults of memory that eden has grown into.
//!
//! The kernel clears each fresh page, and under a hypervisor must often ask for it first. That costs
//! more than filling the page with objects does.

use std::ops::Range;

use super::spaces::HUGE_PAGE;
use crate::memory::{Advice, advise};
use crate::options;

const STACK_SIZE: usize = 64 << 10;

/// It is only a hint, so a thread that the system refuses is no loss.
pub(super) fn start(fresh: Range<usize>) {
    if fresh.len() < 2 * HUGE_PAGE || options::processors() == 1 {
        return;
    }
    let builder = std::thread::Builder::new().name("jitra pages".into());
    _ = builder.stack_size(STACK_SIZE).spawn(move || {
        // Each call holds a lock that mapping any other memory needs.
        for page in fresh.step_by(HUGE_PAGE) {
            advise(page..page + HUGE_PAGE, Advice::Populate);
        }
    });
}
