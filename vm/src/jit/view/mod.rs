//! The VM as one compilation sees it. It loads no class and runs no Java code.

mod constants;
mod linking;

use std::borrow::Cow;
use std::cell::RefCell;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use jitra_bytecode::{BasicType, Code, Pool, Text, access};
use jitra_codegen::machine::{Host, Machine, ObjectPlace, RuntimeFunction, SubtypeTest};
use jitra_opt::ir::{Reach, Reason, Width};
use jitra_opt::vm::{
    CallTarget, ClassId, ClassInfo, Constant, FieldId, FieldInfo, InlineHint, Layout,
    MethodCounters, MethodId, MethodInfo, ObjectId, SampledCall, SampledCallee, Vm,
};
use rustc_hash::FxHashSet;

use super::assumptions::Assumption;
use super::leaves::{self, Effect};
use super::machine::MACHINE;
use super::sweep::Holdings;
use super::{commands, contexts, entries, failures};
use crate::link::{self, resolve};
use crate::memory::{Meta, Realm, layout};
use crate::metadata::profile::Profile;
use crate::metadata::{
    Body, ClassRef, DISPLAY_SIZE, FieldRef, Hint, MethodRef, Root, Shape, Traits,
};
use crate::object::{ELEMENTS_OFFSET, Handle, Object};
use crate::options::Tier;
use crate::thread::Thread;
use crate::thread::stack::Activation;
use crate::throw::Result;
use crate::{known, natives};

pub(super) use self::linking::named_class;

/// The metadata for an id that a view gave out, and that may since have been in compiled code.
fn metadata<T>(id: u32) -> Meta<T> {
    assert!(
        layout::METADATA.contains(&(id as usize)),
        "{id:#x} is not metadata"
    );
    // SAFETY: ids are addresses, and the compiler keeps those of each type apart.
    unsafe { Meta::from_address(id) }.expect("it is not zero")
}

pub(super) fn class_of(id: u32) -> ClassRef {
    metadata(id)
}

pub(super) fn method_of(id: u32) -> MethodRef {
    metadata(id)
}

fn field_of(id: FieldId) -> FieldRef {
    metadata(id.0)
}

fn class_id(class: ClassRef) -> ClassId {
    ClassId(class.address())
}

fn method_id(method: MethodRef) -> MethodId {
    MethodId(method.address())
}

fn field_id(field: FieldRef) -> FieldId {
    FieldId(field.address())
}

fn instance_fields(class: ClassRef) -> impl Iterator<Item = FieldRef> {
    let fields = class.ancestry().flat_map(|class| class.get().fields);
    fields.filter(|field| !field.is_static()).map(Meta::of)
}

fn text(text: Text<'static>) -> Cow<'static, str> {
    str::from_utf8(text.0).map_or_else(|_| text.to_string().into(), Cow::from)
}

fn width(basic_type: BasicType) -> Width {
    Width::of_descriptor(basic_type.letter())
}

fn has_no_subtypes(class: ClassRef) -> bool {
    let innermost = class.innermost();
    innermost.has(access::FINAL) || innermost.is(Traits::PRIMITIVE)
}

pub(super) struct View<'a> {
    thread: &'a Thread,
    tier: Tier,
    /// By [`ObjectId`], each with its place once the code needs one.
    objects: RefCell<Vec<(Handle, Option<ObjectPlace>)>>,
    assumptions: RefCell<Vec<Assumption>>,
    roots: RefCell<Vec<Root>>,
    /// Those of the classes that the compiler has asked about. Any other that its code names is kept
    /// loaded by one of these.
    realms: RefCell<FxHashSet<Realm>>,
    /// How many handles the thread held before.
    outer_handles: usize,
}

impl<'a> View<'a> {
    /// `thread` must be safe.
    pub fn new(thread: &'a Thread, tier: Tier) -> Self {
        Self {
            thread,
            tier,
            objects: RefCell::default(),
            assumptions: RefCell::default(),
            roots: RefCell::default(),
            realms: RefCell::default(),
            outer_handles: thread.handles.count(),
        }
    }

