//! Compiled frames on the native stack: finding them, reading them, and steering their return.
//!
//! Each frame is reached through the [`Link`] that its callee pushed. These types are used only
//! while their frames are on the stack of the current thread, or of a stopped one.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::ptr::NonNull;

use jitra_bytecode::Kind;
use jitra_codegen::Repr;
use jitra_codegen::stubs::{CONTINUATION, Registers, StubFrame};
use jitra_codegen::tables::{Location, Site};
use jitra_codegen::x64::Reg;
use jitra_codegen::x64::abi::ArgumentPlace;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::cache::{Code, CodeRef};
use super::machine::MACHINE;
use super::passing::result_register;
use super::view::method_of;
use crate::memory::layout::REFERENCE_SHIFT;
use crate::object::{Object, Visitor};
use crate::thread::stack::{self, Activation, Anchor, Segment, Walker};
use crate::thread::{Thread, Value};

/// The return addresses that the `invalidated` stub has replaced, by their links.
static DIVERTED: Mutex<FxHashMap<usize, u32>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

/// The saved `rbp` and the return address at the base of a frame.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Link(*mut [u64; 2]);

impl Link {
    fn words<'a>(self) -> &'a mut [u64; 2] {
        // SAFETY: the link is on a stack that only this thread is using, and no caller keeps the
        // reference beyond one access.
        unsafe { &mut *self.0 }
    }

    /// The link of the frame that this one returns to.
    fn outer(self) -> Self {
        Self(self.words()[0] as *mut _)
    }

    /// Where the call would return, had nothing been invalidated.
    #[inline]
    fn return_address(self) -> u32 {
        match self.words()[1] as u32 {
            stub if stub == MACHINE.stubs.invalidated => DIVERTED.lock()[&(self.0 as usize)],
            address => address,
        }
    }

    /// Has the return go to the `invalidated` stub.
    pub fn divert(self) {
        let original = self.return_address();
        DIVERTED.lock().insert(self.0 as usize, original);
        self.words()[1] = MACHINE.stubs.invalidated.into();
    }

    /// Undoes [`Link::divert`], if that was done.
    pub fn restore(self) {
        if self.words()[1] == u64::from(MACHINE.stubs.invalidated) {
            self.words()[1] = self.return_address().into();
            DIVERTED.lock().remove(&(self.0 as usize));
        }
    }

    pub fn return_to(self, address: u32) {
        self.words()[1] = address.into();
    }
}

/// The frame of the stub through which compiled code has called the runtime.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Stub(NonNull<StubFrame>);

impl Stub {
    fn registers<'a>(self) -> &'a mut Registers {
        // SAFETY: as for `Link::words`.
        unsafe { &mut (*self.0.as_ptr()).registers }
    }

    pub fn link(self) -> Link {
        Link(
            self.0
                .as_ptr()
                .wrapping_add(1)
                .cast::<[u64; 2]>()
                .wrapping_sub(1),
        )
    }

    pub fn get(self, register: Reg) -> u64 {
        *self.registers().low(register)
    }

    pub fn set(self, register: Reg, bits: u64) {
        *self.registers().low(register) = bits;
    }

    /// An argument of the call that the stub stands in for.
    pub fn argument<'a>(self, place: ArgumentPlace) -> &'a mut u64 {
        match place {
            ArgumentPlace::Register(register) => self.registers().low(register),
            // SAFETY: the caller put the method's remaining arguments above the return address.
            ArgumentPlace::Stack(word) => unsafe {
                &mut *self.0.as_ptr().add(1).cast::<u64>().add(word.into())
            },
        }
    }

    /// What a callee has just returned to the stub.
    pub fn result(self, thread: &Thread, kind: Option<Kind>) -> Value {
        let bits = kind.map_or(0, |kind| self.get(result_register(kind)));
        // SAFETY: nothing has moved since the callee returned.
        unsafe { Value::from_slot(thread, kind, bits) }
    }

    /// Has the stub give a method's result, in whichever register the caller expects it.
    pub fn set_result(self, bits: u64) {
        self.set(Reg::RAX, bits);
        self.set(Reg::xmm(0), bits);
    }

    /// Has the stub return through `link`, dropping the frames up to there.
    pub fn return_through(self, link: Link) {
        self.set(Reg::RBP, link.0 as u64);
        self.set(CONTINUATION, MACHINE.stubs.finish.into());
    }
}

/// A compiled frame, stopped at a site.
#[derive(Clone, Copy)]
pub(super) struct CompiledFrame {
    pub code: CodeRef,
    pub site: Site<'static>,
    /// Its callee's link, which returns into it.
    pub entrance: Link,
    /// Only the latest frame of a run has values in registers.
    stub: Stub,
}

impl CompiledFrame {
    /// Its own link, which returns from it.
    pub fn exit(&self) -> Link {
        self.entrance.outer()
    }

