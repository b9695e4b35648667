//! A band's tones, the few frequencies that stand for them, and the way from tones to delays.
//!
//! A tone's place x is its offset from the carrier over the bandwidth B. Delays are in taps of 1/B, so
//! the delay τ multiplies a tone by exp(−j·2π·x·τ). A narrow band is one tone, at x = 0.

use std::fmt;
use std::sync::Arc;

use num_complex::Complex32;
use rustfft::{Fft, FftPlanner};
use xlris_base::simd::{phasor, vectorised, wrapped_phasor};
use xlris_base::{argmax, multiply};
use xlris_geometry::Band;

/// Nodes for each tap that a response spreads over. Interpolation then errs by under 2%.
const NODES_A_TAP: f64 = 3.0;
/// A tone is interpolated from this many nodes.
const STENCIL: usize = 6;
/// A response that spreads over fewer taps than this keeps 90% of its power in its mean over the band.
const FLAT_TAPS: f64 = 0.35;
/// The points in a tap at which delays are tried. A path between two loses at most 5%.
pub(crate) const STEPS_A_TAP: usize = 4;

/// Equally spaced frequencies.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Comb {
    pub count: usize,
    /// The place of the first, and the step to the next.
    pub first: f64,
    pub step: f64,
    /// B over the carrier, which turns a length in wavelengths into a delay in taps.
    pub taps_a_wavelength: f64,
}

impl Comb {
    /// The centres of `count` equal parts of a band.
    pub fn over(band: Band, count: usize) -> Self {
        let step = (count as f64).recip();
        let taps_a_wavelength = band.bandwidth_hz() / band.carrier_hz();
        Self { count, first: (step - 1.0) / 2.0, step, taps_a_wavelength }
    }

    pub fn place(&self, number: usize) -> f64 {
        self.first + number as f64 * self.step
    }

    /// A frequency over the carrier's.
    pub fn ratio(&self, number: usize) -> f64 {
        1.0 + self.place(number) * self.taps_a_wavelength
    }

    /// exp(−j·2π·x·`delay`) at each frequency.
    pub fn ramp(&self, delay: f64) -> Vec<Complex32> {
        (0..self.count).map(|number| wrapped_phasor(-self.place(number) * delay)).collect()
    }

    /// The mean of that ramp: what two paths which are `delay` apart have in common.
    pub fn overlap(&self, delay: f64) -> f64 {
        let cosine = |number| (std::f64::consts::TAU * self.place(number) * delay).cos();
        (0..self.count).map(cosine).sum::<f64>() / self.count as f64
    }

    /// A `wave` at each frequency. It has the carrier's phase, and comes so many wavelengths further
    /// to each element than to the centre as `lengths` gives.
    pub fn disperse(
        &self,
        mut wave: Vec<Complex32>,
        lengths: impl FnOnce() -> Vec<f32>,
    ) -> Vec<Vec<Complex32>> {
        if self.count == 1 {
            return vec![wave];
        }
        let lengths = lengths();
        multiply(&mut wave, &self.turns(self.first, &lengths), 1.0);
        let step = self.turns(self.step, &lengths);
        let mut waves = Vec::with_capacity(self.count);
        for _ in 1..self.count {
            waves.push(wave.clone());
            multiply(&mut wave, &step, 1.0);
        }
        waves.push(wave);
        waves
    }

    fn turns(&self, place: f64, lengths: &[f32]) -> Vec<Complex32> {
        let rate = (place * self.taps_a_wavelength) as f32;
        let mut turns = vec![Complex32::ZERO; lengths.len()];
        let pairs = turns.iter_mut().zip(lengths);
        vectorised(
            #[inline(always)]
            move || {
                let rate = rate;
                for (turn, length) in pairs {
                    *turn = lagging(rate * length);
                }
            },
        );
        turns
    }
}

/// exp(−j·2π·turns).
#[inline(always)]
pub(crate) fn lagging(turns: f32) -> Complex32 {
    phasor(turns.round_ties_even() - turns)
}

/// A surface spreads a wave over a few taps only, so its response is smooth across the band, and the
/// work on it does not grow with the number of tones.
pub(crate) struct Tones {
    pub band: Band,
    pub all: Comb,
    /// Where a path's exact response is worked out, from the first tone to the last.
    pub nodes: Comb,
    /// The parts of the band that a scan averages the tones over: one for each tap of a response.
    pub parts: Comb,
    /// The most taps that the window's response spreads over.
    pub spread: f64,
    /// For each tone, its first node and Lagrange's weights from there on.
    stencils: Vec<(usize, Vec<f32>)>,
    to_taps: Arc<dyn Fft<f32>>,
    to_steps: Arc<dyn Fft<f32>>,
}

impl Tones {
    /// Where the window's response spreads over `spread` taps, and the surface's over `whole_spread`.
    pub fn new(band: Band, spread: f64, whole_spread: f64) -> Self {
        let all = Comb::over(band, band.tones());
        let count = all.count.min(2 + (NODES_A_TAP * whole_spread).ceil() as usize);
        let nodes = Comb { count, step: -2.0 * all.first / (count - 1).max(1) as f64, ..all };
        let mut planner = FftPlanner::new();
        Self {
            band,
            all,
            nodes,
            parts: Comb::over(band, Self::part_count(band, spread)),
            spread,
            stencils: (0..all.count).map(|tone| stencil(&nodes, all.place(tone))).collect(),
            to_taps: planner.plan_fft_inverse(all.count),
            to_steps: planner.plan_fft_inverse(STEPS_A_TAP * all.count),
        }
    }

    pub fn part_count(band: Band, spread: f64) -> usize {
        if spread < FLAT_TAPS { 1 } else { band.tones().min(1 + spread.ceil() as usize) }
    }

