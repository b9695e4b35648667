//! A band's tones, the few nodes that stand for them, and the transform from tones to delays.
//!
//! A tone's place x is its offset from the carrier over the bandwidth B. Delays are in taps of 1/B, so
//! the delay τ multiplies a tone by exp(−j·2π·x·τ).

use std::fmt;
use std::sync::Arc;

use num_complex::Complex32;
use rustfft::{Fft, FftPlanner};
use xlris_base::simd::{phasor, vectorised, wrapped_phasor};
use xlris_base::{argmax, multiply};
use xlris_geometry::{Band, Point};
use xlris_link::Geometric;

/// Nodes for each tap that a response spreads over. With three, interpolation errs by under 2% at the
/// surface's ends.
const NODES_A_TAP: f64 = 3.0;
/// A tone is interpolated from this many nodes.
const STENCIL: usize = 6;
/// The taps by which true time delays may spread a probe, and the elements × taps that bound its cost.
const RAINBOW_TAPS: f64 = 10.0;
const RAINBOW_VALUES: f64 = 10_240.0;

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

    /// Visits, at each frequency, a `wave` that has the carrier's phase and comes `lengths` wavelengths
    /// further to each element than to the centre.
    pub fn disperse(
        &self,
        mut wave: Vec<Complex32>,
        lengths: &[f32],
        mut visit: impl FnMut(usize, &[Complex32]),
    ) {
        multiply(&mut wave, &self.turns(self.first, lengths), 1.0);
        let step = self.turns(self.step, lengths);
        for number in 0..self.count {
            visit(number, &wave);
            multiply(&mut wave, &step, 1.0);
        }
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
pub(super) fn lagging(turns: f32) -> Complex32 {
    phasor(turns.round_ties_even() - turns)
}

/// Lagrange's weights of some neighbouring nodes, for one place.
#[derive(Debug)]
pub(super) struct Stencil {
    pub first: usize,
    pub weights: Vec<f32>,
}

impl Stencil {
    pub fn new(nodes: &Comb, place: f64) -> Self {
        let position = (place - nodes.first) / nodes.step;
        if (position - position.round()).abs() < 1e-9 {
            return Self { first: position.round() as usize, weights: vec![1.0] };
        }
        let width = STENCIL.min(nodes.count);
        let first = (position as usize + 1).saturating_sub(width / 2).min(nodes.count - width);
        let used = first..first + width;
        let weight = |node: usize| {
            let others = used.clone().filter(|&other| other != node);
            let factor = |other: usize| (position - other as f64) / (node as f64 - other as f64);
            others.map(factor).product::<f64>() as f32
        };
        Self { first, weights: used.clone().map(weight).collect() }
    }
}

/// A surface spreads a wave over a few taps only, so its response is smooth across the band. It is
/// worked out at nodes, whose number does not grow with the tones'.
pub(crate) struct Tones {
    pub all: Comb,
    /// From the first tone to the last. Where the tones are few, they are the nodes.
    pub nodes: Comb,
    /// The most taps that a probe's response spreads over, and those of them that are its own doing.
    pub spread: f64,
    pub rainbow_spread: f64,
    /// The tones that each node stands for.
    pub node_weights: Vec<f32>,
    stencils: Vec<Stencil>,
    forward: Arc<dyn Fft<f32>>,
    inverse: Arc<dyn Fft<f32>>,
}

impl Tones {
    pub fn new(site: &Geometric) -> Self {
        let all = Comb::over(site.band(), site.band().tones());
        let count = Self::node_count(site);
        let nodes = Comb { count, step: -2.0 * all.first / (count - 1) as f64, ..all };
        let mut planner = FftPlanner::new();
        let mut tones = Self {
            all,
            nodes,
            spread: spread(site),
            rainbow_spread: rainbow_spread(site),
            node_weights: Vec::new(),
            stencils: (0..all.count).map(|tone| Stencil::new(&nodes, all.place(tone))).collect(),
            forward: planner.plan_fft_forward(all.count),
            inverse: planner.plan_fft_inverse(all.count),
        };
        let gathered = tones.gather(&vec![Complex32::ONE; all.count]);
        tones.node_weights = gathered.iter().map(|weight| weight.re).collect();
        tones
    }

    /// The nodes that a site needs.
    pub fn node_count(site: &Geometric) -> usize {
        site.band().tones().min(2 + (NODES_A_TAP * spread(site)).ceil() as usize)
    }

    /// M.
    pub fn len(&self) -> usize {
        self.all.count
    }

    /// A response at the tones, from that at the nodes.
    pub fn interpolate(&self, at_nodes: &[Complex32]) -> Vec<Complex32> {
        let value = |stencil: &Stencil| -> Complex32 {
            at_nodes[stencil.first..].iter().zip(&stencil.weights).map(|(u, w)| u * w).sum()
        };
        self.stencils.iter().map(value).collect()
    }

    /// The transpose of [`Self::interpolate`], so that a product over the tones becomes one over the nodes.
    pub fn gather(&self, at_tones: &[Complex32]) -> Vec<Complex32> {
        let mut at_nodes = vec![Complex32::ZERO; self.nodes.count];
        for (stencil, value) in self.stencils.iter().zip(at_tones) {
            for (sum, weight) in at_nodes[stencil.first..].iter_mut().zip(&stencil.weights) {
                *sum += value * weight;
            }
        }
        at_nodes
    }

    /// Turns each run of M tones into M taps of the same power. Tap t holds what is delayed by t.
    pub fn to_taps(&self, values: Vec<Complex32>) -> Vec<Complex32> {
        self.transformed(&*self.inverse, values)
    }

    /// The inverse of [`Self::to_taps`].
    pub fn to_tones(&self, values: Vec<Complex32>) -> Vec<Complex32> {
        self.transformed(&*self.forward, values)
    }

    /// The delay at which some runs of M tones hold most power, to a sixteenth of a tap.
    pub fn strongest_delay(&self, values: &[Complex32]) -> f64 {
        const STEPS: usize = 8;
        let mut powers = vec![0.0; STEPS * self.len()];
        for step in 0..STEPS {
            let ramp = self.all.ramp(-(step as f64) / STEPS as f64);
            let shifted = values.iter().zip(ramp.iter().cycle()).map(|(value, turn)| value * turn);
            for taps in self.to_taps(shifted.collect()).chunks(self.len()) {
                for (tap, value) in taps.iter().enumerate() {
                    powers[tap * STEPS + step] += value.norm_sqr();
                }
            }
        }
        argmax(powers) as f64 / STEPS as f64
    }

    fn transformed(&self, fft: &dyn Fft<f32>, mut values: Vec<Complex32>) -> Vec<Complex32> {
        fft.process(&mut values);
        let scale = (self.len() as f32).sqrt().recip();
        for value in &mut values {
            *value *= scale;
        }
        values
    }
}

impl fmt::Debug for Tones {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} tones on {} nodes", self.all.count, self.nodes.count)
    }
}

