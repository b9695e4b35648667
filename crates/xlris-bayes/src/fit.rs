//! The joint posterior of the paths that have been found, as a Gaussian about its mode.
//!
//! The signal is s = d + Σ paths, and a reading is s or |s| plus an error of variance v = σ² + μ·|s|².
//! The errors follow Student's t, so that a glitch, or a path that has not been found, bends no other.
//! Gauss–Newton steps find the mode, and each is followed by new estimates of σ² and μ.

use std::f64::consts::{PI, TAU};

use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Col, Mat, Par, Side};
use num_complex::{Complex32, Complex64};
use xlris_base::{median, widen};

use crate::evidence::ln_gamma;
use crate::path::{FittedPath, GAIN, PARAMETERS, PLACE, ROUGHNESS, VECTORS};
use crate::record::Observations;
use crate::source::{Covariance, product, scalar_product};
use crate::tuning::TUNING;

/// The parameters are d, and then each path's.
pub(crate) const DIRECT: usize = 2;
/// No step moves a source by more rms phase than this, in radians: the basis holds no further.
const LONGEST_STEP: f64 = 0.6;
/// μ starts at that of a meter which reads whole decibels, and stays within these.
const FIRST_RELATIVE_ERROR: f64 = 1e-3;
const RELATIVE_ERRORS: [f64; 2] = [1e-5, 0.1];

/// What a fit makes of one reading.
pub(crate) struct FittedReading {
    /// s.
    pub predicted: Complex32,
    /// One less its leverage.
    pub free: f32,
    /// σ²/v.
    pub weight: f32,
}

#[derive(Clone)]
pub(crate) struct PathFit {
    pub paths: Vec<FittedPath>,
    pub direct: Complex64,
    /// Whether a reading's phase means anything.
    pub is_coherent: bool,
    /// σ², and the estimate that the fit started from.
    noise: f64,
    first_noise: f64,
    /// μ.
    relative_error: f64,
    signals: Vec<Complex64>,
    leverages: Vec<f64>,
    /// R, where the parameters' covariance is RᵀR.
    pub root: Mat<f64>,
    /// ln p(readings), by Laplace's method.
    pub log_evidence: f64,
}

/// The prior variances of d and of each α.
#[derive(Clone, Copy)]
struct PriorVariances {
    direct: f64,
    gain: f64,
}

impl PathFit {
    /// Without paths so far.
    pub fn new(direct: Complex64, noise: f64, is_coherent: bool) -> Self {
        Self {
            paths: Vec::new(),
            direct,
            is_coherent,
            noise,
            first_noise: noise,
            relative_error: FIRST_RELATIVE_ERROR,
            signals: Vec::new(),
            leverages: Vec::new(),
            root: Mat::new(),
            log_evidence: f64::NEG_INFINITY,
        }
    }

    /// ln p(readings) as a constant and noise, with or without a stable phase.
    pub fn of_noise(record: &Observations) -> f64 {
        const STEPS: usize = 12;
        let typical = f64::from(median(record.readings.iter().map(|reading| reading.norm())));
        let mut best = f64::MIN;
        for is_coherent in [false, record.has_phase] {
            let mut fit = Self::new(typical.into(), (typical * typical).max(1e-14), is_coherent);
            if fit.improve(record, STEPS).is_some() {
                best = best.max(fit.log_evidence);
            }
        }
        best
    }

    /// σ².
    pub fn noise(&self) -> f64 {
        self.noise
    }

    /// Σ|α|².
    pub fn power(&self) -> f64 {
        self.paths.iter().map(|path| path.gain().norm_sqr()).sum()
    }

    /// The readings that it has taken in.
    pub fn readings(&self) -> usize {
        self.signals.len()
    }

    /// The mean squared error of the readings in which σ² outweighs μ·|s|², and as how many complex
    /// values they count. Unlike σ² it takes large errors at nearly their size.
    pub fn residual(&self, record: &Observations) -> (f64, f64) {
        let mut squares = self.noise;
        let mut freedom = 1.0;
        for (number, &signal) in self.signals.iter().enumerate() {
            let share = self.noise / self.variance(signal);
            let square = share * self.error(record.readings[number], signal).norm_sqr();
            squares += share * square.min(f64::from(TUNING.glitch) * self.noise);
            freedom += share * (1.0 - self.leverages[number]) * self.dimensions() as f64 / 2.0;
        }
        (squares / freedom, freedom)
    }

