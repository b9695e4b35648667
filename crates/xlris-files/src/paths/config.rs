//! The table's keys, and its files into a channel model.

use std::path::{Path as FilePath, PathBuf};

use serde::{Deserialize, Serialize};
use xlris_base::Invalid;
use xlris_channel::{Path, TracedModel, TracedUser};
use xlris_geometry::Point;

use super::carrier::{check_carrier, comes_from};
use super::file::{PathFile, PathRows};
use crate::input::{FileError, InputFile, Origin};
use crate::report::{LoadReport, MemoryBudget, clause, counted};
use crate::split::Split;
use crate::trajectory::disorder;

/// Traced paths in .npz or .mat files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PathsConfig {
    /// The paths from the surface's centre to each user.
    pub file: PathBuf,
    /// Users to test on. All of `file` then trains.
    pub test_file: Option<PathBuf>,
    /// Which users of `file` train: every other one, or a share from the start. Default:
    /// `"alternate"`.
    pub split: Option<Split>,
    /// The BS–RIS hop, as one row of the same arrays. Default: a line of sight from
    /// `base_station_m`.
    pub base_station_file: Option<PathBuf>,
    /// The `gains` and `delays_s` from the base station to each user of `file`, row for row.
    pub direct_file: Option<PathBuf>,
    /// The same for `test_file`. It is needed where both `test_file` and `direct_file` are given.
    pub test_direct_file: Option<PathBuf>,
}

/// How the surface meets the paths.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reception {
    /// The wavelength that they were traced at, in metres.
    pub wavelength_m: f64,
    /// Where the schemes are told that the base station is.
    pub base_station: Option<Point>,
    /// Under a link budget, gains count as they are and an element hears nothing from behind.
    pub has_link_budget: bool,
    /// Whether each row is the step after the last. A test row without a path then stays, as an outage.
    pub is_in_time_order: bool,
}

impl PathsConfig {
    /// Each key of a file, with the file if it names one.
    pub fn files(&self) -> [(&'static str, Option<&PathBuf>); 5] {
        [
            ("paths.file", Some(&self.file)),
            ("paths.test_file", self.test_file.as_ref()),
            ("paths.base_station_file", self.base_station_file.as_ref()),
            ("paths.direct_file", self.direct_file.as_ref()),
            ("paths.test_direct_file", self.test_direct_file.as_ref()),
        ]
    }

    /// Refuses a direct path that only the training users, or only the test users, would have.
    pub fn check(&self) -> Result<(), Invalid> {
        let is_needed = self.test_file.is_some() && self.direct_file.is_some();
        match (is_needed, &self.test_direct_file) {
            (true, None) => Err(Invalid::new(
                "direct_file",
                "holds the direct paths of `file` only: add `test_direct_file` for `test_file`",
            )),
            (false, Some(_)) => Err(Invalid::new(
                "test_direct_file",
                "goes with `test_file` and `direct_file`: add both, or remove it",
            )),
            _ => Ok(()),
        }
    }

    /// Reads and splits the users. Refuses what would need more than `memory_limit_bytes`.
    pub fn load(
        &self,
        origin: Origin,
        reception: Reception,
        memory_limit_bytes: f64,
    ) -> Result<(TracedModel, LoadReport), FileError> {
        let first = InputFile { origin, name: &self.file };
        let memory = MemoryBudget::new(memory_limit_bytes);
        let mut load =
            Load { origin, reception, memory, clauses: Vec::new(), warnings: Vec::new() };
        let users = load.users(&self.file, self.direct_file.as_deref())?;
        let (mut training, test) = match &self.test_file {
            Some(name) => (users, load.users(name, self.test_direct_file.as_deref())?),
            None => self
                .split
                .unwrap_or_default()
                .divide(users, "user")
                .map_err(|problem| first.error(problem))?,
        };
        training.retain(|user| load.is_heard(&user.outgoing));
        if reception.is_in_time_order {
            let tested = InputFile { origin, name: self.test_file.as_ref().unwrap_or(&self.file) };
            let places: Vec<Point> = test.iter().filter_map(place).collect();
            load.warnings.extend(disorder(tested, &places, |&a, &b| (a - b).norm()));
        }
        let mut incoming = None;
        if let Some(name) = &self.base_station_file {
            incoming = Some(load.bs_ris_hop(name)?);
        }
        load.clauses.push(format!("{} train and {} test", training.len(), test.len()));
        let model = TracedModel::new(training, test, incoming)
            .map_err(|invalid| first.error(invalid.problem))?;
        Ok((model, LoadReport { warnings: load.warnings, ..load.memory.report(&load.clauses) }))
    }
}

/// Where a user is, or else where it seems to be from the surface.
fn place(user: &TracedUser) -> Option<Point> {
    first_source(&user.outgoing).map(|source| user.position.unwrap_or(source))
}

/// Where the shortest of the paths comes from.
fn first_source(paths: &[Path]) -> Option<Point> {
    paths.iter().min_by(|a, b| a.delay_s().total_cmp(&b.delay_s())).map(|path| path.source)
}

/// Reads one file after another, and keeps what to say of them.
struct Load<'a> {
    origin: Origin<'a>,
    reception: Reception,
    memory: MemoryBudget,
    clauses: Vec<String>,
    warnings: Vec<String>,
}

