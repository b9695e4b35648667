//! The paths that have been found, fitted together to every tone by Gauss–Newton steps.

use std::f64::consts::TAU;

use faer::linalg::solvers::DenseSolveCore;
use faer::{Col, Mat, Side};
use num_complex::Complex32;
use xlris_base::{add_scaled, argmax, dot, inner, multiply};

use super::misfit::{
    BandData, BandReadingModel, Misfit, PRIOR_PILOTS, Phases, discount_drift, weighted_mean,
};
use super::path::{BandPath, FIRST_COORDINATE, PARAMETERS};

/// No step changes a path by more than this rms phase, in radians.
const LONGEST_STEP: f64 = 0.6;
/// A climb ends once a step promises less than this of the log likelihood.
const NEGLIGIBLE_GAIN: f64 = 0.05;
/// A power meter's background starts at this many times its readings' variance, as mere noise has it.
const NOISE_BACKGROUND: f32 = 3.0;

#[derive(Clone)]
pub(super) struct BandFit {
    pub view: BandReadingModel,
    pub paths: Vec<BandPath>,
    pub misfit: Misfit,
    /// The variance of each path's parameters.
    variances: Vec<f64>,
}

/// The level of what a fit leaves, at the delay of one path.
pub(super) struct Surroundings {
    /// The variance of a tap there.
    pub variance: f32,
    /// The number of taps that the path fills.
    pub taps: f32,
}

impl BandFit {
    /// No path yet.
    pub fn empty(data: BandData, phases: Phases, has_direct: bool) -> Self {
        let tones = data.hypotheses.tones.len();
        let readings = &data.record.readings;
        let mut view = BandReadingModel { phases, ..BandReadingModel::default() };
        if phases == Phases::Absent {
            let mean = weighted_mean(readings, &data.noise.weights);
            let mean = mean.iter().sum::<Complex32>() / tones as f32;
            view.background = mean.norm_sqr().max(data.noise.floor);
            if has_direct {
                view.direct = vec![mean; tones];
                view.background = data.noise.floor;
            }
        } else if has_direct {
            view.direct = readings[..tones].to_vec();
        }
        let mut fit =
            Self { view, paths: Vec::new(), misfit: Misfit::default(), variances: Vec::new() };
        fit.evaluate(data);
        fit
    }

    /// The same with one more path, which has yet to be fitted.
    pub fn with(&self, data: BandData, path: BandPath) -> Self {
        let mut fit = self.clone();
        if fit.paths.is_empty() {
            fit.view.background = fit.view.background.min(NOISE_BACKGROUND * data.noise.floor);
        }
        fit.paths.push(path);
        fit
    }

    /// The same paths with a direct one, or without it if there is one. It has yet to be fitted.
    pub fn with_direct_toggled(&self, data: BandData) -> Self {
        let tones = &data.hypotheses.tones;
        let mut fit = self.clone();
        if self.view.has_direct() {
            fit.view.direct.clear();
            return fit;
        }
        fit.view.direct = vec![Complex32::ZERO; tones.len()];
        if self.view.phases == Phases::Absent {
            // A power meter's direct path sets the origin of phase and of delay.
            let mean = weighted_mean(&self.beats(), &data.noise.weights);
            let delay = tones.strongest_delay(&mean);
            let direct = dot(&mean, &tones.all.ramp(-delay)) * 2.0 / tones.len() as f32;
            fit.view.direct.fill(direct.norm().into());
            for path in &mut fit.paths {
                path.delay -= delay;
                path.gain *= Complex32::cis(-direct.arg());
            }
        }
        fit
    }

