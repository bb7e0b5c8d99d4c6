//! The `equals`, `hashCode` and `toString` of a record.

use jitra_bytecode::handle::GET_FIELD;
use jitra_bytecode::opcode::*;
use jitra_bytecode::{BasicType, Constant, Kind, Text};

use super::concatenation::{self, Piece};
use super::forge::{Body, Forge, letter};
use super::{Site, Target};
use crate::link::{access, resolve};
use crate::metadata::{ClassRef, FieldRef};
use crate::runtime::boxes;
use crate::throw::Result;

const OBJECTS: &str = "java/util/Objects";

pub(super) fn link(site: &Site) -> Result<Option<Target>> {
    let (thread, record) = (site.thread, site.owner);
    let [class, names, getters @ ..] = site.arguments else {
        return Ok(None);
    };
    let fields = getters.iter().map(|&getter| own_field(site, getter));
    let (Some(fields), Some(names), Constant::Class(_)) = (
        fields.collect::<Result<Option<Vec<_>>>>()?,
        site.string(*names)?,
        site.constant(*class)?,
    ) else {
        return Ok(None);
    };
    let listed: Vec<_> = fields.iter().map(|field| field.name().0).collect();
    let rest = site.descriptor.0[1..].strip_prefix(&record.descriptor()[..]);
    let is_plain = resolve::class(thread, record, *class)? == record
        && names.0 == listed.join(&b';')
        && fields.len() * 2 <= concatenation::MAX_SLOTS
        && record.name.0.len() + names.0.len() < usize::from(u16::MAX) / 2;
    let write = match (site.name.0, rest.filter(|_| is_plain).unwrap_or_default()) {
        (b"equals", b"Ljava/lang/Object;)Z") => equals,
        (b"hashCode", b")I") => hash_code,
        (b"toString", b")Ljava/lang/String;") if is_plainly_named(site)? => to_string,
        _ => return Ok(None),
    };
    let forge = Forge::new(site, "$$Record");
    let entry = forge.finish(None, site.descriptor, |body| write(body, record, &fields))?;
    Ok(Some((entry, None)))
}

/// The field that a getter reads, if the record itself declares it.
fn own_field(site: &Site, getter: u16) -> Result<Option<FieldRef>> {
    let Constant::MethodHandle {
        kind: GET_FIELD,
        member,
    } = site.constant(getter)?
    else {
        return Ok(None);
    };
    let member = site.owner.pool.member(member)?;
    let is_own = resolve::class(site.thread, site.owner, member.class)? == site.owner;
    let field = crate::link::find_field(site.owner, member.name, member.descriptor);
    Ok(field.filter(|field| is_own && field.class == site.owner && !field.is_static()))
}

fn component(body: &mut Body, slot: u16, field: FieldRef) {
    body.load(Kind::Reference, slot);
    body.get(field);
}

/// Compares the last component first, as the library does.
fn equals(body: &mut Body, record: ClassRef, fields: &[FieldRef]) -> Result<()> {
    let (same, different) = (body.code.label(), body.code.label());
    body.load(Kind::Reference, 0);
    body.load(Kind::Reference, 1);
    body.code.branch(IF_ACMPEQ, same);
    body.load(Kind::Reference, 1);
    body.class(INSTANCEOF, record);
    body.code.branch(IFEQ, different);
    body.load(Kind::Reference, 1);
    body.class(CHECKCAST, record);
    let other = body.keep(Kind::Reference);
    for &field in fields.iter().rev() {
        component(body, 0, field);
        component(body, other, field);
        let differs = match field.basic_type {
            BasicType::Reference => {
                body.call_library(OBJECTS, "equals", "(Ljava/lang/Object;Ljava/lang/Object;)Z")?;
                IFEQ
            }
            real @ (BasicType::Float | BasicType::Double) => {
                let descriptor = format!("({0}{0})I", letter(real));
                body.call_library(boxes::class_of(real).name, "compare", &descriptor)?;
                IFNE
            }
            BasicType::Long => {
                body.code.bytes(&[LCMP]);
                IFNE
            }
            _ => IF_ICMPNE,
        };
        body.code.branch(differs, different);
    }
    for (label, answer) in [(same, 1), (different, 0)] {
        body.code.bind(label);
        body.code.int(answer);
        body.finish_with(Some(Kind::Int));
    }
    Ok(())
}

fn hash_code(body: &mut Body, _: ClassRef, fields: &[FieldRef]) -> Result<()> {
    body.code.int(0);
    for &field in fields {
        body.code.int(31);
        body.code.bytes(&[IMUL]);
        component(body, 0, field);
        match field.basic_type {
            BasicType::Reference => {
                body.call_library(OBJECTS, "hashCode", "(Ljava/lang/Object;)I")?
            }
            BasicType::Int | BasicType::Short | BasicType::Byte | BasicType::Char => {}
            other => {
                let descriptor = format!("({})I", letter(other));
                body.call_library(boxes::class_of(other).name, "hashCode", &descriptor)?;
            }
        }
        body.code.bytes(&[IADD]);
    }
    body.finish_with(Some(Kind::Int));
    Ok(())
}

fn to_string(body: &mut Body, record: ClassRef, fields: &[FieldRef]) -> Result<()> {
    let mut text = [simple_name(record).0, b"["].concat();
    let mut pieces = Vec::new();
    for &field in fields {
        component(body, 0, field);
        let separator = if pieces.is_empty() { "" } else { ", " };
        pieces.push(Piece {
            prefix: [
                &std::mem::take(&mut text),
                separator.as_bytes(),
                field.name().0,
                b"=",
            ]
            .concat(),
            basic_type: field.basic_type,
            slot: body.keep(field.basic_type.kind()),
        });
    }
    text.push(b']');
    concatenation::join(body, pieces, &text)
}

/// Whether the library would find the same simple name. JDK 17 also reads it as a format string.
fn is_plainly_named(site: &Site) -> Result<bool> {
    let record = site.owner;
    let is_nested = record.attribute("EnclosingMethod").is_some()
        || access::declaring_class(site.thread, record)?.is_some();
    Ok(is_nested == record.nesting_of(&record).is_some() && !simple_name(record).0.contains(&b'%'))
}

fn simple_name(class: ClassRef) -> Text<'static> {
    let pool = &class.get().pool;
    match class.nesting_of(&class) {
        Some(row) => pool.utf8(row.simple_name).unwrap_or_default(),
        None => Text(
            class
                .name
                .0
                .rsplit(|&byte| byte == b'/')
                .next()
                .unwrap_or_default(),
        ),
    }
}
