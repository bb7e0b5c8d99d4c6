//! Linking and initializing classes, by the procedure of the specification's section 5.5.

use std::sync::atomic::Ordering::Relaxed;

use parking_lot::{Condvar, Mutex};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{constraints, dynamic, verify, vtable};
use crate::heap::strings;
use crate::known;
use crate::memory::Condemned;
use crate::metadata::{ClassRef, Root, State, Traits};
use crate::object::{Handle, Object};
use crate::runtime::{call, exceptions};
use crate::thread::Thread;
use crate::throw::{ERROR, INITIALIZER_ERROR, NO_CLASS_DEF_FOUND, Result, Throw};

/// Guards every change of state, and holds why classes failed. Taken only by safe threads.
static STATES: Mutex<FxHashMap<ClassRef, Root>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
static STATE_CHANGED: Condvar = Condvar::new();

/// Verifies a class and its supertypes, unless that has been done.
pub fn link(thread: &Thread, class: ClassRef) -> Result<()> {
    if class.state() != State::Loaded {
        return Ok(());
    }
    if thread.is_near_stack_limit() {
        return Err(exceptions::stack_overflow(thread));
    }
    for &supertype in class.superclass.iter().chain(class.interfaces) {
        link(thread, supertype)?;
    }
    if !class.is(Traits::TRUSTED) {
        thread.scope(|| verify::verify(thread, class))?;
        for (old, new) in vtable::overrides(class) {
            constraints::require(new.class, old.class, new.name(), new.descriptor())?;
        }
    }
    class.state.fetch_max(State::Linked as u8, Relaxed);
    Ok(())
}

/// Returns once the class is initialized, or is being initialized by this thread.
#[inline]
pub fn initialize(thread: &Thread, class: ClassRef) -> Result<()> {
    if class.is_initialized() || class.initializer.load(Relaxed) == thread.id {
        return Ok(());
    }
    thread.scope(|| initialize_slowly(thread, class))
}

#[cold]
fn initialize_slowly(thread: &Thread, class: ClassRef) -> Result<()> {
    if thread.is_quiet() {
        return Err(INITIALIZER_ERROR.bare());
    }
    link(thread, class)?;
    let (found, failure) = thread.blocking(|| {
        let mut failures = STATES.lock();
        STATE_CHANGED.wait_while(&mut failures, |_| class.state() == State::Initializing);
        let found = class.state();
        if found == State::Linked {
            class.initializer.store(thread.id, Relaxed);
            class.set_state(State::Initializing);
        }
        (found, failures.get(&class).copied())
    });
    match found {
        State::Initialized => return Ok(()),
        State::Failed => {
            let error = NO_CLASS_DEF_FOUND.with(format_args!("Could not initialize class {class}"));
            return Err(match failure.and_then(|cause| cause.get(thread)) {
                Some(cause) => error.caused_by(thread, cause),
                None => error,
            });
        }
        _ => {}
    }
    let error = run_initializers(thread, class)
        .err()
        .map(|throw| throw.catch(thread));
    let summary = error
        .as_ref()
        .and_then(|error| summarize(thread, class, *error.as_ref().ok()?));
    thread.blocking(|| {
        let mut failures = STATES.lock();
        failures.extend(summary.map(|summary| (class, summary)));
        class.initializer.store(0, Relaxed);
        class.set_state(if error.is_some() {
            State::Failed
        } else {
            State::Initialized
        });
        STATE_CHANGED.notify_all();
    });
    match error.transpose()? {
        None => Ok(()),
        Some(error) if ERROR.matches(error) => Err(Throw::object(thread, error)),
        Some(exception) => Err(INITIALIZER_ERROR.wrapping(thread, exception)),
    }
}

fn run_initializers(thread: &Thread, class: ClassRef) -> Result<()> {
    for field in class.fields.iter().filter(|field| field.is_static()) {
        if let Some(index) = field.attributes().index(&class.pool, "ConstantValue") {
            let value = dynamic::constant(thread, class, index)?;
            Object::mirror(class).store(field.offset as usize, field.basic_type, value.bits());
        }
    }
    if !class.is_interface() {
        class
            .superclass
            .map_or(Ok(()), |superclass| initialize(thread, superclass))?;
        initialize_interfaces(thread, class)?;
    }
    match class.declared_method("<clinit>".into(), "()V".into()) {
        Some(initializer) if initializer.is_static() => call(thread, initializer, &[]).map(drop),
        _ => Ok(()),
    }
}

/// Initializes the superinterfaces that have instance methods with bodies, most general first.
fn initialize_interfaces(thread: &Thread, class: ClassRef) -> Result<()> {
    let mut seen = Vec::new();
    let mut pending: Vec<_> = class
        .interfaces
        .iter()
        .rev()
        .map(|&interface| (interface, false))
        .collect();
    while let Some((interface, are_supertypes_done)) = pending.pop() {
        if are_supertypes_done {
            if interface.has_default_methods() {
                initialize(thread, interface)?;
            }
        } else if !seen.contains(&interface) {
            seen.push(interface);
            pending.push((interface, true));
            pending.extend(
                interface
                    .interfaces
                    .iter()
                    .rev()
                    .map(|&supertype| (supertype, false)),
            );
        }
    }
    Ok(())
}

/// The cause that later uses of a failed class report: it tells of the error without holding it.
fn summarize(thread: &Thread, class: ClassRef, error: Handle) -> Option<Root> {
    let name = thread
        .java_thread()?
        .reference(thread, &known::THREAD_NAME)
        .map(strings::to_rust)?;
    let error_text = exceptions::describe(thread, error);
    let summary = INITIALIZER_ERROR.with(format_args!(
        "Exception {error_text} [in thread \"{name}\"]"
    ));
    let summary = summary
        .catch(thread)
        .ok()
        .filter(|&summary| INITIALIZER_ERROR.matches(summary))?;
    summary.set_reference(
        &known::THROWABLE_BACKTRACE,
        error.reference(thread, &known::THROWABLE_BACKTRACE),
    );
    summary.set(
        &known::THROWABLE_DEPTH,
        error.get::<i32>(&known::THROWABLE_DEPTH),
    );
    Some(Root::within(class.realm, summary))
}

pub(super) fn forget(dead: &Condemned) {
    STATES.lock().retain(|&class, _| !dead.holds(class));
}
