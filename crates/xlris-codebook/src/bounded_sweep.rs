//! The strongest reading of a noisy sweep, without the signal of every codeword.

use std::collections::HashSet;

use num_complex::Complex32;
use pulp::{Simd, WithSimd};
use xlris_base::{Matrix, argmax, strongest};

use crate::argmax_bound::{ArgmaxBound, ROUNDING};
use crate::bundle::{BundleLanes, DEPTHS, LANES, Partial, Seeker, largest};
use crate::codewords::{Codewords, PRODUCTS_A_CODEWORD};
use crate::numbering::Numbering;

/// The channels whose noiseless sweeps show whether bounds pay.
const TRIED_CHANNELS: usize = 4;
/// Sweeps at several SNRs meet a few times the bins of a noiseless one, and meet them for one channel
/// at a time, which is a few times slower than a matrix product. Near the point where the two ways
/// are equally quick, its value matters little.
const SLOWDOWN: usize = 8;

/// One channel's sweeps of a near codebook, at any SNRs under one draw of noise.
///
/// A reading is y = d + wᵀh + σ·n, so |y| ≤ |d| + |wᵀh| + σ·|n|. That rules out most bundles of codewords
/// from their bound on |wᵀh| and their loudest noise. What is summed of the others serves every SNR.
pub struct BoundedSweep<'a> {
    bound: &'a ArgmaxBound,
    codewords: &'a Codewords,
    numbering: &'a Numbering,
    channel: Seeker,
    /// For each bundle: its bound on |wᵀh|, its sums so far, and its largest |n|.
    reaches: Vec<f32>,
    partials: Vec<Option<Box<Partial>>>,
    loudest: Vec<f32>,
    /// The largest |n| of each codeword in it.
    loudness: Vec<BundleLanes>,
}

impl<'a> BoundedSweep<'a> {
    /// One for each channel.
    pub(crate) fn each(
        bound: &'a ArgmaxBound,
        codewords: &'a Codewords,
        numbering: &'a Numbering,
        channels: &Matrix,
    ) -> Vec<Self> {
        let (seekers, reaches) = bound.reaches(channels);
        let mut sweeps = Vec::with_capacity(seekers.len());
        for (channel, reaches) in seekers.into_iter().zip(reaches.row_iter()) {
            sweeps.push(Self {
                bound,
                codewords,
                numbering,
                channel,
                reaches: reaches.iter().copied().collect(),
                partials: vec![None; bound.bundles.len()],
                loudest: Vec::with_capacity(bound.bundles.len()),
                loudness: Vec::with_capacity(bound.bundles.len()),
            });
        }
        sweeps
    }

    /// Whether `sweeps` will be quicker than the product of their channels with every codeword.
    pub(crate) fn pay(sweeps: &mut [Self]) -> bool {
        let tried = sweeps.len().min(TRIED_CHANNELS);
        let mut products = 0;
        for sweep in &mut sweeps[..tried] {
            products += sweep.noiseless_products();
            if products > tried * sweep.numbering.distinct.len() * sweep.codewords.elements() {
                return false;
            }
        }
        sweeps.iter().all(|sweep| sweep.channel.can_be_bounded())
    }

    /// Tries a sweep without noise, and gives the multiplications of a matrix product that is as slow.
    fn noiseless_products(&mut self) -> usize {
        let silence = vec![Complex32::ZERO; self.numbering.indices()];
        let contenders = self.contenders(Complex32::ZERO, 0.0, &silence);
        self.loudest.clear();
        self.loudness.clear();
        let slots: HashSet<usize> = contenders.iter().map(|&i| self.numbering.slot(i)).collect();
        let making =
            slots.len().saturating_sub(1) * self.codewords.elements() * PRODUCTS_A_CODEWORD;
        let bins: usize = self.partials.iter().flatten().map(|partial| partial.bins).sum();
        SLOWDOWN * bins * LANES + making
    }

    /// The index i that maximises |`direct` + wᵢᵀh + `sigma`·`unit_noise`ᵢ|.
    ///
    /// `channel` is h, and every call must give the same `unit_noise`, with a value for each index.
    pub fn strongest(
        &mut self,
        channel: &[Complex32],
        direct: Complex32,
        sigma: f32,
        unit_noise: &[Complex32],
    ) -> u32 {
        let contenders = self.contenders(direct, sigma, unit_noise);
        if let [only] = contenders[..] {
            return only;
        }
        let mut readings = Vec::with_capacity(contenders.len());
        for &index in &contenders {
            let signal = self.codewords.beam(self.numbering.codeword(index)).response(channel);
            readings.push(signal + direct + unit_noise[index as usize] * sigma);
        }
        contenders[strongest(&readings)]
    }

