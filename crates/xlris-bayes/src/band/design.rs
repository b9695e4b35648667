//! The next probe over a band.
//!
//! It starts as a random mixture of likely paths' beams and climbs Σ p·log(1 + e²/s²), where e² sums over
//! the tones how far a path's readings would lie from the mean ones. To refine a path that has been found,
//! it puts that path on its flank.

use num_complex::Complex32;
use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use xlris_base::simd::phasor;
use xlris_base::{Matrix, add_scaled, argmax, dot};
use xlris_link::Probe;

use super::hypotheses::{BandHypotheses, sum};
use super::misfit::Phases;
use super::record::BandProbe;
use super::scan::BandDraw;
use super::search::{BandSearch, KnownBandPaths};
use super::tones::Comb;
use crate::aperture::ApertureSetting;
use crate::tuning::TUNING;

/// The paths that a probe is designed for, and the steps that it climbs.
const DRAWS: usize = 64;
const STEPS: usize = 5;
/// A probe is designed on fewer tones where its paths' waves would hold more values than this.
pub(crate) const MOST_WAVE_VALUES: usize = 1 << 21;
/// The rms phase by which a refining probe misses its path, in radians.
const FLANK: f64 = 0.6;
/// A path's reach grows as far as its uncertainty stays below this mean squared phase.
const SAFE_PHASE: f64 = 0.3;
/// The weight of a path's own power in e². It keeps the paths out of a probe's nulls.
const POWER_INTEREST: f32 = 0.1;
/// The share of a probe that lights a known path, where a new one is only seen beating with it.
const REFERENCE_SHARE: f32 = 0.5;

/// A probe that serves all of `searches`, as the pilot of this `number`.
pub(super) fn next_probe(
    searches: &[&BandSearch],
    number: usize,
    rng: &mut ChaCha8Rng,
) -> (Probe, BandProbe) {
    let hypotheses = searches[0].hypotheses;
    let mut aims = Vec::new();
    for search in searches {
        aims.extend(BandAim::all(search, number, rng));
    }
    // A probe has one reach and one set of delays, and the neediest user's decide.
    let neediest = &aims[argmax(aims.iter().map(|aim| aim.need))];
    let reach = neediest.reach;
    let delays = neediest.delays(hypotheses, rng);
    aims.retain(|aim| aim.reach == reach);

    let lags = delays.clone().unwrap_or_else(|| vec![0.0; reach]);
    let setting = serving(hypotheses, &aims, &lags, rng);
    let aperture = hypotheses.aperture();
    let mut beam = aperture.beam(&setting);
    if let Some(delays) = delays {
        let carrier_hz = hypotheses.carrier.site.band().carrier_hz();
        let longest_s = aperture.alphabet.max_delay_s().unwrap_or(0.0);
        let in_seconds = |&delay: &f32| (f64::from(delay) / carrier_hz).min(longest_s);
        beam = beam.with_delays(aperture.in_site_order(&delays).iter().map(in_seconds).collect());
    }
    (Probe::Beam(beam), BandProbe::new(hypotheses, setting.excitation, &lags))
}

fn serving(
    hypotheses: &BandHypotheses,
    aims: &[BandAim],
    delays: &[f32],
    rng: &mut ChaCha8Rng,
) -> ApertureSetting {
    let aperture = hypotheses.aperture();
    let reach = delays.len();
    let draws: usize = aims.iter().map(|aim| aim.draws.len()).sum();
    let count = hypotheses.tones.nodes.count.min(MOST_WAVE_VALUES / (draws * reach)).max(1);
    let comb = Comb::over(hypotheses.carrier.site.band(), count);
    // The readings are moved back by the delay that all elements share.
    let common = delays.iter().sum::<f32>() / reach as f32;
    let delays: Vec<f32> = delays.iter().map(|delay| delay - common).collect();

    let mut mixture = vec![Complex32::ZERO; reach];
    let mut waves = Vec::with_capacity(aims.len());
    for aim in aims {
        let mut rows = Matrix::zeros(0, reach);
        for draw in &aim.draws {
            let lengths = sum(&hypotheses.lengths(&draw.source, reach), &delays);
            let wave = aperture.elements.response(&draw.source, reach);
            comb.disperse(wave, &lengths, |_, wave| rows.push(wave));
            let wave = rows.row(rows.height() - 1 - rng.random_range(0..count));
            let amplitude = (aim.need * draw.weight).sqrt();
            add_scaled(&mut mixture, phasor(rng.random::<f32>() - 0.5) * amplitude, wave);
        }
        waves.push(rows);
    }
    let mut setting = aperture.matched(&mixture);
    let tones_each = hypotheses.tones.len() as f32 / count as f32;
    for _ in 0..STEPS {
        mixture.fill(Complex32::ZERO);
        for (aim, waves) in aims.iter().zip(&waves) {
            let pulls = aim.pulls(&comb, tones_each, waves, &setting.excitation);
            for (pull, wave) in pulls.into_iter().zip(waves.rows()) {
                add_scaled(&mut mixture, pull * aim.need, wave);
            }
        }
        setting = aperture.matched(&mixture);
    }
    setting
}

