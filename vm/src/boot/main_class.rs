//! Finding a program's main class, and calling its `main`.

use std::os::unix::ffi::OsStrExt;

use crate::heap::{self, strings};
use crate::metadata::ClassRef;
use crate::object::Handle;
use crate::options::{self, Entry, Launch, Report};
use crate::runtime::{arrays, call_selected, construct, library};
use crate::thread::{Thread, Value};
use crate::throw::{NO_SUCH_METHOD, Result};
use crate::{known, link};

pub fn run_main(thread: &Thread, launch: &Launch) -> Result<()> {
    for report in &options::current().reports {
        print_report(thread, report)?;
    }
    // The library's launch modes.
    let (mode, name) = match &launch.entry {
        Entry::Class(name) => (1, name),
        Entry::Jar(path) => (2, path),
        Entry::Module(name) => (3, name),
        Entry::Nothing => return Ok(()),
    };
    let name = platform_string(thread, name.as_bytes())?;
    let class = known::LOAD_MAIN.call(thread, &[true.into(), mode.into(), name.into()])?;
    let class = class.handle()?.mirrored();
    let arguments = arrays::build(
        thread,
        known::STRING.loaded(),
        &launch.arguments,
        |argument| platform_string(thread, argument.as_bytes()),
    )?;
    call_main(thread, class, arguments)
}

fn call_main(thread: &Thread, class: ClassRef, arguments: Handle) -> Result<()> {
    options::note_main_found();
    let form = library::main_method(thread);
    link::initialize(thread, class)?;
    let method = |name: &str, descriptor: &str| {
        let found = link::find_method(class, name.into(), descriptor.into());
        found.ok_or_else(|| NO_SUCH_METHOD.with(name))
    };
    let mut values = Vec::new();
    if !form.is_static {
        values.push(construct(thread, method("<init>", "()V")?, &[])?.into());
    }
    let mut descriptor = "()V";
    if form.takes_arguments {
        values.push(arguments.into());
        descriptor = "([Ljava/lang/String;)V";
    }
    call_selected(thread, method("main", descriptor)?, &values).map(drop)
}

fn print_report(thread: &Thread, report: &Report) -> Result<()> {
    let text = |text: &str| strings::new(thread, text).map(Value::from);
    let size = |bytes: Option<usize>| Value::from(bytes.unwrap_or(0) as i64);
    let (heap, stack) = (
        size(options::current().max_heap),
        size(options::current().stack_size),
    );
    let printed = match report {
        Report::Settings(option) => known::SHOW_SETTINGS.call(
            thread,
            &[true.into(), text(option)?, size(None), heap, stack],
        ),
        Report::Modules => known::LIST_MODULES.call(thread, &[]),
        Report::Module(name) => known::DESCRIBE_MODULE.call(thread, &[text(name)?]),
    };
    printed.map(drop)
}

/// Decodes bytes from the command line by the locale's encoding.
fn platform_string(thread: &Thread, bytes: &[u8]) -> Result<Handle> {
    if bytes.is_ascii() {
        return strings::from_text(thread, jitra_bytecode::Text(bytes));
    }
    let bytes = heap::new_primitives(thread, bytes)?;
    known::PLATFORM_STRING
        .call(thread, &[true.into(), bytes.into()])?
        .handle()
}
