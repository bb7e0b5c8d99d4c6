//! What goes into an image: the classes that the JDK lists as common, and a run of `Training.java`.

use jitra_bytecode::Text;

use crate::link::{self, Definition};
use crate::metadata::Loader;
use crate::runtime::exceptions::NO_SUCH_METHOD;
use crate::runtime::{Result, boot, call_selected};
use crate::thread::Thread;

/// A test keeps these in step with their source.
const CLASSES: [&[u8]; 3] = [
    include_bytes!("../../training/jitra/Training$Item.class"),
    include_bytes!("../../training/jitra/Training$Colour.class"),
    include_bytes!("../../training/jitra/Training.class"),
];

pub(super) fn run(thread: &Thread) -> Result<()> {
    // What only boot runs is not worth compiling.
    link::all_classes()
        .flat_map(|class| class.get().methods)
        .for_each(|method| method.counters.reset((u32::MAX, u32::MAX)));

    let definition = Definition {
        is_from_jdk: true,
        ..Definition::new(Loader::boot(), None)
    };
    let classes: Vec<_> = CLASSES
        .iter()
        .map(|bytes| link::define(thread, bytes, &definition))
        .collect::<Result<_>>()?;
    let train = classes
        .iter()
        .find_map(|class| class.declared_method(Text::from("train"), Text::from("()V")));
    call_selected(
        thread,
        train.ok_or_else(|| NO_SUCH_METHOD.with("train"))?,
        &[],
    )?;

    // These come last, so that the classes which most runs touch share their pages.
    // A runtime that `jlink` made may have no list.
    let list = std::fs::read_to_string(boot::options().java_home.join("lib/classlist"))
        .unwrap_or_default();
    for name in list.lines().filter(|line| !line.starts_with(['#', '@'])) {
        link::find(thread, Loader::boot(), name.into())?
            .map_or(Ok(()), |class| link::link(thread, class))?;
    }
    Ok(())
}