fn spread(site: &Geometric) -> f64 {
    let band = site.band();
    band.bandwidth_hz() / band.carrier_hz() * longest_lag(site) + rainbow_spread(site)
}

/// The most by which two elements' paths can differ over both hops, in wavelengths.
fn longest_lag(site: &Geometric) -> f64 {
    let layout = site.layout();
    let range = |value: &dyn Fn(Point) -> f64| {
        let values = || layout.array().points().map(value);
        values().fold(f64::MIN, f64::max) - values().fold(f64::MAX, f64::min)
    };
    let diagonal = range(&|p| p.x).hypot(range(&|p| p.y)).hypot(range(&|p| p.z));
    let incoming = layout.base_station().map_or(0.0, |place| range(&|p| (p - place).norm()));
    (diagonal + incoming) / layout.surface().wavelength_m()
}

fn rainbow_spread(site: &Geometric) -> f64 {
    let band = site.band();
    let longest = site.alphabet().max_delay_s().unwrap_or(0.0) * band.bandwidth_hz();
    let affordable = RAINBOW_TAPS.min(RAINBOW_VALUES / site.elements() as f64);
    let spread = longest.min(affordable).min(band.tones() as f64 / 2.0);
    // Within one tap, the tones all see the same.
    if spread < 1.0 { 0.0 } else { spread }
}
