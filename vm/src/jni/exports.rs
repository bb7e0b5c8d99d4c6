//! What the JDK's libraries import from `libjvm.so`, which this executable stands in for.

use std::ffi::{c_char, c_void};

use parking_lot::RawMutex;
use parking_lot::lock_api::RawMutex as _;

use super::invocation;
use super::types::{Boolean, Buffer, CText, Env, Reference, enter};
use super::variadic::VaList;
use crate::heap::strings;
use crate::options;
use crate::os::{self, SharedLibrary};
use crate::thread::registry;
use crate::throw::{Result, Throw, UNSATISFIED_LINK, UNSUPPORTED_OPERATION};

unsafe extern "C" {
    fn vsnprintf(buffer: *mut c_char, size: usize, format: *const c_char, list: *mut VaList)
    -> i32;
    fn vfprintf(file: *mut libc::FILE, format: *const c_char, list: *mut VaList) -> i32;
}

/// Like `vsnprintf`, but text that does not fit is a failure.
#[unsafe(no_mangle)]
extern "C" fn jio_vsnprintf(
    buffer: *mut c_char,
    size: usize,
    format: CText,
    list: &mut VaList,
) -> i32 {
    // SAFETY: the C caller's promise.
    let length = unsafe { vsnprintf(buffer, size, format.0, list) };
    if length as usize >= size { -1 } else { length }
}

#[unsafe(no_mangle)]
extern "C" fn jio_vfprintf(file: *mut libc::FILE, format: CText, list: &mut VaList) -> i32 {
    // SAFETY: the C caller's promise.
    unsafe { vfprintf(file, format.0, list) }
}

#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn jio_snprintf() {
    forward_variadic!(jio_vsnprintf, 3, "rcx")
}

#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn jio_fprintf() {
    forward_variadic!(jio_vfprintf, 2, "rdx")
}

#[unsafe(no_mangle)]
extern "C" fn JNI_GetCreatedJavaVMs(
    vms: Buffer<*const usize>,
    capacity: i32,
    count: Buffer<i32>,
) -> i32 {
    count.put(1);
    if capacity > 0 {
        invocation::get_java_vm(0, vms)
    } else {
        0
    }
}

/// Throws from a function that is given no `JNIEnv`.
fn throw(error: Throw) -> i64 {
    registry::current().map_or(0, |env| enter(env, |_| Result::<()>::Err(error)))
}

#[unsafe(no_mangle)]
extern "C" fn JVM_LoadLibrary(path: CText, throws: Boolean) -> i64 {
    let path = path.optional().unwrap_or_default();
    match SharedLibrary::open(path.0) {
        Ok(library) => library.0 as i64,
        Err(cause) if throws.0 != 0 => {
            throw(UNSATISFIED_LINK.with(format_args!("{path}: {cause}")))
        }
        Err(_) => 0,
    }
}

#[unsafe(no_mangle)]
extern "C" fn JVM_UnloadLibrary(handle: *mut c_void) {
    // SAFETY: the C caller's promise that nothing uses the library.
    unsafe { libc::dlclose(handle) };
}

