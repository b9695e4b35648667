//! The data files of a study. Each is read once for each site that it is checked against, and held once.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use xlris_base::random::Purpose;
use xlris_base::{Invalid, Matrix};
use xlris_channel::{ChannelModel, TracedModel, UserCounts};
use xlris_codebook::Beam;
use xlris_files::{
    ChannelsConfig, CodebookConfig, LoadReport, PathsConfig, Playback, Reception, RecordingConfig,
    element_factors, element_positions,
};
use xlris_geometry::{Layout, Point};
use xlris_schemes::bayes::map::SiteMap;
use xlris_sim::{ImportedChannels, Recording, Scenario};

use crate::cache::digest;
use crate::channel_model::{OutsideModel, PendingModel};
use crate::config::CaseConfig;
use crate::error::Result;
use crate::last_scenario::LastScenario;
use crate::map_file::MapFile;

/// What a file holds.
#[derive(Debug)]
pub(crate) struct Loaded<T: ?Sized> {
    pub content: Arc<T>,
    /// Of all that a network may learn from it.
    pub digest: String,
    /// Of all else that it holds, which only scores depend on.
    test_digest: String,
    report: LoadReport,
}

impl<T: ?Sized> Loaded<T> {
    fn new(content: Arc<T>, digest: String, report: LoadReport) -> Self {
        Self { content, digest, test_digest: String::new(), report }
    }
}

/// A file that gives a case's users.
#[derive(Clone, Debug)]
pub(crate) enum UserFile {
    Recording(Box<RecordingConfig>, Arc<Loaded<Recording>>),
    Channels(Arc<Loaded<ImportedChannels>>),
    Paths(Arc<Loaded<TracedModel>>),
}

impl UserFile {
    pub fn counts(&self) -> UserCounts {
        match self {
            Self::Recording(_, recording) => recording.content.counts(),
            Self::Channels(channels) => channels.content.counts(),
            Self::Paths(paths) => paths.content.counts().expect("traced users are a list"),
        }
    }

    /// Of what the case's fingerprint leaves out.
    pub fn test_digest(&self) -> &str {
        match self {
            Self::Recording(_, recording) => &recording.test_digest,
            Self::Channels(channels) => &channels.test_digest,
            Self::Paths(paths) => &paths.test_digest,
        }
    }
}

/// The data of one case.
#[derive(Clone, Debug, Default)]
pub(crate) struct CaseFiles {
    pub users: Option<UserFile>,
    pub codebook: Option<(CodebookConfig, Arc<Loaded<[Beam]>>)>,
    /// The elements of `scenario.surface.positions`.
    pub positions: Option<Arc<Loaded<[Point]>>>,
    /// The factors of `scenario.surface.calibration`.
    pub calibration: Option<Arc<Loaded<Matrix>>>,
    /// That of `scenario.map`.
    pub map: Option<Arc<Loaded<SiteMap>>>,
    pub model: Option<OutsideModel>,
    /// The files behind them.
    pub files: Vec<PathBuf>,
}

impl CaseFiles {
    pub fn has_paths(&self) -> bool {
        matches!(self.users, None | Some(UserFile::Paths(_)))
    }

    pub fn reports(&self) -> impl Iterator<Item = &LoadReport> {
        let users = self.users.as_ref().map(|file| match file {
            UserFile::Recording(_, recording) => &recording.report,
            UserFile::Channels(channels) => &channels.report,
            UserFile::Paths(paths) => &paths.report,
        });
        let positions = self.positions.as_ref().map(|positions| &positions.report);
        let codebook = self.codebook.as_ref().map(|(_, codebook)| &codebook.report);
        let calibration = self.calibration.as_ref().map(|calibration| &calibration.report);
        let map = self.map.as_ref().map(|map| &map.report);
        [positions, calibration, map, users, codebook].into_iter().flatten()
    }

    /// How many users there are, if they are a list.
    pub fn counts(&self) -> Option<UserCounts> {
        match &self.users {
            Some(file) => Some(file.counts()),
            None => self.model.as_ref()?.model.0.counts(),
        }
    }

