//! BEAM.csv: a row for each element or, without a geometry, the codeword's index.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use xlris_codebook::{Beam, Probe};
use xlris_dataset::files::named_column;
use xlris_report::{Cell, Table};
use xlris_schemes::Site;

use crate::output::replace;

const COLUMNS: [&str; 5] = ["element", "column", "row", "phase_rad", "state"];

pub(super) fn write(path: &Path, site: &Site, probe: &Probe) -> Result<()> {
    let table = match (site.layout().zip(site.books()), probe) {
        (Some((layout, books)), _) => {
            let (beam, rows) = (books.beam(probe), layout.surface().rows());
            let states = site.alphabet().states(&beam);
            let row = |(element, phase): (usize, f64)| {
                let numbers =
                    [element as f64, (element / rows) as f64, (element % rows) as f64, phase];
                numbers
                    .into_iter()
                    .chain(states.as_ref().map(|states| states[element].into()))
                    .map(Cell::number)
                    .collect()
            };
            Table::new(
                &COLUMNS[..4 + usize::from(states.is_some())],
                beam.phases().into_iter().enumerate().map(row),
            )
        }
        (None, Probe::Word(_, index)) => {
            Table::new(&["index"], [vec![Cell::number((*index).into())]])
        }
        (None, Probe::Beam(_)) => bail!("a surface without a geometry takes only codewords"),
    };
    replace(path, |partial| Ok(std::fs::write(partial, table.csv()?)?))
}

/// An earlier beam may be replaced, and nothing else.
pub(super) fn check_replaceable(path: &Path) -> Result<()> {
    let mut start = Vec::new();
    match std::fs::File::open(path).and_then(|file| file.take(64).read_to_end(&mut start)) {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => return Ok(()),
        read => read.with_context(|| format!("cannot write {}", path.display()))?,
    };
    let is_beam = start.is_empty()
        || start.starts_with(COLUMNS[..4].join(",").as_bytes())
        || start.starts_with(b"index\n");
    ensure!(
        is_beam,
        "{} exists and is no beam file: move it, or give another --out",
        path.display()
    );
    Ok(())
}

pub(super) fn read(path: &Path, site: &Site) -> Result<Probe> {
    let probe = match site.layout() {
        Some(layout) => {
            let (rows, phases) = (named_column(path, COLUMNS[2])?, named_column(path, COLUMNS[3])?);
            let height = layout.surface().rows();
            ensure!(
                (0..).zip(rows).all(|(element, row)| row == (element % height) as f64),
                "{} is not in the element order of a surface with {height} rows",
                path.display()
            );
            let beam = Beam::from_phases(&phases)?;
            let codeword = site.books().and_then(|books| books.near.position(&beam));
            codeword.map_or(Probe::Beam(beam), Probe::near)
        }
        None => match named_column(path, "index")?[..] {
            [index] if index >= 0.0 && index.fract() == 0.0 => Probe::near(index as u32),
            _ => bail!("{}: it should hold one codeword's index", path.display()),
        },
    };
    site.admit(&probe).with_context(|| format!("{} does not fit this study", path.display()))
}
