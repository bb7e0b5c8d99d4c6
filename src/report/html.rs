//! Self-contained HTML pages, one for each compilation, and a folder of them with an index.

use super::Compilation;
use anyhow::{Context, Result};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

const PAGE: &str = include_str!("assets/page.html");
const INDEX: &str = include_str!("assets/index.html");
const STYLE: &str = include_str!("assets/style.css");
const SCRIPT: &str = concat!(
    include_str!("assets/rows.js"),
    include_str!("assets/graph.js"),
    include_str!("assets/report.js"),
);

pub fn page(compilation: &Compilation) -> String {
    // With no `<` in it, the data cannot end its element. It goes in last, so that nothing in it
    // is taken for a placeholder.
    let data = serde_json::json!(compilation)
        .to_string()
        .replace('<', "\\u003c");
    let page = PAGE
        .replace("/*STYLE*/", STYLE)
        .replace("/*SCRIPT*/", SCRIPT);
    page.replacen("/*DATA*/", &data, 1)
}

/// The folder of `--dump`. Pages are named by number, so a program never chooses a path.
pub struct Dump {
    folder: PathBuf,
    /// It grows by a row for each page, so it is whole even after a crash.
    index: File,
    pages: usize,
}

impl Dump {
    pub fn create(folder: &Path) -> Result<Dump> {
        let create = || {
            fs::create_dir_all(folder)?;
            let mut index = File::create(folder.join("index.html"))?;
            index.write_all(INDEX.replace("/*STYLE*/", STYLE).as_bytes())?;
            std::io::Result::Ok(index)
        };
        Ok(Dump {
            index: create().with_context(|| format!("cannot write to {}", folder.display()))?,
            folder: folder.into(),
            pages: 0,
        })
    }

    pub fn add(&mut self, compilation: &Compilation) -> std::io::Result<()> {
        self.pages += 1;
        let name = format!("compilation-{}.html", self.pages);
        fs::write(self.folder.join(&name), page(compilation))?;
        let entry = compilation
            .osr_bci
            .map_or("call".into(), |bci| format!("loop at {bci}"));
        let size = compilation
            .machine
            .as_ref()
            .map(|machine| machine.bytes.to_string());
        let microseconds: u128 = compilation
            .passes
            .iter()
            .map(|pass| pass.microseconds)
            .sum();
        let cells = [
            self.pages.to_string(),
            format!("<a href=\"{name}\">{}</a>", escape(&compilation.method)),
            escape(&compilation.pipeline),
            entry,
            (compilation.methods.len() - 1).to_string(),
            size.unwrap_or_else(|| "<span class=\"failure\">none</span>".into()),
            microseconds.to_string(),
        ];
        self.index
            .write_all(format!("<tr><td>{}\n", cells.join("<td>")).as_bytes())
    }

    /// Where to start reading, and how many pages there are.
    pub fn summary(&self) -> String {
        format!(
            "{} lists {} compilations",
            self.folder.join("index.html").display(),
            self.pages
        )
    }
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}
