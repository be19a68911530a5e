//! The architecture's rules, held against the parsed source.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};

/// A folder may import only from those before it.
const LAYERS: [&str; 6] = ["engine", "format", "report", "tui", "cli", "python"];

/// A path from the crate's root, or as it was written.
type Name = Vec<String>;

/// What one file names, outside its tests.
#[derive(Default)]
struct File {
    /// The names that `use` brings in, and their paths.
    imported: BTreeMap<String, Name>,
    /// Every path that it depends on. A re-export is not one.
    paths: Vec<Name>,
    /// Words outside its comments that look like command-line flags.
    flags: Vec<String>,
}

impl File {
    fn add_use(&mut self, mut path: Name, tree: &syn::UseTree, is_reexport: bool) {
        let (last, alias) = match tree {
            syn::UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_use(path, &step.tree, is_reexport);
            }
            syn::UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.add_use(path.clone(), tree, is_reexport));
            }
            syn::UseTree::Glob(_) => return self.paths.push(path),
            syn::UseTree::Name(name) => (&name.ident, None),
            syn::UseTree::Rename(rename) => (&rename.ident, Some(rename.rename.to_string())),
        };
        if last != "self" {
            path.push(last.to_string());
        }
        self.imported.insert(alias.unwrap_or_else(|| path[path.len() - 1].clone()), path.clone());
        if !is_reexport {
            self.paths.push(path);
        }
    }
}

impl Visit<'_> for File {
    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        if module.ident != "tests" {
            visit::visit_item_mod(self, module);
        }
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(Vec::new(), &item.tree, !matches!(item.vis, syn::Visibility::Inherited));
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.paths.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }
}

/// The files, by their modules' paths.
struct Tree(BTreeMap<Name, File>);

impl Tree {
    fn of_crate() -> Self {
        let mut tree = Self(BTreeMap::new());
        tree.add_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[]);
        tree
    }

    fn add_folder(&mut self, folder: &Path, module: &[String]) {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let stem = path.file_stem().unwrap().to_string_lossy().into_owned();
            let child = [module, std::slice::from_ref(&stem)].concat();
            match stem.as_str() {
                "tests" | "snapshots" | "main" => {}
                _ if path.is_dir() => self.add_folder(&path, &child),
                "mod" | "lib" => self.add(module.to_vec(), &fs::read_to_string(path).unwrap()),
                _ => self.add(child, &fs::read_to_string(path).unwrap()),
            }
        }
    }

    fn add(&mut self, module: Name, code: &str) {
        let mut file = File::default();
        file.visit_file(&syn::parse_file(code).unwrap());
        let lines = code.lines().filter(|line| !line.trim_start().starts_with("//"));
        let words = lines.flat_map(|line| line.split([' ', '"']));
        let is_flag = |word: &&str| word.strip_prefix("--").is_some_and(|name| name.starts_with(char::is_alphabetic));
        file.flags = words.filter(is_flag).map(String::from).collect();
        self.0.insert(module, file);
    }

    /// The module that defines what `path` names in `module`; `None` for another crate's items.
    fn definer(&self, module: &[String], path: &[String], is_first: bool) -> Option<Name> {
        let Some((name, rest)) = path.split_first() else { return Some(module.to_vec()) };
        let child = [module, std::slice::from_ref(name)].concat();
        match name.as_str() {
            "crate" => self.definer(&[], rest, false),
            "super" => self.definer(&module[..module.len() - 1], rest, false),
            "self" => self.definer(module, rest, false),
            _ if self.0.contains_key(&child) => self.definer(&child, rest, false),
            _ => match self.0[module].imported.get(name).filter(|target| target[0] != *name) {
                Some(target) => self.definer(module, &[target, rest].concat(), true),
                None => (!is_first).then(|| module.to_vec()),
            },
        }
    }

    fn imports(&self, module: &Name) -> BTreeSet<Name> {
        let definers = self.0[module].paths.iter().filter_map(|path| self.definer(module, path, true));
        definers.filter(|definer| definer != module).collect()
    }

    fn mutual_imports(&self) -> Vec<String> {
        let mut pairs = Vec::new();
        for module in self.0.keys() {
            for other in self.imports(module) {
                if *module < other && self.imports(&other).contains(module) {
                    pairs.push(format!("{} and {}", module.join("::"), other.join("::")));
                }
            }
        }
        pairs
    }
}

#[test]
fn no_two_files_import_each_other() {
    let pairs = Tree::of_crate().mutual_imports();
    assert!(pairs.is_empty(), "{pairs:#?}");
}

#[test]
fn a_mutual_import_is_found_behind_a_reexport() {
    let mut tree = Tree(BTreeMap::new());
    tree.add(vec![], "mod a; mod b; pub use b::B;");
    tree.add(vec!["a".into()], "use crate::B; pub struct A;");
    tree.add(vec!["b".into()], "pub struct B(super::a::A);");
    assert_eq!(tree.mutual_imports(), ["a and b"]);
}

#[test]
fn folders_import_one_way() {
    let tree = Tree::of_crate();
    let layer = |module: &Name| LAYERS.iter().position(|layer| module.first().is_some_and(|top| top == layer));
    for module in tree.0.keys().filter(|module| !module.is_empty()) {
        for imported in tree.imports(module) {
            assert!(layer(&imported).unwrap() <= layer(module).unwrap(), "{module:?} imports {imported:?}");
        }
    }
}

#[test]
fn the_engine_names_no_flag_and_sets_no_panic_hook() {
    for (module, file) in
        Tree::of_crate().0.iter().filter(|(module, _)| module.first().is_some_and(|top| top == "engine"))
    {
        assert_eq!(file.flags, [""; 0], "{module:?}");
        assert!(file.paths.iter().all(|path| !path.contains(&"set_hook".to_owned())), "{module:?}");
    }
}

#[test]
fn cargo_finds_one_package_in_a_clone() {
    for entry in fs::read_dir(env!("CARGO_MANIFEST_DIR")).unwrap().map(Result::unwrap) {
        let is_hidden = entry.file_name().to_string_lossy().starts_with('.');
        assert!(is_hidden || !entry.path().join("Cargo.toml").exists(), "{entry:?} would stop `cargo install --git`");
    }
}

#[test]
fn each_library_stays_in_its_own_folders() {
    let homes: [(&str, &[&str]); 7] = [
        ("anyhow", &["format", "report", "tui", "cli", "python"]),
        ("pyo3", &["python"]),
        ("wgpu", &["engine/device/gpu", "engine/op/wgsl/gpu", "engine/op/wgsl/pipeline", "python/cuda"]),
        ("ratatui", &["tui/ui", "tui/term"]),
        ("crossterm", &["tui/term"]),
        ("mpi", &["engine/team/ranks"]),
        ("indicatif", &["cli"]),
    ];
    let tree = Tree::of_crate();
    for (library, homes) in homes {
        let users = tree.0.iter().filter(|(_, file)| file.paths.iter().any(|path| path[0] == library));
        let users: Vec<String> = users.map(|(module, _)| module.join("/")).collect();
        assert!(!users.is_empty(), "nothing uses {library}");
        let is_at_home = |user: &String| homes.iter().any(|home| user.starts_with(home));
        assert!(users.iter().all(is_at_home), "{library} is named in {users:?}");
    }
}
