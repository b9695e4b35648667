//! No file of a crate uses, by however many steps, a file that uses it.
//!
//! A path counts as a use of the file that defines its item, whatever re-exports lie between.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::imports::{Imports, PathSegments};
use super::source::SourceFile;

/// No chain of re-exports is longer. `use anyhow::anyhow` looks like an endless one.
const MAX_REEXPORTS: usize = 8;

pub fn faults(source_folder: &Path, files: &[SourceFile]) -> Vec<String> {
    let mut modules = Modules::default();
    let mut names = BTreeMap::new();
    for file in files {
        // Beside a library, `main.rs` is another crate.
        if file.path == source_folder.join("main.rs") && source_folder.join("lib.rs").exists() {
            continue;
        }
        let module = module_of(file.path.strip_prefix(source_folder).unwrap_or(&file.path));
        names.insert(module.clone(), file.name());
        modules.0.insert(module, Imports::of(&file.tokens));
    }

    let edges = modules.edges();
    let mut faults = Vec::new();
    let mut reported = BTreeSet::new();
    for module in edges.keys() {
        if !reported.contains(module)
            && let Some(cycle) = shortest_cycle(&edges, module)
        {
            let files: Vec<&str> = cycle.iter().map(|module| names[module].as_str()).collect();
            faults.push(format!("an import cycle: {}", files.join(" → ")));
            reported.extend(cycle);
        }
    }
    faults
}

fn module_of(file: &Path) -> PathSegments {
    let stem = file.with_extension("");
    let mut words: PathSegments =
        stem.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    if words == ["lib"] || words == ["main"] {
        return Vec::new();
    }
    words.pop_if(|word| word == "mod");
    words
}

/// The modules that each module uses.
type Edges = BTreeMap<PathSegments, BTreeSet<PathSegments>>;

#[derive(Default)]
struct Modules(BTreeMap<PathSegments, Imports>);

impl Modules {
    fn edges(&self) -> Edges {
        let mut edges = Edges::new();
        for (module, imports) in &self.0 {
            let mut used: BTreeSet<PathSegments> =
                imports.used.iter().filter_map(|path| self.definer(module, path, 0)).collect();
            used.remove(module);
            edges.insert(module.clone(), used);
        }
        edges
    }

    /// The module that defines the item which `path` names within `module`.
    ///
    /// Another crate's item counts as that of the last module that imports it. A path that ends at
    /// a module names no item.
    fn definer(
        &self,
        module: &[String],
        path: &[String],
        reexports: usize,
    ) -> Option<PathSegments> {
        let (first, rest) = path.split_first()?;
        match first.as_str() {
            "crate" => return self.definer(&[], rest, reexports),
            "super" => return self.definer(module.split_last()?.1, rest, reexports),
            "self" => return self.definer(module, rest, reexports),
            _ => {}
        }
        let child = [module, std::slice::from_ref(first)].concat();
        let imported = self.0.get(module)?.names.get(first);
        // A function may have the name of its module.
        if self.0.contains_key(&child) && (imported.is_none() || !rest.is_empty()) {
            return self.definer(&child, rest, reexports);
        }
        match imported {
            Some(origin) if reexports < MAX_REEXPORTS => {
                self.definer(module, &[origin, rest].concat(), reexports + 1)
            }
            _ => Some(module.to_vec()),
        }
    }
}

/// The modules from `start` round to `start` again.
fn shortest_cycle(edges: &Edges, start: &PathSegments) -> Option<Vec<PathSegments>> {
    let mut seen = BTreeSet::new();
    let mut routes = std::collections::VecDeque::from([vec![start.clone()]]);
    while let Some(route) = routes.pop_front() {
        for next in &edges[route.last()?] {
            let longer = [&route, std::slice::from_ref(next)].concat();
            if next == start {
                return Some(longer);
            }
            if seen.insert(next) {
                routes.push_back(longer);
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cycles(lib: &str, a: &str, b: &str) -> Vec<String> {
        let files = [("lib.rs", lib), ("a.rs", a), ("b/mod.rs", b)];
        let files = files.map(|(name, text)| SourceFile::parse(name.into(), text).unwrap());
        faults(Path::new("nowhere"), &files)
    }

    const LIB: &str = "mod a; mod b; pub use a::A; pub(crate) use self::b::{B as C, f};";

    #[test]
    fn a_cycle_is_found_through_reexports_and_plain_paths() {
        let expected = ["an import cycle: a.rs → b/mod.rs → a.rs"];
        assert_eq!(cycles(LIB, "use crate::{C, f};", "use crate::A;"), expected);
        assert_eq!(cycles(LIB, "fn g() { crate::f() }", "use super::a; type B = a::A;"), expected);
        assert_eq!(cycles("mod a; fn f() { a::g() }", "use crate::f;", "").len(), 1);
    }

    #[test]
    fn reexports_and_unit_tests_make_no_cycle() {
        assert!(cycles(LIB, "use crate::C;", "use anyhow::anyhow;").is_empty());
        assert!(cycles(LIB, "use crate::C;", "mod tests { use crate::A; }").is_empty());
    }
}
