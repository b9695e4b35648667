//! Writes the manual's generated parts from `docs/tables` and the configs. See `xtask/README.md`.

mod functions;
mod keys;

use std::fs;

use anyhow::{Context, Result, ensure};

use crate::cargo::root;
use crate::files::{files_under, read};
use crate::results::{ResultSpec, is_current};

/// A generated part lies between a line `<!-- generated from SOURCE -->` and the line [`END`].
const START: &str = "<!-- generated from ";
const END: &str = "<!-- end -->";

pub fn docs(arguments: &[String]) -> Result<()> {
    let only_checks = arguments == ["--check"];
    ensure!(only_checks || arguments.is_empty(), "the only option is --check");
    let templates = functions::environment()?;
    let render = |source: &str| match source.strip_prefix("the keys of ") {
        Some(config) => keys::table(config),
        None => Ok(templates.get_template(source)?.render(minijinja::context!())?),
    };

    let mut faults = Vec::new();
    for recipe in ResultSpec::all()? {
        if !is_current(&recipe)? {
            let name = recipe.name;
            faults.push(format!(
                "the study, the table or a figure of `{name}` has changed since it was stored: \
                 run `cargo xtask results {name}`"
            ));
        }
    }
    let mut pages = files_under(&root().join("docs"), "md")?;
    pages.push(root().join("README.md"));
    for page in pages {
        let old = read(&page)?;
        let new = regenerated(&old, render).with_context(|| format!("in {}", page.display()))?;
        if new != old && only_checks {
            let line = 1 + old.lines().zip(new.lines()).take_while(|(old, new)| old == new).count();
            faults.push(format!(
                "{}:{line} is stale, or was edited by hand: run `cargo xtask docs`",
                page.display()
            ));
        } else if new != old {
            fs::write(&page, new)?;
            println!("Wrote {}", page.display());
        }
    }
    ensure!(faults.is_empty(), "see xtask/README.md:\n{}", faults.join("\n"));
    println!("The manual agrees with the stored results and the configs.");
    Ok(())
}

fn regenerated(page: &str, render: impl Fn(&str) -> Result<String>) -> Result<String> {
    let mut new = String::new();
    let mut lines = page.lines();
    while let Some(line) = lines.next() {
        ensure!(line != END, "an `{END}` has no start");
        new += &format!("{line}\n");
        if let Some(source) = line.strip_prefix(START) {
            let next_mark = lines.find(|line| *line == END || line.starts_with(START));
            ensure!(next_mark == Some(END), "`{line}` has no `{END}`");
            // Markdown needs the empty lines to see a table.
            new += &format!("\n{}\n\n{END}\n", render(source.trim_end_matches(" -->"))?.trim());
        }
    }
    Ok(new)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_marked_part_is_replaced_and_a_lost_end_loses_no_prose() {
        let render = |name: &str| Ok(name.to_uppercase());
        let page = |part: &str| format!("before\n{START}a.md -->\n{part}\n{END}\nafter\n");
        assert_eq!(regenerated(&page("old"), render).unwrap(), page("\nA.MD\n"));
        assert!(regenerated(&format!("{START}b.md -->\n{}", page("old")), render).is_err());
    }
}