/// What one user wants of a probe.
struct BandAim {
    /// The share of its power that is at stake.
    need: f32,
    draws: Vec<BandDraw>,
    /// s².
    level: f32,
    is_coherent: bool,
    /// The elements that the probe should excite.
    reach: usize,
}

impl BandAim {
    /// To refine a path or to find one, whichever is worth more.
    fn all(search: &BandSearch, number: usize, rng: &mut ChaCha8Rng) -> Vec<Self> {
        let hypotheses = search.hypotheses;
        let aperture = hypotheses.aperture();
        let finding = |need: f64, rng: &mut ChaCha8Rng| Self {
            need: (need as f32).clamp(1e-6, 1.0),
            draws: search.scan.draws(hypotheses, DRAWS, rng.random()),
            level: search.scan.level,
            is_coherent: search.scan.is_coherent(),
            reach: aperture.window,
        };
        let Some(known) = &search.known else {
            return vec![finding(1.0, rng)];
        };
        let fit = &known.fit;
        let need = search.missing(known).max(f64::from(search.scan.power() / fit.power()));
        let is_growing = search.record.reach() < aperture.len();
        let mut aims = Vec::new();
        if is_growing || known.loss() > f64::from(TUNING.refining_worth) * need {
            let costliest = argmax((0..fit.paths.len()).map(|path| known.loss_of(path) as f32));
            aims.push(Self::refining(search, known, costliest, number, rng));
            if costliest == fit.strongest() {
                return aims;
            }
        } else {
            aims.push(finding(need, rng));
        }
        if fit.view.phases != Phases::Stable && !fit.view.has_direct() {
            let strongest = BandDraw::certain(fit.paths[fit.strongest()].source);
            aims.push(Self {
                need: REFERENCE_SHARE * aims[0].need,
                draws: vec![strongest],
                level: 0.0,
                ..aims[0]
            });
        }
        aims
    }

    /// The aim beside a path, along a coordinate that is drawn by what it costs, and to each side in turn.
    fn refining(
        search: &BandSearch,
        known: &KnownBandPaths,
        path: usize,
        number: usize,
        rng: &mut ChaCha8Rng,
    ) -> Self {
        let aperture = search.hypotheses.aperture();
        let mut source = known.fit.paths[path].source;
        let phases = |reach: usize| {
            let scales = aperture.elements.resolution(reach).scales(&source);
            let variances = known.fit.place_variances(path);
            (scales, [0, 1, 2].map(|axis| variances[axis] * scales[axis].powi(2)))
        };
        let mut reach = search.record.reach();
        while reach < aperture.len()
            && phases(aperture.len().min(2 * reach)).1.iter().sum::<f64>() < SAFE_PHASE
        {
            reach = aperture.len().min(2 * reach);
        }
        let (scales, variances) = phases(reach);
        // The largest of variance / exponential is drawn in proportion to the variance.
        let axis =
            argmax(variances.map(|variance| variance as f32 / -rng.random::<f32>().max(1e-9).ln()));
        let side = if number.is_multiple_of(2) { FLANK } else { -FLANK };
        source.coordinates[axis] += side / scales[axis].max(1.0);
        let need = (known.loss() as f32).clamp(1e-6, 1.0);
        Self { need, draws: vec![BandDraw::certain(source)], level: 0.0, is_coherent: true, reach }
    }

