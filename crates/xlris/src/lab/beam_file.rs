//! BEAM.csv: a row for each element or, without a geometry, the codeword's index.

use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use xlris_files::named_column;
use xlris_report::{Cell, Table};
use xlris_schemes::{Beam, Geometric, Probe, Site};

use crate::output::{check_unedited, replace};

const COLUMN: &str = "column";
const ROW: &str = "row";
const PHASE: &str = "phase_rad";
const FIRST_COLUMNS: [&str; 4] = ["element", COLUMN, ROW, PHASE];
/// A further column, for hardware with states.
const STATE: &str = "state";
/// One after that, for hardware that can switch elements off.
const AMPLITUDE: &str = "amplitude";
/// A last one, for hardware with true time delays.
const DELAY: &str = "delay_ns";
const INDEX: &str = "index";

/// Room for a million elements. No more than this is read to tell what a file is.
const MAX_BYTES: u64 = 1 << 26;

pub(super) fn write(path: &Path, site: &Site, probe: &Probe) -> Result<()> {
    // Another file may have taken the name while the surface was measured.
    check_replaceable(path, site.geometry().is_some())?;
    let table = match (site.geometry(), probe) {
        (Some(geometry), _) => element_table(geometry, probe),
        (None, Probe::Word(_, index)) => {
            Table::new(&[INDEX], [vec![Cell::number((*index).into())]])
        }
        (None, Probe::Beam(_)) => bail!("a surface without a geometry takes only codewords"),
    };
    replace(path, |partial| Ok(fs::write(partial, table.csv()?)?))
}

/// The elements come in the controller's order, with their true column and row.
fn element_table(site: &Geometric, probe: &Probe) -> Table {
    let list = site.wired(probe);
    let (columns, rows) = places(site);
    let elements = (0..site.elements()).map(|element| element as f64).collect();
    let mut table =
        Vec::from_iter(FIRST_COLUMNS.into_iter().zip([elements, columns, rows, list.phases()]));
    if let Some(states) = site.alphabet().states(&list) {
        table.push((STATE, states.into_iter().map(f64::from).collect()));
    }
    if site.alphabet().can_switch_off() {
        table.push((AMPLITUDE, list.weights().iter().map(|w| w.norm().round().into()).collect()));
    }
    table.extend(site.delays_ns(&list).map(|delays_ns| (DELAY, delays_ns)));
    let header: Vec<&str> = table.iter().map(|(name, _)| *name).collect();
    let row = |place: usize| table.iter().map(|(_, values)| Cell::number(values[place])).collect();
    Table::new(&header, (0..site.elements()).map(row))
}

/// The column and the row of each element, in the controller's order.
fn places(site: &Geometric) -> (Vec<f64>, Vec<f64>) {
    let array = site.layout().array();
    let rows = array.rows();
    let elements = site.wiring().elements(array.columns(), rows);
    elements.iter().map(|element| ((element / rows) as f64, (element % rows) as f64)).unzip()
}

/// Only an earlier beam may be replaced, in the form that this alignment writes and as it was
/// written.
pub(super) fn check_replaceable(path: &Path, has_geometry: bool) -> Result<()> {
    let cannot_write = || format!("cannot write {}", path.display());
    let refusal =
        format!("{} exists and is no beam file: move it, or give another --out", path.display());
    match fs::metadata(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(()),
        metadata => ensure!(metadata.with_context(cannot_write)?.is_file(), refusal),
    }
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes))
        .with_context(cannot_write)?;
    let mut table = csv::Reader::from_reader(bytes.as_slice());
    let is_beam = if has_geometry { holds_elements(&mut table) } else { holds_index(&mut table) };
    ensure!(bytes.is_empty() || is_beam.unwrap_or(false), refusal);
    check_unedited(path).map(drop)
}

fn holds_elements(table: &mut csv::Reader<&[u8]>) -> csv::Result<bool> {
    let names: Vec<&str> = table.headers()?.iter().collect();
    let header = names.strip_suffix(&[DELAY]).unwrap_or(&names);
    let header = header.strip_suffix(&[AMPLITUDE]).unwrap_or(header);
    if header.strip_suffix(&[STATE]).unwrap_or(header) != FIRST_COLUMNS {
        return Ok(false);
    }
    for (element, row) in table.deserialize::<Vec<f64>>().enumerate() {
        if row?[0] != element as f64 {
            return Ok(false);
        }
    }
    Ok(true)
}

fn holds_index(table: &mut csv::Reader<&[u8]>) -> csv::Result<bool> {
    if table.headers()? != [INDEX][..] {
        return Ok(false);
    }
    let indices = table.deserialize().take(2).collect::<csv::Result<Vec<u32>>>()?;
    Ok(indices.len() == 1)
}

pub(super) fn read(path: &Path, site: &Site) -> Result<Probe> {
    let probe = match site.geometry() {
        Some(geometry) => {
            let beam = read_elements(path, geometry)?;
            let codeword = geometry.codebook().ok().and_then(|book| book.position(&beam));
            match codeword {
                Some(index) if beam.delays_s().is_none() => Probe::near(index),
                _ => Probe::Beam(beam),
            }
        }
        None => match named_column(path, INDEX)?[..] {
            [index] if index >= 0.0 && index.fract() == 0.0 => Probe::near(index as u32),
            _ => bail!("{}: it should hold one codeword's index", path.display()),
        },
    };
    site.admit(&probe).with_context(|| format!("{} does not fit this study", path.display()))
}

fn read_elements(path: &Path, site: &Geometric) -> Result<Beam> {
    let array = site.layout().array();
    ensure!(
        (named_column(path, COLUMN)?, named_column(path, ROW)?) == places(site),
        "{} is not in the element order of this study's surface, of {} columns and {} rows: it is \
         for another surface or another wiring",
        path.display(),
        array.columns(),
        array.rows()
    );
    let mut list = Beam::from_phases(&named_column(path, PHASE)?)?;
    if site.alphabet().can_switch_off() {
        let amplitudes = named_column(path, AMPLITUDE)?;
        list = list.switching_off(|place| amplitudes[place] == 0.0);
    }
    if site.alphabet().max_delay_s().is_some() {
        list = list.with_delays_ns(&named_column(path, DELAY)?);
    }
    Ok(site.alphabet().round(&site.wiring().meant_by(&list, array)))
}
