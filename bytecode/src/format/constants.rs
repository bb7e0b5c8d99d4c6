//! The checks of the constant pool that `cafebabe` does not make.

use super::{Screened, ensure};
use crate::descriptor::is_field_descriptor;
use crate::version::{JAVA_7, JAVA_11};
use crate::{ClassFile, Constant, MethodDescriptor, Result, Text, handle};

pub(super) fn check(class: &ClassFile, copy: &mut Screened) -> Result<()> {
    let pool = &class.pool;
    for index in (1..pool.count()).filter(|&index| pool.tag(index) != 0) {
        let is_legal = match pool.get(index)? {
            Constant::Utf8(text) => {
                screen_text(text, text.0.contains(&b';'), copy);
                let is_plain = text.0.is_ascii() && !text.0.contains(&0);
                is_plain || Text::encode(text.units()) == text.0
            }
            Constant::Class(text) => pool
                .utf8(text)
                .map(|name| screen_text(name, true, copy))
                .is_ok(),
            Constant::String(text) => pool.utf8(text).is_ok(),
            Constant::NameAndType { .. } => is_legal_signature(pool.name_and_type(index)?),
            Constant::Method { .. } => pool.member(index)?.name != "<clinit>",
            Constant::Field { .. } | Constant::InterfaceMethod { .. } => pool.member(index).is_ok(),
            Constant::MethodHandle { kind, member } => {
                let (name, descriptor) = pool.signature(member)?;
                let constructs = name == "<init>" && descriptor.0.starts_with(b"(");
                class.major_version >= JAVA_7 && constructs == (kind == handle::NEW_INSTANCE)
            }
            Constant::MethodType(text) => class.major_version >= JAVA_7 && pool.utf8(text).is_ok(),
            Constant::InvokeDynamic { .. } => {
                class.major_version >= JAVA_7 && pool.signature(index).is_ok()
            }
            Constant::Dynamic { .. } => {
                class.major_version >= JAVA_11 && pool.signature(index).is_ok()
            }
            Constant::Module(_) | Constant::Package(_) => false,
            Constant::Int(_) | Constant::Float(_) | Constant::Long(_) | Constant::Double(_) => true,
        };
        ensure(is_legal, || {
            format!("Illegal constant at index {index} of the constant pool")
        })?;
    }
    Ok(())
}

/// `cafebabe` refuses a surrogate on its own, and angle brackets in the names of classes.
/// Surrogates become private characters, and the brackets braces.
fn screen_text(text: Text, may_name_class: bool, copy: &mut Screened) {
    let start = copy.offset_of(text.0);
    for byte in &mut copy.bytes[start..][..text.0.len()] {
        *byte = match *byte {
            0xed => 0xee,
            b'<' if may_name_class => b'{',
            b'>' if may_name_class => b'}',
            other => other,
        };
    }
}

fn is_legal_signature((name, descriptor): (Text, Text)) -> bool {
    let Ok(method) = MethodDescriptor::parse(descriptor) else {
        return is_field_descriptor(descriptor) && has_legal_class_name(descriptor);
    };
    let is_well_named = match name.0 {
        b"<init>" | b"<clinit>" => method.result == "V",
        name => !name.iter().any(|byte| b"<>".contains(byte)),
    };
    is_well_named
        && method
            .parameters()
            .chain([method.result])
            .all(has_legal_class_name)
}

/// `cafebabe` looks into a descriptor only if a member reference uses it.
fn has_legal_class_name(field_type: Text) -> bool {
    let Some(start) = field_type.0.iter().position(|&byte| byte == b'L') else {
        return true;
    };
    let name = &field_type.0[start + 1..field_type.0.len() - 1];
    let is_legal = |part: &[u8]| !part.is_empty() && !part.iter().any(|byte| b".[".contains(byte));
    name.split(|&byte| byte == b'/').all(is_legal)
}
