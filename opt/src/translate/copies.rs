//! The intrinsics that make and copy arrays and objects.

use super::intrinsics::{Miss, Outcome};
use super::{Invoker, Site};
use crate::build::{Builder, Condition, RefFact};
use crate::ir::{Access, BinaryOp, Cond, Op, Temp, Type, Width};
use crate::vm::ClassId;

/// Up to this many elements or fields are copied one by one, which `escape` can see through.
const FEW: i64 = 8;

impl Builder<'_, '_> {
    /// Each range is an array and a start, and has been checked.
    fn copy_elements(
        &mut self,
        width: Width,
        [source, from]: [Temp; 2],
        [target, to]: [Temp; 2],
        count: Temp,
    ) -> Temp {
        let width = if width == Width::U8 { Width::I8 } else { width };
        let few = self
            .graph
            .constant_bits(count)
            .filter(|&count| width == Width::Ref && count <= FEW);
        let Some(few) = few else {
            return self.op(
                Op::Copy(width),
                Type::Void,
                &[source, from, target, to, count],
            );
        };
        // The ranges may overlap, so all is read first.
        let offsets: Vec<_> = (0..few as i32)
            .map(|offset| self.graph.int(offset))
            .collect();
        let load = |&offset: &Temp| self.load_from(width, source, [from, offset]);
        let values: Vec<_> = offsets.iter().map(load).collect();
        for (offset, value) in offsets.into_iter().zip(values) {
            self.store_to(width, target, [to, offset], value);
        }
        self.graph.dead()
    }
}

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
        Ok(self
            .builder
            .copy_elements(width, [source, from], [target, to], count))
    }

    /// The first argument and its declared class, if the call could be made again.
    fn original(&mut self, site: &Site) -> Result<(Temp, ClassId), Miss> {
        let original = self.builder.refined(site.args[0]);
        let class = self
            .builder
            .ref_fact(original)
            .class
            .filter(|_| site.operands.is_some());
        Ok((original, class.ok_or(Miss::Declined)?))
    }

    /// Guards that an object is of just this class.
    fn require_class(&mut self, site: &Site, object: Temp, class: ClassId) -> Outcome {
        let nonnull = self.builder.nonnull(object);
        let nonnull = self.require(site, nonnull)?;
        let is_exact = self.builder.has_class(object, class, nonnull);
        self.require(site, is_exact)?;
        Ok(nonnull)
    }

    /// `clone` of an array, `Arrays.copyOf` or `Arrays.copyOfRange`. The array must be of just its
    /// declared class.
    pub(super) fn copy_of(&mut self, site: &Site) -> Outcome {
        let (array, class) = self.original(site)?;
        let element = self.builder.vm.class(class).element.ok_or(Miss::Declined)?;
        let nonnull = self.require_class(site, array, class)?;
        let old_length = self
            .builder
            .proven(Op::Length, Type::Int, &[array], nonnull);
        let zero = self.builder.graph.int(0);
        let (from, to) = match site.args[1..] {
            [from, to] => (from, to),
            [length] => (zero, length),
            _ => (zero, old_length),
        };
        if from != zero {
            self.require(site, Condition::compare(from, Cond::ULe, old_length))?;
        }
        self.require(site, Condition::compare(to, Cond::Ge, from))?;
        let builder = &mut *self.builder;
        let (length, state) = (
            builder.binary(BinaryOp::Sub, to, from),
            site.state_before(builder.graph),
        );
        let copy = builder.stateful(Op::NewArray { class, element }, Type::Ref, &[length], state);
        let end = builder.binary(BinaryOp::Min, old_length, to);
        let count = builder.binary(BinaryOp::Sub, end, from);
        builder.copy_elements(element, [array, from], [copy, zero], count);
        Ok(copy)
    }

    /// `Object.clone`, of an object that is of just its declared class.
    pub(super) fn clone_of(&mut self, site: &Site) -> Outcome {
        let (vm, (object, class)) = (self.builder.vm, self.original(site)?);
        let Some(fields) = vm
            .cloned_fields(class)
            .filter(|fields| fields.len() as i64 <= 2 * FEW)
        else {
            return self.copy_of(site);
        };
        self.require_class(site, object, class)?;
        let builder = &mut *self.builder;
        let (zero, state) = (builder.graph.int(0), site.state_before(builder.graph));
        let copy = builder.stateful(Op::New(class), Type::Ref, &[], state);
        for field in fields {
            let access = Access {
                volatile: false,
                ..builder.field_access(field)
            };
            let value = builder.in_place(Op::Load(access), access.width.ty(), &[object, zero]);
            builder.store(access, [copy, zero], value, builder.graph.dead());
        }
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
}
