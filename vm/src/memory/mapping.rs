//! Memory from the kernel.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;

use libc::{MAP_ANONYMOUS, MAP_FIXED_NOREPLACE, MAP_NORESERVE, MAP_PRIVATE, PROT_READ, PROT_WRITE};

use crate::os::PAGE;

const ZEROED: i32 = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

fn map(address: usize, size: usize, protection: i32, flags: i32, file: i32) -> io::Result<usize> {
    // SAFETY: no caller passes `MAP_FIXED`, so nothing that is mapped gets replaced.
    let start = unsafe { libc::mmap(address as _, size, protection, flags, file, 0) };
    if start == libc::MAP_FAILED {
        return Err(io::Error::last_os_error());
    }
    Ok(start as usize)
}

/// Maps zeroed memory at exactly these addresses, for the rest of the process.
pub fn map_fixed(range: Range<usize>) -> io::Result<()> {
    let flags = ZEROED | MAP_FIXED_NOREPLACE;
    map(range.start, range.len(), PROT_READ | PROT_WRITE, flags, -1).map(drop)
}

/// Maps a copy of `words` at exactly this address, for the rest of the process.
pub fn map_words(address: usize, words: &[usize]) -> io::Result<()> {
    map_fixed(address..address + size_of_val(words))?;
    // SAFETY: the memory was just mapped, and has room.
    unsafe { (address as *mut usize).copy_from(words.as_ptr(), words.len()) };
    Ok(())
}

/// Whether nothing is mapped in this range.
pub(super) fn is_free(range: Range<usize>) -> bool {
    let flags = ZEROED | MAP_FIXED_NOREPLACE;
    match map(range.start, range.len(), libc::PROT_NONE, flags, -1) {
        Ok(start) => Mapping(start..start + range.len()).range() == range,
        // A limit on address space is looked at only once the range has been found free.
        Err(cause) => cause.raw_os_error() != Some(libc::EEXIST),
    }
}

/// Maps executable memory at exactly these addresses, and returns where the same is writable.
pub fn map_for_code(range: Range<usize>) -> io::Result<usize> {
    let shared = libc::MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE;
    let writable = map(0, range.len(), PROT_READ | PROT_WRITE, shared, -1)?;
    map_fixed(range.clone())?;
    let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
    // SAFETY: an old size of zero makes a second mapping, which replaces only the one just made.
    let failed = unsafe {
        libc::mremap(writable as _, 0, range.len(), flags, range.start) == libc::MAP_FAILED
            || libc::mprotect(range.start as _, range.len(), PROT_READ | libc::PROT_EXEC) != 0
    };
    if failed {
        Err(io::Error::last_os_error())
    } else {
        Ok(writable)
    }
}

/// Maps a whole file for the rest of the process, at `preferred` if that is free.
pub fn map_file(file: &File, preferred: usize) -> io::Result<&'static [u8]> {
    let size = file.metadata()?.len() as usize;
    let start = map(preferred, size, PROT_READ, MAP_PRIVATE, file.as_raw_fd())?;
    // SAFETY: the mapping is readable, `size` long and never removed.
    Ok(unsafe { std::slice::from_raw_parts(start as *const u8, size) })
}

/// Puts a private view of part of a file in the place of memory that is already reserved.
///
/// # Safety
/// Nothing may still need the range's contents.
pub unsafe fn overlay(
    range: Range<usize>,
    file: &File,
    offset: usize,
    is_code: bool,
) -> io::Result<()> {
    let protection = PROT_READ | if is_code { libc::PROT_EXEC } else { PROT_WRITE };
    let (flags, file) = (MAP_PRIVATE | libc::MAP_FIXED, file.as_raw_fd());
    // SAFETY: the caller's promise.
    let start = unsafe {
        libc::mmap(
            range.start as _,
            range.len(),
            protection,
            flags,
            file,
            offset as _,
        )
    };
    if start == libc::MAP_FAILED {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}

/// Fails if code in the file could not run, as on a `noexec` mount.
pub fn check_executable(file: &File) -> io::Result<()> {
    let start = map(
        0,
        PAGE,
        PROT_READ | libc::PROT_EXEC,
        MAP_PRIVATE,
        file.as_raw_fd(),
    )?;
    drop(Mapping(start..start + PAGE));
    Ok(())
}

/// What the kernel may do for memory without changing its contents.
#[derive(Clone, Copy)]
pub enum Advice {
    HugePages = libc::MADV_HUGEPAGE as isize,
    /// Supply the pages now.
    Populate = libc::MADV_POPULATE_WRITE as isize,
}

/// Gives the kernel advice on the whole pages within `range`. Advice may go unheeded.
pub fn advise(range: Range<usize>, advice: Advice) {
    let pages = whole_pages(range);
    // SAFETY: this advice changes no contents.
    unsafe { libc::madvise(pages.start as _, pages.len(), advice as i32) };
}

/// Gives the whole pages within `range` back to the kernel.
///
/// # Safety
/// Unless the mapping is shared, nothing may still need the range's contents.
pub unsafe fn discard(range: Range<usize>) {
    let pages = whole_pages(range);
    // SAFETY: the caller's promise.
    unsafe { libc::madvise(pages.start as _, pages.len(), libc::MADV_DONTNEED) };
}

fn whole_pages(range: Range<usize>) -> Range<usize> {
    range.start.next_multiple_of(PAGE)..range.end & !(PAGE - 1)
}

/// Zeroed words at any address, which cost nothing until touched and go back when dropped.
pub struct Mapping(Range<usize>);

impl Mapping {
    pub fn new(size: usize) -> io::Result<Self> {
        let start = map(0, size, PROT_READ | PROT_WRITE, ZEROED, -1)?;
        Ok(Self(start..start + size))
    }

    /// A copy of `code` that can run, and no longer be written.
    pub fn executable(code: &[u8]) -> io::Result<Self> {
        let mapping = Self::new(code.len())?;
        let start = mapping.0.start as *mut u8;
        // SAFETY: the mapping is new, writable and as long as the code.
        let status = unsafe {
            start.copy_from(code.as_ptr(), code.len());
            libc::mprotect(start.cast(), code.len(), PROT_READ | libc::PROT_EXEC)
        };
        (status == 0)
            .then_some(mapping)
            .ok_or_else(io::Error::last_os_error)
    }

    pub fn range(&self) -> Range<usize> {
        self.0.clone()
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this value owns the mapping.
        unsafe { libc::munmap(self.0.start as _, self.0.len()) };
    }
}
