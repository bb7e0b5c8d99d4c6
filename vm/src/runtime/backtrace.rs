//! Stack traces: captured as a `long[]`, and turned into `StackTraceElement`s only on demand.
//!
//! If a class in it may be unloaded, an `Object[]` holds that array and then the mirrors.

use super::arrays;
use crate::heap::{self, strings};
use crate::known;
use crate::metadata::{Body, Shape};
use crate::object::Handle;
use crate::thread::Thread;
use crate::thread::stack::{self, Activation};
use crate::throw::Result;

const MAX_DEPTH: usize = 1024;
/// Set in the first entry if the frame that threw is hidden.
const HIDDEN_TOP: u64 = 1 << 31;
const NATIVE_LINE: i32 = -2;

/// Records the current stack in an exception, without the frames that are constructing it.
pub fn fill(thread: &Thread, exception: Handle) -> Result<()> {
    let class = exception.class();
    let (mut is_constructing, mut kept, mut top_is_hidden) = (true, 0, false);
    let activations = stack::collect(thread, MAX_DEPTH, |Activation { method, .. }| {
        is_constructing &= (method.is_constructor() || method.name() == "fillInStackTrace")
            && class.is_subtype_of(method.class);
        let keep = !is_constructing && !method.is_hidden();
        top_is_hidden |= !is_constructing && !keep && kept == 0;
        kept += usize::from(keep);
        keep
    });

    let mut words: Vec<u64> = activations.iter().map(Activation::to_word).collect();
    if let (Some(top), true) = (words.first_mut(), top_is_hidden) {
        *top |= HIDDEN_TOP;
    }
    let mut parts = mirrors(thread, &activations);
    parts.insert(0, heap::new_primitives(thread, &words)?);
    let backtrace = match parts[..] {
        [words] => words,
        _ => arrays::build(thread, known::OBJECT.loaded(), parts, Ok)?,
    };
    exception.set_reference(&known::THROWABLE_BACKTRACE, backtrace);
    exception.set(&known::THROWABLE_DEPTH, words.len() as i32);
    Ok(())
}

/// Handles that keep the classes of these frames loaded.
fn mirrors(thread: &Thread, activations: &[Activation]) -> Vec<Handle> {
    let classes = activations.iter().map(|activation| activation.method.class);
    let mut classes: Vec<_> = classes.filter(|class| class.realm.is_some()).collect();
    classes.dedup_by_key(|class| class.realm);
    classes
        .into_iter()
        .map(|class| thread.mirror(class))
        .collect()
}

fn words_in(thread: &Thread, backtrace: Handle) -> Vec<u64> {
    match backtrace.class().shape {
        Shape::ReferenceArray => backtrace
            .element(thread, 0)
            .map(Handle::to_vec)
            .unwrap_or_default(),
        _ => backtrace.to_vec(),
    }
}

fn words(thread: &Thread, exception: Handle) -> Vec<u64> {
    let backtrace = exception.reference(thread, &known::THROWABLE_BACKTRACE);
    backtrace
        .map(|backtrace| words_in(thread, backtrace))
        .unwrap_or_default()
}

pub fn activations(thread: &Thread, exception: Handle) -> Vec<Activation> {
    words(thread, exception)
        .into_iter()
        .filter_map(Activation::from_word)
        .collect()
}

/// The frames in what an exception holds as its backtrace.
pub fn unpack_all(thread: &Thread, backtrace: Handle) -> Vec<Activation> {
    words_in(thread, backtrace)
        .into_iter()
        .filter_map(Activation::from_word)
        .collect()
}

/// The instruction that made an exception, unless it is in a hidden frame.
pub fn origin(thread: &Thread, exception: Handle) -> Option<Activation> {
    words(thread, exception)
        .into_iter()
        .next()
        .filter(|top| top & HIDDEN_TOP == 0)
        .and_then(Activation::from_word)
}

/// The frames of a stack that a trace would show. `other` must be the current thread, or stopped.
pub fn visible(thread: &Thread, other: &Thread) -> Vec<Activation> {
    let frames = stack::collect(other, MAX_DEPTH, |activation| {
        !activation.method.is_hidden()
    });
    mirrors(thread, &frames);
    frames
}

/// A `StackTraceElement[]`.
pub fn elements(thread: &Thread, activations: Vec<Activation>) -> Result<Handle> {
    let class = known::TRACE_ELEMENT.initialized(thread)?;
    arrays::build(thread, class, activations, |activation| {
        let element = heap::new_instance(thread, class)?;
        describe(thread, element, activation).map(|()| element)
    })
}

/// Fills a `StackTraceElement`.
pub fn describe(
    thread: &Thread,
    element: Handle,
    Activation { method, bci }: Activation,
) -> Result<()> {
    let mirror = thread.mirror(method.class);
    element.set_reference(&known::ELEMENT_CLASS, mirror);
    element.set_reference(&known::ELEMENT_CLASS_NAME, class_name(thread, mirror)?);
    element.set_reference(
        &known::ELEMENT_METHOD_NAME,
        strings::intern_text(thread, method.name())?,
    );
    if let Some(file) = method.class.source_file() {
        element.set_reference(
            &known::ELEMENT_FILE_NAME,
            strings::intern_text(thread, file)?,
        );
    }
    if let Some(loader) = mirror.reference(thread, &known::CLASS_LOADER) {
        element.set_reference(
            &known::ELEMENT_LOADER_NAME,
            loader.reference(thread, &known::LOADER_NAME),
        );
    }
    if let Some(module) = mirror.reference(thread, &known::CLASS_MODULE) {
        element.set_reference(
            &known::ELEMENT_MODULE_NAME,
            module.reference(thread, &known::MODULE_NAME),
        );
        element.set_reference(
            &known::ELEMENT_MODULE_VERSION,
            module.reference(thread, &known::MODULE_VERSION),
        );
    }
    let line = match method.body {
        Body::Native => NATIVE_LINE,
        _ => method.line(bci).map_or(-1, i32::from),
    };
    element.set(&known::ELEMENT_LINE, line);
    Ok(())
}

/// `Class.getName`, which the mirror keeps.
pub fn class_name(thread: &Thread, mirror: Handle) -> Result<Handle> {
    if let Some(name) = mirror.reference(thread, &known::CLASS_NAME) {
        return Ok(name);
    }
    let name = strings::intern_text(
        thread,
        jitra_bytecode::Text(&mirror.mirrored().encoded_java_name()),
    )?;
    mirror.set_reference(&known::CLASS_NAME, name);
    Ok(name)
}
