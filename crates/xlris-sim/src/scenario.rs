//! A scenario that has been checked.

use std::sync::{Arc, OnceLock};

use xlris_base::{Invalid, Matrix, refuse_given};
use xlris_channel::{
    ChannelModel, LinkBudget, MultipathModel, Propagation, RoomModel, WithArrayGain,
};
use xlris_codebook::Alphabet;
use xlris_geometry::{Amplitudes, Field, Grid, Layout, Point, Surface};
use xlris_link::{Geometric, Optics};

use crate::config::keys::needed;
use crate::config::{Preset, RateBasis, ScenarioConfig, Transmitter};

/// What rounding may put a sector's edge behind the surface by, in metres.
const SLACK_M: f64 = 1e-9;

/// A site's geometry, hardware and law of propagation.
#[derive(Clone)]
pub struct Scenario {
    config: ScenarioConfig,
    layout: Layout,
    alphabet: Alphabet,
    /// Why there is no near codebook, if its grid is past the limit.
    oversized_grid: Option<Invalid>,
    model: Arc<dyn ChannelModel>,
    /// The base station's columns and rows: those of the model, and those that the config gave.
    antennas: [usize; 2],
    given_antennas: [usize; 2],
    /// Whether the model leaves the antennas' gain out, as all but drawn paths do.
    lacks_array_gain: bool,
    /// Kept, since finding its level renders many users.
    propagation: OnceLock<Result<Arc<Propagation>, Invalid>>,
}

impl Scenario {
    /// One of the paper's set-ups.
    pub fn preset(preset: Preset) -> Self {
        Self::new(&ScenarioConfig::of(preset)).expect("the presets are valid")
    }

    /// Checks a scenario that names no file.
    pub fn new(config: &ScenarioConfig) -> Result<Self, Invalid> {
        Self::with_files(config, None, None)
    }

    /// Checks a scenario whose elements may be `listed`, in place of a lattice, and may have their own
    /// `factors`: a row for each column of them.
    pub fn with_files(
        config: &ScenarioConfig,
        listed: Option<&[Point]>,
        factors: Option<&Matrix>,
    ) -> Result<Self, Invalid> {
        let given_antennas = config.channel.base_station_array.unwrap_or([1, 1]);
        let config = config.resolved();
        let band = config.band()?;
        let surface = Surface::of(config.surface.array(band.wavelength_m(), listed)?, band);
        let (grid, oversized_grid) = config.users.grid(&surface)?;
        let layout = calibrated(&config, layout(&config, surface, grid)?, factors)?;
        if let Some(budget) = config.link {
            check_link(&config, &layout, budget)?;
        }
        let alphabet = config.surface.alphabet()?;
        let model: Arc<dyn ChannelModel> = match config.room {
            Some(room) => {
                config.channel.refuse_drawn_paths("the room")?;
                Arc::new(RoomModel::new(&layout, room)?)
            }
            None => {
                let law = config.channel.multipath()?;
                let has_path_loss = config.link.is_some();
                Arc::new(MultipathModel::new(&layout, law, config.channel.field, has_path_loss)?)
            }
        };
        Ok(Self {
            antennas: config.channel.base_station_array.unwrap_or([1, 1]),
            given_antennas,
            lacks_array_gain: config.room.is_some(),
            config,
            layout,
            alphabet,
            oversized_grid,
            model,
            propagation: OnceLock::new(),
        })
    }

    /// The same site, with its paths from another model.
    pub fn with_model(&self, model: Arc<dyn ChannelModel>) -> Self {
        Self {
            model,
            antennas: self.given_antennas,
            lacks_array_gain: true,
            propagation: OnceLock::new(),
            ..self.clone()
        }
    }

    /// Its keys, with the preset's values and the defaults written out.
    pub fn config(&self) -> &ScenarioConfig {
        &self.config
    }

    /// The nominal geometry.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Whether its grid is within the limit, so that it has a near codebook.
    pub fn has_codebook(&self) -> bool {
        self.oversized_grid.is_none()
    }

    /// The states that an element can take.
    pub fn alphabet(&self) -> &Alphabet {
        &self.alphabet
    }

    /// The shape of the wavefronts.
    pub fn field(&self) -> Field {
        self.config.channel.field
    }

