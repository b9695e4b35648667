//! The joint posterior of the paths that have been found, as a Gaussian about its mode.
//!
//! The signal is the sum of the direct paths and those by way of the surface. Gauss–Newton steps find
//! the mode, and each is followed by new estimates of the errors' and the gains' variances.

use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Col, Mat, Par, Side};
use num_complex::{Complex32, Complex64};
use xlris_base::{add_scaled, argmax, median, narrow, widen};

use super::model::PathModel;
use super::noise::{Misfit, NoiseModel, Phases};
use super::path::{DELAY_VARIANCE, FittedPath, GainOrigin, PathGain};
use super::record::Observations;
use super::tie::Tie;
use crate::source::{Covariance, product, scalar_product};
use crate::tuning;

/// No step changes a path by more rms phase than this, in radians: its basis holds no further.
const LONGEST_STEP: f64 = 0.6;

/// The readings, with the model that they are judged by.
#[derive(Clone, Copy)]
pub(crate) struct Evidence<'a> {
    pub model: &'a PathModel,
    pub record: &'a Observations,
}

/// The parameters are each direct path's gain, each other path's gain and θ, and the user's place if
/// paths are tied to it. A gain is Re α, Im α and, over a band, τ.
#[derive(Clone)]
pub(crate) struct PathFit {
    /// Never empty.
    pub directs: Vec<PathGain>,
    pub paths: Vec<FittedPath>,
    pub tie: Option<Tie>,
    pub phases: Phases,
    pub noise: NoiseModel,
    pub misfit: Misfit,
    /// The real values of each tap of each pilot that the fit has not absorbed.
    pub freedoms: Vec<f64>,
    /// R, where the parameters' covariance is RᵀR.
    pub root: Mat<f64>,
    /// ln p(readings), by Laplace's method.
    pub log_evidence: f64,
}

impl PathFit {
    /// Without paths so far.
    pub fn new(direct: PathGain, noise: NoiseModel, phases: Phases) -> Self {
        Self {
            directs: vec![direct],
            paths: Vec::new(),
            tie: None,
            phases,
            noise,
            misfit: Misfit::default(),
            freedoms: Vec::new(),
            root: Mat::new(),
            log_evidence: f64::NEG_INFINITY,
        }
    }

    /// The likeliest account of the readings as a direct path and noise, with or without a stable phase.
    pub fn of_noise(data: Evidence) -> Option<Self> {
        const STEPS: usize = 8;
        let tones = &data.model.tones;
        let record = data.record;
        let typical = f64::from(median(record.readings.iter().map(|reading| reading.norm())));
        let delay =
            if record.has_phase { tones.strongest_delay_of(&record.readings, 0.0) } else { 0.0 };
        let variance = tones.noise_floor(&record.readings).map_or(typical * typical, f64::from);
        let mut views = vec![Phases::unstable(tones, record.has_phase)];
        views.extend(record.has_phase.then_some(Phases::Stable));
        let mut fits = Vec::new();
        for phases in views {
            let direct = PathGain::new(typical.into(), delay, GainOrigin::Scan);
            let mut fit =
                Self::new(direct, NoiseModel::new(tones, variance.max(1e-14), delay), phases);
            fit.restart_noise(data);
            fits.extend(fit.improve(data, STEPS).map(|()| fit));
        }
        fits.into_iter().max_by(|a, b| a.log_evidence.total_cmp(&b.log_evidence))
    }

    /// Its evidence with the prior of its view of the phases.
    pub fn log_posterior(&self) -> f64 {
        self.log_evidence
            + if self.phases.is_coherent() { 0.0 } else { f64::from(tuning::UNUSUAL).ln() }
    }

    /// Σ|α|² of the paths by way of the surface.
    pub fn power(&self) -> f64 {
        self.paths.iter().map(FittedPath::power).sum::<f64>().max(1e-30)
    }

    /// The number of the strongest of those.
    pub fn strongest(&self) -> usize {
        let power = self.power();
        argmax(self.paths.iter().map(|path| (path.power() / power) as f32))
    }

    /// The share of the power in all the others.
    pub fn echo_share(&self) -> f64 {
        1.0 - self.paths[self.strongest()].power() / self.power()
    }

