//! What each family of instructions does. All of it is inlined into the dispatch loop, so that the
//! machine stays in registers; `length` is always that of the instruction.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use jitra_bytecode::opcode::{ALOAD, DLOAD, DSTORE, IINC, LLOAD, LSTORE};
use jitra_bytecode::{BasicType, InvokeKind, StackOp, access};

use super::calls::{self, Entered};
use super::linking::{self, Callee};
use super::registers::{Operand, Registers};
use super::upcalls;
use crate::metadata::profile::{UNTYPED, bump};
use crate::metadata::{CallSite, ClassRef, FieldRef, MethodRef, Resolved, Use};
use crate::object::{ELEMENTS_OFFSET, Object, size_of_type};
use crate::runtime::{arrays, faults};
use crate::thread::{Frame, Thread};
use crate::throw::{Result, Throw};
use crate::{heap, link};

pub(super) type Reference = Option<Object>;

pub(super) struct Machine<'a> {
    pub thread: &'a Thread,
    pub registers: Registers,
}

/// Locals, the operand stack and arithmetic.
impl Machine<'_> {
    #[inline(always)]
    pub fn fail(&self, throw: Throw) -> Throw {
        self.registers.save();
        throw
    }

    #[inline(always)]
    pub fn constant(&mut self, value: impl Operand, length: isize) {
        self.registers.push(value);
        self.registers.advance(length);
    }

    #[inline(always)]
    pub fn load_constant(&mut self, index: u16, slots: usize, length: isize) -> Result<()> {
        let method = self.registers.method();
        let bits = match method.resolved.get(index) {
            Some(Resolved::Class(class)) => Object::bits(Some(Object::mirror(class))),
            Some(Resolved::Object(root)) => root.slot().load().bits(),
            _ => {
                self.registers.save();
                linking::constant(self.thread, method, index)?
            }
        };
        self.registers.push_slots(bits, slots);
        self.registers.advance(length);
        Ok(())
    }

    #[inline(always)]
    pub fn load(&mut self, local: usize, slots: usize, length: isize) {
        self.registers
            .push_slots(self.registers.local(local), slots);
        self.registers.advance(length);
    }

    #[inline(always)]
    pub fn store(&mut self, local: usize, slots: usize, length: isize) {
        self.registers.discard(slots);
        self.registers.set_local(local, self.registers.peek(0));
        self.registers.advance(length);
    }

    #[inline(always)]
    pub fn increment(&mut self, local: usize, by: i32, length: isize) {
        let value = (self.registers.local(local) as i32).wrapping_add(by);
        self.registers.set_local(local, value.bits());
        self.registers.advance(length);
    }

    #[inline(always)]
    pub fn wide(&mut self) {
        let local = u16::from_be_bytes(self.registers.bytes(2)).into();
        match self.registers.byte(1) {
            IINC => self.increment(local, i16::from_be_bytes(self.registers.bytes(4)).into(), 6),
            LLOAD | DLOAD => self.load(local, 2, 4),
            LSTORE | DSTORE => self.store(local, 2, 4),
            ..=ALOAD => self.load(local, 1, 4),
            _ => self.store(local, 1, 4),
        }
    }

    #[inline(always)]
    pub fn shuffle(&mut self, op: StackOp) {
        let (taken, left) = op.shuffle();
        let mut slots = [0_u64; 4];
        for slot in slots[..taken].iter_mut().rev() {
            *slot = self.registers.pop();
        }
        for &slot in left {
            self.registers.push(slots[slot]);
        }
        self.registers.advance(1);
    }

    #[inline(always)]
    pub fn unary<A: Operand, R: Operand>(&mut self, operation: impl FnOnce(A) -> R) {
        let operand = self.registers.pop();
        self.constant(operation(operand), 1);
    }

    #[inline(always)]
    pub fn binary<A: Operand, B: Operand, R: Operand>(
        &mut self,
        operation: impl FnOnce(A, B) -> R,
    ) {
        let right = self.registers.pop();
        self.unary(|left| operation(left, right));
    }

    #[inline(always)]
    pub fn divide<T: Operand + Default + PartialEq>(
        &mut self,
        operation: impl FnOnce(T, T) -> T,
    ) -> Result<()> {
        if self.registers.peek::<T>(T::SLOTS) == T::default() {
            return Err(self.fail(faults::division_by_zero()));
        }
        self.binary(operation);
        Ok(())
    }

    #[inline(always)]
    pub fn compare<T: Operand + PartialOrd>(&mut self, unordered: i32) {
        self.binary(|left: T, right: T| {
            left.partial_cmp(&right)
                .map_or(unordered, |order| order as i32)
        });
    }
}

