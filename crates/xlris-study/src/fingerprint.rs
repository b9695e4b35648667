//! What identifies a dataset or a model: resolved values, in a form that new keys leave alone.
//!
//! Caches are named by a hash of these structs' JSON, and saved models hold it, so it must stay
//! what version 1 wrote, `null`s included. Each `of` takes its config apart field by field, so that
//! a new key does not compile until it has been dealt with here:
//!
//! - A key that alters no sample is dropped.
//! - Any other gets a field that is `#[serde(default, skip_serializing_if = "Option::is_none")]`,
//!   and `None` at the value that version 1 implied, whatever the key's default is or becomes.
//! - Only a change in what a field means raises [`VERSION`].

use serde::{Deserialize, Serialize};
use toml::{Table, Value};
use xlris_channel::{LinkBudget, Multipath, Room};
use xlris_geometry::{Cascade, Field, Span};
use xlris_schemes::ReadingKind;
use xlris_schemes::learned::{Device, Schedule, Training};
use xlris_sim::{
    ChannelConfig, Fading, Scenario, ScenarioConfig, SurfaceConfig, Transmitter, UsersConfig,
};

use crate::cache::digest;
use crate::channel_model::OutsideModel;
use crate::data::{CaseFiles, Loaded, UserFile};
use crate::parameters::{Parameters, last_part};

const VERSION: u32 = 1;

fn first_version() -> u32 {
    1
}

/// A new key's value, unless it is the one that version 1 implied.
fn unless_implied<T: PartialEq>(value: T, implied: T) -> Option<T> {
    if value == implied { None } else { Some(value) }
}

fn is_first_version(version: &u32) -> bool {
    *version == first_version()
}

/// All that fixes a site and the law of its training samples, but for the seed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fingerprint {
    #[serde(default = "first_version", skip_serializing_if = "is_first_version")]
    version: u32,
    scenario: Option<ScenarioFingerprint>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    codebook: Option<CodebookFingerprint>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    recording: Option<RecordingFingerprint>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    channels: Option<FileFingerprint>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    paths: Option<FileFingerprint>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    positions: Option<FileFingerprint>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    calibration: Option<FileFingerprint>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    channel_model: Option<ModelFingerprint>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ModelFingerprint {
    keys: Table,
    /// Of the files that it read.
    digest: String,
}