    /// s under a new excitation.
    pub fn signal(&self, excitation: &[Complex32]) -> Complex32 {
        let mut signal = self.direct;
        for path in &self.paths {
            signal += path.gain() * combine(&path.shape(), &path.basis.responses(excitation));
        }
        Complex32::new(signal.re as f32, signal.im as f32)
    }

    /// A new reading's squared error over its variance.
    pub fn squared_deviation(&self, excitation: &[Complex32], reading: Complex32) -> f64 {
        let signal = widen(self.signal(excitation));
        self.error(reading, signal).norm_sqr() / self.variance(signal)
    }

    pub fn account(&self, reading: usize) -> FittedReading {
        const LEAST_FREE: f64 = 0.01;
        let signal = self.signals[reading];
        FittedReading {
            predicted: Complex32::new(signal.re as f32, signal.im as f32),
            free: (1.0 - self.leverages[reading]).max(LEAST_FREE) as f32,
            weight: (self.noise / self.variance(signal)) as f32,
        }
    }

    /// The posterior covariance of two parameters of a path.
    fn covariance(&self, path: usize, first: usize, second: usize) -> f64 {
        let start = DIRECT + path * PARAMETERS;
        self.root.col(start + first).transpose() * self.root.col(start + second)
    }

    /// The posterior covariance of a path's θ.
    pub fn place_covariance(&self, path: usize) -> Covariance {
        std::array::from_fn(|i| {
            std::array::from_fn(|k| self.covariance(path, PLACE + i, PLACE + k))
        })
    }

    /// |α|² over twice the posterior variance of |α|.
    pub fn significance(&self, path: usize) -> f64 {
        let Complex64 { re, im } = self.paths[path].gain();
        let along = re * re * self.covariance(path, GAIN, GAIN)
            + 2.0 * re * im * self.covariance(path, GAIN, GAIN + 1)
            + im * im * self.covariance(path, GAIN + 1, GAIN + 1);
        (re * re + im * im).powi(2) / (2.0 * along).max(f64::MIN_POSITIVE)
    }

    /// Takes in the new probes, and climbs for some `steps`. It fails if the numbers break down.
    pub fn improve(&mut self, record: &Observations, steps: usize) -> Option<()> {
        for path in &mut self.paths {
            path.catch_up(record);
        }
        self.signals = self.signals(record.len());
        for _ in 0..steps {
            self.step(record)?;
        }
        if self.log_evidence.is_finite() { Some(()) } else { None }
    }

    /// Turns all signals by the one phase that amplitudes leave open, to agree with the readings'.
    pub fn turn_to(&mut self, record: &Observations) {
        let mut overlap = Complex64::ZERO;
        for (&reading, &signal) in record.readings.iter().zip(&self.signals) {
            overlap += widen(reading) * signal.conj() / self.variance(signal);
        }
        let turn = Complex64::cis(overlap.arg());
        self.direct *= turn;
        for path in &mut self.paths {
            path.set_gain(path.gain() * turn);
        }
    }

    /// The real values in one reading.
    fn dimensions(&self) -> usize {
        if self.is_coherent { 2 } else { 1 }
    }

    fn variance(&self, signal: Complex64) -> f64 {
        self.noise + self.relative_error * signal.norm_sqr()
    }

    fn signals(&self, count: usize) -> Vec<Complex64> {
        let mut signals = vec![self.direct; count];
        for path in &self.paths {
            let shape = path.shape();
            for (signal, responses) in signals.iter_mut().zip(&path.responses) {
                *signal += path.gain() * combine(&shape, responses);
            }
        }
        signals
    }

    /// The mean amplitude of a signal in noise is about √(|s|² + σ²/2).
    fn amplitude(&self, signal: Complex64) -> f64 {
        (signal.norm_sqr() + self.noise / 2.0).sqrt()
    }

    fn error(&self, reading: Complex32, signal: Complex64) -> Complex64 {
        if self.is_coherent {
            widen(reading) - signal
        } else {
            (widen(reading).norm_sqr().sqrt() - self.amplitude(signal)).into()
        }
    }

