//! Which function meets each [upcall](crate::upcalls).

use crate::runtime::{self, exceptions, lifecycle};
use crate::{heap, interpreter, jit, jni, known, link, natives, thread};

pub(super) fn connect() {
    thread::upcalls::connect(thread::upcalls::Upcalls {
        walk_compiled: jit::walk_activations,
        visit_compiled_roots: jit::visit_roots,
        jni_functions: jni::function_table,
    });
    heap::upcalls::connect(heap::upcalls::Upcalls {
        out_of_memory: exceptions::out_of_memory,
        register_finalizer: |thread, object| {
            known::REGISTER_FINALIZER
                .call(thread, &[object.into()])
                .map(drop)
        },
        wake_reference_threads: lifecycle::wake_dormant,
        suspend_code: jit::suspend,
        forget_classes: link::unload::forget,
    });
    runtime::upcalls::connect(runtime::upcalls::Upcalls {
        load: link::load,
        initialize: link::initialize,
        select: link::select,
        execute: interpreter::evaluate,
    });
    link::upcalls::connect(link::upcalls::Upcalls {
        class_loaded: jit::class_loaded,
    });
    natives::upcalls::connect(natives::upcalls::Upcalls {
        code_range: jit::code_range,
    });
    interpreter::upcalls::connect(interpreter::upcalls::Upcalls {
        call_compiled: jit::call_compiled,
        method_is_hot: jit::method_is_hot,
        loop_is_hot: jit::loop_is_hot,
    });
}