#[unsafe(no_mangle)]
extern "C" fn JVM_FindLibraryEntry(library: SharedLibrary, name: CText) -> usize {
    library
        .symbol(name.optional().unwrap_or_default().0)
        .unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsSupportedJNIVersion(version: i32) -> bool {
    invocation::is_supported_version(version)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_NativePath(path: CText) -> CText {
    path
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorCreate() -> Box<RawMutex> {
    Box::new(RawMutex::INIT)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorDestroy(_monitor: Box<RawMutex>) {}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorEnter(monitor: &RawMutex) -> i32 {
    monitor.lock();
    0
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorExit(monitor: &RawMutex) {
    // SAFETY: the C caller's promise that it holds the lock.
    unsafe { monitor.unlock() }
}

#[unsafe(no_mangle)]
extern "C" fn JVM_NanoTime() -> i64 {
    os::nano_time()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_CurrentTimeMillis() -> i64 {
    os::wall_clock().as_millis() as i64
}

#[unsafe(no_mangle)]
extern "C" fn JVM_ActiveProcessorCount() -> i32 {
    options::processors() as i32
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsUseContainerSupport() -> bool {
    true
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsContainerized() -> bool {
    true
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsStaticallyLinked() -> bool {
    false
}

#[unsafe(no_mangle)]
extern "C" fn JVM_GetTemporaryDirectory(env: Env) -> Reference {
    enter(env, |thread| strings::new(thread, "/tmp"))
}

/// The table behind `libmanagement`. Built-ins serve the basic beans, so it only has to give its
/// version and refuse the rest.
#[unsafe(no_mangle)]
extern "C" fn JVM_GetManagement() -> &'static [extern "C" fn() -> i64; 64] {
    extern "C" fn version() -> i64 {
        0x2003_0000
    }
    extern "C" fn other() -> i64 {
        refuse("this management operation")
    }
    &const {
        let mut table = [other as extern "C" fn() -> i64; 64];
        table[2] = version;
        table
    }
}

fn refuse(name: &str) -> i64 {
    throw(UNSUPPORTED_OPERATION.with(format_args!("Jitra does not support {name}")))
}

/// The libraries bind every import as they load, so these must exist. Most are called only by C
/// functions that a built-in takes the place of; the rest serve features that Jitra lacks.
macro_rules! refused {
    ($($name:ident)*) => {
        $(#[unsafe(no_mangle)]
        extern "C" fn $name() -> i64 {
            refuse(stringify!($name))
        })*
    };
}

refused! {
    JVM_AddModuleExports JVM_AddModuleExportsToAll JVM_AddModuleExportsToAllUnnamed
    JVM_AddReadsModule JVM_AreNestMates JVM_ArrayCopy JVM_AssertionStatusDirectives JVM_BeforeHalt
    JVM_CallStackWalk JVM_ConstantPoolGetClassAt JVM_ConstantPoolGetClassAtIfLoaded
    JVM_ConstantPoolGetClassRefIndexAt JVM_ConstantPoolGetDoubleAt JVM_ConstantPoolGetFieldAt
    JVM_ConstantPoolGetFieldAtIfLoaded JVM_ConstantPoolGetFloatAt JVM_ConstantPoolGetIntAt
    JVM_ConstantPoolGetLongAt JVM_ConstantPoolGetMemberRefInfoAt JVM_ConstantPoolGetMethodAt
    JVM_ConstantPoolGetMethodAtIfLoaded JVM_ConstantPoolGetNameAndTypeRefIndexAt
    JVM_ConstantPoolGetNameAndTypeRefInfoAt JVM_ConstantPoolGetSize JVM_ConstantPoolGetStringAt
    JVM_ConstantPoolGetTagAt JVM_ConstantPoolGetUTF8At JVM_CreateThreadSnapshot
    JVM_CurrentCarrierThread JVM_CurrentThread JVM_DefineArchivedModules JVM_DefineClassWithSource
    JVM_DefineModule JVM_DesiredAssertionStatus JVM_DumpClassListToFile JVM_DumpDynamicArchive
    JVM_DumpThreads JVM_EnsureMaterializedForStackWalk_func JVM_ExpandStackFrameInfo
    JVM_FillInStackTrace JVM_FindClassFromBootLoader JVM_FindClassFromCaller JVM_FindLoadedClass
    JVM_FindPrimitiveClass JVM_FindScopedValueBindings JVM_FindSignal JVM_FreeMemory JVM_GC
    JVM_GetAllThreads JVM_GetAndClearReferencePendingList JVM_GetArrayElement JVM_GetArrayLength
    JVM_GetCDSConfigStatus JVM_GetCallerClass JVM_GetClassAccessFlags JVM_GetClassAnnotations
    JVM_GetClassConstantPool JVM_GetClassContext JVM_GetClassDeclaredConstructors
    JVM_GetClassDeclaredFields JVM_GetClassDeclaredMethods JVM_GetClassFileVersion
    JVM_GetClassInterfaces JVM_GetClassModifiers JVM_GetClassSignature JVM_GetClassSigners
    JVM_GetClassTypeAnnotations JVM_GetDeclaredClasses JVM_GetDeclaringClass
    JVM_GetEnclosingMethodInfo JVM_GetExtendedNPEMessage JVM_GetFieldTypeAnnotations
    JVM_GetInheritedAccessControlContext JVM_GetMethodParameters JVM_GetMethodTypeAnnotations
    JVM_GetNanoTimeAdjustment JVM_GetNestHost JVM_GetNestMembers JVM_GetNextThreadIdOffset
    JVM_GetPermittedSubclasses JVM_GetPrimitiveArrayElement JVM_GetProperties
    JVM_GetProtectionDomain JVM_GetRandomSeedForDumping JVM_GetRecordComponents
    JVM_GetSimpleBinaryName JVM_GetStackAccessControlContext JVM_GetStackTrace JVM_GetSystemPackage
    JVM_GetSystemPackages JVM_GetVmArguments JVM_Halt JVM_HasReferencePendingList JVM_HoldsLock
    JVM_IHashCode JVM_InitAgentProperties JVM_InitClassName JVM_InitStackTraceElement
    JVM_InitStackTraceElementArray JVM_InitializeFromArchive JVM_InternString JVM_Interrupt
    JVM_InvokeMethod JVM_IsArrayClass JVM_IsCDSDumpingEnabled JVM_IsContinuationsSupported
    JVM_IsDumpingClassList JVM_IsFinalizationEnabled JVM_IsForeignLinkerSupported JVM_IsHiddenClass
    JVM_IsInterface JVM_IsPreviewEnabled JVM_IsPrimitiveClass JVM_IsRecord JVM_IsSharingEnabled
    JVM_LatestUserDefinedLoader JVM_LogLambdaFormInvoker JVM_LookupDefineClass
    JVM_LookupLambdaProxyClassFromArchive JVM_MaxMemory JVM_MaxObjectInspectionAge JVM_MoreStackWalk
    JVM_NeedsClassInitBarrierForCDS JVM_NewArray JVM_NewInstanceFromConstructor JVM_NewMultiArray
    JVM_PhantomReferenceRefersTo JVM_RaiseSignal JVM_ReferenceClear JVM_ReferenceRefersTo
    JVM_RegisterContinuationMethods JVM_RegisterLambdaProxyClassForArchiving JVM_RegisterSignal
    JVM_ReportFinalizationComplete JVM_ResumeThread JVM_ScopedValueCache JVM_SetArrayElement
    JVM_SetBootLoaderUnnamedModule JVM_SetClassSigners JVM_SetCurrentThread JVM_SetNativeThreadName
    JVM_SetPrimitiveArrayElement JVM_SetScopedValueCache JVM_SetStackWalkContinuation
    JVM_SetThreadPriority JVM_Sleep JVM_SleepNanos JVM_StartThread JVM_StopThread JVM_SupportsCX8
    JVM_SuspendThread JVM_TakeVirtualThreadListToUnblock JVM_TotalMemory
    JVM_VirtualThreadDisableSuspend JVM_VirtualThreadEnd JVM_VirtualThreadHideFrames
    JVM_VirtualThreadMount JVM_VirtualThreadPinnedEvent JVM_VirtualThreadStart
    JVM_VirtualThreadUnmount JVM_WaitForReferencePendingList JVM_Yield
}
