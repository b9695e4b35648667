//! The whole channel, element by element, with no model of it.

use num_complex::Complex32;
use xlris_base::simd::wrapped_phasor;
use xlris_base::{Invalid, Matrix, add_scaled, argmax};
use xlris_codebook::{BandChannel, Beam, Goal, best_flat_beam};
use xlris_link::{Geometric, Link, Probe, ReadingKind, Result, Scheme};

const MAX_BUDGET: usize = 1 << 20;

/// Least squares on orthogonal probes, as in Jensen and de Carvalho, arXiv 1909.09440.
///
/// Over the T probes, each element's coefficients less their mean Γ̄ are orthogonal to every other's.
/// So the least-squares solution of yₜ = d + Σₙ Γₜₙ·hₙ is
///
/// ```text
/// hₙ = Σₜ conj(Γₜₙ)·(yₜ − ȳ) / Σₜ |Γₜₙ − Γ̄|²,    d = ȳ − Γ̄·Σₙ hₙ.
/// ```
#[derive(Clone, Debug)]
pub struct LeastSquares {
    site: Geometric,
    beams: Vec<Beam>,
}

impl LeastSquares {
    /// The pilots that it spends of a `budget`. By default they are the fewest that will do.
    pub fn pilots(site: &Geometric, budget: Option<usize>) -> std::result::Result<usize, Invalid> {
        if site.tone_readings() == ReadingKind::Power {
            let problem = "is \"least-squares\", which needs each reading's phase, and this receiver \
                           gives only powers: `omp`, `dft-range`, `csm` and `greedy` do without";
            return Err(Invalid::new("kind", problem));
        }
        let is_possible = |&pilots: &usize| site.alphabet().is_continuous() || is_paley(pilots);
        let mut least = site.elements() + 1;
        while !is_possible(&least) {
            least += 1;
        }
        let budget = budget.unwrap_or(least);
        if !(least..=MAX_BUDGET).contains(&budget) {
            let problem = format!(
                "is {budget}: least squares on this surface takes {least} to {MAX_BUDGET} pilots, \
                 and `omp` does with fewer"
            );
            return Err(Invalid::new("budget", problem));
        }
        Ok((least..=budget).rfind(is_possible).unwrap_or(least))
    }

    /// Makes the probes: a DFT matrix where any phase is allowed, and else a Hadamard matrix.
    pub fn new(site: &Geometric, budget: Option<usize>) -> std::result::Result<Self, Invalid> {
        let pilots = Self::pilots(site, budget)?;
        let beams = match site.alphabet().weights() {
            None => dft_beams(site, pilots),
            Some(states) => hadamard_beams(site, &states, pilots),
        };
        Ok(Self { site: site.clone(), beams })
    }

    /// h and d, from one tone's reading of each probe.
    fn solve(&self, readings: Vec<Complex32>) -> (Vec<Complex32>, Complex32) {
        let count = readings.len() as f32;
        let mean_reading = readings.iter().sum::<Complex32>() / count;
        // Every element has the same mean and the same variance.
        let first_element = || self.beams.iter().map(|beam| beam.coefficients()[0]);
        let mean = first_element().sum::<Complex32>() / count;
        let energy: f32 = first_element().map(|value| (value - mean).norm_sqr()).sum();

        let mut conjugate = vec![Complex32::ZERO; self.site.elements()];
        for (beam, reading) in self.beams.iter().zip(readings) {
            add_scaled(
                &mut conjugate,
                (reading - mean_reading).conj() / energy,
                beam.coefficients(),
            );
        }
        let channel: Vec<Complex32> = conjugate.iter().map(Complex32::conj).collect();
        let direct = mean_reading - mean * channel.iter().sum::<Complex32>();
        (channel, direct)
    }
}

impl Scheme for LeastSquares {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        let probes: Vec<Probe> = self.beams.iter().cloned().map(Probe::Beam).collect();
        let readings = link.sound_tones(&probes)?;
        let band = self.site.band();
        let (channels, direct): (Vec<_>, Vec<_>) = (0..band.tones())
            .map(|tone| self.solve(readings.iter().map(|tones| tones.amplitude(tone)).collect()))
            .unzip();
        let cascaded = Matrix::from_rows(self.site.elements(), channels);
        let channel = BandChannel { band, cascaded: &cascaded, direct: &direct };
        Ok(Probe::Beam(best_flat_beam(self.site.alphabet(), channel, Goal::Power)))
    }

    fn budget(&self) -> Option<usize> {
        Some(self.beams.len())
    }
}

/// Γₜₙ = exp(−j·2π·t·(n + 1)/T). The constant column is the direct path's.
fn dft_beams(site: &Geometric, pilots: usize) -> Vec<Beam> {
    let beam = |pilot: usize| {
        let weight = |n: usize| wrapped_phasor(-(pilot as f64) * n as f64 / pilots as f64);
        Beam::phase_of((1..=site.elements()).map(weight).collect())
    };
    (0..pilots).map(beam).collect()
}

/// Paley's matrix, in the two states that are furthest apart: with the prime p = T − 1, element n takes
/// the first in probe t < p if t + n is a square modulo p other than 0, and in the last probe.
fn hadamard_beams(site: &Geometric, states: &[Complex32], pilots: usize) -> Vec<Beam> {
    let applied = |weights: Vec<Complex32>| site.alphabet().round(&Beam::from_weights(&weights));
    let all = applied(states.to_vec());
    let values = all.coefficients();
    let pair = argmax(values.iter().flat_map(|a| values.iter().map(move |b| (a - b).norm())));
    let first = states[pair / states.len()];

    let prime = pilots - 1;
    let mut sequence = vec![states[pair % states.len()]; prime];
    for root in 1..prime as u64 {
        sequence[(root * root % prime as u64) as usize] = first;
    }
    let shifted = |t: usize| (0..site.elements()).map(|n| sequence[(t + n) % prime]).collect();
    (0..prime).map(shifted).chain([vec![first; site.elements()]]).map(applied).collect()
}

/// Whether `order` − 1 is a prime that leaves 3 when divided by 4.
fn is_paley(order: usize) -> bool {
    let prime = order - 1;
    prime % 4 == 3 && (2..=prime.isqrt()).all(|divisor| !prime.is_multiple_of(divisor))
}
