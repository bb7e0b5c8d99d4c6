//! Making, throwing and catching exceptions.

use std::io::{self, Write};

use jitra_bytecode::Text;

use super::{backtrace, construct, groups, upcalls};
use crate::heap::{self, strings};
use crate::memory::saved;
use crate::metadata::{ClassRef, Loader};
use crate::object::{Handle, RootCell};
use crate::os::fatal;
use crate::thread::{Thread, Value};
use crate::throw::{
    ExceptionClass, INTERNAL_ERROR, NO_SUCH_METHOD, OUT_OF_MEMORY, Result, STACK_OVERFLOW, Throw,
};
use crate::{known, options};

impl ExceptionClass {
    pub fn class(self, thread: &Thread) -> Result<ClassRef> {
        upcalls::load(thread, Loader::boot(), Text::from(self.0))
    }

    pub fn matches(self, exception: Handle) -> bool {
        exception
            .class()
            .ancestry()
            .any(|class| class.name == self.0)
    }

    /// Throws one made by the constructor that takes only a cause.
    pub fn wrapping(self, thread: &Thread, cause: Handle) -> Throw {
        let class = self.class(thread);
        let made = class
            .and_then(|class| make(thread, class, "(Ljava/lang/Throwable;)V", &[cause.into()]));
        Throw::either(thread, made)
    }
}

/// A new exception of any class.
pub fn new_exception(thread: &Thread, class: ClassRef, message: Option<Handle>) -> Result<Handle> {
    match message {
        Some(message) => make(thread, class, "(Ljava/lang/String;)V", &[message.into()]),
        None => make(thread, class, "()V", &[]),
    }
}

fn make(thread: &Thread, class: ClassRef, descriptor: &str, arguments: &[Value]) -> Result<Handle> {
    let constructor = class.declared_method("<init>".into(), descriptor.into());
    let missing = || NO_SUCH_METHOD.with(format_args!("{class}.<init>{descriptor}"));
    construct(thread, constructor.ok_or_else(missing)?, arguments)
}

impl Throw {
    /// Throws an existing exception.
    pub fn object(thread: &Thread, exception: Handle) -> Self {
        thread.exception.set(Some(exception.object()));
        Self::PENDING
    }

    /// Throws an exception, or whatever went wrong in making it.
    pub fn either(thread: &Thread, exception: Result<Handle>) -> Self {
        exception.map_or_else(|throw| throw, |exception| Self::object(thread, exception))
    }

    /// Makes the exception if need be, and leaves it pending. This runs Java code.
    pub fn raise(self, thread: &Thread) {
        let Some(described) = self.0 else { return };
        let (class, message) = *described;
        if thread.is_quiet() {
            return;
        }
        if !groups::exist() {
            fatal(format_args!(
                "the JDK failed to boot: {}: {}",
                class.0,
                message.unwrap_or_default()
            ));
        }
        thread.scope(|| {
            let made = class.class(thread).and_then(|class| {
                let message = message
                    .map(|message| strings::new(thread, &message))
                    .transpose()?;
                new_exception(thread, class, message)
            });
            Self::either(thread, made).raise(thread);
        });
    }

    /// Stops the exception and gives it. A quiet thread can make none, and fails again.
    pub fn catch(self, thread: &Thread) -> Result<Handle> {
        self.raise(thread);
        thread.take_exception().ok_or_else(|| INTERNAL_ERROR.bare())
    }

    /// The same exception, with a cause.
    pub fn caused_by(self, thread: &Thread, cause: Handle) -> Self {
        let exception = self.catch(thread);
        Self::either(
            thread,
            exception.inspect(|made| made.set_reference(&known::THROWABLE_CAUSE, cause)),
        )
    }

    /// What `toString` would give, without running Java code.
    pub fn describe(self, thread: &Thread) -> String {
        match self.0 {
            Some(described) => format!("{}: {}", described.0.0, described.1.unwrap_or_default()),
            None => thread
                .take_exception()
                .map(|exception| describe(thread, exception))
                .unwrap_or_default(),
        }
    }
}

/// The class and message of an exception.
pub fn describe(thread: &Thread, exception: Handle) -> String {
    match exception.reference(thread, &known::THROWABLE_MESSAGE) {
        Some(message) => format!("{}: {}", exception.class(), strings::to_rust(message)),
        None => exception.class().to_string(),
    }
}

saved! {
    /// The error to throw when there is no room even for a fresh one.
    static LAST_OUT_OF_MEMORY: RootCell;
}

/// Readies the errors that are thrown when no Java code can run.
pub fn prepare(thread: &Thread) -> Result<()> {
    for class in [STACK_OVERFLOW, OUT_OF_MEMORY] {
        upcalls::initialize(thread, class.class(thread)?)?;
    }
    let error = without_constructor(thread, OUT_OF_MEMORY, Some("Java heap space"))?;
    LAST_OUT_OF_MEMORY.set(error);
    Ok(())
}

fn without_constructor(
    thread: &Thread,
    class: ExceptionClass,
    message: Option<&str>,
) -> Result<Handle> {
    let error = heap::new_instance(thread, class.class(thread)?)?;
    let message = message
        .map(|message| strings::new(thread, message))
        .transpose()?;
    error.set_reference(&known::THROWABLE_MESSAGE, message);
    backtrace::fill(thread, error)?;
    Ok(error)
}

#[cold]
pub fn stack_overflow(thread: &Thread) -> Throw {
    thread.scope(|| Throw::either(thread, without_constructor(thread, STACK_OVERFLOW, None)))
}

#[cold]
pub fn out_of_memory(thread: &Thread) -> Throw {
    let Some(last) = LAST_OUT_OF_MEMORY.root() else {
        fatal(format_args!(
            "the heap is too small for the JDK to boot; raise -Xmx"
        ));
    };
    if options::current().exit_on_out_of_memory {
        let _ = writeln!(
            io::stdout(),
            "Terminating due to java.lang.OutOfMemoryError: Java heap space"
        );
        super::exit::halt(thread, 3);
    }
    if thread.is_out_of_memory.replace(true) {
        thread.exception.set(last.slot().load());
        return Throw::PENDING;
    }
    let throw = thread.scope(|| {
        Throw::either(
            thread,
            without_constructor(thread, OUT_OF_MEMORY, Some("Java heap space")),
        )
    });
    thread.is_out_of_memory.set(false);
    throw
}