    /// The power that a rate is computed from.
    pub fn rate_basis(&self) -> RateBasis {
        self.config.score.unwrap_or_default()
    }

    /// What schemes may know of it. Keep the result: its codewords are made once, when first needed.
    pub fn site(&self) -> Geometric {
        let site = Geometric::new(self.layout.clone(), self.alphabet.clone(), self.config.readings)
            .with_optics(self.optics())
            .with_wiring(self.config.surface.wiring());
        match &self.oversized_grid {
            Some(reason) => site.without_codebook(reason.clone()),
            None => site,
        }
    }

    fn optics(&self) -> Optics {
        let amplitudes = match self.config.link {
            Some(_) => Amplitudes::Aperture,
            None if self.model.has_path_loss() => Amplitudes::Spreading,
            None => Amplitudes::Equal,
        };
        let tx_gain_dbi = self.config.link.map_or(0.0, |budget| budget.tx_gain_dbi);
        Optics { field: self.field(), amplitudes, tx_gain_dbi }
    }

    /// Its channels, on ideal hardware.
    pub fn propagation(&self) -> Result<Arc<Propagation>, Invalid> {
        let make = || {
            let mut model = self.model.clone();
            if self.lacks_array_gain && self.config.link.is_some() {
                model = WithArrayGain::around(model, &self.layout, self.antennas, self.field())?;
            }
            let propagation =
                Propagation::new(self.layout.clone(), model, self.field(), self.config.link)?;
            propagation.with_antennas(self.antennas).map(Arc::new)
        };
        self.propagation.get_or_init(make).clone()
    }
}

fn layout(config: &ScenarioConfig, surface: Surface, grid: Grid) -> Result<Layout, Invalid> {
    if config.transmitter == Transmitter::Array {
        let keys = [
            ("base_station_m", config.base_station_m.is_some()),
            ("cascade", config.cascade.is_some()),
            ("base_station_array", config.channel.base_station_array.is_some()),
            ("tx_gain_dbi", config.link.is_some_and(|budget| budget.tx_gain_dbi != 0.0)),
        ];
        refuse_given(&keys, "belongs to a base station, and this array radiates: remove it")?;
        return Layout::radiating(surface, grid);
    }
    let example = "base_station_m = [2.0, 3.0, 0.0]` or `transmitter = \"array\"";
    let base_station = needed(config.base_station_m, "base_station_m", example)?;
    Layout::new(surface, base_station.into(), grid, config.cascade.unwrap_or_default())
}

fn calibrated(
    config: &ScenarioConfig,
    layout: Layout,
    factors: Option<&Matrix>,
) -> Result<Layout, Invalid> {
    const KEY: &str = "calibration";
    let Some(factors) = factors else {
        let keys = [(KEY, config.surface.calibration.is_some())];
        refuse_given(&keys, "names a file that was not read")?;
        return Ok(layout);
    };
    let array = layout.array();
    if [factors.height(), factors.width()] != [array.columns(), array.rows()] {
        let problem = format!(
            "is of {} columns × {} rows, and the surface has {} × {}: calibrate this surface",
            factors.height(),
            factors.width(),
            array.columns(),
            array.rows()
        );
        return Err(Invalid::new(KEY, problem));
    }
    layout.with_calibration(factors.values())
}

/// An element with a pattern hears nothing from behind, so all must be in front of it.
fn check_link(config: &ScenarioConfig, layout: &Layout, budget: LinkBudget) -> Result<(), Invalid> {
    const REASON: &str = "and under a link budget an element hears only what is in front of it";
    budget.check()?;
    if config.score == Some(RateBasis::LineOfSight) {
        let problem = "is \"line-of-sight\", which has no path loss: remove it, or the link budget";
        return Err(Invalid::new("score", problem));
    }
    if layout.base_station().is_some_and(|place| place.y <= 0.0) {
        let problem = format!("is not in front of the surface, {REASON}: give it a y above 0");
        return Err(Invalid::new("base_station_m", problem));
    }
    let depth = layout.region().bounds()[1];
    if depth.low < -SLACK_M || depth.high <= SLACK_M {
        let problem =
            format!("are not all in front of the surface, {REASON}: keep their y above 0");
        return Err(Invalid::new("users", problem));
    }
    Ok(())
}
