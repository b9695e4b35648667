//! The beam of the highest expected rate over the band, and what is expected of it.

use num_complex::Complex32;
use xlris_base::{Invalid, Matrix, add_scaled, dot, multiply, ranked};
use xlris_codebook::{BandChannel, Beam, Goal, best_band_beam};
use xlris_geometry::{Band, Point};
use xlris_link::{Belief, Estimate, Probe};

use super::design::MOST_WAVE_VALUES;
use super::hypotheses::BandHypotheses;
use super::search::{BandSearch, KnownBandPaths};
use super::tones::Comb;
use crate::answer::{CONVINCING, SHORTLIST};
use crate::source::Source;

/// The draws behind an answer before any path is sure, and the steps that it climbs on them.
const DRAWS: usize = 48;
const STEPS: usize = 24;
/// The draws that stand for one more path beside those that are known.
const NEXT_PATH_DRAWS: usize = 12;

/// One channel that the user may have, in the site's order of elements.
struct ChannelSample {
    weight: f32,
    /// A row for each tone.
    cascaded: Matrix,
    direct: Vec<Complex32>,
}

/// The channel as far as it is known: one fit, or the draws of a scan with the heaviest first.
pub(super) struct BandEstimate {
    samples: Vec<ChannelSample>,
    /// The samples' band, which may have fewer tones than the site's.
    band: Band,
    /// 1/σ² in the samples' unit.
    snr: f32,
    /// The source of the user's own path.
    source: Source,
}

impl BandEstimate {
    pub fn new(search: &BandSearch) -> Result<Self, Invalid> {
        match &search.known {
            Some(known) => Ok(Self::of_paths(search, known)),
            None => Self::of_cells(search),
        }
    }

    fn of_paths(search: &BandSearch, known: &KnownBandPaths) -> Self {
        let hypotheses = search.hypotheses;
        let aperture = hypotheses.aperture();
        let tones = &hypotheses.tones.all;
        let paths = &known.fit.paths;
        let mut responses = Matrix::zeros(tones.count, aperture.len());
        for path in paths {
            add_path(hypotheses, tones, &path.source, path.gain, path.delay, &mut responses);
        }
        for draw in search.scan.draws(hypotheses, NEXT_PATH_DRAWS, 0.5) {
            add_path(
                hypotheses,
                tones,
                &draw.source,
                draw.gain * draw.weight,
                draw.delay,
                &mut responses,
            );
        }
        let mut direct = known.fit.view.direct.clone();
        if !direct.is_empty() {
            for (direct, response) in direct.iter_mut().zip(responses.rows()) {
                *direct -= aperture.parked_signal(response);
            }
        }
        direct.resize(tones.count, Complex32::ZERO);
        let own = &paths[known.users_path(hypotheses)];
        let mut source = own.source;
        let nearest = hypotheses.carrier.cell(own.cell).source.coordinates[2] / 4.0;
        source.coordinates[2] = source.coordinates[2].max(nearest);
        Self {
            samples: vec![ChannelSample {
                weight: 1.0,
                cascaded: cascaded(hypotheses, &responses),
                direct,
            }],
            band: hypotheses.carrier.site.band(),
            snr: search.noise_power.recip(),
            source,
        }
    }

    fn of_cells(search: &BandSearch) -> Result<Self, Invalid> {
        let hypotheses = search.hypotheses;
        let elements = hypotheses.aperture().len();
        let most_rows = (MOST_WAVE_VALUES / elements).max(4);
        let tones = hypotheses.tones.nodes.count.min(most_rows / 2);
        let mut draws = search.scan.draws(hypotheses, DRAWS.min(most_rows / tones), 0.5);
        draws.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        let whole = hypotheses.carrier.site.band();
        let band = Band::new(whole.carrier_hz() / 1e9, whole.bandwidth_hz() / 1e9, tones)?;
        let mut samples = Vec::with_capacity(draws.len());
        for draw in &draws {
            let gain = (draw.gain.norm_sqr() + draw.gain_variance).sqrt().into();
            let mut responses = Matrix::zeros(tones, elements);
            add_path(hypotheses, &Comb::over(band, tones), &draw.source, gain, 0.0, &mut responses);
            let direct = vec![Complex32::ZERO; tones];
            samples.push(ChannelSample {
                weight: draw.weight,
                cascaded: cascaded(hypotheses, &responses),
                direct,
            });
        }
        Ok(Self { samples, band, snr: search.noise_power.recip(), source: draws[0].source })
    }

