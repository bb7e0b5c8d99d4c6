//! The options that mean what they mean to `java`.

use super::Takes::{Nothing, Suffix, Word};
use super::hotspot_flags::{self, lacking, parse_size};
use super::{Flag, Program, Request, Settings, Sharing, flag};
use jitra_vm::Report;

#[rustfmt::skip]
pub const FLAGS: &[Flag<Settings>] = &[
    flag!("-cp" | "-classpath" | "--class-path", Word("PATH"),
        "Folders and jars, separated by colons; DIR/* is every jar in DIR",
        |s, path| s.class_path = Some(path.into())),
    flag!("-jar", Nothing, "The program is a jar",
        |s, _| s.program = Program::Jar),
    flag!("-m" | "--module", Nothing, "The program is MODULE or MODULE/CLASS",
        |s, _| s.program = Program::Module),
    flag!("--source", Word("RELEASE"), "The program is source code for this release of Java",
        |s, release| run_source(s, release)),
    flag!("-D", Suffix("NAME=VALUE"), "Set a system property",
        |s, definition| define(s, definition)),
    flag!("-Xmx" | "-mx", Suffix("SIZE"), "The largest heap, as in -Xmx512m",
        |s, size| s.vm.max_heap = Some(parse_size(size)?)),
    flag!("-Xss", Suffix("SIZE"), "The stack of each thread",
        |s, size| s.vm.stack_size = Some(parse_size(size)?).filter(|size| *size > 0)),
    flag!("-ea" | "-enableassertions", Nothing, "Enable assertions; -ea:CLASS and -ea:PACKAGE... choose",
        |s, _| s.vm.assertions.push((String::new(), true))),
    flag!("-ea:" | "-enableassertions:", Suffix(""), "",
        |s, scope| s.vm.assertions.push((scope.into(), true))),
    flag!("-da" | "-disableassertions", Nothing, "Disable assertions, likewise",
        |s, _| s.vm.assertions.push((String::new(), false))),
    flag!("-da:" | "-disableassertions:", Suffix(""), "",
        |s, scope| s.vm.assertions.push((scope.into(), false))),
    flag!("-esa" | "-enablesystemassertions", Nothing, "Enable the JDK's own assertions",
        |s, _| s.vm.system_assertions = true),
    flag!("-dsa" | "-disablesystemassertions", Nothing, "",
        |s, _| s.vm.system_assertions = false),
    flag!("-p" | "--module-path", Word("PATH"), "Where modules are; --add-opens and its kin work too",
        |s, path| s.set_property("jdk.module.path", path)),
    flag!("--upgrade-module-path", Word("PATH"), "",
        |s, path| s.set_property("jdk.module.upgrade.path", path)),
    flag!("--limit-modules", Word("MODULES"), "",
        |s, modules| s.set_property("jdk.module.limitmods", modules)),
    flag!("--add-modules", Word("MODULES"), "",
        |s, modules| s.append_property("jdk.module.addmods", modules)),
    flag!("--add-reads", Word("MODULE=MODULES"), "",
        |s, edge| s.append_property("jdk.module.addreads", edge)),
    flag!("--add-exports", Word("MODULE/PACKAGE=MODULES"), "",
        |s, package| s.append_property("jdk.module.addexports", package)),
    flag!("--add-opens", Word("MODULE/PACKAGE=MODULES"), "",
        |s, package| s.append_property("jdk.module.addopens", package)),
    flag!("--patch-module", Word("MODULE=PATH"), "",
        |s, patch| s.append_property("jdk.module.patch", patch)),
    flag!("--enable-native-access", Word("MODULES"), "",
        |s, modules| s.append_property("jdk.module.enable.native.access", modules)),
    flag!("--illegal-native-access=", Suffix(""), "",
        |s, mode| s.set_property("jdk.module.illegal.native.access", mode)),
    flag!("--sun-misc-unsafe-memory-access=", Suffix(""), "",
        |s, mode| s.set_property("sun.misc.unsafe.memory.access", mode)),
    flag!("--show-module-resolution", Nothing, "",
        |s, _| s.set_property("jdk.module.showModuleResolution", "true")),
    flag!("--enable-preview", Nothing, "",
        |s, _| s.vm.enable_preview = true),
    flag!("-verbose:class" | "-verbose", Nothing, "Print each class as it is loaded",
        |s, _| s.vm.verbose_class = true),
    flag!("-XshowSettings", Suffix(""), "",
        |s, part| s.vm.reports.push(Report::Settings(format!("-XshowSettings{part}")))),
    flag!("--list-modules", Nothing, "", |s, _| s.vm.reports.push(Report::Modules)),
    flag!("-d" | "--describe-module", Word("MODULE"), "",
        |s, module| s.vm.reports.push(Report::Module(module.into()))),
    flag!("-Xdiag", Nothing, "",
        |s, _| s.set_property("sun.java.launcher.diag", "true")),
    flag!("--jdk", Word("DIR"), "The JDK to use. Default: JAVA_HOME, PATH, the usual folders",
        |s, folder| s.jdk = Some(folder.into())),
    flag!("--version", Nothing, "Print the versions of the JDK and of Jitra",
        |s, _| s.request = Request::Version { stdout: true, then_run: false }),
    flag!("-version", Nothing, "",
        |s, _| s.request = Request::Version { stdout: false, then_run: false }),
    flag!("--show-version", Nothing, "",
        |s, _| s.request = Request::Version { stdout: true, then_run: true }),
    flag!("-showversion", Nothing, "",
        |s, _| s.request = Request::Version { stdout: false, then_run: true }),
    flag!("--help" | "-help" | "-h" | "-?" | "-X" | "--help-extra", Nothing, "Print this help",
        |s, _| s.request = Request::Help),
    flag!("-XX:", Suffix("FLAG"), "HotSpot's tuning flags are accepted",
        |s, flag| hotspot_flags::apply(s, flag)?),

    // These tune or log HotSpot, and change no program's results.
    flag!("-Xms" | "-Xmn" | "-ms", Suffix("SIZE"), "", |_, size| parse_size(size)?),
    flag!("-server" | "-client" | "-Xnoclassgc" | "-Xrs" | "-Xdebug" | "-Xfuture" | "-noverify"
        | "-Xcheck:jni" | "-verbose:gc" | "-verbose:jni"
        | "-verbose:module", Nothing, "", |_, _| {}),
    flag!("-Xlog" | "-Xverify" | "--illegal-access=", Suffix(""), "", |_, _| {}),

    flag!("-javaagent:" | "-agentlib:" | "-agentpath:" | "-Xrun", Suffix(""), "",
        |_, _| lacking("agents")?),
    flag!("-Xbootclasspath", Suffix(""), "", |_, _| lacking("changing the boot class path")?),
    flag!("-Xshare:off", Nothing, "Boot without the boot image", |s, _| s.sharing = Sharing::Off),
    flag!("-Xshare:on", Nothing, "Fail, with the reason, if the boot image cannot be used", |s, _| s.sharing = Sharing::On),
    flag!("-Xshare:auto", Nothing, "", |s, _| s.sharing = Sharing::Auto),
    flag!("-Xshare:dump", Nothing, "", |_, _| lacking("dumping an archive; run `jitra cache build`")?),
    flag!("-splash:", Suffix(""), "", |_, _| lacking("splash screens")?),
    flag!("--validate-modules" | "--dry-run", Nothing, "", |_, _| lacking("this check")?),
];

/// Whether `java` keeps an option from the VM, and so from the management beans.
pub fn is_for_launcher(spelling: &str) -> bool {
    let name = spelling.split('=').next().unwrap_or(spelling);
    let launcher = [
        "-cp",
        "-classpath",
        "--class-path",
        "-jar",
        "-m",
        "--module",
        "--source",
    ];
    launcher.contains(&name)
}

fn define(settings: &mut Settings, definition: &str) {
    match definition.split_once('=').unwrap_or((definition, "")) {
        ("java.class.path", path) => settings.class_path = Some(path.into()),
        (key, value) => settings.set_property(key, value),
    }
}

fn run_source(settings: &mut Settings, release: &str) {
    settings.program = Program::Source;
    settings.set_property("jdk.internal.javac.source", release);
}
