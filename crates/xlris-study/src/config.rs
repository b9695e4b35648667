//! Everything in a study but its schemes and figures, as the file gives it.

use std::path::PathBuf;

use serde::de::value::SeqAccessDeserializer;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use toml::Table;
use xlris_base::{Invalid, refuse_given, within};
use xlris_channel::Impairments;
use xlris_files::{ChannelsConfig, CodebookConfig, PathsConfig, RecordingConfig, Split};
use xlris_geometry::Span;
use xlris_schemes::learned::Training;
use xlris_sim::{ChannelConfig, Precoder, RateBasis, ScenarioConfig, Transmitter, Trials};

use crate::FocusGain;
use crate::motion::{MotionConfig, resolve_split};

/// The version of the study file's format.
const FORMAT: u32 = 2;
const MAX_TRIALS: usize = 10_000_000;
/// Enough for an interval of about ±0.01 on a gain.
const DEFAULT_TRIALS: usize = 2000;
/// Each is the mean over its steps, so fewer do.
const DEFAULT_EPISODES: usize = 100;
/// Half the best beam's power.
const DEFAULT_SUCCESS_GAP_DB: f64 = 3.0;
const MAX_SNRS: usize = 1000;
const MAX_USER_COUNT: usize = 4096;
const MAX_USERS_AT_ONCE: usize = 256;
/// From this gain on, the base station's antenna is a horn with a pattern.
const LEAST_HORN_DBI: f64 = 3.0;
const DEFAULT_SNRS_DB: [f64; 7] = [-10.0, -5.0, 0.0, 5.0, 10.0, 15.0, 20.0];

/// The top level of a study.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct CaseConfig {
    /// The version of the study file. Version 1 keeps its defaults: steps of 1 m and 1°,
    /// `parametric-ml` on the grid, and `score = "line-of-sight"` without a link budget. Default:
    /// 2.
    pub format: u32,
    /// Decides every random draw. Default: 1.
    pub seed: u64,
    /// A study whose forecast is more is refused, and fewer threads are used where that makes it
    /// fit. Default: 8.
    pub memory_gb: f64,
    /// Where the study's paths count from. A list gives a column with the part of each path that
    /// differs. Default: the study's folder.
    // The resolved study gets the absolute path instead.
    #[serde(skip_serializing)]
    pub directory: PathBuf,
    /// The table of the site and its hardware.
    pub scenario: Option<ScenarioConfig>,
    /// The table of a codebook from a file.
    pub codebook: Option<CodebookConfig>,
    /// The table of users' channels from a file.
    pub channels: Option<ChannelsConfig>,
    /// The table of users' traced paths.
    pub paths: Option<PathsConfig>,
    /// The table of a channel model from your own Rust program.
    // Its keys depend on its kind, so it is decoded apart, and written here once it is made.
    #[serde(skip_deserializing)]
    pub channel_model: Option<Table>,
    /// The table of recorded sweeps.
    pub recording: Option<RecordingConfig>,
    /// The table that makes the users move.
    pub motion: Option<MotionConfig>,
    /// The table of faults that no scheme is told of.
    pub impairments: Impairments,
    /// The table of the SNRs, the trials and the costs.
    pub evaluation: EvaluationConfig,
    /// The table of how networks are trained.
    pub training: Training,
}

impl Default for CaseConfig {
    fn default() -> Self {
        Self {
            format: FORMAT,
            seed: 1,
            memory_gb: 8.0,
            directory: PathBuf::new(),
            scenario: None,
            codebook: None,
            channels: None,
            paths: None,
            channel_model: None,
            recording: None,
            motion: None,
            impairments: Impairments::default(),
            evaluation: EvaluationConfig::default(),
            training: Training::default(),
        }
    }
}

