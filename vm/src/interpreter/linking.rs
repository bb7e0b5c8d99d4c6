//! What an instruction does the first time: resolve, check, initialize, and note that in the pool.

use jitra_bytecode::version::JAVA_9;
use jitra_bytecode::{Instruction, InvokeKind, access};

use crate::link::{self, dynamic, polymorphic, resolve};
use crate::memory::Meta;
use crate::metadata::{CallSite, ClassRef, FieldRef, MethodRef, Resolved, Use};
use crate::thread::{Thread, Value};
use crate::throw::Result;

/// Links every instruction of a method for which that loads and initializes nothing.
pub fn link_quietly(thread: &Thread, user: MethodRef) {
    use Instruction::*;
    for (_, instruction) in user.code().instructions().flatten() {
        let call = |index, kind, usage| callee(thread, user, index, kind, usage).map(drop);
        let link = || match instruction {
            _ if let Some((index, usage)) = Use::of_field(&instruction) => {
                field(thread, user, index, usage).map(drop)
            }
            Invoke(kind @ InvokeKind::Virtual, index) => call(index, kind, Use::VIRTUAL),
            Invoke(kind @ InvokeKind::Special, index) => call(index, kind, Use::SPECIAL),
            Invoke(kind @ InvokeKind::Static, index) => call(index, kind, Use::STATIC),
            Invoke(kind @ InvokeKind::Interface, index) => call(index, kind, Use::INTERFACE),
            Invoke(..) | Ldc(_) => Ok(()),
            _ => instruction
                .pool_index()
                .map_or(Ok(()), |index| class(thread, user, index).map(drop)),
        };
        thread.scope(|| thread.quietly(link));
    }
}

#[cold]
pub(super) fn class(thread: &Thread, user: MethodRef, index: u16) -> Result<ClassRef> {
    resolve::class(thread, user.class, index)
}

#[cold]
pub(super) fn class_for_new(thread: &Thread, user: MethodRef, index: u16) -> Result<ClassRef> {
    let class = resolve::class_for_new(thread, user.class, index)?;
    link::initialize(thread, class).map(|()| class)
}

/// A constant as a slot.
#[inline(never)]
pub(super) fn constant(thread: &Thread, user: MethodRef, index: u16) -> Result<u64> {
    thread.scope(|| dynamic::constant(thread, user.class, index).map(Value::bits))
}

#[cold]
pub(super) fn field(thread: &Thread, user: MethodRef, index: u16, usage: Use) -> Result<FieldRef> {
    let (is_static, is_store) = (usage.is_of_static_field(), usage.is_store());
    let field = thread.scope(|| resolve::field(thread, user, index, usage))?;
    if is_static {
        link::initialize(thread, field.class)?;
    }
    // Whether a final field may be set depends on the method, and methods share the entry.
    let is_settled =
        !(is_store && field.has(access::FINAL)) || only_initializers_store(user.class, index);
    if is_settled && (!is_static || field.class.is_initialized()) {
        user.resolved.allow(index, usage);
    }
    Ok(field)
}

/// Whether no method of the class would be refused a store through this entry.
fn only_initializers_store(class: ClassRef, index: u16) -> bool {
    use jitra_bytecode::opcode::{PUTFIELD, PUTSTATIC};
    let [high, low] = index.to_be_bytes();
    // Operand bytes may pass for such a store, which only keeps the checked path in use.
    let stores = |code: &[u8]| {
        code.array_windows()
            .any(|bytes| *bytes == [PUTFIELD, high, low] || *bytes == [PUTSTATIC, high, low])
    };
    class.is(crate::metadata::Traits::TRUSTED)
        || !class.is_since(JAVA_9)
        || class
            .methods
            .iter()
            .all(|method| method.name().0.starts_with(b"<") || !stores(method.bytecode()))
}

/// What a call instruction calls.
pub(super) enum Callee {
    Method(MethodRef),
    Site(Meta<CallSite>),
}

#[inline(never)]
pub(super) fn callee(
    thread: &Thread,
    user: MethodRef,
    index: u16,
    kind: InvokeKind,
    usage: Use,
) -> Result<Callee> {
    let site = match user.resolved.get(index) {
        Some(Resolved::Site(site)) => Some(site),
        Some(Resolved::Method(_)) => None,
        _ => polymorphic::site(thread, user.class, index)?,
    };
    if let Some(site) = site {
        // The library's adapters are static, and take the receiver as an argument.
        let is_linker = site.appendix.is_none() && site.adapter.is_static();
        if is_linker != (kind == InvokeKind::Static) {
            resolve::check_static(site.adapter, !site.adapter.is_static())?;
        }
        return Ok(Callee::Site(site));
    }
    let method = thread.scope(|| resolve::method(thread, user.class, index, kind))?;
    if kind == InvokeKind::Static {
        link::initialize(thread, method.class)?;
    }
    let is_cached =
        matches!(user.resolved.get(index), Some(Resolved::Method(cached)) if cached == method);
    if is_cached && (kind != InvokeKind::Static || method.class.is_initialized()) {
        user.resolved.allow(index, usage);
    }
    Ok(Callee::Method(method))
}

#[inline(never)]
pub(super) fn dynamic_site(
    thread: &Thread,
    user: MethodRef,
    bci: u32,
    index: u16,
) -> Result<Meta<CallSite>> {
    let link = || thread.scope(|| dynamic::link_site(thread, user, bci, index));
    dynamic::linked_site(user, bci, index).map_or_else(link, Ok)
}
