//! The one setting of a surface that serves several users at once.

use faer::linalg::solvers::Solve;
use num_complex::Complex32;
use xlris_base::{Matrix, add_scaled, energy, multiply, narrow};
use xlris_codebook::{Alphabet, Beam, best_beam};

use crate::linear::{cholesky, widened};

const MOST_STEPS: usize = 100;
/// A climb ends when a step adds less than this share to its value.
const LEAST_RISE: f64 = 1e-4;
/// The steps, against a slope and coefficients of about the size 1.
const FIRST_STEP: f32 = 8.0;
const LEAST_STEP: f32 = 0.05;

/// What the base station believes of U users on one tone: Ĥ = ĝ·diag(Γ)·G + d̂.
pub(crate) struct BelievedTone<'a> {
    /// ĝ/(√U·σ), U × N.
    pub outgoing: Matrix,
    /// Gᵀ, M × N.
    pub station: &'a Matrix,
    /// d̂/σ where one antenna serves one user, and else 0: training does not tell it for each antenna.
    pub direct: Complex32,
}

/// A setting, with Σ ln det(I + Ĥ·Ĥᴴ) over the tones and the slope s of that: Γ + ΔΓ adds 2·Re(ΔΓᵀs).
struct RatedSetting {
    beam: Beam,
    capacity: f64,
    slope: Vec<Complex32>,
}

/// The setting of the highest capacity that a climb finds. It starts from a stretch of the surface for
/// each of the users' `beams`, and from their sum.
pub(crate) fn shared_setting(alphabet: &Alphabet, tones: &[BelievedTone], beams: &[Beam]) -> Beam {
    let elements = beams[0].weights().len();
    let mut sum = vec![Complex32::ZERO; elements];
    for beam in beams {
        add_scaled(&mut sum, Complex32::ONE, beam.weights());
    }
    let stretches: Vec<Complex32> = (0..elements)
        .map(|element| beams[element * beams.len() / elements].weights()[element])
        .collect();

    let mut best = rated(tones, alphabet.round(&Beam::from_weights(&stretches)));
    for start in [stretches, sum] {
        let mut top = climb(&Alphabet::continuous(), tones, Beam::phase_of(start));
        if !alphabet.is_continuous() {
            top = climb(alphabet, tones, alphabet.round(&top.beam));
        }
        if top.capacity > best.capacity {
            best = top;
        }
    }
    best.beam
}

/// Projected gradient ascent: each element takes the state that reaches furthest along Γ + step·conj(s).
fn climb(alphabet: &Alphabet, tones: &[BelievedTone], start: Beam) -> RatedSetting {
    let mut best = rated(tones, start);
    let mut step = FIRST_STEP;
    for _ in 0..MOST_STEPS {
        let size = (energy(&best.slope) / best.slope.len() as f64).sqrt() as f32;
        if step < LEAST_STEP || !size.is_normal() {
            break;
        }
        let pulls = best.beam.weights().iter().zip(&best.slope);
        let pulls: Vec<Complex32> =
            pulls.map(|(now, slope)| now.conj() + slope / size * step).collect();
        // An overwhelming direct path fixes the phase that the best beam aims at.
        let next = rated(tones, best_beam(alphabet, &pulls, 1e15.into()));
        let rise = next.capacity - best.capacity;
        if rise <= 0.0 {
            step /= 4.0;
            continue;
        }
        best = next;
        step = FIRST_STEP.min(2.0 * step);
        if rise < LEAST_RISE * best.capacity {
            break;
        }
    }
    best
}

/// s = Σₖ ĝₖ ⊙ (G·conj(yₖ)), where yₖ is row k of (I + Ĥ·Ĥᴴ)⁻¹·Ĥ.
fn rated(tones: &[BelievedTone], beam: Beam) -> RatedSetting {
    let mut capacity = 0.0;
    let mut slope = vec![Complex32::ZERO; beam.weights().len()];
    for tone in tones {
        let mut channels = through_surface(&tone.outgoing, beam.coefficients(), tone.station);
        channels.row_mut(0)[0] += tone.direct;
        let channels = widened(&channels);
        let factor = cholesky(&channels * channels.adjoint(), 1.0);
        let filters = factor.solve(&channels);
        for (user, outgoing) in tone.outgoing.rows().enumerate() {
            capacity += 2.0 * factor.L()[(user, user)].re.ln();
            let mut own = vec![Complex32::ZERO; slope.len()];
            for (filter, antenna) in filters.row(user).iter().zip(tone.station.rows()) {
                add_scaled(&mut own, narrow(filter.conj()), antenna);
            }
            multiply(&mut own, outgoing, 1.0);
            add_scaled(&mut slope, Complex32::ONE, &own);
        }
    }
    RatedSetting { beam, capacity, slope }
}

/// g·diag(Γ)·G, U × M, from g with a row for each user and Gᵀ.
pub(crate) fn through_surface(
    outgoing: &Matrix,
    coefficients: &[Complex32],
    station: &Matrix,
) -> Matrix {
    let mut reflected = outgoing.clone();
    for row in reflected.rows_mut() {
        multiply(row, coefficients, 1.0);
    }
    reflected.times_transposed(station)
}