    /// The best beam for the likeliest channel. Where there are several, it climbs their mean rate from
    /// there, and so comes to cover them all.
    pub fn beam(&self, search: &BandSearch) -> Probe {
        let likeliest = self.best_for_likeliest(search, Goal::Rate { snr: self.snr.into() });
        if self.samples.len() == 1 {
            return Probe::Beam(likeliest);
        }
        let alphabet = &search.hypotheses.aperture().alphabet;
        let with_delays = |beam: Beam| match likeliest.delays_s() {
            Some(delays) => beam.with_delays(delays.to_vec()),
            None => beam,
        };
        let unit = with_delays(Beam::phase_of(vec![Complex32::ONE; likeliest.weights().len()]));
        let lags: Vec<_> =
            self.band.offsets_hz().map(|offset| unit.coefficients_at(offset)).collect();
        let mut weights = likeliest.weights().to_vec();
        let mut best = (self.rate(&likeliest), likeliest.clone());
        for _ in 0..STEPS {
            weights = self.climbed(&weights, &lags);
            let beam = with_delays(alphabet.round(&Beam::phase_of(weights.clone())));
            let rate = self.rate(&beam);
            if rate > best.0 {
                best = (rate, beam);
            }
        }
        Probe::Beam(best.1)
    }

    /// The fitted channel in the readings' unit.
    pub fn reported(&self, search: &BandSearch) -> Estimate {
        let scaled = |values: &[Complex32]| {
            values.iter().map(|value| value * search.record.unit as f32).collect()
        };
        let ChannelSample { cascaded, direct, .. } = &self.samples[0];
        Estimate::new(Matrix::new(cascaded.width(), scaled(cascaded.values())), true)
            .with_direct(scaled(direct))
    }

    /// The near codewords of the highest expected rate, the best first.
    pub fn codewords(&self, search: &BandSearch) -> Vec<u32> {
        let carrier = &search.hypotheses.carrier;
        let site = &carrier.site;
        let middle = self.samples[0].cascaded.row(self.band.tones() / 2);
        let shortlist = carrier.codewords().best(site, middle, Complex32::ZERO, 4 * SHORTLIST);
        let rate = |&index: &u32| self.rate(&site.beam(&Probe::near(index)));
        let rates: Vec<f32> = shortlist.iter().map(rate).collect();
        ranked(&rates, SHORTLIST).into_iter().map(|slot| shortlist[slot]).collect()
    }

    /// What the search believes, if it gives this answer.
    pub fn belief(&self, search: &BandSearch, answer: &Probe) -> Belief {
        let beam = search.hypotheses.carrier.site.beam(answer);
        let strongest = self.best_for_likeliest(search, Goal::Power);
        let most: f32 = self.powers(&strongest, &self.samples[0]).sum();
        let own = |sample: &ChannelSample| xlris_base::power(sample.cascaded.values());
        let mut efficiency = 0.0;
        for sample in &self.samples {
            let power =
                self.powers(&beam, sample).sum::<f32>() * (own(&self.samples[0]) / own(sample));
            efficiency += f64::from(sample.weight * (power / most).min(1.0));
        }
        let log_evidence = search.log_evidence();
        if let Some(known) = &search.known {
            efficiency *= expected_share(search, known);
        }
        let fits_model = search.known.is_some() && log_evidence > CONVINCING;
        if !fits_model {
            // The paths may be noise, so they count by their probability at even odds.
            efficiency /= 1.0 + (-log_evidence).exp();
        }
        Belief::new(efficiency, fits_model, log_evidence).at(self.position(search))
    }