impl ModelFingerprint {
    fn of(model: &OutsideModel) -> Self {
        let digests = model.files.iter().map(|(_, digest)| digest.as_bytes());
        Self { keys: model.keys.clone(), digest: digest(digests) }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct CodebookFingerprint {
    digest: String,
    grid: Option<[usize; 2]>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct RecordingFingerprint {
    digest: String,
    grid: Option<[usize; 2]>,
    jitter_db: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct FileFingerprint {
    digest: String,
}

impl FileFingerprint {
    fn of<T: ?Sized>(file: &Loaded<T>) -> Self {
        Self { digest: file.digest.clone() }
    }
}

impl Fingerprint {
    /// A key that decides how a file is read needs no field: the digest is of what was read.
    pub(crate) fn of(scenario: Option<&Scenario>, data: &CaseFiles) -> Self {
        let mut fingerprint = Self {
            version: VERSION,
            scenario: scenario.map(ScenarioFingerprint::of),
            codebook: None,
            recording: None,
            channels: None,
            paths: None,
            positions: data.positions.as_deref().map(FileFingerprint::of),
            calibration: data.calibration.as_deref().map(FileFingerprint::of),
            channel_model: data.model.as_ref().map(ModelFingerprint::of),
        };
        if let Some((config, codebook)) = &data.codebook {
            let digest = codebook.digest.clone();
            fingerprint.codebook = Some(CodebookFingerprint { digest, grid: config.grid });
        }
        match &data.users {
            Some(UserFile::Recording(config, recording)) => {
                fingerprint.recording = Some(RecordingFingerprint {
                    digest: recording.digest.clone(),
                    grid: config.grid,
                    jitter_db: config.jitter_db,
                });
            }
            Some(UserFile::Channels(channels)) => {
                fingerprint.channels = Some(FileFingerprint::of(channels));
            }
            Some(UserFile::Paths(paths)) => fingerprint.paths = Some(FileFingerprint::of(paths)),
            None => {}
        }
        fingerprint
    }

    /// The `[scenario]`, with its preset's values and the defaults written out.
    pub fn scenario(&self) -> Option<&ScenarioFingerprint> {
        self.scenario.as_ref()
    }

    /// Whether schemes see the same site in both. They are told no power, and no noise.
    pub(crate) fn has_site_of(&self, other: &Self) -> bool {
        let without_levels = |fingerprint: &Self| {
            let mut fingerprint = fingerprint.clone();
            if let Some(link) = fingerprint.scenario.as_mut().and_then(|own| own.link.as_mut()) {
                *link = LinkBudget { tx_power_dbm: 0.0, rx_gain_dbi: 0.0, noise_dbm: 0.0, ..*link };
            }
            fingerprint
        };
        without_levels(self) == without_levels(other)
    }

    /// Whether an index names the same place in both.
    pub(crate) fn has_grid_of(&self, other: &Self) -> bool {
        self.scenario().map(|own| &own.users) == other.scenario().map(|other| &other.users)
    }

    /// The first thing that tells this one, a model's, from a study's. It follows "trained with".
    pub(crate) fn difference_from(&self, study: &Self) -> Option<String> {
        if self == study {
            return None;
        }
        let trained = self.parameters();
        let wanted = study.parameters();
        let paths: Vec<&str> = trained.differences(&wanted).collect();
        let is_other_data = paths.iter().any(|path| last_part(path) == "digest");
        let shown = |value: Option<&Value>| value.map_or("none".to_owned(), Value::to_string);
        Some(match paths.first() {
            Some(path) if !is_other_data => format!(
                "`{}` = {}, where this study has {}",
                last_part(path),
                shown(trained.at(path)),
                shown(wanted.at(path))
            ),
            _ => "other data".to_owned(),
        })
    }

    fn parameters(&self) -> Parameters {
        Parameters::of("", &Table::try_from(self).unwrap_or_default())
    }
}

/// The part of a [`Fingerprint`] that a `[scenario]` gives, under that table's keys.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScenarioFingerprint {
    /// Always `null`: a preset counts by its values.
    preset: Option<()>,
    carrier_ghz: Option<f64>,
    base_station_m: Option<[f64; 3]>,
    cascade: Option<Cascade>,
    readings: ReadingKind,
    surface: SurfaceFingerprint,
    users: UsersFingerprint,
    channel: ChannelFingerprint,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    transmitter: Option<Transmitter>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    room: Option<Room>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    link: Option<LinkBudget>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    bandwidth_ghz: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    tones: Option<usize>,
}

impl ScenarioFingerprint {
    fn of(scenario: &Scenario) -> Self {
        let ScenarioConfig {
            preset: _,
            score: _,
            transmitter,
            room,
            link,
            carrier_ghz,
            bandwidth_ghz,
            tones,
            base_station_m,
            cascade,
            readings,
            surface,
            users,
            channel,
        } = scenario.config().clone();
        // One tone is the carrier, whatever the bandwidth.
        let tones = tones.and_then(|tones| unless_implied(tones, 1));
        Self {
            preset: None,
            carrier_ghz,
            base_station_m,
            cascade,
            readings,
            surface: SurfaceFingerprint::of(surface),
            users: UsersFingerprint::of(users, scenario),
            channel: ChannelFingerprint::of(channel),
            transmitter: unless_implied(transmitter, Transmitter::BaseStation),
            room,
            link,
            bandwidth_ghz: tones.and(bandwidth_ghz),
            tones,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SurfaceFingerprint {
    columns: Option<usize>,
    rows: Option<usize>,
    pitch_wavelengths: Option<f64>,
    phase_bits: Option<u32>,
    phase_states_deg: Option<Vec<f64>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    row_pitch_wavelengths: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    tile_columns: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    tile_rows: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    tile_gap_m: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    state_amplitudes: Option<Vec<f64>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    can_switch_off: Option<bool>,
    /// It alters no sample, but cases with one fingerprint share a site.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    max_delay_ns: Option<f64>,
}

impl SurfaceFingerprint {
    fn of(surface: SurfaceConfig) -> Self {
        let SurfaceConfig {
            columns,
            rows,
            pitch_wavelengths,
            phase_bits,
            phase_states_deg,
            row_pitch_wavelengths,
            tile_columns,
            tile_rows,
            tile_gap_m,
            // The name alters nothing, and `Fingerprint` has the digest of what the file holds.
            positions: _,
            calibration: _,
            state_amplitudes,
            can_switch_off,
            max_delay_ns,
            // The wiring changes only what is sent to a real panel.
            element_order: _,
            first_row: _,
            first_column: _,
            phase_sign: _,
        } = surface;
        Self {
            columns,
            rows,
            pitch_wavelengths,
            phase_bits,
            phase_states_deg,
            row_pitch_wavelengths: row_pitch_wavelengths
                .and_then(|pitch| unless_implied(Some(pitch), pitch_wavelengths)?),
            tile_columns,
            tile_rows,
            tile_gap_m: tile_gap_m.and_then(|gap| unless_implied(gap, 0.0)),
            state_amplitudes,
            can_switch_off: unless_implied(can_switch_off, false),
            max_delay_ns: max_delay_ns.and_then(|most| unless_implied(most, 0.0)),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct UsersFingerprint {
    x_m: Option<Span>,
    y_m: Option<Span>,
    angle_deg: Option<Span>,
    range_m: Option<Span>,
    z_m: Option<Span>,
    step_m: Option<f64>,
    step_deg: Option<f64>,
    /// The cells along each axis, where no step gives them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cells: Option<[usize; 3]>,
}

impl UsersFingerprint {
    fn of(users: UsersConfig, scenario: &Scenario) -> Self {
        let UsersConfig { x_m, y_m, angle_deg, range_m, z_m, step_m, step_deg } = users;
        let mut cells = None;
        if step_m.is_none() || (angle_deg.is_some() && step_deg.is_none()) {
            cells = Some(scenario.layout().grid().axes().map(|axis| axis.cells));
        }
        Self { x_m, y_m, angle_deg, range_m, z_m, step_m, step_deg, cells }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ChannelFingerprint {
    field: Field,
    paths: Option<usize>,
    weak_path_power: Option<f64>,
    fading: Option<Fading>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    k_factor_db: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    base_station_array: Option<[usize; 2]>,
}

impl ChannelFingerprint {
    fn of(channel: ChannelConfig) -> Self {
        let ChannelConfig {
            field,
            paths,
            weak_path_power,
            fading,
            k_factor_db,
            base_station_array,
        } = channel;
        let base_station_array = base_station_array
            .and_then(|own| unless_implied(own, Multipath::PAPER.base_station_array));
        Self { field, paths, weak_path_power, fading, k_factor_db, base_station_array }
    }
}

/// What `[training]` adds to a model's identity.
#[derive(Serialize)]
pub(crate) struct TrainingFingerprint {
    samples: usize,
    epochs: usize,
    batch: usize,
    schedule: Schedule,
    learning_rate: f64,
    snr_range_db: Span,
    device: Device,
    #[serde(skip_serializing_if = "Option::is_none")]
    seed: Option<u64>,
}

impl TrainingFingerprint {
    pub fn of(training: &Training, study_seed: u64) -> Self {
        let Training {
            samples,
            epochs,
            batch,
            schedule,
            learning_rate: _,
            snr_range_db: _,
            device,
            seed,
        } = *training;
        let learning_rate = training.peak_rate();
        let snr_range_db = training.snr_range();
        let seed = if seed == Some(study_seed) { None } else { seed };
        Self { samples, epochs, batch, schedule, learning_rate, snr_range_db, device, seed }
    }
}
