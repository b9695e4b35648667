//! The posterior over the cells, of where one more path comes from.

use num_complex::Complex32;
use xlris_base::argmax;
use xlris_base::simd::{ln, vectorised};

use super::filter::MatchedFilter;
use super::fit::BandFit;
use super::hypotheses::BandHypotheses;
use super::misfit::{BandData, PRIOR_PILOTS};
use super::path::BandPath;
use super::peaks::Peaks;
use crate::candidate::agreement;
use crate::pack::{LANES, Lanes};
use crate::places::{SourceSpread, cell_clouds};
use crate::prior::CellPrior;
use crate::scan::Scan;
use crate::source::Source;
use crate::tuning::TUNING;

/// The share of a path's power that its cell, and the delays that are tried, leave unexplained.
const CELL_MISMATCH: f32 = 0.007;
/// ρ·M: the power over all tones of the weakest path that a scan looks for, against σ².
const PATH_POWER: f32 = 1.0;
/// P, the |α|² beyond which a path is unlikely, over the pilots' usual power or that of the known paths.
const STRONGEST_PATH: f32 = 2.0;
/// Where noise is all that the best path leaves, the likelihood has this many more degrees of freedom.
const NOISE_FREEDOM: f32 = 16.0;
/// The draws that sum up a scan.
const SUMMARY_DRAWS: usize = 24;
/// A path is as likely as this many cells: those within its beam.
const CELLS_A_PATH: f32 = 4.0;

/// One path among those that stand for a posterior.
#[derive(Clone, Copy)]
pub(super) struct BandDraw {
    pub source: Source,
    /// The draws' weights sum to 1.
    pub weight: f32,
    /// α with its variance, and τ in taps.
    pub gain: Complex32,
    pub gain_variance: f32,
    pub delay: f64,
}

impl BandDraw {
    /// A source whose power is all that counts.
    pub fn certain(source: Source) -> Self {
        Self { source, weight: 1.0, gain: Complex32::ZERO, gain_variance: 1.0, delay: 0.0 }
    }
}

pub(super) struct BandScan {
    cells: Scan,
    /// Once there are readings.
    evidence: Option<(MatchedFilter, Vec<Peaks>)>,
    /// ln of how much likelier the readings are with one more path than without.
    pub log_odds: f32,
    /// The probability that there is one.
    probability: f32,
    /// The variance of a complex reading, with all that the likeliest path leaves at its delay.
    pub level: f32,
}

impl BandScan {
    /// Before any reading.
    pub fn of_prior(prior: &CellPrior) -> Self {
        Self {
            cells: Scan::new(&prior.logs, Vec::new()),
            evidence: None,
            log_odds: 0.0,
            probability: 0.0,
            level: 1.0,
        }
    }

    /// The scan for a path beside those of a `fit`, and that fit with the likeliest one.
    ///
    /// ln p(cell) = ln prior − trust·ν·ln(1 + (X* − X)/(ν·s²)) − ln(1 + max(ρ·E, X/s²)) − 2·ln(1 + |α|²/P),
    /// where X* is the most that a cell explains, s² the level of what it leaves, and ν the number of readings that tell s².
    pub fn new(data: BandData, fit: &BandFit, prior: &CellPrior) -> Option<(Self, BandFit)> {
        const STEPS: usize = 4;
        if data.record.probes.iter().all(|probe| probe.row.is_none()) {
            return None;
        }
        let tones = &data.hypotheses.tones;
        let weights = if fit.paths.is_empty() {
            data.noise.weights_at(CELL_MISMATCH)
        } else {
            data.noise.weights.clone()
        };
        let filter = MatchedFilter::new(data, fit, &weights);
        let peaks = filter.peaks(data);
        let explained = |cell: usize| {
            if prior.shares[cell] > 0.0 {
                peaks[cell / LANES].explained[cell % LANES]
            } else {
                f32::MIN
            }
        };
        let top = argmax((0..prior.shares.len()).map(explained));
        let top = Top::of(&peaks[top / LANES], top % LANES);

        let freedom = fit.view.freedom();
        let floor = data.noise.floor / freedom;
        let pilots = freedom * weights.len() as f32;
        let usual_power = if fit.paths.is_empty() { data.noise.usual_power } else { fit.power() };
        let mut likelihood = Likelihood {
            most: top.explained,
            level: floor + CELL_MISMATCH * top.power / pilots,
            freedom: pilots,
            path_power: PATH_POWER / tones.len() as f32,
            most_power: STRONGEST_PATH * usual_power,
        };
        let cell = argmax(likelihood.log_posterior(prior, &peaks).as_flattened().iter().copied());
        let mut scan =
            Self { evidence: Some((filter, peaks)), probability: 1.0, ..Self::of_prior(prior) };
        let best = scan.draw(data.hypotheses, cell, 1.0);
        let probability = CELLS_A_PATH * prior.shares[cell];
        let mut grown = fit
            .with(data, BandPath::new(data.hypotheses, cell, probability, best.gain, best.delay));
        grown.improve(data, STEPS)?;

        let around = grown.surroundings(data, fit.paths.len());
        let readings = pilots * around.taps;
        let excess = (around.variance / freedom - floor).max(0.0)
            * (1.0 + PRIOR_PILOTS / weights.len() as f32);
        likelihood.level = floor + excess + CELL_MISMATCH * top.power / readings;
        likelihood.freedom = readings + NOISE_FREEDOM * floor / likelihood.level;
        let (filter, peaks) = scan.evidence.as_ref()?;
        let logs = likelihood.log_posterior(prior, peaks);
        let delays =
            if filter.has_delays() { grown.delay_choices(fit.paths.len()) as f32 } else { 1.0 };
        scan.log_odds =
            xlris_base::log_sum(logs.as_flattened()) - likelihood.log(0.0) - delays.ln();
        scan.probability = 1.0 / (1.0 + (-scan.log_odds).exp());
        if fit.paths.is_empty() {
            // What rises above the noise has come by some path, even if no one cell explains it.
            scan.probability = scan.probability.max(excess / (excess + floor));
        }
        scan.level = likelihood.level;
        scan.cells = Scan::new(&logs, Vec::new());
        if scan.log_odds.is_finite() { Some((scan, grown)) } else { None }
    }