impl CaseConfig {
    /// Checks all that needs no file, and writes out the defaults.
    pub fn resolve(&mut self, has_channel_model: bool) -> Result<(), Invalid> {
        if !(1..=FORMAT).contains(&self.format) {
            let problem = format!(
                "is {} and this xlris reads formats 1 to {FORMAT}: upgrade xlris",
                self.format
            );
            return Err(Invalid::new("format", problem));
        }
        self.check_user_tables(has_channel_model)?;
        self.check_paths()?;
        if let (1, Some(scenario)) = (self.format, &mut self.scenario) {
            fill_defaults_of_format_1(scenario);
        }
        within("memory_gb", self.memory_gb, 0.01..=1e6)?;
        self.impairments.check()?;
        if self.impairments.blockage.is_some() && self.motion.is_none() {
            let problem =
                "comes and goes, and this study has no time: add a [motion], or remove it";
            return Err(Invalid::new("blockage", problem));
        }
        let has_link_budget = self.scenario.as_ref().is_some_and(|site| site.link.is_some());
        if has_link_budget {
            // The samples then have their real strength against the noise.
            self.training.snr_range_db.get_or_insert(Span::at(0.0));
        }
        self.training.resolve()?;
        let base_station_array =
            self.scenario.as_ref().and_then(|own| own.channel.base_station_array);
        self.scenario = self.scenario.as_ref().map(ScenarioConfig::resolved);
        if let Some(scenario) = &mut self.scenario
            && (has_channel_model || self.paths.is_some())
        {
            // Defaults of drawn paths would be refused when the resolved study is read.
            scenario.channel = ChannelConfig {
                field: scenario.channel.field,
                base_station_array,
                ..Default::default()
            };
        }
        if self.scenario.is_none() && (self.recording.is_none() || self.codebook.is_some()) {
            return Err(Invalid::new(
                "scenario",
                "is missing: add a [scenario] table, for instance with preset = \"paper-metres\", \
                 or a [recording]",
            ));
        }
        let tones = self.scenario.as_ref().and_then(|site| site.tones).unwrap_or(1);
        if tones > 1 && self.recording.is_some() {
            let problem = "needs a reading on each tone, and a [recording] has one for each codeword: \
                           remove `tones` and `bandwidth_ghz`";
            return Err(Invalid::new("tones", problem));
        }
        self.resolve_user_files()?;
        let noise_source = if self.recording.is_some() {
            Some("a recording, which has its own noise: remove it, and see `jitter_db`")
        } else if has_link_budget {
            Some("a link budget, which sets the noise: remove it, and list `tx_power_dbm`")
        } else {
            None
        };
        if has_link_budget && self.channels.is_some() {
            let problem = "needs paths, and [channels] holds none: remove one of the two";
            return Err(Invalid::new("link", problem));
        }
        self.evaluation.resolve(noise_source)
    }

    /// Refuses users that a precoder cannot serve at once, from a surface or an array of `elements`.
    pub fn check_precoder(&self, elements: usize) -> Result<(), Invalid> {
        let EvaluationConfig { precoder, user_count, .. } = self.evaluation;
        if precoder == Precoder::None {
            return Ok(());
        }
        let refuse = |problem: &str| Err(Invalid::new("precoder", problem));
        let (Some(scenario), None) = (&self.scenario, &self.recording) else {
            return refuse("needs channels, and a [recording] holds none: remove it");
        };
        let is_array = scenario.transmitter == Transmitter::Array;
        let ports = if is_array { elements } else { scenario.channel.antennas() };
        within("user_count", user_count, 1..=MAX_USERS_AT_ONCE)?;
        if self.motion.is_some() {
            refuse(
                "serves users who stand still, since no model ages its last pilot: remove it, or [motion]",
            )
        } else if self.channels.is_some() && !is_array {
            refuse(
                "needs the BS–RIS hop, and [channels] holds only the cascade: remove it, or take [paths]",
            )
        } else if scenario.score == Some(RateBasis::LineOfSight) && self.channels.is_none() {
            refuse(
                "needs the whole channel, and `score` is \"line-of-sight\", as in the presets: give [scenario] score = \"channel\"",
            )
        } else if user_count > ports {
            let remedy = if is_array { "array" } else { "`base_station_array`" };
            refuse(&format!(
                "needs an antenna for each of {user_count} users, and the transmitter has {ports}: \
                 take a larger {remedy} or a lower `user_count`"
            ))
        } else if ports > 1 && self.paths.as_ref().is_some_and(|paths| paths.direct_file.is_some())
        {
            refuse(
                "needs each antenna's direct path, and `direct_file` does not say which way its paths leave the base station: remove one of the two",
            )
        } else {
            Ok(())
        }
    }