    pub fn elements(&self) -> Option<Arc<[Point]>> {
        Some(self.positions.as_ref()?.content.clone())
    }

    pub fn factors(&self) -> Option<Arc<Matrix>> {
        Some(self.calibration.as_ref()?.content.clone())
    }
}

/// The memory that a study's files take.
#[derive(Default)]
struct Usage {
    held_bytes: usize,
    peak_bytes: usize,
}

/// The files of one kind that have been read, each after all that decides what it holds.
struct Shelf<K, T: ?Sized>(Vec<(K, Arc<Loaded<T>>)>);

impl<K, T: ?Sized> Default for Shelf<K, T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K: PartialEq, T: ?Sized + PartialEq> Shelf<K, T> {
    fn get(
        &mut self,
        key: K,
        usage: &mut Usage,
        load: impl FnOnce() -> Result<Loaded<T>>,
    ) -> Result<Arc<Loaded<T>>> {
        if let Some((_, loaded)) = self.0.iter().find(|(known, _)| *known == key) {
            return Ok(loaded.clone());
        }
        let mut loaded = load()?;
        usage.peak_bytes = usage.peak_bytes.max(usage.held_bytes + loaded.report.peak_bytes);
        match self.0.iter().find(|(_, known)| known.content == loaded.content) {
            Some((_, known)) => loaded.content = known.content.clone(),
            None => usage.held_bytes += loaded.report.held_bytes,
        }
        let loaded = Arc::new(loaded);
        self.0.push((key, loaded.clone()));
        Ok(loaded)
    }
}

#[derive(Default)]
pub(crate) struct Loader {
    recordings: Shelf<(PathBuf, RecordingConfig, Playback), Recording>,
    channels: Shelf<(PathBuf, ChannelsConfig, Layout, bool), ImportedChannels>,
    codebooks: Shelf<(PathBuf, CodebookConfig, Layout), [Beam]>,
    paths: Shelf<(PathBuf, PathsConfig, Reception), TracedModel>,
    positions: Shelf<PathBuf, [Point]>,
    calibrations: Shelf<PathBuf, Matrix>,
    maps: Shelf<(PathBuf, Layout), SiteMap>,
    pub last_scenario: LastScenario,
    usage: Usage,
}

impl Loader {
    /// The most memory that the files so far have taken at once.
    pub fn peak_bytes(&self) -> usize {
        self.usage.peak_bytes
    }

    /// The case's scenario, checked, and its files.
    pub fn load(
        &mut self,
        config: &CaseConfig,
        model: Option<PendingModel>,
        directory: &Path,
    ) -> Result<(Option<Arc<Scenario>>, CaseFiles)> {
        let mut data = CaseFiles { files: files(config, directory)?, ..CaseFiles::default() };
        let mut scenario = None;
        if let Some(table) = &config.scenario {
            if let Some(file) = &table.surface.positions {
                data.positions = Some(self.positions(file, directory)?);
            }
            if let Some(file) = &table.surface.calibration {
                data.calibration = Some(self.calibration(file, directory)?);
            }
            scenario = Some(self.last_scenario.check(table, data.elements(), data.factors())?);
        }
        if let (Some(model), Some(scenario)) = (model, &scenario) {
            let model = model.finish(scenario, directory)?;
            data.files.extend(model.files.iter().map(|(path, _)| path.clone()));
            data.model = Some(model);
        }
        self.load_tables(config, scenario.as_deref(), directory, &mut data)?;
        Ok((scenario, data))
    }

    fn positions(&mut self, file: &Path, directory: &Path) -> Result<Arc<Loaded<[Point]>>> {
        self.positions.get(directory.join(file), &mut self.usage, || {
            let (points, report) = element_positions(directory, file)?;
            let coordinates: Vec<[f64; 3]> = points.iter().map(|&point| point.into()).collect();
            let digest = digest([bytemuck::cast_slice(&coordinates)]);
            Ok(Loaded::new(points.into(), digest, report))
        })
    }

