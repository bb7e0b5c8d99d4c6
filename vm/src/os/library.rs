//! Shared libraries: the JDK's own, and those that programs load.

use std::ffi::{CStr, CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// A handle from the dynamic linker.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct SharedLibrary(pub usize);

impl SharedLibrary {
    /// The library, or the dynamic linker's complaint.
    pub fn open(path: &[u8]) -> Result<Self, String> {
        let path = CString::new(path).map_err(|cause| cause.to_string())?;
        // SAFETY: loading a library is what the caller asked for; `dlerror` has text after a failure.
        unsafe {
            match libc::dlopen(path.as_ptr(), libc::RTLD_LAZY) as usize {
                0 => Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into()),
                handle => Ok(Self(handle)),
            }
        }
    }

    /// One of a JDK's libraries, named as `System.loadLibrary` would.
    pub fn of_jdk(home: &Path, name: &str) -> Result<Self, String> {
        Self::open(
            home.join(format!("lib/lib{name}.so"))
                .as_os_str()
                .as_bytes(),
        )
    }

    pub fn symbol(self, name: &[u8]) -> Option<usize> {
        let name = CString::new(name).ok()?;
        // SAFETY: the handle came from `open`.
        let address = unsafe { libc::dlsym(self.0 as *mut c_void, name.as_ptr()) };
        (!address.is_null()).then_some(address as usize)
    }
}
