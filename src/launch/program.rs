//! Decides what the operands of a command line name, and sets the properties that go with it.

use super::{Jdk, class_path};
use crate::cli::{Program, Settings, utf8};
use anyhow::{Context, Result, bail};
use jitra_vm::release;
use jitra_vm::{Entry, Launch};
use std::ffi::OsString;
use std::path::Path;

/// The program that `operands` name. Completes `settings.vm` for running it.
pub fn resolve(settings: &mut Settings, jdk: &Jdk, operands: &[OsString]) -> Result<Launch> {
    let Some((name, arguments)) = operands.split_first() else {
        bail!("name the program to run; see --help");
    };
    let name = utf8(name.clone())?;
    let mut arguments = arguments.to_vec();
    let mut class_path = class_path::effective(settings.class_path.as_deref());
    let entry = match kind_of(settings.program, &name) {
        Program::Jar => {
            class_path = Some(name.clone());
            Entry::Jar(name)
        }
        Program::Module => {
            let module = name.split('/').next().unwrap_or_default();
            settings.set_property("jdk.module.main", module);
            Entry::Module(name)
        }
        Program::Source => {
            let launcher = source_launcher(jdk, &name)?;
            settings.append_property("jdk.module.addmods", "ALL-DEFAULT");
            let roots = "--add-modules=ALL-DEFAULT".to_owned();
            settings.vm.arguments.push(roots);
            arguments.insert(0, name.into());
            Entry::Module(launcher)
        }
        Program::Named => Entry::Class(main_class(name, &mut class_path)?),
    };
    let mut command = match &entry {
        Entry::Class(main) | Entry::Jar(main) | Entry::Module(main) => main.clone(),
        Entry::Nothing => String::new(),
    };
    command.extend(arguments.iter().map(|word| format!(" {}", word.display())));
    settings.set_property("sun.java.command", &command);
    settings.set_property("sun.java.launcher", "SUN_STANDARD");
    settings.set_property("java.class.path", &class_path.unwrap_or_default());
    settings.vm.java_home.clone_from(&jdk.home);
    settings.vm.advice_on_release = Some(advice_on_release);
    Ok(Launch { entry, arguments })
}

/// A launch that only boots the VM. Completes `settings.vm` for that.
pub fn without_program(settings: &mut Settings, jdk: &Jdk) -> Launch {
    let class_path = class_path::effective(settings.class_path.as_deref());
    settings.set_property("java.class.path", &class_path.unwrap_or_default());
    settings.vm.java_home.clone_from(&jdk.home);
    Launch {
        entry: Entry::Nothing,
        arguments: Vec::new(),
    }
}

/// The options and operands that run a resolved program on a JVM that knows only `java`'s.
pub fn for_other_jvm(
    settings: &Settings,
    options: &[String],
    launch: Launch,
) -> (Vec<String>, Vec<OsString>) {
    let mut options = options.to_vec();
    options.retain(|word| crate::cli::is_javas(word));
    let class_path = settings.property("java.class.path").unwrap_or_default();
    options.extend(["-cp".to_owned(), class_path.to_owned()]);
    let main = match launch.entry {
        Entry::Class(class) => vec![class],
        Entry::Jar(jar) => vec!["-jar".into(), jar],
        // The source file is then the first argument.
        Entry::Module(_) if settings.property("jdk.module.main").is_none() => Vec::new(),
        Entry::Module(module) => vec!["-m".into(), module],
        Entry::Nothing => Vec::new(),
    };
    let main = main.into_iter().map(OsString::from);
    (options, main.chain(launch.arguments).collect())
}

fn kind_of(given: Program, name: &str) -> Program {
    let file = Path::new(name);
    match (given, name.rsplit_once('.')) {
        (Program::Named, Some((_, "java"))) => Program::Source,
        (Program::Named, Some((_, "jar"))) if file.is_file() => Program::Jar,
        _ => given,
    }
}

/// The JDK's own program that compiles a source file in memory and runs it.
fn source_launcher(jdk: &Jdk, file: &str) -> Result<String> {
    std::fs::metadata(file).with_context(|| format!("cannot read {file}"))?;
    if !jdk.has_module("jdk.compiler") {
        let home = jdk.home.display();
        bail!("running {file} needs the module jdk.compiler, which {home} lacks");
    }
    Ok(release::source_launcher(jdk.feature).to_owned())
}

/// The class that `name` means. A class file brings its own root to the front of the class path.
fn main_class(name: String, class_path: &mut Option<String>) -> Result<String> {
    let stem = name.strip_suffix(".class");
    let file = format!("{}.class", stem.unwrap_or(&name));
    let may_be_file = stem.is_some() || (class_path.is_none() && name.contains('/'));
    let is_file = may_be_file && Path::new(&file).exists();
    if !is_file && (stem.is_none() || class_path.is_some()) {
        return Ok(stem.unwrap_or(&name).replace('/', "."));
    }
    let (class, root) = class_path::locate(file.as_ref())?;
    let root = utf8(root.into())?;
    if root.contains(':') {
        bail!("a class path cannot hold {root}, as its name has a colon; run from that folder");
    }
    *class_path = Some(match class_path.take() {
        Some(rest) => format!("{root}:{rest}"),
        None => root,
    });
    Ok(class)
}

/// What to do about a main class that needs this release of Java, which is later than the JDK's.
fn advice_on_release(needed: u16) -> String {
    match Jdk::installed().find(|other| other.is_supported() && other.feature >= needed) {
        Some(newer) => format!("use --jdk {}", newer.home.display()),
        None => format!("no JDK was found that has it, and {}", Jdk::support()),
    }
}
