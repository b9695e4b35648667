//! The data files of a study. Each is read once for each site that it is checked against, and held once.

use std::any::Any;
use std::path::PathBuf;
use std::sync::Arc;

use xlris_base::random::Purpose;
use xlris_base::{Invalid, Matrix};
use xlris_channel::{ChannelModel, TracedModel, UserCounts};
use xlris_codebook::Beam;
use xlris_files::{
    LoadReport, Playback, Reception, RecordingConfig, element_factors, element_positions,
};
use xlris_geometry::Point;
use xlris_schemes::bayes::map::SiteMap;
use xlris_sim::{ImportedChannels, Recording, Scenario, ScenarioConfig};

use crate::cache::digest;
use crate::channel_model::{OutsideModel, PendingModel};
use crate::config::CaseConfig;
use crate::last::Last;
use crate::{MapFile, Result};

/// What a file holds.
pub(crate) struct Loaded<T: ?Sized> {
    pub content: Arc<T>,
    /// Of all that a network may learn from it.
    pub digest: String,
    /// Of all else that it holds, which only scores depend on.
    pub test_digest: String,
    pub report: LoadReport,
}

impl<T: ?Sized> Loaded<T> {
    fn new(content: Arc<T>, digest: String, report: LoadReport) -> Self {
        Self { content, digest, test_digest: String::new(), report }
    }
}

/// A file that gives a case's users.
#[derive(PartialEq)]
pub(crate) enum UserFile {
    Recording(Arc<Recording>),
    Channels(Arc<ImportedChannels>),
    Paths(Arc<TracedModel>),
}

impl UserFile {
    pub fn counts(&self) -> UserCounts {
        match self {
            Self::Recording(recording) => recording.counts(),
            Self::Channels(channels) => channels.counts(),
            Self::Paths(paths) => paths.counts().expect("traced users are a list"),
        }
    }

    fn loaded(self, report: LoadReport, [digest, test_digest]: [String; 2]) -> Loaded<Self> {
        Loaded { content: Arc::new(self), digest, test_digest, report }
    }
}

/// A scenario's keys, the elements that its `positions` names, and the factors of its `calibration`.
type ScenarioInputs = (ScenarioConfig, Option<Arc<[Point]>>, Option<Arc<Matrix>>);

/// The last scenario of a study that was checked, so that reading and running its cases check it once.
#[derive(Default)]
struct LastScenario {
    own: Last<ScenarioInputs, Arc<Scenario>>,
    /// With the address of the model that takes the place of its own, and that it keeps alive.
    remodelled: Last<(ScenarioInputs, usize), Arc<Scenario>>,
}

/// The data of one case.
#[derive(Clone, Default)]
pub(crate) struct CaseFiles {
    pub users: Option<Arc<Loaded<UserFile>>>,
    pub codebook: Option<Arc<Loaded<[Beam]>>>,
    /// The elements of `scenario.surface.positions`.
    pub positions: Option<Arc<Loaded<[Point]>>>,
    /// The factors of `scenario.surface.calibration`.
    pub calibration: Option<Arc<Loaded<Matrix>>>,
    /// That of `scenario.map`.
    pub map: Option<Arc<Loaded<SiteMap>>>,
    pub model: Option<OutsideModel>,
    /// The files behind them.
    pub files: Vec<PathBuf>,
    last_scenario: Arc<LastScenario>,
}

impl CaseFiles {
    pub fn user_file(&self) -> Option<&UserFile> {
        Some(&self.users.as_ref()?.content)
    }

    /// How many users there are, if they are a list.
    pub fn counts(&self) -> Option<UserCounts> {
        match self.user_file() {
            Some(file) => Some(file.counts()),
            None => self.model.as_ref()?.model.counts(),
        }
    }

    /// The scenario of `config`, checked, with its own law of paths or with that of a `model`.
    pub fn scenario(
        &self,
        config: &ScenarioConfig,
        model: Option<Arc<dyn ChannelModel>>,
    ) -> Result<Arc<Scenario>, Invalid> {
        let elements = self.positions.as_ref().map(|file| file.content.clone());
        let factors = self.calibration.as_ref().map(|file| file.content.clone());
        let inputs = (config.clone(), elements.clone(), factors.clone());
        let check = || Scenario::with_files(config, elements.as_deref(), factors.as_deref());
        let own = self.last_scenario.own.get(inputs.clone(), || check().map(Arc::new))?;
        let Some(model) = model else { return Ok(own) };
        let key = (inputs, Arc::as_ptr(&model).addr());
        self.last_scenario.remodelled.get(key, || Ok(Arc::new(own.with_model(model))))
    }
}

