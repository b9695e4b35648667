//! What a scan works on: the readings at about one delay, or what a fit leaves of them there.

use num_complex::Complex32;
use xlris_base::{median, ranked};

use super::fit::{Evidence, PathFit};
use super::noise::Phases;
use super::regression::RegressionTerm;
use super::scan::{CellDraw, Scan};
use crate::pack::LANES;
use crate::table::CellResponses;
use crate::tuning;

/// A reading that a fit has absorbed down to this share says nothing of another path.
const LEAST_FREE: f32 = 0.05;

/// One pilot in one part of the band, beside what the known paths make of it.
#[derive(Clone)]
pub(crate) struct Residual {
    pub row: CellResponses,
    pub reading: Complex32,
    pub predicted: Complex32,
    /// The share of its error that the fit has not absorbed.
    pub free: f32,
    /// w.
    pub weight: f32,
    /// The number of its part, or of its step.
    pub block: usize,
}

pub(crate) struct Residuals {
    pub all: Vec<Residual>,
    /// The delay that they were gated at.
    pub delay: f64,
    /// The parts of the band, and the tones whose amplitudes a power meter's part averages.
    pub parts: usize,
    pub averaged: f32,
    /// The last estimate of their variance, and that of the noise alone where empty taps show it.
    pub noise: f32,
    pub floor: Option<f32>,
}

impl Residuals {
    /// Some `values` on each tone of each pilot, gated at a `delay`.
    pub fn of_values(data: Evidence, values: &[Complex32], delay: f64) -> Self {
        let floor = data.model.tones.noise_floor(values);
        Self::gated(data, delay, floor, |tones| {
            let gated = data.model.tones.gate(&values[tones], delay);
            Some(gated.into_iter().map(|reading| ([reading, Complex32::ZERO], [1.0; 2])).collect())
        })
    }

    /// The readings before any path is known, weighted by the `last` scan for it.
    pub fn of_readings(data: Evidence, delay: f64, last: Option<&Scan>) -> Self {
        let mut residuals = Self::of_values(data, &data.record.readings, delay);
        if !data.record.has_phase {
            // An amplitude has half the variance of the complex value behind it.
            residuals.floor = residuals.floor.map(|floor| 2.0 * floor);
            residuals.averaged = data.model.tones.len() as f32 / residuals.parts as f32;
        }
        let is_coherent = last.is_none_or(Scan::is_coherent);
        let misses = residuals.all.iter().map(|own| own.miss(Complex32::ZERO, is_coherent));
        residuals.noise = 2.0 * median(misses);
        if let Some(last) = last {
            residuals.noise = residuals.noise.min(last.noise());
        }
        residuals.reweigh(last, is_coherent);
        residuals
    }

    /// What a `fit` leaves. Amplitudes stay amplitudes unless they are taken `as_beats`: turned to the
    /// known signal's phase, where they show half of a new path.
    pub fn of_fit(
        data: Evidence,
        fit: &PathFit,
        delay: f64,
        as_beats: bool,
        last: Option<&Scan>,
    ) -> Self {
        let tones = &data.model.tones;
        let misfit = &fit.misfit;
        let is_absent = fit.phases == Phases::Absent;
        let origin =
            if is_absent { fit.paths[fit.strongest()].gain.delay } else { fit.noise.origin };
        let tap = ((delay - origin).round() as i64).rem_euclid(tones.len() as i64) as usize;
        let scale = if is_absent && as_beats { 2.0 } else { 1.0 };
        let floor =
            tones.noise_floor(&data.record.readings).map(|_| scale * fit.noise.floor as f32);
        let mut residuals = Self::gated(data, delay, floor, |pilot| {
            let reading = pilot.start + tap;
            let free = fit.freedoms[reading] as f32 / fit.phases.dimensions() as f32;
            let weight = (fit.noise.taps[tap] / fit.noise.variance(misfit, reading)) as f32;
            if free < LEAST_FREE {
                return None;
            }
            if !is_absent || as_beats {
                let left = tones.gate(&misfit.residuals[pilot], delay).into_iter();
                return Some(
                    left.map(|e| ([e * scale, Complex32::ZERO], [free, weight])).collect(),
                );
            }
            let pairs =
                data.record.readings[pilot.clone()].iter().zip(&misfit.signals[pilot.clone()]);
            let excess: Vec<Complex32> = pairs.map(|(y, s)| (y.norm() - s.norm()).into()).collect();
            let parts =
                tones.gate(&misfit.signals[pilot], delay).into_iter().zip(tones.gate(&excess, 0.0));
            Some(
                parts
                    .map(|(s, excess)| {
                        ([(s.norm() + excess.re).max(0.0).into(), s], [free, weight])
                    })
                    .collect(),
            )
        });
        residuals.noise =
            scale * fit.noise.taps[tap] as f32 * residuals.parts as f32 / tones.len() as f32;
        residuals.reweigh(last, !is_absent || as_beats);
        residuals.restrain_worst(!is_absent || as_beats);
        residuals
    }