    pub fn assumptions(&self) -> Vec<Assumption> {
        self.assumptions.take()
    }

    pub fn holdings(&self) -> Holdings {
        Holdings {
            roots: self.roots.take().into(),
            realms: self.realms.take().into_iter().collect(),
        }
    }

    #[inline]
    fn note(&self, class: ClassRef) {
        if let Some(realm) = class.realm {
            self.realms.borrow_mut().insert(realm);
        }
    }

    fn class_at(&self, id: u32) -> ClassRef {
        let class = class_of(id);
        self.note(class);
        class
    }

    fn method_at(&self, id: u32) -> MethodRef {
        let method = method_of(id);
        self.note(method.class);
        method
    }

    /// Runs `work` with the right to touch the heap.
    pub fn running<R>(&self, work: impl FnOnce() -> R) -> R {
        self.thread.become_running();
        let result = work();
        self.thread.become_safe();
        result
    }

    fn quietly<R>(&self, work: impl FnOnce(&Thread) -> Result<R>) -> Option<R> {
        self.running(|| self.thread.quietly(|| work(self.thread)))
    }

    /// Profiling code needs cells in every method that it takes in.
    fn profile(&self, method: MethodRef) -> Option<Meta<Profile>> {
        let start = || {
            (self.tier == Tier::Quick && method.body == Body::Bytecode)
                .then(|| Profile::of(&method))
        };
        method.counters.profile.get().or_else(start)
    }
}

impl Drop for View<'_> {
    fn drop(&mut self) {
        self.running(|| self.thread.handles.truncate(self.outer_handles));
    }
}

