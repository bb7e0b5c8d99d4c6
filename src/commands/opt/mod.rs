//! `jitra opt`: runs a pipeline on methods without running their program.

mod input;
mod output;

use super::{Subcommand, progress_bar};
use crate::classes::ClassPath;
use crate::cli::Takes::Word;
use crate::cli::{self, Flag, Request, Settings, choose, flag};
use crate::launch::{Jdk, effective_class_path};
use crate::text::{printable, warn};
use crate::watch::{Director, Loaded};
use anyhow::{Context, Result, anyhow, bail, ensure};
use input::{Inputs, KINDS};
use jitra_codegen::x64::Features;
use jitra_opt::Config;
use jitra_opt::ir::{Arena, Form};
use jitra_opt::offline::{ClassBytes, ClassPathVm, Storage};
use jitra_opt::text::PrintOptions;
use jitra_opt::vm::{MethodId, Vm};
use output::{Emit, Writer};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

pub const COMMAND: Subcommand = Subcommand {
    name: "opt",
    operands: "[OPTIONS] FILE.class | FILE.java | FILE.jar | FILE.ir | jrt:/MODULE",
    summary: "Run a pipeline on methods, without running their program",
    options: || cli::usages(FLAGS),
    run,
    trouble: 1,
};

/// Fewer classes than this are done before a progress bar could be read.
const LONG_WORK: usize = 50;

#[derive(Default)]
struct Own {
    emit: Emit,
    output: Option<PathBuf>,
}

#[rustfmt::skip]
const FLAGS: &[Flag<Own>] = &[
    flag!("--emit", Word("FORM"), "What to write: ir (the default), dot, html, asm or none",
        |own, form| own.emit = choose(form, &[
            ("ir", Emit::Ir), ("dot", Emit::Dot), ("html", Emit::Html), ("asm", Emit::Asm), ("none", Emit::None),
        ])?),
    flag!("-o" | "--output", Word("FILE"), "Where to write it. For html, FILE.html or a folder",
        |own, path| own.output = Some(path.into())),
];

fn run(arguments: Vec<OsString>, config: Config) -> Result<ExitCode> {
    let cli::CommandLine {
        mut settings,
        mut own,
        operands,
        ..
    } = cli::parse_tool(arguments, FLAGS)?;
    if settings.request == Request::Help {
        return COMMAND.help();
    }
    let is_folder = |path: &mut PathBuf| {
        own.emit == Emit::Html && path.extension().is_none_or(|end| end != "html")
    };
    if let Some(folder) = own.output.take_if(is_folder) {
        (settings.watching.dump, own.emit) = (Some(folder), Emit::None);
    }
    let failed = match &operands[..] {
        [] => bail!("name what to compile: {KINDS}"),
        [file] if Path::new(file).extension().is_some_and(|end| end == "ir") => {
            from_text(file.as_ref(), settings, &own, config)?
        }
        _ => from_classes(&operands, settings, &own, config)?,
    };
    Ok(ExitCode::from(u8::from(failed > 0)))
}

/// Has `work` compile methods, and returns how many failed.
fn write(
    director: &Director,
    settings: &Settings,
    own: &Own,
    work: impl FnOnce(&mut Writer) -> Result<()>,
) -> Result<usize> {
    let out: Box<dyn Write> = match &own.output {
        Some(path) => Box::new(
            File::create(path).with_context(|| format!("cannot write {}", path.display()))?,
        ),
        None => Box::new(io::stdout()),
    };
    // Text that is kept must parse back, so only what is for the eye leaves the states out.
    let is_for_the_eye =
        own.emit == Emit::Dot || (own.output.is_none() && io::stdout().is_terminal());
    let is_brief = is_for_the_eye && !settings.watching.states;
    let mut writer = Writer {
        features: features(settings),
        director,
        emit: own.emit,
        print_options: PrintOptions {
            memory: settings.watching.memory,
            ..if is_brief {
                PrintOptions::BRIEF
            } else {
                PrintOptions::ALL
            }
        },
        out: Box::new(BufWriter::new(out)),
        compiled: 0,
        failed: 0,
    };
    work(&mut writer)?;
    writer.out.flush()?;
    director.finish();
    if own.emit == Emit::None || writer.failed > 0 {
        warn(&format!(
            "{} methods, {} failed",
            writer.compiled, writer.failed
        ));
    }
    Ok(writer.failed)
}

