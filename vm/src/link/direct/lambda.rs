//! Lambdas and method references, as `LambdaMetafactory.metafactory` specifies them.

use std::sync::atomic::{AtomicU32, Ordering};

use jitra_bytecode::access::{FINAL, PRIVATE, PROTECTED, PUBLIC, VARARGS};
use jitra_bytecode::handle::{
    INVOKE_INTERFACE, INVOKE_SPECIAL, INVOKE_STATIC, INVOKE_VIRTUAL, NEW_INSTANCE,
};
use jitra_bytecode::opcode::*;
use jitra_bytecode::{BasicType, Constant, InvokeKind, Kind, Text};

use super::forge::{Body, Forge, letter, with_slots};
use super::{Site, Target, Types};
use crate::link::{polymorphic, resolve};
use crate::metadata::{ClassRef, Hint, MethodRef, Traits};
use crate::object::primitive;
use crate::runtime::boxes;
use crate::throw::Result;
use crate::{heap, known};

static COUNT: AtomicU32 = AtomicU32::new(0);

/// The method that a lambda calls. A receiver is its first parameter.
struct Implementation {
    opcode: u8,
    named: ClassRef,
    method: MethodRef,
    types: Types,
}

/// One step in adapting a value.
#[derive(Clone, Copy)]
enum Step {
    Cast(ClassRef),
    Widen(Kind, Kind),
    Box(BasicType),
    /// Calls `intValue` or its like, as this class declares it.
    Unbox(&'static str, BasicType),
    Drop(Kind),
}

pub(super) fn link(site: &Site) -> Result<Option<Target>> {
    let &[erased, handle, exact] = site.arguments else {
        return Ok(None);
    };
    let (Constant::MethodType(erased), Constant::MethodType(exact)) =
        (site.constant(erased)?, site.constant(exact)?)
    else {
        return Ok(None);
    };
    let pool = &site.owner.get().pool;
    let (descriptor, factory) = (pool.utf8(erased)?, site.types(site.descriptor)?);
    let erased = site.types(descriptor)?;
    let Some(target) = implementation(site, handle)? else {
        return Ok(None);
    };
    let exact = site.types(pool.utf8(exact)?)?;
    let (interface, captured) = (factory.result, &factory.parameters[..]);
    let is_plain = interface.is_interface()
        && !interface.is_subtype_of(known::SERIALIZABLE.loaded())
        && interface.attribute("PermittedSubclasses").is_none()
        && !is_final_in_object(site.name, descriptor);
    let adaptation = adaptation(captured, &erased, &exact, &target);
    let Some((arguments, result)) = adaptation.filter(|_| is_plain) else {
        return Ok(None);
    };

    let mut forge = Forge::new(site, &suffix());
    let own = forge.name.clone();
    let fields: Vec<_> = (1..)
        .zip(captured)
        .map(|(number, class)| (format!("arg${number}"), class.descriptor()))
        .collect();
    for (name, descriptor) in &fields {
        forge.writer.field(PRIVATE | FINAL, name, descriptor);
    }
    let parameters = fields.iter().flat_map(|(_, descriptor)| descriptor);
    let constructor: Vec<u8> = b"("
        .iter()
        .chain(parameters)
        .chain(b")V")
        .copied()
        .collect();
    forge.method(PRIVATE, "<init>", Text(&constructor), |body| {
        body.load(Kind::Reference, 0);
        body.call_library(known::OBJECT.name, "<init>", "()V")?;
        for ((class, slot), (name, descriptor)) in with_slots(captured, 1).zip(&fields) {
            body.load(Kind::Reference, 0);
            body.load(class.basic_type.kind(), slot);
            body.code.member(PUTFIELD, &own, name, descriptor);
        }
        body.finish_with(None);
        Ok(())
    })?;
    forge.method(PUBLIC, site.name, descriptor, |body| {
        body.reserve_stack(target.method.argument_slots);
        if target.method.is_constructor() {
            body.class(NEW, target.named);
            body.code.bytes(&[DUP]);
        }
        for (name, descriptor) in &fields {
            body.load(Kind::Reference, 0);
            body.code.member(GETFIELD, &own, name, descriptor);
        }
        for ((class, slot), steps) in with_slots(&erased.parameters, 1).zip(&arguments) {
            body.load(class.basic_type.kind(), slot);
            steps.iter().try_for_each(|step| step.emit(body))?;
        }
        body.call(target.opcode, target.named, target.method);
        result.iter().try_for_each(|step| step.emit(body))?;
        body.finish_with(kind_of(erased.result));
        Ok(())
    })?;

    if captured.is_empty() {
        // The site yields one object for good, which it passes as its appendix.
        let identity = [b"(", &site.descriptor.0[2..], &site.descriptor.0[1..]].concat();
        let entry = forge.finish(Some(interface), Text(&identity), |body| {
            body.load(Kind::Reference, 0);
            body.finish_with(Some(Kind::Reference));
            Ok(())
        })?;
        return Ok(Some((
            entry,
            Some(heap::new_instance(site.thread, entry.class)?),
        )));
    }
    let entry = forge.finish(Some(interface), site.descriptor, |body| {
        body.code.class(NEW, &own);
        body.code.bytes(&[DUP]);
        for (class, slot) in with_slots(captured, 0) {
            body.load(class.basic_type.kind(), slot);
        }
        body.code
            .member(INVOKESPECIAL, &own, "<init>", &constructor);
        body.finish_with(Some(Kind::Reference));
        Ok(())
    })?;
    Ok(Some((entry, None)))
}

fn suffix() -> String {
    if !known::release::numbers_lambdas() {
        return "$$Lambda".into();
    }
    format!("$$Lambda${}", COUNT.fetch_add(1, Ordering::Relaxed) + 1)
}

fn is_final_in_object(name: Text, descriptor: Text) -> bool {
    let method = known::OBJECT.loaded().declared_method(name, descriptor);
    method.is_some_and(|method| method.has(FINAL))
}

/// Resolves the method handle with the rights of the site's class, if a plain call can stand for it.
fn implementation(site: &Site, handle: u16) -> Result<Option<Implementation>> {
    let Site { thread, owner, .. } = *site;
    let Constant::MethodHandle {
        kind,
        member: index,
    } = site.constant(handle)?
    else {
        return Ok(None);
    };
    let member = owner.pool.member(index)?;
    let named = resolve::class(thread, owner, member.class)?;
    let (call, opcode) = match kind {
        INVOKE_STATIC => (InvokeKind::Static, INVOKESTATIC),
        NEW_INSTANCE if named.is_instantiable() => (InvokeKind::Special, INVOKESPECIAL),
        INVOKE_VIRTUAL | INVOKE_SPECIAL | INVOKE_INTERFACE if named.is_interface() => {
            (InvokeKind::Interface, INVOKEINTERFACE)
        }
        INVOKE_VIRTUAL | INVOKE_SPECIAL => (InvokeKind::Virtual, INVOKEVIRTUAL),
        _ => return Ok(None),
    };
    let mut types = site.types(member.descriptor)?;
    let method = resolve::method(thread, owner, index, call)?;
    let needs_handle = named.is_array()
        || polymorphic::is_polymorphic(named, member.name)
        || method.has_hint(Hint::CallerSensitive)
        || method.has(VARARGS) && !types.parameters.last().is_some_and(|last| last.is_array())
        || method.has(PROTECTED) && !method.class.is_in_same_package(&owner)
        || kind == INVOKE_SPECIAL && !(method.has(PRIVATE) && method.class == owner);
    match kind {
        INVOKE_STATIC => {}
        NEW_INSTANCE => types.result = named,
        _ => types.parameters.insert(0, named),
    }
    Ok((!needs_handle).then_some(Implementation {
        opcode,
        named,
        method,
        types,
    }))
}

fn kind_of(class: ClassRef) -> Option<Kind> {
    (class != primitive(None)).then(|| class.basic_type.kind())
}

fn is_assignable(from: ClassRef, to: ClassRef) -> bool {
    from == to || !from.is(Traits::PRIMITIVE) && from.is_subtype_of(to)
}

/// The steps for each of the interface method's arguments and for its result, if the types fit.
fn adaptation(
    captured: &[ClassRef],
    erased: &Types,
    exact: &Types,
    target: &Implementation,
) -> Option<(Vec<Vec<Step>>, Vec<Step>)> {
    let (bound, free) = target.types.parameters.split_at_checked(captured.len())?;
    let has_receiver = !target.method.is_static() && !target.method.is_constructor();
    let fits = |(index, (&given, &wanted))| {
        given == wanted || index == 0 && has_receiver && is_assignable(given, wanted)
    };
    let is_sound = captured.iter().zip(bound).enumerate().all(fits)
        && [erased, exact]
            .iter()
            .all(|types| types.parameters.len() == free.len())
        && is_assignable(exact.result, erased.result);
    is_sound.then_some(())?;
    let given = erased.parameters.iter().zip(&exact.parameters);
    let arguments = given.zip(free).map(|((&erased, &exact), &wanted)| {
        is_assignable(exact, erased).then_some(())?;
        let cast = (exact != erased).then_some(Step::Cast(exact));
        Some(cast.into_iter().chain(conversion(exact, wanted)?).collect())
    });
    let result = result_conversion(target.types.result, exact.result, erased.result)?;
    Some((arguments.collect::<Option<_>>()?, result))
}

/// The steps of an assignment conversion, if one leads from `from` to `to`.
fn conversion(from: ClassRef, to: ClassRef) -> Option<Vec<Step>> {
    let widening = |from: BasicType| {
        boxes::widen(from, 0, to.basic_type).map(|_| Step::Widen(from.kind(), to.basic_type.kind()))
    };
    match (from.is(Traits::PRIMITIVE), to.is(Traits::PRIMITIVE)) {
        (false, false) => from.is_subtype_of(to).then(Vec::new),
        (true, true) => Some(vec![widening(from.basic_type)?]),
        (true, false) => {
            let boxed = boxes::class_of(from.basic_type).if_loaded()?;
            boxed
                .is_subtype_of(to)
                .then(|| vec![Step::Box(from.basic_type)])
        }
        (false, true) => {
            let inner = boxes::type_in(from)?;
            Some(vec![
                Step::Unbox(boxes::class_of(inner).name, inner),
                widening(inner)?,
            ])
        }
    }
}

/// A result may also be dropped, or be of a type that only a cast makes fit.
fn result_conversion(from: ClassRef, exact: ClassRef, erased: ClassRef) -> Option<Vec<Step>> {
    if kind_of(exact).is_none() {
        return Some(kind_of(from).map(Step::Drop).into_iter().collect());
    }
    if kind_of(from)? != Kind::Reference {
        return conversion(from, exact);
    }
    match erased.basic_type {
        BasicType::Reference if from.is_subtype_of(erased) => Some(Vec::new()),
        BasicType::Reference => Some(vec![Step::Cast(erased)]),
        _ if boxes::type_in(from).is_some() => conversion(from, exact),
        wanted => {
            let holder = boxes::class_of(wanted).if_loaded()?;
            let holder = match wanted {
                BasicType::Boolean | BasicType::Char => holder,
                _ => holder.superclass?,
            };
            let name = str::from_utf8(holder.name.0).ok()?;
            Some(vec![Step::Cast(holder), Step::Unbox(name, wanted)])
        }
    }
}

impl Step {
    fn emit(self, body: &mut Body) -> Result<()> {
        match self {
            Step::Cast(class) => body.class(CHECKCAST, class),
            Step::Drop(kind) => body
                .code
                .bytes(&[if kind.slots() == 2 { POP2 } else { POP }]),
            Step::Widen(from, to) => body.code.bytes(match (from, to) {
                (Kind::Int, Kind::Long) => &[I2L],
                (Kind::Int, Kind::Float) => &[I2F],
                (Kind::Int, Kind::Double) => &[I2D],
                (Kind::Long, Kind::Float) => &[L2F],
                (Kind::Long, Kind::Double) => &[L2D],
                (Kind::Float, Kind::Double) => &[F2D],
                _ => &[],
            }),
            Step::Box(inner) => {
                let class = boxes::class_of(inner).name;
                body.call_library(class, "valueOf", &format!("({})L{class};", letter(inner)))?;
            }
            Step::Unbox(class, inner) => {
                let name = format!("{}Value", inner.name());
                body.call_library(class, &name, &format!("(){}", letter(inner)))?;
            }
        }
        Ok(())
    }
}
