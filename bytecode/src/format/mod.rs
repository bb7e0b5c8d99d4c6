//! The format checks of a class file that does not come from the JDK.
//!
//! `cafebabe` checks names, descriptors, the kinds of constants and the shapes of attributes. It is
//! shown a copy in which all that a JVM must ignore, and all that it would wrongly refuse, has been
//! made harmless. The rest is checked here: flags, text, and how the parts fit together.

mod attributes;
mod constants;
mod flags;

use crate::{ClassFile, Constant, Error, MethodDescriptor, Pool, Reader, Result, access};

/// The most slots that a method's arguments may take, the receiver's included.
const MAX_ARGUMENT_SLOTS: usize = 255;
/// Where the constant pool starts, after the magic number and the version.
const POOL_OFFSET: usize = 8;

fn ensure(holds: bool, fault: impl FnOnce() -> String) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(Error::Format(fault()))
    }
}

/// Checks all but the version, which is the VM's to judge.
pub fn check_format(class: &ClassFile) -> Result<()> {
    let mut copy = Screened::of(class);
    constants::check(class, &mut copy)?;
    check_header(class)?;
    if class.access & access::MODULE != 0 {
        // In a version that has no modules, the flag means nothing.
        let mut reader = Reader::new(&copy.original[POOL_OFFSET..]);
        Pool::parse(copy.original, &mut reader)?;
        copy.set_index(
            copy.offset_of(reader.rest()),
            class.access & !access::MODULE,
        );
    }
    for field in &class.fields {
        flags::check_field(class, field)?;
        attributes::check_field(class, field, &mut copy)?;
    }
    for method in &class.methods {
        flags::check_method(class, method)?;
        let has_receiver = !method.is_static();
        let slots = MethodDescriptor::parse(method.descriptor)?.slots + usize::from(has_receiver);
        ensure(slots <= MAX_ARGUMENT_SLOTS, || {
            format!("Too many arguments in method {}", method.name)
        })?;
        attributes::check_method(class, method, slots, &mut copy)?;
    }
    attributes::check_class(class, &mut copy)?;

    let mut options = cafebabe::ParseOptions::default();
    let checked = cafebabe::parse_class_with_options(&copy.bytes, options.parse_bytecode(false));
    checked
        .map(drop)
        .map_err(|error| Error::Format(error.to_string()))
}

fn check_header(class: &ClassFile) -> Result<()> {
    flags::check_class(class.access, class.major_version)?;
    let is_interface = class.access & access::INTERFACE != 0;
    let extends_object = class
        .super_name
        .is_some_and(|name| name == "java/lang/Object");
    ensure(!is_interface || extends_object, || {
        "Interfaces must have java.lang.Object as superclass".into()
    })?;
    let mut interfaces = class.interfaces.clone();
    interfaces.sort_unstable();
    ensure(interfaces.is_sorted_by(|a, b| a < b), || {
        "Duplicate interface name".into()
    })
}

/// The copy of a class file that `cafebabe` sees.
struct Screened<'a> {
    original: &'a [u8],
    bytes: Vec<u8>,
    /// The pool index of some text that is the name of no attribute.
    unknown_name: u16,
}

impl<'a> Screened<'a> {
    fn of(class: &ClassFile<'a>) -> Self {
        let is_unknown = |&index: &u16| matches!(class.pool.get(index), Ok(Constant::Utf8(text)) if !text.0.iter().all(u8::is_ascii_alphabetic));
        Screened {
            original: class.pool.bytes(),
            bytes: class.pool.bytes().to_vec(),
            unknown_name: (1..class.pool.count()).find(is_unknown).unwrap_or(0),
        }
    }

    /// Where a part of the original starts.
    fn offset_of(&self, part: &[u8]) -> usize {
        part.as_ptr().addr() - self.original.as_ptr().addr()
    }

    fn set_index(&mut self, offset: usize, index: u16) {
        self.bytes[offset..offset + 2].copy_from_slice(&index.to_be_bytes());
    }

    /// Renames the attribute with these contents, which follow its name and its length.
    fn hide(&mut self, contents: &[u8]) {
        self.set_index(self.offset_of(contents) - 6, self.unknown_name);
    }
}
