//! Where logs go. Each piece is written whole, so parallel compilations never interleave.

use crate::cli::{LogFormat, Watching};
use crate::text::{printable, warn};
use anyhow::{Context, Result};
use std::fs::File;
use std::io::{IsTerminal, Write};
use std::sync::{Mutex, PoisonError};

/// The colours of a terminal, by their use.
#[derive(Clone, Copy)]
pub enum Paint {
    Heading = 1,
    Faint = 2,
    Removed = 31,
    Added = 32,
    Decision = 36,
}

pub struct Sink {
    /// `None` once a write has failed.
    out: Mutex<Option<Box<dyn Write + Send>>>,
    colours: bool,
    pub format: LogFormat,
}

impl Sink {
    pub fn open(watching: &Watching) -> Result<Sink> {
        let out: Box<dyn Write + Send> = match &watching.log_file {
            Some(path) => Box::new(
                File::create(path).with_context(|| format!("cannot write {}", path.display()))?,
            ),
            None => Box::new(std::io::stderr()),
        };
        let is_terminal = watching.log_file.is_none() && std::io::stderr().is_terminal();
        Ok(Sink {
            out: Mutex::new(Some(out)),
            colours: is_terminal && std::env::var_os("NO_COLOR").is_none(),
            format: watching.log_format,
        })
    }

    /// A log that cannot be written must not stop the program.
    pub fn write(&self, text: &str) {
        let mut out = self.out.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(Err(error)) = out.as_mut().map(|out| out.write_all(text.as_bytes())) {
            *out = None;
            warn(&format!("the log ends here: {error}"));
        }
    }

    /// One line, in which a program's names and strings cannot act on the terminal.
    pub fn line(&self, paint: Option<Paint>, text: &str) -> String {
        match paint.filter(|_| self.colours) {
            Some(paint) => format!("\x1b[{}m{}\x1b[0m\n", paint as u8, printable(text)),
            None => format!("{}\n", printable(text)),
        }
    }
}
