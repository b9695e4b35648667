//! The next probes: beams on whose reading the likely hypotheses disagree.

use num_complex::Complex32;
use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use xlris_codebook::{Alphabet, Beam, add_scaled, dot};
use xlris_geometry::simd::phasor;

use super::belief::{Belief, Draw};
use super::hypotheses::Hypotheses;
use super::tune;

/// A probe that serves all of `beliefs`, and its folded form.
///
/// It starts as a random mixture of the hypotheses' own beams, and climbs Σ p·log(1 + d²), where d is
/// how far a hypothesis's reading would lie from the mean one, against the noise. So it is wide while
/// the posterior is wide and the signal strong, and narrow where only a focused beam would be heard.
pub(super) fn next_probe(
    hypotheses: &Hypotheses,
    alphabet: &Alphabet,
    beliefs: &[&Belief],
    steps: usize,
    rng: &mut ChaCha8Rng,
) -> (Beam, Vec<Complex32>) {
    let count =
        if beliefs[0].is_coherent() { tune("draws", 48.0) } else { tune("adraws", 48.0) } as usize;
    let users: Vec<(bool, Vec<Draw>)> = beliefs
        .iter()
        .map(|belief| (belief.is_coherent(), belief.draws(count, rng.random())))
        .collect();
    let mut mixture = vec![Complex32::ZERO; hypotheses.folding.len()];
    for draw in users.iter().flat_map(|(_, draws)| draws) {
        add_scaled(
            &mut mixture,
            phasor(rng.random::<f32>() - 0.5) * draw.weight.sqrt(),
            draw.channel,
        );
    }
    let probe = |mixture: &[Complex32]| {
        let beam = alphabet.round(&hypotheses.matched_beam(mixture));
        let folded = hypotheses.folding.beam(beam.weights());
        (beam, folded)
    };
    let mut current = probe(&mixture);
    for _ in 0..steps {
        let keep = tune("keep", 0.3) / xlris_codebook::power(&mixture).sqrt().max(1e-20);
        let mut slope = vec![Complex32::ZERO; mixture.len()];
        users.iter().for_each(|(is_coherent, draws)| {
            add_slope(&mut slope, draws, *is_coherent, &current.1)
        });
        let scale = 1.0 / xlris_codebook::power(&slope).sqrt().max(1e-20);
        mixture
            .iter_mut()
            .zip(slope)
            .for_each(|(value, slope)| *value = *value * keep + slope * scale);
        current = probe(&mixture);
    }
    current
}

/// Adds the channel whose matched beam points up the slope of one user's objective.
fn add_slope(slope: &mut [Complex32], draws: &[Draw], is_coherent: bool, probe: &[Complex32]) {
    let (sharp, lambda, centre) = if is_coherent {
        (tune("s", 0.3), tune("lambda", 1.0), tune("centre", 1.0))
    } else {
        (tune("as", 0.3), tune("alambda", 1.0), tune("acentre", 1.0))
    };
    let responses: Vec<Complex32> = draws.iter().map(|draw| dot(draw.channel, probe)).collect();
    let expected = |draw: &Draw, response: Complex32| {
        draw.fit.gain * if is_coherent { response } else { response.norm().into() }
            + draw.fit.bypass
    };
    let mean: Complex32 = draws
        .iter()
        .zip(&responses)
        .map(|(draw, &response)| expected(draw, response) * draw.weight)
        .sum::<Complex32>()
        * centre;
    let pull = |(draw, &response): (&Draw, &Complex32)| {
        let (offset, doubt) = (expected(draw, response) - mean, lambda * draw.fit.gain_variance);
        (
            offset,
            doubt,
            draw.weight
                / (draw.fit.noise + sharp * (offset.norm_sqr() + doubt * response.norm_sqr())),
        )
    };
    let pulls: Vec<(Complex32, f32, f32)> = draws.iter().zip(&responses).map(pull).collect();
    // Moving one hypothesis's reading moves the mean too.
    let drift: Complex32 =
        pulls.iter().map(|(offset, _, share)| offset * share).sum::<Complex32>() * centre;
    for ((draw, response), (offset, doubt, share)) in draws.iter().zip(responses).zip(pulls) {
        let along = (offset * share - drift * draw.weight).conj() * draw.fit.gain;
        let phase =
            if is_coherent { Complex32::ONE } else { response.conj() / response.norm().max(1e-20) };
        add_scaled(slope, along * phase + response.conj() * doubt * share, draw.channel);
    }
}
