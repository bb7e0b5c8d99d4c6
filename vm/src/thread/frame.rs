//! Interpreter frames.
//!
//! A frame is its locals, a header and its operand stack, in 64-bit slots. A callee's first locals
//! are the arguments that its caller pushed. A [`Frame`] is used only while it is on the stack of
//! the current thread, or of a stopped one.

use std::fmt::Debug;
use std::ptr::NonNull;

use jitra_bytecode::BasicType;

use super::{Thread, root_maps};
use crate::metadata::MethodRef;
use crate::object::{Handle, Object, Visitor};

/// Slots beyond `max_stack`: for an appendix, and for a result that is stored before its size is.
const SPARE_SLOTS: usize = 2;

#[repr(C)]
pub(crate) struct Header {
    pub method: MethodRef,
    is_entry: bool,
    is_replaced: bool,
    /// The current instruction. Null until the first one, and in a native method.
    pub pc: *const u8,
    /// Above the top operand that is a root. While it calls, the arguments are the callee's.
    pub sp: *mut u64,
    pub locals: *mut u64,
    previous: Option<Frame>,
    /// What a synchronized method has locked.
    lock: Option<Object>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Frame(NonNull<Header>);

/// The arguments of a call that is about to be made, at the top of the frame stack. They are not
/// roots until a frame has them.
#[derive(Clone, Copy)]
pub(crate) struct Arguments(pub *mut u64);

impl Arguments {
    /// Copies slots to the free part of the stack.
    pub fn copy(thread: &Thread, slots: &[u64]) -> Self {
        let start = match thread.frame.get() {
            Some(frame) => frame
                .stack()
                .wrapping_add(usize::from(frame.method().max_stack) + SPARE_SLOTS),
            None => thread.frames_start.get() as *mut u64,
        };
        for (index, &slot) in slots.iter().enumerate() {
            // SAFETY: frames end near the limit, and the reserve beyond holds any list of arguments.
            // Being volatile keeps it from becoming a `memcpy`, which is slow on fresh words.
            unsafe { start.add(index).write_volatile(slot) };
        }
        Self(start)
    }

    #[inline]
    pub fn of<'a>(self, method: MethodRef) -> &'a [u64] {
        // SAFETY: the caller has pushed every argument of the method.
        unsafe { std::slice::from_raw_parts(self.0, method.argument_slots.into()) }
    }

    /// The reference in a slot.
    #[inline]
    pub fn object(self, slot: usize) -> Option<Object> {
        // SAFETY: callers name a slot that the descriptor says is a reference.
        unsafe { Object::from_address(self.0.add(slot).read() as usize) }
    }

    /// Whether a frame of `method` fits here.
    #[inline]
    pub fn have_room(self, thread: &Thread, method: MethodRef) -> bool {
        let slots = usize::from(method.max_locals) + usize::from(method.max_stack);
        self.0.wrapping_add(slots) as usize <= thread.frames_limit.get()
    }

    /// Makes these the first locals of a new frame.
    #[inline]
    pub fn into_frame(self, thread: &Thread, method: MethodRef, is_entry: bool) -> Frame {
        // SAFETY: the stack has room, by `have_room` or within its reserve.
        let frame = unsafe {
            let header = self.0.add(method.max_locals.into()).cast::<Header>();
            header.write(Header {
                method,
                is_entry,
                is_replaced: false,
                pc: std::ptr::null(),
                sp: header.add(1).cast(),
                locals: self.0,
                previous: thread.frame.get(),
                lock: None,
            });
            Frame(NonNull::new_unchecked(header))
        };
        thread.frame.set(Some(frame));
        frame
    }
}

impl Frame {
    /// Pushes a frame for deoptimization to fill. It may lie in the stack's reserve.
    pub fn push(thread: &Thread, method: MethodRef, is_entry: bool) -> Self {
        Arguments::copy(thread, &[]).into_frame(thread, method, is_entry)
    }

    #[inline]
    pub(crate) fn latest(thread: &Thread) -> Self {
        thread.frame.get().expect("the interpreter has a frame")
    }

