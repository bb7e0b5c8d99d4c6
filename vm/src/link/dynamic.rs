//! Loadable constants and `invokedynamic`, which the library links unless `direct` can.

use jitra_bytecode::handle::INVOKE_STATIC;
use jitra_bytecode::{BasicType, Constant, MethodDescriptor, Reader};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{access, class_of_descriptor, direct, initialize, polymorphic, resolve};
use crate::heap::strings;
use crate::known::{self, KnownMethod};
use crate::memory::{Condemned, METADATA, Meta, MetaCell};
use crate::metadata::{CallSite, ClassRef, MethodRef, Resolved, Root};
use crate::object::Handle;
use crate::runtime::{arrays, boxes, exceptions, library};
use crate::thread::{Thread, Value};
use crate::throw::{INTERNAL_ERROR, Result, Throw};

/// The errors of the call sites that failed to link. Its lock also guards the lists of sites.
static FAILED_SITES: Mutex<FxHashMap<(MethodRef, u32), Root>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

/// The value that `ldc` pushes.
pub fn constant(thread: &Thread, owner: ClassRef, index: u16) -> Result<Value> {
    Ok(match owner.pool.get(index)? {
        Constant::Int(value) => value.into(),
        Constant::Float(value) => value.into(),
        Constant::Long(value) => value.into(),
        Constant::Double(value) => value.into(),
        Constant::Class(_) => thread.mirror(resolve::class(thread, owner, index)?).into(),
        _ => {
            let object = object_constant(thread, owner, index)?.get(thread);
            match (
                owner.pool.loadable_kind(index)?,
                object.and_then(boxes::unwrap),
            ) {
                (jitra_bytecode::Kind::Reference, _) | (_, None) => object.into(),
                (kind, Some((_, bits))) => Value::Bits(kind, bits),
            }
        }
    })
}

/// A string, a method type or handle, or a dynamic constant, which is boxed if primitive.
pub fn object_constant(thread: &Thread, owner: ClassRef, index: u16) -> Result<Root> {
    let pool = &owner.pool;
    let resolved = resolve::once(thread, owner, index, || {
        // A dynamic constant may name itself as an argument.
        if thread.is_near_stack_limit() {
            return Err(exceptions::stack_overflow(thread));
        }
        let object = match pool.get(index)? {
            Constant::String(text) => Some(strings::intern_text(thread, pool.utf8(text)?)?),
            Constant::MethodType(text) => Some(method_type(
                thread,
                owner,
                MethodDescriptor::parse(pool.utf8(text)?)?,
            )?),
            Constant::MethodHandle { kind, member } => method_handle(thread, owner, kind, member)?,
            Constant::Dynamic { bootstrap, .. } => {
                let arguments = bootstrap_arguments(thread, owner, index, bootstrap)?;
                known::LINK_DYNAMIC_CONSTANT
                    .call(thread, &arguments)?
                    .reference()
            }
            _ => return Err(resolve::wrong_entry(owner, index)),
        };
        Ok(match pool.loadable_kind(index)? {
            jitra_bytecode::Kind::Reference => Resolved::Object(Root::within(owner.realm, object)),
            _ => Resolved::Boxed(Root::within(owner.realm, object)),
        })
    })?;
    match resolved {
        Resolved::Object(root) | Resolved::Boxed(root) => Ok(root),
        _ => Err(resolve::wrong_entry(owner, index)),
    }
}

/// A `MethodType` whose classes are those that `owner` means, and may use.
pub fn method_type(
    thread: &Thread,
    owner: ClassRef,
    signature: MethodDescriptor,
) -> Result<Handle> {
    let load = |descriptor| access::class_in_type(thread, owner, descriptor);
    let parameters: Vec<_> = signature.parameters().map(load).collect::<Result<_>>()?;
    let arguments = [
        thread.mirror(load(signature.result)?).into(),
        arrays::of_mirrors(thread, parameters)?.into(),
    ];
    known::FIND_METHOD_TYPE.call(thread, &arguments)?.handle()
}

/// The `MethodType` or `Class` of a member, a call site or a dynamic constant.
fn type_of(thread: &Thread, owner: ClassRef, index: u16) -> Result<Handle> {
    let (_, descriptor) = owner.pool.signature(index)?;
    if descriptor.0.starts_with(b"(") {
        return method_type(thread, owner, MethodDescriptor::parse(descriptor)?);
    }
    Ok(thread.mirror(class_of_descriptor(thread, owner.loader, descriptor)?))
}

fn method_handle(thread: &Thread, owner: ClassRef, kind: u8, index: u16) -> Result<Option<Handle>> {
    let member = owner.pool.member(index)?;
    let named = resolve::class(thread, owner, member.class)?;
    if member.descriptor.0.starts_with(b"(") && named.is_interface() != member.in_interface {
        return Err(resolve::wrong_sort(named));
    }
    // A member that is missing is reported before a class in its type is.
    if !member.descriptor.0.starts_with(b"(") {
        resolve::field_by_name(thread, None, named, member.name, member.descriptor)?;
    } else if !polymorphic::is_polymorphic(named, member.name) {
        let method = resolve::method_by_name(thread, None, named, member.name, member.descriptor)?;
        resolve::check_static(method, kind == INVOKE_STATIC)?;
    }
    let arguments = [
        thread.mirror(owner).into(),
        i32::from(kind).into(),
        thread.mirror(named).into(),
        strings::intern_text(thread, member.name)?.into(),
        type_of(thread, owner, index)?.into(),
    ];
    Ok(known::LINK_HANDLE_CONSTANT
        .call(thread, &arguments)?
        .reference())
}

