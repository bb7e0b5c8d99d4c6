//! Attaching OS threads to the VM, and detaching them.

use std::cell::Cell;
use std::io;
use std::sync::atomic::Ordering;

use parking_lot::{Mutex, RwLock};

use super::safepoint::REGISTRY;
use super::{Shared, Thread, upcalls};
use crate::memory::Mapping;
use crate::object::Handle;
use crate::os::{self, PAGE};
use crate::{known, options};

/// Native stack below the limit, for the runtime, C code and deoptimization.
const NATIVE_RESERVE: usize = 256 << 10;
/// Interpreter stack beyond the limit, for arguments being passed and for deoptimized frames.
const FRAME_RESERVE: usize = 1 << 20;
/// The least and the most that a stack size is taken to mean.
const STACK_SIZES: (usize, usize) = (128 << 10, 1 << 30);
const DEFAULT_STACK_SIZE: usize = 1 << 20;

/// Every thread ever made, from id 1. Java objects hold ids, so that the heap never points here.
static BY_ID: RwLock<Vec<Shared>> = RwLock::new(Vec::new());
static IDLE: Mutex<Vec<Shared>> = Mutex::new(Vec::new());

thread_local! {
    static CURRENT: Cell<Option<&'static Thread>> = const { Cell::new(None) };
}

/// The thread that is calling, if it is attached.
pub fn current() -> Option<&'static Thread> {
    CURRENT.get()
}

/// The thread behind a `java.lang.Thread` that is alive.
pub(super) fn of(java_thread: Handle) -> Option<Shared> {
    let id = java_thread.get::<u64>(&known::THREAD_VM_ID) as usize;
    BY_ID.read().get(id.checked_sub(1)?).copied()
}

/// Registers a safe thread that has no OS thread yet. Zero asks for the default stack size.
pub(crate) fn create(parent: Option<&Thread>, stack_size: usize) -> io::Result<Shared> {
    let stack_size = stack_size_or_default(stack_size);
    let frames = Mapping::new(stack_size + FRAME_RESERVE)?;
    let Shared(thread) = IDLE.lock().pop().unwrap_or_else(|| {
        let mut all = BY_ID.write();
        let id = all.len() as u32 + 1;
        *all.push_mut(Shared(Box::leak(Box::new(Thread {
            id,
            ..Thread::default()
        }))))
    });
    thread.jni_functions.set(upcalls::jni_functions());
    thread.call_limit.store(usize::MAX, Ordering::Relaxed);
    thread.frames_start.set(frames.range().start);
    thread.frames_limit.set(frames.range().start + stack_size);
    thread.frames.replace(Some(frames));
    thread.set_fast_lock_count(0);
    thread
        .lock_limit
        .set(thread.lock_stack[super::LOCK_STACK_SIZE - 1].as_ptr() as usize);
    thread.permit.take();
    thread.become_safe();
    let mut registry = parent.map_or_else(|| REGISTRY.lock(), |parent| parent.lock(&REGISTRY));
    registry.push(Shared(thread));
    Ok(Shared(thread))
}

/// Unregisters a thread that is safe, or never ran.
pub fn retire(thread: &'static Thread) {
    REGISTRY.lock().retain(|other| other.0.id != thread.id);
    thread.tlab_top.set(0);
    thread.tlab_end.set(0);
    thread.object.set(None);
    thread.exception.set(None);
    thread.handles.truncate(0);
    thread.last_monitor.take();
    thread.frames.take();
    IDLE.lock().push(Shared(thread));
}

/// Makes the calling OS thread run as `thread`.
pub fn occupy(thread: &'static Thread) {
    let stack = os::native_stack();
    thread
        .stack_limit
        .set(stack.start + NATIVE_RESERVE.min(stack.len() / 2));
    thread
        .cpu_clock
        .store(os::thread_clock(), Ordering::Relaxed);
    CURRENT.set(Some(thread));
    thread.become_running();
}

fn stack_size_or_default(requested: usize) -> usize {
    let size = if requested == 0 {
        options::current().stack_size.unwrap_or(DEFAULT_STACK_SIZE)
    } else {
        requested
    };
    size.clamp(STACK_SIZES.0, STACK_SIZES.1)
        .next_multiple_of(PAGE)
}

/// A builder for an OS thread whose stack suits Java code. Zero asks for the default size.
pub fn os_thread(stack_size: usize) -> std::thread::Builder {
    // Passing between interpreted and compiled code takes native stack too.
    std::thread::Builder::new().stack_size(2 * stack_size_or_default(stack_size) + NATIVE_RESERVE)
}

/// Lets the calling OS thread use the heap. It is running on return, and has no `java.lang.Thread`.
pub fn attach() -> io::Result<&'static Thread> {
    let Shared(thread) = create(None, 0)?;
    thread.hash_state.set(1);
    occupy(thread);
    Ok(thread)
}

/// Undoes [`attach`] or [`occupy`].
pub fn detach(thread: &'static Thread) {
    CURRENT.set(None);
    thread.become_safe();
    retire(thread);
}
