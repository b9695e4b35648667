//! The test users' paths, as the arrays of a `[paths]` file.

use anyhow::{Context, Result, ensure};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use xlris_base::Complex32;
use xlris_channel::{Path, Paths};
use xlris_study::{Conditions, Experiment, Observer};

use crate::arrays::shaped;

/// A path as it is held, and again in the arrays.
const BYTES_A_PATH: usize = size_of::<Path>() + 80;

pub struct UserPaths {
    users: Vec<Paths>,
    wavelength_m: f64,
}

impl UserPaths {
    pub fn of(conditions: &Conditions, observer: &dyn Observer) -> Result<Self> {
        let experiment = Experiment::open(conditions)?;
        let simulator = experiment.simulator().context("a recording has no paths")?;
        let trials = conditions.evaluation().plan();
        let count = trials.episodes * trials.user_count;
        let mut users = Vec::new();
        let mut widest = 0;
        for number in 0..count {
            ensure!(!observer.is_stopped(), xlris_study::Error::Stopped);
            let paths = simulator.test_paths(trials, number);
            let paths = paths.context("[channels] have no paths: take `channels()`")?;
            widest = widest.max(paths.incoming.len() + paths.outgoing.len() + paths.direct.len());
            ensure!(
                (count * widest * BYTES_A_PATH) as f64 <= conditions.memory_limit_bytes(),
                "{count} users with {widest} paths each do not fit into `memory_gb`: raise it at \
                 the top of the study, or take fewer `trials`"
            );
            users.push(paths);
        }
        let wavelength_m = simulator.site().geometric()?.layout().surface().wavelength_m();
        Ok(Self { users, wavelength_m })
    }

    pub fn hops<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let hops = PyDict::new(py);
        hops.set_item("base_station", self.hop(py, |paths| &paths.incoming)?)?;
        hops.set_item("user", self.hop(py, |paths| &paths.outgoing)?)?;
        hops.set_item("direct", self.hop(py, |paths| &paths.direct)?)?;
        Ok(hops)
    }

    /// Users with fewer paths than others are padded with zeros.
    fn hop<'py>(
        &self,
        py: Python<'py>,
        paths_of: fn(&Paths) -> &Vec<Path>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let users = self.users.len();
        let width = self.users.iter().map(|user| paths_of(user).len()).max().unwrap_or(0);
        let mut gains = vec![Complex32::ZERO; users * width];
        let mut delays_s = vec![0.0; users * width];
        let mut directions = vec![[0.0; 3]; users * width];
        let mut radii_m = vec![[0.0; 2]; users * width];
        let mut edges = vec![[0.0; 3]; users * width];
        for (user, paths) in self.users.iter().enumerate() {
            for (place, path) in (user * width..).zip(paths_of(paths)) {
                gains[place] = Path::new(path.source, path.gain).at_origin(self.wavelength_m);
                delays_s[place] = path.delay_s();
                directions[place] = path.source.direction().into();
                if let Some(wavefront) = path.wavefront {
                    radii_m[place] = wavefront.radii_m;
                    edges[place] = wavefront.edge.into();
                }
            }
        }
        let hop = PyDict::new(py);
        hop.set_item("gains", shaped(py, gains, &[users, width])?)?;
        hop.set_item("delays_s", shaped(py, delays_s, &[users, width])?)?;
        hop.set_item("directions", shaped(py, directions.into_flattened(), &[users, width, 3])?)?;
        if radii_m.iter().any(|radii_m| *radii_m != [0.0; 2]) {
            hop.set_item("radii_m", shaped(py, radii_m.into_flattened(), &[users, width, 2])?)?;
            hop.set_item("edges", shaped(py, edges.into_flattened(), &[users, width, 3])?)?;
        }
        Ok(hop)
    }
}