    /// The signal at the carrier under a new excitation.
    pub fn signal(&self, excitation: &[Complex32]) -> Complex32 {
        let direct: Complex64 = self.directs.iter().map(|direct| direct.value).sum();
        narrow(direct) + self.paths.iter().map(|path| path.signal(excitation)).sum::<Complex32>()
    }

    /// The parameters of one gain.
    pub fn gain_width(&self) -> usize {
        2 + usize::from(self.noise.taps.len() > 1)
    }

    /// The first parameter of a path, or past the last path that of the place.
    pub fn first_of(&self, path: usize) -> usize {
        self.directs.len() * self.gain_width() + path * (self.gain_width() + 3)
    }

    /// Each gain, the direct ones first.
    pub fn gains(&self) -> impl Iterator<Item = &PathGain> {
        self.directs.iter().chain(self.paths.iter().map(|path| &path.gain))
    }

    pub fn gains_mut(&mut self) -> impl Iterator<Item = &mut PathGain> {
        self.directs.iter_mut().chain(self.paths.iter_mut().map(|path| &mut path.gain))
    }

    /// The first parameter of each of those.
    pub fn gain_starts(&self) -> Vec<usize> {
        let directs = (0..self.directs.len()).map(|direct| direct * self.gain_width());
        directs.chain((0..self.paths.len()).map(|path| self.first_of(path))).collect()
    }

    pub fn covariance(&self, first: usize, second: usize) -> f64 {
        self.root.col(first).transpose() * self.root.col(second)
    }

    /// E|α − α̂|² of the gain whose parameters start at `first`.
    pub fn gain_variance(&self, first: usize) -> f64 {
        self.covariance(first, first) + self.covariance(first + 1, first + 1)
    }

    /// The posterior covariance of a path's θ.
    pub fn source_covariance(&self, path: usize) -> Covariance {
        let first = self.first_of(path) + self.gain_width();
        std::array::from_fn(|i| std::array::from_fn(|k| self.covariance(first + i, first + k)))
    }

    /// Twice the posterior variance of |α|, for a gain of this `value` whose parameters start at `first`.
    pub fn modulus_variance(&self, value: Complex64, first: usize) -> f64 {
        let along = self.root.col(first) * value.re + self.root.col(first + 1) * value.im;
        2.0 * along.squared_norm_l2() / value.norm_sqr().max(f64::MIN_POSITIVE)
    }

    /// |α|² of a path over that variance.
    pub fn significance(&self, path: usize) -> f64 {
        let variance = self.modulus_variance(self.paths[path].gain.value, self.first_of(path));
        self.paths[path].power() / variance.max(f64::MIN_POSITIVE)
    }

    /// Over a band, takes the taps' variances from what the paths now leave.
    pub fn restart_noise(&mut self, data: Evidence) {
        if data.model.tones.len() > 1 {
            self.evaluate(data);
            self.noise.restart(&self.misfit, self.phases);
        }
    }

    /// Takes in the new probes, and climbs for some `steps`. It fails if the numbers break down.
    pub fn improve(&mut self, data: Evidence, steps: usize) -> Option<()> {
        self.evaluate(data);
        let mut weights = Vec::new();
        for _ in 0..steps {
            weights = self.noise.weights(&self.misfit, self.phases);
            self.step(data, &weights)?;
        }
        debug_assert_eq!(weights.len(), self.freedoms.len());
        let volume: f64 = (0..self.root.nrows()).map(|i| self.root[(i, i)].ln()).sum();
        self.log_evidence =
            self.noise.log_likelihood(&self.misfit, self.phases) + self.log_prior(data) + volume;
        if self.log_evidence.is_finite() { Some(()) } else { None }
    }

    /// Turns all gains by the one phase that amplitudes leave open, to agree with the readings'.
    pub fn turn_to(&mut self, record: &Observations) {
        let mut overlap = Complex64::ZERO;
        for (&reading, &signal) in record.readings.iter().zip(&self.misfit.signals) {
            let variance =
                self.noise.on_tone() + self.noise.relative * f64::from(signal.norm_sqr());
            overlap += widen(reading) * widen(signal).conj() / variance;
        }
        for gain in self.gains_mut() {
            gain.value *= Complex64::cis(overlap.arg());
        }
    }

