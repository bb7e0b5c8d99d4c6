//! What this layer needs of those above it.

use crate::memory::{Condemned, Realm};
use crate::object::{Handle, Object};
use crate::thread::Thread;
use crate::throw::{Result, Throw};

upcalls! {
    fn out_of_memory(thread: &Thread) -> Throw;
    fn register_finalizer(thread: &Thread, object: Handle) -> Result<()>;
    /// Lets the threads that serve cleared references run.
    fn wake_reference_threads();
    /// Before marking: `reach` gets the realms that running code needs, and other code lets go of
    /// its objects until it is resumed.
    fn suspend_code(threads: &[&Thread], reach: &mut dyn FnMut(Realm)) -> ResumeCode;
    /// Takes the classes of these realms out of every table.
    fn forget_classes(dead: &Condemned);
}

/// After marking: is given the realms to unload, and a test of whether an object was reached.
pub(crate) type ResumeCode = Box<dyn FnOnce(&Condemned, &dyn Fn(Object) -> bool)>;
