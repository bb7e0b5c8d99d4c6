//! The code cache: machine code, its description, and the way from an address to both.
//!
//! The cache is mapped twice. Code is written through one mapping and run through the other, and
//! never changes once it is published.

use std::io;
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use jitra_codegen::MachineCode;
use jitra_codegen::tables::Site;
use jitra_codegen::x64::{CODE_ALIGNMENT, Relocatable};
use parking_lot::Mutex;

use super::Tier;
use crate::memory::{CLASS_FILES, COUNTERS, Meta, MetaCell, PAGE, layout, map_fixed, map_for_code};
use crate::metadata::MethodRef;
use crate::runtime::machine;

const SIZE: usize = 128 << 20;
const TEXT: Range<usize> = layout::CODE.start..layout::CODE.start + SIZE;
/// For each aligned piece of the text, the [`Code`] that it belongs to.
const OWNERS: Range<usize> = TEXT.end..TEXT.end + SIZE / CODE_ALIGNMENT * size_of::<CodeRef>();

/// The address of the writable mapping, and the bytes in use.
static WRITER: Mutex<(usize, usize)> = Mutex::new((0, 0));

/// The cache is mapped twice, so where address space is limited it takes only a small share.
fn capacity() -> usize {
    static CAPACITY: LazyLock<usize> = LazyLock::new(|| {
        machine::address_space().map_or(SIZE, |limit| {
            (limit / 32).clamp(SIZE / 16, SIZE) & !(PAGE - 1)
        })
    });
    *CAPACITY
}

pub(super) type CodeRef = Meta<Code>;

/// One compilation of a method.
pub(super) struct Code {
    pub method: MethodRef,
    pub tier: Tier,
    pub osr_bci: Option<u32>,
    pub start: u32,
    /// Whether it relies on something that is no longer so, and must not run on.
    pub is_broken: AtomicBool,
    /// How often it has lost a bet.
    pub failures: AtomicU32,
    tables: &'static [u8],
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
        let code = COUNTERS.put(Code {
            method,
            tier,
            osr_bci,
            start,
            is_broken: AtomicBool::new(false),
            failures: AtomicU32::new(0),
            tables: CLASS_FILES.copy(&compiled.tables),
        });
        let addresses = start as usize..start as usize + compiled.code.size();
        addresses
            .step_by(CODE_ALIGNMENT)
            .for_each(|address| owner(address).set(code));
        Some(code)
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

    pub fn site(&self, return_address: u32) -> Site<'static> {
        Site::find(self.tables, return_address - self.start).expect("every call is a site")
    }
}

fn owner(address: usize) -> &'static MetaCell<Code> {
    assert!(
        TEXT.contains(&address),
        "{address:#x} is not in compiled code"
    );
    let cells = OWNERS.start as *const MetaCell<Code>;
    // SAFETY: `open` mapped a zeroed cell for each piece of the text, before there was any code.
    unsafe { &*cells.add((address - TEXT.start) / CODE_ALIGNMENT) }
}

/// The tier of the compiled method at any address. A signal handler may ask.
pub fn tier_at(address: usize) -> Option<Tier> {
    Some(TEXT.contains(&address).then(|| owner(address).get())??.tier)
}

pub(super) fn open() -> io::Result<()> {
    map_fixed(OWNERS)?;
    WRITER.lock().0 = map_for_code(TEXT.start..TEXT.start + capacity())?;
    Ok(())
}

/// Opens the cache with its first `size` bytes left for an image to fill.
pub fn adopt(size: usize) -> io::Result<()> {
    WRITER.lock().1 = size.next_multiple_of(PAGE);
    open()
}

/// The addresses in use, of the text and of its owners.
pub fn regions() -> [Range<usize>; 2] {
    let text = used_range();
    let owners = OWNERS.start..OWNERS.start + text.len() / CODE_ALIGNMENT * size_of::<CodeRef>();
    [text, owners]
}

/// Copies code into the cache, unless that is full, and returns its address.
pub(super) fn place(code: &Relocatable) -> Option<u32> {
    let (writable, used) = &mut *WRITER.lock();
    let offset = *used;
    *used = Some(offset + code.size().next_multiple_of(CODE_ALIGNMENT))
        .filter(|&end| end <= capacity())?;
    let address = (TEXT.start + offset) as u32;
    let bytes = code.placed_at(address);
    // SAFETY: these bytes of the writable mapping were just taken, and nothing runs there yet.
    unsafe { ((*writable + offset) as *mut u8).copy_from(bytes.as_ptr(), bytes.len()) };
    Some(address)
}

/// The addresses that hold machine code.
pub fn used_range() -> Range<usize> {
    TEXT.start..TEXT.start + WRITER.lock().1
}