    /// Refuses two tables that give the users, and keys that a `[channel_model]` takes the place of.
    fn check_user_tables(&self, has_channel_model: bool) -> Result<(), Invalid> {
        let mut tables = vec![
            ("channel_model", has_channel_model),
            ("channels", self.channels.is_some()),
            ("paths", self.paths.is_some()),
            ("recording", self.recording.is_some()),
        ];
        tables.retain(|(_, is_given)| *is_given);
        if let [(first, _), (second, _), ..] = tables[..] {
            let problem = format!("and [{second}] both give the users: keep one");
            return Err(Invalid::new(first, problem));
        }
        let (true, Some(scenario)) = (has_channel_model, &self.scenario) else { return Ok(()) };
        let array = [("base_station_array", scenario.channel.base_station_array.is_some())];
        refuse_given(
            &array,
            "does not go with a [channel_model], which has one antenna: remove it",
        )?;
        refuse_own_paths(scenario, "[channel_model]")
    }

    /// Refuses what the study itself says beside `[paths]` and cannot hold for traced paths.
    fn check_paths(&mut self) -> Result<(), Invalid> {
        let (Some(paths), Some(scenario)) = (&self.paths, &mut self.scenario) else {
            return Ok(());
        };
        paths.check()?;
        refuse_own_paths(scenario, "[paths]")?;
        if *scenario.score.get_or_insert(RateBasis::Channel) != RateBasis::Channel {
            let problem = "is \"line-of-sight\", and [paths] does not say which that is: remove it";
            return Err(Invalid::new("score", problem));
        }

        let traced = match (&paths.base_station_file, &paths.direct_file) {
            (Some(_), _) => "base_station_file",
            (None, Some(_)) => "direct_file",
            (None, None) => return Ok(()),
        };
        if scenario.transmitter == Transmitter::Array {
            let problem = "needs a base station, and this array radiates: remove it";
            return Err(Invalid::new(traced, problem));
        }
        if scenario.link.is_some_and(|budget| budget.tx_gain_dbi >= LEAST_HORN_DBI) {
            let problem = format!(
                "makes a horn, and `{traced}` does not say which way its paths leave the base \
                 station: trace them with the horn's pattern, and remove this key"
            );
            return Err(Invalid::new("tx_gain_dbi", problem));
        }
        if let Some(key) = self.impairments.base_station_key() {
            let problem = format!(
                "moves the base station, and `{traced}` was traced from one place: remove one of \
                 the two"
            );
            return Err(Invalid::new(key, problem));
        }
        Ok(())
    }

    fn resolve_user_files(&mut self) -> Result<(), Invalid> {
        let is_traced = self.paths.is_some();
        let (has_test_file, split) = if let Some(channels) = &mut self.channels {
            (channels.test_file.is_some(), &mut channels.split)
        } else if let Some(recording) = &mut self.recording {
            within("jitter_db", recording.jitter_db, 0.0..=20.0)?;
            (recording.test_file.is_some(), &mut recording.split)
        } else if let Some(paths) = &mut self.paths {
            (paths.test_file.is_some(), &mut paths.split)
        } else {
            return Ok(());
        };
        if !is_traced && self.impairments != Impairments::default() {
            let problem = "apply to drawn or traced users only: remove them, or the file";
            return Err(Invalid::new("impairments", problem));
        }
        if !has_test_file && self.motion.is_some() {
            resolve_split(split)?;
        } else if !has_test_file {
            split.get_or_insert_with(Split::default);
        } else if split.is_some() {
            return Err(Invalid::new(
                "split",
                "and `test_file` both say what to test on: keep one",
            ));
        }
        Ok(())
    }
}

