//! What identifies a dataset or a model: resolved values, in a form that new keys leave alone.
//!
//! Caches are named by a hash of this JSON, and saved models hold it, so it must stay what version 1
//! wrote. Every key of `[scenario]` that has a value counts, unless [`scenario_keys`] clears it. So
//! clear a new key there if it alters no sample, and at the value that version 1 implied.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use xlris_channel::Multipath;
use xlris_sim::{Scenario, Transmitter};

use crate::cache::digest;
use crate::config::CaseConfig;
use crate::data::CaseFiles;

/// The keys that version 1 had, and wrote as `null` where they have no value.
const FIRST_KEYS: &str = "preset carrier_ghz base_station_m cascade columns rows pitch_wavelengths \
                          phase_bits phase_states_deg x_m y_m angle_deg range_m z_m step_m step_deg \
                          paths weak_path_power fading";
/// The keys of a link budget that no scheme is told.
const LEVEL_KEYS: [&str; 3] = ["tx_power_dbm", "rx_gain_dbi", "noise_dbm"];

/// All that fixes a site and the law of its training samples, but for the seed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint(Value);

impl Fingerprint {
    /// A key that decides how a file is read is left out: the digest is of what was read.
    pub(crate) fn of(scenario: Option<&Scenario>, config: &CaseConfig, data: &CaseFiles) -> Self {
        let mut keys = json!({ "scenario": scenario.map(scenario_keys) });
        if config.impairments.lasting {
            keys["impairments"] = json!(config.impairments.lasting_part());
        }
        if let Some(positions) = &data.positions {
            keys["positions"] = json!({ "digest": positions.digest });
        }
        if let Some(calibration) = &data.calibration {
            keys["calibration"] = json!({ "digest": calibration.digest });
        }
        if let (Some(table), Some(codebook)) = (&config.codebook, &data.codebook) {
            keys["codebook"] = json!({ "digest": codebook.digest, "grid": table.grid });
        }
        if let Some(model) = &data.model {
            let files = digest(model.files.iter().map(|(_, digest)| digest.as_bytes()));
            keys["channel_model"] = json!({ "digest": files, "keys": model.keys });
        }
        if let (Some(table), Some(file)) = (&config.recording, &data.users) {
            keys["recording"] =
                json!({ "digest": file.digest, "grid": table.grid, "jitter_db": table.jitter_db });
        } else if let Some(file) = &data.users {
            let table = if config.paths.is_some() { "paths" } else { "channels" };
            keys[table] = json!({ "digest": file.digest });
        }
        Self(keys)
    }

    /// The `[scenario]`, with its preset's values and the defaults written out.
    pub fn scenario(&self) -> Option<&Value> {
        self.0.get("scenario").filter(|scenario| !scenario.is_null())
    }

    /// The part that fixes the site which schemes see. They are told no power, and no noise.
    pub(crate) fn of_site(&self) -> Self {
        let mut keys = self.0.clone();
        if let Some(Value::Object(link)) = keys.pointer_mut("/scenario/link") {
            link.retain(|key, _| !LEVEL_KEYS.contains(&key.as_str()));
        }
        Self(keys)
    }

    /// Whether an index names the same place in both.
    pub(crate) fn has_grid_of(&self, other: &Self) -> bool {
        self.0["scenario"]["users"] == other.0["scenario"]["users"]
    }

    /// The first thing that tells this one, a model's, from a study's. It follows "trained with".
    pub(crate) fn difference_from(&self, study: &Self) -> Option<String> {
        let differences = differences("", &self.0, &study.0);
        if differences.iter().any(|(key, _)| *key == "digest") {
            return Some("other data".to_owned());
        }
        let (key, values) = differences.first()?;
        let [trained, wanted] =
            values.map(|value| if value.is_null() { "none".to_owned() } else { value.to_string() });
        Some(format!("`{key}` = {trained}, where this study has {wanted}"))
    }
}

/// The innermost keys at which two values of `key` differ, each with its own two values.
fn differences<'a>(key: &'a str, a: &'a Value, b: &'a Value) -> Vec<(&'a str, [&'a Value; 2])> {
    if a == b {
        return Vec::new();
    }
    if !a.is_object() && !b.is_object() {
        return vec![(key, [a, b])];
    }
    let keys = [a, b].into_iter().filter_map(Value::as_object).flat_map(|table| table.keys());
    keys.flat_map(|key| differences(key, &a[key], &b[key])).collect()
}

fn scenario_keys(scenario: &Scenario) -> Value {
    let mut config = scenario.config().clone();
    // A preset counts by its values, a file by its digest, and a score or a map alters no sample.
    config.preset = None;
    config.surface.positions = None;
    config.surface.calibration = None;
    config.score = None;
    config.map = None;
    // The wiring changes only what is sent to a real panel.
    config.surface.element_order = None;
    config.surface.first_row = None;
    config.surface.first_column = None;
    config.surface.phase_sign = None;

    // The values that version 1 implied. One tone is the carrier, whatever the bandwidth.
    config.tones.take_if(|tones| *tones == 1);
    config.bandwidth_ghz = config.tones.and(config.bandwidth_ghz);
    let surface = &mut config.surface;
    surface.row_pitch_wavelengths.take_if(|pitch| Some(*pitch) == surface.pitch_wavelengths);
    surface.tile_gap_m.take_if(|gap| *gap == 0.0);
    // Delays alter no sample, but cases with one fingerprint share a site.
    surface.max_delay_ns.take_if(|delay| *delay == 0.0);
    let array = &mut config.channel.base_station_array;
    array.take_if(|shape| *shape == Multipath::PAPER.base_station_array);
    let mut keys = json!(config);
    if config.transmitter == Transmitter::BaseStation {
        keys["transmitter"] = Value::Null;
    }
    if !config.surface.can_switch_off {
        keys["surface"]["can_switch_off"] = Value::Null;
    }

    let users = &config.users;
    if users.step_m.is_none() || (users.angle_deg.is_some() && users.step_deg.is_none()) {
        // No step says how many cells there are.
        keys["users"]["cells"] = json!(scenario.layout().grid().axes().map(|axis| axis.cells));
    }
    for table in ["", "/surface", "/users", "/channel"] {
        if let Some(Value::Object(table)) = keys.pointer_mut(table) {
            table
                .retain(|key, value| !value.is_null() || FIRST_KEYS.split(' ').any(|it| it == key));
        }
    }
    keys
}
