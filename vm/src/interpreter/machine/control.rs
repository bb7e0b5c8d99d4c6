//! Calls and returns, and the counts that steer the compiler.

use std::sync::atomic::Ordering::Relaxed;

use jitra_bytecode::InvokeKind;

use super::{Machine, Reference};
use crate::interpreter::calls::{self, Entered};
use crate::interpreter::linking::{self, Callee};
use crate::interpreter::registers::Registers;
use crate::interpreter::upcalls;
use crate::link;
use crate::metadata::profile::{UNTYPED, bump};
use crate::metadata::{CallSite, ClassRef, MethodRef, Use};
use crate::object::Object;
use crate::runtime::faults;
use crate::thread::{Frame, Thread};
use crate::throw::Result;

impl Machine<'_> {
    /// The class of the reference `depth` slots down, which the profile notes.
    #[inline(always)]
    pub(super) fn record_type(&self, depth: usize) -> Option<ClassRef> {
        let class = self.registers.peek::<Reference>(depth).map(Object::class);
        if let Some(profile) = self.registers.profile() {
            profile.record_type(self.registers.bci(), class);
        }
        class
    }

    /// Counts in one of the current instruction's cells.
    #[inline(always)]
    pub fn count(&self, cell: usize) {
        if let Some(profile) = self.registers.profile() {
            bump(&profile.cells(self.registers.bci())[cell]);
        }
    }

    /// Polls and counts at the head of a loop. Gives the method's result if compiled code took over.
    #[inline(always)]
    pub fn count_back_edge(&mut self) -> Result<Option<u64>> {
        let counters = self.registers.method().counters.get();
        let is_hot = bump(&counters.back_edges) > counters.back_edge_limit.load(Relaxed);
        if !is_hot && self.thread.poll.load(Relaxed) == 0 {
            return Ok(None);
        }
        self.registers.save();
        let result = pause_at_loop(self.thread, is_hot)?;
        // Deoptimization may have changed the frame, and pushed others.
        self.registers = Registers::load(Frame::latest(self.thread));
        Ok(result)
    }

    #[inline(always)]
    pub fn invoke(&mut self, kind: InvokeKind, usage: Use) -> Result<()> {
        let (user, index) = (self.registers.method(), self.registers.index());
        let mut method = match user.resolved.method(index, usage) {
            Some(method) => method,
            None => {
                self.registers.save();
                match linking::callee(self.thread, user, index, kind, usage)? {
                    Callee::Method(method) => method,
                    Callee::Site(site) => {
                        return self.call_site(site.get(), kind != InvokeKind::Static);
                    }
                }
            }
        };
        if kind == InvokeKind::Static {
            self.count(UNTYPED);
        } else if kind == InvokeKind::Special {
            self.count(UNTYPED);
            self.object_at(method.argument_slots.into())?;
        } else {
            let Some(receiver) = self.record_type(method.argument_slots.into()) else {
                return Err(self.fail(faults::null_pointer()));
            };
            method = link::select(receiver, method).map_err(|throw| self.fail(throw))?;
        }
        self.call(method)
    }

    #[inline(always)]
    pub fn invoke_dynamic(&mut self) -> Result<()> {
        let (user, bci) = (self.registers.method(), self.registers.bci() as u32);
        self.registers.save();
        let site = linking::dynamic_site(self.thread, user, bci, self.registers.index())?;
        self.call_site(site.get(), false)
    }

    #[inline(always)]
    fn call_site(&mut self, site: &CallSite, has_receiver: bool) -> Result<()> {
        self.count(UNTYPED);
        if has_receiver {
            self.object_at(
                usize::from(site.adapter.argument_slots) - usize::from(site.appendix.is_some()),
            )?;
        }
        if let Some(appendix) = site.appendix {
            self.registers.push(appendix.slot().load());
        }
        self.call(site.adapter)
    }

    #[inline(always)]
    fn call(&mut self, method: MethodRef) -> Result<()> {
        let arguments = self.registers.start_call(method);
        if let Some(frame) = calls::try_enter(self.thread, method, arguments) {
            self.registers = Registers::load(frame);
            return Ok(());
        }
        match calls::enter(self.thread, method, arguments, false)? {
            Entered::Frame => self.registers = Registers::load(Frame::latest(self.thread)),
            Entered::Returned(result) => self.registers.finish_call(result, method.result_slots),
        }
        Ok(())
    }

    /// Pops the current frame. Says whether it was an entry frame; if not, its caller goes on.
    #[inline(always)]
    pub fn return_to_caller(&mut self, result: u64) -> Result<bool> {
        let frame = self.registers.frame;
        calls::leave(self.thread, frame)
            .map_err(|throw| calls::fail_to_leave(self.thread, frame, throw))?;
        let Some(caller) = frame.previous().filter(|_| !frame.is_entry()) else {
            return Ok(true);
        };
        let slots = frame.method().result_slots;
        self.registers = Registers::load(caller);
        self.registers.finish_call(result, slots);
        Ok(false)
    }
}

#[cold]
fn pause_at_loop(thread: &Thread, is_hot: bool) -> Result<Option<u64>> {
    thread.safepoint();
    if is_hot {
        thread.scope(|| upcalls::loop_is_hot(thread, Frame::latest(thread)))
    } else {
        Ok(None)
    }
}