    /// Sets the readings against the present parameters.
    pub fn evaluate(&mut self, data: Evidence) {
        let tones = &data.model.tones;
        let mut signals = vec![Complex32::ZERO; data.record.readings.len()];
        for direct in &self.directs {
            let response = direct.direct_response(tones, data.record);
            add_scaled(&mut signals, narrow(direct.value), &response);
        }
        for path in &mut self.paths {
            path.catch_up(data.model, data.record);
            add_scaled(&mut signals, narrow(path.gain.value), &path.response(tones));
        }
        self.misfit = Misfit::new(signals, data.record, self.phases, &self.noise, tones);
    }

    /// One step of iteratively reweighted least squares: (JᵀWJ + Λ)·Δ = JᵀW·e − Λ·(p − p₀).
    fn step(&mut self, data: Evidence, weights: &[f64]) -> Option<()> {
        self.learn_gain_priors();
        let roots: Vec<f64> = weights.iter().map(|weight| weight.sqrt()).collect();
        let (jacobian, absorbed) = self.jacobian(data, &roots);
        let mut errors = Col::zeros(jacobian.nrows());
        self.whiten(
            &self.misfit.errors,
            &roots,
            errors.as_mut().try_as_col_major_mut()?.as_slice_mut(),
        );
        let mut curvature = jacobian.transpose() * &jacobian;
        let mut slope = jacobian.transpose() * errors;
        self.add_prior(data, &mut curvature, &mut slope);

        let factor = curvature.llt(Side::Lower).ok()?;
        self.root = Mat::zeros(slope.nrows(), slope.nrows());
        invert_lower_triangular(self.root.as_mut(), factor.L(), Par::Seq);
        let change = self.root.transpose() * (&self.root * slope);
        self.descend(data, weights, &change.iter().copied().collect::<Vec<_>>());

        // A value's leverage is the squared norm of its row of J·Rᵀ.
        let whitened = &self.root * jacobian.transpose();
        let dimensions = self.phases.dimensions();
        self.freedoms = vec![dimensions as f64; weights.len()];
        for (row, absorbed) in absorbed.into_iter().enumerate() {
            self.freedoms[row / dimensions] -= absorbed + whitened.col(row).squared_norm_l2();
        }
        let least = (1e-5 * self.power()).max(1e-20);
        self.noise.learn(&self.misfit, weights, &self.freedoms, least);
        Some(())
    }

    /// Writes the real values of some `taps`, each times the root of its weight.
    fn whiten(&self, taps: &[Complex32], roots: &[f64], values: &mut [f64]) {
        let dimensions = self.phases.dimensions();
        for ((tap, root), values) in taps.iter().zip(roots).zip(values.chunks_mut(dimensions)) {
            values[0] = root * f64::from(tap.re);
            if dimensions == 2 {
                values[1] = root * f64::from(tap.im);
            }
        }
    }

    /// √W·J, without what an unknown phase would do as well, and each value's leverage on that phase.
    fn jacobian(&self, data: Evidence, roots: &[f64]) -> (Mat<f64>, Vec<f64>) {
        let tones = &data.model.tones;
        let mut slopes = Vec::new();
        for direct in &self.directs {
            direct.add_slopes(direct.direct_response(tones, data.record), tones, &mut slopes);
        }
        for path in &self.paths {
            path.add_slopes(tones, &mut slopes);
        }
        let rows = self.phases.dimensions() * roots.len();
        let columns = slopes.len();
        let mut jacobian = Mat::zeros(rows, columns + if self.tie.is_some() { 3 } else { 0 });
        for (column, slope) in slopes.iter_mut().enumerate() {
            self.misfit.as_read(slope, &self.noise, tones);
            self.whiten(slope, roots, jacobian.col_as_slice_mut(column));
        }

        let mut turned = vec![0.0; rows];
        if let Some(run) = self.phases.run(tones.len(), roots.len()) {
            let taps: Vec<_> = self.misfit.expected.iter().map(|s| s * Complex32::I).collect();
            self.whiten(&taps, roots, &mut turned);
            for (number, turned) in turned.chunks_mut(2 * run).enumerate() {
                let size: f64 = turned.iter().map(|value| value * value).sum();
                for value in turned.iter_mut() {
                    *value /= (size + 0.1).sqrt();
                }
                for column in 0..columns {
                    let values = &mut jacobian.col_as_slice_mut(column)[2 * run * number..];
                    let share: f64 = values.iter().zip(&*turned).map(|(a, b)| a * b).sum();
                    for (value, turned) in values.iter_mut().zip(&*turned) {
                        *value -= share * turned;
                    }
                }
            }
        }
        (jacobian, turned.iter().map(|value| value * value).collect())
    }

