//! `xlris.align`.

use std::ffi::CString;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use pyo3::exceptions::PyUserWarning;
use pyo3::prelude::*;
use serde_json::{Value, json};
use xlris_live::{AlignConfig, Log};
use xlris_schemes::{Beam, Probe, Site};
use xlris_study::{Cache, Case, Observer, Runner};

use crate::bridge::Bridge;
use crate::measure::Measure;

/// An earlier verdict's beam, as the controller got it.
#[derive(FromPyObject)]
struct PreviousBeam {
    index: Option<u32>,
    phases: Option<Vec<f64>>,
    amplitudes: Option<Vec<f64>>,
    delays_ns: Option<Vec<f64>>,
}

impl PreviousBeam {
    /// The same beam in xlris's own conventions.
    fn probe(&self, site: &Site) -> Result<Probe> {
        if let Some(index) = self.index {
            return Ok(site.admit(&Probe::near(index))?);
        }
        let mut list = Beam::from_phases(self.phases.as_deref().context("it has no beam")?)?;
        if let Some(amplitudes) = &self.amplitudes {
            list = list.switching_off(|place| amplitudes.get(place) == Some(&0.0));
        }
        if let Some(delays_ns) = &self.delays_ns {
            list = list.with_delays_ns(delays_ns);
        }
        // Only a list of the right length can be put in order.
        site.admit(&Probe::Beam(list.clone()))?;
        let geometry = site.geometric()?;
        Ok(site.admit(&Probe::Beam(geometry.wiring().meant_by(&list, geometry.layout().array())))?)
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct AlignCall {
    measure: Py<PyAny>,
    scheme: Option<String>,
    previous: Option<PreviousBeam>,
    max_checks: usize,
    free_checks: bool,
    cache: PathBuf,
    log: Option<PathBuf>,
}

impl AlignCall {
    /// Applies the beam if it is trusted, and gives the fields of Python's `Verdict`, with that `beam`.
    pub fn run(self, case: &Case, bridge: &Bridge, observer: Arc<dyn Observer>) -> Result<Value> {
        let variant = xlris::named_variant(case, self.scheme.as_deref(), "`scheme`")?;
        let mut runner = Runner::new(Cache::new(self.cache), None, observer)?.on_real_surface();
        let (experiment, scheme) = runner.scheme(case, variant)?;
        let name = &variant.name;
        let scheme = scheme.with_context(|| {
            format!("`{name}` needs the true channel, which a real surface does not tell")
        })?;
        let site = experiment.site();
        let mut config = AlignConfig::default();
        config.seed = case.conditions.seed();
        config.max_checks = self.max_checks;
        config.free_checks = self.free_checks;
        if let Some(previous) = &self.previous {
            ensure!(
                scheme.uses_previous(),
                "`{name}` cannot start from a previous beam: leave out `previous`, or use bayes"
            );
            config.previous = Some(previous.probe(site).context("`previous` does not fit")?);
        }
        if let Some(warning) = xlris_live::cascade_warning(site) {
            warn(bridge, warning).context("stopped")?;
        }

        let mut log = self.log.as_deref().map(Log::open).transpose()?;
        let mut measure = Measure::new(Arc::new(self.measure), bridge, site);
        measure.log = log.as_mut();
        let verdict = xlris_live::align(scheme.as_ref(), site, &mut measure, &config)?;
        let mut fields = verdict.figures(measure.answers_dbm());
        if let Ok(beam) = &verdict.beam {
            fields["beam"] = json!(measure.apply(beam)?);
        }
        Ok(fields)
    }
}

/// Gives nothing where Python turns warnings into exceptions.
fn warn(bridge: &Bridge, warning: &'static str) -> Option<()> {
    bridge
        .ask(move |py| PyErr::warn(py, &py.get_type::<PyUserWarning>(), &CString::new(warning)?, 2))
}
