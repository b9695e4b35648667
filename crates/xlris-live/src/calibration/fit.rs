//! The channel at one place, and how far to trust it.

use num_complex::{Complex32, Complex64};
use xlris_base::{Matrix, dot, median, narrow, power, widen};
use xlris_geometry::Point;
use xlris_schemes::{ReadingKind, Readings};

use super::result::PlaceReport;
use super::solver::Equations;

/// One reading in this many is kept out of the fit, to test it.
const TEST_STRIDE: usize = 8;
/// The test forgives this share of its readings, so that a glitch among them does not fail it.
const FORGIVEN_SHARE: f64 = 0.01;
/// A random beam reads this many times the median power once in 10⁹.
const GLITCH_RATIO: f32 = 30.0;
/// Above this |E Γ̃²| / E |Γ̃|², the states lie on a line, as any two do.
const COLLINEAR: f32 = 0.9;
/// Complex readings that are predicted worse than this may have a phase that drifts.
const SURELY_COHERENT: f64 = 0.9;

/// What one place's readings say.
pub(super) struct PlaceFit {
    /// h = g ⊙ c, up to one complex factor.
    pub channel: Vec<Complex32>,
    /// Whether conj(h) fits as well.
    pub has_twin: bool,
    pub report: PlaceReport,
}

/// Fits y = d + Γᵀh. Each row of `probes` is a probe's Γ, and then a 1.
pub(super) fn fit(
    mut probes: Matrix,
    receiver: Point,
    readings: &Readings,
    is_stopped: &dyn Fn() -> bool,
) -> PlaceFit {
    let pseudo_variance = standardise(&mut probes);
    let limit = GLITCH_RATIO * median((0..readings.len()).map(|t| readings.power(t)));
    let kept = (0..readings.len()).filter(|&t| readings.power(t) <= limit).collect();
    let data = PlaceReadings { probes, receiver, readings, kept, pseudo_variance, is_stopped };
    if readings.kind() == ReadingKind::Power {
        return data.fit(false);
    }
    let coherent = data.fit(true);
    if coherent.report.predicted > SURELY_COHERENT {
        return coherent;
    }
    let incoherent = data.fit(false);
    if incoherent.report.predicted > coherent.report.predicted { incoherent } else { coherent }
}

struct PlaceReadings<'a> {
    probes: Matrix,
    receiver: Point,
    readings: &'a Readings,
    /// The numbers of the readings that are no glitches.
    kept: Vec<usize>,
    /// E Γ̃² of the standardised probes.
    pseudo_variance: Complex32,
    is_stopped: &'a dyn Fn() -> bool,
}

impl PlaceReadings<'_> {
    fn fit(&self, has_phase: bool) -> PlaceFit {
        let (tested, fitted): (Vec<usize>, Vec<usize>) =
            self.kept.iter().partition(|&&number| number % TEST_STRIDE == 0);
        let is_collinear = self.pseudo_variance.norm() > COLLINEAR;
        let line = if is_collinear { Some(self.pseudo_variance.sqrt()) } else { None };
        let solution = self.equations(&fitted, has_phase).solve(line);
        let test = self.equations(&tested, has_phase);
        let error = forgiving_mean(test.errors(&solution));
        let mean = test.readings.iter().sum::<Complex32>() / tested.len() as f32;
        let variance =
            forgiving_mean(test.readings.iter().map(|y| (y - mean).norm_sqr()).collect());

        let all = self.equations(&self.kept, has_phase);
        let solution = all.descend(solution);
        let channel = solution[..solution.len() - 1].to_vec();
        let error_of_an_element = error * self.noise_gain(&all, &solution) / self.kept.len() as f64;
        let uncertainty = error_of_an_element * channel.len() as f64 / f64::from(power(&channel));
        let predicted = 1.0 - error / variance;
        let report = PlaceReport {
            receiver: self.receiver,
            // Readings that never vary give 0/0.
            predicted: if predicted.is_finite() { predicted } else { 0.0 },
            uncertainty: if uncertainty.is_finite() { uncertainty } else { f64::INFINITY },
            glitches: self.readings.len() - self.kept.len(),
            agreement: None,
        };
        PlaceFit { channel, has_twin: is_collinear && !has_phase, report }
    }

    fn equations(&self, numbers: &[usize], has_phase: bool) -> Equations<'_> {
        let energy: f64 = self.kept.iter().map(|&t| f64::from(self.readings.power(t))).sum();
        let unit = (energy / self.kept.len() as f64).sqrt() as f32;
        let mut readings = Vec::new();
        for &number in numbers {
            let reading = self.readings.amplitude(number) / unit;
            readings.push(if has_phase { reading } else { reading.norm().into() });
        }
        let rows = numbers.iter().map(|&number| self.probes.row(number)).collect();
        Equations { rows, readings, has_phase, is_stopped: self.is_stopped }
    }

    /// M times the variance of one hₙ, over that of a reading.
    ///
    /// An amplitude shows only the part of Γ̃ₙ·hₙ along y. That makes it 4/(1 − ρ²), with
    /// ρ = |E Γ̃²·E (y/|y|)²|, which nears 1 for two states under a strong direct path.
    fn noise_gain(&self, equations: &Equations, solution: &[Complex32]) -> f64 {
        if equations.has_phase {
            return 1.0;
        }
        let doubled = |row: &&[Complex32]| Complex32::cis(2.0 * dot(row, solution).arg());
        let sum: Complex32 = equations.rows.iter().map(doubled).sum();
        let rho = (sum * self.pseudo_variance).norm() / equations.rows.len() as f32;
        4.0 / f64::from(1.0 - rho * rho).max(0.0)
    }
}

/// Turns each Γ into Γ̃, of mean 0 and variance 1, and gives E Γ̃². The mean joins the direct path.
fn standardise(probes: &mut Matrix) -> Complex32 {
    let elements = probes.width() - 1;
    let count = (elements * probes.height()) as f64;
    let mut mean = Complex64::ZERO;
    let mut mean_square = Complex64::ZERO;
    let mut mean_power = 0.0;
    for row in probes.rows() {
        let row = &row[..elements];
        mean += widen(row.iter().sum()) / count;
        mean_square += widen(dot(row, row)) / count;
        mean_power += f64::from(power(row)) / count;
    }
    let variance = mean_power - mean.norm_sqr();
    let centre = narrow(mean);
    let scale = variance.sqrt().recip() as f32;
    for row in probes.rows_mut() {
        for value in &mut row[..elements] {
            *value = (*value - centre) * scale;
        }
    }
    narrow((mean_square - mean * mean) / variance)
}

/// The mean without the largest few.
fn forgiving_mean(mut values: Vec<f32>) -> f64 {
    values.sort_by(f32::total_cmp);
    let forgiven = (FORGIVEN_SHARE * values.len() as f64).ceil() as usize;
    values.truncate(values.len() - forgiven);
    values.iter().copied().map(f64::from).sum::<f64>() / values.len() as f64
}