    /// One step of iteratively reweighted least squares: (JᵀWJ + Λ)·Δ = JᵀW·e − Λ·(p − p₀).
    fn step(&mut self, record: &Observations) -> Option<()> {
        let freedom = TUNING.tails;
        let dimensions = self.dimensions();
        let mut weights = Vec::with_capacity(record.len());
        let mut errors = Col::zeros(dimensions * record.len());
        for (number, (&reading, &signal)) in record.readings.iter().zip(&self.signals).enumerate() {
            let error = self.error(reading, signal);
            let precision = 2.0 / self.variance(signal);
            let trust = (freedom + dimensions as f64) / (freedom + precision * error.norm_sqr());
            weights.push(precision * trust);
            for (part, value) in [error.re, error.im].into_iter().take(dimensions).enumerate() {
                errors[dimensions * number + part] = value * weights[number].sqrt();
            }
        }
        let jacobian = self.jacobian(&weights);
        let sizes = self.sizes();
        let mut curvature = &jacobian * jacobian.transpose();
        let mut slope = &jacobian * errors;
        self.add_prior(sizes, &mut curvature, &mut slope);

        let factor = curvature.llt(Side::Lower).ok()?;
        self.root = Mat::zeros(slope.nrows(), slope.nrows());
        invert_lower_triangular(self.root.as_mut(), factor.L(), Par::Seq);
        let change = self.root.transpose() * (&self.root * slope);
        self.descend(record, &weights, sizes, &change);

        let whitened = &self.root * jacobian;
        let leverage = |reading: usize| {
            whitened.subcols(dimensions * reading, dimensions).squared_norm_l2() / dimensions as f64
        };
        self.leverages = (0..record.len()).map(leverage).collect();
        self.learn_variances(record, &weights);
        let volume: f64 = (0..self.root.nrows()).map(|i| self.root[(i, i)].ln()).sum();
        self.log_evidence = self.log_likelihood(record) + self.log_prior(sizes) + volume;
        Some(())
    }

    /// (√W·J)ᵀ: a column for each real value of each reading.
    fn jacobian(&self, weights: &[f64]) -> Mat<f64> {
        let dimensions = self.dimensions();
        let mut jacobian = Mat::zeros(self.parameters(), dimensions * weights.len());
        let shapes: Vec<_> = self.paths.iter().map(FittedPath::shape).collect();
        let mut slopes = Vec::with_capacity(self.parameters());
        for (number, (&weight, &signal)) in weights.iter().zip(&self.signals).enumerate() {
            let responses = self.paths.iter().map(|path| &path.responses[number]);
            self.slopes(signal, weight, shapes.iter().zip(responses), &mut slopes);
            for part in 0..dimensions {
                let column = jacobian.col_as_slice_mut(dimensions * number + part);
                for (entry, slope) in column.iter_mut().zip(&slopes) {
                    *entry = if part == 0 { slope.re } else { slope.im };
                }
            }
        }
        jacobian
    }

    fn parameters(&self) -> usize {
        DIRECT + PARAMETERS * self.paths.len()
    }

