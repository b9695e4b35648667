//! A config's keys, from its fields and their doc comments as rustfmt lays them out.

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use crate::cargo::root;
use crate::files::{files_under, read};

/// What ends a doc comment that states a default.
const DEFAULT: &str = "Default: ";

#[derive(Debug, PartialEq, Serialize)]
pub struct Key {
    name: String,
    default: String,
    meaning: String,
}

/// The keys of the struct `config`, whose name must stand once in the crates.
pub fn keys(config: &str) -> Result<Vec<Key>> {
    let mut found = Vec::new();
    for path in files_under(&root().join("crates"), "rs")? {
        if let Some((_, after)) = read(&path)?.split_once(&format!("struct {config} {{\n")) {
            found.push(fields(after).with_context(|| format!("in {}", path.display()))?);
        }
    }
    ensure!(found.len() == 1, "{} structs are named `{config}`", found.len());
    Ok(found.remove(0))
}

fn fields(source: &str) -> Result<Vec<Key>> {
    let mut keys = Vec::new();
    let mut comment = Vec::new();
    let mut renamed = None;
    for line in source.lines().take_while(|line| *line != "}").map(str::trim) {
        if let Some(words) = line.strip_prefix("/// ") {
            comment.push(words);
        } else if line.starts_with(['#', '/']) {
            let after = line.split_once("rename = \"");
            renamed = after.and_then(|(_, after)| after.split('"').next()).or(renamed);
        } else if let Some((declaration, _)) = line.split_once(": ") {
            let name = renamed.take().or(declaration.split(' ').next_back()).unwrap_or_default();
            ensure!(!comment.is_empty(), "the key `{name}` needs a doc comment");
            let text = std::mem::take(&mut comment).join(" ").replace('|', r"\|");
            let (meaning, default) = text.split_once(DEFAULT).unwrap_or((&text, ""));
            keys.push(Key {
                name: name.to_owned(),
                default: default.trim_end_matches('.').to_owned(),
                meaning: meaning.trim().to_owned(),
            });
        }
    }
    Ok(keys)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_has_its_name_in_the_file_its_whole_comment_and_its_default() {
        let source = "    /// The rows: |x|\n    /// at most. Default: 0.5.\n    // Why: none.\n    \
                      #[serde(rename = \"where\")]\n    pub filter: f64,\n}\n    after: u8,";
        let key = Key {
            name: "where".to_owned(),
            default: "0.5".to_owned(),
            meaning: r"The rows: \|x\| at most.".to_owned(),
        };
        assert_eq!(fields(source).unwrap(), [key]);
        assert!(fields("    bare: u8,\n}").is_err());
    }
}
