//! Sixteen codewords that point about the same way, laid out to meet one channel at a time.

use num_complex::Complex32;
use pulp::Simd;
use xlris_base::ranked;
use xlris_geometry::{Layout, Point};

use crate::beamspace::Spectrum;

pub(crate) const LANES: usize = 16;
/// The bins of the first stage. Each later one doubles those so far.
const FIRST_BINS: usize = 16;

/// A search goes through the bundles twice, to these depths. The first pass finds where the best
/// codeword is, so that the second sums few bundles in full.
pub(crate) const DEPTHS: [usize; 2] = [1, usize::MAX];

/// A value for each codeword.
pub(crate) type BundleLanes = [f32; LANES];

/// The largest value, or 0. Those that are not negative sort as their bits do, which vectors compare.
#[inline(always)]
pub(crate) fn largest(values: &BundleLanes) -> f32 {
    let bits = values.iter().fold(0, |largest, value| value.to_bits().cast_signed().max(largest));
    f32::from_bits(bits.cast_unsigned())
}

/// The codewords' spectra, with the bins that hold most of their power first.
#[derive(Debug)]
pub(crate) struct Bundle {
    /// Each codeword's position in its book's list. The last one fills any spare lanes.
    pub slots: [u32; LANES],
    stages: Vec<BoundStage>,
}

#[derive(Debug)]
struct BoundStage {
    bins: Vec<u32>,
    values: Vec<Bin>,
    /// The norm of all that this stage and the earlier ones leave out.
    rest: BundleLanes,
}

#[derive(Clone, Debug)]
#[repr(align(64))]
struct Bin {
    re: BundleLanes,
    im: BundleLanes,
}

/// A channel, as a bundle meets it.
pub(crate) struct Seeker {
    bins: Vec<Complex32>,
    /// In `f64`, so that what is left of it stays exact as bins are taken off.
    pub power: f64,
}

impl Seeker {
    pub fn new(spectrum: Spectrum) -> Self {
        let in_bins: f64 = spectrum.bins.iter().map(|value| f64::from(value.norm_sqr())).sum();
        Self { power: in_bins + f64::from(spectrum.missed_power), bins: spectrum.bins }
    }

    /// Whether its bins can be squared without leaving the range of `f32`.
    pub fn can_be_bounded(&self) -> bool {
        (1e-20..1e30).contains(&self.power)
    }
}

/// wᵀc for a bundle's codewords w, as far as it has been summed.
#[derive(Clone)]
pub(crate) struct Partial {
    sum: Bin,
    /// How far each sum may be from the whole.
    pub slack: BundleLanes,
    /// The most that each |wᵀc| may be.
    pub upper: BundleLanes,
    /// The bins so far, and the stages that they fill.
    pub bins: usize,
    stages: usize,
    /// The channel's power in all other bins.
    rest_power: f64,
}

impl Partial {
    #[inline(always)]
    pub fn new(channel: &Seeker) -> Self {
        let unknown = [f32::INFINITY; LANES];
        let rest_power = channel.power;
        Self { sum: Bin::ZERO, slack: unknown, upper: unknown, bins: 0, stages: 0, rest_power }
    }

    #[inline(always)]
    pub fn sum(&self, lane: usize) -> Complex32 {
        Complex32::new(self.sum.re[lane], self.sum.im[lane])
    }

    /// What one of the codewords is sure to reach.
    #[inline(always)]
    pub fn assured(&self) -> f32 {
        let mut lower = self.upper;
        for (lower, slack) in lower.iter_mut().zip(&self.slack) {
            *lower -= 2.0 * slack;
        }
        largest(&lower)
    }

    #[inline(always)]
    fn may_reach(&self, least: &BundleLanes) -> bool {
        self.upper.iter().zip(least).fold(false, |any, (upper, least)| any | (upper >= least))
    }
}

impl Bundle {
    /// Keeps the `kept` strongest bins of one to [`LANES`] codewords.
    pub fn new(slots: &[u32], spectra: &[Spectrum], kept: usize) -> Self {
        let spectra: [&Spectrum; LANES] =
            std::array::from_fn(|lane| &spectra[lane.min(spectra.len() - 1)]);
        let mut powers = vec![0.0; spectra[0].bins.len()];
        for spectrum in spectra {
            for (sum, value) in powers.iter_mut().zip(&spectrum.bins) {
                *sum += value.norm_sqr();
            }
        }
        let order = ranked(&powers, powers.len());

        let mut stages = Vec::new();
        let mut first = 0;
        while first < kept {
            let end = (2 * first).max(FIRST_BINS).min(kept);
            let bins = &order[first..end];
            stages.push(BoundStage {
                bins: bins.iter().map(|&bin| bin as u32).collect(),
                values: bins.iter().map(|&bin| Bin::of(spectra, bin)).collect(),
                rest: [0.0; LANES],
            });
            first = end;
        }
        // Summed from the weakest bin up, since a difference of powers would lose the small ones.
        let mut rest_power = spectra.map(|spectrum| spectrum.missed_power);
        for &bin in order[kept..].iter().rev() {
            Bin::of(spectra, bin).add_power(&mut rest_power);
        }
        for stage in stages.iter_mut().rev() {
            stage.rest = rest_power.map(f32::sqrt);
            for bin in stage.values.iter().rev() {
                bin.add_power(&mut rest_power);
            }
        }
        Self { slots: std::array::from_fn(|lane| slots[lane.min(slots.len() - 1)]), stages }
    }

