//! `xlris record`.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use clap::{Args, value_parser};
use toml::{Table, Value};
use xlris_geometry::{GridShape, MAX_GRID_POINTS};
use xlris_live::Driver;
use xlris_schemes::{BookId, Probe, ReadingKind, Site};
use xlris_study::{Observer, Study};

use super::driver::{DriverOptions, with_kept};
use super::forecast::count_down;
use super::sweep_file::SweepFile;
use crate::machine::parse_threads;
use crate::progress::{remark, say};

/// A power of 0 is written as −300 dBm, the least that a recording may hold.
const MIN_POWER_MW: f64 = 1e-30;
/// A receiver that reports whole dB may well give this many probes the same reading.
const EQUAL_BY_CHANCE: usize = 3;

#[derive(Args)]
pub(crate) struct RecordOptions {
    /// The study file, whose near codebook is swept
    #[arg(required_unless_present = "codewords")]
    pub study: Option<PathBuf>,
    /// In place of a study: sweep this many indices of the controller's own codebook
    #[arg(long, value_name = "N", conflicts_with = "study")]
    #[arg(value_parser = value_parser!(u32).range(1..=MAX_GRID_POINTS as i64))]
    codewords: Option<u32>,
    /// The recording to start, or to add to
    #[arg(long, value_name = "SWEEPS.csv")]
    out: PathBuf,
    /// Go on until the file has this many sweeps [default: one more than it has]
    #[arg(long, value_name = "N")]
    sweeps: Option<NonZero<usize>>,
    /// Carry on a sweep that was broken off, as the receiver has not moved since
    #[arg(long)]
    receiver_unmoved: bool,
    /// The most threads to use, as for `align`; a recording needs only one
    #[arg(long = "threads", value_name = "N", value_parser = parse_threads)]
    _threads: Option<NonZero<usize>>,
    #[command(flatten)]
    driver: DriverOptions,
}

pub(crate) fn record(
    study: Option<&Study>,
    options: &RecordOptions,
    observer: &Arc<dyn Observer>,
) -> Result<()> {
    let site = &match study {
        Some(study) => study.only_case()?.conditions.site()?,
        None => Site::of_indices(GridShape { x: options.codewords.unwrap_or(1) as usize, y: 1 }),
    };
    site.codewords(BookId::Near)?;

    let mut file = SweepFile::open(&options.out, site)?;
    let wanted = options.sweeps.map_or(file.sweeps + 1, NonZero::get);
    file.store_whole_sweep()?;
    if file.sweeps < wanted {
        let inputs = study.map_or(&[][..], Study::inputs);
        let driver = options.driver.start(site, &options.out, inputs, observer)?;
        settle_broken_sweep(&mut file, options.receiver_unmoved)?;
        measure(&mut file, wanted, driver, observer.as_ref())
            .map_err(|cause| with_kept(cause, &what_is_kept(&file), observer.as_ref()))?;
    }

    let sweeps =
        if file.sweeps == 1 { "1 sweep".to_owned() } else { format!("{} sweeps", file.sweeps) };
    let surface = study.map(surface_tables).transpose()?.unwrap_or_default();
    let advice = if surface.is_empty() {
        "this table"
    } else {
        "the last table below.\nThe driver gets its phases from the rest, so a new study needs \
         all of it"
    };
    say(format!(
        "{} has {sweeps} of {} codewords each. A study needs at least two, and reads them with \
         {advice}:\n\n{surface}{}",
        options.out.display(),
        site.shape().points(),
        recording_table(&options.out, site.shape())?
    ))
}

/// A sweep must be of one place, and only the user knows whether the receiver is still there.
fn settle_broken_sweep(file: &mut SweepFile, is_receiver_unmoved: bool) -> Result<()> {
    if file.readings() == 0 {
        return Ok(());
    }
    let broken = format!("sweep {} was broken off after {} readings", file.sweeps, file.readings());
    if is_receiver_unmoved {
        remark(format!("note: {broken}, and is carried on"));
        return Ok(());
    }
    remark(format!("note: {broken}, and is measured again, as there is no --receiver-unmoved"));
    file.discard_sweep()
}

/// Sweeps until `file` has `wanted` sweeps, and ends the driver.
fn measure(
    file: &mut SweepFile,
    wanted: usize,
    mut driver: Driver,
    observer: &dyn Observer,
) -> Result<()> {
    let readings = (wanted - file.sweeps).saturating_mul(file.codewords) - file.readings();
    let mut first_power = None;
    let mut is_constant = readings > EQUAL_BY_CHANCE;
    count_down(observer, "recording", readings, Some(file.codewords), || {
        driver.begin_sweep(file.sweeps);
        let tones = driver.measure(&Probe::near(file.readings() as u32), ReadingKind::Power)?;
        let power = f64::from(tones.over_band(1).power(0));
        is_constant &= *first_power.get_or_insert(power) == power;
        file.add_reading(10.0 * power.max(MIN_POWER_MW).log10())
    })?;
    if is_constant {
        remark(format!(
            "warning: all {readings} readings were the same, so they say nothing of the beam: check \
             that the surface switches and that the receiver hears it"
        ));
    }
    Ok(driver.finish()?)
}

fn what_is_kept(file: &SweepFile) -> String {
    let kept = format!("the finished sweeps ({}) are kept", file.sweeps);
    if file.readings() == 0 {
        return kept;
    }
    format!(
        "{kept}, and {} readings of the next: add --receiver-unmoved to carry that one on, or it \
         is measured again",
        file.readings()
    )
}

/// The study's `[scenario]` and `[codebook]`, as text that holds in any folder.
fn surface_tables(study: &Study) -> Result<String> {
    let mut tables: Table = study.resolved().parse()?;
    let directory = PathBuf::from(one_text(tables.get("directory")).unwrap_or_default());
    tables.retain(|key, _| key == "scenario" || key == "codebook");
    let mut text = String::new();
    for (name, mut table) in tables {
        make_files_absolute(&mut table, &directory)?;
        text += &format!("{}\n", Table::from_iter([(name, table)]));
    }
    Ok(text)
}

/// Rewrites the keys that name files, in tables or in lists of one variant.
fn make_files_absolute(value: &mut Value, directory: &Path) -> Result<()> {
    match value {
        Value::Array(variants) => {
            for variant in variants {
                make_files_absolute(variant, directory)?;
            }
        }
        Value::Table(table) => {
            for (key, value) in table {
                if ["file", "positions", "calibration", "map"].contains(&key.as_str()) {
                    *value =
                        path_value(&directory.join(one_text(Some(value)).unwrap_or_default()))?;
                } else {
                    make_files_absolute(value, directory)?;
                }
            }
        }
        _ => {}
    }
    Ok(())
}

/// A key's text. In a study of one case, a list of variants has only one.
fn one_text(value: Option<&Value>) -> Option<&str> {
    match value? {
        Value::Array(variants) => variants.first()?.as_str(),
        value => value.as_str(),
    }
}

fn recording_table(path: &Path, shape: GridShape) -> Result<String> {
    Ok(format!(
        "[recording]\nfile = {}\nunit = \"dbm\"\ncodewords = \"columns\"\ngrid = [{}, {}]\n",
        path_value(path)?,
        shape.y,
        shape.x
    ))
}

/// A study's paths count from its own folder, which may not be ours.
fn path_value(path: &Path) -> Result<Value> {
    Ok(std::path::absolute(path)?.to_string_lossy().as_ref().into())
}
