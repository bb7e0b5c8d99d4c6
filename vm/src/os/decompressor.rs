//! Reads the resources that `jlink --compress` has packed, through the JDK's own `libjimage`.

use std::ffi::{CString, c_char};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::SharedLibrary;

type Open = unsafe extern "C" fn(path: *const c_char, error: *mut i32) -> usize;
type Read = unsafe extern "C" fn(image: usize, location: i64, buffer: *mut u8, size: i64) -> i64;

/// The JDK whose image is open in this process.
static HOME: OnceLock<PathBuf> = OnceLock::new();

/// Opens nothing until it is asked for a resource, since few images are compressed.
pub(crate) struct Decompressor {
    home: PathBuf,
    reader: OnceLock<Option<(usize, Read)>>,
}

impl Decompressor {
    pub(crate) fn new(home: &Path) -> Self {
        HOME.get_or_init(|| home.to_owned());
        Self {
            home: home.to_owned(),
            reader: OnceLock::new(),
        }
    }

    /// The resource whose attributes are at `location`, and whose full size they give as `size`.
    pub(crate) fn read(&self, location: u32, size: usize) -> Option<Vec<u8>> {
        let (image, read) = (*self.reader.get_or_init(|| self.open()))?;
        let mut bytes = vec![0; size];
        // SAFETY: the image is open, and the buffer has the resource's size.
        unsafe { read(image, location.into(), bytes.as_mut_ptr(), size as i64) };
        Some(bytes)
    }

    fn open(&self) -> Option<(usize, Read)> {
        let library = SharedLibrary::of_jdk(&self.home, "jimage").ok()?;
        let (open, read) = (
            library.symbol(b"JIMAGE_Open")?,
            library.symbol(b"JIMAGE_GetResource")?,
        );
        let path = CString::new(self.home.join("lib/modules").into_os_string().into_vec()).ok()?;
        // SAFETY: these are the two functions' signatures.
        unsafe {
            let image = std::mem::transmute::<usize, Open>(open)(path.as_ptr(), &mut 0);
            (image != 0).then(|| (image, std::mem::transmute::<usize, Read>(read)))
        }
    }
}

/// How `libjimage` finds its inflater.
#[unsafe(no_mangle)]
extern "C" fn JVM_LoadZipLibrary() -> usize {
    let library = HOME
        .get()
        .and_then(|home| SharedLibrary::of_jdk(home, "zip").ok());
    library.map_or(0, |library| library.0)
}
