//! Writes and defines the hidden class behind a call site.
//!
//! Its pool is linked from the start. So it runs what its site was checked against, may use the
//! library's private helpers, and never asks a class loader for anything.

use jitra_bytecode::access::{FINAL, PRIVATE, STATIC, SUPER, SYNTHETIC};
use jitra_bytecode::opcode::*;
use jitra_bytecode::write::{Assembler, ClassWriter};
use jitra_bytecode::{BasicType, Kind, Text};

use super::Site;
use crate::known;
use crate::link::{self, Definition, Hidden, Lifetime};
use crate::metadata::{ClassRef, FieldRef, Loader, MethodRef, Resolved};
use crate::thread::Thread;
use crate::throw::{NO_SUCH_METHOD, Result};

/// The method that a site calls. Reflection lists no method whose name starts so.
const ENTRY: &str = "<site>";

pub(super) struct Forge<'a> {
    site: &'a Site<'a>,
    pub name: Vec<u8>,
    pub writer: ClassWriter,
    links: Vec<(u16, Resolved)>,
}

/// One method under construction.
pub(super) struct Body<'a> {
    pub code: Assembler<'a>,
    thread: &'a Thread,
    links: &'a mut Vec<(u16, Resolved)>,
    /// The first slot that no argument or local has.
    free_slot: u16,
    /// What one call takes from the stack, if that is more than the locals hold.
    stack: u16,
}

impl<'a> Forge<'a> {
    /// A class in the package of the site's own, which adds `suffix` to its name.
    pub fn new(site: &'a Site<'a>, suffix: &str) -> Self {
        let stem = site.owner.name.0.iter();
        let stem = stem.map(|&byte| if byte == b'.' { b'_' } else { byte });
        Self {
            site,
            name: stem.chain(suffix.bytes()).collect(),
            writer: ClassWriter::default(),
            links: Vec::new(),
        }
    }

    pub fn method(
        &mut self,
        access: u16,
        name: impl AsRef<[u8]>,
        descriptor: Text,
        write: impl FnOnce(&mut Body) -> Result<()>,
    ) -> Result<()> {
        // No body holds more on its stack than one call's arguments, and these few besides.
        const SPARE_STACK: u16 = 8;
        let slots = jitra_bytecode::MethodDescriptor::parse(descriptor)?.slots as u16;
        let mut body = Body {
            code: Assembler::new(&mut self.writer.pool),
            thread: self.site.thread,
            links: &mut self.links,
            free_slot: slots + u16::from(access & STATIC == 0),
            stack: 0,
        };
        write(&mut body)?;
        let code = body
            .code
            .finish(body.free_slot.max(body.stack) + SPARE_STACK, body.free_slot);
        self.writer.method(access, name, descriptor, Some(code));
        Ok(())
    }

    /// Adds the method that the site calls, defines the class, and returns that method.
    pub fn finish(
        mut self,
        interface: Option<ClassRef>,
        descriptor: Text,
        write: impl FnOnce(&mut Body) -> Result<()>,
    ) -> Result<MethodRef> {
        self.method(PRIVATE | STATIC | SYNTHETIC, ENTRY, descriptor, write)?;
        let Site { thread, owner, .. } = *self.site;
        let interfaces = Vec::from_iter(interface.map(|interface| interface.name));
        let access = FINAL | SUPER | SYNTHETIC;
        let bytes = self
            .writer
            .finish(access, &self.name, known::OBJECT.name, &interfaces);
        let definition = Definition {
            protection_domain: thread.mirror(owner).reference(thread, &known::CLASS_DOMAIN),
            source: Some(owner.java_name()),
            is_from_jdk: true,
            hidden: Some(Hidden {
                nest_host: Some(link::access::nest_host(thread, owner)?),
                lifetime: Lifetime::Shared(owner.realm),
            }),
            ..Definition::new(owner.loader, None)
        };
        let class = link::define(thread, &bytes, &definition)?;
        for (index, resolved) in self.links {
            class.resolved.fill(index, resolved);
        }
        link::initialize(thread, class)?;
        Ok(class
            .declared_method(ENTRY.into(), descriptor)
            .expect("it was just written"))
    }
}

/// The opcode for `kind`, among those that follow the one for `int`.
fn typed(opcode: u8, kind: Kind) -> u8 {
    opcode + kind as u8
}

impl Body<'_> {
    pub fn reserve_stack(&mut self, slots: u16) {
        self.stack = slots;
    }

    pub fn load(&mut self, kind: Kind, slot: u16) {
        self.code.local(typed(ILOAD, kind), slot);
    }

    /// Pops a value into a new local, and returns its slot.
    pub fn keep(&mut self, kind: Kind) -> u16 {
        let slot = self.free_slot;
        self.free_slot += kind.slots() as u16;
        self.code.local(typed(ISTORE, kind), slot);
        slot
    }

    pub fn finish_with(&mut self, kind: Option<Kind>) {
        self.code
            .bytes(&[kind.map_or(RETURN, |kind| typed(IRETURN, kind))]);
    }

    fn name(&mut self, class: ClassRef) {
        let index = self.code.pool.class(class.name);
        self.links.push((index, Resolved::Class(class)));
    }

    pub fn class(&mut self, opcode: u8, class: ClassRef) {
        self.name(class);
        self.code.class(opcode, class.name);
    }

    pub fn get(&mut self, field: FieldRef) {
        self.name(field.class);
        let index = self
            .code
            .member(GETFIELD, field.class.name, field.name(), field.descriptor());
        self.links.push((index, Resolved::Field(field)));
    }

    pub fn call(&mut self, opcode: u8, named: ClassRef, method: MethodRef) {
        self.name(named);
        let index = self
            .code
            .member(opcode, named.name, method.name(), method.descriptor());
        self.links.push((index, Resolved::Method(method)));
    }

    pub fn library_class(&self, name: &str) -> Result<ClassRef> {
        link::load(self.thread, Loader::boot(), name.into())
    }

    /// Calls a method of the library, which may be private to it.
    pub fn call_library(&mut self, class: &str, name: &str, descriptor: &str) -> Result<()> {
        let class = self.library_class(class)?;
        let method = class.declared_method(name.into(), descriptor.into());
        let method = method.ok_or_else(|| NO_SUCH_METHOD.with(name))?;
        let opcode = match () {
            () if method.is_static() => INVOKESTATIC,
            () if method.is_constructor() => INVOKESPECIAL,
            () => INVOKEVIRTUAL,
        };
        self.call(opcode, class, method);
        Ok(())
    }
}

/// The letter of a type in a descriptor.
pub(super) fn letter(basic_type: BasicType) -> char {
    basic_type.letter().into()
}

/// Each type with the slot that it starts at, from `first` on.
pub(super) fn with_slots(types: &[ClassRef], first: u16) -> impl Iterator<Item = (ClassRef, u16)> {
    types.iter().scan(first, |next, &class| {
        let slot = *next;
        *next += class.basic_type.kind().slots() as u16;
        Some((class, slot))
    })
}
