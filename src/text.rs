//! Text for terminals and shells, in which a program's names stay text.

use std::borrow::Cow;
use std::ffi::OsString;
use std::io::Write;

/// Writes to standard error, if that is still open.
pub fn tell(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

/// The same, for one line in Jitra's name.
pub fn warn(message: &str) {
    tell(&format!("jitra: {message}\n"));
}

/// A command line for a shell that runs this executable with these arguments.
pub fn shell_command(arguments: impl Iterator<Item = OsString>) -> String {
    let words = std::env::args_os().take(1).chain(arguments);
    let quoted = words.map(|word| quote(&printable(&word.to_string_lossy())));
    quoted.collect::<Vec<_>>().join(" ")
}

fn quote(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_=.,/:@%+".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// The text with its control characters spelt out.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    let spell = |c: char| {
        if c.is_control() {
            c.escape_default().to_string()
        } else {
            c.into()
        }
    };
    text.chars().map(spell).collect::<String>().into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_words_that_a_shell_would_change_are_quoted() {
        let quoted = ["--limit=full=3", "A.f(I)V", "it's", ""].map(super::quote);
        assert_eq!(quoted, ["--limit=full=3", "'A.f(I)V'", r"'it'\''s'", "''"]);
    }

    #[test]
    fn control_characters_are_spelt_out() {
        assert_eq!(super::printable("é\x1b[2J\n"), "é\\u{1b}[2J\\n");
    }
}
