//! Matches a word against a table of options, and prints such a table as help.

use super::words::Words;
use anyhow::{Context, Result, anyhow, bail};
use std::ffi::OsString;
use std::ops::RangeInclusive;

/// How an option gets its value. The text is the value's name in the help.
#[derive(Clone, Copy)]
pub enum Takes {
    Nothing,
    /// `--name VALUE` or `--name=VALUE`.
    Word(&'static str),
    /// `-nameVALUE`.
    Suffix(&'static str),
}

/// One option, which changes a `T`.
pub struct Flag<T> {
    pub names: &'static [&'static str],
    pub takes: Takes,
    /// An option without help is accepted but not listed.
    pub help: &'static str,
    pub apply: fn(&mut T, &str) -> Result<()>,
}

/// Applies the first option that `word` names, and returns it with its value as one word.
pub fn apply<T>(
    flags: &[Flag<T>],
    target: &mut T,
    word: &str,
    words: &mut Words,
) -> Result<Option<String>> {
    for flag in flags {
        for name in flag.names {
            let Some(rest) = word.strip_prefix(name) else {
                continue;
            };
            let (value, spelling) = match (flag.takes, rest.strip_prefix('=')) {
                (Takes::Nothing, _) if rest.is_empty() => (String::new(), word.to_owned()),
                (Takes::Suffix(_), _) => (rest.to_owned(), word.to_owned()),
                (Takes::Word(_), Some(value)) => (value.to_owned(), word.to_owned()),
                (Takes::Word(what), None) if rest.is_empty() => {
                    let Some(value) = words.next()? else {
                        bail!("{name} needs a value: {name} {what}");
                    };
                    let value = utf8(value)?;
                    let long_name = flag.names.iter().find(|name| name.starts_with("--"));
                    let spelling = format!("{}={value}", long_name.unwrap_or(name));
                    (value, spelling)
                }
                _ => continue,
            };
            (flag.apply)(target, &value).with_context(|| spelling.clone())?;
            return Ok(Some(spelling));
        }
    }
    Ok(None)
}

/// Every name in a table.
pub fn names<T>(flags: &[Flag<T>]) -> impl Iterator<Item = &'static str> {
    flags.iter().flat_map(|flag| flag.names).copied()
}

/// The choice that `word` names.
pub fn choose<T: Copy>(word: &str, choices: &[(&str, T)]) -> Result<T> {
    let names: Vec<&str> = choices.iter().map(|choice| choice.0).collect();
    let found = choices.iter().find(|choice| choice.0 == word);
    found
        .map(|choice| choice.1)
        .with_context(|| format!("the choices are {}", names.join(", ")))
}

/// The number that `word` spells, which must lie in `range`.
pub fn count(word: &str, range: RangeInclusive<usize>) -> Result<usize> {
    let count = word.parse().ok().filter(|count| range.contains(count));
    count.with_context(|| {
        format!(
            "expected a number from {} to {}",
            range.start(),
            range.end()
        )
    })
}

/// A word as text, which all but a program's own arguments must be.
pub fn utf8(word: OsString) -> Result<String> {
    word.into_string()
        .map_err(|word| anyhow!("the argument {} is not UTF-8", word.display()))
}

/// What the help, the manual page and the completions show of an option.
pub struct Usage {
    pub name: &'static str,
    pub takes: Takes,
    pub help: &'static str,
}

impl Usage {
    pub fn spelling(&self) -> String {
        match self.takes {
            Takes::Nothing => self.name.to_owned(),
            Takes::Word(value) => format!("{} {value}", self.name),
            Takes::Suffix(value) => format!("{}{value}", self.name),
        }
    }
}

/// The options in a table that are meant to be listed.
pub fn usages<T>(flags: &[Flag<T>]) -> Vec<Usage> {
    let listed = flags.iter().filter(|flag| !flag.help.is_empty());
    let usage = |flag: &Flag<T>| Usage {
        name: flag.names[0],
        takes: flag.takes,
        help: flag.help,
    };
    listed.map(usage).collect()
}

/// Options as a section of `--help`.
pub fn help(heading: &str, options: &[Usage]) -> String {
    let lines = options
        .iter()
        .map(|option| format!("  {:<26} {}\n", option.spelling(), option.help));
    format!("\n{heading}:\n{}", lines.collect::<String>())
}

/// A row of an option table whose action is a statement that may fail with `?`.
macro_rules! flag {
    ($($name:literal)|+, $takes:expr, $help:expr, |$target:pat_param, $value:pat_param| $action:expr) => {
        $crate::cli::Flag {
            names: &[$($name),+],
            takes: $takes,
            help: $help,
            apply: |$target, $value| {
                $action;
                Ok(())
            },
        }
    };
}
pub(crate) use flag;
