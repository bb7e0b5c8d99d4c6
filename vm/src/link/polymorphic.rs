//! Signature-polymorphic methods: those of method handles and var handles.
//!
//! The library links `invoke`, `invokeExact` and the access modes to adapters that it generates.
//! Those call six primitives, for which the VM makes one [`Method`] for each descriptor.

use jitra_bytecode::handle::INVOKE_VIRTUAL;
use jitra_bytecode::{Member, MethodDescriptor, Text, access};

use super::{dynamic, resolve};
use crate::heap::strings;
use crate::known;
use crate::memory::{METADATA, Meta, MetaCell, NameTable, saved};
use crate::metadata::{Body, CallSite, ClassRef, FieldOffset, Method, MethodRef, Resolved};
use crate::object::Object;
use crate::thread::Thread;
use crate::throw::Result;

saved! {
    /// By name and descriptor.
    static PRIMITIVES: MetaCell<NameTable<MethodRef>>;
}

/// Whether calls of this method take any descriptor.
pub fn is_polymorphic(class: ClassRef, name: Text) -> bool {
    let flags = access::NATIVE | access::VARARGS;
    (class.name == known::METHOD_HANDLE.name || class.name == "java/lang/invoke/VarHandle")
        && class
            .methods
            .iter()
            .any(|method| method.name() == name && method.access & flags == flags)
}

/// `invokeBasic` or a `linkTo` method with this descriptor. Other names have none.
pub fn primitive(name: Text, descriptor: Text) -> Result<Option<MethodRef>> {
    let (body, flags) = match name.0 {
        b"invokeBasic" => (Body::InvokeBasic, access::FINAL),
        b"linkToStatic" | b"linkToSpecial" => (Body::LinkToDirect, access::STATIC),
        b"linkToVirtual" | b"linkToInterface" => (Body::LinkToSelected, access::STATIC),
        b"linkToNative" => (Body::Native, access::STATIC),
        _ => return Ok(None),
    };
    let primitives = PRIMITIVES
        .get_or_fill(|| METADATA.put(NameTable::default()))
        .get();
    let key = [name.0, descriptor.0].concat();
    if let Some(&method) = primitives.get(Text(&key)) {
        return Ok(Some(method));
    }
    let key = METADATA.copy(&key);
    let (name, descriptor) = key.split_at(name.0.len());
    let member = Member {
        access: flags | access::NATIVE | access::SYNTHETIC,
        name: Text(name),
        descriptor: Text(descriptor),
        attributes: Default::default(),
    };
    let class = known::METHOD_HANDLE.loaded();
    let mut method = Method::new(class, None, class.resolved, &member, &[], &[])?;
    method.body = body;
    Ok(Some(*primitives.insert(
        None,
        Text(key),
        METADATA.put(method),
    )))
}

/// Links a call if it is signature-polymorphic. Unless the site has an appendix, its adapter is a
/// [`primitive`].
pub fn site(thread: &Thread, owner: ClassRef, index: u16) -> Result<Option<Meta<CallSite>>> {
    let member = owner.pool.member(index)?;
    let named = resolve::class(thread, owner, member.class)?;
    if !is_polymorphic(named, member.name) {
        return Ok(None);
    }
    let resolved = resolve::once(thread, owner, index, || {
        if let Some(adapter) = primitive(member.name, member.descriptor)? {
            let wanted = super::access::Member {
                named,
                holder: named,
                access: adapter.access,
            };
            super::access::check_member(thread, owner, &wanted, || format!("method {adapter}"))?;
            return Ok(Resolved::Site(dynamic::new_site(owner, (adapter, None), 0)));
        }
        let method_type =
            dynamic::method_type(thread, owner, MethodDescriptor::parse(member.descriptor)?)?;
        let arguments = [
            thread.mirror(owner).into(),
            i32::from(INVOKE_VIRTUAL).into(),
            thread.mirror(named).into(),
            strings::intern_text(thread, member.name)?.into(),
            method_type.into(),
        ];
        dynamic::link_adapter(thread, owner, &known::LINK_METHOD, &arguments, 0).map(Resolved::Site)
    })?;
    match resolved {
        Resolved::Site(site) => Ok(Some(site)),
        _ => Err(resolve::wrong_entry(owner, index)),
    }
}

/// The method that a resolved `MemberName` stands for.
#[inline]
pub fn member_method(member_name: Object) -> Option<MethodRef> {
    member_name.injected(&known::MEMBER_METHOD)
}

/// The method that runs a method handle's lambda form.
#[inline]
pub fn handle_entry(method_handle: Object) -> Option<MethodRef> {
    let form = method_handle.slot(known::HANDLE_FORM.offset()).load()?;
    member_method(form.slot(known::FORM_ENTRY.offset()).load()?)
}
