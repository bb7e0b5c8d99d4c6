//! The code cache: machine code, its description, and the way from an address to both.
//!
//! The cache is mapped twice. Code is written through one mapping and run through the other, and
//! never changes once it is published. Its description and tables lie apart, as they are seldom read.

use std::io;
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use jitra_codegen::MachineCode;
use jitra_codegen::tables::Site;
use jitra_codegen::x64::{CODE_ALIGNMENT, Relocatable};
use parking_lot::Mutex;

use crate::memory::{
    CLASS_FILES, FreeList, Meta, MetaCell, discard, layout, map_fixed, map_for_code,
};
use crate::metadata::MethodRef;
use crate::options::Tier;
use crate::os::{self, PAGE};

const SIZE: usize = 128 << 20;
/// The stubs must fit.
const LEAST_SIZE: usize = 64 << 10;
/// The text is followed by a table with the [`Code`] that each aligned piece of it belongs to.
const OWNERS_SIZE: usize = SIZE / CODE_ALIGNMENT * size_of::<CodeRef>();
static TEXT: LazyLock<Range<usize>> = LazyLock::new(|| {
    let region = layout::free_part(layout::CODE);
    region.start..(region.end - OWNERS_SIZE).min(region.start + SIZE)
});

/// Pages that have been written are unmapped from the writable side this often, or they would count
/// twice in the process's size.
const UNMAP_PERIOD: usize = 128 << 10;
const INT3: u8 = 0xcc;

struct Space {
    /// The address of the writable mapping.
    writable: usize,
    /// The bytes that the image took, and those that have ever been in use.
    saved: usize,
    used: usize,
    /// Offsets in the text.
    free_text: FreeList,
    free_descriptions: FreeList,
}

static SPACE: Mutex<Space> = Mutex::new(Space {
    writable: 0,
    saved: 0,
    used: 0,
    free_text: FreeList::EMPTY,
    free_descriptions: FreeList::EMPTY,
});

/// The cache is mapped twice, so where address space is limited it takes only a small share.
fn capacity() -> usize {
    static CAPACITY: LazyLock<usize> = LazyLock::new(|| {
        os::address_space().map_or(SIZE, |limit| {
            (limit / 32).clamp(SIZE / 16, SIZE) & !(PAGE - 1)
        })
    });
    (*CAPACITY).min(TEXT.len())
}

pub(super) type CodeRef = Meta<Code>;

/// One compilation of a method. Its tables follow it.
pub(super) struct Code {
    pub method: MethodRef,
    pub tier: Tier,
    pub osr_bci: Option<u32>,
    pub start: u32,
    pub size: u32,
    /// Whether it relies on something that is no longer so, and must not run on.
    pub is_broken: AtomicBool,
    /// How often it has lost a bet.
    pub failures: AtomicU32,
    table_bytes: u32,
}

impl Code {
    /// Copies a compiled method into the cache, unless that is full.
    pub fn install(
        method: MethodRef,
        tier: Tier,
        osr_bci: Option<u32>,
        compiled: &MachineCode,
    ) -> Option<CodeRef> {
        let start = place(&compiled.code)?;
        let description = Code {
            method,
            tier,
            osr_bci,
            start,
            size: compiled.code.size() as u32,
            is_broken: AtomicBool::new(false),
            failures: AtomicU32::new(0),
            table_bytes: compiled.tables.len() as u32,
        };
        let (bytes, tables) = (description.described_bytes(), &compiled.tables);
        let reused = SPACE.lock().free_descriptions.take(bytes);
        let address = reused.unwrap_or_else(|| CLASS_FILES.allocate(bytes)) as *mut Code;
        // SAFETY: the memory is unused, aligned, and has room for both.
        let code: CodeRef = unsafe {
            address.write(description);
            address
                .add(1)
                .cast::<u8>()
                .copy_from(tables.as_ptr(), tables.len());
            Meta::from_address(address as u32)?
        };
        code.text()
            .step_by(CODE_ALIGNMENT)
            .for_each(|address| owner(address).set(code));
        Some(code)
    }

    fn text(&self) -> Range<usize> {
        let start = self.start as usize;
        start..start + (self.size as usize).next_multiple_of(CODE_ALIGNMENT)
    }

    fn described_bytes(&self) -> usize {
        (size_of::<Code>() + self.table_bytes as usize).next_multiple_of(8)
    }

    pub fn is_from_image(&self) -> bool {
        (self.start as usize) < TEXT.start + SPACE.lock().saved
    }

