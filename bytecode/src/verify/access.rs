//! The rules for field accesses and calls.

use super::Verifier;
use super::types::{OBJECT, Type};
use crate::version::JAVA_8;
use crate::{Constant, Instruction, InvokeKind, Kind, MemberRef, MethodDescriptor, Result};

impl<'a> Verifier<'_, 'a> {
    fn this(&self) -> Type<'a> {
        Type::class(self.class.name)
    }

    /// A field, and the class that the reference names.
    fn field_at(&self, index: u16) -> Result<(MemberRef<'a>, Type<'a>)> {
        self.ensure(
            matches!(self.class.pool.get(index)?, Constant::Field { .. }),
            "The constant is not a field",
        )?;
        let field = self.class.pool.member(index)?;
        let owner = self.type_at(field.class)?;
        self.ensure(
            matches!(owner, Type::Reference(_, 0)),
            "An array has no fields",
        )?;
        Ok((field, owner))
    }

    pub(super) fn get_field(&mut self, index: u16, is_static: bool) -> Result<()> {
        let (field, owner) = self.field_at(index)?;
        if !is_static {
            let object = self.pop(owner)?;
            self.check_protected(field, object)?;
        }
        self.push(Type::of(field.descriptor))
    }

    pub(super) fn put_field(&mut self, index: u16, is_static: bool) -> Result<()> {
        let (field, owner) = self.field_at(index)?;
        self.pop(Type::of(field.descriptor))?;
        if is_static {
            return Ok(());
        }
        let object = self.pop_kind(Kind::Reference)?;
        // A constructor may set its own class's fields before it calls another.
        let is_declared = || {
            self.class
                .fields
                .iter()
                .any(|own| (own.name, own.descriptor) == (field.name, field.descriptor))
        };
        if object == Type::UninitializedThis && owner == self.this() && is_declared() {
            return Ok(());
        }
        self.expect(object, owner, "on operand stack")?;
        self.check_protected(field, object)
    }

    /// A protected member from another package may be used only on objects of this class.
    fn check_protected(&mut self, member: MemberRef<'a>, object: Type<'a>) -> Result<()> {
        let class = self.class.pool.class_name(member.class)?;
        let is_array_clone = matches!(object, Type::Reference(_, 1..))
            && member.name == "clone"
            && Type::class(class) == OBJECT;
        if object == self.this() || is_array_clone {
            return Ok(());
        }
        if self
            .ask(|classes| classes.is_protected_elsewhere(class, member.name, member.descriptor))?
        {
            self.ensure(object != OBJECT, "Bad access to protected data")?;
            self.expect(object, self.this(), "in an access to protected data")?;
        }
        Ok(())
    }

    pub(super) fn invoke(&mut self, kind: InvokeKind, index: u16) -> Result<()> {
        let (name, descriptor) = self.class.pool.signature(index)?;
        let descriptor = MethodDescriptor::parse(descriptor)?;
        self.check_call_site(kind, index, descriptor.slots)?;
        let is_constructor = kind == InvokeKind::Special && name == "<init>";
        self.ensure(
            is_constructor || !name.0.starts_with(b"<"),
            "Illegal call to internal method",
        )?;

        let parameters: Vec<Type> = descriptor.parameters().map(Type::of).collect();
        parameters
            .into_iter()
            .rev()
            .try_for_each(|parameter| self.pop(parameter).map(drop))?;
        if !matches!(kind, InvokeKind::Static | InvokeKind::Dynamic) {
            let method = self.class.pool.member(index)?;
            let owner = self.type_at(method.class)?;
            match kind {
                _ if is_constructor => self.construct(method, owner)?,
                InvokeKind::Special => self.call_special(method, owner)?,
                InvokeKind::Virtual => self
                    .pop(owner)
                    .and_then(|receiver| self.check_protected(method, receiver))?,
                _ => self.pop(owner).map(drop)?,
            }
        }
        descriptor
            .result_type()
            .map_or(Ok(()), |_| self.push(Type::of(descriptor.result)))
    }

    fn check_call_site(&self, kind: InvokeKind, index: u16, slots: usize) -> Result<()> {
        use InvokeKind::*;
        let is_right = match (kind, self.class.pool.get(index)?) {
            (Virtual | Special | Static, Constant::Method { .. }) => true,
            (Special | Static, Constant::InterfaceMethod { .. }) => {
                self.class.major_version >= JAVA_8
            }
            (Interface, Constant::InterfaceMethod { .. }) => {
                usize::from(self.byte(3)) == slots + 1 && self.byte(4) == 0
            }
            (Dynamic, Constant::InvokeDynamic { .. }) => self.byte(3) == 0 && self.byte(4) == 0,
            _ => false,
        };
        self.ensure(is_right, "The operands of a call do not suit its opcode")
    }

    fn call_special(&mut self, method: MemberRef<'a>, owner: Type<'a>) -> Result<()> {
        let class = self.class;
        let mut direct = class
            .interfaces
            .iter()
            .chain(&class.super_name)
            .chain([&class.name]);
        if !direct.any(|&name| Type::class(name) == owner) {
            self.ensure(
                !method.in_interface,
                "Bad invokespecial: the interface is not a direct superinterface",
            )?;
            self.expect(self.this(), owner, "in invokespecial")?;
        }
        self.pop(self.this()).map(drop)
    }

    fn construct(&mut self, method: MemberRef<'a>, owner: Type<'a>) -> Result<()> {
        let object = self.pop_kind(Kind::Reference)?;
        let made = match object {
            Type::UninitializedThis => {
                let is_next =
                    owner == self.this() || Some(owner) == self.class.super_name.map(Type::class);
                self.ensure(is_next, "Bad <init> method call")?;
                self.frame.is_constructing = false;
                self.this()
            }
            Type::Uninitialized(bci) => {
                let is_own = matches!(self.code.decode(bci)?.0, Instruction::New(index) if self.type_at(index) == Ok(owner));
                self.ensure(is_own, "Call to wrong <init> method")?;
                self.check_protected(method, owner)?;
                owner
            }
            _ => return self.fail("Bad operand type when invoking <init>"),
        };
        self.replace(object, made);
        Ok(())
    }
}