    #[inline]
    pub(crate) fn header<'a>(self) -> &'a mut Header {
        // SAFETY: the frame is on a stack that only this thread is using, and no caller keeps the
        // reference beyond one access.
        unsafe { &mut *self.0.as_ptr() }
    }

    #[inline]
    pub fn method(self) -> MethodRef {
        self.header().method
    }

    #[inline]
    pub fn previous(self) -> Option<Frame> {
        self.header().previous
    }

    /// Whether its caller is not interpreted, so that the interpreter returns with it.
    #[inline]
    pub fn is_entry(self) -> bool {
        self.header().is_entry
    }

    /// Whether compiled loop code is running in its stead. It then has no roots but its lock, is
    /// missing from stack traces, and catches nothing.
    pub fn is_replaced(self) -> bool {
        self.header().is_replaced
    }

    pub fn set_replaced(self, is_replaced: bool) {
        self.header().is_replaced = is_replaced;
    }

    #[inline]
    pub fn lock(self) -> Option<Object> {
        self.header().lock
    }

    /// Has the frame unlock this object when it ends.
    pub fn set_lock(self, object: Option<Object>) {
        self.header().lock = object;
    }

    pub fn bci(self) -> u32 {
        (self.header().pc as usize).saturating_sub(self.method().bytecode_start() as usize) as u32
    }

    #[inline]
    pub(crate) fn stack(self) -> *mut u64 {
        self.0.as_ptr().wrapping_add(1).cast()
    }

    /// The address of local 0. The others follow.
    #[inline]
    pub fn locals(self) -> *mut u64 {
        self.header().locals
    }

    #[inline]
    pub fn local(self, index: usize) -> u64 {
        assert!(index < self.method().max_locals.into());
        // SAFETY: the index was checked.
        unsafe { self.locals().add(index).read() }
    }

    /// The reference in a local that is live.
    #[inline]
    pub fn local_handle(self, index: usize) -> Option<Handle> {
        assert!(index < self.method().max_locals.into());
        // SAFETY: a live reference is a root while the frame is.
        unsafe { Handle::from_word(self.locals().add(index)) }
    }

    pub fn set_local(self, index: usize, bits: u64) {
        assert!(index < self.method().max_locals.into());
        // SAFETY: the index was checked.
        unsafe { self.locals().add(index).write(bits) }
    }

    /// The slots of the operand stack, as last saved.
    pub fn operands<'a>(self) -> &'a [u64] {
        // SAFETY: `sp` lies within the frame's stack.
        unsafe {
            std::slice::from_raw_parts(
                self.stack(),
                self.header().sp.offset_from_unsigned(self.stack()),
            )
        }
    }

    /// Puts the frame at an instruction, with these operands. A frame that is to wait for a callee
    /// is put at the call, with the operands below the arguments.
    pub fn set_position(self, bci: u32, operands: &[u64]) {
        assert!(operands.len() <= usize::from(self.method().max_stack) + SPARE_SLOTS);
        self.header().pc = &raw const self.method().bytecode()[bci as usize];
        self.header().sp = self.stack().wrapping_add(operands.len());
        // SAFETY: the length was checked.
        unsafe { self.stack().copy_from(operands.as_ptr(), operands.len()) }
    }

    pub fn visit_roots(self, visit: &mut Visitor) {
        self.set_lock(self.lock().map(&mut *visit));
        let mut update = |word: *mut u64| {
            // SAFETY: the callers below pass only this frame's slots that hold references.
            let word = unsafe { &mut *word.cast::<Option<Object>>() };
            *word = word.map(&mut *visit);
        };
        if self.is_replaced() {
            return;
        }
        if self.header().pc.is_null() {
            let references = self
                .method()
                .arguments()
                .filter(|&(_, basic_type)| basic_type == BasicType::Reference);
            return references.for_each(|(slot, _)| update(self.locals().wrapping_add(slot)));
        }
        let map = root_maps::at(self.method(), self.bci());
        map.locals
            .iter()
            .for_each(|&slot| update(self.locals().wrapping_add(slot.into())));
        let operands = map
            .operands
            .iter()
            .map(|&slot| self.stack().wrapping_add(slot.into()));
        operands
            .take_while(|&word| word < self.header().sp)
            .for_each(update);
    }
}
