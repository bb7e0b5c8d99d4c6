//! The command line. Its grammar is `java`'s, which no argument library speaks, so a table of
//! options drives one small parser, and the same tables print the help.

mod hotspot_flags;
mod java_options;
mod jit_options;
mod parser;
mod settings;
mod words;

pub use jit_options::is_mode;
pub(crate) use parser::flag;
pub use parser::{Flag, Takes, Usage, choose, count, help, usages, utf8};
pub use settings::{CommandLine, LogFormat, Program, Request, Settings, Sharing, Watching};

use anyhow::{Result, bail};
use std::ffi::OsString;
use std::path::Path;
use words::Words;

/// The options that every command shares, under their headings in the help.
const SHARED: [(&str, &[Flag<Settings>]); 3] = [
    ("Options as in java", java_options::FLAGS),
    ("What is compiled, and how", jit_options::COMPILING),
    ("Logs and reports", jit_options::WATCHING),
];

/// The options that every command shares, under their headings.
pub fn shared_options() -> [(&'static str, Vec<Usage>); 3] {
    SHARED.map(|(heading, flags)| (heading, usages(flags)))
}

/// Reads options up to the program to run. All that follows belongs to the program.
pub fn parse_launch<T: Default>(
    arguments: Vec<OsString>,
    own: &[Flag<T>],
) -> Result<CommandLine<T>> {
    let mut line = CommandLine::default();
    apply_variable(&mut line.settings, "JAVA_TOOL_OPTIONS", "")?;
    apply_variable(&mut line.settings, "JDK_JAVA_OPTIONS", "NOTE: ")?;
    let mut words = Words::new(arguments);
    if let Some(operand) = next_operand(&mut words, &mut line, own)? {
        line.operands.push(operand);
        line.operands.extend(words.rest());
    }
    apply_variable(&mut line.settings, "_JAVA_OPTIONS", "")?;
    Ok(line)
}

/// Reads options and operands in any order, for a command that runs no program.
pub fn parse_tool<T: Default>(arguments: Vec<OsString>, own: &[Flag<T>]) -> Result<CommandLine<T>> {
    let mut line = CommandLine::default();
    let mut words = Words::new(arguments);
    while let Some(operand) = next_operand(&mut words, &mut line, own)? {
        line.operands.push(operand);
    }
    Ok(line)
}

pub fn check_argument_file(bytes: &[u8]) -> Result<()> {
    let mut words = Words::from_file(bytes)?;
    next_operand::<()>(&mut words, &mut CommandLine::default(), &[]).map(drop)
}

/// Applies options until a word is not one, and returns that word.
fn next_operand<T>(
    words: &mut Words,
    line: &mut CommandLine<T>,
    own: &[Flag<T>],
) -> Result<Option<OsString>> {
    while let Some(word) = words.next()? {
        if !word.as_encoded_bytes().starts_with(b"-") {
            return Ok(Some(word));
        }
        let word = parser::utf8(word)?;
        if word == "--disable-@files" || word == "-disable-@files" {
            words.stop_expanding();
        } else if let Some(module) = word.strip_prefix("--module=") {
            line.settings.program = Program::Module;
            line.shared_words.push("-m".into());
            return Ok(Some(module.into()));
        } else if parser::apply(own, &mut line.own, &word, words)?.is_none() {
            let spelling = apply_shared(&mut line.settings, own, &word, words)?;
            line.shared_words.push(spelling);
        }
    }
    Ok(None)
}

/// Applies a shared option, and returns it spelt as one word.
fn apply_shared<T>(
    settings: &mut Settings,
    own: &[Flag<T>],
    word: &str,
    words: &mut Words,
) -> Result<String> {
    for (_, flags) in SHARED {
        if let Some(spelling) = parser::apply(flags, settings, word, words)? {
            if !java_options::is_for_launcher(&spelling) {
                settings.vm.arguments.push(spelling.clone());
            }
            return Ok(spelling);
        }
    }
    let shared = SHARED.iter().flat_map(|(_, flags)| parser::names(flags));
    let name = word.split('=').next().unwrap_or(word);
    let known = shared.chain(parser::names(own));
    match jitra_opt::spelling::nearest(name, known.map(|name| (name, name))) {
        Some(meant) => bail!("unknown option {word}; did you mean {meant}?"),
        None => bail!("unknown option {word}; see --help"),
    }
}

/// Applies the options in an environment variable, and says so in `java`'s words.
fn apply_variable(settings: &mut Settings, name: &str, prefix: &str) -> Result<()> {
    let Some(value) = std::env::var_os(name) else {
        return Ok(());
    };
    crate::text::tell(&format!("{prefix}Picked up {name}: {}\n", value.display()));
    let mut words = Words::from_variable(name, &value)?;
    let program = settings.program;
    while let Some(word) = words.next()? {
        let word = parser::utf8(word)?;
        if word.starts_with('-') {
            apply_shared::<()>(settings, &[], &word, &mut words)
                .map_err(|error| error.context(format!("in {name}")))?;
        }
        if !word.starts_with('-') || settings.program != program {
            bail!("{name} may hold only options, not the program to run: {word}");
        }
    }
    Ok(())
}

/// Whether `java` takes this option too, and it does not say what kind of program follows.
pub fn is_javas(word: &str) -> bool {
    let name = word.split('=').next().unwrap_or(word);
    let mut own = SHARED[1..]
        .iter()
        .flat_map(|(_, flags)| parser::names(flags));
    !own.any(|own| own == name) && !matches!(name, "--jdk" | "-jar" | "-m" | "--module")
}

/// Whether the executable was started under the name `java`.
pub fn is_named_java(executable: &Path) -> bool {
    executable.file_name().is_some_and(|name| name == "java")
}
