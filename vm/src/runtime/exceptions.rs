//! Java exceptions as Rust errors.

use std::fmt::Display;
use std::io::{self, Write};

use jitra_bytecode::Text;

use super::{Value, backtrace, construct, known};
use crate::error::fatal;
use crate::heap::{self, Handle, RootCell, strings};
use crate::link;
use crate::memory::saved;
use crate::metadata::{ClassRef, Loader};
use crate::thread::Thread;

pub type Result<T> = std::result::Result<T, Throw>;

/// A Java exception on its way out of Rust code. It is either pending in the thread, or still only
/// described, so that code with no thread at hand can throw and a discarded one costs little.
#[derive(Debug)]
pub struct Throw(Option<Box<(ExceptionClass, Option<String>)>>);

/// A `Throwable` class of the boot loader.
#[derive(Clone, Copy, Debug)]
pub struct ExceptionClass(&'static str);

macro_rules! exception_classes {
    ($($constant:ident = $name:literal,)*) => {
        $(pub const $constant: ExceptionClass = ExceptionClass(concat!("java/lang/", $name));)*
    };
}

exception_classes! {
    ABSTRACT_METHOD = "AbstractMethodError",
    ARITHMETIC = "ArithmeticException",
    ARRAY_INDEX = "ArrayIndexOutOfBoundsException",
    ARRAY_STORE = "ArrayStoreException",
    CLASS_CAST = "ClassCastException",
    CLASS_CIRCULARITY = "ClassCircularityError",
    CLASS_FORMAT = "ClassFormatError",
    CLASS_NOT_FOUND = "ClassNotFoundException",
    CLONE_NOT_SUPPORTED = "CloneNotSupportedException",
    ERROR = "Error",
    ILLEGAL_ACCESS = "IllegalAccessError",
    ILLEGAL_ACCESS_EXCEPTION = "IllegalAccessException",
    ILLEGAL_ARGUMENT = "IllegalArgumentException",
    ILLEGAL_MONITOR_STATE = "IllegalMonitorStateException",
    INCOMPATIBLE_CLASS_CHANGE = "IncompatibleClassChangeError",
    INITIALIZER_ERROR = "ExceptionInInitializerError",
    INSTANTIATION = "InstantiationError",
    INSTANTIATION_EXCEPTION = "InstantiationException",
    INTERNAL_ERROR = "InternalError",
    INTERRUPTED = "InterruptedException",
    INVOCATION_TARGET = "reflect/InvocationTargetException",
    LINKAGE = "LinkageError",
    NEGATIVE_ARRAY_SIZE = "NegativeArraySizeException",
    NO_CLASS_DEF_FOUND = "NoClassDefFoundError",
    NO_SUCH_FIELD = "NoSuchFieldError",
    NO_SUCH_METHOD = "NoSuchMethodError",
    NULL_POINTER = "NullPointerException",
    OUT_OF_MEMORY = "OutOfMemoryError",
    SECURITY = "SecurityException",
    STACK_OVERFLOW = "StackOverflowError",
    STRING_INDEX = "StringIndexOutOfBoundsException",
    UNSATISFIED_LINK = "UnsatisfiedLinkError",
    UNSUPPORTED_CLASS_VERSION = "UnsupportedClassVersionError",
    UNSUPPORTED_OPERATION = "UnsupportedOperationException",
    VERIFY = "VerifyError",
}

impl ExceptionClass {
    #[cold]
    pub fn with(self, message: impl Display) -> Throw {
        Throw(Some(Box::new((self, Some(message.to_string())))))
    }

    #[cold]
    pub fn bare(self) -> Throw {
        Throw(Some(Box::new((self, None))))
    }

    pub fn class(self, thread: &Thread) -> Result<ClassRef> {
        link::load(thread, Loader::boot(), Text::from(self.0))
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
    /// The thread already holds the exception.
    pub const PENDING: Throw = Throw(None);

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
        if !super::boot::can_throw() {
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
pub(super) fn prepare(thread: &Thread) -> Result<()> {
    for class in [STACK_OVERFLOW, OUT_OF_MEMORY] {
        link::initialize(thread, class.class(thread)?)?;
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
    if super::boot::options().exit_on_out_of_memory {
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

impl From<jitra_bytecode::Error> for Throw {
    fn from(error: jitra_bytecode::Error) -> Self {
        CLASS_FORMAT.with(error)
    }
}
