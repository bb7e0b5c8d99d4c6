//! Finding where an exception goes among compiled frames.

use std::sync::atomic::Ordering::Relaxed;

use jitra_codegen::tables::OnException;
use jitra_opt::ir::Reason;

use super::deoptimize::{Resumption, deoptimize};
use super::failures;
use super::frames::Run;
use crate::thread::Thread;
use crate::throw::Throw;

/// Makes the exception pending, and has the run's stub return to whoever deals with it next: a
/// landing pad, a deoptimization, or the interpreter that entered the run.
pub(super) fn throw(thread: &Thread, run: &Run, throw: Throw) {
    throw.raise(thread);
    while let Some(frame) = run.latest() {
        let is_broken = frame.code.is_broken.load(Relaxed);
        match frame.site.on_exception() {
            OnException::Unwind => run.pop(&frame),
            OnException::Land(offset) if !is_broken => {
                return frame.entrance.return_to(frame.code.start + offset);
            }
            action => {
                if action == OnException::Deoptimize {
                    failures::record(&frame, Reason::Exception);
                }
                if frame.entrance != run.stub.link() {
                    // The frames above go first, or a stack that overflowed would stay full.
                    return frame.entrance.divert();
                }
                frame.entrance.restore();
                let exception = thread.take_exception().expect("it was just raised");
                return deoptimize(thread, run, &frame, Resumption::Throw(exception));
            }
        }
    }
}
