//! The whole channel, element by element, with no model of it.
//!
//! With N + 1 pilots any readings fit some channel, so it cannot notice a phase that wanders.

use num_complex::Complex32;
use xlris_base::simd::wrapped_phasor;
use xlris_base::{Invalid, Matrix, add_scaled, argmax};
use xlris_codebook::{BandChannel, Beam, Goal, best_flat_beam};
use xlris_link::{
    Estimate, Geometric, Link, Probe, ReadingKind, Readings, Result, Scheme, SchemeMemory,
};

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
    pilots: usize,
    /// The commands that every probe steps through, so that no probe need be kept.
    cycle: Beam,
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

    /// Its probes are a DFT matrix where any phase is allowed, and else a Hadamard matrix.
    pub fn new(site: &Geometric, budget: Option<usize>) -> std::result::Result<Self, Invalid> {
        let pilots = Self::pilots(site, budget)?;
        let cycle = match site.alphabet().weights() {
            None => roots_of_unity(pilots),
            Some(states) => paley_sequence(site, &states, pilots - 1),
        };
        Ok(Self { site: site.clone(), pilots, cycle })
    }

    /// Probe t's commands or coefficients, from those of the cycle c. Its indices wrap around.
    ///
    /// ```text
    /// DFT:    Γₜₙ = c[t·(n + 1)], which leaves the constant column to the direct path
    /// Paley:  Γₜₙ = c[t + n], and c[1] throughout the last probe
    /// ```
    fn row(&self, cycle: &[Complex32], pilot: usize) -> Vec<Complex32> {
        let elements = self.site.elements();
        if pilot == cycle.len() {
            return vec![cycle[1]; elements];
        }
        let stride = if self.site.alphabet().is_continuous() { pilot } else { 1 };
        let mut row = vec![Complex32::ZERO; elements];
        let mut index = pilot;
        for value in &mut row {
            *value = cycle[index];
            index += stride;
            if index >= cycle.len() {
                index -= cycle.len();
            }
        }
        row
    }

    /// h and d on each tone, from each probe's readings on all tones.
    fn solve(&self, readings: &[Readings]) -> (Matrix, Vec<Complex32>) {
        let count = self.pilots as f32;
        let tones = self.site.band().tones();
        let mean_reading =
            |tone| readings.iter().map(|probe| probe.amplitude(tone)).sum::<Complex32>() / count;
        let mean_readings: Vec<Complex32> = (0..tones).map(mean_reading).collect();

        let mut channels = Matrix::zeros(tones, self.site.elements());
        let mut first_element = Vec::with_capacity(self.pilots);
        for (pilot, probe) in readings.iter().enumerate() {
            let coefficients = self.row(self.cycle.coefficients(), pilot);
            for (tone, sum) in channels.rows_mut().enumerate() {
                let deviation = probe.amplitude(tone) - mean_readings[tone];
                add_scaled(sum, deviation.conj(), &coefficients);
            }
            first_element.push(coefficients[0]);
        }

        // Every element has the same mean and the same variance.
        let mean = first_element.iter().sum::<Complex32>() / count;
        let energy: f32 = first_element.iter().map(|value| (value - mean).norm_sqr()).sum();
        let mut direct = Vec::with_capacity(tones);
        for (channel, mean_reading) in channels.rows_mut().zip(mean_readings) {
            channel.iter_mut().for_each(|sum| *sum = sum.conj() / energy);
            direct.push(mean_reading - mean * channel.iter().sum::<Complex32>());
        }
        (channels, direct)
    }

    /// Its memory: a round, its sums, and the channel that they give.
    pub fn memory(site: &Geometric, pilots: usize) -> SchemeMemory {
        let mut memory = SchemeMemory::of_lazy_round(site, pilots);
        memory.trial_bytes +=
            SchemeMemory::of_beams(2 * site.band().tones(), site.elements()).bytes;
        memory
    }
}

impl Scheme for LeastSquares {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        let probe = |pilot| Probe::Beam(Beam::from_weights(&self.row(self.cycle.weights(), pilot)));
        let (cascaded, direct) = self.solve(&link.sound_tones_lazily((0..self.pilots).map(probe))?);
        let channel = BandChannel { band: self.site.band(), cascaded: &cascaded, direct: &direct };
        let beam = best_flat_beam(self.site.alphabet(), channel, Goal::Power);
        link.estimate(Estimate::new(cascaded, true).with_direct(direct));
        Ok(Probe::Beam(beam))
    }

    fn budget(&self) -> Option<usize> {
        Some(self.pilots)
    }
}

/// cₖ = exp(−j·2π·k/T).
fn roots_of_unity(count: usize) -> Beam {
    Beam::phase_of((0..count).map(|k| wrapped_phasor(-(k as f64) / count as f64)).collect())
}

/// Of the two states that are furthest apart, cₖ is the first if k is a square modulo the `prime`
/// other than 0, and else the second.
fn paley_sequence(site: &Geometric, states: &[Complex32], prime: usize) -> Beam {
    let applied = |weights: &[Complex32]| site.alphabet().round(&Beam::from_weights(weights));
    let all = applied(states);
    let values = all.coefficients();
    let pair = argmax(values.iter().flat_map(|a| values.iter().map(move |b| (a - b).norm())));

    let mut sequence = vec![states[pair % states.len()]; prime];
    for root in 1..prime as u64 {
        sequence[(root * root % prime as u64) as usize] = states[pair / states.len()];
    }
    applied(&sequence)
}

/// Whether `order` − 1 is a prime that leaves 3 when divided by 4.
fn is_paley(order: usize) -> bool {
    let prime = order - 1;
    prime % 4 == 3 && (2..=prime.isqrt()).all(|divisor| !prime.is_multiple_of(divisor))
}
