//! The intrinsics that allocate, read and write memory: copies of arrays, and the accessors of `Unsafe`.

use super::intrinsics::{Miss, Outcome};
use super::{Invoker, Site};
use crate::build::{Condition, RefFact};
use crate::ir::{Access, Alias, BinaryOp, Cond, Op, Temp, Type, Width};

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
    pub(super) fn array_copy(&mut self, site: &Site) -> Outcome {
        let &[source, from, target, to, count] = &site.args[..] else {
            return Err(Miss::Declined);
        };
        let vm = self.builder.vm;
        let arrays = [source, target].map(|array| self.builder.refined(array));
        let facts = arrays.map(|array| self.builder.ref_fact(array));
        let is_array = |fact: &&RefFact| {
            fact.class
                .is_some_and(|class| vm.class(class).element.is_some())
        };
        let class = facts
            .iter()
            .find(is_array)
            .and_then(|fact| fact.class)
            .ok_or(Miss::Declined)?;
        let width = vm.class(class).element.ok_or(Miss::Declined)?;

        let (mut classes, mut proofs) = (arrays, arrays);
        for (side, array) in arrays.into_iter().enumerate() {
            let nonnull = self.builder.nonnull(array);
            proofs[side] = self.require(site, nonnull)?;
            classes[side] = self
                .builder
                .proven(Op::ClassOf, Type::Int, &[array], proofs[side]);
        }
        // One of them is an array of this width, so with equal classes both are, and all fits.
        let fits = facts[1].is_exact
            && facts[1]
                .class
                .is_some_and(|class| facts[0].is_instance(class, vm) == Some(true));
        let same_class = match fits {
            true => self.builder.graph.dead(),
            false => self.require(site, Condition::compare(classes[0], Cond::Eq, classes[1]))?,
        };
        let lengths = [0, 1].map(|side| {
            let array = match is_array(&&facts[side]) {
                true => arrays[side],
                false => self.builder.cast(arrays[side], class, same_class),
            };
            self.builder
                .proven(Op::Length, Type::Int, &[array], proofs[side])
        });
        for (start, length) in [(from, lengths[0]), (to, lengths[1])] {
            self.require(site, Condition::compare(start, Cond::ULe, length))?;
            let room = self.builder.binary(BinaryOp::Sub, length, start);
            self.require(site, Condition::compare(count, Cond::ULe, room))?;
        }
        let width = if width == Width::U8 { Width::I8 } else { width };
        Ok(self.builder.op(
            Op::Copy(width),
            Type::Void,
            &[source, from, target, to, count],
        ))
    }

    /// `clone` of an array, or with a `length`, `Arrays.copyOf`. The array must be of just its
    /// declared class.
    pub(super) fn copy_of(&mut self, site: &Site, length: Option<Temp>) -> Outcome {
        let array = self.builder.refined(site.args[0]);
        let class = self
            .builder
            .ref_fact(array)
            .class
            .filter(|_| site.operands.is_some())
            .ok_or(Miss::Declined)?;
        let element = self.builder.vm.class(class).element.ok_or(Miss::Declined)?;
        let nonnull = self.builder.nonnull(array);
        let nonnull = self.require(site, nonnull)?;
        let is_exact = self.builder.has_class(array, class, nonnull);
        self.require(site, is_exact)?;
        let old_length = self
            .builder
            .proven(Op::Length, Type::Int, &[array], nonnull);
        let length = length.unwrap_or(old_length);
        let is_size = self.builder.compare_with(length, Cond::Ge, 0);
        self.require(site, is_size)?;
        let builder = &mut *self.builder;
        let state = site.state_before(builder.graph);
        let copy = builder.stateful(Op::NewArray { class, element }, Type::Ref, &[length], state);
        let (zero, count) = (
            builder.graph.int(0),
            builder.binary(BinaryOp::Min, old_length, length),
        );
        let width = if element == Width::U8 {
            Width::I8
        } else {
            element
        };
        builder.op(
            Op::Copy(width),
            Type::Void,
            &[array, zero, copy, zero, count],
        );
        Ok(copy)
    }

    /// How method handles, and so lambdas, make objects.
    pub(super) fn allocate_instance(&mut self, site: &Site) -> Outcome {
        let class = self.constant_class(site.args[1])?;
        let info = self.builder.vm.class(class);
        if !info.is_initialized
            || info.is_abstract
            || info.is_special
            || info.element.is_some()
            || site.operands.is_none()
        {
            return Err(Miss::Declined);
        }
        let state = site.state_before(self.builder.graph);
        Ok(self.builder.stateful(Op::New(class), Type::Ref, &[], state))
    }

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
