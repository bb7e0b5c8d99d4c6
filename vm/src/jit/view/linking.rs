//! What a bytecode refers to, as far as that can be told without loading or running anything.

use jitra_bytecode::{Instruction, InvokeKind, Text};
use jitra_opt::ir;
use jitra_opt::vm::{CallTarget, ClassId, Constant, ObjectId};

use super::{View, class_id, has_no_subtypes, method_id};
use crate::known;
use crate::link::{self, dynamic, polymorphic, resolve};
use crate::metadata::{Body, CallSite, ClassRef, Dispatch, FieldRef, MethodRef, Resolved, Use};
use crate::object::{array_of, primitive_array};

fn instruction(method: MethodRef, bci: u32) -> Option<Instruction<'static>> {
    jitra_bytecode::decode(method.bytecode(), bci)
        .ok()
        .map(|(instruction, _)| instruction)
}

/// The class of a `checkcast` that has been linked.
pub fn named_class(method: MethodRef, bci: u32) -> Option<ClassRef> {
    match instruction(method, bci)? {
        Instruction::CheckCast(index) => method.resolved.class(index),
        _ => None,
    }
}

fn direct(method: MethodRef) -> CallTarget {
    CallTarget {
        method: method_id(method),
        dispatch: ir::Dispatch::Direct,
        named_class: None,
        appendix: None,
    }
}

fn selected(method: MethodRef) -> CallTarget {
    let dispatch = match method.dispatch {
        Dispatch::Direct => ir::Dispatch::Direct,
        Dispatch::Vtable => ir::Dispatch::Virtual(method.index),
        Dispatch::Selector => ir::Dispatch::Interface(method.index),
    };
    CallTarget {
        dispatch,
        ..direct(method)
    }
}

impl View<'_> {
    pub(super) fn loaded_class(&self, user: ClassRef, descriptor: Text) -> Option<ClassId> {
        let is_reference = matches!(descriptor.0.first(), Some(b'L' | b'['));
        let find =
            || self.quietly(|thread| link::class_of_descriptor(thread, user.loader, descriptor));
        is_reference.then(find).flatten().map(class_id)
    }

    fn pool_class(&self, user: MethodRef, index: u16) -> Option<ClassRef> {
        let resolve = || self.quietly(|thread| resolve::class(thread, user.class, index));
        user.resolved.class(index).or_else(resolve)
    }

    pub(super) fn link_class(&self, user: MethodRef, bci: u32) -> Option<ClassRef> {
        use Instruction::*;
        match instruction(user, bci)? {
            New(index)
            | CheckCast(index)
            | InstanceOf(index)
            | NewMultiArray { class: index, .. } => self.pool_class(user, index),
            NewPrimitiveArray(element) => Some(self.running(|| primitive_array(element))),
            NewReferenceArray(index) => {
                let element = self.pool_class(user, index)?;
                Some(self.running(|| array_of(element)))
            }
            _ => None,
        }
    }

    pub(super) fn link_field(&self, user: MethodRef, bci: u32) -> Option<FieldRef> {
        let (index, usage) = Use::of_field(&instruction(user, bci)?)?;
        let resolve = || self.quietly(|thread| resolve::field(thread, user, index, usage));
        user.resolved.field(index, usage).or_else(resolve)
    }

    fn adapter(&self, site: &CallSite) -> CallTarget {
        let appendix = site
            .appendix
            .and_then(|root| self.running(|| Some(self.object_id(root.slot().load()?))));
        CallTarget {
            appendix,
            ..direct(site.adapter)
        }
    }

    pub(super) fn link_call(&self, user: MethodRef, bci: u32) -> Option<CallTarget> {
        let Instruction::Invoke(kind, index) = instruction(user, bci)? else {
            return None;
        };
        let site = match user.resolved.get(index) {
            _ if kind == InvokeKind::Dynamic => Some(dynamic::linked_site(user, bci, index)?),
            Some(Resolved::Site(site)) => Some(site),
            Some(Resolved::Method(_)) => None,
            _ => self.quietly(|thread| polymorphic::site(thread, user.class, index))?,
        };
        if let Some(site) = site {
            return Some(self.adapter(&site));
        }
        let method = self.quietly(|thread| resolve::method(thread, user.class, index, kind))?;
        let named = self.pool_class(user, user.class.pool.member(index).ok()?.class)?;
        let target = match kind {
            InvokeKind::Static | InvokeKind::Special => direct(method),
            _ if has_no_subtypes(named) => direct(link::select(named, method).ok()?),
            _ => selected(method),
        };
        Some(CallTarget {
            named_class: Some(class_id(named)),
            ..target
        })
    }

    pub(super) fn link_constant(&self, user: MethodRef, bci: u32) -> Option<Constant> {
        let Instruction::Ldc(index) = instruction(user, bci)? else {
            return None;
        };
        self.quietly(|thread| Ok(self.constant(dynamic::constant(thread, user.class, index)?)))
    }

    pub(super) fn link_handle(&self, linker: MethodRef, object: ObjectId) -> Option<CallTarget> {
        self.inspect(object, |object| {
            let is_a = |class: Option<ClassRef>| {
                class.is_some_and(|class| object.class().is_subtype_of(class))
            };
            match linker.body {
                Body::InvokeBasic if is_a(known::METHOD_HANDLE.if_loaded()) => {
                    polymorphic::handle_entry(object).map(direct)
                }
                Body::LinkToDirect if is_a(known::MEMBER_NAME.if_loaded()) => {
                    polymorphic::member_method(object).map(direct)
                }
                Body::LinkToSelected if is_a(known::MEMBER_NAME.if_loaded()) => {
                    polymorphic::member_method(object).map(selected)
                }
                _ => None,
            }
        })
    }
}
