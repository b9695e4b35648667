//! Each type's name stands once in the workspace, so that a search for it finds one thing.

use std::collections::BTreeMap;

use super::source::{SourceFile, is};

const KEYWORDS: [&str; 4] = ["struct", "enum", "trait", "type"];
/// Rust's custom gives each crate its own.
const IN_EVERY_CRATE: [&str; 2] = ["Error", "Result"];

/// The files that define each name, outside their functions and their tests.
#[derive(Default)]
pub struct TypeNames(BTreeMap<String, Vec<String>>);

impl TypeNames {
    pub fn add(&mut self, file: &SourceFile) {
        for pair in file.tokens.windows(2) {
            if KEYWORDS.iter().any(|keyword| is(&pair[0], keyword)) {
                self.0.entry(pair[1].to_string()).or_default().push(file.name());
            }
        }
    }

    pub fn faults(&self) -> Vec<String> {
        let mut faults = Vec::new();
        for (name, files) in &self.0 {
            if files.len() > 1 && !IN_EVERY_CRATE.contains(&name.as_str()) {
                faults.push(format!("`{name}` names a type in each of {}", files.join(", ")));
            }
        }
        faults
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_type_of_one_name_is_refused_but_not_an_error_or_an_associated_type() {
        let mut names = TypeNames::default();
        for code in [
            "pub struct Fit; enum Error {}",
            "enum Fit {} struct Error; impl A for B { type Fit = C; }",
        ] {
            names.add(&SourceFile::parse("a.rs".into(), code).unwrap());
        }
        assert_eq!(names.faults(), ["`Fit` names a type in each of a.rs, a.rs"]);
    }
}
