//! The VM's layouts as the back end needs them, its stubs, and the table of runtime functions.
//!
//! All this is set up at the first compilation, so a run that compiles nothing does not pay for it.

use std::io;
use std::mem::offset_of;
use std::sync::LazyLock;

use jitra_codegen::machine::{ClassLayout, Machine, RuntimeFunction, StubAddresses, ThreadLayout};
use jitra_codegen::stubs;
use jitra_codegen::x64::Features;

use super::{cache, calls, deoptimize, economy, events, leaves, options, stress, traps};
use crate::memory::layout::{self, initial_entry};
use crate::memory::{METADATA, MetaCell, map_words, saved};
use crate::metadata::{Class, DISPLAY_SIZE, Method, State};
use crate::object::cards;
use crate::os::fatal;
use crate::thread::Thread;

saved! {
    static STUBS: MetaCell<StubAddresses>;
}

pub(super) static MACHINE: LazyLock<Machine> = LazyLock::new(|| {
    if let Some(stubs) = STUBS.get() {
        return Machine {
            stubs: *stubs,
            ..describe()
        };
    }
    cache::open().unwrap_or_else(|cause| cannot_map(cause));
    let machine = describe();
    let (code, stubs) = stubs::generate(&machine, initial_entry(), &leaves::attempts());
    assert_eq!(cache::place(&code), Some(stubs.interpret));
    events::name_for_perf(stubs.interpret, code.size(), format_args!("jitra stubs"));
    STUBS.set(METADATA.put(stubs));
    Machine { stubs, ..machine }
});

fn describe() -> Machine {
    Machine {
        features: Features::detect().up_to(options().cpu_level),
        thread: ThreadLayout {
            tlab_top: offset_of!(Thread, tlab_top) as i32,
            tlab_end: offset_of!(Thread, tlab_end) as i32,
            poll: offset_of!(Thread, poll) as i32,
            stack_limit: offset_of!(Thread, call_limit) as i32,
            pending_exception: offset_of!(Thread, exception) as i32,
            current_thread: offset_of!(Thread, object) as i32,
            lock_top: offset_of!(Thread, lock_top) as i32,
            lock_limit: offset_of!(Thread, lock_limit) as i32,
            unsampled_calls: offset_of!(Thread, unsampled_calls) as i32,
        },
        class: ClassLayout {
            display: offset_of!(Class, display) as i32,
            interface_table: offset_of!(Class, interface_table) as i32,
            display_size: DISPLAY_SIZE as i32,
            depth: offset_of!(Class, depth) as i32,
            element: offset_of!(Class, element) as i32,
            mirror: offset_of!(Class, mirror) as i32,
            state: offset_of!(Class, state) as i32,
            initialized: State::Initialized as u8,
            cache: offset_of!(Class, cache) as i32,
            selector: offset_of!(Class, selector) as i32,
            vtable: Class::VTABLE_OFFSET as i32,
        },
        method_entry: offset_of!(Method, entry) as i32,
        card_table: cards::table() as u32,
        functions: function_table(),
        stubs: StubAddresses::default(),
        tick_period: economy::tick_period(),
        countdown: stress::countdown_address(),
    }
}

/// The one place at a fixed address that points into the executable. No image holds it.
fn function_table() -> u32 {
    let built_in = RuntimeFunction::ALL.map(|function| match function {
        RuntimeFunction::Interpret => calls::interpret as *const (),
        RuntimeFunction::Dispatch => calls::dispatch as *const (),
        RuntimeFunction::Trap => traps::trap as *const (),
        RuntimeFunction::Invalidated => deoptimize::on_return as *const (),
        RuntimeFunction::FloatRemainder => leaves::float_remainder as *const (),
        RuntimeFunction::DoubleRemainder => leaves::double_remainder as *const (),
        RuntimeFunction::CopyBytes => libc::memmove as *const (),
        RuntimeFunction::CopyReferences => leaves::copy_references as *const (),
    });
    let functions = built_in.into_iter().chain(leaves::addresses());
    let addresses: Vec<_> = functions.map(|function| function as usize).collect();
    let table = layout::free_part(layout::RUNTIME_FUNCTIONS).start;
    map_words(table, &addresses).unwrap_or_else(|cause| cannot_map(cause));
    table as u32
}

fn cannot_map(cause: io::Error) -> ! {
    fatal(format_args!(
        "cannot map memory for compiled code: {cause}; try -Xint"
    ))
}
