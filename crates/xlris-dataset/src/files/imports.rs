//! The `[channels]` and `[codebook]` of a study.

use std::path::{Path, PathBuf};

use num_complex::{Complex32, Complex64};
use serde::{Deserialize, Serialize};
use xlris_codebook::{Beam, Matrix};
use xlris_geometry::Surface;

use super::split::load_split;
use super::{FileError, Split, arrays};
use crate::ImportedChannels;

/// Cascaded channels h in a .npy or .npz file: users × N, or users × columns × rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChannelKeys {
    /// The channels. In a .npz file they are the array `channels`, or its only one.
    pub file: PathBuf,
    /// Channels to test on. All of `file` then trains.
    pub test_file: Option<PathBuf>,
    /// Which users of `file` train.
    pub split: Option<Split>,
}

impl ChannelKeys {
    /// Reads and splits the channels, and scales them all by one factor to a mean ‖h‖² of 1.
    pub fn load(&self, directory: &Path, surface: &Surface) -> Result<ImportedChannels, FileError> {
        let rows = |path: &Path| {
            let array = element_array(path, "channels", surface)?;
            if !array.is_complex {
                return Err(
                    "holds real values, and a channel has a phase: save it as complex64".to_owned()
                );
            }
            Ok(array.values.chunks(surface.elements()).map(<[Complex64]>::to_vec).collect())
        };
        let (training, test) =
            load_split(directory, &self.file, self.test_file.as_deref(), self.split, rows)?;
        let power = |row: &Vec<Complex64>| row.iter().map(Complex64::norm_sqr).sum::<f64>();
        let mean = training.iter().chain(&test).map(power).sum::<f64>()
            / (training.len() + test.len()) as f64;
        if !training.iter().chain(&test).all(|row| power(row) / mean > 1e-25) {
            let problem =
                "has a user whose channel is zero, so that no beam is best: remove such users"
                    .to_owned();
            return Err(FileError { path: directory.join(&self.file), problem });
        }
        let scaled = |rows: Vec<Vec<Complex64>>| {
            Matrix::new(
                surface.elements(),
                rows.iter().flatten().map(|value| narrow(value / mean.sqrt())).collect(),
            )
        };
        Ok(ImportedChannels { training: scaled(training), test: scaled(test) })
    }
}

/// The user's own codebook in a .npy or .npz file: codewords × N, complex or in radians.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CodebookKeys {
    /// The codewords. In a .npz file they are the array `codebook`, or its only one.
    pub file: PathBuf,
    /// The codewords' index grid, last axis fastest.
    pub grid: Option<[usize; 2]>,
}

impl CodebookKeys {
    /// Reads the codewords' phases.
    pub fn load(&self, directory: &Path, surface: &Surface) -> Result<Vec<Beam>, FileError> {
        let path = directory.join(&self.file);
        let beams = |array: arrays::Array| {
            let all = |holds: fn(f64) -> bool| array.values.iter().all(|value| holds(value.re));
            let is_weights = array.is_complex || all(|value| value.abs() == 1.0);
            if !is_weights
                && (!all(|value| value.abs() <= std::f64::consts::TAU + 1e-3)
                    || all(|value| value.fract() == 0.0))
            {
                return Err("holds what look like states or degrees: save radians, or exp(1j * phase) as complex64".to_owned());
            }
            let sign = arrays::beside(&path, "phase_sign").map_or(1.0, |sign| sign[0].signum());
            let weight = |value: &Complex64| {
                narrow(Complex64::cis(sign * if is_weights { value.arg() } else { value.re }))
            };
            Ok(array
                .values
                .chunks(surface.elements())
                .map(|row| Beam::phase_of(row.iter().map(weight).collect()))
                .collect())
        };
        element_array(&path, "codebook", surface)
            .and_then(beams)
            .map_err(|problem| FileError { path, problem })
    }
}

fn narrow(value: Complex64) -> Complex32 {
    Complex32::new(value.re as f32, value.im as f32)
}

fn element_array(path: &Path, name: &str, surface: &Surface) -> Result<arrays::Array, String> {
    if !arrays::is_numpy(path) {
        return Err("is not a .npy or .npz file, and only those are imported".to_owned());
    }
    let (mut array, elements) = (arrays::read(path, name)?, surface.elements());
    if array.shape[1..] != [elements] && array.shape[1..] != [surface.columns(), surface.rows()] {
        return Err(format!(
            "has the shape {:?} and the surface {} × {} elements: save one row of {elements} for each entry",
            array.shape,
            surface.columns(),
            surface.rows()
        ));
    }
    // An export of xlris says which element stands at each place of a row.
    if let Some((columns, rows)) =
        arrays::beside(path, "element_column").zip(arrays::beside(path, "element_row"))
    {
        let mut places: Vec<usize> = (0..elements.min(columns.len()).min(rows.len())).collect();
        places.sort_by_key(|&place| (columns[place] as usize, rows[place] as usize));
        let found = places.iter().map(|&place| (columns[place] as usize, rows[place] as usize));
        if !found
            .eq((0..elements).map(|element| (element / surface.rows(), element % surface.rows())))
        {
            return Err(format!(
                "was exported for another shape than {} × {} elements",
                surface.columns(),
                surface.rows()
            ));
        }
        array.values = array
            .values
            .chunks(elements)
            .flat_map(|row| places.iter().map(|&place| row[place]))
            .collect();
    }
    match array.values.iter().position(|value| !value.is_finite()) {
        Some(position) => Err(format!(
            "row {}, element {} (counted from 0) is not finite",
            position / elements,
            position % elements
        )),
        None => Ok(array),
    }
}
