//! Reads class files and sources from folders, jars and the JDK's modules, with no VM running.

use crate::input;
use anyhow::{Context, Result};
use jitra_bytecode::Text;
use jitra_opt::offline::ClassBytes;
use jitra_vm::link::ModuleImage;
use std::collections::HashMap;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use zip::ZipArchive;

pub struct Zip(Mutex<ZipArchive<BufReader<File>>>);

impl Zip {
    pub fn open(path: &Path) -> Result<Zip> {
        let open = || anyhow::Ok(ZipArchive::new(BufReader::new(File::open(path)?))?);
        let archive = open().with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Zip(Mutex::new(archive)))
    }

    pub fn read(&self, name: &str) -> Option<Vec<u8>> {
        input::read_all(self.0.lock().ok()?.by_name(name).ok()?).ok()
    }

    /// The internal names of its classes, sorted.
    pub fn classes(&self) -> Vec<String> {
        let archive = self
            .0
            .lock()
            .unwrap_or_else(std::sync::PoisonError::into_inner);
        let files = archive
            .file_names()
            .filter(|name| !name.starts_with("META-INF/"));
        let mut names: Vec<String> = files
            .filter_map(|name| name.strip_suffix(".class"))
            .map(String::from)
            .collect();
        names.sort();
        names
    }
}

enum Entry {
    Folder(PathBuf),
    Jar(Zip),
}

/// The JDK's classes, then those of a class path.
pub struct ClassPath {
    image: ModuleImage,
    /// The module of each class in the JDK.
    jdk: HashMap<Vec<u8>, Text<'static>>,
    entries: Vec<Entry>,
}

impl ClassPath {
    /// As in `java`, an entry that cannot be read is passed over.
    pub fn new(jdk: &Path, entries: impl Iterator<Item = PathBuf>) -> Result<ClassPath> {
        let open = |path: PathBuf| match path.is_file() {
            true => Zip::open(&path).ok().map(Entry::Jar),
            false => Some(Entry::Folder(path)),
        };
        let image = ModuleImage::open(jdk)?;
        Ok(ClassPath {
            jdk: image
                .classes()
                .map(|(module, name)| (name, module))
                .collect(),
            image,
            entries: entries.filter_map(open).collect(),
        })
    }

    /// The internal names of a module's classes, sorted.
    pub fn module_classes(&self, module: &str) -> Vec<String> {
        let own = self
            .jdk
            .iter()
            .filter(|(name, own)| **own == module && *name != b"module-info");
        let mut names: Vec<String> = own.map(|(name, _)| Text(name).to_string()).collect();
        names.sort();
        names
    }

    pub fn read(&self, class: &str) -> Option<ClassBytes> {
        if let Some(&module) = self.jdk.get(class.as_bytes()) {
            let bytes = self.image.class(module, class.into())?;
            return Some(ClassBytes {
                bytes,
                is_trusted: true,
            });
        }
        // A class name has no dots, so it cannot lead out of a folder.
        if class.starts_with('/') || class.contains('.') {
            return None;
        }
        let file = format!("{class}.class");
        let bytes = self.entries.iter().find_map(|entry| match entry {
            Entry::Folder(folder) => input::read_bytes(&folder.join(&file)).ok(),
            Entry::Jar(jar) => jar.read(&file),
        })?;
        Some(ClassBytes {
            bytes,
            is_trusted: false,
        })
    }
}
