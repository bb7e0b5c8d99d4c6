//! Runs the commands that the manual shows.

use crate::support::*;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

/// The contents of each fenced block in this language.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = fs::read_to_string(project(page)).unwrap();
    let fenced = text.split("```").skip(1).step_by(2);
    fenced
        .filter_map(|block| block.strip_prefix(language))
        .map(String::from)
        .collect()
}

#[test]
fn the_commands_work() {
    let folder = tempfile::tempdir().unwrap();
    symlink(project("classfiles"), folder.path().join("classfiles")).unwrap();
    let path = format!(
        "{}:/usr/bin:/bin",
        Path::new(JITRA).parent().unwrap().display()
    );
    for page in [
        "README.md",
        "docs/installing.md",
        "docs/logs-and-reports.md",
        "docs/differential-testing.md",
    ] {
        let scripts = blocks(page, "sh");
        assert!(!scripts.is_empty());
        for script in scripts {
            let mut shell = command("sh");
            let outcome = shell
                .env("PATH", &path)
                .current_dir(&folder)
                .arg("-ec")
                .arg(&script)
                .succeeds();
            assert!(!outcome.stderr.contains("no method matches"), "{script}");
            if script.contains("--log inline") {
                assert_contains(&outcome.stderr, "not inlined: Shapes$");
            }
        }
    }
}

#[test]
fn the_configuration_file_loads() {
    let mut config = jitra::opt::Config::default();
    config
        .load(&blocks("docs/logs-and-reports.md", "toml")[0])
        .unwrap();
    assert_eq!(
        config.pipeline("eager").unwrap().option("inline", "size"),
        70
    );
}
