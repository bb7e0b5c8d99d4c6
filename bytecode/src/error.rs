//! What can be wrong with a class file.

/// A fault in a class file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("Truncated class file")]
    Truncated,
    #[error("Extra bytes at the end of class file")]
    ExtraBytes,
    #[error("Incompatible magic value {0}")]
    Magic(u32),
    #[error("Unknown constant tag {0}")]
    ConstantTag(u8),
    #[error("Constant pool index {index} is not {expected}")]
    Constant { index: u16, expected: &'static str },
    #[error("Illegal descriptor \"{0}\"")]
    Descriptor(String),
    #[error("{0}")]
    Format(String),
    #[error("{reason} at bytecode offset {bci}")]
    Code { bci: u32, reason: String },
}

impl Error {
    pub(crate) fn code(bci: u32, reason: impl Into<String>) -> Self {
        let reason = reason.into();
        Self::Code { bci, reason }
    }
}

pub type Result<T> = std::result::Result<T, Error>;