fn from_text(file: &Path, mut settings: Settings, own: &Own, config: Config) -> Result<usize> {
    let text = crate::input::read_text(file)?;
    let arena = Arena::new();
    let graphs = jitra_opt::text::parse(&arena, &text)
        .map_err(|error| anyhow!("{}:{error}", file.display()))?;
    // No one pipeline suits every form, so text gets only the passes that are named.
    settings.watching.passes.get_or_insert_default();
    let form = graphs.first().map_or(Form::Plain, |(graph, _)| graph.form);
    let director = Director::new(&settings, config, form, own.emit == Emit::Html)?;
    write(&director, &settings, own, |writer| {
        let loaded: Vec<_> = graphs
            .iter()
            .map(|(graph, vm)| describe(vm, graph.method()))
            .collect();
        for (graph, vm) in graphs {
            if director.plan.is_chosen(&vm, graph.method()) {
                writer.compile(&vm, graph.method(), Some(graph))?;
            }
        }
        check_match(&director, loaded.into_iter())
    })
}

fn from_classes(
    operands: &[OsString],
    mut settings: Settings,
    own: &Own,
    config: Config,
) -> Result<usize> {
    let jdk = Jdk::find(settings.jdk.as_deref())?;
    let given_path = effective_class_path(settings.class_path.as_deref()).unwrap_or(".".into());
    let mut inputs = Inputs::read(operands, &jdk, &given_path)?;
    let entries = inputs
        .roots
        .iter()
        .cloned()
        .chain(given_path.split(':').map(PathBuf::from));
    let class_path = ClassPath::new(&jdk.home, entries)?;
    inputs.list_modules(&class_path)?;

    let roots = std::env::join_paths(&inputs.roots).unwrap_or_default();
    settings.set_property(
        "java.class.path",
        &format!("{}:{given_path}", roots.display()),
    );
    settings.vm.java_home = jdk.home;
    let director = Director::new(&settings, config, Form::Plain, own.emit == Emit::Html)?;

    let storage = Storage::default();
    let mut vm = ClassPathVm::new(&storage, |name| class_path.read(name));
    vm.layout.vectors = Some(features(&settings).vectors());
    let mut classes = Vec::new();
    for bytes in inputs.files {
        classes.push(vm.define(ClassBytes {
            bytes,
            is_trusted: false,
        })?);
    }
    for name in &inputs.names {
        // Only `define` takes a class whose supertypes are missing.
        let define = || anyhow::Ok(vm.define(class_path.read(name).context("it cannot be read")?)?);
        let class = vm.load(name).map_or_else(define, Ok);
        classes
            .push(class.with_context(|| format!("{} is not a valid class file", printable(name)))?);
    }
    ensure!(!classes.is_empty(), "there is no class to compile");
    let progress = match classes.len() < LONG_WORK {
        true => indicatif::ProgressBar::hidden(),
        false => progress_bar(classes.len() as u64, "classes"),
    };
    write(&director, &settings, own, |writer| {
        for &class in progress.wrap_iter(classes.iter()) {
            let mut methods = vm.methods_of(class);
            methods.retain(|&method| director.plan.is_chosen(&vm, method));
            methods
                .into_iter()
                .try_for_each(|method| writer.compile(&vm, method, None))?;
        }
        progress.finish_and_clear();
        let methods = classes.iter().flat_map(|&class| vm.methods_of(class));
        check_match(&director, methods.map(|method| describe(&vm, method)))
    })
}

fn describe(vm: &dyn Vm, method: MethodId) -> Loaded {
    let info = vm.method(method);
    Loaded {
        class: vm.class(info.class).name.into(),
        name: info.name.into(),
        descriptor: info.descriptor.into(),
        calls: None,
    }
}

fn check_match(director: &Director, mut methods: impl Iterator<Item = Loaded>) -> Result<()> {
    director
        .explain_no_match(&mut methods)
        .map_or(Ok(()), |reason| Err(anyhow!(reason)))
}

fn features(settings: &Settings) -> Features {
    Features::detect().up_to(settings.vm.jit.cpu_level)
}
