//! The noise on a tone, and what each pilot counts for.

use std::f32::consts::PI;

use num_complex::Complex32;
use xlris_base::power;

use super::record::BandRecord;
use super::tones::Tones;

/// The noise counts as at least this share of the weakest pilots, which `f32` still resolves.
const LEAST_SHARE: f32 = 1e-5;
/// The share of a found path's power that its fit is expected to leave unexplained.
const FIT_MISMATCH: f32 = 0.003;
/// Fewer residuals than this have been fitted too well to tell the noise.
const FEWEST_RESIDUALS: usize = 12;

/// What the likeliest fit so far, sure or not, has left.
#[derive(Default)]
pub(super) struct Leftover {
    pub residuals: Vec<Complex32>,
    /// The largest variance of a tap.
    pub variance: f32,
    /// Its direct path, which costs a pilot no weight.
    pub direct: Vec<Complex32>,
}

pub(super) struct ToneNoise {
    /// The variance of one reading: σ², or about σ²/2 for an amplitude.
    pub floor: f32,
    /// The pilots' weights in a fit.
    pub weights: Vec<f32>,
    /// The ramp over the tones that undoes the readings' strongest delay.
    pub alignment: Vec<Complex32>,
    /// The median power of a pilot's tones. No path has a much larger |α|².
    pub usual_power: f32,
    /// The power of each pilot's strong taps, and that of the weaker pilots'.
    peaks: Vec<f32>,
    low_peak: f32,
    /// The variance that every pilot has at those taps.
    shared: f32,
}

impl ToneNoise {
    /// Paths fill few taps, so the weaker taps show the noise. Where they fill all, the residuals do.
    pub fn new(tones: &Tones, record: &BandRecord, left: &Leftover) -> Self {
        let mut floor = floor_of(tones, &record.readings, 0.3);
        if left.residuals.len() >= FEWEST_RESIDUALS {
            floor = floor.min(floor_of(tones, &left.residuals, 0.5));
        }
        let mut surface = record.readings.clone();
        for (reading, direct) in surface.iter_mut().zip(left.direct.iter().cycle()) {
            *reading -= direct;
        }
        let usual = quantile(surface.chunks(tones.len()).map(power).collect(), 0.5);
        let peak = |taps: &[Complex32]| {
            let total = power(taps).max(f32::MIN_POSITIVE);
            taps.iter().map(|tap| tap.norm_sqr() * (tap.norm_sqr() / total)).sum()
        };
        let peaks: Vec<f32> = tones.to_taps(surface).chunks(tones.len()).map(peak).collect();
        let low_peak = quantile(peaks.clone(), 0.25);
        floor = floor.max(LEAST_SHARE * low_peak / tones.len() as f32).max(1e-12);
        let mut noise = Self {
            floor,
            weights: Vec::new(),
            alignment: tones.all.ramp(-tones.strongest_delay(&record.readings)),
            usual_power: (usual / tones.len() as f32).max(floor),
            peaks,
            low_peak,
            shared: left.variance.min(low_peak).max(floor),
        };
        noise.weights = noise.weights_at(FIT_MISMATCH);
        noise
    }

    /// wₖ ∝ 1/(s² + `mismatch`·peakₖ), and 1 for the weaker pilots: a model's errors grow with the signal.
    pub fn weights_at(&self, mismatch: f32) -> Vec<f32> {
        let least = self.shared + mismatch * self.low_peak;
        self.peaks.iter().map(|peak| (least / (self.shared + mismatch * peak)).min(1.0)).collect()
    }
}

/// The mean of exponential powers, from the tap that a `share` of them lie below. Hann's window keeps a
/// path out of distant taps.
fn floor_of(tones: &Tones, values: &[Complex32], share: f32) -> f32 {
    let window: Vec<f32> =
        (0..tones.len()).map(|tone| (PI * tones.all.place(tone) as f32).cos().powi(2)).collect();
    let gain = window.iter().map(|weight| weight * weight).sum::<f32>() / window.len() as f32;
    let windowed = values.iter().zip(window.iter().cycle()).map(|(value, weight)| value * weight);
    let taps = tones.to_taps(windowed.collect());
    quantile(taps.iter().map(Complex32::norm_sqr).collect(), share) / (-gain * (1.0 - share).ln())
}

fn quantile(mut values: Vec<f32>, share: f32) -> f32 {
    let rank = (share * values.len() as f32) as usize;
    *values.select_nth_unstable_by(rank, f32::total_cmp).1
}
