//! The probes of a calibration, and the way from their readings to the factors.

use std::sync::Arc;

use num_complex::Complex32;
use xlris_base::random::{Part, Purpose, Streams, uniform, unit_phasor};
use xlris_base::{Invalid, Matrix};
use xlris_geometry::Point;
use xlris_schemes::{Beam, Geometric, Link, Probe, Readings, Site, Sounder};

use super::error::CalibrationError;
use super::result::Calibration;
use super::{fit, places};

/// The most probes × elements at one place. The fit holds 8 bytes for each, so 1 GiB.
pub const MAX_WEIGHTS: usize = 1 << 27;
/// The fit gets 7 of these. From powers it begins to fail below 5, and sooner under a direct path.
const DEFAULT_PROBES_AN_ELEMENT: usize = 8;
/// Enough for complex readings.
const MIN_PROBES_AN_ELEMENT: usize = 2;
/// However small the panel, the test of the fit needs a few dozen readings.
const MIN_PROBES: usize = 256;
/// A survey holds only this many beams at once.
const PROBES_A_ROUND: usize = 256;
/// A fit that has gone astray predicts nothing, and a right one this much at an SNR of 8 dB.
const MIN_PREDICTED: f64 = 0.5;
/// Up to here the true errors cost a beam about 15% of its power at most.
const MAX_UNCERTAINTY: f64 = 0.075;

/// How to calibrate.
#[derive(Clone)]
#[non_exhaustive]
pub struct CalibrationConfig {
    /// The probes at each place. The default is 8 for each element, and at least 256.
    pub probes: Option<usize>,
    /// For the probes' random states.
    pub seed: u64,
    /// Once this is true, the fit ends with [`CalibrationError::Stopped`].
    pub is_stopped: Arc<dyn Fn() -> bool + Send + Sync>,
}

impl Default for CalibrationConfig {
    fn default() -> Self {
        Self { probes: None, seed: 0, is_stopped: Arc::new(|| false) }
    }
}

/// What was read at one place.
#[derive(Clone, Debug, PartialEq)]
pub struct Survey {
    /// Where the receiver was, in metres.
    pub receiver: Point,
    /// Of [`Calibrator::probe`] 0, 1, 2 and so on.
    pub readings: Readings,
}

/// Calibrates at one place. For several, or to keep the readings, use a [`Calibrator`].
pub fn calibrate(
    site: &Geometric,
    sounder: &mut dyn Sounder,
    receiver: Point,
    config: CalibrationConfig,
) -> Result<Calibration, CalibrationError> {
    let calibrator = Calibrator::new(site, config)?;
    calibrator.estimate(&[calibrator.survey(sounder, receiver)?])
}

/// The probes for one panel, and the fit of their readings. A calibration that the site already
/// has plays no part.
pub struct Calibrator {
    site: Geometric,
    /// The commands that probes are drawn from, unless phases are continuous.
    states: Option<Vec<Complex32>>,
    probes: usize,
    config: CalibrationConfig,
}

impl Calibrator {
    /// Refuses too few probes, and a fit that is past [`MAX_WEIGHTS`].
    pub fn new(site: &Geometric, config: CalibrationConfig) -> Result<Self, Invalid> {
        if site.band().is_wide() {
            let problem = "makes a band, and a calibration is measured at the carrier: calibrate with \
                           `tones = 1`. Its file then serves all tones";
            return Err(Invalid::new("tones", problem));
        }
        let default = MIN_PROBES.max(DEFAULT_PROBES_AN_ELEMENT * site.elements());
        let probes = config.probes.unwrap_or(default);
        check_count(probes, site.elements())?;
        let mut states = site.alphabet().weights();
        // An element that is off says nothing of its phase, unless that is its only other state.
        if let Some(states) = &mut states
            && states.len() > 2
        {
            states.retain(|&state| state != Complex32::ZERO);
        }
        Ok(Self { site: site.clone(), states, probes, config })
    }

    /// How many probes a place takes.
    pub fn probes(&self) -> usize {
        self.probes
    }

