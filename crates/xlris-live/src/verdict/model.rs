//! What a beam is compared with: random beams, and what the study's geometry expects of them.

use std::collections::VecDeque;

use num_complex::Complex32;
use rand::rngs::ChaCha8Rng;
use xlris_base::random::permutation;
use xlris_base::{inner, power};
use xlris_codebook::best_power;
use xlris_geometry::Point;
use xlris_schemes::{Beam, Geometric, Probe, Result, Site};

use super::posterior::SurfaceGain;

/// Phases that stand for all, when the states' variance is worked out.
const PHASES: usize = 360;
/// The codewords that are drawn, and the fewest that must point elsewhere to stand for random beams.
const DRAWN_CODEWORDS: usize = 128;
const LEAST_ELSEWHERE: usize = 8;

/// The random beams for one beam's test.
pub(super) struct References {
    pub benchmark: Option<SurfaceGain>,
    /// Those to take in turn, in a random order, or none where any beam may be sent.
    codewords: VecDeque<Probe>,
}

impl References {
    /// With `only_codewords`, a `beam` that is a codeword is compared with others of its book.
    pub fn new(
        site: &Site,
        beam: &Probe,
        only_codewords: bool,
        rng: &mut ChaCha8Rng,
    ) -> Result<Self> {
        let (&Probe::Word(book, own), true) = (beam, only_codewords) else {
            return Ok(Self {
                benchmark: site.geometry().map(benchmark),
                codewords: VecDeque::new(),
            });
        };
        let count = site.codewords(book)?;
        let drawn = permutation(rng, count).into_iter().map(|index| index as u32);
        let others = drawn.filter(|&index| index != own || count == 1).take(DRAWN_CODEWORDS);
        let others: Vec<Probe> = others.map(|index| Probe::Word(book, index)).collect();

        if let Site::Geometric(site) = site
            && !site.has_own_codebook()
        {
            // A random beam overlaps any other by 1/N on average.
            let most = 2.0 / site.elements() as f32;
            let beam = site.beam(beam);
            let mut elsewhere = others.clone();
            elsewhere.retain(|other| overlap(&site.beam(other), &beam) < most);
            if elsewhere.len() >= LEAST_ELSEWHERE {
                return Ok(Self { benchmark: Some(benchmark(site)), codewords: elsewhere.into() });
            }
        }
        Ok(Self { benchmark: None, codewords: others.into() })
    }

    /// No codeword comes twice before all have, since a few that repeat would misjudge a small book.
    pub fn draw(&mut self, site: &Site, rng: &mut ChaCha8Rng) -> Result<Probe> {
        let Some(codeword) = self.codewords.pop_front() else {
            return Ok(Probe::Beam(site.geometric()?.random_beam(rng)));
        };
        self.codewords.push_back(codeword.clone());
        Ok(codeword)
    }
}

/// A surface has N independent beams, and the luckiest of N random ones passes ln 1000N times their
/// mean power once in 1000. A small surface's best beam is hardly above that, so G/4 is enough there.
///
/// Over a band where a flat beam splits L ways, the mean over the tones scatters L times less, and so
/// does the best flat beam's power. Only true time delays win that back.
fn benchmark(site: &Geometric) -> SurfaceGain {
    let mut gain = gain_at_carrier(site);
    if site.alphabet().max_delay_s().is_some() {
        gain *= site.layout().widest_split().max(1.0);
    }
    SurfaceGain { gain, luck: (1000.0 * site.elements() as f64).ln().min(gain / 4.0) }
}

/// The best beam's power over a random beam's. A flat beam's is as many times lower as it splits.
pub(super) fn expected_margin(site: &Geometric) -> f64 {
    gain_at_carrier(site) / site.layout().widest_split().max(1.0)
}

/// G = max |(Γ − Γ̄)ᵀh|² / (var Γ · ‖h‖²).
///
/// It depends on the receiver's place only a little, so the middle of the region stands for it.
fn gain_at_carrier(site: &Geometric) -> f64 {
    let channel = line_of_sight(site, site.layout().region().uniform_point([0.5; 3]));
    let turn = |step: usize| Complex32::cis(std::f32::consts::TAU * step as f32 / PHASES as f32);
    let states = site.alphabet().round(&Beam::phase_of((0..PHASES).map(turn).collect()));
    let variance = power(&centred(&states)) / PHASES as f32;
    let mean = states.coefficients().iter().sum::<Complex32>() / PHASES as f32;
    let fixed = mean * channel.iter().sum::<Complex32>();
    best_power(site.alphabet(), &channel, -fixed) / f64::from(variance * power(&channel))
}

/// |aᴴb|² / (‖a‖²·‖b‖²) of two beams' coefficients, each less its mean.
pub(super) fn overlap(a: &Beam, b: &Beam) -> f32 {
    let [a, b] = [a, b].map(centred);
    inner(&a, &b).norm_sqr() / (power(&a) * power(&b)).max(f32::MIN_POSITIVE)
}

fn centred(beam: &Beam) -> Vec<Complex32> {
    let coefficients = beam.coefficients();
    let mean = coefficients.iter().sum::<Complex32>() / coefficients.len() as f32;
    coefficients.iter().map(|coefficient| coefficient - mean).collect()
}

/// h, up to one factor, with the taper of the transmitter.
fn line_of_sight(site: &Geometric, position: Point) -> Vec<Complex32> {
    let layout = site.layout();
    let mut channel = layout.cascade_to(position, site.optics().field);
    let lit = site.optics().illumination(layout);
    let scale = power(&lit).sqrt().max(f32::MIN_POSITIVE).recip();
    for ((value, lit), nominal) in channel.iter_mut().zip(lit).zip(layout.bs_ris_channel()) {
        *value *= lit * scale / nominal;
    }
    channel
}
