//! Methods.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

use jitra_bytecode::{Attributes, BasicType, Code, Kind, Member, MethodDescriptor, Text, access};

use super::profile::Counters;
use super::{ClassRef, Hint, Hints, Identity, PoolCache, Traits};
use crate::memory::{COUNTERS, Counted, METADATA, Meta, Movable, Realm, layout};

pub type MethodRef = Meta<Method>;

/// What runs when a method is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Body {
    Bytecode,
    Native,
    Abstract,
    /// Calls the lambda form of the method handle that is its receiver.
    InvokeBasic,
    /// `linkToStatic` and `linkToSpecial`: calls the method that its last argument names.
    LinkToDirect,
    /// `linkToVirtual` and `linkToInterface`: the same, selected by the first argument's class.
    LinkToSelected,
}

/// How a call with a receiver finds its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Dispatch {
    /// Nothing can override it.
    Direct,
    /// `index` is its place in the vtable.
    Vtable,
    /// It belongs to an interface, and `index` is its selector.
    Selector,
}

/// A method of a class file, or a method-handle linker that the VM made.
#[repr(C, align(8))]
pub struct Method {
    /// The address that compiled callers call.
    pub entry: AtomicU32,
    pub class: ClassRef,
    pub counters: Movable<Counters>,
    /// See [`Dispatch`].
    pub index: u32,
    pub access: u16,
    /// The receiver included.
    pub argument_slots: u16,
    pub max_locals: u16,
    pub max_stack: u16,
    /// Whether the interpreter should call `entry` instead of interpreting.
    pub has_code: AtomicBool,
    pub body: Body,
    pub dispatch: Dispatch,
    /// 0, 1 or 2.
    pub result_slots: u8,
    /// `Reference` for `void`.
    pub result_type: BasicType,
    pub(crate) hints: Hints,
    /// Its place in `class.methods`.
    pub slot: u16,
    /// Its class's cache, one load closer.
    pub resolved: PoolCache,
    /// The contents of its `Code` attribute, which are empty unless it has bytecode.
    pub(crate) code_attribute: Counted<4>,
    /// Where its attributes lie in the class file.
    attributes_offset: u32,
    pub identity: Identity,
    /// See [`Method::binding`].
    binding: Option<Meta<AtomicUsize>>,
}

const _: () = assert!(size_of::<Method>() == 64);

/// Where the bytecode starts in a `Code` attribute.
const BYTECODE_OFFSET: usize = 8;

impl Method {
    /// A method that nothing overrides yet. `code_attribute` is empty if it has no bytecode.
    /// Does not follow `class`, which may still be under construction.
    pub fn new(
        class: ClassRef,
        realm: Option<Realm>,
        resolved: PoolCache,
        member: &Member<'static>,
        file: &[u8],
        code_attribute: &'static [u8],
    ) -> jitra_bytecode::Result<Self> {
        let descriptor = MethodDescriptor::parse(member.descriptor)?;
        let argument_slots = descriptor.slots as u16 + u16::from(!member.is_static());
        let mut code = Code::default();
        let body = if member.access & access::NATIVE != 0 {
            Body::Native
        } else if code_attribute.is_empty() {
            Body::Abstract
        } else {
            code = Code::parse(code_attribute)?;
            Body::Bytecode
        };
        let result = descriptor.result_type();
        let (metadata, counters) = (METADATA.of(realm), COUNTERS.of(realm));
        Ok(Self {
            entry: AtomicU32::new(layout::initial_entry()),
            class,
            counters: Movable::new(counters.put(Counters::default())),
            index: 0,
            access: member.access,
            argument_slots,
            max_locals: code.max_locals.max(argument_slots),
            max_stack: code.max_stack,
            has_code: AtomicBool::new(false),
            body,
            dispatch: Dispatch::Direct,
            result_slots: result.map_or(0, |result| result.kind().slots() as u8),
            result_type: result.unwrap_or(BasicType::Reference),
            hints: Hints::default(),
            slot: 0,
            resolved,
            code_attribute: Counted::of(code_attribute, &metadata),
            attributes_offset: member.attributes.offset_in(file),
            identity: Identity::new(member.name, member.descriptor, &metadata),
            binding: (body == Body::Native).then(|| counters.put(AtomicUsize::new(0))),
        })
    }

    /// Has the VM supply the method, in place of its bytecode.
    pub fn replace_by_native(&mut self) {
        self.body = Body::Native;
        self.code_attribute = Counted::copy(&[], &METADATA);
        self.binding = Some(COUNTERS.put(AtomicUsize::new(0)));
    }

    #[inline]
    pub fn name(&self) -> Text<'static> {
        self.identity.name()
    }

    #[inline]
    pub fn descriptor(&self) -> Text<'static> {
        self.identity.descriptor()
    }

    pub fn attributes(&self) -> Attributes<'static> {
        Attributes::at(self.class.pool.bytes(), self.attributes_offset)
    }

    /// Empty unless it has bytecode.
    #[inline]
    pub fn bytecode(&self) -> &'static [u8] {
        let parts = self
            .code_attribute
            .get()
            .split_first_chunk::<BYTECODE_OFFSET>();
        parts.map_or(&[], |(&[.., high, low], rest)| {
            &rest[..u16::from_be_bytes([high, low]).into()]
        })
    }

    /// Where the bytecode starts, which this finds without reading any.
    #[inline]
    pub fn bytecode_start(&self) -> *const u8 {
        self.code_attribute.start().wrapping_add(BYTECODE_OFFSET)
    }

    /// What a native method is bound to; see `natives::call`.
    #[inline]
    pub fn binding(&self) -> &'static AtomicUsize {
        self.binding.expect("the method is native").get()
    }

    #[inline]
    pub fn has(&self, flags: u16) -> bool {
        self.access & flags != 0
    }

    #[inline]
    pub fn is_static(&self) -> bool {
        self.has(access::STATIC)
    }

    pub fn is_constructor(&self) -> bool {
        self.name() == "<init>"
    }

    pub fn has_hint(&self, hint: Hint) -> bool {
        self.hints.has(hint, &self.class, || self.attributes())
    }

    /// Whether stack traces leave it out.
    pub fn is_hidden(&self) -> bool {
        self.class.is(Traits::HIDDEN) || self.has_hint(Hint::Hidden)
    }

    /// Its body, which is empty unless it has bytecode.
    pub fn code(&self) -> Code<'static> {
        Code::parse(self.code_attribute.get()).unwrap_or_default()
    }

    pub fn line(&self, bci: u32) -> Option<u16> {
        self.code().line(&self.class.pool, bci)
    }

    pub fn signature(&self) -> MethodDescriptor<'static> {
        MethodDescriptor::parse(self.descriptor()).expect("it parsed when the method was made")
    }

    /// The first slot and the type of each argument, the receiver included.
    pub fn arguments(&self) -> impl Iterator<Item = (usize, BasicType)> + use<> {
        let receiver = (!self.is_static()).then_some(BasicType::Reference);
        let types = receiver
            .into_iter()
            .chain(self.signature().parameter_types());
        types.scan(0, |next, argument| {
            let slot = *next;
            *next += argument.kind().slots();
            Some((slot, argument))
        })
    }

    pub fn result_kind(&self) -> Option<Kind> {
        (self.result_slots != 0).then(|| self.result_type.kind())
    }
}

impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "{}.{}{}",
            self.class,
            self.name(),
            self.descriptor()
        )
    }
}
