//! Class files: a zero-copy index of their parts, an instruction decoder and data flow.
//!
//! [`ClassFile::parse`] only records where things are. Every later access is bounds-checked and
//! returns an [`Error`] on damage, so no input makes this crate panic.
#![forbid(unsafe_code)]

pub mod access;
mod attribute;
mod class_file;
mod code;
mod decode;
mod descriptor;
mod error;
mod flow;
mod format;
pub mod handle;
mod instruction;
pub mod opcode;
mod pool;
mod reader;
mod subroutines;
mod text;
mod verify;
pub mod version;
pub mod write;

pub use attribute::{Attribute, Attributes};
pub use class_file::{ClassFile, Member};
pub use code::{Code, Handler, LocalVariable};
pub use decode::decode;
pub use descriptor::{BasicType, Kind, MAX_DIMENSIONS, MethodDescriptor};
pub use error::{Error, Result};
pub use flow::{Block, Flow, FrameShape};
pub use format::check_format;
pub use instruction::{
    BinaryOp, Condition, Effect, Instruction, InvokeKind, Literal, StackOp, Switch,
};
pub use pool::{Constant, MemberRef, Pool};
pub use reader::Reader;
pub use subroutines::inline_subroutines;
pub use text::Text;
pub use verify::{Hierarchy, verify};
