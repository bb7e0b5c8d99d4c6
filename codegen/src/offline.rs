//! A host for code that is only looked at, and never run.

use jitra_opt::vm::{ClassId, ObjectId, Vm};

use crate::machine::{
    ClassLayout, Host, Machine, ObjectPlace, StubAddresses, SubtypeTest, ThreadLayout,
};
use crate::x64::Features;

/// Makes up the offsets and addresses that only a running VM has.
pub struct OfflineHost<'a> {
    vm: &'a dyn Vm,
    machine: Machine,
}

impl<'a> OfflineHost<'a> {
    const OBJECT_CELLS: u32 = 0x6000_0000;

    pub fn new(vm: &'a dyn Vm, features: Features) -> Self {
        let machine = Machine {
            features,
            thread: ThreadLayout {
                tlab_top: 0,
                tlab_end: 8,
                poll: 16,
                stack_limit: 24,
                pending_exception: 32,
                current_thread: 40,
                lock_top: 48,
                lock_limit: 56,
                unsampled_calls: 64,
            },
            class: ClassLayout {
                display: 4,
                display_size: 8,
                depth: 52,
                element: 36,
                mirror: 0,
                state: 40,
                initialized: 1,
                cache: 44,
                selector: 48,
                interface_table: 64,
                vtable: 96,
            },
            method_entry: 0,
            tick_period: 512,
            countdown: 0,
            card_table: 0x7000_0000,
            functions: 0x5000_0000,
            stubs: StubAddresses {
                interpret: 0x4000_0100,
                dispatch: 0x4000_0200,
                trap: 0x4000_0300,
                count_type: 0x4000_0400,
                vector_trap: 0x4000_0500,
                ..StubAddresses::default()
            },
        };
        Self { vm, machine }
    }
}

impl Host for OfflineHost<'_> {
    fn machine(&self) -> &Machine {
        &self.machine
    }

    fn instance_size(&self, _class: ClassId) -> Option<u32> {
        Some(16)
    }

    fn subtype_test(&self, class: ClassId) -> SubtypeTest {
        let info = self.vm.class(class);
        if info.is_final {
            SubtypeTest::Exact
        } else if info.is_interface || info.element.is_some() {
            SubtypeTest::Cache {
                selector: 8,
                slot: Some(1),
            }
        } else {
            SubtypeTest::Display(1)
        }
    }

    fn object_place(&self, object: ObjectId) -> ObjectPlace {
        ObjectPlace::Cell(Self::OBJECT_CELLS + 4 * object.0)
    }
}