    fn calibration(&mut self, file: &Path, directory: &Path) -> Result<Arc<Loaded<Matrix>>> {
        self.calibrations.get(directory.join(file), &mut self.usage, || {
            let (factors, report) = element_factors(directory, file)?;
            let digest = digest([bytemuck::cast_slice(factors.values())]);
            Ok(Loaded::new(Arc::new(factors), digest, report))
        })
    }

    fn load_tables(
        &mut self,
        config: &CaseConfig,
        scenario: Option<&Scenario>,
        directory: &Path,
        data: &mut CaseFiles,
    ) -> Result<()> {
        let limit_bytes = config.memory_gb * 1e9;
        let layout = scenario.map(Scenario::layout);
        let mut playback =
            Playback { is_in_time_order: config.motion.is_some(), ..Playback::default() };
        if let (Some(table), Some(layout)) = (&config.codebook, layout) {
            let key = (directory.to_owned(), table.clone(), layout.clone());
            let loaded = self.codebooks.get(key, &mut self.usage, || {
                let (beams, report) = table.load(directory, layout, limit_bytes)?;
                let digest = digest(beams.iter().map(|beam| bytemuck::cast_slice(beam.weights())));
                Ok(Loaded::new(beams.into(), digest, report))
            })?;
            playback.codeword_names = loaded.report.codeword_names.clone();
            data.codebook = Some((table.clone(), loaded));
        }
        if let Some(table) = &config.recording {
            // The jitter is added in the replay.
            let unjittered = RecordingConfig { jitter_db: 0.0, ..table.clone() };
            let key = (directory.to_owned(), unjittered, playback.clone());
            let loaded = self.recordings.get(key, &mut self.usage, || {
                let (recording, report) = table.load(directory, &playback, limit_bytes)?;
                let [digest, test_digest] = [recording.training(), recording.test()]
                    .map(|sweeps| digest(sweeps.iter().map(|sweep| bytemuck::cast_slice(sweep))));
                let test_digest = format!("{test_digest}{:?}", recording.outages());
                Ok(Loaded { digest, test_digest, content: Arc::new(recording), report })
            })?;
            data.users = Some(UserFile::Recording(Box::new(table.clone()), loaded));
        }

        let (Some(scenario), Some(layout)) = (scenario, layout) else { return Ok(()) };
        if let Some(file) = &scenario.config().map {
            let map_file = MapFile::open(&directory.join(file))?;
            data.files.extend(map_file.arrays_path());
            let key = (directory.join(file), layout.clone());
            data.map = Some(self.maps.get(key, &mut self.usage, || {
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
                is_in_time_order: config.motion.is_some(),
            };
            let key = (directory.to_owned(), table.clone(), reception);
            let loaded = self.paths.get(key, &mut self.usage, || {
                let (model, report) = table.load(directory, reception, limit_bytes)?;
                let digest = traced_digest(&model, reception);
                let test_digest = traced_test_digest(&model);
                Ok(Loaded { digest, test_digest, content: Arc::new(model), report })
            })?;
            data.users = Some(UserFile::Paths(loaded));
        }
        if let Some(table) = &config.channels {
            let has_steps = config.motion.is_some();
            let key = (directory.to_owned(), table.clone(), layout.clone(), has_steps);
            let loaded = self.channels.get(key, &mut self.usage, || {
                let (channels, report) = table.load(directory, layout, has_steps, limit_bytes)?;
                let [digest, test_digest] = [channels.training(), channels.test()]
                    .map(|users| digest(users.rows().map(bytemuck::cast_slice)));
                Ok(Loaded { digest, test_digest, content: Arc::new(channels), report })
            })?;
            data.users = Some(UserFile::Channels(loaded));
        }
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
fn files(config: &CaseConfig, directory: &Path) -> Result<Vec<PathBuf>> {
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
        let path = directory.join(file);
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