    fn position(&self, search: &BandSearch) -> Option<Point> {
        if search.record.varies() {
            Some(search.hypotheses.aperture().position(&self.source))
        } else {
            None
        }
    }

    fn best_for_likeliest(&self, search: &BandSearch, goal: Goal) -> Beam {
        let ChannelSample { cascaded, direct, .. } = &self.samples[0];
        let channel = BandChannel { band: self.band, cascaded, direct };
        best_band_beam(&search.hypotheses.aperture().alphabet, channel, goal)
    }

    /// |y|² on each tone.
    fn powers(&self, beam: &Beam, sample: &ChannelSample) -> impl Iterator<Item = f32> {
        let signals = beam.tone_responses(&sample.cascaded, self.band);
        signals
            .into_iter()
            .zip(sample.direct.clone())
            .map(|(signal, direct)| (signal + direct).norm_sqr())
    }

    /// Σ ln(1 + |y|²/σ²) over the tones, on average over the samples.
    fn rate(&self, beam: &Beam) -> f32 {
        let of = |sample: &ChannelSample| {
            self.powers(beam, sample).map(|power| (self.snr * power).ln_1p()).sum::<f32>()
        };
        self.samples.iter().map(|sample| sample.weight * of(sample)).sum()
    }

    /// Some `weights` after one step up the rate. `lags` are what the delays multiply them by on each tone.
    fn climbed(&self, weights: &[Complex32], lags: &[Vec<Complex32>]) -> Vec<Complex32> {
        let mut slope = vec![Complex32::ZERO; weights.len()];
        for (tone, lags) in lags.iter().enumerate() {
            let mut coefficients = weights.to_vec();
            multiply(&mut coefficients, lags, 1.0);
            let mut part = vec![Complex32::ZERO; weights.len()];
            for sample in &self.samples {
                let channel = sample.cascaded.row(tone);
                let signal = dot(&coefficients, channel);
                let pull = sample.weight * self.snr / (1.0 + self.snr * signal.norm_sqr());
                add_scaled(&mut part, signal.conj() * pull, channel);
            }
            multiply(&mut part, lags, 1.0);
            add_scaled(&mut slope, Complex32::ONE, &part);
        }
        // Half of the way, since a whole step swings to whichever sample was served worst.
        let size = (xlris_base::power(&slope) / slope.len() as f32).sqrt().max(f32::MIN_POSITIVE);
        let moved = weights.iter().zip(slope).map(|(weight, slope)| weight + slope.conj() / size);
        Beam::phase_of(moved.collect()).weights().to_vec()
    }
}

/// The power that its answer should bring, over what the answer for the true channel would. Beside a
/// direct path, only the surface's part suffers.
pub(super) fn expected_share(search: &BandSearch, known: &KnownBandPaths) -> f64 {
    let kept = (1.0 - search.missing(known)) / (1.0 + known.loss());
    let focused =
        f64::from(known.fit.power()) * search.hypotheses.aperture().focused_amplitude.powi(2);
    let direct =
        f64::from(xlris_base::power(&known.fit.view.direct)) / search.hypotheses.tones.len() as f64;
    (direct + focused * kept) / (direct + focused)
}

/// Adds a path to the `responses` of all elements at each of some frequencies.
fn add_path(
    hypotheses: &BandHypotheses,
    comb: &Comb,
    source: &Source,
    gain: Complex32,
    delay: f64,
    responses: &mut Matrix,
) {
    let count = responses.width();
    let wave = hypotheses.aperture().elements.response(source, count);
    let mut rows = responses.rows_mut().zip(comb.ramp(delay));
    comb.disperse(wave, &hypotheses.lengths(source, count), |_, wave| {
        if let Some((row, turn)) = rows.next() {
            add_scaled(row, gain * turn, wave);
        }
    });
}

fn cascaded(hypotheses: &BandHypotheses, responses: &Matrix) -> Matrix {
    Matrix::from_rows(
        responses.width(),
        responses.rows().map(|row| hypotheses.aperture().channel(row)),
    )
}