    /// A direct path may be as large as it seems, and a path from a scan as large as the largest. The
    /// map's powers are scaled by the paths that it has tied.
    fn learn_gain_priors(&mut self) {
        let least = 0.1 * self.noise.on_tone() / self.noise.taps.len() as f64;
        let strongest = self.paths.iter().map(FittedPath::power).fold(0.0, f64::max);
        let unit = self.tie.as_ref().map_or(0.0, |tie| tie.unit);
        let directs = self.directs.len();
        for (number, gain) in self.gains_mut().enumerate() {
            gain.prior_variance = match gain.origin {
                GainOrigin::Scan if number < directs => gain.value.norm_sqr() + least,
                GainOrigin::Scan => strongest + least,
                GainOrigin::Map(power) => {
                    (unit * power).max(gain.value.norm_sqr() / 2.0) + 1e-3 * least
                }
                GainOrigin::Forecast => gain.prior_variance,
            };
        }
    }

    fn add_prior(&self, data: Evidence, curvature: &mut Mat<f64>, slope: &mut Col<f64>) {
        for (gain, first) in self.gains().zip(self.gain_starts()) {
            let offset = gain.value - gain.prior_value;
            let offsets = [offset.re, offset.im, gain.delay - gain.prior_delay];
            let precisions =
                [2.0 / gain.prior_variance, 2.0 / gain.prior_variance, 1.0 / DELAY_VARIANCE];
            for part in 0..self.gain_width() {
                curvature[(first + part, first + part)] += precisions[part];
                slope[first + part] -= precisions[part] * offsets[part];
            }
        }
        let place = self.first_of(self.paths.len());
        for (number, path) in self.paths.iter().enumerate() {
            // The anchored offset θ − θ(T·p) has the derivative 1 by θ, and −G by the place p.
            let first = self.first_of(number) + self.gain_width();
            let mut levers: Vec<(usize, [f64; 3])> = Vec::new();
            for axis in 0..3 {
                levers.push((first + axis, std::array::from_fn(|i| f64::from(i == axis))));
            }
            if let (Some(tie), Some(image)) = (&self.tie, path.image) {
                for (axis, slopes) in tie.slopes(data.model, image).into_iter().enumerate() {
                    levers.push((place + axis, slopes.map(|slope| -slope)));
                }
            }
            let offset = path.anchor.displacement(self.anchored(data, path));
            add_gaussian(&path.anchor.precision, offset, &levers, curvature, slope);
        }
        if let Some(tie) = &self.tie {
            let levers =
                [0, 1, 2].map(|axis| (place + axis, std::array::from_fn(|i| f64::from(i == axis))));
            let offset = tie.anchor.displacement(tie.place.into());
            add_gaussian(&tie.anchor.precision, offset, &levers, curvature, slope);
        }
    }

    /// What a path's anchor holds: θ, or its offset from its image.
    fn anchored(&self, data: Evidence, path: &FittedPath) -> [f64; 3] {
        match (&self.tie, path.image) {
            (Some(tie), Some(image)) => path.source.offset_from(&tie.source(data.model, image)),
            _ => path.source.coordinates,
        }
    }

    /// (p − p₀)ᵀΛ(p − p₀).
    fn prior_cost(&self, data: Evidence) -> f64 {
        let mut cost: f64 = self.gains().map(PathGain::prior_cost).sum();
        for path in &self.paths {
            cost += path.anchor.cost(self.anchored(data, path));
        }
        cost + self.tie.as_ref().map_or(0.0, |tie| tie.anchor.cost(tie.place.into()))
    }

    /// Without the factors 2π, which cancel against the posterior's volume.
    fn log_prior(&self, data: Evidence) -> f64 {
        let mut sum = -0.5 * self.prior_cost(data);
        for gain in self.gains() {
            sum -= (gain.prior_variance / 2.0).ln();
            if self.gain_width() > 2 {
                sum -= 0.5 * DELAY_VARIANCE.ln();
            }
        }
        sum += self.paths.iter().map(|path| path.anchor.log_density).sum::<f64>();
        sum + self.tie.as_ref().map_or(0.0, |tie| tie.anchor.log_density)
    }