impl Vm for View<'_> {
    fn layout(&self) -> Layout {
        Layout {
            array_elements: ELEMENTS_OFFSET as i32,
            bit_counts: MACHINE.features.bmi,
            fuses: MACHINE.features.fma,
            vectors: Some(MACHINE.features.vectors()),
            hash_shift: crate::object::mark::HASH_SHIFT,
        }
    }

    fn class(&self, class: ClassId) -> ClassInfo<'_> {
        let class = self.class_at(class.0);
        ClassInfo {
            name: text(class.name),
            is_interface: class.is_interface(),
            is_abstract: !class.is_array() && !class.is_instantiable(),
            is_final: has_no_subtypes(class),
            is_initialized: class.is_initialized(),
            is_special: class.is(Traits::FINALIZABLE)
                || !(class.shape == Shape::Instance || class.is_array()),
            element: class.element.map(|element| width(element.basic_type)),
            element_class: class
                .element
                .filter(|element| !element.is(Traits::PRIMITIVE))
                .map(class_id),
        }
    }

    fn method(&self, method: MethodId) -> MethodInfo<'_> {
        let method = self.method_at(method.0);
        let annotated = if method.has_hint(Hint::DontInline)
            || entries::replacement(method).is_some()
        {
            InlineHint::Never
        } else if method.has_hint(Hint::ForceInline) || method.has_hint(Hint::CompiledLambdaForm) {
            InlineHint::Always
        } else {
            InlineHint::None
        };
        MethodInfo {
            class: class_id(method.class),
            name: text(method.name()),
            descriptor: text(method.descriptor()),
            is_static: method.is_static(),
            is_synchronized: method.has(access::SYNCHRONIZED),
            is_trusted: method.class.is(Traits::TRUSTED),
            inlining: commands::inline_hint(method).unwrap_or(annotated),
        }
    }

    fn field(&self, field: FieldId) -> FieldInfo<'_> {
        let field = field_of(field);
        let base = if field.is_static() {
            field.class.mirror
        } else {
            0
        };
        FieldInfo {
            class: class_id(field.class),
            name: text(field.name()),
            width: width(field.basic_type),
            offset: (base + field.offset) as i32,
            is_volatile: field.has(access::VOLATILE),
            is_final: field.has(access::FINAL),
            is_stable: field.has_hint(Hint::Stable),
        }
    }

    fn field_class(&self, field: FieldId) -> Option<ClassId> {
        let field = field_of(field);
        self.loaded_class(field.class, field.descriptor())
    }

    fn code(&self, method: MethodId) -> Option<(Code<'_>, Pool<'_>)> {
        let method = self.method_at(method.0);
        (method.body == Body::Bytecode).then(|| (method.code(), method.class.pool.clone()))
    }

    fn class_at(&self, method: MethodId, bci: u32) -> Option<ClassId> {
        self.link_class(self.method_at(method.0), bci).map(class_id)
    }

    fn field_at(&self, method: MethodId, bci: u32) -> Option<FieldId> {
        self.link_field(self.method_at(method.0), bci).map(field_id)
    }

    fn call_at(&self, method: MethodId, bci: u32) -> Option<CallTarget> {
        self.link_call(self.method_at(method.0), bci)
    }

    fn constant_at(&self, method: MethodId, bci: u32) -> Option<Constant> {
        self.link_constant(self.method_at(method.0), bci)
    }

    fn catch_class(&self, method: MethodId, index: u16) -> Option<ClassId> {
        self.quietly(|thread| resolve::class(thread, self.method_at(method.0).class, index))
            .map(class_id)
    }

    fn class_of_descriptor(&self, method: MethodId, descriptor: &str) -> Option<ClassId> {
        self.loaded_class(self.method_at(method.0).class, descriptor.into())
    }

    fn is_subtype(&self, sub: ClassId, of: ClassId) -> bool {
        self.class_at(sub.0).is_subtype_of(self.class_at(of.0))
    }

    fn select(&self, receiver: ClassId, method: MethodId) -> Option<MethodId> {
        let (receiver, method) = (self.class_at(receiver.0), self.method_at(method.0));
        let target = receiver
            .is_subtype_of(method.class)
            .then(|| link::select(receiver, method))?;
        target
            .ok()
            .filter(|target| target.body != Body::Abstract)
            .map(method_id)
    }

    fn assume_unique_target(&self, receiver: ClassId, method: MethodId) -> Option<MethodId> {
        let (receiver, method) = (self.class_at(receiver.0), self.method_at(method.0));
        let mut assumptions = self.assumptions.borrow_mut();
        let is_same = |made: &&Assumption| (made.receiver, made.method) == (receiver, method);
        if let Some(made) = assumptions.iter().find(is_same) {
            return Some(method_id(made.target));
        }
        let made = receiver
            .is_subtype_of(method.class)
            .then(|| Assumption::find(receiver, method))?;
        let made = made.filter(|made| made.target.body != Body::Abstract)?;
        assumptions.push(made);
        self.note(made.target.class);
        Some(method_id(made.target))
    }

    fn mirror(&self, class: ClassId) -> Option<ObjectId> {
        Some(self.running(|| self.object_id(Object::mirror(self.class_at(class.0)))))
    }

    fn mirrored_class(&self, object: ObjectId) -> Option<ClassId> {
        let mirrored = self.inspect(object, |object| {
            (object.class().shape == Shape::Mirror).then(|| object.mirrored())
        });
        mirrored
            .filter(|class| !class.is(Traits::PRIMITIVE))
            .map(class_id)
    }

    fn class_of(&self, object: ObjectId) -> Option<ClassId> {
        Some(class_id(self.inspect(object, Object::class)))
    }

    fn constant_field(&self, object: Option<ObjectId>, field: FieldId) -> Option<Constant> {
        self.settled_value(object, field_of(field))
    }

    fn field_at_offset(&self, class: ClassId, offset: i64) -> Option<FieldId> {
        let mut fields = instance_fields(self.class_at(class.0));
        fields
            .find(|field| i64::from(field.offset) == offset)
            .map(field_id)
    }

    fn cloned_fields(&self, class: ClassId) -> Option<Vec<FieldId>> {
        let class = self.class_at(class.0);
        let is_plain = class.shape == Shape::Instance
            && class.is_instantiable()
            && class.is_initialized()
            && !class.is(Traits::FINALIZABLE)
            && known::CLONEABLE.includes(class);
        is_plain.then(|| instance_fields(class).map(field_id).collect())
    }

    fn box_cache(&self, class: ClassId) -> Option<ObjectId> {
        self.running(|| Some(self.object_id(crate::runtime::boxes::cache(class_of(class.0))?)))
    }

    fn array_length(&self, array: ObjectId) -> Option<i32> {
        self.inspect(array, |array| {
            array.class().is_array().then(|| array.length() as i32)
        })
    }

    fn array_element(&self, array: ObjectId, index: i32) -> Option<Constant> {
        self.element(array, index)
    }

    fn linker_target(&self, linker: MethodId, object: ObjectId) -> Option<CallTarget> {
        self.link_handle(self.method_at(linker.0), object)
    }

    fn caller_class(&self, callers: &mut dyn Iterator<Item = MethodId>) -> Option<ObjectId> {
        let mut callers = callers.map(|method| self.method_at(method.0));
        self.mirror(class_id(
            callers
                .find(|&method| !natives::is_call_machinery(method))?
                .class,
        ))
    }

    fn leaf(&self, method: MethodId) -> Option<(u32, Reach)> {
        let (index, effect) = leaves::find(self.method_at(method.0))?;
        let reach = match effect {
            Effect::Pure => Reach::Pure,
            Effect::Reads => Reach::Reads,
            Effect::Impure => Reach::Writes,
            Effect::Attempt => return None,
        };
        Some((RuntimeFunction::leaf(index), reach))
    }

    fn counters(&self, method: MethodId) -> Option<MethodCounters> {
        let method = self.method_at(method.0);
        self.profile(method).map(|_| MethodCounters {
            invocations: method.counters.invocations.as_ptr() as u32,
            back_edges: method.counters.back_edges.as_ptr() as u32,
        })
    }

    fn profile_at(&self, method: MethodId, bci: u32) -> Option<u32> {
        self.profile(self.method_at(method.0))
            .map(|profile| profile.cells(bci as usize).as_ptr() as u32)
    }

    fn read_counter(&self, address: u32) -> u32 {
        assert!(
            layout::COUNTERS.contains(&(address as usize)),
            "{address:#x} is no counter"
        );
        // SAFETY: the address came from `counters` or `profile_at`.
        unsafe { AtomicU32::from_ptr(address as usize as *mut u32) }.load(Relaxed)
    }

    fn sampled_call(
        &self,
        chain: &mut dyn Iterator<Item = (MethodId, u32)>,
    ) -> Option<SampledCall> {
        let context = contexts::find(chain.map(|(method, bci)| Activation {
            method: method_of(method.0),
            bci,
        }))?;
        let callees = context.callees.iter().map(|callee| SampledCallee {
            method: method_id(callee.method),
            receiver: callee.receiver.map(class_id),
            share: context.share(callee),
        });
        Some(SampledCall {
            depth: context.chain.len(),
            callees: callees.collect(),
        })
    }

    fn has_failed(&self, method: MethodId, bci: Option<u32>, reason: Reason) -> bool {
        failures::has_failed(self.method_at(method.0), bci, reason)
    }
}

impl Host for View<'_> {
    fn machine(&self) -> &Machine {
        &MACHINE
    }

    fn instance_size(&self, class: ClassId) -> Option<u32> {
        let class = self.class_at(class.0);
        (!class.is(Traits::FINALIZABLE)).then_some(class.instance_size)
    }

    fn subtype_test(&self, class: ClassId) -> SubtypeTest {
        match self.class_at(class.0) {
            class if has_no_subtypes(class) => SubtypeTest::Exact,
            class if (class.depth as usize) < DISPLAY_SIZE => SubtypeTest::Display(class.depth),
            class => SubtypeTest::Cache {
                selector: class.selector,
                slot: class.is_interface().then(|| class.interface_slot() as u32),
            },
        }
    }

    fn object_place(&self, object: ObjectId) -> ObjectPlace {
        self.place(object)
    }
}