/// Refuses a scenario's own law of paths, beside a `table` that takes its place.
fn refuse_own_paths(scenario: &ScenarioConfig, table: &str) -> Result<(), Invalid> {
    if scenario.room.is_some() {
        return Err(Invalid::new("room", format!("and {table} both give the paths: keep one")));
    }
    scenario.channel.refuse_drawn_paths(table)
}

/// A study that says `format = 1`, as those beside stored results do, keeps the defaults that it had.
fn fill_defaults_of_format_1(scenario: &mut ScenarioConfig) {
    scenario.users.step_m.get_or_insert(1.0);
    if scenario.users.angle_deg.is_some() {
        scenario.users.step_deg.get_or_insert(1.0);
    }
    if scenario.link.is_none() {
        scenario.score.get_or_insert(RateBasis::LineOfSight);
    }
}

/// `[evaluation]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct EvaluationConfig {
    /// One value or a list. It does not go with a recording or a link budget. Default: −10 to 20 in
    /// steps of 5.
    #[serde(deserialize_with = "one_or_many")]
    pub snr_db: Option<Vec<f64>>,
    /// Whether `snr_db` is N/σ², the SNR of a focused beam. `[training]` still counts 1/σ².
    /// Default: false.
    pub snr_after_gain: Option<bool>,
    /// What a focused beam gains over `snr_db` and over the SNRs of `[training]`: `"1"`, `"N"` or
    /// `"N^2"`, for N elements. Default: `"N"`.
    pub focus_gain: Option<FocusGain>,
    /// With a file, the default is all its test users, and there are never more. Default: 2,000;
    /// 100 with `[motion]`.
    pub trials: Option<usize>,
    /// The users who share the surface in a trial. Default: 1.
    pub user_count: usize,
    /// With `"mrt"`, `"zf"`, `"rzf"` or `"wmmse"`, up to 256 users are served at once after training.
    /// Otherwise they take turns. Default: `"none"`.
    pub precoder: Precoder,
    /// The slots that pilots and data share, for `effective_rate`. With `[motion]`, they are the
    /// slots of a step. Default: 10,000.
    pub coherence_slots: f64,
    /// What each round costs beside its pilots. Default: 0.
    pub feedback_slots: f64,
    /// The `rate` below which a user counts towards `outage`, in bit/s/Hz. Default: 1.
    pub outage_below: f64,
    /// The `gap_db` up to which a user counts towards `success_rate`. Default: 3.
    pub success_gap_db: Option<f64>,
    /// Or the `loss_db` up to which it does. 0 asks for the best codeword, or a better beam.
    pub success_loss_db: Option<f64>,
    /// Whether `trials.csv` is written. Default: true up to 500,000 lines.
    pub trials_csv: Option<bool>,
}

impl Default for EvaluationConfig {
    fn default() -> Self {
        Self {
            snr_db: None,
            snr_after_gain: None,
            focus_gain: None,
            trials: None,
            user_count: 1,
            precoder: Precoder::None,
            coherence_slots: 10_000.0,
            feedback_slots: 0.0,
            outage_below: 1.0,
            success_gap_db: None,
            success_loss_db: None,
            trials_csv: None,
        }
    }
}

impl EvaluationConfig {
    /// Whether its users are served at once, and do not take turns.
    pub fn is_at_once(&self) -> bool {
        self.precoder != Precoder::None
    }

    /// All its users, as a simulator counts them.
    pub fn plan(&self) -> Trials {
        Trials { episodes: self.trials.unwrap_or(DEFAULT_TRIALS), user_count: self.user_count }
    }