    /// Moves by as much of a `change` as lowers the weighted squares.
    fn descend(&mut self, data: Evidence, weights: &[f64], change: &[f64]) {
        const HALVINGS: usize = 4;
        let cost = |fit: &Self| {
            let pairs = fit.misfit.errors.iter().zip(weights);
            let squares: f64 =
                pairs.map(|(error, weight)| weight * f64::from(error.norm_sqr())).sum();
            squares + fit.prior_cost(data)
        };
        let before = cost(self);
        let mut phase = LONGEST_STEP;
        for (number, path) in self.paths.iter().enumerate() {
            let first = self.first_of(number) + self.gain_width();
            phase = phase.max(path.squared_phase(&change[first..first + 3]).sqrt());
        }
        if self.gain_width() > 2 {
            // A tap of delay is 2π/√12 of rms phase over the band.
            for first in self.gain_starts() {
                phase = phase.max(1.8 * change[first + 2].abs());
            }
        }
        let mut length = LONGEST_STEP / phase;
        self.advance(data, change, length);
        for _ in 0..HALVINGS {
            if cost(self) <= before {
                return;
            }
            length /= 2.0;
            self.advance(data, change, -length);
        }
    }

    fn advance(&mut self, data: Evidence, change: &[f64], length: f64) {
        let width = self.gain_width();
        let starts = self.gain_starts();
        for (gain, &first) in self.gains_mut().zip(&starts) {
            gain.value += Complex64::new(change[first], change[first + 1]) * length;
            if width > 2 {
                gain.delay += change[first + 2] * length;
            }
        }
        for (path, first) in self.paths.iter_mut().zip(&starts[self.directs.len()..]) {
            for axis in 0..3 {
                path.source.coordinates[axis] += change[first + width + axis] * length;
            }
        }
        if let Some(tie) = &mut self.tie {
            let step = std::array::from_fn(|axis| change[change.len() - 3 + axis] * length);
            tie.advance(data.model, step, &mut self.paths);
        }
        self.evaluate(data);
    }
}

