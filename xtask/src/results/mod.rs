//! Stores the results behind the manual, and replays them. See `xtask/README.md`.

mod recipe;
mod reference;
mod trials;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

pub use self::recipe::ResultSpec;
use self::recipe::{INDEX, RunSize};
use self::reference::Reference;
pub use self::trials::median;
use crate::cargo::{built, cargo, output, root};
use crate::files::read;

pub const TABLE: &str = "table.csv";
const CHECKSUMS: &str = "checksums.txt";

pub fn results(arguments: &[String]) -> Result<()> {
    let has = |flag: &str| arguments.iter().any(|argument| argument == flag);
    let mut names = arguments.to_vec();
    names.retain(|name| name != "--check" && name != "--full");
    let mut recipes = ResultSpec::all()?;
    for name in &names {
        ensure!(recipes.iter().any(|recipe| recipe.name == *name), "{INDEX} has no `{name}`");
    }
    recipes.retain(
        |recipe| {
            if names.is_empty() { !recipe.trains } else { names.contains(&recipe.name) }
        },
    );

    let xlris = program()?;
    let mut changed = Vec::new();
    for recipe in &recipes {
        let name = recipe.name.as_str();
        if let Some(outside) = recipe.missing_data() {
            let lack = format!("needs {} in {}", outside.source, outside.folder.display());
            ensure!(names.is_empty(), "`{name}` {lack}");
            println!("{name}: left out, since it {lack}");
            continue;
        }
        let start = Instant::now();
        let holds = if has("--full") || has("--check") {
            replay(recipe, has("--full"), &xlris)
        } else {
            store(recipe, &xlris).map(|()| true)
        };
        if !holds.with_context(|| format!("in the result `{name}`"))? {
            changed.push(name);
        }
        println!("{name}: {:.1} s", start.elapsed().as_secs_f64());
    }
    ensure!(
        changed.is_empty(),
        "results have changed. If that is meant, store them again:\n    \
         cargo xtask results {} && cargo xtask docs",
        changed.join(" ")
    );
    Ok(())
}

/// The program that `XLRIS` names, or else this checkout's.
fn program() -> Result<PathBuf> {
    if let Some(named) = std::env::var_os("XLRIS") {
        return Ok(std::path::absolute(named)?);
    }
    output(cargo("build").args(["--release", "--bin", "xlris"]))?;
    built("xlris")
}

fn references_path(recipe: &ResultSpec, form: RunSize) -> PathBuf {
    let name = if form == RunSize::Short { "replay-short.csv" } else { "replay-full.csv" };
    recipe.folder().join(name)
}

/// A run's table, and what replays compare.
fn run(
    recipe: &ResultSpec,
    form: RunSize,
    xlris: &Path,
    scratch: &Path,
) -> Result<(Vec<u8>, Vec<Reference>)> {
    if let Some(options) = &recipe.reproduce {
        return Ok((recipe.reproduced(options, xlris, scratch)?.into(), Vec::new()));
    }
    let ResultSpec { keys, metrics, .. } = recipe;
    let rows = trials::rows(&recipe.run(form, xlris, scratch)?, keys, metrics)?;
    Ok((trials::table(&rows, keys, metrics)?, Reference::of_rows(&rows, keys, metrics)))
}

fn replay(recipe: &ResultSpec, is_full: bool, xlris: &Path) -> Result<bool> {
    let form = if is_full { RunSize::Full } else { recipe.shortest_form() };
    let (table, references) = run(recipe, form, xlris, tempfile::tempdir()?.path())?;
    if is_full {
        print!("{}", String::from_utf8(table)?);
    }
    Ok(recipe.trains || compare(&references_path(recipe, form), &references)?)
}

/// Prints what has moved, and says whether another CPU could be the cause of it all.
fn compare(stored: &Path, replayed: &[Reference]) -> Result<bool> {
    let mut holds = true;
    for stored in csv::Reader::from_reader(read(stored)?.as_bytes()).deserialize() {
        let stored: Reference = stored?;
        let Some(replay) = replayed.iter().find(|replay| replay.name == stored.name) else {
            println!("  changed: {} is gone", stored.name);
            holds = false;
            continue;
        };
        if let Some(change) = stored.change(replay)? {
            let word = if change.is_real { "changed" } else { "may be chance" };
            println!("  {word}: {}", change.description);
            holds &= !change.is_real;
        }
    }
    Ok(holds)
}

fn store(recipe: &ResultSpec, xlris: &Path) -> Result<()> {
    let folder = recipe.folder();
    if recipe.shortest_form() == RunSize::Short {
        let (_, references) = run(recipe, RunSize::Short, xlris, tempfile::tempdir()?.path())?;
        fs::create_dir_all(&folder)?;
        write_references(&references_path(recipe, RunSize::Short), &references)?;
    }
    let scratch = tempfile::tempdir()?;
    let (table, references) = run(recipe, RunSize::Full, xlris, scratch.path())?;
    let path = references_path(recipe, RunSize::Full);
    if path.exists() {
        compare(&path, &references)?;
    }
    fs::create_dir_all(&folder)?;
    if !recipe.trains {
        write_references(&path, &references)?;
    }
    fs::write(folder.join(TABLE), table)?;
    for (figure, drawn) in &recipe.figures {
        let copy = root().join("docs/figures").join(figure);
        fs::create_dir_all(copy.with_file_name(""))?;
        fs::copy(scratch.path().join("out").join(drawn), copy)
            .with_context(|| format!("cannot copy {drawn}"))?;
    }
    Ok(fs::write(folder.join(CHECKSUMS), checksums(recipe)?)?)
}

fn write_references(path: &Path, references: &[Reference]) -> Result<()> {
    let mut writer = csv::Writer::from_path(path)?;
    for reference in references.iter().filter(|reference| reference.is_comparable()) {
        writer.serialize(reference)?;
    }
    Ok(writer.flush()?)
}

/// Whether the table and the figures are as one run stored them, and its study is unchanged.
pub fn is_current(recipe: &ResultSpec) -> Result<bool> {
    let Ok(stored) = read(&recipe.folder().join(CHECKSUMS)) else { return Ok(false) };
    Ok(stored == checksums(recipe)?)
}

fn checksums(recipe: &ResultSpec) -> Result<String> {
    let line = |name: &str, bytes: &[u8]| format!("{:08x} {name}\n", crc32fast::hash(bytes));
    let mut lines = line("settings", recipe.settings(RunSize::Full)?.to_string().as_bytes());
    lines += &line(TABLE, read(&recipe.folder().join(TABLE))?.as_bytes());
    for figure in recipe.figures.keys() {
        let picture = fs::read(root().join("docs/figures").join(figure));
        lines += &line(figure, &picture.with_context(|| format!("cannot read {figure}"))?);
    }
    Ok(lines)
}