/// The pool indices of a bootstrap method and of its static arguments.
fn bootstrap_row(owner: ClassRef, bootstrap: u16) -> Result<(u16, Vec<u16>)> {
    let mut table = Reader::new(owner.attribute("BootstrapMethods").unwrap_or_default());
    table.u16()?;
    for _ in 0..bootstrap {
        table.u16()?;
        let _skipped = table.table::<1>()?;
    }
    Ok((table.u16()?, table.table::<1>()?.flatten().collect()))
}

/// What the library takes to run a bootstrap method.
fn bootstrap_arguments(
    thread: &Thread,
    owner: ClassRef,
    index: u16,
    bootstrap: u16,
) -> Result<Vec<Value>> {
    let (method, statics) = bootstrap_row(owner, bootstrap)?;
    let method = object_constant(thread, owner, method)?.get(thread);
    let (name, _) = owner.pool.signature(index)?;
    let name = strings::intern_text(thread, name)?;
    let site_type = type_of(thread, owner, index)?;
    let statics = arrays::build(thread, known::OBJECT.loaded(), statics, |index| {
        let basic_type = match owner.pool.get(index)? {
            Constant::Dynamic { .. } => {
                return Ok(object_constant(thread, owner, index)?.get(thread));
            }
            Constant::Int(_) => BasicType::Int,
            Constant::Float(_) => BasicType::Float,
            Constant::Long(_) => BasicType::Long,
            Constant::Double(_) => BasicType::Double,
            _ => BasicType::Reference,
        };
        boxes::wrap(thread, basic_type, constant(thread, owner, index)?)
    })?;
    let statics = (statics.length() > 0).then_some(statics);
    let rest = [method.into(), name.into(), site_type.into(), statics.into()];
    Ok(library::bootstrap_arguments(
        thread.mirror(owner),
        index,
        rest,
    ))
}

/// Calls a linker of the library, which returns an adapter and leaves an appendix in an array.
pub(super) fn link_adapter(
    thread: &Thread,
    owner: ClassRef,
    linker: &KnownMethod,
    arguments: &[Value],
    position: u32,
) -> Result<Meta<CallSite>> {
    let appendix = arrays::of_class(thread, known::OBJECT.loaded(), 1)?;
    let member = linker
        .call(thread, &[arguments, &[appendix.into()]].concat())?
        .handle()?;
    let adapter = polymorphic::member_method(member.object())
        .ok_or_else(|| INTERNAL_ERROR.with("unresolved adapter"))?;
    initialize(thread, adapter.class)?;
    Ok(new_site(
        owner,
        (adapter, appendix.element(thread, 0)),
        position,
    ))
}

pub(super) fn new_site(
    owner: ClassRef,
    (adapter, appendix): direct::Target,
    position: u32,
) -> Meta<CallSite> {
    super::unload::depend(owner.realm, adapter.class);
    METADATA.of(owner.realm).put(CallSite {
        adapter,
        appendix: appendix.map(|appendix| Root::within(owner.realm, appendix)),
        position,
        next: MetaCell::empty(),
    })
}

fn run_bootstrap(
    thread: &Thread,
    owner: ClassRef,
    index: u16,
    bootstrap: u16,
    position: u32,
) -> Result<Meta<CallSite>> {
    let (method, statics) = bootstrap_row(owner, bootstrap)?;
    if let Some(target) = direct::link(thread, owner, index, (method, &statics))? {
        return Ok(new_site(owner, target, position));
    }
    let arguments = bootstrap_arguments(thread, owner, index, bootstrap)?;
    link_adapter(thread, owner, &known::LINK_CALL_SITE, &arguments, position)
}

fn position(method: MethodRef, bci: u32) -> u32 {
    u32::from(method.slot) << 16 | bci
}

fn sites(method: MethodRef, index: u16) -> impl Iterator<Item = Meta<CallSite>> {
    let first = match method.resolved.get(index) {
        Some(Resolved::Site(first)) => Some(first),
        _ => None,
    };
    std::iter::successors(first, |site| site.next.get())
}

/// The `invokedynamic` at `bci`, if it has been linked.
#[inline]
pub fn linked_site(method: MethodRef, bci: u32, index: u16) -> Option<Meta<CallSite>> {
    sites(method, index).find(|site| site.position == position(method, bci))
}

/// Links the `invokedynamic` at `bci`. Of threads that race, the first to finish decides.
pub fn link_site(
    thread: &Thread,
    method: MethodRef,
    bci: u32,
    index: u16,
) -> Result<Meta<CallSite>> {
    let owner = method.class;
    let Constant::InvokeDynamic { bootstrap, .. } = owner.pool.get(index)? else {
        return Err(resolve::wrong_entry(owner, index));
    };
    let earlier_failure = FAILED_SITES.lock().get(&(method, bci)).copied();
    let outcome = match earlier_failure {
        Some(error) => Err(error),
        None => match run_bootstrap(thread, owner, index, bootstrap, position(method, bci)) {
            Ok(site) => Ok(site),
            Err(throw) => Err(resolve::remember(thread, owner, throw)?),
        },
    };
    let mut failures = FAILED_SITES.lock();
    if let Some(site) = linked_site(method, bci, index) {
        return Ok(site);
    }
    match failures
        .get(&(method, bci))
        .map_or(outcome, |&error| Err(error))
    {
        Ok(site) => {
            match sites(method, index).last() {
                Some(last) => last.next.set(site),
                None => drop(method.resolved.fill(index, Resolved::Site(site))),
            }
            Ok(site)
        }
        Err(error) => {
            failures.insert((method, bci), error);
            thread.exception.set(error.slot().load());
            Err(Throw::PENDING)
        }
    }
}

pub(super) fn forget(dead: &Condemned) {
    FAILED_SITES
        .lock()
        .retain(|&(method, _), _| !dead.holds(method));
}
