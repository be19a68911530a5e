//! The architecture's rules, held against the source text.

use std::{fs, path::Path};

/// A module may import only from the lines above its own.
const LAYERS: [&[&str]; 11] = [
    &["contain", "limits", "spans", "text"],
    &["field"],
    &["stencil", "color"],
    &["backend"],
    &["engine"],
    &["profile", "format", "figure", "api"],
    &["classic"],
    &["bench"],
    &["app"],
    &["ui"],
    &["term"],
];

/// Each file's path under `src`, and its code without comments and without its tests.
fn sources(folder: &Path, root: &Path) -> Vec<(String, String)> {
    let of_entry = |entry: std::io::Result<fs::DirEntry>| {
        let path = entry.unwrap().path();
        let name = path.strip_prefix(root).unwrap().to_string_lossy().replace('\\', "/");
        if path.is_dir() {
            return sources(&path, root);
        }
        if !name.ends_with(".rs") || name.contains("tests") {
            return Vec::new();
        }
        let text = fs::read_to_string(&path).unwrap();
        let code = text
            .split("#[cfg(test)]\nmod tests {")
            .next()
            .unwrap()
            .lines()
            .map(|line| line.split("//").next().unwrap());
        vec![(name, code.collect::<Vec<_>>().join("\n"))]
    };
    fs::read_dir(folder).unwrap().flat_map(of_entry).collect()
}

fn all_sources() -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    sources(&root, &root)
}

/// The top-level modules named after `crate::`, in a group or alone.
fn imports(code: &str) -> Vec<&str> {
    let word = |text| str::trim_start(text).split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
    let mut found = Vec::new();
    for rest in code.split("crate::").skip(1) {
        let mut depth = 0;
        for (at, c) in rest.char_indices() {
            depth += i32::from(c == '{') - i32::from(c == '}');
            if depth == 0 {
                found.push(word(rest));
                break;
            }
            if depth == 1 && (c == '{' || c == ',') {
                found.push(word(&rest[at + 1..]));
            }
        }
    }
    found.retain(|name| !name.is_empty());
    found
}

#[test]
fn imports_go_one_way() {
    assert_eq!(imports("use crate::{a::{b, c}, d}; crate::e::f()"), ["a", "d", "e"]);
    let layer = |module: &str| LAYERS.iter().position(|layer| layer.contains(&module)).unwrap_or(LAYERS.len());
    for (name, code) in all_sources() {
        let module = name.split(['/', '.']).next().unwrap();
        for imported in imports(&code) {
            assert!(imported == module || layer(imported) < layer(module), "{name} imports {imported}");
        }
    }
}

#[test]
fn each_library_stays_in_its_own_modules() {
    let homes: [(&str, &[&str]); 5] = [
        ("wgpu::", &["backend/gpu/"]),
        ("ratatui", &["ui/", "term/"]),
        ("crossterm", &["term/"]),
        ("mpi::", &["engine/ranks"]),
        ("indicatif", &["cli/"]),
    ];
    let sources = all_sources();
    for (library, home) in homes {
        let names = |code: &str| code.match_indices(library).any(|(at, _)| !code[..at].ends_with('_'));
        let users: Vec<_> = sources.iter().filter(|(_, code)| names(code)).map(|(name, _)| name).collect();
        assert!(!users.is_empty(), "nothing uses {library}");
        assert!(
            users.iter().all(|name| home.iter().any(|home| name.starts_with(home))),
            "{library} is named in {users:?}"
        );
    }
}
