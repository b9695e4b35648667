//! Readings as a sum of terms, each with a gain of its own on every tone.

use std::f32::consts::PI;

use num_complex::Complex32;
use xlris_base::{Matrix, add_scaled, inner, power};
use xlris_codebook::PolarPoint;

use super::pattern::simultaneous_match;

/// Random patterns are nearly orthogonal, so that Gauss–Seidel sweeps soon reach least squares.
const SWEEPS: usize = 16;
/// How often the pilots' phases and the gains are fitted in turn.
const ALTERNATIONS: usize = 8;

/// One term of the fit. The direct path has no place, and every probe reads it alike.
pub(super) struct Term {
    pub place: Option<PolarPoint>,
    /// A row for each tone.
    pub patterns: Matrix,
    pub gains: Vec<Complex32>,
}

impl Term {
    /// The energy of the `residual` that its best gains explain.
    pub fn explained(&self, residual: &Matrix) -> f32 {
        simultaneous_match(self.patterns.values(), residual)
    }

    /// Adds `sign` times its part of the readings to `tones`.
    pub fn add_to(&self, tones: &mut Matrix, sign: f32) {
        for (tone, values) in tones.rows_mut().enumerate() {
            add_scaled(values, self.gains[tone] * sign, self.patterns.row(tone));
        }
    }
}

/// Some terms, and what they leave of the readings.
pub(super) struct SparseFit {
    pub terms: Vec<Term>,
    pub residual: Matrix,
    /// Whether each pilot has a phase of its own, which its tones share.
    pub wanders: bool,
}

impl SparseFit {
    /// Moves the gains, and the pilots' phases if they wander, to those of least squares.
    pub fn fit(&mut self) {
        fit_gains(&mut self.terms, &mut self.residual, SWEEPS);
        if self.wanders {
            for _ in 0..ALTERNATIONS {
                self.turn_pilots();
                fit_gains(&mut self.terms, &mut self.residual, 1);
            }
        }
    }

    /// Turns each pilot's readings y towards the terms' sum ŷ, by the angle of Σₖ conj(yₖ)·ŷₖ.
    pub fn turn_pilots(&mut self) {
        let mut fitted = Matrix::zeros(self.residual.height(), self.residual.width());
        self.terms.iter().for_each(|term| term.add_to(&mut fitted, 1.0));
        for pilot in 0..fitted.width() {
            let tones = fitted.rows().zip(self.residual.rows());
            let overlap: Complex32 =
                tones.map(|(sum, left)| (sum[pilot] + left[pilot]).conj() * sum[pilot]).sum();
            let turn = Complex32::cis(overlap.arg());
            for (sum, left) in fitted.rows().zip(self.residual.rows_mut()) {
                left[pilot] = (sum[pilot] + left[pilot]) * turn - sum[pilot];
            }
        }
    }

    /// The readings that its parameters leave free. A term uses up one on each tone for its gains
    /// and about one for its place, and a pilot's phase half of one.
    pub fn free_readings(&self) -> usize {
        let phases = if self.wanders { self.residual.width() / 2 } else { 0 };
        let used = self.terms.len() * (self.residual.height() + 1) + phases;
        self.residual.values().len().saturating_sub(used)
    }

    /// Akaike's criterion, in which the better fit of readings with this `energy` is the lower. With m
    /// readings of which f are free, and σ² = ‖e‖²/f, it is m·ln σ² + m − f.
    ///
    /// A wandering phase is uniform beforehand, so each pilot pays ½·ln(1 + 4π·ρ), in place of Akaike's 1,
    /// for how closely its SNR ρ over all tones pins that down.
    pub fn criterion(&self, energy: f32) -> f32 {
        let readings = self.residual.values().len() as f32;
        let free = self.free_readings() as f32;
        let noise = power(self.residual.values()) / free;
        let mut criterion = readings * noise.ln() + readings - free;
        if self.wanders {
            let pilots = self.residual.width() as f32;
            let snr = (energy / noise - readings).max(0.0) / pilots;
            criterion += pilots * (0.5 * (4.0 * PI * snr).ln_1p() - 1.0);
        }
        criterion
    }
}

/// Moves each tone's gains towards those of least squares, and keeps the `residual` what they leave.
pub(super) fn fit_gains(terms: &mut [Term], residual: &mut Matrix, sweeps: usize) {
    for (tone, left) in residual.rows_mut().enumerate() {
        for _ in 0..sweeps {
            for Term { patterns, gains, .. } in terms.iter_mut() {
                let pattern = patterns.row(tone);
                let change = inner(pattern, left) / power(pattern).max(f32::MIN_POSITIVE);
                gains[tone] += change;
                add_scaled(left, -change, pattern);
            }
        }
    }
}
