//! The channel that a posterior points to, and the best beam for it.

use num_complex::Complex32;
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use xlris_base::{Matrix, add_scaled, argmax, dot, inner, narrow, power, ranked};
use xlris_codebook::{BandChannel, Beam, Goal, best_band_beam, mean_power};
use xlris_link::{Belief, Estimate, Probe};

use super::aim::MOST_WAVE_VALUES;
use super::diffuse;
use super::fit::PathFit;
use super::model::{PathModel, sum};
use super::noise::Phases;
use super::place_scan::{PlaceDraw, PlaceScan};
use super::record::SentProbe;
use super::state::{KnownPaths, PathState};
use crate::adaptive::{Conclusion, SHORTLIST};
use crate::source::Source;
use crate::tones::Comb;

/// The draws behind an answer before any path is known, unless they would hold more than so many values.
const DRAWS: usize = 96;
const MOST_VALUES: usize = 1 << 20;
/// A share of the power that is not worth working out.
const NEGLIGIBLE: f64 = 0.001;

/// The channel as far as it is known.
pub(crate) struct ChannelGuess<'a> {
    model: &'a PathModel,
    /// The response at all elements and the direct path, on each tone.
    responses: Matrix,
    direct: Vec<Complex32>,
    /// Before any path is known, responses at the carrier that stand for the posterior, with their weights.
    samples: Vec<(f32, Vec<Complex32>)>,
    /// Over a band, those draws' sources instead.
    sources: Vec<(f32, Source)>,
    /// The factor that makes the responses a posterior mean.
    shrinkage: Complex32,
    has_phase: bool,
    /// σ² on a tone.
    noise: f64,
}

impl<'a> ChannelGuess<'a> {
    fn empty(model: &'a PathModel, has_phase: bool, noise: f64) -> Self {
        Self {
            model,
            responses: Matrix::zeros(model.tones.len(), model.aperture().len()),
            direct: vec![Complex32::ZERO; model.tones.len()],
            samples: Vec::new(),
            sources: Vec::new(),
            shrinkage: Complex32::ONE,
            has_phase,
            noise,
        }
    }

    /// The posterior mean of the paths of a `fit`.
    pub fn of_fit(state: &PathState<'a>, fit: &PathFit) -> Self {
        let aperture = state.model.aperture();
        let mut guess = Self::empty(state.model, fit.phases == Phases::Stable, fit.noise.on_tone());
        for (number, path) in fit.paths.iter().enumerate() {
            let mut response = aperture.elements.response(&path.source, aperture.len());
            // Where θ is uncertain, the mean of the wave is smaller by exp(−phase²/2).
            if path.reach() < aperture.len() {
                let kept =
                    (-state.phase_variance(fit, number, aperture.len()) / 2.0).exp().max(0.01);
                response[path.reach()..].iter_mut().for_each(|value| *value *= kept as f32);
            }
            guess.add(narrow(path.centred_gain()), response, &path.source, path.gain.delay);
        }
        for direct in &fit.directs {
            let ramp = state.model.tones.all.ramp(direct.delay);
            add_scaled(&mut guess.direct, narrow(direct.value), &ramp);
        }
        guess
    }

    /// The same, with what is expected of one more path and of what is no path.
    pub fn of_paths(state: &PathState<'a>, known: &KnownPaths) -> Self {
        let model = state.model;
        let fit = &known.fit;
        let mut guess = Self::of_fit(state, fit);
        let mut probability = state.next_path_probability(known) as f32;
        if let Some(places) = state.likely_places()
            && model.tones.len() == 1
        {
            probability = 0.0;
            let draws = places.draws(&state.scan, DRAWS / 3, &mut ChaCha8Rng::seed_from_u64(0));
            let waves = PlaceDraw::waves(&draws, model, model.aperture().window, 0.0);
            for (draw, mut waves) in draws.iter().zip(waves) {
                guess.add(draw.weight.into(), waves.swap_remove(0), &Source::default(), 0.0);
            }
        }
        for draw in &state.scan.summary {
            let gain = draw.gain * draw.weight * probability;
            if f64::from(gain.norm_sqr()) > NEGLIGIBLE * NEGLIGIBLE * fit.power() {
                let source = &model.hypotheses.cell(draw.cell).source;
                let response = model.aperture().elements.response(source, model.aperture().window);
                guess.add(gain, response, source, draw.delay);
            }
        }
        if state.recovered() * state.missing.share() > NEGLIGIBLE {
            let strongest = &fit.paths[fit.strongest()];
            let response = diffuse::response(state.data(), fit, &state.missing);
            guess.add(Complex32::ONE, response, &strongest.source, strongest.gain.delay);
        }
        guess
    }

