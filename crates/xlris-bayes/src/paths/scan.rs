//! The posterior over the cells, of where one more path comes from.

use num_complex::Complex32;
use xlris_base::simd::{exp_negative, vectorised};
use xlris_base::{argmax, log_sum};

use super::noise::Phases;
use super::regression::{Regression, RegressionForm};
use crate::pack::{LANES, Lanes};
use crate::tuning;

/// The draws that sum up a scan.
const SUMMARY_DRAWS: usize = 24;
/// Steps of this size cover 0 … 1 evenly.
const GOLDEN_SHARE: f32 = 0.618_034;

/// What the readings may be like.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct ReadingView {
    /// Whether their phase means anything.
    pub is_coherent: bool,
    pub has_direct: bool,
    /// Whether the path stands far above the noise, even in probes that are not aimed at it.
    pub is_strong: bool,
}

impl ReadingView {
    /// The usual views of a receiver, and if `with_unusual` all others that it allows.
    pub fn all(has_phase: bool, with_unusual: bool) -> Vec<Self> {
        let mut kinds = vec![(has_phase, false), (has_phase, true)];
        if with_unusual {
            kinds.extend(has_phase.then_some((false, false)));
        }
        let pair = |(is_coherent, is_strong)| {
            [false, true].map(|has_direct| Self { is_coherent, has_direct, is_strong })
        };
        kinds.into_iter().flat_map(pair).collect()
    }
}

/// One way in which the readings may have come about.
pub(crate) struct ScanModel {
    pub regression: Regression,
    pub view: ReadingView,
    pub phases: Phases,
    pub direct: DirectGuess,
    /// ln of its prior, and of the factor that turns its density into one over complex readings.
    pub log_factor: f32,
    /// The path's delay under each ramp, and ln of the number of those that the readings tell apart.
    pub delays: Vec<f64>,
    pub log_choices: f32,
    /// Whether its readings are those at the strongest path's delay.
    pub is_at_own_delay: bool,
}

/// What a model takes the direct path to be.
#[derive(Clone, Copy)]
pub(crate) enum DirectGuess {
    /// Its β, if that has a phase.
    Offset,
    /// The root of its β, which it has taken to be about this in its references.
    Assumed(f32),
    /// This, at the delay 0.
    Reference(f32),
}

/// One cell among those that stand for a posterior, with the path that fits best there.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CellDraw {
    pub cell: usize,
    /// The draws' weights sum to 1.
    pub weight: f32,
    /// α with its variance, and τ.
    pub gain: Complex32,
    pub gain_variance: f32,
    pub delay: f64,
    /// The direct path and the noise power that go with it.
    pub direct: Complex32,
    pub noise: f32,
}

pub(crate) struct Scan {
    /// Each cell's probability and each group's, up to a factor.
    pub weights: Vec<Lanes>,
    group_weights: Vec<f32>,
    /// The models with their probabilities, the likeliest first. Before any reading there are none.
    pub models: Vec<(ScanModel, f32)>,
    /// ln of how much likelier the readings are with one more path than without.
    pub log_odds: f32,
    /// A few draws.
    pub summary: Vec<CellDraw>,
}

impl Scan {
    /// Bayes' rule over the cells and the `models`, from ln of each cell's prior.
    pub fn new(log_prior: &[Lanes], models: Vec<ScanModel>) -> Self {
        let without: Vec<f32> = models.iter().map(ScanModel::log_without).collect();
        let mut logs = Vec::with_capacity(models.len().max(1));
        for (model, without) in models.iter().zip(&without) {
            logs.push(log_posterior(log_prior, &model.regression, without - model.log_choices));
        }
        if logs.is_empty() {
            logs.push(log_prior.to_vec());
        }
        let mut weights = vec![[0.0; LANES]; log_prior.len()];
        let highest = logs.iter().map(|logs| highest(logs)).fold(f32::MIN, f32::max);
        let sums: Vec<f32> = logs.iter().map(|logs| add_exp(&mut weights, logs, highest)).collect();
        let total: f32 = sums.iter().sum();
        let log_odds =
            if models.is_empty() { 0.0 } else { highest + total.ln() - log_sum(&without) };
        let mut models: Vec<_> =
            models.into_iter().zip(sums).map(|(model, sum)| (model, sum / total)).collect();
        models.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut scan =
            Self { weights, group_weights: Vec::new(), models, log_odds, summary: Vec::new() };
        scan.group_weights = scan.weights.iter().map(|lanes| lanes.iter().sum()).collect();
        scan.summary = scan.draws(SUMMARY_DRAWS, 0.5);
        scan
    }

    /// The likeliest model.
    pub fn model(&self) -> Option<&ScanModel> {
        self.models.first().map(|(model, _)| model)
    }

    /// The model at this `share` of the way through those that view the phases as the likeliest does.
    fn model_at(&self, share: f32) -> Option<&ScanModel> {
        let likeliest = self.model()?;
        let alike = || {
            self.models
                .iter()
                .filter(|(own, _)| own.phases == likeliest.phases && own.delays == likeliest.delays)
        };
        let mut ahead = share * alike().map(|(_, own)| own).sum::<f32>();
        for (model, own) in alike() {
            ahead -= own;
            if ahead < 0.0 {
                return Some(model);
            }
        }
        Some(likeliest)
    }

    /// Whether the likeliest model trusts the readings' phases.
    pub fn is_coherent(&self) -> bool {
        self.model().is_none_or(|model| model.regression.form == RegressionForm::Coherent)
    }

    /// E|α|² of the path. Before any reading it is in units of the noise's power.
    pub fn power(&self) -> f32 {
        self.summary.iter().map(|draw| draw.weight * draw.power()).sum()
    }

