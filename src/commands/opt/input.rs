//! What `jitra opt` is given to compile: class files, sources, jars and modules.

use crate::classes::{ClassPath, Zip};
use crate::launch::Jdk;
use anyhow::{Context, Result, bail, ensure};
use jitra_bytecode::{ClassFile, check_format};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const KINDS: &str = "FILE.class | FILE.java | FILE.jar | FILE.ir | jrt:/MODULE";

#[derive(Default)]
pub struct Inputs {
    /// Class files that were named, or made from sources.
    pub files: Vec<Vec<u8>>,
    /// Classes to look up by name.
    pub names: Vec<String>,
    /// Where the classes around these lie.
    pub roots: Vec<PathBuf>,
    modules: Vec<String>,
}

impl Inputs {
    pub fn read(operands: &[OsString], jdk: &Jdk, class_path: &str) -> Result<Inputs> {
        let mut inputs = Inputs::default();
        let mut sources = Vec::new();
        for path in operands.iter().map(Path::new) {
            let module = path.to_str().and_then(|text| text.strip_prefix("jrt:/"));
            match (
                module,
                path.extension().and_then(|extension| extension.to_str()),
            ) {
                (Some(module), _) => inputs.modules.push(module.trim_matches('/').into()),
                (_, Some("class")) => inputs.add_class_file(path)?,
                (_, Some("java")) => sources.push(path),
                (_, Some("jar")) => {
                    inputs.names.extend(Zip::open(path)?.classes());
                    inputs.roots.push(path.into());
                }
                (_, Some("ir")) => bail!(
                    "{} is IR text, which must be the only input",
                    path.display()
                ),
                _ => bail!("{} is none of {KINDS}", path.display()),
            }
        }
        if !sources.is_empty() {
            inputs.compile_sources(&sources, jdk, class_path)?;
        }
        Ok(inputs)
    }

    /// Adds the classes of the modules that were named.
    pub fn list_modules(&mut self, class_path: &ClassPath) -> Result<()> {
        for module in &self.modules {
            let classes = class_path.module_classes(module);
            ensure!(
                !classes.is_empty(),
                "the JDK has no module {module} with classes"
            );
            self.names.extend(classes);
        }
        Ok(())
    }

    fn add_class_file(&mut self, path: &Path) -> Result<()> {
        let bytes = crate::input::read_bytes(path)?;
        let checked =
            ClassFile::parse(&bytes).and_then(|class| check_format(&class).map(|()| class.name));
        let name =
            checked.with_context(|| format!("{} is not a valid class file", path.display()))?;
        let depth = name.to_string().split('/').count();
        self.roots.extend(
            std::path::absolute(path)?
                .ancestors()
                .nth(depth)
                .map(PathBuf::from),
        );
        self.files.push(bytes);
        Ok(())
    }

    fn compile_sources(&mut self, sources: &[&Path], jdk: &Jdk, class_path: &str) -> Result<()> {
        let classes = tempfile::tempdir()?;
        let javac = jdk.home.join("bin/javac");
        let mut command = Command::new(&javac);
        command.args([
            "-g",
            "-proc:none",
            "-encoding",
            "UTF-8",
            "-cp",
            class_path,
            "-d",
        ]);
        let status = command.arg(classes.path()).args(sources).status();
        let status = status.with_context(|| format!("cannot start {}", javac.display()))?;
        ensure!(status.success(), "javac failed");
        let files = walkdir::WalkDir::new(&classes).sort_by_file_name();
        for file in files
            .into_iter()
            .flatten()
            .filter(|file| file.file_type().is_file())
        {
            self.files.push(fs::read(file.path())?);
        }
        self.roots.extend(
            sources
                .iter()
                .filter_map(|source| source.parent())
                .map(PathBuf::from),
        );
        Ok(())
    }
}
