//! Finds the JDK whose class library runs.

use anyhow::{Context, Result, bail};
use jitra_vm::release::SUPPORTED;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// Folders that hold JDKs. A relative one is in the user's home.
const INSTALL_FOLDERS: &[&str] = &[
    "/usr/lib/jvm",
    "/usr/lib64/jvm",
    "/usr/java",
    "/opt/java",
    "/opt",
    ".sdkman/candidates/java",
    ".jdks",
];

/// The most symbolic links that Linux follows in one path.
const MAX_LINKS: usize = 40;

/// An installed JDK or JRE.
pub struct Jdk {
    pub home: PathBuf,
    /// The feature release: 17 for 17.0.2.
    pub feature: u16,
    release: String,
}

impl Jdk {
    /// The JDK named by `--jdk`, else the one that this executable stands in, else `JAVA_HOME`,
    /// else the first supported one on `PATH` or in the usual folders.
    pub fn find(named: Option<&Path>) -> Result<Jdk> {
        if let Some(home) = named {
            return Jdk::open(home).and_then(Jdk::supported).context("--jdk");
        }
        if let Some(jdk) = Jdk::around_executable() {
            return jdk.supported();
        }
        if let Some(home) = env::var_os("JAVA_HOME").filter(|home| !home.is_empty()) {
            let jdk = Jdk::open(home.as_ref());
            return jdk.and_then(Jdk::supported).context("JAVA_HOME");
        }
        let usable = Jdk::installed().find(Jdk::is_supported);
        match usable.or_else(|| Jdk::installed().next()) {
            Some(jdk) => jdk.supported(),
            None => bail!(
                "no JDK found; install one (apt-get install default-jdk-headless), \
                 or name its folder with --jdk or JAVA_HOME. {}",
                Jdk::support()
            ),
        }
    }

    /// The JDKs on `PATH`, then those in the usual folders. A `java` that leads to Jitra has no
    /// JDK around it, so it drops out.
    pub fn installed() -> impl Iterator<Item = Jdk> {
        let on_path = javas_on_path().filter_map(|java| home_of(&java.canonicalize().ok()?));
        let in_folders = INSTALL_FOLDERS.iter().flat_map(|folder| {
            let folder = env::home_dir().unwrap_or_default().join(folder);
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            let mut homes: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
            homes.sort();
            homes
        });
        let homes = on_path.chain(in_folders);
        homes.filter_map(|home| Jdk::open(&home).ok())
    }

    /// Says which releases will do.
    pub fn support() -> String {
        let [earlier @ .., last] = SUPPORTED.map(|release| release.to_string());
        format!("Jitra runs on JDK {} and {last}", earlier.join(", "))
    }

    pub fn is_supported(&self) -> bool {
        SUPPORTED.contains(&self.feature)
    }

    /// A value from the JDK's `release` file.
    pub fn release_value(&self, key: &str) -> Option<&str> {
        let value = |line| str::strip_prefix(line, key)?.strip_prefix('=');
        Some(self.release.lines().find_map(value)?.trim_matches('"'))
    }

    pub fn has_module(&self, name: &str) -> bool {
        self.release_value("MODULES")
            .is_none_or(|modules| modules.split(' ').any(|module| module == name))
    }

    fn open(home: &Path) -> Result<Jdk> {
        let not_a_jdk = || format!("{} is not a JDK", home.display());
        let home = home.canonicalize().with_context(not_a_jdk)?;
        let release = fs::read_to_string(home.join("release"))
            .with_context(|| format!("{}, and this has no release file", Jdk::support()))
            .with_context(not_a_jdk)?;
        let mut jdk = Jdk {
            home,
            feature: 0,
            release,
        };
        jdk.feature = (jdk.release_value("JAVA_VERSION").and_then(feature_of))
            .context("its release file has no JAVA_VERSION")
            .with_context(not_a_jdk)?;
        if jdk.is_supported() && !jdk.home.join("lib/modules").is_file() {
            bail!("{}: it has no lib/modules", not_a_jdk());
        }
        Ok(jdk)
    }

    fn supported(self) -> Result<Jdk> {
        if self.is_supported() {
            return Ok(self);
        }
        let advice = match Jdk::installed().find(Jdk::is_supported) {
            Some(other) => format!("; try --jdk {}", other.home.display()),
            None => String::new(),
        };
        bail!(
            "{} is JDK {}, and {}{advice}",
            self.home.display(),
            self.feature,
            Jdk::support()
        )
    }

    /// The folder made by `jitra home`, if this process was started through its `bin/java`.
    fn around_executable() -> Option<Jdk> {
        let mut link = PathBuf::from(env::args_os().next()?);
        if !crate::cli::is_named_java(&link) {
            return None;
        }
        if link.as_os_str() == "java" {
            link = javas_on_path().next()?;
        }
        for _ in 0..MAX_LINKS {
            let folder = std::path::absolute(&link).ok()?.parent()?.to_owned();
            if let Ok(jdk) = Jdk::open(&folder.join("..")) {
                return Some(jdk);
            }
            link = folder.join(link.read_link().ok()?);
        }
        None
    }
}

fn javas_on_path() -> impl Iterator<Item = PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let javas: Vec<_> = env::split_paths(&path)
        .map(|bin| bin.join("java"))
        .collect();
    javas.into_iter().filter(|java| java.is_file())
}

fn home_of(java: &Path) -> Option<PathBuf> {
    Some(java.parent()?.parent()?.to_owned())
}

/// The feature release in a version such as `17.0.2`, `26-ea` or `1.8.0_392`.
fn feature_of(version: &str) -> Option<u16> {
    let version = version.strip_prefix("1.").unwrap_or(version);
    let digits = version.split(|c: char| !c.is_ascii_digit()).next()?;
    digits.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::feature_of;

    #[test]
    fn versions_old_and_new_give_their_feature_release() {
        let features = ["17.0.2", "26-ea", "1.8.0_392", "x"].map(feature_of);
        assert_eq!(features, [Some(17), Some(26), Some(8), None]);
    }
}