    /// √`weight` times one reading's derivative by each parameter, from each path's shape and responses.
    fn slopes<'a>(
        &self,
        signal: Complex64,
        weight: f64,
        paths: impl Iterator<Item = (&'a [Complex64; VECTORS], &'a [Complex64; VECTORS])>,
        slopes: &mut Vec<Complex64>,
    ) {
        let mut factor = Complex64::from(weight.sqrt());
        if !self.is_coherent {
            factor *= signal.conj() / self.amplitude(signal);
        }
        slopes.clear();
        slopes.extend([factor, factor * Complex64::I]);
        for (path, (shape, responses)) in self.paths.iter().zip(paths) {
            let by_gain = factor * combine(shape, responses);
            slopes.extend([by_gain, by_gain * Complex64::I]);
            let scaled = factor * path.gain();
            for parameter in PLACE..PARAMETERS {
                let (vector, lever) = path.lever(parameter);
                slopes.push(scaled * lever * responses[vector]);
            }
        }
    }

    /// How far each independent error of the posterior, a row of R, moves each real value of the
    /// reading under a new excitation, in units of that value's noise.
    pub fn sensitivities(&self, excitation: &[Complex32]) -> Vec<Col<f64>> {
        let shapes: Vec<_> = self.paths.iter().map(FittedPath::shape).collect();
        let responses: Vec<_> =
            self.paths.iter().map(|path| path.basis.responses(excitation)).collect();
        let mut signal = self.direct;
        for ((path, shape), responses) in self.paths.iter().zip(&shapes).zip(&responses) {
            signal += path.gain() * combine(shape, responses);
        }
        let mut slopes = Vec::with_capacity(self.parameters());
        self.slopes(
            signal,
            2.0 / self.variance(signal),
            shapes.iter().zip(&responses),
            &mut slopes,
        );
        let part = |part: usize| {
            &self.root * Col::from_fn(slopes.len(), |i| [slopes[i].re, slopes[i].im][part])
        };
        (0..self.dimensions()).map(part).collect()
    }

    /// |d|, less what its uncertainty alone would give.
    pub fn sure_direct(&self) -> f64 {
        const MARGIN: f64 = 3.0;
        let along = self.root.col(0) * self.direct.re + self.root.col(1) * self.direct.im;
        let variance =
            2.0 * along.squared_norm_l2() / self.direct.norm_sqr().max(f64::MIN_POSITIVE);
        (self.direct.norm_sqr() - MARGIN * variance).max(0.0).sqrt()
    }

    /// d may be as large as it seems, and any α as large as the largest.
    fn sizes(&self) -> PriorVariances {
        let strongest = self.paths.iter().map(|path| path.gain().norm_sqr()).fold(0.0, f64::max);
        PriorVariances {
            direct: self.direct.norm_sqr() + 0.1 * self.noise,
            gain: strongest + 0.1 * self.noise,
        }
    }

    fn add_prior(&self, sizes: PriorVariances, curvature: &mut Mat<f64>, slope: &mut Col<f64>) {
        let mut pull = |parameter: usize, value: f64, variance: f64| {
            curvature[(parameter, parameter)] += variance.recip();
            slope[parameter] -= value / variance;
        };
        pull(0, self.direct.re, sizes.direct / 2.0);
        pull(1, self.direct.im, sizes.direct / 2.0);
        for (number, path) in self.paths.iter().enumerate() {
            for (parameter, &value) in path.parameters.iter().enumerate() {
                let position = DIRECT + number * PARAMETERS + parameter;
                if parameter < PLACE {
                    pull(position, value, sizes.gain / 2.0);
                } else if parameter >= ROUGHNESS {
                    pull(position, value, path.roughness);
                }
            }
        }
        for (number, path) in self.paths.iter().enumerate() {
            let first = DIRECT + number * PARAMETERS + PLACE;
            let pulls = product(&path.anchor.precision, displacement(path));
            for (i, row) in path.anchor.precision.iter().enumerate() {
                slope[first + i] -= pulls[i];
                for (k, precision) in row.iter().enumerate() {
                    curvature[(first + i, first + k)] += precision;
                }
            }
        }
    }

    /// (p − p₀)ᵀΛ(p − p₀).
    fn prior_cost(&self, sizes: PriorVariances) -> f64 {
        let mut cost = 2.0 * self.direct.norm_sqr() / sizes.direct;
        for path in &self.paths {
            let displacement = displacement(path);
            cost += 2.0 * path.gain().norm_sqr() / sizes.gain;
            cost += scalar_product(displacement, product(&path.anchor.precision, displacement));
            cost +=
                path.parameters[ROUGHNESS..].iter().map(|p| p * p).sum::<f64>() / path.roughness;
        }
        cost
    }

    /// Moves by as much of a `change` as lowers the weighted squares.
    fn descend(
        &mut self,
        record: &Observations,
        weights: &[f64],
        sizes: PriorVariances,
        change: &Col<f64>,
    ) {
        const HALVINGS: usize = 4;
        let cost = |fit: &Self| {
            let pairs = record.readings.iter().zip(&fit.signals).zip(weights);
            let squares = pairs.map(|((&y, &s), weight)| weight * fit.error(y, s).norm_sqr());
            squares.sum::<f64>() + fit.prior_cost(sizes)
        };
        let before = cost(self);
        let mut length = 1.0f64;
        for (number, path) in self.paths.iter().enumerate() {
            let first = DIRECT + number * PARAMETERS + PLACE;
            let phases = std::array::from_fn(|i| change[first + i] * path.basis.scales[i]);
            length = length.min(LONGEST_STEP / scalar_product(phases, phases).sqrt());
        }
        self.advance(change, length);
        for _ in 0..HALVINGS {
            if cost(self) <= before {
                return;
            }
            length /= 2.0;
            self.advance(change, -length);
        }
    }

    fn advance(&mut self, change: &Col<f64>, length: f64) {
        self.direct += Complex64::new(change[0], change[1]) * length;
        let parameters = self.paths.iter_mut().flat_map(|path| &mut path.parameters);
        for (parameter, change) in parameters.zip(change.iter().skip(DIRECT)) {
            *parameter += change * length;
        }
        self.signals = self.signals(self.signals.len());
    }

    /// Scales σ², μ and each roughness by the ratio of the squares that they account for to the
    /// freedom that is left for those, as in MacKay's evidence framework. Each has a weak prior.
    fn learn_variances(&mut self, record: &Observations, weights: &[f64]) {
        const PRIOR_FREEDOM: f64 = 1.0;
        let mut squares =
            [self.first_noise / self.noise, FIRST_RELATIVE_ERROR / self.relative_error]
                .map(|ratio| PRIOR_FREEDOM * ratio.min(3.0));
        let mut freedoms = [PRIOR_FREEDOM; 2];
        for (number, &signal) in self.signals.iter().enumerate() {
            let square = weights[number] * self.error(record.readings[number], signal).norm_sqr();
            let freedom = self.dimensions() as f64 * (1.0 - self.leverages[number]);
            let noise_share = self.noise / self.variance(signal);
            for (part, share) in [noise_share, 1.0 - noise_share].into_iter().enumerate() {
                squares[part] += share * square;
                freedoms[part] += share * freedom;
            }
        }
        self.noise = (self.noise * squares[0] / freedoms[0]).max(1e-5 * self.power());
        self.relative_error = (self.relative_error * squares[1] / freedoms[1])
            .clamp(RELATIVE_ERRORS[0], RELATIVE_ERRORS[1]);

        for number in 0..self.paths.len() {
            let path = &self.paths[number];
            let mut freedom = 2.0 * PRIOR_FREEDOM;
            let mut squares = freedom * TUNING.roughness;
            for parameter in ROUGHNESS..PARAMETERS {
                squares += path.parameters[parameter].powi(2);
                freedom +=
                    (1.0 - self.covariance(number, parameter, parameter) / path.roughness).max(0.0);
            }
            self.paths[number].roughness = (squares / freedom).min(0.1);
        }
    }

    /// The density of the readings as complex values. Where only |y| counts, its phase is uniform.
    fn log_likelihood(&self, record: &Observations) -> f64 {
        let freedom = TUNING.tails;
        let half = self.dimensions() as f64 / 2.0;
        let exponent = freedom / 2.0 + half;
        let constant = f64::from(ln_gamma(exponent as f32) - ln_gamma(freedom as f32 / 2.0));
        let mut sum = 0.0;
        for (&reading, &signal) in record.readings.iter().zip(&self.signals) {
            let scale = freedom * self.variance(signal) / 2.0;
            let square = self.error(reading, signal).norm_sqr();
            sum += constant - half * (PI * scale).ln() - exponent * (square / scale).ln_1p();
            if !self.is_coherent {
                sum -= (TAU * widen(reading).norm_sqr().max(1e-14).sqrt()).ln();
            }
        }
        sum
    }

    /// Without the factors 2π, which cancel against the posterior's volume.
    fn log_prior(&self, sizes: PriorVariances) -> f64 {
        let mut sum = -0.5 * self.prior_cost(sizes) - (sizes.direct / 2.0).ln();
        for path in &self.paths {
            sum += path.anchor.log_probability + 0.5 * path.anchor.log_determinant;
            sum -= (sizes.gain / 2.0).ln();
            sum -= 0.5 * (PARAMETERS - ROUGHNESS) as f64 * path.roughness.ln();
        }
        sum
    }
}

