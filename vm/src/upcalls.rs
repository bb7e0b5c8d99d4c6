//! How a layer calls one above it, which it may not import.
//!
//! Allocating may throw, throwing may load a class, and loading may run Java code. A layer lists
//! such needs in its `upcalls.rs`, and `boot/wiring.rs` says which function meets each.

/// Declares a function for each signature, and `connect`, which supplies their bodies.
macro_rules! upcalls {
    ($($(#[$attribute:meta])* fn $name:ident($($argument:ident: $type:ty),* $(,)?) $(-> $result:ty)?;)*) => {
        pub(crate) struct Upcalls {
            $(pub $name: fn($($type),*) $(-> $result)?,)*
        }

        static CONNECTED: std::sync::OnceLock<Upcalls> = std::sync::OnceLock::new();

        pub(crate) fn connect(upcalls: Upcalls) {
            CONNECTED.get_or_init(|| upcalls);
        }

        $(
            $(#[$attribute])*
            #[inline]
            pub(super) fn $name($($argument: $type),*) $(-> $result)? {
                let upcalls = CONNECTED.get().expect("boot connects the layers first");
                (upcalls.$name)($($argument),*)
            }
        )*
    };
}