impl Load<'_> {
    /// The users of one file that the surface can reach.
    fn users(
        &mut self,
        name: &FilePath,
        direct_name: Option<&FilePath>,
    ) -> Result<Vec<TracedUser>, FileError> {
        let input = InputFile { origin: self.origin, name };
        let PathFile { rows, positions, states_its_carrier } = self.read(input, PathRows::Users)?;
        let height = rows.len();
        // Twice, for the copy that the split makes.
        let reserved = self.memory.reserve(2 * height * size_of::<TracedUser>());
        reserved.map_err(|problem| input.error(problem))?;
        let own_clause = self.clauses.len();
        let direct_rows = match direct_name {
            Some(direct_name) => self.direct_paths(direct_name, input, height)?,
            None => vec![Vec::new(); height],
        };

        let mut users = Vec::with_capacity(height);
        let unheard = rows.iter().filter(|outgoing| !self.is_heard(outgoing)).count();
        for (row, (outgoing, direct)) in rows.into_iter().zip(direct_rows).enumerate() {
            if self.reception.is_in_time_order || self.is_heard(&outgoing) {
                let position = positions.as_ref().map(|positions| positions[row]);
                users.push(TracedUser::new(outgoing, direct, position));
            }
        }
        if unheard == height {
            return Err(input.error(format!("has only users with {}", self.no_path())));
        }
        if !states_its_carrier {
            let doubt =
                check_carrier(&users, self.reception.wavelength_m).map_err(|it| input.error(it))?;
            self.warnings.extend(doubt.map(|doubt| input.warning(&doubt)));
        }
        let mut notes = Vec::new();
        if unheard > 0 && self.reception.is_in_time_order {
            notes.push(format!("{} with {}", counted(unheard, "step"), self.no_path()));
        } else if unheard > 0 {
            notes.push(format!("left out {} with {}", counted(unheard, "user"), self.no_path()));
        }
        let paths = users.iter().map(|user| user.outgoing.len()).sum();
        let what = format!("{} of {}", counted(paths, "path"), counted(users.len(), "user"));
        self.clauses.insert(own_clause, clause(&what, input, &notes));
        Ok(users)
    }

    fn direct_paths(
        &mut self,
        name: &FilePath,
        users: InputFile,
        height: usize,
    ) -> Result<Vec<Vec<Path>>, FileError> {
        let input = InputFile { origin: self.origin, name };
        let rows = self.read(input, PathRows::Direct)?.rows;
        if rows.len() != height {
            return Err(input.error(format!(
                "has {} and {} has {height}: save a row for each of its users, of zeros if need be",
                counted(rows.len(), "row"),
                users.name.display()
            )));
        }
        let paths = rows.iter().map(Vec::len).sum();
        self.clauses.push(clause(&counted(paths, "direct path"), input, &[]));
        Ok(rows)
    }

    fn bs_ris_hop(&mut self, name: &FilePath) -> Result<Vec<Path>, FileError> {
        let input = InputFile { origin: self.origin, name };
        let paths = self.read(input, PathRows::BaseStation)?.rows.remove(0);
        if !self.is_heard(&paths) {
            return Err(input.error(format!("has {}", self.no_path())));
        }
        if let Some(told) = self.reception.base_station
            && !paths.iter().any(|path| comes_from(path, told))
            && let Some(Point { x, y, z }) = first_source(&paths)
        {
            self.warnings.push(input.warning(&format!(
                "has no path straight from `base_station_m`, where the schemes take the base station \
                 to be: its shortest comes from [{x:.3}, {y:.3}, {z:.3}]"
            )));
        }
        let what = format!("{} of the BS–RIS hop", counted(paths.len(), "path"));
        self.clauses.push(clause(&what, input, &[]));
        Ok(paths)
    }

    fn read(&mut self, input: InputFile, kind: PathRows) -> Result<PathFile, FileError> {
        let file = PathFile::read(input, kind, self.reception.wavelength_m, &mut self.memory)
            .map_err(|problem| input.error(problem))?;
        let strongest = file.rows.iter().flatten().map(|path| path.gain.norm()).fold(0.0, f32::max);
        if self.reception.has_link_budget && strongest > 1.0 {
            return Err(input.error(format!(
                "has a gain of {strongest:.3}, which gives more than was sent: a link budget needs \
                 the amplitudes between isotropic antennas, neither normalised nor in dB"
            )));
        }
        Ok(file)
    }

    fn is_heard(&self, paths: &[Path]) -> bool {
        paths.iter().any(|path| !self.reception.has_link_budget || path.source.y > 0.0)
    }

    fn no_path(&self) -> &'static str {
        if self.reception.has_link_budget {
            "no path from in front of the surface"
        } else {
            "no path"
        }
    }
}
