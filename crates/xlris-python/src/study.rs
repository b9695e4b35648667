//! A study, and all that can be done with one.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::ensure;
use numpy::{PyReadonlyArray3, PyReadonlyArray4};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use pythonize::{depythonize, pythonize};
use xlris::export::{Request, What};
use xlris_base::Complex32;
use xlris_schemes::Geometric;
use xlris_study::{Cache, Case, Record, Registry, Runner};

use crate::align::AlignCall;
use crate::bridge::{Bridge, locked};
use crate::calibrate::CalibrateCall;
use crate::error::{Error, raised};
use crate::given::Given;
use crate::paths::UserPaths;
use crate::search::{Built, SearchCall, SearchOptions};
use crate::site::PySite;
use crate::{arrays, calibrate, document, found, scheme, tables};

type Dict<'py> = PyResult<Bound<'py, PyDict>>;

#[pyclass(name = "Study", frozen, module = "xlris._xlris")]
pub struct PyStudy {
    study: xlris_study::Study,
    title: String,
    lanes: Mutex<Vec<Arc<Lane>>>,
    /// Schemes in Python are tied to the first lane's bridge, so threads take turns on that one.
    has_functions: bool,
}

/// What one call works with. Calls from several threads each get their own.
#[derive(Default)]
struct Lane {
    bridge: Arc<Bridge>,
    last_built: Mutex<Option<Built>>,
}

impl PyStudy {
    fn lane(&self) -> Arc<Lane> {
        let mut lanes = locked(&self.lanes);
        let is_usable = |lane: &&Arc<Lane>| self.has_functions || Arc::strong_count(lane) == 1;
        if let Some(lane) = lanes.iter().find(is_usable) {
            return lane.clone();
        }
        lanes.push_mut(Arc::default()).clone()
    }

    fn case(&self) -> PyResult<&Case> {
        self.study.only_case().map_err(raised)
    }

    /// It has a bridge of its own, so that a scheme may ask for arrays while the study runs.
    fn arrays<'py>(&self, py: Python<'py>, request: &Request) -> Dict<'py> {
        let exported = Bridge::default()
            .serve(py, |observer| Ok(xlris::export::arrays(&self.study, request, &*observer)?))?;
        arrays::by_name(py, exported)
    }

    /// Does `work` with the scheme of `options`, and keeps that scheme unless it fails.
    fn searching<T: Send>(
        &self,
        py: Python,
        options: SearchOptions,
        work: impl FnOnce(&SearchCall, &Bridge) -> anyhow::Result<T> + Send,
    ) -> PyResult<(Geometric, T)> {
        let case = self.case()?;
        let lane = self.lane();
        lane.bridge.serve(py, |observer| {
            let last = locked(&lane.last_built).take();
            let search = SearchCall::new(case, options, last, observer)?;
            let geometry = search.geometry()?.clone();
            let outcome = work(&search, &lane.bridge)?;
            *locked(&lane.last_built) = Some(search.built);
            Ok((geometry, outcome))
        })
    }
}

