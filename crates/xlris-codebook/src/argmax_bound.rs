//! Narrowing the search for a channel's best codeword, without ever losing it.
//!
//! In [`Beamspace`], |wᵀc| ≤ Σ ‖w‖·‖c‖ over the patches of bins. With each patch's largest ‖w‖ in a
//! [`Bundle`], one short sum rules out all of a bundle that points elsewhere. The others are summed
//! from their strongest bins on, until they fall short of a codeword that has been seen. The bounds
//! hold for any channel, array and states, which decide only how soon they tell.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use pulp::{Simd, WithSimd};
use xlris_base::{Matrix, power};
use xlris_geometry::Layout;

use crate::beamspace::{Beamspace, Spectrum};
use crate::blocks::KEPT_WEIGHTS;
use crate::bundle::{Bundle, DEPTHS, LANES, Partial, Seeker, bundled, largest};
use crate::codewords::Codewords;
use crate::numbering::Numbering;

/// A codeword this close to the best, as a share of ‖w‖·‖c‖, stays a contender. That covers the
/// rounding of `f32` sums, here and in the full products that decide between contenders.
pub(crate) const ROUNDING: f32 = 2e-5;

/// A near codebook in beamspace.
#[derive(Debug)]
pub(crate) struct ArgmaxBound {
    space: Beamspace,
    count: usize,
    pub bundles: Vec<Bundle>,
    /// For each bundle, the book's indices that name its codewords, each with its lane.
    pub members: Vec<Vec<(u32, u8)>>,
    /// Patches × bundles: the largest norm that one of a bundle's codewords has there.
    patch_norms: Mat<f32>,
    largest_norm: f32,
}

impl ArgmaxBound {
    /// For `codewords` that focus on the grid points of `layout`.
    pub fn new(layout: &Layout, codewords: &Codewords, numbering: &Numbering) -> Self {
        Self::keeping(KEPT_WEIGHTS, layout, codewords, numbering)
    }

    /// Where `most_weights` cannot hold every bin, the bounds do without each bundle's weakest.
    pub fn keeping(
        most_weights: usize,
        layout: &Layout,
        codewords: &Codewords,
        numbering: &Numbering,
    ) -> Self {
        let indices = &numbering.distinct;
        let space = Beamspace::new(layout);
        let count = indices.len();
        let kept_bins = (most_weights / count).clamp(1, space.bins());
        let mut bundles = Vec::with_capacity(count.div_ceil(LANES));
        let mut patch_norms = Mat::<f32>::zeros(space.patch_count(), count.div_ceil(LANES));
        let mut largest_power: f32 = 0.0;
        let order = bundled(layout, indices);
        for (number, slots) in order.chunks(LANES).enumerate() {
            let beams = slots.iter().map(|&slot| codewords.beam(indices[slot as usize]));
            let spectra: Vec<Spectrum> =
                beams.map(|beam| space.beam(beam.coefficients())).collect();
            for spectrum in &spectra {
                largest_power = largest_power.max(power(&spectrum.bins) + spectrum.missed_power);
                let largest = patch_norms.col_as_slice_mut(number).iter_mut();
                for (largest, norm) in largest.zip(space.patch_norms(spectrum)) {
                    *largest = largest.max(norm);
                }
            }
            bundles.push(Bundle::new(slots, &spectra, kept_bins));
        }
        let members = members(&order, numbering);
        Self { space, count, bundles, members, patch_norms, largest_norm: largest_power.sqrt() }
    }

    /// About the most weights that it holds for `count` codewords.
    pub fn held_weights(count: usize, elements: usize) -> usize {
        /// A codeword's share of its bundle's norms and lists, counted in weights.
        const BOOKKEEPING: usize = 20;
        let weights = (count * elements).min(KEPT_WEIGHTS);
        weights + weights / (2 * LANES) + BOOKKEEPING * count
    }

    /// Each channel in beamspace, and channels × bundles: the bound from the patches.
    pub fn reaches(&self, channels: &Matrix) -> (Vec<Seeker>, Mat<f32>) {
        let mut norms = Mat::<f32>::zeros(self.space.patch_count(), channels.height());
        let mut seekers = Vec::with_capacity(channels.height());
        for (user, channel) in channels.rows().enumerate() {
            let spectrum = self.space.channel(channel);
            norms.col_as_slice_mut(user).copy_from_slice(&self.space.patch_norms(&spectrum));
            seekers.push(Seeker::new(spectrum));
        }
        let mut reaches = Mat::zeros(channels.height(), self.bundles.len());
        matmul(&mut reaches, Accum::Replace, norms.transpose(), &self.patch_norms, 1.0, Par::Seq);
        (seekers, reaches)
    }