    /// The compiled method that a call returns into.
    pub fn containing(return_address: u32) -> Option<CodeRef> {
        owner(return_address as usize - 1).get()
    }

    /// The code that calls of a method run.
    pub fn entered_by(method: MethodRef) -> Option<CodeRef> {
        let entry = method
            .has_code
            .load(Ordering::Acquire)
            .then(|| method.entry.load(Ordering::Acquire))?;
        owner(entry as usize).get()
    }

    #[inline]
    pub fn site(code: CodeRef, return_address: u32) -> Site<'static> {
        let start = (code.address() as usize + size_of::<Code>()) as *const u8;
        // SAFETY: `install` put them there, and they stay while a frame is in the code.
        let tables = unsafe { std::slice::from_raw_parts(start, code.table_bytes as usize) };
        Site::find(tables, return_address - code.start).expect("every call is a site")
    }
}

/// # Safety
/// Nothing may run the code again, or read its description.
pub(super) unsafe fn free(code: CodeRef) {
    let (text, description) = (code.text(), code.address() as usize);
    let offsets = text.start - TEXT.start..text.end - TEXT.start;
    text.step_by(CODE_ALIGNMENT)
        .for_each(|address| owner(address).clear());
    let mut space = SPACE.lock();
    // SAFETY: the caller's promise.
    unsafe { ((space.writable + offsets.start) as *mut u8).write_bytes(INT3, offsets.len()) };
    space.free_text.give(offsets);
    space
        .free_descriptions
        .give(description..description + code.described_bytes());
}

fn owner(address: usize) -> &'static MetaCell<Code> {
    assert!(
        TEXT.contains(&address),
        "{address:#x} is not in compiled code"
    );
    let cells = TEXT.end as *const MetaCell<Code>;
    // SAFETY: `open` mapped a zeroed cell for each piece of the text, before there was any code.
    unsafe { &*cells.add((address - TEXT.start) / CODE_ALIGNMENT) }
}

/// The tier of the compiled method at any address. A signal handler may ask.
pub fn tier_at(address: usize) -> Option<Tier> {
    Some(TEXT.contains(&address).then(|| owner(address).get())??.tier)
}

pub(super) fn open() -> io::Result<()> {
    map_fixed(TEXT.end..TEXT.end + OWNERS_SIZE)?;
    SPACE.lock().writable = map_for_code(TEXT.start..TEXT.start + capacity())?;
    Ok(())
}

/// Opens the cache with its first `size` bytes left for an image to fill.
pub fn adopt(size: usize) -> io::Result<()> {
    let mut space = SPACE.lock();
    space.saved = size.next_multiple_of(PAGE);
    space.used = space.saved;
    drop(space);
    open()
}

/// The addresses in use, of the text and of its owners.
pub fn regions() -> [Range<usize>; 2] {
    let text = used_range();
    let owners = TEXT.end..TEXT.end + text.len() / CODE_ALIGNMENT * size_of::<CodeRef>();
    [text, owners]
}

/// Copies code into the cache, unless that is full, and returns its address.
pub(super) fn place(code: &Relocatable) -> Option<u32> {
    let (mut space, size) = (SPACE.lock(), code.size().next_multiple_of(CODE_ALIGNMENT));
    let (writable, used) = (space.writable, space.used);
    let allowed = super::options().code_cache_size.unwrap_or(SIZE);
    let limit = capacity().min(space.saved + allowed.clamp(LEAST_SIZE, SIZE));
    let offset = space.free_text.take(size).unwrap_or(used);
    space.used = Some(used.max(offset + size)).filter(|&end| end <= limit)?;
    let address = (TEXT.start + offset) as u32;
    let bytes = code.placed_at(address);
    // SAFETY: these bytes of the writable mapping were just taken, and nothing runs there yet. The
    // mapping is shared, so unmapping its pages loses nothing.
    unsafe {
        ((writable + offset) as *mut u8).copy_from(bytes.as_ptr(), bytes.len());
        // This thread takes the page fault, and not the one that runs the code.
        (address as usize as *const u8)
            .add(size - 1)
            .read_volatile();
        if used / UNMAP_PERIOD != space.used / UNMAP_PERIOD {
            discard(writable..writable + space.used);
        }
    }
    Some(address)
}

/// The addresses that hold machine code.
pub fn used_range() -> Range<usize> {
    TEXT.start..TEXT.start + SPACE.lock().used
}