    /// By how much a user with this `gap_db` and `loss_db` is within what counts as a success.
    pub(crate) fn success_margin_db(&self, gap_db: f64, loss_db: f64) -> f64 {
        match self.success_loss_db {
            Some(most) => most - loss_db,
            None => self.success_gap_db.unwrap_or(DEFAULT_SUCCESS_GAP_DB) - gap_db,
        }
    }

    /// Writes out the trials. A file's `test_rows` limit them, and each of the `steps` takes a row.
    pub(crate) fn resolve_trials(&mut self, test_rows: Option<usize>, steps: Option<usize>) {
        let trials = match test_rows {
            None if steps.is_some() => self.trials.unwrap_or(DEFAULT_EPISODES),
            None => self.trials.unwrap_or(DEFAULT_TRIALS),
            Some(rows) => {
                let available = rows / (self.user_count * steps.unwrap_or(1));
                self.trials.unwrap_or(available).min(available)
            }
        };
        self.trials = Some(trials);
    }

    pub(crate) fn resolve_success(&mut self, has_codebook: bool) -> Result<(), Invalid> {
        const KEY: &str = "success_loss_db";
        let Some(loss_db) = self.success_loss_db else {
            let gap_db = *self.success_gap_db.get_or_insert(DEFAULT_SUCCESS_GAP_DB);
            return within("success_gap_db", gap_db, 0.0..=100.0).map(drop);
        };
        let problem = if self.success_gap_db.is_some() {
            "and `success_gap_db` both say what a success is: keep one"
        } else if !has_codebook {
            "needs a codebook, and the grid is past the limit: take `success_gap_db`"
        } else {
            return within(KEY, loss_db, 0.0..=100.0).map(drop);
        };
        Err(Invalid::new(KEY, problem))
    }

    /// A `noise_source` takes the place of the SNR, and is worded to follow "means nothing for".
    fn resolve(&mut self, noise_source: Option<&str>) -> Result<(), Invalid> {
        if let Some(trials) = self.trials {
            within("trials", trials, 1..=MAX_TRIALS)?;
        }
        within("user_count", self.user_count, 1..=MAX_USER_COUNT)?;
        within("coherence_slots", self.coherence_slots, 1.0..=1e12)?;
        within("feedback_slots", self.feedback_slots, 0.0..=1e12)?;
        within("outage_below", self.outage_below, 0.0..=1000.0)?;
        if let Some(noise_source) = noise_source {
            let keys = [
                ("snr_db", self.snr_db.is_some()),
                ("snr_after_gain", self.snr_after_gain.is_some()),
                ("focus_gain", self.focus_gain.is_some()),
            ];
            return refuse_given(&keys, &format!("means nothing for {noise_source}"));
        }
        if self.snr_after_gain == Some(true) && self.focus_gain.is_some() {
            let problem = "and `snr_after_gain` both say what the SNR is: keep one";
            return Err(Invalid::new("focus_gain", problem));
        }
        let snrs = self.snr_db.get_or_insert_with(|| DEFAULT_SNRS_DB.to_vec());
        if !(1..=MAX_SNRS).contains(&snrs.len()) {
            let problem = format!("has {} values: give 1 to {MAX_SNRS}", snrs.len());
            return Err(Invalid::new("snr_db", problem));
        }
        for &snr_db in snrs.iter() {
            within("snr_db", snr_db, -100.0..=100.0)?;
        }
        Ok(())
    }
}

fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<f64>>, D::Error> {
    deserializer.deserialize_any(NumbersVisitor).map(Some)
}

struct NumbersVisitor;

impl<'de> Visitor<'de> for NumbersVisitor {
    type Value = Vec<f64>;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a number, or a list of numbers")
    }

    fn visit_f64<E>(self, value: f64) -> Result<Vec<f64>, E> {
        Ok(vec![value])
    }

    fn visit_i64<E>(self, value: i64) -> Result<Vec<f64>, E> {
        Ok(vec![value as f64])
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Vec<f64>, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(items))
    }
}