    /// Before any path is sure its phase is not, so the guess is the leading eigenvector of E[a·aᴴ].
    /// Also gives the share of a perfect focus that its beam gets of the draws.
    pub fn of_cells(state: &PathState<'a>) -> (Self, f64) {
        let model = state.model;
        let aperture = model.aperture();
        let scan = &state.scan;
        let draws = scan.draws(DRAWS.min(MOST_VALUES / aperture.len()).max(1), 0.5);
        let source = |cell: usize| &model.hypotheses.cell(cell).source;
        let mut samples = Vec::with_capacity(draws.len());
        for draw in &draws {
            samples
                .push((draw.weight, aperture.elements.response(source(draw.cell), aperture.len())));
        }
        let (response, share) = principal(&samples);

        // The direct path is given the phase that it has, on average, against that response.
        let mut mean = Complex32::ZERO;
        let mut beat = Complex32::ZERO;
        let mut direct = 0.0;
        for (draw, (_, sample)) in draws.iter().zip(&samples) {
            let part = draw.gain * inner(&response, sample) * draw.weight;
            mean += part;
            beat += draw.direct * part.conj();
            direct += draw.weight * draw.direct.norm();
        }
        // Readings that hardly differ look like a direct path, which then says nothing of the phase.
        if scan.log_odds < 1.0 {
            direct = 0.0;
        }
        let has_phase = scan.model().is_some_and(|model| model.phases == Phases::Stable);
        let averaged = (model.tones.len() / model.tones.parts.count) as f32;
        let mut guess = Self::empty(model, has_phase, (scan.noise() * averaged).into());
        let gain = (scan.power() * aperture.len() as f32).sqrt().max(1e-15);
        let served =
            |number: usize| draws[number].weight * inner(&response, &samples[number].1).norm_sqr();
        let nearest = draws[argmax((0..draws.len()).map(served))];
        guess.add(gain.into(), response, source(nearest.cell), nearest.delay);
        let ramp = model.tones.all.ramp(nearest.delay);
        add_scaled(&mut guess.direct, Complex32::from_polar(direct, beat.arg()), &ramp);
        guess.shrinkage = if scan.is_coherent() { mean / gain } else { share.sqrt().into() };
        guess.samples = samples;
        if model.tones.len() > 1 {
            guess.sources =
                draws.iter().map(|draw| (draw.weight * scan.power(), *source(draw.cell))).collect();
        }
        let covered = aperture.window as f64 / aperture.len() as f64;
        (guess, f64::from(share) * covered * covered)
    }

    /// The same from the `places` of a map, each with all its images.
    pub fn of_places(state: &PathState<'a>, places: &PlaceScan) -> (Self, f64) {
        let model = state.model;
        let aperture = model.aperture();
        // Not the link's numbers, or asking would change the search.
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        let mut samples = Vec::new();
        let mut noise = 0.0;
        let count = DRAWS.min(MOST_VALUES / aperture.len()).max(1) / 2 + 1;
        let draws = places.draws(&state.scan, count, &mut rng);
        let waves = PlaceDraw::waves(&draws, model, aperture.len(), 1.0);
        for (draw, mut waves) in draws.iter().zip(waves) {
            let response = waves.swap_remove(0);
            samples.push((draw.weight / power(&response).max(1e-30), response));
            noise += draw.weight * draw.noise;
        }
        if samples.is_empty() {
            return Self::of_cells(state);
        }
        let (response, share) = principal(&samples);
        let mean = samples.iter().map(|(_, own)| inner(&response, own)).sum::<Complex32>()
            / samples.len() as f32;
        let mut guess = Self::empty(model, true, noise.into());
        guess.add(
            if mean.norm() > 1e-15 { mean } else { Complex32::ONE },
            response,
            &Source::default(),
            0.0,
        );
        guess.samples = samples;
        (guess, f64::from(share) * (aperture.window as f64 / aperture.len() as f64).powi(2))
    }