/// Adds a Gaussian prior on three values, which are off by `offset`. Each of the `levers` is a parameter
/// with those values' derivatives by it.
fn add_gaussian(
    precision: &Covariance,
    offset: [f64; 3],
    levers: &[(usize, [f64; 3])],
    curvature: &mut Mat<f64>,
    slope: &mut Col<f64>,
) {
    for &(row, lever) in levers {
        let pull = product(precision, lever);
        slope[row] -= scalar_product(pull, offset);
        for &(column, other) in levers {
            curvature[(row, column)] += scalar_product(pull, other);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use xlris_base::dot;
    use xlris_base::random::{Part, Purpose, Streams, complex_normals};
    use xlris_codebook::{Alphabet, Beam};
    use xlris_geometry::{Band, Grid, Layout, Point, Span, Surface};
    use xlris_link::{Geometric, ReadingKind, Readings};

    use super::*;
    use crate::hypotheses::Hypotheses;
    use crate::paths::{Anchor, SentProbe};
    use crate::source::Source;

    /// Two paths and a direct one, under 12 random probes of 12 × 8 elements on so many `tones`.
    fn two_paths(tones: usize, phases: Phases) -> (PathModel, Observations, PathFit) {
        let surface = Surface::new(12, 8, 28.0, 0.5).unwrap();
        let grid = Grid::cartesian(Span::at(0.0), Span::at(1.0), Span::at(0.0), 0.1).unwrap();
        let band = if tones > 1 { Band::new(28.0, 3.0, tones) } else { Band::narrow(28.0) };
        let layout =
            Layout::radiating(Surface::of(surface.array().clone(), band.unwrap()), grid).unwrap();
        let site = Geometric::new(layout, Alphabet::continuous(), ReadingKind::Complex);
        let model = PathModel::new(Arc::new(Hypotheses::new(&site)));

        let mut rng = Streams::new(1, Purpose::Test).stream(Part::Noise, 0, 0);
        let mut record = Observations::default();
        for _ in 0..12 {
            let probe = SentProbe::new(&model, Beam::phase_of(complex_normals(&mut rng, 96)), true);
            record.add(
                &model,
                &[probe],
                &[Readings::Complex(complex_normals(&mut rng, tones))],
                false,
            );
        }
        let gain = |re, im, delay| PathGain::new(Complex64::new(re, im), delay, GainOrigin::Scan);
        let mut fit =
            PathFit::new(gain(0.7, -0.4, 0.3), NoiseModel::new(&model.tones, 0.5, 0.0), phases);
        for (point, gain) in
            [([4.0, 9.0, -2.0], gain(0.3, 0.1, 0.0)), ([-7.0, 12.0, 5.0], gain(-0.1, 0.2, 1.6))]
        {
            let source = Source::at(Point::from(point));
            let covariance = [[0.02, 0.004, 0.001], [0.004, 0.03, -0.002], [0.001, -0.002, 0.01]];
            let anchor = Anchor::new(source.coordinates.map(|own| own + 0.01), &covariance, 1.0);
            fit.paths.push(FittedPath::new(model.aperture(), source, 96, anchor, gain));
        }
        fit.evaluate(Evidence { model: &model, record: &record });
        (model, record, fit)
    }

    /// The fit a `step` ahead along one parameter, and as far behind.
    fn about(fit: &PathFit, data: Evidence, parameter: usize, step: f64) -> [PathFit; 2] {
        let change: Vec<f64> =
            (0..fit.first_of(2)).map(|own| f64::from(own == parameter)).collect();
        [step, -step].map(|length| {
            let mut moved = fit.clone();
            moved.advance(data, &change, length);
            moved
        })
    }

    #[test]
    fn the_jacobian_and_the_priors_slope_are_finite_differences() {
        const STEP: f64 = 3e-4;
        for (tones, phases) in
            [(1, Phases::Stable), (1, Phases::Absent), (8, Phases::Stable), (8, Phases::Absent)]
        {
            let (model, record, mut fit) = two_paths(tones, phases);
            let data = Evidence { model: &model, record: &record };
            let count = fit.first_of(2);
            fit.advance(data, &(0..count).map(|own| (own as f64).sin()).collect::<Vec<_>>(), 0.01);
            let roots = vec![1.0; record.readings.len()];
            let (jacobian, _) = fit.jacobian(data, &roots);
            let mut prior_slope = Col::zeros(count);
            fit.add_prior(data, &mut Mat::zeros(count, count), &mut prior_slope);

            for parameter in 0..count {
                let [ahead, behind] = about(&fit, data, parameter, STEP);
                let of_prior = (ahead.prior_cost(data) - behind.prior_cost(data)) / (2.0 * STEP);
                assert!((prior_slope[parameter] + of_prior / 2.0).abs() < 1e-6, "{parameter}");
                let pairs = behind.misfit.errors.iter().zip(&ahead.misfit.errors);
                let slopes: Vec<Complex32> =
                    pairs.map(|(a, b)| (a - b) / (2.0 * STEP as f32)).collect();
                let mut values = vec![0.0; jacobian.nrows()];
                fit.whiten(&slopes, &roots, &mut values);
                let error = (Col::from_iter(values) - jacobian.col(parameter)).norm_l2();
                assert!(
                    error < 0.01 * jacobian.col(parameter).norm_l2(),
                    "{tones} {phases:?} {parameter}: {error}"
                );
            }
        }
    }

    #[test]
    fn the_slopes_by_a_sources_place_are_those_of_the_exact_spherical_wave() {
        let (model, record, fit) = two_paths(1, Phases::Stable);
        let data = Evidence { model: &model, record: &record };
        let (jacobian, _) = fit.jacobian(data, &[1.0; 12]);
        for axis in 0..3 {
            let parameter = fit.first_of(0) + fit.gain_width() + axis;
            let step = 0.01 / fit.paths[0].basis.scales[axis];
            let moved = about(&fit, data, parameter, step);
            let mut errors = 0.0;
            for (reading, probe) in record.probes.iter().enumerate() {
                let [ahead, behind] = moved.each_ref().map(|fit| {
                    let wave = model.aperture().elements.response(&fit.paths[0].source, 96);
                    fit.paths[0].centred_gain() * widen(dot(&wave, &probe.excitation))
                });
                let [re, im] = [0, 1].map(|part| jacobian[(2 * reading + part, parameter)]);
                errors += (Complex64::new(re, im) - (ahead - behind) / (2.0 * step)).norm_sqr();
            }
            let share = (errors / jacobian.col(parameter).squared_norm_l2()).sqrt();
            assert!(share < 0.005, "axis {axis}: {share}");
        }
    }
}
