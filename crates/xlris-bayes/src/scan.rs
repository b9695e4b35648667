//! The posterior over the cells, of where one more path comes from.

use num_complex::Complex32;
use xlris_base::argmax;
use xlris_base::simd::{exp_negative, vectorised};

use crate::evidence::{Regression, RegressionForm};
use crate::pack::{LANES, Lanes};
use crate::tuning::TUNING;

/// One way in which the readings may have come about.
pub(crate) struct ScanModel {
    pub regression: Regression,
    /// ln of its prior, and of the factor that turns its density into one over complex readings.
    pub log_factor: f32,
    /// The amplitude that stands for a direct path in its references, if it estimates one.
    pub assumed_direct: Option<f32>,
}

/// One cell among those that stand for a posterior, with the path that fits best there.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CellDraw {
    pub cell: usize,
    /// The draws' weights sum to 1.
    pub weight: f32,
    /// α, and its variance.
    pub gain: Complex32,
    pub gain_variance: f32,
    /// The direct path and the noise power that go with it.
    pub direct: Complex32,
    pub noise: f32,
}

pub(crate) struct Scan {
    /// Each cell's probability and each group's, up to a factor.
    weights: Vec<Lanes>,
    group_weights: Vec<f32>,
    /// The likeliest model, once there are readings.
    model: Option<ScanModel>,
    /// Each model's probability.
    pub model_shares: Vec<f32>,
    /// ln of how much likelier the readings are with one more path than without.
    pub log_odds: f32,
}

impl Scan {
    /// Bayes' rule over the cells and the `models`, from ln of each cell's prior.
    pub fn new(log_prior: &[Lanes], mut models: Vec<ScanModel>) -> Self {
        let without: Vec<f32> = models
            .iter()
            .map(|model| model.log_factor + model.regression.log_evidence_without_path())
            .collect();
        let mut logs = Vec::with_capacity(models.len().max(1));
        for (model, &shared) in models.iter().zip(&without) {
            logs.push(log_posterior(log_prior, &model.regression, shared));
        }
        if logs.is_empty() {
            logs.push(log_prior.to_vec());
        }

        let mut weights = vec![[0.0; LANES]; log_prior.len()];
        let highest = logs.iter().map(|logs| highest(logs)).fold(f32::MIN, f32::max);
        let sums: Vec<f32> = logs.iter().map(|logs| add_exp(&mut weights, logs, highest)).collect();
        let total: f32 = sums.iter().sum();
        let log_evidence = highest + total.ln();
        let mut scan = Self {
            group_weights: weights.iter().map(|lanes| lanes.iter().sum()).collect(),
            weights,
            model: None,
            model_shares: sums.iter().map(|sum| sum / total).collect(),
            log_odds: 0.0,
        };
        if !models.is_empty() {
            scan.model = Some(models.swap_remove(argmax(sums)));
            scan.log_odds = log_evidence - xlris_base::log_sum(&without);
        }
        scan
    }

    /// Whether it is more than its prior. If not, its draws' powers are in units of the noise's.
    pub fn has_readings(&self) -> bool {
        self.model.is_some()
    }

    /// Whether the likeliest model trusts the readings' phases.
    pub fn is_coherent(&self) -> bool {
        self.model.as_ref().is_none_or(|model| model.regression.form == RegressionForm::Coherent)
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
            if let Some(model) = &self.model {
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
        Self {
            cell,
            weight,
            gain: Complex32::ZERO,
            gain_variance: TUNING.path_power,
            direct: Complex32::ZERO,
            noise: 1.0,
        }
    }

    /// E|α|².
    pub fn power(&self) -> f32 {
        self.gain.norm_sqr() + self.gain_variance
    }
}

impl ScanModel {
    /// Gives some draws of one group their paths.
    fn fit(&self, group: usize, draws: &mut [CellDraw]) {
        let regression = &self.regression;
        let outcome = vectorised(
            #[inline(always)]
            || regression.outcome(group),
        );
        for draw in draws {
            let lane = draw.cell % LANES;
            draw.noise = regression.noise(outcome.unexplained[lane]);
            draw.gain = outcome.gain.get(lane);
            draw.gain_variance = regression.freedom() * draw.noise * outcome.gain_variance[lane];
            if regression.form == RegressionForm::Coherent {
                draw.direct = outcome.offset.get(lane);
            }
            if let Some(assumed) = self.assumed_direct {
                // β is |d|², and the beat between the two is α·d. A weak d leaves |α| to its own feature.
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

fn log_posterior(log_prior: &[Lanes], regression: &Regression, shared: f32) -> Vec<Lanes> {
    let mut logs = log_prior.to_vec();
    vectorised(
        #[inline(always)]
        || {
            for (group, logs) in logs.iter_mut().enumerate() {
                let odds = regression.log_odds(&regression.outcome(group));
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
