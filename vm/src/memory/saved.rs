//! The few statics that belong to the regions, and so are saved and restored with them.
//!
//! The linker gathers them in one section. Each is a cell that holds a number or an address within
//! the regions, and an image fits only the executable that made it, so copying bytes is enough.

use std::sync::atomic::AtomicU8;

/// Declares statics that start as zero, and that an image restores.
macro_rules! saved {
    ($($(#[$attribute:meta])* static $name:ident: $type:ty;)*) => {$(
        $(#[$attribute])*
        #[allow(unsafe_code)]
        #[unsafe(link_section = "jitra_saved")]
        static $name: $type = $crate::memory::zeroed();
    )*};
}
pub(crate) use saved;

pub const fn zeroed<T: super::arena::Cell>() -> T {
    // SAFETY: that is what `Cell` promises.
    unsafe { std::mem::zeroed() }
}

/// The bytes of all such statics.
pub fn saved_statics() -> &'static [AtomicU8] {
    unsafe extern "C" {
        static __start_jitra_saved: AtomicU8;
        static __stop_jitra_saved: AtomicU8;
    }
    let (start, stop) = (
        &raw const __start_jitra_saved,
        &raw const __stop_jitra_saved,
    );
    // SAFETY: the linker puts these two symbols around the section, which holds only atomics.
    unsafe { std::slice::from_raw_parts(start, stop as usize - start as usize) }
}
