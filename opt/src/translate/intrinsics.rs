//! Library methods that become operations. Each has exactly the behaviour of the method that it
//! replaces, and leaves every unusual case to that method, by a guard.

use super::objects::is_referent;
use super::{Exits, Invoker, Site};
use crate::arith::real_bits;
use crate::build::Condition;
use crate::decide;
use crate::ir::{Access, Alias, BinaryOp, Cond, Op, Reason, Temp, Test, Type, UnaryOp, Width};
use crate::text::method_name;
use crate::vm::{ClassId, InlineHint};

/// Why an intrinsic gave no value.
pub(super) enum Miss {
    /// It does not apply, and has changed nothing that matters.
    Declined,
    /// One of its guards always fails, and has ended the block.
    Ended,
}

pub(super) type Outcome = Result<Temp, Miss>;

impl Invoker<'_, '_, '_> {
    /// Replaces a direct call if it can, and says whether it did.
    pub(super) fn call_intrinsic(&mut self, site: &Site, exits: &mut Exits) -> bool {
        let vm = self.builder.vm;
        let info = vm.method(site.method);
        let outcome = if info.inlining == InlineHint::Blackhole && site.result == Type::Void {
            Ok(self.builder.op(Op::Blackhole, Type::Void, &site.args))
        } else if !info.is_trusted || !self.settings.has_intrinsics {
            Err(Miss::Declined)
        } else {
            match self.intrinsic(site, &vm.class(info.class).name, &info.name) {
                Err(Miss::Declined) => self.call_leaf(site),
                outcome => outcome,
            }
        };
        match outcome {
            Ok(value) => {
                decide!(
                    self.builder,
                    site.position,
                    "intrinsic",
                    "{}",
                    method_name(vm, site.method)
                );
                let value = if site.result == Type::Void {
                    self.builder.graph.dead()
                } else {
                    value
                };
                exits.returns.push((self.builder.block, value));
                true
            }
            Err(miss) => matches!(miss, Miss::Ended),
        }
    }

    fn caller_class(&mut self, site: &Site) -> Outcome {
        let chain = self.builder.graph.inline_chain(site.position);
        let mirror = self
            .builder
            .vm
            .caller_class(&mut chain.skip(1).map(|(method, _)| method));
        Ok(self.builder.graph.object(mirror.ok_or(Miss::Declined)?))
    }

    pub(super) fn call_leaf(&mut self, site: &Site) -> Outcome {
        let (function, reach) = self.builder.vm.leaf(site.method).ok_or(Miss::Declined)?;
        Ok(self
            .builder
            .op(Op::Leaf { function, reach }, site.result, &site.args))
    }

    /// Reads the hash from the header, once the object has one.
    fn identity_hash(&mut self, site: &Site) -> Outcome {
        self.builder.vm.leaf(site.method).ok_or(Miss::Declined)?;
        let nonnull = self.builder.nonnull(site.args[0]);
        let proof = self.require(site, nonnull)?;
        let builder = &mut *self.builder;
        let header = Access {
            width: Width::I32,
            scale: 1,
            volatile: false,
            offset: 0,
            alias: Alias::Raw,
        };
        let zero = builder.graph.int(0);
        let mark = builder.proven(Op::Load(header), Type::Int, &[site.args[0], zero], proof);
        let hash = builder.binary_with(BinaryOp::Ushr, mark, builder.vm.layout().hash_shift.into());
        let is_set = builder.compare_with(hash, Cond::Ne, 0);
        let [set, unset] = builder.branch(is_set, 0.95);
        let mut hashes: Vec<_> = set.map(|block| (block, hash)).into_iter().collect();
        if let Some(unset) = unset {
            self.builder.block = unset;
            hashes.push((unset, self.call_leaf(site)?));
        }
        self.builder.join_values(&hashes).ok_or(Miss::Ended)
    }

    fn intrinsic(&mut self, site: &Site, class: &str, name: &str) -> Outcome {
        match (class, name) {
            ("java/lang/Math" | "java/lang/StrictMath", _) => self.math(site, name),
            ("java/lang/Integer" | "java/lang/Long", "valueOf") => self.boxed(site),
            ("java/lang/Integer" | "java/lang/Long", _) => self.bits(site, name),
            ("java/lang/Short", "reverseBytes") => Ok(self.swap_two_bytes(site, BinaryOp::Shr)),
            ("java/lang/Character", "reverseBytes") => {
                Ok(self.swap_two_bytes(site, BinaryOp::Ushr))
            }
            ("java/lang/Float", "floatToRawIntBits" | "intBitsToFloat")
            | ("java/lang/Double", "doubleToRawLongBits" | "longBitsToDouble") => {
                Ok(self.builder.op(Op::Reinterpret, site.result, &site.args))
            }
            ("java/lang/Thread", "currentThread" | "currentCarrierThread") => {
                Ok(self.builder.op(Op::CurrentThread, Type::Ref, &[]))
            }
            ("java/lang/Object", "getClass") => self.get_class(site.args[0]),
            ("java/lang/Object", "hashCode") | ("java/lang/System", "identityHashCode") => {
                self.identity_hash(site)
            }
            ("java/lang/Object", "clone") => self.clone_of(site),
            ("java/util/Arrays", "copyOf") if site.args.len() == 2 => self.copy_of(site),
            ("java/util/Arrays", "copyOfRange") if site.args.len() == 3 => self.copy_of(site),
            ("jdk/internal/misc/Unsafe", "allocateInstance") => self.allocate_instance(site),
            ("java/lang/invoke/MethodHandleImpl", "profileBoolean") => Ok(site.args[0]),
            ("jdk/internal/reflect/Reflection", "getCallerClass") => self.caller_class(site),
            ("java/lang/ref/Reference" | "java/lang/ref/PhantomReference", "refersTo0") => {
                self.refers_to(site)
            }
            ("java/lang/Class", _) => self.class_query(site, name),
            ("java/lang/ref/Reference", "reachabilityFence")
            | ("java/lang/Thread", "ensureMaterializedForStackWalk") => {
                Ok(self.builder.op(Op::Blackhole, Type::Void, &site.args))
            }
            ("java/lang/invoke/MethodHandleImpl", "isCompileConstant") => {
                let is_constant = self.builder.graph[self.builder.graph.uncast(site.args[0])]
                    .op
                    .is_constant();
                Ok(self.builder.graph.int(is_constant.into()))
            }
            ("jdk/internal/util/Preconditions", "checkIndex") => self.check_index(site),
            ("java/lang/StringLatin1", _) => self.short_string(site, name),
            ("java/lang/System", "arraycopy") => self.array_copy(site),
            ("java/lang/StringUTF16", "getChar" | "putChar") => Ok(self.utf16_char(site)),
            ("jdk/internal/misc/Unsafe", _) => self.unsafe_access(site, name),
            _ => Err(Miss::Declined),
        }
    }

    /// Guards a condition under which the intrinsic is right.
    pub(super) fn require(&mut self, site: &Site, condition: Condition) -> Outcome {
        let condition = self.builder.simplest(condition);
        match self.builder.decide(condition) {
            Some(verdict) if verdict.holds => Ok(self.builder.proof_of(verdict)),
            None if self.may_guard(site, Reason::Intrinsic) => self
                .guard(site, condition, Reason::Intrinsic)
                .ok_or(Miss::Ended),
            _ => Err(Miss::Declined),
        }
    }

    fn math(&mut self, site: &Site, name: &str) -> Outcome {
        if let ("multiplyExact", &[a, b], Type::Long) = (name, &site.args[..], site.result) {
            return self.multiply_exact(site, a, b);
        }
        let builder = &mut *self.builder;
        Ok(match (name, &site.args[..]) {
            // The library's own algorithm starts with this case.
            ("pow", &[a, b]) if builder.graph[b].op == Op::Const(2.0_f64.to_bits() as i64) => {
                builder.binary(BinaryOp::Mul, a, a)
            }
            ("fma", operands) if builder.vm.layout().fuses => {
                builder.op(Op::MulAdd, site.result, operands)
            }
            ("sqrt", &[a]) => builder.unary(UnaryOp::Sqrt, a),
            ("abs", &[a]) => builder.unary(UnaryOp::Abs, a),
            ("floor", &[a]) => builder.unary(UnaryOp::Floor, a),
            ("ceil", &[a]) => builder.unary(UnaryOp::Ceil, a),
            ("rint", &[a]) => builder.unary(UnaryOp::Rint, a),
            // Adding a half first would round twice.
            ("round", &[a]) => {
                let (floor, ty) = (builder.unary(UnaryOp::Floor, a), builder.graph[a].ty);
                let fraction = builder.binary(BinaryOp::Sub, a, floor);
                let is_up = builder.compare_with(fraction, Cond::Ge, real_bits(ty, 0.5));
                let [floor, up] =
                    [floor, builder.truth(is_up)].map(|part| builder.convert(part, site.result));
                builder.binary(BinaryOp::Add, floor, up)
            }
            ("min", &[a, b]) => builder.binary(BinaryOp::Min, a, b),
            ("max", &[a, b]) => builder.binary(BinaryOp::Max, a, b),
            ("multiplyHigh", &[a, b]) => builder.binary(BinaryOp::MulHigh, a, b),
            _ => return Err(Miss::Declined),
        })
    }

    fn multiply_exact(&mut self, site: &Site, a: Temp, b: Temp) -> Outcome {
        let builder = &mut *self.builder;
        let b = builder.convert(b, Type::Long);
        let (low, high) = (
            builder.binary(BinaryOp::Mul, a, b),
            builder.binary(BinaryOp::MulHigh, a, b),
        );
        let sign = builder.binary_with(BinaryOp::Shr, low, 63);
        self.require(site, Condition::compare(high, Cond::Eq, sign))?;
        Ok(low)
    }

    fn refers_to(&mut self, site: &Site) -> Outcome {
        const FIRST_FIELDS: std::ops::Range<i32> = 0..32;
        let (vm, builder) = (self.builder.vm, &mut *self.builder);
        let class = vm.method(site.method).class;
        let holds_referent = |&offset: &i32| {
            vm.field_at_offset(class, offset.into())
                .is_some_and(|field| is_referent(vm, field))
        };
        let offset = FIRST_FIELDS
            .step_by(4)
            .find(holds_referent)
            .ok_or(Miss::Declined)?;
        let access = Access {
            width: Width::Ref,
            scale: 1,
            volatile: false,
            offset,
            alias: Alias::Raw,
        };
        let (nonnull, zero) = (builder.nonnull_proof(site.args[0]), builder.graph.int(0));
        let referent = builder.proven(Op::Load(access), Type::Ref, &[site.args[0], zero], nonnull);
        Ok(builder.truth(Condition::compare(referent, Cond::Eq, site.args[1])))
    }

    fn swap_two_bytes(&mut self, site: &Site, shift: BinaryOp) -> Temp {
        let swapped = self.builder.unary(UnaryOp::ReverseBytes, site.args[0]);
        self.builder.binary_with(shift, swapped, 16)
    }

    fn bits(&mut self, site: &Site, name: &str) -> Outcome {
        let builder = &mut *self.builder;
        let counts = builder.vm.layout().bit_counts;
        Ok(match (name, &site.args[..]) {
            ("bitCount", &[a]) if counts => builder.unary(UnaryOp::BitCount, a),
            ("numberOfLeadingZeros", &[a]) if counts => builder.unary(UnaryOp::LeadingZeros, a),
            ("numberOfTrailingZeros", &[a]) if counts => builder.unary(UnaryOp::TrailingZeros, a),
            ("reverseBytes", &[a]) => builder.unary(UnaryOp::ReverseBytes, a),
            ("rotateLeft", &[a, count]) => builder.binary(BinaryOp::RotateLeft, a, count),
            ("rotateRight", &[a, count]) => {
                let count = builder.unary(UnaryOp::Neg, count);
                builder.binary(BinaryOp::RotateLeft, a, count)
            }
            _ => return Err(Miss::Declined),
        })
    }

    fn boxed(&mut self, site: &Site) -> Outcome {
        const VALUE_OFFSET: i32 = 8;
        let (vm, builder) = (self.builder.vm, &mut *self.builder);
        let (class, ty) = (vm.method(site.method).class, builder.graph[site.args[0]].ty);
        let is_number = ty.is_integer() && site.operands.is_some();
        let cache = is_number.then(|| vm.box_cache(class)).flatten();
        let (cache, value) = cache
            .zip(vm.field_at_offset(class, VALUE_OFFSET.into()))
            .ok_or(Miss::Declined)?;
        let field = builder.field_access(value);
        let (args, state) = (
            [site.args[0], builder.graph.object(cache)],
            site.state_before(builder.graph),
        );
        Ok(builder.stateful(Op::Box { class, field }, Type::Ref, &args, state))
    }

    fn check_index(&mut self, site: &Site) -> Outcome {
        let (index, length) = (site.args[0], site.args[1]);
        let is_length = self.builder.compare_with(length, Cond::Ge, 0);
        self.require(site, is_length)?;
        self.require(site, Condition::compare(index, Cond::ULt, length))?;
        Ok(index)
    }

    fn get_class(&mut self, object: Temp) -> Outcome {
        let builder = &mut *self.builder;
        let nonnull = builder.nonnull_proof(object);
        let class = builder.proven(Op::ClassOf, Type::Int, &[object], nonnull);
        Ok(builder.op(Op::Mirror, Type::Ref, &[class]))
    }

    /// The class for which a constant mirror stands.
    pub(super) fn constant_class(&self, mirror: Temp) -> Result<ClassId, Miss> {
        let graph = &*self.builder.graph;
        match graph[graph.uncast(mirror)].op {
            Op::Object(mirror) => self.builder.vm.mirrored_class(mirror).ok_or(Miss::Declined),
            _ => Err(Miss::Declined),
        }
    }

    fn class_query(&mut self, site: &Site, name: &str) -> Outcome {
        let vm = self.builder.vm;
        let class = self.constant_class(
            *site
                .args
                .first()
                .filter(|_| !vm.method(site.method).is_static)
                .ok_or(Miss::Declined)?,
        )?;
        let answer = match name {
            "isInstance" => {
                return Ok(self.builder.op(
                    Op::Test(Test::Instance { class, null: false }),
                    Type::Int,
                    &site.args[1..],
                ));
            }
            "cast" => {
                let fits =
                    Condition::new(Test::Instance { class, null: true }, &site.args[1..], true);
                let proof = self.require(site, fits)?;
                return Ok(self.builder.cast(site.args[1], class, proof));
            }
            "isAssignableFrom" => vm.is_subtype(self.constant_class(site.args[1])?, class),
            "isArray" => vm.class(class).element.is_some(),
            "isInterface" => vm.class(class).is_interface,
            "isPrimitive" => false,
            _ => return Err(Miss::Declined),
        };
        Ok(self.builder.graph.int(answer.into()))
    }

    /// Two bytes of a string's array, whose callers have checked the index.
    fn utf16_char(&mut self, site: &Site) -> Temp {
        let builder = &mut *self.builder;
        let access = Access {
            alias: Alias::Element(Width::I8),
            ..builder.element_access(Width::U16)
        };
        let here = builder.op(Op::Anchor, Type::Proof, &[]);
        let address = [site.args[0], site.args[1]];
        match site.args.get(2) {
            Some(&value) => {
                builder.store(access, address, value, here);
                value
            }
            None => builder.proven(Op::Load(access), Type::Int, &address, here),
        }
    }
}
