//! Threads that use the heap: their state, handles, stacks, safepoints and locks.

mod event;
#[expect(unsafe_code)]
mod frame;
mod handles;
pub mod monitor;
pub mod registry;
mod root_maps;
mod safepoint;
#[expect(unsafe_code)]
mod shared;
#[expect(unsafe_code)]
pub mod stack;
pub(crate) mod upcalls;
#[expect(unsafe_code)]
mod value;
pub mod waiting;

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, AtomicUsize};

use crate::known::{self, release};
use crate::memory::Mapping;
use crate::metadata::{ClassRef, FieldOffset, LoaderRef};
use crate::object::{Handle, LocalHandles, Object, Visitor};
use crate::throw::Result;

pub use event::Event;
pub(crate) use frame::Arguments;
pub use frame::Frame;
pub use root_maps::forget as forget_root_maps;
pub use safepoint::stop_the_world;
pub(crate) use shared::Shared;
pub use value::Value;

const LOCK_STACK_SIZE: usize = 16;

/// A thread that can touch the heap. Compiled code reads the public fields by their offsets.
///
/// Its cells belong to the thread itself, and to whoever has stopped the world. A `Thread` is
/// never freed, only reused, so a late wake-up through a stale pointer is merely spurious.
#[repr(C)]
#[derive(Default)]
pub struct Thread {
    /// The JNI function table. Being first, it makes the thread's address a `JNIEnv *`.
    pub jni_functions: Cell<usize>,
    /// The zeroed memory left for allocation.
    pub tlab_top: Cell<usize>,
    pub tlab_end: Cell<usize>,
    /// All ones when the thread must call [`Thread::safepoint`], and otherwise zero.
    pub poll: AtomicU32,
    /// Whether it is in native code or waiting, where it leaves the heap alone.
    is_safe: AtomicBool,
    /// Java code must not take the native stack below this. A reserve lies beyond.
    pub stack_limit: Cell<usize>,
    /// The exception being thrown.
    pub exception: Cell<Option<Object>>,
    /// The `java.lang.Thread`.
    pub object: Cell<Option<Object>>,
    /// The address of the lock stack's top entry, which is the null sentinel when it is empty.
    pub lock_top: Cell<usize>,
    /// The address of the lock stack's last entry.
    pub lock_limit: Cell<usize>,
    /// How many calls `full` code makes before the next is sampled.
    pub unsampled_calls: Cell<i32>,
    /// The address of the latest [`stack::Anchor`], or zero.
    pub anchor: Cell<usize>,
    /// The stack limit as compiled code reads it. Raising it makes the next call a safepoint.
    pub call_limit: AtomicUsize,
    /// The latest interpreter frame.
    pub frame: Cell<Option<Frame>>,
    /// The interpreter's frames lie from `frames_start` up to `frames_limit`.
    pub frames_start: Cell<usize>,
    pub frames_limit: Cell<usize>,
    pub handles: LocalHandles,
    /// Never zero, and unique among live threads.
    pub id: u32,
    /// How many JNI critical sections it is in. While in one, it never counts as safe.
    pub critical_sections: Cell<u32>,
    /// The count of handles at each open JNI frame.
    pub jni_frames: RefCell<Vec<usize>>,
    /// The classes whose supertypes it is loading, to catch cycles.
    pub defining: RefCell<Vec<(LoaderRef, Vec<u8>)>>,
    /// Whether it is making an `OutOfMemoryError`, which may itself fail.
    pub is_out_of_memory: Cell<bool>,
    /// The kernel's clock of the processor time that it has used.
    pub cpu_clock: AtomicI32,
    /// The object whose monitor it is blocked or waiting on.
    pub(crate) awaited: Cell<Option<Object>>,
    /// How often it has blocked, and how often waited.
    pub(crate) block_counts: Cell<[u32; 2]>,
    is_quiet: Cell<bool>,
    lock_stack: [Cell<Option<Object>>; LOCK_STACK_SIZE],
    last_monitor: RefCell<Option<(Object, Arc<monitor::Monitor>)>>,
    frames: RefCell<Option<Mapping>>,
    pub(crate) hash_state: Cell<u32>,
    /// Ends `LockSupport.park`.
    permit: Event,
    /// Ends `Object.wait` and `Thread.sleep`.
    wake: Event,
}

