//! The translator from bytecode to the IR, for the compiled method and for each inlined one.
//!
//! It visits bytecode blocks in reverse postorder, with a temp for each live slot. Temps flow along
//! edges. Only where paths meet with different temps, and at loop heads for the slots that the loop
//! writes, do values pass through vars: stored on each incoming edge, and loaded at the head.
//!
//! Throughout, a function that returns `None` has ended the current block: control does not go on.

mod branches;
mod calls;
mod copies;
mod exceptions;
mod inlining;
mod instructions;
mod intrinsics;
mod merges;
mod method;
mod objects;
mod outline;
mod profile;
mod raw_memory;
mod receivers;
mod strings;

use jitra_bytecode::{Kind, MethodDescriptor, Text};

pub(crate) use calls::{Invoker, Site};
pub(crate) use inlining::Limits;

use crate::Session;
use crate::build::Builder;
use crate::ir::{Block, Op, Temp, Type};
use crate::pipeline::{Action, ActionOption, CompileError, Needs};
use method::{Body, Translator};

/// Translation stops here. Only many locals in many nested loops come near.
const MAX_INSTRUCTIONS: usize = 1_000_000;

/// The row that holds the translator's options. It runs first in every pipeline.
pub const TRANSLATE: Action = Action::new(
    "translate",
    "Turns bytecode into the IR",
    Needs::Any,
    |_| false,
)
.with_options(&[
    ActionOption::switch(
        "fold",
        "Fold constants and number values while emitting",
        true,
    ),
    ActionOption::switch("keep_locals", "Keep every Java local as a var", false),
    ActionOption::switch(
        "profile",
        "Go on counting, and ask for better code when hot",
        false,
    ),
    ActionOption::switch("speculate", "Leave out what the profile never saw", true),
    ActionOption::switch(
        "intrinsics",
        "Replace well-known library methods by operations",
        true,
    ),
    ActionOption::number(
        "inline_size",
        "Inline straight-line methods of up to this many bytes",
        0,
        64,
    ),
]);

/// How to translate, the same for every method of a compilation.
#[derive(Clone, Copy)]
pub(crate) struct Settings {
    keeps_locals: bool,
    profiles: bool,
    speculates: bool,
    has_intrinsics: bool,
    pub limits: Limits,
}

impl Settings {
    pub fn new(session: &Session) -> Self {
        let option = |name| session.pipeline.option("translate", name);
        Settings {
            keeps_locals: option("keep_locals") != 0,
            profiles: option("profile") != 0,
            speculates: option("speculate") != 0,
            has_intrinsics: option("intrinsics") != 0,
            limits: Limits::straight_line(option("inline_size") as usize),
        }
    }
}

/// How much a compilation has translated.
#[derive(Default)]
pub(crate) struct Tally {
    /// The size of the bytecode, inlined methods included.
    pub bytecode_bytes: usize,
    /// The instructions of sampled callees, each of which has a budget of its own.
    sampled_instructions: usize,
}

/// The open blocks in which a method or a call ends, each with its result or its exception. The
/// dead temp stands for no result.
#[derive(Default)]
pub(crate) struct Exits {
    pub returns: Vec<(Block, Temp)>,
    pub throws: Vec<(Block, Temp)>,
}

/// Fills the session's empty graph with the code of its method.
pub(crate) fn translate(session: &mut Session) -> Result<(), CompileError> {
    let settings = Settings::new(session);
    let (vm, method) = (session.vm, session.graph.method());
    let info = vm.method(method);
    let descriptor = MethodDescriptor::parse(Text::from(&*info.descriptor))?;
    let receiver = (!info.is_static).then_some(Type::Ref);
    let parameters = descriptor.parameter_types().map(|ty| type_of(ty.kind()));
    session.graph.params = receiver.into_iter().chain(parameters).collect();
    session.graph.result = descriptor
        .result_type()
        .map_or(Type::Void, |ty| type_of(ty.kind()));

    let body = Body::new(vm, method, session.graph.osr_bci)?;
    session.tally.bytecode_bytes += body.code.bytes.len();
    // Typical proportions, which save most of the tables' regrowth.
    let size = body.code.bytes.len() + 16;
    session.graph.insts.reserve(size);
    session.graph.states.reserve(size / 4);
    session.graph.blocks.reserve(size / 6);
    let folds = session.option("fold") != 0;
    let mut builder = Builder::new(session.graph, vm);
    builder.folds = folds;
    let mut invoker = Invoker {
        builder: &mut builder,
        settings,
        tally: &mut session.tally,
    };
    let exits = Translator::root(&mut invoker, &body)?;
    if builder.graph.insts.len() > MAX_INSTRUCTIONS {
        return Err(CompileError::TooLarge);
    }
    for (exits, op) in [(exits.returns, Op::Return), (exits.throws, Op::Throw)] {
        for (block, value) in exits {
            builder.block = block;
            builder.position = builder.graph.exit_position(block);
            let has_value = value != builder.graph.dead();
            builder.end(op, &[value][..usize::from(has_value)], None);
        }
    }
    session.graph.remove_unreachable();
    if settings.keeps_locals {
        session
            .graph
            .remove_unused(|_, inst| matches!(inst.op, Op::LdVar(_)));
    }
    Ok(())
}

fn type_of(kind: Kind) -> Type {
    match kind {
        Kind::Int => Type::Int,
        Kind::Long => Type::Long,
        Kind::Float => Type::Float,
        Kind::Double => Type::Double,
        Kind::Reference => Type::Ref,
    }
}