    /// How far below the best a codeword stays a contender.
    #[inline(always)]
    pub fn margin(&self, channel: &Seeker) -> f32 {
        ROUNDING * self.largest_norm * channel.power.sqrt() as f32
    }

    /// For each channel, the rising slots of the codewords that may be its best: at least one.
    pub fn contenders(&self, channels: &Matrix) -> Vec<Vec<u32>> {
        let (seekers, reaches) = self.reaches(channels);
        let mut searches = Vec::with_capacity(seekers.len());
        for channel in seekers {
            let margin = self.margin(&channel);
            searches.push(BoundedArgmax { channel, margin, least: 0.0, seen: Vec::new() });
        }
        let bundles = &self.bundles;
        pulp::Arch::new().dispatch(Searches { bundles, reaches, searches: &mut searches });
        searches.into_iter().map(|search| search.contenders(self.count)).collect()
    }
}

/// [`ArgmaxBound::members`], for slots that are bundled in some `order`.
fn members(order: &[u32], numbering: &Numbering) -> Vec<Vec<(u32, u8)>> {
    let mut places = vec![0; order.len()];
    for (place, &slot) in order.iter().enumerate() {
        places[slot as usize] = place;
    }
    let mut members = vec![Vec::new(); order.len().div_ceil(LANES)];
    for index in 0..numbering.indices() as u32 {
        let place = places[numbering.slot(index)];
        members[place / LANES].push((index, (place % LANES) as u8));
    }
    members
}

/// One channel's way through the bundles.
struct BoundedArgmax {
    channel: Seeker,
    margin: f32,
    /// What a codeword must be able to reach, to be a contender.
    least: f32,
    /// Codewords that could when they were met, with their upper bounds.
    seen: Vec<(u32, f32)>,
}

impl BoundedArgmax {
    /// Gives the most that the bundle's codewords may still reach, or −∞ if they have all been `seen`.
    #[inline(always)]
    fn meet<S: Simd>(&mut self, simd: S, bundle: &Bundle, depth: usize) -> f32 {
        let mut partial = Partial::new(&self.channel);
        let least = [self.least; LANES];
        let is_whole = bundle.refine(simd, &self.channel, &mut partial, &least, depth);
        self.least = self.least.max(partial.assured() - self.margin);
        if !is_whole {
            return largest(&partial.upper);
        }
        for (slot, upper) in bundle.slots.into_iter().zip(partial.upper) {
            if upper >= self.least {
                self.seen.push((slot, upper));
            }
        }
        f32::NEG_INFINITY
    }

    fn contenders(self, count: usize) -> Vec<u32> {
        if !self.channel.can_be_bounded() {
            return (0..count as u32).collect();
        }
        let reaching = self.seen.into_iter().filter(|(_, upper)| *upper >= self.least);
        let mut slots: Vec<u32> = reaching.map(|(slot, _)| slot).collect();
        slots.sort_unstable();
        slots.dedup();
        slots
    }
}

struct Searches<'a> {
    bundles: &'a [Bundle],
    /// Channels × bundles: the bound from the patches, and then from the sums so far.
    reaches: Mat<f32>,
    searches: &'a mut [BoundedArgmax],
}

impl WithSimd for Searches<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        for depth in DEPTHS {
            // Each channel starts with its likeliest bundle, so that most others fall short at once.
            for (user, number) in self.likeliest().into_iter().enumerate() {
                let bundle = &self.bundles[number as usize];
                self.reaches[(user, number as usize)] =
                    self.searches[user].meet(simd, bundle, usize::MAX);
            }
            // A bundle stays in the cache while it meets every channel.
            for (number, bundle) in self.bundles.iter().enumerate() {
                let reaches = self.reaches.col_as_slice_mut(number);
                for (search, reach) in self.searches.iter_mut().zip(reaches) {
                    if *reach >= search.least {
                        *reach = search.meet(simd, bundle, depth);
                    }
                }
            }
        }
    }
}

impl Searches<'_> {
    /// For each channel, the bundle that may reach furthest.
    #[inline(always)]
    fn likeliest(&self) -> Vec<u32> {
        let mut likeliest = vec![0u32; self.searches.len()];
        let mut furthest = vec![0.0f32; self.searches.len()];
        for number in 0..self.bundles.len() {
            let leads = likeliest.iter_mut().zip(&mut furthest);
            for ((likeliest, furthest), &reach) in leads.zip(self.reaches.col_as_slice(number)) {
                *likeliest = if reach > *furthest { number as u32 } else { *likeliest };
                *furthest = if reach > *furthest { reach } else { *furthest };
            }
        }
        likeliest
    }
}
