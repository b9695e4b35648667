//! The table itself, and its presets.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use xlris_base::{Invalid, refuse_given};
use xlris_channel::{LinkBudget, Room};
use xlris_geometry::{Band, Cascade, Span};
use xlris_link::ReadingKind;

use super::channel::ChannelConfig;
use super::keys::needed;
use super::region::UsersConfig;
use super::surface::SurfaceConfig;

/// The two readings of the paper's set-up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Preset {
    /// Table I as printed: metres, at 30 GHz, on 128 × 4 elements.
    PaperMetres,
    /// Equation (8) as printed: one unit of length is one element spacing, on 32 × 16 elements.
    PaperSpacings,
}

/// What sends the pilots.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Transmitter {
    /// A base station, whose wave the elements reflect.
    #[default]
    BaseStation,
    /// The elements themselves.
    Array,
}

/// The power that a rate is computed from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RateBasis {
    /// All that the user receives.
    #[default]
    Channel,
    /// The line of sight at unit path gain, as in the paper's (42).
    LineOfSight,
}

/// A site as a study file gives it. [`Scenario::new`](crate::Scenario::new) checks it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ScenarioConfig {
    /// Where the missing keys come from: `"paper-metres"` or `"paper-spacings"`.
    pub preset: Option<Preset>,
    /// The carrier, in GHz.
    pub carrier_ghz: Option<f64>,
    /// The band around the carrier that the tones fill, at most as wide as the carrier is high.
    pub bandwidth_ghz: Option<f64>,
    /// The tones on which each pilot is read, up to 4,096. Default: the carrier alone.
    pub tones: Option<usize>,
    /// With `"array"` the elements radiate, and the base station's keys are refused. Default:
    /// `"base-station"`.
    pub transmitter: Transmitter,
    /// The base station's `[x, y, z]`.
    pub base_station_m: Option<[f64; 3]>,
    /// Whether the two hops' lengths add or, with `"difference"` as in the paper's presets,
    /// subtract. Default: `"sum"`.
    pub cascade: Option<Cascade>,
    /// What the receiver reports: `"complex"` values, or their `"power"`. Default: `"complex"`.
    pub readings: ReadingKind,
    /// The power behind `rate`: all that arrives, or `"line-of-sight"` at unit path gain, as in the
    /// presets. Default: `"channel"`.
    pub score: Option<RateBasis>,
    /// A file of the site's mirrors, which schemes are then told in place of learning them.
    pub map: Option<PathBuf>,
    /// The table of the elements.
    pub surface: SurfaceConfig,
    /// The table of the users' region.
    pub users: UsersConfig,
    /// The table of the drawn paths.
    pub channel: ChannelConfig,
    /// The table of a room, whose echoes take the place of drawn paths.
    pub room: Option<Room>,
    /// The table of a link budget, which takes the place of an SNR.
    pub link: Option<LinkBudget>,
}

impl ScenarioConfig {
    /// A preset, unchanged.
    pub fn of(preset: Preset) -> Self {
        Self { preset: Some(preset), ..Self::default() }
    }

    /// The same scenario with the preset's values and the defaults written out.
    pub fn resolved(&self) -> Self {
        let mut full = self.clone();
        if let Some(preset) = self.preset {
            full.fill_from(preset);
        }
        let has_base_station = full.transmitter == Transmitter::BaseStation;
        if has_base_station {
            full.cascade.get_or_insert_default();
        }
        full.score.get_or_insert_default();
        full.surface.fill_defaults();
        full.users.z_m.get_or_insert(Span::at(0.0));
        if full.room.is_none() {
            full.channel.fill_defaults(has_base_station, full.link.is_some());
        }
        full
    }

    /// The carrier and its tones.
    pub(crate) fn band(&self) -> Result<Band, Invalid> {
        let carrier_ghz = needed(self.carrier_ghz, "carrier_ghz", "carrier_ghz = 28.0")?;
        let Some(tones) = self.tones else {
            let keys = [
                ("bandwidth_ghz", self.bandwidth_ghz.is_some()),
                ("max_delay_ns", self.surface.max_delay_ns.is_some()),
            ];
            refuse_given(&keys, "needs a band: add `tones` to [scenario], as in `tones = 32`")?;
            return Band::narrow(carrier_ghz);
        };
        let bandwidth_ghz = self.bandwidth_ghz.unwrap_or(0.0);
        let band = Band::new(carrier_ghz, bandwidth_ghz, tones)?;
        // One tone is the carrier, so cases that differ only in its bandwidth share a site.
        if !band.is_wide() {
            return Band::narrow(carrier_ghz);
        }
        if band.spacing_hz() < 1.0 {
            let problem = format!(
                "is {tones}, and they need a band to fill: give [scenario] a `bandwidth_ghz` above 0, \
                 as in `bandwidth_ghz = 0.4`"
            );
            return Err(Invalid::new("tones", problem));
        }
        Ok(band)
    }

    fn fill_from(&mut self, preset: Preset) {
        let (columns, rows, carrier_ghz) = match preset {
            Preset::PaperMetres => (128, 4, 30.0),
            // A wavelength of 2 m makes the pitch 1 m.
            Preset::PaperSpacings => (32, 16, 0.149_896_229),
        };
        self.carrier_ghz.get_or_insert(carrier_ghz);
        if self.surface.positions.is_none() {
            self.surface.columns.get_or_insert(columns);
            self.surface.rows.get_or_insert(rows);
        }
        if self.transmitter == Transmitter::BaseStation {
            self.base_station_m.get_or_insert([20.0, 20.0, 0.0]);
            self.cascade.get_or_insert(Cascade::Difference);
        }
        if self.link.is_none() {
            self.score.get_or_insert(RateBasis::LineOfSight);
        }
        if self.users.is_sector() {
            self.users.step_deg.get_or_insert(1.0);
        } else {
            self.users.x_m.get_or_insert(Span::between(-50.0, 50.0));
            self.users.y_m.get_or_insert(Span::between(-30.0, 30.0));
        }
        self.users.step_m.get_or_insert(1.0);
    }
}
