//! All that the compiler knows of the VM: one trait, and the plain data that it hands over.
//!
//! No method of [`Vm`] loads a class or runs Java code. Where that would be needed it answers
//! `None`, and the compiled code leaves the bytecode to the interpreter.

use std::borrow::Cow;

use jitra_bytecode::{Code, Pool};

use crate::ir::{Dispatch, Op, Reach, Reason, Type, Width};

/// A loaded class. At run time it is what an object's header holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClassId(pub u32);

/// A method. At run time it is what a vtable holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MethodId(pub u32);

/// A declared field: the same id through whichever class it was named.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FieldId(pub u32);

/// An object that the VM keeps alive for one compilation. Equal objects have equal ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId(pub u32);

/// The offsets and machine features on which the optimizer relies.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// Where an array's elements start.
    pub array_elements: i32,
    /// The bit of an object's first word at which its identity hash starts. Zero is no hash yet.
    pub hash_shift: u32,
    /// Whether the back end can count bits, and leading and trailing zeros.
    pub bit_counts: bool,
    /// Whether it has [`Op::MulAdd`].
    pub fuses: bool,
    /// What the back end can do with [`Type::Vector`], if it has that.
    pub vectors: Option<Vectors>,
}

#[derive(Clone, Copy, Debug)]
pub struct Vectors {
    /// The size of the widest.
    pub bytes: u32,
    /// Whether a mask is a `Long`.
    pub has_bit_masks: bool,
    /// Whether an operation on vectors has an instruction.
    pub supports: fn(Op) -> bool,
}

impl Vectors {
    /// A made-up machine that can do everything, for work without a back end.
    pub const IDEAL: Vectors = Vectors {
        bytes: 32,
        has_bit_masks: true,
        supports: |op| {
            op.lanes()
                .is_some_and(|lanes| matches!(lanes.bytes(), 16 | 32))
        },
    };
}

impl Default for Layout {
    fn default() -> Self {
        Layout {
            array_elements: 16,
            hash_shift: 7,
            bit_counts: true,
            fuses: false,
            vectors: None,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct ClassInfo<'v> {
    /// In internal form: `java/lang/String`, `[I`.
    pub name: Cow<'v, str>,
    pub is_interface: bool,
    /// Whether `new` must fail: an interface or an abstract class.
    pub is_abstract: bool,
    /// Whether it can have no subtype: a final class, or an array of one or of primitives.
    pub is_final: bool,
    pub is_initialized: bool,
    /// Whether its instances are more than their fields: references, and objects to finalize.
    /// They are never replaced by scalars.
    pub is_special: bool,
    /// For an array, the width of its elements.
    pub element: Option<Width>,
    /// For an array of references, the class of its elements.
    pub element_class: Option<ClassId>,
}

#[derive(Clone, Debug)]
pub struct MethodInfo<'v> {
    pub class: ClassId,
    pub name: Cow<'v, str>,
    pub descriptor: Cow<'v, str>,
    pub is_static: bool,
    pub is_synchronized: bool,
    /// Whether it belongs to the JDK. Only such methods are intrinsics.
    pub is_trusted: bool,
    pub inlining: InlineHint,
}

/// What an annotation or a compile command says about inlining a method.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum InlineHint {
    #[default]
    None,
    /// `@ForceInline`, a compiled lambda form, or the `inline` command.
    Always,
    /// `@DontInline`, or the `dontinline` or `exclude` command.
    Never,
    /// The `blackhole` command: a call only consumes its arguments.
    Blackhole,
}

#[derive(Clone, Debug)]
pub struct FieldInfo<'v> {
    /// The class that declares it.
    pub class: ClassId,
    pub name: Cow<'v, str>,
    pub width: Width,
    /// The offset in an instance, or the absolute address of a static field.
    pub offset: i32,
    pub is_volatile: bool,
    pub is_final: bool,
    /// Whether it is `@Stable`: it, and the elements of an array in it, change only from zero.
    pub is_stable: bool,
}

/// A value known at compile time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constant {
    /// A number or null, as in [`Op::Const`](crate::ir::Op).
    Bits(Type, i64),
    Object(ObjectId),
}

/// A linked call site.
#[derive(Clone, Copy, Debug)]
pub struct CallTarget {
    pub method: MethodId,
    /// `Direct` for static, special, private and final methods, and for adapters.
    pub dispatch: Dispatch,
    /// The class that the site names. An `invokeinterface` must check its receiver against it.
    pub named_class: Option<ClassId>,
    /// The trailing argument of the adapter of an `invokedynamic` or a signature-polymorphic call.
    pub appendix: Option<ObjectId>,
}

/// A method's counters. Each field is the address of a u32 for [`Vm::read_counter`].
#[derive(Clone, Copy, Debug)]
pub struct MethodCounters {
    pub invocations: u32,
    pub back_edges: u32,
}

/// What samples of the running program have shown of a call, in one calling context.
#[derive(Clone, Debug)]
pub struct SampledCall {
    /// How many calls the context consists of, this one included.
    pub depth: usize,
    /// The commonest first.
    pub callees: Vec<SampledCallee>,
}

/// A method that is worth inlining at a call: it is called often there, or leads to one that is.
#[derive(Clone, Copy, Debug)]
pub struct SampledCallee {
    pub method: MethodId,
    /// The class of its receiver, if that was seen.
    pub receiver: Option<ClassId>,
    /// Its share of the call's samples.
    pub share: f32,
}

/// The VM, as one compilation sees it. The defaults describe a VM that knows nothing.
pub trait Vm {
    fn layout(&self) -> Layout {
        Layout::default()
    }

    fn class(&self, class: ClassId) -> ClassInfo<'_>;

