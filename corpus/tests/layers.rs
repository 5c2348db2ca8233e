//! Each module of this crate imports only from the layers that `lib.rs` declares before its own.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

/// The layer of each module, and of each name that the crate's root exports.
fn layers(root: &str) -> BTreeMap<&str, usize> {
    let mut layers = BTreeMap::new();
    let mut layer = 0;
    for line in root.lines() {
        if line.starts_with("// Layer:") {
            layer += 1;
        } else if let Some(module) = line.trim_start_matches("pub ").strip_prefix("mod ") {
            layers.insert(module.trim_end_matches(';'), layer);
        } else if let Some((module, names)) = line.strip_prefix("pub use ").and_then(|path| path.split_once("::")) {
            let layer = layers[module];
            layers.extend(identifiers(names).map(|name| (name, layer)));
        }
    }
    layers
}

fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric() && character != '_').filter(|word| !word.is_empty())
}

/// The first name of each path from the crate's root.
fn imports(source: &str) -> Vec<String> {
    let code: String = source.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let mut imports = Vec::new();
    for path in code.split("crate::").skip(1) {
        let items = match path.strip_prefix('{') {
            Some(list) => list.split(';').next().unwrap().split(',').collect(),
            None => vec![path],
        };
        imports.extend(items.into_iter().filter_map(|item| identifiers(item).next()).map(String::from));
    }
    imports
}

#[test]
fn no_module_imports_from_its_own_layer_or_a_later_one() {
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let root = fs::read_to_string(sources.join("lib.rs")).unwrap();
    let layers = layers(&root);
    let mut checked = 0;
    for file in walkdir::WalkDir::new(&sources).into_iter().map(|entry| entry.unwrap().into_path()) {
        if !file.is_file() || file == sources.join("lib.rs") {
            continue;
        }
        let module = file.strip_prefix(&sources).unwrap().iter().next().unwrap().to_str().unwrap();
        let module = module.trim_end_matches(".rs");
        for import in imports(&fs::read_to_string(&file).unwrap()) {
            assert!(import == module || layers[import.as_str()] < layers[module], "{file:?} imports {import}");
            checked += 1;
        }
    }
    assert!(checked > 100);
}