    /// Adds to `partial` a stage at a time, up to `depth` of them or until no codeword can reach its
    /// `least`. It says whether one still can with every stage summed.
    ///
    /// By Cauchy and Schwarz, the sum so far is within ‖rest of w‖·‖rest of c‖ of the whole.
    #[inline(always)]
    pub fn refine<S: Simd>(
        &self,
        simd: S,
        channel: &Seeker,
        partial: &mut Partial,
        least: &BundleLanes,
        depth: usize,
    ) -> bool {
        while partial.may_reach(least) {
            let Some(stage) = self.stages.get(partial.stages) else { return true };
            if partial.stages >= depth {
                break;
            }
            let (product, power) = stage.product(simd, &channel.bins);
            partial.stages += 1;
            partial.bins += stage.bins.len();
            partial.rest_power -= power;
            let rest = (partial.rest_power.max(0.0) as f32).sqrt();
            let stage_rest = stage.rest;
            for (lane, own_rest) in stage_rest.into_iter().enumerate() {
                partial.sum.re[lane] += product.re[lane];
                partial.sum.im[lane] += product.im[lane];
                partial.slack[lane] = own_rest * rest;
                partial.upper[lane] = partial.sum(lane).norm_sqr().sqrt() + partial.slack[lane];
            }
        }
        false
    }
}

impl BoundStage {
    /// Each codeword's product with a channel over these bins, and the channel's power in them.
    #[inline(always)]
    fn product<S: Simd>(&self, simd: S, channel: &[Complex32]) -> (Bin, f64) {
        // Four sums for each vector of lanes, so that none waits for another.
        let mut sums = [[simd.splat_f32s(0.0); 4]; LANES];
        let mut power = 0.0;
        for (&bin, values) in self.bins.iter().zip(&self.values) {
            let factor = channel[bin as usize];
            power += f64::from(factor.norm_sqr());
            let along = simd.splat_f32s(factor.re);
            let across = simd.splat_f32s(factor.im);
            let parts = S::as_simd_f32s(&values.re).0.iter().zip(S::as_simd_f32s(&values.im).0);
            for ((&re, &im), [a, b, c, d]) in parts.zip(&mut sums) {
                *a = simd.mul_add_e_f32s(re, along, *a);
                *b = simd.mul_add_e_f32s(im, across, *b);
                *c = simd.mul_add_e_f32s(re, across, *c);
                *d = simd.mul_add_e_f32s(im, along, *d);
            }
        }
        let mut product = Bin::ZERO;
        let real_parts = S::as_mut_simd_f32s(&mut product.re).0.iter_mut();
        let parts = real_parts.zip(S::as_mut_simd_f32s(&mut product.im).0);
        for ((re, im), [a, b, c, d]) in parts.zip(sums) {
            *re = simd.sub_f32s(a, b);
            *im = simd.add_f32s(c, d);
        }
        (product, power)
    }
}

impl Bin {
    const ZERO: Self = Self { re: [0.0; LANES], im: [0.0; LANES] };

    fn of(spectra: [&Spectrum; LANES], bin: usize) -> Self {
        let values = spectra.map(|spectrum| spectrum.bins[bin]);
        Self { re: values.map(|value| value.re), im: values.map(|value| value.im) }
    }

    fn add_power(&self, sums: &mut BundleLanes) {
        for ((sum, re), im) in sums.iter_mut().zip(self.re).zip(self.im) {
            *sum += re * re + im * im;
        }
    }
}

/// The positions in `points`, grid indices, in an order in which each run of [`LANES`] makes a bundle.
///
/// A focused beam covers the directions in which its point is seen from the surface's edges. So the
/// points are halved again and again along whichever of those four varies over most beam widths.
pub(crate) fn bundled(layout: &Layout, points: &[u32]) -> Vec<u32> {
    let outline = layout.array().outline();
    let width_m = outline.columns as f64 * outline.pitch_m;
    let height_m = outline.rows as f64 * outline.row_pitch_m;
    let mut seen = Vec::with_capacity(points.len());
    for (slot, &index) in (0..).zip(points) {
        let from =
            |x: f64, z: f64| (layout.grid().point(index) - Point::new(x, 0.0, z)).direction();
        let directions = [
            width_m * from(-width_m / 2.0, 0.0).x,
            width_m * from(width_m / 2.0, 0.0).x,
            height_m * from(0.0, -height_m / 2.0).z,
            height_m * from(0.0, height_m / 2.0).z,
        ];
        seen.push((slot, directions));
    }
    halve(&mut seen);
    seen.into_iter().map(|(slot, _)| slot).collect()
}

fn halve(seen: &mut [(u32, [f64; 4])]) {
    if seen.len() <= LANES {
        return;
    }
    let spread = |edge: usize| {
        let values = || seen.iter().map(|(_, directions)| directions[edge]);
        (values().fold(f64::MIN, f64::max) - values().fold(f64::MAX, f64::min)) as f32
    };
    let widest = xlris_base::argmax((0..4).map(spread));
    let middle = (seen.len() / 2).next_multiple_of(LANES);
    seen.select_nth_unstable_by(middle, |a, b| a.1[widest].total_cmp(&b.1[widest]));
    let (lower, upper) = seen.split_at_mut(middle);
    halve(lower);
    halve(upper);
}