    /// Climbs by at most so many `steps`, and says whether the readings allowed that.
    pub fn improve(&mut self, data: BandData, steps: usize) -> Option<()> {
        self.evaluate(data);
        for _ in 0..steps {
            let (curvature, slope) = self.normal_equations(data);
            let covariance = curvature.llt(Side::Lower).ok()?.inverse();
            self.variances = (0..slope.nrows()).map(|row| covariance[(row, row)]).collect();
            let step = &covariance * &slope;
            let promise: f64 = step.iter().zip(slope.iter()).map(|(a, b)| a * b / 2.0).sum();
            if !promise.is_finite() {
                return None;
            }
            if promise < NEGLIGIBLE_GAIN {
                break;
            }
            let step: Vec<f64> = step.iter().copied().collect();
            let moved = [1.0, 0.3].into_iter().map(|share| self.advanced(data, &step, share));
            let Some(better) =
                moved.into_iter().find(|fit| fit.log_posterior() > self.log_posterior())
            else {
                break;
            };
            *self = better;
        }
        Some(())
    }

    /// ln p(readings), up to a constant, with each path charged for its place, its delay and its gain.
    pub fn log_evidence(&self) -> f64 {
        let mut evidence = self.log_posterior();
        for (number, path) in self.paths.iter().enumerate() {
            evidence += (f64::from(path.probability) / self.delay_choices(number)).ln();
            evidence -= 2.0 * self.significance(number).ln_1p();
        }
        evidence
    }

    /// One over the prior probability of a path's tap. Half of the echoes share one with an earlier path.
    pub fn delay_choices(&self, path: usize) -> f64 {
        let taps = self.misfit.variances.len() as f64;
        let is_near =
            |other: &BandPath| (other.delay - self.paths[path].delay + 0.5).rem_euclid(taps) < 1.0;
        if self.paths[..path].iter().any(is_near) { 2.0 } else { taps }
    }

    /// |α|² over its variance.
    pub fn significance(&self, path: usize) -> f64 {
        0.5 / self.variances[path * PARAMETERS]
    }

    /// The variance of each of a path's coordinates.
    pub fn place_variances(&self, path: usize) -> &[f64] {
        &self.variances[path * PARAMETERS..][FIRST_COORDINATE..PARAMETERS]
    }

    /// The number of the strongest path.
    pub fn strongest(&self) -> usize {
        argmax(self.paths.iter().map(|path| path.gain.norm_sqr()))
    }

    /// Σ|α|².
    pub fn power(&self) -> f32 {
        self.paths.iter().map(|path| path.gain.norm_sqr()).sum::<f32>().max(f32::MIN_POSITIVE)
    }

    /// ∂(reading)/∂y, conjugated, for a power meter.
    pub fn slopes(&self) -> Vec<Complex32> {
        let slope = |y: &Complex32| y / (y.norm_sqr() + self.view.background).sqrt();
        self.misfit.received.iter().map(slope).collect()
    }

    /// The residuals with the phase of what they beat with. A path that the fit lacks shows in them.
    pub fn beats(&self) -> Vec<Complex32> {
        let mut beats = self.misfit.residuals.clone();
        if self.view.phases == Phases::Absent {
            multiply(&mut beats, &self.slopes(), 1.0);
        }
        beats
    }

    /// What is left where a path lies among the taps.
    pub fn surroundings(&self, data: BandData, path: usize) -> Surroundings {
        let tones = &data.hypotheses.tones;
        let taps = data.to_taps(self.as_read(self.paths[path].signal(data.hypotheses)));
        let mut shares = vec![f32::MIN_POSITIVE; tones.len()];
        for (pilot, weight) in taps.chunks(tones.len()).zip(&data.noise.weights) {
            for (share, tap) in shares.iter_mut().zip(pilot) {
                *share += weight * tap.norm_sqr();
            }
        }
        let total: f32 = shares.iter().sum();
        let pairs = shares.iter().zip(&self.misfit.variances);
        Surroundings {
            variance: pairs.map(|(share, variance)| share / total * variance).sum(),
            taps: shares.iter().map(|share| (share / total).powi(2)).sum::<f32>().recip(),
        }
    }

