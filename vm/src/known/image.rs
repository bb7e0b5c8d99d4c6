//! Where the library keeps what belongs to one run. Static fields are (class, name), and those
//! that a release lacks are passed over.

type Static = (&'static str, &'static str);

pub const APPLICATION_LOADER: Static = ("jdk/internal/loader/ClassLoaders", "APP_LOADER");
pub const BOOT_LIBRARIES: Static = ("jdk/internal/loader/BootLoader", "NATIVE_LIBS");
pub const LIBRARY_NAMES: Static = ("jdk/internal/loader/NativeLibraries", "loadedLibraryNames");
pub const BOOT_LEVEL: Static = ("jdk/internal/misc/VM", "initLevel");
pub const DEFAULT_LOCALE: Static = ("java/util/Locale", "defaultLocale");
pub const FILE_SYSTEM: [Static; 2] = [("java/io/File", "fs"), ("java/io/File", "FS")];
pub const PROCESSORS: Static = ("java/util/concurrent/ConcurrentHashMap", "NCPU");
pub const STANDARD_STREAMS: [Static; 3] = [
    ("java/io/FileDescriptor", "in"),
    ("java/io/FileDescriptor", "out"),
    ("java/io/FileDescriptor", "err"),
];

/// Null or zero in an image.
pub const CLEARED: [Static; 18] = [
    BOOT_LEVEL,
    DEFAULT_LOCALE,
    ("java/util/Locale", "defaultDisplayLocale"),
    ("java/util/Locale", "defaultFormatLocale"),
    ("java/util/TimeZone", "defaultTimeZone"),
    ("java/nio/charset/Charset", "defaultCharset"),
    ("java/lang/System", "props"),
    ("java/lang/System", "in"),
    ("java/lang/System", "out"),
    ("java/lang/System", "err"),
    ("java/lang/System", "initialErrStream"),
    ("java/lang/System", "initialErr"),
    ("java/lang/System", "initialIn"),
    ("java/lang/Thread$ThreadNumbering", "next"),
    ("java/lang/ClassLoader", "scl"),
    ("java/lang/Thread", "threadInitNumber"),
    ("jdk/internal/misc/VM", "savedProps"),
    ("jdk/internal/util/SystemProps", "customTmpdir"),
];

/// The classes whose names start so are initialized anew in each run. They keep properties,
/// seeds, signal handlers, native libraries or services from the class path.
pub const UNINITIALIZED: [&str; 17] = [
    "java/io/FilePermission",
    "java/io/File$TempDirectory",
    "java/lang/Math$RandomNumberGeneratorHolder",
    "java/lang/Terminator",
    "java/nio/Bits",
    "java/nio/file/FileSystems",
    "java/time/zone/ZoneRulesProvider",
    "java/util/ResourceBundle$ResourceBundleControlProviderHolder",
    "java/util/concurrent/ForkJoinPool",
    "java/util/concurrent/ThreadLocalRandom",
    "java/util/concurrent/atomic/Striped64",
    "jdk/internal/jimage/NativeImageBuffer",
    "jdk/internal/loader/NativeLibraries$LibraryPaths",
    "jdk/internal/misc/PreviewFeatures",
    "jdk/internal/misc/Signal",
    "jdk/internal/util/StaticProperty",
    "sun/nio/fs/",
];

/// These classes' `initIDs` leave JNI ids in C statics.
pub const WITH_IDS: [&str; 4] = [
    "java/io/FileDescriptor",
    "java/io/FileInputStream",
    "java/io/FileOutputStream",
    "java/io/UnixFileSystem",
];

/// The methods of `ModuleBootstrap` that read module options. Each takes the boot layer or nothing,
/// and their results differ even within a release.
pub const MODULE_OPTION_READERS: [&str; 3] =
    ["addModules", "addExtraReads", "addExtraExportsAndOpens"];