    /// E[σ²] beside that path.
    pub fn noise(&self) -> f32 {
        self.summary.iter().map(|draw| draw.weight * draw.noise).sum()
    }

    /// The heaviest of the summary's draws, under the likeliest model.
    pub fn mode(&self) -> CellDraw {
        let mut mode = [self.summary[argmax(self.summary.iter().map(|draw| draw.weight))]];
        if let Some(model) = self.model() {
            model.fit(mode[0].cell / LANES, &mut mode);
        }
        mode[0]
    }

    /// `count` systematic samples of the posterior, from an `offset` in 0 … 1. Repeats are merged.
    pub fn draws(&self, count: usize, offset: f32) -> Vec<CellDraw> {
        let step = self.group_weights.iter().sum::<f32>() / count as f32;
        let mut draws = Vec::with_capacity(count);
        let mut ahead = offset * step;
        for (group, (weights, total)) in self.weights.iter().zip(&self.group_weights).enumerate() {
            if ahead >= *total {
                ahead -= total;
                continue;
            }
            let first = draws.len();
            for (lane, &weight) in weights.iter().enumerate() {
                if weight > ahead {
                    let hits = ((weight - ahead) / step).ceil();
                    draws.push(CellDraw::untold(group * LANES + lane, hits / count as f32));
                    ahead += hits * step;
                }
                ahead -= weight;
            }
            if let Some(model) = self.model_at((offset + GOLDEN_SHARE * first as f32).fract()) {
                model.fit(group, &mut draws[first..]);
            }
        }
        if draws.is_empty() {
            draws.push(CellDraw::untold(0, 1.0));
        }
        draws
    }
}

impl CellDraw {
    fn untold(cell: usize, weight: f32) -> Self {
        let gain_variance = tuning::PATH_POWER;
        let zero = Complex32::ZERO;
        Self { cell, weight, gain: zero, gain_variance, delay: 0.0, direct: zero, noise: 1.0 }
    }

    /// E|α|².
    pub fn power(&self) -> f32 {
        self.gain.norm_sqr() + self.gain_variance
    }
}

impl ScanModel {
    /// For readings with a stable phase, gated at a `delay`.
    pub fn new(regression: Regression, delay: f64) -> Self {
        Self {
            regression,
            view: ReadingView::default(),
            phases: Phases::Stable,
            direct: DirectGuess::Offset,
            log_factor: 0.0,
            delays: vec![delay],
            log_choices: 0.0,
            is_at_own_delay: true,
        }
    }

    /// ln of its prior times its evidence without a path.
    pub fn log_without(&self) -> f32 {
        self.log_factor + self.regression.log_evidence_without_path()
    }

    /// Gives some draws of one group their paths.
    fn fit(&self, group: usize, draws: &mut [CellDraw]) {
        let regression = &self.regression;
        let outcome = vectorised(
            #[inline(always)]
            || regression.outcome(group, &mut Vec::new()),
        );
        for draw in draws {
            let lane = draw.cell % LANES;
            draw.noise = regression.noise(outcome.unexplained[lane]);
            draw.gain = outcome.gain.get(lane);
            draw.gain_variance = regression.freedom() * draw.noise * outcome.gain_variance[lane];
            draw.delay = self.delays[(outcome.ramp[lane] as usize).min(self.delays.len() - 1)];
            match self.direct {
                DirectGuess::Offset if regression.form == RegressionForm::Coherent => {
                    draw.direct = outcome.offset.get(lane);
                }
                DirectGuess::Offset | DirectGuess::Reference(_) => {}
                DirectGuess::Assumed(assumed) => {
                    // β is |d|², and the beat between the two is α·d. A weak d leaves |α| to its own
                    // feature.
                    let direct = outcome.offset.re[lane].max(0.01 * assumed * assumed).sqrt();
                    let own = outcome.gain_power[lane].max(0.0).sqrt();
                    draw.direct = direct.into();
                    draw.gain *= assumed / direct;
                    if own > direct {
                        draw.gain = Complex32::from_polar(own, draw.gain.arg());
                    }
                }
            }
        }
    }
}

fn log_posterior(log_prior: &[Lanes], regression: &Regression, shared: f32) -> Vec<Lanes> {
    let mut logs = log_prior.to_vec();
    let mut crosses = Vec::with_capacity(regression.blocks.len());
    let mismatch = tuning::MISMATCH;
    vectorised(
        #[inline(always)]
        || {
            for (group, logs) in logs.iter_mut().enumerate() {
                let outcome = regression.outcome(group, &mut crosses);
                let odds =
                    regression.log_odds(&outcome.unexplained, &outcome.determinant, mismatch);
                for lane in 0..LANES {
                    logs[lane] += odds[lane] + shared;
                }
            }
        },
    );
    logs
}

fn highest(logs: &[Lanes]) -> f32 {
    let mut highest = [f32::MIN; LANES];
    for logs in logs {
        for lane in 0..LANES {
            highest[lane] = if logs[lane] > highest[lane] { logs[lane] } else { highest[lane] };
        }
    }
    highest.into_iter().fold(f32::MIN, f32::max)
}

/// Adds exp(log − `highest`) to each weight, and gives the sum of those.
fn add_exp(weights: &mut [Lanes], logs: &[Lanes], highest: f32) -> f32 {
    vectorised(
        #[inline(always)]
        move || {
            let highest = highest;
            let mut sums = [0.0; LANES];
            for (weights, logs) in weights.iter_mut().zip(logs) {
                for lane in 0..LANES {
                    let weight = exp_negative(logs[lane] - highest);
                    weights[lane] += weight;
                    sums[lane] += weight;
                }
            }
            sums.iter().sum()
        },
    )
}