    /// Each element's true time delay in wavelengths, where the hardware has them. While the path may be
    /// anywhere they fan the tones out, so that one pilot tells more. Later they gather the tones on it.
    fn delays(&self, hypotheses: &BandHypotheses, rng: &mut ChaCha8Rng) -> Option<Vec<f32>> {
        /// A posterior is wide while this share of its draws differ.
        const WIDE_SHARE: f32 = 0.6;
        let aperture = hypotheses.aperture();
        let longest =
            (aperture.alphabet.max_delay_s()? * hypotheses.carrier.site.band().carrier_hz()) as f32;
        // Parked elements must add the same to every pilot.
        if aperture.window < aperture.len() {
            return None;
        }
        let heaviest = &self.draws[argmax(self.draws.iter().map(|draw| draw.weight))];
        let mut delays: Vec<f32> =
            hypotheses.lengths(&heaviest.source, self.reach).iter().map(|length| -length).collect();
        if self.draws.len() as f32 > WIDE_SHARE * DRAWS as f32 {
            let [a, b] = [0; 2].map(|_| &self.draws[rng.random_range(0..self.draws.len())]);
            let [across, up, _] = a.source.offset_from(&b.source).map(|offset| offset as f32);
            let places = aperture.elements.x.iter().zip(&aperture.elements.z);
            let along: Vec<f32> = places.map(|(x, z)| x * (across + 1e-6) + z * up).collect();
            let half = along.iter().fold(f32::MIN_POSITIVE, |half, along| half.max(along.abs()));
            let tones = &hypotheses.tones;
            let spread = (tones.rainbow_spread / tones.all.taps_a_wavelength) as f32;
            delays = along.iter().map(|along| 0.5 * spread * (along / half)).collect();
        }
        let least = delays.iter().copied().fold(f32::MAX, f32::min);
        let most = delays.iter().copied().fold(f32::MIN, f32::max);
        let scale = if most - least > longest { longest / (most - least) } else { 1.0 };
        Some(delays.iter().map(|delay| (delay - least) * scale).collect())
    }

    /// The factor on each of its `waves`, in the response whose matched beam points up the slope.
    fn pulls(
        &self,
        comb: &Comb,
        tones_each: f32,
        waves: &Matrix,
        excitation: &[Complex32],
    ) -> Vec<Complex32> {
        let responses: Vec<Complex32> = waves.rows().map(|wave| dot(wave, excitation)).collect();
        // A reading is its response times a factor, which for an amplitude also takes the phase away.
        let mut factors = Vec::with_capacity(responses.len());
        let mut means = vec![Complex32::ZERO; comb.count];
        for (draw, responses) in self.draws.iter().zip(responses.chunks(comb.count)) {
            for ((response, turn), mean) in
                responses.iter().zip(comb.ramp(draw.delay)).zip(&mut means)
            {
                let mut factor = draw.gain * turn;
                if !self.is_coherent {
                    factor = Complex32::from_polar(draw.gain.norm(), -response.arg());
                }
                *mean += factor * response * draw.weight;
                factors.push(factor);
            }
        }
        let mut pulls = Vec::with_capacity(responses.len());
        // Moving one path's reading moves the mean too.
        let mut drifts = vec![Complex32::ZERO; comb.count];
        let each =
            || self.draws.iter().zip(responses.chunks(comb.count)).zip(factors.chunks(comb.count));
        for ((draw, responses), factors) in each() {
            let unsure =
                TUNING.gain_interest * draw.gain_variance + POWER_INTEREST * draw.gain.norm_sqr();
            let offset = |tone: usize| factors[tone] * responses[tone] - means[tone];
            let squared =
                |tone: usize| offset(tone).norm_sqr() + unsure * responses[tone].norm_sqr();
            let distance: f32 = (0..comb.count).map(squared).sum();
            let pull = draw.weight / (self.level / tones_each + distance).max(f32::MIN_POSITIVE);
            for (tone, drift) in drifts.iter_mut().enumerate() {
                *drift += offset(tone) * pull;
                pulls.push(
                    (offset(tone).conj() * factors[tone] + responses[tone].conj() * unsure) * pull,
                );
            }
        }
        for (((draw, _), factors), pulls) in each().zip(pulls.chunks_mut(comb.count)) {
            for ((pull, factor), drift) in pulls.iter_mut().zip(factors).zip(&drifts) {
                *pull -= drift.conj() * factor * draw.weight;
            }
        }
        pulls
    }
}
