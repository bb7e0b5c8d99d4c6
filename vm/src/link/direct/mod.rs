//! The call sites that `javac` emits, linked without running their bootstrap methods.
//!
//! The library links each by building method handles and spinning classes, which takes most of a
//! small program's time. Here each becomes one static method of a small hidden class. Whatever is
//! unusual, or wrong, is left to the library, which also words the errors.

mod concatenation;
mod forge;
mod lambda;
mod record;
mod switch;

use jitra_bytecode::handle::INVOKE_STATIC;
use jitra_bytecode::{Constant, MethodDescriptor, Text};

use super::access::{class_in_type, unless_linkage_error};
use crate::metadata::{ClassRef, MethodRef};
use crate::object::Handle;
use crate::thread::Thread;
use crate::throw::Result;

/// How each bootstrap method's descriptor starts, and how each goes on.
const LOOKUP_AND_NAME: &[u8] = b"(Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;";
const LAMBDA: &[u8] = b"Ljava/lang/invoke/MethodType;Ljava/lang/invoke/MethodType;\
    Ljava/lang/invoke/MethodHandle;Ljava/lang/invoke/MethodType;)Ljava/lang/invoke/CallSite;";
const CONCATENATION: &[u8] = b"Ljava/lang/invoke/MethodType;Ljava/lang/String;[Ljava/lang/Object;)\
    Ljava/lang/invoke/CallSite;";
const RECORD: &[u8] = b"Ljava/lang/invoke/TypeDescriptor;Ljava/lang/Class;Ljava/lang/String;\
    [Ljava/lang/invoke/MethodHandle;)Ljava/lang/Object;";
const SWITCH: &[u8] =
    b"Ljava/lang/invoke/MethodType;[Ljava/lang/Object;)Ljava/lang/invoke/CallSite;";

/// What a site calls, and the object that it passes last.
pub(super) type Target = (MethodRef, Option<Handle>);

/// An `invokedynamic`, with the pool indices of its static arguments.
struct Site<'a> {
    thread: &'a Thread,
    owner: ClassRef,
    name: Text<'static>,
    descriptor: Text<'static>,
    arguments: &'a [u16],
}

/// A method type. `void` is a class like the other primitive types.
struct Types {
    parameters: Vec<ClassRef>,
    result: ClassRef,
}

/// Links the site at this pool index, if its bootstrap method is one that this module knows.
pub(super) fn link(
    thread: &Thread,
    owner: ClassRef,
    index: u16,
    (bootstrap, arguments): (u16, &[u16]),
) -> Result<Option<Target>> {
    let Constant::MethodHandle {
        kind: INVOKE_STATIC,
        member,
    } = owner.pool.get(bootstrap)?
    else {
        return Ok(None);
    };
    let member = owner.pool.member(member)?;
    let Some(rest) = member
        .descriptor
        .0
        .strip_prefix(LOOKUP_AND_NAME)
        .filter(|_| !member.in_interface)
    else {
        return Ok(None);
    };
    let linker = match (owner.pool.class_name(member.class)?.0, member.name.0, rest) {
        (b"java/lang/invoke/LambdaMetafactory", b"metafactory", LAMBDA) => lambda::link,
        (b"java/lang/invoke/StringConcatFactory", b"makeConcatWithConstants", CONCATENATION) => {
            concatenation::link
        }
        (b"java/lang/runtime/ObjectMethods", b"bootstrap", RECORD) => record::link,
        (b"java/lang/runtime/SwitchBootstraps", b"typeSwitch", SWITCH) => switch::link,
        _ => return Ok(None),
    };
    let (name, descriptor) = owner.pool.signature(index)?;
    let site = Site {
        thread,
        owner,
        name,
        descriptor,
        arguments,
    };
    linker(&site).or_else(|throw| unless_linkage_error(thread, throw).map(|()| None))
}

impl Site<'_> {
    /// Loads the classes of a method descriptor, as a `MethodType` constant would.
    fn types(&self, descriptor: Text) -> Result<Types> {
        let load = |descriptor| class_in_type(self.thread, self.owner, descriptor);
        let signature = MethodDescriptor::parse(descriptor)?;
        Ok(Types {
            parameters: signature.parameters().map(load).collect::<Result<_>>()?,
            result: load(signature.result)?,
        })
    }

    fn constant(&self, index: u16) -> Result<Constant<'static>> {
        Ok(self.owner.get().pool.get(index)?)
    }

    /// The text of a string constant.
    fn string(&self, index: u16) -> Result<Option<Text<'static>>> {
        Ok(match self.constant(index)? {
            Constant::String(text) => Some(self.owner.get().pool.utf8(text)?),
            _ => None,
        })
    }
}