    /// Whether one draw's phase compares with another's.
    pub fn is_coherent(&self) -> bool {
        self.evidence.as_ref().is_none_or(|(filter, _)| filter.is_coherent())
    }

    /// Whether there is a path, and one beam serves nearly all the places that it may come from.
    pub fn is_sure(&self, hypotheses: &BandHypotheses) -> bool {
        self.log_odds > TUNING.sure_odds
            && agreement(&hypotheses.carrier, &self.cells.draws(SUMMARY_DRAWS, 0.5))
                >= TUNING.sure_share
    }

    /// The expected |α|² of the path.
    pub fn power(&self) -> f32 {
        let Some((_, peaks)) = &self.evidence else {
            return 0.0;
        };
        let draws = self.cells.draws(SUMMARY_DRAWS, 0.5);
        let amplitude = |cell: usize| peaks[cell / LANES].amplitude[cell % LANES];
        self.probability
            * draws.iter().map(|draw| draw.weight * amplitude(draw.cell).powi(2)).sum::<f32>()
    }

    /// `count` systematic samples of the posterior, from an `offset` in 0 … 1. Repeats are merged.
    pub fn draws(&self, hypotheses: &BandHypotheses, count: usize, offset: f32) -> Vec<BandDraw> {
        let draws = self.cells.draws(count, offset);
        draws.iter().map(|draw| self.draw(hypotheses, draw.cell, draw.weight)).collect()
    }

    /// The cells that about `count` samples of the posterior fall in.
    pub fn clouds(&self, hypotheses: &BandHypotheses, count: usize) -> Vec<SourceSpread> {
        cell_clouds(&hypotheses.carrier, &self.cells, count)
    }

    fn draw(&self, hypotheses: &BandHypotheses, cell: usize, weight: f32) -> BandDraw {
        let tones = &hypotheses.tones;
        let mut draw = BandDraw {
            source: hypotheses.carrier.cell(cell).source,
            weight,
            gain: Complex32::ZERO,
            gain_variance: self.level * PATH_POWER / tones.len() as f32,
            delay: 0.0,
        };
        if let Some((filter, peaks)) = &self.evidence {
            let peaks = &peaks[cell / LANES];
            let amplitude = peaks.amplitude[cell % LANES] * self.probability;
            let told = self.level / peaks.energy[cell % LANES];
            draw.gain_variance = told.min(amplitude * amplitude + draw.gain_variance);
            draw.delay = peaks.delay[cell % LANES].into();
            draw.gain = Complex32::from_polar(amplitude, filter.phase(tones, cell, draw.delay));
        }
        draw
    }
}

/// The path that explains most.
struct Top {
    explained: f32,
    /// |α|²·E.
    power: f32,
}

impl Top {
    fn of(peaks: &Peaks, lane: usize) -> Self {
        Self {
            explained: peaks.explained[lane],
            power: peaks.amplitude[lane].powi(2) * peaks.energy[lane],
        }
    }
}

/// X*, s², ν, ρ and P.
#[derive(Clone, Copy)]
struct Likelihood {
    most: f32,
    level: f32,
    freedom: f32,
    path_power: f32,
    most_power: f32,
}

impl Likelihood {
    /// Of a path that explains so much, against the one that explains most.
    #[inline(always)]
    fn log(self, explained: f32) -> f32 {
        let shortfall = (self.most - explained).max(0.0) / (self.freedom * self.level);
        -TUNING.trust * self.freedom * ln(1.0 + shortfall)
    }

    fn log_posterior(self, prior: &CellPrior, peaks: &[Peaks]) -> Vec<Lanes> {
        let mut logs = prior.logs.clone();
        let pairs = logs.iter_mut().zip(peaks);
        vectorised(
            #[inline(always)]
            move || {
                for (logs, peaks) in pairs {
                    for (lane, log) in logs.iter_mut().enumerate() {
                        let explained = peaks.explained[lane];
                        let heard =
                            (self.path_power * peaks.energy[lane]).max(explained / self.level);
                        let size = peaks.amplitude[lane] * peaks.amplitude[lane] / self.most_power;
                        *log += self.log(explained) - ln(1.0 + heard) - 2.0 * ln(1.0 + size);
                    }
                }
            },
        );
        logs
    }
}