    /// The rising indices whose readings may be the strongest: at least one.
    fn contenders(&mut self, direct: Complex32, sigma: f32, unit_noise: &[Complex32]) -> Vec<u32> {
        let search = NoisySearch { direct, sigma, unit_noise, least: 0.0, seen: Vec::new() };
        let search = pulp::Arch::new().dispatch(Dispatched { sweep: self, search });
        let reaching = search.seen.into_iter().filter(|(_, upper)| *upper >= search.least);
        let mut indices: Vec<u32> = reaching.map(|(index, _)| index).collect();
        indices.sort_unstable();
        indices
    }

    #[inline(always)]
    fn measure_noise(&mut self, unit_noise: &[Complex32]) {
        let powers = self.numbering.largest_powers(unit_noise);
        for bundle in &self.bound.bundles {
            let mut each = [0.0; LANES];
            for (size, slot) in each.iter_mut().zip(bundle.slots) {
                *size = powers[slot as usize];
            }
            for size in &mut each {
                *size = size.sqrt();
            }
            self.loudest.push(largest(&each));
            self.loudness.push(each);
        }
    }

    /// Gives the most that the bundle's readings may still reach, or −∞ if they have all been `seen`.
    #[inline(always)]
    fn meet<S: Simd>(
        &mut self,
        simd: S,
        number: usize,
        depth: usize,
        search: &mut NoisySearch,
    ) -> f32 {
        let direct = search.direct.norm_sqr().sqrt();
        let mut least = self.loudness[number];
        for value in &mut least {
            *value = search.least - direct - search.sigma * *value;
        }
        let partial =
            self.partials[number].get_or_insert_with(|| Box::new(Partial::new(&self.channel)));
        let bundle = &self.bound.bundles[number];
        let is_whole = bundle.refine(simd, &self.channel, partial, &least, depth);
        self.reaches[number] = largest(&partial.upper);
        let beside = direct + search.sigma * self.loudest[number];
        if !is_whole {
            return beside + self.reaches[number];
        }
        let margin = self.bound.margin(&self.channel) + ROUNDING * beside;
        for &(index, lane) in &self.bound.members[number] {
            let lane = usize::from(lane);
            if partial.upper[lane] < least[lane] {
                continue;
            }
            let noise = search.unit_noise[index as usize] * search.sigma;
            let size = (partial.sum(lane) + search.direct + noise).norm_sqr().sqrt();
            let upper = size + partial.slack[lane];
            if upper >= search.least {
                search.least = search.least.max(size - partial.slack[lane] - margin);
                search.seen.push((index, upper));
            }
        }
        f32::NEG_INFINITY
    }
}

/// One sweep's way through the bundles.
struct NoisySearch<'a> {
    direct: Complex32,
    sigma: f32,
    unit_noise: &'a [Complex32],
    /// What a reading must be able to reach, to be a contender.
    least: f32,
    /// The indices that could when they were met, with their upper bounds.
    seen: Vec<(u32, f32)>,
}

struct Dispatched<'a, 'b, 'c> {
    sweep: &'a mut BoundedSweep<'b>,
    search: NoisySearch<'c>,
}

impl<'c> WithSimd for Dispatched<'_, '_, 'c> {
    type Output = NoisySearch<'c>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self { sweep, mut search } = self;
        if sweep.loudest.is_empty() {
            sweep.measure_noise(search.unit_noise);
        }
        let direct = search.direct.norm_sqr().sqrt();
        let bundles = sweep.reaches.iter().zip(&sweep.loudest);
        let mut reaches: Vec<f32> =
            bundles.map(|(reach, loudest)| direct + reach + search.sigma * loudest).collect();
        for depth in DEPTHS {
            let likeliest = argmax(reaches.iter().copied());
            if reaches[likeliest] >= search.least {
                reaches[likeliest] = sweep.meet(simd, likeliest, usize::MAX, &mut search);
            }
            for (number, reach) in reaches.iter_mut().enumerate() {
                if *reach >= search.least {
                    *reach = sweep.meet(simd, number, depth, &mut search);
                }
            }
        }
        search
    }
}