impl Thread {
    #[inline]
    pub fn handle(&self, object: Object) -> Handle {
        self.handles.push(object)
    }

    /// A handle to the class's `java.lang.Class`.
    pub fn mirror(&self, class: ClassRef) -> Handle {
        self.handle(Object::mirror(class))
    }

    /// Runs `work`, then drops the handles that it made.
    #[inline]
    pub fn scope<R>(&self, work: impl FnOnce() -> R) -> R {
        let count = self.handles.count();
        let result = work();
        self.handles.truncate(count);
        result
    }

    /// Its `java.lang.Thread`. A compiler thread has none.
    pub fn java_thread(&self) -> Option<Handle> {
        self.object.get().map(|object| self.handle(object))
    }

    /// Catches the exception being thrown.
    pub fn take_exception(&self) -> Option<Handle> {
        self.exception
            .take()
            .map(|exception| self.handle(exception))
    }

    /// Each thread draws hashes from its own fixed sequence, so that runs repeat.
    pub fn identity_hash(&self, object: Object) -> i32 {
        let fresh = || {
            let mut state = self.hash_state.get();
            state ^= state << 13;
            state ^= state >> 17;
            state ^= state << 5;
            self.hash_state.set(state);
            state
        };
        object.hash(fresh) as i32
    }

    /// Visits every reference that the thread holds. It must be stopped.
    pub fn visit_roots(&self, visit: &mut Visitor) {
        for cell in [&self.exception, &self.object, &self.awaited]
            .into_iter()
            .chain(self.fast_locks())
        {
            cell.set(cell.get().map(&mut *visit));
        }
        self.handles.visit(visit);
        stack::visit_roots(self, visit);
    }

    /// Runs `work` with Java code and class loading forbidden, so that resolving for the compiler
    /// has no effect that the program could see. Whatever needs either fails, and is not recorded.
    pub fn quietly<T>(&self, work: impl FnOnce() -> Result<T>) -> Option<T> {
        let (was_quiet, exception) = (self.is_quiet.replace(true), self.take_exception());
        let result = work().ok();
        self.is_quiet.set(was_quiet);
        self.exception.set(exception.map(Handle::object));
        result
    }

    /// Whether a recursion must end here with `StackOverflowError`.
    #[inline]
    pub fn is_near_stack_limit(&self) -> bool {
        let marker = 0_u8;
        (&raw const marker as usize) < self.stack_limit.get()
    }

    /// The frame of the native method that is running.
    pub fn native_frame(&self) -> Frame {
        self.frame.get().expect("a native method has a frame")
    }

    pub fn is_quiet(&self) -> bool {
        self.is_quiet.get()
    }

    /// The lock stack's entries, oldest first.
    fn fast_locks(&self) -> &[Cell<Option<Object>>] {
        let count = (self.lock_top.get() - self.lock_stack.as_ptr() as usize) / size_of::<Object>();
        &self.lock_stack[1..=count]
    }

    fn set_fast_lock_count(&self, count: usize) {
        self.lock_top.set(self.lock_stack[count].as_ptr() as usize);
    }
}

/// The object that holds a `java.lang.Thread`'s priority, status, group, stack size and daemon flag.
#[inline]
pub fn thread_fields(java_thread: Object) -> Object {
    if !release::threads_have_holders() {
        return java_thread;
    }
    let holder = java_thread.slot(known::THREAD_HOLDER.offset()).load();
    holder.expect("a thread that an OS thread runs has its fields")
}