    /// `parts_of` gives a pilot's reading, prediction, free share and weight in each part, from the
    /// positions of its tones.
    fn gated(
        data: Evidence,
        delay: f64,
        floor: Option<f32>,
        parts_of: impl Fn(std::ops::Range<usize>) -> Option<Vec<([Complex32; 2], [f32; 2])>>,
    ) -> Self {
        let tones = &data.model.tones;
        let mut all = Vec::new();
        for (pilot, probe) in data.record.probes.iter().enumerate().skip(data.record.first_scanned)
        {
            let Some(parts) = parts_of(pilot * tones.len()..(pilot + 1) * tones.len()) else {
                continue;
            };
            for (block, (row, part)) in probe.rows(data.model).iter().zip(parts).enumerate() {
                let ([reading, predicted], [free, weight]) = part;
                all.push(Residual { row: row.clone(), reading, predicted, free, weight, block });
            }
        }
        let parts = tones.parts.count;
        let floor = floor.map(|floor| (floor * parts as f32 / tones.len() as f32).max(1e-14));
        Self { all, delay, parts, averaged: 1.0, noise: floor.unwrap_or(1.0), floor }
    }

    /// A reading's variance is σ², and more where the `last` scan's draws say that it is strong, since
    /// a cell only approximates its paths. It is more again where none of them explains it.
    fn reweigh(&mut self, last: Option<&Scan>, is_coherent: bool) {
        self.noise = self.noise.max(1e-14);
        let draws = last.map_or(&[][..], |last| &last.summary);
        for residual in &mut self.all {
            let excess = residual.excess(draws, is_coherent, self.parts);
            residual.weight = (residual.weight.recip() + excess / self.noise).recip();
        }
    }

    /// One large residual may be a glitch, which some cell or other would explain. Until a second
    /// bears it out, it counts for no more than twice the next largest.
    fn restrain_worst(&mut self, is_coherent: bool) {
        let size = |own: &Residual| own.weight * own.miss(Complex32::ZERO, is_coherent) / own.free;
        let sizes: Vec<f32> = self.all.iter().map(size).collect();
        if let [worst, next] = ranked(&sizes, 2)[..] {
            let most = (2.0 * sizes[next]).max(tuning::GLITCH * self.noise);
            self.all[worst].weight *= most / sizes[worst].max(most);
        }
    }

    /// Each residual's `term`, block by block.
    pub fn blocks(&self, term: impl Fn(&Residual) -> RegressionTerm) -> Vec<Vec<RegressionTerm>> {
        let count = self.all.iter().map(|own| own.block + 1).max().unwrap_or(1);
        let mut blocks = vec![Vec::new(); count];
        for residual in &self.all {
            blocks[residual.block].push(term(residual));
        }
        blocks
    }
}

impl Residual {
    pub fn term(&self, target: Complex32) -> RegressionTerm {
        let weight = self.weight * self.free;
        RegressionTerm { row: self.row.clone(), target, weight, reference: Complex32::ZERO }
    }

    /// The squared error if `signal` is added to the prediction.
    fn miss(&self, signal: Complex32, is_coherent: bool) -> f32 {
        let predicted = self.predicted + signal;
        if is_coherent {
            (self.reading - predicted).norm_sqr()
        } else {
            2.0 * (self.reading.norm_sqr().sqrt() - predicted.norm_sqr().sqrt()).powi(2)
        }
    }

    /// Its variance beyond the noise's. A draw does not say its phase in each of several `parts`.
    fn excess(&self, draws: &[CellDraw], is_coherent: bool, parts: usize) -> f32 {
        let mut least_miss = self.miss(Complex32::ZERO, is_coherent);
        let mut strength = if draws.is_empty() { least_miss } else { 0.0 };
        for draw in draws {
            let signal = draw.gain * self.row[draw.cell / LANES].get(draw.cell % LANES);
            strength += draw.weight * signal.norm_sqr();
            least_miss = least_miss.min(self.miss(draw.direct + signal, is_coherent));
        }
        tuning::MISMATCH * strength + if parts == 1 { least_miss / tuning::GLITCH } else { 0.0 }
    }
}