#[pymethods]
impl PyStudy {
    /// Reads `path`, unless the `source` is a text or a dict.
    #[new]
    fn new(
        py: Python,
        path: PathBuf,
        source: Option<Bound<PyAny>>,
        schemes: Vec<(String, Py<PyAny>)>,
    ) -> PyResult<Self> {
        let mut registry = Registry::default();
        let lane = Arc::new(Lane::default());
        let has_functions = !schemes.is_empty();
        for (kind, builder) in schemes {
            scheme::register(&kind, builder, lane.bridge.clone(), &mut registry);
        }
        let study = match source {
            None => py.detach(|| xlris_study::Study::read(&path, &registry)).map_err(raised),
            Some(text) if text.is_instance_of::<PyString>() => {
                let text: String = text.extract()?;
                py.detach(|| xlris_study::Study::parse(&text, &path, &registry)).map_err(raised)
            }
            Some(dict) => {
                let tables: toml::Table = depythonize(&dict)?;
                py.detach(|| document::read(&tables, &path, &registry)).map_err(raised)
            }
        }?;
        let title = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { study, title, lanes: Mutex::new(vec![lane]), has_functions })
    }

    fn warnings(&self) -> Vec<String> {
        self.study.warnings()
    }

    fn resolved(&self) -> &str {
        self.study.resolved()
    }

    fn scenario<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        // Through JSON's data model, in which a fixed-length array is a list and no tuple.
        Ok(pythonize(py, &serde_json::json!(self.case()?.conditions.fingerprint().scenario()))?)
    }

    /// The study's SNRs as 1/σ² in dB, and under a link budget the noise's power in dBm.
    fn noise(&self) -> PyResult<(Vec<f64>, Option<f64>)> {
        let case = self.case()?;
        let conditions = &case.conditions;
        let snrs_db =
            conditions.snrs().iter().flatten().map(|&own| case.pilot_snr_db(Some(own))).collect();
        Ok((snrs_db, conditions.link_budget().map(|budget| budget.noise_dbm)))
    }

    fn has_motion(&self) -> PyResult<bool> {
        Ok(self.case()?.conditions.motion().is_some())
    }

    fn site(&self, py: Python) -> PyResult<PySite> {
        let conditions = &self.case()?.conditions;
        let site = py.detach(|| conditions.site()).map_err(raised)?;
        PySite::of(&site, conditions.memory_limit_bytes()).ok_or_else(|| {
            Error::new_err("a recording does not say what its surface is: add a [scenario]")
        })
    }

    fn channels<'py>(&self, py: Python<'py>, of_training: bool) -> Dict<'py> {
        let what = if of_training { What::TrainingChannels } else { What::Channels };
        self.arrays(py, &Request { with_lines_of_sight: true, ..Request::of(what) })
    }

    fn dataset<'py>(&self, py: Python<'py>, scheme: Option<String>) -> Dict<'py> {
        self.arrays(py, &Request { scheme, ..Request::of(What::Dataset) })
    }

    fn hops<'py>(&self, py: Python<'py>) -> Dict<'py> {
        self.arrays(py, &Request::of(What::Hops))
    }

    fn paths<'py>(&self, py: Python<'py>) -> Dict<'py> {
        let conditions = &self.case()?.conditions;
        Bridge::default().serve(py, |observer| UserPaths::of(conditions, &*observer))?.hops(py)
    }

    /// Each network's output, and its file in the cache.
    fn models(
        &self,
        py: Python,
        scheme: Option<&str>,
        threads: Option<NonZero<usize>>,
        cache: PathBuf,
    ) -> PyResult<Vec<(&'static str, PathBuf)>> {
        let case = self.case()?;
        self.lane().bridge.serve(py, |observer| {
            let variant = xlris::named_variant(case, scheme, "`scheme`")?;
            let jobs: Vec<_> = case.jobs(variant).collect();
            ensure!(!jobs.is_empty(), "the scheme `{}` trains no network", variant.name);
            let mut runner = Runner::new(Cache::new(cache), threads, observer)?;
            runner.train(&jobs)?;
            Ok(jobs.iter().map(|job| (job.output(), runner.model_path(job))).collect())
        })
    }

    /// The columns of `results.csv` by name, the numbers of `trials.csv`, and the warnings of the
    /// figures. `with_trials` leaves only the scheme, the SNR and the keys of the first.
    fn run<'py>(
        &self,
        py: Python<'py>,
        out: Option<PathBuf>,
        threads: Option<NonZero<usize>>,
        cache: PathBuf,
        with_trials: bool,
    ) -> PyResult<(Bound<'py, PyDict>, Bound<'py, PyDict>, Vec<String>)> {
        let Self { study, title, .. } = self;
        let mut trials = tables::TrialColumns::default();
        let results = self.lane().bridge.serve(py, |observer| {
            if with_trials {
                trials = tables::TrialColumns::of(study)?;
            }
            let sink = &mut |record: &Record| {
                trials.add(record);
                Ok(())
            };
            let runner = &mut Runner::new(Cache::new(cache), threads, observer)?;
            Ok(match (&out, with_trials) {
                (Some(out), true) => xlris::run_into_recording(study, title, runner, out, sink)?,
                (Some(out), false) => xlris::run_into(study, title, runner, out)?,
                (None, true) => runner.run_recording(study, sink)?,
                (None, false) => runner.run(study)?,
            })
        })?;
        let mut columns = results.columns();
        if with_trials {
            columns.retain(|column| ["scheme", "snr_db"].contains(&column.name.as_str()));
            columns.extend(results.key_columns());
        }
        let warnings = out.map(|_| xlris::figure_warnings(study, &results)).unwrap_or_default();
        Ok((tables::of_rows(py, &columns, &results.rows)?, trials.into_arrays(py)?, warnings))
    }

    /// The columns of `Found`, and a warning if the channels seem to be in another convention.
    fn search<'py>(
        &self,
        channels: PyReadonlyArray4<'py, Complex32>,
        direct: PyReadonlyArray3<'py, Complex32>,
        snr_db: f64,
        options: SearchOptions,
    ) -> PyResult<(Bound<'py, PyDict>, Option<String>)> {
        let py = channels.py();
        let given = Given::new(&channels, &direct)?;
        let (site, (found, hint)) = self.searching(py, options, |search, _| {
            let found = search.simulating(&given, snr_db)?;
            let hint = given.convention_hint(search.geometry()?.layout(), &found);
            Ok((found, hint))
        })?;
        Ok((found::columns(py, &site, &found, false)?, hint))
    }

    fn search_measuring<'py>(
        &self,
        py: Python<'py>,
        measure: Py<PyAny>,
        options: SearchOptions,
    ) -> Dict<'py> {
        let (site, found) =
            self.searching(py, options, |search, bridge| search.measuring(bridge, measure))?;
        // The answer serves as the probes did, in the controller's order and sign.
        found::columns(py, &site, &found, true)
    }

    /// The fields of the verdict, and its beam if that is trusted.
    fn align<'py>(&self, py: Python<'py>, call: AlignCall) -> PyResult<Bound<'py, PyAny>> {
        let case = self.case()?;
        let Lane { bridge, .. } = &*self.lane();
        Ok(pythonize(py, &bridge.serve(py, |observer| call.run(case, bridge, observer))?)?)
    }

    /// The fields of the calibration, or else only `distrust` with the reason.
    fn calibrate<'py>(&self, py: Python<'py>, call: CalibrateCall) -> PyResult<Bound<'py, PyAny>> {
        let case = self.case()?;
        let Lane { bridge, .. } = &*self.lane();
        let fields = bridge.serve(py, |observer| calibrate::run(call, case, bridge, observer))?;
        Ok(pythonize(py, &fields)?)
    }
}