    /// The power, over that of the paths, of a channel that would leave an `excess` of tap variance.
    pub fn share_of_excess(&self, data: BandData, excess: f32) -> f64 {
        let weights = &data.noise.weights;
        let per_pilot =
            excess * (weights.len() as f32 + PRIOR_PILOTS) / weights.iter().sum::<f32>();
        let tones = data.hypotheses.tones.len() as f32;
        f64::from(per_pilot.max(0.0) / (self.view.freedom() * tones)) / f64::from(self.power())
    }

    fn evaluate(&mut self, data: BandData) {
        let mut signal = vec![Complex32::ZERO; data.record.readings.len()];
        for path in &mut self.paths {
            path.renew(data.hypotheses, data.record);
            add_scaled(&mut signal, Complex32::ONE, &path.signal(data.hypotheses));
        }
        // The pilots' phases and the direct path each need the other.
        if self.view.phases == Phases::Drifting && self.view.has_direct() {
            Misfit::new(data, &mut self.view, &signal);
        }
        self.misfit = Misfit::new(data, &mut self.view, &signal);
    }

    fn log_posterior(&self) -> f64 {
        let mut log = self.misfit.log_likelihood;
        for path in &self.paths {
            for (offset, precision) in path.strayed().iter().zip(path.precisions) {
                log -= 0.5 * precision * offset * offset;
            }
        }
        log
    }

    /// What a small `change` in y does to the readings.
    fn as_read(&self, mut change: Vec<Complex32>) -> Vec<Complex32> {
        if self.view.phases == Phases::Absent {
            for (change, y) in change.iter_mut().zip(&self.misfit.received) {
                let reading = (y.norm_sqr() + self.view.background).sqrt();
                *change = ((y.conj() * *change).re / reading).into();
            }
        }
        change
    }

    /// The readings' derivatives by each path's parameters. A power meter has one more: ln d, or without
    /// a direct path ln b.
    fn derivatives(&self, data: BandData) -> Vec<Vec<Complex32>> {
        let mut columns = Vec::new();
        for path in &self.paths {
            columns.extend(path.derivatives(data.hypotheses).map(|column| self.as_read(column)));
        }
        if self.view.phases == Phases::Absent {
            let received = &self.misfit.received;
            let background = self.view.background;
            let by_background =
                |y: &Complex32| 0.5 * background / (y.norm_sqr() + background).sqrt();
            columns.push(match self.view.direct.first() {
                Some(&direct) => self.as_read(vec![direct; received.len()]),
                None => received.iter().map(|y| by_background(y).into()).collect(),
            });
        }
        columns
    }

    /// The curvature and the slope of the log posterior. Parameters without a prior are damped by one of
    /// unit variance, since some are free: no reading tells a power meter's first delay.
    fn normal_equations(&self, data: BandData) -> (Mat<f64>, Col<f64>) {
        /// The products are in `f32`, so the diagonal is raised by more than their rounding.
        const ROUNDING: f64 = 1e-5;
        let tones = &data.hypotheses.tones;
        let whitened = |mut taps: Vec<Complex32>| {
            self.misfit.whiten(data, &self.view, &mut taps);
            taps
        };
        let mut columns: Vec<_> = self
            .derivatives(data)
            .into_iter()
            .map(|column| whitened(data.to_taps(column)))
            .collect();
        if self.view.phases == Phases::Drifting {
            let turned = self.misfit.received.iter().map(|y| y * Complex32::I).collect();
            let turned = whitened(data.to_taps(turned));
            for column in &mut columns {
                discount_drift(column, &turned, tones.len());
            }
        }
        let residuals = whitened(self.misfit.taps.clone());
        let product = |a: &[Complex32], b: &[Complex32]| 2.0 * f64::from(inner(a, b).re);
        let mut slope = Col::from_fn(columns.len(), |row| product(&columns[row], &residuals));
        let mut curvature = Mat::zeros(columns.len(), columns.len());
        for row in 0..columns.len() {
            for column in 0..=row {
                curvature[(row, column)] = product(&columns[row], &columns[column]);
            }
            let mut precision = 1.0;
            if let Some(path) = self.paths.get(row / PARAMETERS)
                && let Some(axis) = (row % PARAMETERS).checked_sub(FIRST_COORDINATE)
            {
                precision = path.precisions[axis];
                slope[row] -= precision * path.strayed()[axis];
            }
            curvature[(row, row)] = curvature[(row, row)] * (1.0 + ROUNDING) + precision;
        }
        (curvature, slope)
    }

