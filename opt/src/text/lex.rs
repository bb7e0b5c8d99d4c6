//! Splitting IR text into tokens, and reading them one line at a time.

use std::str::FromStr;

/// A fault in IR text. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
pub struct ParseError {
    pub line: usize,
    pub column: usize,
    pub message: String,
}

pub(super) type Parsed<T> = Result<T, ParseError>;

/// A word, a number, a string with its quotes, or a mark.
#[derive(Clone, Copy)]
struct Token<'t> {
    text: &'t str,
    column: usize,
}

/// The tokens of one line that have yet to be read.
#[derive(Clone)]
pub(super) struct Cursor<'t> {
    pub line: usize,
    tokens: Vec<Token<'t>>,
    next: usize,
    end_column: usize,
}

/// The lines that hold anything but a comment.
pub(super) fn lex(text: &str) -> Parsed<Vec<Cursor<'_>>> {
    let lines = text.strip_prefix('\u{feff}').unwrap_or(text).lines();
    let cursors = lines.zip(1..).map(|(text, line)| Cursor::new(text, line));
    cursors
        .filter(|cursor| !cursor.as_ref().is_ok_and(Cursor::is_done))
        .collect()
}

fn token_length(rest: &str) -> Option<usize> {
    if rest.starts_with("->") {
        return Some(2);
    }
    if let Some(inside) = rest.strip_prefix('"') {
        let mut is_escaped = false;
        let closes = |c| {
            let closes = c == '"' && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            closes
        };
        return inside.find(closes).map(|end| end + 2);
    }
    let is_inside_word = |c: char| c.is_alphanumeric() || "_$.'-+".contains(c);
    let word = rest.find(|c| !is_inside_word(c)).unwrap_or(rest.len());
    let word = if rest[word..].starts_with('>') && rest[..word].ends_with('-') {
        word - 1
    } else {
        word
    };
    Some(word.max(rest.chars().next()?.len_utf8()))
}

impl<'t> Cursor<'t> {
    fn new(text: &'t str, line: usize) -> Parsed<Self> {
        let (mut tokens, mut rest, mut column) = (Vec::new(), text, 1);
        while !rest.is_empty() && !rest.starts_with(';') {
            let space = rest.len() - rest.trim_start().len();
            let length = if space > 0 {
                Some(space)
            } else {
                token_length(rest)
            };
            let length = length.ok_or(ParseError {
                line,
                column,
                message: "this string does not end".into(),
            })?;
            let (text, after) = rest.split_at(length);
            tokens.extend((space == 0).then_some(Token { text, column }));
            (rest, column) = (after, column + text.chars().count());
        }
        Ok(Cursor {
            line,
            tokens,
            next: 0,
            end_column: column,
        })
    }

    pub fn is_done(&self) -> bool {
        self.next == self.tokens.len()
    }

    /// The token after `ahead` others, or an empty one.
    pub fn look(&self, ahead: usize) -> &'t str {
        self.tokens
            .get(self.next + ahead)
            .map_or("", |token| token.text)
    }

    pub fn words(&self) -> impl Iterator<Item = &'t str> {
        self.tokens.iter().map(|token| token.text)
    }

    /// An error at the next token.
    pub fn error(&self, message: impl Into<String>) -> ParseError {
        let column = self
            .tokens
            .get(self.next)
            .map_or(self.end_column, |token| token.column);
        ParseError {
            line: self.line,
            column,
            message: message.into(),
        }
    }

    pub fn expected(&self, what: &str) -> ParseError {
        match self.look(0) {
            "" => self.error(format!("expected {what}, but the line ends")),
            found => self.error(format!(
                "expected {what}, but found `{}`",
                found.replace(char::is_control, "?")
            )),
        }
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let is_next = self.look(0) == text;
        self.next += usize::from(is_next);
        is_next
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{text}`")))
        }
    }

    pub fn finish(&self) -> Parsed<()> {
        if self.is_done() {
            Ok(())
        } else {
            Err(self.expected("the end of the line"))
        }
    }

    /// Takes the next token if `read` makes sense of it.
    pub fn accept<T>(&mut self, read: impl FnOnce(&'t str) -> Option<T>) -> Option<T> {
        let value = read(Some(self.look(0)).filter(|text| !text.is_empty())?)?;
        self.next += 1;
        Some(value)
    }

    pub fn take<T>(&mut self, what: &str, read: impl FnOnce(&'t str) -> Option<T>) -> Parsed<T> {
        self.accept(read).ok_or_else(|| self.expected(what))
    }

    pub fn parse<T: FromStr>(&mut self, what: &str) -> Parsed<T> {
        self.take(what, |text| text.parse().ok())
    }

    /// The number after `keyword`, if that comes next.
    pub fn option<T: FromStr>(&mut self, keyword: &str) -> Parsed<Option<T>> {
        self.eat(keyword)
            .then(|| self.parse("a number"))
            .transpose()
    }

    pub fn string(&mut self, what: &str) -> Parsed<String> {
        self.take(&format!("{what} in quotes"), |text| {
            unquote(text.strip_prefix('"')?.strip_suffix('"')?)
        })
    }

    /// Items between commas.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// A list in parentheses, which may be empty.
    pub fn group<T>(&mut self, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.expect("(")?;
        let items = if self.look(0) == ")" {
            Vec::new()
        } else {
            self.list(item)?
        };
        self.expect(")")?;
        Ok(items)
    }
}

fn unquote(mut rest: &str) -> Option<String> {
    let mut text = String::new();
    while let Some((plain, escape)) = rest.split_once('\\') {
        text += plain;
        let (escaped, after) = match escape.strip_prefix("u{") {
            Some(code) => {
                let (digits, after) = code.split_once('}')?;
                (
                    char::from_u32(u32::from_str_radix(digits, 16).ok()?)?,
                    after,
                )
            }
            None => (
                escape.chars().next().filter(|c| "\"\\".contains(*c))?,
                &escape[1..],
            ),
        };
        text.push(escaped);
        rest = after;
    }
    Some(text + rest)
}
