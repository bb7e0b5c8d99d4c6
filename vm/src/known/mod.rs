//! Every name by which the VM reaches into the class library, and all that differs between the
//! releases of the JDK. Names are looked up at first use, so one that a release lacks costs nothing.

pub mod image;
mod kinds;
pub mod release;

use crate::metadata::{Loader, Method};

pub use kinds::{InjectedField, KnownClass, KnownField, KnownMethod};

/// The fields that the VM adds to a class, as (class, name, descriptor), unless it has them.
pub const INJECTED_FIELDS: [(&str, &str, &str); 8] = [
    ("java/lang/Class", "protectionDomain", "Ljava/lang/Object;"),
    ("java/lang/Class", "signers", "Ljava/lang/Object;"),
    ("java/lang/ClassLoader", "<loader>", "I"),
    ("java/lang/Module", "<version>", "Ljava/lang/String;"),
    ("java/lang/StackFrameInfo", "<method>", "I"),
    ("java/lang/Thread", "<scoped>", "Ljava/lang/Object;"),
    ("java/lang/invoke/MemberName", "<method>", "I"),
    ("java/lang/invoke/MemberName", "<offset>", "I"),
];

pub static LOADER_DATA: InjectedField<Loader> = InjectedField::new(&LOADER, "<loader>");
pub static FRAME_METHOD: InjectedField<Method> = InjectedField::new(&FRAME_INFO, "<method>");
pub static MEMBER_METHOD: InjectedField<Method> = InjectedField::new(&MEMBER_NAME, "<method>");

/// Methods with bytecode that a built-in runs instead, as (class, name).
pub const REPLACED_METHODS: &[(&str, &str)] = &[
    ("java/lang/Math", "sin"),
    ("java/lang/Math", "cos"),
    ("java/lang/Math", "tan"),
    ("java/lang/Math", "exp"),
    ("java/lang/Math", "log"),
    ("java/lang/Math", "log10"),
    ("java/lang/Math", "pow"),
    ("java/lang/ref/Reference$1", "startThreads"),
    ("java/security/AccessController", "executePrivileged"),
    ("java/lang/StrictMath", "sqrt"),
];

/// Fields that count as volatile, as (class, name). Compiled code must look at an arena's state at
/// each access, or a loop would go on using memory that another thread has freed.
pub const VOLATILE_FIELDS: [(&str, &str); 2] = [
    ("jdk/internal/foreign/SharedScope", "state"),
    ("jdk/internal/foreign/MemorySessionImpl", "state"),
];

pub const PLATFORM_LOADER_NAME: &str = "jdk/internal/loader/ClassLoaders$PlatformClassLoader";
pub const APPLICATION_LOADER_NAME: &str = "jdk/internal/loader/ClassLoaders$AppClassLoader";
pub const ACCESSOR_LOADER_NAME: &str = "jdk/internal/reflect/DelegatingClassLoader";

/// The threads that serve cleared references: each one's class, and its name if others share that.
pub const REFERENCE_THREADS: [(&str, Option<&str>); 3] = [
    ("java/lang/ref/Reference$ReferenceHandler", None),
    ("java/lang/ref/Finalizer$FinalizerThread", None),
    ("jdk/internal/misc/InnocuousThread", Some("Common-Cleaner")),
];

/// Each class lists its fields, then its methods in brackets. `since` gives a field's class and
/// name, or a method's descriptor, from that release on.
macro_rules! known {
    ($($class:ident = $name:literal {
        $($field:ident: $field_name:literal $(since $moved:literal $to:ident $renamed:literal)?,)*
        $([$method:ident]: $method_name:literal $descriptor:literal
            $(since $changed:literal $later:literal)?,)*
    })*) => {$(
        pub static $class: KnownClass = KnownClass::new($name);
        $(pub static $field: KnownField =
            KnownField::new(&$class, $field_name)$(.since($moved, &$to, $renamed))?;)*
        $(pub static $method: KnownMethod =
            KnownMethod::new(&$class, $method_name, $descriptor)$(.since($changed, $later))?;)*
    )*};
}

