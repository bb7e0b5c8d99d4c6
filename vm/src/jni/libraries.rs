//! Native libraries, and finding a method's function in them.

use std::ffi::{CStr, CString, c_void};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::sync::OnceLock;

use jitra_bytecode::Text;

use crate::error::Error;
use crate::heap::strings;
use crate::metadata::{Method, MethodRef};
use crate::runtime::exceptions::UNSATISFIED_LINK;
use crate::runtime::{Result, faults, known};
use crate::thread::Thread;

/// The handle of `libjava`, which no Java code loads.
static JAVA_LIBRARY: OnceLock<usize> = OnceLock::new();

/// The library's handle, or the dynamic linker's complaint.
pub(super) fn open(path: &[u8]) -> std::result::Result<usize, String> {
    let path = CString::new(path).map_err(|cause| cause.to_string())?;
    // SAFETY: loading a library is what the caller asked for; `dlerror` has text after a failure.
    unsafe {
        match libc::dlopen(path.as_ptr(), libc::RTLD_LAZY) as usize {
            0 => Err(CStr::from_ptr(libc::dlerror())
                .to_string_lossy()
                .into_owned()),
            handle => Ok(handle),
        }
    }
}

/// The address of a symbol, or zero.
pub(super) fn symbol(library: usize, name: &[u8]) -> usize {
    let Ok(name) = CString::new(name) else {
        return 0;
    };
    // SAFETY: the handle came from `open`.
    unsafe { libc::dlsym(library as *mut c_void, name.as_ptr()) as usize }
}

pub fn open_java_library(home: &Path) -> std::result::Result<(), Error> {
    let handle =
        open(&home.join("lib/libjava.so").into_os_string().into_vec()).map_err(Error::Library)?;
    JAVA_LIBRARY.get_or_init(|| handle);
    Ok(())
}

pub fn java_library_symbol(name: &str) -> Option<usize> {
    Some(symbol(*JAVA_LIBRARY.get()?, name.as_bytes())).filter(|&address| address != 0)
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
        .map(|name| symbol(library, name.as_bytes()))
        .find(|&address| address != 0)
}

/// Looks in the libraries of the method's loader.
pub fn find_function(thread: &Thread, method: MethodRef) -> Result<usize> {
    if let Some(address) = find_in_java_library(&method) {
        return Ok(address);
    }
    let loader = method.class.loader;
    for name in &function_names(&method) {
        let arguments = [
            loader.object.and_then(|root| root.get(thread)).into(),
            strings::new(thread, name)?.into(),
        ];
        if let address @ 1.. = known::FIND_NATIVE.call(thread, &arguments)?.bits() {
            return Ok(address as usize);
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
