//! String concatenation: measures the pieces, and writes them from last to first into one array.

use jitra_bytecode::opcode::{ACONST_NULL, DUP2};
use jitra_bytecode::{BasicType, Kind, Literal, Text};

use super::forge::{Body, Forge, letter, with_slots};
use super::{Site, Target};
use crate::known;
use crate::throw::Result;

const HELPER: &str = "java/lang/StringConcatHelper";
const STRING: &str = "Ljava/lang/String;";
/// In a recipe, these stand for the next argument and for the next static constant.
const ARGUMENT: u8 = 1;
const CONSTANT: u8 = 2;
/// The library refuses a site with more argument slots.
pub(super) const MAX_SLOTS: usize = 200;
/// Set in the helper's running length once a piece needs two bytes a character.
const WIDE: i64 = 1 << 32;

/// A value in a local, with the text before it.
pub(super) struct Piece {
    pub prefix: Vec<u8>,
    pub basic_type: BasicType,
    pub slot: u16,
}

pub(super) fn link(site: &Site) -> Result<Option<Target>> {
    let types = site.types(site.descriptor)?;
    let strings = site.arguments.iter().map(|&index| site.string(index));
    let strings = strings.collect::<Result<Option<Vec<_>>>>()?;
    let Some((recipe, constants)) = strings.as_deref().and_then(<[_]>::split_first) else {
        return Ok(None);
    };
    let (mut arguments, mut constants) = (with_slots(&types.parameters, 0), constants.iter());
    let (mut pieces, mut text) = (Vec::new(), Vec::new());
    for &byte in recipe.0 {
        match byte {
            ARGUMENT if let Some((class, slot)) = arguments.next() => pieces.push(Piece {
                prefix: std::mem::take(&mut text),
                basic_type: class.basic_type,
                slot,
            }),
            CONSTANT if let Some(constant) = constants.next() => text.extend(constant.0),
            ARGUMENT | CONSTANT => return Ok(None),
            _ => text.push(byte),
        }
    }
    let longest = pieces
        .iter()
        .map(|piece| piece.prefix.len())
        .fold(text.len(), usize::max);
    let is_plain = arguments.next().is_none()
        && constants.next().is_none()
        && types.result == known::STRING.loaded()
        && jitra_bytecode::MethodDescriptor::parse(site.descriptor)?.slots <= MAX_SLOTS
        && longest <= u16::MAX.into();
    if !is_plain {
        return Ok(None);
    }
    let forge = Forge::new(site, "$$Concat");
    let entry = forge.finish(None, site.descriptor, |body| join(body, pieces, &text))?;
    Ok(Some((entry, None)))
}

/// Returns the pieces and then `suffix` as a new string.
pub(super) fn join(body: &mut Body, mut pieces: Vec<Piece>, suffix: &[u8]) -> Result<()> {
    let text = |piece: &Piece| usize::from(!piece.prefix.is_empty());
    let parts =
        pieces.len() + pieces.iter().map(text).sum::<usize>() + usize::from(!suffix.is_empty());
    if parts == 2
        && pieces
            .iter()
            .all(|piece| piece.basic_type == BasicType::Reference)
    {
        join_two(body, &pieces, suffix)?;
    } else {
        pieces
            .iter_mut()
            .try_for_each(|piece| make_writable(body, piece))?;
        join_many(body, &pieces, suffix)?;
    }
    body.finish_with(Some(Kind::Reference));
    Ok(())
}

fn join_two(body: &mut Body, pieces: &[Piece], suffix: &[u8]) -> Result<()> {
    for piece in pieces {
        if !piece.prefix.is_empty() {
            body.code.string(&piece.prefix);
        }
        body.load(Kind::Reference, piece.slot);
    }
    if !suffix.is_empty() {
        body.code.string(suffix);
    }
    let descriptor = "(Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/String;";
    body.call_library(HELPER, "simpleConcat", descriptor)
}

/// Leaves the piece of a type that the helper can measure and write.
fn make_writable(body: &mut Body, piece: &mut Piece) -> Result<()> {
    let (class, name, parameter) = match piece.basic_type {
        BasicType::Byte | BasicType::Short => {
            piece.basic_type = BasicType::Int;
            return Ok(());
        }
        BasicType::Float => (known::STRING.name, "valueOf", "F"),
        BasicType::Double => (known::STRING.name, "valueOf", "D"),
        BasicType::Reference => (HELPER, "stringOf", "Ljava/lang/Object;"),
        _ => return Ok(()),
    };
    body.load(piece.basic_type.kind(), piece.slot);
    body.call_library(class, name, &format!("({parameter}){STRING}"))?;
    (piece.basic_type, piece.slot) = (BasicType::Reference, body.keep(Kind::Reference));
    Ok(())
}

fn join_many(body: &mut Body, pieces: &[Piece], suffix: &[u8]) -> Result<()> {
    let descriptor = |piece: &Piece| match piece.basic_type {
        BasicType::Reference => STRING.to_owned(),
        primitive => letter(primitive).to_string(),
    };
    let texts = pieces.iter().map(|piece| &piece.prefix[..]).chain([suffix]);
    let units = texts.flat_map(|text| Text(text).units());
    let measure = |length: i64, unit: u16| (length + 1) | if unit > 0xff { WIDE } else { 0 };
    body.code.literal(Literal::Long(units.fold(0, measure)));
    for piece in pieces {
        body.load(piece.basic_type.kind(), piece.slot);
        body.call_library(HELPER, "mix", &format!("(J{})J", descriptor(piece)))?;
    }
    body.code.bytes(&[DUP2]);
    body.call_library(HELPER, "newArray", "(J)[B")?;
    let array = body.keep(Kind::Reference);

    // A library with this form takes null for no prefix, and one without it an empty string.
    let bare = format!("(J[B{STRING})J");
    let takes_null = body
        .library_class(HELPER)?
        .declared_method("prepend".into(), bare[..].into())
        .is_some();
    let prepend = |body: &mut Body, value: &str, prefix: &[u8]| {
        if prefix.is_empty() && takes_null {
            body.code.bytes(&[ACONST_NULL]);
        } else {
            body.code.string(prefix);
        }
        body.call_library(HELPER, "prepend", &format!("(J[B{value}{STRING})J"))
    };
    if !suffix.is_empty() {
        body.load(Kind::Reference, array);
        body.code.string(suffix);
        prepend(body, STRING, b"")?;
    }
    for piece in pieces.iter().rev() {
        body.load(Kind::Reference, array);
        body.load(piece.basic_type.kind(), piece.slot);
        prepend(body, &descriptor(piece), &piece.prefix)?;
    }
    let start = body.keep(Kind::Long);
    body.load(Kind::Reference, array);
    body.load(Kind::Long, start);
    body.call_library(HELPER, "newString", &format!("([BJ){STRING}"))
}
