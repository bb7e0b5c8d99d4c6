//! The image file: a page with its identity and a table of regions, then the pages of each region.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use crate::memory::{self, CLASS_FILES, COUNTERS, METADATA, PINNED, layout, saved_statics};
use crate::object::cards;
use crate::os::PAGE;
use crate::{heap, jit};

const HEADER_SIZE: usize = 2 * PAGE;
const WORD: usize = size_of::<usize>();
const PIECE: usize = 4 * PAGE;
const REGIONS: usize = 9;

/// The addresses in use. The first five are the old generation and the arenas.
fn regions() -> [Range<usize>; REGIONS] {
    let [pinned, old, ..] = heap::used_ranges();
    let [pinned_starts, old_starts] = [&pinned, &old].map(cards::starts_of);
    let [code, owners] = jit::code_regions();
    [
        old,
        METADATA.used(),
        CLASS_FILES.used(),
        COUNTERS.used(),
        pinned,
        pinned_starts,
        old_starts,
        owners,
        code,
    ]
}

fn pages(region: &Range<usize>) -> Range<usize> {
    region.start..region.end.next_multiple_of(PAGE)
}

/// Only for one of [`regions`], while no thread runs.
fn contents(region: &Range<usize>) -> &'static [u8] {
    // SAFETY: these addresses are mapped, and nothing is changing them.
    unsafe { std::slice::from_raw_parts(region.start as *const u8, region.len()) }
}

/// Whether an image written now would have these bytes in it.
pub(super) fn holds(bytes: &[u8]) -> bool {
    regions().iter().any(|region| {
        contents(region)
            .windows(bytes.len())
            .any(|window| window == bytes)
    })
}

/// The world must be still, and all objects old.
pub(super) fn write(identity: &str, output: &mut File) -> io::Result<()> {
    if !layout::is_as_planned() {
        return Err(io::Error::other("addresses that it needs are taken"));
    }
    let regions = regions();
    let bounds = regions.iter().flat_map(|region| [region.start, region.end]);
    let mut header: Vec<u8> = bounds.flat_map(usize::to_le_bytes).collect();
    header.extend(saved_statics().iter().map(|byte| byte.load(Relaxed)));
    header.extend(identity.as_bytes());
    if header.len() >= HEADER_SIZE {
        return Err(io::Error::other("the JDK's path is too long"));
    }
    header.resize(HEADER_SIZE, 0);
    output.write_all(&header)?;
    for region in &regions {
        // The page cache keeps a large write as one unit, which a fault then maps whole.
        for piece in contents(region).chunks(PIECE) {
            output.write_all(piece)?;
        }
        output.write_all(&[0; PAGE][..pages(region).len() - region.len()])?;
    }
    Ok(())
}

fn read_header(file: &File) -> io::Result<([Range<usize>; REGIONS], Vec<u8>)> {
    let mut header = vec![0; HEADER_SIZE];
    let is_read = file.read_exact_at(&mut header, 0).is_ok();
    let bound = |index: usize| usize::from_le_bytes(header.as_chunks().0[index]);
    let regions = std::array::from_fn(|index| bound(2 * index)..bound(2 * index + 1));
    let size = regions
        .iter()
        .try_fold(HEADER_SIZE, |size, region: &Range<usize>| {
            size.checked_add(region.len().checked_next_multiple_of(PAGE)?)
        });
    if !is_read || size != Some(file.metadata()?.len() as usize) {
        return Err(io::Error::other("it is cut short or damaged"));
    }
    Ok((regions, header.split_off(2 * REGIONS * WORD)))
}

/// Fails unless the file is a whole image.
pub fn check(file: &File) -> io::Result<()> {
    read_header(file).map(drop)
}

/// An image that fits this process.
pub struct Image<'a> {
    file: &'a File,
    regions: [Range<usize>; REGIONS],
    statics: Vec<u8>,
}

impl<'a> Image<'a> {
    /// Checks the file, and changes nothing.
    pub fn open(file: &'a File, java_home: &Path) -> io::Result<Self> {
        let unfit = |reason: &str| Err(io::Error::other(reason));
        let (regions, rest) = read_header(file)?;
        let (statics, identity) = rest.split_at(saved_statics().len());
        if identity.split(|&byte| byte == 0).next() != Some(super::identity(java_home)?.as_bytes())
        {
            return unfit("it was made for another JDK, processor or build of Jitra");
        }
        if !layout::is_as_planned() {
            return unfit("addresses that it needs are taken");
        }
        if regions[0].len() > heap::usage().max / 2 {
            return unfit("the heap is too small for it");
        }
        if let Err(cause) = memory::check_executable(file) {
            return unfit(&format!(
                "its code cannot be run from there, as on a noexec mount: {cause}"
            ));
        }
        Ok(Self {
            file,
            regions,
            statics: statics.to_vec(),
        })
    }

    /// Maps the regions into a VM that has reserved its heap and loaded nothing.
    pub fn map(self) -> io::Result<()> {
        let [old, metadata, files, counters, pinned, .., code] = &self.regions;
        for (arena, region) in [
            (&METADATA, metadata),
            (&CLASS_FILES, files),
            (&COUNTERS, counters),
            (&PINNED, pinned),
        ] {
            assert_eq!(arena.allocate(region.len()), region.start);
        }
        heap::adopt(old.len());
        jit::adopt_code(code.len())?;
        let mut offset = HEADER_SIZE;
        for region in &self.regions {
            // SAFETY: each region has just been reserved, and holds nothing.
            unsafe { memory::overlay(pages(region), self.file, offset, region == code)? };
            offset += pages(region).len();
        }
        saved_statics()
            .iter()
            .zip(self.statics)
            .for_each(|(cell, byte)| cell.store(byte, Relaxed));
        Ok(())
    }
}
