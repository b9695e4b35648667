//! The part of the channel that is no path: faulty elements, and echoes too weak to find.
//!
//! It is taken as independent at each element, with the variance ε. Its posterior mean is then
//! ε·Pᴴ·(ε·P·Pᴴ + V)⁻¹·e, for the excitations P, the errors e that a fit leaves and their noise V.
//! That recovers about the share pilots/N of it, so it matters for small surfaces and long searches.

use num_complex::Complex32;
use xlris_base::{add_scaled, dot, inner, power};

use crate::fit::PathFit;
use crate::record::Observations;
use crate::tuning::TUNING;
use crate::unexplained::Unexplained;

/// Conjugate gradients stop after this many steps, or once this share of the errors' power is left.
const MOST_STEPS: usize = 24;
const TOLERANCE: f32 = 1e-3;

/// The diffuse response at `elements` elements.
pub(crate) fn response(
    fit: &PathFit,
    record: &Observations,
    unexplained: &Unexplained,
    elements: usize,
) -> Vec<Complex32> {
    // Each equation is scaled by its own deviation, and an amplitude's is turned to its signal's phase.
    let diffuse = unexplained.power as f32;
    let mut errors = Vec::with_capacity(record.len());
    let mut factors = Vec::with_capacity(record.len());
    let mut noises = Vec::with_capacity(record.len());
    for (number, (probe, &reading)) in record.probes.iter().zip(&record.readings).enumerate() {
        let account = fit.account(number);
        let mut turn = Complex32::ONE;
        let mut error = reading - account.predicted;
        if !fit.is_coherent {
            turn = Complex32::cis(-account.predicted.arg());
            error = (reading.norm() - account.predicted.norm()).into();
        }
        let glitch = error.norm_sqr()
            - TUNING.glitch * (diffuse + unexplained.noise as f32) / account.weight;
        let relative = fit.noise() as f32 * (account.weight.recip() - 1.0);
        let noise = unexplained.noise as f32 + relative + glitch.max(0.0);
        let variance = (diffuse * power(&probe.excitation) + noise).max(f32::MIN_POSITIVE);
        errors.push(error / variance.sqrt());
        factors.push(turn * (diffuse / variance).sqrt());
        noises.push(noise / variance);
    }

    // conj(Pᴴ·x), and (P·Pᴴ + V)·x, both with the factors.
    let spread = |amounts: &[Complex32]| {
        let mut sum = vec![Complex32::ZERO; elements];
        for ((probe, factor), amount) in record.probes.iter().zip(&factors).zip(amounts) {
            add_scaled(
                &mut sum[..probe.excitation.len()],
                factor * amount.conj(),
                &probe.excitation,
            );
        }
        sum.iter().map(Complex32::conj).collect::<Vec<_>>()
    };
    let apply = |amounts: &[Complex32]| {
        let response = spread(amounts);
        let mut products = Vec::with_capacity(amounts.len());
        for (number, probe) in record.probes.iter().enumerate() {
            let mut signal =
                factors[number] * dot(&probe.excitation, &response[..probe.excitation.len()]);
            if !fit.is_coherent {
                signal.im = 0.0;
            }
            products.push(signal + amounts[number] * noises[number]);
        }
        products
    };
    spread(&solve(apply, errors)).iter().map(|value| value * diffuse.sqrt()).collect()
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