    fn method(&self, method: MethodId) -> MethodInfo<'_>;

    fn field(&self, field: FieldId) -> FieldInfo<'_>;

    /// The declared class of a reference field, if that is loaded.
    fn field_class(&self, _field: FieldId) -> Option<ClassId> {
        None
    }

    /// A method's bytecode, with its class's constant pool. Native and abstract methods have none.
    fn code(&self, _method: MethodId) -> Option<(Code<'_>, Pool<'_>)> {
        None
    }

    // Linking. Each takes the bytecode at `bci` of `method`.

    /// The class of a `new`, `checkcast` or `instanceof`, or the *array* class that a `newarray`,
    /// `anewarray` or `multianewarray` makes.
    fn class_at(&self, _method: MethodId, _bci: u32) -> Option<ClassId> {
        None
    }

    fn field_at(&self, _method: MethodId, _bci: u32) -> Option<FieldId> {
        None
    }

    fn call_at(&self, _method: MethodId, _bci: u32) -> Option<CallTarget> {
        None
    }

    /// The value of an `ldc`, `ldc_w` or `ldc2_w`.
    fn constant_at(&self, _method: MethodId, _bci: u32) -> Option<Constant> {
        None
    }

    /// The class that a handler catches, by its index in the constant pool of `method`.
    fn catch_class(&self, _method: MethodId, _index: u16) -> Option<ClassId> {
        None
    }

    /// The loaded class that a field descriptor means in `method`.
    fn class_of_descriptor(&self, _method: MethodId, _descriptor: &str) -> Option<ClassId> {
        None
    }

    // The class hierarchy.

    /// Whether a value of class `sub` may be assigned to `of`.
    fn is_subtype(&self, sub: ClassId, of: ClassId) -> bool {
        sub == of
    }

    /// The method that a call of `method` runs on an instance of exactly `receiver`. `None` if
    /// that call would throw.
    fn select(&self, _receiver: ClassId, _method: MethodId) -> Option<MethodId> {
        None
    }

    /// The method that a call of `method` runs on every subtype of `receiver` loaded so far, if
    /// there is just one. The VM records the assumption, and invalidates the code when it breaks.
    fn assume_unique_target(&self, _receiver: ClassId, _method: MethodId) -> Option<MethodId> {
        None
    }

    // Objects.

    /// The `Class` object of a class.
    fn mirror(&self, _class: ClassId) -> Option<ObjectId> {
        None
    }

    /// The class for which an object stands, if it is the mirror of a class or an array type.
    fn mirrored_class(&self, _object: ObjectId) -> Option<ClassId> {
        None
    }

    fn class_of(&self, _object: ObjectId) -> Option<ClassId> {
        None
    }

    /// The value of a field of `object`, or of a static field, if it can never change: a static
    /// final of an initialized class, a trusted final, or a stable field that is not zero.
    fn constant_field(&self, _object: Option<ObjectId>, _field: FieldId) -> Option<Constant> {
        None
    }

    /// The instance field of `class` or a superclass that lies at `offset`.
    fn field_at_offset(&self, _class: ClassId, _offset: i64) -> Option<FieldId> {
        None
    }

    /// All the fields of an instance, if `Object.clone` does no more than copy those.
    fn cloned_fields(&self, _class: ClassId) -> Option<Vec<FieldId>> {
        None
    }

    /// For `Integer` and `Long`, the array of the boxes that `valueOf` shares, once there is one.
    fn box_cache(&self, _class: ClassId) -> Option<ObjectId> {
        None
    }

    fn array_length(&self, _array: ObjectId) -> Option<i32> {
        None
    }

    /// The present value of an element, if the index is in range.
    fn array_element(&self, _array: ObjectId, _index: i32) -> Option<Constant> {
        None
    }

    /// What the synthetic `invokeBasic` or `linkTo*` method `linker` calls, when its method handle
    /// (the first argument) or its member name (the last) is `object`.
    fn linker_target(&self, _linker: MethodId, _object: ObjectId) -> Option<CallTarget> {
        None
    }

    /// The mirror that `Reflection.getCallerClass` gives in a method with these callers, innermost
    /// first, if they are enough to tell.
    fn caller_class(&self, _callers: &mut dyn Iterator<Item = MethodId>) -> Option<ObjectId> {
        None
    }

    /// The number of a C function that does the work of `method`, for [`Op::Leaf`](crate::ir::Op),
    /// and what it does to memory.
    fn leaf(&self, _method: MethodId) -> Option<(u32, Reach)> {
        None
    }

    // Profiles.

    /// The counters of a method that has a profile.
    fn counters(&self, _method: MethodId) -> Option<MethodCounters> {
        None
    }

    /// The address of the first u32 cell of a bytecode's profile.
    ///
    /// A branch has `[taken, not taken]`. A switch has a cell for each case, and then the
    /// default's. A call, `checkcast`, `instanceof` or `aastore` has
    /// `[objects, others, class, its count, class, its count]`. The others are nulls, and calls
    /// whose receivers nobody looked at.
    fn profile_at(&self, _method: MethodId, _bci: u32) -> Option<u32> {
        None
    }

    fn read_counter(&self, _address: u32) -> u32 {
        0
    }

    /// The samples of a call, given as its method and bytecode and those of the calls around it,
    /// innermost first. They are those of the longest context that fits.
    fn sampled_call(
        &self,
        _chain: &mut dyn Iterator<Item = (MethodId, u32)>,
    ) -> Option<SampledCall> {
        None
    }

    /// Whether compiled code has ever given up for `reason` at this bytecode, or with no `bci`,
    /// anywhere in the method.
    fn has_failed(&self, _method: MethodId, _bci: Option<u32>, _reason: Reason) -> bool {
        false
    }
}
