//! Finds the source code of a method.

use crate::classes::Zip;
use crate::input::read_bytes;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// Where sources usually lie, from a folder of classes or from the current one.
const USUAL_PLACES: [&str; 6] = [
    ".",
    "src",
    "src/main/java",
    "..",
    "../src",
    "../../src/main/java",
];

/// The folders and zip files in which to look.
pub struct Sources {
    roots: Vec<PathBuf>,
    /// The sources of the JDK, which has a folder for each module.
    jdk: PathBuf,
    jdk_zip: OnceLock<Option<Zip>>,
}

impl Sources {
    pub fn new(source_path: &[PathBuf], class_path: &str, jdk: &Path) -> Sources {
        let starts = class_path.split(':').chain(["."]).map(Path::new);
        let usual = starts.flat_map(|start| USUAL_PLACES.map(|place| start.join(place)));
        Sources {
            roots: source_path.iter().cloned().chain(usual).collect(),
            jdk: jdk.join("lib/src.zip"),
            jdk_zip: OnceLock::new(),
        }
    }

    /// The numbered lines around `lines`, from the file `name` in the package of `class`.
    pub fn excerpt(
        &self,
        class: &str,
        name: &str,
        lines: RangeInclusive<usize>,
    ) -> Vec<(usize, String)> {
        let package = class.rsplit_once('/').map_or("", |(package, _)| package);
        let path = Path::new(package).join(name);
        // The class file chose these names, and must not lead us out of the roots.
        let is_plain = path
            .components()
            .all(|part| matches!(part, std::path::Component::Normal(_)));
        if !is_plain
            || path
                .extension()
                .is_none_or(|extension| !LANGUAGES.iter().any(|known| extension == *known))
        {
            return Vec::new();
        }
        let in_folder = |root: &PathBuf| {
            read_bytes(&root.join(&path))
                .or_else(|_| read_bytes(&root.join(name)))
                .ok()
        };
        let in_jdk = || {
            let zip = self.jdk_zip.get_or_init(|| Zip::open(&self.jdk).ok());
            zip.as_ref()?.read(&format!("java.base/{}", path.display()))
        };
        let bytes = self
            .roots
            .iter()
            .find_map(in_folder)
            .or_else(in_jdk)
            .unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let all: Vec<&str> = text.trim_start_matches('\u{feff}').lines().collect();
        around(&all, lines)
    }
}

const LANGUAGES: [&str; 5] = ["java", "kt", "scala", "groovy", "clj"];

/// The lines, with the method's header above and its closing braces below, moved to the margin.
fn around(all: &[&str], lines: RangeInclusive<usize>) -> Vec<(usize, String)> {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let (mut first, mut last) = (
        lines.start().saturating_sub(1),
        lines.end().saturating_sub(1),
    );
    if last >= all.len() {
        return Vec::new();
    }
    let header = all[..first]
        .iter()
        .rposition(|line| !line.trim().is_empty() && indent(line) < indent(all[first]));
    first = header.filter(|header| first - header < 10).unwrap_or(first);
    let margin = indent(all[first]);
    while indent(all[last]) > margin
        && all
            .get(last + 1)
            .is_some_and(|line| line.trim_start().starts_with('}'))
    {
        last += 1;
    }
    let numbered = (first + 1..).zip(&all[first..=last]);
    numbered
        .map(|(number, line)| (number, line[indent(line).min(margin)..].to_owned()))
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_excerpt_is_the_whole_method() {
        let all = ["class A {", "  int f() {", "    return 1;", "  }", "}"];
        let expected = [(2, "int f() {"), (3, "  return 1;"), (4, "}")];
        assert_eq!(
            super::around(&all, 3..=3),
            expected.map(|(number, text)| (number, text.to_owned()))
        );
        assert!(super::around(&all, 3..=9).is_empty());
    }
}
