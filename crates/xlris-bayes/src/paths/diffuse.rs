//! The part of the channel that is no path: faulty elements, and echoes too weak to find.
//!
//! It is taken as independent at each element, with the variance ε. Its posterior mean is then
//! ε·Pᴴ·(ε·P·Pᴴ + V)⁻¹·e, for the excitations P, the errors e that a fit leaves and their noise V.
//! Over a band it comes with the strongest path, and the errors are their mean at that path's delay.
//! That recovers about the share pilots/N of it, so it matters for small surfaces and long searches.

use num_complex::Complex32;
use xlris_base::{add_scaled, dot, inner, power};

use super::fit::{Evidence, PathFit};
use super::missing::Missing;
use super::model::sum;
use super::noise::Phases;
use crate::tuning;

/// Conjugate gradients stop after this many steps, or once this share of the errors' power is left.
const MOST_STEPS: usize = 24;
const TOLERANCE: f32 = 1e-3;

/// The diffuse response at all elements.
pub(crate) fn response(data: Evidence, fit: &PathFit, missing: &Missing) -> Vec<Complex32> {
    let tones = &data.model.tones;
    let elements = data.model.aperture().len();
    let strongest = &fit.paths[fit.strongest()];
    let ramp = tones.all.ramp(-strongest.gain.delay);
    let lengths = data.model.lengths(&strongest.source, elements);
    let is_real = fit.phases == Phases::Absent;
    let diffuse = (missing.of(|share| share).mean() * fit.power()) as f32;

    // Each equation is scaled by its own deviation, and an amplitude's is turned to its signal's phase.
    let mut rows = Vec::with_capacity(data.record.len());
    let mut errors = Vec::with_capacity(data.record.len());
    let mut noises = Vec::with_capacity(data.record.len());
    for (pilot, probe) in data.record.probes.iter().enumerate() {
        let mean = |values: &[Complex32]| {
            dot(&values[pilot * tones.len()..][..tones.len()], &ramp) / tones.len() as f32
        };
        let signal = mean(&fit.misfit.signals);
        let turn = if is_real { Complex32::cis(-signal.arg()) } else { Complex32::ONE };
        let mut error = mean(&fit.misfit.residuals) * turn;
        if is_real {
            error.im = 0.0;
        }
        let mut row = probe.excitation.to_vec();
        for (value, lag) in row.iter_mut().zip(sum(&lengths, &probe.delays)) {
            *value *= sinc(lag * tones.all.taps_a_wavelength as f32);
        }
        let mut noise = (missing.noise / tones.len() as f64) as f32;
        noise += fit.noise.relative as f32 * signal.norm_sqr();
        noise += (error.norm_sqr() - tuning::GLITCH * (diffuse + noise)).max(0.0);
        let variance = (diffuse * power(&row) + noise).max(f32::MIN_POSITIVE);
        for value in &mut row {
            *value *= turn * (diffuse / variance).sqrt();
        }
        rows.push(row);
        errors.push(error / variance.sqrt());
        noises.push(noise / variance);
    }

    // Pᴴ·x, and (P·Pᴴ + V)·x.
    let spread = |amounts: &[Complex32]| {
        let mut sum = vec![Complex32::ZERO; elements];
        for (row, amount) in rows.iter().zip(amounts) {
            add_scaled(&mut sum[..row.len()], amount.conj(), row);
        }
        sum.iter().map(Complex32::conj).collect::<Vec<_>>()
    };
    let apply = |amounts: &[Complex32]| {
        let response = spread(amounts);
        let mut products = Vec::with_capacity(amounts.len());
        for (number, row) in rows.iter().enumerate() {
            let mut signal = dot(row, &response[..row.len()]);
            if is_real {
                signal.im = 0.0;
            }
            products.push(signal + amounts[number] * noises[number]);
        }
        products
    };
    spread(&solve(apply, errors)).iter().map(|value| value * diffuse.sqrt()).collect()
}

/// What the mean over a band keeps of a wave that lags by so many `taps`.
fn sinc(taps: f32) -> f32 {
    let angle = std::f32::consts::PI * taps;
    if angle.abs() < 1e-3 { 1.0 } else { angle.sin() / angle }
}

/// A⁻¹·b by conjugate gradients, for a positive definite A.
fn solve(
    apply: impl Fn(&[Complex32]) -> Vec<Complex32>,
    mut rest: Vec<Complex32>,
) -> Vec<Complex32> {
    let mut solution = vec![Complex32::ZERO; rest.len()];
    let mut direction = rest.clone();
    let mut left = power(&rest);
    let enough = TOLERANCE * left;
    for _ in 0..MOST_STEPS {
        let product = apply(&direction);
        let curvature = inner(&direction, &product).re;
        if left <= enough || curvature <= f32::MIN_POSITIVE {
            break;
        }
        add_scaled(&mut solution, (left / curvature).into(), &direction);
        add_scaled(&mut rest, (-left / curvature).into(), &product);
        let before = std::mem::replace(&mut left, power(&rest));
        for (direction, rest) in direction.iter_mut().zip(&rest) {
            *direction = rest + *direction * (left / before);
        }
    }
    solution
}
