//! `scenario.surface`.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use xlris_base::{Invalid, refuse_given, within};
use xlris_codebook::Alphabet;
use xlris_codebook::conventions::{Conventions, ElementOrder, FirstColumn, FirstRow, PhaseSign};
use xlris_geometry::{Array, Lattice, Point, Tiles, spacing};

use super::keys::needed;

const HALF_WAVELENGTH: f64 = 0.5;
/// The finest metasurfaces have about λ/50. Less than that is a pitch in metres.
const LEAST_PITCH: f64 = 0.02;
/// Neighbours further apart than this many wavelengths are in another unit than metres.
const MOST_SPACING: f64 = 20.0;
/// A gap of more than this many tiles is in millimetres.
const MOST_GAP: f64 = 5.0;

/// Where the elements are, and what they can do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SurfaceConfig {
    /// Elements along x.
    pub columns: Option<usize>,
    /// Elements along z.
    pub rows: Option<usize>,
    /// The distance between columns, from 0.02 to 100. Default: 0.5.
    pub pitch_wavelengths: Option<f64>,
    /// The distance between rows. Default: the same.
    pub row_pitch_wavelengths: Option<f64>,
    /// The columns in one tile. Default: all.
    pub tile_columns: Option<usize>,
    /// The rows in one tile. Default: all.
    pub tile_rows: Option<usize>,
    /// What is added to the pitch between tiles, at most five tiles' size. Default: 0.
    pub tile_gap_m: Option<f64>,
    /// A file of `x_m`, `y_m` and `z_m` in element order, in place of a lattice and tiles.
    /// Neighbours must be 0.02 to 20 wavelengths apart.
    pub positions: Option<PathBuf>,
    /// A file of each element's gain and phase, from `xlris calibrate`.
    pub calibration: Option<PathBuf>,
    /// From 1 to 8. With b bits, state k has the phase 2πk/2ᵇ. Default: any phase.
    pub phase_bits: Option<u32>,
    /// Or the hardware's own phases, state 0 first. States within 6.3° of one another look like
    /// radians, and are refused.
    pub phase_states_deg: Option<Vec<f64>>,
    /// Each state's |Γ|. Default: 1 each.
    pub state_amplitudes: Option<Vec<f64>>,
    /// Whether an element can also reflect nothing. Default: false.
    pub can_switch_off: bool,
    /// The greatest true time delay that each element can add, up to 1,000. It needs `tones`.
    /// Default: 0.
    pub max_delay_ns: Option<f64>,
    /// The order in which a real panel's controller takes the elements, or `"row-by-row"`. Default:
    /// `"column-by-column"`.
    pub element_order: Option<ElementOrder>,
    /// The row that it takes first, or `"top"`. Default: `"bottom"`.
    pub first_row: Option<FirstRow>,
    /// The column that it takes first, or `"right"`, as seen from behind the surface: left is the
    /// lowest x. Default: `"left"`.
    pub first_column: Option<FirstColumn>,
    /// It is `"minus"` if the controller's phases are delays. Default: `"plus"`.
    pub phase_sign: Option<PhaseSign>,
}

impl SurfaceConfig {
    pub(super) fn fill_defaults(&mut self) {
        if self.positions.is_none() {
            self.pitch_wavelengths.get_or_insert(HALF_WAVELENGTH);
        }
    }

    /// The elements. `listed` are those of the file that `positions` names.
    pub(crate) fn array(
        &self,
        wavelength_m: f64,
        listed: Option<&[Point]>,
    ) -> Result<Array, Invalid> {
        let pitch = pitch("pitch_wavelengths", self.pitch_wavelengths, HALF_WAVELENGTH)?;
        let row_pitch = self::pitch("row_pitch_wavelengths", self.row_pitch_wavelengths, pitch)?;
        let pitch_m = pitch * wavelength_m;
        let row_pitch_m = row_pitch * wavelength_m;
        if let Some(points) = listed {
            return self.listed_array(points, pitch_m * row_pitch_m, wavelength_m);
        }
        refuse_given(&[("positions", self.positions.is_some())], "names a file that was not read")?;
        let example = "surface = { columns = 32, rows = 16 }";
        let columns = needed(self.columns, "columns", example)?;
        let rows = needed(self.rows, "rows", example)?;
        let lattice = Lattice { columns, rows, pitch_m, row_pitch_m };
        match self.tiles(&lattice)? {
            Some(tiles) => Array::tiled(lattice, tiles),
            None => Array::on_lattice(lattice),
        }
    }

    fn tiles(&self, lattice: &Lattice) -> Result<Option<Tiles>, Invalid> {
        let gap_m = self.tile_gap_m.unwrap_or(0.0);
        if self.tile_columns.or(self.tile_rows).is_none() {
            let problem =
                "needs tiles: add `tile_columns` or `tile_rows`, the elements in one tile";
            refuse_given(&[("tile_gap_m", gap_m != 0.0)], problem)?;
            return Ok(None);
        }
        let columns = self.tile_columns.unwrap_or(lattice.columns);
        let rows = self.tile_rows.unwrap_or(lattice.rows);
        let size_m = (columns as f64 * lattice.pitch_m).max(rows as f64 * lattice.row_pitch_m);
        if size_m > 0.0 && gap_m > MOST_GAP * size_m {
            let problem = format!(
                "is {gap_m} m between tiles of {size_m:.3} m: give it in metres, or list elements \
                 that are really so far apart in `positions`"
            );
            return Err(Invalid::new("tile_gap_m", problem));
        }
        Ok(Some(Tiles { columns, rows, gap_m }))
    }