    /// Adds a `response` at the carrier, which spreads over the band as a path from `source` does.
    fn add(&mut self, gain: Complex32, response: Vec<Complex32>, source: &Source, delay: f64) {
        let tones = &self.model.tones.all;
        let count = response.len();
        let waves = tones.disperse(response, || self.model.lengths(source, count));
        for ((row, wave), turn) in self.responses.rows_mut().zip(waves).zip(tones.ramp(delay)) {
            add_scaled(&mut row[..count], gain * turn, &wave);
        }
    }

    /// The best beam that the hardware has for it, or unless `off_grid` the best codewords. The
    /// `belief` is of a beam that matches the channel, and the readings' `unit` is the estimate's.
    pub fn answer(mut self, off_grid: bool, mut belief: Belief, unit: f64) -> Conclusion {
        let aperture = self.model.aperture();
        let mut cascaded = Matrix::zeros(0, aperture.len());
        for (response, direct) in self.responses.rows().zip(&mut self.direct) {
            *direct -= aperture.parked_signal(response);
            cascaded.push(&aperture.channel(response));
        }
        let channel =
            BandChannel { band: self.model.tones.band, cascaded: &cascaded, direct: &self.direct };
        let goal = Goal::Rate { snr: self.noise.max(1e-30).recip() };
        let shortlist = if off_grid {
            vec![Probe::Beam(self.hedged(best_band_beam(&aperture.alphabet, channel, goal)))]
        } else {
            self.codewords(channel, goal)
        };
        // Neither a codeword nor the beam of the best rate has the most power.
        if !off_grid || channel.band.is_wide() {
            let power = |beam: &Beam| mean_power(&channel.signals(beam));
            let best = power(&best_band_beam(&aperture.alphabet, channel, Goal::Power));
            let own = power(&self.model.hypotheses.site.beam(&shortlist[0]));
            if self.sources.is_empty() {
                belief.efficiency *= (own / best.max(f64::MIN_POSITIVE)).min(1.0);
            }
        }

        let scale = unit as f32;
        for row in cascaded.rows_mut() {
            row.iter_mut().for_each(|value| *value *= self.shrinkage * scale);
        }
        let turn = Complex32::from_polar(scale, self.shrinkage.arg());
        let direct = self.direct.iter().map(|value| value * turn).collect();
        let estimate = Estimate::new(cascaded, self.has_phase).with_direct(direct);
        let is_whole = self.model.hypotheses.site.band().tones() == estimate.cascaded.height();
        Conclusion { shortlist, belief, estimate: if is_whole { Some(estimate) } else { None } }
    }