    /// The fit after a `share` of a step, or of the longest step that is safe in its direction.
    fn advanced(&self, data: BandData, step: &[f64], mut share: f64) -> Self {
        let mut longest = LONGEST_STEP;
        for (path, step) in self.paths.iter().zip(step.chunks(PARAMETERS)) {
            let across_band = (TAU * step[2]).powi(2) / 12.0;
            let squared =
                step[1].powi(2) / 4.0 + across_band + path.squared_phase(&step[FIRST_COORDINATE..]);
            longest = longest.max(squared.sqrt());
        }
        share *= LONGEST_STEP / longest;
        let step: Vec<f64> = step.iter().map(|step| step * share).collect();
        let mut fit = Self {
            view: self.view.clone(),
            paths: self.paths.clone(),
            misfit: Misfit::default(),
            variances: self.variances.clone(),
        };
        for (path, step) in fit.paths.iter_mut().zip(step.chunks(PARAMETERS)) {
            path.advance(step);
        }
        if let Some(last) = step.get(self.paths.len() * PARAMETERS) {
            let factor = (1.0 + *last as f32).clamp(0.2, 20.0);
            for direct in &mut fit.view.direct {
                *direct *= factor;
            }
            if !fit.view.has_direct() {
                fit.view.background = (fit.view.background * factor).max(data.noise.floor / 4.0);
            }
        }
        fit.evaluate(data);
        fit
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use xlris_base::power;
    use xlris_base::random::{Part, Purpose, Streams, complex_normals};
    use xlris_codebook::Alphabet;
    use xlris_geometry::{Band, Cascade, Grid, Layout, Point, Span, Surface};
    use xlris_link::{Geometric, ReadingKind};

    use super::*;
    use crate::Hypotheses;
    use crate::band::hypotheses::BandHypotheses;
    use crate::band::noise::{Leftover, ToneNoise};
    use crate::band::record::{BandProbe, BandRecord};

    const TONES: usize = 16;
    const PILOTS: usize = 10;

    /// 12 × 8 elements in a band of a seventh of the carrier.
    fn hypotheses() -> BandHypotheses {
        let array = Surface::new(12, 8, 28.0, 0.5).unwrap().array().clone();
        let surface = Surface::of(array, Band::new(28.0, 4.0, TONES).unwrap());
        let [x, y, z] = [[0.05, 0.1], [0.1, 0.2], [0.02, 0.06]].map(|[a, b]| Span::between(a, b));
        let grid = Grid::cartesian(x, y, z, 0.01).unwrap();
        let layout = Layout::new(surface, Point::new(-0.3, 0.5, 0.1), grid, Cascade::Sum).unwrap();
        let site = Geometric::new(layout, Alphabet::continuous(), ReadingKind::Complex);
        BandHypotheses::new(Arc::new(Hypotheses::new(&site)))
    }

    /// Noisy readings of a path under random probes, and a fit that is near to that path.
    fn with_fit(phases: Phases, has_direct: bool, check: impl Fn(BandData, &BandFit)) {
        let hypotheses = hypotheses();
        let elements = hypotheses.aperture().len();
        let mut rng = Streams::new(1, Purpose::Test).stream(Part::Noise, 0, 0);
        let mut record = BandRecord::default();
        for _ in 0..PILOTS {
            let excitation = complex_normals(&mut rng, elements);
            record.probes.push(BandProbe::new(&hypotheses, excitation, &vec![0.0; elements]));
        }
        let mut path = BandPath::new(&hypotheses, 0, 1.0, Complex32::new(0.3, -0.2), 1.3);
        path.renew(&hypotheses, &record);
        record.readings = path.signal(&hypotheses);
        add_scaled(&mut record.readings, 0.5.into(), &complex_normals(&mut rng, PILOTS * TONES));
        for reading in &mut record.readings {
            *reading += if has_direct { 5.0 } else { 0.0 };
            if phases == Phases::Absent {
                *reading = reading.norm().into();
            }
        }

        let noise = ToneNoise::new(&hypotheses.tones, &record, &Leftover::default());
        let data = BandData { hypotheses: &hypotheses, record: &record, noise: &noise };
        let [u, v, nearness] = path.scales.map(|scale| 0.15 / scale);
        path.advance(&[0.2, 0.15, 0.1, u, -v, nearness]);
        let mut fit = BandFit::empty(data, phases, has_direct).with(data, path);
        fit.evaluate(data);
        check(data, &fit);
    }

    /// The fits a little ahead and behind along one parameter, and the distance between them.
    ///
    /// A source moves far enough for its responses to be worked out anew from the exact wave.
    fn neighbours(data: BandData, fit: &BandFit, parameter: usize) -> (BandFit, BandFit, f64) {
        let length = match parameter {
            FIRST_COORDINATE..PARAMETERS => {
                0.075 / fit.paths[0].scales[parameter - FIRST_COORDINATE]
            }
            _ => 0.01,
        };
        let mut step = vec![0.0; fit.derivatives(data).len()];
        let [ahead, behind] = [length, -length].map(|length| {
            step[parameter] = length;
            fit.advanced(data, &step, 1.0)
        });
        (ahead, behind, 2.0 * length)
    }

    #[test]
    fn the_readings_derivatives_are_finite_differences() {
        for (phases, has_direct) in
            [(Phases::Stable, false), (Phases::Absent, false), (Phases::Absent, true)]
        {
            with_fit(phases, has_direct, |data, fit| {
                let readings = |fit: &BandFit| -> Vec<Complex32> {
                    let amplitude =
                        |y: &Complex32| (y.norm_sqr() + fit.view.background).sqrt().into();
                    match phases {
                        Phases::Absent => fit.misfit.received.iter().map(amplitude).collect(),
                        _ => fit.misfit.received.clone(),
                    }
                };
                for (parameter, derivative) in fit.derivatives(data).into_iter().enumerate() {
                    let (ahead, behind, distance) = neighbours(data, fit, parameter);
                    let mut error = derivative.clone();
                    add_scaled(&mut error, (-1.0 / distance as f32).into(), &readings(&ahead));
                    add_scaled(&mut error, (1.0 / distance as f32).into(), &readings(&behind));
                    let size = power(&derivative).max(power(&readings(fit)) * 1e-6);
                    let share = (power(&error) / size).sqrt();
                    assert!(
                        share < 0.03,
                        "{phases:?}, {has_direct}, parameter {parameter}: {share}"
                    );
                }
            });
        }
    }

    /// Under a drifting phase the slope is only an approximation, since the pilots' phases move too.
    #[test]
    fn the_slope_is_that_of_the_log_posterior() {
        for phases in [Phases::Stable, Phases::Absent] {
            for has_direct in [false, true] {
                with_fit(phases, has_direct, |data, fit| {
                    let (curvature, slope) = fit.normal_equations(data);
                    for parameter in 0..slope.nrows() {
                        let (ahead, behind, distance) = neighbours(data, fit, parameter);
                        let difference =
                            (ahead.log_posterior() - behind.log_posterior()) / distance;
                        // In standard deviations of the parameter.
                        let error = (slope[parameter] - difference)
                            / curvature[(parameter, parameter)].sqrt();
                        assert!(
                            error.abs() < 0.5,
                            "{phases:?}, {has_direct}, parameter {parameter}: {error}"
                        );
                    }
                });
            }
        }
    }
}
