//! The checks on class files that do not come from the JDK.

use jitra_bytecode::{ClassFile, Member, Text};

use crate::metadata::ClassRef;
use crate::runtime::Result;
use crate::runtime::exceptions::{CLASS_FORMAT, UNSUPPORTED_CLASS_VERSION};
use crate::runtime::known::CLASS_VERSION;
use crate::thread::Thread;

pub(super) fn check_format(bytes: &[u8], name: Option<Text>) -> Result<()> {
    let name = name.unwrap_or("<Unknown>".into());
    let damaged = |error| CLASS_FORMAT.with(format_args!("{error} in class file {name}"));
    let (major, minor) = ClassFile::version(bytes).map_err(damaged)?;
    if major > CLASS_VERSION {
        return Err(UNSUPPORTED_CLASS_VERSION.with(format_args!(
            "{name} has been compiled by a more recent version of the Java Runtime (class file \
             version {major}.{minor}), this version of the Java Runtime only recognizes class \
             file versions up to {CLASS_VERSION}.0"
        )));
    }
    ClassFile::parse(bytes).map(drop).map_err(damaged)
}

/// A method's `Code` attribute, or nothing if it has none.
pub(super) fn code_attribute(
    file: &ClassFile<'static>,
    method: &Member<'static>,
) -> Result<&'static [u8]> {
    Ok(method
        .attributes
        .get(&file.pool, "Code")
        .unwrap_or_default())
}

pub(super) fn verify(_thread: &Thread, class: ClassRef) -> Result<()> {
    for method in class
        .methods
        .iter()
        .filter(|method| !method.bytecode.is_empty())
    {
        jitra_bytecode::Flow::new(&method.code(), &class.pool)
            .map_err(|error| crate::runtime::exceptions::VERIFY.with(error))?;
    }
    Ok(())
}