known! {
    OBJECT = "java/lang/Object" {}
    CLONEABLE = "java/lang/Cloneable" {}
    SERIALIZABLE = "java/io/Serializable" {}
    STRING = "java/lang/String" {
        STRING_VALUE: "value",
        STRING_CODER: "coder",
    }
    STRING_UTF16 = "java/lang/StringUTF16" {}
    CLASS = "java/lang/Class" {
        CLASS_NAME: "name",
        CLASS_MODULE: "module",
        CLASS_LOADER: "classLoader",
        CLASS_DATA: "classData",
        CLASS_COMPONENT: "componentType",
        CLASS_DOMAIN: "protectionDomain",
        CLASS_SIGNERS: "signers",
        CLASS_MODIFIERS: "modifiers",
        CLASS_IS_PRIMITIVE: "primitive",
    }
    LOADER = "java/lang/ClassLoader" {
        LOADER_NAME_AND_ID: "nameAndId",
        LOADER_UNNAMED_MODULE: "unnamedModule",
        LOADER_NAME: "name",
        [LOAD_CLASS]: "loadClass" "(Ljava/lang/String;)Ljava/lang/Class;",
        [FIND_NATIVE]: "findNative" "(Ljava/lang/ClassLoader;Ljava/lang/String;)J"
            since 25 "(Ljava/lang/ClassLoader;Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;)J",
        [SYSTEM_LOADER]: "getSystemClassLoader" "()Ljava/lang/ClassLoader;",
    }
    MODULE = "java/lang/Module" {
        MODULE_NAME: "name",
        MODULE_LOADER: "loader",
        MODULE_VERSION: "<version>",
        [MODULE_CAN_READ]: "canRead" "(Ljava/lang/Module;)Z",
        [MODULE_IS_EXPORTED]: "isExported" "(Ljava/lang/String;Ljava/lang/Module;)Z",
    }
    MODULE_BOOTSTRAP = "jdk/internal/module/ModuleBootstrap" {}
    SYSTEM = "java/lang/System" {
        SYSTEM_IN: "in",
        SYSTEM_OUT: "out",
        SYSTEM_ERR: "err",
        BOOT_LAYER: "bootLayer",
        [INIT_PHASE_1]: "initPhase1" "()V",
        [INIT_PHASE_2]: "initPhase2" "(ZZ)I",
        [INIT_PHASE_3]: "initPhase3" "()V",
    }
    SHUTDOWN = "java/lang/Shutdown" {
        [SHUT_DOWN]: "shutdown" "()V",
    }
    LAUNCHER = "sun/launcher/LauncherHelper" {
        MAIN_FORM: "mainType",
        MAIN_IS_STATIC: "isStaticMain",
        MAIN_TAKES_NOTHING: "noArgMain",
        [LOAD_MAIN]: "checkAndLoadMain" "(ZILjava/lang/String;)Ljava/lang/Class;",
        [SHOW_SETTINGS]: "showSettings" "(ZLjava/lang/String;JJJ)V",
        [LIST_MODULES]: "listModules" "()V",
        [DESCRIBE_MODULE]: "describeModule" "(Ljava/lang/String;)V",
        [PLATFORM_STRING]: "makePlatformString" "(Z[B)Ljava/lang/String;",
    }
    THREAD = "java/lang/Thread" {
        THREAD_NAME: "name",
        THREAD_PRIORITY: "priority" since 21 THREAD_FIELDS "priority",
        THREAD_DAEMON: "daemon" since 21 THREAD_FIELDS "daemon",
        THREAD_INTERRUPTED: "interrupted",
        THREAD_VM_ID: "eetop",
        THREAD_STACK_SIZE: "stackSize" since 21 THREAD_FIELDS "stackSize",
        THREAD_STATUS: "threadStatus" since 21 THREAD_FIELDS "threadStatus",
        THREAD_ID: "tid",
        THREAD_HOLDER: "holder",
        THREAD_SCOPED_CACHE: "<scoped>",
        THREAD_GROUP_OF: "group" since 21 THREAD_FIELDS "group",
        THREAD_LOCALS: "threadLocals",
        THREAD_PARK_BLOCKER: "parkBlocker",
        THREAD_INHERITED_CONTEXT: "inheritedAccessControlContext",
        [THREAD_CONSTRUCTOR]: "<init>" "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V",
        [THREAD_RUN]: "run" "()V",
        [THREAD_EXIT]: "exit" "()V",
        [THREAD_UNCAUGHT]: "dispatchUncaughtException" "(Ljava/lang/Throwable;)V",
    }
    THREAD_FIELDS = "java/lang/Thread$FieldHolder" {}
    VIRTUAL_THREAD = "java/lang/BaseVirtualThread" {}
    THREAD_GROUP = "java/lang/ThreadGroup" {
        [NEW_SYSTEM_GROUP]: "<init>" "()V",
        [NEW_GROUP]: "<init>" "(Ljava/lang/Void;Ljava/lang/ThreadGroup;Ljava/lang/String;)V"
            since 21 "(Ljava/lang/ThreadGroup;Ljava/lang/String;IZ)V",
        [GROUP_REMOVE]: "remove" "(Ljava/lang/Thread;)V",
        [GROUP_ADD]: "add" "(Ljava/lang/Thread;)V",
    }
    THROWABLE = "java/lang/Throwable" {
        THROWABLE_MESSAGE: "detailMessage",
        THROWABLE_CAUSE: "cause",
        THROWABLE_BACKTRACE: "backtrace",
        THROWABLE_DEPTH: "depth",
        [PRINT_STACK_TRACE]: "printStackTrace" "()V",
    }
    TRACE_ELEMENT = "java/lang/StackTraceElement" {
        ELEMENT_CLASS: "declaringClassObject",
        ELEMENT_LOADER_NAME: "classLoaderName",
        ELEMENT_MODULE_NAME: "moduleName",
        ELEMENT_MODULE_VERSION: "moduleVersion",
        ELEMENT_CLASS_NAME: "declaringClass",
        ELEMENT_METHOD_NAME: "methodName",
        ELEMENT_FILE_NAME: "fileName",
        ELEMENT_LINE: "lineNumber",
    }
    FRAME_INFO = "java/lang/StackFrameInfo" {
        FRAME_MEMBER: "memberName" since 25 CLASS_FRAME_INFO "classOrMemberName",
        FRAME_BCI: "bci",
        FRAME_NAME: "name",
        FRAME_TYPE: "type",
    }
    CLASS_FRAME_INFO = "java/lang/ClassFrameInfo" {
        FRAME_FLAGS: "flags",
    }
    RESOLVED_METHOD = "java/lang/invoke/ResolvedMethodName" {
        RESOLVED_HOLDER: "vmholder",
    }
    STACK_WALKER = "java/lang/StackStreamFactory$AbstractStackWalker" {
        [DO_STACK_WALK]: "doStackWalk" "(JIIII)Ljava/lang/Object;",
    }
    REFERENCE = "java/lang/ref/Reference" {
        REFERENCE_REFERENT: "referent",
        REFERENCE_NEXT: "next",
        REFERENCE_DISCOVERED: "discovered",
        [START_REFERENCE_HANDLER]: "startReferenceHandlerThread" "(Ljava/lang/ThreadGroup;)V",
        [PROCESS_REFERENCES]: "processPendingReferences" "()V",
    }
    FINALIZER = "java/lang/ref/Finalizer" {
        [START_FINALIZER]: "startFinalizerThread" "(Ljava/lang/ThreadGroup;)V",
        [REGISTER_FINALIZER]: "register" "(Ljava/lang/Object;)V",
    }
    REFLECT_FIELD = "java/lang/reflect/Field" {
        FIELD_CLASS: "clazz",
        FIELD_SLOT: "slot",
        [NEW_FIELD]: "<init>"
            "(Ljava/lang/Class;Ljava/lang/String;Ljava/lang/Class;IZILjava/lang/String;[B)V",
    }
    REFLECT_METHOD = "java/lang/reflect/Method" {
        METHOD_CLASS: "clazz",
        METHOD_SLOT: "slot",
        METHOD_PARAMETERS: "parameterTypes",
        [NEW_METHOD]: "<init>"
            "(Ljava/lang/Class;Ljava/lang/String;[Ljava/lang/Class;Ljava/lang/Class;[Ljava/lang/Class;IILjava/lang/String;[B[B[B)V",
    }
    REFLECT_CONSTRUCTOR = "java/lang/reflect/Constructor" {
        CONSTRUCTOR_CLASS: "clazz",
        CONSTRUCTOR_SLOT: "slot",
        CONSTRUCTOR_PARAMETERS: "parameterTypes",
        [NEW_CONSTRUCTOR]: "<init>"
            "(Ljava/lang/Class;[Ljava/lang/Class;[Ljava/lang/Class;IILjava/lang/String;[B[B)V",
    }
    PARAMETER = "java/lang/reflect/Parameter" {
        [NEW_PARAMETER]: "<init>" "(Ljava/lang/String;ILjava/lang/reflect/Executable;I)V",
    }
    COMPONENT = "java/lang/reflect/RecordComponent" {
        COMPONENT_CLASS: "clazz",
        COMPONENT_NAME: "name",
        COMPONENT_TYPE: "type",
        COMPONENT_ACCESSOR: "accessor",
        COMPONENT_SIGNATURE: "signature",
        COMPONENT_ANNOTATIONS: "annotations",
        COMPONENT_TYPE_ANNOTATIONS: "typeAnnotations",
    }
    CONSTANT_POOL = "jdk/internal/reflect/ConstantPool" {
        POOL_CLASS: "constantPoolOop",
    }
    METHOD_ACCESSOR = "jdk/internal/reflect/MethodAccessorImpl" {}
    CONSTRUCTOR_ACCESSOR = "jdk/internal/reflect/ConstructorAccessorImpl" {}
    ASSERTIONS = "java/lang/AssertionStatusDirectives" {
        ASSERTION_CLASSES: "classes",
        ASSERTION_CLASS_FLAGS: "classEnabled",
        ASSERTION_PACKAGES: "packages",
        ASSERTION_PACKAGE_FLAGS: "packageEnabled",
        ASSERTION_DEFAULT: "deflt",
    }
    METHOD_HANDLE = "java/lang/invoke/MethodHandle" {
        HANDLE_FORM: "form",
        HANDLE_TYPE: "type",
    }
    LAMBDA_FORM = "java/lang/invoke/LambdaForm" {
        FORM_ENTRY: "vmentry",
    }
    METHOD_TYPE = "java/lang/invoke/MethodType" {
        TYPE_RESULT: "rtype",
        TYPE_PARAMETERS: "ptypes",
    }
    MEMBER_NAME = "java/lang/invoke/MemberName" {
        MEMBER_CLASS: "clazz",
        MEMBER_TEXT: "name",
        MEMBER_TYPE: "type",
        MEMBER_FLAGS: "flags",
        MEMBER_OFFSET: "<offset>",
    }
    CALL_SITE = "java/lang/invoke/CallSite" {
        CALL_SITE_TARGET: "target",
    }
    HANDLE_NATIVES = "java/lang/invoke/MethodHandleNatives" {
        [FIND_METHOD_TYPE]: "findMethodHandleType"
            "(Ljava/lang/Class;[Ljava/lang/Class;)Ljava/lang/invoke/MethodType;",
        [LINK_HANDLE_CONSTANT]: "linkMethodHandleConstant"
            "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;)Ljava/lang/invoke/MethodHandle;",
        [LINK_DYNAMIC_CONSTANT]: "linkDynamicConstant"
            "(Ljava/lang/Object;ILjava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;"
            since 21 "(Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;",
        [LINK_CALL_SITE]: "linkCallSite"
            "(Ljava/lang/Object;ILjava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/invoke/MemberName;"
            since 21 "(Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/invoke/MemberName;",
        [LINK_METHOD]: "linkMethod"
            "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/invoke/MemberName;",
    }
    NATIVE_ENTRY = "jdk/internal/foreign/abi/NativeEntryPoint" {
        ENTRY_PLAN: "downcallStubAddress",
    }
    STORAGE = "jdk/internal/foreign/abi/VMStorage" {
        STORAGE_SORT: "type",
        STORAGE_INDEX: "indexOrOffset",
    }
    UPCALL_CONVENTION = "jdk/internal/foreign/abi/UpcallLinker$CallRegs" {
        UPCALL_ARGUMENTS: "argRegs",
        UPCALL_RESULTS: "retRegs",
    }
    UNSAFE_CONSTANTS = "jdk/internal/misc/UnsafeConstants" {
        ADDRESS_SIZE: "ADDRESS_SIZE0",
        PAGE_SIZE: "PAGE_SIZE",
        UNALIGNED_ACCESS: "UNALIGNED_ACCESS",
    }
    AES = "com/sun/crypto/provider/AESCrypt" {
        AES_KEYS: "K",
    }
    SIGNAL = "jdk/internal/misc/Signal" {
        [DISPATCH_SIGNAL]: "dispatch" "(I)V",
    }
    BUFFER = "java/nio/Buffer" {
        BUFFER_ADDRESS: "address",
        BUFFER_CAPACITY: "capacity",
    }
    DIRECT_BUFFER = "sun/nio/ch/DirectBuffer" {}
    DIRECT_BYTE_BUFFER = "java/nio/DirectByteBuffer" {
        [NEW_DIRECT_BUFFER]: "<init>" "(JI)V" since 21 "(JJ)V",
    }
    NATIVE_LIBRARIES = "jdk/internal/loader/NativeLibraries" {
        LIBRARIES: "libraries",
        [LIBRARY_CLASS]: "getFromClass" "()Ljava/lang/Class;",
    }
    ACCESS_CONTEXT = "java/security/AccessControlContext" {
        CONTEXT_DOMAINS: "context",
        CONTEXT_IS_PRIVILEGED: "isPrivileged",
        CONTEXT_IS_AUTHORIZED: "isAuthorized",
        CONTEXT_PRIVILEGED: "privilegedContext",
    }
    PROTECTION_DOMAIN = "java/security/ProtectionDomain" {}
    SYNCHRONIZER = "java/util/concurrent/locks/AbstractOwnableSynchronizer" {
        SYNCHRONIZER_OWNER: "exclusiveOwnerThread",
    }
    VM_MANAGEMENT = "sun/management/VMManagementImpl" {
        HAS_OWN_CPU_TIME: "currentThreadCpuTimeSupport",
        HAS_OTHER_CPU_TIME: "otherThreadCpuTimeSupport",
        HAS_SYNCHRONIZER_USAGE: "synchronizerUsageSupport",
    }
    POOL_BEAN = "java/lang/management/MemoryPoolMXBean" {}
    MANAGER_BEAN = "java/lang/management/MemoryManagerMXBean" {}
    MEMORY_POOL = "sun/management/MemoryPoolImpl" {
        POOL_NAME: "name",
        [NEW_MEMORY_POOL]: "<init>" "(Ljava/lang/String;ZJJ)V",
    }
    MEMORY_MANAGER = "sun/management/MemoryManagerImpl" {
        MANAGER_NAME: "name",
    }
    COLLECTOR = "sun/management/GarbageCollectorImpl" {
        [NEW_COLLECTOR]: "<init>" "(Ljava/lang/String;)V",
    }
    MEMORY_USAGE = "java/lang/management/MemoryUsage" {
        [NEW_MEMORY_USAGE]: "<init>" "(JJJJ)V",
    }
    THREAD_INFO = "java/lang/management/ThreadInfo" {
        [NEW_THREAD_INFO]: "<init>"
            "(Ljava/lang/Thread;ILjava/lang/Object;Ljava/lang/Thread;JJJJ[Ljava/lang/StackTraceElement;)V",
    }
    CLEANER = "jdk/internal/ref/Cleaner" {}
    CLEANER_FACTORY = "jdk/internal/ref/CleanerFactory" {}
    BUILT_IN_LOADER = "jdk/internal/loader/BuiltinClassLoader" {
        [SET_CLASS_PATH]: "setClassPath" "(Ljdk/internal/loader/URLClassPath;)V",
    }
    CLASS_PATH = "jdk/internal/loader/URLClassPath" {
        [NEW_CLASS_PATH]: "<init>" "(Ljava/lang/String;Z)V",
    }
    DESCRIPTOR = "java/io/FileDescriptor" {
        [NEW_DESCRIPTOR]: "<init>" "(I)V",
    }
    FILE_SYSTEM = "java/io/UnixFileSystem" {
        [NEW_FILE_SYSTEM]: "<init>" "()V",
    }
    LOCALE = "java/util/Locale" {
        [INITIAL_LOCALE]: "initDefault" "()Ljava/util/Locale;",
    }
}