/// θ less its prior mean.
fn displacement(path: &FittedPath) -> [f64; 3] {
    std::array::from_fn(|axis| path.parameters[PLACE + axis] - path.anchor.mean[axis])
}

fn combine(shape: &[Complex64; VECTORS], responses: &[Complex64; VECTORS]) -> Complex64 {
    shape.iter().zip(responses).map(|(shape, response)| shape * response).sum()
}

#[cfg(test)]
mod tests {
    use xlris_base::dot;
    use xlris_base::random::{Part, Purpose, Streams, complex_normals};
    use xlris_codebook::Alphabet;
    use xlris_geometry::{Grid, Layout, Point, Span, Surface};
    use xlris_link::{Geometric, ReadingKind};

    use super::*;
    use crate::aperture::Aperture;
    use crate::path::{Anchor, Basis};
    use crate::record::SentProbe;
    use crate::source::Source;

    const READINGS: usize = 12;

    /// Two paths and a direct one, under random probes of 12 × 8 elements.
    fn two_paths(is_coherent: bool) -> (Aperture, Observations, PathFit) {
        let surface = Surface::new(12, 8, 28.0, 0.5).unwrap();
        let grid = Grid::cartesian(Span::at(0.0), Span::at(1.0), Span::at(0.0), 0.1).unwrap();
        let layout = Layout::radiating(surface, grid).unwrap();
        let site = Geometric::new(layout, Alphabet::continuous(), ReadingKind::Complex);
        let aperture = Aperture::new(&site, f64::INFINITY);

        let mut rng = Streams::new(1, Purpose::Test).stream(Part::Noise, 0, 0);
        let mut record = Observations::default();
        record.readings = complex_normals(&mut rng, READINGS);
        for _ in 0..READINGS {
            let excitation = complex_normals(&mut rng, aperture.len()).into();
            record.probes.push(SentProbe { excitation, row: None });
        }
        let mut fit = PathFit::new(Complex64::new(0.7, -0.4), 0.5, is_coherent);
        for (point, gain) in [([4.0, 9.0, -2.0], [0.3, 0.1]), ([-7.0, 12.0, 5.0], [-0.1, 0.2])] {
            let source = Source::at(Point::from(point));
            let anchor = Anchor {
                mean: source.coordinates.map(|coordinate| coordinate + 0.01),
                precision: [[90.0, 10.0, 5.0], [10.0, 80.0, -20.0], [5.0, -20.0, 70.0]],
                log_determinant: 0.0,
                log_probability: 0.0,
                region_share: 1.0,
            };
            let basis = Basis::new(&aperture, source, aperture.len());
            let mut path = FittedPath::new(basis, anchor, Complex64::new(gain[0], gain[1]), 0.02);
            path.catch_up(&record);
            fit.paths.push(path);
        }
        fit.signals = fit.signals(READINGS);
        (aperture, record, fit)
    }

