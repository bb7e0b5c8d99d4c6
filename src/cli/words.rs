//! The words of a command line, with `@file` arguments replaced by the words in the file.

use crate::input;
use anyhow::{Context, Result, bail};
use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::iter::Peekable;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// Files are read only when their turn comes, since a program's own `@` arguments stay as they are.
pub struct Words {
    from_file: VecDeque<OsString>,
    arguments: std::vec::IntoIter<OsString>,
    expanding: bool,
}

impl Words {
    pub fn new(arguments: Vec<OsString>) -> Words {
        Words {
            from_file: VecDeque::new(),
            arguments: arguments.into_iter(),
            expanding: true,
        }
    }

    /// The words of an argument file, in which `@` means nothing.
    pub fn from_file(bytes: &[u8]) -> Result<Words> {
        Ok(Words {
            from_file: split(input::unmarked(bytes)?),
            ..Words::new(Vec::new())
        })
    }

    /// The words of an environment variable, which has quotes but no escapes or comments.
    pub fn from_variable(name: &str, value: &OsStr) -> Result<Words> {
        let mut words = Vec::new();
        let mut word: Option<Vec<u8>> = None;
        let mut quote = None;
        for &byte in value.as_bytes() {
            if quote == Some(byte) {
                quote = None;
            } else if quote.is_none() && matches!(byte, b'"' | b'\'') {
                quote = Some(byte);
                word.get_or_insert_default();
            } else if quote.is_none() && byte.is_ascii_whitespace() {
                words.extend(word.take().map(OsString::from_vec));
            } else {
                word.get_or_insert_default().push(byte);
            }
        }
        if quote.is_some() {
            bail!("a quote is never closed in {name}");
        }
        words.extend(word.map(OsString::from_vec));
        Ok(Words::new(words))
    }

    pub fn next(&mut self) -> Result<Option<OsString>> {
        while self.from_file.is_empty() {
            let Some(word) = self.arguments.next() else {
                break;
            };
            match word.as_bytes() {
                [b'@', rest @ ..] if self.expanding && !rest.is_empty() => {
                    if rest[0] == b'@' {
                        return Ok(Some(OsStr::from_bytes(rest).into()));
                    }
                    let path = OsStr::from_bytes(rest);
                    let file = Words::from_file(&input::read_bytes(path.as_ref())?);
                    let named = || format!("cannot read the argument file {}", path.display());
                    self.from_file = file.with_context(named)?.from_file;
                }
                _ => return Ok(Some(word)),
            }
        }
        Ok(self.from_file.pop_front())
    }

    pub fn stop_expanding(&mut self) {
        self.expanding = false;
    }

    /// The words not yet read, as they are.
    pub fn rest(self) -> impl Iterator<Item = OsString> {
        self.from_file.into_iter().chain(self.arguments)
    }
}

/// Splits an argument file by `java`'s rules.
fn split(text: &[u8]) -> VecDeque<OsString> {
    let mut words = VecDeque::new();
    let mut word: Option<Vec<u8>> = None;
    let mut bytes = text.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        match byte {
            b'#' => while bytes.next_if(|byte| !ends_line(byte)).is_some() {},
            b'"' | b'\'' => read_quoted(&mut bytes, byte, word.get_or_insert_default()),
            _ if byte.is_ascii_whitespace() => words.extend(word.take().map(OsString::from_vec)),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word.map(OsString::from_vec));
    words
}

/// Reads up to the closing quote or the end of the line. Only here does a backslash escape.
fn read_quoted(bytes: &mut Peekable<impl Iterator<Item = u8>>, quote: u8, word: &mut Vec<u8>) {
    while let Some(byte) = bytes.next_if(|byte| !ends_line(byte)) {
        if byte == quote {
            return;
        }
        if byte != b'\\' {
            word.push(byte);
            continue;
        }
        match bytes.next() {
            Some(b'\n' | b'\r') => while bytes.next_if(u8::is_ascii_whitespace).is_some() {},
            Some(b'n') => word.push(b'\n'),
            Some(b'r') => word.push(b'\r'),
            Some(b't') => word.push(b'\t'),
            Some(b'f') => word.push(b'\x0c'),
            other => word.extend(other),
        }
    }
}

fn ends_line(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_have_quotes_comments_and_continued_lines() {
        let text = b"-cp \"a b:\\\r\n   c\" # note\r\n-Dx='\\t#'y \"\" C:\\dir \"open\nMain";
        let expected = ["-cp", "a b:c", "-Dx=\t#y", "", "C:\\dir", "open", "Main"];
        assert_eq!(split(text), expected);
    }

    #[test]
    fn variables_have_only_quotes() {
        let words = Words::from_variable("V", " -Da='b \\n'  #c".as_ref()).unwrap();
        assert_eq!(words.rest().collect::<Vec<_>>(), ["-Da=b \\n", "#c"]);
        assert!(Words::from_variable("V", "'open".as_ref()).is_err());
    }

    #[test]
    fn a_doubled_at_sign_is_one_at_sign() {
        let mut words = Words::new(vec!["@@x".into(), "@y".into()]);
        assert_eq!(words.next().unwrap().unwrap(), "@x");
        assert_eq!(words.rest().collect::<Vec<_>>(), ["@y"]);
    }
}