    /// M.
    pub fn len(&self) -> usize {
        self.all.count
    }

    /// The taps between two delays. The tones cannot tell delays apart that differ by M.
    pub fn distance(&self, a: f64, b: f64) -> f64 {
        let count = self.len() as f64;
        ((a - b + count / 2.0).rem_euclid(count) - count / 2.0).abs()
    }

    /// A response at each tone, from that at the nodes.
    pub fn interpolate(&self, at_nodes: &[Complex32]) -> impl Iterator<Item = Complex32> {
        self.stencils.iter().map(|(first, weights)| {
            at_nodes[*first..].iter().zip(weights).map(|(value, weight)| value * weight).sum()
        })
    }

    /// Multiplies each run of M tones by the ramp of a `delay`.
    pub fn delay(&self, values: &mut [Complex32], delay: f64) {
        if self.len() > 1 {
            let ramp = self.all.ramp(delay);
            for run in values.chunks_mut(self.len()) {
                multiply(run, &ramp, 1.0);
            }
        }
    }

    /// Turns each run of M tones into M taps of the same power. Tap t holds the delay `origin` + t.
    pub fn to_taps(&self, values: &mut [Complex32], origin: f64) {
        if self.len() > 1 && !values.is_empty() {
            self.delay(values, -origin);
            self.to_taps.process(values);
            let scale = (self.len() as f32).sqrt().recip();
            for value in values {
                *value *= scale;
            }
        }
    }

    /// What a pilot's tones hold at about one `delay`: their mean over each part, less that delay.
    pub fn gate(&self, pilot: &[Complex32], delay: f64) -> Vec<Complex32> {
        let mut values = pilot.to_vec();
        self.delay(&mut values, -delay);
        let width = self.len() as f32 / self.parts.count as f32;
        let mut means = vec![Complex32::ZERO; self.parts.count];
        for (part, mean) in means.iter_mut().enumerate() {
            let low = part as f32 * width;
            let high = low + width;
            for (tone, value) in values.iter().enumerate().skip(low as usize) {
                let share = high.min(tone as f32 + 1.0) - low.max(tone as f32);
                if share <= 0.0 {
                    break;
                }
                *mean += value * (share / width);
            }
        }
        means
    }

    /// The power of some runs of M tones at each step of delay.
    pub fn delay_powers(&self, values: &[Complex32]) -> Vec<f32> {
        let mut powers = vec![0.0; STEPS_A_TAP * self.len()];
        for pilot in values.chunks(self.len()) {
            let mut padded = pilot.to_vec();
            padded.resize(powers.len(), Complex32::ZERO);
            self.to_steps.process(&mut padded);
            for (power, value) in powers.iter_mut().zip(padded) {
                *power += value.norm_sqr();
            }
        }
        powers
    }

    /// The delay around which most of the `powers` at the steps lie, within `width` taps either way.
    pub fn strongest_delay(&self, powers: &[f32], width: f64) -> f64 {
        let count = powers.len();
        let reach = ((width * STEPS_A_TAP as f64) as usize).min(count / 2);
        let around = |centre: usize| {
            let mut sum = 0.0;
            for offset in 0..=2 * reach {
                let weight = 1.0 - offset.abs_diff(reach) as f32 / (reach + 1) as f32;
                sum += weight * powers[(centre + count + offset - reach) % count];
            }
            sum
        };
        argmax((0..count).map(around)) as f64 / STEPS_A_TAP as f64
    }

    /// The same for the power of some runs of M tones.
    pub fn strongest_delay_of(&self, values: &[Complex32], width: f64) -> f64 {
        if self.len() > 1 { self.strongest_delay(&self.delay_powers(values), width) } else { 0.0 }
    }

    /// The variance of the noise on a tone, where paths leave enough taps empty to show it.
    ///
    /// It is the mean of exponential powers, from the tap that three in ten lie below. Hann's window
    /// keeps a path out of distant taps.
    pub fn noise_floor(&self, values: &[Complex32]) -> Option<f32> {
        const SHARE: f32 = 0.3;
        if (self.len() as f64) < self.spread + 6.0 || values.is_empty() {
            return None;
        }
        let hann = |tone: usize| (std::f64::consts::PI * self.all.place(tone)).cos().powi(2) as f32;
        let window: Vec<f32> = (0..self.len()).map(hann).collect();
        let mut taps: Vec<Complex32> =
            values.iter().zip(window.iter().cycle()).map(|(value, hann)| value * hann).collect();
        self.to_taps(&mut taps, 0.0);
        let mut powers: Vec<f32> = taps.iter().map(Complex32::norm_sqr).collect();
        let rank = (SHARE * powers.len() as f32) as usize;
        let quantile = *powers.select_nth_unstable_by(rank, f32::total_cmp).1;
        // The window's mean square is 3/8.
        Some(quantile / (-0.375 * (1.0 - SHARE).ln()))
    }
}

impl fmt::Debug for Tones {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} tones on {} nodes", self.all.count, self.nodes.count)
    }
}

fn stencil(nodes: &Comb, place: f64) -> (usize, Vec<f32>) {
    let position = if nodes.count > 1 { (place - nodes.first) / nodes.step } else { 0.0 };
    if (position - position.round()).abs() < 1e-9 {
        return (position.round() as usize, vec![1.0]);
    }
    let width = STENCIL.min(nodes.count);
    let first = (position as usize + 1).saturating_sub(width / 2).min(nodes.count - width);
    let used = first..first + width;
    let weight = |node: usize| {
        let others = used.clone().filter(|&other| other != node);
        let factor = |other: usize| (position - other as f64) / (node as f64 - other as f64);
        others.map(factor).product::<f64>() as f32
    };
    (first, used.clone().map(weight).collect())
}
