//! The exceptions of failed checks, worded alike for interpreted and compiled code.

use crate::heap::strings;
use crate::known;
use crate::metadata::{ClassRef, LoaderRef};
use crate::thread::Thread;
use crate::throw::{ARITHMETIC, ARRAY_INDEX, ARRAY_STORE, CLASS_CAST, NULL_POINTER, Throw};

/// Its message is worked out from the stack trace, if anyone asks.
#[cold]
pub fn null_pointer() -> Throw {
    NULL_POINTER.bare()
}

#[cold]
pub fn division_by_zero() -> Throw {
    ARITHMETIC.with("/ by zero")
}

#[cold]
pub fn index_out_of_bounds(index: i32, length: usize) -> Throw {
    ARRAY_INDEX.with(format_args!(
        "Index {index} out of bounds for length {length}"
    ))
}

#[cold]
pub fn array_store(value: ClassRef) -> Throw {
    ARRAY_STORE.with(value)
}

#[cold]
pub fn class_cast(thread: &Thread, from: ClassRef, to: ClassRef) -> Throw {
    let places = places(thread, from, to);
    CLASS_CAST.with(format_args!(
        "class {from} cannot be cast to class {to} ({places})"
    ))
}

/// Says which modules and loaders two classes belong to.
pub fn places(thread: &Thread, first: ClassRef, second: ClassRef) -> String {
    let (first_place, second_place) = (place(thread, first), place(thread, second));
    if first_place == second_place {
        format!("{first} and {second} are in {first_place}")
    } else {
        format!("{first} is in {first_place}; {second} is in {second_place}")
    }
}

fn place(thread: &Thread, class: ClassRef) -> String {
    let loader = loader_name(thread, class.loader);
    match class.module_name() {
        Some(module) => format!("module {module} of loader {loader}"),
        None => format!("unnamed module of loader {loader}"),
    }
}

pub fn loader_name(thread: &Thread, loader: LoaderRef) -> String {
    thread.scope(|| {
        let object = loader.object.and_then(|root| root.get(thread));
        let name = object.and_then(|object| object.reference(thread, &known::LOADER_NAME_AND_ID));
        name.map_or_else(|| "'bootstrap'".to_owned(), strings::to_rust)
    })
}

/// A method as error messages spell it, such as `'int a.B.c(long, char[])'`.
pub fn method_name(
    class: Option<ClassRef>,
    name: jitra_bytecode::Text,
    descriptor: jitra_bytecode::Text,
) -> String {
    use jitra_bytecode::{BasicType, MethodDescriptor};
    let holder = class.map(|class| format!("{class}.")).unwrap_or_default();
    let Ok(signature) = MethodDescriptor::parse(descriptor) else {
        return format!("{holder}{name}{descriptor}");
    };
    let parameters: Vec<_> = signature.parameters().map(BasicType::source_name).collect();
    format!(
        "{} {holder}{name}({})",
        BasicType::source_name(signature.result),
        parameters.join(", ")
    )
}
