//! What belongs to one run, and so must not be frozen in an image.
//!
//! Most of it is dealt with by running the library's own code again: the first and third phases of
//! its boot, and the initializers of classes that an image holds as if they had never run.

use jitra_bytecode::{Text, access};

use crate::known::{self, image as names};
use crate::memory::saved;
use crate::metadata::{Body, ClassRef, Loader, Resolved, State};
use crate::object::{Handle, Object, RootCell, STATICS_OFFSET};
use crate::runtime::{call, call_selected, library, lifecycle, reference_threads};
use crate::thread::{Thread, Value};
use crate::throw::{NO_SUCH_METHOD, Result};
use crate::{heap, link, natives, options};

saved! {
    static MAIN_THREAD: RootCell;

}

fn loaded(name: &str) -> Option<ClassRef> {
    Loader::boot().classes.get(name.into()).copied()
}

fn static_reference(thread: &Thread, (class, field): (&str, &str)) -> Option<Handle> {
    let class = loaded(class)?;
    thread
        .mirror(class)
        .reference(thread, class.declared_field(field.into())?)
}

fn set_static((class, field): (&str, &str), value: Value) {
    if let Some(field) = loaded(class).and_then(|class| class.declared_field(field.into())) {
        Object::mirror(field.class).store(field.offset as usize, field.basic_type, value.bits());
    }
}

/// Forgets this run.
pub(super) fn forget(thread: &Thread) -> Result<()> {
    let main = Value::from(thread.java_thread()).handle()?;
    MAIN_THREAD.set(main);
    main.set_reference(&known::THREAD_LOCALS, None);
    library::set_listed_in_group(thread, false)?;
    known::SET_CLASS_PATH.call(
        thread,
        &[
            static_reference(thread, names::APPLICATION_LOADER).into(),
            None.into(),
        ],
    )?;
    let libraries = Value::from(static_reference(thread, names::BOOT_LIBRARIES)).handle()?;
    for table in [
        libraries.reference(thread, &known::LIBRARIES),
        static_reference(thread, names::LIBRARY_NAMES),
    ] {
        let clear = link::find_method(
            Value::from(table).handle()?.class(),
            "clear".into(),
            "()V".into(),
        );
        call_selected(
            thread,
            clear.ok_or_else(|| NO_SUCH_METHOD.with("clear"))?,
            &[table.into()],
        )?;
    }
    // No thread is there to queue the references that this clears.
    heap::collect(thread, heap::Collection::Full);
    if !heap::pending_references().is_empty() {
        known::PROCESS_REFERENCES.call(thread, &[])?;
    }
    names::CLEARED
        .into_iter()
        .for_each(|field| set_static(field, Value::Void));
    link::all_classes()
        .filter(|&class| must_run_again(class))
        .for_each(uninitialize);
    for class in link::all_classes() {
        recheck_uses(class);
        class.methods.iter().for_each(natives::unbind_function);
    }
    Ok(())
}

fn must_run_again(class: ClassRef) -> bool {
    // The constants of an enum are its identity, and depend on nothing.
    !class.has(access::ENUM)
        && names::UNINITIALIZED
            .iter()
            .any(|start| class.name.0.starts_with(start.as_bytes()))
}

fn uninitialize(class: ClassRef) {
    if class.is_initialized() {
        class.set_state(State::Linked);
        (STATICS_OFFSET..class.mirror_size as usize)
            .step_by(8)
            .for_each(|offset| Object::mirror(class).set(offset, 0_u64));
    }
}

/// Has the class's instructions check again whether the classes that they use are initialized.
fn recheck_uses(class: ClassRef) {
    for index in 0..class.pool.count() {
        let holder = match class.resolved.get(index) {
            Some(Resolved::Field(field)) => field.class,
            Some(Resolved::Method(method)) => method.class,
            _ => continue,
        };
        if !holder.is_initialized() {
            class.resolved.disallow(index);
        }
    }
}

/// Refuses to save what another JDK build's training has left behind and nothing here resets.
pub(super) fn check() -> std::result::Result<(), String> {
    let is_kept = |class: &ClassRef| !must_run_again(*class) && class.name != names::PROCESSORS.0;
    if let Some(class) = natives::askers_of_machine().into_iter().find(is_kept) {
        return Err(format!("{class} has kept a figure of this machine"));
    }
    if lifecycle::census().live != 1 {
        return Err("the training left a thread running".into());
    }
    for class in link::all_classes().filter(|class| class.state() > State::Linked) {
        let needs_library = class.methods.iter().any(|method| {
            method.body == Body::Native
                && !link::polymorphic::is_polymorphic(class, method.name())
                && !natives::is_always_at_hand(method)
        });
        let sets_ids = class
            .declared_method("initIDs".into(), "()V".into())
            .is_some();
        let is_replayed = names::WITH_IDS.iter().any(|name| class.name == *name);
        if !class.is_initialized() || (needs_library || sets_ids) && !is_replayed {
            return Err(format!(
                "the training initialized {class}, which an image cannot hold"
            ));
        }
    }
    Ok(())
}

/// Makes the mapped image this run's own.
pub fn resume(thread: &Thread) -> Result<()> {
    lifecycle::bind(thread, Value::from(MAIN_THREAD.get(thread)).handle()?);
    for class in names::WITH_IDS
        .into_iter()
        .filter_map(loaded)
        .filter(|class| class.is_initialized())
    {
        let initializer = class.declared_method(Text::from("initIDs"), Text::from("()V"));
        initializer
            .map(|method| call(thread, method, &[]))
            .transpose()?;
    }
    // Constructors that run again on the same objects take in whether a stream appends, and the
    // working directory.
    for (number, stream) in (0..).zip(names::STANDARD_STREAMS) {
        call(
            thread,
            known::NEW_DESCRIPTOR.resolve(thread)?,
            &[static_reference(thread, stream).into(), i32::into(number)],
        )?;
    }
    set_static(names::PROCESSORS, (options::processors() as i32).into());
    known::INIT_PHASE_1.call(thread, &[])?;
    call(
        thread,
        known::NEW_FILE_SYSTEM.resolve(thread)?,
        &[names::FILE_SYSTEM
            .into_iter()
            .find_map(|field| static_reference(thread, field))
            .into()],
    )?;
    set_static(
        names::DEFAULT_LOCALE,
        known::INITIAL_LOCALE.call(thread, &[])?,
    );

    let path = options::current()
        .properties
        .iter()
        .rfind(|(key, _)| key == "java.class.path");
    let path = heap::strings::new(thread, path.map_or("", |(_, path)| path))?;
    let path = known::NEW_CLASS_PATH.construct(thread, &[path.into(), false.into()])?;
    known::SET_CLASS_PATH.call(
        thread,
        &[
            static_reference(thread, names::APPLICATION_LOADER).into(),
            path.into(),
        ],
    )?;
    super::module_options::apply(thread)?;
    set_static(names::BOOT_LEVEL, 2.into());
    known::INIT_PHASE_3.call(thread, &[])?;
    reference_threads::start_saved(thread)
}