    fn listed_array(
        &self,
        points: &[Point],
        stated_area_m2: f64,
        wavelength_m: f64,
    ) -> Result<Array, Invalid> {
        let tile_keys = [
            ("tile_columns", self.tile_columns.is_some()),
            ("tile_rows", self.tile_rows.is_some()),
            ("tile_gap_m", self.tile_gap_m.is_some()),
        ];
        refuse_given(&tile_keys, "and `positions` both place the elements: keep one")?;
        let from_columns = self.columns.map(|columns| points.len() / columns.max(1));
        let rows = self.rows.or(from_columns).unwrap_or(1);
        if let Some(columns) = self.columns
            && columns.checked_mul(rows) != Some(points.len())
        {
            let problem = format!(
                "is {columns}, which does not fit the {} elements of `positions`: correct it, or \
                 remove it",
                points.len()
            );
            return Err(Invalid::new("columns", problem));
        }
        let stated = Array::at(points, rows, stated_area_m2)?;
        let spacing = spacing(&stated);
        let wavelengths = spacing.nearest_m / wavelength_m;
        if !(LEAST_PITCH..=MOST_SPACING).contains(&wavelengths) {
            let problem = format!(
                "has neighbours {wavelengths:.3} wavelengths apart: give the positions in metres, \
                 and check `carrier_ghz`"
            );
            return Err(Invalid::new("positions", problem));
        }
        if self.pitch_wavelengths.or(self.row_pitch_wavelengths).is_some() {
            return Ok(stated);
        }
        Array::at(points, rows, spacing.cell_area_m2)
    }

    /// The states that an element can take.
    pub fn alphabet(&self) -> Result<Alphabet, Invalid> {
        let degrees = match (self.phase_bits, &self.phase_states_deg) {
            (Some(_), Some(_)) => {
                let problem = "and `phase_states_deg` both set the phases: keep one";
                return Err(Invalid::new("phase_bits", problem));
            }
            (Some(bits), None) => Some(Alphabet::phases_of_bits(bits)?),
            (None, degrees) => degrees.clone(),
        };
        let alphabet = match degrees {
            Some(degrees) => {
                let lossless = vec![1.0; degrees.len()];
                let amplitudes = self.state_amplitudes.as_ref().unwrap_or(&lossless);
                let alphabet = Alphabet::lossy(&degrees, amplitudes)?;
                refuse_radians(&degrees, amplitudes)?;
                alphabet
            }
            None => {
                let problem = "needs states: add `phase_bits` or `phase_states_deg`";
                refuse_given(&[("state_amplitudes", self.state_amplitudes.is_some())], problem)?;
                Alphabet::continuous()
            }
        };
        if self.phase_sign == Some(PhaseSign::Minus) && !alphabet.can_negate() {
            let problem = "is \"minus\", and the states have no opposites: remove it, and negate \
                           the entries of `phase_states_deg`";
            return Err(Invalid::new("phase_sign", problem));
        }
        let alphabet = if self.can_switch_off { alphabet.switchable() } else { alphabet };
        match self.max_delay_ns {
            Some(max_delay_ns) if max_delay_ns != 0.0 => alphabet.with_delays(max_delay_ns),
            _ => Ok(alphabet),
        }
    }

    /// How the real panel is wired.
    pub fn wiring(&self) -> Conventions {
        Conventions {
            element_order: self.element_order.unwrap_or_default(),
            first_row: self.first_row.unwrap_or_default(),
            first_column: self.first_column.unwrap_or_default(),
            phase_sign: self.phase_sign.unwrap_or_default(),
        }
    }
}

fn pitch(key: &str, given: Option<f64>, default: f64) -> Result<f64, Invalid> {
    let wavelengths = given.unwrap_or(default);
    if wavelengths > 0.0 && wavelengths < LEAST_PITCH {
        let problem =
            format!("is {wavelengths}, which looks like metres: divide it by the wavelength");
        return Err(Invalid::new(key, problem));
    }
    within(key, wavelengths, LEAST_PITCH..=100.0)
}

/// States that all lie within 2π degrees of one another steer nothing.
fn refuse_radians(degrees: &[f64], amplitudes: &[f64]) -> Result<(), Invalid> {
    const FULL_TURN: f64 = 6.3;
    let states = degrees.iter().zip(amplitudes);
    let on: Vec<f64> = states.filter(|(_, size)| **size > 0.0).map(|(phase, _)| *phase).collect();
    let lowest = on.iter().copied().fold(f64::INFINITY, f64::min);
    let highest = on.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    if on.len() > 1 && highest - lowest <= FULL_TURN {
        let problem = format!(
            "runs only from {lowest}° to {highest}°, which looks like radians: give degrees, such \
             as [0, 180]"
        );
        return Err(Invalid::new("phase_states_deg", problem));
    }
    Ok(())
}
