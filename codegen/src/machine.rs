//! All that the back end knows of the VM: where things lie, and one trait for what varies.

use jitra_opt::vm::{ClassId, ObjectId};

use crate::x64::Features;

/// The fixed part of every object.
pub(crate) mod object {
    pub const MARK: i32 = 0;
    pub const CLASS: i32 = 4;
    pub const LENGTH: i32 = 8;
    pub const ELEMENTS: i32 = 16;
    pub const ALIGNMENT: i32 = 8;
    /// The bits of the mark that say how it is locked. They are 0 if it is not.
    pub const LOCK_BITS: i64 = 3;
    pub const FAST_LOCKED: i32 = 1;
    /// A compressed reference is an address shifted right by this.
    pub const REFERENCE_SHIFT: u8 = 3;
    pub const CARD_SHIFT: i64 = 9;
}

/// Offsets in the structure that `r15` points to.
#[derive(Clone, Copy, Debug, Default)]
pub struct ThreadLayout {
    /// The bounds of the zeroed memory that the thread allocates from.
    pub tlab_top: i32,
    pub tlab_end: i32,
    /// A u32: all ones when the thread should call the runtime, and otherwise zero.
    pub poll: i32,
    /// A method that would put its frame below this goes to the interpreter instead.
    pub stack_limit: i32,
    pub pending_exception: i32,
    pub current_thread: i32,
    /// The top entry of the lock stack, and the last one that there is room for.
    pub lock_top: i32,
    pub lock_limit: i32,
    /// An i32: how many calls go by before the next is sampled.
    pub unsampled_calls: i32,
}

/// Offsets in a class.
#[derive(Clone, Copy, Debug, Default)]
pub struct ClassLayout {
    /// The class's first superclasses, `Object` first, as u32s.
    pub display: i32,
    pub display_size: i32,
    /// Some of its interfaces, each in a slot of its own, as u32s.
    pub interface_table: i32,
    /// Its own index in displays, or `display_size` if it has none.
    pub depth: i32,
    /// The class of an array's elements.
    pub element: i32,
    /// The u32 address of its `java.lang.Class`.
    pub mirror: i32,
    /// A byte that is `initialized` once the class is.
    pub state: i32,
    pub initialized: u8,
    /// The address of the selector cache: a u32 mask, and from offset 8 pairs of a key and a value.
    pub cache: i32,
    /// The selector under which other classes' caches say whether they are subtypes of this one.
    pub selector: i32,
    pub vtable: i32,
}

/// The addresses of the routines in [`crate::stubs`].
#[derive(Clone, Copy, Debug, Default)]
pub struct StubAddresses {
    pub enter: u32,
    /// Where the method that `enter` calls returns to.
    pub enter_return: u32,
    pub interpret: u32,
    pub dispatch: u32,
    pub trap: u32,
    pub invalidated: u32,
    /// Only returns.
    pub finish: u32,
    pub count_type: u32,
    /// As `trap`, for code that uses whole vector registers.
    pub vector_trap: u32,
    pub(crate) leaves: u32,
}

impl StubAddresses {
    /// An entry for a method that the VM's leaf with this index stands for.
    pub fn leaf(&self, index: usize) -> u32 {
        self.leaves + LEAF_STUB_BYTES * index as u32
    }
}

pub(crate) const LEAF_STUB_BYTES: u32 = 16;

/// The first entries in the table of runtime functions. The VM's own leaves follow them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuntimeFunction {
    /// This and the next three take a thread and a [`StubFrame`](crate::stubs::StubFrame), and
    /// serve the stub of the same name.
    Interpret,
    Dispatch,
    Trap,
    Invalidated,
    /// `fmodf`
    FloatRemainder,
    /// `fmod`
    DoubleRemainder,
    /// `memmove`
    CopyBytes,
    /// As `CopyBytes`, and marks the cards.
    CopyReferences,
}

impl RuntimeFunction {
    /// The number of the VM's leaf with this index.
    pub fn leaf(index: usize) -> u32 {
        (Self::ALL.len() + index) as u32
    }

    pub const ALL: [Self; 8] = [
        Self::Interpret,
        Self::Dispatch,
        Self::Trap,
        Self::Invalidated,
        Self::FloatRemainder,
        Self::DoubleRemainder,
        Self::CopyBytes,
        Self::CopyReferences,
    ];
}

/// What is the same for every compilation in one VM. All addresses are below 2 GiB.
#[derive(Clone, Copy, Debug, Default)]
pub struct Machine {
    pub features: Features,
    pub thread: ThreadLayout,
    pub class: ClassLayout,
    /// Where a method holds the u32 address of its code.
    pub method_entry: i32,
    pub card_table: u32,
    /// The table of 64-bit addresses of runtime functions.
    pub functions: u32,
    pub stubs: StubAddresses,
    /// Profiling code reports when a counter comes to a multiple of this power of two.
    pub tick_period: u32,
    /// A u32 that code under stress counts down, to trap for no other reason when it gets to zero.
    pub countdown: u32,
}

impl Machine {
    pub(crate) fn function_cell(&self, number: u32) -> u32 {
        self.functions + 8 * number
    }
}

/// How to tell whether a class is a subtype of a given one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SubtypeTest {
    /// It has no subtypes.
    Exact,
    /// Its subtypes have it at this index of their displays.
    Display(u32),
    /// Its subtypes say so in their caches, under this selector.
    Cache {
        selector: u32,
        /// For an interface, the slot of the interface table that mostly says yes sooner.
        slot: Option<u32>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectPlace {
    /// The object is at this address for good.
    Pinned(u32),
    /// The cell at this address holds a compressed reference to the object.
    Cell(u32),
}

/// The VM, as the back end sees it during one compilation.
pub trait Host {
    fn machine(&self) -> &Machine;

    /// The bytes that an instance takes, or `None` if only the runtime may make one.
    fn instance_size(&self, class: ClassId) -> Option<u32>;

    fn subtype_test(&self, class: ClassId) -> SubtypeTest;

    fn object_place(&self, object: ObjectId) -> ObjectPlace;
}
