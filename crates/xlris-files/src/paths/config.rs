//! The table's keys, and its files into a channel model.

use std::path::{Path as FilePath, PathBuf};

use serde::{Deserialize, Serialize};
use xlris_base::Invalid;
use xlris_channel::{Path, TracedModel, TracedUser};
use xlris_geometry::Point;

use super::carrier::{check_carrier, comes_from};
use super::file::{PathFile, PathRows};
use crate::input::FileError;
use crate::load::{Load, LoadReport, counted};
use crate::split::Split;
use crate::trajectory::check_order;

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
        folder: &FilePath,
        reception: Reception,
        memory_limit_bytes: f64,
    ) -> Result<(TracedModel, LoadReport), FileError> {
        Load::run(folder, &self.file, memory_limit_bytes, |load| self.read(load, reception))
    }

    fn read<'a>(
        &'a self,
        load: &mut Load<'a>,
        reception: Reception,
    ) -> Result<TracedModel, String> {
        let users = reception.users(load, self.direct_file.as_deref())?;
        let (mut training, test) = match &self.test_file {
            Some(name) => {
                load.turn_to(name);
                (users, reception.users(load, self.test_direct_file.as_deref())?)
            }
            None => self.split.unwrap_or_default().divide(users, "user")?,
        };
        training.retain(|user| reception.hears(&user.outgoing));
        if reception.is_in_time_order {
            let places: Vec<Point> = test.iter().filter_map(place).collect();
            check_order(load, &places, |&a, &b| (a - b).norm());
        }
        let mut incoming = None;
        if let Some(name) = &self.base_station_file {
            load.turn_to(name);
            incoming = Some(reception.bs_ris_hop(load)?);
        }
        load.turn_to(&self.file);
        load.has_split(training.len(), test.len());
        TracedModel::new(training, test, incoming).map_err(|invalid| invalid.problem)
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

impl Reception {
    /// The users of the file at hand that the surface can reach, with their paths in a `direct_file`.
    fn users<'a>(
        self,
        load: &mut Load<'a>,
        direct_file: Option<&'a FilePath>,
    ) -> Result<Vec<TracedUser>, String> {
        let PathFile { rows, positions, states_its_carrier } = self.read(load, PathRows::Users)?;
        // Twice, for the copy that the split makes.
        load.reserve(2 * rows.len() * size_of::<TracedUser>())?;
        let mut users = Vec::with_capacity(rows.len());
        for (row, outgoing) in rows.into_iter().enumerate() {
            let position = positions.get(row).copied().map(Point::from);
            users.push(TracedUser::new(outgoing, Vec::new(), position));
        }
        let unheard = users.iter().filter(|user| !self.hears(&user.outgoing)).count();
        if unheard == users.len() {
            return Err(format!("has only users with {}", self.no_path()));
        }
        let is_kept = |user: &TracedUser| self.is_in_time_order || self.hears(&user.outgoing);
        let kept: Vec<&TracedUser> = users.iter().filter(|user| is_kept(user)).collect();
        if !states_its_carrier {
            check_carrier(load, &kept, self.wavelength_m)?;
        }
        let paths = kept.iter().map(|user| user.outgoing.len()).sum();
        load.note_unheard(unheard, "user", self.no_path(), self.is_in_time_order);
        load.has_read(&format!("{} of {}", counted(paths, "path"), counted(kept.len(), "user")));

        if let Some(direct_file) = direct_file {
            let own_file = load.input.name;
            load.turn_to(direct_file);
            let rows = self.read(load, PathRows::Direct)?.rows;
            if rows.len() != users.len() {
                return Err(format!(
                    "has {} and {} has {}: save a row for each of its users, of zeros if need be",
                    counted(rows.len(), "row"),
                    own_file.display(),
                    users.len()
                ));
            }
            load.has_read(&counted(rows.iter().map(Vec::len).sum(), "direct path"));
            load.turn_to(own_file);
            for (user, direct) in users.iter_mut().zip(rows) {
                user.direct = direct;
            }
        }
        users.retain(is_kept);
        Ok(users)
    }

    fn bs_ris_hop(self, load: &mut Load) -> Result<Vec<Path>, String> {
        let paths = self.read(load, PathRows::BaseStation)?.rows.remove(0);
        if !self.hears(&paths) {
            return Err(format!("has {}", self.no_path()));
        }
        if let Some(told) = self.base_station
            && !paths.iter().any(|path| comes_from(path, told))
            && let Some(Point { x, y, z }) = first_source(&paths)
        {
            load.warn(&format!(
                "has no path straight from `base_station_m`, where the schemes take the base station \
                 to be: its shortest comes from [{x:.3}, {y:.3}, {z:.3}]"
            ));
        }
        load.has_read(&format!("{} of the BS–RIS hop", counted(paths.len(), "path")));
        Ok(paths)
    }

    fn read(self, load: &mut Load, kind: PathRows) -> Result<PathFile, String> {
        let file = PathFile::read(load, kind, self.wavelength_m)?;
        let strongest = file.rows.iter().flatten().map(|path| path.gain.norm()).fold(0.0, f32::max);
        if self.has_link_budget && strongest > 1.0 {
            return Err(format!(
                "has a gain of {strongest:.3}, which gives more than was sent: a link budget needs \
                 the amplitudes between isotropic antennas, neither normalised nor in dB"
            ));
        }
        Ok(file)
    }

    fn hears(self, paths: &[Path]) -> bool {
        paths.iter().any(|path| !self.has_link_budget || path.source.y > 0.0)
    }

    fn no_path(self) -> &'static str {
        if self.has_link_budget { "no path from in front of the surface" } else { "no path" }
    }
}