#[derive(Default)]
pub(crate) struct Loader {
    /// Each file that has been read, after all that decides what it holds.
    shelf: Vec<Box<dyn Any>>,
    last_scenario: Arc<LastScenario>,
    held_bytes: usize,
    /// The most memory that the files so far have taken at once.
    pub peak_bytes: usize,
}

impl Loader {
    /// The file of `key`, from the shelf or else from `load`. Equal contents are held once.
    fn get<K: PartialEq + 'static, T: ?Sized + PartialEq + 'static>(
        &mut self,
        key: K,
        load: impl FnOnce() -> Result<Loaded<T>>,
    ) -> Result<Arc<Loaded<T>>> {
        let alike =
            || self.shelf.iter().filter_map(|any| any.downcast_ref::<(K, Arc<Loaded<T>>)>());
        if let Some((_, loaded)) = alike().find(|(known, _)| *known == key) {
            return Ok(loaded.clone());
        }
        let mut loaded = load()?;
        self.peak_bytes = self.peak_bytes.max(self.held_bytes + loaded.report.peak_bytes);
        match alike().find(|(_, known)| known.content == loaded.content) {
            Some((_, known)) => loaded.content = known.content.clone(),
            None => self.held_bytes += loaded.report.held_bytes,
        }
        let loaded = Arc::new(loaded);
        self.shelf.push(Box::new((key, loaded.clone())));
        Ok(loaded)
    }

    /// The case's scenario, checked, and its files.
    pub fn load(
        &mut self,
        config: &CaseConfig,
        model: Option<PendingModel>,
    ) -> Result<(Option<Arc<Scenario>>, CaseFiles)> {
        let directory = &config.directory;
        let last_scenario = self.last_scenario.clone();
        let mut data = CaseFiles { files: files(config)?, last_scenario, ..CaseFiles::default() };
        let Some(table) = &config.scenario else {
            self.load_recording(config, &mut data)?;
            return Ok((None, data));
        };
        if let Some(file) = &table.surface.positions {
            data.positions = Some(self.get(directory.join(file), || {
                let (points, report) = element_positions(directory, file)?;
                let coordinates: Vec<[f64; 3]> = points.iter().map(|&point| point.into()).collect();
                Ok(Loaded::new(points.into(), digest([bytemuck::cast_slice(&coordinates)]), report))
            })?);
        }
        if let Some(file) = &table.surface.calibration {
            data.calibration = Some(self.get(directory.join(file), || {
                let (factors, report) = element_factors(directory, file)?;
                let digest = digest([bytemuck::cast_slice(factors.values())]);
                Ok(Loaded::new(Arc::new(factors), digest, report))
            })?);
        }
        let scenario = data.scenario(table, None)?;
        if let Some(model) = model {
            let model = model.finish(&scenario, directory)?;
            data.files.extend(model.files.iter().map(|(path, _)| path.clone()));
            data.model = Some(model);
        }
        self.load_tables(config, &scenario, &mut data)?;
        Ok((Some(scenario), data))
    }

    /// The files that are checked against the scenario.
    fn load_tables(
        &mut self,
        config: &CaseConfig,
        scenario: &Scenario,
        data: &mut CaseFiles,
    ) -> Result<()> {
        let directory = &config.directory;
        let limit_bytes = config.memory_gb * 1e9;
        let layout = scenario.layout();
        let has_steps = config.motion.is_some();
        if let Some(table) = &config.codebook {
            let key = (directory.clone(), table.clone(), layout.clone());
            data.codebook = Some(self.get(key, || {
                let (beams, report) = table.load(directory, layout, limit_bytes)?;
                let digest = digest(beams.iter().map(|beam| bytemuck::cast_slice(beam.weights())));
                Ok(Loaded::new(beams.into(), digest, report))
            })?);
        }
        self.load_recording(config, data)?;
        if let Some(file) = &scenario.config().map {
            let map_file = MapFile::open(&directory.join(file))?;
            data.files.extend(map_file.arrays_path());
            data.map = Some(self.get((directory.join(file), layout.clone()), || {
                let (map, report) = map_file.load(&scenario.site(), limit_bytes)?;
                let digest = digest([format!("{:?}", map.parts()).as_bytes()]);
                Ok(Loaded::new(Arc::new(map), digest, report))
            })?);
        }
        if let Some(table) = &config.paths {
            let reception = Reception {
                wavelength_m: layout.surface().wavelength_m(),
                base_station: layout.base_station(),
                has_link_budget: scenario.config().link.is_some(),
                is_in_time_order: has_steps,
            };
            data.users = Some(self.get((directory.clone(), table.clone(), reception), || {
                let (model, report) = table.load(directory, reception, limit_bytes)?;
                let digests = [traced_digest(&model, reception), traced_test_digest(&model)];
                Ok(UserFile::Paths(Arc::new(model)).loaded(report, digests))
            })?);
        }
        if let Some(table) = &config.channels {
            let key = (directory.clone(), table.clone(), layout.clone(), has_steps);
            data.users = Some(self.get(key, || {
                let (channels, report) = table.load(directory, layout, has_steps, limit_bytes)?;
                let digests = [channels.training(), channels.test()]
                    .map(|users| digest(users.rows().map(bytemuck::cast_slice)));
                Ok(UserFile::Channels(Arc::new(channels)).loaded(report, digests))
            })?);
        }
        Ok(())
    }