/// Objects and arrays.
impl Machine<'_> {
    /// The reference `depth` slots down, which must not be null.
    #[inline(always)]
    pub fn object_at(&self, depth: usize) -> Result<Object> {
        match self.registers.peek(depth) {
            Some(object) => Ok(object),
            None => Err(self.fail(faults::null_pointer())),
        }
    }

    /// The array `depth` slots down, and the offset that the index above it selects.
    #[inline(always)]
    fn element(&self, depth: usize, element: BasicType) -> Result<(Object, usize)> {
        let array = self.object_at(depth)?;
        let index: i32 = self.registers.peek(depth - 1);
        if index as usize >= array.length() {
            return Err(self.fail(faults::index_out_of_bounds(index, array.length())));
        }
        Ok((
            array,
            ELEMENTS_OFFSET + index as usize * size_of_type(element),
        ))
    }

    #[inline(always)]
    pub fn load_element(&mut self, element: BasicType) -> Result<()> {
        let (array, offset) = self.element(2, element)?;
        self.registers.discard(2);
        self.registers
            .push_slots(array.load(offset, element), element.kind().slots());
        self.registers.advance(1);
        Ok(())
    }

    #[inline(always)]
    pub fn store_element(&mut self, element: BasicType) -> Result<()> {
        let slots = element.kind().slots();
        let (array, offset) = self.element(2 + slots, element)?;
        let mut bits: u64 = self.registers.peek(slots);
        let declared = || array.class().element;
        if element == BasicType::Reference
            && let Some(class) = self.record_type(1)
            && !declared().is_some_and(|declared| class.is_subtype_of(declared))
        {
            return Err(self.fail(faults::array_store(class)));
        }
        if element == BasicType::Byte
            && declared().is_some_and(|declared| declared.basic_type == BasicType::Boolean)
        {
            bits &= 1;
        }
        array.store(offset, element, bits);
        self.registers.discard(2 + slots);
        self.registers.advance(1);
        Ok(())
    }

    #[inline(always)]
    fn field(&self, usage: Use) -> Result<FieldRef> {
        let (method, index) = (self.registers.method(), self.registers.index());
        if let Some(field) = method.resolved.field(index, usage) {
            return Ok(field);
        }
        self.registers.save();
        linking::field(self.thread, method, index, usage)
    }

    /// Pops the object that has an instance field, or gives the mirror that has a static one.
    #[inline(always)]
    fn holder(&mut self, field: FieldRef, usage: Use) -> Result<Object> {
        if usage.intersects(Use::GET_STATIC | Use::PUT_STATIC) {
            return Ok(Object::mirror(field.class));
        }
        let object = self.object_at(1)?;
        self.registers.discard(1);
        Ok(object)
    }

    #[inline(always)]
    pub fn get_field(&mut self, usage: Use) -> Result<()> {
        let field = self.field(usage)?;
        let (holder, offset) = (self.holder(field, usage)?, field.offset as usize);
        // Tests for the common types predict better than one shared table of jumps.
        if field.basic_type == BasicType::Reference {
            self.registers.push(holder.slot(offset).load());
        } else if field.basic_type == BasicType::Int {
            self.registers.push(holder.get::<i32>(offset));
        } else {
            self.registers.push_slots(
                holder.load(offset, field.basic_type),
                field.basic_type.kind().slots(),
            );
        }
        self.registers.advance(3);
        Ok(())
    }

    #[inline(always)]
    pub fn put_field(&mut self, usage: Use) -> Result<()> {
        let field = self.field(usage)?;
        self.registers.discard(field.basic_type.kind().slots());
        let bits = self.registers.peek(0);
        self.holder(field, usage)?
            .store(field.offset as usize, field.basic_type, bits);
        // x86-64 orders all accesses as volatile ones must be, except a store before a load.
        if field.has(access::VOLATILE) {
            std::sync::atomic::fence(SeqCst);
        }
        self.registers.advance(3);
        Ok(())
    }

    /// The class that the instruction names.
    #[inline(always)]
    pub fn class(&self) -> Result<ClassRef> {
        let (method, index) = (self.registers.method(), self.registers.index());
        if let Some(class) = method.resolved.class(index) {
            return Ok(class);
        }
        self.registers.save();
        linking::class(self.thread, method, index)
    }

    #[inline(always)]
    pub fn new_instance(&mut self) -> Result<()> {
        let (method, index) = (self.registers.method(), self.registers.index());
        self.registers.save();
        let class = match method.resolved.class(index) {
            Some(class) if class.is_initialized() && class.is_instantiable() => class,
            _ => linking::class_for_new(self.thread, method, index)?,
        };
        self.constant(Some(heap::allocate_instance(self.thread, class)?), 3);
        Ok(())
    }

    #[inline(always)]
    pub fn new_array(&mut self, class: ClassRef, length: isize) -> Result<()> {
        self.registers.save();
        let array = heap::allocate_array(self.thread, class, self.registers.pop())?;
        self.constant(Some(array), length);
        Ok(())
    }

    #[inline(always)]
    pub fn new_multi_array(&mut self) -> Result<()> {
        let (thread, class) = (self.thread, self.class()?);
        self.registers.save();
        let mut lengths = vec![0; self.registers.byte(3).into()];
        for length in lengths.iter_mut().rev() {
            *length = self.registers.pop();
        }
        let array = thread
            .scope(|| arrays::new_multi(thread, class, &lengths).map(|array| array.object()))?;
        self.constant(Some(array), 4);
        Ok(())
    }

    #[inline(always)]
    pub fn check_cast(&mut self) -> Result<()> {
        if let Some(class) = self.record_type(1) {
            let target = self.class()?;
            if !class.is_subtype_of(target) {
                return Err(self.fail(faults::class_cast(self.thread, class, target)));
            }
        }
        self.registers.advance(3);
        Ok(())
    }

    #[inline(always)]
    pub fn instance_of(&mut self) -> Result<()> {
        let is_instance = match self.record_type(1) {
            Some(class) => class.is_subtype_of(self.class()?),
            None => false,
        };
        self.registers.discard(1);
        self.constant(i32::from(is_instance), 3);
        Ok(())
    }
}

/// Calls, and the counts that steer the compiler.
impl Machine<'_> {
    /// The class of the reference `depth` slots down, which the profile notes.
    #[inline(always)]
    fn record_type(&self, depth: usize) -> Option<ClassRef> {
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
