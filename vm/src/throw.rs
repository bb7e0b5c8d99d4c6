//! Java exceptions as Rust errors. Making the objects is up to [`crate::runtime::exceptions`].

use std::fmt::{Debug, Display};

pub type Result<T> = std::result::Result<T, Throw>;

/// A Java exception on its way out of Rust code. It is either pending in the thread, or still only
/// described, so that code with no thread at hand can throw and a discarded one costs little.
#[derive(Debug)]
pub struct Throw(pub(crate) Option<Box<(ExceptionClass, Option<String>)>>);

/// A `Throwable` class of the boot loader.
#[derive(Clone, Copy, Debug)]
pub struct ExceptionClass(pub(crate) &'static str);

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
}

impl Throw {
    /// The thread already holds the exception.
    pub const PENDING: Throw = Throw(None);
}

impl From<jitra_bytecode::Error> for Throw {
    fn from(error: jitra_bytecode::Error) -> Self {
        CLASS_FORMAT.with(error)
    }
}
