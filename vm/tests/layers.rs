//! Holds the crate to the order of layers that its front page gives.

use std::fs;
use std::path::Path;

use walkdir::WalkDir;

/// The modules in the first column of the table, from the top down.
fn layers(front_page: &str) -> Vec<&str> {
    let rows = front_page
        .lines()
        .filter_map(|line| line.strip_prefix("//! | "));
    let cells = rows.filter_map(|row| row.split('|').next());
    let quoted = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2));
    quoted.map(|name| name.trim_start_matches("mod@")).collect()
}

/// The first name of each path that starts at the crate's root.
fn imports(source: &str) -> Vec<String> {
    let is_code = |line: &&str| !line.trim_start().starts_with("//");
    let code: String = source.lines().filter(is_code).collect();
    let first_name = |path: &str| {
        let mut words = path.trim().split(|letter: char| !letter.is_alphanumeric());
        words.next().unwrap_or_default().to_owned()
    };
    let paths = code.split("crate::").skip(1).flat_map(|rest| {
        let group = rest.strip_prefix('{').and_then(|rest| rest.split_once('}'));
        group.map_or(vec![rest], |(paths, _)| paths.split(',').collect())
    });
    paths
        .map(first_name)
        .filter(|name| !name.is_empty())
        .collect()
}

#[test]
fn each_module_imports_only_those_before_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let front_page = fs::read_to_string(root.join("lib.rs")).unwrap();
    let layers = layers(&front_page);
    let rank = |module: &str| {
        let rank = layers.iter().position(|layer| *layer == module);
        rank.unwrap_or_else(|| panic!("the table in lib.rs lacks `{module}`"))
    };
    for entry in WalkDir::new(&root).into_iter().map(Result::unwrap) {
        let file = entry.path().strip_prefix(&root).unwrap().to_str().unwrap();
        if !file.ends_with(".rs") || file == "lib.rs" {
            continue;
        }
        let module = file.split(['/', '.']).next().unwrap();
        for import in imports(&fs::read_to_string(entry.path()).unwrap()) {
            assert!(rank(&import) <= rank(module), "{file} imports `{import}`");
        }
    }
}

#[test]
fn grouped_and_inline_paths_count_and_comments_do_not() {
    let source = "use crate::{\n heap,\n link::load,\n};\n// crate::image\ncrate::jit::stop();";
    assert_eq!(imports(source), ["heap", "link", "jit"]);
}
