//! What this layer needs of those above it.

use jitra_bytecode::Text;

use crate::metadata::{ClassRef, LoaderRef, MethodRef};
use crate::thread::{Thread, Value};
use crate::throw::Result;

upcalls! {
    fn load(thread: &Thread, loader: LoaderRef, name: Text) -> Result<ClassRef>;
    fn initialize(thread: &Thread, class: ClassRef) -> Result<()>;
    /// The method that an instance of `receiver` runs for a call of `method`.
    fn select(receiver: ClassRef, method: MethodRef) -> Result<MethodRef>;
    /// Calls a method with arguments laid out as slots.
    fn execute(thread: &Thread, method: MethodRef, arguments: &[u64]) -> Result<Value>;
}
