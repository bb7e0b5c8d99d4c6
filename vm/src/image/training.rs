//! What an image holds initialized: all that a run of `Training.java` uses.

use super::topics::Recorder;
use crate::link::{self, Definition};
use crate::metadata::{ClassRef, Loader, MethodRef};
use crate::options;
use crate::runtime::call_selected;
use crate::thread::Thread;
use crate::throw::{NO_SUCH_METHOD, Result};

/// A test keeps these in step with their source.
const CLASSES: [&[u8]; 3] = [
    include_bytes!("../../training/jitra/Training$Item.class"),
    include_bytes!("../../training/jitra/Training$Colour.class"),
    include_bytes!("../../training/jitra/Training.class"),
];

/// Returns the methods that each topic added.
pub(super) fn run(thread: &Thread) -> Result<Vec<Vec<MethodRef>>> {
    let definition = Definition {
        is_from_jdk: true,
        ..Definition::new(Loader::boot(), None)
    };
    let [.., main] = CLASSES.map(|bytes| link::define(thread, bytes, &definition));
    run_topics(thread, main?, &mut Recorder::start())
}

/// Calls the class's `topic` with each number that it has one for.
pub(super) fn run_topics(
    thread: &Thread,
    class: ClassRef,
    recorder: &mut Recorder,
) -> Result<Vec<Vec<MethodRef>>> {
    let topic = class.declared_method("topic".into(), "(I)Z".into());
    let topic = topic.ok_or_else(|| NO_SUCH_METHOD.with("topic"))?;
    let mut topics = Vec::new();
    while call_selected(thread, topic, &[(topics.len() as i32).into()])?.int() != 0 {
        topics.push(recorder.take());
    }
    Ok(topics)
}

/// Loads the classes that the JDK lists as common. A runtime that `jlink` made may have no list.
pub(super) fn load_listed(thread: &Thread) -> Result<()> {
    let list = std::fs::read_to_string(options::current().java_home.join("lib/classlist"))
        .unwrap_or_default();
    for name in list.lines().filter(|line| !line.starts_with(['#', '@'])) {
        link::find(thread, Loader::boot(), name.into())?
            .map_or(Ok(()), |class| link::link(thread, class))?;
    }
    Ok(())
}