    /// The central difference of `value` along one parameter.
    fn difference(
        fit: &PathFit,
        parameter: usize,
        step: f64,
        value: impl Fn(&PathFit) -> Complex64,
    ) -> Complex64 {
        let [ahead, behind] = [step, -step].map(|length| {
            let mut moved = fit.clone();
            moved.advance(
                &Col::from_fn(fit.parameters(), |row| f64::from(row == parameter)),
                length,
            );
            value(&moved)
        });
        (ahead - behind) / (2.0 * step)
    }

    #[test]
    fn the_jacobian_and_the_priors_slope_are_finite_differences() {
        for is_coherent in [true, false] {
            let (_, record, mut fit) = two_paths(is_coherent);
            // Away from the basis's own source, and with some roughness.
            fit.advance(&Col::from_fn(fit.parameters(), |row| (row as f64).sin()), 0.01);
            let jacobian = fit.jacobian(&[1.0; READINGS]);
            let sizes = fit.sizes();
            let mut prior_slope = Col::zeros(fit.parameters());
            fit.add_prior(
                sizes,
                &mut Mat::zeros(fit.parameters(), fit.parameters()),
                &mut prior_slope,
            );

            for parameter in 0..fit.parameters() {
                let of_prior =
                    difference(&fit, parameter, 1e-6, |fit| fit.prior_cost(sizes).into());
                assert!((prior_slope[parameter] + of_prior.re / 2.0).abs() < 1e-5, "{parameter}");
                for reading in 0..READINGS {
                    let error =
                        |fit: &PathFit| fit.error(record.readings[reading], fit.signals[reading]);
                    let slope = -difference(&fit, parameter, 1e-6, error);
                    for (part, slope) in [slope.re, slope.im][..fit.dimensions()].iter().enumerate()
                    {
                        let own = jacobian[(parameter, fit.dimensions() * reading + part)];
                        assert!((own - slope).abs() < 1e-5, "{parameter}: {own} for {slope}");
                    }
                }
            }
        }
    }

    #[test]
    fn the_slopes_by_a_sources_place_are_those_of_the_exact_spherical_wave() {
        let (aperture, record, fit) = two_paths(true);
        let jacobian = fit.jacobian(&[1.0; READINGS]);
        for axis in 0..3 {
            let parameter = DIRECT + PLACE + axis;
            let step = 0.01 / fit.paths[0].basis.scales[axis];
            let mut errors = 0.0;
            for (reading, probe) in record.probes.iter().enumerate() {
                let exact = |fit: &PathFit| {
                    let wave = aperture.elements.response(&fit.paths[0].source(), aperture.len());
                    fit.paths[0].centred_gain() * widen(dot(&wave, &probe.excitation))
                };
                let [re, im] = [0, 1].map(|part| jacobian[(parameter, 2 * reading + part)]);
                errors +=
                    (Complex64::new(re, im) - difference(&fit, parameter, step, exact)).norm_sqr();
            }
            let share = (errors / jacobian.row(parameter).squared_norm_l2()).sqrt();
            assert!(share < 0.005, "axis {axis}: {share}");
        }
    }
}
