//! Native libraries, and finding a method's function in them.

use std::path::Path;
use std::sync::OnceLock;

use jitra_bytecode::Text;

use crate::error::Error;
use crate::metadata::{Method, MethodRef};
use crate::os::SharedLibrary;
use crate::runtime::{faults, library};
use crate::thread::Thread;
use crate::throw::{Result, UNSATISFIED_LINK};

/// The handle of `libjava`, which no Java code loads.
static JAVA_LIBRARY: OnceLock<SharedLibrary> = OnceLock::new();

pub fn open_java_library(home: &Path) -> std::result::Result<(), Error> {
    let library = SharedLibrary::of_jdk(home, "java").map_err(Error::Library)?;
    JAVA_LIBRARY.get_or_init(|| library);
    Ok(())
}

pub fn java_library_symbol(name: &str) -> Option<usize> {
    JAVA_LIBRARY.get()?.symbol(name.as_bytes())
}

/// The short name of a method's function, and then the long one.
fn function_names(method: &Method) -> [String; 2] {
    let short = format!(
        "Java_{}_{}",
        mangle(method.class.name),
        mangle(method.name())
    );
    let long = format!(
        "{short}__{}",
        method
            .signature()
            .parameters()
            .map(mangle)
            .collect::<String>()
    );
    [short, long]
}

pub fn find_in_java_library(method: &Method) -> Option<usize> {
    let library = *JAVA_LIBRARY
        .get()
        .filter(|_| method.class.loader.is_boot())?;
    function_names(method)
        .iter()
        .find_map(|name| library.symbol(name.as_bytes()))
}

/// Looks in the libraries of the method's loader.
pub fn find_function(thread: &Thread, method: MethodRef) -> Result<usize> {
    if let Some(address) = find_in_java_library(&method) {
        return Ok(address);
    }
    for name in &function_names(&method) {
        if let address @ 1.. = library::find_native(thread, method, name)? {
            return Ok(address);
        }
    }
    let name = faults::method_name(Some(method.class), method.name(), method.descriptor());
    Err(UNSATISFIED_LINK.with(format_args!("'{name}'")))
}

fn mangle(name: Text) -> String {
    let mut mangled = String::new();
    for unit in name.units() {
        match u8::try_from(unit).map(char::from) {
            Ok('/') => mangled.push('_'),
            Ok('_') => mangled.push_str("_1"),
            Ok(';') => mangled.push_str("_2"),
            Ok('[') => mangled.push_str("_3"),
            Ok(letter) if letter.is_ascii_alphanumeric() => mangled.push(letter),
            _ => mangled += &format!("_0{unit:04x}"),
        }
    }
    mangled
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_are_mangled_as_the_specification_says() {
        assert_eq!(
            super::mangle("[La/b_c$é;".into()),
            "_3La_b_1c_00024_000e9_2"
        );
    }
}