    /// It comes after any codebook, whose names order its codewords.
    fn load_recording(&mut self, config: &CaseConfig, data: &mut CaseFiles) -> Result<()> {
        let Some(table) = &config.recording else { return Ok(()) };
        let mut playback =
            Playback { is_in_time_order: config.motion.is_some(), ..Playback::default() };
        if let Some(codebook) = &data.codebook {
            playback.codeword_names = codebook.report.codeword_names.clone();
        }
        // The jitter is added in the replay.
        let unjittered = RecordingConfig { jitter_db: 0.0, ..table.clone() };
        let key = (config.directory.clone(), unjittered, playback.clone());
        data.users = Some(self.get(key, || {
            let (recording, report) =
                table.load(&config.directory, &playback, config.memory_gb * 1e9)?;
            let mut digests = [recording.training(), recording.test()]
                .map(|sweeps| digest(sweeps.iter().map(|sweep| bytemuck::cast_slice(sweep))));
            digests[1] += &format!("{:?}", recording.outages());
            Ok(UserFile::Recording(Arc::new(recording)).loaded(report, digests))
        })?);
        Ok(())
    }
}

/// Of all that fixes the training users' channels. Without a link budget the test users do too,
/// since one factor scales all users.
fn traced_digest(model: &TracedModel, reception: Reception) -> String {
    let mut purposes = vec![Purpose::Training];
    if !reception.has_link_budget {
        purposes.push(Purpose::Test);
    }
    let mut digests = vec![hops_digest(&[model.incoming().unwrap_or_default()])];
    for purpose in purposes {
        let users = model.users(purpose);
        digests.push(users.len().to_string());
        digests.extend(users.iter().map(|user| hops_digest(&[&user.outgoing, &user.direct])));
    }
    digest(digests.iter().map(String::as_bytes))
}

/// Of the test users' paths, and of where all users are.
fn traced_test_digest(model: &TracedModel) -> String {
    let mut digests = Vec::new();
    for user in model.users(Purpose::Training) {
        digests.push(format!("{:?}", user.position));
    }
    for user in model.users(Purpose::Test) {
        // The text has every field in full, whichever are added.
        digests.push(digest([format!("{user:?}").as_bytes()]));
    }
    digest(digests.iter().map(String::as_bytes))
}

fn hops_digest(hops: &[&[xlris_channel::Path]]) -> String {
    let mut values = Vec::new();
    for hop in hops {
        values.push(hop.len() as f64);
        for path in *hop {
            values.extend(<[f64; 3]>::from(path.source));
            values.extend([path.gain.re, path.gain.im].map(f64::from));
            if let Some(wavefront) = path.wavefront {
                values.extend(wavefront.radii_m);
                values.extend(<[f64; 3]>::from(wavefront.edge));
            }
        }
    }
    digest([bytemuck::cast_slice(&values)])
}

/// The files that a case's tables name.
fn files(config: &CaseConfig) -> Result<Vec<PathBuf>> {
    let mut named = Vec::new();
    if let Some(recording) = &config.recording {
        named.push(("recording.file", Some(&recording.file)));
        named.push(("recording.test_file", recording.test_file.as_ref()));
    }
    if let Some(channels) = &config.channels {
        named.push(("channels.file", Some(&channels.file)));
        named.push(("channels.test_file", channels.test_file.as_ref()));
    }
    if let Some(paths) = &config.paths {
        named.extend(paths.files());
    }
    if let Some(scenario) = &config.scenario {
        named.push(("scenario.map", scenario.map.as_ref()));
        named.push(("surface.positions", scenario.surface.positions.as_ref()));
        named.push(("surface.calibration", scenario.surface.calibration.as_ref()));
    }
    if let Some(codebook) = &config.codebook {
        named.push(("codebook.file", Some(&codebook.file)));
    }
    let mut paths = Vec::new();
    for (key, file) in named {
        let Some(file) = file else { continue };
        let path = config.directory.join(file);
        // In double quotes, "data\new.csv" has a line break.
        if path.to_string_lossy().contains(char::is_control) && !path.exists() {
            let problem =
                format!("is {path:?}: put a path with backslashes in single quotes, as in 'a\\b'");
            return Err(Invalid::new(key, problem).into());
        }
        paths.push(path);
    }
    Ok(paths)
}
