//! Which access flags may go together. Older versions were allowed more.

use super::ensure;
use crate::access::*;
use crate::version::{JAVA_5, JAVA_6, JAVA_8, JAVA_9, JAVA_17};
use crate::{ClassFile, Member, Result};

fn has_one_visibility(flags: u16) -> bool {
    (flags & (PUBLIC | PROTECTED | PRIVATE)).count_ones() <= 1
}

/// The flags of a class, or of an entry of `InnerClasses`.
pub(super) fn check_class(flags: u16, version: u16) -> Result<()> {
    let has = |wanted: u16| flags & wanted != 0;
    let is_abstract = has(ABSTRACT) || (has(INTERFACE) && version < JAVA_6);
    let is_legal = match has(INTERFACE) {
        true => is_abstract && (version < JAVA_5 || !has(SUPER | ENUM)),
        false => version < JAVA_5 || !has(ANNOTATION),
    };
    let is_module = has(MODULE) && version >= JAVA_9;
    ensure(
        is_legal && !is_module && !(is_abstract && has(FINAL)),
        || format!("Illegal class modifiers {flags:#x}"),
    )
}

pub(super) fn check_field(class: &ClassFile, field: &Member) -> Result<()> {
    let flags = field.access;
    let is_legal = if class.access & INTERFACE != 0 {
        let is_enum = flags & ENUM != 0 && class.major_version >= JAVA_5;
        flags & (PUBLIC | PRIVATE | PROTECTED | STATIC | FINAL | VOLATILE | TRANSIENT)
            == PUBLIC | STATIC | FINAL
            && !is_enum
    } else {
        has_one_visibility(flags) && flags & (FINAL | VOLATILE) != FINAL | VOLATILE
    };
    ensure(is_legal, || {
        format!("Illegal modifiers {flags:#x} of field {}", field.name)
    })
}

pub(super) fn check_method(class: &ClassFile, method: &Member) -> Result<()> {
    let (flags, version) = (method.access, class.major_version);
    let has = |wanted: u16| flags & wanted != 0;
    let since_5 = |flag: u16| if version >= JAVA_5 { flag } else { 0 };
    let strict = if version < JAVA_17 { STRICT } else { 0 };
    let not_with_abstract = FINAL | NATIVE | PRIVATE | STATIC | since_5(SYNCHRONIZED | strict);
    let is_legal = if method.name == "<clinit>" {
        has(STATIC)
    } else if has(ABSTRACT) && has(not_with_abstract) {
        false
    } else if class.access & INTERFACE == 0 {
        let not_in_constructor =
            STATIC | FINAL | SYNCHRONIZED | NATIVE | ABSTRACT | since_5(BRIDGE);
        has_one_visibility(flags) && !(method.name == "<init>" && has(not_in_constructor))
    } else if version >= JAVA_8 {
        has(PUBLIC) != has(PRIVATE) && !has(NATIVE | PROTECTED | FINAL | SYNCHRONIZED)
    } else {
        has(PUBLIC) && has(ABSTRACT) && !has(since_5(PROTECTED))
    };
    ensure(is_legal, || {
        format!("Illegal modifiers {flags:#x} of method {}", method.name)
    })
}