    /// The place of a value.
    fn word(&self, location: Location) -> Option<(*mut u64, Repr)> {
        match location {
            Location::Register(register, repr) => Some((self.stub.registers().low(register), repr)),
            Location::Slot(offset, repr) => Some((
                self.exit().0.wrapping_byte_offset(offset as isize).cast(),
                repr,
            )),
            Location::Bits(_) | Location::Cell(_) => None,
        }
    }

    /// A value as an interpreter slot holds it.
    pub fn read(&self, location: Location) -> u64 {
        let decode = |compressed: u32| u64::from(compressed) << REFERENCE_SHIFT;
        // SAFETY: the site's record names only its own frame's slots, and cells of roots.
        unsafe {
            match (location, self.word(location)) {
                (_, Some((word, Repr::Compressed))) => decode(word.read() as u32),
                (_, Some((word, _))) => word.read(),
                (Location::Cell(cell), _) => decode((cell as usize as *const u32).read()),
                (Location::Bits(bits), _) => bits as u64,
                _ => unreachable!("the other locations have words"),
            }
        }
    }

    /// The value at a location that holds a reference.
    pub fn object(&self, location: Location) -> Option<Object> {
        // SAFETY: the collector keeps each reference that a site names up to date.
        unsafe { Object::from_address(self.read(location) as usize) }
    }

    fn visit_roots(&self, visit: &mut Visitor) {
        for root in self.site.roots() {
            let (Some(object), Some((word, repr))) = (self.object(root), self.word(root)) else {
                continue;
            };
            let moved = Some(visit(object));
            let bits = if repr == Repr::Compressed {
                Object::compress(moved).into()
            } else {
                Object::bits(moved)
            };
            // SAFETY: as in `read`.
            unsafe { word.write(bits) };
        }
    }

    /// The bytecode that it is at, and each call around that, innermost first.
    pub fn activations(&self) -> impl Iterator<Item = Activation> + use<> {
        self.site.trace().map(|(method, bci)| Activation {
            method: method_of(method),
            bci,
        })
    }

    pub fn innermost(&self) -> Activation {
        self.activations().next().expect("a trace is never empty")
    }
}

/// The compiled frames below a stub, down to where the interpreter entered them.
#[repr(C)]
pub(super) struct Run {
    anchor: Anchor,
    pub stub: Stub,
    /// The link into the latest frame that is still alive.
    pub top: Cell<Link>,
}

impl Run {
    /// Runs `work` with the run visible to the stack walker.
    #[inline]
    pub fn enter<R>(thread: &Thread, stub: Stub, work: impl FnOnce(&Run) -> R) -> R {
        let anchor = Anchor {
            previous: thread.anchor.get(),
            interpreter_frame: thread.frame.get(),
        };
        let run = Run {
            anchor,
            stub,
            top: Cell::new(stub.link()),
        };
        thread.anchor.set(&raw const run as usize);
        let result = thread.scope(|| work(&run));
        thread.anchor.set(run.anchor.previous);
        result
    }

    pub fn of(anchor: &Anchor) -> &Run {
        // SAFETY: only `enter` makes anchors, each as the first field of a run.
        unsafe { &*std::ptr::from_ref(anchor).cast() }
    }

    #[inline]
    fn frame_at(&self, entrance: Link) -> Option<CompiledFrame> {
        let return_address = entrance.return_address();
        let code = Code::containing(return_address)?;
        Some(CompiledFrame {
            code,
            site: Code::site(code, return_address),
            entrance,
            stub: self.stub,
        })
    }

    pub fn latest(&self) -> Option<CompiledFrame> {
        self.frame_at(self.top.get())
    }

    pub fn frames(&self) -> impl Iterator<Item = CompiledFrame> {
        std::iter::successors(self.latest(), |frame| self.frame_at(frame.exit()))
    }

    /// Forgets the latest frame. The stub will return from it.
    pub fn pop(&self, frame: &CompiledFrame) {
        frame.entrance.restore();
        self.top.set(frame.exit());
        self.stub.return_through(frame.exit());
    }
}

/// The compiled frames of a thread that is stopped.
pub(super) fn of_thread(thread: &Thread) -> impl Iterator<Item = CompiledFrame> {
    let runs = stack::segments(thread).filter_map(|segment| match segment {
        Segment::Compiled(anchor) => Some(Run::of(anchor)),
        _ => None,
    });
    runs.flat_map(Run::frames)
}

pub fn walk_activations(anchor: &Anchor, visit: &mut Walker) -> ControlFlow<()> {
    for frame in Run::of(anchor).frames() {
        for activation in frame.activations() {
            visit(activation)?;
        }
    }
    ControlFlow::Continue(())
}

pub fn visit_roots(anchor: &Anchor, visit: &mut Visitor) {
    Run::of(anchor)
        .frames()
        .for_each(|frame| frame.visit_roots(visit));
}
