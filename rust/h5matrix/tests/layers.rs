//! Holds the order of the library's modules: each uses only those before it.

use std::fs;
use std::path::Path;

const LAYERS: [&str; 13] = [
    "error", "element", "storage", "filter", "format", "pipeline", "object", "matrix", "writer", "jobs", "engine",
    "h5", "internal",
];

/// The lines of code in a file, or in all files below a folder. Folders of tests may use the whole library.
fn code_in(path: &Path) -> Vec<String> {
    if path.ends_with("tests") {
        return Vec::new();
    }
    if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|entry| code_in(&entry.unwrap().path())).collect();
    }
    let text = fs::read_to_string(path).unwrap();
    let lines = text.lines().filter(|line| !line.trim_start().starts_with("//"));
    lines.map(|line| format!("{}: {line}", path.display())).collect()
}

#[test]
fn each_module_uses_only_those_before_it() {
    let mut modules = 0;
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        if name == "lib" {
            continue;
        }
        let level = LAYERS.iter().position(|layer| *layer == name).unwrap_or_else(|| panic!("{name} has no place"));
        for line in code_in(&path) {
            for used in line.split("crate::").skip(1) {
                let first = used.split(|character: char| !character.is_alphanumeric()).next().unwrap();
                // The crate's root re-exports every layer, so only its error may be named through it.
                assert!(first == "Error" || LAYERS[..=level].contains(&first), "{line}");
            }
        }
        modules += 1;
    }
    assert_eq!(modules, LAYERS.len());
}
