//! The class path: its default, its wildcards, and the root that a class file implies.

use anyhow::{Context, Result, bail};
use std::fs;
use std::path::{Path, PathBuf};

/// The class path given, else `CLASSPATH`, with each `DIR/*` replaced by the jars in `DIR`.
pub fn effective(given: Option<&str>) -> Option<String> {
    let given = given.map(str::to_owned);
    let path = given.or_else(|| std::env::var("CLASSPATH").ok())?;
    let entries: Vec<String> = path.split(':').flat_map(expand).collect();
    Some(entries.join(":"))
}

fn expand(entry: &str) -> Vec<String> {
    let folder = entry.strip_suffix('*');
    let Some(folder) = folder.filter(|folder| folder.is_empty() || folder.ends_with('/')) else {
        return vec![entry.to_owned()];
    };
    let files = fs::read_dir(Path::new(".").join(folder));
    let mut jars: Vec<String> = (files.into_iter().flatten().flatten())
        .filter_map(|file| file.file_name().into_string().ok())
        .filter(|name| (name.ends_with(".jar") || name.ends_with(".JAR")) && !name.contains(':'))
        .map(|name| format!("{folder}{name}"))
        .collect();
    jars.sort();
    if jars.is_empty() {
        // An empty entry would mean the current folder.
        jars.push(entry.to_owned());
    }
    jars
}

/// The binary name of the class in `file`, and the class path entry under which it is found.
pub fn locate(file: &Path) -> Result<(String, PathBuf)> {
    let bytes = crate::input::read_bytes(file)?;
    let class = jitra_bytecode::ClassFile::parse(&bytes)
        .with_context(|| format!("{} is not a valid class file", file.display()))?;
    let name = class.name.to_string();
    let expected = PathBuf::from(format!("{name}.class"));
    let name = name.replace('/', ".");
    // The path as typed comes first, so that a link to a class file stays in its own tree.
    let paths = [
        file.to_owned(),
        std::path::absolute(file)?,
        file.canonicalize()?,
    ];
    let Some(path) = paths.iter().find(|path| path.ends_with(&expected)) else {
        bail!(
            "{} holds the class {name}, so its path must end in {}",
            file.display(),
            expected.display()
        );
    };
    let root = path.ancestors().nth(expected.components().count());
    let root = root.filter(|root| !root.as_os_str().is_empty());
    Ok((name, root.unwrap_or(Path::new(".")).to_owned()))
}
