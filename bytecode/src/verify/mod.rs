//! The bytecode verifier, for class files that have passed the format checks.
//!
//! `step` knows what each instruction needs of a frame and does to it. Two drivers use it:
//! `stack_map` checks a method against the frames that it declares, in one pass, and `infer` finds
//! the frames of an older method by data flow. Subroutines are inlined first, so neither sees one.

mod access;
mod frame;
mod infer;
mod stack_map;
mod step;
mod types;

use fixedbitset::FixedBitSet;

use crate::version::JAVA_6;
use crate::{ClassFile, Code, Error, Member, MethodDescriptor, Result, Text, subroutines};
use frame::Frame;
use types::{OBJECT, THROWABLE, Type};

/// The first version with stack maps. Only it may fall back on inference.
const STACK_MAP_VERSION: u16 = JAVA_6;
/// The most slots that all of a method's frames may have together.
const MAX_FRAME_SLOTS: usize = 1 << 23;

/// The classes that a class's loader knows. Each answer is `None` if one cannot be loaded.
pub trait Hierarchy<'a> {
    fn is_interface(&mut self, class: Text<'a>) -> Option<bool>;

    fn is_subclass(&mut self, class: Text<'a>, of: Text<'a>) -> Option<bool>;

    fn common_superclass(&mut self, first: Text<'a>, second: Text<'a>) -> Option<Text<'a>>;

    /// Whether `class` is a superclass of the class being verified, and the member that it has or
    /// inherits is protected and declared in another run-time package.
    fn is_protected_elsewhere(
        &mut self,
        class: Text<'a>,
        name: Text<'a>,
        descriptor: Text<'a>,
    ) -> Option<bool>;
}

/// Verifies one method of a class. One without code passes.
pub fn verify<'a>(
    class: &ClassFile<'a>,
    method: &Member<'a>,
    classes: &mut dyn Hierarchy<'a>,
) -> Result<()> {
    let Some(code) = method.code(&class.pool)? else {
        return Ok(());
    };
    if class.major_version >= STACK_MAP_VERSION {
        let checked = Verifier::new(class, method, code, classes)?.check_stack_maps();
        if checked.is_ok() || class.major_version > STACK_MAP_VERSION {
            return checked;
        }
    }
    let mut original = Verifier::new(class, method, code, classes)?;
    let Some(inlined) = subroutines::inline(&code, &class.pool)? else {
        return original.infer();
    };
    original.check_operands()?;
    let mut verifier = Verifier::new(class, method, Code::parse(&inlined.attribute)?, classes)?;
    verifier.calls = inlined.calls;
    verifier.infer()
}

struct Verifier<'v, 'a> {
    class: &'v ClassFile<'a>,
    method: &'v Member<'a>,
    code: Code<'v>,
    classes: &'v mut dyn Hierarchy<'a>,
    /// The offsets at which instructions start.
    starts: FixedBitSet,
    /// The offsets of the nulls that stand for return addresses.
    calls: FixedBitSet,
    /// The instruction being checked, and the frame before it.
    bci: u32,
    frame: Frame<'a>,
    /// Whether the locals have changed since the handlers last saw them.
    has_new_locals: bool,
}

/// A row of the exception table, with the type that it catches.
struct Catch<'a> {
    handler: crate::Handler,
    exception: Type<'a>,
}

impl<'v, 'a> Verifier<'v, 'a> {
    fn new(
        class: &'v ClassFile<'a>,
        method: &'v Member<'a>,
        code: Code<'v>,
        classes: &'v mut dyn Hierarchy<'a>,
    ) -> Result<Self> {
        let mut starts = FixedBitSet::with_capacity(code.bytes.len());
        for instruction in code.instructions() {
            starts.insert(instruction?.0 as usize);
        }
        let mut frame = Frame::default();
        let this = Type::class(class.name);
        frame.is_constructing = method.name == "<init>" && this != OBJECT;
        if !method.is_static() {
            frame.locals.push(if frame.is_constructing {
                Type::UninitializedThis
            } else {
                this
            });
        }
        for parameter in MethodDescriptor::parse(method.descriptor)?.parameters() {
            frame::push_slots(&mut frame.locals, Type::of(parameter));
        }
        Ok(Verifier {
            class,
            method,
            code,
            classes,
            starts,
            calls: FixedBitSet::new(),
            bci: 0,
            frame,
            has_new_locals: true,
        })
    }

