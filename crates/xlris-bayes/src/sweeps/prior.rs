//! What a search asks of its training sweeps.

/// What training sweeps say about a new one.
pub(super) trait SweepPrior: Send + Sync {
    /// Judges the linear `powers` that were read at the columns `probed`. `prior_weights` has a factor
    /// on each training sweep's probability.
    fn assess(&self, probed: &[usize], powers: &[f32], prior_weights: &[f32]) -> Assessment;
}

/// What the readings so far call for.
pub(super) struct Assessment {
    /// How much each column is worth probing; higher is better.
    pub acquisition: Vec<f32>,
    /// The position among the probed columns of the one that is likely the best.
    pub best: usize,
    /// The share of the best gain that it is expected to have.
    pub expected_gain: f32,
}

/// Every column's power in dB, under one component of a posterior.
pub(super) struct Prediction {
    pub means: Vec<f64>,
    pub deviations: Vec<f64>,
}

/// ln of the mean of exp(values).
pub(super) fn log_mean(logs: &[f64]) -> f64 {
    let highest = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    highest + (logs.iter().map(|log| (log - highest).exp()).sum::<f64>() / logs.len() as f64).ln()
}

/// One of the components that stand for a posterior.
#[derive(Clone, Copy)]
pub(super) struct Drawn {
    pub component: usize,
    /// The shares sum to 1.
    pub share: f32,
}

/// `count` systematic samples by log-probability. Repeats are merged.
pub(super) fn systematic(log_weights: &[f64], count: usize) -> Vec<Drawn> {
    let highest = log_weights.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let weights: Vec<f64> = log_weights.iter().map(|log| (log - highest).exp()).collect();
    let draws = xlris_base::resample(&weights, count, 0.5);
    let merged = |repeats: &[usize]| Drawn {
        component: repeats[0],
        share: (repeats.len() as f64 / count as f64) as f32,
    };
    draws.chunk_by(|a, b| a == b).map(merged).collect()
}
