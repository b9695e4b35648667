//! Which crate may use which, and that libraries do not print.
//!
//! A library's doctests and `tests/` may use any crate, since they are programs beside it. Nothing
//! in its `src/` may, not even a unit test: so no scheme's code can name the channel.

use cargo_metadata::{DependencyKind, Package};
use proc_macro2::TokenTree;

use super::source::{SourceFile, ends_with, is, starts_with};

/// Each library, and the others that it may use.
const LIBRARIES: [(&str, &str); 14] = [
    ("base", ""),
    ("geometry", "base"),
    ("channel", "base geometry"),
    ("codebook", "base geometry"),
    ("link", "base geometry codebook"),
    ("bayes", "base geometry codebook link"),
    ("schemes", "base geometry codebook link bayes"),
    ("sim", "base geometry channel codebook link"),
    ("dataset", "base geometry channel codebook link sim"),
    ("files", "base geometry channel codebook link sim"),
    ("live", "base geometry codebook link bayes schemes"),
    ("resnet", "base geometry channel codebook link schemes sim dataset"),
    ("study", "base geometry channel codebook link bayes schemes sim dataset files live resnet"),
    ("report", ""),
];
const PROGRAMS: [&str; 7] = [
    "xlris",
    "xlris-python",
    "xtask",
    "outside-scheme",
    "codebook-alone",
    "train-network",
    "track-user",
];
const ONLY_FOR_PROGRAMS: [&str; 4] = ["anyhow", "clap", "indicatif", "xlris"];
const PRINTING_MACROS: [&str; 5] = ["print", "println", "eprint", "eprintln", "dbg"];

pub fn manifest_faults(package: &Package) -> Vec<String> {
    let mut faults = Vec::new();
    for used in &package.dependencies {
        if used.kind != DependencyKind::Development && !is_allowed(&package.name, &used.name) {
            faults.push(format!("{} may not use {}", package.name, used.name));
        }
    }
    faults
}

pub fn source_faults(package: &str, file: &SourceFile) -> Vec<String> {
    file.faults(|before, from| {
        if let Some(used) = first_of_a_path(before, from)
            && !is_allowed(package, &used)
        {
            return Some(format!("{package} may not use {used}"));
        }
        if !PROGRAMS.contains(&package) && prints(from) {
            return Some("a library does not print".to_owned());
        }
        None
    })
}

/// The word that a path starts with, spelled as a package's name.
fn first_of_a_path(before: &[TokenTree], from: &[TokenTree]) -> Option<String> {
    let [TokenTree::Ident(word), after @ ..] = from else { return None };
    if starts_with(after, &[":", ":"]) || ends_with(before, &["use"]) {
        return Some(word.to_string().replace('_', "-"));
    }
    None
}

fn prints(from: &[TokenTree]) -> bool {
    let [first, after @ ..] = from else { return false };
    let is_macro = PRINTING_MACROS.iter().any(|name| is(first, name)) && starts_with(after, &["!"]);
    is_macro || ["stdout", "stderr"].iter().any(|name| starts_with(from, &["io", ":", ":", name]))
}

fn is_allowed(package: &str, used: &str) -> bool {
    if used == "cudarc" {
        return package == "xlris-resnet";
    }
    if PROGRAMS.contains(&package) {
        return true;
    }
    let Some(used) = used.strip_prefix("xlris-") else {
        return !ONLY_FOR_PROGRAMS.contains(&used);
    };
    let entry = LIBRARIES.iter().find(|(name, _)| package.strip_prefix("xlris-") == Some(name));
    entry.is_some_and(|(_, allowed)| allowed.split(' ').any(|name| name == used))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn schemes_and_drivers_see_neither_the_channel_nor_the_gpu() {
        for package in ["xlris-link", "xlris-bayes", "xlris-schemes", "xlris-live"] {
            assert!(is_allowed(package, "xlris-codebook") && is_allowed(package, "serde"));
            for used in ["xlris-channel", "xlris-sim", "cudarc", "anyhow", "clap"] {
                assert!(!is_allowed(package, used), "{package} {used}");
            }
        }
        assert!(!is_allowed("xlris", "cudarc"));
        assert!(!is_allowed("xlris-new", "xlris-channel"));
    }

    #[test]
    fn a_librarys_source_neither_prints_nor_looks_upwards_but_its_doctests_may() {
        let count = |package, code| {
            source_faults(package, &SourceFile::parse("a.rs".into(), code).unwrap()).len()
        };
        let printing = "fn f() { eprintln!(); std::io::stdout(); }";
        assert_eq!(count("xlris-schemes", printing), 2);
        assert_eq!(count("xlris", printing), 0);
        assert_eq!(count("xlris-schemes", "#[cfg(test)] mod tests { use xlris_sim::A; }"), 1);
        assert_eq!(count("xlris-schemes", "/// println!(xlris_sim::A);\nfn f() {}"), 0);
    }
}
