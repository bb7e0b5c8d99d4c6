//! The `java.lang.Class` of each class, which also holds its static fields.

use super::{Handle, MIRRORED_OFFSET, Object, RootCell, pinned};
use crate::known::{self, release};
use crate::memory::{Realm, saved};
use crate::metadata::{ClassRef, FieldOffset, Traits};

saved! {
    static BOOT_UNNAMED: RootCell;
}

/// The mirror of a class under construction. `java.lang.Class` is missing only early in boot.
pub fn allocate(
    class_class: Option<ClassRef>,
    mirrored: ClassRef,
    size: usize,
    realm: Option<Realm>,
) -> Object {
    let mirror = pinned::allocate(class_class, size, realm);
    mirror.set(MIRRORED_OFFSET, mirrored.address());
    mirror
}

/// Tells a class's mirror its loader, its module and its modifiers.
pub fn place(class: ClassRef) {
    let loader = class.loader.object.and_then(|root| root.slot().load());
    let module = match (class.package(), loader) {
        (Some(package), _) => package.module.slot().load(),
        (None, Some(loader)) => loader.slot(known::LOADER_UNNAMED_MODULE.offset()).load(),
        (None, None) => BOOT_UNNAMED.object(),
    };
    let mirror = Object::mirror(class);
    mirror.slot(known::CLASS_LOADER.offset()).store(loader);
    mirror.slot(known::CLASS_MODULE.offset()).store(module);
    describe(class);
}

pub fn set_boot_unnamed(module: Handle) {
    BOOT_UNNAMED.set(module);
}

/// Tells a mirror what later releases read from its fields and earlier ones ask the VM.
pub fn describe(class: ClassRef) {
    if release::mirrors_hold_modifiers() {
        let mirror = Object::mirror(class);
        let is_primitive = u8::from(class.is(Traits::PRIMITIVE));
        mirror.set(known::CLASS_MODIFIERS.offset(), class.modifiers());
        mirror.set(known::CLASS_IS_PRIMITIVE.offset(), is_primitive);
    }
}
