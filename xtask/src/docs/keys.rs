//! A config's keys, from its fields and their doc comments as rustfmt lays them out.

use anyhow::{Context, Result, ensure};

use crate::cargo::root;
use crate::files::{files_under, read};

/// What ends a doc comment that states a default.
const DEFAULT: &str = " Default: ";

/// The table of the struct `config`, whose name must stand once in the crates.
pub fn table(config: &str) -> Result<String> {
    let mut found = Vec::new();
    for path in files_under(&root().join("crates"), "rs")? {
        if let Some((_, after)) = read(&path)?.split_once(&format!("struct {config} {{\n")) {
            found.push(rows(after).with_context(|| format!("in {}", path.display()))?);
        }
    }
    ensure!(found.len() == 1, "{} structs are named `{config}`", found.len());
    Ok(format!("| key | default | meaning |\n|---|---|---|\n{}", found[0]))
}

fn rows(source: &str) -> Result<String> {
    let mut rows = String::new();
    let mut comment = Vec::new();
    let mut renamed = None;
    for line in source.lines().take_while(|line| *line != "}").map(str::trim) {
        if let Some(words) = line.strip_prefix("/// ") {
            comment.push(words);
        } else if let Some((_, after)) = line.split_once("rename = \"") {
            renamed = after.split('"').next();
        } else if let Some((declaration, _)) = line.split_once(": ")
            && !line.starts_with(['#', '/'])
        {
            let name = renamed.take().or(declaration.split(' ').next_back()).unwrap_or_default();
            ensure!(!comment.is_empty(), "the key `{name}` needs a doc comment");
            let text = std::mem::take(&mut comment).join(" ").replace('|', r"\|");
            let (meaning, default) = text.split_once(DEFAULT).unwrap_or((&text, ""));
            rows += &format!("| `{name}` | {} | {meaning} |\n", default.trim_end_matches('.'));
        }
    }
    Ok(rows)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_has_its_name_in_the_file_its_whole_comment_and_its_default() {
        let source = "    /// The rows: |x|\n    /// at most. Default: 0.5.\n    // Why: none.\n    \
                      #[serde(rename = \"where\")]\n    pub filter: f64,\n}\n    after: u8,";
        assert_eq!(rows(source).unwrap(), "| `where` | 0.5 | The rows: \\|x\\| at most. |\n");
        assert!(rows("    bare: u8,\n}").is_err());
    }
}
