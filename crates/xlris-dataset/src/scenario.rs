//! The `[scenario]` of a study: geometry, channel and receiver.

use serde::{Deserialize, Serialize};
use xlris_channel::{ChannelModel, Impairments, Multipath};
use xlris_codebook::{Alphabet, ReadingKind};
use xlris_geometry::{Cascade, Grid, Invalid, Layout, Point, Span, Surface};

/// The two readings of the paper's set-up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Preset {
    /// Table I as printed: metres, at 30 GHz, on 128 × 4 elements.
    PaperMetres,
    /// Equation (8) as printed: one unit of length is one element spacing, on 32 × 16 elements.
    PaperSpacings,
}

/// A site as a study file gives it. What is left out comes from the preset, or has a default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scenario {
    /// Where the missing keys come from.
    pub preset: Option<Preset>,
    /// The carrier, in GHz.
    pub carrier_ghz: Option<f64>,
    /// The base station's x, y and z, in metres.
    pub base_station_m: Option<[f64; 3]>,
    /// How the hops combine.
    pub cascade: Option<Cascade>,
    /// What the receiver reports.
    pub readings: ReadingKind,
    /// The surface.
    pub surface: SurfaceKeys,
    /// The users' region.
    pub users: UserKeys,
    /// The paths.
    pub channel: Multipath,
}

/// `scenario.surface`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SurfaceKeys {
    /// Elements along x.
    pub columns: Option<usize>,
    /// Elements along z.
    pub rows: Option<usize>,
    /// The distance between elements, in wavelengths.
    pub pitch_wavelengths: Option<f64>,
    /// Each element takes 2^bits evenly spaced phases.
    pub phase_bits: Option<u32>,
    /// Or each takes these phases, in degrees, state 0 first.
    pub phase_states_deg: Option<Vec<f64>>,
}

/// `scenario.users`: a box by `x_m` and `y_m`, or a sector by `angle_deg` and `range_m`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UserKeys {
    /// Along the surface, in metres.
    pub x_m: Option<Span>,
    /// Away from the surface, in metres.
    pub y_m: Option<Span>,
    /// From the surface's normal towards +x, in degrees.
    pub angle_deg: Option<Span>,
    /// Horizontal distance from the surface's centre, in metres.
    pub range_m: Option<Span>,
    /// Height, in metres.
    pub z_m: Option<Span>,
    /// The size of a cell, in metres.
    pub step_m: Option<f64>,
    /// The width of a sector's cell, in degrees.
    pub step_deg: Option<f64>,
}

impl Scenario {
    /// A preset, unchanged.
    pub fn of(preset: Preset) -> Self {
        Self { preset: Some(preset), ..Self::default() }
    }

    /// The same scenario with the preset's values and the defaults written out.
    pub fn resolved(&self) -> Self {
        let mut full = self.clone();
        let (surface, users) = (&mut full.surface, &mut full.users);
        let sector = users.angle_deg.is_some() || users.range_m.is_some();
        if let Some(preset) = self.preset {
            let (columns, rows, carrier_ghz) = match preset {
                Preset::PaperMetres => (128, 4, 30.0),
                // A wavelength of 2 m makes the pitch 1 m.
                Preset::PaperSpacings => (32, 16, 0.149_896_229),
            };
            surface.columns.get_or_insert(columns);
            surface.rows.get_or_insert(rows);
            full.carrier_ghz.get_or_insert(carrier_ghz);
            full.base_station_m.get_or_insert([20.0, 20.0, 0.0]);
            full.cascade.get_or_insert(Cascade::Difference);
            if !sector {
                users.x_m.get_or_insert(Span::between(-50.0, 50.0));
                users.y_m.get_or_insert(Span::between(-30.0, 30.0));
            }
        }
        full.cascade.get_or_insert_default();
        surface.pitch_wavelengths.get_or_insert(0.5);
        users.z_m.get_or_insert(Span::at(0.0));
        users.step_m.get_or_insert(1.0);
        if sector {
            users.step_deg.get_or_insert(1.0);
        }
        full
    }

    /// The checked geometry.
    pub fn layout(&self) -> Result<Layout, Invalid> {
        let Self { carrier_ghz, base_station_m, cascade, surface, users, .. } = self.resolved();
        let surface = Surface::new(
            needed(surface.columns, "columns", "surface = { columns = 32, rows = 16 }")?,
            needed(surface.rows, "rows", "surface = { columns = 32, rows = 16 }")?,
            needed(carrier_ghz, "carrier_ghz", "carrier_ghz = 28.0")?,
            surface.pitch_wavelengths.unwrap_or_default(),
        )?;
        let [x, y, z] =
            needed(base_station_m, "base_station_m", "base_station_m = [2.0, 3.0, 0.0]")?;
        Layout::new(surface, Point::new(x, y, z), users.grid()?, cascade.unwrap_or_default())
    }

    /// The phases that an element can take.
    pub fn alphabet(&self) -> Result<Alphabet, Invalid> {
        match (self.surface.phase_bits, &self.surface.phase_states_deg) {
            (Some(_), Some(_)) => Err(Invalid::new(
                "phase_bits",
                "and `phase_states_deg` both set the phases: keep one",
            )),
            (Some(bits), None) => Alphabet::bits(bits),
            (None, Some(degrees)) => Alphabet::table(degrees),
            (None, None) => Ok(Alphabet::continuous()),
        }
    }

    /// What the receiver reports.
    pub fn reading_kind(&self) -> ReadingKind {
        self.readings
    }

    /// The channel of this scenario on hardware with `impairments`.
    pub fn channel_model(&self, impairments: Impairments) -> Result<ChannelModel, Invalid> {
        ChannelModel::new(self.layout()?, self.channel.clone(), impairments)
    }
}

impl UserKeys {
    fn grid(&self) -> Result<Grid, Invalid> {
        let (z_m, step_m) = (self.z_m.unwrap_or(Span::at(0.0)), self.step_m.unwrap_or_default());
        let Some(step_deg) = self.step_deg else {
            let example = "users = { x_m = [-5, 5], y_m = [1, 9], step_m = 0.25 }";
            return Grid::cartesian(
                needed(self.x_m, "x_m", example)?,
                needed(self.y_m, "y_m", example)?,
                z_m,
                step_m,
            );
        };
        if self.x_m.or(self.y_m).is_some() {
            let problem = "mixes a box (`x_m`, `y_m`) with a sector (`angle_deg`, `range_m`, `step_deg`): keep one";
            return Err(Invalid::new("users", problem));
        }
        let example = "users = { angle_deg = [-60, 60], range_m = [2, 20] }";
        let (angle_deg, range_m) = (
            needed(self.angle_deg, "angle_deg", example)?,
            needed(self.range_m, "range_m", example)?,
        );
        Grid::polar(angle_deg, range_m, z_m, step_deg, step_m)
    }
}

fn needed<T>(value: Option<T>, key: &str, example: &str) -> Result<T, Invalid> {
    value.ok_or_else(|| {
        Invalid::new(
            key,
            format!("is missing from [scenario]: add it, as in `{example}`, or name a `preset`"),
        )
    })
}
