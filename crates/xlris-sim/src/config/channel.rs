//! `scenario.channel`.

use serde::{Deserialize, Serialize};
use xlris_base::{Invalid, refuse_given};
use xlris_channel::{Multipath, Scattering};
use xlris_geometry::Field;

/// The paper's.
const WEAK_PATH_POWER: f64 = 0.001;

/// The law of each hop's gains.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Fading {
    /// The line of sight's gain is CN(0, 1).
    #[default]
    Rayleigh,
    /// It has modulus 1 and a random phase.
    None,
    /// It is steady, and `k_factor_db` above all scattered paths together.
    Rician,
}

/// The wavefronts, and the drawn paths of each hop.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ChannelConfig {
    /// With `"far"` the waves are plane. Codebooks and schemes still assume the near field.
    /// Default: `"near"`.
    pub field: Field,
    /// The paths of each hop, the line of sight included, and at most 100. Default: 3.
    pub paths: Option<usize>,
    /// The mean power of each scattered path against the line of sight's, at most 1. It does not go
    /// with `"rician"`. Default: 0.001.
    pub weak_path_power: Option<f64>,
    /// The law of the gains, or `"none"` or `"rician"`. Default: `"rayleigh"`.
    pub fading: Option<Fading>,
    /// Rician fading's K, which it needs, within ±100.
    pub k_factor_db: Option<f64>,
    /// The base station's columns and rows, up to 256 each. Under a link budget the array has its
    /// gain, and antennas × elements may be up to 2²⁶. Default: `[32, 16]`; `[1, 1]` with
    /// `"rician"`, a link budget, a room or traced paths.
    pub base_station_array: Option<[usize; 2]>,
}

impl ChannelConfig {
    pub(super) fn fill_defaults(&mut self, has_base_station: bool, has_link_budget: bool) {
        self.paths.get_or_insert(Multipath::PAPER.paths);
        let is_rician = *self.fading.get_or_insert_default() == Fading::Rician;
        if !is_rician {
            self.weak_path_power.get_or_insert(WEAK_PATH_POWER);
        }
        // A horn is one antenna, and K counts the power that reaches the surface.
        let is_single = has_link_budget || is_rician;
        if has_base_station {
            let array = if is_single { [1, 1] } else { Multipath::PAPER.base_station_array };
            self.base_station_array.get_or_insert(array);
        }
    }

    /// M, the base station's antennas, once the defaults are written out.
    pub fn antennas(&self) -> usize {
        self.base_station_array.map_or(1, |[columns, rows]| columns.saturating_mul(rows))
    }

    /// The law of drawn paths.
    pub(crate) fn multipath(&self) -> Result<Multipath, Invalid> {
        let weak_path_power = self.weak_path_power.unwrap_or(WEAK_PATH_POWER);
        let scattering = match (self.fading.unwrap_or_default(), self.k_factor_db) {
            (Fading::Rayleigh, None) => Scattering::Rayleigh { weak_path_power },
            (Fading::None, None) => Scattering::Steady { weak_path_power },
            (Fading::Rician, Some(k_factor_db)) => {
                let given = [("weak_path_power", self.weak_path_power.is_some())];
                refuse_given(&given, "and `k_factor_db` both set the scattered power: keep one")?;
                Scattering::Rician { k_factor_db }
            }
            (Fading::Rician, None) => {
                let problem =
                    "is \"rician\", which needs its K: add, for instance, k_factor_db = 6";
                return Err(Invalid::new("fading", problem));
            }
            (_, Some(_)) => {
                let problem = "belongs to Rician fading: add fading = \"rician\", or remove it";
                return Err(Invalid::new("k_factor_db", problem));
            }
        };
        Ok(Multipath {
            paths: self.paths.unwrap_or(Multipath::PAPER.paths),
            scattering,
            base_station_array: self.base_station_array.unwrap_or([1, 1]),
        })
    }

    /// Refuses the keys of drawn paths, beside another model that gives them.
    pub fn refuse_drawn_paths(&self, model: &str) -> Result<(), Invalid> {
        let keys = [
            ("channel.paths", self.paths.is_some()),
            ("weak_path_power", self.weak_path_power.is_some()),
            ("fading", self.fading.is_some()),
            ("k_factor_db", self.k_factor_db.is_some()),
        ];
        refuse_given(
            &keys,
            &format!("belongs to drawn paths, and {model} gives its own: remove it"),
        )
    }
}