    /// A probe depends on its index and the seed alone, so a survey can be carried on.
    pub fn probe(&self, index: usize) -> Probe {
        let streams = Streams::new(self.config.seed, Purpose::Design);
        let mut rng = streams.stream(Part::SurfaceFaults, index as u64, 0);
        let mut weights = Vec::with_capacity(self.site.elements());
        for _ in 0..self.site.elements() {
            weights.push(match &self.states {
                Some(states) => states[(uniform(&mut rng) * states.len() as f64) as usize],
                None => unit_phasor(&mut rng),
            });
        }
        Probe::Beam(Beam::from_weights(&weights))
    }

    /// Refuses a place from which the panel cannot be calibrated.
    pub fn check_receiver(&self, receiver: Point) -> Result<(), Invalid> {
        const KEY: &str = "receiver_m";
        if receiver.checked(KEY)?.y <= 0.0 {
            return Err(Invalid::new(KEY, "is not in front of the panel: give it a y above 0"));
        }
        Ok(())
    }

    /// Reads every probe, with the receiver at `receiver`.
    pub fn survey(
        &self,
        sounder: &mut dyn Sounder,
        receiver: Point,
    ) -> Result<Survey, CalibrationError> {
        self.check_receiver(receiver)?;
        let site = Site::Geometric(self.site.clone());
        let mut link = Link::seeded(&site, sounder, 0);
        let mut readings = Readings::Complex(Vec::new());
        for first in (0..self.probes).step_by(PROBES_A_ROUND) {
            let indices = first..self.probes.min(first + PROBES_A_ROUND);
            let round: Vec<Probe> = indices.map(|index| self.probe(index)).collect();
            readings.append(&link.sound(&round)?);
        }
        Ok(Survey { receiver, readings })
    }

    /// The factors, if they can be trusted. Three places or more part them from the room's echoes,
    /// and give its mirrors.
    pub fn estimate(&self, surveys: &[Survey]) -> Result<Calibration, CalibrationError> {
        self.calibration(surveys, true)
    }

    /// The mean of the places' factors, with their echoes left in.
    pub fn mean(&self, surveys: &[Survey]) -> Result<Calibration, CalibrationError> {
        self.calibration(surveys, false)
    }

    fn calibration(
        &self,
        surveys: &[Survey],
        with_echoes: bool,
    ) -> Result<Calibration, CalibrationError> {
        if surveys.is_empty() {
            return Err(Invalid::new("receiver_m", "is missing: give one place or more").into());
        }
        let fits = surveys.iter().map(|survey| self.trusted_fit(survey));
        let fits = fits.collect::<Result<Vec<_>, _>>()?;
        places::combine(&self.site, &fits, with_echoes, self.config.is_stopped.as_ref())
    }

    fn trusted_fit(&self, survey: &Survey) -> Result<fit::PlaceFit, CalibrationError> {
        let Survey { receiver, readings } = survey;
        self.check_receiver(*receiver)?;
        check_count(readings.len(), self.site.elements())?;
        if readings.first_impossible().is_some() {
            return Err(Invalid::new("readings", "must be finite and linear, and not in dB").into());
        }
        // The last column is the direct path's.
        let row =
            |index| [self.site.beam(&self.probe(index)).coefficients(), &[Complex32::ONE]].concat();
        let probes = Matrix::from_rows(self.site.elements() + 1, (0..readings.len()).map(row));
        let fit = fit::fit(probes, *receiver, readings, self.config.is_stopped.as_ref());
        if (self.config.is_stopped)() {
            return Err(CalibrationError::Stopped);
        }
        if fit.report.predicted < MIN_PREDICTED {
            return Err(CalibrationError::Unpredicted(fit.report));
        }
        if fit.report.uncertainty > MAX_UNCERTAINTY {
            return Err(CalibrationError::Uncertain(fit.report));
        }
        Ok(fit)
    }
}

fn check_count(probes: usize, elements: usize) -> Result<(), Invalid> {
    let fewest = MIN_PROBES.max(MIN_PROBES_AN_ELEMENT * elements);
    if probes < fewest {
        let problem = format!("is {probes}, and {elements} elements need at least {fewest}");
        return Err(Invalid::new("probes", problem));
    }
    if probes.saturating_mul(elements) > MAX_WEIGHTS {
        let problem = format!(
            "is {probes} for {elements} elements, and their product may be at most {MAX_WEIGHTS}: \
             that is 4096 elements at the default, or 8192 with complex readings and 2 probes each"
        );
        return Err(Invalid::new("probes", problem));
    }
    Ok(())
}
