//! The JDK's annotations that speak to the VM.

use std::sync::atomic::{AtomicU8, Ordering};

use jitra_bytecode::{Attributes, Reader};

use super::Class;

/// An annotation that counts only in the JDK's own classes.
#[derive(Clone, Copy, Debug)]
pub enum Hint {
    CallerSensitive,
    Hidden,
    CompiledLambdaForm,
    ForceInline,
    DontInline,
    IntrinsicCandidate,
    Stable,
}

/// By [`Hint`].
const DESCRIPTORS: [&str; 7] = [
    "Ljdk/internal/reflect/CallerSensitive;",
    "Ljdk/internal/vm/annotation/Hidden;",
    "Ljava/lang/invoke/LambdaForm$Compiled;",
    "Ljdk/internal/vm/annotation/ForceInline;",
    "Ljdk/internal/vm/annotation/DontInline;",
    "Ljdk/internal/vm/annotation/IntrinsicCandidate;",
    "Ljdk/internal/vm/annotation/Stable;",
];
const READ: u8 = 1 << DESCRIPTORS.len();

/// A member's hints, read at the first question.
#[derive(Default)]
#[repr(transparent)]
pub struct Hints(AtomicU8);

impl Hints {
    pub(super) fn has(
        &self,
        hint: Hint,
        class: &Class,
        attributes: impl FnOnce() -> Attributes<'static>,
    ) -> bool {
        let mut bits = self.0.load(Ordering::Relaxed);
        if bits == 0 {
            bits = READ;
            if class.loader.is_privileged() {
                let annotations = attributes().get(&class.pool, "RuntimeVisibleAnnotations");
                annotations.and_then(|bytes| read(bytes, class, &mut bits));
            }
            self.0.store(bits, Ordering::Relaxed);
        }
        bits & 1 << hint as u8 != 0
    }
}

/// Stops at an element that is an array or an annotation: none comes before a hint in the JDK.
fn read(annotations: &[u8], class: &Class, bits: &mut u8) -> Option<()> {
    let mut reader = Reader::new(annotations);
    for _ in 0..reader.u16().ok()? {
        let descriptor = class.pool.utf8(reader.u16().ok()?).ok()?;
        if let Some(bit) = DESCRIPTORS.iter().position(|known| descriptor == *known) {
            *bits |= 1 << bit;
        }
        for _ in 0..reader.u16().ok()? {
            let size = match reader.bytes(3).ok()?[2] {
                b'[' | b'@' => return None,
                b'e' => 4,
                _ => 2,
            };
            reader.bytes(size).ok()?;
        }
    }
    Some(())
}