    fn fail<T>(&self, reason: impl Into<String>) -> Result<T> {
        Err(Error::code(self.bci, reason))
    }

    fn ensure(&self, holds: bool, reason: &str) -> Result<()> {
        if holds { Ok(()) } else { self.fail(reason) }
    }

    /// Asks the hierarchy.
    fn ask<T>(&mut self, question: impl FnOnce(&mut dyn Hierarchy<'a>) -> Option<T>) -> Result<T> {
        question(self.classes).map_or_else(|| self.fail("A class cannot be loaded"), Ok)
    }

    fn expect(&mut self, found: Type<'a>, wanted: Type<'a>, place: &str) -> Result<()> {
        if found == wanted || self.ask(|classes| found.is_assignable_to(wanted, classes))? {
            return Ok(());
        }
        self.fail(format!(
            "Bad type {place}: {found} is not assignable to {wanted}"
        ))
    }

    fn is_start(&self, bci: u32) -> bool {
        self.starts.contains(bci as usize)
    }

    fn is_range(&self, start: u32, end: u32) -> bool {
        self.is_start(start) && (self.is_start(end) || end as usize == self.code.bytes.len())
    }

    fn catches(&mut self) -> Result<Vec<Catch<'a>>> {
        let mut catches = Vec::new();
        for handler in self.code.handlers() {
            let is_aligned =
                self.is_range(handler.start, handler.end) && self.is_start(handler.target);
            self.ensure(
                is_aligned,
                "An exception handler does not lie on instructions",
            )?;
            let exception = match handler.catch_type {
                0 => THROWABLE,
                index => Type::named(self.class.pool.class_name(index)?),
            };
            self.expect(exception, THROWABLE, "in the exception table")?;
            catches.push(Catch { handler, exception });
        }
        Ok(catches)
    }

    /// Checks the instruction at `self.bci`, and has `visit` see each frame that can leave it for
    /// a handler or a jump target. Returns the next offset, and whether control falls through.
    fn advance(
        &mut self,
        catches: &[Catch<'a>],
        mut visit: impl FnMut(&mut Self, u32) -> Result<()>,
    ) -> Result<(u32, bool)> {
        let (instruction, next) = self.code.decode(self.bci)?;
        self.visit_handlers(catches, &mut visit)?;
        self.step(instruction)?;
        // A constructor may throw after it has initialized its object.
        if self.has_new_locals && matches!(instruction, crate::Instruction::Invoke(..)) {
            self.visit_handlers(catches, &mut visit)?;
        }
        let mut outcome = Ok(());
        instruction.for_each_target(|target| {
            if outcome.is_ok() {
                outcome = self
                    .ensure(self.is_start(target), "Illegal target of jump or branch")
                    .and_then(|()| visit(self, target));
            }
        });
        let falls_through = instruction.falls_through();
        self.ensure(
            !falls_through || self.is_start(next),
            "Falling off the end of the code",
        )?;
        outcome.map(|()| (next, falls_through))
    }

    fn visit_handlers(
        &mut self,
        catches: &[Catch<'a>],
        visit: &mut impl FnMut(&mut Self, u32) -> Result<()>,
    ) -> Result<()> {
        let (bci, is_new) = (self.bci, std::mem::take(&mut self.has_new_locals));
        for Catch { handler, exception } in catches {
            if handler.covers(bci) && (is_new || handler.start == bci) {
                let stack = std::mem::take(&mut self.frame.stack);
                self.push(*exception)?;
                visit(self, handler.target)?;
                self.frame.stack = stack;
            }
        }
        Ok(())
    }

    /// Counts the slots of a frame that is kept, so that no method can take all memory.
    fn account(&self, total: &mut usize, frame: &Frame) -> Result<()> {
        *total += frame.locals.len() + frame.stack.len();
        self.ensure(
            *total <= MAX_FRAME_SLOTS,
            "The method has too many large frames to verify",
        )
    }
}