    /// A `beam` after it has climbed the mean rate over the places that the path may come from. A rate
    /// is a logarithm, so it comes to cover them all.
    fn hedged(&self, beam: Beam) -> Beam {
        const STEPS: usize = 16;
        let model = self.model;
        let aperture = model.aperture();
        let total: f32 = self.sources.iter().map(|(power, _)| power).sum();
        let parts = Comb::over(model.tones.band, model.tones.nodes.count);
        let stride =
            (self.sources.len() * parts.count * aperture.len()).div_ceil(MOST_WAVE_VALUES).max(1);
        let sent = SentProbe::new(model, beam.clone(), false);
        let mut rows = Vec::new();
        for (power, source) in self.sources.iter().step_by(stride) {
            let lags = || sum(&model.lengths(source, aperture.len()), &sent.delays);
            if sent.delays.len() == aperture.len() {
                let waves =
                    parts.disperse(aperture.elements.response(source, aperture.len()), lags);
                rows.extend(waves.into_iter().map(|wave| (power / total, aperture.channel(&wave))));
            }
        }
        let noise = self.noise as f32 / total;
        let rate = |beam: &Beam| -> f32 {
            rows.iter()
                .map(|(weight, row)| weight * (beam.response(row).norm_sqr() / noise).ln_1p())
                .sum()
        };
        let mut weights = beam.weights().to_vec();
        let mut best = (rate(&beam), beam.clone());
        for _ in 0..if self.sources.len() > 1 { STEPS } else { 0 } {
            let mut slope = vec![Complex32::ZERO; weights.len()];
            for (weight, row) in &rows {
                let signal = dot(&weights, row);
                add_scaled(&mut slope, signal.conj() * (weight / (noise + signal.norm_sqr())), row);
            }
            // Half of the way, since a whole step swings to whichever place was served worst.
            let size = (power(&slope) / slope.len() as f32).sqrt().max(f32::MIN_POSITIVE);
            let moved = Beam::phase_of(
                weights.iter().zip(slope).map(|(own, slope)| own + slope.conj() / size).collect(),
            );
            weights = moved.weights().to_vec();
            let rounded = aperture.alphabet.round(
                &beam.delays_s().map_or(moved.clone(), |own| moved.with_delays(own.to_vec())),
            );
            if rate(&rounded) > best.0 {
                best = (rate(&rounded), rounded);
            }
        }
        best.1
    }

    /// The near codewords that are worth most, the best first.
    fn codewords(&self, channel: BandChannel, goal: Goal) -> Vec<Probe> {
        let hypotheses = &self.model.hypotheses;
        let site = &hypotheses.site;
        // A focused codeword is chosen for its focus, as `gain` measures it.
        let none = vec![Complex32::ZERO; channel.direct.len()];
        let counts_direct = site.has_own_codebook() && self.samples.is_empty();
        let channel =
            BandChannel { direct: if counts_direct { channel.direct } else { &none }, ..channel };
        let middle = channel.direct.len() / 2;
        let count = if channel.band.is_wide() { 4 * SHORTLIST } else { SHORTLIST };
        let candidates = hypotheses.codewords().best(
            site,
            channel.cascaded.row(middle),
            channel.direct[middle],
            count,
        );
        let mut values = Vec::with_capacity(candidates.len());
        for &index in &candidates {
            let beam = site.beam(&Probe::near(index));
            if self.samples.is_empty() || channel.band.is_wide() {
                values.push(goal.value(&channel.signals(&beam)) as f32);
            } else {
                let lit = hypotheses.aperture.lit(&beam);
                values.push(
                    self.samples
                        .iter()
                        .map(|(weight, own)| weight * dot(own, &lit).norm_sqr())
                        .sum(),
                );
            }
        }
        ranked(&values, SHORTLIST).into_iter().map(|slot| Probe::near(candidates[slot])).collect()
    }
}

/// The response of norm 1 whose beam gains most on average, and that mean as a share of a perfect focus.
fn principal(samples: &[(f32, Vec<Complex32>)]) -> (Vec<Complex32>, f32) {
    const STARTS: usize = 8;
    const ITERATIONS: usize = 2;
    let overlap = |response: &[Complex32]| -> f32 {
        samples.iter().map(|(weight, sample)| weight * inner(sample, response).norm_sqr()).sum()
    };
    // Starts that are spread over the posterior, so that the heaviest of several modes wins.
    let mut starts: Vec<usize> =
        (0..samples.len()).step_by(samples.len().div_ceil(STARTS)).collect();
    starts.push(argmax(samples.iter().map(|(weight, _)| *weight)));
    let start = starts[argmax(starts.iter().map(|&start| overlap(&samples[start].1)))];
    let mut response = samples[start].1.clone();
    for _ in 0..ITERATIONS {
        let mut next = vec![Complex32::ZERO; response.len()];
        for (weight, sample) in samples {
            add_scaled(&mut next, inner(sample, &response) * weight, sample);
        }
        let norm = power(&next).sqrt().max(1e-20);
        response = next.iter().map(|value| value / norm).collect();
    }
    let whole: f32 = samples.iter().map(|(weight, sample)| weight * power(sample)).sum();
    let share = overlap(&response) / whole.max(1e-20);
    (response, share)
}
