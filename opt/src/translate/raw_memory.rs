//! The accessors of `Unsafe`, as intrinsics.

use super::intrinsics::{Miss, Outcome};
use super::{Invoker, Site};
use crate::build::Condition;
use crate::ir::{Access, Alias, Cond, Op, Temp, Type, Width};

/// The type names in the accessors of `Unsafe`.
const WIDTHS: [(&str, Width); 9] = [
    ("Boolean", Width::U8),
    ("Byte", Width::I8),
    ("Short", Width::I16),
    ("Char", Width::U16),
    ("Int", Width::I32),
    ("Long", Width::I64),
    ("Float", Width::F32),
    ("Double", Width::F64),
    ("Reference", Width::Ref),
];

impl Invoker<'_, '_, '_> {
    pub(super) fn unsafe_access(&mut self, site: &Site, name: &str) -> Outcome {
        if matches!(
            name,
            "loadFence" | "storeFence" | "storeStoreFence" | "fullFence"
        ) {
            return Ok(self.builder.op(
                Op::Fence {
                    full: name == "fullFence",
                },
                Type::Void,
                &[],
            ));
        }
        let split = |&(word, width): &(&str, Width)| Some((name.split_once(word)?, width));
        let ((verb, order), width) = WIDTHS.iter().find_map(split).ok_or(Miss::Declined)?;
        let &[_, base, offset, ref values @ ..] = &site.args[..] else {
            return Err(Miss::Declined);
        };
        let types = [base, offset].map(|operand| self.builder.graph[operand].ty);
        let is_plain = matches!(order, "" | "Unaligned" | "Plain");
        let is_ordered = matches!(order, "Volatile" | "Acquire" | "Release" | "Opaque");
        if types != [Type::Ref, Type::Long] || !is_plain && !is_ordered {
            return Err(Miss::Declined);
        }
        let (access, index) = self.unsafe_address(base, offset, width);
        let is_atomic = matches!(width, Width::I32 | Width::I64 | Width::Ref);
        let builder = &mut *self.builder;
        let here = builder.op(Op::Anchor, Type::Proof, &[]);
        Ok(match (verb, values) {
            ("get", []) => {
                let value = builder.proven(
                    Op::Load(Access {
                        volatile: is_ordered,
                        ..access
                    }),
                    width.ty(),
                    &[base, index],
                    here,
                );
                let is_set = (width == Width::U8).then(|| builder.compare_with(value, Cond::Ne, 0));
                is_set.map_or(value, |is_set| builder.truth(is_set))
            }
            ("put", &[value]) => {
                // Stores keep their order on x86-64, so only a volatile one needs the machine's help.
                let fence = |builder: &mut crate::build::Builder| {
                    builder.op(Op::Fence { full: false }, Type::Void, &[])
                };
                let needs_fences = is_ordered && order != "Volatile";
                needs_fences.then(|| fence(builder));
                builder.store(
                    Access {
                        volatile: order == "Volatile",
                        alias: reach_of_store(builder, base, access),
                        ..access
                    },
                    [base, index],
                    value,
                    here,
                );
                needs_fences.then(|| fence(builder));
                value
            }
            ("compareAndSet" | "weakCompareAndSet" | "compareAndExchange", &[expected, value])
                if is_atomic =>
            {
                let old = builder.op(
                    Op::CompareExchange(access),
                    width.ty(),
                    &[base, index, expected, value],
                );
                match verb {
                    "compareAndExchange" => old,
                    _ => builder.truth(Condition::compare(old, Cond::Eq, expected)),
                }
            }
            ("getAndSet", &[value]) if is_atomic => {
                builder.op(Op::Exchange(access), width.ty(), &[base, index, value])
            }
            ("getAndAdd", &[delta]) if is_atomic => {
                builder.op(Op::FetchAdd(access), width.ty(), &[base, index, delta])
            }
            _ => return Err(Miss::Declined),
        })
    }

    /// The access and the index for an offset into `base`: a field's, where that is certain.
    fn unsafe_address(&mut self, base: Temp, offset: Temp, width: Width) -> (Access, Temp) {
        let builder = &mut *self.builder;
        let raw = Access {
            width,
            scale: 1,
            volatile: false,
            offset: 0,
            alias: Alias::Raw,
        };
        let constant = builder
            .graph
            .constant_bits(offset)
            .and_then(|offset| i32::try_from(offset).ok());
        let Some(constant) = constant else {
            return (raw, offset);
        };
        let field = builder
            .ref_fact(base)
            .class
            .and_then(|class| builder.vm.field_at_offset(class, constant.into()));
        let field = field.filter(|&field| builder.vm.field(field).width == width);
        let alias = field.map_or(Alias::Raw, Alias::Field);
        (
            Access {
                offset: constant,
                alias,
                ..raw
            },
            builder.graph.int(0),
        )
    }
}

/// What a store through `Unsafe` may change. Buffers store outside the heap or to an array of
/// primitives, and must not seem to change their own fields.
fn reach_of_store(builder: &crate::build::Builder, base: Temp, access: Access) -> Alias {
    let fact = builder.ref_fact(base);
    let element = fact.class.and_then(|class| builder.vm.class(class).element);
    match (access.alias, element) {
        (Alias::Raw, _) if fact.is_null => Alias::Native,
        // A null array would stand for native memory, which only raw loads read.
        (Alias::Raw, Some(width)) if width != Width::Ref => builder.element_access(width).alias,
        (alias, _) => alias,
    }
}
