//! Runs the commands that the manual shows, and checks its links and its list of options.

use crate::support::*;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

fn pages() -> Vec<PathBuf> {
    [vec![project("README.md")], files_in(&project("docs"), "md")].concat()
}

/// The contents of each fenced block in this language.
fn blocks(page: &Path, language: &str) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let fenced = text.split("```").skip(1).step_by(2);
    fenced
        .filter_map(|block| block.strip_prefix(language))
        .map(String::from)
        .collect()
}

#[test]
fn the_commands_work() {
    let path = format!(
        "{}:/usr/bin:/bin",
        Path::new(JITRA).parent().unwrap().display()
    );
    let mut count = 0;
    for page in pages() {
        let folder = tempfile::tempdir().unwrap();
        symlink(project("classfiles"), folder.path().join("classfiles")).unwrap();
        for script in blocks(&page, "sh\n") {
            let mut shell = command("sh");
            if script.contains("jitra cache") {
                shell.env("JITRA_CACHE", folder.path().join("cache"));
            }
            shell.env("PATH", &path).current_dir(&folder);
            let outcome = shell.arg("-ec").arg(&script).succeeds();
            assert!(!outcome.stderr.contains("no method matches"), "{script}");
            if script.contains("--log inline") {
                assert_contains(&outcome.stderr, "not inlined: Shapes$");
            }
            count += 1;
        }
    }
    assert!(count >= 12, "{count}");
}

#[test]
fn the_configuration_file_loads() {
    let mut config = jitra::opt::Config::default();
    config
        .load(&blocks(&project("docs/logs-and-reports.md"), "toml")[0])
        .unwrap();
    assert_eq!(
        config.pipeline("eager").unwrap().option("inline", "size"),
        70
    );
}

#[test]
fn every_option_in_the_help_is_in_the_manual() {
    let manual: String = pages().iter().flat_map(fs::read_to_string).collect();
    for tool in [&[][..], &["opt"], &["diff"], &["fuzz"]] {
        let help = jitra(tool).arg("--help").succeeds().stdout;
        let rows = help.lines().filter(|line| line.starts_with("  --"));
        let options: Vec<_> = rows.flat_map(|row| row.split_whitespace().next()).collect();
        assert!(!options.is_empty(), "{help}");
        for option in options {
            assert!(manual.contains(option), "{option}");
        }
    }
}

#[test]
fn links_lead_to_pages_and_headings() {
    let anchor = |heading: &str| {
        let is_kept = |letter: &char| letter.is_alphanumeric() || " -_".contains(*letter);
        let kept: String = heading.chars().filter(is_kept).collect();
        kept.trim().to_lowercase().replace(' ', "-")
    };
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let prose: String = text.split('`').step_by(2).collect();
        let links = prose
            .split("](")
            .skip(1)
            .flat_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.starts_with("https:")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = match file {
                "" => page.clone(),
                _ => page.with_file_name("").join(file),
            };
            let has_heading = || {
                let text = fs::read_to_string(&target).unwrap();
                let mut headings = text.lines().filter(|line| line.starts_with('#'));
                headings.any(|heading| anchor(heading) == wanted)
            };
            let is_found = target.exists() && (wanted.is_empty() || has_heading());
            assert!(is_found, "{link} in {}", page.display());
        }
    }
}
