//! A switch over patterns: gives the first case, from a given one on, that a value matches.

use jitra_bytecode::opcode::*;
use jitra_bytecode::{Constant, Kind};

use super::forge::Forge;
use super::{Site, Target};
use crate::link::resolve;
use crate::metadata::Traits;
use crate::throw::Result;

/// So many cases fit in a method.
const MAX_CASES: usize = 2000;

pub(super) fn link(site: &Site) -> Result<Option<Target>> {
    let types = site.types(site.descriptor)?;
    let mut cases = Vec::new();
    for &label in site.arguments {
        let Constant::Class(_) = site.constant(label)? else {
            return Ok(None);
        };
        cases.push(resolve::class(site.thread, site.owner, label)?);
    }
    let is_plain = matches!(types.parameters[..], [value, _] if !value.is(Traits::PRIMITIVE))
        && site.descriptor.0.ends_with(b";I)I")
        && cases.len() <= MAX_CASES;
    if !is_plain {
        return Ok(None);
    }
    let entry = Forge::new(site, "$$TypeSwitch").finish(None, site.descriptor, |body| {
        let (not_null, count) = (body.code.label(), cases.len() as i32);
        body.load(Kind::Int, 1);
        body.code.int(count + 1);
        body.call_library("java/util/Objects", "checkIndex", "(II)I")?;
        body.code.bytes(&[POP]);
        body.load(Kind::Reference, 0);
        body.code.branch(IFNONNULL, not_null);
        body.code.int(-1);
        body.finish_with(Some(Kind::Int));
        body.code.bind(not_null);
        for (number, class) in (0..).zip(cases) {
            let next = body.code.label();
            body.load(Kind::Int, 1);
            body.code.int(number);
            body.code.branch(IF_ICMPGT, next);
            body.load(Kind::Reference, 0);
            body.class(INSTANCEOF, class);
            body.code.branch(IFEQ, next);
            body.code.int(number);
            body.finish_with(Some(Kind::Int));
            body.code.bind(next);
        }
        body.code.int(count);
        body.finish_with(Some(Kind::Int));
        Ok(())
    })?;
    Ok(Some((entry, None)))
}
